import pytest

from acceptance_pipeline import evaluate
from acceptance_pipeline.fixtures.character import LANES, character_scene


@pytest.fixture
def faults(deliver, tmp_path):
    def of(variant):
        delivery = deliver(character_scene(variant))
        result = evaluate(delivery, LANES[0].contract, out=tmp_path / "out").result
        failing = (record for record in result.checks if record.stands_in_the_way)
        return {record.id: record.evidence.faults for record in failing}

    return of


def test_the_good_walk_has_no_fault(faults):
    assert faults("walks") == {}


def test_each_slide_names_its_foot_and_its_frames(faults):
    ((name, slides),) = faults("slides").items()
    assert name == "planted"
    assert {slide.subject for slide in slides} == {"/World/Walker/Bones/footL"}
    assert sorted(slide.interval_s for slide in slides) == [(0, 0.5), (1, 1.5)]
    assert slides[0].observed == pytest.approx(0.12, abs=1e-5)
    assert slides[0].direction == pytest.approx((-1, 0, 0))


def test_a_sunken_foot_is_told_to_rise(faults):
    ((name, (fault, again)),) = faults("sinks").items()
    assert name == "on-the-floor"
    assert (fault.subject, fault.other) == ("/World/Walker/Body", "/World/Floor")
    assert fault.observed == pytest.approx(0.04, abs=1e-5)
    assert {fault.frame, again.frame} == {6, 30}
    assert fault.direction == pytest.approx((0, 0, 1))
