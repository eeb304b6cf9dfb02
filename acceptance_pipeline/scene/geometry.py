"""Which prims are geometry, and their exact bounds, from the shape itself and never `extent`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Usd, UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError

Array = NDArray[np.float64]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Box:
    """An axis-aligned box, in the units of the matrix that placed it."""

    low: Array
    high: Array

    @classmethod
    def around(cls, points: Array) -> "Box":
        # Down columns of three, numpy is ten times slower than along rows.
        by_axis = np.ascontiguousarray(points.T)
        return cls(by_axis.min(axis=1), by_axis.max(axis=1))

    @property
    def longest_side(self) -> float:
        return float((self.high - self.low).max())

    def union(self, other: "Box") -> "Box":
        return Box(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


def unit(vectors: Array) -> Array:
    """Each row at length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    units: Array = vectors / np.where(lengths > 0, lengths, 1)
    return units


def cross(first: Array, second: Array) -> Array:
    """As `np.cross`, which on short arrays is mostly set-up."""
    x, y, z = first[..., 0], first[..., 1], first[..., 2]
    a, b, c = second[..., 0], second[..., 1], second[..., 2]
    along_x = y * c - z * b
    products = np.empty((*along_x.shape, 3), along_x.dtype)
    products[..., 0], products[..., 1], products[..., 2] = along_x, z * a - x * c, x * b - y * a
    return products


def extent(points: Array) -> float:
    """The longest side of the box around those points that are finite."""
    is_finite = np.isfinite(points)
    finite = points if is_finite.all() else points[is_finite.all(axis=1)]
    return Box.around(finite).longest_side if len(finite) else 0.0


def geometry_beneath(prim: Usd.Prim) -> list[Usd.Prim]:
    """The prim's own geometry and all below it, hidden or not.

    A point instancer is listed in place of its prototypes, which are not where they are drawn.
    """
    found = []
    walk = iter(Usd.PrimRange(prim, Usd.TraverseInstanceProxies()))
    for descendant in walk:
        if descendant.IsA(UsdGeom.PointInstancer):
            found.append(descendant)
            walk.PruneChildren()
        elif descendant.IsA(UsdGeom.Gprim):
            found.append(descendant)
    return found


def is_visible(prim: Usd.Prim, time: Usd.TimeCode) -> bool:
    """Whether a final render shows it: not hidden, and neither a guide nor a proxy."""
    imageable = UsdGeom.Imageable(prim)
    if imageable.ComputeVisibility(time) == UsdGeom.Tokens.invisible:
        return False
    return imageable.ComputePurpose() in (UsdGeom.Tokens.default_, UsdGeom.Tokens.render)


def is_skinned(prim: Usd.Prim) -> bool:
    """Whether a skeleton may move its points. Joint influences can be inherited."""
    if prim.HasRelationship("skel:blendShapeTargets"):
        return True
    while not prim.IsPseudoRoot():
        joint_indices = prim.GetAttribute("primvars:skel:jointIndices")
        if joint_indices and joint_indices.HasAuthoredValue():
            return True
        prim = prim.GetParent()
    return False


def bounds(prim: Usd.Prim, placement: Gf.Matrix4d | Array, time: Usd.TimeCode) -> Box:
    """The tight box of one shape after `placement`, a matrix in OpenUSD's row-vector layout."""
    matrix = np.array(placement, dtype=float)
    linear, origin = matrix[:3, :3], matrix[3, :3]
    if is_skinned(prim):
        raise MissingEvidenceError(
            "geometry_unsupported", f"{prim.GetPath()} is skinned. Supply it as a rigid mesh."
        )
    if prim.IsA(UsdGeom.Mesh):
        points = UsdGeom.Mesh(prim).GetPointsAttr().Get(time)
        indices = UsdGeom.Mesh(prim).GetFaceVertexIndicesAttr().Get(time)
        used = np.unique(np.asarray(indices or [], dtype=int))
        if not points or not len(used) or used[0] < 0 or used[-1] >= len(points):
            raise MissingEvidenceError(
                "geometry_empty", f"{prim.GetPath()} has no usable points and faces."
            )
        placed = np.asarray(points, dtype=float)[used] @ linear
        low, high = placed.min(axis=0), placed.max(axis=0)
    else:
        low, high = solid_reach(prim, linear, time)
    box = Box(origin + low, origin + high)
    if not np.isfinite([box.low, box.high]).all():
        raise MissingEvidenceError(
            "geometry_not_finite", f"{prim.GetPath()} has a non-finite size or transform."
        )
    return box


def end_radii(kind: str, size: Callable[[str], float]) -> tuple[float, float]:
    """A round solid's radius at the bottom and at the top. `size` reads one of its attributes."""
    if kind.endswith("_1"):
        return size("radiusBottom"), size("radiusTop")
    return size("radius"), 0.0 if kind == "Cone" else size("radius")


def solid_size(prim: Usd.Prim, time: Usd.TimeCode, name: str) -> float:
    """A built-in shape's radius, height or the like. A blocked value is NaN."""
    value = prim.GetAttribute(name).Get(time)
    if not isinstance(value, int | float | None):
        raise MissingEvidenceError(
            "geometry_invalid", f"{prim.GetPath()}.{name} is not a number. Author it as a double."
        )
    return math.nan if value is None else abs(float(value))


def solid_axis(prim: Usd.Prim) -> int:
    """0, 1 or 2. A sphere stands along Z."""
    axis = "Z" if prim.IsA(UsdGeom.Sphere) else prim.GetAttribute("axis").Get()
    if axis not in ("X", "Y", "Z"):
        raise MissingEvidenceError(
            "geometry_invalid", f"{prim.GetPath()}.axis is {axis!r:.40}. Author X, Y or Z."
        )
    return "XYZ".index(axis)


def solid_reach(prim: Usd.Prim, linear: Array, time: Usd.TimeCode) -> tuple[Array, Array]:
    """How far a built-in solid reaches from its origin along each column of `linear`."""
    size, kind = partial(solid_size, prim, time), prim.GetTypeName()
    ball = np.linalg.norm(linear, axis=0)
    if kind == "Cube":
        reach = size("size") / 2 * np.abs(linear).sum(axis=0)
        return -reach, reach
    if kind == "Sphere":
        return -size("radius") * ball, size("radius") * ball
    if kind not in ("Cylinder", "Capsule", "Cone", "Cylinder_1", "Capsule_1"):
        raise MissingEvidenceError(
            "geometry_unsupported",
            f"{prim.GetPath()} is a {kind or 'prim with no type'}, whose bounds are not measured. "
            "Supply it as a Mesh.",
        )
    axis = solid_axis(prim)
    half_axis = size("height") / 2 * linear[axis]
    disc = np.linalg.norm(np.delete(linear, axis, axis=0), axis=0)
    end = ball if kind.startswith("Capsule") else disc
    bottom, top = (radius * end for radius in end_radii(kind, size))
    low = np.minimum(half_axis - top, -half_axis - bottom)
    high = np.maximum(half_axis + top, -half_axis + bottom)
    return low, high
