"""Whether a joint can be taken through its range."""

import math
from dataclasses import dataclass, replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Cause, Fault
from acceptance_pipeline.contract.outcome import Action, Assumption, Measure, Outcome, Status, worst
from acceptance_pipeline.contract.quantities import compared, quantity
from acceptance_pipeline.physics.agreement import RunReading, judge_runs, withheld
from acceptance_pipeline.physics.checks.causes import looks_like_radians, stopped_short
from acceptance_pipeline.physics.checks.mounting import mounted
from acceptance_pipeline.physics.engine.mechanism import coupled_to
from acceptance_pipeline.physics.engine.orders import range_of
from acceptance_pipeline.physics.engine.plan import Command
from acceptance_pipeline.physics.engine.rig import PhysicsRig
from acceptance_pipeline.physics.engine.steering import eased
from acceptance_pipeline.physics.parameters import JointSweep
from acceptance_pipeline.physics.runs import Run, commanded_runs
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.motors import has_own_motor
from acceptance_pipeline.physics.world.notes import undecidable
from acceptance_pipeline.scene.geometry import Array

# As shares of the run: go to the nearer end, wait, cross to the other end, wait.
_FIRST_HOLD = (0.25, 0.4)
_SECOND_HOLD = (0.85, 1.0)
_DEFAULT_TOLERANCE = {"deg": 2.0, "m": 0.005}
_DEFAULT_TOLERANCE_SHARE = 0.05
_PATIENCE = 8
# A joint that would need more holds than this to arrive is creeping, and not on its way.
_MOST_HOLDS_TO_ARRIVE = 100


@dataclass(frozen=True)
class _Route:
    start: float
    first_end: float
    second_end: float
    duration_s: float
    tolerance: float

    def position(self, times_s: Array) -> Array:
        shares = times_s / self.duration_s
        out = eased(shares / _FIRST_HOLD[0])
        across = eased((shares - _FIRST_HOLD[1]) / (_SECOND_HOLD[0] - _FIRST_HOLD[1]))
        away = self.start + (self.first_end - self.start) * out
        return away + (self.second_end - self.first_end) * across


@dataclass(frozen=True)
class _Attempt:
    """How near the joint came to one end, and at which row. `way` is the sign of that end."""

    end: float
    way: float
    shortfall: float
    row: int
    last_row: int
    is_on_its_way: bool


def joint_sweep(context: CheckContext, parameters: JointSweep) -> Outcome:
    parameters, rig = mounted(context, parameters, parameters.joint)
    return worst(_sweep(context, rig, axis, parameters) for axis in rig.axes_of(parameters.joint))


def _sweep(context: CheckContext, rig: PhysicsRig, joint: Joint, parameters: JointSweep) -> Outcome:
    is_driven = has_own_motor(rig.world, joint)
    means = "by its own drive" if is_driven else "when pushed"
    route, runs = _runs(context, rig, joint, parameters)
    ends = sorted((route.first_end, route.second_end))
    low, high = (quantity(end * joint.per_si, joint.unit) for end in ends)

    def explain(run: Run, reading: RunReading) -> list[Fault]:
        shortfalls = [
            each for each in _attempts(run, joint, route) if each.shortfall > route.tolerance
        ]
        return [
            stopped_short(
                run, _reading(run, joint, route, each, means), joint, each.last_row, each.way
            )
            for each in shortfalls
        ]

    def read(run: Run) -> RunReading:
        return _reading(run, joint, route, _attempts(run, joint, route)[0], means)

    outcome = judge_runs(
        context, runs, read, f"{joint.path} reaches {low} and {high} {means}", explain
    )
    if joint.body0 and joint.body1 and not joint.bodies_collide:
        text = f"The two bodies of {joint.path} pass through each other: collisionEnabled is off."
        outcome = replace(outcome, assumptions=(*outcome.assumptions, Assumption(text)))
    if outcome.status is not Status.FAIL:
        return outcome
    if not is_driven and (driver := _driver_of(rig, joint)):
        finding = f"{outcome.reason} It is coupled to {driver}, so it cannot be swept alone."
        fault = Fault(joint.prim, finding, "Exclude it from the check.", other=driver)
        return withheld(outcome, "joint_coupled", fault, Action.FIX_CONTRACT)
    is_blocked = any(fault.cause is Cause.BLOCKED for fault in outcome.faults)
    if not is_blocked and (fix := _more_time(context, rig, joint, parameters)):
        finding = f"{read(runs[0]).sentence} The run ends while it is still on its way."
        fault = replace(outcome.faults[0], finding=finding, fix=fix, cause=None)
        return withheld(outcome, "sweep_unfinished", fault, Action.FIX_CONTRACT)
    return outcome


def _runs(
    context: CheckContext, rig: PhysicsRig, joint: Joint, parameters: JointSweep
) -> tuple[_Route, tuple[Run, ...]]:
    route = _route(joint, rig.start.of(joint), parameters)
    span = abs(route.second_end - route.first_end)
    command = Command(joint.path, span, parameters.max_effort, route.position)
    return route, commanded_runs(context, rig, parameters.settings(), command)


