"""`check-3d`: that tool's flags, output line and exit codes, on our engine."""

import json
from pathlib import Path
from typing import Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.cli.program import run_program
from acceptance_pipeline.contract.errors import ContractError, UsageError
from acceptance_pipeline.evaluation.workers import warm_up

_BRIEFS = "List the brief's sentences in the contract's `requirements`, each with its checks."
_REVIEWS = (
    "Give a row of the contract's `requirements` `review: true`; `acceptance sign` records a "
    "person's decision on it."
)
_JUDGES = f"No language model judges a scene here. {_REVIEWS}"
_V1 = "It belongs to v1 contracts."
# Each flag that is refused, and what does its job.
NOT_SUPPORTED = {
    "--brief": _BRIEFS,
    "--expected-brief-sha256": f"{_BRIEFS} --expected-contract-sha256 then pins them.",
    "--review-plan": _REVIEWS,
    "--review-root": _REVIEWS,
    "--plan-sha256": _REVIEWS,
    "--decisions": _REVIEWS,
    "--reviews": _REVIEWS,
    "--mode": _JUDGES,
    "--judge-config": _JUDGES,
    "--views": _JUDGES,
    "--rubric": _JUDGES,
    "--judge-exposure": _JUDGES,
    "--claims": f"{_V1} State each claim as a check of brief.measurements.",
    "--receipt": f"{_V1} `acceptance verify` shows that earlier evidence is whole.",
    "--baseline": "The check scene.changes/only compares the scene with a baseline.",
}

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def check_3d(
    context: typer.Context,
    bundle_root: Annotated[Path | None, typer.Option(help="The delivery's folder.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new folder for the evidence.")] = None,
    candidate: options.CandidateOption = None,
    contract: Annotated[Path | None, typer.Option(help="A contract inside the bundle.")] = None,
    profile: Annotated[str | None, typer.Option(help="A built-in profile.")] = None,
    expected_contract_sha256: Annotated[str | None, typer.Option(metavar="HEX")] = None,
    allow_pack: options.AllowPackOption = None,
    max_dependency_files: Annotated[int | None, typer.Option(min=1)] = None,
    max_prims: Annotated[int | None, typer.Option(min=1)] = None,
    list_tests: Annotated[
        bool, typer.Option("--list-tests", "--capabilities", help="Print the catalogue as JSON.")
    ] = False,
) -> None:
    """Evaluate a bundle as check-3d does, and print one line of JSON."""
    _refuse_extra(context.args)
    if list_tests:
        if bundle_root or out or candidate or contract or profile:
            raise UsageError("usage", "--list-tests cannot be combined with an evaluation.")
        _print_catalogue(tuple(allow_pack or ()))
        return
    if bundle_root is None or out is None or candidate is None:
        raise UsageError("usage", "--bundle-root, --candidate and --out are all needed.")
    if not bundle_root.is_dir():
        raise UsageError("usage", f"--bundle-root {bundle_root} is not a folder.")
    if profile and contract:
        raise UsageError("usage", "--contract and --profile exclude one another.")
    if expected_contract_sha256 and not contract:
        raise UsageError("usage", "--expected-contract-sha256 needs --contract.")
    warm_up()
    from acceptance_pipeline.catalogue.planning import Planner
    from acceptance_pipeline.catalogue.profile import BASELINE
    from acceptance_pipeline.contract.limits import Limits
    from acceptance_pipeline.contract.plan import Refusal
    from acceptance_pipeline.evaluation.standalone import evaluate

    budgets = {"max_dependency_files": max_dependency_files, "max_prims": max_prims}
    limits = Limits.model_validate({name: value for name, value in budgets.items() if value})
    chosen: Path | Planner
    if contract is None:
        chosen = Planner.of_profile(profile or BASELINE)
    elif (bundle_root / contract).resolve().is_relative_to(bundle_root.resolve()):
        chosen = bundle_root / contract
    else:
        chosen = Planner(None, "owner", limits)
        reason = f"{contract.name} lies outside the bundle. `acceptance check` takes it from there."
        chosen.refusal = Refusal.of(ContractError("path_outside", reason))
    evidence = evaluate(
        bundle_root,
        chosen,
        out=out,
        candidate=candidate,
        expected_contract_sha256=expected_contract_sha256,
        limits=limits,
        allow_packs=allow_pack or (),
        exact_times=True,
    )
    result = evidence.result
    line = {"verdict": result.verdict, "complete": result.complete, "report": str(evidence.report)}
    print(json.dumps(line))
    raise typer.Exit(result.verdict.exit_code)


def _refuse_extra(words: list[str]) -> None:
    if not words:
        return
    flag = words[0].partition("=")[0]
    if flag in NOT_SUPPORTED:
        raise UsageError("not_supported", f"{flag} is not supported. {NOT_SUPPORTED[flag]}")
    raise UsageError("usage", f"{flag} is not an option. See --help.")


def _print_catalogue(allowed_packs: tuple[str, ...]) -> None:
    from acceptance_pipeline.catalogue import registry
    from acceptance_pipeline.catalogue.description import describe, describe_profiles

    catalogue = {
        "checks": [describe(pack, check) for pack, check in registry.Catalogue(allowed_packs)],
        "profiles": describe_profiles(),
        "not_supported": [*registry.NOT_SUPPORTED, *NOT_SUPPORTED],
    }
    print(json.dumps(catalogue))


def main() -> None:
    run_program(app)
