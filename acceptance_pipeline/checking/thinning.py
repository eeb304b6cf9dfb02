"""Which rows of a long curve or path a check records, so that a page can hold them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from acceptance_pipeline.scene.geometry import Array, Indices

MOST_POINTS = 2_000


def thinned_curve(times_s: ArrayLike, values: ArrayLike) -> tuple[Array, Array]:
    """In order of time, without the values that are not finite."""
    times, heights = np.asarray(times_s, dtype=float), np.asarray(values, dtype=float)
    rows = np.argsort(times, kind="stable")
    rows = rows[np.isfinite(heights[rows])]
    rows = rows[extreme_rows(heights[rows], MOST_POINTS)]
    return times[rows], heights[rows]


def thinned_path(times_s: ArrayLike, points_m: ArrayLike, keep: int) -> tuple[Array, Array]:
    times, points = np.asarray(times_s, dtype=float), np.asarray(points_m, dtype=float)
    furthest = [keep, *points.argmin(axis=0), *points.argmax(axis=0)]
    rows = even_rows(len(times), MOST_POINTS, furthest)
    return times[rows], points[rows]


def even_rows(count: int, most: int, keep: ArrayLike) -> Indices:
    """At most so many evenly spaced rows, and those to `keep`."""
    even = np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
    return np.union1d(even, np.asarray(keep, dtype=np.int64))


def extreme_rows(values: Array, most: int) -> Indices:
    """The ends, and the highest and the lowest row of each stretch, so that spikes stay."""
    rows = np.arange(len(values))
    if len(rows) <= most:
        return rows
    width = math.ceil(len(rows) / (most // 2 - 1))
    stretches = np.pad(values, (0, -len(rows) % width), mode="edge").reshape(-1, width)
    firsts = rows[::width]
    lowest, highest = firsts + stretches.argmin(axis=1), firsts + stretches.argmax(axis=1)
    return np.unique(np.concatenate([rows[[0, -1]], lowest, highest]))
