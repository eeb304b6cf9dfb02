"""The evidence's tables as Polars frames, with the columns that `contract.tables` declares."""

import io
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import polars as pl

from acceptance_pipeline.contract.tables import TABLES

_TYPES = {"string": pl.String, "int": pl.Int64, "float": pl.Float64, "bool": pl.Boolean}


def schema_of(table: str) -> pl.Schema:
    return pl.Schema({name: _TYPES[kind]() for name, kind in TABLES[table].columns.items()})


def frame_of(table: str, parts: Iterable[Mapping[str, Any]] = ()) -> pl.DataFrame:
    """Join groups of rows. In each, a column is a sequence, or one value for every row."""
    schema = schema_of(table)
    frames = [pl.DataFrame(schema=schema)]
    for columns in parts:
        height = next((len(value) for value in columns.values() if _is_sequence(value)), 1)
        series = [_series(name, columns[name], kind, height) for name, kind in schema.items()]
        frames.append(pl.DataFrame(series))
    return pl.concat(frames, rechunk=True)


@cache
def empty_parquet(table: str) -> bytes:
    buffer = io.BytesIO()
    frame_of(table).write_parquet(buffer)
    return buffer.getvalue()


def _is_sequence(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


def _series(name: str, value: Any, kind: pl.DataType, height: int) -> pl.Series:
    if _is_sequence(value):
        return pl.Series(name, value, dtype=kind, strict=False)
    return pl.Series(name, [value], dtype=kind, strict=False).new_from_index(0, height)
