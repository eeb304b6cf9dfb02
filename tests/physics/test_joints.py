"""Joints, drives and loops, against mechanics."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import ellipk

from acceptance_pipeline.fixtures.machines import CRANK_M, ROD_M, crank_slider
from acceptance_pipeline.fixtures.rigid_parts import ORIGIN, body, box, gravity, joint, prim, stage
from tests.physics.scenes import (
    CUBE,
    CUBE_INERTIA,
    JOINT,
    LINK,
    WEIGHTLESS,
    G,
    assumed,
    edited,
    entry,
    hinged,
    observed,
    sliding,
)

SERVO = {"stiffness": 1, "damping": 0.1, "targetPosition": 20}
ARM_INERTIA = 0.5**2 + CUBE_INERTIA
STAYS = {"body": LINK, "max_m": 10, "duration_s": 0.1}


def sag_deg(stiffness_per_deg, target_deg):
    def torque(angle_deg):
        weight = 0.5 * G * math.cos(math.radians(angle_deg))
        return weight - stiffness_per_deg * (angle_deg - target_deg)

    return brentq(torque, -90, 90)


@pytest.mark.parametrize("kind", ["Revolute", "Spherical"])
def test_a_pendulum_has_its_period(body_path, kind):
    half_period_s = 2 * math.sqrt(ARM_INERTIA / (0.5 * G)) * ellipk(0.5)
    path_m = body_path(hinged(kind=kind), 1.2)
    assert path_m[:, 0].argmin() / 1000 == pytest.approx(half_period_s, abs=0.005)
    assert np.linalg.norm(path_m, axis=1) == pytest.approx(0.5)


def test_angular_gains_are_per_degree(simulated):
    task = {"joint": JOINT, "tolerance_deg": 0.001, "duration_s": 2}
    scene = hinged(drive=SERVO)
    assert simulated(scene, "joint_final", expected_deg=sag_deg(1, 20), **task).status == "PASS"
    record = simulated(scene, "joint_final", expected_deg=20, **task)
    assert record.status == "FAIL"
    assert observed(record) == pytest.approx(4.4646, abs=0.001)


@pytest.mark.parametrize(("meters", "kilograms"), [(0.01, 1), (0.001, 0.001), (0.3048, 0.4536)])
def test_a_drive_gives_the_same_motion_in_any_units(joint_path, meters, kilograms):
    torque = kilograms * meters**2
    drive = {**SERVO, "stiffness": 1 / torque, "damping": 0.1 / torque, "maxForce": 8 / torque}
    arm = (0.5 / meters, 0, 0)
    scene = stage(
        body("Link", box("Shape", [0.1 / meters] * 3), mass=1 / kilograms, at=arm),
        joint(
            "Revolute",
            "Joint",
            (None, LINK),
            anchors=(ORIGIN, np.negative(arm)),
            axis="Y",
            drive=drive,
        ),
        meters_per_unit=meters,
    )
    scene = edited(scene, "kilogramsPerUnit = 1", f"kilogramsPerUnit = {kilograms}")
    in_si = joint_path(hinged(drive={**SERVO, "maxForce": 8}), 0.5)
    assert joint_path(scene, 0.5) == pytest.approx(in_si, abs=0.01)


def test_a_reversed_joint_changes_sign_and_not_motion(joint_path, body_path):
    drive = {**SERVO, "targetPosition": -20}
    hinge = joint(
        "Revolute", "Joint", (LINK, None), anchors=((-0.5, 0, 0), ORIGIN), axis="Y", drive=drive
    )
    scene = stage(gravity(), body("Link", CUBE, mass=1, at=(0.5, 0, 0)), hinge)
    assert joint_path(scene, 2)[-1] == pytest.approx(-sag_deg(1, 20), abs=0.001)
    assert body_path(scene, 0.5) == pytest.approx(body_path(hinged(drive=SERVO), 0.5))


def test_the_axis_is_turned_by_the_joint_frames(joint_path):
    turns = [f"quatf physics:localRot{end} = (0.70710678, 0, 0, 0.70710678)" for end in "01"]
    scene = hinged(*turns, axis="X", drive=SERVO)
    assert joint_path(scene, 2)[-1] == pytest.approx(sag_deg(1, 20), abs=0.001)


@pytest.mark.parametrize(("start_deg", "limits"), [(30, (0, 50)), (-330, (-340, -310))])
def test_limits_count_from_the_frames_and_not_from_the_start(joint_path, start_deg, limits):
    arm = box("Shape", (0.1, 0.1, 0.1), at=(0.5, 0, 0))
    hinge = joint("Revolute", "Joint", (None, LINK), axis="Y", limits=limits)
    angles = joint_path(stage(body("Link", arm, mass=1, turn=(0, 30, 0)), hinge), 1)
    assert (angles[0], angles[-1]) == pytest.approx((start_deg, limits[1]), abs=0.01)


def test_one_limit_alone_is_honoured(joint_path):
    assert joint_path(hinged("float physics:upperLimit = 10"), 1)[-1] == pytest.approx(10, abs=0.01)


def test_a_strong_drive_does_not_push_through_a_limit(simulated):
    drive = {"stiffness": 1e4, "damping": 200, "targetPosition": 1}
    scene = sliding(drive=drive, limits=(0, 0.1))
    task = {"joint": JOINT, "expected_m": 0.1, "tolerance_m": 1e-4, "duration_s": 1}
    assert simulated(scene, "joint_final", **task).status == "PASS"


def test_a_cone_limits_swing_and_not_twist(body_path):
    cone = [f"float physics:coneAngle{index}Limit = 30" for index in "01"]
    spinning = "float physics:mass = 1\nvector3f physics:angularVelocity = (200, 0, 0)"
    scene = hinged(*cone, kind="Spherical", axis="X")
    path_m = body_path(edited(scene, "float physics:mass = 1", spinning), 1)
    swings_deg = np.degrees(np.arccos(path_m[:, 0] / 0.5))
    assert (swings_deg.max(), swings_deg[-1]) == pytest.approx((30, 30), abs=0.3)


@pytest.mark.parametrize(("load_n", "status"), [(-30, "PASS"), (-60, "FAIL")])
def test_a_force_limit_decides_the_stroke(simulated, load_n, status):
    drive = {"stiffness": 1000, "damping": 100, "targetPosition": 0.2, "maxForce": 50}
    loads = [{"body": LINK, "force_n": [load_n, 0, 0]}]
    task = {"joint": JOINT, "min_travel_m": 0.15, "duration_s": 2, "loads": loads}
    record = simulated(sliding(drive=drive, limits=(0, 0.3)), "stroke", **task)
    assert record.status == status
    assert observed(record) == pytest.approx(0.17 if status == "PASS" else 0, abs=1e-4)


@pytest.mark.parametrize("mass", [0.5, 40])
def test_an_acceleration_drive_sags_alike_under_any_mass(joint_path, mass):
    drive = {"stiffness": 400, "damping": 40, "type": "acceleration"}
    assert joint_path(sliding(mass=mass, axis="Z", drive=drive), 1)[-1] == pytest.approx(-G / 400)


def test_an_angular_acceleration_drive_is_scaled_by_inertia(joint_path):
    scene = hinged(drive={"stiffness": 4, "damping": 0.5, "type": "acceleration"})
    assert joint_path(scene, 2)[-1] == pytest.approx(sag_deg(4 * ARM_INERTIA, 0), abs=0.001)


def test_a_velocity_drive_reaches_its_speed(joint_path):
    positions = joint_path(sliding(drive={"damping": 50, "targetVelocity": 0.3}), 1)
    assert positions[-1] == pytest.approx(0.3 * (1 - 1 / 50), abs=1e-3)


def test_a_very_stiff_drive_is_stable(simulated):
    scene = hinged(drive={"stiffness": 1e9, "targetPosition": 20})
    task = {"joint": JOINT, "expected_deg": 20, "tolerance_deg": 1e-3, "duration_s": 0.1}
    record = simulated(scene, "joint_final", **task)
    assert record.status == "PASS"
    assert "too stiff" in assumed(record)


def ramp_of_targets(stiffness):
    drive = {"stiffness": stiffness, "damping": 40, "targetPosition": {0: 0, 2: 0.5}}
    return sliding(drive=drive, duration_s=2)


LINE = [{"elapsed_s": 0, "world_m": [0, 0, 0]}, {"elapsed_s": 2, "world_m": [0.5, 0, 0]}]


def test_keyed_targets_are_followed_with_the_lag_of_the_gains(simulated):
    task = {"body": LINK, "waypoints": LINE, "tolerance_m": 0.03, "duration_s": 2}
    record = simulated(ramp_of_targets(400), "tracking", **task)
    assert record.status == "PASS"
    assert observed(record) == pytest.approx(0.25 * 40 / 400, rel=0.01)
    assert simulated(ramp_of_targets(200), "tracking", **task).status == "FAIL"


def test_a_run_shorter_than_its_path_does_not_pass(simulated):
    task = {"body": LINK, "waypoints": LINE, "tolerance_m": 0.03, "duration_s": 1}
    record = simulated(ramp_of_targets(400), "tracking", **task)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "path_not_covered")


def test_a_spline_target_is_played_back(joint_path):
    spline = "float drive:linear:physics:targetPosition.spline = {\n0: 0; post linear,\n48: 0.5,\n}"
    scene = sliding(spline, drive={"stiffness": 400, "damping": 40}, duration_s=2)
    assert joint_path(scene, 1) == pytest.approx(joint_path(ramp_of_targets(400), 1), abs=1e-6)


def test_keyed_targets_need_a_clock(simulated):
    scene = edited(ramp_of_targets(400), "timeCodesPerSecond = 24", "")
    assert simulated(scene, "displacement", **STAYS).evidence.code == "clock_absent"


@pytest.mark.parametrize("closing", ["WristPin", "CrankPin", "Guide", "Motor", "ball"])
def test_a_loop_keeps_its_geometry_whichever_joint_closes_it(judge, closing):
    exclusion = "uniform bool physics:excludeFromArticulation = 1"
    scene = crank_slider(2)
    if closing == "ball":
        scene = edited(scene, 'RevoluteJoint "WristPin"', 'SphericalJoint "WristPin"')
    else:
        before, after = edited(scene, exclusion, "").split(f'"{closing}"')
        scene = f'{before}"{closing}"' + after.replace("{", "{\n" + exclusion, 1)
    task = {"min_travel_m": 0.099, "min_travel_deg": 340, "duration_s": 1, "timesteps_s": [0.001]}
    names = ("Motor", "Guide")
    checks = [
        entry("physics.simulation/stroke", name.lower(), joint=f"/World/{name}", **task)
        for name in names
    ]
    evidence = judge(scene, {"checks": checks})
    assert evidence.result.accepted
    rows = evidence.table("simulation_joints")
    crank_deg, ram_m = (
        rows.filter(joint=f"/World/{name}")["position"].to_numpy() for name in names
    )
    across_m, along_m = (
        CRANK_M * np.sin(np.radians(crank_deg)),
        CRANK_M * np.cos(np.radians(crank_deg)),
    )
    assert ram_m == pytest.approx(np.sqrt(ROD_M**2 - across_m**2) - along_m - 0.15, abs=1e-4)


def test_initial_velocities_are_shared_out_by_momentum(joint_path):
    falling = "float physics:mass = 1\nvector3f physics:velocity = (0, 0, -1)"
    scene = edited(hinged(), "float physics:mass = 1", falling)
    assert joint_path(scene, 0.1, environment=WEIGHTLESS)[-1] == pytest.approx(
        math.degrees(0.05 / ARM_INERTIA), rel=1e-4
    )


def test_a_free_body_starts_with_its_authored_spin(evidence_of):
    spin = "vector3f physics:angularVelocity = (0, 0, 90)"
    scene = stage(body("Link", CUBE, spin, mass=1, turn=(90, 0, 0)))
    line = [{"elapsed_s": t, "world_m": at} for t, at in ((0.999, [0, 1, 0]), (1, [0, 1, 0]))]
    task = {"body": LINK, "local_point": [1, 0, 0], "tolerance_m": 0.002, "duration_s": 1}
    assert evidence_of(
        scene, "tracking", waypoints=line, environment=WEIGHTLESS, **task
    ).result.accepted


def test_a_mirrored_slide_moves_the_mirrored_way(body_path):
    drive = {"stiffness": 400, "damping": 40, "targetPosition": 0.2}
    slide = joint("Prismatic", "Joint", ("/World/Base", LINK), axis="Y", drive=drive)
    mount = joint("Fixed", "Mount", (None, "/World/Base"))
    mirror = 'float3 xformOp:scale = (-1, 1, 1)\nuniform token[] xformOpOrder = ["xformOp:scale"]'
    scene = stage(mirror, body("Base", mass=1), body("Link", CUBE, mass=1), slide, mount)
    assert body_path(scene, 1)[-1] == pytest.approx((0, 0.2, 0), abs=1e-4)


@pytest.mark.parametrize(
    ("scene", "code"),
    [
        (hinged("rel physics:body0 = </World/Gone>"), "joint_body_absent"),
        (edited(hinged(), "localPos1 = (-0.5", "localPos1 = (-0.4"), "joint_apart"),
        (hinged("quatf physics:localRot0 = (0.7071, 0.7071, 0, 0)"), "joint_apart"),
        (hinged(limits=(10, -10)), "joint_invalid"),
        (hinged(drive={"stiffness": -1}), "value_invalid"),
    ],
    ids=["absent", "shifted", "twisted", "limits", "gain"],
)
def test_a_broken_joint_is_named_and_cannot_be_ignored(simulated, scene, code):
    record = simulated(scene, "displacement", ignore_schemas=["*"], **STAYS)
    assert (record.status, record.evidence.code) == ("UNKNOWN", code)
    assert JOINT in record.reason


@pytest.mark.parametrize(
    "scene",
    [
        hinged(limits=(0, 0)),
        hinged("bool physics:jointEnabled = 0"),
        sliding(),
        hinged(kind="Spherical"),
    ],
    ids=["locked", "disabled", "prismatic", "spherical"],
)
def test_a_joint_with_no_angle_to_judge_is_unknown(simulated, scene):
    task = {"joint": JOINT, "expected_deg": 0, "tolerance_deg": 1, "duration_s": 0.1}
    assert simulated(scene, "joint_final", **task).status == "UNKNOWN"


def test_being_thrown_back_into_its_limits_is_no_stroke(simulated):
    task = {"joint": JOINT, "min_travel_m": 0.1, "duration_s": 0.5}
    assert simulated(sliding(limits=(0.2, 0.21)), "stroke", **task).status == "UNKNOWN"


def actuator(*lines, target=JOINT):
    return prim("MjcActuator", "Motor", f"rel mjc:target = <{target}>", *lines)


POSITION_SERVO = (
    "uniform double[] mjc:gainPrm = [100]",
    "uniform double[] mjc:biasPrm = [0, -100, -10]",
    'uniform token mjc:biasType = "affine"',
)


def test_a_converted_actuator_holds_its_arm_up(joint_path):
    scene = hinged(others=[actuator(*POSITION_SERVO)], schemas=["MjcJointAPI", "NewtonJointAPI"])
    assert joint_path(scene, 2)[-1] == pytest.approx(sag_deg(math.radians(100), 0), abs=0.001)


def test_an_actuator_pulls_through_a_fixed_tendon(joint_path):
    path = f"rel mjc:path = <{JOINT}>\nuniform double[] mjc:path:coef = [2]"
    others = [prim("MjcTendon", "Cord", path), actuator(*POSITION_SERVO, target="/World/Cord")]
    assert joint_path(sliding(axis="Z", others=others), 1)[-1] == pytest.approx(-G / 400, rel=1e-3)


@pytest.mark.parametrize(
    ("line", "fall_m"),
    [
        ("float newton:armature = 3", G / 4 / 2),
        ("double mjc:armature = 3", G / 4 / 2),
        ("float newton:friction = 4", (G - 4) / 2),
        ("float newton:friction = 12", 0),
        ("float newton:damping = 50", G / 50 * (1 - 1 / 50)),
        (
            "double mjc:damping = 40\ndouble mjc:stiffness = 400\ndouble mjc:springref = 0.1",
            G / 400 - 0.1,
        ),
    ],
)
def test_converted_joint_properties_change_a_fall(joint_path, line, fall_m):
    assert -joint_path(sliding(line, axis="Z"), 1)[-1] == pytest.approx(fall_m, rel=0.002, abs=1e-4)


def test_converted_angular_damping_is_per_degree(joint_path):
    assert joint_path(hinged("float newton:damping = 2"), 1)[-1] == pytest.approx(
        0.5 * G / 2, rel=0.01
    )


def test_a_mimic_joint_follows_its_leader(joint_path):
    mimic = f"rel newton:mimicJoint = <{JOINT}>\nfloat newton:mimicCoef1 = -0.5"
    jaw = joint(
        "Prismatic", "Follower", (None, "/World/Jaw"), mimic, axis="Y", schemas=["NewtonMimicAPI"]
    )
    drive = {"stiffness": 400, "damping": 40, "targetPosition": 0.2}
    scene = sliding(drive=drive, others=[body("Jaw", mass=1), jaw])
    assert joint_path(scene, 1.5, joint="/World/Follower")[-1] == pytest.approx(-0.1, abs=1e-4)
