"""`acceptance draft`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.evaluation.workers import warm_up


def draft(
    delivery: options.DeliveryArgument,
    out: Annotated[
        Path | None, typer.Option(help="A new .yaml file. Without it, the contract is printed.")
    ] = None,
    brief: Annotated[
        Path | None, typer.Option(help="A text file. Its sentences are listed as requirements.")
    ] = None,
    candidate: options.CandidateOption = None,
    limit: options.LimitOption = None,
) -> None:
    """Write a commented contract from a delivery that is known to be good.

    Exits 0 if the delivery passes the checks of its draft, and else as `check` would.
    """
    if out and out.suffix.lower() not in (".yaml", ".yml"):
        raise UsageError("out_invalid", f"The draft is YAML: name it {out.stem}.yaml.")
    if out and out.exists():
        raise UsageError("out_exists", f"{out} exists, and a contract is never overwritten.")
    warm_up()
    from acceptance_pipeline.authoring.draft import contract
    from acceptance_pipeline.authoring.draft.brief import read_brief
    from acceptance_pipeline.cli import terminal

    with terminal.progress() as progress:
        drafted = contract.draft(
            delivery,
            brief=read_brief(brief) if brief else None,
            candidate=candidate,
            limits=options.limits_from(limit),
            progress=progress,
        )
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(drafted.text, encoding="utf-8")
        terminal.say(f"Wrote {out}. Choose the values marked CHOOSE, then run `acceptance audit`.")
    else:
        sys.stdout.buffer.write(drafted.text.encode())
    for warning in drafted.warnings:
        terminal.say(f"warning: the sample has a fault. {warning}", stderr=True)
    if drafted.requirements:
        terminal.say(
            "No delivery passes until each requirement has checks or a review.", stderr=True
        )
    if drafted.obstacle:
        terminal.say(f"The delivery does not pass this draft. {drafted.obstacle}", stderr=True)
    raise typer.Exit(drafted.verdict.exit_code)
