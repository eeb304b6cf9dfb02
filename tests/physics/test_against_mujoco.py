"""Our runs of USD scenes, against plain MuJoCo on MJCF that is written independently."""

import math
from itertools import pairwise

import mujoco
import numpy as np
import pytest

from acceptance_pipeline.fixtures.rigid_parts import (
    ORIGIN,
    body,
    box,
    gravity,
    joint,
    material,
    prim,
    shape,
    stage,
)
from tests.physics.scenes import CUBE, JOINT, LINK, edited, hinged, mesh, prism, sliding
from tests.physics.twins import HARD, as_mjcf, as_usd, plain_mujoco, random_parts, spaced

CLOSE_M = 2e-4
MJC = ["MjcCollisionAPI", "NewtonCollisionAPI"]
CUBE_GEOM = '<geom type="box" size="0.05 0.05 0.05" mass="1"/>'
KINDS = [
    ("hinge", "slide", "weld", "ball"),
    ("d6", "hinge", "d6"),
    ("stack", "stack", "slide"),
    ("d6", "stack", "ball", "hinge"),
]


@pytest.mark.parametrize("seed", range(16))
def test_a_random_articulated_model_moves_as_its_mjcf_does(evidence_of, seed):
    parts = random_parts(seed, KINDS[seed % len(KINDS)])
    worldbody, motors = as_mjcf(parts)
    expected = plain_mujoco(worldbody, 0.4, motors)
    scene = as_usd(parts, meters=0.01 if seed % 3 == 0 else 1)
    rows = evidence_of(scene, "holds_pose", max_m=100, duration_s=0.4).table("simulation_traces")
    assert max(np.ptp(path_m, axis=0).max() for path_m in expected.values()) > 0.02
    for part in parts:
        path_m = rows.filter(body=f"/Robot/{part.name}").select("x_m", "y_m", "z_m").to_numpy()
        assert path_m == pytest.approx(expected[part.name], abs=CLOSE_M)


def contact_settings(friction=(0.5, 0.005, 0.0001), margin=0, **settings):
    """A collider's lines and its material's, and the same as attributes of a geom."""
    types = {"condim": "int", "priority": "int", "solref": "double[]", "solimp": "double[]"}
    lines = [f"{types[name]} mjc:{name} = {value}" for name, value in settings.items()]
    lines.append(f"float newton:contactMargin = {margin}")
    more = [
        f"float newton:{kind}Friction = {friction[index]}"
        for index, kind in ((1, "torsional"), (2, "rolling"))
    ]
    written = (
        f'{name}="{" ".join(map(str, np.ravel(value)))}"' for name, value in settings.items()
    )
    return (
        lines,
        (friction[0], *more),
        f'friction="{spaced(friction)}" margin="{margin}" {" ".join(written)}',
    )


CONTACTS = {
    "larger friction": ({"friction": (0.1, 0, 0)}, {}),
    "condim 1": ({"condim": 1}, {"condim": 1}),
    "condim 4": ({"condim": 4, "friction": (0.5, 0.05, 0)}, {}),
    "condim 6": ({"condim": 6, "friction": (0.5, 0.01, 0.02)}, {}),
    "solref": ({"solref": [0.05, 0.3]}, {"solref": [0.03, 1]}),
    "direct solref": ({"solref": [-3000, -10]}, {}),
    "solimp": ({"solimp": [0.1, 0.5, 0.01, 0.5, 2]}, {}),
    "priority": ({"priority": 1, "friction": (0.05, 0, 0), "solref": [0.01, 1]}, {}),
    "floor's priority": ({}, {"priority": 2, "friction": (0.05, 0, 0)}),
    "margins": ({"margin": 0.004}, {"margin": 0.002}),
}


@pytest.mark.parametrize("has_company", [False, True])
@pytest.mark.parametrize("name", CONTACTS)
def test_a_contact_setting_acts_as_in_mujoco(evidence_of, name, has_company):
    """A second body of another friction takes the engine down its other road, of explicit pairs."""
    (own, rubber, own_xml), (under, stone, under_xml) = (
        contact_settings(**each) for each in CONTACTS[name]
    )
    thrown = (
        "vector3f physics:velocity = (1, 0, 0)",
        "vector3f physics:angularVelocity = (0, 0, 900)",
    )
    ball = shape(
        "Sphere", "Ball", "double radius = 0.05", *own, surface="/World/Rubber", schemas=MJC
    )
    scene = stage(
        gravity(),
        material("Rubber", *rubber),
        material("Stone", *stone),
        material("Other", 0.33),
        shape("Plane", "Floor", *under, surface="/World/Stone", schemas=MJC),
        body("Link", ball, *thrown, mass=1, at=(0, 0, 0.08)),
        body("Far", box("Shape", (0.1, 0.1, 0.1), surface="/World/Other"), at=(0, 9, 9))
        * has_company,
    )
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><option timestep="0.001" integrator="implicitfast" cone="elliptic"/><worldbody>'
        f'<geom type="plane" size="0 0 1" {under_xml}/><body pos="0 0 0.08"><freejoint/>'
        f'<geom size="0.05" mass="1" {own_xml}/></body></worldbody></mujoco>'
    )
    data = mujoco.MjData(model)
    data.qvel = (1, 0, 0, 0, 0, math.radians(900))
    mujoco.mj_step(model, data, 500)
    rows = evidence_of(scene, "displacement", body=LINK, max_m=9, duration_s=0.5).table(
        "simulation_traces"
    )
    pose = rows.select("x_m", "y_m", "z_m", "qw", "qx", "qy", "qz").row(-1)
    assert pose == pytest.approx(data.qpos, abs=CLOSE_M)


