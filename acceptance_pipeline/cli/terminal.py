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
_MOST_FAULTS = 10
_MOST_ADVISORY_FAULTS = 3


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
    """Each check with its reason, the faults, and the verdict. Idle rules of many are folded."""
    from acceptance_pipeline.report.overview import Overview
    from acceptance_pipeline.report.phrases import requirement_label

    if result.requirements:
        brief = ((row.id, requirement_label(row), row.text) for row in result.requirements)
        print_table(("Requirement", "Status", "The brief"), brief)
        say()
    records = list(result.checks)
    idle = [record for record in records if record.nothing_to_assess]
    if len(records) > _LONG_LIST:
        records = [record for record in records if not record.nothing_to_assess]
    print_table(("Check", "Status", "Reason"), map(_row, records))
    say()
    overview = Overview(result)
    for record in overview.deciding:
        _print_faults(record, _MOST_FAULTS)
    for record in overview.warnings:
        _print_faults(record, _MOST_ADVISORY_FAULTS)
    if len(records) < len(result.checks):
        console().print(text(f"Nothing to assess: {', '.join(record.id for record in idle)}."))
    if result.coverage.skipped:
        console().print(text(f"Skipped for this name: {', '.join(result.coverage.skipped)}."))
    for sentence in result.coverage.unchecked:
        console().print(text(sentence))
    say(f"Checks: {overview.tally_words}.")
    say(result.verdict)


def _print_faults(record: "CheckRecord", most: int) -> None:
    from acceptance_pipeline.report.faults import fault_lines

    if not (blocks := fault_lines(record, most)):
        return
    heading = text(_name(record))
    heading.stylize(f"bold {_COLOURS[record.status]}")
    console().print(heading)
    for lines in blocks:
        say("  - " + "\n    ".join(lines))
    say()


def _name(record: "CheckRecord") -> str:
    is_advisory = not record.required and record.status != "REPORT"
    return record.id + (" (advisory)" if is_advisory else "")


def _row(record: "CheckRecord") -> tuple[str, str, str]:
    status = "nothing to assess" if record.nothing_to_assess else record.status
    return _name(record), status, record.reason
