"""Geometry as triangles, in the prim's own axes and units."""

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.solids import SIZE_ATTRIBUTES, SOLID_KINDS, tessellate
from acceptance_pipeline.scene.triangles import TriangleMesh

_MESH_ATTRIBUTES = ("points", "faceVertexCounts", "faceVertexIndices", "holeIndices")
_MOST_CONCAVE_CORNERS = 1024


def shape_attributes(prim: Usd.Prim) -> list[Usd.Attribute]:
    """The attributes that set a prim's shape. If one is animated, the prim deforms."""
    names = _MESH_ATTRIBUTES if prim.IsA(UsdGeom.PointBased) else SIZE_ATTRIBUTES
    return [attribute for name in names if (attribute := prim.GetAttribute(name))]


def triangulate(
    prim: Usd.Prim, time: Usd.TimeCode, tolerance: float = np.inf, points: Array | None = None
) -> TriangleMesh:
    """A Mesh or a built-in shape, with round ones to within `tolerance` (coarse by default).

    A Mesh gives its faces as authored, less its holes: neither subdivided nor skinned. `points`
    replaces its own.
    """
    kind = prim.GetTypeName()
    if prim.IsA(UsdGeom.Mesh):
        mesh = _from_faces(UsdGeom.Mesh(prim), time, points)
    elif kind in SOLID_KINDS:
        mesh = tessellate(prim, time, tolerance)
    else:
        raise MissingEvidenceError(
            "geometry_unsupported",
            f"{prim.GetPath()} is a {kind or 'prim with no type'}, whose surface is not measured. "
            "Supply it as a Mesh.",
        )
    if not np.isfinite(mesh.points).all():
        raise MissingEvidenceError(
            "geometry_not_finite", f"{prim.GetPath()} has a size or a point that is not finite."
        )
    return mesh


def _from_faces(mesh: UsdGeom.Mesh, time: Usd.TimeCode, points: Array | None) -> TriangleMesh:
    if points is None:
        points = np.asarray(mesh.GetPointsAttr().Get(time) or [], dtype=float).reshape(-1, 3)
    counts = np.asarray(mesh.GetFaceVertexCountsAttr().Get(time) or [], dtype=np.int64)
    indices = np.asarray(mesh.GetFaceVertexIndicesAttr().Get(time) or [], dtype=np.int64)
    holes = np.asarray(mesh.GetHoleIndicesAttr().Get(time) or [], dtype=np.int64)
    drawn = (counts >= 3) & ~np.isin(np.arange(len(counts)), holes)
    consistent = counts.sum() == len(indices) and (counts >= 0).all()
    if not (drawn.any() and consistent and indices.min() >= 0 and indices.max() < len(points)):
        raise MissingEvidenceError(
            "geometry_empty", f"{mesh.GetPath()} has no usable points and faces."
        )
    firsts = np.cumsum(counts) - counts
    groups, warp = [], 0.0
    for count in np.unique(counts[drawn]):
        faces = indices[firsts[drawn & (counts == count), None] + np.arange(count)]
        triangles, thickness = _split_faces(points, faces, str(mesh.GetPath()))
        groups.append(triangles)
        warp = max(warp, thickness)
    used, renumbered = np.unique(np.concatenate(groups), return_inverse=True)
    triangles = renumbered.reshape(-1, 3)
    if mesh.GetOrientationAttr().Get() == UsdGeom.Tokens.leftHanded:
        triangles = triangles[:, ::-1]
    return TriangleMesh(points[used], triangles, warp)


def _split_faces(points: Array, faces: Indices, path: str) -> tuple[Indices, float]:
    """Triangles for faces of one corner count, and how far the most warped is from flat."""
    if faces.shape[1] == 3:
        return faces, 0.0
    with np.errstate(invalid="ignore"):
        spokes = points[faces] - points[faces[:, :1]]
        fan_areas = np.cross(spokes[:, 1:-1], spokes[:, 2:])
        normals = fan_areas.sum(axis=1)
        areas = np.linalg.norm(normals, axis=1, keepdims=True)
        normals /= np.where(areas > 0, areas, 1)
        thickness = np.ptp(np.einsum("fci,fi->fc", spokes, normals), axis=1).max()
        # A fan covers a face exactly when none of its triangles is turned over.
        folded = (np.einsum("fci,fi->fc", fan_areas, normals) < -1e-9 * areas).any(axis=1)
    fans = faces[~folded]
    corners = np.broadcast_arrays(fans[:, :1], fans[:, 1:-1], fans[:, 2:])
    groups = [np.stack(corners, axis=-1).reshape(-1, 3)]
    for face, normal in zip(faces[folded], normals[folded], strict=True):
        groups.append(face[_clip_ears(points[face], normal, path)])
    return np.concatenate(groups), float(thickness)


def _clip_ears(corners: Array, normal: Array, path: str) -> Indices:
    """Triangulate a concave face by cutting off, in turn, corners that hold no other corner."""
    left = list(range(len(corners)))
    ears: list[list[int]] = []
    place = misses = 0
    while len(left) > 3:
        if misses > len(left) or len(corners) > _MOST_CONCAVE_CORNERS:
            raise MissingEvidenceError(
                "geometry_unsupported",
                f"{path} has a face that crosses itself, or a concave one of more than "
                f"{_MOST_CONCAVE_CORNERS:,} corners. Supply it as triangles.",
            )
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
    inward = np.cross(normal, np.roll(triangle, -1, axis=0) - triangle)
    offsets = corners[:, None] - triangle
    inside = (np.einsum("cei,ei->ce", offsets, inward) >= 0).all(axis=1)
    is_own = (offsets == 0).all(axis=2).any(axis=1)
    return bool((triangle[2] - triangle[0]) @ inward[0] >= 0 and not (inside & ~is_own).any())
