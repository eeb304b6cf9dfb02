"""Checks as a person would type them: one row to a line, with room for comments."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from acceptance_pipeline.authoring.specimen import Entry

_PLAIN_TEXT = re.compile(r"[A-Za-z/][A-Za-z0-9_./-]*")
_YAML_WORDS = ("true", "false", "null", "yes", "no", "on", "off", "y", "n")


def as_yaml(entry: Entry, comments: Mapping[str, str] | None = None) -> str:
    """One list item, not indented. `comments` follow the parameters that they name."""
    lines = [f"{key}: {inline(value)}" for key, value in entry.items() if key != "parameters"]
    if entry["parameters"]:
        lines.append("parameters:")
    for key, value in entry["parameters"].items():
        comment = f"  # {comments[key]}" if comments and key in comments else ""
        if _is_rows(value):
            lines += [f"  {key}:{comment}", *(f"    - {inline(row)}" for row in value)]
        else:
            lines.append(f"  {key}: {inline(value)}{comment}")
    return "- " + "\n  ".join(lines)


def as_json(entry: Entry) -> str:
    head = json.dumps({key: value for key, value in entry.items() if key != "parameters"})
    fields = []
    for key, value in entry["parameters"].items():
        text = json.dumps(value)
        if _is_rows(value):
            text = "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        fields.append(f'  "{key}": {text}')
    return head.removesuffix("}") + ', "parameters": {\n' + ",\n".join(fields) + "\n}}"


def inline(value: Any) -> str:
    """Any JSON data as YAML on one line, which YAML 1.1 and 1.2 read alike."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, float):
        return f"{Decimal(repr(value + 0.0)):f}".removesuffix(".0")
    if isinstance(value, str) and _PLAIN_TEXT.fullmatch(value) and value.lower() not in _YAML_WORDS:
        return value
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
