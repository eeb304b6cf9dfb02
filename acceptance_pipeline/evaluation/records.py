"""From outcomes to the records of `result.json`."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace

from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.contract.outcome import Action, Outcome, Status, unknown
from acceptance_pipeline.contract.plan import Plan, PlannedCheck
from acceptance_pipeline.contract.result import CheckEvidence, CheckRecord
from acceptance_pipeline.evaluation.faults import faults_of

_UNMEASURED = "Nothing: the check did not run."
_CORE_SENTENCES = {
    "input": (
        "The delivery and the contract can be read, and the scene stays inside the delivery.",
        "It shows nothing about their content.",
    ),
    "coverage": (
        "The whole scene was admitted, and the contract has a gating check with something to read.",
        "It does not show that the contract asks for all that matters.",
    ),
    "artifact": (
        "Every file that the scene or the contract refers to is in the delivery, and is hashed.",
        "It does not show that any file is right.",
    ),
    "integrity": (
        "The bytes that were judged are the bytes that were hashed.",
        "It does not show who made them.",
    ),
    "requirements": (
        "Each sentence of the contract's brief is covered by a gating check, or was signed.",
        "It does not show that those checks say all that the sentence means.",
    ),
    "revision": (
        "No simulation that once failed now passes through a physical change the owner has not "
        "approved.",
        "It shows nothing about deliveries under another name.",
    ),
}


def core_record(name: str, outcome: Outcome) -> CheckRecord:
    proves, does_not_prove = _CORE_SENTENCES[name]
    evidence = _evidence("core", name, proves, does_not_prove, outcome)
    return CheckRecord(
        id=f"core.{name}",
        required=True,
        status=outcome.status,
        reason=outcome.reason,
        evidence=evidence,
    )


def check_record(
    planned: PlannedCheck, plan: Plan, outcome: Outcome, duration_ms: float = 0
) -> CheckRecord:
    proves, does_not_prove = _UNMEASURED, "It shows nothing."
    if planned.stage:
        check = Catalogue(plan.allowed_packs).check(planned.pack, planned.check)
        proves, does_not_prove = check.proves, check.does_not_prove
    return CheckRecord(
        id=planned.id,
        required=planned.required,
        status=outcome.status,
        reason=outcome.reason,
        evidence=_evidence(planned.pack, planned.check, proves, does_not_prove, outcome),
        duration_ms=round(duration_ms, 3),
    )


def held_back(planned: PlannedCheck, statuses: Mapping[str, Status | None]) -> Outcome | None:
    """The outcome of a check whose `after` entry is known not to have passed."""
    for earlier in planned.after:
        if statuses.get(earlier, Status.PASS) is not Status.PASS:
            reason = f"Not assessed, because {earlier} did not pass."
            return unknown("prerequisite_not_passed", reason, subjects=0, action=Action.REPAIR)
    return None


def statuses_known_at_start(plan: Plan) -> dict[str, Status | None]:
    """Of refused checks, and None for skipped ones."""
    refused = {check.id: check.refusal.status for check in plan.checks if check.refusal}
    return {**dict.fromkeys(plan.skipped), **refused}


def _evidence(
    pack: str, check: str, proves: str, does_not_prove: str, outcome: Outcome
) -> CheckEvidence:
    measure = outcome.measure
    if measure and not math.isfinite(measure.observed):
        measure = None  # JSON has no such number, and the reason says it in words.
    if measure and measure.limit is not None and not math.isfinite(measure.limit):
        measure = replace(measure, limit=None)
    observations = dict(outcome.observations)
    if outcome.images:
        # Programs written for format 1 look for the pictures here.
        observations["images"] = [asdict(picture) for picture in outcome.images]
    return CheckEvidence(
        pack=pack,
        check=check,
        proves=outcome.proves or proves,
        does_not_prove=outcome.does_not_prove or does_not_prove,
        subjects=outcome.subjects,
        measure=measure,
        code=outcome.code,
        action=outcome.action,
        assumptions=outcome.assumptions,
        faults=faults_of(outcome),
        prims=outcome.prims,
        runs=outcome.runs,
        images=outcome.images,
        vouched=outcome.vouched,
        unchecked=outcome.unchecked,
        observations=observations,
    )
