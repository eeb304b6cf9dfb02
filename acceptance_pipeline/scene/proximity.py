"""For many points at once: the nearest place on a mesh, and whether the mesh holds them."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.scene.geometry import Array, Indices, cross, unit
from acceptance_pipeline.scene.triangles import TriangleMesh

Mask = NDArray[np.bool_]
# From rows of queries, and the boxes and one point of each of their nodes' children, to those
# children that the queries go on to.
_Test = Callable[[Indices, Array, Array, Array], Mask]

_CHILDREN = 8
_PAIRS_AT_ONCE = 20_000
# Along no edge that anyone models.
_RAY = np.array([0.5377, 0.3188, 0.7806])


class Proximity:
    """A tree of boxes over the triangles, which all the queries of a call descend together."""

    def __init__(self, mesh: TriangleMesh) -> None:
        self.mesh = mesh
        self.corners = mesh.points[mesh.triangles]

    def nearest(self, points: Array) -> tuple[Array, Indices, Array]:
        """Each point's distance, its nearest triangle, and the nearest place on that."""
        bounds = np.full(len(points), np.inf)

        def may_be_nearest(rows: Indices, low: Array, high: Array, sample: Array) -> Mask:
            own = points[rows, None]
            np.minimum.at(bounds, rows, _squares(sample - own).min(axis=1))
            gaps = np.maximum(np.maximum(low - own, own - high), 0)
            may_be: Mask = _squares(gaps) <= bounds[rows, None] * (1 + 1e-9)
            return may_be

        best = np.full(len(points), np.inf)
        triangles, places = np.zeros(len(points), dtype=np.int64), np.zeros_like(points)
        for rows, found in self._descend(len(points), may_be_nearest):
            closest = closest_on_triangles(points[rows], self.corners[found])
            squares = _squares(closest - points[rows])
            np.minimum.at(best, rows, squares)
            wins = squares == best[rows]
            triangles[rows[wins]], places[rows[wins]] = found[wins], closest[wins]
        return np.sqrt(best), triangles, places

    def holds(self, points: Array, is_oriented: bool | None = None) -> Mask:
        """For a watertight mesh. If it is wound one way throughout, its shells may overlap."""

        def is_on_the_way(rows: Indices, low: Array, high: Array, _: Array) -> Mask:
            own = points[rows, None]
            enters, leaves = (low - own) / _RAY, (high - own) / _RAY
            return _most(enters).clip(0) <= -_most(-leaves) * (1 + 1e-9)

        windings = np.zeros(len(points), dtype=np.int64)
        for rows, found in self._descend(len(points), is_on_the_way):
            a, b, c = (self.corners[found] - points[rows, None]).transpose(1, 0, 2)
            ab, bc, ca = cross(a, b), cross(b, c), cross(c, a)
            facing = np.sign(_dot(a, bc))
            passes = np.sign([ab @ _RAY, bc @ _RAY, ca @ _RAY]) == facing
            np.add.at(windings, rows, (facing * passes.all(axis=0)).astype(np.int64))
        is_oriented = self.mesh.is_closed if is_oriented is None else is_oriented
        return (windings if is_oriented else windings % 2).astype(bool)

    def overlapping(self, lows: Array, highs: Array) -> Iterator[tuple[Indices, Indices]]:
        """In batches: rows of these boxes, and the triangles whose own boxes meet them."""

        def meets(rows: Indices, low: Array, high: Array, _: Array) -> Mask:
            return _most(np.maximum(low - highs[rows, None], lows[rows, None] - high)) <= 0

        return self._descend(len(lows), meets)

    def meetings(self, corners: Array, margin: float = -1e-12) -> tuple[Indices, Indices]:
        """Rows of these triangles, and the mesh's that they meet.

        With a `margin`, an edge of one must pass through the other and end that far either side.
        """
        pairs = [np.empty((2, 0), dtype=np.int64)]
        for rows, found in self.overlapping(corners.min(axis=1), corners.max(axis=1)):
            one, other = corners[rows], self.corners[found]
            meets = _pierces(one, other, margin) | _pierces(other, one, margin)
            pairs.append(np.stack([rows[meets], found[meets]]))
        rows, found = np.concatenate(pairs, axis=1)
        return rows, found

    def _descend(self, count: int, test: _Test) -> Iterator[tuple[Indices, Indices]]:
        """Pairs of a query and a triangle, for which the test held at every level."""
        order, levels = self._tree
        pending = [(0, np.arange(count), np.zeros(count, dtype=np.int64))]
        while pending:
            depth, rows, nodes = pending.pop()
            if len(rows) > _PAIRS_AT_ONCE:
                half = len(rows) // 2
                pending += [(depth, rows[half:], nodes[half:]), (depth, rows[:half], nodes[:half])]
            elif len(rows) and depth == len(levels):
                yield rows, order[nodes]
            elif len(rows):
                pairs, children = np.nonzero(test(rows, *(each[nodes] for each in levels[depth])))
                pending.append((depth + 1, rows[pairs], nodes[pairs] * _CHILDREN + children))

    @cached_property
    def _tree(self) -> tuple[Indices, list[tuple[Array, Array, Array]]]:
        """The triangles' order, and from the root down the children's boxes and points."""
        a, b, c = self.corners.transpose(1, 0, 2)
        low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        # Rounding may put a centre just outside a flat box, and so nearer than its own triangle.
        centres = ((a + b + c) / 3).clip(low, high)
        order = np.argsort(_morton_codes(centres), kind="stable")
        low, high, sample = low[order], high[order], centres[order]
        levels: list[tuple[Array, Array, Array]] = []
        while not levels or len(low) > 1:
            # An empty box fills the last node.
            level = _grouped(low, np.inf), _grouped(high, -np.inf), _grouped(sample, np.inf)
            levels.insert(0, level)
            middles = np.arange(len(level[0])) * _CHILDREN + _CHILDREN // 2
            sample = sample[middles.clip(max=len(low) - 1)]
            low, high = level[0].min(axis=1), level[1].max(axis=1)
        return order, levels


