"""A check's parameters and observations, which may be any JSON, as short facts and listings."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.report.phrases import place, shortened

_MOST_FACTS = 40
_MOST_ROWS = 25
_MOST_COLUMNS = 8
_MOST_ITEMS = 12
_MOST_CHARACTERS = 400
# Longer endings come before those that they end in.
_UNITS = {
    "_kg_m3": "kg/m³",
    "_m_s2": "m/s²",
    "_m_s": "m/s",
    "_m": "m",
    "_s": "s",
    "_deg": "deg",
    "_kg": "kg",
    "_px": "px",
    "_lufs": "LUFS",
    "_lu": "LU",
    "_dbtp": "dBTP",
    "_db": "dB",
}


@dataclass(frozen=True)
class FactTable:
    name: str
    headings: list[str]
    rows: list[list[str]]
    omitted: int


@dataclass(frozen=True)
class Facts:
    facts: list[tuple[str, str]]
    listings: list[FactTable]


def facts_of(values: Mapping[str, Any], unit: str = "") -> Facts:
    """A list of objects or sentences becomes a listing. `unit` is that of `observed` fields."""
    facts, listings = [], []
    for name, value in list(values.items())[:_MOST_FACTS]:
        if value is None or value in ([], {}):
            continue
        if isinstance(value, list) and all(isinstance(row, dict) for row in value):
            listings.append(_listing(name, value, unit))
        elif isinstance(value, list) and all(_is_sentence(item) for item in value):
            listings.append(_listing(name, [{"": item} for item in value], unit))
        else:
            facts.append((name, _text(name, value, unit)))
    return Facts(facts, listings)


def name_and_unit(key: str) -> tuple[str, str]:
    """`max_gap_m` is the "max gap", in "m"."""
    ending = next((ending for ending in _UNITS if key.endswith(ending)), "")
    return key.removesuffix(ending).replace("_", " "), _UNITS.get(ending, "")


def _is_sentence(value: Any) -> bool:
    return isinstance(value, str) and " " in value


def _is_point(values: list[Any]) -> bool:
    return len(values) == 3 and all(isinstance(value, int | float) for value in values)


def _listing(name: str, rows: list[dict[str, Any]], unit: str) -> FactTable:
    if len(rows) > _MOST_ROWS:
        rows = sorted(rows, key=lambda row: row.get("status") == "PASS")
    shown = rows[:_MOST_ROWS]
    headings = list(dict.fromkeys(field for row in shown for field in row))[:_MOST_COLUMNS]
    cells = [[_text(field, row.get(field), unit) for field in headings] for row in shown]
    return FactTable(name, headings, cells, len(rows) - len(shown))


def _text(name: str, value: Any, unit: str) -> str:
    if name not in ("observed", "spread"):
        unit = name_and_unit(name)[1]
    if value is None:
        return ""
    if unit == "m" and isinstance(value, list) and _is_point(value):
        return place(value)
    if isinstance(value, list):
        more = f" and {len(value) - _MOST_ITEMS:,} more" if len(value) > _MOST_ITEMS else ""
        text = ", ".join(_scalar(item, unit) for item in value[:_MOST_ITEMS]) + more
    else:
        text = _scalar(value, unit)
    return shortened(text, _MOST_CHARACTERS)


def _scalar(value: Any, unit: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return quantity(value, unit) if unit else number(value, 6)
    if type(value) is int:
        return f"{value} {unit}".rstrip()
    return json.dumps(value, ensure_ascii=False)
