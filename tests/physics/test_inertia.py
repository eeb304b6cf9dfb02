"""`physics.model/inertia`, against moments worked out from formulas."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from acceptance_pipeline.fixtures.rigid_parts import body, box, joint, prim, shape, stage, vector
from acceptance_pipeline.physics.inspection.distribution import impossible_masses, step_to_hull
from tests.physics.scenes import CUBE, CUBE_INERTIA, LINK, observed
from tests.robots import inertial, link, mjcf, urdf
from tests.robots import shape as urdf_shape

INERTIA = "physics.model/inertia"
BAR = (0.6, 0.03, 0.06)
BAR_MOMENTS = (np.sum(np.square(BAR)) - np.square(BAR)) / 12


def moments(values):
    return f"float3 physics:diagonalInertia = {vector(np.broadcast_to(values, 3))}"


def centre(at):
    return f"point3f physics:centerOfMass = {vector(at)}"


def cube(*contents, **options):
    return stage(body("Link", CUBE, *contents, mass=1), **options)


@pytest.mark.parametrize(
    ("scene", "code", "value"),
    [
        (cube(moments(CUBE_INERTIA * 5 / 3)), None, 5 / 3),
        (cube(moments(CUBE_INERTIA), meters_per_unit=0.01), None, 1),
        (cube(moments(1)), "inertia_implausible", 600),
        (cube(moments(CUBE_INERTIA / 50)), "inertia_implausible", 50),
        (cube(moments(CUBE_INERTIA * 4)), "inertia_impossible", CUBE_INERTIA * 4),
        (cube(centre((0.05, 0.05, 0.0505))), None, None),
        (cube(centre((0.08, 0.09, 0))), "centre_outside", 0.05),
        (cube(moments((0.001, 0.001, 0.003))), "inertia_invalid", None),
    ],
    ids=["hollow", "centimetres", "1", "tiny", "impossible", "corner", "outside", "no solid"],
)
def test_a_cube(run_check, scene, code, value):
    record = run_check(scene, INERTIA)
    assert (record.status, record.evidence.code) == ("FAIL" if code else "PASS", code)
    assert value is None or observed(record) == pytest.approx(value, rel=1e-4)


def test_the_ratio_is_the_worst_about_any_axis(run_check):
    turn = Rotation.from_euler("z", 40, degrees=True)
    axes = f"quatf physics:principalAxes = {vector(turn.as_quat(scalar_first=True))}"
    scene = stage(body("Link", box("Bar", BAR), moments(BAR_MOMENTS), axes, mass=1, turn=(9, 8, 7)))
    angles = np.linspace(0, np.pi, 20_000)
    about = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    ratios = turn.inv().apply(about) ** 2 @ BAR_MOMENTS / (about**2 @ BAR_MOMENTS)
    record = run_check(scene, INERTIA)
    assert observed(record) == pytest.approx(max(ratios.max(), 1 / ratios.min()), rel=1e-3)
    assert record.evidence.faults[0].authored.property == f"{LINK}.physics:diagonalInertia"


def test_every_fault_is_listed_worst_first_and_one_body_can_be_chosen(run_check):
    bodies = [body(f"B{n}", CUBE, moments(CUBE_INERTIA * 10**n), mass=1) for n in (2, 0, 3)]
    faults = run_check(stage(*bodies), INERTIA).evidence.faults
    assert [fault.subject for fault in faults] == ["/World/B3", "/World/B2"]
    assert run_check(stage(*bodies), INERTIA, body="/World/B0").status == "PASS"
    assert run_check(stage(*bodies), INERTIA, body="/World").status == "UNKNOWN"


@pytest.mark.parametrize(("depth_m", "status"), [(0.04, "PASS"), (0.5, "FAIL")])
def test_ballast_with_no_shape_is_judged_with_what_it_is_welded_to(
    run_check, world_of, depth_m, status
):
    ballast = body("Ballast", moments(1e-4), mass=1, at=(0, 0, -depth_m))
    weld = joint("Fixed", "Weld", (LINK, "/World/Ballast"), anchors=((0, 0, -depth_m), (0, 0, 0)))
    scene = stage(body("Link", CUBE, mass=1), ballast, weld)
    assert run_check(scene, INERTIA).status == status
    flaws = list(impossible_masses(world_of(scene), [LINK, "/World/Ballast"]))
    assert bool(flaws) == (status == "FAIL")


@pytest.mark.parametrize(
    "scene",
    [
        stage(CUBE),
        stage(body("Link", moments(1), mass=1)),
        stage(body("Link", shape("Points", "Cloud"), moments(1), mass=1)),
        stage(body("Link", prim("Xform", "Empty", schemas=["PhysicsCollisionAPI"]), CUBE, mass=1)),
    ],
    ids=["no body", "no shape", "points", "a collider that is no shape"],
)
def test_without_a_shape_it_is_unknown(run_check, scene):
    assert run_check(scene, INERTIA).status == "UNKNOWN"


@pytest.mark.parametrize(("at", "status"), [("0 0 0", "PASS"), ("0 0 0.2", "UNKNOWN")])
def test_a_visual_that_was_not_read_may_hold_the_centre(run_check, at, status):
    parts = urdf_shape("collision", '<box size=".1 .1 .1"/>')
    parts += urdf_shape("visual", '<mesh filename="a.dae"/>')
    files = {"a.urdf": urdf(link("a", inertial(1, [CUBE_INERTIA] * 3, at), parts)), "a.dae": "x"}
    assert run_check(files, INERTIA).status == status


def test_what_mujoco_works_out_from_geoms_is_not_authored(run_check):
    geoms = '<geom size="0.01" mass="1"/>'
    geoms += '<geom size="0.01" fromto="0 0 0 0 0 1" type="capsule" mass="0"/>'
    assert run_check({"a.xml": mjcf(f"<body><freejoint/>{geoms}</body>")}, INERTIA).status == "PASS"


def test_the_step_to_a_hull_is_to_its_nearest_place_even_if_it_is_flat():
    square = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]) + 5e5
    for point in np.random.default_rng(0).uniform(-1, 2, (20, 3)):
        nearest = np.append(point[:2].clip(0, 1), 0)
        assert step_to_hull(point + 5e5, square) == pytest.approx(nearest - point, abs=1e-7)


def test_next_to_no_mass_does_not_hide_a_vast_inertia(run_check):
    assert run_check(stage(body("Link", CUBE, moments(1), mass=1e-10)), INERTIA).status == "FAIL"
