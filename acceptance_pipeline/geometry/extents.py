"""How large what is drawn is, and whether it stands at height 0."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Cause, Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed, unknown, worst
from acceptance_pipeline.contract.quantities import compared, number, quantity
from acceptance_pipeline.contract.units import UNIT_SLIPS
from acceptance_pipeline.geometry.parameters import GroundedParameters, SizeParameters
from acceptance_pipeline.geometry.subjects import (
    ROUNDING,
    at_least_touching,
    clock_of,
    drawn_beneath,
    nothing_drawn,
    title,
)
from acceptance_pipeline.scene.authorship import authored_on_stage, authored_op, up_axis
from acceptance_pipeline.scene.reach import Reach, reach
from acceptance_pipeline.scene.stage import Scene

_AXES = np.eye(3)


class _DrawnBox:
    """The box of what is drawn at one moment. Each side is measured when it is first wanted."""

    def __init__(self, context: CheckContext, path: str, time_s: float) -> None:
        self.scene, self.path, self.time_s = context.scene, path, time_s
        self.surfaces = drawn_beneath(context, path)
        self._code = clock_of(context, self.surfaces).moment_code(time_s)
        self.side = cache(self._side)

    def _side(self, axis: int, sign: int) -> Reach:
        if (found := reach(self.surfaces, self._code, sign * _AXES[axis])) is None:
            raise nothing_drawn(self.path, f" at {quantity(self.time_s, 's')}")
        return found

    @property
    def at_s(self) -> float | None:
        return self.time_s if any(surface.changes for surface in self.surfaces) else None

    @property
    def fields(self) -> dict[str, Any]:
        return {"subjects": len(self.surfaces), "prims": () if self.path == "/" else (self.path,)}

    def length(self, axes: Sequence[int], adjective: str, allowed_m: Sequence[float]) -> "_Length":
        """Of the longest side along these axes."""
        ends = [(self.side(axis, -1), self.side(axis, 1)) for axis in axes]
        least_m = max(low.least_m + high.least_m for low, high in ends)
        low, high = max(ends, key=lambda pair: pair[0].most_m + pair[1].most_m)
        return _Length(least_m, low.most_m + high.most_m, high, adjective, allowed_m)


@dataclass(frozen=True)
class _Length:
    """The true length lies between `least_m` and `most_m`, which differ only for curves."""

    least_m: float
    most_m: float
    end: Reach
    adjective: str
    allowed_m: Sequence[float]

    @property
    def observed_m(self) -> float:
        return (self.least_m + self.most_m) / 2

    def allows(self, length_m: float) -> bool:
        return self.allowed_m[0] * (1 - ROUNDING) <= length_m <= self.allowed_m[1] * (1 + ROUNDING)

    def measure(self, box: _DrawnBox) -> Measure:
        """Against the nearer end of the range."""
        least_m, most_m = self.allowed_m
        if least_m and self.observed_m < (least_m + most_m) / 2:
            return Measure(self.observed_m, least_m, "m", "at_least", None, box.at_s, box.path)
        return Measure(self.observed_m, most_m, "m", "at_most", None, box.at_s, box.path)


def size(context: CheckContext, parameters: SizeParameters) -> Outcome:
    box, lengths = _DrawnBox(context, parameters.path, parameters.time_s), []
    if parameters.height_m:
        lengths.append(box.length([up_axis(context.scene)], "tall", parameters.height_m))
    if parameters.longest_m:
        lengths.append(box.length(range(3), "on its longest side", parameters.longest_m))
    outcomes = [_judge_length(box, length, lengths) for length in lengths]
    faults = tuple(fault for outcome in outcomes for fault in outcome.faults)
    return replace(worst(outcomes), faults=faults)


def grounded(context: CheckContext, parameters: GroundedParameters) -> Outcome:
    box, up = _DrawnBox(context, parameters.path, 0.0), up_axis(context.scene)
    lowest = box.side(up, -1)
    height_m, limit_m = -lowest.most_m + 0.0, parameters.tolerance_m
    allowed_m = at_least_touching(limit_m)
    distance, limit = compared(abs(height_m), limit_m, "m")
    side = "above" if height_m >= 0 else "below"
    reason = (
        f"The lowest point, on {lowest.name}, is {distance} {side} height 0; the limit is {limit}."
    )
    measure = Measure(abs(height_m), limit_m, "m", at_s=box.at_s, subject=lowest.name)
    if max(abs(lowest.least_m), abs(lowest.most_m)) <= allowed_m:
        return passed(reason, measure=measure, **box.fields)
    if lowest.least_m <= allowed_m and lowest.most_m >= -allowed_m:
        return _undecided(lowest.name, "lowest point", box)
    fault = Fault(
        lowest.name,
        reason,
        f"{'Lower' if height_m > 0 else 'Raise'} {_object(box.path)} by {distance}.",
        observed=height_m,
        limit=limit_m,
        unit="m",
        at_s=box.at_s,
        world_m=tuple(lowest.world_m.tolist()),
        direction=tuple((0.0 - np.sign(height_m) * _AXES[up]).tolist()),
        authored=authored_op(box.scene, box.scene.stage.GetPrimAtPath(box.path), "translate"),
    )
    if abs(box.side(3 - up, -1).most_m) <= allowed_m:
        fault = _blame_up_axis(fault, box.scene)
    return failed("off_the_ground", reason, measure=measure, faults=(fault,), **box.fields)


def _judge_length(box: _DrawnBox, length: _Length, lengths: Sequence[_Length]) -> Outcome:
    measure = length.measure(box)
    observed, limit = compared(length.observed_m, measure.limit or 0.0, "m")
    bound = "least" if measure.sense == "at_least" else "most"
    when = "" if box.at_s is None else f" at {quantity(box.at_s, 's')}"
    reason = (
        f"{title(box.path)} is {observed} {length.adjective}{when}; the {bound} allowed is {limit}."
    )
    if length.allows(length.least_m) and length.allows(length.most_m):
        return passed(reason, measure=measure, **box.fields)
    if length.allows(float(np.clip(length.allowed_m[0], length.least_m, length.most_m))):
        return _undecided(length.end.name, "size", box)
    wanted_m = sum(length.allowed_m) / 2 if length.allowed_m[0] else length.allowed_m[1]
    factor = number(wanted_m / length.observed_m, 3) if length.observed_m else None
    scaling = f", as scaling it by {factor} would" if factor else ""
    least, most = compared(length.allowed_m[0], length.allowed_m[1], "m")
    fault = Fault(
        box.path,
        reason,
        f"Make {_object(box.path)} from {least} to {most} {length.adjective}{scaling}.",
        observed=length.observed_m,
        limit=measure.limit,
        unit="m",
        at_s=box.at_s,
        world_m=tuple(length.end.world_m.tolist()),
        authored=authored_op(box.scene, box.scene.stage.GetPrimAtPath(box.path), "scale"),
    )
    faults = (_with_cause(fault, box, length, lengths),)
    return failed("size_out_of_range", reason, measure=measure, faults=faults, **box.fields)


def _with_cause(fault: Fault, box: _DrawnBox, wrong: _Length, lengths: Sequence[_Length]) -> Fault:
    """A wide range lets many factors through, so the miss must be of the factor's own order."""
    nearest_m = min(max(wrong.observed_m, wrong.allowed_m[0]), wrong.allowed_m[1])
    miss = abs(np.log(nearest_m / wrong.observed_m)) if nearest_m and wrong.observed_m else np.inf
    for factor in UNIT_SLIPS:
        is_mended = all(length.allows(factor * length.observed_m) for length in lengths)
        if is_mended and miss > abs(np.log(factor)) / 2:
            meters = box.scene.meters_per_unit()
            fix = (
                f"Set metersPerUnit to {number(meters * factor)}, not {number(meters)}, or export "
                f"at {number(factor, 3)} times the scale."
            )
            authored = authored_on_stage(box.scene, "metersPerUnit")
            return replace(fault, cause=Cause.UNITS, fix=fix, authored=authored)
    others = [length for length in lengths if length is not wrong]
    if wrong.adjective == "tall" and miss > 0.2:
        turned = box.length([3 - up_axis(box.scene)], "tall", wrong.allowed_m)
        if all(length.allows(length.observed_m) for length in (turned, *others)):
            return _blame_up_axis(fault, box.scene)
    return fault


def _blame_up_axis(fault: Fault, scene: Scene) -> Fault:
    stated, modelled = "XYZ"[up_axis(scene)], "XYZ"[3 - up_axis(scene)]
    fix = (
        f"It fits if {modelled} is up, but upAxis is {stated}: set upAxis to {modelled}, or turn "
        "the asset upright."
    )
    return replace(fault, cause=Cause.UP_AXIS, fix=fix, authored=authored_on_stage(scene, "upAxis"))


def _undecided(name: str, what: str, box: _DrawnBox) -> Outcome:
    reason = (
        f"The {what} depends on curved geometry, such as {name}, that is not measured closely "
        "enough to decide. Supply it as a plain mesh."
    )
    return unknown("within_margin", reason, **box.fields)


def _object(path: str) -> str:
    return "the whole asset" if path == "/" else path
