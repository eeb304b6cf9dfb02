"""`acceptance checks`."""

import json
from typing import Annotated

import typer

from acceptance_pipeline.cli import options


def checks(
    name: Annotated[
        str | None, typer.Argument(help="A pack, a check, pack/check, or a profile.")
    ] = None,
    as_json: options.JsonOption = False,
    allow_pack: options.AllowPackOption = None,
) -> None:
    """List the checks, or show what one proves and takes."""
    from acceptance_pipeline.catalogue.description import checks_named, describe, parameter_rows
    from acceptance_pipeline.catalogue.profile import profile_names
    from acceptance_pipeline.catalogue.registry import Catalogue
    from acceptance_pipeline.cli import terminal

    if name in profile_names():
        _print_profile(name, as_json)
        return
    chosen = checks_named(Catalogue(tuple(allow_pack or ())), name)
    if as_json:
        print(json.dumps([describe(pack, check) for pack, check in chosen], indent=2))
    elif name is None:
        rows = ((f"{pack.name}/{check.name}", check.proves) for pack, check in chosen)
        terminal.print_table(("Check", "Proves"), rows)
        terminal.say(f"\nProfiles: {', '.join(profile_names())}")
    else:
        for pack, check in chosen:
            note = " (report only)" if check.report_only else ""
            terminal.say(f"{pack.name}/{check.name}{note}")
            terminal.console().print(terminal.text(f"Proves: {check.proves}"))
            terminal.console().print(terminal.text(f"Does not prove: {check.does_not_prove}\n"))
            parameters = (
                (parameter, default, f"{meaning} Type: {kind}.".strip())
                for parameter, kind, default, meaning in parameter_rows(check)
            )
            terminal.print_table(("Parameter", "Default", "Meaning"), parameters)
            terminal.say()


def _print_profile(name: str, as_json: bool) -> None:
    from acceptance_pipeline.catalogue.planning import Planner
    from acceptance_pipeline.cli import terminal

    plan = Planner.of_profile(name).plan("")
    if as_json:
        print(json.dumps(plan.as_contract(), indent=2))
        return
    terminal.say(f"{plan.intended_use}\n")
    rows = (
        (check.id, f"{check.pack}/{check.check}", json.dumps(check.parameters))
        for check in plan.checks
    )
    terminal.print_table(("Id", "Check", "Parameters"), rows)
