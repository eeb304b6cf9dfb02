"""What one run is to do."""

from collections.abc import Callable
from dataclasses import dataclass, field

from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.physics.engine.rig import PhysicsRig
from acceptance_pipeline.physics.settings import RunSettings, steps_in
from acceptance_pipeline.physics.world.attributes import Softness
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
class Watchlist:
    """What a trace keeps: poses, joint positions, and whether each collider ever touches."""

    bodies: frozenset[str] = frozenset()
    joints: frozenset[str] = frozenset()
    colliders: frozenset[str] = frozenset()

    def __or__(self, other: "Watchlist") -> "Watchlist":
        return Watchlist(
            self.bodies | other.bodies, self.joints | other.joints, self.colliders | other.colliders
        )


@dataclass(frozen=True)
class Command:
    """Takes one joint along a path, in place of its authored target.

    `max_effort` limits the servo that moves a passive joint; None sizes it from the load. A drive
    that is not told the path's speed, as in a step, has `leads` off.
    """

    joint: str
    span: float
    max_effort: float | None
    position: Callable[[Array], Array] = field(repr=False)
    leads: bool = True


@dataclass(frozen=True, eq=False)
class RunPlan:
    """`approximates` adds what MuJoCo can only come near to, such as restitution.

    `is_refined` stiffens every constraint as far as the timestep allows. `is_governed` enforces
    the joints' velocity limits, which is too slow to do before one is known to be reached.
    """

    rig: PhysicsRig
    settings: RunSettings
    timestep_s: float
    friction: FrictionChoice
    watch: Watchlist
    command: Command | None = None
    approximates: bool = False
    is_refined: bool = False
    is_governed: bool = False

    @property
    def hard(self) -> Softness:
        """UsdPhysics' constraints are hard. A drive would push far through MuJoCo's own."""
        time_constant_s = 2 * self.timestep_s if self.is_refined else 0.002
        return Softness((time_constant_s, 1.0), (0.999, 0.9999, 0.001, 0.5, 2.0))

    @property
    def starts_at_rest(self) -> bool:
        """A step is taken by the drive, and not by a velocity that the scene starts with."""
        return self.command is not None and not self.command.leads

    def ignores(self, *names: str) -> bool:
        return any(matches(name, self.settings.ignore_schemas) for name in names)

    @property
    def steps(self) -> int:
        return steps_in(self.settings.duration_s, self.timestep_s)
