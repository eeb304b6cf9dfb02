"""A delivered URDF or MJCF moves as it does in plain MuJoCo, which is given the very same text."""

from itertools import pairwise

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from acceptance_pipeline.contract.tables import POSE_COLUMNS
from acceptance_pipeline.fixtures.rigid_parts import prim
from tests.physics.scenes import LINK, ON_THE_FLOOR, entry, hinged
from tests.robots import arm, box_link, cube_stl, inertial, link, mjcf, shape, urdf, urdf_joint

DURATION_S = 0.6
OPTIONS = '<option timestep="0.001" integrator="implicitfast" cone="elliptic" tolerance="1e-10"/>'


def rod(name, inside="", at="0.3 0 0", geom='contype="0" conaffinity="0"'):
    capsule = f'<geom type="capsule" size="0.02" fromto="0 0 0 0.3 0.02 0" {geom}/>'
    return f'<body name="{name}" pos="{at}" euler="5 10 15">{capsule}{inside}</body>'


def two_links(first='axis="0 1 0"', second='axis="0 1 1"', more=""):
    tip = rod("tip", f'<joint name="b" {second}/>{more}')
    return rod("root", f'<joint name="a" {first}/>{tip}')


def dropped(geom, floor="", at="0 0 0.12", euler="0 0 0"):
    ground = f'<geom type="plane" size="0 0 1" euler="0 15 0" {floor}/>'
    return f'{ground}<body name="tip" pos="{at}" euler="{euler}"><freejoint/><geom {geom}/></body>'


TENDON = '<joint joint="a" coef="0.5"/><joint joint="b" coef="-2"/></fixed></tendon>'
NO_CONTACTS = '<option><flag contact="disable"/></option>'
MODELS = {
    "passive": [two_links('axis="0 1 0" damping=".1" armature=".01" stiffness="2" springref="20"')],
    "slide and ball": [
        two_links('type="slide" axis="1 0 1" damping="3"', 'type="ball" damping=".01"')
    ],
    "stacked": [two_links(more='<joint name="c" axis="1 0 0" pos="0 0.05 0" damping="0.01"/>')],
    "ref": [
        two_links('axis="0 1 0" ref="30" stiffness="1"'),
        '<actuator><position joint="a" kp="5" kv="0.2"/></actuator>',
    ],
    "effort limits": [
        two_links('axis="0 1 0" actuatorfrcrange="-1 1"'),
        '<actuator><position joint="a" kp="50"/><position joint="b" kp="9" forcerange="-.1 .1"/>'
        '<motor joint="b" gear="0.2" ctrlrange="0.5 1"/></actuator>',
    ],
    "tendon": [
        two_links(),
        f'<tendon><fixed name="t" stiffness="1" damping="0.05">{TENDON}',
        '<actuator><position tendon="t" kp="2"/></actuator>',
    ],
    "mimic": [
        two_links('axis="0 1 0" ref="10"'),
        '<equality><joint joint1="b" joint2="a" polycoef="0.1 -0.5 0 0 0"/></equality>',
    ],
    "loop": [
        two_links(second='type="ball"'),
        '<equality><connect body1="tip" anchor="0.3 0 0"/></equality>',
    ],
    "limits and friction": [
        two_links('axis="0 1 0" range="-9 20" solreflimit=".05 .5"', 'frictionloss=".1"')
    ],
    "weld": [two_links(), '<equality><weld body1="tip" body2="root" solref=".05 1"/></equality>'],
    "water": [
        dropped('type="box" size=".1 .2 .3"', at="0 0 9", euler="9 20 30"),
        '<option density="1000" viscosity="0.1" wind="0 1 0"/>',
    ],
    "filter": [
        two_links(),
        '<actuator><general joint="a" dyntype="filter" dynprm=".1" ctrlrange="1 2"/></actuator>',
    ],
    "gravity": [two_links().replace('name="tip"', 'name="tip" gravcomp="0.5"')],
    "larger friction": [
        dropped('type="box" size=".1 .1 .1" friction=".1"', 'friction=".2"', euler="0 15 0")
    ],
    "soft contact": [
        dropped('size=".1" solref=".05 .5" solimp=".8 .9 .01" margin=".005" priority="1"')
    ],
    "rolling friction": [dropped('size=".1" condim="6" friction="1 .01 .01"')],
    "a pair's own law": [
        dropped('name="ball" size=".1" friction="2" solmix="3"', 'name="floor" margin=".001"'),
        '<contact><pair geom1="ball" geom2="floor" condim="6" friction=".05 .05 .01 .002 .002" '
        'solref=".05 .5" margin=".004"/></contact>',
    ],
    "a pair alone": [
        dropped('name="ball" size=".1" contype="0" conaffinity="0"', 'name="floor"'),
        '<contact><pair geom1="ball" geom2="floor" condim="1"/></contact>',
    ],
    "contacts off": [dropped('size=".1"'), NO_CONTACTS],
    "masks": [dropped('size=".1" contype="2" conaffinity="2"')],
    "mesh": [
        dropped('type="mesh" mesh="cube"', at="0 0 0.06", euler="0 15 0"),
        '<asset><mesh file="cube.stl" scale="2 1 1"/></asset>',
    ],
    "a fixed parent collides": [
        '<body name="base"><geom type="box" size="1 1 .1"/><body name="tip" pos="0 0 .21">'
        '<joint type="slide"/><geom size=".1"/></body></body>'
    ],
    "exclude": [
        '<body name="base"><geom type="box" size="1 1 .1"/></body>'
        '<body name="tip" pos="0 0 .21"><freejoint/><geom size=".1"/></body>',
        '<contact><exclude body1="base" body2="tip"/></contact>',
    ],
}


