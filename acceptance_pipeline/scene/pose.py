"""Rigid placements. Rotations act on column vectors, and quaternions are w, x, y, z."""

from dataclasses import dataclass, field

import numpy as np
from pxr import Gf

from acceptance_pipeline.scene.geometry import Array, cross
from acceptance_pipeline.scene.transforms import turned_axes


@dataclass(frozen=True, eq=False)
class Pose:
    position_m: Array = field(default_factory=lambda: np.zeros(3))
    rotation: Array = field(default_factory=lambda: np.eye(3))

    def __matmul__(self, inner: "Pose") -> "Pose":
        return Pose(self.apply(inner.position_m), self.rotation @ inner.rotation)

    def apply(self, points_m: Array) -> Array:
        return points_m @ self.rotation.T + self.position_m

    def inverse(self) -> "Pose":
        return Pose(-self.position_m @ self.rotation, self.rotation.T)

    def quaternion(self) -> Array:
        turn = Gf.Matrix4d().SetRotate(Gf.Matrix3d(self.rotation.T.tolist())).ExtractRotationQuat()
        return _components(turn)


@dataclass(frozen=True, eq=False)
class Placement:
    """From a prim's own coordinates to world metres, with its scale, shear and mirroring."""

    origin_m: Array
    linear: Array

    @property
    def is_usable(self) -> bool:
        finite = np.isfinite(self.linear).all() and np.isfinite(self.origin_m).all()
        return bool(finite and np.linalg.det(self.linear) != 0)

    @property
    def is_mirrored(self) -> bool:
        return bool(np.linalg.det(self.linear) < 0)

    def apply(self, points: Array) -> Array:
        return points @ self.linear.T + self.origin_m

    def pose(self) -> Pose:
        """Scale removed. As in OpenUSD, a mirror is a rotation with all three scales negative."""
        left, _, right = np.linalg.svd(self.linear)
        rotation = left @ right
        return Pose(self.origin_m, -rotation if self.is_mirrored else rotation)

    def moved(self, motion: Pose) -> "Placement":
        return Placement(motion.apply(self.origin_m), motion.rotation @ self.linear)

    def matrix(self) -> Array:
        """In OpenUSD's row-vector layout."""
        matrix = np.eye(4)
        matrix[:3, :3], matrix[3, :3] = self.linear.T, self.origin_m
        return matrix


def rotation_of(quaternion: Array) -> Array:
    return turned_axes(quaternion / np.linalg.norm(quaternion)).T


def authored_rotation(turn: Gf.Quatf) -> Array | None:
    """None for the zero quaternion, by which UsdPhysics means "not given", and for a NaN."""
    quaternion = _components(turn)
    return rotation_of(quaternion) if 0 < np.linalg.norm(quaternion) < np.inf else None


def _components(turn: Gf.Quatf | Gf.Quatd) -> Array:
    # Unpacking a Gf vector would end in a C++ exception, which is slow.
    axis = turn.imaginary
    return np.array([turn.real, axis[0], axis[1], axis[2]])


def angle_rad(first: Array, second: Array) -> float:
    """Between two directions, accurate near zero."""
    return float(np.arctan2(np.linalg.norm(cross(first, second)), first @ second))


def rotation_onto(axis: int) -> Array:
    """A rotation that takes Z onto this coordinate axis."""
    return np.roll(np.eye(3), axis + 1, axis=0)
