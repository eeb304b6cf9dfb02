"""What PhysX, Newton and the small print of UsdPhysics say, against mechanics."""

import math

import mujoco
import numpy as np
import pytest

from acceptance_pipeline.fixtures.ramp import ramp
from acceptance_pipeline.fixtures.rigid_parts import (
    body,
    box,
    gravity,
    joint,
    material,
    prim,
    shape,
    stage,
)
from tests.physics.scenes import (
    CUBE,
    HOLDS,
    JOINT,
    LINK,
    SURFACE,
    WEIGHTLESS,
    G,
    assumed,
    edited,
    hinged,
    mesh,
    observed,
    on_a_table,
    per_run,
    prism,
    sliding,
)
from tests.robots import mjcf

FALL = {"body": LINK, "max_m": 10, "duration_s": 0.5}


def test_empty_schemas_and_solver_hints_are_listed_as_assumed(simulated):
    hints = "int physxRigidBody:solverPositionIterationCount = 32"
    link = body("Link", CUBE, hints, schemas=["PhysxRigidBodyAPI", "AcmeTagAPI"])
    record = simulated(stage(link), "displacement", **FALL)
    assert record.status == "PASS"
    assert "AcmeTagAPI, PhysxRigidBodyAPI, physxRigidBody:solverPos" in assumed(record)


def test_every_blocker_is_named_in_one_run(simulated):
    links = [body(f"Link{n}", CUBE, "int physxRigidBody:lockedPosAxis = 1") for n in range(60)]
    magnet = body("Link", CUBE, "float acme:pull = 1", schemas=["AcmeMagnetAPI"], mass=-1)
    record = simulated(stage(gravity(0.1), *links, magnet), "displacement", **FALL)
    findings = " ".join(fault.finding for fault in record.evidence.faults)
    for words in ("lockedPosAxis", "AcmeMagnetAPI", "a mass of -1", "far from Earth's"):
        assert words in record.reason
        assert words in findings


@pytest.mark.parametrize(("magnitude", "status"), [(9.81, "UNKNOWN"), (0, "UNKNOWN"), (-1, "FAIL")])
def test_only_the_owner_may_weaken_gravity(simulated, magnitude, status):
    scene = ramp(0.15, meters_per_unit=0.01)
    scene = edited(scene, f"gravityMagnitude = {9.81 / 0.01}", f"gravityMagnitude = {magnitude}")
    assert simulated(scene, "displacement", **HOLDS).status == status
    weak = {"gravity_m_s2": 0.01}
    assert simulated(scene, "displacement", **HOLDS, environment=weak).status == "PASS"


def test_a_disabled_collider_has_no_mass(world_of):
    off = box("Off", (1, 1, 1), "bool physics:collisionEnabled = 0")
    assert world_of(stage(body("Link", CUBE, off))).bodies[LINK].mass.kg == pytest.approx(1)


def test_merged_groups_share_their_inversion(simulated):
    merged = 'string physics:mergeGroup = "ghosts"'
    groups = [
        prim("PhysicsCollisionGroup", "A", merged, "bool physics:invertFilteredGroups = 1"),
        prim("PhysicsCollisionGroup", "B", merged, f"rel collection:colliders:includes = <{LINK}>"),
    ]
    record = simulated(
        on_a_table(body("Link", CUBE, at=(0, 0, 0.05)), *groups), "displacement", **FALL
    )
    assert observed(record) == pytest.approx(G / 8, rel=0.01)


def test_two_plain_hinges_on_one_pair_of_bodies_close_a_loop(simulated):
    second = joint("Revolute", "Second", (None, LINK), anchors=((0, 0, 0), (-0.5, 0, 0)), axis="Z")
    assert observed(simulated(hinged(others=[second]), "displacement", **FALL)) < 0.001


def test_a_d6_with_one_free_axis_is_a_hinge(joint_path):
    axes = ("transX", "transY", "transZ", "rotX", "rotZ")
    locks = [
        f"float limit:{axis}:physics:{end}" for axis in axes for end in ("low = 1", "high = -1")
    ]
    scene = hinged(*locks, kind="", axis=None, schemas=[f"PhysicsLimitAPI:{axis}" for axis in axes])
    assert joint_path(scene, 0.3) == pytest.approx(joint_path(hinged(), 0.3))


def test_a_shape_beneath_a_marked_xform_collides(simulated):
    cube = mesh("Mesh", *prism([(0, 0), (0.1, 0), (0.1, 0.1), (0, 0.1)], 0.1), collides=False)
    scene = on_a_table(body("Link", shape("Xform", "Collisions", cube, surface=SURFACE)))
    assert observed(simulated(scene, "displacement", **FALL)) < 0.001


def test_a_massless_link_between_two_joints_carries_the_next(body_path):
    middle = [body("Middle"), joint("Revolute", "Pan", (None, "/World/Middle"), axis="Z")]
    scene = hinged("rel physics:body0 = </World/Middle>", others=middle)
    assert body_path(scene, 0.3) == pytest.approx(body_path(hinged(), 0.3), abs=1e-5)


