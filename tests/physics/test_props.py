"""The owner's environment, `sanity`, `rests` and `joint_sweep`, with the faults that they catch."""

import math

import pytest

from acceptance_pipeline import evaluate
from acceptance_pipeline.fixtures import machines, props, ramp
from acceptance_pipeline.fixtures.rigid_parts import (
    body,
    box,
    gravity,
    joint,
    material,
    placed,
    prim,
    shape,
    stage,
)
from tests.physics.scenes import (
    CUBE,
    JOINT,
    LINK,
    ON_THE_FLOOR,
    SURFACE,
    G,
    assumed,
    edited,
    hinged,
    observed,
    sliding,
    with_prim,
)

SANITY = "physics.model/sanity"
PROFILE = {"include": ["sim-ready-prop"], "checks": []}
RESTS = {
    "body": {"select": "rigid_bodies"},
    "duration_s": 1.5,
    "window_s": 0.3,
    "max_drift_m": 0.002,
    "max_sink_m": 0.003,
    "max_tilt_deg": 5,
    "environment": ON_THE_FLOOR,
}
SWEEP = {"joint": {"select": "joints"}, "duration_s": 2}
EXAMPLES = [
    pytest.param(lane, delivery, id=delivery.name)
    for lane in (*ramp.LANES, *machines.LANES, *props.LANES)
    for delivery in lane.deliveries
]
FAILING = {
    "low-friction": {"holds"},
    "negative-mass": {"configuration"},
    "soft-drives": {"tracking"},
    "small-motor": {"heavy-load"},
    "bedside-cabinet": {"opens"},
    "lamp": {"prop.drop"},
    "stool": {"prop.sanity"},
    "vase": {"prop.sanity", "prop.drop"},
}


@pytest.mark.parametrize(("lane", "delivery"), EXAMPLES)
def test_each_example_fails_only_where_it_is_meant_to(tmp_path, lane, delivery):
    folder = tmp_path / delivery.name
    folder.mkdir()
    delivery.write(folder)
    evidence = evaluate(folder, lane.contract, out=tmp_path / "evidence")
    assert evidence.result.verdict is delivery.expected
    failing = {record.id for record in evidence.result.checks if record.status == "FAIL"}
    assert failing == FAILING.get(delivery.name, set())
    assert (evidence.folder / "simulation").exists() == (delivery.name != "negative-mass")


@pytest.mark.parametrize(
    "scene", [props.vase(True), props.stool(0.01), props.lamp(0.1)], ids=["vase", "stool", "lamp"]
)
def test_the_profile_accepts_the_mended_props(judge, scene):
    assert judge(scene, PROFILE).result.accepted


