"""`acceptance diff`."""

import json
from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.errors import UsageError

if TYPE_CHECKING:
    from acceptance_pipeline.store.evidence import Evidence

_HELP = "An evidence folder, an evaluation's key, LANE/NAME or LANE/NAME@REVISION."


def diff(
    before: Annotated[str, typer.Argument(metavar="A", help=_HELP)],
    after: Annotated[str, typer.Argument(metavar="B", help="Likewise.")],
    home_folder: options.HomeOption = options.DEFAULT_HOME,
    as_json: options.JsonOption = False,
) -> None:
    """Show the files, physical parameters and checks that differ between two evaluations."""
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.evaluation.comparison import compare

    comparison = compare(_evidence(before, home_folder), _evidence(after, home_folder))
    if as_json:
        print(json.dumps(asdict(comparison), indent=2))
        return
    physics = comparison.physics or ()
    sections = {
        "File": [astuple(each) for each in comparison.files],
        "Contract": [astuple(each) for each in comparison.contract],
        "Physics": [(f"{each.prim}: {each.what}", each.before, each.after) for each in physics],
        "Check": [astuple(each) for each in comparison.checks],
    }
    for heading, rows in sections.items():
        if rows:
            terminal.print_table((heading, "Before", "After"), rows)
            terminal.say()
    if not any(sections.values()):
        terminal.say("No file, parameter or check differs.")
    terminal.say(f"Verdict: {comparison.verdict.before}, then {comparison.verdict.after}")


def _evidence(reference: str, home_folder: Path) -> "Evidence":
    from acceptance_pipeline.lanes.lookup import find_evidence
    from acceptance_pipeline.store.evidence import RESULT, Evidence
    from acceptance_pipeline.store.home import Home

    if Path(reference, RESULT).exists():
        evidence = Evidence(Path(reference))
    elif (home_folder / "store").is_dir():
        evidence = find_evidence(Home.existing(home_folder), reference)
    else:
        reason = f"{reference} is not an evidence folder, and {home_folder} is not a home folder."
        raise UsageError("evidence_unreadable", reason)
    evidence.require_whole()
    return evidence
