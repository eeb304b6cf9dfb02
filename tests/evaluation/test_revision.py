import re
import shutil

import pytest

from acceptance_pipeline import evaluate
from acceptance_pipeline.contract.documents import read_document
from acceptance_pipeline.evaluation.comparison import compare
from acceptance_pipeline.evaluation.revision import failures_in, revision_outcome
from acceptance_pipeline.fixtures import machines, ramp
from acceptance_pipeline.fixtures.rigid_parts import box
from acceptance_pipeline.lanes.decisions import waive
from acceptance_pipeline.lanes.lookup import find_evidence
from tests.physics.scenes import JOINT, edited, entry, hinged

CONTRACT = ramp.LANES[0].contract
SLIDES, HOLDS = ramp.ramp(0.15), ramp.ramp(0.65)


def with_rows(attributes):
    contract = read_document(CONTRACT, 10_000)
    rows = [{"attribute": each, "value": 0.65, "basis": "measured"} for each in attributes]
    parameters = {"parameters": rows}
    provenance = {"pack": "physics.provenance", "check": "parameters", "parameters": parameters}
    return {**contract, "checks": [*contract["checks"], provenance]}


@pytest.fixture
def redeliver(office):
    office.contract("ramp", CONTRACT)

    def run(text=None):
        if text:
            office.drop("ramp/block", text)
        office.work()
        return office.outbox("ramp/block").result

    return run


def test_a_failure_stays_failed_until_the_owner_vouches_for_the_new_friction(office, redeliver):
    failed = redeliver(SLIDES)
    assert failed.verdict == "REJECT"
    for text in (HOLDS, HOLDS + "# once more\n"):
        result = redeliver(text)
        assert (result.verdict, result.check("holds").status) == ("INSUFFICIENT_EVIDENCE", "PASS")
        record = result.check("core.revision")
        assert "from 0.15 to 0.65" in record.reason
        assert failed.runtime.origin.evaluation in record.reason
    attributes = record.evidence.observations["attributes"]
    office.contract("ramp", with_rows(attributes[1:]))
    assert redeliver().verdict == "INSUFFICIENT_EVIDENCE"
    office.contract("ramp", with_rows(attributes))
    accepted = redeliver()
    assert (accepted.verdict, accepted.check("core.revision").status) == ("ACCEPT_FOR_USE", "PASS")
    assumed = {each.attribute for each in accepted.check("holds").evidence.assumptions}
    assert not assumed & set(attributes)
    assert re.search(r"987(\.\d+)? mm", office.history("ramp/block")[0].reason)
    comparison = compare(find_evidence(office.home, "ramp/block@1"), office.outbox("ramp/block"))
    assert {change.what for change in comparison.physics} == {"static friction", "dynamic friction"}


def test_a_waiver_clears_it_for_one_revision(office, redeliver):
    redeliver(SLIDES)
    redeliver(HOLDS)
    waive(office.home, office.ledger("ramp/block"), "core.revision", "the owner", "Rubber now.")
    assert redeliver().accepted
    assert not redeliver(HOLDS + "\n").accepted


def test_removing_the_failed_evidence_does_not_clear_it(office, redeliver):
    redeliver(SLIDES)
    shutil.rmtree(find_evidence(office.home, "ramp/block").folder)
    assert redeliver(HOLDS).check("core.revision").evidence.code == "failure_unreadable"


def test_a_chain_of_previous_evidence_forgets_no_failure(deliver):
    evidence = evaluate(deliver(SLIDES), CONTRACT)
    for text in ("not a scene", HOLDS, HOLDS):
        evidence = evaluate(deliver(text), CONTRACT, previous=evidence.folder)
    assert evidence.result.check("core.revision").status == "UNKNOWN"


def test_stiffer_drives_are_a_repair(deliver):
    lane = machines.LANES[0]
    soft, stiff = deliver({}), deliver({})
    for delivery, folder in zip(lane.deliveries, (soft, stiff), strict=True):
        delivery.write(folder)
    failed = evaluate(soft, lane.contract)
    repaired = evaluate(stiff, lane.contract, previous=failed.folder)
    assert (failed.verdict, repaired.verdict) == ("REJECT", "ACCEPT_FOR_USE")
    assert repaired.result.check("core.revision").status == "PASS"


def as_first_released(evidence):
    """The failure as the first release recorded it: with its model, and with no structure."""
    [failure] = failures_in(evidence)
    readback = failure.readback.model_copy(update={"structure": None})
    return failure.model_copy(update={"readback": readback})


LID = hinged(
    drive={"stiffness": 0.02, "damping": 0.01}, others=[box("Stop", (1, 1, 1), at=(3, 0, 0))]
)
STIFF_LID = edited(LID, "stiffness = 0.02", "stiffness = 10")
SHUT = {"joint": JOINT, "expected_deg": 0, "tolerance_deg": 2, "duration_s": 0.5}
FILTER = '"PhysicsFilteredPairsAPI"])\n{\nrel physics:filteredPairs = </World/Stop>'


@pytest.mark.parametrize(
    ("scene", "status"),
    [
        (STIFF_LID, "PASS"),
        (edited(STIFF_LID, "(3.0, 0.0, 0.0)", "(3.0, 0.0, 0.01)"), "UNKNOWN"),
        (edited(STIFF_LID, '"PhysicsMassAPI"])\n    {', f'"PhysicsMassAPI", {FILTER}'), "UNKNOWN"),
    ],
    ids=["gains", "moved", "filtered"],
)
def test_a_failure_of_any_age_allows_a_repair_and_nothing_else(judge, scene, status):
    contract = {"checks": [entry("physics.simulation/joint_final", **SHUT)]}
    failed = judge(LID, contract)
    now = judge(scene, contract, previous=failed.folder)
    record = now.result.check("core.revision")
    assert record.status == status
    assert all("waive core.revision" in fault.fix for fault in record.evidence.faults)
    old = as_first_released(failed)
    assert revision_outcome(now.result.checks, now.folder, [old]).status == status
