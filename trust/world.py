"""A constructed world of boxes, in metres and seconds with Z up, and where each box is at any time.

This is the oracle. It knows nothing of OpenUSD or of the product.
"""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

DURATION_S = 2.0
FRAMES_PER_S = 24
FRAME_TIMES_S = np.linspace(0, DURATION_S, int(DURATION_S * FRAMES_PER_S) + 1)
GRAVITY_M_S2 = 9.81
CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
QUADS = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))


@dataclass
class Motion:
    """Straight lines between keys: a shift, and a turn about one world axis through the pivot."""

    times_s: np.ndarray
    shifts_m: np.ndarray
    angles_deg: np.ndarray
    axis: int = 2
    is_one_op: bool = False  # Written as rotateZ, say, and not as rotateXYZ.

    def shift_m(self, times_s):
        return np.stack([np.interp(times_s, self.times_s, each) for each in self.shifts_m.T], -1)

    def angle_deg(self, times_s):
        return np.interp(times_s, self.times_s, self.angles_deg)


STILL = Motion(np.array([0.0]), np.zeros((1, 3)), np.zeros(1))


@dataclass
class Body:
    """With no mass it is a static collider. `inertia_share` scales a uniform box's inertia."""

    mass_kg: float | None = None
    friction: float = 0.5
    velocity_m_s: tuple = (0, 0, 0)
    collider_share: float = 1.0
    inertia_share: float | None = None


@dataclass
class Hinge:
    """Joins a box to the box named Base, at its pivot. Gains are per radian."""

    axis: int
    limits_deg: tuple = (-170, 170)
    stiffness: float = 0.0
    damping: float = 0.0
    max_torque: float | None = None
    target_deg: float = 0.0


@dataclass
class Box:
    """`centre_m` is from the pivot. `flaws` are named faults of its mesh or its material."""

    name: str
    size_m: np.ndarray
    pivot_m: np.ndarray
    centre_m: np.ndarray = field(default_factory=lambda: np.zeros(3))
    motion: Motion = field(default_factory=lambda: STILL)
    body: Body | None = None
    hinge: Hinge | None = None
    material: str | None = None
    flaws: tuple = ()

    @property
    def local_corners_m(self):
        return CORNERS * self.size_m + self.centre_m

    def rotations(self, times_s):
        """Matrices that act on column vectors, one for each time."""
        angles = np.radians(self.motion.angle_deg(np.atleast_1d(times_s)))
        first, second = (self.motion.axis + 1) % 3, (self.motion.axis + 2) % 3
        matrices = np.tile(np.eye(3), (len(angles), 1, 1))
        matrices[:, first, first] = matrices[:, second, second] = np.cos(angles)
        matrices[:, second, first], matrices[:, first, second] = np.sin(angles), -np.sin(angles)
        return matrices

    def origins_m(self, times_s):
        return self.pivot_m + self.motion.shift_m(np.atleast_1d(times_s))

    def points_m(self, local_m, times_s):
        """Where some local points are, with the shape (times, points, 3)."""
        turned = np.einsum("tij,pj->tpi", self.rotations(times_s), np.atleast_2d(local_m))
        return turned + self.origins_m(times_s)[:, None]

    def corners_m(self, times_s):
        return self.points_m(self.local_corners_m, times_s)

    def distances_m(self, point_m, times_s):
        """From a fixed point to the solid box."""
        away = point_m - self.origins_m(times_s)
        local = np.einsum("tji,tj->ti", self.rotations(times_s), away) - self.centre_m
        return np.linalg.norm(np.maximum(np.abs(local) - np.asarray(self.size_m) / 2, 0), axis=1)

    def dense_times_s(self):
        return np.union1d(np.linspace(0, DURATION_S, 4001), self.motion.times_s)

    def inertia_kg_m2(self):
        squares = np.square(self.size_m)
        return self.body.mass_kg * (squares.sum() - squares) / 12


@dataclass
class Camera:
    """It looks along +Y. Its frame is square, and one unit wide at `focal` units away."""

    place_m: np.ndarray
    focal: float


@dataclass
class Note:
    """A property that draws nothing: text, text by the second, or a list of the paths it names."""

    path: str
    value: str | dict | list


@dataclass
class World:
    boxes: list
    camera: Camera | None = None
    duration_s: float = DURATION_S
    flaws: tuple = ()
    notes: tuple = ()

    @property
    def has_physics(self):
        return any(box.body for box in self.boxes)
