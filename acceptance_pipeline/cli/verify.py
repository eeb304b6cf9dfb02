"""`acceptance verify`."""

from pathlib import Path
from typing import Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.errors import UsageError

_EXIT_DIFFERS = 2
_MOST_LINES = 50


def verify(
    folder: Annotated[
        Path, typer.Argument(metavar="EVIDENCE", help="An evidence folder, or a whole home folder.")
    ],
    delivery: Annotated[
        Path | None, typer.Option(help="Check that the evidence is of these bytes.")
    ] = None,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Measure again, and compare the results.")
    ] = False,
    allow_pack: options.AllowPackOption = None,
) -> None:
    """Check evidence against its hashes, and against the delivery. Exits 0, or 2 if they differ."""
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.contract.quantities import counted
    from acceptance_pipeline.evaluation.reproducing import discrepancies
    from acceptance_pipeline.store.evidence import Evidence
    from acceptance_pipeline.store.home import Home
    from acceptance_pipeline.store.verification import damage_in_home, pruned_revisions

    if not folder.is_dir():
        raise UsageError("evidence_unreadable", f"{folder} is not a folder.")
    folder = folder.resolve()
    home_folder = folder.parent if (folder / "format.json").exists() else folder
    with terminal.progress() as progress:
        progress("hashing")
        if (home_folder / "store" / "format.json").exists():
            if delivery or rerun:
                raise UsageError("usage", "--delivery and --rerun are for one evidence folder.")
            home = Home.existing(home_folder)
            faults = list(damage_in_home(home))
            confirmed = "The store and the outbox match their hashes."
            if not faults and (pruned := pruned_revisions(home)):
                confirmed += f" The files of {counted(pruned, 'older revision')} were pruned."
        else:
            faults = discrepancies(Evidence(folder), delivery, rerun, allow_pack or (), progress)
            confirmed = "The evidence matches its hashes"
            confirmed += ", and is of this delivery" if delivery else ""
            confirmed += ". Measuring again gave the same result." if rerun else "."
    for fault in faults[:_MOST_LINES]:
        terminal.say(fault)
    if len(faults) > _MOST_LINES:
        terminal.say(f"and {len(faults) - _MOST_LINES:,} more")
    if faults:
        raise typer.Exit(_EXIT_DIFFERS)
    terminal.say(confirmed)
