"""`physics.model/matches_source`. The scene shares no code with the reader of the source."""

import math

import pytest

from acceptance_pipeline.fixtures.rigid_parts import body, box, joint, placed, prim, stage
from tests.physics.scenes import edited, observed, with_prim
from tests.robots import arm, box_link, cube_obj, inertial, link, mjcf, shape, urdf, urdf_joint

MATCHES = "physics.model/matches_source"


def usd_arm(elbow_deg=0, per_m=1, base_kg=5, turn=(0, 0, 0), reversed_elbow=False):
    """`tests.robots.arm`, with its elbow bent, in other units, and turned as a whole."""

    def scaled(*lengths_m):
        return tuple(length * per_m for length in lengths_m)

    def part(name, kg, size, middle, **pose):
        return body(name, box("Shape", scaled(*size), at=scaled(*middle)), mass=kg, **pose)

    def hinge(name, parent, child, at, limits, effort, *more, swapped=False):
        ends = [(f"/World/Arm/{parent}", scaled(*at)), (f"/World/Arm/{child}", (0, 0, 0))]
        bodies, anchors = zip(*(ends[::-1] if swapped else ends), strict=True)
        drive = {"stiffness": 1, "maxForce": effort * per_m**2}
        degrees = tuple(map(math.degrees, limits))
        options = {"anchors": anchors, "axis": "Y", "limits": degrees, "drive": drive}
        return joint("Revolute", name, bodies, *more, **options)

    flipped = [f"quatf physics:localRot{end} = (0, 1, 0, 0)" for end in "01" if reversed_elbow]
    fore = {"at": scaled(0.32, 0, 0.3), "turn": (0, elbow_deg, 0)}
    parts = [
        part("base", base_kg, (0.2, 0.2, 0.1), (0, 0, 0.05)),
        part("upper_arm", 2, (0.3, 0.06, 0.06), (0.16, 0, 0), at=scaled(0, 0, 0.3)),
        part("forearm", 1, (0.26, 0.04, 0.05), (0.15, 0, 0), **fore),
        hinge("shoulder", "base", "upper_arm", (0, 0, 0.3), (-1, 0.5), 40),
        hinge(
            "elbow",
            "upper_arm",
            "forearm",
            (0.32, 0, 0),
            (-2, 2),
            12,
            *flipped,
            swapped=reversed_elbow,
        ),
    ]
    whole = prim("Xform", "Arm", placed(scaled(*turn), turn), *parts)
    return stage(whole, meters_per_unit=1 / per_m)


@pytest.fixture
def compare(run_check):
    def run(scene, source, **more):
        return run_check(scene, MATCHES, {"arm.urdf": source, **more}, source="arm.urdf")

    return run


TOOL = link("tool") + urdf_joint("flange", "fixed", "forearm", "tool")
TWIN_BASE = box_link("ballast", 5, (0.2, 0.2, 0.1), "0 0 0.05")
TWIN_BASE += urdf_joint("bolts", "fixed", "base", "ballast")


@pytest.mark.parametrize(
    ("scene", "source"),
    [
        (usd_arm(), arm()),
        (usd_arm(elbow_deg=40, per_m=100, turn=(-90, 20, 0)), arm()),
        (usd_arm(elbow_deg=40, reversed_elbow=True), arm()),
        (usd_arm(), arm(TOOL)),
        (usd_arm(base_kg=10), arm(TWIN_BASE)),
    ],
    ids=["as it is", "posed, moved, in cm", "bodies swapped", "no empty frame", "merged links"],
)
def test_a_faithful_conversion_passes(compare, scene, source):
    record = compare(scene, source)
    assert (record.status, observed(record)) == ("PASS", 0), record.reason


