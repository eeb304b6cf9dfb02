"""One answer from several runs. They must all agree, and none is extrapolated from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import (
    Measure,
    Outcome,
    RunResult,
    Status,
    failed,
    passed,
    unknown,
)
from acceptance_pipeline.contract.quantities import listed, number, quantity
from acceptance_pipeline.physics.engine.model import MUJOCO_VERSION
from acceptance_pipeline.physics.run_evidence import record_run, solver_of
from acceptance_pipeline.physics.runs import Run
from acceptance_pipeline.scene.geometry import Array


@dataclass(frozen=True, eq=False)
class RunReading:
    """What one run showed. `sentence` states the measure and its limit; `code` names a failure."""

    measure: Measure
    code: str
    sentence: str
    times_s: Array
    curve: Array
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def status(self) -> Status:
        return Status.PASS if self.measure.excess <= 0 else Status.FAIL


def judge_runs(
    context: CheckContext, runs: Sequence[Run], read: Callable[[Run], RunReading], claim: str
) -> Outcome:
    """`claim` is what a pass shows, as a clause: "/World/Block stays within 10 mm of its start"."""
    readings = {run: read(run) for run in runs}
    deciding = max(readings.values(), key=lambda reading: reading.measure.excess)
    for run, reading in readings.items():
        record_run(context, run)
        if reading.measure.unit == deciding.measure.unit:
            name = f"{reading.measure.subject}, {run.label}"
            context.record_curve(name, reading.times_s, reading.curve, reading.measure.unit)

    settings = runs[0].plan.settings
    window = quantity(settings.duration_s, "s")
    timesteps = " and ".join(number(timestep_s * 1000) for timestep_s in settings.timesteps_s)
    fields: dict[str, Any] = {
        "measure": deciding.measure,
        "prims": (deciding.measure.subject,),
        "runs": tuple(
            RunResult(run.name, run.plan.timestep_s, reading.status, reading.measure.observed)
            for run, reading in readings.items()
        ),
        "observations": _observations(readings, deciding),
        "assumptions": tuple(dict.fromkeys(found for run in runs for found in run.assumptions)),
        "proves": f"{claim}, over {window} in MuJoCo {MUJOCO_VERSION} at "
        f"{'timesteps' if len(settings.timesteps_s) > 1 else 'a timestep'} of {timesteps} ms.",
        "does_not_prove": f"It does not show what happens after {window}, with other solver "
        "settings, in another engine or to a real object. Masses and frictions are taken as "
        "authored.",
    }
    statuses = {reading.status for reading in readings.values()}
    if len(statuses) > 1:
        return _disagreement(readings, deciding, fields)
    if statuses == {Status.FAIL}:
        return failed(deciding.code, deciding.sentence, **fields)
    if breach := next((run.trace.breach for run in runs if run.trace.breach), None):
        reason = (
            f"The runs pass, but {breach}. Limit the drive's maxForce, part what overlaps, or "
            "stiffen the contract's solver.solref."
        )
        return unknown("constraint_breached", reason, **fields)
    return passed(deciding.sentence, **fields)


def _disagreement(
    readings: dict[Run, RunReading], deciding: RunReading, fields: dict[str, Any]
) -> Outcome:
    results = [
        f"{run.label} {'passes' if reading.status is Status.PASS else 'fails'} "
        f"({quantity(reading.measure.observed, reading.measure.unit)})"
        for run, reading in readings.items()
    ]
    by_timestep = {(run.plan.timestep_s, reading.status) for run, reading in readings.items()}
    if len(by_timestep) > len({timestep_s for timestep_s, _ in by_timestep}):
        code, cause = "friction_decides", "The answer depends on which friction applies"
    else:
        code, cause = "timesteps_disagree", "The timesteps disagree"
    reason = f"{cause} for {deciding.measure.subject}: {listed(results, 16)}."
    limit = deciding.measure.limit or 0
    return unknown(
        code, f"{reason} The limit is {quantity(limit, deciding.measure.unit)}.", **fields
    )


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
