"""What one run is to do."""

from collections.abc import Callable
from dataclasses import dataclass, field

from acceptance_pipeline.physics.engine.rig import PhysicsRig
from acceptance_pipeline.physics.settings import RunSettings, steps_in
from acceptance_pipeline.physics.world.colliders import Collider
from acceptance_pipeline.scene.geometry import Array


@dataclass(frozen=True)
class FrictionChoice:
    """MuJoCo has one coefficient. This picks it, and stands in for one that is not authored."""

    is_static: bool = False
    unauthored: float = 0.0

    def of(self, collider: Collider) -> float:
        authored = collider.static_friction if self.is_static else collider.dynamic_friction
        return self.unauthored if authored is None else authored


FRICTION_CHOICES = tuple(
    FrictionChoice(is_static, unauthored)
    for unauthored in (0.0, 1.0)
    for is_static in (False, True)
)


@dataclass(frozen=True)
class Watch:
    """What a trace keeps: poses, joint positions, and whether each collider ever touches."""

    bodies: frozenset[str] = frozenset()
    joints: frozenset[str] = frozenset()
    colliders: frozenset[str] = frozenset()

    def __or__(self, other: "Watch") -> "Watch":
        return Watch(
            self.bodies | other.bodies, self.joints | other.joints, self.colliders | other.colliders
        )


@dataclass(frozen=True)
class Command:
    """Takes one joint along a path, in place of its authored target.

    `max_effort` limits the servo that moves a passive joint; None sizes it from the load.
    """

    joint: str
    span: float
    max_effort: float | None
    position: Callable[[Array], Array] = field(repr=False)


@dataclass(frozen=True, eq=False)
class RunPlan:
    rig: PhysicsRig
    settings: RunSettings
    timestep_s: float
    friction: FrictionChoice
    watch: Watch
    command: Command | None = None

    @property
    def steps(self) -> int:
        return steps_in(self.settings.duration_s, self.timestep_s)
