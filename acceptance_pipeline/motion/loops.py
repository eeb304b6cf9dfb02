"""Whether a movement ends where it began, and as fast."""

import math
from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import compared, quantity
from acceptance_pipeline.motion.faults import authored_motion, unit_vector, vector, way
from acceptance_pipeline.motion.parameters import LoopParameters
from acceptance_pipeline.motion.pose_table import frame_codes
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.points import Track, confirmed
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.setting import RESOLUTION_M, Setting, too_near
from acceptance_pipeline.motion.watch import Watch, conversion_error, with_evidence
from acceptance_pipeline.scene.geometry import Array

# The velocity at an end is read this far into the piece there, as a share of the piece.
_INSET = 1e-6
# Where it has no formula, it is read across one of these shares of the piece.
_CHORDS = (0.0, 1.0, 0.1, 0.01)


def loops(context: CheckContext, parameters: LoopParameters) -> Outcome:
    setting = Setting.over(context, None)
    watch = Watch.of(setting, parameters.path, parameters.drawn)
    track, name = watch.track(parameters, must_move=True)
    outcome = _judge(watch, track, name, parameters)
    shown = frame_codes(setting.clock)
    positions_m = track.positions(shown) * setting.meters
    context.record_path(watch.path, setting.clock.elapsed_s(shown), positions_m)
    return watch.unless_hidden(with_evidence(outcome, [watch], []), shown[[0, -1]])


def _judge(watch: Watch, track: Track, name: str, parameters: LoopParameters) -> Outcome:
    setting = watch.setting
    spans = setting.kinematics.spans([track])
    # A piece of next to no length, from keys that nearly coincide, has no velocity to speak of.
    spans = spans.only(spans.ends - spans.starts > 100 * setting.window.nudge)
    # A step on the first or last key must not hide how the movement itself starts and ends.
    codes = [setting.window.start, *spans.starts[:1], *spans.ends[-1:], setting.window.end]
    positions_m = track.positions(np.array(codes)) * setting.meters
    if not (np.isfinite(positions_m).all() and len(spans)):
        reason = f"{watch.path} has no usable transform at an end of the range."
        return unknown("transform_not_finite", f"{reason} Author finite values.")
    backs_m = (positions_m[:2, None] - positions_m[None, 2:]).reshape(-1, 3)
    back_m = backs_m[np.argmax(length(backs_m))]
    turn_m_s, doubt_m_s = _change_of_velocity(setting, track, spans)
    gap_m, kink_m_s = float(length(back_m)), float(length(turn_m_s))
    end_s = setting.clock.duration_s
    position = Measure(gap_m, parameters.tolerance_m, "m", at_s=end_s, subject=watch.path)
    velocity = Measure(kink_m_s, parameters.tolerance_m_s, "m/s", at_s=end_s, subject=watch.path)
    gap, most_gap = compared(gap_m, parameters.tolerance_m, "m")
    kink, most_kink = compared(round(kink_m_s, 9), parameters.tolerance_m_s, "m/s")
    is_apart = f"{name} ends {gap} from where it starts"
    is_open = f"{is_apart}; the limit is {most_gap}."
    is_kinked = f"{is_apart}, and its velocity there differs by {kink}; the limit is {most_kink}."
    seen = {"position_gap_m": gap_m, "velocity_gap_m_s": kink_m_s}
    doubt_m = 2 * conversion_error(track, spans) * setting.meters
    limit_m, limit_m_s = (
        parameters.tolerance_m + RESOLUTION_M,
        parameters.tolerance_m_s + RESOLUTION_M,
    )
    faults = []
    if gap_m - doubt_m > limit_m:
        faults.append(_fault(watch, track, is_open, position, back_m, "Move it"))
    if kink_m_s - doubt_m_s > limit_m_s:
        faults.append(_fault(watch, track, is_kinked, velocity, turn_m_s, "Add to its velocity"))
    if faults:
        code, measure = (
            ("loop_open", position) if faults[0].unit == "m" else ("loop_kinked", velocity)
        )
        outcome = failed(code, faults[0].finding, measure=measure, observations=seen)
        return replace(outcome, faults=tuple(faults))
    if gap_m + doubt_m > limit_m:
        return too_near(is_open, measure=position, observations=seen)
    if not kink_m_s + doubt_m_s <= limit_m_s:
        return unknown(
            "motion_unbounded",
            f"{is_apart}, but its velocity at the ends is not known closely enough. "
            "Supply plain translate and rotate keys.",
            observations=seen,
        )
    measure = position if position.excess > velocity.excess else velocity
    return passed(is_kinked, measure=measure, observations=seen)


def _fault(
    watch: Watch, track: Track, finding: str, measure: Measure, change: Array, verb: str
) -> Fault:
    setting, end = watch.setting, watch.setting.window.end
    amount = quantity(measure.observed, measure.unit, 3)
    return Fault(
        watch.path,
        finding,
        f"{verb} {amount} along {way(change / measure.observed)} {setting.frames(end, end)}, so "
        f"that {watch.path} ends as it starts.",
        observed=measure.observed,
        limit=measure.limit,
        unit=measure.unit,
        at_s=measure.at_s,
        world_m=vector(track.positions(np.array([end]))[0] * setting.meters),
        direction=unit_vector(change),
        authored=authored_motion(setting, [track], end, watch.mover.prim),
    )


def _change_of_velocity(setting: Setting, track: Track, spans: Spans) -> tuple[Array, float]:
    """The velocity leaving the start, less that arriving at the end; and the doubt in it.

    They come from the keys: a difference of float32 positions so near in time would be noise.
    """
    widths = (spans.ends - spans.starts)[[0, -1]] * (1, -1)
    outer = np.array([spans.starts[0], spans.ends[-1]])
    change, doubt = np.zeros(3), math.inf
    for share in _CHORDS:
        starts, ends = np.sort(
            [outer + _INSET * widths, outer + max(share, _INSET) * widths], axis=0
        )
        with np.errstate(all="ignore"):
            path, ours = track.envelope(starts, ends), Spans(starts, ends, np.zeros(2, dtype=bool))
            path = confirmed(path, ours, track.positions(starts), track.positions(ends))
            found = float(np.sum(path.drift_speed + path.acceleration * (ends - starts) / 2))
        if found < doubt:
            change, doubt = path.velocity[0] - path.velocity[1], found
    to_m_s = setting.meters * setting.clock.codes_per_s
    return change * to_m_s, doubt * to_m_s
