"""Which joints gave way in a hold, and the effort that each needed beside what it has."""

import math
from collections.abc import Iterator
from dataclasses import replace

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.fault import Cause, Fault
from acceptance_pipeline.contract.quantities import compared, quantity
from acceptance_pipeline.physics.agreement import RunReading
from acceptance_pipeline.physics.checks.causes import EFFORT_VALUES, GAIN_VALUES, authored_at
from acceptance_pipeline.physics.engine.mechanism import coupled_to
from acceptance_pipeline.physics.engine.moments import RunMoment
from acceptance_pipeline.physics.engine.orders import range_of
from acceptance_pipeline.physics.engine.plan import Watchlist
from acceptance_pipeline.physics.engine.rig import FLOOR, PhysicsRig
from acceptance_pipeline.physics.runs import Run, simulate
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.motors import (
    actuators_of,
    effort_span,
    has_own_motor,
    takes_targets,
)

# Of the limit: a joint that accounts for less movement than this did not give way.
_LEAST_SHARE = 0.2
_WEIGHING_S = 0.5
_LEAST_EFFORT = 1e-3


def joint_faults(
    context: CheckContext, run: Run, moved: list[RunReading], limit_m: float
) -> Iterator[Fault]:
    rig, at_s = run.plan.rig, moved[0].measure.at_s or 0
    if thrown := [joint for joint in rig.moving_joints if joint.beyond(rig.start.of(joint))]:
        yield from (_thrown_back(rig, joint) for joint in thrown)
        return
    start, moment = run.moment(0), run.moment(round(at_s / run.plan.timestep_s))
    shares_m: dict[Joint, float] = {}
    for reading in moved:
        for path in rig.mechanism.joints_above(reading.measure.subject):
            joint = rig.world.joints[path]
            arm_m = math.dist(start.anchor_m(path), reading.measure.expected_m or ())
            share_m = abs(moment.travel(path, start)) * (1 if joint.unit == "m" else arm_m)
            shares_m[joint] = max(share_m, shares_m.get(joint, 0))
    gave_way = [joint for joint in shares_m if shares_m[joint] > _LEAST_SHARE * limit_m]
    held = _held_by_any_effort(context, run) if gave_way else None
    if held is None:
        return
    steady = held.moment(held.plan.steps)
    for joint in sorted(gave_way, key=lambda each: -shares_m[each]):
        travel = moment.travel(joint.path, start)
        fault = Fault(joint.prim, "", "", at_s=at_s, world_m=moment.anchor_m(joint.path))
        is_held = joint.path in held.plan.rig.orders.boundless
        if not joint.has_one_axis:
            finding = f"{_gives_way(joint, travel)}: it is a ball joint with no drive."
            fix = f"Give {joint.prim} drives, as a D6 joint or as three hinges."
            yield replace(fault, finding=finding, fix=fix)
        elif is_held and (found := _why_it_gave_way(rig, joint, travel, steady, fault)):
            yield found


def _gives_way(joint: Joint, travel: float) -> str:
    return f"{joint.path} gives way by {quantity(abs(travel) * joint.per_si, joint.unit, 3)}"


def _thrown_back(rig: PhysicsRig, joint: Joint) -> Fault:
    start = rig.start.of(joint)
    shown = quantity(round(start, 6) * joint.per_si, joint.unit, 3)
    end = "upper" if start > joint.limits[1] else "lower"
    return Fault(
        joint.prim,
        f"{joint.path} starts at {shown}, outside its range of {range_of(joint)}.",
        f"Place {joint.prim} within its limits, or start it there by the contract's pose.",
        observed=start * joint.per_si,
        limit=joint.limits[end == "upper"] * joint.per_si,
        unit=joint.unit,
        at_s=0,
        authored=authored_at(rig.world, joint, f"{end}_limit"),
    )


def _held_by_any_effort(context: CheckContext, run: Run) -> Run | None:
    """A short run in which every joint is held with whatever it takes."""
    rig, settings = run.plan.rig, run.plan.settings
    held = [
        joint.path
        for joint in rig.moving_joints
        if joint.has_one_axis
        and (
            effort_span(rig.world, joint)
            or len(coupled_to(rig.world, rig.mechanism, joint.path)) == 1
        )
    ]
    orders = replace(rig.orders, targets={}, controls={}, boundless=frozenset(held))
    brief = {
        "duration_s": min(settings.duration_s, _WEIGHING_S),
        "timesteps_s": (run.plan.timestep_s,),
    }
    try:
        runs = simulate(
            context, replace(rig, orders=orders), settings.model_copy(update=brief), Watchlist()
        )
    except AcceptanceError:
        return None
    return runs[0]


def _why_it_gave_way(
    rig: PhysicsRig, joint: Joint, travel: float, steady: RunMoment, fault: Fault
) -> Fault | None:
    """None for a joint that could hold, and was only shaken by the fall of another."""
    world, effort, span = (
        rig.world,
        steady.holding_effort(joint.path),
        effort_span(rig.world, joint),
    )
    has = max(span[1] if effort > 0 else -span[0], 0) if span else 0.0
    need = max(abs(effort) - joint.passive.friction, 0)
    takes, most = compared(need, has, joint.effort_unit)
    gives = _gives_way(joint, travel)
    fault = replace(
        fault, observed=need, limit=has if math.isfinite(has) else None, unit=joint.effort_unit
    )
    hit = steady.hindrance(joint.path, effort)
    if hit and hit.other != FLOOR and hit.effort > abs(effort) / 2 and need > has:
        finding = f"{gives}: {hit.collider} starts pressed against {hit.other}."
        fix = "Part the two, filter the pair, or start from another pose in the contract."
        return replace(fault, finding=finding, fix=fix, other=hit.other, cause=Cause.BLOCKED)
    if span is None:
        load = f"holding it takes {takes}, and " if need > _LEAST_EFFORT else ""
        finding = f"{gives}: {load}it has no drive."
        return replace(fault, finding=finding, fix=f"Give {joint.prim} a drive that can hold it.")
    if need > has:
        return replace(
            fault,
            finding=f"{gives}: holding it takes {takes}, and it has {most}.",
            fix=f"Raise the effort limit of {joint.prim} above {takes}, or lighten its load.",
            authored=authored_at(world, joint, *EFFORT_VALUES),
            cause=Cause.EFFORT_SATURATED,
        )
    if actuators_of(world, joint) and not has_own_motor(world, joint):
        finding = f"{gives}: its motor holds only a tendon's length, which other joints make up."
        fix = f"Give {joint.prim} a motor, a spring or a mimic of its own."
        return replace(fault, finding=finding, fix=fix, observed=None, limit=None)
    if rig.orders.servo:
        return None
    ample = f"of its {most}" if math.isfinite(has) else "and its effort has no limit"
    lack = "its gains or its target let it go" if takes_targets(world, joint) else "it has no gains"
    return replace(
        fault,
        finding=f"{gives}: holding it takes only {takes} {ample}, but {lack}.",
        fix=f"Give {joint.prim} a stiffer drive, whose target is where it starts.",
        authored=authored_at(world, joint, *GAIN_VALUES),
    )
