import pytest

from tests.rules.scenes import CLOCK, STAGE, prim, scene, translated

AUDIT = "scene.audit/authored_motion"
SLIDES = translated(".timeSamples = {0: (0, 0, 0), 12: (1, 0, 0)}")
SPLINE = """double xformOp:rotateZ.spline = {0: 0; post linear, 24: 90; post held,}
uniform token[] xformOpOrder = ["xformOp:rotateZ"]"""


def cube(transform, clock=CLOCK):
    return scene(prim("Cube", "Box", transform), metadata=f"{STAGE}\n{clock}")


def test_keys_range_ends_and_midpoints_are_sampled(run_check):
    record = run_check(cube(SLIDES), AUDIT, max_samples_per_prim=5, max_total_samples=5)
    assert (record.status, record.evidence.subjects) == ("PASS", 1)
    assert record.evidence.observations["samples"] == len([0, 6, 12, 18, 24])


@pytest.mark.parametrize("budget", ["max_samples_per_prim", "max_total_samples"])
def test_past_a_budget_nothing_is_claimed(run_check, budget):
    record = run_check(cube(SLIDES), AUDIT, **{budget: 4})
    assert record.status == "UNKNOWN"
    assert budget in record.reason


@pytest.mark.parametrize("clock", [CLOCK, ""])
@pytest.mark.parametrize(
    "value", [" = (nan, 0, 0)", ".timeSamples = {0: (0, 0, 0), 24: (1, 0, 0), 99: (inf, 0, 0)}"]
)
def test_a_transform_that_is_not_finite_fails_moving_or_still(run_check, value, clock):
    record = run_check(cube(translated(value), clock), AUDIT)
    assert record.status == "FAIL"
    assert "/World/Box" in record.reason


@pytest.mark.parametrize("transform", [SLIDES, SPLINE])
def test_animation_needs_a_clock(run_check, transform):
    assert run_check(cube(transform, clock=""), AUDIT).status == "UNKNOWN"


def test_a_still_scene_has_nothing_to_assess(run_check):
    assert run_check(cube(translated(" = (1, 0, 0)"), clock=""), AUDIT).nothing_to_assess


def test_an_op_without_its_attribute_is_a_warning(run_check):
    record = run_check(cube('uniform token[] xformOpOrder = ["xformOp:scale"]'), AUDIT)
    assert record.status == "PASS"
    assert "xformOp:scale" in record.reason
