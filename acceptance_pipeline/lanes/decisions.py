"""What the owner can add to a ledger: a waiver, a signature, or a request to evaluate again."""

from collections.abc import Iterator
from contextlib import contextmanager

from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.result import (
    CheckRecord,
    RequirementRecord,
    Signature,
    Verdict,
    Waiver,
    utc_now,
)
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.lanes.attempts import is_outdated
from acceptance_pipeline.lanes.contracts import lane_contract, lane_request
from acceptance_pipeline.lanes.queue import Tracked, WorkQueue
from acceptance_pipeline.lanes.scan import scan_inbox
from acceptance_pipeline.store.atomic import locked
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Answered, Ledger, Signed, Waived, ledgers
from acceptance_pipeline.store.outbox import Outbox

_BAD_WAIVER, _BAD_SIGNATURE = "waiver_invalid", "signature_invalid"


def waive(
    home: Home, ledger: Ledger, check_id: str, by: str, reason: str, revision: int | None = None
) -> int:
    """Record an exception, and request the attempt that will show it. Returns the revision.

    `revision` is the one that the owner looked at, and must still be the newest.
    """
    if not by.strip() or not reason.strip():
        raise UsageError(_BAD_WAIVER, "A waiver must say who grants it, and why.")
    with _current_answer(home, ledger, revision, _BAD_WAIVER) as answer:
        records = {record.id: record for record in ledger.evidence(answer).result.checks}
        waived = {each.check for each in ledger.waivers(answer.revision, answer.evaluation)}
        faults = {name: _why_no_waiver(record, waived) for name, record in records.items()}
        absent = f"{ledger} has no check {check_id}.{suggestion(check_id, records)}"
        if fault := faults.get(check_id, absent):
            raise UsageError(_BAD_WAIVER, fault + _choices("waived", faults))
        waiver = Waiver(check=check_id, by=by.strip(), reason=reason.strip(), at_utc=utc_now())
        entry = Waived(revision=answer.revision, evaluation=answer.evaluation, waiver=waiver)
        _record(home, ledger, entry)
    return answer.revision


def sign(
    home: Home,
    ledger: Ledger,
    requirement_id: str,
    by: str,
    reason: str = "",
    revision: int | None = None,
) -> int:
    """Record a person's review of one requirement, as a waiver is. Returns the revision."""
    if not by.strip():
        raise UsageError(_BAD_SIGNATURE, "A signature must say who gives it.")
    with _current_answer(home, ledger, revision, _BAD_SIGNATURE) as answer:
        rows = ledger.evidence(answer).result.requirements
        faults = {row.id: _why_no_signature(row) for row in rows}
        absent = f"{ledger} has no requirement {requirement_id}."
        if fault := faults.get(requirement_id, absent + suggestion(requirement_id, faults)):
            raise UsageError(_BAD_SIGNATURE, fault + _choices("signed", faults))
        signature = Signature(
            requirement=requirement_id, by=by.strip(), reason=reason.strip(), at_utc=utc_now()
        )
        entry = Signed(revision=answer.revision, evaluation=answer.evaluation, signature=signature)
        _record(home, ledger, entry)
    return answer.revision


def request_again(home: Home) -> None:
    """Ask for another attempt wherever the newest is outdated, and put each outbox right."""
    queue = WorkQueue(home)
    with locked(home.scan_lock):
        for lane in visible_names(home.store.ledger):
            names = queue.lane(lane)
            for ledger in ledgers(home.store, lane):
                with ledger.locked():
                    answer = ledger.current_answer()
                    if answer and is_outdated(home, ledger, answer):
                        ledger.request(answer.revision, answer.evaluation)
                        if answer.verdict is Verdict.ERROR:
                            # Copied afresh from the inbox, in case the stored copy was at fault.
                            names[ledger.name] = Tracked()
                    Outbox(home, ledger).restore()
            queue.keep_lane(lane, names)


@contextmanager
def _current_answer(
    home: Home, ledger: Ledger, revision: int | None, code: str
) -> Iterator[Answered]:
    """The verdict on the newest bytes under today's contract, with the ledger locked."""
    scan_inbox(home)  # With no sensor running, nobody has noticed bytes that arrived since.
    with ledger.locked():
        answer = ledger.current_answer()
        if answer is None or Outbox(home, ledger).is_held() or ledger.damage(answer):
            raise UsageError(code, f"The newest bytes of {ledger} have no verdict yet.")
        if revision not in (None, answer.revision):
            reason = f"The newest revision of {ledger} is {answer.revision}, not {revision}."
            raise UsageError(code, f"{reason} Look at that one first.")
        # Else a decision would put an acceptance under an older contract into the outbox.
        path = lane_contract(home, ledger.lane)
        owners = Evaluator.of_home(home).read_contract(path) if path else None
        snapshot = home.store.request(answer.evaluation).snapshot
        if lane_request(home, ledger, snapshot, owners).key != answer.evaluation:
            reason = f"The contract has changed, and {ledger} has no verdict yet under the new one."
            raise UsageError(code, reason)
        yield answer


def _record(home: Home, ledger: Ledger, entry: Waived | Signed) -> None:
    home.store.migrate()
    # The request comes first: after a crash between the two, no decision is left unshown.
    ledger.request(entry.revision, entry.evaluation)
    ledger.append(entry)
    Outbox(home, ledger).publish()


def _why_no_waiver(record: CheckRecord, waived: set[str]) -> str | None:
    if record.status is Status.ERROR or record.evidence.code == "not_admitted":
        return f"{record.id} cannot be waived: {record.reason}"
    if not record.stands_in_the_way:
        return f"{record.id} is not in the way of acceptance."
    return f"{record.id} is waived already." if record.id in waived else None


def _why_no_signature(row: RequirementRecord) -> str | None:
    if row.signature:
        return f"{row.signature.by} has signed {row.id} already."
    if row.needs_signature:
        return None
    if row.status is Status.PASS:
        return f"{row.id} needs no signature: {row.reason}"
    return f"Checks decide {row.id}, and a signature never overrules them. {row.reason}"


def _choices(verb: str, faults: dict[str, str | None]) -> str:
    valid = [name for name, fault in faults.items() if fault is None]
    return f" These can be {verb}: {', '.join(valid)}." if valid else f" Nothing can be {verb}."
