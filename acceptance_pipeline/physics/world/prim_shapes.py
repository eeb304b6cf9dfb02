"""From a geometry prim to the solid that collides."""

import math
from dataclasses import replace

import numpy as np
from pxr import Usd, UsdPhysics

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.world.attributes import schemas_of
from acceptance_pipeline.physics.world.hulls import (
    SHEET_THICKNESS_M,
    dimensions,
    hull,
    is_convex,
    thickened,
)
from acceptance_pipeline.physics.world.notes import WorldNotes
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.physics.world.shapes import SIDES, ColliderShape, hull_of, lathe
from acceptance_pipeline.scene.geometry import Array, is_skinned
from acceptance_pipeline.scene.meshes import triangulate
from acceptance_pipeline.scene.pose import Placement, Pose, rotation_onto
from acceptance_pipeline.scene.solids import BOX_CORNERS, SOLID_KINDS
from acceptance_pipeline.scene.triangles import TriangleMesh

# Transforms are often single precision.
_SAME = 1e-4


class _UnusableError(Exception):
    """The prim encloses nothing."""


def read_shape(
    source: ParsedStage, prim: Usd.Prim, marked: Usd.Prim, notes: WorldNotes
) -> ColliderShape | None:
    """None, with an obstacle in the notes, if there is no solid to be had.

    `marked` has the collision schemas: the prim itself, or an Xform above it.
    """
    path, kind = str(prim.GetPath()), prim.GetTypeName()
    if kind not in (*SOLID_KINDS, "Mesh") or is_skinned(prim):
        what = "a skinned mesh" if kind == "Mesh" else f"a prim of type {kind or 'none'}"
        notes.untranslated(path, f"is a collider on {what}", kind or "PhysicsCollisionAPI")
        return None
    placement = source.placement(prim)
    try:
        if not placement.is_usable:
            raise _UnusableError("its transform is singular or not finite")
        if kind == "Mesh":
            return _mesh_shape(prim, marked, _mesh(prim, placement, source.time), placement, notes)
        if kind == "Cube":
            return _box(placement, np.full(3, _length(prim, "size", source.time) / 2))
        if kind == "Plane":
            return _plane(placement, _axis(prim))
        return _round(prim, placement, source.time, notes)
    except _UnusableError as error:
        notes.refuse("collider_invalid", path, f"is a collider with no usable shape: {error}.")
        return None


def approximation_of(marked: Usd.Prim) -> str:
    if not marked.HasAPI(UsdPhysics.MeshCollisionAPI):
        return "none"
    return str(UsdPhysics.MeshCollisionAPI(marked).GetApproximationAttr().Get())


def _length(prim: Usd.Prim, name: str, time: Usd.TimeCode, zero_allowed: bool = False) -> float:
    length = prim.GetAttribute(name).Get(time)
    if length is None or not math.isfinite(length) or (length == 0 and not zero_allowed):
        raise _UnusableError(f"its {name} is {length}")
    return abs(float(length))


def _axis(prim: Usd.Prim) -> int:
    token = prim.GetAttribute("axis").Get() if prim.HasAttribute("axis") else "Z"
    if token not in ("X", "Y", "Z"):
        raise _UnusableError(f"its axis is {token!r}")
    return "XYZ".index(token)


def _scales(placement: Placement) -> Array | None:
    """Along the prim's own axes, or None if it is sheared."""
    scales: Array = np.linalg.norm(placement.linear, axis=0)
    axes = placement.linear / scales
    return scales if np.abs(axes.T @ axes - np.eye(3)).max() < _SAME else None


def _box(placement: Placement, half_extents: Array) -> ColliderShape:
    scales = _scales(placement)
    if scales is None:
        return hull_of(placement.apply(BOX_CORNERS * half_extents))
    return ColliderShape("box", placement.pose(), tuple(scales * half_extents))


