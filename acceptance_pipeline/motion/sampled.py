"""Checks that look at the clock, or at chosen moments only."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import ContractError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, judged, passed
from acceptance_pipeline.contract.quantities import compared, counted, listed, number, quantity
from acceptance_pipeline.motion import causes
from acceptance_pipeline.motion.faults import Episode, runs, vector
from acceptance_pipeline.motion.parameters import (
    Anchor,
    ClockParameters,
    SampledGapParameters,
    TimeCodePositions,
    TimedPositions,
)
from acceptance_pipeline.motion.point_outcomes import PointWording, gap_fault
from acceptance_pipeline.motion.proof.points import (
    HERE,
    THERE,
    Gap,
    OtherPoint,
    Polyline,
    WatchedPoint,
)
from acceptance_pipeline.motion.proof.search import AT_LEAST
from acceptance_pipeline.motion.proof.timeline import CodeWindow
from acceptance_pipeline.motion.setting import Setting, too_near
from acceptance_pipeline.motion.watch import (
    Watch,
    conversion_error,
    placeable,
    watch_anchors,
    with_evidence,
)
from acceptance_pipeline.scene.authored_time import describe_key_span
from acceptance_pipeline.scene.authorship import authored_on_stage
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import key_codes

MOST_GAP_SAMPLES = 4097


@causes.diagnosed(causes.wrong_clock)
def clock(context: CheckContext, parameters: ClockParameters) -> Outcome:
    found, rate = context.scene.clock(), parameters.time_codes_per_second
    measure = Measure(
        found.duration_s, parameters.duration_s, "s", "equals", parameters.tolerance_s
    )
    observations = {
        "start_time_code": found.start_code,
        "end_time_code": found.end_code,
        "time_codes_per_second": found.codes_per_s,
    }
    duration, wanted = compared(found.duration_s, parameters.duration_s, "s")
    reason = (
        f"The scene lasts {duration} (time codes {number(found.start_code)} to "
        f"{number(found.end_code)} at {number(found.codes_per_s)} a second); it must last {wanted}."
    )
    failures = []
    if not abs(found.duration_s - parameters.duration_s) <= parameters.tolerance_s:
        if found.start_code == found.end_code:
            reason += describe_key_span(context.scene.stage)
        end_code = found.start_code + parameters.duration_s * (rate or found.codes_per_s)
        fix = f"Set endTimeCode to {number(end_code, 9)}, and retime the keys to fill the range."
        failures.append(("duration_differs", reason, measure, "endTimeCode", fix))
    if rate is not None and rate != found.codes_per_s:
        differs = (
            f"The clock runs at {number(found.codes_per_s, 17)} time codes a second; it must run "
            f"at {number(rate, 17)}."
        )
        of_rate = Measure(found.codes_per_s, rate, "time codes/s", "equals", 0.0)
        fix = f"Set timeCodesPerSecond to {number(rate, 17)}, and retime the keys and the range."
        failures.append(("clock_rate_differs", differs, of_rate, "timeCodesPerSecond", fix))
    if not failures:
        return passed(reason, measure=measure, observations=observations)
    faults = tuple(
        Fault(
            context.scene.root_layer,
            finding,
            fix,
            observed=each.observed,
            limit=each.limit,
            unit=each.unit,
            authored=authored_on_stage(context.scene, field),
        )
        for _, finding, each, field, fix in failures
    )
    code, reason, measure, *_ = failures[0]
    return failed(code, reason, measure=measure, observations=observations, faults=faults)


@causes.diagnosed(causes.wrong_units, causes.wrong_up_axis, causes.constant_offset)
def positions_by_time_code(context: CheckContext, parameters: TimeCodePositions) -> Outcome:
    scene = context.scene
    placeable(scene, parameters.path)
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
    moments = [f"time code {number(code)}" for code in codes]
    return _positions(context, scene.playback_clock(), parameters, codes, moments)


@causes.diagnosed(
    causes.wrong_units, causes.wrong_up_axis, causes.wrong_clock, causes.constant_offset
)
def positions_by_second(context: CheckContext, parameters: TimedPositions) -> Outcome:
    found = context.scene.clock()
    times_s = [sample.elapsed_s for sample in parameters.samples]
    require_rising(times_s, "elapsed_s")
    codes = [found.time_code(time_s) for time_s in times_s]
    moments = [quantity(time_s, "s") for time_s in times_s]
    return _positions(context, found, parameters, codes, moments)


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
    parameters: TimeCodePositions | TimedPositions,
    codes: Sequence[float],
    moments: Sequence[str],
) -> Outcome:
    setting = Setting(context, playback, CodeWindow(codes[0], codes[-1]))
    path, tolerance_m = parameters.path, parameters.tolerance_m
    watch = Watch.of(setting, path, parameters.drawn)
    point = watch.riding_point(Anchor(path=path))
    expected = [sample.world_origin_m for sample in parameters.samples]
    actual_m = point.positions(np.array(codes)) * setting.meters
    errors_m = np.abs(actual_m - expected).max(axis=1)
    worst = worst_sample(errors_m, tolerance_m, path, moments)
    times_s = playback.elapsed_s(np.array(codes))
    context.record_curve(path, times_s, errors_m, "m")
    context.record_path(path, times_s, actual_m)
    context.record_path("required", times_s, np.array(expected))
    error, limit = compared(errors_m[worst], tolerance_m, "m")
    off = [row for row in np.argsort(-errors_m).tolist() if errors_m[row] > tolerance_m]
    reason = f"{path} is {error} off at {moments[worst]}; the limit is {limit}."
    if not off:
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
    at_samples = (Episode(codes[row], codes[row], codes[row], errors_m[row]) for row in off)
    wording = PointWording("position_off", f"{path} is {{}} off", tolerance_m, "m")
    target = Polyline(np.array(codes), np.array(expected) / setting.meters)
    gap = Gap(point, target, setting.meters)
    outcome = judged(
        not off,
        wording.code,
        reason,
        measure=measure,
        observations={"samples": len(codes), "samples_off": len(off)},
        faults=first_faults(gap_fault([watch], [point], gap, at, wording) for at in at_samples),
        proves=f"The origin of {path} is within {limit} on each axis at {listed(moments)}.",
    )
    outcome = _unless_converted_too_near(outcome, setting, [point])
    return watch.unless_hidden(with_evidence(outcome, [watch], codes), codes)


def _unless_converted_too_near(
    outcome: Outcome, setting: Setting, points: Sequence[WatchedPoint]
) -> Outcome:
    spans, measure = setting.kinematics.spans(points), outcome.measure
    doubt_m = sum(conversion_error(point, spans) for point in points) * setting.meters
    if measure and abs(measure.observed - (measure.limit or 0.0)) < doubt_m:
        return too_near(outcome.reason, measure=measure)
    return outcome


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


@causes.diagnosed(causes.wrapped_keys)
def gap(context: CheckContext, parameters: SampledGapParameters) -> Outcome:
    found, meters = context.scene.clock(), context.scene.meters_per_unit()
    limit_m = parameters.max_gap_m
    start, end = map(found.time_code, parameters.interval_s or (0, found.duration_s))
    setting = Setting(context, found, CodeWindow(start, end))
    watches, (a, b) = watch_anchors(setting, parameters)
    codes = _gap_schedule(watches, start, end, parameters)
    between = Gap(a, OtherPoint(b), meters)
    samples = between.sample(codes)
    gaps_m, times_s = samples[:, AT_LEAST], found.elapsed_s(codes)
    moments = [quantity(time_s, "s") for time_s in times_s]
    paths = parameters.a.path, parameters.b.path
    worst = worst_sample(gaps_m, limit_m, " or ".join(paths), moments)
    context.record_curve(" to ".join(paths), times_s, gaps_m, "m")
    wording = PointWording("gap_too_wide", f"{' and '.join(paths)} are {{}} apart", limit_m, "m")
    seen, limit = wording.about(gaps_m[worst], f"at {moments[worst]}")
    measure = Measure(
        float(gaps_m[worst]),
        limit_m,
        "m",
        at_s=float(times_s[worst]),
        subject=paths[0],
        expected_m=vector(samples[worst, THERE] * meters),
        actual_m=vector(samples[worst, HERE] * meters),
    )
    wide = (Episode(codes[i], codes[j], codes[k], gaps_m[k]) for i, j, k in runs(gaps_m, limit_m))
    count = counted(len(codes), "sample")
    outcome = judged(
        measure.observed <= limit_m,
        wording.code,
        f"{seen}, the widest of {count}; the limit is {limit}.",
        measure=measure,
        observations={"samples": len(codes), "schedule": parameters.schedule},
        faults=tuple(gap_fault(watches, [a, b], between, each, wording) for each in wide),
        proves=f"The two points are within {limit} at {count} from {moments[0]} to {moments[-1]}.",
    )
    outcome = _unless_converted_too_near(outcome, setting, [a, b])
    return with_evidence(outcome, watches, [codes[worst]])


def _gap_schedule(
    watches: Sequence[Watch], start: float, end: float, parameters: SampledGapParameters
) -> Array:
    codes = np.linspace(start, end, parameters.segments + 1)
    if parameters.schedule == "keys-and-midpoints":
        keys = np.concatenate(
            [w.mover.chain.keys if w.bone else key_codes(w.mover.prim) for w in watches]
        )
        codes = np.union1d(codes, keys[(keys >= start) & (keys <= end)])
        codes = np.union1d(codes, (codes[:-1] + codes[1:]) / 2)
    if len(codes) > MOST_GAP_SAMPLES:
        raise MissingEvidenceError(
            "limit_exceeded",
            f"The schedule needs {len(codes):,} samples, and this check takes at most "
            f"{MOST_GAP_SAMPLES:,}. Use motion.continuous/connection, which covers all time.",
        )
    return codes
