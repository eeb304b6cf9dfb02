"""`free_base`, `pose`, `servo`, `targets` and `controls`."""

import math

import numpy as np
import pytest

from acceptance_pipeline.fixtures.machines import CRANK_M, ROD_M, crank_slider
from acceptance_pipeline.fixtures.rigid_parts import body, joint, prim, stage
from tests.physics.scenes import CUBE, JOINT, LINK, G, assumed, edited, hinged, observed, sliding

STIFF = {"stiffness": 100, "damping": 2}
HOLDS = {"max_m": 0.002, "duration_s": 0.5}
SERVO = {"servo": True}
NEEDED_N_M = 0.5 * G


def motor(*lines, target=JOINT):
    return prim("MjcActuator", "Motor", f"rel mjc:target = <{target}>", *lines)


def controls(low, high):
    return f"double mjc:ctrlRange:min = {low}\ndouble mjc:ctrlRange:max = {high}"


POSITIONER = motor(
    "double[] mjc:gainPrm = [5000]",
    "double[] mjc:biasPrm = [0, -5000, -100]",
    'token mjc:biasType = "affine"',
)
CORD = prim(
    "MjcTendon",
    "Cord",
    f"rel mjc:path = [<{JOINT}>, </World/Other>]",
    "double[] mjc:path:coef = [2, 0]",
)
OTHER = [body("Spare", mass=1), joint("Prismatic", "Other", (None, "/World/Spare"), axis="X")]
MOTORS = {
    "drive": lambda effort: hinged(drive={"maxForce": effort}),
    "urdf": lambda effort: hinged(f"float urdf:limit:effort = {effort}"),
    "drive within a urdf": lambda effort: hinged(
        f"float urdf:limit:effort = {effort}", drive=STIFF
    ),
    "gear": lambda effort: hinged(
        others=[motor(controls(-1, 1), f"double[] mjc:gear = [{effort}]")]
    ),
    "one way": lambda effort: hinged(others=[motor(controls(-effort, 100))]),
    "tendon": lambda effort: hinged(
        others=[*OTHER, CORD, motor(controls(-effort / 2, effort / 2), target="/World/Cord")]
    ),
}


@pytest.mark.parametrize("kind", MOTORS)
@pytest.mark.parametrize(("share", "status"), [(1.02, "PASS"), (0.98, "FAIL")])
def test_a_servo_holds_with_no_more_than_the_authored_effort(simulated, kind, share, status):
    record = simulated(MOTORS[kind](share * NEEDED_N_M), "holds_pose", environment=SERVO, **HOLDS)
    assert record.status == status


@pytest.mark.parametrize("lines", [[], ["float urdf:limit:effort = 0"]])
def test_a_servo_leaves_a_joint_with_no_motor_limp(simulated, lines):
    assert simulated(hinged(*lines), "holds_pose", environment=SERVO, **HOLDS).status == "FAIL"


def test_turning_gravity_off_does_not_spare_the_motors(simulated):
    mass = "float physics:mass = 1"
    scene = edited(MOTORS["drive"](1), mass, f"{mass}\nbool physxRigidBody:disableGravity = 1")
    assert simulated(scene, "holds_pose", **HOLDS).status == "PASS"
    assert simulated(scene, "holds_pose", environment=SERVO, **HOLDS).status == "FAIL"


def test_free_base_leaves_out_the_ties_to_the_world(simulated):
    scene = stage(body("Link", CUBE, mass=1), joint("Fixed", "Anchor", (None, LINK)))
    task = {"body": LINK, "max_m": 9, "duration_s": 0.5}
    record = simulated(scene, "displacement", **task)
    assert record.status == "UNKNOWN"
    assert "fixed to the world by /World/Anchor" in record.reason
    record = simulated(scene, "displacement", environment={"free_base": True}, **task)
    assert observed(record) == pytest.approx(G / 8, rel=0.01)


@pytest.mark.parametrize(
    "scene", [hinged(drive=STIFF), hinged(others=[POSITIONER])], ids=["drive", "actuator"]
)
def test_a_pose_is_where_it_starts_and_what_it_holds(body_path, scene):
    path_m = body_path(scene, 0.3, environment={"pose": [{"joint": "*Joint", "deg": -60}]})
    expected = np.tile((0.25, 0, 0.5 * math.sin(math.radians(60))), (301, 1))
    assert path_m == pytest.approx(expected, abs=0.001)