def in_plain_mujoco(model, name):
    data, poses = mujoco.MjData(model), []
    for _ in range(round(DURATION_S * 1000) + 1):
        mujoco.mj_kinematics(model, data)
        rotation = data.body(name).xmat.reshape(3, 3)
        poses.append(data.body(name).xpos + rotation @ (0.1, 0.1, 0.1))
        mujoco.mj_step(model, data)
    return np.array(poses)


@pytest.fixture
def in_the_product(judge):
    def run(files, name, **parameters):
        parameters.update(body=f"/arm/{name}", max_m=9, duration_s=DURATION_S, timesteps_s=[0.001])
        evidence = judge(
            files, {"checks": [entry("physics.simulation/displacement", **parameters)]}
        )
        assert evidence.result.check("it").status == "PASS", evidence.result.check("it").reason
        rows = evidence.table("simulation_traces")
        rows = rows.filter((rows["run"] == rows["run"][0]) & (rows["body"] == f"/arm/{name}"))
        poses = rows.select(POSE_COLUMNS).to_numpy()
        return poses[:, :3] + Rotation.from_quat(poses[:, 3:], scalar_first=True).apply([0.1] * 3)

    return run


@pytest.mark.parametrize("parts", MODELS.values(), ids=MODELS)
def test_an_mjcf(in_the_product, parts):
    text = mjcf(*parts, OPTIONS)
    plain = in_plain_mujoco(mujoco.MjModel.from_xml_string(text, {"cube.stl": cube_stl()}), "tip")
    assert np.ptp(plain, axis=0).max() > 0.003
    ours = in_the_product({"a.xml": text, "cube.stl": cube_stl()}, "tip")
    assert np.abs(ours - plain).max() < 2e-4


def test_a_urdf(in_the_product):
    """Its inertia is turned, and its finger follows the elbow. No limit is reached."""
    finger = urdf_joint(
        "knuckle",
        "continuous",
        "forearm",
        "finger",
        '<origin xyz="0.4 0 0" rpy="0.1 0.2 0.3"/><axis xyz="0 0 1"/>',
        '<mimic joint="elbow" multiplier="-0.5"/>',
    )
    text = arm(box_link("finger", 0.5, (0.1, 0.02, 0.03), "0.05 0 0"), finger)
    text = text.replace('rpy="0 0 0"', 'rpy="0.3 0.2 0.5"').replace('upper="0.5"', 'upper="9"')
    text = text.replace('xyz="0 0 0.3"', 'xyz="0 0 3"').replace(
        'lower="-2" upper="2"', 'lower="-9" upper="9"'
    )
    model = mujoco.MjModel.from_xml_string(text)
    model.opt.timestep, model.opt.integrator = 0.001, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    model.eq_solref, model.eq_solimp = (0.002, 1), (0.999, 0.9999, 0.001, 0.5, 2)
    ours = in_the_product({"a.urdf": text}, "finger", environment={"fix_base": True})
    assert np.abs(ours - in_plain_mujoco(model, "finger")).max() < 2e-4


def with_a_wrist(*parts):
    """Two hinges in one place, with a link of these parts between them."""
    limit = '<limit lower="-1" upper="1" effort="1" velocity="30"/>'
    text = arm(
        link("between", *parts),
        box_link("hand", 0.1, (0.02, 0.02, 0.02), "0.05 0 0"),
        urdf_joint("roll", "revolute", "forearm", "between", '<origin xyz="0.3 0 0"/>', limit),
        urdf_joint("pitch", "revolute", "between", "hand", '<axis xyz="0 1 0"/>', limit),
    )
    return {"a.urdf": text}


BEAD = shape("collision", '<sphere radius="0.005"/>')


@pytest.mark.parametrize("parts", [[inertial(0, [0] * 3), BEAD], [inertial(1e-6, [0] * 3)]])
def test_a_dummy_link_moves_as_a_very_light_one_does(in_the_product, parts):
    paths = [
        in_the_product(with_a_wrist(*each), "hand", environment={"fix_base": True})
        for each in (parts, [inertial(1e-6, [1e-10] * 3)])
    ]
    assert np.abs(paths[0] - paths[1]).max() < 0.002


@pytest.mark.parametrize(
    ("stated", "text"),
    [(inertial(0, [1e-7] * 3), "but a mass of 0"), (inertial(0.1, [0] * 3), "but no inertia")],
)
def test_a_zero_in_an_inertial_is_named_as_one(run_check, stated, text):
    record = run_check(with_a_wrist(stated, BEAD), "physics.model/inertia")
    assert (record.status, text in record.reason) == ("FAIL", True), record.reason


