"""Checks on how a prim is turned: at chosen moments, in all, and at its furthest."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import (
    Measure,
    Outcome,
    failed,
    judged,
    passed,
    unknown,
)
from acceptance_pipeline.contract.quantities import compared, counted, listed, number, quantity
from acceptance_pipeline.motion import causes
from acceptance_pipeline.motion.faults import authored_motion, runs, vector, way
from acceptance_pipeline.motion.parameters import (
    OrientationParameters,
    RangeParameters,
    TurnsParameters,
)
from acceptance_pipeline.motion.pose_table import has_units
from acceptance_pipeline.motion.proof.envelope import length, rotated
from acceptance_pipeline.motion.proof.timeline import CodeWindow
from acceptance_pipeline.motion.proof.turning import TurningFrame, UnclearTurnError
from acceptance_pipeline.motion.sampled import require_rising, worst_sample
from acceptance_pipeline.motion.setting import Setting, too_near
from acceptance_pipeline.motion.watch import Watch, with_evidence
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import rotation_vectors_deg, rotations

_RESOLUTION_DEG = 1e-9
# A limit that float keys meet exactly passes. Their angles are up to this far from those meant.
_RANGE_RESOLUTION_DEG = 1e-3
_PRECISION_DEG = 0.01
_TURNING_OPS = ("rotate", "orient", "transform")


@causes.diagnosed(causes.radians, causes.wrong_up_axis, causes.wrong_clock)
def orientations(context: CheckContext, parameters: OrientationParameters) -> Outcome:
    clock, path = context.scene.clock(), parameters.path
    times_s = [sample.elapsed_s for sample in parameters.samples]
    require_rising(times_s, "elapsed_s")
    codes = [clock.moment_code(time_s) for time_s in times_s]
    setting = Setting(context, clock, CodeWindow(codes[0], codes[-1]))
    watch = _turning(setting, path, parameters.drawn)
    matrices = watch.mover.matrices(np.array(codes))
    moments = [quantity(time_s, "s") for time_s in times_s]
    mirrored = np.linalg.det(np.nan_to_num(matrices[:, :3, :3])) < 0
    if mirrored.any():
        raise MissingEvidenceError(
            "transform_mirrored",
            f"{path} is mirrored at {moments[np.argmax(mirrored)]}, so no one rotation describes "
            "it. Supply it without a negative scale.",
        )
    axes = np.array([_unit(sample.axis_world) for sample in parameters.samples])
    angles = np.radians([sample.angle_deg for sample in parameters.samples])
    expected = np.stack([rotated(np.eye(3)[[row]], axes, angles) for row in range(3)], axis=1)
    backs_deg = rotation_vectors_deg(rotations(matrices), expected)
    errors_deg, doubt_deg = length(backs_deg), _conversion_error_deg(watch)
    limit_deg = parameters.tolerance_deg + _RESOLUTION_DEG
    worst = worst_sample(errors_deg, limit_deg, path, moments)
    context.record_curve(path, times_s, errors_deg, "deg")

    def fault(row: int) -> Fault:
        error, limit = compared(errors_deg[row], parameters.tolerance_deg, "deg")
        at, axis = setting.frames(codes[row], codes[row]), backs_deg[row] / errors_deg[row]
        finding = f"{path} is turned {error} off {at}; the limit is {limit}."
        measure = Measure(float(errors_deg[row]), parameters.tolerance_deg, "deg")
        return _fault(
            watch, finding, f"Turn {path} {error} about {way(axis)} {at}.", measure, codes[row]
        )

    error_deg = float(errors_deg[worst])
    error, limit = compared(round(error_deg, 9), parameters.tolerance_deg, "deg")
    reason = (
        f"{path} is turned {error} off at {moments[worst]}, the worst of "
        f"{counted(len(codes), 'sample')}; the limit is {limit}."
    )
    measure = Measure(error_deg, parameters.tolerance_deg, "deg", at_s=times_s[worst], subject=path)
    off = [row for row in np.argsort(-errors_deg).tolist() if errors_deg[row] > limit_deg]
    outcome = judged(
        not off,
        "orientation_off",
        reason,
        measure=measure,
        faults=first_faults(map(fault, off)),
        proves=f"{path} is turned as required, to within {limit}, at {listed(moments)}.",
    )
    if abs(error_deg - limit_deg) < doubt_deg:
        outcome = too_near(reason, measure=measure)
    return watch.unless_hidden(with_evidence(outcome, [watch], codes), codes)


@causes.diagnosed(causes.wrapped_keys, causes.wrong_up_axis, causes.radians, causes.wrong_clock)
def turns(context: CheckContext, parameters: TurnsParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    watch, axis = _turning(setting, parameters.path, parameters.drawn), _unit(parameters.axis_world)
    wanted_deg, limit_deg = parameters.turns * 360, parameters.tolerance_deg + _RESOLUTION_DEG
    with _frame_of(watch) as frame:
        codes = frame.codes_close_enough()
        # About a fixed axis the first sum is exact. Where the axis wanders, it converges.
        coarse_deg = frame.accumulated_deg(codes, axis)[-1]
        while True:
            codes = np.union1d(codes, (codes[:-1] + codes[1:]) / 2)
            turned_deg = frame.accumulated_deg(codes, axis)
            doubt_deg = abs(turned_deg[-1] - coarse_deg)
            off_deg = abs(turned_deg[-1] - wanted_deg)
            is_settled = doubt_deg <= min(abs(off_deg - limit_deg) / 4, _PRECISION_DEG)
            if is_settled or 2 * len(codes) > frame.budget:
                break
            coarse_deg = turned_deg[-1]
    context.record_curve(watch.path, setting.clock.elapsed_s(codes), turned_deg / 360, "turns")
    observed = float(turned_deg[-1] / 360)
    turned, wanted = compared(round(observed * 360, 4), wanted_deg, "deg")
    found = f"{watch.path} turns {turned} about {_named(parameters.axis_world)} {setting.during}"
    reason = (
        f"{found}; it must turn {wanted}, to within {quantity(parameters.tolerance_deg, 'deg')}."
    )
    tolerance = parameters.tolerance_deg / 360
    measure = Measure(observed, parameters.turns, "turns", "equals", tolerance, subject=watch.path)
    outcome = passed(reason, measure=measure, proves=f"{found}.")
    if doubt_deg + 2 * _conversion_error_deg(watch) > abs(off_deg - limit_deg):
        outcome = too_near(reason, measure=measure)
    elif off_deg > limit_deg:
        lacking_deg = wanted_deg - float(turned_deg[-1])
        fix = (
            f"Turn {watch.path} {quantity(abs(lacking_deg), 'deg', 3)} further about "
            f"{way(axis * np.sign(lacking_deg))} {setting.frames(codes[0], codes[-1])}."
        )
        fault = _fault(watch, reason, fix, measure, codes[-1])
        fault = replace(fault, interval_s=setting.seconds(codes[0], codes[-1]))
        outcome = failed("turns_differ", reason, measure=measure, faults=(fault,))
    return watch.unless_hidden(with_evidence(outcome, [watch], codes[[0, -1]]))


@causes.diagnosed(causes.wrapped_keys)
def rotation_range(context: CheckContext, parameters: RangeParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    watch, axis = _turning(setting, parameters.path, parameters.drawn), _unit(parameters.axis_world)
    with _frame_of(watch) as frame:
        codes, turned_deg, reach_deg, doubt_deg = _explore(frame, axis, parameters.range_deg)
    # A cubic followed as closely as floats are keyed may, like them, run from stop to stop.
    doubt_deg += 2 * max(_conversion_error_deg(watch) - _RANGE_RESOLUTION_DEG, 0)
    context.record_curve(watch.path, setting.clock.elapsed_s(codes), turned_deg, "deg")
    beyond_deg = _beyond(turned_deg, turned_deg, parameters.range_deg)
    worst = int(np.argmax(beyond_deg))
    # A door that starts at its stop has no room there, but it is the other end that matters.
    if max(abs(turned_deg[worst]), beyond_deg[worst]) <= _RANGE_RESOLUTION_DEG:
        worst = int(np.argmax(np.abs(turned_deg)))
    measure, seen = _extreme(watch, parameters, codes[worst], float(turned_deg[worst]))
    allowed = " to ".join(quantity(each, "deg") for each in parameters.range_deg)
    reason = f"{seen} at {setting.moment(codes[worst])}; its range is {allowed}."
    if beyond_deg[worst] - doubt_deg > _RANGE_RESOLUTION_DEG:
        faults = _range_faults(watch, parameters, codes, turned_deg)
        outcome = failed("range_exceeded", reason, measure=measure, faults=first_faults(faults))
    elif reach_deg + doubt_deg <= _RANGE_RESOLUTION_DEG:
        proved = f"{watch.path} stays within {allowed} at every moment {setting.during}."
        outcome = passed(
            f"{proved} It {seen.removeprefix(f'{watch.path} ')}.", measure=measure, proves=proved
        )
    elif math.isfinite(reach_deg):
        outcome = too_near(reason, measure=measure)
    else:
        reason += " No bound is known between its keys; supply plain rotate keys."
        outcome = unknown("motion_unbounded", reason, measure=measure)
    return with_evidence(outcome, [watch], [codes[worst]])


def _beyond(low_deg: Array, high_deg: Array, range_deg: tuple[float, float]) -> Array:
    return np.maximum(range_deg[0] - low_deg, high_deg - range_deg[1])


def _explore(
    frame: TurningFrame, axis: Array, range_deg: tuple[float, float]
) -> tuple[Array, Array, float, float]:
    """Moments, the sums at them, the most that is ever beyond the range, and the sums' doubt."""
    codes = frame.codes_close_enough()
    while True:
        middles = (codes[:-1] + codes[1:]) / 2
        coarse_deg = frame.accumulated_deg(codes, axis)
        finer = np.union1d(codes, middles)
        turned_deg = frame.accumulated_deg(finer, axis)
        # About a fixed axis every sum is exact. Where the axis wanders, they converge.
        doubt_deg = float(np.abs(turned_deg[np.searchsorted(finer, codes)] - coarse_deg).max())
        bulges_deg = np.nan_to_num(frame.bulges_deg(finer), nan=np.inf)
        lows = np.minimum(turned_deg[:-1], turned_deg[1:]) - bulges_deg
        highs = np.maximum(turned_deg[:-1], turned_deg[1:]) + bulges_deg
        beyond_deg = _beyond(lows, highs, range_deg)
        seen_deg = float(_beyond(turned_deg, turned_deg, range_deg).max())
        goal_deg = seen_deg + _PRECISION_DEG
        if seen_deg <= _RANGE_RESOLUTION_DEG:
            goal_deg = min(goal_deg, (seen_deg + _RANGE_RESOLUTION_DEG) / 2)
        loose = (beyond_deg > goal_deg) & (np.diff(finer) > 1e-7)
        if doubt_deg > min(_PRECISION_DEG, abs(seen_deg - _RANGE_RESOLUTION_DEG) / 4):
            loose[:] = True
        wider = np.union1d(codes, np.append(finer[:-1][loose], finer[1:][loose]))
        if len(wider) == len(codes) or 4 * len(wider) > frame.budget:
            return finer, turned_deg, float(beyond_deg.max()), doubt_deg
        codes = wider


