"""How far a point is, at every moment, from its path or from another point."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Cause
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.motion import causes
from acceptance_pipeline.motion.faults import (
    episodes,
    unit_vector,
    vector,
    way,
)
from acceptance_pipeline.motion.parameters import (
    ConnectionParameters,
    FollowsParameters,
)
from acceptance_pipeline.motion.point_outcomes import (
    PointWording,
    affordable_samples,
    frames_inside,
    gap_fault,
    judge_search,
)
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.points import HERE, THERE, Gap, OtherPoint, Polyline, Track
from acceptance_pipeline.motion.proof.search import AT_LEAST, Claim, SearchResult, search
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.setting import RESOLUTION_M, Setting
from acceptance_pipeline.motion.watch import Watch, conversion_error, watch_anchors, with_evidence
from acceptance_pipeline.scene.authorship import authored_op


@causes.diagnosed(
    causes.wrapped_keys,
    causes.wrong_units,
    causes.wrong_up_axis,
    causes.wrong_clock,
    causes.constant_offset,
    causes.radians,
)
def follows(context: CheckContext, parameters: FollowsParameters) -> Outcome:
    waypoints = context.waypoints(parameters)
    times_s = [waypoint.elapsed_s for waypoint in waypoints]
    setting = Setting.over(context, times_s)
    watch = Watch.of(setting, parameters.path, parameters.drawn)
    track, name = watch.track(parameters)
    # Waypoints in the animator's last frame all fall on the end, and each must hold there.
    room = 8 * setting.window.nudge * np.arange(len(times_s))[::-1]
    codes = np.array([setting.clock.moment_code(time_s) for time_s in times_s])
    codes = np.where(codes == setting.clock.end_code, codes - room, codes)
    corners = np.array([waypoint.world_m for waypoint in waypoints]) / setting.meters
    per_axis = parameters.metric == "per_axis"
    gap = Gap(track, Polyline(codes, corners), setting.meters, per_axis)
    spans = setting.kinematics.spans([track], [codes])
    limit_m = parameters.tolerance_m + RESOLUTION_M
    finding = search(gap, spans, _claim(setting, [track], spans, limit_m, margin=0))
    state = f"{name} is {{}} off its path{' on one axis' if per_axis else ''}"
    wording = PointWording("path_off", state, parameters.tolerance_m, "m")
    return watch.unless_hidden(_judge_gap([watch], [track], gap, finding, wording))


def _misplaced_pivot(
    context: CheckContext, parameters: ConnectionParameters, outcome: Outcome
) -> Iterator[causes.Suspect]:
    """The gap may be one and the same in the axes of either prim."""
    assert outcome.measure is not None and outcome.measure.at_s is not None
    setting = Setting.over(context, parameters.interval_s)
    code = np.array([setting.clock.unchecked_code(outcome.measure.at_s)])
    _, (a, b) = watch_anchors(setting, parameters)
    for side, point, other in (("a", a, b), ("b", b, a)):
        linear = point.mover.matrices(code)[0, :3, :3]
        offset = (other.positions(code) - point.positions(code))[0] @ np.linalg.pinv(linear)
        if (direction := unit_vector(offset * length(linear))) is None:
            continue
        moved = {"local_point": vector(point.local + offset), "local_point_m": None}
        anchor = getattr(parameters, side).model_copy(update=moved)
        fix = (
            f"Move {point.mover.path} {quantity(outcome.measure.observed, 'm', 3)} along its own "
            f"{way(direction)} at all times: the gap is the same throughout, as of a wrong pivot."
        )
        authored = authored_op(context.scene, point.mover.prim, "translate")
        without = parameters.model_copy(update={side: anchor})
        yield causes.Suspect(Cause.CONSTANT_OFFSET, fix, authored, parameters=without)


@causes.diagnosed(causes.wrapped_keys, _misplaced_pivot, causes.radians)
def connection(context: CheckContext, parameters: ConnectionParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    watches, (a, b) = watch_anchors(setting, parameters)
    gap = Gap(a, OtherPoint(b), setting.meters)
    spans = setting.kinematics.spans([a, b])
    claim = _claim(setting, [a, b], spans, parameters.max_gap_m, parameters.numeric_margin_m)
    state = f"{parameters.a.path} and {parameters.b.path} are {{}} apart"
    wording = PointWording("gap_too_wide", state, parameters.max_gap_m, "m")
    return _judge_gap(watches, [a, b], gap, search(gap, spans, claim), wording)


def _claim(
    setting: Setting, tracks: Sequence[Track], spans: Spans, limit_m: float, margin: float
) -> Claim:
    margin += sum(conversion_error(track, spans) for track in tracks) * setting.meters
    return setting.claim(spans, limit_m - margin, limit_m + margin, affordable_samples(tracks))


def _judge_gap(
    watches: Sequence[Watch],
    tracks: Sequence[Track],
    gap: Gap,
    finding: SearchResult,
    wording: PointWording,
) -> Outcome:
    setting, context = watches[0].setting, watches[0].setting.context
    more = frames_inside(setting)
    if finding.is_refuted:
        # The search stops at the worst fault. Others may lie between frames.
        more = np.append(more, (more[:-1] + more[1:]) / 2)
    more = np.setdiff1d(more, finding.codes)
    codes, order = np.unique(np.append(finding.codes, more), return_index=True)
    with np.errstate(all="ignore"):
        samples = np.concatenate([finding.samples, gap.sample(more)])[order]
    here, there = [*(watch.path for watch in watches), "required"][:2]
    times_s, witness = setting.clock.elapsed_s(codes), int(np.searchsorted(codes, finding.at))
    context.record_curve(here, times_s, samples[:, AT_LEAST], "m")
    context.record_path(here, times_s, samples[:, HERE] * setting.meters, witness)
    context.record_path(there, times_s, samples[:, THERE] * setting.meters, witness)
    outcome = judge_search(watches, tracks, finding, wording)
    if outcome.measure:
        actual_m, expected_m = (
            vector(samples[witness, at] * setting.meters) for at in (HERE, THERE)
        )
        measure = replace(outcome.measure, actual_m=actual_m, expected_m=expected_m)
        outcome = replace(outcome, measure=measure)
    if finding.is_refuted:
        limit_m = finding.claim.fails_above
        found = episodes(
            setting, codes, samples[:, AT_LEAST], limit_m, lambda at: gap.sample(at)[:, AT_LEAST]
        )
        faults = (gap_fault(watches, tracks, gap, episode, wording) for episode in found)
        outcome = replace(outcome, faults=tuple(faults))
    return with_evidence(outcome, watches, [finding.at])
