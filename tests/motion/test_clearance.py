import math

import numpy as np
import pytest
from pxr import Sdf, Usd, UsdGeom
from scipy.optimize import lsq_linear

from tests.motion.scenes import (
    BOX_FACES,
    BOX_POINTS,
    at,
    cube,
    hip_moves,
    keyed,
    mesh,
    moves,
    prim,
    rigged,
    scene,
)

HAIR = prim("Hair", "point3f[] points = [(0, 0, 0), (3, 0, 0)]", kind="BasisCurves")
SWELL = "double size.spline = { bezier, 0: 1; post linear, 2: 2; post linear, }"
SPIN = keyed("rotateZ", {0: 0, 2: 360})
# A unit cube's upright edge, as it spins, against the face of another 1.5 m away.
CORNER_GAP_M = 1 - math.sqrt(0.5)


@pytest.mark.parametrize(("minimum_m", "status"), [(0.2928, "PASS"), (0.293, "FAIL"), (1, "FAIL")])
def test_a_spinning_corner(sweep, minimum_m, status):
    record = sweep(
        cube("A", keyed("rotateZ", {0: 3, 2: 100})), cube("B", at(1.5)), minimum_m=minimum_m
    )
    assert record.status == status
    assert record.evidence.measure.observed == pytest.approx(CORNER_GAP_M, rel=0.02)
    assert record.evidence.observations["proved_bound"] <= CORNER_GAP_M


@pytest.mark.parametrize(
    ("kind", "lines", "reach_m"),
    [
        ("Sphere", ["double radius = 0.4"], 0.4),
        ("Sphere", ["double radius = 0.1", "double3 xformOp:scale = (4, 1, 1)"], 0.4),
        ("Cylinder", ["double radius = 0.4", "double xformOp:rotateZ = 7"], 0.4),
        ("Capsule", ["double radius = 0.1", "double height = 0.6", 'token axis = "X"'], 0.4),
    ],
)
def test_round_shapes_are_measured_to_two_per_cent(sweep, kind, lines, reach_m):
    wall = cube("B", moves({0: (1.2, 0, 0), 2: (0.505 + reach_m, 0, 0)}))
    record = sweep(prim("A", *lines, kind=kind), wall)
    assert record.status == "FAIL"
    assert record.evidence.measure.observed == pytest.approx(0.005, rel=0.02)


def test_a_part_that_grows_between_its_ends(sweep):
    swell = keyed("scale", {0: (1, 1, 1), 0.77: (1.99, 1, 1), 2: (1, 1, 1)}, "float3")
    measure = sweep(cube("A", swell), cube("B", at(1.5))).evidence.measure
    assert (measure.observed, measure.at_s) == pytest.approx((0.005, 0.77), rel=1e-3)


def test_a_bullet_does_not_tunnel_through_a_sheet(sweep):
    sheet = cube("B", at(0.123), "double3 xformOp:scale = (1e-4, 1, 1)")
    bullet = cube("A", moves({0: (-900, 0, 0), 2: (700, 0, 0)}), size=1e-3)
    assert sweep(bullet, sheet, minimum_m=1e-4).evidence.measure.observed == 0


def test_each_part_beneath_a_prim_has_its_own_motion(sweep):
    dart = cube(
        "Dart", moves({0: (0, 3, 0), 1: (3, 0, 0), 2: (0, 3, 0)}), 'token visibility = "invisible"'
    )
    record = sweep(prim("A", cube("Still"), dart), cube("B", at(3)))
    assert record.reason.startswith("/World/A/Dart and /World/B touch or overlap")


def test_a_wild_common_ancestor_costs_nothing(sweep):
    carrier = prim("Car", keyed("rotateX", {0: 0, 2: 1e5}), cube("A", SPIN), cube("B", at(1.5)))
    assert sweep(carrier, under="/World/Car", minimum_m=0.29, max_evaluations=500).status == "PASS"


def test_a_shrinking_common_ancestor_counts(sweep):
    shrink = keyed("scale", {0: (1, 1, 1), 1: (0.01, 1, 1), 2: (1, 1, 1)}, "double3")
    record = sweep(prim("Car", shrink, cube("A"), cube("B", at(1.5))), under="/World/Car")
    assert record.evidence.measure.observed == pytest.approx(0.005)


@pytest.mark.parametrize(("kind", "status"), [("closed-solids", "FAIL"), ("surfaces", "PASS")])
def test_containment_of_a_second_shell(sweep, kind, status):
    points = [(x + 9, y, z) for x, y, z in BOX_POINTS] + BOX_POINTS
    faces = BOX_FACES + [[index + 8 for index in face] for face in BOX_FACES]
    record = sweep(mesh("A", points, faces), cube("B", SPIN, size=3), representation=kind)
    assert record.status == status


