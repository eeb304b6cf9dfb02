"""A joint: its frames, its position at the start, and its limits."""

import math
from dataclasses import dataclass, field
from typing import Literal

from acceptance_pipeline.physics.world.attributes import Softness, Span
from acceptance_pipeline.physics.world.drives import Drive, MujocoJoint, Passive, Ratings
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose

JointKind = Literal["fixed", "revolute", "prismatic", "spherical", "distance"]
ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Joint:
    """Its position is that of `body1` relative to `body0`, in radians or metres.

    A body of None is the world. `frames` are the two joint frames in the world at the start,
    turned so that Z is the axis. The position of a spherical joint is its swing, and that of a
    distance joint its length.

    Joints with the same `stack` add their freedoms between one pair of bodies, in the order in
    which they are listed. A D6 joint is such a stack, whose paths end in the axis: `/Hip:rotY`.
    `state` is a position and a speed that the scene sets in place of those of its bodies.
    `closure` is how softly it closes a loop, where the scene says.
    """

    path: str
    kind: JointKind
    body0: str | None
    body1: str | None
    frames: tuple[Pose, Pose] = field(default_factory=lambda: (Pose(), Pose()))
    start: float = 0.0
    limits: Span = (-math.inf, math.inf)
    drive: Drive | None = None
    passive: Passive = field(default_factory=Passive)
    bodies_collide: bool = False
    is_excluded: bool = False
    stack: str | None = None
    ratings: Ratings = field(default_factory=Ratings)
    mujoco: MujocoJoint | None = None
    closure: Softness | None = None
    state: tuple[float, float] | None = None

    @property
    def prim(self) -> str:
        return self.path.partition(":")[0]

    @property
    def axis(self) -> Array:
        return self.frames[0].rotation[:, 2]

    @property
    def has_one_axis(self) -> bool:
        return self.kind in ("revolute", "prismatic")

    @property
    def is_limited(self) -> bool:
        return any(map(math.isfinite, self.limits))

    @property
    def overshoot(self) -> float:
        """How far outside its limits it starts, rounding aside."""
        return self.beyond(self.start)

    def beyond(self, position: float) -> float:
        distance = max(self.limits[0] - position, position - self.limits[1])
        return distance if distance > ROUNDING else 0.0

    @property
    def is_rigid(self) -> bool:
        is_locked = self.limits[0] == self.limits[1] and not self.overshoot
        return self.kind == "fixed" or (is_locked and self.kind != "distance")

    @property
    def max_effort(self) -> float:
        """The joint's own rating, whatever drives it."""
        efforts = self.ratings.effort_range
        return max(map(abs, efforts)) if efforts else math.inf

    @property
    def max_speed(self) -> float:
        return self.ratings.max_speed

    @property
    def unit(self) -> str:
        """The unit in which people state its position."""
        return "m" if self.kind in ("prismatic", "distance") else "deg"

    @property
    def per_si(self) -> float:
        """Of that unit."""
        return 1.0 if self.unit == "m" else 180 / math.pi

    @property
    def effort_unit(self) -> str:
        return "N" if self.unit == "m" else "N·m"