def test_physx_armature_is_inertia(joint_path):
    scene = sliding("float physxJoint:armature = 3", axis="Z", schemas=["PhysxJointAPI"])
    assert joint_path(scene, 1)[-1] == pytest.approx(-G / 8, rel=0.002)


def test_physx_damping_is_a_rate_of_decay(evidence_of):
    lines = [
        f"float physxRigidBody:{kind}Damping = {rate}"
        for kind, rate in (("linear", 2), ("angular", 4))
    ]
    lines += [
        "vector3f physics:velocity = (1, 0, 0)",
        "vector3f physics:angularVelocity = (0, 0, 90)",
    ]
    scene = stage(body("Link", box("Shape", (0.1, 0.2, 0.3)), *lines))
    rows = evidence_of(scene, "displacement", environment=WEIGHTLESS, **FALL).table(
        "simulation_traces"
    )
    x_m, qz = rows.select("x_m", "qz").row(-1)
    assert x_m == pytest.approx((1 - math.exp(-1)) / 2, rel=0.005)
    assert math.degrees(2 * math.asin(qz)) == pytest.approx(90 * (1 - math.exp(-2)) / 4, rel=0.005)


@pytest.mark.parametrize(
    ("mode", "friction"), [("average", 0.4), ("min", 0.2), ("multiply", 0.12), ("max", 0.6)]
)
def test_a_combine_mode_sets_the_friction(simulated, mode, friction):
    rubber = material("Rubber", 0.6, f'token physxMaterial:frictionCombineMode = "{mode}"')
    puck = box("Shape", (0.2, 0.2, 0.02), surface="/World/Rubber")
    link = body("Link", puck, "vector3f physics:velocity = (1, 0, 0)", at=(0, 0, 0.01))
    record = simulated(
        on_a_table(rubber, link, friction=0.2), "displacement", **{**FALL, "duration_s": 1}
    )
    assert observed(record) == pytest.approx(1 / (2 * friction * G), rel=0.05)


def test_a_physx_mimic_opposes_its_gearing(joint_path):
    lines = [
        f"rel physxMimicJoint:rotX:referenceJoint = <{JOINT}>",
        "float physxMimicJoint:rotX:gearing = 0.5",
    ]
    lines.append("float physxMimicJoint:rotX:offset = 0.01")
    jaw = joint(
        "Prismatic", "Follower", (None, "/World/Jaw"), *lines, schemas=["PhysxMimicJointAPI:rotX"]
    )
    drive = {"stiffness": 400, "damping": 40, "targetPosition": 0.2}
    scene = sliding(drive=drive, others=[body("Jaw", mass=1), jaw])
    assert joint_path(scene, 1.5, joint="/World/Follower")[-1] == pytest.approx(-0.11, abs=1e-4)


@pytest.mark.parametrize("name", ["newton:velocityLimit", "physxJoint:maxJointVelocity"])
def test_a_joint_is_held_to_its_velocity_limit(joint_path, name):
    scene = hinged(f"float {name} = 30", drive={"stiffness": 10, "targetPosition": -80})
    assert np.diff(joint_path(scene, 0.5))[5:] * 1000 == pytest.approx(-30, rel=0.01)
    assert joint_path(scene, 0.1, ignore_schemas=[name]).min() < -30


@pytest.mark.parametrize(
    ("scene", "reached_s"),
    [
        (stage(body("Link", CUBE, "float physxRigidBody:maxLinearVelocity = 2")), 0.2),
        (sliding("float newton:limitStiffness = 100", axis="Z", limits=(-0.2, 0)), 0.2),
    ],
    ids=["speed", "springy limit"],
)
def test_what_is_not_simulated_blocks_only_once_it_is_reached(simulated, scene, reached_s):
    task = {"body": LINK, "max_m": 10}
    assert simulated(scene, "displacement", duration_s=0.9 * reached_s, **task).status == "PASS"
    record = simulated(scene, "displacement", duration_s=1.2 * reached_s, **task)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "physics_untranslated")
    assert simulated(scene, "displacement", body=LINK, max_m=0.01, duration_s=0.3).status == "FAIL"


@pytest.mark.parametrize(("max_m", "status"), [(2, "PASS"), (0.8, "UNKNOWN"), (0.1, "FAIL")])
def test_physx_joint_friction_blocks_only_if_it_could_decide(simulated, max_m, status):
    scene = sliding("float physxJoint:jointFriction = 0.4", axis="Z")
    assert simulated(scene, "displacement", **{**FALL, "max_m": max_m}).status == status


def bouncing(restitution):
    bouncy = material("Bouncy", 0.5, f"float physics:restitution = {restitution}")
    ball = shape("Sphere", "Ball", "double radius = 0.1", surface="/World/Bouncy")
    floor = shape("Plane", "Floor", surface="/World/Bouncy")
    return stage(bouncy, floor, body("Link", ball, at=(0, 0, 0.6)))


