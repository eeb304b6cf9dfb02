"""A delivered CSV of sampled animation values."""

from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.typed_table import read_table
from acceptance_pipeline.film.streams import Floats

_TIME = "elapsed_s"


@dataclass(frozen=True)
class Samples:
    times_s: Floats
    tracks: dict[str, Floats]


def read_samples(context: CheckContext, name: str, columns: tuple[str, ...] = ()) -> Samples:
    """The named columns, or else every column."""
    path = context.delivered_file(name)
    limit = context.limits.max_table_bytes
    table = read_table(path, (_TIME, *columns), limit, MissingEvidenceError)
    columns = columns or tuple(column for column in table.columns if column != _TIME)
    if not table.rows or not columns:
        raise MissingEvidenceError("no_subjects", f"{name} holds no samples.")
    return Samples(
        np.array(table.rising_numbers(_TIME)),
        {column: np.array(table.numbers(column)) for column in columns},
    )
