"""A hold or a grasp must be the work of the motors and the jaws, and of nothing else delivered."""

import pytest

from acceptance_pipeline.fixtures.rigid_parts import ORIGIN, body, box, gravity, joint, stage
from tests.physics.scenes import CUBE, JOINT, LINK, assumed, edited, hinged, with_prim
from tests.physics.test_grasping import block, gripping, hand, prop

SERVO = {"max_m": 0.02, "duration_s": 0.5, "environment": {"servo": True, "fix_base": True}}
STANDS = {"max_m": 0.02, "duration_s": 0.5, "environment": {"ground": {"friction": 1}}}
# The level arm takes 4.9 N·m.
WEAK, STRONG = {"maxForce": 2}, {"maxForce": 6}
MASS = "float physics:mass = 1"
TREACLE = "9.81\ndouble mjc:option:viscosity = 30000"


def answer(record):
    return record.status, record.evidence.code


@pytest.mark.parametrize(
    "slowing", ["double physxJoint:armature = 500", "double mjc:damping = 500"]
)
def test_a_weak_motor_that_only_gives_way_slowly_does_not_hold(simulated, slowing):
    record = simulated(hinged(slowing, drive=WEAK), "holds_pose", **SERVO)
    assert answer(record) == ("UNKNOWN", "still_giving_way")
    assert (record.evidence.faults[0].subject, "2 N·m" in record.reason) == (JOINT, True)
    assert simulated(hinged(slowing, drive=STRONG), "holds_pose", **SERVO).status == "PASS"


def test_a_limp_arm_does_not_hold_by_gravity_along_its_hinge(simulated):
    sideways = edited(hinged(), "Direction = (0.0, 0.0, -1.0)", "Direction = (0, 1, 0)")
    asked = {"max_m": 0.02, "duration_s": 0.5}
    assert answer(simulated(sideways, "holds_pose", **asked)) == ("UNKNOWN", "gravity_leans")
    assert simulated(sideways, "holds_pose", **asked, environment={}).status == "FAIL"


def test_an_arm_that_lies_on_a_delivered_post_does_not_show_its_motor(simulated):
    post = box("Post", (0.1, 0.1, 0.1), 'uniform token purpose = "guide"', at=(0.5, 0, -0.102))
    record = simulated(hinged(drive=WEAK, others=[post]), "holds_pose", **SERVO)
    assert answer(record) == ("UNKNOWN", "body_supported")
    assert record.evidence.faults[0].other == "/World/Post"
    assert simulated(hinged(drive=STRONG, others=[post]), "holds_pose", **SERVO).status == "PASS"


@pytest.mark.parametrize(
    ("lines", "ties"),
    [
        (["bool physics:kinematicEnabled = 1"], []),
        ([], [joint("Fixed", "Hook", (None, "/World/Hand"))]),
    ],
    ids=["kinematic", "fixed"],
)
def test_an_arm_that_hangs_by_its_hand_does_not_show_its_motors(simulated, lines, ties):
    anchors = ((0.2, 0, 0), ORIGIN)
    wrist = joint("Revolute", "Wrist", (LINK, "/World/Hand"), anchors=anchors, axis="Y", drive=WEAK)
    others = [body("Hand", CUBE, *lines, mass=1, at=(0.7, 0, 0)), wrist, *ties]
    record = simulated(hinged(drive=WEAK, others=others), "holds_pose", **SERVO)
    assert answer(record) == ("UNKNOWN", "body_supported")
    assert "/World/Hand" in record.reason


def test_what_is_tied_up_or_weightless_does_not_stand(simulated):
    lifted = {**STANDS, "environment": {**STANDS["environment"], "drop_height_m": 0.1}}
    afloat = stage(body("Link", CUBE, "bool physxRigidBody:disableGravity = 1", mass=1))
    assert answer(simulated(afloat, "holds_pose", **lifted)) == ("UNKNOWN", "body_supported")
    anchors = ((0, 0, 0.5), (0, 0, 0.5))
    hook = joint("Revolute", "Hook", (None, LINK), anchors=anchors, axis="Y")
    hung = stage(gravity(), body("Link", CUBE, mass=1), hook)
    record = simulated(hung, "holds_pose", **lifted)
    assert (*answer(record), "/World/Hook" in record.reason) == ("UNKNOWN", "body_supported", True)
    lifted["environment"]["fix_base"] = True
    assert simulated(hung, "holds_pose", **lifted).status == "PASS"


def test_a_scenes_own_medium_does_not_carry_the_owners_box(simulated):
    scene = with_prim(hand(), edited(gravity(), "9.81", TREACLE))
    record = simulated(scene, "grips", **gripping(3))
    assert (record.status, "medium" in assumed(record)) == ("FAIL", True)


def test_a_prop_with_some_of_its_weight_taken_off_is_not_shown_to_be_graspable(simulated):
    scene = prop(block(0.04, 0.04, 0.04), "double mjc:body:gravcomp = 0.9", kg=12)
    assert answer(simulated(scene, "graspable")) == ("UNKNOWN", "body_supported")
