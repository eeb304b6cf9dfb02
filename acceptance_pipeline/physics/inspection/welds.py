"""Bodies that fixed joints make into one."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.intake.formats.robots.description import PARTLY_DRAWN_KEY
from acceptance_pipeline.physics.world.bodies import Body
from acceptance_pipeline.physics.world.colliders import Collider
from acceptance_pipeline.physics.world.groups import Groups
from acceptance_pipeline.physics.world.mass import MassProperties, combined
from acceptance_pipeline.physics.world.world import World


@dataclass(frozen=True, eq=False)
class WeldedGroup:
    """The heaviest body comes first, and gives the group its name and its axes."""

    world: World
    bodies: tuple[Body, ...]

    @property
    def path(self) -> str:
        return self.bodies[0].path

    @property
    def paths(self) -> list[str]:
        return [body.path for body in self.bodies]

    @property
    def name(self) -> str:
        return self.path if len(self.bodies) == 1 else f"{self.path} with what is welded to it"

    @property
    def colliders(self) -> list[Collider]:
        return [found for path in self.paths for found in self.world.colliders_of.get(path, ())]

    @property
    def mass(self) -> MassProperties:
        return combined([body.mass for body in self.bodies], self.bodies[0].pose.position_m)

    @property
    def has_geometry(self) -> bool:
        return bool(self.colliders) or any(path in self.world.drawn for path in self.paths)

    @property
    def is_empty(self) -> bool:
        return not (self.mass.kg or self.has_geometry or self.is_partly_drawn)

    @property
    def is_mounted(self) -> bool:
        """Whether a fixed joint ties it to the world."""
        fixed = (joint for joint in self.world.joints.values() if joint.kind == "fixed")
        return any(
            {joint.body0, joint.body1} == {None, path} for joint in fixed for path in self.paths
        )

    @property
    def is_partly_drawn(self) -> bool:
        """Whether a conversion lost some of what it draws."""
        prims = map(self.world.source.prim, self.paths)
        return any(prim.GetCustomDataByKey(PARTLY_DRAWN_KEY) for prim in prims)


def group_of(world: World, paths: Iterable[str]) -> WeldedGroup:
    bodies = sorted((world.bodies[path] for path in paths), key=lambda body: -body.mass.kg)
    return WeldedGroup(world, tuple(bodies))


def welded_groups(world: World, left_out: Collection[str] = ()) -> list[WeldedGroup]:
    """Two bodies that are each fixed to the world stay two."""
    welds = Groups()
    for joint in world.joints.values():
        if joint.kind == "fixed" and joint.body0 and joint.body1:
            welds.merge(joint.body0, joint.body1)
    members = defaultdict(list)
    for path in world.bodies:
        if path not in left_out:
            members[welds.find(path)].append(path)
    return [group_of(world, paths) for paths in members.values()]


def require_body(world: World, path: str) -> None:
    """An absent prim is a defect. One that is no body leaves nothing to judge."""
    world.source.scene.prim(path)
    if path not in world.bodies:
        bodies = listed(list(world.bodies), 3)
        reason = f"{path} is not an enabled rigid body. The rigid bodies are {bodies}."
        raise MissingEvidenceError("body_not_simulated", reason)