COLLIDER = '<collision><origin xyz="0.15 0 0"/><geometry><box size="0.26 0.04 0.05"/>'
CHANGES = {
    "axis of /World/Arm/elbow is 90°": ('"0 1.0 0"', '"0 0 1"'),
    "axis of /World/Arm/elbow is 180°": ('"0 1.0 0"', '"0 -1 0"'),
    "axis of /World/Arm/elbow is not where": ('xyz="0.32 0 0"', 'xyz="0.325 0 0"'),
    "lower limit of /World/Arm/elbow": ('lower="-2"', 'lower="-1.9"'),
    "and none in the source": ('"elbow" type="revolute"', '"elbow" type="continuous"'),
    "a prismatic one": ('"elbow" type="revolute"', '"elbow" type="prismatic"'),
    "elbow has no namesake": ('"elbow" type="revolute"', '"elbow" type="fixed"'),
    "joins other links": ('<parent link="upper-arm"/>', '<parent link="base"/>'),
    "effort limit of /World/Arm/elbow": ('effort="12"', 'effort="13"'),
    "forearm weighs 1 kg, and 1.02 kg": ('value="1"', 'value="1.02"'),
    "centre of mass of /World/Arm/forearm is 2 mm": ('"0.15 0 0" rpy', '"0.152 0 0" rpy'),
    "inertia of /World/Arm/forearm": ('"0.15 0 0" rpy="0 0 0"', '"0.15 0 0" rpy="0 0 0.1"'),
    "stop 5 mm short of": (COLLIDER, COLLIDER.replace("0.04", "0.05")),
    "reach 5 mm beyond": (COLLIDER, COLLIDER.replace("0.04", "0.03")),
    "link hand is not in the scene": ("forearm", "hand"),
    "link ballast is not in the scene": ("</robot>", f"{TWIN_BASE}</robot>"),
}


@pytest.mark.parametrize("text", CHANGES)
def test_each_difference_is_named(compare, text):
    record = compare(usd_arm(), edited(arm(), *CHANGES[text]))
    assert (record.status, text in record.reason) == ("FAIL", True), record.reason
    assert observed(record) == len(record.evidence.faults)


def test_limits_left_in_radians_are_named_as_such(compare):
    scene = edited(usd_arm(), f"upperLimit = {math.degrees(2)}", "upperLimit = 2")
    assert [fault.cause for fault in compare(scene, arm()).evidence.faults] == [
        "radians_for_degrees"
    ]


def test_the_sources_meshes_come_from_beside_the_contract(compare):
    scene = stage(body("cube", box("Shape", (0.1, 0.1, 0.1))))
    source = urdf(link("cube", shape("collision", '<mesh filename="package://parts/cube.obj"/>')))
    assert compare(scene, source, **{"parts/cube.obj": cube_obj()}).status == "PASS"
    assert compare(scene, source, **{"parts/cube.obj": cube_obj((0, 0, 0.01))}).status == "FAIL"
    record = compare(scene, source)
    assert (record.status, record.evidence.action) == ("ERROR", "fix_contract")


def test_the_owners_source_comes_before_a_delivered_one(run_check):
    files = {"scene.usda": usd_arm(), "arm.urdf": arm()}
    record = run_check(files, MATCHES, source="arm.urdf")
    assert (record.status, "producer's word" in record.evidence.assumptions[0].text) == (
        "PASS",
        True,
    )
    owners = {"arm.urdf": edited(arm(), 'effort="12"', 'effort="13"')}
    assert run_check(files, MATCHES, owners, source="arm.urdf").status == "FAIL"
    assert run_check(usd_arm(), MATCHES, source="arm.urdf").status == "UNKNOWN"


def test_what_an_mjcf_leaves_unnamed_pairs_by_its_place(run_check):
    bob = '<body pos="0 0 1"><joint axis="0 1 0"/><geom type="box" size=".1 .1 .1"/></body>'
    pivot = joint(
        "Revolute", "Pivot", (None, "/World/Bob"), anchors=((0, 0, 1), (0, 0, 0)), axis="Y"
    )
    scene = stage(body("Bob", box("Shape", (0.2, 0.2, 0.2)), at=(0, 0, 1)), pivot)
    for text, status in ((bob, "PASS"), (bob.replace("0 1 0", "1 0 0"), "FAIL")):
        assert run_check(scene, MATCHES, {"a.xml": mjcf(text)}, source="a.xml").status == status


def test_a_centre_that_neither_side_states_is_listed_and_not_compared(compare):
    centre = '<inertial><origin xyz="0.15 0 0" rpy="0 0 0"/>'
    record = compare(usd_arm(), edited(arm(), centre, "<inertial>"))
    assert (record.status, "/World/Arm/forearm" in record.evidence.unchecked[0]) == ("PASS", True)
    assert compare(usd_arm(), edited(arm(), centre, "<inertial><origin/>")).status == "FAIL"


