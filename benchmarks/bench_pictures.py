"""Pictures against Embree's bare casting, and the size of a report.

The scenes are constructed rings with ripples. The four views are timed by CPU in this process, from
an open stage to the finished PNG. The bare casting builds the same triangles from arrays and casts
one ray through each pixel of the same four cameras.
"""

import io

import numpy as np
from embreex import mesh_construction, rtcore_scene
from PIL import Image
from pxr import Usd, UsdGeom, Vt

from acceptance_pipeline import Verdict, evaluate
from acceptance_pipeline.fixtures import machines, mechanisms, panel
from acceptance_pipeline.report.gallery import read_gallery
from acceptance_pipeline.scene.pictures.camera import Camera, camera_axes
from acceptance_pipeline.scene.pictures.illustration import draw_sheet, illustrate
from acceptance_pipeline.scene.pictures.shots import Commission
from acceptance_pipeline.scene.stage import Scene
from benchmarks.ratio import Ratio, own_cpu_s

SIDE_PX = 512
BUDGET = """checks:
  - {id: budget, pack: geometry.asset, check: budget, parameters: {max_triangles: 6000000}}
"""


def measure(scratch):
    yield four_views(scratch / "million")
    yield from small_scenes(scratch / "small")
    yield large_report(scratch / "large")


def four_views(folder):
    points, triangles = write_rings(folder, count=1)
    scene, drawn = Scene(folder, "scene.usdc"), []
    ours_s = own_cpu_s(lambda: drawn.append(draw_sheet(scene, None, (), SIDE_PX)), repeats=3)
    bare_s = own_cpu_s(lambda: cast_bare(points, triangles), repeats=3)
    assert not drawn[0].notes, "The views must be of all the triangles"
    grey = np.asarray(Image.open(io.BytesIO(drawn[0].portrait)).convert("L"))
    assert (grey < 200).mean() > 0.2, "The ring is not in the picture"
    name = f"four views of {len(triangles):,} triangles over Embree's bare casting"
    return Ratio(name, ours_s / bare_s, 2, f"{ours_s:.2f} s against {bare_s:.2f} s")


def cast_bare(points, triangles):
    scene = rtcore_scene.EmbreeScene(robust=True)
    mesh_construction.TriangleMesh(scene, points, triangles)
    offsets_px = np.indices((SIDE_PX, SIDE_PX)).reshape(2, -1).T - SIDE_PX / 2 + 0.5
    for angles in ((35, 22), (0, 0), (90, 0), (0, 90)):
        camera = Camera.framing(points[::97], camera_axes(*angles, up=2), (SIDE_PX, SIDE_PX))
        origins = offsets_px * camera.m_per_px @ camera.axes[:2] + 3 * camera.axes[2]
        hits = scene.run(origins.astype("f4"), -camera.axes[2:].astype("f4"), output=1)
        assert (hits["geomID"] >= 0).any()


def small_scenes(folder):
    sizes = {}
    for lane in (*panel.LANES, *mechanisms.LANES, *machines.LANES):
        for delivery in lane.deliveries:
            (path := folder / lane.name / delivery.name).mkdir(parents=True)
            delivery.write(path)
            evidence = evaluate(path, lane.contract)
            assert evidence.verdict is delivery.expected, path
            assert read_gallery(evidence.folder).portrait, path
            sizes[f"{lane.name}/{delivery.name}"] = evidence.report.stat().st_size
    largest = max(sizes, key=sizes.get)
    yield Ratio(
        f"kB in the largest report of {len(sizes)} small scenes",
        sizes[largest] / 1000,
        150,
        largest,
    )
    scene = Scene(folder / "panel" / "wrong-midpoint", "scene.usda")
    cost_s = own_cpu_s(lambda: illustrate(scene, Commission()), repeats=10)
    yield Ratio("ms of CPU for the panel's picture and replay", cost_s * 1000, 50)


def large_report(folder):
    write_rings(folder / "delivery", count=5)
    (folder / "contract.yaml").write_text(BUDGET)
    evidence = evaluate(folder / "delivery", folder / "contract.yaml")
    assert evidence.verdict is Verdict.ACCEPT
    (note,) = read_gallery(evidence.folder).notes
    assert "thinned, from 5,000,000 triangles" in note
    return Ratio("MB in the report of 5M triangles", evidence.report.stat().st_size / 1e6, 10, note)


def write_rings(folder, count, around=1000, across=500):
    """Each ring has 2 × around × across triangles. Returns one's points and triangles."""
    major, minor = np.indices((around, across)).reshape(2, -1)
    turn, tube = 2 * np.pi * major / around, 2 * np.pi * minor / across
    thickness = 0.4 + 0.03 * np.sin(24 * turn) * np.sin(10 * tube)
    reach = 1 + thickness * np.cos(tube)
    points = np.stack([reach * np.cos(turn), reach * np.sin(turn), thickness * np.sin(tube)], 1)
    a, b, c, d = (
        (major + i) % around * across + (minor + j) % across
        for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    triangles = np.stack([a, b, c, a, c, d], axis=1).reshape(-1, 3).astype("i4")
    folder.mkdir(parents=True)
    stage = Usd.Stage.CreateNew(str(folder / "scene.usdc"))
    UsdGeom.SetStageUpAxis(stage, "Z")
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    for number in range(count):
        mesh = UsdGeom.Mesh.Define(stage, f"/Ring{number}")
        mesh.CreateSubdivisionSchemeAttr("none")
        mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points + np.array([0, 0, number])))
        mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(triangles), 3)))
        mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(triangles.ravel()))
    stage.Save()
    return points.astype("f4"), triangles
