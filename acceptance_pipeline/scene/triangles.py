"""A surface as triangles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from acceptance_pipeline.scene.geometry import Array, Indices

_SEAM_SHARE = 1e-9


@dataclass(frozen=True)
class TriangleMesh:
    """`error` bounds the distance to the true surface: a round shape's, or a warped face's."""

    points: Array
    triangles: Indices
    error: float = 0.0

    @cached_property
    def is_closed(self) -> bool:
        """Whether every edge is walked as often one way as the other. Seams may be unwelded."""
        forward, backward = self._edges()
        return bool(np.array_equal(np.sort(forward), np.sort(backward)))

    @cached_property
    def is_watertight(self) -> bool:
        """Whether it has no rim, though some faces may be wound the wrong way."""
        _, counts = np.unique(np.minimum(*self._edges()), return_counts=True)
        return not (counts % 2).any()

    def _edges(self) -> tuple[Indices, Indices]:
        """A number for each triangle's edges, and for the same edges walked the other way."""
        points, index = weld_seams(self.points)
        tails = index[self.triangles]
        heads = np.roll(tails, -1, axis=1)
        tails, heads = tails[tails != heads], heads[tails != heads]
        return tails * len(points) + heads, heads * len(points) + tails


def weld(points: Array) -> tuple[Array, Indices]:
    """The distinct points, and the index of each given point among them."""
    order = np.lexsort(points.T)
    ordered = points[order]
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    index = np.empty(len(points), dtype=np.int64)
    index[order] = np.cumsum(is_new) - 1
    return ordered[is_new], index


def weld_seams(points: Array) -> tuple[Array, Indices]:
    """As `weld`, for points that differ by rounding alone, as sin 0 and sin 2π do."""
    cell = _SEAM_SHARE * float(np.ptp(points, axis=0).max()) or 1.0
    # The offset keeps round coordinates away from the edges of the cells.
    cells, index = weld(np.floor(points / cell + 0.382))
    kept = np.empty_like(cells)
    kept[index] = points
    return kept, index
