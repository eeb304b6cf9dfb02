"""What a scene authors about time: its rate, its range and its keys."""

import math

from pxr import Sdf, Usd

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import number


def authored_rate(layer: Sdf.Layer) -> tuple[str, float] | None:
    """The field that sets a layer's rate, and its value."""
    if layer.HasTimeCodesPerSecond():
        return "timeCodesPerSecond", layer.timeCodesPerSecond
    if layer.HasFramesPerSecond():
        return "framesPerSecond", layer.framesPerSecond
    return None


def authored_range(stage: Usd.Stage) -> tuple[float, float]:
    """The first and last time code. As in OpenUSD, `startFrame` and `endFrame` count too."""
    if not stage.HasAuthoredTimeCodeRange():
        raise MissingEvidenceError(
            "range_absent",
            "The root layer has no time range. Author startTimeCode and endTimeCode."
            + describe_key_span(stage),
        )
    start, end = stage.GetStartTimeCode(), stage.GetEndTimeCode()
    if not (math.isfinite(start) and math.isfinite(end) and start <= end):
        raise MissingEvidenceError(
            "range_invalid",
            f"The time range runs from {number(start)} to {number(end)}. Author a finite "
            "endTimeCode that is not before startTimeCode." + describe_key_span(stage),
        )
    return start, end


def attribute_key_codes(attribute: Usd.Attribute) -> list[float]:
    """The time codes of an attribute's samples or, failing those, of its spline's knots."""
    codes: list[float] = attribute.GetTimeSamples()
    if not codes and attribute.HasSpline():
        return sorted(attribute.GetSpline().GetKnots().keys())
    return codes


def describe_key_span(stage: Usd.Stage) -> str:
    """A sentence on where the transform keys lie, or nothing. Rates must be known to be usable."""
    codes: list[float] = []
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        for attribute in prim.GetAuthoredPropertiesInNamespace("xformOp"):
            if isinstance(attribute, Usd.Attribute):
                keys = attribute_key_codes(attribute)
                codes += keys[:1] + keys[-1:]
    if not codes:
        return ""
    return f" Its keys span time codes {number(min(codes))} to {number(max(codes))}."
