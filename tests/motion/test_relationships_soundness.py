"""Sliding, engagement and rate against a dense scan by OpenUSD, on every kind of op and of key.

Each limit is set just past what the scan saw, so a pass is a wrong one. `SOUNDNESS_EXAMPLES=300`
runs more.
"""

import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from pxr import Ts, Usd, UsdGeom

from tests.motion.hierarchies import END_CODE, build, hierarchies
from tests.motion.scenes import BOX_POINTS, cube, scene

EXAMPLES = int(os.environ.get("SOUNDNESS_EXAMPLES", "4"))
CODES = np.linspace(0, END_CODE, 2001)


def delivered(stage, leaves):
    """With a cube on each leaf, the second large enough that the two always overlap."""
    flat = Usd.Stage.Open(stage.Flatten())
    UsdGeom.SetStageMetersPerUnit(flat, 1)
    flat.SetTimeCodesPerSecond(24)
    flat.SetStartTimeCode(0)
    flat.SetEndTimeCode(END_CODE)
    for leaf, size in zip(leaves, (1, 200), strict=True):
        UsdGeom.Cube.Define(flat, f"{leaf.GetPath()}/Shape").CreateSizeAttr(size)
    return flat


@settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
@given(hierarchy=hierarchies)
def test_no_scan_passes_a_limit_that_is_proved(judge, hierarchy):
    stage, leaves, random = build(hierarchy)
    flat, (a, b) = delivered(stage, leaves), (str(leaf.GetPath()) for leaf in leaves)
    at_a, at_b = (
        np.array([prim.ComputeLocalToWorldTransform(code) for code in CODES])
        for prim in (UsdGeom.Xformable.Get(flat, path) for path in (a, b))
    )
    axis = random.normal(size=3)
    axis /= np.linalg.norm(axis)
    apart = at_b[:, 3, :3] - at_a[:, 3, :3]
    travel = apart @ axis
    lateral = np.linalg.norm(apart - np.outer(travel, axis), axis=1)
    corners = np.array(BOX_POINTS)
    heights = np.array(
        [
            (size * corners @ at[:, :3, :3] + at[:, 3:, :3]) @ axis
            for at, size in ((at_a, 1), (at_b, 200))
        ]
    )
    overlap = heights.max(axis=2).min(axis=0) - heights.min(axis=2).max(axis=0)
    loose = {"max_lateral_m": 1e9, "minimum_travel_m": -1e9, "maximum_travel_m": 1e9}
    loose |= {"a": {"path": a}, "b": {"path": b}}
    asked = [
        ("sliding", loose | {"maximum_travel_m": travel.max() - 1e-5}),
        ("sliding", loose | {"minimum_travel_m": travel.min() + 1e-5}),
        ("engagement", {"a": a, "b": b, "minimum_overlap_m": max(overlap.min(), 0) + 1e-5}),
    ]
    if lateral.max() > 1e-5:
        asked.append(("sliding", loose | {"max_lateral_m": lateral.max() - 1e-5}))
    checks = [
        {"id": f"c{row}", "pack": "mechanical.relationships", "check": check}
        | {"parameters": parameters | {"axis_world": axis.tolist(), "numeric_margin_m": 1e-9}}
        for row, (check, parameters) in enumerate(asked)
    ]
    result = judge(flat.GetRootLayer().ExportToString(), {"checks": checks}).result
    assert {result.check(each["id"]).status for each in checks} <= {"FAIL", "UNKNOWN"}


@pytest.mark.parametrize("seed", range(EXAMPLES // 2))
def test_a_splines_rate_strays_as_far_as_differences_show(run_check, seed):
    random = np.random.default_rng(seed)
    stage = Usd.Stage.CreateInMemory()
    stage.GetRootLayer().ImportFromString(scene(cube("Fan")))
    spline = Ts.Spline("double")
    for code in (0, random.uniform(0.5, 1.5), 2):
        knot = Ts.Knot(typeName="double", time=code, value=360 * code + random.normal() * 5)
        knot.SetNextInterpolation(Ts.InterpCurve)
        knot.SetPreTanSlope(360 + random.normal() * 5)
        knot.SetPostTanSlope(360 + random.normal() * 5)
        knot.SetPreTanWidth(random.uniform(0.1, 0.25))
        knot.SetPostTanWidth(random.uniform(0.1, 0.25))
        spline.SetKnot(knot)
    op = UsdGeom.Xformable.Get(stage, "/World/Fan").AddRotateZOp(UsdGeom.XformOp.PrecisionDouble)
    op.GetAttr().SetSpline(spline)
    codes = np.linspace(0, 2, 20_001)
    rates_rpm = np.diff([op.Get(code) for code in codes]) / np.diff(codes) / 6
    worst_rpm = np.abs(rates_rpm - 60).max()
    text = stage.GetRootLayer().ExportToString()
    asked = {"attribute": "/World/Fan.xformOp:rotateZ", "expected_rpm": 60}
    for share, status in ((0.98, "FAIL"), (1.02, "PASS")):
        tolerance = {"tolerance_rpm": worst_rpm * share}
        assert (
            run_check(text, "brief.measurements/rotation_rate", **asked, **tolerance).status
            == status
        )
