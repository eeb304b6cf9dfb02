"""The cells of an Excel workbook, as the text that a CSV of each sheet would hold."""

import io
import re
import zlib
from zipfile import BadZipFile, ZipFile

from acceptance_pipeline.contract.errors import ErrorType

_CELL = re.compile(rb"""\br\s*=\s*["']([A-Za-z]{1,9})([0-9]{1,12})["']""")
# The reader keeps every cell of a sheet's rectangle, filled or not, in about this many bytes.
_BYTES_PER_CELL = 4


def read_sheets(
    content: bytes, name: str, max_bytes: int, error_type: ErrorType
) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet. A formula gives the value that was saved with it."""
    import fastexcel

    try:
        if _unpacked_bytes(content, max_bytes) > max_bytes:
            reason = f"{name} unpacks past its limit: max_table_bytes is {max_bytes:,}."
            raise error_type("limit_exceeded", reason)
        workbook = fastexcel.read_excel(content)
        sheets = {}
        for title in workbook.sheet_names:
            texts, numbers = (
                workbook.load_sheet(title, header_row=None, skip_rows=0, dtypes=kind)
                for kind in ("string", "float")
            )
            if texts.visible == "visible":
                rows = zip(texts.to_polars().rows(), numbers.to_polars().rows(), strict=True)
                sheets[title] = [list(map(_cell, *row)) for row in rows]
    except (BadZipFile, zlib.error, EOFError, RuntimeError, fastexcel.FastExcelError) as error:
        reason = f"{name} is not a readable Excel workbook. Save it again, with no password."
        raise error_type("table_invalid", reason) from error
    return sheets


def _cell(text: str | None, number: float | None) -> str:
    """As text, the reader rounds a number to nine decimals."""
    is_rounded = text and number is not None and re.fullmatch(r"-?\d*\.?\d*", text)
    return repr(number) if is_rounded and float(text or 0) != number else (text or "").strip()


def _unpacked_bytes(content: bytes, max_bytes: int) -> int:
    with ZipFile(io.BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        for member in archive.infolist() if size <= max_bytes else ():
            cells = _CELL.findall(archive.read(member))
            columns = max((_column_number(letters) for letters in {c[0] for c in cells}), default=0)
            rows = max((int(row) for _, row in cells), default=0)
            size = max(size, _BYTES_PER_CELL * columns * rows)
    return size


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - 64) for place, letter in enumerate(letters.upper()[::-1]))
