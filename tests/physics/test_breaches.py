"""Soft limits and contacts must not give way to a pass."""

import math
from itertools import product

import pytest

from acceptance_pipeline.fixtures.rigid_parts import (
    body,
    box,
    gravity,
    joint,
    keys,
    material,
    shape,
    stage,
)
from tests.physics.scenes import (
    JOINT,
    LINK,
    SURFACE,
    WEIGHTLESS,
    assumed,
    hinged,
    mesh,
    observed,
    sliding,
)

STIFF = {"stiffness": 1e8, "damping": 1e6}
WALL = box("Wall", (0.02, 1, 1), at=(0.2, 0, 0))
QUAD = [(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0)]


def marble_over(*ground):
    ball = shape("Sphere", "Ball", "double radius = 0.01", surface=SURFACE)
    marble = body("Link", ball, mass=0.1, at=(0, 0, 1))
    return stage(gravity(), material("Surface", 0.5), marble, *ground)


def test_a_stiff_drive_stops_at_its_limit(simulated, joint_path):
    scene = hinged(limits=(-20, 20), drive={"stiffness": 1e4, "damping": 1e3, "targetPosition": 90})
    assert joint_path(scene, 0.3).max() < 21
    record = simulated(scene, "stroke", joint=JOINT, min_travel_deg=20.1, duration_s=0.3)
    assert (record.status, observed(record)) == ("FAIL", pytest.approx(20))
    task = {"joint": JOINT, "expected_deg": 20, "tolerance_deg": 0.01, "duration_s": 0.3}
    assert simulated(scene, "joint_final", **task).status == "PASS"


def test_a_limit_that_gives_way_is_no_pass(simulated):
    scene = sliding(limits=(0, 0.5), drive={**STIFF, "targetPosition": 2})
    task = {"body": LINK, "world_m": [0.8, 0, 0], "tolerance_m": 0.29, "duration_s": 0.3}
    record = simulated(scene, "final_position", **task)
    assert (record.status, observed(record)) == ("FAIL", pytest.approx(0.3, abs=0.01))
    assert f"{JOINT} is forced" in assumed(record)


def test_a_stiff_drive_is_not_swept_through_a_wall(simulated):
    scene = sliding(limits=(0, 0.5), drive=STIFF, others=[WALL])
    record = simulated(scene, "joint_sweep", joint=JOINT, duration_s=2)
    assert (record.status, observed(record)) == ("FAIL", pytest.approx(0.475 - 0.14, abs=0.005))


@pytest.mark.parametrize(("others", "status"), [([], "PASS"), ([WALL], "FAIL")])
def test_a_stroke_through_a_wall_is_no_pass(simulated, others, status):
    drive = {"stiffness": 1e5, "damping": 1e3, "targetPosition": 0.5, "maxForce": 1000}
    scene = sliding(drive=drive, others=others)
    record = simulated(scene, "stroke", joint=JOINT, min_travel_m=0.45, duration_s=0.3)
    assert record.status == status


def test_falling_through_a_shelf_is_no_pass(simulated):
    shelf = box("Shelf", (1, 1, 0.018), surface=SURFACE)
    floor = box("Floor", (1, 1, 0.4), at=(0, 0, -0.5), surface=SURFACE)
    task = {"body": LINK, "world_m": [0, 0, -0.29], "tolerance_m": 0.005, "duration_s": 1.5}
    assert simulated(marble_over(floor), "final_position", **task).status == "PASS"
    record = simulated(marble_over(floor, shelf), "final_position", **task)
    assert (record.status, observed(record)) == ("FAIL", pytest.approx(0.309, abs=0.001))
    assert "/World/Shelf" in assumed(record)


@pytest.mark.parametrize("face", [(0, 1, 2, 3), (3, 2, 1, 0)])
def test_a_ground_of_one_face_catches_a_marble(simulated, face):
    scene = marble_over(mesh("Ground", QUAD, [face], surface=SURFACE))
    task = {"body": LINK, "world_m": [0, 0, 0.01], "tolerance_m": 0.001, "duration_s": 1.5}
    assert simulated(scene, "final_position", **task).status == "PASS"


def shot_at(guard, speed_m_s):
    ball = shape("Sphere", "Ball", "double radius = 0.01", surface=SURFACE)
    thrown = f"vector3f physics:velocity = ({speed_m_s}, 0, 0)"
    return stage(material("Surface", 0), guard, body("Link", ball, thrown, mass=0.05))


SHOTS = [
    *product([3, 17, 40, 130, 900], [0.5, -0.004, -0.015]),
    *product([40, 130, 900], [-0.009]),
]


@pytest.mark.parametrize(("speed_m_s", "edge_m"), SHOTS)
def test_a_thin_guard_is_not_stepped_over(simulated, speed_m_s, edge_m):
    is_hit = edge_m > -0.01
    guard = box("Guard", (0.002, 1, 1), at=(0.513, edge_m - 0.5, 0), surface=SURFACE)
    duration_s = math.ceil(1000 / speed_m_s + 1) / 1000
    unhindered = {"world_m": [speed_m_s * duration_s, 0, 0], "tolerance_m": 0.05}
    task = {"body": LINK, "duration_s": duration_s, "environment": WEIGHTLESS, **unhindered}
    record = simulated(shot_at(guard, speed_m_s), "final_position", **task)
    assert record.status == ("FAIL" if is_hit else "PASS")


def test_an_animated_paddle_does_not_step_over_a_ball(simulated):
    stroke = keys("double3 xformOp:translate", {0: "(-1.013, 0, 0)", 0.1: "(4, 0, 0)"})
    blade = box("Blade", (0.002, 1, 1))
    paddle = body("Paddle", blade, "bool physics:kinematicEnabled = 1", stroke)
    ball = body("Link", shape("Sphere", "Ball", "double radius = 0.005"), mass=0.01)
    task = {"body": LINK, "max_m": 0.01, "duration_s": 0.05, "environment": WEIGHTLESS}
    assert simulated(stage(ball, paddle, duration_s=1), "displacement", **task).status == "FAIL"


def test_a_blade_does_not_swing_through_a_wire(simulated):
    blade = box("Blade", (1, 0.002, 0.05), at=(0.5, 0, 0))
    spin = "vector3f physics:velocity = (0, 30, 0)\nvector3f physics:angularVelocity = (0, 0, 3438)"
    wire = box("Wire", (0.002, 0.002, 1), at=(0.63, 0.63, 0))
    pivot = joint("Revolute", "Joint", (None, LINK), axis="Z")
    scene = stage(body("Link", blade, spin), pivot, wire)
    record = simulated(scene, "stroke", joint=JOINT, min_travel_deg=60, duration_s=0.03)
    assert (record.status, observed(record)) == ("FAIL", pytest.approx(45, abs=1))


def test_a_run_that_cannot_be_refined_decides_nothing(simulated):
    shelf = box("Shelf", (1, 1, 0.004), surface=SURFACE)
    task = {"body": LINK, "world_m": [0, 0, 0.012], "tolerance_m": 0.005, "duration_s": 1}
    assert simulated(marble_over(shelf), "final_position", **task).status == "PASS"
    record = simulated(marble_over(shelf), "final_position", solver={"solref": [0.05, 1]}, **task)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "constraint_breached")
