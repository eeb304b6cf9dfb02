"""Ends an evaluation in a lane: a numbered attempt, a ledger entry, and the outbox."""

from dataclasses import dataclass

from acceptance_pipeline.contract.digests import digest_of_file
from acceptance_pipeline.contract.errors import DeliveryError, ToolError, UsageError
from acceptance_pipeline.contract.outcome import Status, errored
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.evaluation import versions
from acceptance_pipeline.evaluation.engine import MEASURING_STAGES, Evaluation
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.evaluation.evidence_folder import write_evidence
from acceptance_pipeline.evaluation.records import core_record
from acceptance_pipeline.evaluation.revision import Failure, failures_in
from acceptance_pipeline.evaluation.verdict import Circumstances, decide
from acceptance_pipeline.intake.listing import refused
from acceptance_pipeline.lanes.arrivals import leave_receipt
from acceptance_pipeline.lanes.notifications import announce_verdict
from acceptance_pipeline.lanes.tickets import Ticket
from acceptance_pipeline.store.atomic import commit_folder, draft_folder
from acceptance_pipeline.store.evidence import Evidence
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Answered, Ledger, Requested
from acceptance_pipeline.store.manifest import MANIFEST
from acceptance_pipeline.store.outbox import Outbox
from acceptance_pipeline.store.snapshots import Snapshot, snapshot_listing


@dataclass(frozen=True)
class Conclusion:
    answer: Answered
    evidence: Evidence


def open_evaluation(home: Home, key: str) -> Evaluation:
    return Evaluator.of_home(home).open(home.store.request(key))


def conclude(
    home: Home,
    evaluation: Evaluation,
    mode: str,
    again: bool = False,
    fault: CheckRecord | None = None,
) -> Conclusion:
    """Answer the evaluation's request, unless it has its answer.

    With `again`, an answer that is outdated gets a further attempt.
    """
    request = evaluation.request
    if fault is None:
        for stage in MEASURING_STAGES:
            evaluation.output(stage)  # The long work is done before the lock is taken.
    ledger = Ledger(home.store, request.lane or "", request.name)
    with ledger.locked():
        requested = _request_to_answer(ledger, request.key)
        answer = ledger.answer_to(requested)
        if answer is None or ledger.damage(answer) or (again and is_outdated(home, ledger, answer)):
            answer = _attempt(evaluation, ledger, requested, mode, fault)
            announce_verdict(home, ledger, answer)
            ledger.append(answer)
        Outbox(home, ledger).publish()
    return Conclusion(answer, ledger.evidence(answer))


def is_outdated(home: Home, ledger: Ledger, answer: Answered) -> bool:
    """Whether another attempt could come out differently."""
    if ledger.damage(answer):
        return True
    if Snapshot(home.store, ledger.evidence(answer).request.snapshot).is_pruned:
        return False
    evidence = ledger.evidence(answer)
    result = evidence.result
    libraries = versions.dependency_versions(evidence.request.plan.checks)
    return (
        any(record.status is Status.ERROR for record in result.checks)
        or result.identity.checker_sha256 != versions.source_digest()
        or result.identity.runtime_dependencies != libraries
        or result.runtime.admission_limits != home.settings.limits.model_dump()
    )


def give_up(home: Home, ticket: Ticket) -> Conclusion | None:
    """End a ticket whose runs keep dying with an error, rather than try for ever."""
    reason = (
        f"{home.settings.max_launches} runs in a row died or failed on this delivery "
        "(the setting max_launches). Dagster's run logs say how."
    )
    if ticket.kind == "receive":
        listing = refused(DeliveryError("run_lost", f"{reason} Deliver it again."))
        leave_receipt(home, ticket.subject, snapshot_listing(home.store, listing))
        return None
    outcome = errored("run_lost", f"{reason} `acceptance run --again` tries again.", subjects=0)
    with open_evaluation(home, ticket.subject) as evaluation:
        return conclude(home, evaluation, "dagster", fault=core_record("integrity", outcome))


def _request_to_answer(ledger: Ledger, key: str) -> Requested:
    """Going back to earlier bytes brings their key back, so it may have been requested twice."""
    waiting = ledger.waiting()
    if waiting and waiting.evaluation == key:
        return waiting
    requests = [request for request in ledger.entries(Requested) if request.evaluation == key]
    if not requests:
        raise UsageError("evaluation_unknown", f"The ledger of {ledger} never asked for {key}.")
    answered = [request for request in requests if ledger.answer_to(request)]
    return (answered or requests)[-1]


def failures_of(ledger: Ledger, answer: Answered) -> list[Failure]:
    """Removing or editing the evidence of a failure does not make the ledger forget it."""
    if not answer.failed:
        return []
    if ledger.damage(answer):
        return [
            Failure(check=check, evaluation=answer.evaluation, readback=None)
            for check in answer.failed
        ]
    return failures_in(ledger.evidence(answer))


def _attempt(
    evaluation: Evaluation,
    ledger: Ledger,
    requested: Requested,
    mode: str,
    fault: CheckRecord | None,
) -> Answered:
    store, key = evaluation.store, requested.evaluation
    earlier = [each for each in ledger.entries(Answered) if each.revision < requested.revision]
    before = max(reversed(earlier), key=lambda each: (each.revision, each.ticket), default=None)
    attempt = store.last_attempt(key) + 1
    circumstances = Circumstances(
        mode=mode,
        revision=requested.revision,
        attempt=attempt,
        previous=ledger.evidence(before).result if before and not ledger.damage(before) else None,
        failures=tuple(failure for each in earlier for failure in failures_of(ledger, each)),
        waivers=ledger.waivers(requested.revision, key),
        signatures=ledger.signatures(requested.revision, key),
        fault=fault,
    )
    result = decide(evaluation, circumstances)
    folder = store.attempt_folder(key, attempt)
    with draft_folder(store.drafts) as draft:
        write_evidence(evaluation, result, draft, circumstances.failures)
        if not commit_folder(draft, folder):
            raise ToolError("ledger_busy", f"Another process wrote attempt {attempt} of {key}.")
    return Answered(
        revision=requested.revision,
        ticket=requested.ticket,
        evaluation=key,
        attempt=attempt,
        verdict=result.verdict,
        decision=result.decision,
        reason=result.summary(),
        failed=tuple(record.id for record in result.checks if record.status is Status.FAIL),
        manifest_sha256=digest_of_file(folder / MANIFEST),
    )
