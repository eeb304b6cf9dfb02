"""Claims about a point at every moment: its path, its connection to another, and its speed."""

import math
from dataclasses import dataclass, replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.motion.parameters import (
    ConnectionParameters,
    FollowsParameters,
    SpeedParameters,
)
from acceptance_pipeline.motion.pose_table import (
    frame_codes,
    record_poses,
)
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.points import (
    HERE,
    THERE,
    Gap,
    OtherPoint,
    Polyline,
    Speed,
    WatchedPoint,
)
from acceptance_pipeline.motion.proof.search import AT_LEAST, SearchResult, search
from acceptance_pipeline.motion.setting import RESOLUTION_M, Setting, unless_deforming
from acceptance_pipeline.scene.geometry import Array

# Keys stored as float32 put a speed this far, as a share of itself, from the one that was meant.
_SPEED_RESOLUTION = 1e-6


@dataclass(frozen=True)
class _Wording:
    """`state` has a place for the value: "/World/Panel is {} off its path"."""

    code: str
    state: str
    limit: float
    unit: str


def follows(context: CheckContext, parameters: FollowsParameters) -> Outcome:
    waypoints = context.waypoints(parameters)
    times_s = [waypoint.elapsed_s for waypoint in waypoints]
    setting = Setting.over(context, times_s)
    point = setting.point(parameters.path, parameters.local_point)
    codes = np.array([setting.clock.moment_code(time_s) for time_s in times_s])
    corners = np.array([waypoint.world_m for waypoint in waypoints]) / setting.meters
    per_axis = parameters.metric == "per_axis"
    gap = Gap(point, Polyline(codes, corners), setting.meters, per_axis)
    spans = setting.kinematics.spans([point.chain], [codes])
    limit_m = parameters.tolerance_m + RESOLUTION_M
    finding = search(gap, spans, setting.claim(spans, limit_m, limit_m))
    way = " on one axis" if per_axis else ""
    state = f"{parameters.path} is {{}} off its path{way}"
    wording = _Wording("path_off", state, parameters.tolerance_m, "m")
    _record_gap(setting, gap, finding, parameters.path, "required")
    return _with_positions(_judge(setting, finding, [point], wording), gap, finding)


