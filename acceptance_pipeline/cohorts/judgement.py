"""As much of a result as a study needs."""

from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Status
from acceptance_pipeline.contract.plan import Plan, PlannedCheck
from acceptance_pipeline.contract.result import CheckRecord, Result, Stored, Verdict


class Sampling(Stored):
    """What a motion check watches, and at how many moments: None stands for all time."""

    subject: str
    moments: int | None


class MeasureLimit(Stored):
    """What a measure had to be."""

    limit: float
    sense: str
    tolerance: float | None = None


class CheckSummary(Stored):
    """One check's record."""

    check: str
    status: Status
    required: bool = True
    assessed: bool = True
    observed: float | None = None
    unit: str | None = None
    bound: MeasureLimit | None = None
    code: str | None = None
    reason: str = ""
    faults: tuple[Fault, ...] = ()
    sampling: Sampling | None = None


class Judgement(Stored):
    evaluation: str
    verdict: Verdict
    answers: tuple[CheckSummary, ...]

    @property
    def has_error(self) -> bool:
        return any(answer.status is Status.ERROR for answer in self.answers)

    def obstacle(self) -> CheckSummary | None:
        """The first gating check that failed, else the first that did not pass."""
        found = [each for each in self.answers if each.required and each.status is not Status.PASS]
        return min(found, key=lambda answer: answer.status is not Status.FAIL, default=None)


def judgement_of(result: Result, plan: Plan) -> Judgement:
    """A `core.*` record is kept only if it stands in the way."""
    planned = {check.id: check for check in plan.checks}
    answers = (
        _answer(record, planned.get(record.id))
        for record in result.checks
        if record.id in planned or record.stands_in_the_way
    )
    evaluation = result.runtime.origin.evaluation
    return Judgement(evaluation=evaluation, verdict=result.verdict, answers=tuple(answers))


def _answer(record: CheckRecord, planned: PlannedCheck | None) -> CheckSummary:
    measure = record.evidence.measure
    return CheckSummary(
        check=record.id,
        status=record.status,
        required=record.required,
        assessed=not record.nothing_to_assess and record.status is not Status.REPORT,
        observed=measure.observed if measure else None,
        unit=measure.unit if measure else None,
        code=record.evidence.code,
        reason=record.reason,
        bound=_bound(measure),
        faults=record.evidence.faults,
        sampling=_sampling(planned) if planned and planned.stage else None,
    )


def _bound(measure: Measure | None) -> MeasureLimit | None:
    if measure is None or measure.limit is None:
        return None
    return MeasureLimit(limit=measure.limit, sense=measure.sense, tolerance=measure.tolerance)


def _sampling(check: PlannedCheck) -> Sampling | None:
    given = check.parameters
    match check.pack, check.check:
        case ("motion" | "motion.timing", "positions"):
            return Sampling(subject=f"path {given['path']}", moments=len(given["samples"]))
        case ("motion.path", "follows"):
            return Sampling(subject=f"path {given['path']}", moments=None)
        case ("motion.pose", "orientations"):
            return Sampling(subject=f"turn {given['path']}", moments=len(given["samples"]))
        case ("motion.pose", "turns"):
            return Sampling(subject=f"turn {given['path']}", moments=None)
        case ("motion.connection", "distance") | ("motion.continuous", "connection"):
            pair = sorted((given["a"]["path"], given["b"]["path"]))
            moments = given["segments"] + 1 if "segments" in given else None
            if moments and given["schedule"] == "keys-and-midpoints":
                moments = 2 * moments - 1  # At least: the keys come on top.
            return Sampling(subject=f"gap {pair}", moments=moments)
        case ("geometry.clearance", "distance" | "sweep"):
            pair = sorted((given["a"], given["b"]))
            return Sampling(subject=f"clearance {pair}", moments=1 if "time_s" in given else None)
    return None