@pytest.mark.parametrize(
    ("held_by", "text"), [("/World/Arm/upper_arm", "cannot move"), (None, "fixed to the world")]
)
def test_a_joint_that_the_scene_locks_is_a_difference(compare, held_by, text):
    lock = joint(
        "Fixed", "Lock", (held_by, "/World/Arm/forearm"), anchors=((0.32, 0, 0), (0, 0, 0))
    )
    record = compare(with_prim(usd_arm(), lock), arm())
    assert (record.status, text in record.reason) == ("FAIL", True), record.reason


def test_stacked_joints_must_keep_their_order(run_check):
    def wrist(*joints):
        return mjcf(f'<body name="hand">{"".join(joints)}<geom size="0.1" pos="1 0 0"/></body>')

    joints = '<joint name="pitch" axis="0 1 0"/>', '<joint name="yaw" axis="0 0 1"/>'
    for order, status in ((joints, "PASS"), (joints[::-1], "FAIL")):
        owners = {"source.xml": wrist(*order)}
        record = run_check({"a.xml": wrist(*joints)}, MATCHES, owners, source="source.xml")
        assert record.status == status


POST = '<geom type="box" size=".1 .1 .4" pos="0 0 .4"/>'
FLOOR = '<geom type="plane" size="1 1 1"/>'
BOB = '<body name="bob" pos="0 0 1"><joint name="pivot" axis="0 1 0"/><geom size=".1"/></body>'


@pytest.mark.parametrize(
    ("delivered", "source", "status"),
    [
        (POST + BOB, POST + BOB, "PASS"),
        (f'<frame pos="1 2 3" euler="0 0 40">{POST + BOB}</frame>', POST + BOB, "PASS"),
        (POST + BOB, FLOOR + POST + BOB, "PASS"),
        (POST + BOB.replace('"0 0 1"', '"0.004 0 1"'), POST + BOB, "FAIL"),
        (BOB, POST + BOB, "FAIL"),
        (POST + BOB, BOB, "PASS"),
    ],
    ids=["alike", "all moved", "no floor", "hinge moved", "dropped", "scenery"],
)
def test_what_is_fixed_in_the_world_is_compared_too(run_check, delivered, source, status):
    owners = {"source.xml": mjcf(source)}
    record = run_check({"a.xml": mjcf(delivered)}, MATCHES, owners, source="source.xml")
    assert record.status == status, record.reason
    assert bool(record.evidence.unchecked) == (source == BOB)


@pytest.mark.parametrize(("cone_deg", "status"), [(-1, "PASS"), (20, "FAIL")])
def test_a_ball_joint_may_not_gain_a_cone(run_check, cone_deg, status):
    cube = '<geom type="box" size=".1 .1 .1"/>'
    bob = f'<body name="Bob"><joint name="Ball" type="ball"/>{cube}</body>'
    cone = [f"float physics:coneAngle{side}Limit = {cone_deg}" for side in "01"]
    ball = joint("Spherical", "Ball", (None, "/World/Bob"), *cone)
    scene = stage(body("Bob", box("Shape", (0.2, 0.2, 0.2))), ball)
    assert run_check(scene, MATCHES, {"a.xml": mjcf(bob)}, source="a.xml").status == status


def test_the_same_impossible_inertia_on_both_sides_is_no_difference(run_check):
    solid = shape("collision", '<box size="0.1 0.2 0.4"/>')
    source = urdf(link("Bob", inertial(1, (1, 1, 3), turn="1.2 0 0"), solid))
    sine, cosine = math.sin(1.2), math.cos(1.2)
    tensor = [1, 1 + 2 * sine**2, 1 + 2 * cosine**2, 0, 0, -2 * sine * cosine]
    stated = f"double[] newton:inertia = {tensor}"
    scene = stage(body("Bob", box("Shape", (0.1, 0.2, 0.4)), stated, mass=1))
    record = run_check(scene, MATCHES, {"a.urdf": source}, source="a.urdf")
    assert (record.status, "no solid can have" in record.reason) == ("UNKNOWN", True)
