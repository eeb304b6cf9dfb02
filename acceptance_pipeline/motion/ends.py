"""Checks on how a movement begins and ends: how long it lasts, and whether it loops."""

import math

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, judged, unknown
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.motion.parameters import ActiveParameters, LoopParameters
from acceptance_pipeline.motion.pose_table import frame_codes, record_poses
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.points import (
    SMALLEST_STEP_M,
    Gap,
    Polyline,
    WatchedPoint,
    confirmed,
)
from acceptance_pipeline.motion.proof.search import AT_MOST, Claim, search
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.setting import RESOLUTION_M, Setting, unless_deforming
from acceptance_pipeline.scene.geometry import Array

# An exporter's float32 arithmetic scatters a resting point by about this share of its coordinates.
_FLOAT_SCATTER = 1e-6
# The velocity at an end is read this far into the piece there, as a share of the piece.
_INSET = 1e-6


def active(context: CheckContext, parameters: ActiveParameters) -> Outcome:
    setting = Setting.over(context, None)
    point = setting.point(parameters.path, parameters.local_point)
    spans = _spans_that_may_move(setting, point)
    first = _outermost_movement(setting, point, spans, from_start=True)
    last = _outermost_movement(setting, point, spans, from_start=False)
    wanted = f"it must move for {quantity(parameters.duration_s, 's')}"
    if first is None or last is None:
        first = last = setting.window.start
        reason = f"{parameters.path} never moves; {wanted}."
    else:
        moving = quantity(round((last - first) / setting.clock.codes_per_s, 9), "s")
        during = f"from {setting.moment(first)} to {setting.moment(last)}"
        reason = f"{parameters.path} moves for {moving}, {during}; {wanted}."
    _record(setting, point, [first, last])
    first_s, last_s = setting.clock.elapsed_s(first), setting.clock.elapsed_s(last)
    tolerance_s, duration_s = parameters.tolerance_s, last_s - first_s
    resolution_s = 4 * setting.window.nudge / setting.clock.codes_per_s
    outcome = judged(
        abs(duration_s - parameters.duration_s) <= tolerance_s + resolution_s,
        "active_time_differs",
        reason,
        measure=Measure(
            duration_s, parameters.duration_s, "s", "equals", tolerance_s, last_s, parameters.path
        ),
        observations={"first_movement_s": first_s, "last_movement_s": last_s},
    )
    return unless_deforming(outcome, [point.prim])


def _spans_that_may_move(setting: Setting, point: WatchedPoint) -> Spans:
    """On the others, the keys hold the point still and only rounding can stir it."""
    spans = setting.kinematics.spans([point.chain])
    with np.errstate(all="ignore"):
        path = point.envelope(spans.starts, spans.ends)
        path = confirmed(path, spans, point.positions(spans.starts), point.positions(spans.ends))
        travel = (path.speed + path.drift_speed) * (spans.ends - spans.starts)
    return spans.only(spans.at_jump | ~(travel * setting.meters <= 1e-12))


def _outermost_movement(
    setting: Setting, point: WatchedPoint, spans: Spans, from_start: bool
) -> float | None:
    """The key at which the point leaves its first position, or reaches its last.

    Between keys a point moves throughout or not at all. Each witness of movement rules out the
    spans beyond it, until those that are left are proved still.
    """
    rest_code = np.array([setting.window.start if from_start else setting.window.end])
    rest = point.positions(rest_code)
    gap = Gap(point, Polyline(rest_code, rest), setting.meters)
    still_m = SMALLEST_STEP_M + _FLOAT_SCATTER * float(length(rest)[0]) * setting.meters
    budget = setting.context.limits.max_proof_samples
    claim = Claim(2 * still_m, still_m, budget, 0, 0, 4 * setting.window.nudge)
    outermost = None
    while len(spans):
        finding = search(gap, spans, claim)
        if not finding.is_refuted:
            if finding.is_proved:
                break
            path = str(point.prim.GetPath())
            detail = f"{path} may or may not be at rest at {setting.moment(finding.bound_at)}."
            outcome = setting.undecided(finding, path, [point.chain], detail)
            raise MissingEvidenceError(outcome.code or "", outcome.reason)
        away = finding.codes[finding.samples[:, AT_MOST] > still_m]
        if from_start:
            outermost = float(spans.starts[np.searchsorted(spans.ends, away[0])])
            spans = spans.only(spans.ends <= outermost)
        else:
            outermost = float(spans.ends[np.searchsorted(spans.starts, away[-1], "right") - 1])
            spans = spans.only(spans.starts >= outermost)
    return outermost


