import numpy as np
import pytest
from scipy.optimize import linprog

from acceptance_pipeline.motion.clearance.zone_gaps import zone_gap
from acceptance_pipeline.scene.triangles import TriangleMesh
from tests.motion.scenes import (
    BOX_FACES,
    BOX_POINTS,
    at,
    box,
    cached,
    cube,
    instancer,
    mesh,
    moves,
    prim,
    scene,
)

FAR = cube("Far", at(9))
INSIDE = cube("Crate", at(1.2))
TOUCHING = cube("Floor", at(z=-1.5))
FLOAT_FLOOR = cube("Floor", at(z=-1.15), "float3 xformOp:scale = (9, 9, 0.3)")
ALLOW, TOO_NEAR = {"contact_policy": "allow"}, ("UNKNOWN", "within_margin")
TIPPED = "double xformOp:rotateY = -90"
TEN_TIMES = "double3 xformOp:scale = (10, 10, 10)"


@pytest.fixture
def zone(run_check):
    """The zone is the cube from -1 to 1."""

    def run(*prims, **parameters):
        asked = {"zone_min_m": [-1, -1, -1], "zone_max_m": [1, 1, 1], "time_s": 0}
        return run_check(scene(*prims), "geometry.clearance/clear_zone", **asked | parameters)

    return run


def answer(record):
    return record.status, record.evidence.code


def cable(width):
    lines = "int[] curveVertexCounts = [2]", "point3f[] points = [(2, 0, 0), (2, 1, 0)]"
    return prim("Cable", *lines, f"float[] widths = [{width}]", kind="BasisCurves")


def ball(x, y=0):
    return prim("Ball", "double radius = 1", at(x, y), kind="Sphere")


@pytest.mark.parametrize("seed", range(5))
def test_a_triangles_gap_or_depth_is_what_a_linear_program_finds(seed):
    random = np.random.default_rng(seed)
    for _ in range(20):
        half, corners = (
            random.uniform(0.2, 1, 3),
            random.normal(size=(3, 3)) + random.normal(size=3),
        )
        # The least growth of the box at which some mix of the corners lies within it.
        within = np.column_stack([np.vstack([corners.T, -corners.T]), -np.ones(6)])
        bounds = [(0, None)] * 3 + [(None, None)]
        growth = linprog([0, 0, 0, 1], within, np.tile(half, 2), [[1, 1, 1, 0]], [1], bounds).fun
        found = zone_gap(TriangleMesh(corners, np.array([[0, 1, 2]])), half, exact_below=0).gap
        assert found == pytest.approx(growth, abs=1e-7) if growth < 0 else 0 < found < growth + 1e-7


def test_an_empty_zone_passes_and_names_the_nearest(zone):
    record = zone(FAR, cube("Near", at(2)))
    assert (record.status, record.evidence.subjects) == ("PASS", 2)
    assert record.reason.endswith("The nearest, /World/Near, is at least 500 mm from it.")


def test_an_intruder_is_told_how_to_leave(zone):
    record = zone(FAR, INSIDE)
    (fault,) = record.evidence.faults
    assert answer(record) == ("FAIL", "zone_entered")
    assert fault.observed == pytest.approx(-0.3)
    assert fault.fix == "Move /World/Crate more than 300 mm along +X, or reshape it."


@pytest.mark.parametrize(
    "intruder",
    [
        mesh("Sheet", [(-9, -9, 0), (9, -9, 0), (0, 9, 0)], [(0, 1, 2)]),
        cube("Speck", size=0.01),
        prim("Mast", "double radius = 0.1", "double height = 9", at(5), TIPPED, kind="Cone"),
        cube("Ghost", 'token visibility = "invisible"'),
        cube("Cart", moves({0: (9, 0, 0), 2: (-9, 0, 0)})),
        box("Cloth", cached({0: (9, 0, 0), 1: (0, 0, 0)})),
        instancer("Rows", at(20), "point3f[] positions = [(0, 0, 0), (-20, 0, 0)]", count=2),
    ],
    ids=["no corner inside", "all inside", "tipped", "hidden", "passing", "cache", "instance"],
)
def test_whatever_is_in_the_zone_then_fails(zone, intruder):
    assert answer(zone(FAR, intruder, time_s=1)) == ("FAIL", "zone_entered")


def test_a_solid_may_not_enclose_the_zone_but_a_room_may(zone):
    block = cube("Block", size=10)
    assert answer(zone(block)) == ("FAIL", "zone_enclosed")
    assert answer(zone(cube("Block", size=2), contact_policy="allow")) == ("FAIL", "zone_enclosed")
    assert zone(block, representation="surfaces").status == "PASS"


def test_open_meshes_matter_only_if_they_could_hold_the_zone(zone):
    sides = [mesh(f"Side{n}", BOX_POINTS, [face], TEN_TIMES) for n, face in enumerate(BOX_FACES)]
    assert answer(zone(*sides)) == ("UNKNOWN", "geometry_open")
    assert zone(sides[0]).status == "PASS"


