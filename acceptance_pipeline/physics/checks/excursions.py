"""How far the furthest point of a body gets from its start."""

from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.scene.geometry import Array, Box, Indices
from acceptance_pipeline.scene.solids import BOX_CORNERS
from acceptance_pipeline.scene.transforms import rotate, turned_axes

_ROWS_SEARCHED = 12
_PAIRS = np.triu_indices(4)


@dataclass(frozen=True, eq=False)
class Excursion:
    """`distances_m` has a value for each row. The worst is of the point `start_m`, at `end_m`."""

    distances_m: Array
    start_m: Array
    end_m: Array


def excursion(poses: Array, points_m: Array, limit_m: float) -> Excursion:
    """`points_m` are in the body's axes.

    Only points that are the furthest at some row are followed through every row. The corners of
    their box bound all the others, and each row where that leaves the limit in doubt is searched.
    """
    forms, terms = _squared_distances(poses), _terms(points_m)

    def furthest(rows: Indices) -> set[int]:
        batches = np.array_split(rows, 1 + len(rows) // _ROWS_SEARCHED)
        return {
            point for some in batches for point in (forms[some] @ terms).argmax(axis=1).tolist()
        }

    box = Box.around(points_m)
    corners_m = np.where(BOX_CORNERS < 0, box.low, box.high)
    bounds_m2 = (_terms(corners_m).T @ forms.T).max(axis=0)
    spread = np.linspace(0, len(poses) - 1, _ROWS_SEARCHED).astype(int)[1:]
    followed = sorted(furthest(np.append(spread, bounds_m2.argmax())))
    found_m2 = (terms[:, followed].T @ forms.T).max(axis=0)
    in_doubt = np.flatnonzero((bounds_m2 > limit_m**2) & (found_m2.max() <= limit_m**2))
    followed = sorted({*followed, *furthest(np.append(in_doubt, found_m2.argmax()))})
    all_m2 = terms[:, followed].T @ forms.T
    point, row = np.unravel_index(all_m2.argmax(), all_m2.shape)
    own_m = points_m[followed[point]]
    start_m, end_m = (poses[at, :3] + rotate(poses[at, 3:], own_m) for at in (0, row))
    return Excursion(np.sqrt(all_m2.max(axis=0).clip(0)), start_m, end_m)


def furthest_moves_m(poses: Array, points_m: Array) -> Array:
    """At each row, how far the furthest of a few points is from where it was at the first."""
    squares_m2 = (_terms(points_m).T @ _squared_distances(poses).T).max(axis=0)
    moves_m: Array = np.sqrt(squares_m2.clip(0))
    return moves_m


def _terms(points_m: Array) -> Array:
    """The products of x, y, z and 1 with each other, a column for each point."""
    ones = np.vstack([points_m.T, np.ones(len(points_m))])
    terms: Array = ones[_PAIRS[0]] * ones[_PAIRS[1]]
    return terms


def _squared_distances(poses: Array) -> Array:
    """By row, the weights of `_terms` that give the square of a point's move since the first."""
    frames = np.concatenate([turned_axes(poses[:, 3:]), poses[:, :3].T[None]])
    moves = frames - frames[..., :1]
    weights: Array = np.einsum("air,bir->abr", moves, moves)[_PAIRS].T
    return weights * np.where(_PAIRS[0] == _PAIRS[1], 1, 2)
