"""The one reader of tables that people type or save: CSV files and Excel workbooks."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from acceptance_pipeline.contract.documents import decode, read_bytes
from acceptance_pipeline.contract.errors import AcceptanceError, ContractError, ErrorType
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.contract.units import factor_between, unit_at_end
from acceptance_pipeline.contract.workbooks import read_sheets

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
# A minus sign, no-break spaces, and the full-width signs of an East Asian keyboard.
_NUMERIC_SIGNS = str.maketrans("\u2212\u00a0\u202f\uff0d\uff0e\uff0c", "-  -.,")
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_WITH_UNIT = re.compile(r"[+-]?[\d.,]+\s?[^\W\d]{1,3}|[\d.,]+\s?[°%]")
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
    """`headings` gives each column's heading as it was typed. `title` is all above the header."""

    name: str
    headings: Mapping[str, str]
    rows: tuple[Row, ...]
    separator: str
    error_type: ErrorType
    title: str = ""

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.headings)

    def error(self, row: Row, problem: str) -> AcceptanceError:
        return self.error_type("table_invalid", f"{self.name}, row {row.number}: {problem}")

    def is_number(self, row: Row, column: str) -> bool:
        cell = _numeric_spelling(row.cells[column])
        return bool(_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell))

    def number(self, row: Row, column: str, unit_of: str = "") -> float:
        """In the unit with which the name `unit_of` ends, or else the column's own name."""
        if not self.is_number(row, column):
            cell = row.cells[column]
            problem = f"{cell!r:.60} is not a number" if cell else "the cell is empty"
            advice = " Put the unit in the heading." if _WITH_UNIT.fullmatch(cell) else ""
            raise self.error(row, f"in {column}, {problem}.{advice}")
        cell = _numeric_spelling(row.cells[column])
        if _MAYBE_THOUSANDS.fullmatch(cell):
            cell = self._disambiguate(cell, row, column)
        elif grouped := _GROUPED.fullmatch(cell):
            cell = cell.replace(grouped[1], "")
        value = float(cell.replace(",", "."))
        if (factor := self._factor(column, unit_of or column)) != 1:
            value = float(f"{value * factor:.15g}")  # 350 g is 0.35 kg, to the last digit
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
            if key == "name" and tuple(map(column_name, row.cells.values())) != self.columns:
                raise self.error(row, "a second table starts here. Keep one table in the file.")
            if key in rows:
                raise self.error(row, f"{row.cells['name']!r} repeats row {rows[key].number}.")
            rows[key] = row
        return rows

    def _factor(self, column: str, wanted: str) -> float:
        heading = self.headings[column]
        try:
            # Some tables give their units in a row of their own, beneath the header.
            return factor_between(heading, wanted, f"{self.title} {self.rows[0].cells[column]}")
        except ValueError as error:
            reason = f"In {self.name}, the column {heading!r:.60} feeds {wanted}, but {error}."
            raise self.error_type("table_unit", reason) from error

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
    """A delivery's name as tables match it: whatever its letter case, accents' form and spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def read_table(
    path: Path, required: Sequence[str], max_bytes: int, error_type: ErrorType = ContractError
) -> TypedTable:
    """Read a table whose header is the first row that has all the `required` columns.

    `error_type` says whose file it is: the owner's (`ContractError`) or the producer's.
    """
    content = read_bytes(path, max_bytes, error_type)
    readings: list[_Reading]
    if path.suffix.lower() == ".xlsx":
        sheets = read_sheets(content, path.name, max_bytes, error_type)
        readings = [_Reading(partial(iter, rows), ",", title) for title, rows in sheets.items()]
    else:
        text = decode(content, path.name, error_type)
        readings = [_Reading(partial(_records, text, each), each) for each in _SEPARATORS]
    try:
        header = _find_header(readings, required, path.name, error_type)
        rows = tuple(_rows(header, path.name, error_type))
    except csv.Error as error:
        raise error_type("table_invalid", f"{path.name} is not a CSV table: {error}.") from error
    headings = {name: typed for name, typed in zip(header.names, header.cells, strict=True) if name}
    above = islice(header.reading.records(), header.number - 1)
    title = " ".join(cell for cells in above for cell in cells)
    return TypedTable(path.name, headings, rows, header.reading.separator, error_type, title)


@dataclass(frozen=True)
class _Reading:
    """One way to find rows in a file: by a separator, or on a sheet."""

    records: Callable[[], Iterable[list[str]]]
    separator: str
    sheet: str = ""


@dataclass(frozen=True)
class _Header:
    reading: _Reading
    number: int
    cells: list[str]
    names: list[str]
    found: int


def _rows(header: _Header, name: str, error_type: ErrorType) -> Iterator[Row]:
    width = _width(header.names)
    number, cells = 0, list[str]()
    for number, cells in enumerate(header.reading.records(), start=1):
        if number <= header.number or not any(cells):
            continue
        # On a sheet, such a cell is a note in the margin. In a CSV, a cell has been split.
        if any(cells[width:]) and not header.reading.sheet:
            raise error_type(
                "table_invalid",
                f"{name}, row {number} has more cells than the header. "
                f"A cell that holds {header.reading.separator!r} needs quotes.",
            )
        padded = cells + [""] * (width - len(cells))
        named = {key: cell for key, cell in zip(header.names, padded, strict=False) if key}
        if any(named.values()):
            yield Row(number, named)
    if cells and not header.reading.sheet:
        reason = f"{name}, row {number}: a quotation mark is never closed, and hides all after it."
        raise error_type("table_invalid", reason)


def _width(headings: list[str]) -> int:
    return max(index for index, heading in enumerate(headings) if heading) + 1


def _numeric_spelling(cell: str) -> str:
    return cell.translate(_NUMERIC_SIGNS)


def _records(text: str, separator: str) -> Iterator[list[str]]:
    """The last is empty, unless an open quotation mark has swallowed the end of the file."""
    lines = io.StringIO(f"{text}\n\n", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ([cell.strip() for cell in cells] for cells in reader)


def _names(cells: list[str], required: Sequence[str]) -> list[str]:
    """A required column may come in another unit: `X (mm)` serves for `x_m`."""
    names = [column_name(cell) for cell in cells]
    for column in set(required) - set(names):
        stem, wanted = unit_at_end(column)
        for place, (own_stem, unit) in enumerate(map(unit_at_end, cells)):
            if wanted and unit and own_stem == stem:
                names[place] = column
    return names


def _find_header(
    readings: Sequence[_Reading], required: Sequence[str], name: str, error_type: ErrorType
) -> _Header:
    candidates = []
    for reading in readings:
        for number, cells in enumerate(islice(reading.records(), _MOST_TITLE_ROWS), start=1):
            names = _names(cells, required)
            found = sum(column in names for column in required)
            candidates.append(_Header(reading, number, cells, names, found))
    if not any(any(each.cells) for each in candidates):
        raise error_type("table_invalid", f"{name} is empty.")
    # Among equals the earliest row wins, and then the separator that splits it furthest.
    header = max(
        candidates,
        key=lambda each: (each.found, -each.number if each.found else 0, len(each.names)),
    )
    for column in required:
        if column not in header.names:
            near = suggestion(column, set(header.names) - set(required))
            hint = near.replace("Did you mean", "Is it misspelt as")
            raise error_type("table_invalid", f"{name} has no column {column}.{hint}")
    for column, count in Counter(filter(None, header.names)).items():
        if count > 1:
            raise error_type("table_invalid", f"{name} has the column {column} twice.")
    sheets = sorted({each.reading.sheet for each in candidates if each.found == header.found})
    if len(sheets) > 1:
        reason = f"In {name}, the table could be on any of the sheets {', '.join(sheets)}."
        raise error_type("table_invalid", f"{reason} Keep one, or hide the others.")
    return header
