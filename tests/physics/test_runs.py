"""What a run records, and how it ends when it cannot be trusted."""

import mujoco
import numpy as np
import pytest

from acceptance_pipeline.fixtures.ramp import ramp
from acceptance_pipeline.fixtures.rigid_parts import body, gravity, prim, stage
from tests.physics.scenes import BLOCK, CUBE, HOLDS, LINK, G, assumed, edited, observed, sliding

FALL = {"body": LINK, "max_m": 10, "duration_s": 0.1}


def test_each_row_is_the_state_after_that_many_steps(body_path):
    heights_m = body_path(stage(gravity(), body("Link", CUBE, mass=1)), 2)[:, 2]
    steps = np.arange(2001)
    assert heights_m == pytest.approx(-G * 0.001**2 * steps * (steps + 1) / 2, rel=1e-6)


def test_the_attached_model_gives_the_trace_again(evidence_of):
    evidence = evidence_of(ramp(0.15), "displacement", **HOLDS)
    [path] = evidence.folder.glob("simulation/*/model.xml")
    model = mujoco.MjModel.from_xml_string(path.read_text())
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 1000)
    last = evidence.table("simulation_traces").select("x_m", "y_m", "z_m").row(-1)
    assert data.qpos[:3] == pytest.approx(last, abs=2e-3)


def test_readback_is_the_scenes_in_si_and_the_same_in_each_run(evidence_of, readbacks):
    scene = ramp(0.5, static_friction=0.75, meters_per_unit=0.01)
    dynamic, static = readbacks(evidence_of(scene, "displacement", **HOLDS))
    assert dynamic.values == static.values
    assert (dynamic.run_friction[BLOCK], static.run_friction[BLOCK]) == (0.5, 0.75)
    assert dynamic.colliders == ("/World/Ramp", BLOCK)
    values = {(value.prim, value.quantity): value for value in dynamic.values}
    assert len(values) == len(dynamic.values)
    assert values["/World/Physics", "gravity"].value == pytest.approx((0, 0, -G))
    assert values[BLOCK, "box_size"].value == pytest.approx((0.2, 0.2, 0.1))
    assert values[BLOCK, "static_friction"].attributes == ("/World/Contact.physics:staticFriction",)
    assert values[BLOCK, "mass"].authored
    assert not values[BLOCK, "restitution"].authored


def test_only_watched_bodies_are_kept(evidence_of):
    scene = stage(body("Link", CUBE), body("Other", CUBE, at=(1, 0, 0)))
    evidence = evidence_of(scene, "displacement", **FALL)
    assert set(evidence.table("simulation_traces")["body"]) == {LINK}
    record = evidence.result.check("it")
    assert len(record.evidence.observations["runs"]) == 1, "no collider touches"
    assert "No gravity is authored" in assumed(record)
    assert "default density" in assumed(record)


def test_divergence_is_an_error_and_leaves_no_log(simulated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = stage(body("Link", CUBE, "vector3f physics:velocity = (1e12, 0, 0)"))
    record = simulated(scene, "displacement", **FALL)
    assert (record.status, record.evidence.code) == ("ERROR", "simulation_diverged")
    assert not list(tmp_path.rglob("MUJOCO_LOG.TXT"))


def test_a_timeout_is_an_error(simulated):
    record = simulated(ramp(0.65), "displacement", **HOLDS, timeout_s=1e-4)
    assert (record.status, record.evidence.code) == ("ERROR", "timeout")


def test_too_many_steps_are_refused_before_the_run(simulated):
    record = simulated(ramp(0.65), "displacement", **{**HOLDS, "duration_s": 1e9})
    assert record.status == "ERROR"
    assert "max_simulation_steps" in record.reason


@pytest.mark.parametrize(
    "parameters",
    [
        {"timesteps_s": [0.001, 0.001]},
        {"timesteps_s": [2]},
        {"solver": {"solref": [0.02, -1]}},
        {"environment": {"drop_height_m": 1}},
        {"direction": [0, 0, 0]},
    ],
)
def test_senseless_settings_are_the_contracts_error(simulated, parameters):
    record = simulated(ramp(0.65), "displacement", **{**HOLDS, **parameters})
    assert (record.status, record.evidence.action) == ("ERROR", "fix_contract")


@pytest.mark.parametrize(
    ("check", "parameters"),
    [
        ("displacement", {"body": LINK, "max_m": 1}),
        ("final_position", {"body": LINK, "world_m": [0, 0, 0], "tolerance_m": 1}),
        ("settles", {"body": LINK, "window_s": 0.5, "max_drift_m": 1}),
        ("joint_final", {"joint": LINK, "expected_m": 0, "tolerance_m": 1}),
        ("stroke", {"joint": LINK, "min_travel_m": 1}),
        ("joint_sweep", {"joint": LINK}),
    ],
)
def test_a_scene_with_no_body_is_unknown(simulated, check, parameters):
    record = simulated(stage(prim("Cube", "Link")), check, duration_s=1, **parameters)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "no_rigid_body")


def test_unstated_units_are_not_guessed(simulated):
    record = simulated(edited(ramp(0.65), "metersPerUnit = 1", ""), "displacement", **HOLDS)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "units_absent")


def test_a_load_accelerates_its_body(simulated):
    loads = [{"body": LINK, "force_n": [3, 0, 0]}, {"body": LINK, "force_n": [5, 0, 0]}]
    record = simulated(sliding(mass=2), "displacement", **{**FALL, "duration_s": 1}, loads=loads)
    assert observed(record) == pytest.approx(8 / 2 / 2, rel=0.002)


def test_a_load_cannot_be_dodged_by_making_its_body_kinematic(simulated):
    tool = body("Tool", "bool physics:kinematicEnabled = 1", mass=1)
    loads = [{"body": "/World/Tool", "force_n": [3, 0, 0]}]
    record = simulated(sliding(others=[tool]), "displacement", **FALL, loads=loads)
    assert record.status == "UNKNOWN"
    assert "/World/Tool is kinematic" in record.reason


@pytest.mark.parametrize("integrator", ["euler", "rk4", "implicit"])
def test_the_solver_options_reach_the_engine(evidence_of, integrator):
    solver = {"integrator": integrator, "cone": "pyramidal", "solimp": [0.8, 0.9, 0.01]}
    evidence = evidence_of(ramp(0.65), "displacement", **HOLDS, solver=solver)
    [path] = evidence.folder.glob("simulation/*/model.xml")
    model = mujoco.MjModel.from_xml_string(path.read_text())
    assert mujoco.mjtIntegrator(model.opt.integrator).name == f"mjINT_{integrator.upper()}"
    assert model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL
    assert model.geom_solimp[0] == pytest.approx([0.8, 0.9, 0.01, 0.5, 2])
