"""Where a simulated body goes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Action, Outcome, Status
from acceptance_pipeline.contract.parameters import Vec3
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics import parameters as declared
from acceptance_pipeline.physics.agreement import RunReading, first_excess_s, judge_runs
from acceptance_pipeline.physics.distances import largest, point, polyline, stated, straying
from acceptance_pipeline.physics.engine.plan import Watchlist
from acceptance_pipeline.physics.runs import Run, RunNeed, rig_for, shared_runs
from acceptance_pipeline.physics.settings import steps_in
from acceptance_pipeline.scene.transforms import rotate


def needs(context: CheckContext, parameters: declared.BodyParameters) -> list[RunNeed]:
    rig = rig_for(context, parameters, parameters.body)
    rig.require_moving_body(parameters.body)
    return [RunNeed(rig, parameters.settings(), Watchlist(bodies=frozenset([parameters.body])))]


def displacement(context: CheckContext, parameters: declared.Displacement) -> Outcome:
    runs = _runs(context, parameters)
    return judge_displacement(
        context, runs, parameters.body, parameters.max_m, parameters.direction
    )


def judge_displacement(
    context: CheckContext, runs: Sequence[Run], body: str, max_m: float, direction: Vec3 | None
) -> Outcome:
    limit = quantity(max_m, "m")
    way = " along the direction" if direction else ""

    def read(run: Run) -> RunReading:
        origins_m = run.trace.poses[body][:, :3]
        moves_m = origins_m - origins_m[0]
        if direction:
            distances_m = np.abs(moves_m @ direction) / np.linalg.norm(direction)
        else:
            distances_m = np.linalg.norm(moves_m, axis=1)
        measure = largest(body, run.trace.times_s, distances_m, max_m)
        measure = replace(measure, actual_m=tuple(origins_m[distances_m.argmax()].tolist()))
        times_s, sentence = run.trace.times_s, stated(body + " moves {}" + way, measure)
        fix = f"Give {body} the support, friction or drive that it needs to stay where it starts."
        failed_s = first_excess_s(times_s, distances_m, max_m)
        return RunReading(
            measure, "displacement_exceeded", sentence, fix, times_s, distances_m, failed_s=failed_s
        )

    return judge_runs(context, runs, read, f"{body} stays within {limit} of its start{way}")


def final_position(context: CheckContext, parameters: declared.FinalPosition) -> Outcome:
    body, limit = parameters.body, quantity(parameters.tolerance_m, "m")

    def read(run: Run) -> RunReading:
        times_s, origins_m = run.trace.times_s, run.trace.poses[body][:, :3]
        errors_m = np.linalg.norm(origins_m - parameters.world_m, axis=1)
        measure = largest(body, times_s[-1:], errors_m[-1:], parameters.tolerance_m)
        measure = replace(
            measure, expected_m=parameters.world_m, actual_m=tuple(origins_m[-1].tolist())
        )
        sentence = stated(body + " ends {} from the required point", measure, is_timed=False)
        fix = f"Change what carries {body}, so that it ends at {point(parameters.world_m)}."
        return RunReading(measure, "position_off", sentence, fix, times_s, errors_m)

    claim = f"{body} ends within {limit} of the required point"
    return judge_runs(context, _runs(context, parameters), read, claim)


def settles(context: CheckContext, parameters: declared.Settles) -> Outcome:
    body, limit = parameters.body, quantity(parameters.max_drift_m, "m")
    window = f"the last {quantity(parameters.window_s, 's')}"

    def read(run: Run) -> RunReading:
        rows = last_window(run, parameters.window_s)
        times_s, origins_m = run.trace.times_s[rows], run.trace.poses[body][rows, :3]
        drifts_m = np.linalg.norm(origins_m - origins_m[0], axis=1)
        measure = largest(body, times_s, drifts_m, parameters.max_drift_m)
        sentence = stated(f"{body} drifts {{}} in {window}", measure, is_timed=False)
        fix = f"Give {body} the friction, damping or support that brings it to rest sooner."
        return RunReading(measure, "not_settled", sentence, fix, times_s, drifts_m)

    claim = f"{body} drifts no more than {limit} in {window}"
    return judge_runs(context, _runs(context, parameters), read, claim)


def tracking(context: CheckContext, parameters: declared.Tracking) -> Outcome:
    body, limit = parameters.body, quantity(parameters.tolerance_m, "m")
    path_s, path_m = polyline(context.waypoints(parameters))
    runs = _runs(context, parameters)
    start = runs[0].plan.rig.world.bodies[body]
    arm_m = start.pose.inverse().apply(start.placement.apply(np.array(parameters.local_point)))
    context.record_path("required", path_s, path_m)

    def read(run: Run) -> RunReading:
        times_s, poses = run.trace.times_s, run.trace.poses[body]
        points_m = poses[:, :3] + rotate(poses[:, 3:], arm_m)
        context.record_path(f"{body}, {run.label}", times_s, points_m)
        measure, at_s, errors_m = straying(
            times_s, points_m, path_s, path_m, parameters.tolerance_m
        )
        measure = replace(measure, subject=body)
        sentence = stated(body + " is {} off its path", measure)
        fix = f"Stiffen or strengthen the drives that carry {body}, or correct their targets."
        failed_s = first_excess_s(at_s, errors_m, parameters.tolerance_m)
        return RunReading(measure, "path_off", sentence, fix, at_s, errors_m, failed_s=failed_s)

    if path_s[0] <= parameters.duration_s:
        outcome = judge_runs(context, runs, read, f"{body} stays within {limit} of its path")
        if outcome.status is not Status.PASS or path_s[-1] <= parameters.duration_s * (1 + 1e-9):
            return outcome
    reason = (
        f"The path of {body} lasts until {quantity(path_s[-1], 's')}, but duration_s ends the run "
        f"at {quantity(parameters.duration_s, 's')}. Lengthen the run, or shorten the path."
    )
    return Outcome(Status.UNKNOWN, reason, code="path_not_covered", action=Action.FIX_CONTRACT)


def _runs(context: CheckContext, parameters: declared.BodyParameters) -> Sequence[Run]:
    return shared_runs(context, *needs(context, parameters))


def last_window(run: Run, window_s: float) -> slice:
    return slice(max(run.plan.steps - steps_in(window_s, run.plan.timestep_s), 0), None)