def meeting_boxes(ones: Array, others: Array) -> Iterator[tuple[Indices, Indices]]:
    """In batches, the rows of two arrays of (low, high) whose boxes meet."""
    if len(ones) * len(others) <= _PAIRS_AT_ONCE:
        gaps = np.maximum(ones[:, None, 0] - others[:, 1], others[:, 0] - ones[:, None, 1])
        rows, columns = np.nonzero(_most(gaps) <= 0)
        return iter([(rows, columns)])
    diagonals = 2 * np.arange(len(others))[:, None] + (0, 1, 1)
    tree = Proximity(TriangleMesh(others.reshape(-1, 3), diagonals))
    return tree.overlapping(ones[:, 0], ones[:, 1])


def closest_on_triangles(points: Array, corners: Array) -> Array:
    """Row by row, the place on a triangle that is nearest to a point."""
    edges = corners[:, [1, 2, 0]] - corners
    offsets = points[:, None] - corners
    along = (_dot(offsets, edges) / _squares(edges).clip(1e-300)).clip(0, 1)
    misses = offsets - along[..., None] * edges
    miss = misses[np.arange(len(points)), _squares(misses).argmin(axis=1)]
    normals = cross(edges[:, 0], edges[:, 1])
    is_over = _most(-_dot(cross(edges, offsets), normals[:, None])) < 0
    heights = _dot(offsets[:, 0], normals) / _squares(normals).clip(1e-300)
    closest: Array = points - np.where(is_over[:, None], heights[:, None] * normals, miss)
    return closest


def _pierces(one: Array, other: Array, margin: float) -> Mask:
    """Row by row, whether an edge of one triangle passes through the other."""
    edges = other[:, [1, 2, 0]] - other
    normals = unit(cross(edges[:, 0], edges[:, 1]))[:, None]
    heights = _dot(one - other[:, :1], normals)
    ahead = heights[:, [1, 2, 0]]
    spans = (np.maximum(heights, ahead) > margin) & (np.minimum(heights, ahead) < -margin)
    shares = (heights / np.where(heights == ahead, 1, heights - ahead)).clip(0, 1)
    places = one + shares[..., None] * (one[:, [1, 2, 0]] - one)
    inwards = unit(cross(normals, edges))
    outside = _most(-_dot(places[:, :, None] - other[:, None], inwards[:, None]))
    pierces: Mask = np.any(spans & (outside <= 1e-12) & normals.any(axis=2), axis=1)
    return pierces


def _morton_codes(points: Array) -> Indices:
    """A number for each point, so that points in rising order lie near each other."""
    low = points.min(axis=0)
    size = float((points - low).max()) or 1.0
    cells = ((points - low) * ((2**20 - 1) / size)).astype(np.int64)
    for shift, mask in (
        (32, 0x1F00000000FFFF),
        (16, 0x1F0000FF0000FF),
        (8, 0x100F00F00F00F00F),
        (4, 0x10C30C30C30C30C3),
        (2, 0x1249249249249249),
    ):
        cells = (cells | cells << shift) & mask
    codes: Indices = cells[:, 0] << 2 | cells[:, 1] << 1 | cells[:, 2]
    return codes


def _grouped(rows: Array, filler: float) -> Array:
    padding = np.full((-len(rows) % _CHILDREN, 3), filler)
    return np.concatenate([rows, padding]).reshape(-1, _CHILDREN, 3)


def _dot(first: Array, second: Array) -> Array:
    products: Array = np.einsum("...i,...i->...", first, second)
    return products


def _squares(vectors: Array) -> Array:
    return _dot(vectors, vectors)


def _most(vectors: Array) -> Array:
    """A reduction along so short an axis is several times slower."""
    return np.maximum(np.maximum(vectors[..., 0], vectors[..., 1]), vectors[..., 2])
