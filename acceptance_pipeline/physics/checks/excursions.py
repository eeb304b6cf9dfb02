"""How far the furthest point of a body gets from its start."""

from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.pose import rotation_of
from acceptance_pipeline.scene.solids import BOX_CORNERS

_ROWS_SEARCHED = 12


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
    from scipy.spatial.transform import Rotation

    turns = Rotation.from_quat(poses[:, 3:], scalar_first=True).as_matrix()
    turns, shifts_m = turns - turns[0], poses[:, :3] - poses[0, :3]

    def reaches_m(some_m: Array, rows: slice | Indices = slice(None)) -> Array:
        """With the shape (rows, points)."""
        moves_m = turns[rows] @ some_m.T + shifts_m[rows, :, None]
        lengths_m: Array = np.sqrt(np.einsum("rip,rip->rp", moves_m, moves_m))
        return lengths_m

    def furthest(rows: Indices) -> set[int]:
        return {int(reaches_m(points_m, np.array([row])).argmax()) for row in rows}

    corners_m = np.where(BOX_CORNERS < 0, points_m.min(axis=0), points_m.max(axis=0))
    bounds_m = reaches_m(corners_m).max(axis=1)
    spread = np.linspace(0, len(poses) - 1, _ROWS_SEARCHED).astype(int)
    followed = furthest(np.append(spread, bounds_m.argmax()))
    distances_m = reaches_m(points_m[sorted(followed)]).max(axis=1)
    in_doubt = np.flatnonzero((bounds_m > limit_m) & (distances_m.max() <= limit_m))
    followed |= furthest(np.append(in_doubt, distances_m.argmax()))
    chosen_m = points_m[sorted(followed)]
    all_m = reaches_m(chosen_m)
    row, point = np.unravel_index(all_m.argmax(), all_m.shape)
    start_m, end_m = (
        poses[at, :3] + rotation_of(poses[at, 3:]) @ chosen_m[point] for at in (0, row)
    )
    return Excursion(all_m.max(axis=1), start_m, end_m)