def _plane(placement: Placement, axis: int) -> ColliderShape:
    along, across, front = (placement.linear @ rotation_onto(axis)).T
    normal = np.cross(along, across)
    normal *= np.sign(normal @ front) / np.linalg.norm(normal)
    along = along / np.linalg.norm(along)
    rotation = np.column_stack([along, np.cross(normal, along), normal])
    return ColliderShape("plane", Pose(placement.origin_m, rotation))


def _round(
    prim: Usd.Prim, placement: Placement, time: Usd.TimeCode, notes: WorldNotes
) -> ColliderShape:
    path, kind = str(prim.GetPath()), prim.GetTypeName()
    placement = Placement(placement.origin_m, placement.linear @ rotation_onto(_axis(prim)))
    if kind.endswith("_1"):
        bottom = _length(prim, "radiusBottom", time)
        top = _length(prim, "radiusTop", time, zero_allowed=True)
    else:
        bottom = _length(prim, "radius", time)
        top = 0.0 if kind == "Cone" else bottom
    capped = kind.startswith(("Capsule", "Sphere"))
    half = 0.0 if kind == "Sphere" else _length(prim, "height", time, zero_allowed=capped) / 2

    scales = _scales(placement)
    radial = slice(3 if kind == "Sphere" else 2)
    if scales is None or np.ptp(scales[radial]) > _SAME * scales[radial].max():
        # MuJoCo's converter so writes an ellipsoid. Other engines quietly take the largest scale.
        if "MjcCollisionAPI" not in schemas_of(prim):
            notes.untranslated(path, f"is a {kind} that is scaled out of round", "xformOp:scale")
    elif top == bottom:
        size_m = (bottom * scales[0], half * scales[2])
        if half == 0:
            return ColliderShape("sphere", placement.pose(), size_m[:1])
        return ColliderShape("capsule" if capped else "cylinder", placement.pose(), size_m)
    notes.assume(f"{path} collides as a solid with {SIDES} sides.")
    shape = hull_of(placement.apply(lathe(bottom, top, half, capped)))
    if capped and top != bottom:
        return shape
    volume = 2 * half * math.pi * (bottom**2 + bottom * top + top**2) / 3
    volume += 4 / 3 * math.pi * bottom**3 if capped else 0.0
    return replace(shape, volume_m3=volume * abs(float(np.linalg.det(placement.linear))))


def _mesh(prim: Usd.Prim, placement: Placement, time: Usd.TimeCode) -> TriangleMesh:
    try:
        surface = triangulate(prim, time)
    except MissingEvidenceError as error:
        raise _UnusableError(error.reason.rstrip(".")) from error
    mesh = surface.placed(placement.matrix()).welded()
    if dimensions(mesh) < 2 or not mesh.areas().any():
        raise _UnusableError("it has no area")
    return mesh


def _mesh_shape(
    prim: Usd.Prim, marked: Usd.Prim, mesh: TriangleMesh, placement: Placement, notes: WorldNotes
) -> ColliderShape:
    path, approximation = str(prim.GetPath()), approximation_of(marked)
    sheet = mesh if dimensions(mesh) == 2 else None
    if sheet:
        notes.assume(f"{path} is flat, and is made {quantity(SHEET_THICKNESS_M, 'm')} thick.")
        mesh = thickened(mesh)
    if approximation in ("boundingCube", "boundingSphere"):
        box = ColliderShape("concave", mesh=mesh).bounds(placement.pose())
        pose = placement.pose() @ Pose((box.low + box.high) / 2)
        notes.assume(f"{path} collides as its {approximation}, as authored.")
        if approximation == "boundingCube":
            return ColliderShape("box", pose, tuple((box.high - box.low) / 2))
        return ColliderShape(
            "sphere", pose, (np.linalg.norm(mesh.points - pose.position_m, axis=1).max(),)
        )
    if not is_convex(mesh):
        if approximation != "convexHull":
            return ColliderShape("concave", mesh=mesh)
        notes.assume(f"{path} is concave, and collides as its convex hull, as authored.")
    return ColliderShape("convex", mesh=hull(mesh), sheet=sheet, authored=mesh)
