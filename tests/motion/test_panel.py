import pytest

from acceptance_pipeline import evaluate
from acceptance_pipeline.fixtures.example import FOLDER
from acceptance_pipeline.fixtures.panel import panel_scene


@pytest.fixture
def panel(deliver, tmp_path):
    def run(variant, contract="panel"):
        path = FOLDER / "contracts" / f"{contract}.yaml"
        return evaluate(deliver(panel_scene(variant)), path, out=tmp_path / "evidence").result

    return run


@pytest.mark.parametrize(
    ("variant", "contract"),
    [
        ("correct", "panel"),
        ("correct", "panel-half-second"),
        ("rescaled", "panel"),
        ("clock-changed", "panel-time-codes"),
        ("wrong-midpoint", "panel-endpoints"),
        ("excursion", "panel"),
    ],
)
def test_accepted(panel, variant, contract):
    assert panel(variant, contract).verdict == "ACCEPT_FOR_USE"


def test_a_changed_clock_is_rejected_and_leaves_the_positions_unknown(panel):
    result = panel("clock-changed")
    assert result.verdict == "REJECT"
    assert result.check("clock").evidence.measure.observed == pytest.approx(0.083, abs=5e-4)
    assert result.check("positions").status == "UNKNOWN"


@pytest.mark.parametrize(
    ("variant", "contract", "error_m", "at_s"),
    [
        ("padded-range", "panel", 0.5, 1),
        ("wrong-midpoint", "panel", 0.3, 1),
        ("excursion", "panel-half-second", 0.65, 0.5),
    ],
)
def test_rejected_by_position(panel, variant, contract, error_m, at_s):
    result = panel(variant, contract)
    positions = result.check("positions")
    assert (result.verdict, result.check("clock").status) == ("REJECT", "PASS")
    assert positions.evidence.measure.observed == pytest.approx(error_m)
    assert positions.evidence.measure.at_s == at_s
    assert positions.reason == (
        f"/World/Panel is {error_m * 1000:g} mm off at {at_s} s; the limit is 1 mm."
    )