@pytest.mark.parametrize(
    ("obstacle", "parameters", "expected"),
    [
        (FLOAT_FLOOR, {"contact_policy": "allow"}, ("PASS", None)),
        (prim("Disc", "double radius = 9", at(z=-2), kind="Cylinder"), ALLOW, ("PASS", None)),
        (cable(0.01), {}, ("PASS", None)),
        (cable(3), {}, ("UNKNOWN", "geometry_unsupported")),
        (INSIDE, {**ALLOW, "zone_min_m": [-1, -1, 0], "zone_max_m": [1, 1, 1e-7]}, TOO_NEAR),
        (TOUCHING, {}, ("FAIL", "zone_touched")),
        (TOUCHING, {"contact_policy": "allow"}, ("PASS", None)),
        (INSIDE, {"contact_policy": "allow", "contact_tolerance_m": 0.31}, ("PASS", None)),
        (
            INSIDE,
            {"contact_policy": "allow", "contact_tolerance_m": 0.29},
            ("FAIL", "zone_entered"),
        ),
        (cube("Near", at(1.505)), {"numeric_margin_m": 0.01}, ("UNKNOWN", "within_margin")),
        (cube("Corner", at(1.508, 1.508)), {"numeric_margin_m": 0.01}, ("PASS", None)),
        (ball(1.7075, 1.7075), {}, ("PASS", None)),
        (ball(1.7065, 1.7065), {}, ("FAIL", "zone_entered")),
        (ball(1.7075, 1.7075), {"approximation_m": 0.01}, ("UNKNOWN", "within_margin")),
    ],
)
def test_contact_and_margins(zone, obstacle, parameters, expected):
    assert answer(zone(obstacle, **parameters)) == expected


def grouped(*members, rule="expandPrims"):
    targets = ", ".join(f"</World/{name}>" for name in members)
    rule = f'uniform token collection:fixed:expansionRule = "{rule}"'
    text = prim("Sets", f"rel collection:fixed:includes = [{targets}]", rule)
    return text.replace("{", '(apiSchemas = ["CollectionAPI:fixed"]) {', 1)


KIND = {"attribute": "kind", "value": "fixed"}
FIXED = {"collection": "/World/Sets.collection:fixed"}
TAGGED = 'custom string kind = "fixed"'
OFF = INSIDE.replace("{", "(active = false) {", 1)


@pytest.mark.parametrize(
    ("prims", "selector", "expected"),
    [
        ([INSIDE], {"exclude": ["/World/Crate"]}, ("PASS", None)),
        ([INSIDE], {"root": "/World/Far"}, ("PASS", None)),
        ([INSIDE], {"paths": ["/World/Far"]}, ("PASS", None)),
        ([INSIDE], {"root": "/World/Crate", "paths": ["/World"]}, ("FAIL", "zone_entered")),
        ([], {"paths": ["/World/Far", "/World/Lost"]}, ("FAIL", "prim_absent")),
        ([INSIDE, cube("Post", at(5), TAGGED)], {"tag": KIND}, ("PASS", None)),
        ([prim("Rack", TAGGED, INSIDE)], {"tag": KIND}, ("FAIL", "zone_entered")),
        ([INSIDE], {"tag": KIND}, ("UNKNOWN", "no_subjects")),
        ([INSIDE, grouped("Far")], FIXED, ("PASS", None)),
        ([prim("Rack", INSIDE), grouped("Far", "Rack")], FIXED, ("FAIL", "zone_entered")),
        ([grouped("Far", "Lost")], FIXED, ("UNKNOWN", "prim_absent")),
        ([], FIXED, ("UNKNOWN", "collection_absent")),
        ([OFF], {}, ("UNKNOWN", "prim_inactive")),
        ([TOUCHING], {"max_subjects": 1}, ("UNKNOWN", "limit_exceeded")),
    ],
)
def test_selectors(zone, prims, selector, expected):
    assert answer(zone(FAR, *prims, selector=selector)) == expected


def test_to_exclude_a_prototype_does_not_exclude_its_instances(zone):
    rows = instancer("Rows", "point3f[] positions = [(0, 0, 0)]")
    assert zone(FAR, rows, selector={"exclude": ["/World/Rows/Box"]}).status == "FAIL"


def test_every_obstacle_that_cannot_be_measured_is_named_and_an_intruder_still_fails(zone):
    dust = prim("Dust", "point3f[] points = [(0, 0, 0)]", kind="Points")
    listed = ["/World/Far", "/World/Lost", "/World/Dust"]
    record = zone(FAR, dust, obstacles=listed)
    assert record.status == "UNKNOWN"
    assert {fault.subject for fault in record.evidence.faults} == set(listed[1:])
    assert zone(FAR, dust, INSIDE, obstacles=[*listed, "/World/Crate"]).status == "FAIL"


@pytest.mark.parametrize(
    "wrong",
    [
        {"zone_max_m": [1, 1, -1]},
        {"contact_tolerance_m": 0.1},
        {"contact_policy": "allow", "contact_tolerance_m": 1},
        {"obstacles": ["/World/Far"], "selector": {}},
        {"selector": {"paths": ["/World/Far"], "tag": KIND}},
    ],
)
def test_a_zone_that_cannot_be_is_the_contracts_error(zone, wrong):
    assert answer(zone(FAR, **wrong)) == ("ERROR", "invalid_field")
