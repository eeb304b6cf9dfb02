"""The last stage: hash again, reduce the stages' records to a verdict, and say what it covers."""

import platform
import time
from collections.abc import Sequence
from dataclasses import dataclass

from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.outcome import Action, Outcome, Status, unknown
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.result import (
    ACCEPTED_WITH_WAIVER,
    Candidate,
    Changes,
    CheckRecord,
    Identity,
    Origin,
    PackIdentity,
    Result,
    Runtime,
    Signature,
    Waiver,
    utc_now,
    verdict_of,
)
from acceptance_pipeline.evaluation import versions
from acceptance_pipeline.evaluation.coverage import coverage_of, empty_pass
from acceptance_pipeline.evaluation.engine import MEASURING_STAGES, Evaluation
from acceptance_pipeline.evaluation.inputs_stage import missing_files
from acceptance_pipeline.evaluation.records import check_record, core_record, held_back
from acceptance_pipeline.evaluation.requirements import requirement_records, requirements_outcome
from acceptance_pipeline.evaluation.revision import (
    Failure,
    revision_outcome,
    without_covered_assumptions,
)
from acceptance_pipeline.intake.admission import Admission


@dataclass(frozen=True)
class Circumstances:
    """What a verdict depends on, besides the bytes and the plan.

    `previous` is the revision before, and `failures` are those of all earlier revisions. With a
    `fault`, a `core.*` record, no stage is run.
    """

    mode: str
    revision: int | None = None
    attempt: int | None = None
    previous: Result | None = None
    failures: tuple[Failure, ...] = ()
    waivers: tuple[Waiver, ...] = ()
    signatures: tuple[Signature, ...] = ()
    fault: CheckRecord | None = None


def decide(evaluation: Evaluation, circumstances: Circumstances) -> Result:
    """Run whatever stages have not run yet, and reduce them."""
    plan = evaluation.request.plan
    if circumstances.fault:
        admission = Admission(files={})
        records = _unassessed(plan, circumstances.fault)
    else:
        admission = evaluation.admission
        records = _records(evaluation, circumstances)
    waivers = circumstances.waivers
    return Result(
        checker_version=versions.checker_version(),
        verdict=verdict_of(records),
        decision=ACCEPTED_WITH_WAIVER if _all_waived(records, waivers) else None,
        complete=all(
            record.status in (Status.PASS, Status.FAIL) for record in records if record.required
        ),
        contract_id=plan.contract_id,
        intended_use=plan.intended_use,
        checks=tuple(records),
        requirements=requirement_records(plan.requirements, records, circumstances.signatures),
        changes=changes_since(circumstances.previous, records) if circumstances.previous else None,
        waivers=waivers or None,
        identity=_identity(evaluation, admission),
        coverage=coverage_of(plan, records, admission),
        runtime=_runtime(evaluation, circumstances),
    )


def changes_since(previous: Result, records: Sequence[CheckRecord]) -> Changes:
    """Failing means any status but a pass or a report. A check that never ran is left out."""
    fine = (Status.PASS, Status.REPORT)
    was_fine = {record.id: record.status in fine for record in previous.checks if record.was_run}
    fixed: list[str] = []
    regressed: list[str] = []
    still_failing: list[str] = []
    for record in records:
        failed_before = not was_fine.get(record.id, True)
        if not record.was_run:
            continue
        if record.status in fine:
            if failed_before:
                fixed.append(record.id)
        elif failed_before:
            still_failing.append(record.id)
        else:
            regressed.append(record.id)
    # A `core.*` record other than the first is there only while something is wrong.
    present = {record.id for record in records}
    gone = (each for each in previous.checks if each.id not in present and each.stands_in_the_way)
    if all(record.evidence.code != "not_admitted" for record in records):
        fixed += [each.id for each in gone if each.evidence.pack == "core"]
    return Changes(
        fixed=tuple(fixed), regressed=tuple(regressed), still_failing=tuple(still_failing)
    )


