"""Casts rays at placed parts, with Embree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.pictures.camera import Camera
from acceptance_pipeline.scene.pictures.moments import PlacedPart

Floats = NDArray[np.float32]
# Where triangles are smaller than pixels, flat shading looks smooth.
_MOST_SMOOTHED = 150_000
_CREASE_COSINE = 0.7


@dataclass(frozen=True)
class Hits:
    """`rays` are those that hit. `found` is Embree's, with a row for every ray that was cast."""

    rays: Indices
    triangles: Indices
    parts: Indices
    found: Mapping[str, Floats]

    @property
    def face_normals(self) -> Floats:
        return self.found["Ng"].take(self.rays, axis=0)

    @property
    def distances(self) -> Floats:
        return self.found["tfar"].take(self.rays)

    def only(self, rows: Indices) -> "Hits":
        return Hits(self.rays[rows], self.triangles[rows], self.parts[rows], self.found)

    def weights(self, rows: Indices) -> Floats:
        rays = self.rays[rows]
        u, v = self.found["u"].take(rays), self.found["v"].take(rays)
        return np.stack([1 - u - v, u, v], axis=1)


class RayScene:
    """Embree works in float32, so the parts are moved to the origin and scaled to about 1."""

    def __init__(self, placed: Sequence[PlacedPart]) -> None:
        self.placed = placed
        corners = np.concatenate([each.box_m for each in placed])
        self._centre_m = (corners.min(axis=0) + corners.max(axis=0)) / 2
        self.size_m = float(np.linalg.norm(np.ptp(corners, axis=0))) or 1.0
        counts = [len(each.triangles) for each in placed]
        self.first_triangles = np.cumsum([0, *counts])
        self.part_of = np.repeat(np.arange(len(placed), dtype=np.int32), counts)
        first_points = np.cumsum([0, *(len(each.points_m) for each in placed[:-1])])
        self._points = self._scaled(np.concatenate([each.points_m for each in placed]))
        self._triangles = np.concatenate(
            [each.triangles + first for each, first in zip(placed, first_points, strict=True)],
            dtype=np.int32,
        )
        self._embree = _embree_scene(self._points, self._triangles)

    def through_pixels(self, camera: Camera, x_px: Floats, y_px: Floats) -> Hits:
        right, up, back = camera.axes
        centre = (camera.centre_m - self._centre_m) / self.size_m
        step = camera.m_per_px / self.size_m
        corner = centre + (0.6 - centre @ back) * back
        corner += step * (up * camera.size_px[1] - right * camera.size_px[0]) / 2
        mixes = np.stack([x_px, y_px, np.ones_like(x_px)], axis=1)
        origins = mixes @ np.stack([step * right, -step * up, corner], dtype=np.float32)
        return self._cast(origins, -back)

    def from_points(self, points_m: Array, direction: Array) -> Hits:
        return self._cast(self._scaled(points_m), direction)

    @cached_property
    def is_flat(self) -> NDArray[np.bool_]:
        """For each triangle, whether it has one normal all over."""
        return ~self._smooth[1] if self._smooth else np.ones(len(self._triangles), dtype=bool)

    def normals(self, hits: Hits) -> Floats:
        """Unit normals, smooth across gentle edges. They may face either way."""
        normals = _unit(hits.face_normals)
        if self._smooth is None:
            return normals
        point_normals, is_curved = self._smooth
        rows = np.flatnonzero(is_curved[hits.triangles])
        at_corners = point_normals.take(self._triangles.take(hits.triangles[rows], 0), 0)
        normals[rows] = _unit(np.einsum("nk,nkd->nd", hits.weights(rows), at_corners))
        return normals

    @cached_property
    def _smooth(self) -> tuple[Floats, NDArray[np.bool_]] | None:
        """Each point's normal, and for each triangle whether it touches no sharp edge."""
        if len(self._triangles) > _MOST_SMOOTHED:
            return None
        a, b, c = self._points.take(self._triangles.T, axis=0)
        faces = np.cross(b - a, c - a)
        corners, count = self._triangles.ravel(), len(self._points)
        sums = [np.bincount(corners, np.repeat(along, 3), count) for along in faces.T]
        normals = _unit(np.stack(sums, axis=1, dtype=np.float32))
        bends = np.einsum("nkd,nd->nk", normals.take(self._triangles, axis=0), _unit(faces))
        is_sharp = np.bincount(corners, bends.ravel() < _CREASE_COSINE, count) > 0
        return normals, is_sharp[self._triangles.T].sum(axis=0) == 0

    def _scaled(self, points_m: Array) -> Floats:
        return np.asarray((points_m - self._centre_m) / self.size_m, dtype=np.float32)

    def _cast(self, origins: Floats, direction: Array) -> Hits:
        found = self._embree.run(origins, direction[None].astype(np.float32), output=1)
        rays = np.flatnonzero(found["geomID"] >= 0)
        triangles = found["primID"].take(rays).astype(np.int64)
        return Hits(rays, triangles, self.part_of.take(triangles), found)


def _embree_scene(points: Floats, triangles: NDArray[np.int32]) -> Any:
    try:
        from embreex import mesh_construction, rtcore_scene
    except ModuleNotFoundError as error:
        reason = "Pictures need the library embreex, which is not made for Linux on Arm."
        raise ToolError("embree_absent", reason) from error
    scene = rtcore_scene.EmbreeScene(_device(), robust=True)
    mesh_construction.TriangleMesh(scene, points, triangles)
    return scene


@cache
def _device() -> Any:
    """Making one takes longer than drawing a small scene."""
    from embreex import rtcore

    return rtcore.EmbreeDevice()


def _unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))
    units: Floats = vectors / np.maximum(lengths, np.float32(1e-30))[:, None]
    return units
