"""What each motor does in one run: as authored, unless the owner or the check commands it."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.quantities import listed, quantity
from acceptance_pipeline.physics.engine.mechanism import coupled_to
from acceptance_pipeline.physics.engine.orders import Steps
from acceptance_pipeline.physics.engine.passives import weight_moment
from acceptance_pipeline.physics.engine.plan import Command, RunPlan
from acceptance_pipeline.physics.world.actuators import Actuator
from acceptance_pipeline.physics.world.attributes import Span
from acceptance_pipeline.physics.world.drives import Drive
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.motors import (
    effort_span,
    force_span,
    has_own_motor,
    own_actuator,
    takes_targets,
)
from acceptance_pipeline.physics.world.parsed_stage import Signal
from acceptance_pipeline.scene.geometry import Array

_EFFORT_MARGIN = 3
# Of a move's span: the error at which a servo gives all that it has.
_SATURATING_ERROR = 0.002
_PEAK_SPEED_SPANS = 3.5
_PEAK_ACCELERATION_SPANS = 30
# A servo moves to a target with this share of its effort, and keeps the rest for its load.
_MOVING_EFFORT_SHARE = 0.3
_QUICKEST_MOVE_S = 0.2


def constant(value: float) -> Signal:
    return lambda times_s: np.full(len(times_s), value)


def eased(shares: Array) -> Array:
    """From 0 to 1 and from rest to rest. Its acceleration is at most 6."""
    shares = np.clip(shares, 0, 1)
    return shares**2 * (3 - 2 * shares)


def free_inertia(model: Any, joint: str) -> float:
    """What the joint feels at the start, with every other joint free."""
    return float(1 / model.joint(joint).invweight0[0])


def _stepped(before: Signal, steps: Steps) -> Signal:
    def play(times_s: Array) -> Array:
        values = before(times_s)
        for at_s, value in steps:
            values = np.where(times_s >= at_s - 1e-9, value, values)
        return values

    return play


class Steering:
    """`holds` and `tendon_holds` give the efforts within which servos keep things still."""

    def __init__(self, spec: Any, plan: RunPlan) -> None:
        self._spec, self._plan, self._world = spec, plan, plan.rig.world
        rig, orders = plan.rig, plan.rig.orders
        self.assumptions: list[Assumption] = []
        self.holds: dict[str, Span] = {}
        self.tendon_holds: dict[Actuator, Span] = {}
        self.drives = {
            joint.path: self._drive_of(joint, joint.drive)
            for joint in rig.moving_joints
            if joint.drive
        }
        self.controls = {
            actuator: self._control_of(actuator)
            for actuator in rig.world.actuators
            if rig.mechanism.movable.issuperset(actuator.gears)
        }
        for path, steps in orders.targets.items():
            self._take_targets(rig.world.joints[path], steps)
        if plan.command:
            self._take_command(rig.world.joints[plan.command.joint], plan.command)
        self._hold_the_rest()
        if any(actuator.path not in orders.controls for actuator in self.controls):
            text = (
                "An MjcActuator that is given no command has the control 0, or the nearest to it."
            )
            self.assumptions.append(Assumption(text))

    @cached_property
    def bare(self) -> Any:
        """Gains depend on the inertia that each joint moves, which only a compiled model knows."""
        return self._spec.compile()

    def holding_control(self, actuator: Actuator) -> float:
        joints, start = self._world.joints, self._plan.rig.start
        length = sum(gear * start.of(joints[path]) for path, gear in actuator.gears.items())
        return float(actuator.control_for(np.array(length)))

    def _is_posed(self, joint: str) -> bool:
        rig = self._plan.rig
        return bool(rig.orders.pose) and bool(self._coupled(joint) & rig.orders.pose.keys())

    def _coupled(self, path: str) -> set[str]:
        return coupled_to(self._world, self._plan.rig.mechanism, path)

    def _drive_of(self, joint: Joint, drive: Drive) -> Drive:
        drive = replace(drive, max_effort=min(drive.max_effort, joint.max_effort))
        if drive.is_acceleration:
            inertia = free_inertia(self.bare, joint.path)
            drive = replace(
                drive, stiffness=drive.stiffness * inertia, damping=drive.damping * inertia
            )
        if self._is_posed(joint.path):
            held = self._plan.rig.start.of(joint)
        elif self._plan.command:
            held = drive.target(np.zeros(1))[0]
        else:
            return drive
        return replace(drive, target=constant(held), target_velocity=constant(0))

    def _control_of(self, actuator: Actuator) -> Signal:
        is_held = actuator.is_positioning and any(map(self._is_posed, actuator.gears))
        first = constant(self.holding_control(actuator) if is_held else 0)
        return _stepped(first, self._plan.rig.orders.controls.get(actuator.path, ()))

    def _take_targets(self, joint: Joint, steps: Steps) -> None:
        drive, actuator = self.drives.get(joint.path), own_actuator(self._world, joint)
        if self._plan.rig.orders.servo:
            self._servo_through(joint, steps)
        elif drive and drive.stiffness:
            speed = _stepped(drive.target_velocity, ((steps[0][0], 0.0),))
            target = _stepped(drive.target, steps)
            self.drives[joint.path] = replace(drive, target=target, target_velocity=speed)
        elif actuator:
            lengths = np.array([position for _, position in steps]) * actuator.gears[joint.path]
            controls = zip((at_s for at_s, _ in steps), actuator.control_for(lengths), strict=True)
            self.controls[actuator] = _stepped(self.controls[actuator], tuple(controls))

    def _servo_through(self, joint: Joint, steps: Steps) -> None:
        """It eases to each target, since a leap would ask more than any motor has."""
        effort, start = self._rated_effort(joint), self._plan.rig.start.of(joint)
        moves = np.diff([start, *(position for _, position in steps)])
        most = max(_MOVING_EFFORT_SHARE * effort, 1e-12) / self.bare.joint(joint.path).M0[0]
        spans_s = np.maximum(np.sqrt(6 * np.abs(moves) / most), _QUICKEST_MOVE_S)
        begins_s = np.array([at_s for at_s, _ in steps])

        def position(times_s: Array) -> Array:
            moved: Array = eased((times_s[:, None] - begins_s) / spans_s) @ moves
            return start + moved

        self._add_servo(joint, effort, max(float(np.abs(moves).max()), 1e-3), position)

    def _take_command(self, joint: Joint, command: Command) -> None:
        drive, actuator = self.drives.get(joint.path), own_actuator(self._world, joint)
        is_servo = self._plan.rig.orders.servo and command.leads
        if drive and drive.stiffness and not is_servo:
            speed = self._speed(command.position) if command.leads else constant(0)
            self.drives[joint.path] = replace(drive, target=command.position, target_velocity=speed)
        elif actuator and actuator.is_positioning and not is_servo:
            gear = actuator.gears[joint.path]
            self.controls[actuator] = lambda at_s: actuator.control_for(
                gear * command.position(at_s)
            )
        else:
            effort = self._sweeping_effort(joint, command, drive)
            self._add_servo(joint, effort, command.span, command.position)

    def _sweeping_effort(self, joint: Joint, command: Command, drive: Drive | None) -> float:
        needed = self._needed_effort(joint, command, drive)
        if has_own_motor(self._world, joint):
            rated = self._rated_effort(joint)
            if drive and drive.has_velocity_target and not drive.stiffness:
                speed = command.span * _PEAK_SPEED_SPANS / self._plan.settings.duration_s
                return min(rated, max(needed, drive.damping * speed) if drive.damping else 0)
            if not (drive or own_actuator(self._world, joint)):
                # A URDF rates the joints of furniture too, which the owner may push more gently.
                rated = min(rated, command.max_effort or math.inf)
            return rated if math.isfinite(rated) else needed
        effort = min(command.max_effort or needed, joint.max_effort)
        if drive and not drive.damping and drive.max_effort:
            effort = min(effort, drive.max_effort)  # With no gains it can only be a motor's rating.
        if command.max_effort is None:
            shown = quantity(effort, joint.effort_unit, 3)
            self.assumptions.append(Assumption(f"{joint.path} is pushed with up to {shown}."))
        return effort

    def _rated_effort(self, joint: Joint) -> float:
        """The most that its motors give in both directions."""
        low, high = effort_span(self._world, joint) or (0, 0)
        return max(min(-low, high), 0)

    def _needed_effort(self, joint: Joint, command: Command, drive: Drive | None) -> float:
        """Ample to move the joint against its own weight, inertia, friction, damping and spring."""
        compiled, duration_s = self.bare.joint(joint.path), self._plan.settings.duration_s
        damping = joint.passive.damping + (drive.damping if drive else 0)
        stretch = abs(joint.start - joint.passive.spring_rest) + command.span
        needs = (
            weight_moment(self.bare, joint.path)[joint.unit == "deg"],
            compiled.frictionloss[0],
            joint.passive.spring_stiffness * stretch,
            damping * command.span * _PEAK_SPEED_SPANS / duration_s,
            compiled.M0[0] * command.span * _PEAK_ACCELERATION_SPANS / duration_s**2,
        )
        return _EFFORT_MARGIN * float(sum(needs))

    def _speed(self, position: Signal) -> Signal:
        step_s = self._plan.timestep_s
        return lambda times_s: (position(times_s + step_s) - position(times_s)) / step_s

    def _add_servo(self, joint: Joint, effort: float, span: float, position: Signal) -> None:
        """It stands in for the controller of the joint's motor, and so for its drive."""
        inertia = free_inertia(self.bare, joint.path)
        if has_own_motor(self._world, joint):
            self._switch_off(joint)
            inertia = float(self.bare.joint(joint.path).M0[0])
        quickest = inertia / (2 * self._plan.timestep_s) ** 2
        stiffness = min(effort / (_SATURATING_ERROR * span), quickest)
        damping = 2 * math.sqrt(stiffness * inertia)
        servo = Drive(stiffness, damping, effort, position, self._speed(position))
        self.drives[f"{joint.path}#servo"] = servo

    def _switch_off(self, joint: Joint) -> None:
        self.drives.pop(joint.path, None)
        for actuator in [found for found in self.controls if list(found.gears) == [joint.path]]:
            del self.controls[actuator]

    def _hold_the_rest(self) -> None:
        """With `servo`, every motor. While a joint is commanded, those with no gains to hold by."""
        rig, command, world = self._plan.rig, self._plan.command, self._world
        orders = rig.orders
        if not (orders.servo or orders.boundless or command):
            return
        commanded = [*orders.targets, *orders.controls, *([command.joint] if command else [])]
        busy = set[str]().union(*map(self._coupled, commanded)) | {
            joint.path for joint in rig.apparatus.joints
        }
        for joint in rig.moving_joints:
            if not joint.has_one_axis or joint.path in busy:
                continue
            span = effort_span(world, joint, through_tendons=False)
            is_limp = has_own_motor(world, joint) and not (
                takes_targets(world, joint) or joint.drive
            )
            if joint.path in orders.boundless:
                span = (-math.inf, math.inf)
            elif not (orders.servo or (command and is_limp)):
                continue
            if span:
                self._switch_off(joint)
                self.holds[joint.path] = span
        if orders.servo:
            for actuator in [each for each in self.controls if each.gain and each.path not in busy]:
                del self.controls[actuator]
                self.tendon_holds[actuator] = self._tendon_span(actuator)
        self._note_holds()

    def _tendon_span(self, actuator: Actuator) -> Span:
        """No joint on the tendon may be given more than its own rating."""
        joints = self._world.joints
        most = min(
            joints[path].max_effort / abs(gear) for path, gear in actuator.gears.items() if gear
        )
        low, high = force_span(actuator)
        return max(low, -most), min(high, most)

    def _note_holds(self) -> None:
        spans = {**self.holds, **{found.path: span for found, span in self.tendon_holds.items()}}
        if spans:
            text = f"A stiff servo holds {listed(list(spans), 3)}, within the authored effort."
            self.assumptions.append(Assumption(text))
        if endless := [path for path, span in spans.items() if math.isinf(span[1] - span[0])]:
            text = (
                f"No effort limit is authored for {listed(endless, 3)}, so any effort is allowed."
            )
            self.assumptions.append(Assumption(text))