def _records(evaluation: Evaluation, circumstances: Circumstances) -> list[CheckRecord]:
    plan = evaluation.request.plan
    admission_records = evaluation.output(Stage.INPUTS).summary.records
    if not evaluation.admitted:
        return _unassessed(plan, admission_records[0])
    measured = {
        record.id: record
        for stage in MEASURING_STAGES
        for record in evaluation.output(stage).summary.records
    }
    if damage := evaluation.damage():
        return _unassessed(plan, core_record("integrity", damage))
    checks = without_covered_assumptions(_in_order_of_after(plan, measured))
    core = list(admission_records)
    if outcome := empty_pass(plan, checks, evaluation.admission):
        core.append(core_record("coverage", outcome))
    simulation = evaluation.output(Stage.SIMULATION).folder
    if outcome := revision_outcome(checks, simulation, circumstances.failures):
        core.append(core_record("revision", outcome))
    requirements = requirement_records(plan.requirements, checks, circumstances.signatures)
    if outcome := requirements_outcome(requirements):
        core.append(core_record("requirements", outcome))
    return core + checks


def _in_order_of_after(plan: Plan, measured: dict[str, CheckRecord]) -> list[CheckRecord]:
    """Apply `after` across all stages, so that the order in which they ran changes nothing."""
    statuses: dict[str, Status | None] = dict.fromkeys(plan.skipped)
    records = {}
    for wave in plan.waves():
        for check in wave:
            outcome: Outcome | None
            outcome = check.refusal.outcome() if check.refusal else held_back(check, statuses)
            if outcome:
                record = check_record(check, plan, outcome)
            else:
                # The cache does not know whether a check gates.
                record = measured[check.id].model_copy(update={"required": check.required})
            records[check.id] = record
            statuses[check.id] = record.status
    return [records[check.id] for check in plan.checks]


def _unassessed(plan: Plan, cause: CheckRecord) -> list[CheckRecord]:
    outcome = unknown(
        "not_admitted",
        f"Not assessed, because of {cause.id}.",
        subjects=0,
        action=cause.evidence.action or Action.REPAIR,
    )
    return [cause, *(check_record(check, plan, outcome) for check in plan.checks)]


def _all_waived(records: Sequence[CheckRecord], waivers: Sequence[Waiver]) -> bool:
    waived = {waiver.check for waiver in waivers}
    obstacles = [record for record in records if record.stands_in_the_way]
    return bool(obstacles) and all(
        record.id in waived and record.status is not Status.ERROR for record in obstacles
    )


def _identity(evaluation: Evaluation, admission: Admission) -> Identity:
    plan = evaluation.request.plan
    catalogue = Catalogue(plan.allowed_packs)
    packs = sorted({check.pack for check in plan.checks if check.stage})
    root = admission.root_layer
    return Identity(
        checker_version=versions.checker_version(),
        checker_sha256=versions.source_digest(),
        requested_candidate=plan.candidate,
        contract_sha256=plan.sha256,
        contract_source=plan.source,
        contract_files=plan.files(),
        delivery_sha256=evaluation.request.snapshot,
        report_context=plan.report_context,
        runtime_dependencies=versions.dependency_versions(plan.checks),
        candidate=Candidate(root=root, files=admission.scene_files()) if root else None,
        packs={name: PackIdentity(version=catalogue.pack(name).versions[-1]) for name in packs},
        input_files=admission.files,
        conversion=admission.conversion,
        missing_files=tuple(missing_files(admission, plan)),
    )


def _runtime(evaluation: Evaluation, circumstances: Circumstances) -> Runtime:
    request = evaluation.request
    return Runtime(
        origin=Origin(
            name=request.name,
            evaluation=request.key,
            lane=request.lane,
            revision=circumstances.revision,
            attempt=circumstances.attempt,
        ),
        admission_limits=evaluation.limits.model_dump(),
        evaluated_at_utc=utc_now(),
        platform=f"{platform.system()} {platform.machine()}",
        python=platform.python_version(),
        usd=versions.installed("usd-core"),
        elapsed_ms=round((time.perf_counter() - evaluation.started_s) * 1000, 1),
        execution_mode=circumstances.mode,
        approved_entry_points=request.plan.allowed_packs,
    )
