"""The server's own pages: the lanes with their deliveries, and one delivery's history."""

import math
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any
from urllib.parse import quote, urlencode

from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.result import ACCEPTED_WITH_WAIVER, Verdict
from acceptance_pipeline.report.pages import render
from acceptance_pipeline.report.served_files import NotServedError, study_runs
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.history import PENDING, HistoryRow, history_of
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger, ledgers
from acceptance_pipeline.store.outbox import Outbox

_OUTCOMES = (
    Verdict.ACCEPT,
    ACCEPTED_WITH_WAIVER,
    Verdict.REJECT,
    Verdict.INSUFFICIENT,
    Verdict.ERROR,
    PENDING,
)
_ARRIVING = "The delivery has changed in the inbox, and has not been taken yet."
_ROWS_AMONG_LANES = 12
_ROWS_IN_ONE_LANE = 200


@dataclass(frozen=True)
class Query:
    """What the reader narrowed the front page to. `name` is any part of a name."""

    lane: str = ""
    outcome: str = ""
    name: str = ""
    page: int = 0

    @classmethod
    def of(cls, fields: Mapping[str, str]) -> "Query":
        page = fields.get("page", "")[:9]
        lane, outcome, name = (fields.get(field, "") for field in ("lane", "outcome", "name"))
        return cls(lane, outcome, name.strip(), int(page) if page.isdecimal() else 0)

    def admits(self, row: HistoryRow) -> bool:
        return self.outcome in ("", row.outcome) and self.name.casefold() in row.name.casefold()

    def url(self, **changes: Any) -> str:
        fields = asdict(replace(self, **{"page": 0, **changes}))
        return "/?" + urlencode({field: value for field, value in fields.items() if value})


@dataclass(frozen=True)
class Lane:
    """`counts` covers the whole lane, `matches` what the query admits, and `rows` this page."""

    name: str
    counts: dict[str, int]
    matches: int
    rows: list[HistoryRow]
    page: int
    pages: int


class FrontPage:
    """A ledger only grows, so each is read again only once it has a new entry."""

    def __init__(self, home: Home, dagster_url: str | None) -> None:
        self._home = home
        self._dagster_url = dagster_url.rstrip("/") if dagster_url else None
        self._known: dict[str, tuple[int, list[HistoryRow]]] = {}
        self._reading = threading.Lock()

    def lanes(self, query: Query) -> str:
        home = self._home
        problems = home.problems()
        names = [name for name in visible_names(home.inbox) if (home.inbox / name).is_dir()]
        rows: dict[str, list[HistoryRow]] = {name: [] for name in names if query.lane in ("", name)}
        with self._reading:
            for ledger in ledgers(home.store, query.lane or None):
                try:
                    rows.setdefault(ledger.lane, []).extend(self._current(ledger))
                except AcceptanceError as error:
                    problems.append(error.reason)
        return self._render(
            "front_page.html",
            query=query,
            outcomes=_OUTCOMES,
            lanes=[_lane(name, rows[name], query) for name in sorted(rows)],
            problems=problems,
            studies=study_runs(home),
        )

    def delivery(self, lane: str, name: str) -> str:
        found = ledgers(self._home.store, lane, name)
        rows = [row for ledger in found for row in self._with_arrival(ledger, history_of(ledger))]
        if not rows:
            raise NotServedError("There is no such delivery.")
        return self._render("delivery.html", query=Query(), current=rows[-1], rows=rows[::-1])

    def _current(self, ledger: Ledger) -> list[HistoryRow]:
        known = self._known.get(str(ledger))
        if known is None or ledger.has_more_than(known[0]):
            known = self._known[str(ledger)] = ledger.length, history_of(ledger)[-1:]
        return self._with_arrival(ledger, known[1])[-1:]

    def _with_arrival(self, ledger: Ledger, rows: list[HistoryRow]) -> list[HistoryRow]:
        """As in the outbox, a verdict is not current while the inbox holds other bytes."""
        if not rows or not Outbox(self._home, ledger).is_held():
            return rows
        arriving = HistoryRow(lane=ledger.lane, name=ledger.name, reason=_ARRIVING, current=True)
        return [*rows[:-1], rows[-1].model_copy(update={"current": False}), arriving]

    def _render(self, template: str, **values: Any) -> str:
        return render(template, dagster_url=self._dagster_url, delivery_url=_delivery_url, **values)


def _lane(name: str, rows: list[HistoryRow], query: Query) -> Lane:
    counts = Counter(row.outcome for row in rows)
    matches = sorted(filter(query.admits, rows), key=lambda row: row.name)
    matches.sort(key=lambda row: (row.received_utc is None, row.received_utc), reverse=True)
    size = _ROWS_IN_ONE_LANE if query.lane else _ROWS_AMONG_LANES
    pages = max(1, math.ceil(len(matches) / size))
    page = min(max(query.page, 1), pages) if query.lane else 1
    return Lane(
        name=name,
        counts={outcome: counts[outcome] for outcome in _OUTCOMES if counts[outcome]},
        matches=len(matches),
        rows=matches[(page - 1) * size : page * size],
        page=page,
        pages=pages,
    )


def _delivery_url(row: HistoryRow) -> str:
    return f"/deliveries/{quote(row.lane, safe='')}/{quote(row.name, safe='')}"
