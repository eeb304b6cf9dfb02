"""Whether a mechanism keeps its pose."""

from dataclasses import replace
from functools import cache

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Outcome, Status
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.agreement import RunReading, first_excess_s, judge_runs, withheld
from acceptance_pipeline.physics.checks.excursions import excursion
from acceptance_pipeline.physics.checks.mounting import require_riding
from acceptance_pipeline.physics.checks.supports import false_supports
from acceptance_pipeline.physics.checks.weak_joints import joint_faults
from acceptance_pipeline.physics.distances import largest, stated
from acceptance_pipeline.physics.engine.plan import Watchlist
from acceptance_pipeline.physics.engine.rig import FLOOR, PhysicsRig
from acceptance_pipeline.physics.parameters import HoldsPose
from acceptance_pipeline.physics.runs import Run, RunNeed, rig_for, shared_runs
from acceptance_pipeline.physics.world.extents import collider_points, drawn_points
from acceptance_pipeline.physics.world.notes import undecidable
from acceptance_pipeline.scene.geometry import Array


def needs(context: CheckContext, parameters: HoldsPose) -> list[RunNeed]:
    rig = rig_for(context, parameters)
    rig.require_whole(*rig.world.bodies)
    if not rig.moving_bodies:
        body = next(iter(rig.world.bodies))
        finding = f"Nothing in the scene can move: {body} is {rig.anchorage(body)[0]}."
        fix = "Supply the joints that it should hold, and make its links dynamic."
        raise undecidable("nothing_moves", body, finding, fix)
    return [RunNeed(rig, parameters.settings(), Watchlist(frozenset(rig.moving_bodies)))]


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
        joints = list(joint_faults(context, run, moved, limit_m))
        return [*joints, *(each.fault(fix=joints[0].fix if joints else each.fix) for each in moved)]

    claim = f"No point of a moving body gets further than {quantity(limit_m, 'm')} from its start"
    runs = shared_runs(context, need)
    outcome = judge_runs(context, runs, read, claim, explain)
    prims = tuple(dict.fromkeys((*outcome.prims, *rig.moving_bodies)))
    outcome = replace(outcome, subjects=len(points_m), prims=prims)
    if outcome.status is Status.PASS and (doubt := next(false_supports(runs[0]), None)):
        return withheld(outcome, *doubt)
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
