import pytest

from acceptance_pipeline import Status, Verdict
from tests.evaluation.scenes import cube, height, world

SCENE = world(cube("Leaf"))
TALL = {"id": "tall", "text": "It is 1 m tall.", "checks": ["height"]}


def contract(*requirements, size_m=1, **more):
    return {"checks": [height("/World/Leaf", size_m)], "requirements": requirements, **more}


def test_a_covered_brief_is_accepted(judge):
    result = judge(SCENE, contract(TALL)).result
    assert result.verdict is Verdict.ACCEPT
    assert [(row.id, row.status) for row in result.requirements] == [("tall", Status.PASS)]


def test_a_requirement_fails_with_its_check(judge):
    result = judge(SCENE, contract(TALL, size_m=2)).result
    assert result.verdict is Verdict.REJECT
    assert result.requirements[0].status is Status.FAIL


@pytest.mark.parametrize("more", [{}, {"review": True}, {"review": True, "checks": ["height"]}])
def test_what_no_check_settles_is_never_silently_met(judge, more):
    result = judge(SCENE, contract(TALL, {"id": "look", "text": "It looks old.", **more})).result
    assert result.verdict is Verdict.INSUFFICIENT
    (fault,) = result.check("core.requirements").evidence.faults
    assert fault.subject == "look"
    assert "acceptance sign" in fault.fix


def test_a_skipped_check_covers_nothing(judge):
    skipped = {**height("/World/Leaf", check_id="other"), "when": {"name": "lamp"}}
    asked = contract({**TALL, "checks": ["other"]})
    result = judge(SCENE, {**asked, "checks": [*asked["checks"], skipped]}).result
    assert result.verdict is Verdict.INSUFFICIENT
    assert any(sentence.startswith("other was not run") for sentence in result.coverage.unchecked)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        (contract({**TALL, "checks": ["hieght"]}), "Did you mean height"),
        (contract({**TALL, "id": "R1"}), "only a-z"),
        (contract(TALL, TALL), "used twice"),
        (contract(TALL, advisory=["height"], include=["usd-delivery-baseline"]), "does not gate"),
    ],
)
def test_a_requirement_must_name_gating_checks(judge, asked, words):
    result = judge(SCENE, asked).result
    assert result.verdict is Verdict.ERROR
    assert words in result.summary()


def test_a_requirement_names_those_of_its_checks_that_did_not_apply(judge):
    skipped = {**height("/World/Leaf", check_id="other"), "when": {"name": "lamp"}}
    asked = contract({**TALL, "checks": ["height", "other"]})
    result = judge(SCENE, {**asked, "checks": [*asked["checks"], skipped]}).result
    assert result.requirements[0].reason == "height passed. other did not apply to this delivery."