def _extreme(
    watch: Watch, parameters: RangeParameters, code: float, turned_deg: float
) -> tuple[Measure, str]:
    is_high = 2 * turned_deg >= sum(parameters.range_deg)
    limit_deg, at_s = parameters.range_deg[is_high], watch.setting.clock.elapsed_s(float(code))
    sense: Literal["at_most", "at_least"] = "at_most" if is_high else "at_least"
    shown, _ = compared(round(turned_deg, 3), limit_deg, "deg")
    seen = f"{watch.path} has turned {shown} about {_named(parameters.axis_world)}"
    return Measure(turned_deg, limit_deg, "deg", sense, at_s=at_s, subject=watch.path), seen


def _range_faults(
    watch: Watch, parameters: RangeParameters, codes: Array, turned_deg: Array
) -> Iterator[Fault]:
    setting, beyond_deg = watch.setting, _beyond(turned_deg, turned_deg, parameters.range_deg)
    for first, last, worst in runs(beyond_deg, _RANGE_RESOLUTION_DEG):
        measure, seen = _extreme(watch, parameters, codes[worst], float(turned_deg[worst]))
        # Between two moments the sum is nearly straight.
        inward, outward = [max(first - 1, 0), first], [min(last + 1, len(codes) - 1), last]
        start, end = (float(np.interp(0, beyond_deg[at], codes[at])) for at in (inward, outward))
        at, limit = setting.frames(codes[worst], codes[worst]), quantity(measure.limit or 0, "deg")
        finding = f"{seen} {at}, and is past {limit} {setting.frames(start, end)}."
        back = way((-1 if measure.sense == "at_most" else 1) * _unit(parameters.axis_world))
        excess = quantity(beyond_deg[worst], "deg", 3)
        fix = f"Turn {watch.path} {excess} back, about {back}, {at}, so that it stops at {limit}."
        fault = _fault(watch, finding, fix, measure, codes[worst])
        yield replace(fault, interval_s=setting.seconds(start, end))


