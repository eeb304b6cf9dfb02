"""The reference ramp, against rigid Coulomb friction, and the ways to cheat on it."""

import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from acceptance_pipeline.fixtures.ramp import DOWNHILL, ramp
from acceptance_pipeline.fixtures.rigid_parts import joint, material
from tests.physics.scenes import (
    BLOCK,
    HOLDS,
    G,
    assumed,
    edited,
    entry,
    observed,
    per_run,
    with_prim,
)

DISPLACEMENT = "physics.simulation/displacement"
MASS = "float physics:mass = 1"
BINDING = "rel material:binding:physics = </World/Contact>"


def coulomb_m(friction):
    slope = math.radians(20)
    return G * (math.sin(slope) - friction * math.cos(slope)) / 2


def with_block_binding(scene, binding):
    return binding.join(scene.rsplit(BINDING, 1))


def test_low_friction_slides_as_coulomb_says(run_check):
    record = run_check(ramp(0.15), DISPLACEMENT, **HOLDS)
    assert record.status == "FAIL"
    assert per_run(record) == pytest.approx([0.98723, 0.98673], abs=1e-5)
    assert observed(record) == pytest.approx(coulomb_m(0.15), abs=0.0011)
    assert record.evidence.observations["spread"] == pytest.approx(0.0005, abs=1e-5)
    assert "987 mm" in record.reason


def test_high_friction_holds(run_check):
    record = run_check(ramp(0.65), DISPLACEMENT, **HOLDS)
    assert record.status == "PASS"
    assert per_run(record) == pytest.approx([0.001064, 0.001045], abs=1e-6)
    assert "1 and 0.5 ms" in record.evidence.proves
    attributes = {assumption.attribute for assumption in record.evidence.assumptions}
    assert attributes >= {f"{BLOCK}.physics:mass", "/World/Contact.physics:dynamicFriction"}


def test_timesteps_that_disagree_are_each_named(run_check):
    record = run_check(ramp(0.3623), DISPLACEMENT, **HOLDS)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "timesteps_disagree")
    assert "1 ms fails" in record.reason
    assert "0.5 ms passes" in record.reason


def test_unequal_frictions_are_averaged(simulated):
    scene = with_prim(ramp(0.15), material("Rubber", 0.5))
    scene = with_block_binding(scene, BINDING.replace("Contact", "Rubber"))
    record = simulated(scene, "displacement", **HOLDS)
    assert observed(record) == pytest.approx(coulomb_m(0.325), abs=0.002)


def test_static_and_dynamic_friction_are_both_judged(simulated):
    record = simulated(ramp(0.15, static_friction=0.65), "displacement", **HOLDS)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "friction_decides")
    assert "static friction passes" in record.reason
    record = simulated(ramp(0.5, static_friction=0.65), "displacement", **HOLDS)
    assert (record.status, len(per_run(record))) == ("PASS", 2)


@pytest.mark.parametrize("binding", ["", BINDING.replace("Contact", "Gone")])
def test_losing_the_material_does_not_pass(simulated, binding):
    record = simulated(with_block_binding(ramp(0.15), binding), "displacement", **HOLDS)
    assert record.status == "UNKNOWN"
    assert max(per_run(record)) == pytest.approx(coulomb_m(0.075), abs=0.002)
    assert f"not authored on {BLOCK}" in assumed(record)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bool physics:kinematicEnabled = 1", "kinematic"),
        ("bool physics:rigidBodyEnabled = 0", "disabled"),
        ("uniform bool physics:startsAsleep = 1", "asleep"),
        ("bool physics:kinematicEnabled.timeSamples = {0: 1}", "animated"),
        ("int physxRigidBody:lockedPosAxis = 7", "lockedPosAxis"),
    ],
)
def test_a_body_that_cannot_slide_proves_nothing(simulated, line, cause):
    record = simulated(edited(ramp(0.15), MASS, f"{MASS}\n{line}"), "displacement", **HOLDS)
    assert record.status == "UNKNOWN"
    assert BLOCK in record.reason
    assert cause in record.reason