def test_a_part_spins_inside_a_hollow_one(sweep):
    points = [np.multiply(point, size) for size in (3, 1.5) for point in BOX_POINTS]
    faces = BOX_FACES + [[index + 8 for index in face[::-1]] for face in BOX_FACES]
    record = sweep(cube("A", SPIN), mesh("B", points, faces))
    assert record.status == "PASS"
    assert 0.01 <= record.evidence.measure.observed <= 0.75 - math.sqrt(0.5)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (prim("A"), "geometry_absent"),
        (mesh("A", BOX_POINTS, BOX_FACES[1:]), "geometry_open"),
        (prim("A", cube("Fine"), HAIR), "geometry_unsupported"),
        (cube("A", keyed("rotateZ", {0: 0, 1: "nan", 2: 0})), "transform_not_finite"),
        (cube("A", SWELL), "geometry_deforms"),
        (cube("A", at(1.99)), "within_margin"),
    ],
)
def test_what_cannot_be_proved_is_unknown(sweep, body, code):
    record = sweep(body, cube("B", at(3)))
    assert (record.status, record.evidence.code) == ("UNKNOWN", code)


def test_a_spent_budget_is_unknown(sweep):
    record = sweep(cube("A", SPIN), cube("B", at(1.5)), minimum_m=0.29289, max_evaluations=1)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "proof_incomplete")


def test_deforming_points_can_still_give_a_witness(sweep):
    reached = [(x + 3, y, z) for x, y, z in BOX_POINTS]
    keys = f"point3f[] points.timeSamples = {{0: {BOX_POINTS}, 1: {reached}, 2: {BOX_POINTS}}}"
    assert sweep(mesh("A", BOX_POINTS, BOX_FACES, keys), cube("B", at(3))).status == "FAIL"


@pytest.mark.parametrize(("reach_m", "status"), [(3, "FAIL"), (1, "PASS")])
def test_a_skinned_mesh_is_where_its_joint_takes_it(sweep, reach_m, status):
    runner = rigged("A", hip_moves({0: (0, 0, 0), 2: (reach_m, 0, 0)}))
    assert sweep(runner, cube("B", at(3))).status == status


@pytest.mark.parametrize(("time_s", "status"), [(0, "PASS"), (2, "FAIL"), (3, "UNKNOWN")])
def test_distance_at_one_moment(run_check, time_s, status):
    record = run_check(
        scene(cube("A"), cube("B", moves({0: (300, 0, 0), 2: (2, 0, 0)})), meters=0.01),
        "geometry.clearance/distance",
        **{"a": "/World/A", "b": "/World/B", "representation": "surfaces", "minimum_m": 0.02},
        time_s=time_s,
        max_triangle_pairs=1,
    )
    assert record.status == status
    if status != "UNKNOWN":
        assert record.evidence.measure.observed == pytest.approx(0.01 if time_s else 2.99)


def box_distance(a, b):
    """Two unit cubes under any matrices, as a bounded least-squares problem."""
    both = np.concatenate([a[:3, :3], -b[:3, :3]]).T
    return math.sqrt(2 * lsq_linear(both, b[3, :3] - a[3, :3], (-0.5, 0.5), "bvls").cost)


@pytest.mark.parametrize("seed", range(6))
def test_tumbling_boxes_against_least_squares(sweep, seed):
    random = np.random.default_rng(seed)

    def tumbling(name, x_m):
        def track(low, high):
            return {code: tuple(random.uniform(low, high, 3).tolist()) for code in (0, 0.8, 2)}

        turning = keyed("rotateZXY", track(-200, 200), "float3")
        sizing = keyed("scale", track(0.3, 1), "float3")
        return prim(name, at(x_m), sizing, cube("Box", moves(track(-0.2, 0.2)), turning))

    prims = tumbling("A", 0), tumbling("B", 1.8)
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(scene(*prims))
    stage = Usd.Stage.Open(layer)
    boxes = [UsdGeom.Xformable(stage.GetPrimAtPath(f"/World/{name}/Box")) for name in "AB"]
    least_m = min(
        box_distance(*(np.array(box.ComputeLocalToWorldTransform(code)) for box in boxes))
        for code in np.linspace(0, 2, 201)
    )
    proved = sweep(*prims, minimum_m=0.9 * least_m)
    assert (proved.status, proved.evidence.measure.observed <= least_m) == ("PASS", True)
    refuted = sweep(*prims, minimum_m=1.5 * least_m)
    assert refuted.evidence.measure.observed == pytest.approx(least_m, rel=0.02)


