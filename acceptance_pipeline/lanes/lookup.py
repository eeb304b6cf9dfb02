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
from acceptance_pipeline.store.request import KEY_PATTERN


def find_ledger(home: Home, lane_and_name: str) -> Ledger:
    lane, _, name = lane_and_name.strip("/").partition("/")
    for ledger in ledgers(home.store, lane, name):
        return ledger
    hint = suggestion(lane_and_name, map(str, ledgers(home.store)))
    raise UsageError("delivery_unknown", f"Nothing was delivered as {lane_and_name}.{hint}")


def find_evidence(home: Home, reference: str) -> Evidence:
    """The last attempt of an evaluation's key, of `lane/name`, or of `lane/name@revision`."""
    if re.fullmatch(KEY_PATTERN, reference):
        request = home.store.request(reference)
        ledger = Ledger(home.store, request.lane or "", request.name)
        answers = [each for each in ledger.entries(Answered) if each.evaluation == reference]
    else:
        with_revision = re.fullmatch(r"(.+)@(\d+)", reference)
        ledger = find_ledger(home, with_revision[1] if with_revision else reference)
        answers = sorted(ledger.entries(Answered), key=lambda answer: answer.ticket)
        if with_revision:
            answers = [each for each in answers if each.revision == int(with_revision[2])]
    if not answers:
        raise UsageError("verdict_absent", f"{reference} has no verdict.")
    return ledger.evidence(answers[-1])


def history_rows(home: Home, which: str) -> list[HistoryRow]:
    """For all lanes, for `lane`, or for `lane/name`."""
    if "/" in which.strip("/"):
        return history_of(find_ledger(home, which))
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
        rows += [row for ledger in ledgers(home.store, lane) for row in history_of(ledger)]
        rows += _not_delivered(home, lane)
    return rows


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
