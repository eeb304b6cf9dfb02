"""`acceptance history`."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.errors import UsageError

if TYPE_CHECKING:
    from acceptance_pipeline.store.history import HistoryRow


def history(
    which: Annotated[str, typer.Argument(metavar="[LANE[/NAME]]", show_default=False)] = "",
    home_folder: options.HomeOption = options.DEFAULT_HOME,
    as_json: options.JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """List every revision and attempt, and the table's rows that are not yet delivered."""
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.lanes.lookup import history_rows
    from acceptance_pipeline.store.home import Home

    if as_json and as_csv:
        raise UsageError("usage", "--json and --csv exclude one another.")
    rows = history_rows(Home.existing(home_folder), which)
    if as_json:
        print(json.dumps([row.model_dump(mode="json") for row in rows], indent=2))
    elif as_csv:
        _print_csv(rows)
    elif rows:
        cells = ((f"{row.lane}/{row.name}", row.label, row.outcome, _reason(row)) for row in rows)
        terminal.print_table(("Delivery", "Revision", "Verdict", "Reason"), cells)
    else:
        terminal.say("Nothing has been delivered yet.")


def _waivers(row: "HistoryRow") -> str:
    return " ".join(f"{each.by} waived {each.check}: {each.reason}" for each in row.waivers)


def _signatures(row: "HistoryRow") -> str:
    return " ".join(f"{each.by} signed {each.requirement}." for each in row.signatures)


def _reason(row: "HistoryRow") -> str:
    return " ".join(filter(None, (row.reason, _signatures(row), _waivers(row))))


def _print_csv(rows: list["HistoryRow"]) -> None:
    from acceptance_pipeline.report.spreadsheet import csv_text
    from acceptance_pipeline.store.history import HistoryRow

    records = (
        {**row.model_dump(), "waivers": _waivers(row), "signatures": _signatures(row)}.values()
        for row in rows
    )
    sys.stdout.write(csv_text(list(HistoryRow.model_fields), records))
