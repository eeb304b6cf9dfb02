"""Which rows of a long curve or path a check records, so that a page can hold them."""

import numpy as np
from numpy.typing import ArrayLike

from acceptance_pipeline.scene.geometry import Array, Indices


def even_rows(count: int, most: int, keep: ArrayLike) -> Indices:
    """At most so many evenly spaced rows, and those to `keep`."""
    even = np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
    return np.union1d(even, np.asarray(keep, dtype=np.int64))


def extreme_rows(values: Array, most: int) -> Indices:
    """The ends, and the highest and the lowest row of each stretch, so that spikes stay."""
    rows = np.arange(len(values))
    if len(rows) <= most:
        return rows
    kept = [rows[0], rows[-1]]
    for stretch in np.array_split(rows, most // 2 - 1):
        kept += [stretch[np.argmin(values[stretch])], stretch[np.argmax(values[stretch])]]
    return np.unique(kept)
