"""How deep colliders start inside each other, by MuJoCo's own collision tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.physics.engine.contacts import geom_shape
from acceptance_pipeline.physics.engine.mechanism import Mechanism, mechanism_of
from acceptance_pipeline.physics.engine.solids import solids_of, split_parts, without_burying_planes
from acceptance_pipeline.physics.world.notes import WorldNotes
from acceptance_pipeline.physics.world.shapes import ColliderShape
from acceptance_pipeline.physics.world.world import World, world_of
from acceptance_pipeline.scene.pose import Pose


@dataclass(frozen=True)
class Overlap:
    """Of two colliders. `direction` is the way that `first` should move to leave `second`."""

    first: str
    second: str
    depth_m: float
    world_m: tuple[float, ...]
    direction: tuple[float, ...]


def start_overlaps(context: CheckContext) -> list[Overlap]:
    """Of each pair that can collide, as the scene places them, deepest first.

    It needs only shapes, so it does not stop at what would keep the scene from being run.
    """
    world = without_burying_planes(world_of(context), WorldNotes())
    colliders = {collider.path: collider for collider in world.colliders}
    for obstacle in world.obstacles:
        if obstacle.prim in colliders and colliders[obstacle.prim].shape is None:
            raise obstacle.error()
    mechanism = mechanism_of(world, list(world.joints.values()))
    solids, hulled = solids_of(world, mechanism, colliders, WorldNotes())
    overlaps = _overlaps_of(world, mechanism, solids)
    while met := hulled & {path for found in overlaps for path in (found.first, found.second)}:
        solids |= split_parts(context, colliders, met, WorldNotes())
        hulled -= met
        overlaps = _overlaps_of(world, mechanism, solids)
    return overlaps


def _overlaps_of(
    world: World, mechanism: Mechanism, parts: Mapping[str, Sequence[ColliderShape]]
) -> list[Overlap]:
    colliders = {collider.path: collider for collider in world.colliders}
    spec = mujoco.MjSpec()
    holders = {mechanism.rigid.find(None): spec.worldbody}
    for path, solids in parts.items():
        group = mechanism.rigid.find(colliders[path].body)
        if group not in holders:
            holders[group] = spec.worldbody.add_body(explicitinertial=True, mass=1, inertia=[1] * 3)
            holders[group].add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE)
        for index, solid in enumerate(solids):
            name = f"{path}#{index}"
            holder = spec.worldbody if solid.kind == "plane" else holders[group]
            holder.add_geom(name=name, **geom_shape(spec, name, solid, Pose()))
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    deepest: dict[frozenset[str], Overlap] = {}
    for index in np.argsort(data.contact.dist, kind="stable"):
        contact = data.contact[index]
        second, first = (model.geom(geom).name.partition("#")[0] for geom in contact.geom)
        pair = frozenset((first, second))
        if (
            contact.dist < 0
            and pair not in deepest
            and world.can_collide(colliders[first], colliders[second])
        ):
            place_m, way = tuple(contact.pos.tolist()), tuple(contact.frame[:3].tolist())
            deepest[pair] = Overlap(first, second, -float(contact.dist), place_m, way)
    return list(deepest.values())
