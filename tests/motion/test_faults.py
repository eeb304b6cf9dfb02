"""Faults as data: all of them, with causes that are confirmed, and enough to repair from."""

import math

import numpy as np
import pytest
from pxr import Gf, Sdf

from tests.motion.rigs import stage_of
from tests.motion.scenes import LINE, RUN, at, cube, keyed, moves, prim, scene

QUARTER = {"path": "/World/P", "axis_world": [0, 0, 1], "turns": 0.25, "tolerance_deg": 1}
RISES = [LINE[0], {"elapsed_s": 2, "world_m": [1, 0, 1]}]


def up(text, axis):
    return text.replace("defaultPrim", f'upAxis = "{axis}"\ndefaultPrim')


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (scene(cube("P", moves({0: (0, 0, 0), 2: (1, 0, 1)})), meters=0.01), "units"),
        (up(scene(cube("P", moves({0: (0, 0, 0), 2: (1, 1, 0)}))), "Y"), "up_axis"),
        (scene(cube("P", moves({0: (0, 0, 0), 60: (1, 0, 1)})), rate=24, end=60), "clock_rate"),
        (scene(cube("P", moves({0: (0, 0, 0), 48: (1, 0, 1)})), rate=30, end=48), "clock_rate"),
        (scene(cube("P", moves({0: (0, 0.05, 0), 2: (1, 0.05, 1)}))), "constant_offset"),
        # Each of these looks like a cause at its worst moment, and is not one.
        (scene(cube("P", moves({0: (0, 0.04, 0), 2: (1, 0.05, 1)}))), None),
        (scene(cube("P", moves({0: (0, 0, 0), 1: (1, 0, 1), 2: (1, 0, 1)})), meters=0.01), None),
    ],
)
def test_a_cause_is_named_only_if_undoing_it_passes(follows, text, cause):
    record = follows(text, waypoints=RISES)
    assert record.status != "PASS"
    assert {fault.cause for fault in record.evidence.faults} == {cause}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (keyed("rotateZ", {0: 0, 2: math.pi / 2}), "radians_for_degrees"),
        (
            keyed(
                "rotateXYZ",
                {0: (0, 0, 135), 1: (0, 0, 179), 1.04: (0, 0, -179), 2: (0, 0, -135)},
                "float3",
            ),
            "euler_wrap",
        ),
        (keyed("rotateY", {0: 0, 2: 90}), "up_axis"),
        (keyed("rotateZ", {0: 0, 2: 2}), None),
    ],
)
def test_the_causes_of_a_wrong_turn(run_check, line, cause):
    (fault,) = run_check(
        up(scene(cube("P", line)), "Y"), "motion.pose/turns", **QUARTER
    ).evidence.faults
    assert fault.cause == cause
    assert fault.authored.file == "scene.usda"


def test_each_excursion_is_a_fault_of_its_own(follows):
    blips = keyed("translateY", {0.2: 0, 0.3: 0.01, 0.4: 0, 1.4: 0, 1.5: -0.02, 1.6: 0})
    worst, other = follows(scene(cube("P", blips, RUN)), tolerance_m=0.005).evidence.faults
    assert (worst.observed, worst.frame, worst.direction) == (0.02, 36, (0, 1, 0))
    assert worst.interval_s == pytest.approx((1.425, 1.575), abs=0.003)
    assert (other.at_s, other.world_m) == (0.3, pytest.approx((0.15, 0.01, 0)))
    assert other.authored.property == "/World/P.xformOp:translateY"


def test_each_dash_and_jump_is_a_fault_of_its_own(run_check):
    keys = keyed("translateX", {0: 0, 0.5: 1, 1: 1, 1.0000001: 1.5, 1.5: 1.5, 2: 3})
    record = run_check(scene(cube("P", keys)), "motion.path/speed", path="/World/P", max_m_s=1)
    jump, fast, slower = record.evidence.faults
    assert "jumps 500 mm at frame 24" in jump.finding
    assert (fast.observed, *fast.interval_s) == pytest.approx((3, 1.5, 2))
    assert (slower.observed, *slower.interval_s) == pytest.approx((2, 0, 0.5))


