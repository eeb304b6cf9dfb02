"""Drives, actuators and mimic joints in an `MjSpec`, and the controls that they are given."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.engine.linkage import HARD_SOLIMP, HARD_SOLREF
from acceptance_pipeline.physics.engine.plan import Command, RunPlan
from acceptance_pipeline.physics.settings import STANDARD_GRAVITY_M_S2
from acceptance_pipeline.physics.world.actuators import Actuator
from acceptance_pipeline.physics.world.drives import Drive
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.parsed_stage import Signal
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.geometry import Array

_MOST_STIFFNESS_PER_S2 = 5e8
_AS_GOOD_AS_INSTANT_PER_S2 = 1e5
_EFFORT_MARGIN = 3
# Of a sweep's span: the error at which a servo gives all that it has.
_SATURATING_ERROR = 0.002
_PEAK_SPEED_SPANS = 3.5
_PEAK_ACCELERATION_SPANS = 30


@dataclass
class Actuation:
    """`controls` has one signal for each of the model's actuators."""

    controls: list[Signal] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)


def own_actuator(world: World, joint: str) -> Actuator | None:
    alone = (found for found in world.actuators if list(found.gears) == [joint])
    return next((found for found in alone if found.gain and found.gears[joint]), None)


def has_own_drive(world: World, joint: Joint) -> bool:
    """A drive with neither stiffness nor a velocity to reach is only a damper."""
    is_driven = joint.drive and (joint.drive.stiffness or joint.drive.has_velocity_target)
    return bool(is_driven or own_actuator(world, joint.path))


def add_actuation(spec: Any, plan: RunPlan) -> Actuation:
    world, movable, command = plan.rig.world, plan.rig.mechanism.movable, plan.command
    actuation = Actuation()
    drives = {path: joint.drive for path, joint in world.joints.items() if joint.drive}
    drives = {path: drive for path, drive in drives.items() if path in movable}
    actuators = {found: _zero for found in world.actuators if movable.issuperset(found.gears)}
    _add_mimics(spec, plan)
    # Gains depend on the inertia that each joint moves, which only a compiled model knows.
    bare = spec.compile() if drives or command else None
    for path, drive in drives.items():
        if drive.is_acceleration:
            inertia = _inertia(bare, path)
            drive = replace(
                drive, stiffness=drive.stiffness * inertia, damping=drive.damping * inertia
            )
        drives[path] = _held(drive) if command else drive
    if command:
        _take_command(plan, command, bare, drives, actuators, actuation)
    for name, drive in drives.items():
        _add_drive(spec, name, drive, bare, plan.timestep_s, actuation)
    for actuator, control in actuators.items():
        _add_actuator(spec, actuator)
        actuation.controls.append(control)
    return actuation


def _zero(times_s: Array) -> Array:
    return np.zeros(len(times_s))


def _inertia(model: Any, joint: str) -> float:
    """What the joint feels at the start, with every other joint free."""
    return float(1 / model.dof_invweight0[model.joint(joint).dofadr[0]])


def _held(drive: Drive) -> Drive:
    """While another joint is swept, a drive keeps its first target."""
    first = drive.target(np.zeros(1))[0]
    return replace(drive, target=lambda times_s: _zero(times_s) + first, target_velocity=_zero)


def _take_command(
    plan: RunPlan,
    command: Command,
    bare: Any,
    drives: dict[str, Drive],
    actuators: dict[Actuator, Any],
    actuation: Actuation,
) -> None:
    joint, timestep_s = plan.rig.world.joints[command.joint], plan.timestep_s
    drive, actuator = drives.get(joint.path), own_actuator(plan.rig.world, joint.path)

    def velocity(times_s: Array) -> Array:
        return (command.position(times_s + timestep_s) - command.position(times_s)) / timestep_s

    if drive and drive.stiffness:
        drives[joint.path] = replace(drive, target=command.position, target_velocity=velocity)
        return
    if actuator and actuator.bias[1] < 0:
        gear, (offset, per_length, _) = actuator.gears[joint.path], actuator.bias
        gain = actuator.gain
        actuators[actuator] = lambda at_s: (
            -(offset + per_length * gear * command.position(at_s)) / gain
        )
        return
    effort = _needed_effort(plan, command, joint, bare, drive)
    if actuator:
        effort = _motor_effort(actuator, joint.path, effort)
    elif drive and drive.has_velocity_target:
        # The servo stands in for the motor's controller, and so for the drive itself.
        stalled = drive.damping * command.span * _PEAK_SPEED_SPANS / plan.settings.duration_s
        effort = min(
            drives.pop(joint.path).max_effort, max(effort, stalled) if drive.damping else 0
        )
    elif command.max_effort is not None:
        effort = command.max_effort
    else:
        shown = quantity(effort, "N" if joint.kind == "prismatic" else "N·m", 3)
        actuation.assumptions.append(Assumption(f"{joint.path} is pushed with up to {shown}."))
    inertia = _inertia(bare, joint.path)
    stiffness = min(effort / (_SATURATING_ERROR * command.span), inertia / (2 * timestep_s) ** 2)
    damping = 2 * math.sqrt(stiffness * inertia)
    drives[f"{joint.path}#servo"] = Drive(stiffness, damping, effort, command.position, velocity)


