"""One answer from several runs. They must all agree, and none is extrapolated from."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import (
    Action,
    Measure,
    Outcome,
    RunResult,
    Status,
    failed,
    passed,
    unknown,
)
from acceptance_pipeline.contract.quantities import listed, number, quantity
from acceptance_pipeline.physics.engine.breaches import Breach
from acceptance_pipeline.physics.engine.model import MUJOCO_VERSION
from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.run_evidence import record_run, solver_of
from acceptance_pipeline.physics.runs import Run
from acceptance_pipeline.scene.geometry import Array

# A failure this long before a constraint gives way owes nothing to that.
_CLEARLY_BEFORE_S = 0.1


@dataclass(frozen=True, eq=False)
class RunReading:
    """What one run showed. `sentence` states the measure and its limit; `code` names a failure.

    `failed_s` is when a failure was already certain, if that is before the end. `required` is what
    the curve should have been, where it is not the measure itself.
    """

    measure: Measure
    code: str
    sentence: str
    fix: str
    times_s: Array
    curve: Array
    details: dict[str, Any] = field(default_factory=dict)
    failed_s: float = math.inf
    curve_unit: str | None = None
    required: Array | None = None

    @property
    def status(self) -> Status:
        return Status.PASS if self.measure.excess <= 0 else Status.FAIL

    def fault(self, **fields: Any) -> Fault:
        measure = self.measure
        fault = Fault(
            measure.subject or "/",
            self.sentence,
            self.fix,
            observed=measure.observed,
            limit=measure.limit,
            unit=measure.unit,
            at_s=measure.at_s,
            world_m=measure.actual_m,
        )
        return replace(fault, **fields)


Reader = Callable[[Run], RunReading]
Explainer = Callable[[Run, RunReading], Sequence[Fault]]
"""The faults of the run that failed worst. The first one's finding becomes the reason."""


def first_excess_s(times_s: Array, values: Array, limit: float) -> float:
    is_over = values > limit
    return float(times_s[is_over.argmax()]) if is_over.any() else math.inf


def all_pass(runs: Sequence[Run], read: Reader) -> bool:
    return all(read(run).status is Status.PASS and not run.trace.breach for run in runs)


def judge_runs(
    context: CheckContext,
    runs: Sequence[Run],
    read: Reader,
    claim: str,
    explain: Explainer = lambda _, reading: [reading.fault()],
) -> Outcome:
    """`claim` is what a pass shows, as a clause: "/World/Block stays within 10 mm of its start"."""
    readings = {run: read(run) for run in runs}
    worst_run, deciding = max(readings.items(), key=lambda entry: entry[1].measure.excess)
    for run, reading in readings.items():
        record_run(context, run)
        unit = reading.curve_unit or reading.measure.unit
        if unit == (deciding.curve_unit or deciding.measure.unit):
            name = f"{reading.measure.subject}, {run.label}"
            context.record_curve(name, reading.times_s, reading.curve, unit)

    if deciding.required is not None:
        unit = deciding.curve_unit or deciding.measure.unit
        context.record_curve("required", deciding.times_s, deciding.required, unit)

    fields = _fields(readings, deciding, claim)
    statuses = {reading.status for reading in readings.values()}
    for run, reading in readings.items():
        if (breach := run.trace.breach) and _casts_doubt(breach, reading):
            return _breached(breach, statuses, fields)
    if len(statuses) > 1:
        return _disagreement(readings, deciding, fields)
    if statuses == {Status.PASS}:
        return passed(deciding.sentence, **fields)
    faults = tuple(explain(worst_run, deciding))
    reason = faults[0].finding
    if deciding.sentence not in reason:
        reason = f"{deciding.sentence} {reason}"
    return failed(deciding.code, reason, faults=faults, **fields)


def withheld(outcome: Outcome, code: str, fault: Fault, action: Action = Action.SUPPLY) -> Outcome:
    """The runs' answer, made UNKNOWN by something that they do not show."""
    reason = f"{fault.finding} {fault.fix}"
    return replace(
        outcome, status=Status.UNKNOWN, code=code, reason=reason, faults=(fault,), action=action
    )


