"""`acceptance check`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.evaluation.workers import warm_up


def check(
    delivery: options.DeliveryArgument,
    contract: options.ContractOption = None,
    candidate: options.CandidateOption = None,
    previous: Annotated[
        Path | None, typer.Option(help="The evidence of the revision before this one.")
    ] = None,
    expected_contract_sha256: Annotated[
        str | None, typer.Option(metavar="HEX", help="Refuse a contract with another hash.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A new folder for the evidence.")] = None,
    as_json: options.JsonOption = False,
    name: options.NameOption = None,
    allow_pack: options.AllowPackOption = None,
    limit: options.LimitOption = None,
) -> None:
    """Evaluate one delivery, with no home folder and no Dagster.

    Exits 0 to accept, 2 to reject, 3 for insufficient evidence and 4 for an error.
    """
    warm_up()
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.evaluation.standalone import evaluate
    from acceptance_pipeline.store.evidence import RESULT

    with terminal.progress() as progress:
        evidence = evaluate(
            delivery,
            contract,
            out=out,
            candidate=candidate,
            previous=previous,
            expected_contract_sha256=expected_contract_sha256,
            limits=options.limits_from(limit),
            allow_packs=allow_pack or (),
            name=name,
            progress=progress,
        )
    if as_json:
        sys.stdout.buffer.write((evidence.folder / RESULT).read_bytes())
    else:
        terminal.print_result(evidence.result)
        terminal.say(f"Report: {evidence.report}" if out else "Add --out DIR to keep the report.")
    raise typer.Exit(evidence.verdict.exit_code)
