"""Surfaces followed through time: each drawn copy is a body, placed in world metres."""

import weakref
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from acceptance_pipeline.geometry.pieces import Piece, PlacedSolid, ShapePieces
from acceptance_pipeline.scene.converted_keys import SurfaceDoubt
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.proximity import Proximity
from acceptance_pipeline.scene.reach import strand_padding
from acceptance_pipeline.scene.shapes import LocalShape
from acceptance_pipeline.scene.surface import Surface, largest_scale, placed_points


class SurfacePlayback:
    """Works out once whatever does not change, for triangles within `tolerance_m` of the truth."""

    def __init__(self, surfaces: Sequence[Surface], tolerance_m: float) -> None:
        self.surfaces, self.tolerance_m = surfaces, tolerance_m
        self.doubts = {surface: SurfaceDoubt(surface) for surface in surfaces}
        self._posed: dict[Surface, PosedSurface] = {}
        self._pieces: dict[tuple[LocalShape, float | None], ShapePieces] = {}
        self._trees: dict[Piece, Proximity] = {}

    def at(self, surface: Surface, code: float) -> "PosedSurface":
        last = self._posed.get(surface)
        if last is None or (surface.changes and last.code != code):
            last = self._posed[surface] = PosedSurface(self, surface, code)
        return last

    def pieces(self, posed: "PosedSurface") -> ShapePieces:
        shape = posed.surface.shape
        triangles = shape.triangles(posed.code, posed.tolerance)
        known = self._pieces.get((shape, posed.tolerance))
        if known is None or known.triangles is not triangles:
            codes = shape.sample_codes(posed.code)
            known = ShapePieces(triangles, [shape.points(code, posed.tolerance) for code in codes])
            self._pieces[shape, posed.tolerance] = known
        return known

    def local_tree(self, piece: Piece, points: Array) -> Proximity:
        if piece not in self._trees:
            self._trees[piece] = Proximity(piece.mesh(points))
        return self._trees[piece]


class PosedSurface:
    """One surface at one time. `copies` are the numbers of those that are drawn."""

    def __init__(self, playback: SurfacePlayback, surface: Surface, code: float) -> None:
        self.playback, self.surface, self.code = playback, surface, code
        self.copies = surface.shown_copies(code)
        self._bodies: dict[int, DrawnBody] = {}

    @cached_property
    def tolerance(self) -> float | None:
        return self.surface.local_tolerance(self.playback.tolerance_m)

    @cached_property
    def local_points(self) -> Array:
        return self.surface.shape.points(self.code, self.tolerance)

    @cached_property
    def matrices_m(self) -> Array:
        return self.surface.matrices_m(self.code)

    @cached_property
    def pieces(self) -> ShapePieces:
        return self.playback.pieces(self)

    @cached_property
    def error_m(self) -> float:
        """How far what is drawn may be from its points: by a curve, a width or converted keys."""
        surface, shape, code = self.surface, self.surface.shape, self.code
        if not len(self.copies):
            return 0.0
        converted_m = self.playback.doubts[surface].at(code) * surface.meters_per_unit()
        if shape.is_strands:
            error = strand_padding(shape, code)
        else:
            error = shape.usual_error(code, self.tolerance)
        return converted_m + (error * largest_scale(self.matrices_m) if error else 0.0)

    @cached_property
    def boxes(self) -> Array:
        """A lowest and a highest corner around each drawn copy, with the shape (copies, 2, 3)."""
        if not len(self.copies):
            return np.empty((0, 2, 3))
        if self.surface.copies == 1 and self.surface.deforms:
            points = self.body(0).points_m.T
            return np.array([[points.min(axis=1), points.max(axis=1)]])
        low, high = self.surface.shape.bounds(self.code, self.tolerance)
        matrices = self.matrices_m[self.copies]
        centres = (low + high) / 2 @ matrices[:, :3, :3] + matrices[:, 3, :3]
        reaches = (high - low) / 2 @ np.abs(matrices[:, :3, :3])
        return np.stack([centres - reaches, centres + reaches], axis=1)

    def body(self, copy: int) -> "DrawnBody":
        if copy not in self._bodies:
            self._bodies[copy] = DrawnBody(self, copy)
        return self._bodies[copy]


class DrawnBody:
    def __init__(self, posed: PosedSurface, copy: int) -> None:
        # A proxy, so that a moment's arrays are freed with it and do not wait for the collector.
        self.posed: PosedSurface = weakref.proxy(posed)
        self.copy, self.matrix_m = copy, posed.matrices_m[copy]
        self._solids: dict[int, PlacedSolid] = {}

    @property
    def name(self) -> str:
        return self.posed.surface.copy_name(self.copy)

    @cached_property
    def points_m(self) -> Array:
        points_m: Array = placed_points(self.posed.local_points, self.matrix_m[None])[0]
        return points_m

    @cached_property
    def piece_boxes(self) -> tuple[Array, Array]:
        return self.posed.pieces.boxes(self.points_m)

    def solid(self, number: int) -> PlacedSolid:
        if number not in self._solids:
            posed, piece = self.posed, self.posed.pieces.all[number]
            is_rigid = not posed.surface.deforms and _scales_alike(self.matrix_m)
            tree = posed.playback.local_tree(piece, posed.local_points) if is_rigid else None
            self._solids[number] = PlacedSolid(piece, self.points_m, tree, self.matrix_m)
        return self._solids[number]


def _scales_alike(matrix: Array) -> bool:
    products = matrix[:3, :3] @ matrix[:3, :3].T
    return bool(np.abs(products - products[0, 0] * np.eye(3)).max() < 1e-9 * products[0, 0])
