"""The catalogue as JSON and as the reference page, both made from the declarations."""

import json
from typing import Any

from acceptance_pipeline.catalogue.profile import profile, profile_names
from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.contract.declaration import Check, Pack
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.spelling import suggestion

_INTRODUCTION = """# Checks

`make docs` writes this page from the checks' declarations. `acceptance checks NAME` prints the same
for one pack or check, and `--json` adds each JSON Schema.

Times are elapsed seconds from the authored start. Positions are metres in the stage's own axes. A
named prim that is absent, inactive, abstract or only an `over` is a FAIL, except in
[some of check-3d's checks](check-3d.md#other-differences). A parameter named `path`,
`body`, `joint`, `a`, `b`, `root`, `ground`, `subject` or `camera` also takes a
[selector](contracts.md#one-contract-for-many-deliveries), and `axis_world` takes the word `up`.
"""


def describe(pack: Pack, check: Check) -> dict[str, Any]:
    return {
        "pack": pack.name,
        "check": check.name,
        "versions": list(pack.versions),
        "stage": check.stage.value,
        "report_only": check.report_only,
        "proves": check.proves,
        "does_not_prove": check.does_not_prove,
        "parameters": check.parameters.model_json_schema(),
    }


def checks_named(catalogue: Catalogue, name: str | None) -> list[tuple[Pack, Check]]:
    """Those of a pack, of that name, or the one "pack/check". With no name, all."""
    everything = list(catalogue)
    chosen = [
        (pack, check)
        for pack, check in everything
        if name in (None, pack.name, check.name)
        or name in (f"{pack.name}/{check.name}", f"{pack.name}.{check.name}")
    ]
    if not chosen:
        names = [f"{pack.name}/{check.name}" for pack, check in everything]
        hint = suggestion(name or "", names + profile_names())
        raise UsageError("check_unknown", f"There is no pack, check or profile {name}.{hint}")
    return chosen


def describe_profiles() -> list[dict[str, Any]]:
    return [
        {"profile": name, **profile(name).model_dump(mode="json", exclude_defaults=True)}
        for name in profile_names()
    ]


def parameter_rows(check: Check) -> list[tuple[str, str, str, str]]:
    """Each parameter's name, type, default and description."""
    schema = check.parameters.model_json_schema()
    rows = []
    for name, field in schema.get("properties", {}).items():
        if name in schema.get("required", ()):
            default = "required"
        elif field.get("default") in (None, []) or isinstance(field["default"], dict):
            default = "optional"
        else:
            default = json.dumps(field["default"])
        rows.append((name, _type(field, schema), default, field.get("description", "")))
    return sorted(rows, key=lambda row: row[2] != "required")


def reference_page() -> str:
    lines = [_INTRODUCTION, "## Profiles", "", "| `include` | For |", "|---|---|"]
    lines += [f"| `{name}` | {profile(name).intended_use} |" for name in profile_names()]
    for pack, check in Catalogue():
        kind = " (report only)" if check.report_only else ""
        lines += ["", f"## {pack.name} / {check.name}{kind}", ""]
        lines += [f"**Proves:** {check.proves}", "", f"**Does not prove:** {check.does_not_prove}"]
        if rows := parameter_rows(check):
            lines += ["", "| Parameter | Type | Default | Meaning |", "|---|---|---|---|"]
            lines += [f"| `{name}` | {' | '.join(cells)} |" for name, *cells in rows]
    return "\n".join(lines) + "\n"


def _type(field: dict[str, Any], schema: dict[str, Any]) -> str:
    if "$ref" in field:
        return _type(schema["$defs"][field["$ref"].rpartition("/")[2]], schema)
    if "anyOf" in field:
        choices = [choice for choice in field["anyOf"] if choice.get("type") != "null"]
        return " or ".join(_type(choice, schema) for choice in choices)
    if "enum" in field or "const" in field:
        return " or ".join(json.dumps(value) for value in field.get("enum") or [field["const"]])
    if "prefixItems" in field:
        return f"[{', '.join(_type(item, schema) for item in field['prefixItems'])}]"
    if "items" in field:
        return f"list of {_type(field['items'], schema)}"
    if "properties" in field:
        required = field.get("required", ())
        names = (name if name in required else f"{name}?" for name in field["properties"])
        return f"{{{', '.join(names)}}}"
    return str(field.get("type", "any"))