@pytest.mark.parametrize("restitution", [0.4, 0.9])
def test_a_bounce_rises_by_the_square_of_its_restitution(evidence_of, restitution):
    rows = evidence_of(bouncing(restitution), "displacement", **{**FALL, "duration_s": 0.8}).table(
        "simulation_traces"
    )
    rows = rows.filter(rows["run"].str.ends_with("approximate") & (rows["time_s"] > 0.35))
    assert math.sqrt((rows["z_m"].max() - 0.1) / 0.5) == pytest.approx(restitution, abs=0.04)


def test_restitution_blocks_only_if_the_bounce_decides(simulated):
    task = {"body": LINK, "duration_s": 2, "window_s": 0.5, "max_drift_m": 0.005}
    assert simulated(bouncing(0.3), "settles", **task).status == "PASS"
    record = simulated(bouncing(0.9), "settles", **task)
    assert (record.status, len(per_run(record))) == ("UNKNOWN", 2)
    assert "depends on the restitution" in record.reason
    ignoring = {"ignore_schemas": ["physics:restitution"], **task}
    assert simulated(bouncing(0.9), "settles", **ignoring).status == "PASS"


def test_a_shell_of_unknown_thickness_is_not_weighed(run_check):
    carton = box(
        "Shape", (0.1, 0.1, 0.1), 'token newton:massModel = "shell"', schemas=["NewtonMassAPI"]
    )
    weigh = {"total_kg": 1, "tolerance_kg": 0.1}
    assert run_check(stage(body("Link", carton)), "physics.model/mass", **weigh).status == "UNKNOWN"
    assert (
        run_check(stage(body("Link", carton, mass=1)), "physics.model/mass", **weigh).status
        == "PASS"
    )


@pytest.mark.parametrize(
    "name",
    ["physxCollision:restOffset", "mjc:group", "mjc:solref", "mjc:condim", "newton:shellThickness"],
)
def test_a_word_in_place_of_a_number_is_named(simulated, name):
    cube = box("Shape", (0.1, 0.1, 0.1), f'string {name} = "high"', schemas=["MjcCollisionAPI"])
    record = simulated(stage(body("Link", cube)), "displacement", **FALL)
    assert record.status == "UNKNOWN"
    assert name in record.reason


def test_a_total_mass_scales_every_body_as_in_mujoco(world_of, simulated):
    geoms = '<geom type="box" size=".05 .05 .05"/>', '<geom type="box" size=".1 .1 .2" mass="3"/>'
    bodies = "".join(f"<body><freejoint/>{geom}</body>" for geom in geoms)
    plain = mujoco.MjModel.from_xml_string(mjcf(bodies, '<compiler settotalmass="14"/>'))
    scene = stage(
        prim("PhysicsScene", "Physics", "double mjc:compiler:setTotalMass = 14"),
        body("Link", box("Shape", (0.1, 0.1, 0.1))),
        body("Other", box("Shape", (0.2, 0.2, 0.4)), mass=3, at=(1, 0, 0)),
    )
    masses = [each.mass for each in world_of(scene).bodies.values()]
    assert [mass.kg for mass in masses] == pytest.approx(plain.body_mass[1:])
    assert masses[1].inertia_kg_m2.diagonal() == pytest.approx(plain.body_inertia[2])
    assert simulated(scene, "displacement", body=LINK, max_m=1, duration_s=0.1).status == "PASS"


def cloned(*members):
    """As Isaac Lab parts its copies: a group lists itself, and the scene inverts all lists."""
    groups = [
        prim(
            "PhysicsCollisionGroup",
            f"Group{index}",
            f"rel collection:colliders:includes = [{paths}]",
            f"rel physics:filteredGroups = </World/Group{index}>",
        )
        for index, paths in enumerate(members)
    ]
    physics = prim("PhysicsScene", "Physics", "bool physxScene:invertCollisionGroupFilter = 1")
    table = box("Table", (1, 1, 0.2), at=(0, 0, -0.1))
    return stage(physics, table, body("Link", CUBE, at=(0, 0, 0.04)), *groups)


@pytest.mark.parametrize(
    ("scene", "stays", "is_clear"),
    [
        (cloned("</World/Table>, </World/Link>"), "PASS", "FAIL"),
        (cloned("</World/Table>", "</World/Link>"), "FAIL", "PASS"),
        (cloned("</World/Link>"), "UNKNOWN", "FAIL"),
    ],
    ids=["one group", "two groups", "one in no group"],
)
def test_physx_can_invert_every_group(simulated, run_check, scene, stays, is_clear):
    record = simulated(scene, "displacement", body=LINK, max_m=0.05, duration_s=0.2)
    assert record.status == stays, record.reason
    assert run_check(scene, "physics.model/colliders", max_overlap_m=0.005).status == is_clear
