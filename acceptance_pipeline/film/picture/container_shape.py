"""Measures a rounded rectangle on a plain ground, to a fraction of a pixel."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from acceptance_pipeline.film.picture.frames import Pixels
from acceptance_pipeline.film.streams import Floats

Colour = tuple[int, ...]

_OFF_LINE_LEVELS = 6
_AROUND_CENTRE_PX = 3


@dataclass(frozen=True)
class RoundedRectangle:
    width_px: float
    height_px: float
    radius_px: float


def coverage_of(rgb: Pixels, ground: Colour, fill: Colour, is_lossless: bool) -> Floats:
    """Each pixel's place on the line from the ground's colour (0) to the fill's (1).

    In a lossless picture, a colour off that line is content, and so lies inside.
    """
    line = np.subtract(fill, ground, dtype=np.float32)
    from_ground = rgb - np.array(ground, np.float32)
    along = np.clip(from_ground @ line / (line @ line), 0, 1)
    if is_lossless:
        is_off_line = np.abs(from_ground - along[..., None] * line).max(axis=2) >= _OFF_LINE_LEVELS
        along[is_off_line] = 1
    coverage: Floats = along.astype(np.float64)
    return coverage


def shape_at(coverage: Floats, centre: tuple[float, float]) -> RoundedRectangle | None:
    """None if only ground is at the centre."""
    column, row = int(centre[0]), int(centre[1])
    if not (0 <= row < coverage.shape[0] and 0 <= column < coverage.shape[1]):
        return None
    # Filling holes keeps text in the ground's colour from cutting the container in two.
    labels, _ = ndimage.label(ndimage.binary_fill_holes(coverage >= 0.5))
    if not labels[row, column]:
        return None
    inside = labels == labels[row, column]
    coverage = np.where(ndimage.binary_erosion(inside), 1.0, coverage)
    coverage = np.where(ndimage.binary_dilation(inside, iterations=2), coverage, 0.0)
    left, right = _widest_run(coverage, row, column)
    top, bottom = _widest_run(coverage.T, column, row)
    rows, columns = coverage.shape
    side = min(right - left, bottom - top) / 2
    radii = sorted(
        _corner_radius(coverage[::down, ::across], x, y, side)
        for across, x in ((1, left), (-1, columns - right))
        for down, y in ((1, top), (-1, rows - bottom))
    )
    # A pointer or a shadow may lie over a corner or two.
    return RoundedRectangle(right - left, bottom - top, (radii[0] + radii[1]) / 2)


def _widest_run(coverage: Floats, row: int, column: int) -> tuple[float, float]:
    runs = []
    for line in coverage[max(0, row - _AROUND_CENTRE_PX) : row + _AROUND_CENTRE_PX + 1]:
        if line[column] >= 0.5:
            runs.append((column - _reach(line[:column][::-1]), column + _reach(line[column:])))
    return max(runs, key=lambda run: run[1] - run[0], default=(column, column))


def _reach(line: Floats) -> float:
    """The length of the covered start of a line, with the fractions of its edge pixels."""
    edge = int(np.append(line < 0.5, True).argmax())
    return float(line[: edge + 1].sum())


def _corner_radius(coverage: Floats, left: float, top: float, side: float) -> float:
    """Of the top left corner. Rounding by r takes r²(1 − π/4) from the corner's square."""
    right, bottom = round(left + side), round(top + side)
    covered = coverage[max(0, int(top) - 1) : bottom, max(0, int(left) - 1) : right].sum()
    uncovered = (right - left) * (bottom - top) - covered
    return math.sqrt(max(0.0, uncovered) / (1 - math.pi / 4))
