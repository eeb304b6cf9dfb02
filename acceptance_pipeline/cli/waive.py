"""`acceptance waive`."""

from typing import Annotated

import typer

from acceptance_pipeline.cli import options


def waive(
    delivery: Annotated[str, typer.Argument(metavar="LANE/NAME[@REVISION]")],
    check: Annotated[str, typer.Option(metavar="ID", help="The check to make an exception for.")],
    by: Annotated[str, typer.Option(metavar="WHO", help="Who grants it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
    home_folder: options.HomeOption = options.DEFAULT_HOME,
) -> None:
    """Record the owner's exception for one check of the newest revision."""
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.lanes import decisions
    from acceptance_pipeline.lanes.lookup import find_revision
    from acceptance_pipeline.store.home import Home

    home = Home.existing(home_folder)
    ledger, seen = find_revision(home, delivery)
    revision = decisions.waive(home, ledger, check, by, reason, seen)
    terminal.say(f"Waived {check} for revision {revision} of {ledger}.")
    from acceptance_pipeline.cli.run_once import show_decision

    show_decision(home, ledger)