@pytest.mark.parametrize("lengths", [(-1, 0.6), (0.5, 0.5), (0.4, 0.6)])
def test_a_distance_joint_is_a_limited_tendon(body_path, lengths):
    ends = (
        f"float physics:minDistance = {lengths[0]}",
        f"float physics:maxDistance = {lengths[1]}",
    )
    rope = joint("Distance", "Joint", (None, LINK), *ends, anchors=(ORIGIN, (0, 0, 0)))
    scene = stage(gravity(), body("Link", CUBE, mass=1, at=(0.3, 0, 0.4)), rope)
    expected = plain_mujoco(
        '<site name="a"/><body name="link" pos="0.3 0 0.4">'
        f'<freejoint/>{CUBE_GEOM}<site name="b"/></body>',
        0.7,
        f'<tendon><spatial range="{lengths[0]} {lengths[1] + 1e-9}" {HARD}>'
        '<site site="a"/><site site="b"/></spatial></tendon>',
    )
    assert body_path(scene, 0.7) == pytest.approx(expected["link"], abs=1e-3)


def motor(*lines):
    return prim("MjcActuator", "Motor", f"rel mjc:target = <{JOINT}>", *lines)


SERVO = ("double[] mjc:gainPrm = [40]", 'token mjc:biasType = "affine"')
CORD = (f"rel mjc:path = <{JOINT}>", "double[] mjc:path:coef = [2]")
# What the joint and the rest of each file hold: in USD, and then in MJCF.
HINGES = {
    "soft limit": (["double[] mjc:solreflimit = [0.01, 0.7]"], [], 'solreflimit="0.01 0.7"', ""),
    "limit margin": (["double mjc:margin = 0.1"], [], 'margin="0.1"', ""),
    "reference": (
        ["double mjc:ref = 20", "double mjc:stiffness = 9", "double mjc:springref = -10"],
        [],
        f'ref="{math.radians(20)}" stiffness="9" springref="{math.radians(-10)}"',
        "",
    ),
    "spring and damper": (["double[] mjc:springdamper = [0.1, 1]"], [], 'springdamper="0.1 1"', ""),
    "joint's force range": (
        ["double mjc:actuatorfrcrange:min = -3", "double mjc:actuatorfrcrange:max = 3"],
        [motor(*SERVO, "double[] mjc:biasPrm = [0, -40, 0]")],
        'actuatorfrcrange="-3 3"',
        '<actuator><position joint="j" kp="40" ctrlrange="-9 9"/></actuator>',
    ),
    "damping ratio and inherited range": (
        [],
        [motor(*SERVO, "double[] mjc:biasPrm = [0, -40, 1]", "double mjc:inheritRange = 0.5")],
        "",
        '<actuator><position joint="j" kp="40" dampratio="1" inheritrange="0.5"/></actuator>',
    ),
    "filter": (
        [],
        [
            motor(
                'token mjc:dynType = "filterexact"',
                "double[] mjc:dynPrm = [0.2]",
                "double mjc:ctrlRange:min = -9\ndouble mjc:ctrlRange:max = -7",
            )
        ],
        "",
        '<actuator><general joint="j" dyntype="filterexact" dynprm="0.2" '
        'ctrlrange="-9 -7"/></actuator>',
    ),
    "integrator": (
        [],
        [
            motor(
                *SERVO,
                'double[] mjc:biasPrm = [0, -40, -1]\ntoken mjc:dynType = "integrator"',
                "double mjc:ctrlRange:min = -2\ndouble mjc:ctrlRange:max = -1",
                "double mjc:actRange:min = -0.3\ndouble mjc:actRange:max = 0.3",
            )
        ],
        "",
        '<actuator><intvelocity joint="j" kp="40" kv="1" ctrlrange="-2 -1" actrange="-0.3 0.3"/>'
        "</actuator>",
    ),
    "tendon": (
        [],
        [prim("MjcTendon", "Cord", *CORD, "double mjc:stiffness = 1\ndouble mjc:range:max = 0.9")],
        "",
        '<tendon><fixed stiffness="1" range="0 0.9"><joint joint="j" coef="2"/></fixed></tendon>',
    ),
}


