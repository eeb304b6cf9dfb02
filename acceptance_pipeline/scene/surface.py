"""A surface: the points and triangles that one Gprim draws at any time, in all its copies."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pxr import Usd, UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.scene.authored_time import attribute_key_codes
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.instancers import Instancing
from acceptance_pipeline.scene.shapes import LocalShape
from acceptance_pipeline.scene.transforms import own_key_codes, transform_chain
from acceptance_pipeline.scene.triangles import TriangleMesh


@dataclass(frozen=True, eq=False)
class Surface:
    """It has one copy, or one for each instance of the point instancers in `instancing`.

    Those come outermost first. A copy keeps its number over time, drawn or not. `visibility`
    holds the authored attributes that can hide the prim, and `is_rendered` is false for a guide
    or a proxy. What cannot be measured raises `MissingEvidenceError` when it is asked for.
    """

    prim: Usd.Prim
    shape: LocalShape
    instancing: tuple[Instancing, ...]
    visibility: tuple[Usd.Attribute, ...]
    is_rendered: bool
    meters_per_unit: Callable[[], float]

    @cached_property
    def path(self) -> str:
        return str(self.prim.GetPath())

    @property
    def copies(self) -> int:
        return math.prod(len(each.indices) for each in self.instancing)

    @property
    def carrier(self) -> Usd.Prim:
        """The prim whose transform places the shape."""
        return self.shape.skin.skeleton if self.shape.skin else self.prim

    @property
    def deforms(self) -> bool:
        return self.shape.deforms

    @cached_property
    def moves(self) -> bool:
        """Whether a copy's matrix may change, or a copy come or go."""
        if any(each.instancer.animated for each in self.instancing):
            return True
        return any(link.TransformMightBeTimeVarying() for link in self.links())

    @cached_property
    def comes_and_goes(self) -> bool:
        """Whether the copies or the faces that are drawn may differ between two times."""
        blinks = any(attribute.ValueMightBeTimeVarying() for attribute in self.visibility)
        is_recast = any(each.instancer.animated for each in self.instancing)
        return blinks or is_recast or self.shape.changes_topology

    @cached_property
    def changes(self) -> bool:
        """Whether anything about it may differ between two times."""
        return self.comes_and_goes or self.moves or self.deforms

    def key_codes(self) -> Array:
        return self._key_codes.copy()

    def copy_name(self, copy: int) -> str:
        """The prim's path, and for a point instance the instancer and its index."""
        if not self.instancing:
            return self.path
        chosen = self.one_copy(copy).instancing
        places = [f"{each.instancer.prim.GetPath()}[{each.indices[0]}]" for each in chosen]
        return f"{self.path} in {' in '.join(reversed(places))}"

    def answers_to(self, glob: str) -> bool:
        """By the path of its prim, of an instancer that draws it, or of an ancestor of either."""
        prims = self.prim, *(each.instancer.prim for each in self.instancing)
        paths = (path for prim in prims for path in prim.GetPath().GetPrefixes())
        return any(matches(str(path), glob) for path in paths)

    def one_copy(self, copy: int) -> "Surface":
        if not self.instancing:
            return self
        places = np.unravel_index(copy, [len(each.indices) for each in self.instancing])
        pairs = zip(self.instancing, places, strict=True)
        chosen = tuple(replace(each, indices=each.indices[[place]]) for each, place in pairs)
        return replace(self, instancing=chosen)

    def exists(self, code: float) -> NDArray[np.bool_]:
        """For each copy, whether it has faces and no instancer masks it. It may be hidden."""
        exists = np.array([not self.shape.is_empty(code)])
        for each in self.instancing:
            exists = np.outer(exists, each.exists(code)).ravel()
        return exists

    def drawn(self, code: float) -> NDArray[np.bool_]:
        hidden = (attribute.Get(code) == UsdGeom.Tokens.invisible for attribute in self.visibility)
        if not self.is_rendered or any(hidden):
            return np.zeros(self.copies, dtype=bool)
        return self.exists(code)

    def shown_copies(self, code: float) -> Indices:
        """The numbers of those that are drawn, less any that is put away by a scale of zero."""
        copies = np.flatnonzero(self.drawn(code))
        if not len(copies) or (self.shape.skin and self.shape.skin.is_scaled_to_zero(code)):
            return copies[:0]
        shown: Indices = copies[self.matrices(code)[copies, :3, :3].any(axis=(1, 2))]
        return shown

    def matrices(self, code: float) -> Array:
        """From the shape's axes to the world, in stage units, with the shape (copies, 4, 4)."""
        cache = self._transforms
        cache.SetTime(code)
        matrices, prim = np.eye(4)[None], self.carrier
        for each in reversed(self.instancing):
            within = cache.ComputeRelativeTransform(prim, each.prototype.GetParent())[0]
            matrices = (matrices @ np.array(within)) @ each.matrices(code)[:, None]
            matrices, prim = matrices.reshape(-1, 4, 4), each.instancer.prim
        placed: Array = matrices @ np.array(cache.GetLocalToWorldTransform(prim))
        return placed

    def affine_matrices(self, code: float) -> Array:
        """As `matrices`, for a measurement that needs them finite and affine."""
        matrices = self.matrices(code)
        if not np.isfinite(matrices).all() or np.abs(matrices[..., 3] - (0, 0, 0, 1)).max() > 1e-6:
            raise MissingEvidenceError(
                "geometry_not_finite",
                f"{self.path} has a transform that is projective or not finite.",
            )
        return matrices

    def matrices_m(self, code: float) -> Array:
        """As `affine_matrices`, to metres."""
        matrices = self.affine_matrices(code)
        matrices[..., :3] *= self.meters_per_unit()
        return matrices

    def local_tolerance(self, tolerance_m: float | None) -> float | None:
        """In the shape's axes, where a copy is at its largest at the first or last key."""
        if tolerance_m is None or not (self.shape.is_round or self.shape.is_subdivided):
            return None
        # A power of two, so that copies of about one size share their triangles.
        return float(2 ** np.floor(np.log2(tolerance_m / self._largest_scale_m)))

    def points_m(self, code: float, tolerance_m: float | None = None) -> Array:
        """World points with the shape (copies, points, 3), whether or not each copy is drawn."""
        points = self.shape.points(code, self.local_tolerance(tolerance_m))
        return placed_points(points, self.matrices_m(code))

    def world(self, code: float, tolerance_m: float | None = None) -> TriangleMesh | None:
        """The copies that are drawn then, as one mesh in metres, or None if none is."""
        drawn = self.drawn(code)
        if not drawn.any():
            return None
        mesh = self.shape.mesh(code, self.local_tolerance(tolerance_m))
        matrices = self.matrices_m(code)[drawn]
        linear = matrices[:, :3, :3]
        points = mesh.points @ linear + matrices[:, None, 3, :3]
        is_mirrored = np.linalg.det(linear)[:, None, None] < 0
        triangles = np.where(is_mirrored, mesh.triangles[:, ::-1], mesh.triangles)
        triangles += len(mesh.points) * np.arange(len(matrices))[:, None, None]
        error_m = mesh.error * largest_scale(matrices) if mesh.error else 0.0
        return TriangleMesh(points.reshape(-1, 3), triangles.reshape(-1, 3), error_m)

    def links(self) -> Iterator[UsdGeom.Xformable]:
        """Every transform between the shape and the world."""
        prim = self.carrier
        for each in reversed(self.instancing):
            root = each.prototype.GetPath()
            yield from (link for link in transform_chain(prim) if link.GetPath().HasPrefix(root))
            prim = each.instancer.prim
        yield from transform_chain(prim)

    @cached_property
    def _key_codes(self) -> Array:
        attributes = list(self.visibility)
        for each in self.instancing:
            attributes += each.instancer.animated
        keys = [np.array(attribute_key_codes(attribute)) for attribute in attributes]
        keys += [own_key_codes(link) for link in self.links()]
        return np.unique(np.concatenate([self.shape.key_codes(), *keys]))

    @cached_property
    def _transforms(self) -> UsdGeom.XformCache:
        return UsdGeom.XformCache()

    @cached_property
    def _largest_scale_m(self) -> float:
        keys = self.key_codes()
        codes = keys[[0, -1]] if len(keys) else [0.0]
        return max(largest_scale(self.matrices_m(code)) for code in codes) or 1.0


def placed_points(points: Array, matrices: Array) -> Array:
    """With the shape (matrices, points, 3)."""
    # In memory, a row of all the x, then y and z: numpy is several times quicker along them.
    placed: Array = matrices[:, :3, :3].transpose(0, 2, 1) @ points.T
    placed += matrices[:, 3, :3, None]
    return placed.transpose(0, 2, 1)


def largest_scale(matrices: Array) -> float:
    """A bound on how far any of the matrices stretches a length. Without shear it is exact."""
    linear = matrices[:, :3, :3]
    return float(np.sqrt(np.abs(linear @ linear.transpose(0, 2, 1)).sum(axis=2).max()))
