"""`acceptance sign`."""

from typing import Annotated

import typer

from acceptance_pipeline.cli import options


def sign(
    delivery: Annotated[str, typer.Argument(metavar="LANE/NAME[@REVISION]")],
    requirement: Annotated[str, typer.Option(metavar="ID", help="The requirement that is met.")],
    by: Annotated[str, typer.Option(metavar="WHO", help="Who reviewed it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What they looked at.")] = "",
    home_folder: options.HomeOption = options.DEFAULT_HOME,
) -> None:
    """Record a person's review of one requirement, for the newest revision only."""
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.lanes import decisions
    from acceptance_pipeline.lanes.lookup import find_revision
    from acceptance_pipeline.store.home import Home

    home = Home.existing(home_folder)
    ledger, seen = find_revision(home, delivery)
    revision = decisions.sign(home, ledger, requirement, by, reason, seen)
    terminal.say(f"Signed {requirement} for revision {revision} of {ledger}.")
    from acceptance_pipeline.cli.run_once import show_decision

    show_decision(home, ledger)
