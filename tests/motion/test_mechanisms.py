import pytest

from acceptance_pipeline import evaluate
from acceptance_pipeline.fixtures import mechanisms, panel

DELIVERIES = {
    f"{lane.name}/{delivery.name}": (lane, delivery)
    for lane in (*mechanisms.LANES, *panel.LANES)
    for delivery in lane.deliveries
}


@pytest.fixture
def result_of(deliver, tmp_path):
    def run(name):
        lane, delivery = DELIVERIES[name]
        delivery.write(folder := deliver({}))
        return evaluate(folder, lane.contract, out=tmp_path / "evidence").result

    return run


@pytest.mark.parametrize("name", DELIVERIES)
def test_each_example_gets_its_verdict(result_of, name):
    assert result_of(name).verdict == DELIVERIES[name][1].expected


def test_the_wrapped_angle_pulls_the_rod_a_diameter_off_the_pin(result_of):
    result = result_of("crank-slider/wrapped-angle")
    pin = result.check("crank-pin").evidence.measure
    assert pin.observed == pytest.approx(0.07, rel=0.02)
    assert 90 / 24 < pin.at_s < 91 / 24
    assert result.check("slider-pin").status == "PASS"
    assert result.check("one-turn").evidence.measure.observed == pytest.approx(0, abs=1e-9)
