"""A part: triangles of one paint, in some copies. Large ones are thinned to a budget."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from acceptance_pipeline.scene.geometry import Array, Box, Indices
from acceptance_pipeline.scene.pictures.paint import Paint
from acceptance_pipeline.scene.surface import Surface
from acceptance_pipeline.scene.triangles import TriangleMesh, renumbered

# A copy is left out rather than thinned to fewer triangles than this.
_FEWEST_TRIANGLES = 24
_FINEST_GRID = 2**20
_AREA_SAMPLES = 20_000


@dataclass(frozen=True, eq=False)
class PaintedPart:
    """`mesh` is in the shape's axes, and its points are the rows `source` of the shape's.

    A part with no `surface` is one that a simulation added. It rests at the origin.
    """

    path: str
    mesh: TriangleMesh
    paint: Paint
    surface: Surface | None = None
    tolerance: float | None = None
    source: Indices | slice = field(default_factory=lambda: slice(None))
    copies: Indices = field(default_factory=lambda: np.zeros(1, dtype=np.int64))
    is_collider: bool = False

    @property
    def triangle_count(self) -> int:
        return len(self.mesh.triangles) * len(self.copies)

    @property
    def deforms(self) -> bool:
        """Whether its points move while its triangles stay."""
        surface = self.surface
        return surface is not None and surface.deforms and not surface.shape.changes_topology

    def points(self, code: float) -> Array:
        if not (self.surface and self.deforms):
            return self.mesh.points
        return self.surface.shape.points(code, self.tolerance)[self.source]

    def matrices_m(self, code: float) -> Array:
        """A copy that is not shown then, or cannot be placed, has a matrix of zeros."""
        if self.surface is None:
            return np.eye(4)[None]
        return self._matrices_at(code) if self.surface.changes else self._still_matrices_m

    @cached_property
    def _still_matrices_m(self) -> Array:
        return self._matrices_at(0.0)

    def _matrices_at(self, code: float) -> Array:
        surface = self.surface
        assert surface is not None
        is_shown = surface.exists(code) if self.is_collider else surface.drawn(code)
        matrices = surface.matrices(code)[self.copies]
        matrices[..., :3] *= surface.meters_per_unit()
        matrices[~(is_shown[self.copies] & np.isfinite(matrices).all(axis=(1, 2)))] = 0
        return matrices

    def with_triangles(self, triangles: Indices, paint: Paint) -> "PaintedPart":
        """Other triangles over the same points, less the points that they leave unused."""
        used, triangles = renumbered(triangles, len(self.mesh.points))
        mesh = TriangleMesh(self.mesh.points[used], triangles)
        source = used if isinstance(self.source, slice) else self.source[used]
        return replace(self, mesh=mesh, paint=paint, source=source)


def within_budget(parts: Sequence[PaintedPart], most_triangles: int) -> list[PaintedPart]:
    """Small parts stay whole, and the large ones share what is left equally."""
    counts = sorted(part.triangle_count for part in parts)
    left = most_triangles
    for place, count in enumerate(counts):
        if count > (share := left // (len(counts) - place)):
            return [_thinned(part, share) for part in parts]
        left -= count
    return list(parts)


def evenly(count: int, most: int) -> Indices:
    """At most so many of the rows, with the first and the last."""
    if count <= most:
        return np.arange(count)
    return np.linspace(0, count - 1, most).round().astype(np.int64)


def cell_numbers(points: Array, cell: float) -> tuple[Indices, Indices]:
    """The first point in each cell of a grid, and each point's cell. A side has at most 2²⁰."""
    x, y, z = np.floor((points - Box.around(points).low) / cell + 0.5).astype(np.int64).T
    _, firsts, cells = np.unique((x << 42) | (y << 21) | z, return_index=True, return_inverse=True)
    return firsts, cells


def _thinned(part: PaintedPart, most: int) -> PaintedPart:
    if part.triangle_count <= most:
        return part
    each = max(most // len(part.copies), _FEWEST_TRIANGLES)
    if len(part.mesh.triangles) > each:
        part = _clustered(part, each)
    kept = evenly(len(part.copies), max(1, most // max(len(part.mesh.triangles), 1)))
    return replace(part, copies=part.copies[kept])


def _clustered(part: PaintedPart, most: int) -> PaintedPart:
    """The points in each cell of a grid become one of them, so that the part can still deform."""
    points, triangles = part.mesh.points, part.mesh.triangles
    sample = TriangleMesh(points, triangles[evenly(len(triangles), _AREA_SAMPLES)])
    area = np.linalg.norm(sample.areas(), axis=1).mean() * len(triangles)
    size = Box.around(points).longest_side or 1.0
    # A surface crosses about three cells for each two squares of its area.
    cell = float(np.clip(np.sqrt(3 * area / most), size / _FINEST_GRID, size / 2))
    while True:
        firsts, cluster = cell_numbers(points, cell)
        merged = firsts[cluster][triangles]
        a, b, c = merged.T
        rows = np.flatnonzero((a != b) & (b != c) & (c != a))
        if len(rows) <= most or cell >= size / 2:
            break
        cell = min(cell * 1.1 * np.sqrt(len(rows) / most), size / 2)
    rows = rows[evenly(len(rows), most)]
    return part.with_triangles(merged[rows], _on_points(part.paint, rows, merged[rows]))


def _on_points(paint: Paint, rows: Indices, triangles: Indices) -> Paint:
    """A colour for each point, since thinned triangles run across a texture's seams."""
    if paint.corners is None or not len(rows):
        return Paint(paint.colour)
    colours = np.empty((triangles.max() + 1, 3))
    for corner, weights in enumerate(np.eye(3)):
        colours[triangles[:, corner]] = paint.colours_at(rows, np.tile(weights, (len(rows), 1)))
    return Paint(np.ones(3), colours[triangles])
