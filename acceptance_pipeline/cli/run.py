"""`acceptance run`."""

from enum import StrEnum
from typing import Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.cli.program import EXIT_ERROR


class FailOn(StrEnum):
    REJECT = "reject"
    UNRESOLVED = "unresolved"


def run(
    home_folder: options.HomeOption = options.DEFAULT_HOME,
    again: Annotated[
        bool,
        typer.Option(
            "--again", help="Also redo what held an ERROR, or had other versions or limits."
        ),
    ] = False,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(help="Exit non-zero on a rejection, or on anything but an acceptance."),
    ] = None,
    settle_s: options.SettleOption = None,
    allow_pack: options.AllowPackOption = None,
) -> None:
    """Evaluate all that waits in the inbox through Dagster, once, with no daemon.

    Exits 0 when each delivery has a verdict, and 4 when one has none.
    """
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.cli.verdict_table import current_rows, print_verdict_table
    from acceptance_pipeline.contract.result import Verdict
    from acceptance_pipeline.lanes.decisions import request_again
    from acceptance_pipeline.store.home import Home
    from acceptance_pipeline.store.notices import NoticeKind

    home = Home.open(home_folder, settle_s=settle_s, allow_packs=allow_pack or None)
    with terminal.progress() as progress:
        from acceptance_pipeline.cli.run_once import run_once, send_what_waits

        if again:
            request_again(home)
        problems = run_once(home, progress)
    rows = current_rows(home)
    print_verdict_table(rows)
    remarks = (NoticeKind.NO_CONTRACT, NoticeKind.IGNORED)
    for notice in home.notices.read():
        if notice.kind in remarks:
            terminal.say(notice.text)
    for problem in problems:
        terminal.say(problem, stderr=True)
    terminal.say(f"Reports: {home.outbox}/<lane>/<name>/report.html")
    send_what_waits(home)
    outcomes = {row.outcome for row in rows}
    failing = {
        FailOn.REJECT: [Verdict.REJECT],
        FailOn.UNRESOLVED: [Verdict.REJECT, Verdict.ERROR, Verdict.INSUFFICIENT],
        None: [],
    }
    for verdict in failing[fail_on]:
        if verdict in outcomes:
            raise typer.Exit(verdict.exit_code)
    raise typer.Exit(EXIT_ERROR if problems else 0)