@pytest.mark.parametrize(
    "bolt",
    [
        joint("Fixed", "Bolt", (None, BLOCK)),
        joint("Fixed", "Bolt", (BLOCK, "/World/Ramp")),
        joint("Fixed", "Bolt", (None, BLOCK), "uniform bool physics:excludeFromArticulation = 1"),
    ],
    ids=["world", "ramp", "excluded"],
)
def test_a_bolted_body_proves_nothing(simulated, bolt):
    record = simulated(with_prim(ramp(0.15), bolt), "displacement", **HOLDS)
    assert record.status == "UNKNOWN"
    assert "fixed to the world" in record.reason


def test_a_negative_mass_is_not_replaced(simulated):
    record = simulated(ramp(0.65, mass_kg=-1), "displacement", **HOLDS)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "mass_invalid")


def test_an_absent_body_fails_and_a_plain_prim_is_unknown(simulated):
    absent = simulated(ramp(0.65), "displacement", **{**HOLDS, "body": "/World/Blok"})
    assert absent.status == "FAIL"
    plain = simulated(ramp(0.65), "displacement", **{**HOLDS, "body": "/World/Ramp"})
    assert plain.status == "UNKNOWN"
    assert BLOCK in plain.reason


def test_displacement_counts_every_step_and_final_position_only_the_last(judge):
    uphill = tuple(-part for part in DOWNHILL)
    scene = edited(ramp(0), MASS, f"{MASS}\nvector3f physics:velocity = {uphill}")
    slowing = 2 * coulomb_m(0)
    shared = {"body": BLOCK, "duration_s": round(2 / slowing, 3)}
    final = "physics.simulation/final_position"
    checks = [
        entry(DISPLACEMENT, "away", max_m=0.01, **shared),
        entry(final, "back", world_m=[0.0171, 0, 0.0471], tolerance_m=0.005, **shared),
        entry(final, "elsewhere", world_m=[0.0171, 1, 0.0471], tolerance_m=0.005, **shared),
    ]
    evidence = judge(scene, {"checks": checks})
    away, back, elsewhere = map(evidence.result.check, ("away", "back", "elsewhere"))
    assert (away.status, back.status, elsewhere.status) == ("FAIL", "PASS", "FAIL")
    assert observed(away) == pytest.approx(1 / (2 * slowing), abs=0.001)
    assert observed(elsewhere) == pytest.approx(1, abs=0.001)
    assert len(list((evidence.folder / "simulation").iterdir())) == 2, "the checks share runs"


@pytest.mark.parametrize(
    ("solver", "drift_m", "status"),
    [({}, 0.000875, "FAIL"), ({"impratio": 100}, 0.00000875, "PASS")],
)
def test_creep_comes_from_the_solver(simulated, solver, drift_m, status):
    window = {"window_s": 1, "max_drift_m": 5e-5, "duration_s": 2, "timesteps_s": [0.002]}
    record = simulated(ramp(0.65), "settles", body=BLOCK, solver=solver, **window)
    assert record.status == status
    assert observed(record) == pytest.approx(drift_m, rel=0.001)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    friction=st.sampled_from([0.1, 0.3, 0.45, 0.8]),
    meters_per_unit=st.sampled_from([0.001, 0.01, 0.0254, 1, 10]),
    up_axis=st.sampled_from("YZ"),
)
def test_units_and_up_axis_change_no_verdict(simulated, friction, meters_per_unit, up_axis):
    task = {"body": BLOCK, "max_m": 0.01, "duration_s": 0.5}
    scene = ramp(friction, meters_per_unit=meters_per_unit, up_axis=up_axis)
    record = simulated(scene, "displacement", **task)
    assert record.status == ("PASS" if friction > math.tan(math.radians(20)) else "FAIL")
    assert observed(record) == pytest.approx(max(coulomb_m(friction), 0) / 4, abs=0.0015)
