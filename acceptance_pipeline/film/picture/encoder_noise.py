"""Tells a change in the picture from the noise that an encoder adds, most of all at keyframes.

That noise has no mean, so it fades as more pixels are averaged. A real change does not.
"""

import math

import numpy as np
from numpy.typing import NDArray

Levels = NDArray[np.float32]

_NOISE_OF_A_PIXEL_LEVELS = 48
_LEAST_NOISE_LEVELS = 1.5
# Of a real change, more than this share stands out from the noise.
DISTINCT_SHARE = 0.15


def _noise_levels(area_px: float) -> float:
    """The most that noise moves the mean of so many of the film's pixels."""
    return max(_LEAST_NOISE_LEVELS, _NOISE_OF_A_PIXEL_LEVELS / math.sqrt(max(1.0, area_px)))


def distinct_levels(change: Levels, cell_px: float) -> float:
    """The mean change beyond noise, at the coarseness that shows most of it.

    `change` is signed, and each of its cells is the mean of `cell_px` pixels of the film.
    """
    most = 0.0
    while change.size:
        most = max(most, float(np.maximum(np.abs(change) - _noise_levels(cell_px), 0).mean()))
        rows, columns = (side // 2 * 2 for side in change.shape)
        pairs = change[:rows:2, :columns] + change[1:rows:2, :columns]
        change = np.divide(pairs[:, ::2] + pairs[:, 1::2], 4, dtype=np.float32)
        cell_px *= 4
    return most