def _fields(readings: dict[Run, RunReading], deciding: RunReading, claim: str) -> dict[str, Any]:
    plans = [run.plan for run in readings]
    window = quantity(plans[0].settings.duration_s, "s")
    timesteps = list(dict.fromkeys(number(plan.timestep_s * 1000) for plan in plans))
    subject = (deciding.measure.subject or "").partition(":")[0]
    assumptions = (found for run in readings for found in run.assumptions)
    return {
        "measure": deciding.measure,
        "prims": (subject,) if subject.startswith("/") else (),
        "runs": tuple(
            RunResult(run.name, run.plan.timestep_s, reading.status, reading.measure.observed)
            for run, reading in readings.items()
        ),
        "observations": _observations(readings, deciding),
        "assumptions": tuple(dict.fromkeys(assumptions)),
        "proves": f"{claim}, over {window} in MuJoCo {MUJOCO_VERSION} at "
        f"{'timesteps' if len(timesteps) > 1 else 'a timestep'} of {' and '.join(timesteps)} ms.",
        "does_not_prove": f"It does not show what happens after {window}, with other solver "
        "settings, in another engine or to a real object. Masses and frictions are taken as "
        "authored.",
    }


def _casts_doubt(breach: Breach, reading: RunReading) -> bool:
    """What starts inside something else is the scene's own fault, so a failure then stands."""
    if reading.status is Status.PASS:
        return True
    starts_overlapped = breach.other is not None and breach.at_s == 0
    return not starts_overlapped and reading.failed_s > max(breach.at_s - _CLEARLY_BEFORE_S, 0)


def _breached(breach: Breach, statuses: set[Status], fields: dict[str, Any]) -> Outcome:
    result = {Status.PASS: "pass", Status.FAIL: "fail"}[min(statuses)]
    finding = f"The runs {result if len(statuses) == 1 else 'disagree'}, but {breach.clause}."
    fault = Fault(breach.subject, finding, breach.fix, breach.other, at_s=breach.at_s)
    return unknown(breach.code, f"{finding} {breach.fix}", faults=(fault,), **fields)


def _disagreement(
    readings: dict[Run, RunReading], deciding: RunReading, fields: dict[str, Any]
) -> Outcome:
    def is_settled_by(key: Callable[[RunPlan], Hashable]) -> bool:
        results = {(key(run.plan), reading.status) for run, reading in readings.items()}
        return len(results) == len({found for found, _ in results})

    if is_settled_by(lambda plan: plan.timestep_s):
        code, cause = "timesteps_disagree", "The timesteps disagree"
        fix = "Make the result less marginal, or shorten the contract's timesteps_s."
    elif is_settled_by(lambda plan: (plan.timestep_s, plan.approximates)):
        inexact = listed(max(run.approximated for run in readings), 2)
        code, cause = "physics_untranslated", f"The answer depends on {inexact}"
        fix = "MuJoCo only comes near to that: remove it, or judge a trace from another engine."
    else:
        code, cause = "friction_decides", "The answer depends on which friction applies"
        fix = "Bind materials whose static and dynamic friction both give the required result."
    results = [
        f"{run.label} {'passes' if reading.status is Status.PASS else 'fails'} "
        f"({quantity(reading.measure.observed, reading.measure.unit)})"
        for run, reading in readings.items()
    ]
    limit = quantity(deciding.measure.limit or 0, deciding.measure.unit)
    reason = f"{cause} for {deciding.measure.subject}: {listed(results, 16)}. The limit is {limit}."
    return unknown(code, reason, faults=(deciding.fault(finding=reason, fix=fix),), **fields)


def _observations(readings: dict[Run, RunReading], deciding: RunReading) -> dict[str, Any]:
    first = next(iter(readings))
    alike = [found.measure.observed for found in readings.values() if found.code == deciding.code]
    return {
        "mujoco_version": MUJOCO_VERSION,
        "duration_s": first.plan.settings.duration_s,
        "solver": solver_of(first),
        "spread": max(alike) - min(alike),
        "runs": [
            {
                "run": run.name,
                "timestep_s": run.plan.timestep_s,
                "observed": reading.measure.observed,
                "status": reading.status,
                **reading.details,
            }
            for run, reading in readings.items()
        ],
    }
