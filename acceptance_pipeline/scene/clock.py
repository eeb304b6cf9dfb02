"""From time codes to elapsed seconds."""

import math
from dataclasses import dataclass

from pxr import Sdf, Usd

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import number


@dataclass(frozen=True)
class Clock:
    """Elapsed second s is the time code `start_code + s * codes_per_s`."""

    start_code: float
    end_code: float
    codes_per_s: float

    @property
    def duration_s(self) -> float:
        return self.elapsed_s(self.end_code)

    def elapsed_s(self, time_code: float) -> float:
        return (time_code - self.start_code) / self.codes_per_s

    def time_code(self, elapsed_s: float) -> float:
        """The time code of a moment, which must lie in the range, give or take two ULPs."""
        code = self.start_code + elapsed_s * self.codes_per_s
        slack = 2 * math.ulp(max(abs(self.start_code), abs(self.end_code)))
        if not self.start_code - slack <= code <= self.end_code + slack:
            raise MissingEvidenceError(
                "time_outside_range",
                f"{number(elapsed_s, 12)} s lies outside the scene's range, which lasts "
                f"{number(self.duration_s, 12)} s. Supply a range that covers it.",
            )
        return min(max(code, self.start_code), self.end_code)


def authored_rate(layer: Sdf.Layer) -> tuple[str, float] | None:
    """The field that sets a layer's rate, and its value."""
    if layer.HasTimeCodesPerSecond():
        return "timeCodesPerSecond", layer.timeCodesPerSecond
    if layer.HasFramesPerSecond():
        return "framesPerSecond", layer.framesPerSecond
    return None


def authored_range(stage: Usd.Stage) -> tuple[float, float]:
    """The first and last time code."""
    layer = stage.GetRootLayer()
    if not (layer.HasStartTimeCode() and layer.HasEndTimeCode()):
        raise MissingEvidenceError(
            "range_missing",
            "The root layer has no time range. Author startTimeCode and endTimeCode."
            + describe_key_span(stage),
        )
    start, end = layer.startTimeCode, layer.endTimeCode
    if not (math.isfinite(start) and math.isfinite(end) and start <= end):
        raise MissingEvidenceError(
            "range_invalid",
            f"The time range runs from {number(start)} to {number(end)}. Author a finite "
            "endTimeCode that is not before startTimeCode." + describe_key_span(stage),
        )
    return start, end


def describe_key_span(stage: Usd.Stage) -> str:
    """A sentence on where the transform keys lie, or nothing. Rates must be known to be usable."""
    codes: list[float] = []
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        for attribute in prim.GetAuthoredPropertiesInNamespace("xformOp"):
            if not isinstance(attribute, Usd.Attribute):
                continue
            keys = attribute.GetTimeSamples()
            if not keys and attribute.HasSpline():
                keys = sorted(attribute.GetSpline().GetKnots().keys())
            codes += keys[:1] + keys[-1:]
    if not codes:
        return ""
    return f" Its keys span time codes {number(min(codes))} to {number(max(codes))}."
