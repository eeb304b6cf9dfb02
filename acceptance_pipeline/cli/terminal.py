"""What commands print. Producers' text is always `Text`, so that it is never read as markup."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from acceptance_pipeline.contract.result import CheckRecord, Result

_COLOURS = {
    "PASS": "green",
    "ACCEPT_FOR_USE": "bold green",
    "ACCEPTED_WITH_WAIVER": "bold cyan",
    "FAIL": "red",
    "REJECT": "bold red",
    "UNKNOWN": "yellow",
    "INSUFFICIENT_EVIDENCE": "bold yellow",
    "ERROR": "magenta",
    "EVALUATION_ERROR": "bold magenta",
}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_PIPED_WIDTH = 120
_LONG_LIST = 12


def console(stderr: bool = False) -> Console:
    screen = Console(stderr=stderr, highlight=False)
    return screen if screen.is_terminal else Console(stderr=stderr, width=_PIPED_WIDTH)


def text(value: object) -> Text:
    """Plain text, in a status's colour if it is one. Escape sequences are made harmless."""
    return Text(_CONTROL.sub("\ufffd", str(value)), style=_COLOURS.get(str(value), ""))


def say(message: object = "", stderr: bool = False) -> None:
    """One unwrapped line, so that paths and commands in it can be copied."""
    console(stderr).print(text(message), soft_wrap=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The last column takes what width is left."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings[:-1]:
        table.add_column(heading, no_wrap=True, max_width=40, overflow="ellipsis")
    table.add_column(headings[-1], overflow="fold")
    for row in rows:
        table.add_row(*(text("" if cell is None else cell) for cell in row))
    console().print(table)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A line on the terminal that says what is going on. Silent in a pipe."""
    screen = console(stderr=True)
    if not screen.is_terminal:
        yield lambda _: None
        return
    with screen.status("starting") as status:
        yield lambda message: status.update(text(message))


def print_result(result: "Result") -> None:
    """Each check with its reason, and then the verdict. Of many, the quiet rules are counted."""
    records = list(result.checks)
    idle = [record for record in records if record.nothing_to_assess]
    if len(records) > _LONG_LIST:
        records = [record for record in records if not record.nothing_to_assess]
    print_table(("Check", "Status", "Reason"), map(_row, records))
    say()
    if len(records) < len(result.checks):
        console().print(text(f"Nothing to assess: {', '.join(record.id for record in idle)}."))
    if result.coverage.skipped:
        console().print(text(f"Skipped for this name: {', '.join(result.coverage.skipped)}."))
    for sentence in result.coverage.unchecked:
        console().print(text(sentence))
    say(result.verdict)


def _row(record: "CheckRecord") -> tuple[str, str, str]:
    advisory = not record.required and record.status != "REPORT"
    status = "nothing to assess" if record.nothing_to_assess else record.status
    return record.id + (" (advisory)" if advisory else ""), status, record.reason
