"""The table of current verdicts that `run` and `demo` end with."""

from collections import Counter

from acceptance_pipeline.cli import terminal
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.lanes.arrivals import lane_entries
from acceptance_pipeline.lanes.lookup import current_history
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.history import HistoryRow
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger

_MOST_ROWS = 60


def current_rows(home: Home) -> list[HistoryRow]:
    """The current row of each delivery in the inbox."""
    rows = []
    for lane in visible_names(home.inbox):
        for name in lane_entries(home, lane).deliveries:
            ledger = Ledger(home.store, lane, name)
            try:
                history = current_history(home, ledger)
            except AcceptanceError:
                history = []  # The scan has reported the altered ledger.
            rows.append(history[-1] if history else HistoryRow(lane=lane, name=name))
    return rows


def print_verdict_table(rows: list[HistoryRow]) -> None:
    if not rows:
        terminal.say("The inbox is empty.")
        return
    shown = rows
    if len(rows) > _MOST_ROWS:
        shown = [row for row in rows if not row.accepted][:_MOST_ROWS]
    if shown:
        cells = ((f"{row.lane}/{row.name}", row.outcome, row.reason) for row in shown)
        terminal.print_table(("Delivery", "Verdict", "Reason"), cells)
    tally = Counter(row.outcome for row in rows).most_common()
    terminal.say("\n" + ", ".join(f"{count:,} {outcome}" for outcome, count in tally))
    if len(shown) < len(rows):
        terminal.say("`acceptance history` lists them all.")
