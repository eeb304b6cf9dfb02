"""Judges whether sampled tracks end a loop as they began it."""

from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Authored, Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed, unknown, worst
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.faults import all_faults
from acceptance_pipeline.film.parameters import LoopStateParameters
from acceptance_pipeline.film.streams import Floats
from acceptance_pipeline.film.tracks.samples import read_samples

_FEWEST_ROWS = 5
_MOST_ROWS_FITTED = 9
_MOST_LISTED = 100


@rests_on("declared")
def check_loop_state(context: CheckContext, parameters: LoopStateParameters) -> Outcome:
    samples = read_samples(context, parameters.track)
    cycle = _one_cycle(samples.times_s, parameters)
    outcomes = {
        name: _judge_track(name, samples.times_s[cycle], values[cycle], parameters)
        for name, values in samples.tracks.items()
    }
    gaps = [{"track": name, **outcome.observations} for name, outcome in outcomes.items()]
    return replace(
        worst(outcomes.values()),
        subjects=len(outcomes),
        faults=all_faults(outcomes.values()),
        observations={"tracks": gaps[:_MOST_LISTED]},
    )


def slope_at_start(times_s: Floats, values: Floats) -> tuple[float, float]:
    """The velocity at the first sample, and how uncertain it is.

    A plain difference is off by half a step's acceleration, which fails smooth loops. So fit
    polynomials of rising degree, and stop where one more sample changes the slope least.
    """
    times_s, divided = times_s[:_MOST_ROWS_FITTED], values[:_MOST_ROWS_FITTED]
    terms, weight = [], 1.0
    for degree in range(1, len(times_s)):
        divided = np.diff(divided) / (times_s[degree:] - times_s[:-degree])
        terms.append(float(divided[0] * weight))
        weight *= times_s[0] - times_s[degree]
    # Two terms in a row, as one alone vanishes by chance at a turning point.
    doubts = np.maximum(np.abs(terms[1:-1]), np.abs(terms[2:]))
    best = int(doubts.argmin())
    return sum(terms[: best + 2]), float(doubts[best])


def _one_cycle(times_s: Floats, parameters: LoopStateParameters) -> slice:
    rows = []
    for end_s in (0.0, parameters.period_s):
        rows.append(int(np.abs(times_s - end_s).argmin()))
        if abs(times_s[rows[-1]] - end_s) > 1e-6 * max(1.0, parameters.period_s):
            raise MissingEvidenceError(
                "track_incomplete",
                f"{parameters.track} has no row at {quantity(end_s, 's')}. "
                "Sample both ends of the loop, without wrapping the time.",
            )
    if rows[1] - rows[0] + 1 < _FEWEST_ROWS:
        reason = f"{parameters.track} needs at least {_FEWEST_ROWS} rows to show a velocity."
        raise MissingEvidenceError("track_incomplete", reason)
    return slice(rows[0], rows[1] + 1)


def _judge_track(
    name: str, times_s: Floats, values: Floats, parameters: LoopStateParameters
) -> Outcome:
    leaving, leaving_doubt = slope_at_start(times_s, values)
    arriving, arriving_doubt = slope_at_start(times_s[::-1], values[::-1])
    doubt = leaving_doubt + arriving_doubt
    at_s, velocity_limit = parameters.period_s, parameters.velocity_tolerance
    value_gap = abs(float(values[-1] - values[0]))
    value = Measure(value_gap, parameters.tolerance, "", at_s=at_s, subject=name)
    velocity = Measure(abs(arriving - leaving), velocity_limit, "/s", at_s=at_s, subject=name)
    gaps = {"value_gap": value_gap, "velocity_gap": velocity.observed, "velocity_doubt": doubt}
    reason = (
        f"Across the seam, {name} in {parameters.track} changes by {number(value_gap, 3)} "
        f"(the limit is {number(parameters.tolerance)}) and its velocity by "
        f"{number(velocity.observed, 3)} a second (the limit is {number(velocity_limit)})."
    )
    if not value_gap <= parameters.tolerance:
        fix = f"End {name} at {number(values[0])}, the value that it starts with."
        faults = (_fault(value, float(values[-1] - values[0]), reason, fix, parameters.track),)
        return failed("loop_value_jumps", reason, measure=value, observations=gaps, faults=faults)
    if abs(velocity.observed - velocity_limit) < doubt:
        reason = (
            f"{parameters.track} gives the velocity of {name} at the seam only to "
            f"±{number(doubt, 2)} a second, too roughly for a limit of {number(velocity_limit)}. "
            "Sample it more finely, with more digits."
        )
        return unknown("track_too_coarse", reason, measure=velocity, observations=gaps)
    deciding = max(value, velocity, key=lambda measure: measure.excess)
    if velocity.observed <= velocity_limit:
        return passed(reason, measure=deciding, observations=gaps)
    fix = f"End {name} moving at {number(leaving, 3)} a second, as it starts."
    faults = (_fault(velocity, arriving - leaving, reason, fix, parameters.track),)
    return failed("loop_velocity_jumps", reason, measure=deciding, observations=gaps, faults=faults)


def _fault(measure: Measure, signed: float, finding: str, fix: str, file: str) -> Fault:
    name = measure.subject or file
    fault = Fault(name, finding, fix, observed=signed, limit=measure.limit, unit=measure.unit)
    return replace(fault, at_s=measure.at_s, authored=Authored(file, name))
