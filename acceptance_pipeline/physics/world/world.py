"""The whole physics of a scene."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pxr import Usd, UsdPhysics

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.quantities import number
from acceptance_pipeline.physics.readback import ReadbackValue
from acceptance_pipeline.physics.settings import STANDARD_GRAVITY_M_S2
from acceptance_pipeline.physics.world.actuators import Actuator, Mimic, read_actuators, read_mimics
from acceptance_pipeline.physics.world.bodies import Body, read_bodies
from acceptance_pipeline.physics.world.colliders import Collider, read_colliders
from acceptance_pipeline.physics.world.filters import Filter, read_filters
from acceptance_pipeline.physics.world.joints import Joint, read_joints
from acceptance_pipeline.physics.world.notes import Obstacle, WorldNotes, authored_paths
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.physics.world.undescribed import note_undescribed
from acceptance_pipeline.scene.geometry import Array, geometry_beneath, is_visible
from acceptance_pipeline.scene.stage import Scene


@dataclass(frozen=True, eq=False)
class World:
    """Only what is enabled is listed. `obstacles` says what is missing from the description."""

    source: ParsedStage
    bodies: Mapping[str, Body]
    colliders: tuple[Collider, ...]
    joints: Mapping[str, Joint]
    actuators: tuple[Actuator, ...]
    mimics: tuple[Mimic, ...]
    filters: tuple[Filter, ...]
    values: tuple[ReadbackValue, ...]
    assumptions: tuple[Assumption, ...]
    obstacles: tuple[Obstacle, ...]

    @property
    def up(self) -> Array:
        up: Array = np.eye(3)[self.source.up_axis]
        return up

    @cached_property
    def colliders_of(self) -> Mapping[str | None, list[Collider]]:
        carried = defaultdict(list)
        for collider in self.colliders:
            carried[collider.body].append(collider)
        return dict(carried)

    @cached_property
    def visible(self) -> Mapping[str | None, list[Usd.Prim]]:
        """The geometry that a render shows, by the body that carries it."""
        carried = defaultdict(list)
        for prim in geometry_beneath(self.source.stage.GetPseudoRoot()):
            if is_visible(prim, self.source.time):
                carried[self.source.owner(prim)].append(prim)
        return dict(carried)

    def require_bodies(self) -> None:
        if self.bodies:
            return
        disabled = list(self.source.described(UsdPhysics.RigidBodyDesc))
        detail = f"{disabled[0]} is disabled" if disabled else "no prim has PhysicsRigidBodyAPI"
        raise MissingEvidenceError("no_rigid_body", f"The scene has no rigid body: {detail}.")

    def require_none_of(self, *codes: str) -> None:
        for obstacle in self.obstacles:
            if obstacle.code in codes:
                raise obstacle.error()


def world_of(context: CheckContext) -> World:
    return context.shared(World, lambda: read_world(context.scene))


def read_world(scene: Scene) -> World:
    source, notes = ParsedStage(scene), WorldNotes()
    colliders = read_colliders(source, notes)
    bodies = read_bodies(source, colliders, notes)
    colliders = [collider for collider in colliders if collider.enabled]
    joints = read_joints(source, notes)
    actuators = read_actuators(source, joints, notes)
    mimics = read_mimics(source, joints, notes)
    note_undescribed(source, notes)
    return World(
        source,
        bodies,
        tuple(colliders),
        joints,
        tuple(actuators),
        tuple(mimics),
        tuple(read_filters(source, colliders, joints)),
        tuple(notes.values),
        tuple(dict.fromkeys(notes.assumptions)),
        tuple(dict.fromkeys(notes.obstacles)),
    )


def read_gravity(world: World, notes: WorldNotes) -> Array:
    """The scene's own gravity in m/s², for runs in which the owner does not replace it."""
    standard = -STANDARD_GRAVITY_M_S2 * world.up
    source = world.source
    scenes = source.described(UsdPhysics.SceneDesc)
    path, gravity = next(iter(scenes), "/"), standard
    attributes: tuple[str, ...] = ()
    gravities = [
        np.array(scene.gravityDirection, dtype=float) * scene.gravityMagnitude * source.meters
        for scene in scenes.values()
    ]
    if gravities:
        gravity = gravities[0]
        names = ("physics:gravityMagnitude", "physics:gravityDirection")
        attributes = authored_paths(source.prim(path), *names)
    if not np.isfinite(gravity).all():
        notes.refuse("value_invalid", path, "has a gravity that is not finite.")
    elif not all(np.allclose(gravity, other) for other in gravities):
        notes.untranslated(path, "is one of several scenes with unequal gravity", "PhysicsScene")
    notes.value(path, "gravity", gravity, "m/s²", attributes)
    shown = f"({', '.join(map(number, gravity))}) m/s²"
    if not attributes:
        notes.assume(f"No gravity is authored, so it is {shown}.")
    elif not np.allclose(gravity, standard, atol=0.05):
        notes.assume(f"Gravity is {shown}, which is not Earth's.", attributes[0])
    return gravity