def connection(context: CheckContext, parameters: ConnectionParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    a = setting.point(parameters.a.path, parameters.a.local_point)
    b = setting.point(parameters.b.path, parameters.b.local_point)
    gap = Gap(a, OtherPoint(b), setting.meters)
    spans = setting.kinematics.spans([a.chain, b.chain])
    limit_m, margin_m = parameters.max_gap_m, parameters.numeric_margin_m
    finding = search(gap, spans, setting.claim(spans, limit_m - margin_m, limit_m + margin_m))
    state = f"{parameters.a.path} and {parameters.b.path} are {{}} apart"
    wording = _Wording("gap_too_wide", state, limit_m, "m")
    _record_gap(setting, gap, finding, parameters.a.path, parameters.b.path)
    return _with_positions(_judge(setting, finding, [a, b], wording), gap, finding)


def speed(context: CheckContext, parameters: SpeedParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    point = setting.point(parameters.path, parameters.local_point)
    pace = Speed(point, setting.meters, setting.clock.codes_per_s)
    spans = setting.kinematics.spans([point.chain])
    limit_m_s = parameters.max_m_s * (1 + _SPEED_RESOLUTION) + RESOLUTION_M
    finding = search(pace, spans, setting.claim(spans, limit_m_s, limit_m_s))
    wording = _Wording(
        "too_fast", f"{parameters.path} has a speed of {{}}", parameters.max_m_s, "m/s"
    )
    outcome = _judge(setting, finding, [point], wording)
    _record_speed(setting, point, finding)
    coarse = [op.name for op in point.chain.animated if op.moves and op.is_half]
    if coarse and finding.is_proved:
        # The proof leaves rounding out, and a half rounds in steps that anyone can see.
        return unknown(
            "keys_too_coarse",
            f"{coarse[0]} is keyed in half precision, so it moves in steps and has no speed. "
            "Supply float or double keys.",
        )
    around = np.searchsorted(finding.codes, finding.at) + np.array([-1, 0])
    if finding.is_refuted and np.ptp(finding.codes[around]) < 2 * setting.window.nudge:
        step_m = float(length(np.diff(finding.samples[around, HERE], axis=0))[0]) * setting.meters
        reason = (
            f"{parameters.path} jumps {quantity(step_m, 'm')} at {setting.moment(finding.at)}; "
            f"the limit is {quantity(parameters.max_m_s, 'm/s')}."
        )
        return replace(outcome, code="jump", reason=reason)
    return outcome


def _judge(
    setting: Setting, finding: SearchResult, points: list[WatchedPoint], wording: _Wording
) -> Outcome:
    prims = [point.prim for point in points]
    record_poses(setting.context, setting.clock, prims, [finding.at])
    unit, limit = wording.unit, quantity(wording.limit, wording.unit)
    observed = min(finding.bound, wording.limit) if finding.is_proved else finding.worst
    at_s, subject = setting.clock.elapsed_s(finding.at), str(prims[0].GetPath())
    measure = Measure(observed, wording.limit, unit, at_s=at_s, subject=subject)
    observations = {
        "worst_seen": finding.worst,
        "proved_bound": finding.bound,
        "samples": len(finding.codes),
    }
    seen = f"{wording.state.format(quantity(finding.worst, unit))} at {setting.moment(finding.at)}"
    if finding.is_refuted:
        reason = f"{seen}; the limit is {limit}."
        return failed(wording.code, reason, measure=measure, observations=observations)
    if finding.is_proved:
        # A figure of a few picometres is all allowance for rounding, and would only distract.
        shown = quantity(math.ceil(observed * 1e9 - 1e-3) / 1e9, unit)
        proved = f"{wording.state.format(f'at most {shown}')} at every moment {setting.during}"
        reason = f"{proved}; the limit is {limit}."
        outcome = passed(reason, measure=measure, observations=observations, proves=f"{proved}.")
        return unless_deforming(outcome, prims)
    return setting.undecided(
        finding,
        " or ".join(str(prim.GetPath()) for prim in prims),
        [point.chain for point in points],
        f"{seen}, and never more than {quantity(finding.bound, unit)}; the limit is {limit}.",
        measure=measure if math.isfinite(observed) else None,
        observations=observations,
    )


def _with_positions(outcome: Outcome, gap: Gap, finding: SearchResult) -> Outcome:
    if outcome.measure is None:
        return outcome
    witness_m = finding.samples[np.searchsorted(finding.codes, finding.at)] * gap.meters
    actual_m, expected_m = tuple(witness_m[HERE].tolist()), tuple(witness_m[THERE].tolist())
    measure = replace(outcome.measure, actual_m=actual_m, expected_m=expected_m)
    return replace(outcome, measure=measure)


def _frames_inside(setting: Setting) -> Array:
    frames = frame_codes(setting.clock)
    return frames[(frames >= setting.window.start) & (frames <= setting.window.end)]


def _record_gap(setting: Setting, gap: Gap, finding: SearchResult, here: str, there: str) -> None:
    frames = np.setdiff1d(_frames_inside(setting), finding.codes)
    codes, order = np.unique(np.append(finding.codes, frames), return_index=True)
    with np.errstate(all="ignore"):
        samples = np.concatenate([finding.samples, gap.sample(frames)])[order]
    times_s, witness = setting.clock.elapsed_s(codes), int(np.searchsorted(codes, finding.at))
    setting.context.record_curve(here, times_s, samples[:, AT_LEAST], "m")
    setting.context.record_path(here, times_s, samples[:, HERE] * setting.meters, witness)
    setting.context.record_path(there, times_s, samples[:, THERE] * setting.meters, witness)


def _record_speed(setting: Setting, point: WatchedPoint, finding: SearchResult) -> None:
    """Mean speeds between frames, and the witness. Over shorter spans rounding would show."""
    codes = np.union1d(_frames_inside(setting), [setting.window.start, setting.window.end])
    path, times_s = str(point.prim.GetPath()), setting.clock.elapsed_s(codes)
    positions_m = point.positions(codes) * setting.meters
    with np.errstate(all="ignore"):
        speeds_m_s = length(np.diff(positions_m, axis=0)) / np.diff(times_s)
    middles_s = np.append((times_s[:-1] + times_s[1:]) / 2, setting.clock.elapsed_s(finding.at))
    setting.context.record_curve(path, middles_s, np.append(speeds_m_s, finding.worst), "m/s")
    setting.context.record_path(path, times_s, positions_m)
