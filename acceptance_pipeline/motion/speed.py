"""How fast a point goes, at every moment."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Outcome, unknown
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.motion import causes
from acceptance_pipeline.motion.faults import authored_motion, runs, vector
from acceptance_pipeline.motion.parameters import SpeedParameters
from acceptance_pipeline.motion.point_outcomes import (
    PointWording,
    affordable_samples,
    frames_inside,
    judge_search,
)
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.points import HERE, Speed, Track
from acceptance_pipeline.motion.proof.search import SearchResult, search
from acceptance_pipeline.motion.setting import RESOLUTION_M, Setting
from acceptance_pipeline.motion.watch import Watch, with_evidence

# Keys stored as float32 put a speed this far, as a share of itself, from the one that was meant.
_SPEED_RESOLUTION = 1e-6


@causes.diagnosed(causes.wrapped_keys)
def speed(context: CheckContext, parameters: SpeedParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    watch = Watch.of(setting, parameters.path, parameters.drawn)
    track, name = watch.track(parameters, must_move=True)
    pace = Speed(track, setting.meters, setting.clock.codes_per_s)
    spans = setting.kinematics.spans([track])
    limit_m_s = parameters.max_m_s * (1 + _SPEED_RESOLUTION) + RESOLUTION_M
    finding = search(
        pace, spans, setting.claim(spans, limit_m_s, limit_m_s, affordable_samples([track]))
    )
    wording = PointWording("too_fast", f"{name} has a speed of {{}}", parameters.max_m_s, "m/s")
    outcome = judge_search([watch], [track], finding, wording)
    _record_speed(watch, track, finding)
    coarse = [op.name for op in track.animated if op.moves and op.is_half]
    if coarse and finding.is_proved:
        # The proof leaves rounding out, and a half rounds in steps that anyone can see.
        outcome = unknown(
            "keys_too_coarse",
            f"{coarse[0]} is keyed in half precision, so it moves in steps and has no speed. "
            "Supply float or double keys.",
        )
    if finding.is_refuted:
        faults = tuple(_speed_faults(watch, name, pace, finding, wording))
        outcome = replace(outcome, faults=faults)
        if step_m := _jump_m(setting, finding, finding.at):
            reason = (
                f"{name} jumps {quantity(step_m, 'm', 3)} at {setting.moment(finding.at)}; "
                f"the limit is {quantity(parameters.max_m_s, 'm/s')}."
            )
            outcome = replace(outcome, code="jump", reason=reason)
    return with_evidence(outcome, [watch], [finding.at])


def _jump_m(setting: Setting, finding: SearchResult, code: float) -> float:
    """The step between the samples around a moment, if no time lies between them."""
    around = np.searchsorted(finding.codes, code) + np.array([-1, 0])
    if np.ptp(finding.codes[around]) >= 2 * setting.window.nudge:
        return 0.0
    return float(length(np.diff(finding.samples[around, HERE], axis=0))[0]) * setting.meters


def _speed_faults(
    watch: Watch, name: str, pace: Speed, finding: SearchResult, wording: PointWording
) -> Iterator[Fault]:
    """One for each run of frames that is too fast. The witness may be too brief to fill a frame."""
    setting, track = watch.setting, pace.point
    spans = setting.kinematics.spans([track], [frames_inside(setting)])
    with np.errstate(all="ignore"):
        seen = pace.estimate(spans, pace.sample(spans.starts), pace.sample(spans.ends))
    speeds, moments = np.nan_to_num(seen.reached), seen.at.copy()
    witness = np.searchsorted(spans.ends, finding.at)
    speeds[witness], moments[witness] = finding.worst, finding.at
    # Where nothing jumps, the instant around a key belongs to the run that it is in.
    kept = ~spans.at_jump | (speeds > finding.claim.fails_above)
    spans, speeds, moments = spans.only(kept), speeds[kept], moments[kept]
    for first, last, worst in runs(speeds, finding.claim.fails_above):
        frames, at = setting.frames(spans.starts[first], spans.ends[last]), float(moments[worst])
        state, limit = wording.about(speeds[worst], setting.frames(at, at))
        factor = number(speeds[worst] / max(wording.limit, RESOLUTION_M), 3)
        fix = f"Slow {watch.path} {frames}, by a factor of {factor} where it is fastest."
        if not wording.limit:
            fix = f"Hold {watch.path} still {frames}."
        if spans.at_jump[worst] and (step_m := _jump_m(setting, finding, at)):
            state = f"{name} jumps {quantity(step_m, 'm', 3)} {setting.frames(at, at)}"
            fix = f"Replace the step of {watch.path} {setting.frames(at, at)} by a gradual move."
        yield Fault(
            watch.path,
            f"{state}; the limit is {limit}.",
            fix,
            observed=float(speeds[worst]),
            limit=wording.limit,
            unit="m/s",
            at_s=setting.clock.elapsed_s(at),
            interval_s=setting.seconds(spans.starts[first], spans.ends[last]),
            world_m=vector(track.positions(np.array([at]))[0] * setting.meters),
            authored=authored_motion(setting, [track], at, watch.mover.prim),
        )


def _record_speed(watch: Watch, track: Track, finding: SearchResult) -> None:
    """Mean speeds between frames, and the witness. Over shorter spans rounding would show."""
    setting = watch.setting
    codes = np.union1d(frames_inside(setting), [setting.window.start, setting.window.end])
    times_s, positions_m = setting.clock.elapsed_s(codes), track.positions(codes) * setting.meters
    with np.errstate(all="ignore"):
        speeds_m_s = length(np.diff(positions_m, axis=0)) / np.diff(times_s)
    middles_s = np.append((times_s[:-1] + times_s[1:]) / 2, setting.clock.elapsed_s(finding.at))
    setting.context.record_curve(watch.path, middles_s, np.append(speeds_m_s, finding.worst), "m/s")
    setting.context.record_path(watch.path, times_s, positions_m)
