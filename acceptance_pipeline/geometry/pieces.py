"""What is drawn, cut into connected pieces: solids, which have an inside, and sheets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from acceptance_pipeline.scene.geometry import Array, Indices, extent
from acceptance_pipeline.scene.proximity import Mask, Proximity
from acceptance_pipeline.scene.shells import Shells
from acceptance_pipeline.scene.triangles import (
    TriangleMesh,
    distinct_rows,
    edge_uses,
    linked_groups,
    weld,
    weld_seams,
)

# A character with open eyes and cuffs still has an inside. A cup or an open box has none.
_MOST_HOLES_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Piece:
    """A shell with its cavities. `triangles` index `rows`, which index the shape's points.

    Only the first `drawn` triangles are the shape's. The rest cap a solid's holes.
    """

    rows: Indices
    triangles: Indices
    drawn: int
    is_solid: bool
    is_oriented: bool

    def mesh(self, points: Array, with_caps: bool = True) -> TriangleMesh:
        return TriangleMesh(points[self.rows], self.triangles[: None if with_caps else self.drawn])


class ShapePieces:
    """The pieces of one shape. They hold for as long as its triangles do."""

    def __init__(self, triangles: Indices, poses: Sequence[Array]) -> None:
        """Points are one if they coincide in all the `poses`."""
        self.triangles, points = triangles, max(poses, key=extent)
        alike = weld(np.column_stack([weld_seams(pose)[1] for pose in poses]).astype(float))[1]
        merged = np.empty((alike.max() + 1, 3))
        merged[alike] = points
        # They may still part at another time, so the pieces keep the shape's own.
        own = triangles[distinct_rows(alike[triangles])]
        shells = Shells(TriangleMesh(merged, alike[own]))
        groups = {number: [rows] for number, rows in enumerate(shells.rows)}
        for cavity, host in shells.cavities.items():
            groups[host] += groups.pop(cavity)
        self.all = [
            _piece(points, alike, own[np.concatenate(rows)], shells.is_closed[number])
            for number, rows in groups.items()
        ]
        self.is_solid = np.array([piece.is_solid for piece in self.all])

    @cached_property
    def sheet_triangles(self) -> Indices:
        sheets = [piece.rows[piece.triangles] for piece in self.all if not piece.is_solid]
        return np.concatenate([self.triangles[:0], *sheets])

    def boxes(self, points: Array) -> tuple[Array, Array]:
        """The lowest and highest corner of each piece."""
        rows, firsts = self._order
        by_axis = points.T if len(firsts) == 1 else np.take(points.T, rows, axis=1)
        return (
            np.minimum.reduceat(by_axis, firsts, axis=1).T,
            np.maximum.reduceat(by_axis, firsts, axis=1).T,
        )

    @cached_property
    def _order(self) -> tuple[Indices, Indices]:
        rows = [piece.rows for piece in self.all]
        return np.concatenate(rows), np.cumsum([0, *map(len, rows[:-1])])


class PlacedSolid:
    """A piece with an inside, in world metres.

    A rigid one is asked in its own axes, through a `local` tree that all its poses share. That
    needs a `matrix_m` which scales all lengths alike.
    """

    def __init__(
        self,
        piece: Piece,
        points_m: Array,
        local: Proximity | None = None,
        matrix_m: Array | None = None,
    ) -> None:
        self.piece, self._points_m, self._local = piece, points_m, local
        self._matrix_m = np.eye(4) if local is None or matrix_m is None else matrix_m
        self._scale = float(np.linalg.norm(self._matrix_m[0, :3]))

    @cached_property
    def mesh(self) -> TriangleMesh:
        return self.piece.mesh(self._points_m)

    @cached_property
    def _tree(self) -> Proximity:
        return self._local or Proximity(self.mesh)

    def depths(self, points_m: Array) -> tuple[Array, Indices, Array]:
        """Each point's depth (negative outside), its nearest triangle, and the way to that."""
        distances, triangles, places = self._tree.nearest(own := self._own(points_m))
        signs = np.where(self._tree.holds(own, self.piece.is_oriented), self._scale, -self._scale)
        return signs * distances, triangles, (places - own) @ self._matrix_m[:3, :3]

    def holds(self, points_m: Array) -> Mask:
        return self._tree.holds(self._own(points_m), self.piece.is_oriented)

    def is_clear_of(self, corners_m: Array) -> Mask:
        """For each triangle, whether it lies wholly outside."""
        met = self._tree.meetings(self._own(corners_m))[0]
        is_clear: Mask = np.bincount(met, minlength=len(corners_m)) == 0
        is_clear[is_clear] = ~self.holds(corners_m[is_clear].mean(axis=1))
        return is_clear

    def _own(self, points_m: Array) -> Array:
        own: Array = (points_m - self._matrix_m[3, :3]) @ self._matrix_m[:3, :3].T / self._scale**2
        return own


def _piece(points: Array, alike: Indices, triangles: Indices, is_closed: bool) -> Piece:
    caps = triangles[:0] if is_closed else _caps(alike, triangles)
    whole = np.concatenate([triangles, caps])
    areas = np.linalg.norm(TriangleMesh(points, whole).areas(), axis=1) if len(caps) else np.ones(1)
    is_solid = areas[len(triangles) :].sum() < _MOST_HOLES_SHARE * areas.sum()
    kept = whole if is_solid else triangles
    is_oriented = is_closed or not edge_uses(alike[kept])[1].any()
    rows, renumbered = np.unique(kept, return_inverse=True)
    return Piece(rows, renumbered.reshape(-1, 3), len(triangles), bool(is_solid), bool(is_oriented))


def _caps(alike: Indices, triangles: Indices) -> Indices:
    """A fan over each hole, from one point of its rim."""
    on_rim = edge_uses(alike[triangles])[0] % 2 == 1
    tails, heads = triangles.ravel()[on_rim], triangles[:, [1, 2, 0]].ravel()[on_rim]
    names, ends = np.unique(alike[np.stack([tails, heads])], return_inverse=True)
    if not len(names):
        return triangles[:0]
    holes = linked_groups(len(names), ends[0], ends[1])[ends[0]]
    apexes = tails[np.unique(holes, return_index=True)[1]]
    return np.column_stack([apexes[holes], heads, tails])
