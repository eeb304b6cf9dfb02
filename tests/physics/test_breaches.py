"""Soft limits and contacts must not give way to a pass."""

import pytest

from acceptance_pipeline.fixtures.rigid_parts import body, box, gravity, material, shape, stage
from tests.physics.scenes import JOINT, LINK, SURFACE, assumed, hinged, mesh, observed, sliding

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
