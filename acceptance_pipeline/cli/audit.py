"""`acceptance audit`."""

import json
import re
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.evaluation.workers import warm_up

if TYPE_CHECKING:
    from acceptance_pipeline.authoring.audit.findings import AuditReport, Trial

EXIT_HOLES = 2


def audit(
    delivery: options.DeliveryArgument,
    contract: options.ContractOption = None,
    as_json: options.JsonOption = False,
    candidate: options.CandidateOption = None,
    name: options.NameOption = None,
    parts: Annotated[
        int, typer.Option(min=1, help="How many moving parts, and items, to alter.")
    ] = 8,
    keep: Annotated[Path | None, typer.Option(help="A new folder for the altered copies.")] = None,
    allow_pack: options.AllowPackOption = None,
    limit: options.LimitOption = None,
) -> None:
    """Find wrong scenes that a contract accepts, and right ones that it refuses.

    The contract must accept the delivery. Exits 0 if it has no hole, and 2 if it has.
    """
    warm_up()
    from acceptance_pipeline.authoring.audit import auditor
    from acceptance_pipeline.cli import terminal

    with terminal.progress() as progress:
        found = auditor.audit(
            delivery,
            contract,
            candidate=candidate,
            name=name,
            most_parts=parts,
            keep=keep,
            limits=options.limits_from(limit),
            allow_packs=allow_pack or (),
            progress=progress,
        )
    if as_json:
        print(found.model_dump_json(indent=2))
    else:
        _print_controls(found)
        _print_suggestions(found, contract)
    raise typer.Exit(EXIT_HOLES if found.holes else 0)


def _print_controls(found: "AuditReport") -> None:
    from acceptance_pipeline.cli.terminal import print_table, say

    rows = ((each.name, each.kind, _finding(each), each.change) for each in found.controls)
    print_table(("Control", "Kind", "Finding", "The copy"), rows)
    say()
    for trial in found.controls:
        if trial.kind == "equivalent" and not trial.as_expected:
            say(f"{trial.name} is refused by {trial.reason}")
    for note in found.notes:
        say(note)
    say(found.conclusion())


def _finding(trial: "Trial") -> str:
    if trial.kind == "equivalent":
        return "accepted" if trial.as_expected else "HOLE: refused"
    return f"caught by {trial.refused_by[0]}" if trial.as_expected else "HOLE: accepted"


def _print_suggestions(found: "AuditReport", contract: Path | None) -> None:
    from acceptance_pipeline.authoring.contract_text import as_json, as_yaml
    from acceptance_pipeline.catalogue.profile import BASELINE
    from acceptance_pipeline.cli.terminal import say

    margin = _block_list_margin(contract)
    if found.suggestions and contract is None:
        say(f"\nStart a contract with:\n\ninclude: [{BASELINE}]\nchecks:")
    for suggestion in found.suggestions:
        say()
        closes = ", ".join(suggestion.closes)
        if suggestion.replaces:
            say(f"To accept {closes}, replace the check {suggestion.replaces} with:")
        else:
            say(f"To catch {closes}, add {'at the top of' if margin is None else 'to'} checks:")
        say()
        if margin is None:
            say(indent(as_json(suggestion.check), "  ") + ("" if suggestion.replaces else ","))
        else:
            say(indent(as_yaml(suggestion.check), margin))
    if found.variants:
        say(f"\nTo catch variant_broken, add at the top level:\n\n  variants: {found.variants}")
    if found.packs:
        say(f'\nThen set\n\n  "packs": {json.dumps(found.packs)}')


def _block_list_margin(contract: Path | None) -> str | None:
    """YAML wants every item of a list indented alike. None for a list in brackets, as in JSON."""
    from acceptance_pipeline.contract.documents import decode

    text = decode(contract.read_bytes(), contract.name) if contract else ""
    text = text.replace("\r\n", "\n")
    if text.lstrip().startswith("{") or re.search(r"^checks:\s*\[", text, re.MULTILINE):
        return None
    first_item = re.search(r"^checks:.*\n(?:[ \t]*(?:#.*)?\n)*( *)-", text, re.MULTILINE)
    return first_item[1] if first_item else "  "
