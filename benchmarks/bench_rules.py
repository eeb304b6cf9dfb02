"""The baseline profile on large constructed scenes, without the advisory `asset-health`.

Speed: `evaluate` on 10,000 meshes with 1M triangles, from cold workers to the written report
and its pictures, against importing the two libraries and calling the same 24 rules in turn in this
process. One mesh in a hundred is faulty, and both sides must give the same findings. Needs two idle
cores.

Scale: 12,500 and 125,000 prims (groups of four small meshes), with warm workers so that start-up
does not flatter the ratio. Memory is the sampled peak of this process and its workers together.
"""

import threading
from contextlib import suppress

import numpy as np
import polars as pl
import psutil
from pxr import Sdf, Usd, UsdValidation, Vt

from acceptance_pipeline import evaluate
from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.catalogue.profile import BASELINE, profile
from benchmarks.ratio import Ratio, resident_bytes, wall_s

TYPES = Sdf.ValueTypeNames


def measure(scratch):
    yield from speed(scratch)
    yield from scale(scratch)


def by_the_baseline(scene, out):
    return evaluate(scene.parent, Planner.of_profile(BASELINE), out=out)


def speed(scratch):
    scene = write_scene(scratch / "meshes", groups=100, meshes_each=100, columns=10, rows=5)
    theirs = set()
    ours_s = wall_s(lambda: by_the_baseline(scene, scratch / "evidence"))
    theirs_s = wall_s(lambda: theirs.update(library_findings(scene)))
    yield Ratio(
        "baseline over its library rules in turn, 10,000 meshes",
        ours_s / theirs_s,
        0.7,
        f"{ours_s:.1f} s and {theirs_s:.1f} s",
    )
    table = pl.read_parquet(scratch / "evidence/tables/rule_findings.parquet")
    ours = set(table.select("rule", "prim", "message").rows())
    assert theirs, "The faulty meshes went unnoticed"
    yield Ratio("findings that differ", len(ours ^ theirs), 0, f"of {len(theirs)}")


def scale(scratch):
    small = write_scene(scratch / "small", groups=2_500, meshes_each=4, columns=1, rows=1)
    large = write_scene(scratch / "large", groups=25_000, meshes_each=4, columns=1, rows=1)

    def judge(scene):
        result = by_the_baseline(scene, scratch / f"evidence-{scene.parent.name}").result
        assert result.complete, result.verdict

    small_s = wall_s(lambda: judge(small))
    large_s, peak_bytes = with_peak_memory(lambda: wall_s(lambda: judge(large)))
    yield Ratio("GiB for a verdict on 125,000 prims", peak_bytes / 1024**3, 4)
    yield Ratio(
        "time for ten times the prims",
        large_s / small_s,
        12,
        f"{large_s:.1f} s and {small_s:.1f} s",
    )


def library_findings(scene):
    import usd_validation_nvidia as nvidia

    stage = Usd.Stage.Open(str(scene))
    for check in profile(BASELINE).checks:
        for name in (check.parameters or {}).get("validators", ()):
            validator = UsdValidation.ValidationRegistry().GetOrLoadValidatorByName(name)
            for error in UsdValidation.ValidationContext([validator]).Validate(stage):
                yield name, str(error.GetSites()[0].GetPrim().GetPath()), error.GetMessage()
        for name in (check.parameters or {}).get("rules", ()):
            engine = nvidia.ValidationEngine(init_rules=False, variants=False)
            engine.enable_rule(getattr(nvidia, name))
            for issue in engine.validate(stage).issues:
                yield name, str(issue.at.path), issue.message.strip()


def with_peak_memory(action):
    me, samples, done = psutil.Process(), [], threading.Event()

    def watch():
        while not done.wait(0.2):
            with suppress(psutil.NoSuchProcess):
                samples.append(resident_bytes(me))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return action(), max(samples)
    finally:
        done.set()
        watcher.join()


def write_scene(folder, groups, meshes_each, columns, rows):
    layer = Sdf.Layer.CreateAnonymous()
    layer.defaultPrim = "World"
    layer.pseudoRoot.SetInfo("upAxis", "Z")
    layer.pseudoRoot.SetInfo("metersPerUnit", 1.0)
    sound = grid(columns, rows)
    flipped = Vt.Vec3fArray.FromNumpy(-np.array(sound["normals"][1]))
    faulty = {**sound, "normals": (TYPES.Normal3fArray, flipped)}
    del faulty["extent"]
    with Sdf.ChangeBlock():
        world = Sdf.PrimSpec(layer, "World", Sdf.SpecifierDef, "Xform")
        for group in range(groups):
            parent = Sdf.PrimSpec(world, f"Group{group}", Sdf.SpecifierDef, "Xform")
            for index in range(meshes_each):
                mesh = Sdf.PrimSpec(parent, f"Mesh{index}", Sdf.SpecifierDef, "Mesh")
                is_faulty = (group * meshes_each + index) % 100 == 0
                for name, (kind, value) in (faulty if is_faulty else sound).items():
                    Sdf.AttributeSpec(mesh, name, kind).default = value
    folder.mkdir()
    layer.Export(str(folder / "scene.usdc"))
    return folder / "scene.usdc"


def grid(columns, rows):
    """The attributes of a flat mesh with two triangles in each cell."""
    points = [(x, y, 0) for y in range(rows + 1) for x in range(columns + 1)]
    indices = []
    for low in (y * (columns + 1) + x for y in range(rows) for x in range(columns)):
        high = low + columns + 1
        indices += [low, low + 1, high + 1, low, high + 1, high]
    return {
        "points": (TYPES.Point3fArray, Vt.Vec3fArray(points)),
        "normals": (TYPES.Normal3fArray, Vt.Vec3fArray([(0, 0, 1)] * len(points))),
        "extent": (TYPES.Float3Array, Vt.Vec3fArray([points[0], points[-1]])),
        "faceVertexIndices": (TYPES.IntArray, Vt.IntArray(indices)),
        "faceVertexCounts": (TYPES.IntArray, Vt.IntArray([3] * (len(indices) // 3))),
        "subdivisionScheme": (TYPES.Token, "none"),
    }
