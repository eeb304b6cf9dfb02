"""Rows that a check records for a table of the evidence."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from acceptance_pipeline.contract.tables import is_column

ROWS_PER_GROUP = 131_072


@dataclass(frozen=True)
class Rows:
    """Rows for one table. Of several with the same `key`, the stage keeps the first.

    Rows that were set aside to spare memory have a `file` in place of `columns`.
    """

    table: str
    key: str
    columns: Mapping[str, Any]
    file: Path | None = None

    def __len__(self) -> int:
        """How many are in memory."""
        if self.file:
            return 0
        return next((len(values) for values in self.columns.values() if is_column(values)), 1)

    def pieces(self) -> Iterator["Rows"]:
        """The same rows, no more than a row group at a time."""
        if len(self) <= ROWS_PER_GROUP:
            yield self
            return
        for first in range(0, len(self), ROWS_PER_GROUP):
            columns = {
                name: values[first : first + ROWS_PER_GROUP] if is_column(values) else values
                for name, values in self.columns.items()
            }
            yield replace(self, columns=columns)
