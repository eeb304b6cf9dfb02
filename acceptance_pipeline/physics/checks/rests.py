"""Whether a prop comes to rest on the owner's floor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Outcome, Status
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.agreement import RunReading, judge_runs, withheld
from acceptance_pipeline.physics.checks.balance import is_poised, motion_at
from acceptance_pipeline.physics.checks.bodies import last_window
from acceptance_pipeline.physics.checks.excursions import furthest_moves_m
from acceptance_pipeline.physics.checks.mounting import require_riding, require_untied
from acceptance_pipeline.physics.checks.supports import SUPPORTED, lightened_bodies
from acceptance_pipeline.physics.distances import largest, stated
from acceptance_pipeline.physics.engine.plan import Watchlist
from acceptance_pipeline.physics.engine.rig import FLOOR, PhysicsRig
from acceptance_pipeline.physics.inspection.distribution import impossible_masses
from acceptance_pipeline.physics.inspection.flaws import outcome_of
from acceptance_pipeline.physics.parameters import Rests
from acceptance_pipeline.physics.runs import Run, RunNeed, rig_for, shared_runs
from acceptance_pipeline.physics.settings import Environment
from acceptance_pipeline.physics.world.extents import (
    collider_bounds,
    drawn_points,
    enclosing,
)
from acceptance_pipeline.physics.world.notes import undecidable
from acceptance_pipeline.physics.world.world import world_of
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.solids import BOX_CORNERS
from acceptance_pipeline.scene.transforms import turned_axes


def needs(context: CheckContext, parameters: Rests) -> list[RunNeed]:
    body, environment = parameters.body, parameters.environment or Environment()
    context.scene.prim(body)
    require_untied(context, world_of(context), [body], environment)
    rig = rig_for(context, parameters, body)
    rig.require_moving_body(body)
    assembly = rig.mechanism.assembly_of(body)
    _require_no_kinematic_support(rig, assembly)
    require_riding(rig.world, assembly)
    anchored = (
        path for path, found in rig.colliders.items() if rig.mechanism.is_anchored(found.body)
    )
    watch = Watchlist(frozenset(assembly), colliders=frozenset(anchored) - {FLOOR})
    return [RunNeed(rig, parameters.settings(), watch)]


def rests(context: CheckContext, parameters: Rests) -> Outcome:
    [need] = needs(context, parameters)
    body, assembly = parameters.body, need.rig.mechanism.assembly_of(parameters.body)
    seen = {member: drawn_points(need.rig.world, member) for member in assembly}
    seen = {member: points_m for member, points_m in seen.items() if len(points_m)}
    if not seen:
        finding = f"{body} has no visible geometry, so nothing shows whether it is on the floor."
        raise undecidable("geometry_absent", body, finding, "Supply its visible geometry.")
    runs = shared_runs(context, need)

    def aspects(run: Run) -> dict[str, RunReading]:
        found = {"drift_m": _drift(run, parameters), "sink_m": _sink(run, parameters, seen)}
        if parameters.max_tilt_deg is not None:
            found["tilt_deg"] = _tilt(run, parameters, parameters.max_tilt_deg)
        return found

    def read(run: Run) -> RunReading:
        found = aspects(run)
        deciding = max(found.values(), key=lambda reading: reading.measure.excess)
        details = {name: reading.measure.observed for name, reading in found.items()}
        return replace(deciding, details=details)

    def explain(run: Run, reading: RunReading) -> list[Fault]:
        if not any(member in need.rig.world.colliders_of for member in assembly):
            finding = f"{body} has no collider, so it falls through the floor."
            return [reading.fault(finding=finding, fix=f"Give {body} a collider.")]
        ranked = sorted(aspects(run).values(), key=lambda reading: -reading.measure.excess)
        return [
            each.fault(observed=each.measure.observed * (-1 if each.code == "sunk" else 1))
            for each in ranked
            if each.status is Status.FAIL
        ]

    claim = f"{body} rests on the floor in the last {quantity(parameters.window_s, 's')}"
    outcome = judge_runs(context, runs, read, claim, explain)
    must_stay_upright = parameters.max_tilt_deg is not None
    flaws = list(impossible_masses(need.rig.world, assembly)) if must_stay_upright else []
    if outcome.status is Status.FAIL:
        return _with_causes(outcome, [*_supports(runs, assembly), *(each.fault for each in flaws)])
    if flaws:
        return outcome_of(flaws, "", assumptions=outcome.assumptions)
    if outcome.status is Status.PASS and (doubt := _doubt(runs, assembly, parameters)):
        return withheld(outcome, *doubt)
    return outcome


def _with_causes(outcome: Outcome, causes: Sequence[Fault]) -> Outcome:
    """The advice for a drift or a gap would mislead, if one of these lies behind it."""
    if not causes:
        return outcome
    reason = f"{outcome.reason} {causes[0].finding}"
    return replace(outcome, reason=reason, faults=(*causes, *outcome.faults))


def _supports(runs: Sequence[Run], assembly: list[str]) -> list[Fault]:
    """The delivered colliders that cannot move, and that something touches."""
    rig, faults = runs[0].plan.rig, []
    for path in sorted(frozenset().union(*(run.trace.touched for run in runs)) - {FLOOR}):
        owner = rig.colliders[path].body
        if rig.mechanism.is_anchored(owner) and owner not in assembly:
            body = assembly[0]
            finding = f"The delivered {path} cannot move and is touched, so it may hold {body} up."
            faults.append(Fault(body, finding, f"Remove {path}.", other=path))
    return faults


def _doubt(runs: Sequence[Run], assembly: list[str], parameters: Rests) -> tuple[str, Fault] | None:
    """A code and a fault, where standing still in the runs shows nothing."""
    rig, body = runs[0].plan.rig, parameters.body
    if supports := [*_supports(runs, assembly), *lightened_bodies(rig, assembly)]:
        return SUPPORTED, supports[0]
    if parameters.max_tilt_deg is None or any(map(rig.mechanism.is_anchored, assembly)):
        return None
    if is_poised(runs[0], assembly, parameters.max_tilt_deg):
        finding = f"{body} is balanced on a point or an edge, and the least touch would tip it."
        return "balance_unstable", Fault(body, finding, "Give its collider a flat base.")
    return None


def _require_no_kinematic_support(rig: PhysicsRig, assembly: list[str]) -> None:
    for member in assembly:
        if rig.world.bodies[member].is_kinematic:
            finding = f"{member} is kinematic, so the floor does not carry what is jointed to it."
            raise undecidable(SUPPORTED, member, finding, "Make it a dynamic body.")


def _drift(run: Run, parameters: Rests) -> RunReading:
    """Of the corners of its bounds, since a body can rock or spin about a still origin."""
    body, world = parameters.body, run.plan.rig.world
    rows = last_window(run, parameters.window_s)
    times_s, poses = run.trace.times_s[rows], run.trace.poses[body][rows]
    welded = (each for each in world.bodies if run.plan.rig.mechanism.rigid.together(each, body))
    box = enclosing(collider_bounds(world, each, world.bodies[body].pose) for each in welded)
    corners_m = np.where(BOX_CORNERS < 0, box.low, box.high) if box else np.zeros((1, 3))
    drifts_m = furthest_moves_m(poses, corners_m)
    measure = largest(body, times_s, drifts_m, parameters.max_drift_m)
    clause = f"{body} moves {{}} in the last {quantity(parameters.window_s, 's')}"
    sentence = stated(clause, measure, is_timed=False)
    fix = f"Give {body} a flat base beneath its centre of mass, and a material with friction."
    return RunReading(measure, "not_settled", sentence, fix, times_s, drifts_m)


def _sink(run: Run, parameters: Rests, seen: Mapping[str, Array]) -> RunReading:
    """The lowest visible point of all that is jointed to it: a drawer need not reach the floor."""
    rig, body = run.plan.rig, parameters.body
    first = last_window(run, parameters.window_s).start
    heights_m = run.trace.poses[body][first:, :3] @ rig.world.up
    # The drift limit bounds what happens between these.
    rows = first + np.unique([heights_m.argmin(), heights_m.argmax(), len(heights_m) - 1])
    lowest_m = np.array([_lowest_point_m(run, seen, row) for row in rows])
    gaps_m = lowest_m @ rig.world.up - rig.floor_height_m
    times_s, sizes_m = run.trace.times_s[rows], np.abs(gaps_m)
    measure = largest(body, times_s, sizes_m, parameters.max_sink_m)
    measure = replace(measure, actual_m=tuple(lowest_m[sizes_m.argmax()].tolist()))
    code, side = ("sunk", "below") if gaps_m[sizes_m.argmax()] < 0 else ("hovering", "above")
    clause = f"The lowest visible point of {body} is {{}} {side} the floor"
    fix = f"Make the underside of the colliders of {body} meet that of its visible geometry."
    return RunReading(measure, code, stated(clause, measure, is_timed=False), fix, times_s, sizes_m)


def _lowest_point_m(run: Run, seen: Mapping[str, Array], row: int) -> Array:
    up, lowest_m = run.plan.rig.world.up, []
    for member, points_m in seen.items():
        motion = motion_at(run, member, row)
        lowest_m.append(motion.apply(points_m[(points_m @ (up @ motion.rotation)).argmin()]))
    return min(lowest_m, key=lambda point_m: float(point_m @ up))


def _tilt(run: Run, parameters: Rests, limit_deg: float) -> RunReading:
    body, world = parameters.body, run.plan.rig.world
    own_up = world.up @ world.bodies[body].pose.rotation
    ups = np.einsum("a,air->ir", own_up, turned_axes(run.trace.poses[body][:, 3:]))
    along, across, upward = np.roll(ups, 2 - world.source.up_axis, axis=0)
    tilts_deg: Array = np.degrees(np.arctan2(np.hypot(along, across), upward))
    rows = last_window(run, parameters.window_s)
    worst = largest(body, run.trace.times_s[rows], tilts_deg[rows], limit_deg)
    measure = replace(worst, unit="deg")
    sentence = stated(body + " tips by {}", measure, is_timed=False)
    fix = f"Bring the centre of mass of {body} over its base, or widen the base."
    return RunReading(measure, "tipped", sentence, fix, run.trace.times_s, tilts_deg)
