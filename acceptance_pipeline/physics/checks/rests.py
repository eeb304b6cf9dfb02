"""Whether a prop comes to rest on the owner's floor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Action, Outcome, Status
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.agreement import RunReading, judge_runs
from acceptance_pipeline.physics.checks.balance import impossible_mass, is_poised, motion_at
from acceptance_pipeline.physics.checks.bodies import last_window
from acceptance_pipeline.physics.distances import largest
from acceptance_pipeline.physics.engine.plan import Watch
from acceptance_pipeline.physics.engine.rig import ENVIRONMENT, FLOOR, PhysicsRig
from acceptance_pipeline.physics.parameters import Rests
from acceptance_pipeline.physics.runs import Run, RunNeed, rig_for, shared_runs
from acceptance_pipeline.physics.world.extents import collider_bounds, enclosing, visible_bounds
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose
from acceptance_pipeline.scene.solids import BOX_CORNERS
from acceptance_pipeline.scene.transforms import rotate


def needs(context: CheckContext, parameters: Rests) -> list[RunNeed]:
    body = parameters.body
    rig = rig_for(context, parameters, body)
    rig.require_moving_body(body)
    assembly = rig.mechanism.assembly_of(body)
    _require_standing_alone(rig, assembly)
    if not enclosing(visible_bounds(rig.world, member, Pose()) for member in assembly):
        reason = f"{body} has no visible geometry, so nothing shows whether it is on the floor."
        raise MissingEvidenceError("geometry_absent", reason)
    anchored = (
        path for path, found in rig.colliders.items() if rig.mechanism.is_anchored(found.body)
    )
    watch = Watch(frozenset(assembly), colliders=frozenset(anchored) - {FLOOR})
    return [RunNeed(rig, parameters.settings(), watch)]


def rests(context: CheckContext, parameters: Rests) -> Outcome:
    [need] = needs(context, parameters)
    body, assembly = parameters.body, need.rig.mechanism.assembly_of(parameters.body)
    runs = shared_runs(context, need)

    def read(run: Run) -> RunReading:
        aspects = {"drift_m": _drift(run, parameters), "sink_m": _sink(run, parameters, assembly)}
        if parameters.max_tilt_deg is not None:
            aspects["tilt_deg"] = _tilt(run, parameters, parameters.max_tilt_deg)
        deciding = max(aspects.values(), key=lambda reading: reading.measure.excess)
        details = {name: reading.measure.observed for name, reading in aspects.items()}
        return replace(deciding, details=details)

    window = quantity(parameters.window_s, "s")
    outcome = judge_runs(context, runs, read, f"{body} rests on the floor in the last {window}")
    if outcome.status is Status.PASS and (doubt := _doubt(runs, assembly, parameters)):
        code, reason = doubt
        return replace(
            outcome, status=Status.UNKNOWN, reason=reason, code=code, action=Action.SUPPLY
        )
    return outcome


def _doubt(runs: Sequence[Run], assembly: list[str], parameters: Rests) -> tuple[str, str] | None:
    """A code and a reason, where standing still in the runs shows nothing."""
    rig, body = runs[0].plan.rig, parameters.body
    for path in sorted(frozenset().union(*(run.trace.touched for run in runs))):
        owner = rig.colliders[path].body
        if rig.mechanism.is_anchored(owner) and owner not in assembly:
            reason = f"The delivered {path} cannot move and is touched, so it may hold {body} up."
            return "body_supported", reason
    if parameters.max_tilt_deg is None or any(map(rig.mechanism.is_anchored, assembly)):
        return None
    if fault := impossible_mass(rig.world, assembly):
        return "mass_invalid", f"{fault}, which may be all that keeps it upright. Correct it."
    if is_poised(runs[0], assembly, parameters.max_tilt_deg):
        reason = f"{body} is balanced on a point or an edge, and the least touch would tip it."
        return "balance_unstable", f"{reason} Give its collider a flat base."
    return None


def _require_standing_alone(rig: PhysicsRig, assembly: list[str]) -> None:
    """Only the owner may tie it to the world."""
    mounts = [rig.mechanism.links[member].joint for member in assembly]
    if any(joint and joint.path == ENVIRONMENT for joint in mounts):
        return
    for joint in rig.world.joints.values():
        ends = (joint.body0, joint.body1)
        if any(end in assembly for end in ends) and any(map(rig.mechanism.is_anchored, ends)):
            reason = (
                f"{joint.path} ties {assembly[0]} to the world, so the floor does not carry it."
            )
            raise MissingEvidenceError("body_supported", reason)


def _drift(run: Run, parameters: Rests) -> RunReading:
    """Of the corners of its bounds, since a body can rock or spin about a still origin."""
    body, world = parameters.body, run.plan.rig.world
    rows = last_window(run, parameters.window_s)
    times_s, poses = run.trace.times_s[rows], run.trace.poses[body][rows]
    box = collider_bounds(world, body, world.bodies[body].pose)
    corners_m = np.where(BOX_CORNERS < 0, box.low, box.high) if box else np.zeros((1, 3))
    places_m = poses[:, None, :3] + rotate(poses[:, None, 3:], corners_m)
    drifts_m = np.linalg.norm(places_m - places_m[0], axis=2).max(axis=1)
    measure = largest(body, times_s, drifts_m, parameters.max_drift_m)
    sentence = (
        f"{body} moves {quantity(measure.observed, 'm')} in the last "
        f"{quantity(parameters.window_s, 's')}; "
        f"the limit is {quantity(parameters.max_drift_m, 'm')}."
    )
    return RunReading(measure, "not_settled", sentence, times_s, drifts_m)


def _sink(run: Run, parameters: Rests, assembly: list[str]) -> RunReading:
    """The lowest visible point of all that is jointed to it: a drawer need not reach the floor."""
    rig, body = run.plan.rig, parameters.body
    first = last_window(run, parameters.window_s).start
    heights_m = run.trace.poses[body][first:, :3] @ rig.world.up
    # The drift limit bounds what happens between these.
    rows = first + np.unique([heights_m.argmin(), heights_m.argmax(), len(heights_m) - 1])
    gaps_m = np.array([_lowest_m(run, assembly, row) - rig.floor_height_m for row in rows])
    times_s, sizes_m = run.trace.times_s[rows], np.abs(gaps_m)
    measure = largest(body, times_s, sizes_m, parameters.max_sink_m)
    is_below = gaps_m[sizes_m.argmax()] < 0
    sentence = (
        f"The lowest visible point of {body} is {quantity(measure.observed, 'm')} "
        f"{'below' if is_below else 'above'} the floor; "
        f"the limit is {quantity(parameters.max_sink_m, 'm')}."
    )
    return RunReading(measure, "sunk" if is_below else "hovering", sentence, times_s, sizes_m)


def _lowest_m(run: Run, assembly: list[str], row: int) -> float:
    world, heights_m = run.plan.rig.world, []
    for member in assembly:
        if box := visible_bounds(world, member, motion_at(run, member, row)):
            heights_m.append(float(box.low[world.source.up_axis]))
    return min(heights_m)


def _tilt(run: Run, parameters: Rests, limit_deg: float) -> RunReading:
    body, world = parameters.body, run.plan.rig.world
    own_up = world.up @ world.bodies[body].pose.rotation
    ups = rotate(run.trace.poses[body][:, 3:], own_up)
    sines = np.linalg.norm(np.cross(ups, world.up), axis=1)
    tilts_deg: Array = np.degrees(np.arctan2(sines, ups @ world.up))
    rows = last_window(run, parameters.window_s)
    worst = largest(body, run.trace.times_s[rows], tilts_deg[rows], limit_deg)
    tilt, limit = quantity(worst.observed, "deg"), quantity(limit_deg, "deg")
    sentence = f"{body} tips by {tilt}; the limit is {limit}."
    return RunReading(replace(worst, unit="deg"), "tipped", sentence, run.trace.times_s, tilts_deg)
