"""How long a movement lasts, from the first thing that stirs to the last."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed
from acceptance_pipeline.contract.quantities import compared, number
from acceptance_pipeline.motion import causes
from acceptance_pipeline.motion.faults import authored_motion
from acceptance_pipeline.motion.parameters import ActiveParameters
from acceptance_pipeline.motion.parts import MovingPart
from acceptance_pipeline.motion.pose_table import frame_codes
from acceptance_pipeline.motion.proof.chains import Keyed
from acceptance_pipeline.motion.proof.envelope import Envelope, length
from acceptance_pipeline.motion.proof.points import (
    SMALLEST_STEP_M,
    Straying,
    WatchedPoint,
    confirmed,
)
from acceptance_pipeline.motion.proof.search import AT_MOST, Claim, search
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.setting import MOST_SCATTER_M, Setting
from acceptance_pipeline.motion.watch import Watch, with_evidence
from acceptance_pipeline.scene.geometry import Array

# A bone's work is to turn, so points this far along its axes are watched with its origin.
_BONE_REACH_M = 0.1
_MOST_SAMPLES = 5_000


@dataclass(frozen=True)
class _Cloud:
    """Some points, in stage units, over the `spans` in which they are drawn."""

    path: str
    keyed: Keyed
    spans: Spans
    points_at: Callable[[float], Array]
    envelope: Callable[[Spans], Envelope]
    scatter_m: float
    unbounded_cause: Callable[[], str | None] = lambda: None


@causes.diagnosed(causes.wrong_clock)
def active(context: CheckContext, parameters: ActiveParameters) -> Outcome:
    setting = Setting.over(context, None)
    watch = Watch.of(setting, parameters.path, parameters.drawn)
    clouds = list(_clouds(watch, parameters))
    first, last = np.inf, -np.inf
    # Each cloud is asked only whether it starts earlier, or stops later, than those before it.
    for cloud in clouds:
        earlier, later = cloud.spans.starts < first, cloud.spans.ends > last
        first = min(first, _outermost_movement(setting, cloud, earlier, from_start=True))
        last = max(last, _outermost_movement(setting, cloud, later, from_start=False))
    moves = first <= last
    if not moves:
        first = last = setting.window.start
    first_s, last_s = setting.seconds(first, last)
    tolerance_s, duration_s = parameters.tolerance_s, last_s - first_s
    moving, wanted = compared(round(duration_s, 9), parameters.duration_s, "s")
    found = f"moves for {moving}, from {setting.moment(first)} to {setting.moment(last)}"
    reason = f"{parameters.path} {found if moves else 'never moves'}; it must move for {wanted}."
    measure = Measure(
        duration_s, parameters.duration_s, "s", "equals", tolerance_s, last_s, parameters.path
    )
    observations = {"first_movement_s": first_s, "last_movement_s": last_s}
    outcome = passed(reason, measure=measure, observations=observations)
    resolution_s = 4 * setting.window.nudge / setting.clock.codes_per_s
    if abs(duration_s - parameters.duration_s) > tolerance_s + resolution_s:
        fault = _fault(watch, clouds, reason, measure, first, last)
        outcome = failed("active_time_differs", reason, faults=(fault,))
        outcome = replace(outcome, measure=measure, observations=observations)
    shown = np.union1d(frame_codes(setting.clock), [first, last])
    positions_m = watch.point(parameters).positions(shown) * setting.meters
    context.record_path(watch.path, setting.clock.elapsed_s(shown), positions_m)
    return with_evidence(outcome, [watch], [first, last])


def _fault(
    watch: Watch, clouds: list[_Cloud], reason: str, measure: Measure, first: float, last: float
) -> Fault:
    setting, wanted_s = watch.setting, measure.limit or 0.0
    wanted = setting.frames(first, first + wanted_s * setting.clock.codes_per_s)
    fix = f"Animate {watch.path} {wanted}."
    if measure.observed:
        factor = number(wanted_s / measure.observed, 4)
        fix = f"Scale the timing of {watch.path} by {factor}, so that it moves {wanted}."
    if not wanted_s:
        fix = f"Hold {watch.path} still {setting.frames(first, last)}."
    return Fault(
        watch.path,
        reason,
        fix,
        observed=measure.observed,
        limit=measure.limit,
        unit="s",
        at_s=measure.at_s,
        interval_s=setting.seconds(first, last),
        authored=authored_motion(setting, [c.keyed for c in clouds], last, watch.mover.prim),
    )


def _clouds(watch: Watch, parameters: ActiveParameters) -> Iterator[_Cloud]:
    if watch.bone and not parameters.names_a_point:
        scales = length(watch.mover.matrices(np.array([watch.setting.window.start]))[0, :3, :3])
        reach = _BONE_REACH_M / watch.setting.meters / np.where(scales > 0, scales, 1)
        for local in (np.zeros(3), *np.diag(reach)):
            yield _point_cloud(watch.setting, WatchedPoint(watch.mover, local))
    elif parameters.names_a_point or not watch.shapes:
        yield _point_cloud(watch.setting, watch.riding_point(parameters))
    else:
        parts = (part for shape in watch.shapes for part in shape.parts if part.moves)
        yield from map(_part_cloud, parts)


def _point_cloud(setting: Setting, point: WatchedPoint) -> _Cloud:
    def envelope(spans: Spans) -> Envelope:
        path = point.envelope(spans.starts, spans.ends)
        return confirmed(path, spans, point.positions(spans.starts), point.positions(spans.ends))

    scatter_m = np.fmin(point.chain.scatter(point.local[None]) * setting.meters, MOST_SCATTER_M)
    spans = setting.kinematics.spans([point])
    return _Cloud(
        point.mover.path,
        point,
        spans,
        lambda c: point.positions(np.array([c])),
        envelope,
        scatter_m,
    )


def _part_cloud(part: MovingPart) -> _Cloud:
    spans = part.while_present(part.shape.setting.kinematics.spans([part]), drawn=True)
    return _Cloud(
        part.path,
        part,
        spans,
        part.outline_points,
        part.envelope,
        part.scatter_m,
        lambda: part.unbounded_cause,
    )


def _outermost_movement(
    setting: Setting, cloud: _Cloud, asked: np.ndarray, from_start: bool
) -> float:
    """The key at which the points leave their first places, or reach their last. Else infinite.

    Between keys a point moves throughout or not at all. Each witness of movement rules out the
    spans beyond it, until those that are left are proved still.
    """
    outermost = np.inf if from_start else -np.inf
    if not asked.any():
        return outermost
    spans = _that_may_move(setting, cloud, cloud.spans.only(asked))
    rest = cloud.points_at(cloud.spans.starts[0] if from_start else cloud.spans.ends[-1])

    def furthest_m(codes: Array) -> Array:
        clouds = map(cloud.points_at, codes.tolist())
        # Points that come or go have moved.
        away = [length(c - rest).max(initial=0) if c.shape == rest.shape else 1e9 for c in clouds]
        distances: Array = np.array(away, dtype=float)
        return distances * setting.meters

    def bulge_m(spans: Spans) -> Array:
        """That of the keys' own path: rounding is no movement."""
        path = cloud.envelope(spans)
        smooth = replace(path, error=0 * path.error)
        return smooth.stray(spans.ends - spans.starts) * setting.meters

    still_m = SMALLEST_STEP_M + cloud.scatter_m
    budget = min(setting.context.limits.max_proof_samples, _MOST_SAMPLES)
    claim = Claim(2 * still_m, still_m, budget, 0, 0, 4 * setting.window.nudge)
    while len(spans):
        finding = search(Straying(furthest_m, bulge_m), spans, claim)
        if not finding.is_refuted:
            if finding.is_proved:
                break
            detail = (
                f"{cloud.path} may or may not be at rest at {setting.moment(finding.bound_at)}."
            )
            cause = cloud.unbounded_cause()
            outcome = setting.undecided(finding, cloud.path, [cloud.keyed], detail, cause)
            raise MissingEvidenceError(outcome.code or "", outcome.reason)
        away = finding.codes[finding.samples[:, AT_MOST] > still_m]
        if from_start:
            outermost = float(spans.starts[np.searchsorted(spans.ends, away[0])])
            spans = spans.only(spans.ends <= outermost)
        else:
            outermost = float(spans.ends[np.searchsorted(spans.starts, away[-1], "right") - 1])
            spans = spans.only(spans.starts >= outermost)
    return outermost


def _that_may_move(setting: Setting, cloud: _Cloud, spans: Spans) -> Spans:
    """On the other spans, the keys hold the points still and only rounding can stir them."""
    with np.errstate(all="ignore"):
        travel_m = cloud.envelope(spans).speed * (spans.ends - spans.starts) * setting.meters
    return spans.only(spans.at_jump | ~(travel_m <= 1e-12))
