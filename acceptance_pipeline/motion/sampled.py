"""Checks that look at the clock, or at chosen moments only."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from pxr import Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import ContractError, MissingEvidenceError
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, judged
from acceptance_pipeline.contract.parameters import Vec3
from acceptance_pipeline.contract.quantities import counted, listed, number, quantity
from acceptance_pipeline.motion.parameters import (
    ClockParameters,
    SampledGapParameters,
    TimeCodePositions,
    TimedPositions,
)
from acceptance_pipeline.motion.pose_table import record_poses
from acceptance_pipeline.scene.authored_time import authored_rate, describe_key_span
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import key_codes, placed, transformable, world_matrices

MOST_GAP_SAMPLES = 4097


def clock(context: CheckContext, parameters: ClockParameters) -> Outcome:
    found = context.scene.clock()
    measure = Measure(
        found.duration_s, parameters.duration_s, "s", "equals", parameters.tolerance_s
    )
    observations = {
        "start_time_code": found.start_code,
        "end_time_code": found.end_code,
        "time_codes_per_second": found.codes_per_s,
    }
    reason = (
        f"The scene lasts {quantity(found.duration_s, 's')} (time codes "
        f"{number(found.start_code)} to {number(found.end_code)} at {number(found.codes_per_s)} a "
        f"second); it must last {quantity(parameters.duration_s, 's')}."
    )
    lasts = abs(found.duration_s - parameters.duration_s) <= parameters.tolerance_s
    if not lasts and found.start_code == found.end_code:
        reason += describe_key_span(context.scene.stage)
    if lasts and parameters.time_codes_per_second not in (None, found.codes_per_s):
        rate = parameters.time_codes_per_second or 0.0
        return failed(
            "clock_rate_differs",
            f"The clock runs at {number(found.codes_per_s, 17)} time codes a second; it must run "
            f"at {number(rate, 17)}.",
            measure=Measure(found.codes_per_s, rate, "time codes/s", "equals", 0.0),
            observations=observations,
        )
    return judged(lasts, "duration_differs", reason, measure=measure, observations=observations)


def positions_by_time_code(context: CheckContext, parameters: TimeCodePositions) -> Outcome:
    scene = context.scene
    prim = transformable(scene, parameters.path)
    scene.meters_per_unit()
    codes = [sample.time_code for sample in parameters.samples]
    require_rising(codes, "time_code")
    start, end = scene.time_range()
    for code in codes:
        if not start <= code <= end:
            raise MissingEvidenceError(
                "time_outside_range",
                f"Time code {number(code, 12)} lies outside the scene's range, {number(start)} to "
                f"{number(end)}. Supply a range that covers it.",
            )
    # This check needs no clock. Without one, the tables use OpenUSD's fallback rate.
    rate = authored_rate(scene.stage.GetRootLayer())
    playback = Clock(start, end, rate[1] if rate else scene.stage.GetTimeCodesPerSecond())
    moments = [f"time code {number(code)}" for code in codes]
    expected = [sample.world_origin_m for sample in parameters.samples]
    return _positions(context, playback, prim, codes, moments, expected, parameters.tolerance_m)


def positions_by_second(context: CheckContext, parameters: TimedPositions) -> Outcome:
    found = context.scene.clock()
    times_s = [sample.elapsed_s for sample in parameters.samples]
    require_rising(times_s, "elapsed_s")
    codes = [found.time_code(time_s) for time_s in times_s]
    prim = transformable(context.scene, parameters.path)
    moments = [quantity(time_s, "s") for time_s in times_s]
    expected = [sample.world_origin_m for sample in parameters.samples]
    return _positions(context, found, prim, codes, moments, expected, parameters.tolerance_m)


def require_rising(times: Sequence[float], field: str) -> None:
    for index, (earlier, later) in enumerate(pairwise(times), start=1):
        if later <= earlier:
            raise ContractError(
                "invalid_field",
                f"samples[{index}].{field} must be later than the one before.",
            )


def _positions(
    context: CheckContext,
    playback: Clock,
    prim: Usd.Prim,
    codes: Sequence[float],
    moments: Sequence[str],
    expected: Sequence[Vec3],
    tolerance_m: float,
) -> Outcome:
    path = str(prim.GetPath())
    actual_m = world_matrices([prim], codes)[:, 0, 3, :3] * context.scene.meters_per_unit()
    errors_m = np.abs(actual_m - expected).max(axis=1)
    worst = worst_sample(errors_m, tolerance_m, path, moments)
    times_s = playback.elapsed_s(np.array(codes))
    record_poses(context, playback, [prim], codes)
    context.record_curve(path, times_s, errors_m, "m")
    context.record_path(path, times_s, actual_m)
    context.record_path("required", times_s, np.array(expected))
    error, limit = quantity(errors_m[worst], "m"), quantity(tolerance_m, "m")
    within = bool(errors_m[worst] <= tolerance_m)
    reason = f"{path} is {error} off at {moments[worst]}; the limit is {limit}."
    if within:
        reason = f"{path} is at most {error} off at {counted(len(codes), 'sample')}; "
        reason += f"the limit is {limit}."
    measure = Measure(
        float(errors_m[worst]),
        tolerance_m,
        "m",
        at_s=float(times_s[worst]),
        subject=path,
        expected_m=expected[worst],
        actual_m=tuple(actual_m[worst].tolist()),
    )
    return judged(
        within,
        "position_off",
        reason,
        measure=measure,
        observations={"samples": len(codes), "samples_off": int((errors_m > tolerance_m).sum())},
        proves=f"The origin of {path} is within {limit} on each axis at {listed(moments)}.",
    )


def worst_sample(errors: Array, limit: float, subject: str, moments: Sequence[str]) -> int:
    """A sample that is not finite is missing evidence, unless another one fails."""
    finite = np.isfinite(errors)
    worst = int(np.argmax(np.where(finite, errors, -np.inf)))
    if finite.all() or (finite.any() and errors[worst] > limit):
        return worst
    raise MissingEvidenceError(
        "transform_not_finite",
        f"{subject} has no usable transform at {moments[int(np.argmin(finite))]}. "
        "Author finite values.",
    )


def gap(context: CheckContext, parameters: SampledGapParameters) -> Outcome:
    scene, a, b = context.scene, parameters.a, parameters.b
    found, meters = scene.clock(), scene.meters_per_unit()
    start, end = map(found.time_code, parameters.interval_s or (0, found.duration_s))
    prims = [transformable(scene, a.path), transformable(scene, b.path)]
    codes = _gap_schedule(prims, start, end, parameters)
    matrices = world_matrices(prims, codes)
    a_m = placed(matrices[:, 0], a.local_point) * meters
    b_m = placed(matrices[:, 1], b.local_point) * meters
    gaps_m = np.linalg.norm(a_m - b_m, axis=1)
    times_s = found.elapsed_s(codes)
    moments = [quantity(time_s, "s") for time_s in times_s]
    worst = worst_sample(gaps_m, parameters.max_gap_m, f"{a.path} or {b.path}", moments)
    record_poses(context, found, prims, [codes[worst]])
    context.record_curve(f"{a.path} to {b.path}", times_s, gaps_m, "m")
    limit, samples = quantity(parameters.max_gap_m, "m"), counted(len(codes), "sample")
    measure = Measure(
        float(gaps_m[worst]),
        parameters.max_gap_m,
        "m",
        at_s=float(times_s[worst]),
        subject=a.path,
        expected_m=tuple(b_m[worst].tolist()),
        actual_m=tuple(a_m[worst].tolist()),
    )
    return judged(
        measure.observed <= parameters.max_gap_m,
        "gap_too_wide",
        f"{a.path} and {b.path} are {quantity(measure.observed, 'm')} apart at {moments[worst]}, "
        f"the widest of {samples}; the limit is {limit}.",
        measure=measure,
        observations={"samples": len(codes), "schedule": parameters.schedule},
        proves=f"The two points are within {limit} at {samples} from {moments[0]} to "
        f"{moments[-1]}.",
    )


def _gap_schedule(
    prims: Sequence[Usd.Prim], start: float, end: float, parameters: SampledGapParameters
) -> Array:
    codes = np.linspace(start, end, parameters.segments + 1)
    if parameters.schedule == "keys-and-midpoints":
        keys = np.concatenate([key_codes(prim) for prim in prims])
        codes = np.union1d(codes, keys[(keys >= start) & (keys <= end)])
        codes = np.union1d(codes, (codes[:-1] + codes[1:]) / 2)
    if len(codes) > MOST_GAP_SAMPLES:
        raise MissingEvidenceError(
            "limit_exceeded",
            f"The schedule needs {len(codes):,} samples, and this check takes at most "
            f"{MOST_GAP_SAMPLES:,}. Use motion.continuous/connection, which covers all time.",
        )
    return codes
