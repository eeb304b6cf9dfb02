"""The evidence's tables as Polars frames, with the columns that `contract.tables` declares."""

import io
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from acceptance_pipeline.contract.result import CheckRecord, Result
from acceptance_pipeline.contract.tables import TABLES, is_column

_TYPES = {"string": pl.String, "int": pl.Int64, "float": pl.Float64, "bool": pl.Boolean}
_SHORT_ROWS = 2000


@cache
def schema_of(table: str) -> pl.Schema:
    return pl.Schema({name: _TYPES[kind]() for name, kind in TABLES[table].columns.items()})


def frame_of(table: str, parts: Iterable[Mapping[str, Any]] = ()) -> pl.DataFrame:
    """Join groups of rows. In each, a column is a sequence, or one value for every row."""
    schema, groups = schema_of(table), list(parts)
    if not groups:
        return pl.DataFrame(schema=schema)
    heights = [next(map(len, filter(is_column, group.values())), 1) for group in groups]
    return pl.DataFrame(
        [
            _column(name, kind, [group[name] for group in groups], heights)
            for name, kind in schema.items()
        ]
    )


def checks_frame(result: Result) -> pl.DataFrame:
    return pl.DataFrame(list(map(_check_row, result.checks)), schema=schema_of("checks"))


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """For a short table. Polars takes longer to open a path than to encode one."""
    path.write_bytes(_parquet(frame))


@cache
def empty_parquet(table: str) -> bytes:
    return _parquet(frame_of(table))


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    # Traces are noisy floats, which the default codec shrinks little more, at twice the cost.
    frame.write_parquet(buffer, compression="lz4", statistics=False)
    return buffer.getvalue()


def _column(name: str, kind: pl.DataType, values: list[Any], heights: list[int]) -> pl.Series:
    """Made in one piece where it can be, since a table may come in thousands of groups."""
    if all(isinstance(value, np.ndarray) for value in values):
        return pl.Series(name, np.concatenate(values), dtype=kind, strict=False)
    if sum(heights) <= _SHORT_ROWS:
        # Each call into Polars costs more than a few thousand cells do in Python.
        cells: list[Any] = []
        for value, height in zip(values, heights, strict=True):
            plain = value.tolist() if hasattr(value, "tolist") else value
            cells += plain if is_column(plain) else [plain] * height
        return pl.Series(name, cells, dtype=kind, strict=False)
    if not any(map(is_column, values)):
        singles = pl.Series(name, values, dtype=kind, strict=False)
        return singles[np.repeat(np.arange(len(values), dtype=np.uint32), heights)]
    return pl.concat(
        pl.Series(name, value if is_column(value) else [value] * height, kind, strict=False)
        for value, height in zip(values, heights, strict=True)
    )


def _check_row(record: CheckRecord) -> dict[str, object]:
    evidence, measure = record.evidence, record.evidence.measure
    return {
        "check": record.id,
        "pack": evidence.pack,
        "kind": evidence.check,
        "required": record.required,
        "status": record.status.value,
        "observed": measure.observed if measure else None,
        "limit": measure.limit if measure else None,
        "unit": measure.unit if measure else None,
        "at_s": measure.at_s if measure else None,
        "subject": measure.subject if measure else None,
        "subjects": evidence.subjects,
        "code": evidence.code,
        "action": evidence.action.value if evidence.action else None,
        "reason": record.reason,
    }
