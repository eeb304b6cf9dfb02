"""Values per delivery: the contract's `table`, and the `{column: …}` parameters that read it."""

from pathlib import Path
from typing import Any

from acceptance_pipeline.contract.errors import ContractError, MissingEvidenceError
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.contract.typed_table import column_name, name_key, read_table
from acceptance_pipeline.contract.units import unit_at_end


class ValuesTable:
    def __init__(self, path: Path, max_bytes: int) -> None:
        self._table = read_table(path, ["name"], max_bytes)
        self._rows = self._table.by_name()

    def names(self) -> list[str]:
        return [row.cells["name"] for row in self._rows.values()]

    def place(self, name: str) -> str:
        """Where a delivery's values are, for messages."""
        return f"{self._table.name}, row {self._rows[name_key(name)].number}"

    def value(self, name: str, heading: str, parameter: str = "") -> Any:
        """A number is converted from its heading's unit to the one in the name of `parameter`."""
        table, column = self._table, column_name(heading)
        if column not in table.columns:
            hint = suggestion(column, table.columns)
            raise ContractError("table_invalid", f"{table.name} has no column {heading}.{hint}")
        row = self._rows.get(name_key(name))
        if row is None:
            raise MissingEvidenceError(
                "row_absent", f"{table.name} has no row named {name}. The owner must add one."
            )
        cell = row.cells[column]
        if not cell:
            raise MissingEvidenceError(
                "cell_empty", f"{self.place(name)}: {column} is empty. The owner must fill it in."
            )
        if table.is_number(row, column) or _wants_a_quantity(parameter):
            number = table.number(row, column, parameter)
            return int(number) if number.is_integer() else number
        return {"true": True, "false": False}.get(cell.casefold(), cell)


def _wants_a_quantity(parameter: str) -> bool:
    """A name that ends in a unit, as `total_kg` does."""
    return unit_at_end(parameter)[1] is not None


def reads_columns(value: Any) -> bool:
    if isinstance(value, dict):
        return set(value) == {"column"} or any(map(reads_columns, value.values()))
    return isinstance(value, list) and any(map(reads_columns, value))


def fill_columns(value: Any, table: ValuesTable | None, name: str, parameter: str = "") -> Any:
    """A copy of the parameters with each `{column: …}`, at any depth, replaced by its cell."""
    if isinstance(value, list):
        return [fill_columns(item, table, name, parameter) for item in value]
    if not isinstance(value, dict):
        return value
    if set(value) != {"column"}:
        return {key: fill_columns(item, table, name, key) for key, item in value.items()}
    if table is None:
        raise ContractError(
            "table_absent",
            f"A parameter reads the column {value['column']}, but there is no table.",
        )
    return table.value(name, str(value["column"]), parameter)