def _more_time(
    context: CheckContext, rig: PhysicsRig, joint: Joint, parameters: JointSweep
) -> str | None:
    """Advice, if a far slower sweep arrives, or is itself still steadily on its way."""
    timestep_s = max(parameters.timesteps_s)
    duration_s = min(
        parameters.duration_s * _PATIENCE, context.limits.max_simulation_steps * timestep_s
    )
    slower = parameters.model_copy(update={"duration_s": duration_s, "timesteps_s": (timestep_s,)})
    route, runs = _runs(context, rig, joint, slower)
    short = [
        attempt
        for run in runs
        for attempt in _attempts(run, joint, route)
        if attempt.shortfall > route.tolerance
    ]
    longer = quantity(duration_s, "s", 3)
    if not short:
        return f"Lengthen duration_s: it arrives in a sweep of {longer}."
    if all(attempt.is_on_its_way for attempt in short):
        return f"Lengthen duration_s: even {longer} is too short."
    return None


def _route(joint: Joint, start: float, parameters: JointSweep) -> _Route:
    low, high = joint.limits
    if joint.kind == "revolute" and not joint.is_limited:
        low, high = start - math.pi, start + math.pi
    if not (math.isfinite(high - low) and high > low):
        finding, fix = f"{joint.path} has no range to sweep.", "Author its two limits."
        raise undecidable("joint_unlimited", joint.prim, finding, fix)
    margin = (high - low) * (1 - parameters.range_fraction) / 2
    near, far = sorted((low + margin, high - margin), key=lambda end: abs(end - start))
    stated = getattr(parameters, f"tolerance_{joint.unit}")
    usual = min(
        _DEFAULT_TOLERANCE[joint.unit] / joint.per_si, _DEFAULT_TOLERANCE_SHARE * abs(far - near)
    )
    tolerance = usual if stated is None else stated / joint.per_si
    return _Route(start, near, far, parameters.duration_s, tolerance)


def _attempts(run: Run, joint: Joint, route: _Route) -> list[_Attempt]:
    """The worse first. An end counts only while it is commanded: swinging past it does not."""
    positions, attempts = run.trace.joint_positions[joint.path], []
    for (begin, finish), end, other in (
        (_FIRST_HOLD, route.first_end, route.second_end),
        (_SECOND_HOLD, route.second_end, route.first_end),
    ):
        rows = np.arange(int(begin * run.plan.steps), int(finish * run.plan.steps) + 1)
        way = math.copysign(1, end - other)
        shortfalls = way * (end - positions[rows])
        nearest, shortfall = int(rows[shortfalls.argmin()]), max(float(shortfalls.min()), 0.0)
        is_on_its_way = _is_on_its_way(shortfalls, route.tolerance)
        attempts.append(_Attempt(end, way, shortfall, nearest, int(rows[-1]), is_on_its_way))
    return sorted(attempts, key=lambda attempt: -attempt.shortfall)


def _is_on_its_way(shortfalls: Array, tolerance: float) -> bool:
    """It gains all through the hold, and is not slowing towards a stop that is short of the end."""
    gains = -np.diff(shortfalls[np.linspace(0, len(shortfalls) - 1, 9).astype(int)])
    earlier, later = gains[:4].sum(), gains[4:].sum()
    if gains.min() <= 0:
        return False
    halves = 2 * _MOST_HOLDS_TO_ARRIVE
    to_come = later * (min(later / (earlier - later), halves) if later < earlier else halves)
    return bool(shortfalls[-1] - to_come <= tolerance)


def _reading(run: Run, joint: Joint, route: _Route, attempt: _Attempt, means: str) -> RunReading:
    times_s, positions = run.trace.times_s, run.trace.joint_positions[joint.path] * joint.per_si
    measure = Measure(
        attempt.shortfall * joint.per_si,
        round(route.tolerance * joint.per_si, 12),
        joint.unit,
        at_s=round(float(times_s[attempt.row]), 12),
        subject=joint.path,
    )
    short, limit = compared(round(measure.observed, 4), measure.limit or 0, joint.unit)
    reached, wanted = compared(
        round(positions[attempt.row], 4), attempt.end * joint.per_si, joint.unit
    )
    if measure.excess > 0:
        verb = "opens" if attempt.end == route.second_end and not joint.drive else "reaches only"
        sentence = f"{joint.path} {verb} {reached} of {wanted} {means}. That is {short} short"
    else:
        sentence = f"{joint.path} reaches both ends {means}, with a shortfall of {short}"
    sentence += f"; the limit is {limit}. "
    sentence += f"Its range is {range_of(joint)}" if joint.is_limited else "It has no limits"
    sentence += (
        ", which looks like radians typed for degrees." if looks_like_radians(joint) else "."
    )
    fix = f"Lessen what holds {joint.prim} back, or narrow its limits to what it can reach."
    # A constraint that gives way only lets it go further.
    return RunReading(
        measure,
        "range_not_reached",
        sentence,
        fix,
        times_s,
        positions,
        failed_s=0,
        required=route.position(times_s) * joint.per_si,
    )


def _driver_of(rig: PhysicsRig, joint: Joint) -> str | None:
    """A drive or actuator that a loop, a tendon or a mimic ties this joint to."""
    world = rig.world
    drivers = {actuator.path for actuator in world.actuators}
    drivers |= {path for path, other in world.joints.items() if has_own_motor(world, other)}
    return min(drivers & coupled_to(world, rig.mechanism, joint.path), default=None)
