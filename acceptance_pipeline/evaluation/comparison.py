"""What changed between two evaluations: files, physical parameters and checks."""

from dataclasses import dataclass

from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.evaluation.revision import readback_of
from acceptance_pipeline.physics.changes import Change, changes_between
from acceptance_pipeline.report.differences import (
    Difference,
    contract_differences,
    differences_of,
    file_differences,
)
from acceptance_pipeline.store.evidence import Evidence


@dataclass(frozen=True)
class Comparison:
    """`physics` is None unless some check simulated both."""

    verdict: Difference
    files: list[Difference]
    contract: list[Difference]
    physics: list[Change] | None
    checks: list[Difference]


def compare(before: Evidence, after: Evidence) -> Comparison:
    old, new = before.result, after.result
    return Comparison(
        verdict=Difference("verdict", old.outcome, new.outcome),
        files=file_differences(old, new),
        contract=contract_differences(before.request.plan, after.request.plan),
        physics=_physics(before, after),
        checks=differences_of(
            {record.id: _answer(record) for record in old.checks},
            {record.id: _answer(record) for record in new.checks},
        ),
    )


def _answer(record: CheckRecord) -> str:
    measure = record.evidence.measure
    if measure is None:
        return record.status.value
    return f"{record.status}, {quantity(measure.observed, measure.unit)}"


def _physics(before: Evidence, after: Evidence) -> list[Change] | None:
    earlier = {record.id: readback_of(record, before.folder) for record in before.result.checks}
    compared = [
        changes_between(old, new)
        for record in after.result.checks
        if (old := earlier.get(record.id)) and (new := readback_of(record, after.folder))
    ]
    if not compared:
        return None
    return list(dict.fromkeys(change for changes in compared for change in changes))
