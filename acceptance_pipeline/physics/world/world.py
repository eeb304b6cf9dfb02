"""The whole physics of a scene."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from pxr import UsdPhysics

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.physics.readback import ReadbackValue
from acceptance_pipeline.physics.world.actuators import (
    Actuator,
    Tendon,
    read_actuators,
    read_tendons,
)
from acceptance_pipeline.physics.world.attributes import PrimValues
from acceptance_pipeline.physics.world.bodies import Body, read_bodies
from acceptance_pipeline.physics.world.colliders import Collider, read_colliders
from acceptance_pipeline.physics.world.filters import Filter, has_contacts_off, read_filters
from acceptance_pipeline.physics.world.joint_prims import read_joints
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.mimics import Mimic, read_mimics
from acceptance_pipeline.physics.world.notes import Obstacle, WorldNotes, undecidable
from acceptance_pipeline.physics.world.pairs import ContactPair, read_pairs
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.physics.world.undescribed import note_undescribed
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.surface import Surface


@dataclass(frozen=True)
class Medium:
    """The air or water of a MuJoCo model."""

    density_kg_m3: float = 0.0
    viscosity_pa_s: float = 0.0
    wind_m_s: tuple[float, ...] = (0.0, 0.0, 0.0)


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
    tendons: tuple[Tendon, ...] = ()
    medium: Medium = field(default_factory=Medium)
    pairs: tuple[ContactPair, ...] = ()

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
    def drawn(self) -> Mapping[str | None, list[Surface]]:
        """The surfaces that a render ever shows, by the body beneath which they lie."""
        carried = defaultdict(list)
        for surface in self.source.scene.drawn.beneath():
            top = surface.instancing[0].instancer.prim if surface.instancing else surface.prim
            carried[self.source.owner(top)].append(surface)
        return dict(carried)

    def can_collide(self, first: Collider, second: Collider) -> bool:
        """Whether they lie on different bodies, and no filter parts them."""
        return first.body != second.body and not any(
            (first.path in one and second.path in other)
            or (first.path in other and second.path in one)
            for one, other in self.filters
        )

    def require_bodies(self) -> None:
        if self.bodies:
            return
        disabled = list(self.source.described(UsdPhysics.RigidBodyDesc))
        detail = f"{disabled[0]} is disabled" if disabled else "no prim has PhysicsRigidBodyAPI"
        fix = "Apply and enable PhysicsRigidBodyAPI on each part that moves."
        subject = disabled[0] if disabled else "/"
        raise undecidable("no_rigid_body", subject, f"The scene has no rigid body: {detail}.", fix)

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
    joints = read_joints(source, notes)
    actuators = read_actuators(source, joints, notes)
    mimics = read_mimics(source, joints, notes)
    tendons = tuple(read_tendons(source, joints, notes))
    filters = tuple(read_filters(source, colliders, joints, notes))
    medium = _medium(source, notes)
    pairs = () if has_contacts_off(source) else tuple(read_pairs(source, notes))
    note_undescribed(source, notes)
    return World(
        source,
        bodies,
        tuple(colliders),
        joints,
        tuple(actuators),
        tuple(mimics),
        filters,
        tuple(notes.values),
        tuple(dict.fromkeys(notes.assumptions)),
        tuple(dict.fromkeys(notes.obstacles)),
        tendons,
        medium,
        pairs,
    )


def _medium(source: ParsedStage, notes: WorldNotes) -> Medium:
    if not source.physics_scenes:
        return Medium()
    values = PrimValues(source.physics_scenes[0], notes)
    return Medium(
        values.amount("medium_density", "kg/m³", {"mjc:option:density": 1}),
        values.amount("medium_viscosity", "Pa·s", {"mjc:option:viscosity": 1}),
        values.numbers("wind", "mjc:option:wind", Medium.wind_m_s),
    )