def test_every_pair_that_collides_has_its_depth_and_its_way_out(sweep):
    cart = cube("A", moves({0: (0, 0, 0), 2: (8, 0, 0)}))
    others = cube("Deep", at(2, 0.8)), cube("Near", at(4, 0, -1.004)), cube("Far", at(6, 3))
    deep, near = sweep(cart, prim("B", *others)).evidence.faults
    assert (deep.other, deep.direction) == ("/World/B/Deep", (0, -1, 0))
    assert (deep.observed, *deep.interval_s) == pytest.approx((-0.2, 0.2475, 0.7525), abs=0.003)
    assert (near.other, near.direction) == ("/World/B/Near", pytest.approx((0, 0, 1)))
    assert (near.observed, near.world_m[2]) == pytest.approx((0.004, -0.504))


def test_every_part_that_cannot_be_judged_is_named(sweep):
    sheets = [prim(name, at(x), kind="Plane") for name, x in (("One", 5), ("Two", 9))]
    record = sweep(cube("A"), prim("B", *sheets))
    assert [fault.subject for fault in record.evidence.faults] == ["/World/B/One", "/World/B/Two"]


def faulty_door():
    """It is off its pivot, scrapes the floor, swings too far, and its clock is too fast."""
    leaf = cube("Leaf", at(0.45, 0, 0.996), "double3 xformOp:scale = (0.9, 0.04, 2)")
    door = prim("Door", at(0.08), keyed("rotateZ", {0: 0, 36: 99, 48: 90}), leaf)
    floor = cube("Floor", at(z=-5), size=10)
    return stage_of(up(scene(door, floor, cube("Hinge", at(z=3), size=0.02), rate=30, end=48), "Z"))


DOOR_CHECKS = {
    "clock": ("motion.timing/clock", {"duration_s": 2, "tolerance_s": 0.01}),
    "pivot": (
        "motion.continuous/connection",
        {
            "a": {"path": "/World/Door"},
            "b": {"path": "/World/Hinge", "local_point": [0, 0, -3]},
            "max_gap_m": 0.001,
        },
    ),
    "floor": (
        "geometry.clearance/sweep",
        {
            "a": "/World/Door",
            "b": "/World/Floor",
            "representation": "closed-solids",
            "minimum_m": 0.005,
        },
    ),
    "stop": (
        "motion.pose/range",
        {"path": "/World/Door", "axis_world": "up", "range_deg": [-2, 92]},
    ),
}


def repair(stage, fault):
    """What an agent can do that knows nothing of doors, and reads one fault."""
    if fault.cause == "clock_rate":
        stage.SetTimeCodesPerSecond(stage.GetTimeCodesPerSecond() * fault.observed / fault.limit)
    elif fault.unit == "deg":
        stage.GetAttributeAtPath(fault.authored.property).Set(fault.limit, fault.frame)
    else:
        is_gap = fault.observed > fault.limit
        size_m = fault.observed if is_gap else 1.01 * (fault.limit - fault.observed)
        place = stage.GetAttributeAtPath(
            Sdf.Path(fault.subject).AppendProperty("xformOp:translate")
        )
        place.Set(place.Get() + Gf.Vec3d(*np.multiply(fault.direction, size_m)))


def test_a_door_with_four_faults_is_repaired_from_them_in_one_round(judge):
    checks = [
        {"id": name, "pack": kind.split("/")[0], "check": kind.split("/")[1], "parameters": asked}
        for name, (kind, asked) in DOOR_CHECKS.items()
    ]
    stage = faulty_door()
    first = judge(stage.GetRootLayer().ExportToString(), {"checks": checks}).result
    faults = [fault for name in DOOR_CHECKS for fault in first.check(name).evidence.faults]
    assert [fault.cause for fault in faults] == ["clock_rate", "constant_offset", None, None]
    for fault in faults:
        repair(stage, fault)
    second = judge(stage.GetRootLayer().ExportToString(), {"checks": checks}).result
    assert second.verdict == "ACCEPT_FOR_USE"
