"""Writes long tables in row groups, so that memory stays flat however long a trace is.

A worker sets rows aside in part files as a check records them, and the stage joins the parts.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acceptance_pipeline.checking.rows import ROWS_PER_GROUP, Rows

if TYPE_CHECKING:
    import pyarrow as pa


class PartFiles:
    """A worker's part files for one job. Rows that checks share by their key are written once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._written: dict[tuple[str, str], Rows] = {}

    def set_aside(self, recorded: Sequence[Rows]) -> list[Rows]:
        """The same rows, each table's in files."""
        kept = [rows for rows in recorded if rows.file]
        groups: dict[tuple[str, str], list[Rows]] = defaultdict(list)
        for rows in recorded:
            if not rows.file:
                groups[rows.table, rows.key].append(rows)
        for (table, key), members in groups.items():
            if not key:
                kept.append(self._write(table, key, members))
                continue
            if (table, key) not in self._written:
                self._written[table, key] = self._write(table, key, members[:1])
            kept.append(self._written[table, key])
        return kept

    def _write(self, table: str, key: str, members: Sequence[Rows]) -> Rows:
        path = self._folder / f"{uuid.uuid4().hex}.parquet"
        _write_in_groups(table, members, path)
        return Rows(table, key, {}, path)


def write_rows(table: str, recorded: Sequence[Rows], path: Path) -> int:
    """Write one table of a stage, and return its number of rows."""
    if any(rows.file for rows in recorded) or sum(map(len, recorded)) > ROWS_PER_GROUP:
        return _write_in_groups(table, recorded, path)
    # Most tables are short, and are spared the time that pyarrow takes to load.
    from acceptance_pipeline.store.frames import frame_of, write_table

    frame = frame_of(table, [rows.columns for rows in recorded])
    write_table(frame, path)
    return frame.height


def _write_in_groups(table: str, recorded: Sequence[Rows], path: Path) -> int:
    from pyarrow import parquet

    from acceptance_pipeline.store.frames import frame_of

    schema = frame_of(table).to_arrow().schema
    # A dictionary shrinks the repeated names, and only costs time on noisy floats.
    names = [field.name for field in schema if "string" in str(field.type)]
    options = {"compression": "lz4", "use_dictionary": names, "write_statistics": False}
    count = 0
    with parquet.ParquetWriter(path, schema, **options) as writer:
        for group in _row_groups(table, recorded):
            writer.write_table(group)
            count += group.num_rows
    return count


def _row_groups(table: str, recorded: Sequence[Rows]) -> Iterator["pa.Table"]:
    from pyarrow import parquet

    from acceptance_pipeline.store.frames import frame_of

    waiting: list[Mapping[str, Any]] = []
    count = 0
    for rows in (piece for whole in recorded for piece in whole.pieces()):
        if waiting and (rows.file or count + len(rows) > ROWS_PER_GROUP):
            yield frame_of(table, waiting).to_arrow()
            waiting, count = [], 0
        if rows.file:
            with parquet.ParquetFile(rows.file) as part:
                yield from map(part.read_row_group, range(part.num_row_groups))
        else:
            waiting.append(rows.columns)
            count += len(rows)
    if waiting:
        yield frame_of(table, waiting).to_arrow()
