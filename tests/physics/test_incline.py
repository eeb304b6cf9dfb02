import pytest

from acceptance_pipeline.fixtures.ramp import ramp
from tests.physics.scenes import edited, observed

INCLINE = "physics.incline-worker/displacement"
TASK = {
    "dt_s": 0.002,
    "duration_s": 1,
    "timeout_s": 30,
    "maximum_displacement_m": 0.01,
    "require_measured_parameters": False,
}


@pytest.mark.parametrize(
    ("friction", "status", "slide_m"), [(0.15, "FAIL", 0.988209), (0.65, "PASS", 0.00101568)]
)
def test_the_fixed_ramp_is_judged(run_check, friction, status, slide_m):
    record = run_check(ramp(friction, mass_kg=3), INCLINE, **TASK)
    assert (record.status, observed(record)) == (status, pytest.approx(slide_m, rel=1e-4))


@pytest.mark.parametrize(
    "scene",
    [
        edited(ramp(0.65), 'def Cube "Ramp"', 'def Cube "Extra"\n{\n}\ndef Cube "Ramp"'),
        edited(ramp(0.65), "(0.0, 20.0, 0.0)", "(0.0, 10.0, 0.0)"),
        edited(ramp(0.65), "= 9.81", "= 1"),
        edited(
            ramp(0.15), "physics:mass = 1", "physics:mass = 1\nbool physics:kinematicEnabled = 1"
        ),
        ramp(0.15, static_friction=0.65),
        ramp(3),
        ramp(0.65, mass_kg=101),
        ramp(0.65, mass_kg=-1),
        ramp(0.65, meters_per_unit=0.01),
    ],
    ids=range(9),
)
def test_any_other_scene_is_pointed_to_the_general_check(run_check, scene):
    record = run_check(scene, INCLINE, **TASK)
    assert record.status == "UNKNOWN"
    assert "physics.simulation" in record.reason


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"require_measured_parameters": True}, "UNKNOWN"),
        ({"dt_s": 0.003}, "ERROR"),
        ({"dt_s": 0.0001, "duration_s": 2}, "ERROR"),
        ({"dt_s": 0.0001, "timeout_s": 0.001}, "ERROR"),
    ],
)
def test_its_other_rules_are_kept(run_check, change, status):
    assert run_check(ramp(0.65), INCLINE, **{**TASK, **change}).status == status