def loops(context: CheckContext, parameters: LoopParameters) -> Outcome:
    setting = Setting.over(context, None)
    point = setting.point(parameters.path, parameters.local_point)
    spans = setting.kinematics.spans([point.chain])
    # A piece of next to no length, from keys that nearly coincide, has no velocity to speak of.
    spans = spans.only(spans.ends - spans.starts > 100 * setting.window.nudge)
    # A step on the first or last key must not hide how the movement itself starts and ends.
    codes = [setting.window.start, *spans.starts[:1], *spans.ends[-1:], setting.window.end]
    positions_m = point.positions(np.array(codes)) * setting.meters
    if not (np.isfinite(positions_m).all() and len(spans)):
        reason = f"{parameters.path} has no usable transform at an end of the range."
        return unknown("transform_not_finite", f"{reason} Author finite values.")
    _record(setting, point, [])
    gap_m = float(length(positions_m[:2, None] - positions_m[None, 2:]).max())
    velocities_m_s, doubt_m_s = _end_velocities(setting, point, spans)
    kink_m_s = float(length(velocities_m_s[1] - velocities_m_s[0]))
    end_s, limit_m_s = setting.clock.duration_s, parameters.tolerance_m_s + RESOLUTION_M
    position = Measure(gap_m, parameters.tolerance_m, "m", at_s=end_s, subject=parameters.path)
    velocity = Measure(
        kink_m_s, parameters.tolerance_m_s, "m/s", at_s=end_s, subject=parameters.path
    )
    ends_apart = f"{parameters.path} ends {quantity(gap_m, 'm')} from where it starts"
    observations = {"position_gap_m": gap_m, "velocity_gap_m_s": kink_m_s}
    if gap_m > parameters.tolerance_m + RESOLUTION_M:
        reason = f"{ends_apart}; the limit is {quantity(parameters.tolerance_m, 'm')}."
        return failed("loop_open", reason, measure=position, observations=observations)
    closes = kink_m_s + doubt_m_s <= limit_m_s
    if not (closes or kink_m_s - doubt_m_s > limit_m_s):
        return unknown(
            "motion_unbounded",
            f"{ends_apart}, but its velocity at the ends is not known closely enough. "
            "Supply plain translate and rotate keys.",
            observations=observations,
        )
    outcome = judged(
        closes,
        "loop_kinked",
        f"{ends_apart}, and its velocity there differs by {quantity(round(kink_m_s, 9), 'm/s')}; "
        f"the limit is {quantity(parameters.tolerance_m_s, 'm/s')}.",
        measure=position if closes and position.excess > velocity.excess else velocity,
        observations=observations,
    )
    return unless_deforming(outcome, [point.prim])


def _end_velocities(setting: Setting, point: WatchedPoint, spans: Spans) -> tuple[Array, float]:
    """The velocity leaving the start and arriving at the end, and the doubt in their difference.

    They come from the keys: a difference of float32 positions so near in time would be noise.
    """
    insets = (spans.ends - spans.starts)[[0, -1]] * (_INSET, -_INSET)
    codes = np.array([spans.starts[0], spans.ends[-1]]) + insets
    with np.errstate(all="ignore"):
        path, here = point.envelope(codes, codes), point.positions(codes)
        path = confirmed(path, Spans(codes, codes, np.zeros(2, dtype=bool)), here, here)
    to_m_s = setting.meters * setting.clock.codes_per_s
    doubt = float(np.sum(path.drift_speed))
    return path.velocity * to_m_s, doubt * to_m_s if math.isfinite(doubt) else math.inf


def _record(setting: Setting, point: WatchedPoint, codes: list[float]) -> None:
    context, clock = setting.context, setting.clock
    record_poses(context, clock, [point.prim], codes)
    shown = np.union1d(frame_codes(clock), codes)
    positions_m = point.positions(shown) * setting.meters
    context.record_path(str(point.prim.GetPath()), clock.elapsed_s(shown), positions_m)
