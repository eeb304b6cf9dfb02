"""Clearance on caches, instancers and limit surfaces, and what counts as moving as one."""

import math

import pytest
from pxr import UsdGeom

from tests.motion.scenes import about_z, at, box, cached, cube, instancer, keyed, moves, prim, scene
from tests.scene import stages

SURVEY = at(500_000, 5_000_000)
SHEET = cube("B", at(3), "double3 xformOp:scale = (0.001, 9, 9)")


@pytest.mark.parametrize(("reach_m", "status"), [(2.48, "PASS"), (2.495, "FAIL"), (900, "FAIL")])
def test_a_cache_is_followed_between_its_keys(sweep, reach_m, status):
    darts = cached({0: (0, 0, 0), 0.7: (0, 0, 0), 0.7001: (reach_m, 0, 0), 0.7002: (0, 0, 0)})
    assert sweep(box("A", darts), SHEET).status == status


def test_a_cache_that_steps_into_a_solid_is_inside_it(sweep):
    steps = cached({0: (0, 0, 0), 1: (0, 0, 0), 1.0000001: (9, 0, 0)})
    assert sweep(box("A", steps), cube("B", at(9), size=3)).status == "FAIL"


@pytest.mark.parametrize(("minimum_m", "status"), [(0.95, "PASS"), (1.05, "FAIL")])
def test_a_ball_that_swells(sweep, minimum_m, status):
    ball = prim("A", "double radius.timeSamples = {0: 0.5, 0.77: 1.5, 2: 1}", kind="Sphere")
    assert sweep(ball, cube("B", at(3)), minimum_m=minimum_m).status == status


@pytest.mark.parametrize(("minimum_m", "status"), [(0.07, "PASS"), (0.09, "FAIL")])
def test_a_limit_surface_lies_within_its_cage(sweep, minimum_m, status):
    """The cage touches the wall. The limit surface of a unit cube is 68/81 across."""
    knob = box("A", moves({0: (0, 0, 0), 2: (2, 0, 0)}), scheme="catmullClark")
    record = sweep(knob, cube("B", at(3)), minimum_m=minimum_m)
    assert record.status == status
    assert record.evidence.measure.observed == pytest.approx((1 - 68 / 81) / 2, rel=0.03)


SWING = f"quath[] orientations.timeSamples = {{0: [{about_z(0)}], 2: [{about_z(90)}]}}"


@pytest.mark.parametrize(
    ("lines", "least_m"),
    [
        (["point3f[] positions = [(1, 0, 0)]", "float3[] scales = [(2, 1, 1)]"], 1),
        (["point3f[] positions = [(0, 2, 0)]", keyed("rotateZ", {0: 0, 2: -170})], 3 - 6.5**0.5),
        (
            ["point3f[] positions.timeSamples = {0.7: [(2, 0, 0)], 2: [(0, 0, 0)]}"],
            0.5,
        ),
        (["point3f[] positions = [(2, 0, 0)]", SWING], 1 - math.sqrt(0.5)),
        (
            [
                "point3f[] positions.timeSamples = {0: [(0, 0, 0)], 2: [(0, 0, 0)]}",
                "vector3f[] velocities.timeSamples = {0: [(1, 0, 0)], 2: [(0, 0, 0)]}",
            ],
            0.5,
        ),
    ],
)
def test_an_instance_is_measured_where_it_is_drawn(sweep, lines, least_m):
    assert sweep(instancer("A", *lines), SHEET, minimum_m=0.8 * least_m).status == "PASS"
    record = sweep(instancer("A", *lines), SHEET, minimum_m=1.2 * least_m, a="/World/A/Box")
    assert record.evidence.measure.observed == pytest.approx(least_m, abs=0.02)


def test_an_instance_that_is_thrown_is_not_taken_to_go_straight(sweep):
    thrown = instancer(
        "A",
        "point3f[] positions.timeSamples = {0: [(0, 0, 0)]}",
        "vector3f[] velocities.timeSamples = {0: [(6, 0, 0)]}",
        "vector3f[] accelerations.timeSamples = {0: [(-6, 0, 0)]}",
    )
    assert sweep(thrown, SHEET).status == "FAIL"


@pytest.mark.parametrize(("masked", "status"), [("[0]", "PASS"), ("[]", "FAIL")])
def test_an_instance_counts_only_while_it_exists(sweep, masked, status):
    runs = "point3f[] positions.timeSamples = {0: [(0, 0, 0)], 2: [(4, 0, 0)]}"
    mask = f"int64[] invisibleIds.timeSamples = {{0: [], 1: {masked}}}"
    assert sweep(instancer("A", runs, mask), SHEET).status == status


def test_two_instances_of_one_prototype_collide(all_pairs):
    meet = "{0: [(0, 0, 0), (4, 0, 0)], 2: [(4, 0, 0), (0, 0, 0)]}"
    record = all_pairs(
        instancer("A", f"point3f[] positions.timeSamples = {meet}", count=2), root="/"
    )
    assert "/World/A[0]" in record.reason
    assert record.evidence.faults[0].interval_s == pytest.approx((0.7475, 1.2525), abs=0.005)


