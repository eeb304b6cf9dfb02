"""Clearance bounds for quaternion hinges against a dense scan, on random doors over a floor.

Over a wide, level slab the distance is the height of the lowest corner, which needs no library.
`SOUNDNESS_EXAMPLES=500` runs more.
"""

import itertools
import os

import numpy as np
import pytest
from pxr import Gf, Usd, UsdGeom

from tests.examples import scene

EXAMPLES = int(os.environ.get("SOUNDNESS_EXAMPLES", "12"))
CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
PRECISIONS = {
    UsdGeom.XformOp.PrecisionFloat: Gf.Quatf,
    UsdGeom.XformOp.PrecisionDouble: Gf.Quatd,
    UsdGeom.XformOp.PrecisionHalf: Gf.Quath,
}


def add_hinge(xform, random):
    precision = list(PRECISIONS)[random.choice(3, p=[0.6, 0.3, 0.1])]
    axis = Gf.Vec3d(*np.eye(3)[random.choice(3, p=[0.15, 0.15, 0.7])])
    step_deg = random.choice([0.3, 5, 40])  # The smallest is blended without normalising.
    op = xform.AddOrientOp(precision)
    for key in range(5):
        rotation = Gf.Rotation(axis, step_deg * (key - 1.5 + random.uniform(-0.2, 0.2)))
        op.Set(PRECISIONS[precision](rotation.GetQuat()), key / 2)


def random_door(random):
    stage = Usd.Stage.CreateInMemory()
    stage.GetRootLayer().ImportFromString(scene())
    frame = UsdGeom.Xform.Define(stage, "/World/Frame")
    frame.AddRotateXOp().Set(float(random.choice([0, 0, 0.05, 3, 90])))
    frame.AddScaleOp().Set(Gf.Vec3f(*random.choice([1, 1, 0.5, 2], 3).tolist()))
    if random.random() < 0.3:
        add_hinge(frame, random)
    add_hinge(UsdGeom.Xform.Define(stage, "/World/Frame/Hinge"), random)
    door = UsdGeom.Cube.Define(stage, "/World/Frame/Hinge/Door")
    door.CreateSizeAttr(1)
    door.AddTranslateOp().Set(Gf.Vec3d(*random.uniform(-1, 1, 3)))
    door.AddScaleOp().Set(Gf.Vec3f(*random.uniform(0.05, 1, 3)))
    return stage, door.GetPrim()


def lowest_corner_m(door):
    cache, heights_m = UsdGeom.XformCache(), []
    for code in np.linspace(0, 2, 4001):
        cache.SetTime(code)
        matrix = np.array(cache.GetLocalToWorldTransform(door))
        heights_m.append((CORNERS @ matrix[:3, 2] + matrix[3, 2]).min())
    return float(min(heights_m))


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_no_scan_comes_nearer_than_a_proved_clearance(judge, seed):
    stage, door = random_door(np.random.default_rng(seed))
    gap_m = 0.05
    floor = UsdGeom.Cube.Define(stage, "/World/Floor")
    floor.CreateSizeAttr(20)
    floor.AddTranslateOp().Set(Gf.Vec3d(0, 0, lowest_corner_m(door) - gap_m - 10))
    sweep = {
        "a": "/World/Frame",
        "b": "/World/Floor",
        "representation": "closed-solids",
        "interval_s": [0, 2],
    }
    checks = [
        {"id": name, "pack": "geometry.clearance", "check": "sweep"}
        | {"parameters": {**sweep, "minimum_m": minimum_m}}
        for name, minimum_m in (("too-much", gap_m + 1e-5), ("half", gap_m / 2))
    ]
    result = judge(stage.GetRootLayer().ExportToString(), {"checks": checks}).result
    assert result.check("too-much").status in ("FAIL", "UNKNOWN")
    half = result.check("half")
    # Further seeds may run out of budget, which is no fault of soundness.
    assert half.status == "PASS" or (half.status == "UNKNOWN" and seed >= 25)
    assert half.status == "UNKNOWN" or half.evidence.measure.observed <= gap_m + 1e-9
