"""Whether a joint can be taken through its range."""

import math
from dataclasses import dataclass, replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Action, Assumption, Measure, Outcome, Status
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.agreement import RunReading, judge_runs
from acceptance_pipeline.physics.engine.actuation import has_own_drive
from acceptance_pipeline.physics.engine.plan import Command, Watch
from acceptance_pipeline.physics.engine.rig import PhysicsRig
from acceptance_pipeline.physics.parameters import JointSweep
from acceptance_pipeline.physics.runs import Run, rig_for, simulate
from acceptance_pipeline.physics.settings import Environment
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.scene.geometry import Array

# As shares of the run: go to the nearer end, wait, cross to the other end, wait.
_FIRST_HOLD = (0.25, 0.4)
_SECOND_HOLD = (0.85, 1.0)
_DEFAULT_TOLERANCE = {"deg": 2.0, "m": 0.005}
_DEFAULT_TOLERANCE_SHARE = 0.05


@dataclass(frozen=True)
class _Route:
    start: float
    first_end: float
    second_end: float
    duration_s: float

    def position(self, times_s: Array) -> Array:
        shares = times_s / self.duration_s
        out = _eased(shares / _FIRST_HOLD[0])
        across = _eased((shares - _FIRST_HOLD[1]) / (_SECOND_HOLD[0] - _FIRST_HOLD[1]))
        away = self.start + (self.first_end - self.start) * out
        return away + (self.second_end - self.first_end) * across


def _eased(shares: Array) -> Array:
    shares = np.clip(shares, 0, 1)
    return shares**2 * (3 - 2 * shares)


def joint_sweep(context: CheckContext, parameters: JointSweep) -> Outcome:
    rig = rig_for(context, parameters, parameters.joint)
    environment = parameters.environment or Environment()
    if environment.ground is None and _is_floating(rig, parameters.joint):
        # In free fall nothing has weight, and the weakest drive would pass.
        mounted = environment.model_copy(update={"fix_base": True})
        parameters = parameters.model_copy(update={"environment": mounted})
        rig = rig_for(context, parameters, parameters.joint)
    joint = rig.movable_joint(parameters.joint)
    route = _route(joint, parameters)
    span = abs(route.second_end - route.first_end)
    tolerance = getattr(parameters, f"tolerance_{joint.unit}")
    if tolerance is None:
        share = _DEFAULT_TOLERANCE_SHARE * span * joint.per_si
        tolerance = min(_DEFAULT_TOLERANCE[joint.unit], share)
    is_driven = has_own_drive(rig.world, joint)
    means = "by its own drive" if is_driven else "when pushed"

    command = Command(joint.path, span, parameters.max_effort, route.position)
    watch = Watch(joints=frozenset([joint.path]))
    settings = parameters.settings()
    runs = context.shared(
        (Command, settings, repr(command)), lambda: simulate(context, rig, settings, watch, command)
    )
    ends = sorted((route.first_end, route.second_end))
    low, high = (quantity(end * joint.per_si, joint.unit) for end in ends)
    claim = f"{joint.path} reaches {low} and {high} {means}"
    outcome = judge_runs(
        context, runs, lambda run: _read(run, joint, route, tolerance, means), claim
    )
    if joint.body0 and joint.body1 and not joint.bodies_collide:
        text = f"The two bodies of {joint.path} pass through each other: collisionEnabled is off."
        outcome = replace(outcome, assumptions=(*outcome.assumptions, Assumption(text)))
    if outcome.status is Status.FAIL and not is_driven and (driver := _driver_of(rig, joint)):
        reason = f"{outcome.reason} It is coupled to {driver}, so it cannot be swept alone."
        outcome = replace(outcome, status=Status.UNKNOWN, reason=reason)
        return replace(outcome, code="joint_coupled", action=Action.FIX_CONTRACT)
    return outcome


def _is_floating(rig: PhysicsRig, path: str) -> bool:
    joint = rig.movable_joint(path)
    if joint.body0 is None or joint.body1 is None:
        return False
    links = (rig.mechanism.links[body] for body in rig.mechanism.assembly_of(joint.body1))
    return any(link.joint is None and not rig.mechanism.is_anchored(link.body) for link in links)


def _route(joint: Joint, parameters: JointSweep) -> _Route:
    low, high = joint.limits
    if joint.kind == "revolute" and not joint.is_limited:
        low, high = joint.start - math.pi, joint.start + math.pi
    if not (math.isfinite(high - low) and high > low):
        reason = f"{joint.path} has no range to sweep. Author its lowerLimit and upperLimit."
        raise MissingEvidenceError("joint_unlimited", reason)
    margin = (high - low) * (1 - parameters.range_fraction) / 2
    near, far = sorted((low + margin, high - margin), key=lambda end: abs(end - joint.start))
    return _Route(joint.start, near, far, parameters.duration_s)


def _read(run: Run, joint: Joint, route: _Route, tolerance: float, means: str) -> RunReading:
    """An end counts only while it is commanded: falling or swinging past it does not."""
    times_s, positions = run.trace.times_s, run.trace.joint_positions[joint.path]
    attempts = []
    for (begin, finish), end, other in (
        (_FIRST_HOLD, route.first_end, route.second_end),
        (_SECOND_HOLD, route.second_end, route.first_end),
    ):
        rows = np.arange(int(begin * run.plan.steps), int(finish * run.plan.steps) + 1)
        shortfalls = np.sign(end - other) * (end - positions[rows])
        attempts.append((max(float(shortfalls.min()), 0.0), rows[shortfalls.argmin()], end))
    shortfall, row, end = max(attempts)
    at_s = round(float(times_s[row]), 12)
    measure = Measure(
        shortfall * joint.per_si, tolerance, joint.unit, at_s=at_s, subject=joint.path
    )
    reached, wanted, short = (
        quantity(value * joint.per_si, joint.unit) for value in (positions[row], end, shortfall)
    )
    limit = quantity(tolerance, joint.unit)
    if measure.excess > 0:
        sentence = f"{joint.path} gets only to {reached} {means}, {short} short of {wanted}"
    else:
        sentence = f"{joint.path} reaches both ends {means}, with a shortfall of {short}"
    sentence += f"; the limit is {limit}."
    lags = np.abs(route.position(times_s) - positions) * joint.per_si
    return RunReading(measure, "range_not_reached", sentence, times_s, lags)


def _driver_of(rig: PhysicsRig, joint: Joint) -> str | None:
    """A drive or actuator that a loop, a tendon or a mimic ties this joint to."""
    world = rig.world
    ties = [rig.mechanism.loop_members(closing) for closing in rig.mechanism.loops]
    ties += [{mimic.follower, mimic.leader} for mimic in world.mimics]
    ties += [{actuator.path, *actuator.gears} for actuator in world.actuators]
    coupled = {joint.path}
    while wider := set().union(*(tie for tie in ties if tie & coupled)) - coupled:
        coupled |= wider
    drivers = {actuator.path for actuator in world.actuators}
    drivers |= {path for path, other in world.joints.items() if has_own_drive(world, other)}
    return min(drivers & coupled, default=None)