def _turning(setting: Setting, path: str, drawn: bool) -> Watch:
    watch = Watch.of(setting, path, drawn)
    watch.require_riding()
    return watch


@contextmanager
def _frame_of(watch: Watch) -> Iterator[TurningFrame]:
    setting = watch.setting
    spans = setting.kinematics.spans([watch.mover.chain])
    try:
        yield TurningFrame(watch.mover, spans, setting.context.limits.max_proof_samples)
    except UnclearTurnError as unclear:
        raise MissingEvidenceError(
            "rotation_unclear",
            f"Which way {watch.path} turns at {setting.moment(unclear.code)} cannot be told: it "
            "collapses, steps by half a turn, or spins beyond the budget. Supply rotate keys that "
            "turn it through the move.",
        ) from None


def _fault(watch: Watch, finding: str, fix: str, measure: Measure, code: float) -> Fault:
    setting, mover = watch.setting, watch.mover
    origin = mover.matrices(np.array([code]))[0, 3, :3]
    return Fault(
        watch.path,
        finding,
        fix,
        observed=measure.observed,
        limit=measure.limit,
        unit=measure.unit,
        at_s=float(setting.clock.elapsed_s(code)),
        world_m=vector(origin * setting.meters) if has_units(setting.context) else None,
        authored=authored_motion(setting, [mover.chain], code, mover.prim, _TURNING_OPS),
    )


def _conversion_error_deg(watch: Watch) -> float:
    """How far it may be turned from what the curves of the delivered format say."""
    ops = watch.mover.chain.animated
    return math.degrees(sum(op.curve_error.value for op in ops if op.kind.startswith(_TURNING_OPS)))


def _named(axis: tuple[float, float, float]) -> str:
    return f"({', '.join(map(number, axis))})"


def _unit(direction: tuple[float, float, float]) -> Array:
    unit: Array = np.array(direction) / math.hypot(*direction)
    return unit
