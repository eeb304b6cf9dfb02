"""What the owner can add to a ledger: a waiver, or a request to evaluate again."""

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.result import Verdict, Waiver, utc_now
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.evaluation.requests import planner_for, request_for
from acceptance_pipeline.lanes.attempts import is_outdated
from acceptance_pipeline.lanes.contracts import lane_contract
from acceptance_pipeline.lanes.index import Tracked, read_index, write_index
from acceptance_pipeline.lanes.scan import scan_inbox
from acceptance_pipeline.store.atomic import locked
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger, Waived, ledgers
from acceptance_pipeline.store.outbox import Outbox
from acceptance_pipeline.store.snapshots import Snapshot


def waive(home: Home, ledger: Ledger, check_id: str, by: str, reason: str) -> None:
    """Record an exception for the newest revision, and request the attempt that will show it."""
    if not by.strip() or not reason.strip():
        raise UsageError("waiver_invalid", "A waiver must say who grants it, and why.")
    scan_inbox(home)  # With no sensor running, nobody has noticed bytes that arrived since.
    with ledger.locked():
        answer = ledger.current_answer()
        outbox = Outbox(home, ledger)
        if answer is None or outbox.is_held() or ledger.damage(answer):
            raise UsageError("waiver_invalid", f"The newest bytes of {ledger} have no verdict yet.")
        _require_same_contract(home, ledger, answer.evaluation)
        records = {record.id: record for record in ledger.evidence(answer).result.checks}
        if check_id not in records:
            hint = suggestion(check_id, records)
            raise UsageError("waiver_invalid", f"{ledger} has no check {check_id}.{hint}")
        record = records[check_id]
        if record.status is Status.ERROR or record.evidence.code == "not_admitted":
            raise UsageError("waiver_invalid", f"{check_id} cannot be waived: {record.reason}")
        if not record.stands_in_the_way:
            raise UsageError("waiver_invalid", f"{check_id} is not in the way of acceptance.")
        if check_id in (each.check for each in ledger.waivers(answer.revision, answer.evaluation)):
            raise UsageError("waiver_invalid", f"{check_id} is waived already.")
        waiver = Waiver(check=check_id, by=by.strip(), reason=reason.strip(), at_utc=utc_now())
        # The request comes first: after a crash between the two, no waiver is left unshown.
        ledger.request(answer.revision, answer.evaluation)
        ledger.append(Waived(revision=answer.revision, evaluation=answer.evaluation, waiver=waiver))
        outbox.publish()


def _require_same_contract(home: Home, ledger: Ledger, key: str) -> None:
    """Else the waiver would put an acceptance under an older contract into the outbox."""
    limits, allowed_packs = home.settings.limits, home.settings.allow_packs
    path = lane_contract(home, ledger.lane)
    owners = Planner(path, "owner", limits, allowed_packs) if path else None
    snapshot = Snapshot(home.store, home.store.request(key).snapshot)
    planner = planner_for(snapshot, owners, limits, allowed_packs)
    if request_for(snapshot, planner, ledger.name, ledger.lane).key != key:
        reason = f"The contract has changed, and {ledger} has no verdict yet under the new one."
        raise UsageError("waiver_invalid", reason)


def request_again(home: Home) -> None:
    """Ask for another attempt wherever the newest is outdated."""
    with locked(home.scan_lock):
        for lane in visible_names(home.store.ledger):
            names = read_index(home, lane)
            for ledger in ledgers(home.store, lane):
                with ledger.locked():
                    answer = ledger.current_answer()
                    if answer and is_outdated(home, ledger, answer):
                        ledger.request(answer.revision, answer.evaluation)
                        if answer.verdict is Verdict.ERROR:
                            # Copied afresh from the inbox, in case the stored copy was at fault.
                            names[ledger.name] = Tracked()
            write_index(home, lane, names)
