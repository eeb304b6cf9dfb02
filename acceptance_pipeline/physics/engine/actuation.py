"""Drives, actuators and servos in an `MjSpec`, and the controls that they are given."""

import math
from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.physics.engine.passives import add_sum_of_joints
from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.engine.steering import Steering, constant, free_inertia
from acceptance_pipeline.physics.world.actuators import Actuator
from acceptance_pipeline.physics.world.attributes import Span
from acceptance_pipeline.physics.world.drives import Drive
from acceptance_pipeline.physics.world.parsed_stage import Signal
from acceptance_pipeline.scene.geometry import Array

_MOST_STIFFNESS_PER_S2 = 5e8
_AS_GOOD_AS_INSTANT_PER_S2 = 1e5
_ANY_EFFORT = 1e12


@dataclass
class Actuation:
    """`controls` has a signal for each of the model's first actuators.

    `activations` are the states with which filters start. `held` are the joints with a servo.
    """

    controls: list[Signal] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    activations: dict[str, float] = field(default_factory=dict)
    held: list[str] = field(default_factory=list)


def add_actuation(spec: Any, plan: RunPlan) -> Actuation:
    steering = Steering(spec, plan)
    actuation = Actuation(assumptions=steering.assumptions, held=list(steering.holds))
    for name, drive in steering.drives.items():
        _add_drive(spec, name, drive, steering.bare, plan.timestep_s, actuation)
    for actuator, control in steering.controls.items():
        _add_actuator(spec, actuator)
        actuation.controls.append(control)
        if actuator.activation and actuator.is_positioning and plan.rig.orders.pose:
            actuation.activations[actuator.path] = steering.holding_control(actuator)
    for path, span in steering.holds.items():
        _add_hold(spec, spec.joint(path), path, {path: 1.0}, span, plan, actuation)
    for actuator, span in steering.tendon_holds.items():
        tendon = add_sum_of_joints(spec, f"{actuator.path}#servo", actuator.gears)
        _add_hold(spec, tendon, actuator.path, dict(actuator.gears), span, plan, actuation)
    return actuation


def _add_hold(
    spec: Any,
    element: Any,
    name: str,
    gears: dict[str, float],
    efforts: Span,
    plan: RunPlan,
    actuation: Actuation,
) -> None:
    """A servo of endless stiffness and bounded effort holds as dry friction of that effort does.

    As friction the solver finds the effort, so it is stable at any timestep and does not chatter.
    """
    low, high = np.clip(efforts, -_ANY_EFFORT, _ANY_EFFORT)
    element.frictionloss += (high - low) / 2
    element.solref_friction, element.solimp_friction = (
        plan.hard.solref,
        (0.9999, 0.9999, 0.001, 0.5, 2),
    )
    if low + high and max(-low, high) < _ANY_EFFORT:
        _add_actuator(spec, Actuator(name + "#bias", gears, 1.0, (0.0, 0.0, 0.0), None, None))
        actuation.controls.append(constant((low + high) / 2))


def weigh_holds(model: Any, held: list[str]) -> None:
    """MuJoCo sizes a constraint by the inertia with other joints free. Here they are held too."""
    for path in held:
        dof = model.joint(path).dofadr[0]
        model.dof_invweight0[dof] = 1 / model.dof_M0[dof]


def _add_drive(
    spec: Any, name: str, drive: Drive, bare: Any, timestep_s: float, actuation: Actuation
) -> None:
    """The gain times the control is the part of the effort that comes from the targets."""
    joint = name.partition("#")[0]
    inertia = free_inertia(bare, joint)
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
        add_sum_of_joints(spec, actuator.path, actuator.gears)
    added.gainprm[:3] = (actuator.gain, *actuator.gain_slopes)
    added.biasprm[:3] = actuator.bias
    if any(actuator.gain_slopes):
        added.gaintype = mujoco.mjtGain.mjGAIN_AFFINE
    if actuator.control_range:
        added.ctrlrange = actuator.control_range
    if actuator.force_range:
        added.forcerange = actuator.force_range
    if activation := actuator.activation:
        added.dyntype = getattr(mujoco.mjtDyn, f"mjDYN_{activation.kind.upper()}")
        added.dynprm[0], added.actearly = activation.time_constant_s, activation.acts_early
        added.actrange = activation.span or (0, 0)
