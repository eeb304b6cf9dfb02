"""Finds deliveries, revisions and evidence by the names that users type."""

import re
from contextlib import suppress

from acceptance_pipeline.contract.errors import ContractError, UsageError
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.contract.typed_table import name_key
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.lanes.contracts import contract_files, lane_contract
from acceptance_pipeline.store.evidence import Evidence
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.history import NOT_DELIVERED, HistoryRow, history_of
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Answered, Ledger, ledgers
from acceptance_pipeline.store.outbox import Outbox
from acceptance_pipeline.store.request import KEY_PATTERN


def find_ledger(home: Home, lane_and_name: str) -> Ledger:
    lane, _, name = lane_and_name.strip("/").partition("/")
    for ledger in ledgers(home.store, lane, name):
        return ledger
    hint = suggestion(lane_and_name, map(str, ledgers(home.store)))
    raise UsageError("delivery_unknown", f"Nothing was delivered as {lane_and_name}.{hint}")


def find_revision(home: Home, reference: str) -> tuple[Ledger, int | None]:
    """Of `lane/name` or `lane/name@revision`. A delivery may itself be named like `logo@2`."""
    with_revision = re.fullmatch(r"([^/]+)/(.+)@(\d+)", reference.strip("/"))
    if with_revision:
        lane, name, revision = with_revision.groups()
        if not any(ledgers(home.store, lane, f"{name}@{revision}")):
            return find_ledger(home, f"{lane}/{name}"), int(revision)
    return find_ledger(home, reference), None


def find_evidence(home: Home, reference: str) -> Evidence:
    """The last attempt of an evaluation's key, of `lane/name`, or of `lane/name@revision`."""
    if re.fullmatch(KEY_PATTERN, reference):
        request = home.store.request(reference)
        ledger = Ledger(home.store, request.lane or "", request.name)
        answers = [each for each in ledger.entries(Answered) if each.evaluation == reference]
    else:
        ledger, revision = find_revision(home, reference)
        answers = sorted(ledger.entries(Answered), key=lambda answer: answer.ticket)
        answers = [each for each in answers if revision in (None, each.revision)]
    if not answers:
        raise UsageError("verdict_absent", f"{reference} has no verdict.")
    return ledger.evidence(answers[-1])


def history_rows(home: Home, which: str) -> list[HistoryRow]:
    """For all lanes, for `lane`, or for `lane/name`."""
    if "/" in which.strip("/"):
        return current_history(home, find_ledger(home, which))
    lanes = {ledger.lane for ledger in ledgers(home.store)}
    lanes.update(name for name in visible_names(home.inbox) if (home.inbox / name).is_dir())
    # A file that is no contract, such as a film's timeline, makes no lane.
    evaluator = Evaluator.of_home(home)
    in_use = set(map(name_key, lanes))
    unused = (path for path in contract_files(home) if name_key(path.stem) not in in_use)
    lanes.update(path.stem for path in unused if not evaluator.read_contract(path).refusal)
    chosen = which.strip("/")
    if chosen and chosen not in lanes:
        raise UsageError("lane_unknown", f"There is no lane {chosen}.{suggestion(chosen, lanes)}")
    rows = []
    for lane in [chosen] if chosen else sorted(lanes):
        for ledger in ledgers(home.store, lane):
            rows += current_history(home, ledger)
        rows += _not_delivered(home, lane)
    return rows


def current_history(home: Home, ledger: Ledger) -> list[HistoryRow]:
    """Its last row says what the outbox does."""
    return Outbox(home, ledger).with_hold(history_of(ledger))


def _not_delivered(home: Home, lane: str) -> list[HistoryRow]:
    table = None
    with suppress(ContractError):
        path = lane_contract(home, lane)
        table = Evaluator.of_home(home).read_contract(path).table if path else None
    if table is None:
        return []
    delivered = {name_key(name) for name in visible_names(home.store.ledger / lane)}
    return [
        HistoryRow(lane=lane, name=name, verdict=NOT_DELIVERED, reason=f"See {table.place(name)}.")
        for name in table.names()
        if name_key(name) not in delivered
    ]