def test_the_floor_lies_beneath_the_pose(simulated):
    environment = {"pose": [{"joint": "*", "deg": 90}], "ground": {"friction": 1}, "fix_base": True}
    assert simulated(hinged(), "holds_pose", environment=environment, **HOLDS).status == "PASS"


def test_a_pose_keeps_a_loop_closed(joint_path):
    environment = {"pose": [{"joint": "*Motor", "deg": 90}]}
    ram_m = joint_path(crank_slider(2), 0.1, joint="/World/Guide", environment=environment)
    assert ram_m == pytest.approx(math.sqrt(ROD_M**2 - CRANK_M**2) - 0.15, abs=1e-3)


def test_a_joint_state_moves_the_start(joint_path):
    state = "float state:linear:physics:position = 0.2\nfloat state:linear:physics:velocity = 1"
    positions_m = joint_path(sliding(state, schemas=["PhysicsJointStateAPI:linear"]), 0.1)
    assert positions_m[[0, -1]] == pytest.approx([0.2, 0.3])


@pytest.mark.parametrize(
    ("scene", "servo"),
    [
        (hinged(drive=STIFF), False),
        (hinged(others=[POSITIONER]), False),
        (MOTORS["urdf"](40), True),
    ],
    ids=["drive", "actuator", "servo"],
)
def test_targets_are_taken_in_turn(joint_path, scene, servo):
    targets = [{"joint": "*", "deg": -20, "at_s": 0.6}, {"joint": "*", "deg": 30, "at_s": 0.1}]
    angles = joint_path(scene, 1.2, environment={"targets": targets, "servo": servo})
    assert angles[[100, 600, 1200]] == pytest.approx([0, 30, -20], abs=0.2)


def test_a_control_is_the_actuators_own(joint_path):
    environment = {"controls": [{"actuator": "*Motor", "value": 9, "at_s": 0.5}]}
    positions_m = joint_path(sliding(others=[motor(controls(-4, 4))]), 1, environment=environment)
    assert positions_m[[500, 1000]] == pytest.approx([0, 4 * 0.5**2 / 2], abs=0.002)


@pytest.mark.parametrize(
    ("environment", "code"),
    [
        ({"pose": [{"joint": "*Elbow", "deg": 5}]}, "no_match"),
        ({"pose": [{"joint": "*", "m": 0.1}]}, "no_match"),
        ({"pose": [{"joint": "*", "deg": 50}]}, "joint_outside_limits"),
        ({"targets": [{"joint": "*", "deg": 5}]}, "no_match"),
        ({"controls": [{"actuator": "*", "value": 5}]}, "no_match"),
    ],
)
def test_a_command_that_reaches_nothing_is_no_pass(simulated, environment, code):
    scene = hinged(limits=(-10, 10))
    record = simulated(scene, "holds_pose", max_m=9, duration_s=0.1, environment=environment)
    assert (record.status, record.evidence.code) == ("UNKNOWN", code)


@pytest.mark.parametrize(
    "environment",
    [
        {"pose": [{"joint": "*"}]},
        {"pose": [{"joint": "*", "deg": 1, "m": 1}]},
        {"targets": [{"joint": "*", "deg": 1, "at_s": 0.5}]},
    ],
)
def test_a_senseless_command_is_the_contracts_error(simulated, environment):
    record = simulated(hinged(drive=STIFF), "holds_pose", environment=environment, **HOLDS)
    assert (record.status, record.evidence.action) == ("ERROR", "fix_contract")


def test_a_mounted_robot_is_not_buried_in_the_floor_that_it_came_with(simulated):
    floor = prim(
        "Plane",
        "Floor",
        "double3 xformOp:translate = (0, 0, 1)",
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
        schemas=["PhysicsCollisionAPI"],
    )
    scene = hinged(
        "rel physics:body0 = </World/Base>", drive=STIFF, others=[body("Base", mass=9), floor]
    )
    record = simulated(scene, "holds_pose", environment={"fix_base": True}, **HOLDS)
    assert record.status == "PASS"
    assert "/World/Floor is left out" in assumed(record)
