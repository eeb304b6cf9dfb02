"""`acceptance check`."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.evaluation.workers import warm_up

if TYPE_CHECKING:
    from acceptance_pipeline.store.evidence import Evidence

_NO_OUT = "Add --out DIR to keep the report."


def check(
    deliveries: Annotated[
        list[Path],
        typer.Argument(metavar="DELIVERY...", help=options.DELIVERY_HELP, show_default=False),
    ],
    contract: options.ContractOption = None,
    candidate: options.CandidateOption = None,
    previous: Annotated[
        Path | None, typer.Option(help="The evidence of the revision before this one.")
    ] = None,
    expected_contract_sha256: Annotated[
        str | None, typer.Option(metavar="HEX", help="Refuse a contract with another hash.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A new folder for the evidence. Of several, each goes in OUT/NAME."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the evidence of an earlier run in --out.")
    ] = False,
    as_json: options.JsonOption = False,
    name: options.NameOption = None,
    allow_pack: options.AllowPackOption = None,
    limit: options.LimitOption = None,
) -> None:
    """Evaluate one delivery or several, with no home folder and no Dagster.

    Exits 0 to accept, 2 to reject, 3 for insufficient evidence and 4 for an error. Of several, the
    worst decides: an error, then a rejection, then insufficient evidence.
    """
    if len(deliveries) > 1 and (previous or name):
        raise UsageError("usage", "--previous and --name are for one delivery, not for several.")
    warm_up()
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.evaluation.several import evaluate_several, worst_verdict
    from acceptance_pipeline.evaluation.standalone import evaluate

    limits = options.limits_from(limit)
    with terminal.progress() as progress:

        def evaluate_one(delivery: Path, folder: Path | None) -> "Evidence":
            return evaluate(
                delivery,
                contract,
                out=folder,
                replace=replace,
                candidate=candidate,
                previous=previous,
                expected_contract_sha256=expected_contract_sha256,
                limits=limits,
                allow_packs=allow_pack or (),
                name=name,
                progress=progress,
            )

        if len(deliveries) == 1:
            judged = {"": evaluate_one(deliveries[0], out)}
        else:
            judged = dict(evaluate_several(deliveries, out, replace, evaluate_one))
    if len(deliveries) == 1:
        _print_one(judged[""], as_json, out)
    else:
        _print_several(judged, as_json, out)
    raise typer.Exit(worst_verdict(each.verdict for each in judged.values()).exit_code)


def _print_one(evidence: "Evidence", as_json: bool, out: Path | None) -> None:
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.store.evidence import RESULT

    if as_json:
        sys.stdout.buffer.write((evidence.folder / RESULT).read_bytes())
    else:
        terminal.print_result(evidence.result)
        terminal.say(f"Report: {evidence.report}" if out else _NO_OUT)


def _print_several(judged: Mapping[str, "Evidence"], as_json: bool, out: Path | None) -> None:
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.report.combined import SUMMARY

    results = {name: evidence.result for name, evidence in judged.items()}
    if as_json:
        written = {name: result.model_dump(mode="json") for name, result in results.items()}
        print(json.dumps(written, indent=2))
        return
    rows = ((name, result.verdict, result.summary()) for name, result in results.items())
    terminal.print_table(("Delivery", "Verdict", "Reason"), rows)
    terminal.say()
    terminal.say(f"Summary: {out / SUMMARY}" if out else _NO_OUT)
