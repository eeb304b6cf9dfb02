"""Tendons, mimics, damping and friction: what acts in an `MjSpec` without being commanded."""

import math
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.physics.engine.linkage import Linkage
from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.engine.rig import PhysicsRig
from acceptance_pipeline.physics.settings import STANDARD_GRAVITY_M_S2
from acceptance_pipeline.physics.world.mimics import Mimic

# Over a joint's share of its resting load, for the loads of moving.
_LOAD_MARGIN = 1.5
# A stiffer spring is as good as rigid, and would not be stable.
_MOST_RAD_PER_STEP = 0.5


def approximated(rig: PhysicsRig) -> list[str]:
    """The joints' settings that MuJoCo cannot follow exactly, as phrases."""
    joints = rig.moving_joints
    rough = (
        j
        for j in joints
        if j.passive.friction_share or j.passive.static_friction > j.passive.friction
    )
    springy = (mimic for mimic in rig.world.mimics if mimic.compliance)
    return [
        *(f"the PhysX friction of {joint.path}" for joint in rough),
        *(f"the give of the mimic {mimic.follower}" for mimic in springy),
    ]


def add_sum_of_joints(spec: Any, name: str, gears: Mapping[str, float], **settings: Any) -> Any:
    tendon = spec.add_tendon(name=name, **settings)
    for joint, gear in gears.items():
        tendon.wrap_joint(joint, gear)
    return tendon


def add_passives(spec: Any, plan: RunPlan) -> None:
    world, movable = plan.rig.world, plan.rig.mechanism.movable
    for tendon in world.tendons:
        if not (gears := {path: gear for path, gear in tendon.gears.items() if path in movable}):
            continue
        added = add_sum_of_joints(
            spec,
            tendon.path,
            gears,
            frictionloss=tendon.friction,
            armature=tendon.armature,
            margin=tendon.margin,
            range=tendon.limits or (0, 0),
            solref_limit=tendon.limit_softness.solref,
            solimp_limit=tendon.limit_softness.solimp,
            solref_friction=tendon.friction_softness.solref,
            solimp_friction=tendon.friction_softness.solimp,
        )
        low, high = tendon.rest_lengths
        added.springlength = (low, low if high == -1 else high)
        added.stiffness[0], added.damping[0] = tendon.stiffness, tendon.damping
    bare = spec.compile() if plan.approximates and approximated(plan.rig) else None
    for mimic in world.mimics:
        if mimic.follower in movable:
            _add_mimic(spec, plan, mimic, bare)
    if bare:
        _add_load_friction(spec, plan, bare)


def _add_mimic(spec: Any, plan: RunPlan, mimic: Mimic, bare: Any) -> None:
    follower, leader = (plan.rig.world.joints[path] for path in (mimic.follower, mimic.leader))
    is_led = leader.path in plan.rig.mechanism.movable
    rate, damping_ratio = mimic.compliance or (math.inf, 0)
    if bare and is_led and rate * plan.timestep_s * max(1, damping_ratio) < _MOST_RAD_PER_STEP:
        gears = {follower.path: 1.0, leader.path: -mimic.ratio}
        weights = (bare.joint(path).invweight0[0] * gear**2 for path, gear in gears.items())
        inertia = 1 / sum(weights)
        spring = add_sum_of_joints(spec, f"{follower.path}#mimic", gears)
        spring.springlength = (mimic.offset, mimic.offset)
        spring.stiffness[0] = inertia * rate**2
        spring.damping[0] = 2 * inertia * rate * damping_ratio
        return
    softness = mimic.softness or plan.hard
    equality = spec.add_equality(
        type=mujoco.mjtEq.mjEQ_JOINT,
        objtype=mujoco.mjtObj.mjOBJ_JOINT,
        name1=follower.path,
        name2=leader.path if is_led else "",
        solref=softness.solref,
        solimp=softness.solimp,
    )
    # MuJoCo relates the two joints' movements from their starts.
    offset = mimic.offset + mimic.ratio * leader.start - follower.start
    equality.data[:5] = (offset, mimic.ratio, 0, 0, 0)


def weight_moment(bare: Any, joint: str) -> tuple[float, float]:
    """The weight of all that a joint carries, and the most torque that this can have about it."""
    compiled = bare.joint(joint)
    kg = float(bare.body_subtreemass[compiled.bodyid[0]])
    # Mass times lever arm is at most the root of mass times inertia.
    return STANDARD_GRAVITY_M_S2 * kg, STANDARD_GRAVITY_M_S2 * math.sqrt(kg * compiled.M0[0])


def _add_load_friction(spec: Any, plan: RunPlan, bare: Any) -> None:
    """PhysX's joint friction follows the load and the speed. This is the most that it comes to."""
    for joint in plan.rig.moving_joints:
        passive = joint.passive
        if passive.friction_share or passive.static_friction:
            force_n, torque_n_m = weight_moment(bare, joint.path)
            load = force_n + (torque_n_m if joint.unit == "deg" else 0.0)
            most = max(passive.friction, passive.static_friction)
            spec.joint(joint.path).frictionloss = (
                most + _LOAD_MARGIN * passive.friction_share * load
            )


def add_body_damping(spec: Any, linkage: Linkage, rig: PhysicsRig) -> None:
    """A brake on each principal axis, as an actuator that takes no control."""
    for path in rig.moving_bodies:
        dynamics, element = rig.world.bodies[path].dynamics, linkage.element(path)
        linear = np.full(3, dynamics.linear_damping_per_s * element.mass)
        brakes = np.append(linear, dynamics.angular_damping_per_s * element.inertia)
        if brakes.any():
            element.add_site(name=f"{path}#centre", pos=element.ipos, quat=element.iquat)
        for axis in np.flatnonzero(brakes):
            added = spec.add_actuator(
                trntype=mujoco.mjtTrn.mjTRN_SITE,
                target=f"{path}#centre",
                gear=np.eye(6)[axis],
                biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            )
            added.biasprm[2] = -brakes[axis]