@pytest.mark.parametrize(
    ("scene", "code", "value"),
    [
        (props.vase(has_collider=False), "collider_absent", None),
        (props.crate(collider_side_m=0.2), "collider_gap", 0.1),
        (props.crate(collider_side_m=0.8), "collider_gap", 0.2),
        (props.stool(meters_per_unit=1), "size_implausible", 45),
        (props.crate(mass_kg=6400), "density_implausible", 100_000),
        (props.crate(mass_kg=0.064), "density_implausible", 1),
        (props.crate(mass_kg=0), "mass_absent", None),
        (props.crate(mass_kg=-1), "mass_invalid", None),
        (edited(props.crate(), "</Crate/Pine>", "</Crate/Gone>"), "friction_absent", None),
        (props.cabinet(drawer_out_m=0.35), "joint_outside_limits", 0.05),
        (with_prim(props.crate(), box("Lid", (1, 1, 1), collides=False)), "collider_gap", None),
        (stage(CUBE), "too_few_bodies", None),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_the_profile_names_each_fault(judge, scene, code, value):
    result = judge(scene, PROFILE).result
    record = result.check("prop.sanity")
    assert (result.verdict, record.evidence.code) == ("REJECT", code)
    assert value is None or observed(record) == pytest.approx(value)


def test_mass_range_applies_to_each_body(run_check):
    assert run_check(props.cabinet(), SANITY, mass_range_kg=[2, 9]).status == "PASS"
    record = run_check(props.cabinet(), SANITY, mass_range_kg=[3, 20])
    assert (record.status, record.evidence.measure.subject) == ("FAIL", "/Cabinet/Drawer")


def test_sanity_reads_a_joint_of_six_axes(run_check):
    scene = edited(hinged(), "PhysicsRevoluteJoint", "PhysicsJoint")
    assert run_check(scene, SANITY).status == "PASS"


@pytest.mark.parametrize(("side_m", "code"), [(0.3, "sunk"), (0.5, "hovering")])
def test_resting_is_judged_by_what_is_seen(simulated, side_m, code):
    record = simulated(props.crate(collider_side_m=side_m), "rests", **RESTS)
    assert (record.status, record.evidence.code) == ("FAIL", code)
    assert observed(record) == pytest.approx(0.05, abs=0.0005)


def test_a_drawer_rests_with_its_cabinet(simulated):
    record = simulated(props.cabinet(), "rests", **RESTS)
    assert (record.status, record.evidence.subjects) == ("PASS", 2)
    assert "floor lies 20 mm below" in assumed(record)


def test_a_prop_that_tips_over_fails(simulated):
    record = simulated(props.lamp(reach_m=0.35), "rests", **{**RESTS, "duration_s": 3})
    assert (record.status, record.evidence.code) == ("FAIL", "tipped")


@pytest.mark.parametrize(
    "line",
    [
        "point3f physics:centerOfMass = (0, 0, -5)",
        "float3 physics:diagonalInertia = (5e3, 5e3, 5e3)",
    ],
)
def test_an_impossible_mass_does_not_keep_a_prop_up(simulated, line):
    scene = edited(props.lamp(reach_m=0.35), "float physics:mass", f"{line}\nfloat physics:mass")
    record = simulated(scene, "rests", **RESTS)
    assert (record.status, record.evidence.code) == ("FAIL", "mass_invalid")
    assert record.evidence.faults[0].authored.property.endswith(line.split()[1])


@pytest.mark.parametrize(
    ("kind", "up_axis", "code"),
    [
        ("Capsule", "Z", "balance_unstable"),
        ("Capsule", "Y", None),
        ("Sphere", "Z", None),
        ("Cylinder", "Z", None),
    ],
)
def test_balancing_on_a_point_is_not_resting(simulated, kind, up_axis, code):
    sizes = "double radius = 0.03\ndouble height = 0.3"
    bottle = body("Link", shape(kind, "Shape", sizes, surface=SURFACE))
    record = simulated(stage(material("Surface", 0.6), bottle, up_axis=up_axis), "rests", **RESTS)
    assert (record.status, record.evidence.code) == ("UNKNOWN" if code else "PASS", code)


@pytest.mark.parametrize(
    ("collider", "status"),
    [
        (box("Solid", (0.01, 0.01, 0.01), at=(0, 0, 1)), "FAIL"),
        (shape("Plane", "Solid"), "FAIL"),
        (box("Solid", (1, 1, 1), at=(0, 0, 1)), "PASS"),
        (shape("Plane", "Solid", placed(at=(0, 0, 1.5))), "PASS"),
    ],
    ids=["speck", "distant plane", "box", "plane on top"],
)
def test_what_belongs_to_no_body_needs_a_collider_of_its_own(run_check, collider, status):
    shelf = box("Shelf", (1, 1, 1), at=(0, 0, 1), collides=False)
    scene = with_prim(props.crate(), f"{shelf}\n{collider}")
    assert run_check(scene, SANITY, max_collider_gap_m=0.01).status == status


def test_a_hidden_support_does_not_pass(simulated):
    hidden = 'token visibility = "invisible"'
    post = box("Post", (0.1, 0.1, 0.44), hidden, at=(0.35, 0, 0.22), surface="/Lamp/Steel")
    environment = {"ground": {"friction": 0.6}}
    scene = with_prim(props.lamp(reach_m=0.35), post)
    record = simulated(scene, "rests", **{**RESTS, "environment": environment})
    assert (record.status, record.evidence.code) == ("UNKNOWN", "body_supported")


def test_one_cause_gives_one_piece_of_advice(simulated, run_check):
    record = simulated(props.vase(has_collider=False), "rests", **RESTS)
    assert ["no collider" in fault.finding for fault in record.evidence.faults] == [True]
    ranges = {"size_range_m": [0.005, 3], "density_range_kg_m3": [5, 23000]}
    record = run_check(props.stool(meters_per_unit=1), "physics.model/sanity", **ranges)
    assert [fault.cause for fault in record.evidence.faults] == ["units"]


def test_a_prop_that_lands_on_its_own_ground_is_told_so(simulated):
    ground = box("Ground", (2, 2, 0.1), at=(0, 0, -0.05), surface="/Lamp/Steel")
    record = simulated(with_prim(props.lamp(reach_m=0.1), ground), "rests", **RESTS)
    assert (record.status, record.evidence.faults[0].fix) == ("FAIL", "Remove /Lamp/Ground.")


def test_a_prop_tied_to_the_world_does_not_pass(simulated):
    rail = joint("Prismatic", "Rail", (None, "/Lamp/Stand"), axis="Z")
    scene = with_prim(props.lamp(reach_m=0.1), rail)
    record = simulated(scene, "rests", **RESTS)
    assert (record.status, record.evidence.code) == ("FAIL", "body_tied")
    assert "/Lamp/Rail" in record.reason
    assert "override: {it: {environment: {free_base: true}}}" in record.reason
    freed = {**RESTS, "environment": {**ON_THE_FLOOR, "free_base": True}}
    assert simulated(scene, "rests", **freed).status == "PASS"


def test_a_ball_that_spins_on_the_spot_is_not_at_rest(simulated):
    spin = "vector3f physics:angularVelocity = (0, 0, 90)"
    ball = prim("Sphere", "Ball", "double radius = 0.1", schemas=["PhysicsCollisionAPI"])
    record = simulated(stage(body("Link", ball, spin)), "rests", **RESTS)
    assert (record.status, record.evidence.code) == ("FAIL", "not_settled")


def test_an_invisible_prop_cannot_be_seen_to_rest(simulated):
    scene = stage(body("Link", CUBE, 'token visibility = "invisible"'))
    assert simulated(scene, "rests", **RESTS).evidence.code == "geometry_absent"


def test_rests_needs_the_owners_floor(simulated):
    record = simulated(props.crate(), "rests", **{**RESTS, "environment": {}})
    assert (record.status, record.evidence.action) == ("ERROR", "fix_contract")


@pytest.mark.parametrize("up_axis", "YZ")
def test_the_owners_slope_and_gravity_replace_the_scenes(simulated, up_axis):
    block = body("Link", box("Shape", (0.1, 0.1, 0.1), surface=SURFACE))
    scene = stage(gravity(0), material("Surface", 0.1), block, up_axis=up_axis)
    environment = {"ground": {"friction": 0.3, "slope_deg": 30}, "gravity_m_s2": 3.7}
    record = simulated(
        scene, "displacement", body=LINK, max_m=0, duration_s=1, environment=environment
    )
    assert observed(record) == pytest.approx(3.7 * (0.5 - 0.2 * math.sqrt(0.75)) / 2, rel=0.005)


@pytest.mark.parametrize("effort", [{}, {"max_effort": 30}, {"max_effort": 1e5}])
def test_a_blocked_drawer_fails_however_hard_it_is_pulled(simulated, effort):
    assert simulated(props.cabinet(), "joint_sweep", **SWEEP, **effort).status == "PASS"
    record = simulated(props.cabinet(is_blocked=True), "joint_sweep", **SWEEP, **effort)
    assert record.status == "FAIL"
    assert observed(record) == pytest.approx(0.285 - 0.03, abs=0.001)


@pytest.mark.parametrize(("effort", "status"), [(0.9 * G, "FAIL"), (1.5 * G, "PASS")])
def test_a_passive_joint_must_move_within_the_effort(simulated, effort, status):
    scene = sliding(axis="Z", limits=(0, 0.3))
    assert simulated(scene, "joint_sweep", **SWEEP, max_effort=effort).status == status


@pytest.mark.parametrize(("torque", "status"), [(0, "FAIL"), (3, "FAIL"), (10, "PASS")])
def test_a_driven_joint_has_only_its_own_drive(simulated, torque, status):
    scene = hinged(limits=(-60, 60), drive={"stiffness": 20, "damping": 1, "maxForce": torque})
    assert simulated(scene, "joint_sweep", **SWEEP, max_effort=1000).status == status


@pytest.mark.parametrize("world", [{}, {"environment": {"gravity_m_s2": G}}])
def test_a_floating_arm_is_not_swept_in_free_fall(simulated, world):
    scene = hinged(
        "rel physics:body0 = </World/Base>",
        limits=(-60, 60),
        drive={"stiffness": 20, "damping": 1, "maxForce": 3},
        others=[body("Base", mass=50)],
    )
    record = simulated(scene, "joint_sweep", **SWEEP, **world)
    assert record.status == "FAIL"
    assert "fixes /World/Base" in assumed(record)


def test_a_short_range_is_not_lost_in_the_default_tolerance(simulated):
    scene = sliding("float newton:friction = 100", limits=(0, 0.004))
    assert simulated(scene, "joint_sweep", **SWEEP, max_effort=5).status == "FAIL"


def test_an_unlimited_hinge_is_turned_round_and_an_unlimited_slide_is_unknown(simulated):
    record = simulated(hinged(), "joint_sweep", **SWEEP)
    assert record.status == "PASS"
    assert "-162° and 162°" in record.evidence.proves
    assert simulated(sliding(), "joint_sweep", **SWEEP).evidence.code == "joint_unlimited"


def test_a_motor_sweeps_its_loop_and_holds_the_loops_other_joints(simulated):
    scene = machines.crank_slider(2)
    assert simulated(scene, "joint_sweep", joint="/World/Motor", duration_s=2).status == "PASS"
    record = simulated(scene, "joint_sweep", joint="/World/WristPin", duration_s=2, max_effort=0.1)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "joint_coupled")


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        (
            "double[] mjc:gainPrm = [900]\n"
            'double[] mjc:biasPrm = [0, -900, -30]\ntoken mjc:biasType = "affine"',
            "PASS",
        ),
        ("double mjc:ctrlRange:min = -9\ndouble mjc:ctrlRange:max = 9", "PASS"),
        ("double mjc:ctrlRange:min = -2\ndouble mjc:ctrlRange:max = 2", "FAIL"),
    ],
    ids=["servo", "motor", "weak motor"],
)
def test_a_converted_actuator_sweeps_its_joint(simulated, lines, status):
    actuator = prim("MjcActuator", "Motor", f"rel mjc:target = <{JOINT}>", lines)
    scene = hinged(limits=(-60, 60), others=[actuator])
    assert simulated(scene, "joint_sweep", **SWEEP).status == status
