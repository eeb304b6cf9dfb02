"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

from acceptance_pipeline.report.phrases import legible

_FORMULA_SIGNS = ("=", "+", "-", "@")


def csv_text(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Numbers stay numbers. Text that a spreadsheet would run gains a leading apostrophe."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in (headings, *rows):
        writer.writerow(map(_cell, row))
    return buffer.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(_FORMULA_SIGNS) or value.startswith(("\t", "\r"))
    return legible("'" + value if is_formula else value)