@pytest.mark.parametrize(("travel_m", "status"), [(0.03, "PASS"), (0.095, "FAIL")])
def test_a_small_move_far_from_the_origin_is_a_move(all_pairs, travel_m, status):
    ram = cube("Ram", moves({0: (0, 0, 0), 2: (travel_m, 0, 0)}))
    assert all_pairs(SURVEY, ram, cube("Die", at(1.1))).status == status


def test_a_shared_keyed_scale_is_not_moving_as_one(all_pairs):
    closes = keyed("scale", {0: (1, 1, 1), 2: (0.01, 0.01, 0.01)}, "float3")
    record = all_pairs(prim("Jaws", closes, cube("Left"), cube("Right", at(1.1))))
    assert record.evidence.measure.observed == pytest.approx(0.001)


def test_a_slip_that_no_sample_of_moving_as_one_would_see(all_pairs):
    """The knob is on the leaf at both keys, and at every 64th of the way."""
    spin = keyed("rotateZ", {0: 0, 2: 90})
    knob = cube("Knob", keyed("rotateZ", {0: 0, 2: 90 + 64 * 360}), at(0.5), size=0.1)
    assert all_pairs(cube("Leaf", spin), knob, cube("Post", at(3))).status == "FAIL"


def test_a_flattened_export_moves_as_one_though_its_keys_cut_corners(all_pairs):
    angles = {key / 24: key * 2.0 for key in range(49)}
    places = {
        code: (0.5 * math.cos(math.radians(deg)), 0.5 * math.sin(math.radians(deg)), 0)
        for code, deg in angles.items()
    }
    knob = cube("Knob", moves(places), keyed("rotateZ", angles), size=0.1)
    record = all_pairs(cube("Leaf", keyed("rotateZ", angles)), knob, cube("Post", at(3)))
    assert (record.status, record.evidence.subjects) == ("PASS", 2)


def test_parts_baked_into_caches_move_as_one(all_pairs):
    parts = [box(name, cached({0: (x, 0, 0), 2: (x, 1, 0)})) for name, x in (("A", 0), ("B", 1))]
    assert all_pairs(*parts, cube("Post", at(4))).status == "PASS"


@pytest.mark.parametrize(
    ("line", "status"), [("", "PASS"), (moves({0: (0, 0, 0), 1: (3, 0, 0)}), "UNKNOWN")]
)
def test_only_a_still_scene_needs_no_clock_at_time_0(run_check, line, status):
    text = scene(cube("A", line), cube("B", at(3)), rate=None, end=None)
    bodies = {"a": "/World/A", "b": "/World/B", "representation": "surfaces", "minimum_m": 1}
    assert run_check(text, "geometry.clearance/distance", **bodies, time_s=0).status == status


def test_a_short_interval_of_a_slow_move_is_not_moving_as_one(all_pairs):
    ram = cube("Ram", moves({0: (0, 0, 0), 2: (0.004, 0, 0)}))
    prims = ram, cube("Die", at(1.005)), cube("Post", at(-3))
    assert all_pairs(*prims, interval_s=[0.9, 1.1]).status == "FAIL"


@pytest.mark.parametrize("way", ["born", "unmasked", "built"])
@pytest.mark.parametrize(("x", "status"), [(0.5, "FAIL"), (2, "PASS")])
def test_a_part_that_comes_on_the_last_frame_counts(run_check, way, x, status):
    stage = stages.new_stage(10)
    stages.box(stage, "/W/B")
    stages.box(stage, "/W/A/Far", (5, 5, 5), (6, 6, 6))
    late = stages.box(stage, "/W/A/Set/Late", (x, 0.2, 0.2), (x + 1, 0.8, 0.8))
    if way == "built":
        keyed = [late.GetFaceVertexCountsAttr(), late.GetFaceVertexIndicesAttr()]
    else:
        copies = stages.instancer(stage, "/W/A/Set", [late.GetPath()], [0], [(0, 0, 0)])
        keyed = [copies.GetProtoIndicesAttr(), copies.GetPositionsAttr()] if way == "born" else []
    for attribute in keyed:
        attribute.Set(attribute.Get(), 10)
        attribute.Set([], 0)
    if way == "unmasked":
        copies.CreateInvisibleIdsAttr().Set([0], 0)
        copies.CreateInvisibleIdsAttr().Set([], 10)
    pair = {"a": "/W/A", "b": "/W/B", "minimum_m": 0.01, "representation": "closed-solids"}
    record = run_check(stages.text(stage), "geometry.clearance/sweep", **pair)
    assert record.status == status
    assert record.evidence.measure.observed == pytest.approx(max(x - 1, 0), abs=0.02)


@pytest.mark.parametrize(("width", "status"), [(0.2, "PASS"), (2.2, "UNKNOWN")])
def test_a_cable_is_in_the_way_only_if_it_comes_near(run_check, width, status):
    stage = stages.new_stage(10)
    stages.move(stages.box(stage, "/W/Cart"), {0: (0, 0, 0), 10: (3, 0, 0)})
    cable = UsdGeom.BasisCurves.Define(stage, "/W/Cable")
    cable.CreateCurveVertexCountsAttr([4])
    cable.CreatePointsAttr([(2, y, 2) for y in range(4)])
    cable.CreateWidthsAttr([width])
    record = run_check(stages.text(stage), "geometry.clearance/all_pairs", root="/W", minimum_m=0.1)
    assert record.status == status
    if status == "PASS":
        assert record.evidence.measure.observed == pytest.approx(0.9, abs=1e-5)
