"""The one reader of CSV files that people type or save from a spreadsheet."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from acceptance_pipeline.contract.documents import Fault, decode, read_bytes
from acceptance_pipeline.contract.errors import AcceptanceError, ContractError
from acceptance_pipeline.contract.spelling import suggestion

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def column_name(heading: str) -> str:
    """ "Elapsed (s)", "ELAPSED S" and "elapsed_s" are one column."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


@dataclass(frozen=True)
class Row:
    """`number` counts from 1, as a spreadsheet does. Cells are keyed by `column_name`."""

    number: int
    cells: Mapping[str, str]


@dataclass(frozen=True)
class TypedTable:
    name: str
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    separator: str
    fault: Fault

    def error(self, row: Row, problem: str) -> AcceptanceError:
        return self.fault("table_invalid", f"{self.name}, row {row.number}: {problem}")

    def is_number(self, row: Row, column: str) -> bool:
        cell = _numeric_spelling(row.cells[column])
        return bool(_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell))

    def number(self, row: Row, column: str) -> float:
        if not self.is_number(row, column):
            cell = row.cells[column]
            problem = f"{cell!r:.60} is not a number" if cell else "the cell is empty"
            raise self.error(row, f"in {column}, {problem}.")
        cell = _numeric_spelling(row.cells[column])
        if _MAYBE_THOUSANDS.fullmatch(cell):
            cell = self._disambiguate(cell, row, column)
        elif grouped := _GROUPED.fullmatch(cell):
            cell = cell.replace(grouped[1], "")
        value = float(cell.replace(",", "."))
        if not math.isfinite(value):
            raise self.error(row, f"in {column}, {cell} is too large.")
        return value

    def numbers(self, column: str) -> list[float]:
        return [self.number(row, column) for row in self.rows]

    def rising_numbers(self, column: str) -> list[float]:
        values = self.numbers(column)
        for row, earlier, later in zip(self.rows[1:], values, values[1:], strict=False):
            if later <= earlier:
                raise self.error(row, f"{column} must rise, but {later:g} follows {earlier:g}.")
        return values

    def by_name(self) -> dict[str, Row]:
        """Rows by their `name` cell, which is matched through `name_key`."""
        rows: dict[str, Row] = {}
        for row in self.rows:
            key = name_key(row.cells["name"])
            if not key:
                raise self.error(row, "the name is empty.")
            if key in rows:
                raise self.error(row, f"{row.cells['name']!r} repeats row {rows[key].number}.")
            rows[key] = row
        return rows

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some cell uses in a way that can only be a decimal mark."""
        marks: set[str] = set()
        for row in self.rows:
            for cell in map(_numeric_spelling, row.cells.values()):
                if grouped := _GROUPED.fullmatch(cell):
                    cell = cell.replace(grouped[1], "")
                if _PLAIN.fullmatch(cell):
                    marks.update(mark for mark in ".," if mark in cell)
        return marks

    def _disambiguate(self, cell: str, row: Row, column: str) -> str:
        """Is 1,250 one and a quarter, or over a thousand? The other cells may tell."""
        mark = cell[-4]
        marks = self._decimal_marks or ({"."} if mark == "." and self.separator != ";" else set())
        if marks == {mark}:
            return cell
        if marks == {"."} and self.separator == ",":
            return cell.replace(mark, "")
        raise self.error(
            row,
            f"in {column}, {cell} could have a decimal mark or a thousands separator. "
            f"Write {cell.replace(mark, '')} or {cell}0.",
        )


def name_key(name: str) -> str:
    """A delivery's name as tables match it: in any letter case, however accents were encoded."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def read_table(
    path: Path, required: Sequence[str], max_bytes: int, fault: Fault = ContractError
) -> TypedTable:
    """Read a table whose header is the first row that has all the `required` columns.

    `fault` says whose file it is: the owner's (`ContractError`) or the producer's.
    """
    text = decode(read_bytes(path, max_bytes, fault), path.name, fault)
    try:
        separator, header_number, headings = _find_header(text, required, path.name, fault)
        columns = tuple(heading for heading in headings if heading)
        for column in columns:
            if columns.count(column) > 1:
                raise fault("table_invalid", f"{path.name} has the column {column} twice.")
        rows = []
        for number, cells in _records(text, separator):
            if number <= header_number or not any(cells):
                continue
            if any(cells[_width(headings) :]):
                raise fault(
                    "table_invalid",
                    f"{path.name}, row {number} has more cells than the header. "
                    f"A cell that holds {separator!r} needs quotes.",
                )
            padded = cells + [""] * (len(headings) - len(cells))
            named = {name: cell for name, cell in zip(headings, padded, strict=False) if name}
            rows.append(Row(number, named))
    except csv.Error as error:
        raise fault("table_invalid", f"{path.name} is not a CSV table: {error}.") from error
    return TypedTable(path.name, columns, tuple(rows), separator, fault)


def _width(headings: list[str]) -> int:
    return max(index for index, heading in enumerate(headings) if heading) + 1


def _numeric_spelling(cell: str) -> str:
    return cell.replace("−", "-").replace("\u00a0", " ").replace("\u202f", " ")


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for number, cells in enumerate(reader, start=1):
        yield number, [cell.strip() for cell in cells]


def _find_header(
    text: str, required: Sequence[str], name: str, fault: Fault
) -> tuple[str, int, list[str]]:
    candidates = []
    for separator in _SEPARATORS:
        for number, cells in _records(text, separator):
            if number > _MOST_TITLE_ROWS:
                break
            headings = [column_name(cell) for cell in cells]
            found = sum(column in headings for column in required)
            candidates.append((found, separator, number, headings))
    if not candidates:
        raise fault("table_invalid", f"{name} is empty.")
    # Among equals the earliest row wins, and then the separator that splits it furthest.
    _, separator, number, headings = max(
        candidates, key=lambda entry: (entry[0], -entry[2] if entry[0] else 0, len(entry[3]))
    )
    for column in required:
        if column not in headings:
            near = suggestion(column, set(headings) - set(required))
            hint = near.replace("Did you mean", "Is it misspelt as")
            raise fault("table_invalid", f"{name} has no column {column}.{hint}")
    return separator, number, headings
