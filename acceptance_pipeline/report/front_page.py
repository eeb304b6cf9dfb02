"""The server's own pages: the lanes with their deliveries, and one delivery's history."""

import math
import threading
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any
from urllib.parse import quote, urlencode

from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.typed_table import name_key
from acceptance_pipeline.report import phrases
from acceptance_pipeline.report.lane_page import cover_of
from acceptance_pipeline.report.pages import render
from acceptance_pipeline.report.served_files import NotServedError, evidence_url, study_runs
from acceptance_pipeline.report.succession import attempts_in, contract_change, what_changed
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.history import HistoryRow, history_of
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger, ledgers
from acceptance_pipeline.store.notices import Notice, NoticeKind
from acceptance_pipeline.store.outbox import Outbox

_ROWS_AMONG_LANES = 12
_ROWS_IN_ONE_LANE = 200
_COVERS_KEPT = 4096


@dataclass(frozen=True)
class Query:
    """What the reader narrowed the front page to. `name` is part of a name, or of `lane/name`."""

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
        searched = f"{row.lane}/{row.name}" if "/" in self.name else row.name
        return self.outcome in ("", row.outcome) and name_key(self.name) in name_key(searched)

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


@dataclass(frozen=True)
class _LedgerHead:
    """What the front page shows of a ledger that had `length` entries."""

    length: int
    rows: list[HistoryRow]
    contract_change: str | None


class FrontPage:
    """A ledger only grows, so each is read again only once it has a new entry."""

    def __init__(self, home: Home, dagster_url: str | None) -> None:
        self._home = home
        self._dagster_url = dagster_url.rstrip("/") if dagster_url else None
        self._known: dict[str, _LedgerHead] = {}
        self._reading = threading.Lock()
        self._cover_of = lru_cache(_COVERS_KEPT)(partial(cover_of, home))

    def lanes(self, query: Query) -> str:
        home = self._home
        notices = home.notices.read()
        names = [name for name in visible_names(home.inbox) if (home.inbox / name).is_dir()]
        rows: dict[str, list[HistoryRow]] = {name: [] for name in names if query.lane in ("", name)}
        with self._reading:
            for ledger in ledgers(home.store, query.lane or None):
                try:
                    rows.setdefault(ledger.lane, []).extend(self._current(ledger))
                except AcceptanceError as error:
                    notices.append(Notice(kind=NoticeKind.WAITS, text=error.reason))
        return self._render(
            "front_page.html",
            query=query,
            outcomes=phrases.OUTCOMES,
            lanes=[_lane(name, rows[name], query) for name in sorted(rows)],
            notices=notices,
            studies=study_runs(home),
            contract_change=lambda row: self._known[f"{row.lane}/{row.name}"].contract_change,
        )

    def delivery(self, lane: str, name: str) -> str:
        ledger = next(ledgers(self._home.store, lane, name), None)
        rows = self._history(ledger) if ledger else []
        if ledger is None or not rows:
            raise NotServedError("There is no such delivery.")
        attempts = attempts_in(ledger)
        return self._render(
            "delivery.html",
            query=Query(),
            current=rows[-1],
            rows=rows[::-1],
            contract_change=contract_change(ledger),
            judged_utc={(each.evaluation, each.attempt): each.at_utc for each in attempts},
            changes={
                (later.evaluation, later.attempt): what_changed(ledger, earlier, later)
                for earlier, later in pairwise(attempts)
            },
        )

    def current_rows(self, lane: str) -> list[HistoryRow]:
        if lane not in (*visible_names(self._home.store.ledger), *visible_names(self._home.inbox)):
            raise NotServedError("There is no such lane.")
        with self._reading:
            return [row for each in ledgers(self._home.store, lane) for row in self._current(each)]

    def context_bar(self, key: str | None = None, attempt: int = 0) -> tuple[str, bool]:
        """The links and notices above a stored page, and whether its attempt is superseded."""
        bare = self._render("context_bar.html", row=None, before=()), False
        if key is None:
            return bare
        request = self._home.store.request(key)
        ledger = Ledger(self._home.store, request.lane or "", request.name)
        attempts, rows = attempts_in(ledger), self._history(ledger)
        row = next((row for row in rows if (row.evaluation, row.attempt) == (key, attempt)), None)
        if row is None:
            return bare
        place = [(each.evaluation, each.attempt) for each in attempts].index((key, attempt))
        this, newest = attempts[place], attempts[-1]
        bar = self._render(
            "context_bar.html",
            query=Query(),
            row=row,
            current=rows[-1],
            before=what_changed(ledger, attempts[place - 1], this) if place else (),
            since=what_changed(ledger, this, newest) if this is not newest else (),
        )
        return bar, not row.current

    def _history(self, ledger: Ledger) -> list[HistoryRow]:
        return Outbox(self._home, ledger).with_hold(history_of(ledger))

    def _current(self, ledger: Ledger) -> list[HistoryRow]:
        known = self._known.get(str(ledger))
        if known is None or ledger.has_more_than(known.length):
            known = _LedgerHead(ledger.length, history_of(ledger)[-1:], contract_change(ledger))
            self._known[str(ledger)] = known
        return Outbox(self._home, ledger).with_hold(known.rows)[-1:]

    def _cover_url(self, row: HistoryRow) -> str | None:
        path = self._cover_of(row) if row.attempt else None
        return evidence_url(row, path) if path else None

    def _render(self, template: str, **values: Any) -> str:
        return render(
            template,
            dagster_url=self._dagster_url,
            delivery_url=_delivery_url,
            evidence_url=evidence_url,
            cover_url=self._cover_url,
            **values,
        )


def _lane(name: str, rows: list[HistoryRow], query: Query) -> Lane:
    matches = sorted(filter(query.admits, rows), key=lambda row: row.name)
    matches.sort(key=lambda row: (row.received_utc is None, row.received_utc), reverse=True)
    size = _ROWS_IN_ONE_LANE if query.lane else _ROWS_AMONG_LANES
    pages = max(1, math.ceil(len(matches) / size))
    page = min(max(query.page, 1), pages) if query.lane else 1
    return Lane(
        name=name,
        counts=phrases.verdict_counts(row.outcome for row in rows),
        matches=len(matches),
        rows=matches[(page - 1) * size : page * size],
        page=page,
        pages=pages,
    )


def _delivery_url(row: HistoryRow) -> str:
    return f"/deliveries/{quote(row.lane, safe='')}/{quote(row.name, safe='')}"
