"""`acceptance waive`."""

from typing import Annotated

import typer

from acceptance_pipeline.cli import options


def waive(
    delivery: Annotated[str, typer.Argument(metavar="LANE/NAME")],
    check: Annotated[str, typer.Option(metavar="ID", help="The check to make an exception for.")],
    by: Annotated[str, typer.Option(metavar="WHO", help="Who grants it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
    home_folder: options.HomeOption = options.DEFAULT_HOME,
) -> None:
    """Record the owner's exception for one check of the newest revision."""
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.lanes import decisions
    from acceptance_pipeline.lanes.lookup import find_evidence, find_ledger
    from acceptance_pipeline.store.home import Home

    home = Home.existing(home_folder)
    ledger = find_ledger(home, delivery)
    decisions.waive(home, ledger, check, by, reason)
    with terminal.progress() as progress:
        from acceptance_pipeline.cli.run_once import run_once

        run_once(home, progress, only=str(ledger))
    result = find_evidence(home, str(ledger)).result
    waived = {waiver.check for waiver in result.waivers or ()}
    left = [each.id for each in result.checks if each.stands_in_the_way and each.id not in waived]
    terminal.say(f"Waived {check} for revision {result.runtime.origin.revision} of {ledger}.")
    if left:
        terminal.say(f"Still in the way: {', '.join(left)}.")
    terminal.say(result.outcome)
