"""The curves and paths that the report draws, thinned to a size that a page can hold."""

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.checking.thinning import even_rows
from acceptance_pipeline.scene.geometry import Array, Indices

_MOST_POINTS = 1000


def record_curve(
    context: CheckContext, name: str, times_s: Array, values: Array, unit: str
) -> None:
    rows = _thinned(values)
    context.record("curves", curve=name, time_s=times_s[rows], value=values[rows], unit=unit)


def record_path(context: CheckContext, name: str, times_s: Array, points_m: Array) -> None:
    rows = _thinned(points_m)
    x_m, y_m, z_m = points_m[rows].T
    key = f"{context.check_id} {name}"
    context.record("paths", key, curve=name, time_s=times_s[rows], x_m=x_m, y_m=y_m, z_m=z_m)


def _thinned(values: Array) -> Indices:
    """Evenly spaced rows, and each column's extremes."""
    extremes = np.append(values.argmin(axis=0), values.argmax(axis=0))
    return even_rows(len(values), _MOST_POINTS, extremes)
