"""`physics.model/drives`."""

import mujoco
import pytest

from acceptance_pipeline.fixtures import machines
from acceptance_pipeline.fixtures.rigid_parts import body, joint, prim, stage
from tests.physics.scenes import CUBE, JOINT, edited, hinged, observed
from tests.robots import arm, mjcf

DRIVES = "physics.model/drives"
FINGERS = "".join(
    f'<body pos="{x} 0 0"><joint name="{name}"/><geom size="0.01"/><site name="{name}"/></body>'
    for name, x in (("left", -1), ("right", 1))
)
MIMIC = '<equality><joint joint1="right" joint2="left"/></equality>'
TENDON = (
    '<tendon><fixed name="both"><joint joint="left" coef="1"/><joint joint="right" coef="1"/>'
    "</fixed></tendon>"
)


def hand(actuator, *sections):
    return {"hand.xml": mjcf(FINGERS, f"<actuator>{actuator}</actuator>", *sections)}


@pytest.mark.parametrize(
    ("scene", "code", "count"),
    [
        (hinged(drive={"stiffness": 1, "maxForce": 5}), None, 0),
        (hinged(drive={"stiffness": 1}), "effort_unlimited", 1),
        (hinged(drive={"stiffness": 1, "maxForce": 1e20}), "effort_unlimited", 1),
        (hinged(drive={"stiffness": 1, "maxForce": 1e8}), None, 0),
        (hinged(), "joint_undriven", 1),
        (hinged(kind="Spherical", axis="X"), "joint_undriven", 1),
        ({"arm.urdf": arm()}, None, 0),
        ({"arm.urdf": edited(arm(), 'effort="12"', 'effort="0"')}, "effort_zero", 1),
        (hand('<motor joint="left" gear="9" ctrlrange="-1 1"/>'), "joint_undriven", 1),
        (hand('<motor joint="left" gear="9" ctrlrange="-1 1"/>', MIMIC), None, 0),
        (hand('<position joint="left" ctrlrange="-1 1"/>', MIMIC), "effort_unlimited", 1),
        (hand('<position tendon="both" forcerange="-1 1"/>', TENDON), None, 0),
        (hand(""), "joint_undriven", 2),
    ],
)
def test_each_joint_needs_a_motor_of_finite_strength(run_check, scene, code, count):
    record = run_check(scene, DRIVES)
    assert (record.status, record.evidence.code) == ("FAIL" if code else "PASS", code)
    assert observed(record) == len(record.evidence.faults) == count


@pytest.mark.parametrize(
    ("tendon", "status"),
    [
        ('range="-0.05 0.05"', "PASS"),
        ('stiffness="2"', "PASS"),
        ('range="-2 2"', "FAIL"),
        ('stiffness="2" springlength="-2 2"', "FAIL"),
        ('damping="2"', "FAIL"),
    ],
)
def test_a_passive_tendon_couples_unless_it_has_play(run_check, tendon, status):
    motor = '<motor joint="left" forcerange="-1 1"/>'
    files = hand(motor, edited(TENDON, 'name="both"', tendon))
    assert run_check(files, DRIVES).status == status


@pytest.mark.parametrize("kind", ["motor", "position"])
def test_only_a_position_inherits_its_joints_range(world_of, kind):
    """A default class leaves `inheritrange` on a motor too, and the converter writes it out."""
    own_range = 'ctrlrange="-70 70"' if kind == "motor" else ""
    plain = mujoco.MjModel.from_xml_string(
        mjcf(
            '<body><joint name="a" range="-30 30"/><geom size="1"/></body>',
            '<default><position inheritrange="1"/></default>',
            f'<actuator><{kind} joint="a" {own_range}/></actuator>',
        )
    )
    lines = [f"rel mjc:target = <{JOINT}>", "double mjc:inheritRange = 1"]
    if kind == "motor":
        lines += ["double mjc:ctrlRange:min = -70", "double mjc:ctrlRange:max = 70"]
    else:
        lines += ['token mjc:biasType = "affine"', "double[] mjc:biasPrm = [0, -1, 0]"]
    scene = hinged(limits=(-30, 30), others=[prim("MjcActuator", "Motor", *lines)])
    [actuator] = world_of(scene).actuators
    assert actuator.control_range == pytest.approx(plain.actuator_ctrlrange[0])


def test_a_loop_couples_its_joints_to_its_motor(run_check):
    assert run_check(machines.crank_slider(5), DRIVES).status == "PASS"


def test_one_joint_can_be_chosen(run_check):
    files = hand('<motor joint="left" forcerange="-1 1"/>')
    assert run_check(files, DRIVES, joint="/arm/joints/left").status == "PASS"
    assert run_check(files, DRIVES, joint="/arm/joints/right").status == "FAIL"


@pytest.mark.parametrize(
    "scene",
    [
        stage(body("Link", CUBE)),
        edited(hinged(), "</World/Link>", "</World/Gone>"),
        hand('<motor site="left" forcerange="-1 1"/>'),
    ],
    ids=["no joint", "a broken joint", "an actuator that is not translated"],
)
def test_what_cannot_be_told_is_unknown(run_check, scene):
    assert run_check(scene, DRIVES).status == "UNKNOWN"


def test_an_absent_joint_fails(run_check):
    assert run_check(hinged(), DRIVES, joint=f"{JOINT}2").status == "FAIL"


def test_a_coupling_must_lead_to_a_motor_of_finite_strength(run_check):
    unlimited = hand('<position joint="left"/>', MIMIC)
    assert run_check(unlimited, DRIVES, joint="/arm/joints/right").status == "FAIL"
    slack = edited(TENDON, '"right" coef="1"', '"right" coef="0"')
    record = run_check(hand('<position tendon="both" forcerange="-1 1"/>', slack), DRIVES)
    assert [fault.subject for fault in record.evidence.faults] == ["/arm/joints/right"]


@pytest.mark.parametrize(
    ("leaders", "followers", "status"),
    [
        ({"stiffness": 1, "maxForce": 5}, {"damping": 0.01}, "PASS"),
        ({"stiffness": 1, "maxForce": 5}, {"stiffness": 1}, "FAIL"),
        ({"damping": 0.01}, {"damping": 0.01}, "FAIL"),
    ],
)
def test_a_follower_may_have_a_damper_with_no_limit(run_check, leaders, followers, status):
    mimic = f"rel newton:mimicJoint = <{JOINT}>"
    options = {"axis": "Y", "drive": followers, "schemas": ["NewtonMimicAPI"]}
    follower = joint("Revolute", "Follower", (None, "/World/Other"), mimic, **options)
    scene = hinged(drive=leaders, others=[body("Other", CUBE), follower])
    assert run_check(scene, DRIVES).status == status
