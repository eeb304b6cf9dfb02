"""A mesh's faces, of any number of corners, and the triangles that cover them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pxr import Usd, UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.geometry import Array, Indices, cross, unit

MOST_CONCAVE_CORNERS = 1024


@dataclass(frozen=True, eq=False)
class Polygons:
    """A corner is a place in `indices`. A hole is a face that `drawn` leaves out."""

    counts: Indices
    indices: Indices
    drawn: NDArray[np.bool_]

    @classmethod
    def of(cls, mesh: UsdGeom.Mesh, time: Usd.TimeCode | float, point_count: int) -> "Polygons":
        counts = integers(mesh.GetFaceVertexCountsAttr(), time)
        indices = integers(mesh.GetFaceVertexIndicesAttr(), time)
        drawn = drawn_faces(counts, integers(mesh.GetHoleIndicesAttr(), time))
        is_consistent = drawn.any() and counts.sum() == len(indices) and counts.min() >= 0
        if not (is_consistent and indices.min() >= 0 and indices.max() < point_count):
            raise MissingEvidenceError(
                "geometry_empty", f"{mesh.GetPath()} has no usable points and faces."
            )
        return cls(counts, indices, drawn)

    @cached_property
    def first_corners(self) -> Indices:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def face_of_corner(self) -> Indices:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def corners_along(self, steps: int) -> Indices:
        """For each corner, the one so many further round its face."""
        firsts = self.first_corners[self.face_of_corner]
        places = np.arange(len(self.indices)) - firsts + steps
        return (firsts + places % self.counts[self.face_of_corner]).astype(np.int64, copy=False)

    def split(self, points: Array) -> tuple[Indices, float]:
        """Rows of three corners, and how far from them a face that crosses itself may be drawn."""
        rows, doubt = [], 0.0
        for corners in self._by_count():
            if corners.shape[1] > 3:
                corners, tangled = _uncover_folds(points[self.indices[corners]], corners)
                doubt = max(doubt, tangled)
            rows.append(corners)
        return np.concatenate(rows), doubt

    def warp(self, points: Array) -> float:
        """How far the most warped face is from flat. Renderers split such a face either way."""
        warp = 0.0
        for corners in self._by_count():
            if corners.shape[1] > 3:
                spokes, _, normals = _fans(points[self.indices[corners]])
                warp = max(warp, np.ptp(np.einsum("fci,fi->fc", spokes, normals), axis=1).max())
        return float(warp)

    def normals(self, points: Array) -> Array:
        """Each face's unit normal, or zero if it has no area. No face may be without corners."""
        spokes = (
            points[self.indices] - points[self.indices[self.first_corners]][self.face_of_corner]
        )
        areas = np.add.reduceat(cross(spokes, spokes[self.corners_along(1)]), self.first_corners)
        return unit(areas)

    def _by_count(self) -> Iterator[Indices]:
        """The drawn faces of each size, as rows of corners."""
        for count in np.flatnonzero(np.bincount(self.counts[self.drawn])):
            yield self.first_corners[self.drawn & (self.counts == count), None] + np.arange(count)


def integers(attribute: Usd.Attribute, time: Usd.TimeCode | float) -> Indices:
    return np.asarray(attribute.Get(time) or [], dtype=np.int64)


def drawn_faces(counts: Indices, holes: Indices) -> NDArray[np.bool_]:
    drawn = counts >= 3
    drawn[holes[(holes >= 0) & (holes < len(counts))]] = False
    return drawn


def _fans(places: Array) -> tuple[Array, Array, Array]:
    """Each face's spokes from its first corner, its fan's doubled areas, and its unit normal."""
    spokes = places - places[:, :1]
    areas = cross(spokes[:, 1:-1], spokes[:, 2:])
    return spokes, areas, unit(areas.sum(axis=1))


def _uncover_folds(places: Array, corners: Indices) -> tuple[Indices, float]:
    """Triangles for faces of one size, and the size of the largest face that none cover."""
    rows = []
    # A fan covers a face exactly when none of its triangles is turned over. A concave quad has
    # such a fan from its first corner or its second.
    for _ in range(2):
        _, areas, normals = _fans(places)
        shares = np.einsum("fci,fi->fc", areas, normals)
        folded = (shares < -1e-9 * shares.sum(axis=1, keepdims=True)).any(axis=1)
        rows.append(_fan_triangles(corners[~folded]))
        if not folded.any():
            return np.concatenate(rows), 0.0
        places, corners = np.roll(places[folded], -1, axis=1), np.roll(corners[folded], -1, axis=1)
    doubt = 0.0
    for face, outline, normal in zip(corners, places, normals[folded], strict=True):
        if (ears := _clip_ears(outline, normal)) is None:
            rows.append(_fan_triangles(face[None]))
            doubt = max(doubt, float(np.linalg.norm(np.ptp(outline, axis=0))))
        else:
            rows.append(face[ears])
    return np.concatenate(rows), doubt


def _fan_triangles(faces: Indices) -> Indices:
    fans = np.empty((len(faces), faces.shape[1] - 2, 3), faces.dtype)
    fans[..., 0], fans[..., 1], fans[..., 2] = faces[:, :1], faces[:, 1:-1], faces[:, 2:]
    return fans.reshape(-1, 3)


def _clip_ears(corners: Array, normal: Array) -> Indices | None:
    """Triangulate a concave face by cutting off, in turn, corners that hold no other corner."""
    left = list(range(len(corners)))
    ears: list[list[int]] = []
    place = misses = 0
    while len(left) > 3:
        if misses > len(left) or len(corners) > MOST_CONCAVE_CORNERS:
            return None
        place %= len(left)
        ear = [left[place - 1], left[place], left[(place + 1) % len(left)]]
        if _is_ear(corners[ear], corners[left], normal):
            ears.append(ear)
            del left[place]
            misses = 0
        else:
            place, misses = place + 1, misses + 1
    return np.array([*ears, left])


def _is_ear(triangle: Array, corners: Array, normal: Array) -> bool:
    inward = cross(normal, np.roll(triangle, -1, axis=0) - triangle)
    offsets = corners[:, None] - triangle
    inside = (np.einsum("cei,ei->ce", offsets, inward) >= 0).all(axis=1)
    is_own = (offsets == 0).all(axis=2).any(axis=1)
    return bool((triangle[2] - triangle[0]) @ inward[0] >= 0 and not (inside & ~is_own).any())
