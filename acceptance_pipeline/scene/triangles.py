"""The one mesh type: points and triangles."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.scene.geometry import Array, Box, Indices, cross, unit

_SEAM_SHARE = 1e-9


@dataclass(frozen=True, eq=False)
class TriangleMesh:
    """`error` bounds the distance to the true surface, where that is curved or a face is warped.

    Points that coincide count as one, since exporters split them at seams.
    """

    points: Array
    triangles: Indices
    error: float = 0.0

    @cached_property
    def is_closed(self) -> bool:
        """Whether every edge is walked as often one way as the other, so that it has a volume."""
        return not self._edge_uses[1].any()

    @cached_property
    def is_watertight(self) -> bool:
        """Whether it has no rim, though some faces may be wound the wrong way."""
        return not (self._edge_uses[0] % 2).any()

    def open_edges(self) -> Indices:
        """Rows of (tail, head): the edges that are walked more often that way than back."""
        tails = self._first_alike[self.triangles]
        edges = np.stack([tails, tails[:, [1, 2, 0]]], axis=-1).reshape(-1, 2)
        return np.unique(edges[self._edge_uses[1] > 0], axis=0)

    def areas(self) -> Array:
        """Each triangle's normal, as long as its area."""
        a, b, c = self.points[self.triangles.T]
        return cross(b - a, c - a) / 2

    def moments(self) -> tuple[float, Array, Array]:
        """Volume, centroid, and inertia about it at unit density, summed over tetrahedra."""
        apex = self.points.mean(axis=0)
        corners = self.points[self.triangles] - apex
        volumes = np.linalg.det(corners) / 6
        volumes *= np.sign(volumes.sum())
        volume = float(volumes.sum())
        if volume == 0:
            return 0.0, apex, np.zeros((3, 3))
        sums = corners.sum(axis=1)
        centroid = volumes @ sums / (4 * volume)
        spread = np.einsum("n,nki,nkj->ij", volumes, corners, corners)
        spread = (spread + np.einsum("n,ni,nj->ij", volumes, sums, sums)) / 20
        spread -= volume * np.outer(centroid, centroid)
        return volume, apex + centroid, np.trace(spread) * np.eye(3) - spread

    def winding_numbers(self, points: Array) -> Array:
        """How often it goes round each point: 1 inside, and -1 if it is inside out.

        It sums the triangles' solid angles (Van Oosterom and Strackee), so it suits few points.
        """
        numbers = np.empty(len(points))
        for row, point in enumerate(points):
            a, b, c = unit(self.points - point)[self.triangles.T]
            volumes = np.sum(a * cross(b, c), axis=1)
            numbers[row] = np.arctan2(volumes, 1 + np.sum(a * b + b * c + c * a, axis=1)).sum()
        return numbers / (2 * np.pi)

    def welded(self) -> "TriangleMesh":
        """With each point, and each triangle of one winding, listed once."""
        points, index = weld_seams(self.points)
        triangles = index[self.triangles]
        return TriangleMesh(points, triangles[distinct_rows(triangles)], self.error)

    def parted(self) -> "TriangleMesh":
        """With its own points for each piece that only a corner, or a crowded edge, joins on."""
        names = _edge_names(self.triangles)
        corners = np.flatnonzero(edge_uses(self.triangles)[0] == 2)
        pairs = corners[np.argsort(names[corners])].reshape(-1, 2) // 3
        pieces = linked_groups(len(self.triangles), pairs[:, 0], pairs[:, 1])
        own = pieces[:, None] * len(self.points) + self.triangles
        used, triangles = np.unique(own, return_inverse=True)
        points = self.points[used % len(self.points)]
        return TriangleMesh(points, triangles.reshape(-1, 3), self.error)

    def only(self, kept: NDArray[np.bool_] | Indices) -> "TriangleMesh":
        """Some of the triangles, and their points."""
        used, triangles = np.unique(self.triangles[kept], return_inverse=True)
        return TriangleMesh(self.points[used], triangles.reshape(-1, 3), self.error)

    def trimmed(self) -> "TriangleMesh":
        """Without the points that no triangle uses."""
        used, triangles = renumbered(self.triangles, len(self.points))
        return TriangleMesh(self.points[used], triangles, self.error)

    def shell_numbers(self) -> Indices:
        """For each triangle, the connected piece that it belongs to, counted from 0."""
        return shell_numbers(self._first_alike[self.triangles])

    def shells(self) -> list["TriangleMesh"]:
        return [self.only(rows) for rows in rows_by_number(self.shell_numbers())]

    def placed(self, matrix: Array) -> "TriangleMesh":
        """By a matrix in OpenUSD's row-vector layout. A mirror turns nothing inside out."""
        linear = matrix[:3, :3]
        triangles = self.triangles[:, ::-1] if np.linalg.det(linear) < 0 else self.triangles
        error = self.error * float(np.linalg.norm(linear, 2)) if self.error else 0.0
        return TriangleMesh(self.points @ linear + matrix[3, :3], triangles, error)

    @cached_property
    def _first_alike(self) -> Indices:
        """For each point, the first that coincides with it."""
        _, index = weld_seams(self.points)
        firsts: Indices = np.unique(index, return_index=True)[1]
        return firsts[index]

    @cached_property
    def _edge_uses(self) -> tuple[Indices, Indices]:
        return edge_uses(self._first_alike[self.triangles])


