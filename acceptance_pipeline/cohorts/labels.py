"""The owner's labels of a study's members."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from acceptance_pipeline.cohorts.definition import Study
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.contract.typed_table import column_name, name_key, read_table

RESULT_COLUMNS = (
    "name",
    "revision",
    "evaluation",
    "contract",
    "check",
    "status",
    "observed",
    "verdict",
)
# These come last, after the labels and the swept values.
REASON_COLUMNS = ("code", "reason")
_TAKEN = RESULT_COLUMNS + REASON_COLUMNS


@dataclass(frozen=True)
class Labels:
    """Every label is text, as typed. `rows` are keyed by `name_key`, in the file's order."""

    columns: tuple[str, ...]
    rows: Mapping[str, Mapping[str, str]]
    group_by: tuple[str, ...]

    def of(self, name: str, columns: Sequence[str]) -> tuple[str | None, ...]:
        """None for an empty cell, or a member with no row."""
        row = {**self.rows.get(name_key(name), {}), "name": name}
        return tuple(row.get(column) or None for column in columns)

    def mismatches(self, names: Sequence[str]) -> list[str]:
        """Notes on what looks mistyped."""
        keys = set(map(name_key, names))
        unlabelled = [name for name in dict.fromkeys(names) if name_key(name) not in self.rows]
        unused = [row["name"] for key, row in self.rows.items() if key not in keys]
        notes = []
        if self.columns and unlabelled:
            notes.append(f"Members with no row of labels: {listed(unlabelled)}.")
        if unused:
            notes.append(f"Rows of labels with no member: {listed(unused)}.")
        for column in self.group_by:
            spellings: dict[str, str] = {}
            for label in dict.fromkeys(row[column] for row in self.rows.values()):
                if (first := spellings.setdefault(name_key(label), label)) != label:
                    notes.append(f"In {column}, {first} and {label} are separate groups.")
        return notes


def read_labels(study: Study, limits: Limits) -> Labels:
    definition = study.definition
    headings: dict[str, str] = {"name": "name"}
    rows = {}
    if definition.labels:
        table = read_table(study.path(definition.labels), ["name"], limits.max_table_bytes)
        for column in table.columns:
            heading = column
            while heading in (*_TAKEN, *definition.sweep, *headings.values()):
                heading = f"label_{heading}"
            headings.setdefault(column, heading)
        for key, row in table.by_name().items():
            rows[key] = {headings[column]: cell for column, cell in row.cells.items()}
    group_by = []
    # Results are kept apart by contract and by swept value in any case.
    for typed in definition.group_by:
        if column_name(typed) in headings:
            group_by.append(headings[column_name(typed)])
        elif typed not in ("contract", *definition.sweep):
            where = f"{definition.labels} has no column" if definition.labels else "no labels give"
            reason = f"group_by: {where} {typed}.{suggestion(typed, headings)}"
            raise ContractError("study_invalid", reason)
    return Labels(tuple(headings.values())[1:], rows, tuple(dict.fromkeys(group_by)))