UNCONVERTED = {
    "mjc:unconverted:flag:limit": [two_links(), '<option><flag limit="disable"/></option>'],
    "mjc:unconverted:equality": [
        two_links(),
        '<equality><joint joint1="b" joint2="a" polycoef="0 0 1 0 0"/></equality>',
    ],
    "mjc:unconverted:surfacevel": [dropped('size=".1"', 'surfacevel="1 0 0 0 0 0"')],
    "mjc:unconverted:pair": [
        dropped('name="ball" size=".1"', 'name="floor"'),
        '<contact><pair geom1="ball" geom2="floor" solreffriction="0.1 1"/></contact>',
    ],
}


@pytest.mark.parametrize("name", UNCONVERTED)
def test_what_is_not_converted_stops_a_simulation_and_nothing_else(simulated, run_check, name):
    files = {"a.xml": mjcf(*UNCONVERTED[name])}
    record = simulated(files, "displacement", body="/arm/tip", max_m=9, duration_s=0.1)
    assert (record.status, name in record.reason) == ("UNKNOWN", True), record.reason
    assert run_check(files, "physics.model/inertia").status == "PASS"


def test_a_joint_starts_at_zero_though_a_whole_turn_would_be_within_its_limits(run_check):
    text = arm().replace('lower="-2" upper="2"', 'lower="3.5" upper="7"')
    assert mujoco.MjModel.from_xml_string(text).joint("elbow").qpos0 == 0
    record = run_check({"a.urdf": text}, "physics.model/sanity")
    assert (record.status, "starts at 0°" in record.reason) == ("FAIL", True), record.reason


@pytest.mark.parametrize(("ignored", "status"), [([], "UNKNOWN"), (["MjcPair"], "PASS")])
def test_a_pair_is_taken_only_from_an_mjcf(simulated, ignored, status):
    scene = hinged(others=[prim("MjcPair", "Pair", f"rel mjc:target = <{LINK}/Shape>")])
    task = {"body": LINK, "max_m": 9, "duration_s": 0.1, "ignore_schemas": ignored}
    assert simulated(scene, "displacement", **task).status == status


def test_with_contacts_off_nothing_overlaps_and_nothing_stands(simulated, run_check):
    files = {"a.xml": mjcf(dropped('size=".1"', at="0 0 0.05"), NO_CONTACTS)}
    assert run_check(files, "physics.model/colliders", max_overlap_m=0.005).status == "PASS"
    task = {"body": "/arm/tip", "max_m": 9, "duration_s": 0.1, "environment": ON_THE_FLOOR}
    record = simulated(files, "displacement", **task)
    assert (record.status, "turns all contacts off" in record.reason) == ("UNKNOWN", True)


@pytest.mark.parametrize(("hand_is_bare", "status"), [(False, "PASS"), (True, "UNKNOWN")])
def test_a_robot_that_has_lost_its_meshes_is_not_plausible(run_check, hand_is_bare, status):
    names = ["base", "a", "b", "c", "hand"]
    bare = names[1:] if hand_is_bare else names[1:-1]
    links = [
        link(name, inertial(1, [0.01] * 3)) if name in bare else box_link(name, 1, [0.1] * 3)
        for name in names
    ]
    joints = [urdf_joint(f"to_{two}", "continuous", one, two) for one, two in pairwise(names)]
    assert run_check({"a.urdf": urdf(*links, *joints)}, "physics.model/inertia").status == status


def test_a_failed_hold_names_a_joint_that_shares_its_motor(simulated):
    tendon = f'<tendon><fixed name="t">{TENDON}'
    motor = '<actuator><motor tendon="t" ctrlrange="-999 999"/></actuator>'
    task = {"max_m": 0.02, "duration_s": 0.3, "environment": {"servo": True}}
    record = simulated({"a.xml": mjcf(two_links(), tendon, motor)}, "holds_pose", **task)
    assert (record.status, "only a tendon's length" in record.reason) == ("FAIL", True)


def test_a_freed_base_no_longer_collides_with_its_links(in_the_product):
    def model(freedom):
        slide = '<joint type="slide" axis="1 0 0"/>'
        lid = f'<body name="tip" pos=".05 0 0">{slide}<geom size=".1"/></body>'
        return mjcf(f'<body name="base">{freedom}<geom size=".1"/>{lid}</body>', OPTIONS)

    plain = in_plain_mujoco(mujoco.MjModel.from_xml_string(model("<freejoint/>")), "tip")
    ours = in_the_product({"a.xml": model("")}, "tip", environment={"free_base": True})
    assert np.abs(ours - plain).max() < 2e-4


@pytest.mark.parametrize(("is_fixed", "status"), [(True, "PASS"), (False, "UNKNOWN")])
def test_a_damped_free_joint_blocks_only_while_it_is_free(simulated, is_fixed, status):
    text = mjcf(two_links(first='type="free" damping="1"'))
    task = {"max_m": 9, "duration_s": 0.1, "environment": {"fix_base": is_fixed}}
    record = simulated({"a.xml": text}, "displacement", body="/arm/tip", **task)
    assert record.status == status, record.reason
