"""`acceptance prune`."""

from typing import Annotated

import typer

from acceptance_pipeline.cli import options


def prune(
    keep_revisions: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many revisions of each delivery to keep.")
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Do it, and do not only say.")] = False,
    home_folder: options.HomeOption = options.DEFAULT_HOME,
) -> None:
    """Free the snapshots of older revisions, and their cached stages. Ledger and evidence stay."""
    from rich.filesize import decimal

    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.cohorts.record import snapshots_in_studies
    from acceptance_pipeline.contract.quantities import counted
    from acceptance_pipeline.lanes import retention
    from acceptance_pipeline.store.home import Home

    home = Home.existing(home_folder)
    with terminal.progress() as progress:
        if yes:
            found = retention.prune(
                home, keep_revisions, lambda: snapshots_in_studies(home), progress
            )
        else:
            progress("measuring the store")
            found = retention.surplus(home, keep_revisions, snapshots_in_studies(home))
    what = f"{counted(len(found.snapshots), 'snapshot')} and "
    what += counted(len(found.stages), "cached stage")
    verb = "Freed" if yes else "Would free"
    terminal.say(f"{verb} {decimal(found.bytes)}: {what}.")
    if found.repeated_bytes:
        terminal.say(f"{verb} {decimal(found.repeated_bytes)} more, by keeping each content once.")
    if not yes:
        terminal.say("Nothing was changed. Add --yes to do it; it cannot be undone.")
