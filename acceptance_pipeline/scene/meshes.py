"""Geometry as it is authored, as triangles in the prim's own axes and units."""

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.polygons import Polygons
from acceptance_pipeline.scene.solids import SIZE_ATTRIBUTES, SOLID_KINDS, tessellate
from acceptance_pipeline.scene.triangles import TriangleMesh, renumbered

TOPOLOGY_ATTRIBUTES = (
    "faceVertexCounts",
    "faceVertexIndices",
    "holeIndices",
    "creaseIndices",
    "creaseLengths",
    "creaseSharpnesses",
    "cornerIndices",
    "cornerSharpnesses",
)


def shape_attributes(prim: Usd.Prim) -> list[Usd.Attribute]:
    """The attributes that set a prim's shape. If one is animated, the prim deforms."""
    names = ("points", *TOPOLOGY_ATTRIBUTES) if prim.IsA(UsdGeom.PointBased) else SIZE_ATTRIBUTES
    return [attribute for name in names if (attribute := prim.GetAttribute(name))]


def triangulate(prim: Usd.Prim, time: Usd.TimeCode, tolerance: float = np.inf) -> TriangleMesh:
    """A Mesh or a built-in shape, with round ones to within `tolerance` (coarse by default).

    A Mesh gives its faces as authored, less its holes: neither subdivided nor skinned.
    """
    if prim.IsA(UsdGeom.Mesh):
        return _from_faces(UsdGeom.Mesh(prim), time)
    if prim.GetTypeName() not in SOLID_KINDS:
        raise unsupported(prim)
    mesh = tessellate(prim, time, tolerance)
    require_finite(mesh.points, prim)
    return mesh


def unsupported(prim: Usd.Prim) -> MissingEvidenceError:
    kind = prim.GetTypeName() or "prim with no type"
    reason = f"{prim.GetPath()} is a {kind}, whose surface is not measured. Supply it as a Mesh."
    return MissingEvidenceError("geometry_unsupported", reason)


def require_finite(points: Array, prim: Usd.Prim) -> None:
    if not np.isfinite(points).all():
        raise MissingEvidenceError(
            "geometry_not_finite", f"{prim.GetPath()} has a size or a point that is not finite."
        )


def is_left_handed(prim: Usd.Prim) -> bool:
    return bool(UsdGeom.Gprim(prim).GetOrientationAttr().Get() == UsdGeom.Tokens.leftHanded)


def _from_faces(mesh: UsdGeom.Mesh, time: Usd.TimeCode) -> TriangleMesh:
    points = np.asarray(mesh.GetPointsAttr().Get(time) or [], dtype=float).reshape(-1, 3)
    polygons = Polygons.of(mesh, time, len(points))
    require_finite(points[polygons.indices], mesh.GetPrim())
    corners, doubt = polygons.split(points)
    used, triangles = renumbered(polygons.indices[corners], len(points))
    if is_left_handed(mesh.GetPrim()):
        triangles = triangles[:, ::-1]
    return TriangleMesh(points[used], triangles, max(doubt, polygons.warp(points)))
