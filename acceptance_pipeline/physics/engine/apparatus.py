"""Bodies that a check adds to the delivered scene. Their names have no leading slash."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from acceptance_pipeline.physics.world.bodies import Body
from acceptance_pipeline.physics.world.colliders import Collider
from acceptance_pipeline.physics.world.contact_surfaces import ContactSurface
from acceptance_pipeline.physics.world.filters import Filter
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.mass import MassProperties
from acceptance_pipeline.physics.world.mimics import Mimic
from acceptance_pipeline.physics.world.shapes import ColliderShape
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Placement, Pose


@dataclass(frozen=True, eq=False)
class Apparatus:
    """`released_s` says until when a body is held where it starts."""

    name: str = ""
    bodies: tuple[Body, ...] = ()
    colliders: tuple[Collider, ...] = ()
    joints: tuple[Joint, ...] = ()
    mimics: tuple[Mimic, ...] = ()
    filters: tuple[Filter, ...] = ()
    released_s: Mapping[str, float] = field(default_factory=dict)
    has_hard_contacts: bool = False

    def added_to(self, world: World) -> World:
        if not self.bodies:
            return world
        return replace(
            world,
            bodies={**world.bodies, **{body.path: body for body in self.bodies}},
            colliders=(*world.colliders, *self.colliders),
            joints={**world.joints, **{joint.path: joint for joint in self.joints}},
            mimics=(*world.mimics, *self.mimics),
            filters=(*world.filters, *self.filters),
        )


def box_body(
    name: str, pose: Pose, size_m: Array, kg: float, friction: float, surface: ContactSurface
) -> tuple[Body, Collider]:
    shape = ColliderShape("box", pose, tuple(size_m / 2))
    volume_m3, centre_m, inertia = shape.moments()
    mass = MassProperties(kg, centre_m, inertia * kg / volume_m3)
    placement, still = Placement(pose.position_m, pose.rotation), np.zeros(3)
    body = Body(name, placement, pose, mass, still, still, is_kinematic=False, is_played=False)
    return body, Collider(name, name, shape, friction, friction, surface=surface)