def renumbered(triangles: Indices, point_count: int) -> tuple[Indices | slice, Indices]:
    """The points that the triangles use, and the same triangles over those points alone."""
    is_used = np.bincount(triangles.ravel(), minlength=point_count) > 0
    if is_used.all():
        return slice(point_count), triangles
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[triangles]


def edge_uses(triangles: Indices) -> tuple[Indices, Indices]:
    """For the edge that leaves each corner: its uses, and how many more go that way than back."""
    tails, heads = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
    edge, ways = np.unique(_edge_names(triangles), return_inverse=True)[1], np.sign(heads - tails)
    uses, surplus = np.bincount(edge, np.abs(ways))[edge], np.bincount(edge, ways)[edge] * ways
    return uses.astype(np.int64), surplus.astype(np.int64)


def _edge_names(triangles: Indices) -> Indices:
    """A number for the edge that leaves each corner, the same whichever way it is walked."""
    tails, heads = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
    names: Indices = np.minimum(tails, heads) * (tails.max() + 1) + np.maximum(tails, heads)
    return names


def distinct_rows(triangles: Indices) -> Indices:
    """The rows that do not repeat an earlier triangle with the same winding."""
    order = (triangles.argmin(axis=1)[:, None] + np.arange(3)) % 3
    _, number = weld(np.take_along_axis(triangles, order, axis=1).astype(float))
    return np.sort(np.unique(number, return_index=True)[1])


def shell_numbers(triangles: Indices) -> Indices:
    """For each triangle, the piece that shared points join it to, counted from 0."""
    groups = linked_groups(triangles.max() + 1, triangles[:, [0, 0]], triangles[:, 1:])
    return np.unique(groups[triangles[:, 0]], return_inverse=True)[1].astype(np.int64)


def rows_by_number(numbers: Indices) -> list[Indices]:
    """For 0, 1, 2 and so on, the rows that hold that number."""
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])


def joined(meshes: Sequence[TriangleMesh]) -> TriangleMesh:
    """One or more meshes as one, in their order."""
    if len(meshes) == 1:
        return meshes[0]
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes[:-1])])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)]
    points = np.concatenate([mesh.points for mesh in meshes])
    return TriangleMesh(points, np.concatenate(triangles), max(mesh.error for mesh in meshes))


def linked_groups(count: int, firsts: Indices, seconds: Indices) -> Indices:
    """A number for each of `count` items, the same for those that a chain of links joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = np.ones(firsts.size, dtype=bool), (firsts.ravel(), seconds.ravel())
    _, groups = connected_components(coo_array(links, shape=(count, count)), directed=False)
    return np.asarray(groups, dtype=np.int64)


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
    cells, index = weld(seam_cells(points, Box.around(points).longest_side))
    kept = np.empty_like(cells)
    kept[index] = points
    return kept, index


def seam_cells(points: Array, size: Array | float) -> Array:
    """Whole numbers that are the same for points that coincide, in a mesh of that size."""
    # The offset keeps round coordinates away from the edges of the cells.
    cells: Array = np.floor(points / np.where(size > 0, _SEAM_SHARE * size, 1) + 0.382)
    return cells
