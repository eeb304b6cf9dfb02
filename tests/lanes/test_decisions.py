import json

import pytest

from acceptance_pipeline import UsageError
from acceptance_pipeline.evaluation import evaluator
from acceptance_pipeline.lanes import scan
from acceptance_pipeline.lanes.decisions import request_again, sign, waive
from acceptance_pipeline.store.settings import Settings
from tests.examples import BAD, CLOCK_CONTRACT, FAULTS, GOOD, acting


def grant(office, check, name="panel/a"):
    waive(office.home, office.ledger(name), check, "the owner", "Good enough for the preview.")
    office.work()
    return office.outbox(name).result


def test_a_waiver_accepts_one_revision_and_leaves_the_measurement(office):
    office.contract("panel")
    office.drop("panel/a", BAD)
    office.work()
    result = grant(office, "positions")
    assert (result.verdict, result.decision) == ("REJECT", "ACCEPTED_WITH_WAIVER")
    assert result.check("positions").status == "FAIL"
    assert "Good enough for the preview." in office.outbox("panel/a").report.read_text()
    assert [len(row.waivers) for row in office.history("panel/a")] == [0, 1]
    for text in (GOOD, BAD):
        office.drop("panel/a", text)
        office.work()
    assert office.outbox("panel/a").result.decision is None


def test_an_upgrade_that_only_adds_advice_to_the_default_rules_keeps_a_waiver(office, monkeypatch):
    office.drop("other/a", GOOD.replace('defaultPrim = "World"', ""))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(evaluator, "ADVISORY_BESIDE", {})
        earlier_release.setattr(scan, "checker_version", lambda: "0.0.1")
        office.work()
        for record in office.outbox("other/a").result.checks:
            if record.stands_in_the_way:
                grant(office, record.id, "other/a")
    assert office.work() == []
    assert office.outbox("other/a").result.outcome == "ACCEPTED_WITH_WAIVER"


def test_an_upgrade_that_corrects_a_profile_judges_again(office, monkeypatch):
    office.drop("other/a", GOOD)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(evaluator, "default_profile", lambda *_: "asset-health")
        earlier_release.setattr(scan, "checker_version", lambda: "0.0.1")
        office.work()
    assert office.work() == ["a"]


def test_a_delivery_cannot_waive_for_itself(office):
    office.contract("panel", {"use_delivered_contract": True})
    contract = {"checks": [acting("a", "fail")], "waivers": [{"check": "a"}]}
    office.drop("panel/a", {"contract.json": json.dumps(contract)})
    office.work()
    assert not office.outbox("panel/a").result.accepted


def test_what_can_and_cannot_be_waived(office):
    office.configure(allow_packs=FAULTS)
    checks = [acting(act, act) for act in ("pass", "fail", "raise")]
    office.contract("panel", {"checks": checks})
    office.drop("panel/a", GOOD)
    office.work()
    for check, named in [("raise", "cannot be"), ("pass", "not in the way"), ("fial", "mean fail")]:
        with pytest.raises(UsageError, match=named):
            grant(office, check)
    assert grant(office, "fail").decision is None  # the ERROR still stands in the way
    office.drop("panel/a", BAD)
    office.scan()
    with pytest.raises(UsageError, match="no verdict yet"):
        grant(office, "fail")


def test_again_redoes_only_errors_and_what_had_other_limits(office):
    office.configure(allow_packs=FAULTS)
    office.contract("panel", {"checks": [acting("it")]})
    office.drop("panel/fine", {"behave.txt": "fail"})
    office.drop("panel/broken", {"behave.txt": "raise"})
    office.work()
    request_again(office.home)
    assert office.work() == ["broken"]
    office.configure(allow_packs=FAULTS, limits={"max_prims": Settings().limits.max_prims + 1})
    request_again(office.home)
    assert office.work() == ["broken", "fine"]
    assert [row.attempt for row in office.history("panel/broken")] == [1, 2, 3]


@pytest.mark.parametrize("settle_s", [0, 3600])
@pytest.mark.parametrize("changed", ["bytes", "contract"])
def test_a_verdict_that_is_out_of_date_cannot_be_waived(office, changed, settle_s):
    office.contract("panel")
    office.drop("panel/a", BAD)
    office.work()
    office.configure(settle_s=settle_s)
    if changed == "bytes":
        office.drop("panel/a", BAD + "\n")
    else:
        office.contract("panel", CLOCK_CONTRACT)
    with pytest.raises(UsageError, match="no verdict yet"):
        grant(office, "positions")


BRIEF = {
    "requirements": [
        {"id": "timing", "text": "It takes two seconds.", "checks": ["clock"]},
        {"id": "look", "text": "It looks heavy.", "review": True},
    ],
    **CLOCK_CONTRACT,
}


def test_a_signature_holds_for_one_revision_under_one_contract(office):
    office.contract("panel", BRIEF)
    office.drop("panel/a", GOOD)
    office.work()
    assert office.outbox("panel/a").verdict == "INSUFFICIENT_EVIDENCE"
    done = office.command("sign", "panel/a", "--requirement", "look", "--by", "Ada")
    assert done.stdout.splitlines() == ["Signed look for revision 1 of panel/a.", "ACCEPT_FOR_USE"]
    assert office.outbox("panel/a").result.requirements[1].signature.by == "Ada"
    assert [len(row.signatures) for row in office.history("panel/a")] == [0, 1]
    with pytest.raises(UsageError, match="Ada has signed look already"):
        sign(office.home, office.ledger("panel/a"), "look", "Bo")
    office.contract("panel", {**BRIEF, "id": "stricter"})
    office.work()
    assert office.outbox("panel/a").verdict == "INSUFFICIENT_EVIDENCE"
    office.contract("panel", BRIEF)
    office.drop("panel/a", GOOD + "\n")
    with pytest.raises(UsageError, match="no verdict yet"):
        sign(office.home, office.ledger("panel/a"), "look", "Ada")
    office.work()
    assert office.outbox("panel/a").verdict == "INSUFFICIENT_EVIDENCE"


def test_a_signature_never_overrules_a_failed_check(office):
    office.configure(allow_packs=FAULTS)
    rows = [
        {"id": "measured", "text": "It holds.", "checks": ["it"]},
        {"id": "both", "text": "It holds, and looks it.", "checks": ["it"], "review": True},
    ]
    office.contract("panel", {"requirements": rows, "checks": [acting("it", "fail")]})
    office.drop("panel/a", GOOD)
    office.work()
    for requirement, said in [("measured", "never overrules"), ("bth", "can be signed: both")]:
        with pytest.raises(UsageError, match=said):
            sign(office.home, office.ledger("panel/a"), requirement, "Ada")
    sign(office.home, office.ledger("panel/a"), "both", "Ada")
    office.work()
    assert office.outbox("panel/a").result.outcome == "REJECT"
