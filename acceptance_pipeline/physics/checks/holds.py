"""Whether a mechanism keeps its pose, and which joint gives way if it does not."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.fault import Cause, Fault
from acceptance_pipeline.contract.outcome import Outcome, Status
from acceptance_pipeline.contract.quantities import compared, quantity
from acceptance_pipeline.physics.agreement import RunReading, first_excess_s, judge_runs, withheld
from acceptance_pipeline.physics.checks.causes import EFFORT_VALUES, GAIN_VALUES, authored_at
from acceptance_pipeline.physics.checks.excursions import excursion
from acceptance_pipeline.physics.checks.mounting import require_riding
from acceptance_pipeline.physics.distances import largest, stated
from acceptance_pipeline.physics.engine.blockers import stray_roots
from acceptance_pipeline.physics.engine.mechanism import coupled_to
from acceptance_pipeline.physics.engine.orders import order_error
from acceptance_pipeline.physics.engine.plan import Watch
from acceptance_pipeline.physics.engine.rig import FLOOR, PhysicsRig
from acceptance_pipeline.physics.parameters import HoldsPose
from acceptance_pipeline.physics.runs import Run, RunNeed, rig_for, shared_runs, simulate
from acceptance_pipeline.physics.world.extents import collider_points, drawn_points
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.motors import effort_span, takes_targets
from acceptance_pipeline.scene.geometry import Array

# Of the limit: a joint that accounts for less movement than this did not give way.
_LEAST_SHARE = 0.2
_WEIGHING_S = 0.5


def needs(context: CheckContext, parameters: HoldsPose) -> list[RunNeed]:
    rig = rig_for(context, parameters)
    rig.require_whole(*rig.world.bodies)
    if not rig.moving_bodies:
        body = next(iter(rig.world.bodies))
        finding = f"Nothing in the scene can move: {body} is {rig.anchorage(body)[0]}."
        fix = "Supply the joints that it should hold, and make its links dynamic."
        raise order_error("nothing_moves", body, finding, fix)
    return [RunNeed(rig, parameters.settings(), Watch(frozenset(rig.moving_bodies)))]


def holds_pose(context: CheckContext, parameters: HoldsPose) -> Outcome:
    [need] = needs(context, parameters)
    rig, limit_m = need.rig, parameters.max_m
    require_riding(rig.world, rig.moving_bodies)
    points_m = {body: _own_points_m(rig, body) for body in rig.moving_bodies}

    @cache
    def of_each_body(run: Run) -> list[RunReading]:
        readings = (_read(run, body, own_m, limit_m) for body, own_m in points_m.items())
        return sorted(readings, key=lambda reading: -reading.measure.observed)

    def read(run: Run) -> RunReading:
        readings = of_each_body(run)
        return replace(readings[0], failed_s=min(reading.failed_s for reading in readings))

    def explain(run: Run, _: RunReading) -> list[Fault]:
        moved = [reading for reading in of_each_body(run) if reading.status is Status.FAIL]
        joints = list(_joint_faults(context, run, moved, limit_m))
        return [*joints, *(each.fault(fix=joints[0].fix if joints else each.fix) for each in moved)]

    claim = f"No point of a moving body gets further than {quantity(limit_m, 'm')} from its start"
    outcome = judge_runs(context, shared_runs(context, need), read, claim, explain)
    prims = tuple(dict.fromkeys((*outcome.prims, *rig.moving_bodies)))
    outcome = replace(outcome, subjects=len(points_m), prims=prims)
    if outcome.status is Status.PASS:
        for stray in stray_roots(rig.world, rig.mechanism, rig.pinned):
            finding = (
                f"No joint ties {stray} to the rest of its mechanism: fix_base alone holds it."
            )
            return withheld(
                outcome, "mechanism_severed", Fault(stray, finding, "Supply its joint.")
            )
    return outcome


def _own_points_m(rig: PhysicsRig, path: str) -> Array:
    world, body = rig.world, rig.world.bodies[path]
    points_m = np.vstack([collider_points(world, path), drawn_points(world, path)])
    if not len(points_m):
        points_m = np.array([body.pose.position_m, body.mass.centre_m])
    return body.pose.inverse().apply(points_m)


def _read(run: Run, body: str, points_m: Array, limit_m: float) -> RunReading:
    times_s, found = run.trace.times_s, excursion(run.trace.poses[body], points_m, limit_m)
    measure = replace(
        largest(body, times_s, found.distances_m, limit_m),
        expected_m=tuple(found.start_m.tolist()),
        actual_m=tuple(found.end_m.tolist()),
    )
    sentence = stated(f"A point of {body} is {{}} from its start", measure)
    failed_s = first_excess_s(times_s, found.distances_m, limit_m)
    return RunReading(
        measure,
        "pose_lost",
        sentence,
        _advice(run.plan.rig, body),
        times_s,
        found.distances_m,
        {},
        failed_s,
    )


def _advice(rig: PhysicsRig, body: str) -> str:
    """Where no single joint is to blame."""
    links = [rig.mechanism.links[member] for member in rig.mechanism.assembly_of(body)]
    if all(link.joint or rig.mechanism.is_anchored(link.body) for link in links):
        return f"Drive every freedom that carries {body}, and part what starts overlapped."
    if FLOOR in rig.colliders:
        return "Bring its centre of mass over its feet, and give them friction."
    return "Nothing holds its base: mount it, or set the contract's fix_base or ground."


def _joint_faults(
    context: CheckContext, run: Run, moved: list[RunReading], limit_m: float
) -> Iterator[Fault]:
    rig, at_s = run.plan.rig, moved[0].measure.at_s or 0
    start, moment = run.moment(0), run.moment(round(at_s / run.plan.timestep_s))
    shares_m: dict[Joint, float] = {}
    for reading in moved:
        for path in rig.mechanism.joints_above(reading.measure.subject):
            joint = rig.world.joints[path]
            if joint.has_one_axis:
                arm_m = math.dist(start.anchor_m(path), reading.measure.expected_m or ())
                travel = abs(moment.position(path) - start.position(path))
                share_m = travel * (arm_m if joint.kind == "revolute" else 1)
                shares_m[joint] = max(share_m, shares_m.get(joint, 0))
    gave_way = [joint for joint in shares_m if shares_m[joint] > _LEAST_SHARE * limit_m]
    needed = _efforts_to_hold(context, run) if gave_way else {}
    for joint in sorted(gave_way, key=lambda each: -shares_m[each]):
        travel = moment.position(joint.path) - start.position(joint.path)
        fault = Fault(joint.prim, "", "", at_s=at_s, world_m=start.anchor_m(joint.path))
        if found := _why_it_gave_way(rig, joint, travel, needed, fault):
            yield found


def _efforts_to_hold(context: CheckContext, run: Run) -> dict[str, float]:
    """From a short run in which every joint is held with whatever it takes."""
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
            context, replace(rig, orders=orders), settings.model_copy(update=brief), Watch()
        )
    except AcceptanceError:
        return {}
    moment = runs[0].moment(runs[0].plan.steps)
    return {path: moment.holding_effort(path) for path in held}


def _why_it_gave_way(
    rig: PhysicsRig, joint: Joint, travel: float, needed: Mapping[str, float], fault: Fault
) -> Fault | None:
    """None for a joint that could hold, and was only shaken by the fall of another."""
    if joint.path not in needed:
        return None
    world, effort, span = rig.world, needed[joint.path], effort_span(rig.world, joint)
    has = max(span[1] if effort > 0 else -span[0], 0) if span else 0.0
    need = max(abs(effort) - joint.passive.friction, 0)
    takes, most = compared(need, has, joint.effort_unit)
    gives = f"{joint.path} gives way by {quantity(abs(travel) * joint.per_si, joint.unit, 3)}"
    fault = replace(
        fault, observed=need, limit=has if math.isfinite(has) else None, unit=joint.effort_unit
    )
    if span is None:
        finding = f"{gives}: holding it takes {takes}, and it has no drive."
        return replace(fault, finding=finding, fix=f"Give {joint.prim} a drive of over {takes}.")
    if need > has:
        return replace(
            fault,
            finding=f"{gives}: holding it takes {takes}, and it has {most}.",
            fix=f"Raise the effort limit of {joint.prim} above {takes}, or lighten its load.",
            authored=authored_at(world, joint, *EFFORT_VALUES),
            cause=Cause.EFFORT_SATURATED,
        )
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
