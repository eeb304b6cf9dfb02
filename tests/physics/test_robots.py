"""`holds_pose`, `step_response`, the causes of a joint's failure, and the robots' profile."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from acceptance_pipeline import evaluate
from acceptance_pipeline.fixtures import robots
from acceptance_pipeline.fixtures.rigid_parts import body, box, joint, keys, prim, stage
from acceptance_pipeline.physics.checks.excursions import excursion
from tests.physics.scenes import (
    CUBE,
    JOINT,
    LINK,
    WEIGHTLESS,
    G,
    edited,
    hinged,
    observed,
    sliding,
)

HOLDS = {"max_m": 0.02, "duration_s": 0.5}
STIFF = {"stiffness": 100, "damping": 2}
STEP = {"joint": JOINT, "step_m": 0.1, "max_overshoot": 0.1, "settle_s": 0.5, "duration_s": 2}
SWEEP = {"joint": JOINT, "duration_s": 1}


@pytest.mark.parametrize("delivery", robots.LANES[0].deliveries, ids=lambda each: each.name)
def test_the_demos_arm_holds_unless_its_shoulder_is_weak(tmp_path, delivery):
    (tmp_path / "arm").mkdir()
    delivery.write(tmp_path / "arm")
    result = evaluate(tmp_path / "arm", robots.LANES[0].contract, out=tmp_path / "out").result
    assert result.verdict is delivery.expected
    if not result.accepted:
        assert [each.id for each in result.checks if each.status == "FAIL"] == ["robot.holds"]
        lengths_m, masses_kg = np.array([link[2::2] for link in robots.LINKS.values()])[1:].T
        needed = G * masses_kg @ (np.cumsum(lengths_m) - lengths_m / 2)
        fault = result.check("robot.holds").evidence.faults[0]
        assert (fault.subject, fault.cause, fault.limit) == (
            "/Arm/Shoulder",
            "effort_saturated",
            20,
        )
        assert fault.observed == pytest.approx(needed, rel=0.01)
        assert fault.authored.property == "/Arm/Shoulder.drive:angular:physics:maxForce"


def test_a_link_that_turns_about_its_own_origin_does_not_hold(simulated):
    """Only what is drawn reaches out, and neither the origin nor the collider goes far."""
    lever = box("Lever", (2, 0.02, 0.02), at=(1, 0, 0), collides=False)
    spin = "vector3f physics:angularVelocity = (0, 0, 10)"
    scene = stage(
        body("Link", CUBE, lever, spin, mass=1), joint("Revolute", "Joint", (None, LINK), axis="Z")
    )
    record = simulated(scene, "holds_pose", **HOLDS)
    assert record.status == "FAIL"
    assert observed(record) == pytest.approx(4 * math.sin(math.radians(2.5)), rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_furthest_point_is_that_of_a_dense_scan(seed):
    random = np.random.default_rng(seed)
    points_m = random.normal(size=(300, 3))
    turns = Rotation.from_rotvec(np.cumsum(random.normal(0, 0.02, (200, 3)), axis=0))
    places_m = np.cumsum(random.normal(0, 0.02, (200, 3)), axis=0)
    scan_m = np.array([turn.apply(points_m) + at for turn, at in zip(turns, places_m, strict=True)])
    furthest_m = np.linalg.norm(scan_m - scan_m[0], axis=2).max()
    poses = np.hstack([places_m, turns.as_quat(scalar_first=True)])
    found = excursion(poses, points_m, furthest_m * (1 - 1e-6))
    assert found.distances_m.max() == pytest.approx(furthest_m)


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        (hinged(), "holding it takes 4.91 N·m, and it has no drive"),
        (hinged(kind="Spherical"), "it is a ball joint with no drive"),
        (hinged(drive={"stiffness": 0.1, "maxForce": 30}), "only 4.91 N·m of its 30 N·m"),
        (hinged(drive={**STIFF, "maxForce": 2}), "takes 4.91 N·m, and it has 2 N·m"),
    ],
)
def test_a_failed_hold_names_the_joint_and_its_efforts(simulated, scene, words):
    record = simulated(scene, "holds_pose", **HOLDS)
    assert f"{JOINT} gives way" in record.reason
    assert words in record.reason
    assert [fault.subject for fault in record.evidence.faults] == [JOINT, LINK]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"limits": (20, 50)}, "starts at 0°, outside its range of 20° to 50°"),
        ({"others": [box("Post", (0.1, 0.1, 0.1), at=(0.5, 0, 0.06))]}, "against /World/Post"),
    ],
)
def test_a_bad_start_is_not_blamed_on_the_motor(simulated, options, words):
    scene = hinged(drive={"maxForce": 6}, **options)
    record = simulated(scene, "holds_pose", environment={"servo": True}, **HOLDS)
    assert (record.status, words in record.reason) == ("FAIL", True)


def test_nothing_to_hold_is_no_pass(simulated):
    record = simulated(
        stage(body("Link", CUBE)), "holds_pose", environment={"fix_base": True}, **HOLDS
    )
    assert (record.status, record.evidence.code) == ("UNKNOWN", "nothing_moves")


def arm_with_a_hand(wrist):
    others = [body("Hand", CUBE, mass=1, at=(0.7, 0, 0)), wrist]
    return hinged(drive=STIFF, others=others)


@pytest.mark.parametrize(
    "wrist",
    [
        prim(
            "AcmeJoint",
            "Wrist",
            f"rel physics:body0 = <{LINK}>",
            "rel physics:body1 = </World/Hand>",
        ),
        joint("Revolute", "Wrist", (LINK, "/World/Hand"), "bool physics:jointEnabled = 0"),
    ],
    ids=["ignored", "disabled"],
)
def test_a_hand_that_has_come_off_is_not_pinned_in_the_air(simulated, wrist):
    options = {"ignore_schemas": ["Acme*"], "environment": {"fix_base": True}, **HOLDS}
    record = simulated(arm_with_a_hand(wrist), "holds_pose", **options)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "mechanism_severed")


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        ([keys("double size", {0: 0.1, 1: 0.5})], "geometry_detached"),
        ([keys("token visibility", {0: '"inherited"', 1: '"invisible"'})], "geometry_detached"),
        (['uniform token[] xformOpOrder = ["!resetXformStack!"]'], "geometry_detached"),
        ([keys("double size", {0: 0.1, 1: 0.1})], None),
    ],
    ids=["grows", "vanishes", "stays behind", "keyed but still"],
)
def test_what_is_drawn_must_ride_its_body(simulated, lines, code):
    mass = "float physics:mass = 1"
    scene = edited(
        hinged(drive=STIFF, duration_s=1), mass, f"{mass}\n{prim('Cube', 'Look', *lines)}"
    )
    assert simulated(scene, "holds_pose", **HOLDS).evidence.code == code


def spring(ratio):
    return sliding(drive={"stiffness": 400, "damping": 40 * ratio}, limits=(-1, 1))


@pytest.mark.parametrize(("ratio", "status"), [(0.3, "FAIL"), (0.7, "PASS")])
@pytest.mark.parametrize("step_m", [0.1, -0.1])
def test_overshoot_is_that_of_a_damped_spring(simulated, ratio, status, step_m):
    record = simulated(spring(ratio), "step_response", **{**STEP, "step_m": step_m})
    expected = math.exp(-math.pi * ratio / math.sqrt(1 - ratio**2))
    assert (record.status, observed(record)) == (status, pytest.approx(expected, abs=0.006))


def test_a_slow_drive_fails_by_its_time_to_settle(simulated):
    record = simulated(spring(5), "step_response", **STEP)
    slow_per_s = 20 * (5 - math.sqrt(24))
    assert (record.status, record.evidence.code) == ("FAIL", "not_settled")
    assert observed(record) == pytest.approx(math.log(20) / slow_per_s, rel=0.01)


@pytest.mark.parametrize("on_the_joint", [False, True])
def test_a_step_is_not_taken_by_a_starting_velocity(simulated, on_the_joint):
    """At 1 m/s, this damper alone would bring it to rest at the target."""
    options = {"drive": {"stiffness": 0.001, "damping": 10}}
    speed = "float state:linear:physics:velocity = 1"
    scene = sliding(speed, schemas=["PhysicsJointStateAPI:linear"], **options)
    if not on_the_joint:
        thrown = "vector3f physics:velocity = (1, 0, 0)\nfloat physics:mass"
        scene = edited(sliding(**options), "float physics:mass", thrown)
    assert simulated(scene, "step_response", **STEP).evidence.code == "not_settled"


def test_a_step_that_the_motor_cannot_lift_is_saturated(simulated):
    scene = sliding(axis="Z", drive={"stiffness": 4000, "damping": 100, "maxForce": 5})
    assert simulated(scene, "step_response", **STEP).evidence.faults[0].cause == "effort_saturated"


@pytest.mark.parametrize(
    ("scene", "code"),
    [
        (sliding("float urdf:limit:effort = 9"), "joint_undriven"),
        (sliding(drive=STIFF, limits=(0, 0.05)), "joint_outside_limits"),
        (sliding(drive={"stiffness": 400, "damping": 1}, limits=(-1, 0.1)), "joint_outside_limits"),
        (hinged(drive=STIFF), "joint_of_another_kind"),
    ],
)
def test_a_step_that_cannot_be_commanded_is_unknown(simulated, scene, code):
    record = simulated(scene, "step_response", **STEP)
    assert (record.status, record.evidence.code) == ("UNKNOWN", code)


def test_a_blocked_sweep_names_what_it_hits(simulated):
    scene = sliding(limits=(0, 0.5), others=[box("Wall", (0.02, 1, 1), at=(0.2, 0, 0))])
    record = simulated(scene, "joint_sweep", **SWEEP)
    [fault] = record.evidence.faults
    assert (fault.cause, fault.other) == ("blocked", "/World/Wall")
    assert fault.world_m[0] == pytest.approx(0.19, abs=0.001)
    assert "opens 140 mm of 475 mm" in record.reason
    assert "Its range is 0 to 500 mm" in record.reason


@pytest.mark.parametrize("speed_m_s", [0.3, 0.02])
def test_a_sweep_that_runs_out_of_time_is_no_failure(simulated, speed_m_s):
    scene = sliding(
        f"float newton:velocityLimit = {speed_m_s}",
        drive={"stiffness": 1e4, "damping": 200},
        limits=(0, 0.5),
    )
    record = simulated(scene, "joint_sweep", **SWEEP)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "sweep_unfinished")
    assert "Lengthen duration_s" in record.reason


@pytest.mark.parametrize(("effort", "status"), [(3, "FAIL"), (12, "PASS")])
def test_an_effort_limit_bounds_a_sweep(simulated, effort, status):
    scene = hinged(f"float urdf:limit:effort = {effort}", limits=(-40, 40))
    record = simulated(scene, "joint_sweep", joint=JOINT, duration_s=2)
    assert record.status == status
    assert all(fault.cause == "effort_saturated" for fault in record.evidence.faults)


def test_a_sweep_shows_limits_that_were_typed_in_radians(simulated):
    record = simulated(hinged(limits=(0, 1.5708)), "joint_sweep", **SWEEP)
    assert "0° to 1.57°, which looks like radians" in record.reason


@pytest.mark.parametrize(
    ("limit", "target", "cause"),
    [
        (1.6, 90, "radians_for_degrees"),
        (120, 1.5708, "radians_for_degrees"),
        (1.6, 1.5708, "radians_for_degrees"),
        (1.0, 90, None),
        (120, 1.0, None),
    ],
)
def test_radians_are_blamed_only_if_degrees_would_pass(simulated, limit, target, cause):
    drive = {"stiffness": 1, "damping": 0.14, "targetPosition": target}
    task = {"joint": JOINT, "expected_deg": 90, "tolerance_deg": 1, "duration_s": 1}
    scene = hinged(drive=drive, limits=(0, limit))
    record = simulated(scene, "joint_final", environment=WEIGHTLESS, **task)
    assert (record.status, record.evidence.faults[0].cause) == ("FAIL", cause)
    assert record.evidence.faults[0].observed < 0
