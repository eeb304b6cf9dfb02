"""A few line segments that suggest a shape. They are for people to look at, and judge nothing.

Segments have the shape (count, 2, 3).
"""

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.scene.geometry import Array, Indices, end_radii

NO_SEGMENTS: Array = np.empty((0, 2, 3))
_ROUND = np.linspace(0, 2 * np.pi, 17)
_CREASE_COSINE = np.cos(np.radians(35))
_FLAT_COSINE = np.cos(np.radians(1))
# Off the middle, where a symmetric mesh has its vertices.
_SECTION_SHARE = 0.503
_GRIDS = (4096, 96, 48, 32, 24, 16, 12, 8, 6, 4, 2)


def shape_outline(prim: Usd.Prim, time: Usd.TimeCode, most_corners: int) -> tuple[Array, int]:
    """The outline in the shape's own space, and how many face corners were read for it.

    A mesh with more than `most_corners`, and any shape that is not known here, gives its box.
    """
    kind = str(prim.GetTypeName())
    if kind == "Mesh":
        mesh = UsdGeom.Mesh(prim)
        corners = mesh.GetFaceVertexIndicesAttr().Get(time) or ()
        if 0 < len(corners) <= most_corners:
            points = np.asarray(mesh.GetPointsAttr().Get(time) or (), dtype=float)
            counts = np.asarray(mesh.GetFaceVertexCountsAttr().Get(time) or (), dtype=np.int64)
            return _mesh_outline(points, counts, np.asarray(corners, dtype=np.int64)), len(corners)
    elif kind.removesuffix("_1") in ("Sphere", "Cylinder", "Cone", "Capsule"):
        return _round_outline(prim, kind, time), 0
    return box_outline(prim, time), 0


def box_outline(prim: Usd.Prim, time: Usd.TimeCode) -> Array:
    boundable = UsdGeom.Boundable(prim)
    # A solid's size is authored more carefully than its extent, and costs nothing to read.
    is_solid = prim.GetTypeName() in ("Cube", "Plane")
    extent = None if is_solid else boundable.GetExtentAttr().Get(time)
    extent = extent or UsdGeom.Boundable.ComputeExtentFromPlugins(boundable, time)
    if not extent or len(extent) != 2:
        return NO_SEGMENTS
    sides = np.indices((2, 2, 2)).reshape(3, -1).T
    corners: Array = np.asarray(extent, dtype=float)[sides, np.arange(3)]
    edges = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
    return np.take(corners, edges, axis=0)


def simplified(segments: Array, most: int) -> Array:
    """At most so many segments: ends merge on ever coarser grids until the rest fit."""
    segments = segments[np.isfinite(segments).all(axis=(1, 2))]
    ends = segments.reshape(-1, 3)
    if not len(ends) or not (size := np.ptp(ends, axis=0).max()):
        return NO_SEGMENTS
    for cells in _GRIDS:
        group = _grid_groups(ends, size / cells)
        pairs = np.sort(group.reshape(-1, 2), axis=1)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        kept = np.unique(pairs[:, 0] * len(ends) + pairs[:, 1])
        if len(kept) <= most:
            break
    sums = np.stack([np.bincount(group, ends[:, axis]) for axis in range(3)], axis=1)
    centres: Array = sums / np.bincount(group)[:, None]
    return np.take(centres, np.stack(np.divmod(kept[:most], len(ends)), axis=1), axis=0)


def _grid_groups(points: Array, cell: float) -> Indices:
    """A number per point, the same for those in one cell."""
    x, y, z = np.round((points - points.min(axis=0)) / cell).astype(np.int64).T
    return np.unique((x << 40) | (y << 20) | z, return_inverse=True)[1].astype(np.int64)


def _mesh_outline(points: Array, counts: Indices, corners: Indices) -> Array:
    """Borders and creases, and for a curved mesh three sections as well."""
    is_sound = counts.sum() == len(corners) and counts.min() >= 3 and corners.min() >= 0
    if not (is_sound and corners.max() < len(points) and np.isfinite(points).all()):
        return NO_SEGMENTS
    if not (size := np.ptp(points, axis=0).max()):
        return NO_SEGMENTS
    firsts = np.cumsum(counts) - counts
    following = np.arange(1, len(corners) + 1)
    following[firsts + counts - 1] = firsts
    edges = np.stack([points[corners], points[corners[following]]], axis=1)
    face = np.repeat(np.arange(len(counts)), counts)
    normals = np.add.reduceat(np.cross(edges[:, 0], edges[:, 1]), firsts)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)

    # Exporters repeat a vertex for each face that it is in, so edges are matched by place.
    vertex = _grid_groups(points, size / 1e6)[corners]
    low, high = np.minimum(vertex, vertex[following]), np.maximum(vertex, vertex[following])
    name = low * len(points) + high
    _, one, edge, uses = np.unique(name, return_index=True, return_inverse=True, return_counts=True)
    bend = np.einsum("ij,ij->i", normals[face], normals[face[one[edge]]])
    drawn = (uses[edge] == 1) | (bend < _CREASE_COSINE)
    is_curved = np.any(~drawn & (bend < _FLAT_COSINE))
    sections = [_section(edges, axis) for axis in range(3)] if is_curved else []
    return np.concatenate([edges[drawn], *sections])


def _section(edges: Array, axis: int) -> Array:
    """Where the faces cross a plane. A face's edges cross it an even number of times."""
    along = edges[..., axis]
    height = along - (along.min() + _SECTION_SHARE * np.ptp(along))
    crosses = (height[:, 0] > 0) != (height[:, 1] > 0)
    height, edges = height[crosses], edges[crosses]
    share = height[:, :1] / (height[:, :1] - height[:, 1:])
    crossings: Array = edges[:, 0] + share * (edges[:, 1] - edges[:, 0])
    return crossings.reshape(-1, 2, 3)


def _round_outline(prim: Usd.Prim, kind: str, time: Usd.TimeCode) -> Array:
    """A solid of revolution: its profile in two planes, and a ring at each wide end."""

    def size(name: str) -> float:
        return float(prim.GetAttribute(name).Get(time))

    bottom, top = end_radii(kind, size)
    half = 0.0 if kind == "Sphere" else size("height") / 2
    reach, level = np.array([bottom, top]), np.array([-half, half])
    if kind == "Sphere" or kind.startswith("Capsule"):
        sine, cosine = np.sin(_ROUND[:5]), np.cos(_ROUND[:5])
        reach = np.concatenate([bottom * sine, top * cosine])
        level = np.concatenate([-half - bottom * cosine, half + top * sine])
    lines = [_revolved(reach, angle, level) for angle in _ROUND[:-1:4]]
    lines += [_revolved(bottom, _ROUND, -half), _revolved(top, _ROUND, half)]
    segments = np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines])
    axis = "Z" if kind == "Sphere" else prim.GetAttribute("axis").Get()
    return np.roll(segments, {"X": 1, "Y": 2}.get(axis, 0), axis=2)


def _revolved(reach: Array | float, angle: Array | float, level: Array | float) -> Array:
    return np.stack(np.broadcast_arrays(reach * np.cos(angle), reach * np.sin(angle), level), 1)
