"""Judges a renderer's samples against the spring that the owner specified."""

from typing import Any

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Authored, Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged, unknown
from acceptance_pipeline.contract.quantities import compared, counted, number, quantity
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.parameters import SpringParameters
from acceptance_pipeline.film.runs import runs_of
from acceptance_pipeline.film.streams import Floats
from acceptance_pipeline.film.tracks.samples import read_samples
from acceptance_pipeline.film.tracks.spring import Spring


@rests_on("supplied")
def check_spring(context: CheckContext, parameters: SpringParameters) -> Outcome:
    samples = read_samples(context, parameters.track, ("value",))
    times_s = samples.times_s
    spring = Spring(parameters.freq_hz, parameters.damping)
    keys = [(key.t, key.v) for key in parameters.keys]
    exact = spring.follow(keys, times_s, parameters.period_s)[:, 0]
    signed = samples.tracks["value"] - exact
    errors = np.abs(signed)
    worst = int(errors.argmax())
    error, at_s = float(errors[worst]), float(times_s[worst])

    context.record_curve(parameters.track, times_s, errors, unit="")
    overshoot_percent, settling_s = 100 * spring.overshoot(), spring.settling_time_s()
    fields: dict[str, Any] = {
        "subjects": len(times_s),
        "measure": Measure(error, parameters.tolerance, "", at_s=at_s, subject=parameters.track),
        "observations": {"overshoot_percent": overshoot_percent, "settling_time_s": settling_s},
    }
    is_within = error <= parameters.tolerance
    if is_within and (gap := _unsampled(times_s, parameters)):
        return unknown("track_incomplete", f"{parameters.track} {gap}.", **fields)
    return judged(
        is_within,
        "spring_differs",
        f"{parameters.track} is up to {number(error, 3)} from the spring, at "
        f"{quantity(at_s, 's')}; the limit is {number(parameters.tolerance)}. That spring "
        f"overshoots by {overshoot_percent:.2f}% and settles in {quantity(settling_s, 's', 3)}.",
        faults=_faults(times_s, signed, parameters),
        proves=f"The {counted(len(times_s), 'supplied sample')} from {number(times_s[0])} to "
        f"{quantity(times_s[-1], 's')} lie on the exact motion of the owner's spring.",
        **fields,
    )


def _faults(times_s: Floats, errors: Floats, parameters: SpringParameters) -> tuple[Fault, ...]:
    """One for each stretch in which the samples are off the spring."""
    faults = []
    for run in runs_of(np.abs(errors) > parameters.tolerance):
        worst = max(run, key=lambda row: abs(errors[row]))
        error, at_s = float(errors[worst]), float(times_s[worst])
        observed, limit = compared(abs(error), parameters.tolerance, "")
        faults.append(
            Fault(
                parameters.track,
                f"At {quantity(at_s, 's')}, {parameters.track} is {observed} "
                f"{'above' if error > 0 else 'below'} the spring; the limit is {limit}.",
                f"Drive it by a spring of {quantity(parameters.freq_hz, 'Hz')} and damping ratio "
                f"{number(parameters.damping)}, which keeps its velocity when its target changes.",
                observed=error,
                limit=parameters.tolerance,
                unit="",
                at_s=at_s,
                interval_s=(float(times_s[run.start]), float(times_s[run[-1]])),
                authored=Authored(parameters.track, "value"),
            )
        )
    return tuple(sorted(faults, key=lambda fault: -abs(fault.observed or 0)))


def _unsampled(times_s: Floats, parameters: SpringParameters) -> str | None:
    """What the samples leave out. Any spring fits samples that were all taken at rest."""
    if len(times_s) < 3:
        return "has too few rows to show a motion"
    steps_s = np.diff(times_s)
    # With one sample to a swing, a spring that rings cannot be told from one that does not.
    longest_s = 0.25 / parameters.freq_hz
    if steps_s.max() > longest_s * (1 + 1e-6):
        at = quantity(times_s[steps_s.argmax()], "s")
        return f"has a gap after {at}; sample it at least every {quantity(longest_s, 's', 3)}"
    if parameters.period_s is not None:
        if times_s[-1] - times_s[0] + 1.01 * steps_s.max() < parameters.period_s:
            return f"does not cover one period of {quantity(parameters.period_s, 's')}"
        return None
    first_move_s, last_move_s = parameters.keys[1].t, parameters.keys[-1].t
    if times_s[0] > first_move_s + 1.01 * steps_s[0]:
        return f"starts after the spring first moves, at {quantity(first_move_s, 's')}"
    if times_s[-1] < last_move_s + longest_s:
        needed = quantity(last_move_s + longest_s, "s", 3)
        return f"ends before the last move can be seen; it must reach {needed}"
    return None