def _needed_effort(
    plan: RunPlan, command: Command, joint: Joint, bare: Any, drive: Drive | None
) -> float:
    """Ample to move the joint against its own weight, inertia, friction, damping and spring."""
    compiled, duration_s = bare.joint(joint.path), plan.settings.duration_s
    inertia, kg = bare.dof_M0[compiled.dofadr[0]], bare.body_subtreemass[compiled.bodyid[0]]
    # Mass times lever arm is at most the root of mass times inertia.
    weight = STANDARD_GRAVITY_M_S2 * (kg if joint.kind == "prismatic" else math.sqrt(kg * inertia))
    damping = joint.passive.damping + (drive.damping if drive else 0)
    stretch = abs(joint.start - joint.passive.spring_rest) + command.span
    needs = (
        weight,
        joint.passive.friction,
        joint.passive.spring_stiffness * stretch,
        damping * command.span * _PEAK_SPEED_SPANS / duration_s,
        inertia * command.span * _PEAK_ACCELERATION_SPANS / duration_s**2,
    )
    return _EFFORT_MARGIN * float(sum(needs))


def _motor_effort(motor: Actuator, joint: str, if_unlimited: float) -> float:
    """The most that a motor gives in both directions."""
    forces = [min(-motor.force_range[0], motor.force_range[1])] if motor.force_range else []
    if motor.control_range:
        forces.append(abs(motor.gain) * min(-motor.control_range[0], motor.control_range[1]))
    return max(min(forces), 0) * abs(motor.gears[joint]) if forces else if_unlimited


def _add_drive(
    spec: Any, name: str, drive: Drive, bare: Any, timestep_s: float, actuation: Actuation
) -> None:
    """The gain times the control is the part of the effort that comes from the targets."""
    joint = name.partition("#")[0]
    inertia = _inertia(bare, joint)
    # MuJoCo takes an acceleration past 1e10 for divergence. Such gains are as good as rigid.
    excess = max(1, max(drive.stiffness, drive.damping * 100) / (_MOST_STIFFNESS_PER_S2 * inertia))
    stiffness, damping = drive.stiffness / excess, drive.damping / excess
    lead_s = 0.0
    if excess > 1 or stiffness * timestep_s**2 > inertia + damping * timestep_s:
        # MuJoCo's springs are explicit. This makes one implicit, where it would be unstable.
        lead_s = timestep_s
        text = f"The drive of {joint} is too stiff for a timestep, which damps its vibration."
        actuation.assumptions.append(Assumption(text))
    most = max(drive.max_effort, 1e-12)
    # MuJoCo solves limits and contacts without the inertia that implicit damping adds, so a
    # heavily damped drive would coast through them. As armature it is seen, for one step's lag.
    unseen = (damping + stiffness * lead_s) * timestep_s - inertia
    spec.joint(joint).armature += np.clip(unseen, 0, most / _AS_GOOD_AS_INSTANT_PER_S2)
    force_range = (-most, most) if math.isfinite(most) else None
    gain = stiffness or damping or 1.0
    bias = (0.0, -stiffness, -damping - stiffness * lead_s)
    _add_actuator(spec, Actuator(name, {joint: 1.0}, gain, bias, None, force_range))

    def control(times_s: Array) -> Array:
        pull = stiffness * drive.target(times_s + lead_s)
        return (pull + damping * drive.target_velocity(times_s)) / gain

    actuation.controls.append(control)


def _add_actuator(spec: Any, actuator: Actuator) -> None:
    added = spec.add_actuator(name=actuator.path, biastype=mujoco.mjtBias.mjBIAS_AFFINE)
    if len(actuator.gears) == 1:
        added.trntype = mujoco.mjtTrn.mjTRN_JOINT
        [(added.target, added.gear[0])] = actuator.gears.items()
    else:
        added.trntype, added.target = mujoco.mjtTrn.mjTRN_TENDON, actuator.path
        tendon = spec.add_tendon(name=actuator.path)
        for joint, gear in actuator.gears.items():
            tendon.wrap_joint(joint, gear)
    added.gainprm[0] = actuator.gain
    added.biasprm[:3] = actuator.bias
    if actuator.control_range:
        added.ctrlrange = actuator.control_range
    if actuator.force_range:
        added.forcerange = actuator.force_range


def _add_mimics(spec: Any, plan: RunPlan) -> None:
    world, movable = plan.rig.world, plan.rig.mechanism.movable
    for mimic in world.mimics:
        if mimic.follower not in movable:
            continue
        follower, leader = world.joints[mimic.follower], world.joints[mimic.leader]
        equality = spec.add_equality(
            type=mujoco.mjtEq.mjEQ_JOINT,
            objtype=mujoco.mjtObj.mjOBJ_JOINT,
            name1=follower.path,
            name2=leader.path if leader.path in movable else "",
            solref=HARD_SOLREF,
            solimp=HARD_SOLIMP,
        )
        # MuJoCo relates the two joints' movements from their starts.
        offset = mimic.offset + mimic.ratio * leader.start - follower.start
        equality.data[:5] = (offset, mimic.ratio, 0, 0, 0)
