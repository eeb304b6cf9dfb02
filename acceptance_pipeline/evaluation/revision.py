"""`core.revision`: a failed simulation is not mended by changing the physics until it passes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import Outcome, Status, passed, unknown
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.contract.result import CheckRecord, Stored
from acceptance_pipeline.physics.changes import Change, changes_between
from acceptance_pipeline.physics.layout import layout_of
from acceptance_pipeline.physics.readback import Readback
from acceptance_pipeline.store.evidence import Evidence

EARLIER_FAILURES = "earlier-failures.json"
_MOST_CHANGES_NAMED = 3


class Failure(Stored):
    """A check that failed on an earlier revision. With no `readback`, its evidence is damaged."""

    check: str
    evaluation: str
    readback: Readback | None


class Failures(Stored):
    """Kept in the evidence, so that a chain of `check --previous` forgets none."""

    failures: tuple[Failure, ...]


def readback_of(record: CheckRecord, folder: Path | None) -> Readback | None:
    """What a simulation check gave to the engine. `folder` is evidence, or the stage's output."""
    runs = record.evidence.runs
    if folder is None or not runs:
        return None
    run = folder / "simulation" / runs[0].run
    if not (run / "readback.json").exists():
        return None
    readback = Readback.model_validate_json((run / "readback.json").read_bytes())
    if not (run / "model.xml").exists():
        return readback
    return readback.model_copy(update={"layout": layout_of((run / "model.xml").read_bytes())})


def failures_in(evidence: Evidence) -> list[Failure]:
    result = evidence.result
    return [
        Failure(check=record.id, evaluation=result.runtime.origin.evaluation, readback=readback)
        for record in result.checks
        if record.status is Status.FAIL and (readback := readback_of(record, evidence.folder))
    ]


def inherited_failures(evidence: Evidence) -> tuple[Failure, ...]:
    path = evidence.folder / EARLIER_FAILURES
    return Failures.model_validate_json(path.read_bytes()).failures if path.exists() else ()


def revision_outcome(
    records: Sequence[CheckRecord], simulation: Path | None, failures: Iterable[Failure]
) -> Outcome | None:
    """None if no simulation that once failed passes now."""
    passing = {record.id: record for record in records if record.status is Status.PASS}
    covered = _covered(records)
    compared = 0
    for failure in failures:
        record = passing.get(failure.check)
        readback = readback_of(record, simulation) if record else None
        if readback is None:
            continue
        compared += 1
        story = f"{failure.check} failed in {failure.evaluation} and passes now"
        if failure.readback is None:
            reason = f"{story}, but that evidence is damaged, so the physics cannot be compared."
            return unknown("failure_unreadable", reason)
        unapproved = [
            change
            for change in changes_between(failure.readback, readback)
            if change.needs_approval and not (change.attributes and covered >= {*change.attributes})
        ]
        if unapproved:
            return _changed(story, failure, unapproved)
    if not compared:
        return None
    reason = f"Against {counted(compared, 'earlier failure')}, no unapproved physics has changed."
    return passed(reason, subjects=compared)


def _changed(story: str, failure: Failure, changes: Sequence[Change]) -> Outcome:
    named = "; ".join(map(str, changes[:_MOST_CHANGES_NAMED]))
    more = len(changes) - _MOST_CHANGES_NAMED
    means = (
        "a provenance row or a waiver" if all(each.attributes for each in changes) else "a waiver"
    )
    return unknown(
        "physics_changed",
        f"{story}, but {named}{f'; and {more} more' if more > 0 else ''}. "
        f"Only the owner can approve that, with {means}.",
        faults=first_faults(map(_fault, changes)),
        observations={
            "failed_evaluation": failure.evaluation,
            "changes": [str(change) for change in changes],
            "attributes": sorted({path for each in changes for path in each.attributes}),
        },
    )


def _fault(change: Change) -> Fault:
    rows = f"add a provenance row for {listed(change.attributes)}"
    request = rows if change.attributes else "waive core.revision"
    fix = f"Put the {change.what} of {change.prim} back as it was, or ask the owner to {request}."
    return Fault(change.prim, f"T{str(change)[1:]}.", fix)


def without_covered_assumptions(records: Sequence[CheckRecord]) -> list[CheckRecord]:
    """An authored value is no longer assumed once the owner's provenance row vouches for it."""
    covered = _covered(records)
    if not covered:
        return list(records)
    kept = []
    for record in records:
        left = tuple(each for each in record.evidence.assumptions if each.attribute not in covered)
        evidence = record.evidence.model_copy(update={"assumptions": left})
        kept.append(record.model_copy(update={"evidence": evidence}))
    return kept


def _covered(records: Sequence[CheckRecord]) -> set[str]:
    return {path for record in records for path in record.evidence.vouched}
