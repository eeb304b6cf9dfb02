"""The worst of a distance over time, for simulated and supplied traces alike."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acceptance_pipeline.contract.outcome import Measure
from acceptance_pipeline.contract.quantities import compared, number, quantity
from acceptance_pipeline.contract.waypoints import Waypoint
from acceptance_pipeline.scene.geometry import Array


def largest(subject: str | None, times_s: Array, distances_m: Array, limit_m: float) -> Measure:
    row = distances_m.argmax()
    at_s = round(float(times_s[row]), 12)
    return Measure(float(distances_m[row]), limit_m, "m", at_s=at_s, subject=subject)


def polyline(waypoints: Sequence[Waypoint]) -> tuple[Array, Array]:
    """Their times and their points."""
    times_s = np.array([waypoint.elapsed_s for waypoint in waypoints])
    return times_s, np.array([waypoint.world_m for waypoint in waypoints])


def straying(
    times_s: Array, points_m: Array, path_s: Array, path_m: Array, limit_m: float
) -> tuple[Measure, Array, Array]:
    """The worst error, and the error over time, wherever a trace and a path both exist.

    The path's corners are compared too, as they can fall between two rows of the trace.
    """
    at_s = np.union1d(times_s, path_s)
    at_s = at_s[(at_s >= path_s[0]) & (at_s <= min(path_s[-1], max(times_s[-1], path_s[0])))]
    actual_m, expected_m = _along(times_s, points_m, at_s), _along(path_s, path_m, at_s)
    errors_m = np.linalg.norm(actual_m - expected_m, axis=1)
    row = errors_m.argmax()
    measure = replace(
        largest(None, at_s, errors_m, limit_m),
        expected_m=tuple(expected_m[row].tolist()),
        actual_m=tuple(actual_m[row].tolist()),
    )
    return measure, at_s, errors_m


def _along(times_s: Array, points_m: Array, at_s: Array) -> Array:
    return np.column_stack([np.interp(at_s, times_s, axis) for axis in points_m.T])


def stated(clause: str, measure: Measure, is_timed: bool = True) -> str:
    """A sentence from a clause with `{}` for the measure: "X moves 70 mm at 1 s; the limit is…"."""
    observed, limit = compared(measure.observed, measure.limit or 0, measure.unit)
    moment = f" at {quantity(measure.at_s or 0, 's', 3)}" if is_timed else ""
    return f"{clause.replace('{}', observed)}{moment}; the limit is {limit}."


def point(place_m: Sequence[float]) -> str:
    return f"({', '.join(number(value, 3) for value in place_m)}) m"
