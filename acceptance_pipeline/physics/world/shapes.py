"""The solid that a collider stands for, in world metres at the start."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from acceptance_pipeline.physics.world.hulls import (
    hull,
    hull_around,
)
from acceptance_pipeline.scene.geometry import Array, Box
from acceptance_pipeline.scene.pose import Pose
from acceptance_pipeline.scene.solids import BOX_CORNERS, box_mesh
from acceptance_pipeline.scene.triangles import TriangleMesh

SIDES = 48
Kind = Literal["box", "sphere", "capsule", "cylinder", "plane", "convex", "concave"]


@dataclass(frozen=True, eq=False)
class ColliderShape:
    """`size_m` is MuJoCo's: half extents, or a radius and a half height along Z.

    A mesh's points are in world coordinates, and its `pose` is the identity. `sheet` is the flat
    mesh that it was thickened from, and `volume_m3` that of the round solid that it stands for.
    `authored` is the mesh that it is the hull of.
    """

    kind: Kind
    pose: Pose = field(default_factory=Pose)
    size_m: tuple[float, ...] = ()
    mesh: TriangleMesh | None = None
    sheet: TriangleMesh | None = None
    volume_m3: float | None = None
    authored: TriangleMesh | None = None

    def points_m(self) -> Array:
        """Points whose hull is the shape's, to within the faceting of a round one."""
        if self.mesh is not None:
            return self.mesh.points
        if self.kind == "plane":
            return np.zeros((0, 3))
        if self.kind == "box":
            return self.pose.apply(BOX_CORNERS * self.size_m)
        radius, half = (*self.size_m, 0.0)[:2]
        return self.pose.apply(lathe(radius, radius, half, capped=self.kind != "cylinder"))

    def surface(self) -> TriangleMesh:
        """Of any shape but a plane."""
        if self.kind == "box":
            box = box_mesh(np.array(self.size_m))
            return TriangleMesh(self.pose.apply(box.points), box.triangles)
        return self.mesh or hull_around(self.points_m())

    def bounds(self, frame: Pose) -> Box:
        """The tight box along the axes of `frame`. A plane has none, and gives its origin."""
        local = frame.inverse() @ self.pose
        if self.mesh is not None:
            return Box.around(local.apply(self.mesh.points))
        along = np.abs(local.rotation[:, 2])
        reach = np.zeros(3)
        if self.kind == "box":
            reach = np.abs(local.rotation) @ self.size_m
        elif self.kind == "sphere":
            reach += self.size_m[0]
        elif self.kind == "capsule":
            reach = self.size_m[0] + self.size_m[1] * along
        elif self.kind == "cylinder":
            across = np.linalg.norm(local.rotation[:, :2], axis=1)
            reach = self.size_m[0] * across + self.size_m[1] * along
        return Box(local.position_m - reach, local.position_m + reach)

    def moments(self) -> tuple[float, Array, Array]:
        """Volume, world centroid, and inertia about it in world axes at unit density."""
        if self.mesh is not None:
            solid = self.mesh if self.mesh.is_closed else hull(self.mesh)
            volume, centre_m, inertia = solid.moments()
            if self.volume_m3:
                return self.volume_m3, centre_m, inertia * self.volume_m3 / volume
            return volume, centre_m, inertia
        volume, principal = self._primitive_moments()
        rotation = self.pose.rotation
        return volume, self.pose.position_m, rotation @ np.diag(principal) @ rotation.T

    def _primitive_moments(self) -> tuple[float, Array]:
        if self.kind == "plane":
            return 0.0, np.zeros(3)
        if self.kind == "box":
            squares = np.square(self.size_m)
            volume = 8 * math.prod(self.size_m)
            return volume, volume * (squares.sum() - squares) / 3
        radius, half = (*self.size_m, 0.0)[:2]
        rod = 2 * half * math.pi * radius**2
        ends = 0.0 if self.kind == "cylinder" else 4 / 3 * math.pi * radius**3
        along = rod * radius**2 / 2 + ends * 0.4 * radius**2
        across = rod * (radius**2 / 4 + half**2 / 3)
        across += ends * (0.4 * radius**2 + half**2 + 0.75 * half * radius)
        return rod + ends, np.array([across, across, along])


def hull_of(points_m: Array) -> ColliderShape:
    return ColliderShape("convex", mesh=hull_around(points_m))


def lathe(bottom: float, top: float, half: float, capped: bool) -> Array:
    """Points on a round solid along Z, from its radii at the two ends and its half height."""
    turns = np.linspace(0, 2 * np.pi, SIDES, endpoint=False)
    circle = np.column_stack([np.cos(turns), np.sin(turns), np.zeros(SIDES)])
    rings = [
        radius * math.cos(latitude) * circle + (0, 0, height + radius * math.sin(latitude))
        for radius, height in ((bottom, -half), (top, half))
        for latitude in (np.linspace(-np.pi / 2, np.pi / 2, 17) if capped else [0])
    ]
    return np.vstack(rings)