def test_all_pairs_among_two_hundred_moving_parts(all_pairs):
    def spinner(index):
        x_m = index % 20 * 1.5 - 0.2 * (index == 137)
        return cube(
            f"C{index}", at(x_m, index // 20 * 1.5), keyed("rotateZ", {0: 0, 2: 90 + index})
        )

    prims = [spinner(index) for index in range(200)]
    record = all_pairs(*prims)
    assert set(record.evidence.observations["parts"]) == {"/World/C136", "/World/C137"}
    assert record.status == "FAIL"
    record = all_pairs(*prims, ignore_pairs=[["*/C137", "/World/C136"]])
    assert (record.status, record.evidence.subjects) == ("PASS", 200 * 199 // 2 - 1)


def test_parts_that_move_as_one_may_touch_even_when_keyed_apart(all_pairs):
    flattened = cube("Leaf", SPIN), cube("Knob", SPIN, at(0.5), size=0.1)
    assert all_pairs(*flattened, cube("Post", at(3))).status == "PASS"
    spun_twice = cube("Knob", keyed("rotateZ", {0: 0, 2: 1080}), at(0.5), size=0.1)
    assert all_pairs(flattened[0], spun_twice, cube("Post", at(3))).status == "FAIL"


def test_all_pairs_with_nothing_moving_is_unknown(all_pairs):
    assert all_pairs(cube("A"), cube("B", at(3))).status == "UNKNOWN"


@pytest.mark.parametrize(("x", "status"), [(0, "FAIL"), (0.9, "PASS")])
def test_a_solid_with_a_flipped_face_still_holds_a_part(all_pairs, x, status):
    """The part that passes lies within the turned solid's own bounds, but outside it."""
    diamond = [(x + y, x - y, z) for x, y, z in BOX_POINTS]
    solid = mesh("A", diamond, [BOX_FACES[0][::-1], *BOX_FACES[1:]])
    part = cube("B", moves({0: (x, x, 0), 2: (x, x, 0.1)}), size=0.1)
    assert all_pairs(solid, part).status == status


def test_a_seam_that_differs_by_rounding_is_closed(sweep):
    points = [(x, y, z + 0.5) for x, y, z in BOX_POINTS]
    points.append((-0.5, -0.5, math.sin(math.tau)))
    faces = [(8, *BOX_FACES[0][1:]), *BOX_FACES[1:]]
    assert sweep(mesh("A", points, faces), cube("B", at(3))).status == "PASS"


def test_points_keyed_to_one_shape_are_rigid(sweep):
    keys = f"point3f[] points.timeSamples = {{0: {BOX_POINTS}, 2: {BOX_POINTS}}}"
    assert sweep(mesh("A", BOX_POINTS, BOX_FACES, keys), cube("B", at(3))).status == "PASS"


def test_parts_keyed_apart_in_single_precision_move_as_one(all_pairs):
    parts = [
        cube(name, keyed("translate", {i / 8: (x + 0.137 * i, 0, 0) for i in range(17)}, "float3"))
        for name, x in (("A", 20), ("B", 20.9))
    ]
    assert all_pairs(*parts, cube("C", at(0, 5))).status == "PASS"


@pytest.mark.parametrize("lean_deg", [0, 0.3, 20])
@pytest.mark.parametrize("side", ["floor", "wall"])
def test_a_door_eased_by_quaternions_against_a_scan(sweep, lean_deg, side):
    """OpenUSD misreads such keys near the identity, but only ever about the hinge."""
    halves = {i / 24: math.pi / 8 * (1 - math.cos(math.pi * i / 48)) for i in range(49)}
    swing = {code: (math.cos(half), 0, 0, math.sin(half)) for code, half in halves.items()}
    leaf = cube("Leaf", at(0.5), "double3 xformOp:scale = (1, 0.04, 2)")
    lean = f"double xformOp:rotateX = {lean_deg}"
    door = prim("A", lean, keyed("orient", swing, "quatf"), leaf)
    axis = {"floor": 2, "wall": 1}[side]
    obstacle = cube("B", at(*(-6.5 * np.eye(3)[axis]).tolist()), size=10)
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.ImportFromString(scene(door))
    stage = Usd.Stage.Open(layer)
    to_world = UsdGeom.Xformable(stage.GetPrimAtPath("/World/A/Leaf")).ComputeLocalToWorldTransform
    matrices = np.array([to_world(code) for code in np.linspace(0, 2, 2001).tolist()])
    least_m = 1.5 + (BOX_POINTS @ matrices[:, :3, :3] + matrices[:, 3:, :3])[..., axis].min()
    slack_m = 0.001 if side == "floor" and lean_deg < 1 else 0.02
    record = sweep(door, obstacle, minimum_m=float(least_m - slack_m), max_evaluations=2000)
    assert record.status == "PASS"
    assert record.evidence.measure.observed <= least_m
