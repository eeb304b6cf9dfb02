"""Rigid bodies."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pxr import Usd, UsdPhysics

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.physics.world.attributes import PrimValues
from acceptance_pipeline.physics.world.colliders import Collider
from acceptance_pipeline.physics.world.mass import MassProperties, read_mass, total_mass_scale
from acceptance_pipeline.physics.world.notes import WorldNotes, authored_paths
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Placement, Pose


@dataclass(frozen=True)
class BodyDynamics:
    """`buoyancy` is the share of its weight that is taken off. Dampings are rates of decay."""

    buoyancy: float = 0.0
    linear_damping_per_s: float = 0.0
    angular_damping_per_s: float = 0.0
    max_speed_m_s: float = math.inf
    max_spin_rad_s: float = math.inf


@dataclass(frozen=True, eq=False)
class Body:
    """An enabled rigid body. Velocities are of its centre of mass, in world axes.

    `is_played` marks a kinematic body that has animation to follow.
    """

    path: str
    placement: Placement
    pose: Pose
    mass: MassProperties
    velocity_m_s: Array
    spin_rad_s: Array
    is_kinematic: bool
    is_played: bool
    dynamics: BodyDynamics = field(default_factory=BodyDynamics)
    is_articulation_root: bool = False


def read_bodies(
    source: ParsedStage, colliders: Sequence[Collider], notes: WorldNotes
) -> dict[str, Body]:
    carried: dict[str | None, list[Collider]] = defaultdict(list)
    for collider in colliders:
        carried[collider.body].append(collider)
    descriptors = source.described(UsdPhysics.RigidBodyDesc)
    for prim in source.prims:
        descriptor = descriptors.get(str(prim.GetPath()))
        if prim.HasAPI(UsdPhysics.RigidBodyAPI) and not (descriptor and descriptor.isValid):
            problem = "is a rigid body that OpenUSD's parser rejects. Make it an Xform or a shape."
            notes.refuse("body_invalid", str(prim.GetPath()), problem)
    paths = sorted(source.body_paths)
    scale = total_mass_scale(source, {path: carried[path] for path in paths})
    return {
        path: _body(source, source.prim(path), descriptors[path], carried[path], scale, notes)
        for path in paths
    }


def _body(
    source: ParsedStage,
    prim: Usd.Prim,
    parsed: Any,
    colliders: Sequence[Collider],
    mass_scale: float,
    notes: WorldNotes,
) -> Body:
    path, placement = str(prim.GetPath()), source.placement(prim)
    if not placement.is_usable:
        reason = f"{path} has a transform that is singular or not finite."
        raise MissingEvidenceError("body_invalid", reason)
    if not parsed.kinematicBody and source.is_animated(prim):
        notes.untranslated(path, "has an animated transform but is not kinematic", "xformOp")

    # UsdPhysics gives velocities in the same space as the prim's transform: its parent's.
    parent = source.parent_placement(prim)
    axes = parent.pose().rotation
    handedness = -1 if parent.is_mirrored else 1
    velocity_m_s = handedness * axes @ np.array(parsed.linearVelocity) * source.meters
    spin_rad_s = axes @ np.radians(np.array(parsed.angularVelocity, dtype=float))
    if not np.isfinite([velocity_m_s, spin_rad_s]).all():
        notes.refuse("value_invalid", path, "has a velocity that is not finite.")
    is_played = parsed.kinematicBody and source.is_animated(prim, through_bodies=True)
    if parsed.kinematicBody and not is_played and (velocity_m_s.any() or spin_rad_s.any()):
        # Some engines make a conveyor of this.
        notes.untranslated(path, "is kinematic but has a velocity", "physics:velocity")

    pose = placement.pose()
    moves = np.array([velocity_m_s, spin_rad_s])
    if not np.allclose(moves @ axes @ pose.rotation.T, moves, atol=1e-6):
        notes.assume(f"The velocity of {path} is in its parent's axes; some engines use its own.")
    notes.value(path, "position", pose.position_m, "m", authored=True)
    notes.value(path, "orientation", pose.quaternion(), "", authored=True)
    notes.value(path, "velocity", velocity_m_s, "m/s", authored_paths(prim, "physics:velocity"))
    spin = authored_paths(prim, "physics:angularVelocity")
    notes.value(path, "angular_velocity", spin_rad_s, "rad/s", spin)
    kinematic = authored_paths(prim, "physics:kinematicEnabled")
    notes.value(path, "kinematic", parsed.kinematicBody, "", kinematic)
    mass = read_mass(source, prim, colliders, notes, mass_scale)
    return Body(
        path,
        placement,
        pose,
        mass,
        velocity_m_s,
        spin_rad_s,
        parsed.kinematicBody,
        is_played,
        _dynamics(source, PrimValues(prim, notes)),
        prim.HasAPI(UsdPhysics.ArticulationRootAPI),
    )


def _dynamics(source: ParsedStage, values: PrimValues) -> BodyDynamics:
    def physx(listed_as: str, unit: str, name: str, scale: float, fallback: float) -> float:
        return values.amount(listed_as, unit, {f"physxRigidBody:{name}": scale}, fallback)

    lifts = {"mjc:body:gravcomp": 1, "physxRigidBody:disableGravity": 1}
    if buoyancy := values.amount("buoyancy", "", lifts):
        text = f"{values.owner} has {buoyancy:.0%} of its weight taken off, except under a servo."
        values.notes.assume(text)
    return BodyDynamics(
        buoyancy,
        physx("linear_damping", "1/s", "linearDamping", 1, 0.0),
        physx("angular_damping", "1/s", "angularDamping", 1, 0.0),
        physx("max_speed", "m/s", "maxLinearVelocity", source.meters, math.inf),
        physx("max_spin", "rad/s", "maxAngularVelocity", math.pi / 180, math.inf),
    )
