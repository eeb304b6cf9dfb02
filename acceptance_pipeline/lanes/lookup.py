"""Finds deliveries, revisions and evidence by the names that users type."""

import re
from contextlib import suppress
from pathlib import Path

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.contract.errors import ContractError, UsageError
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.contract.typed_table import name_key
from acceptance_pipeline.lanes.contracts import CONTRACT_SUFFIXES, lane_contract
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
    contracts = map(Path, visible_names(home.contracts))
    lanes = {path.stem for path in contracts if path.suffix.lower() in CONTRACT_SUFFIXES}
    lanes.update(visible_names(home.store.ledger), visible_names(home.inbox))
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
        table = Planner(lane_contract(home, lane), "owner", home.settings.limits).table
    if table is None:
        return []
    delivered = {name_key(name) for name in visible_names(home.store.ledger / lane)}
    return [
        HistoryRow(lane=lane, name=name, verdict=NOT_DELIVERED, reason=f"See {table.place(name)}.")
        for name in table.names()
        if name_key(name) not in delivered
    ]
