"""`core.requirements`: each sentence of the brief has a gating check, or a person's signature."""

from collections.abc import Mapping, Sequence

from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Action, Outcome, Status, passed, unknown
from acceptance_pipeline.contract.plan import PlannedRequirement
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.contract.result import CheckRecord, RequirementRecord, Signature


def requirement_records(
    requirements: Sequence[PlannedRequirement],
    records: Sequence[CheckRecord],
    signatures: Sequence[Signature],
) -> tuple[RequirementRecord, ...]:
    by_id = {record.id: record for record in records}
    signed = {signature.requirement: signature for signature in signatures}
    return tuple(_record(each, by_id, signed.get(each.id)) for each in requirements)


def requirements_outcome(rows: Sequence[RequirementRecord]) -> Outcome | None:
    """It asks only whether the brief is covered. A check that fails blocks by itself."""
    if not rows:
        return None
    left = [row for row in rows if row.needs_signature]
    if not left:
        reason = (
            f"A gating check or a signature covers each of {counted(len(rows), 'requirement')}."
        )
        return passed(reason, subjects=len(rows))
    faults = tuple(Fault(row.id, f"“{row.text}”: {row.reason}", _fix(row)) for row in left)
    more = f" In all, {len(left):,} requirements are unresolved." if len(left) > 1 else ""
    return unknown(
        "requirement_unresolved",
        f"The requirement {left[0].id}, “{left[0].text}”, is unresolved. {left[0].reason}{more}",
        subjects=len(rows),
        action=Action.REVIEW,
        faults=faults,
    )


def _record(
    requirement: PlannedRequirement, by_id: Mapping[str, CheckRecord], signature: Signature | None
) -> RequirementRecord:
    checks = [by_id[check_id] for check_id in requirement.checks if check_id in by_id]
    gap = None if signature else _gap(requirement, checks)
    failing = [record.id for record in checks if record.status is Status.FAIL]
    undecided = [record.id for record in checks if record.status in (Status.UNKNOWN, Status.ERROR)]
    if failing:
        status, reason = Status.FAIL, f"It is not met: {', '.join(failing)} failed."
    elif undecided:
        status, reason = Status.UNKNOWN, f"It is undecided: {', '.join(undecided)} gave no answer."
    elif gap:
        status, reason = Status.UNKNOWN, gap
    else:
        status, reason = Status.PASS, _grounds(requirement, checks, signature)
    return RequirementRecord(
        **requirement.model_dump(),
        status=status,
        reason=f"{reason} {gap}" if gap and gap != reason else reason,
        needs_signature=gap is not None,
        signature=signature,
    )


def _gap(requirement: PlannedRequirement, checks: Sequence[CheckRecord]) -> str | None:
    """Why the checks alone cannot settle it."""
    if requirement.review:
        return "It waits for a person's review."
    if not requirement.checks:
        return "No check covers it, and nobody has signed it."
    if not checks:
        return f"`when` skips {', '.join(requirement.checks)} here, so nothing covers it."
    if all(record.nothing_to_assess for record in checks):
        return f"{', '.join(record.id for record in checks)} had nothing to assess."
    return None


def _grounds(
    requirement: PlannedRequirement, checks: Sequence[CheckRecord], signature: Signature | None
) -> str:
    passes = [record.id for record in checks if not record.nothing_to_assess]
    sentences = [f"{', '.join(passes)} passed."] if passes else []
    if idle := [check_id for check_id in requirement.checks if check_id not in passes]:
        sentences.append(f"{', '.join(idle)} did not apply to this delivery.")
    if signature:
        sentences.append(f"{signature.by} signed it.")
    return " ".join(sentences)


def _fix(row: RequirementRecord) -> str:
    signing = f"`acceptance sign LANE/NAME --requirement {row.id} --by WHO` on its lane"
    if row.review:
        return f"A person must look at the delivery, and then run {signing}."
    return f"The owner must list checks that cover it, or a person must run {signing}."