@pytest.mark.parametrize("name", HINGES)
def test_a_converted_joint_moves_as_its_source(body_path, name):
    lines, others, attributes, after = HINGES[name]
    scene = hinged(*lines, limits=(-60, 40), others=others, schemas=["MjcJointAPI"])
    worldbody = (
        f'<body name="link" pos="0.5 0 0">{CUBE_GEOM}<joint name="j" pos="-0.5 0 0" axis="0 1 0" '
        f'range="{math.radians(-60)} {math.radians(40)}" {attributes}/></body>'
    )
    assert body_path(scene, 0.6) == pytest.approx(
        plain_mujoco(worldbody, 0.6, after)["link"], abs=CLOSE_M
    )


def test_solmix_weighs_the_two_softnesses(body_path):
    soft = ("double[] mjc:solref = [0.06, 1]", "double mjc:solmix = 3")
    ball = shape("Sphere", "Ball", "double radius = 0.05", *soft, schemas=MJC)
    scene = stage(shape("Plane", "Floor", schemas=MJC), body("Link", ball, at=(0, 0, 0.1)))
    mixed = 'solref="0.05 1" condim="1"'
    expected = plain_mujoco(
        f'<geom type="plane" size="0 0 1" {mixed}/>'
        f'<body name="link" pos="0 0 0.1"><freejoint/><geom size="0.05" {mixed}/></body>',
        0.3,
    )
    assert body_path(scene, 0.3) == pytest.approx(expected["link"], abs=CLOSE_M)


def test_a_converted_ball_keeps_mujocos_own_limit(body_path):
    cone = [f"float physics:coneAngle{index}Limit = 30" for index in "01"]
    scene = hinged(*cone, kind="Spherical", axis="Y", schemas=["MjcJointAPI"])
    ball = f'<joint type="ball" pos="-0.5 0 0" range="0 {math.radians(30)}"/>'
    expected = plain_mujoco(f'<body name="link" pos="0.5 0 0">{CUBE_GEOM}{ball}</body>', 0.5)
    assert body_path(scene, 0.5) == pytest.approx(expected["link"], abs=CLOSE_M)


def test_a_d6_from_the_child_to_the_world_turns_in_the_opposite_order(body_path):
    axes = ("transX", "transY", "transZ", "rotZ")
    locks = [
        f"float limit:{axis}:physics:{end}" for axis in axes for end in ("low = 1", "high = -1")
    ]
    schemas = [f"PhysicsLimitAPI:{axis}" for axis in axes]
    gimbal = joint(
        "", "Joint", (LINK, None), *locks, anchors=((-0.5, -0.2, 0.1), ORIGIN), schemas=schemas
    )
    scene = stage(body("Link", CUBE, mass=1, at=(0.5, 0.2, -0.1)), gimbal)
    hinges = "".join(f'<joint pos="-0.5 -0.2 0.1" axis="{axis}"/>' for axis in ("0 1 0", "1 0 0"))
    expected = plain_mujoco(f'<body name="link" pos="0.5 0.2 -0.1">{CUBE_GEOM}{hinges}</body>', 0.5)
    assert body_path(scene, 0.5) == pytest.approx(expected["link"], abs=CLOSE_M)


def test_buoyancy_and_a_medium_slow_a_fall(body_path):
    syrup = "9.81\ndouble mjc:option:density = 500\ndouble mjc:option:viscosity = 2"
    scene = edited(sliding(axis="Z"), "9.81", syrup)
    scene = edited(
        scene, "float physics:mass = 1", "float physics:mass = 1\nfloat mjc:body:gravcomp = 0.3"
    )
    worldbody = f'<body name="link" gravcomp="0.3">{CUBE_GEOM}<joint type="slide"/></body>'
    expected = plain_mujoco(worldbody, 0.5, options='density="500" viscosity="2"')
    assert body_path(scene, 0.5) == pytest.approx(expected["link"], abs=CLOSE_M)


BRACKET = [(0, 0), (0.3, 0), (0.3, 0.1), (0.05, 0.1), (0.05, 0.4), (0, 0.4)]


@pytest.mark.parametrize("model", ["convex", "exact", "legacy", "shell"])
def test_a_mesh_is_weighed_by_its_mass_model(world_of, model):
    points, faces = prism(BRACKET, 0.2)
    triangles = [(face[0], *pair) for face in faces for pair in pairwise(face[1:])]
    line = f'token mjc:inertia = "{model}"'
    bracket = mesh("Shape", points, triangles, line, approximation="convexHull")
    bracket = edited(bracket, '"PhysicsCollisionAPI"', '"PhysicsCollisionAPI", "MjcCollisionAPI"')
    mass = world_of(stage(body("Link", bracket))).bodies[LINK].mass
    expected = mujoco.MjModel.from_xml_string(
        f'<mujoco><asset><mesh name="m" inertia="{model}" vertex="{spaced(points)}" '
        f'face="{" ".join(map(str, np.ravel(triangles)))}"/></asset><worldbody><body><freejoint/>'
        '<geom type="mesh" mesh="m"/></body></worldbody></mujoco>'
    ).body(1)
    assert mass.kg == pytest.approx(expected.mass[0], rel=1e-5)
    assert mass.centre_m == pytest.approx(expected.ipos, abs=1e-6)
    assert np.linalg.eigvalsh(mass.inertia_kg_m2) == pytest.approx(
        sorted(expected.inertia), rel=1e-4
    )
