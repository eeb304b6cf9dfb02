"""Motion proofs against plain sampling, in CPU time, in this process, on constructed scenes.

A proof is the whole `motion.continuous/connection` check on an open stage: reading the keys,
searching, and recording its tables. The scan asks one `XformCache` for the same two points at
10,000 times. The table is `motion_samples` for 1,000 prims four deep, from the open stage to a
Polars frame; the bare loop asks `XformCache` for the same matrices and keeps nothing.
Each figure is the best of a few runs.
"""

import numpy as np
from pxr import Gf, Usd, UsdGeom

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.fixtures.mechanisms import CrankSlider
from acceptance_pipeline.motion.gaps import connection
from acceptance_pipeline.motion.parameters import Anchor, ConnectionParameters
from acceptance_pipeline.motion.pose_table import record_poses
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.store.frames import frame_of
from benchmarks.ratio import Ratio, own_cpu_s

PIN = ConnectionParameters(
    a=Anchor(path="/World/Crank", local_point=(0.035, 0, 0)),
    b=Anchor(path="/World/Rod"),
    interval_s=(0, 4),
    max_gap_m=0.0005,
)


def context_of(scene):
    return CheckContext(
        scene.folder, None, scene.folder, frozenset(), "owner", Limits(), lambda: scene
    )


def linkage(scratch, keys):
    name = f"linkage-{keys}.usda"
    (scratch / name).write_text(CrankSlider(intervals=keys, codes_per_s=60).scene())
    return Scene(scratch, name)


def prove(scene):
    outcome = connection(context_of(scene), PIN)
    assert outcome.status == "PASS", outcome.reason


def scan(scene):
    crank, rod = scene.prim(PIN.a.path), scene.prim(PIN.b.path)
    cache, pin, worst = UsdGeom.XformCache(), Gf.Vec3d(*PIN.a.local_point), 0.0
    for code in np.linspace(0, 240, 10_000).tolist():
        cache.SetTime(code)
        here = cache.GetLocalToWorldTransform(crank).Transform(pin)
        there = cache.GetLocalToWorldTransform(rod).ExtractTranslation()
        worst = max(worst, (here - there).GetLength())
    assert worst < PIN.max_gap_m


def crowd(scratch):
    """250 arms of four links, each with 100 keys, over 1,000 frames."""
    stage = Usd.Stage.CreateNew(str(scratch / "crowd.usdc"))
    stage.SetStartTimeCode(0)
    stage.SetEndTimeCode(999)
    stage.SetTimeCodesPerSecond(24)
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    random = np.random.default_rng(0)
    for arm in range(250):
        for depth in range(4):
            link = UsdGeom.Xform.Define(stage, f"/Arm{arm}" + "/Link" * depth)
            for op in (link.AddTranslateOp(), link.AddRotateXYZOp(UsdGeom.XformOp.PrecisionDouble)):
                for key, value in enumerate(random.uniform(-30, 30, (100, 3)).tolist()):
                    op.Set(Gf.Vec3d(*value), key * 10)
    stage.Save()
    return Scene(scratch, "crowd.usdc")


def build_table(scene):
    context = context_of(scene)
    record_poses(context, scene.clock(), list(scene.prims()))
    assert frame_of("motion_samples", [rows.columns for rows in context.rows]).height == 1_000_000


def bare_loop(scene):
    cache, prims = UsdGeom.XformCache(), list(scene.prims())
    for code in range(1000):
        cache.SetTime(code)
        for prim in prims:
            cache.GetLocalToWorldTransform(prim)


def compare(name, ours_s, theirs_s, target):
    return Ratio(name, ours_s / theirs_s, target, f"{ours_s:.3f} s against {theirs_s:.3f} s")


def measure(scratch):
    small, large = linkage(scratch, 240), linkage(scratch, 2400)
    proof_s = own_cpu_s(lambda: prove(small), 7)
    scan_s = own_cpu_s(lambda: scan(small), 7)
    yield compare("proof of a 240-key linkage / scan at 10,000 times", proof_s, scan_s, 1)
    large_s = own_cpu_s(lambda: prove(large), 3)
    yield compare("proof with 2,400 keys / with 240", large_s, proof_s, 12)
    scene = crowd(scratch)
    table_s = own_cpu_s(lambda: build_table(scene), 2)
    loop_s = own_cpu_s(lambda: bare_loop(scene), 2)
    yield compare("table of 1,000 prims at 1,000 times / bare loop", table_s, loop_s, 1.3)
