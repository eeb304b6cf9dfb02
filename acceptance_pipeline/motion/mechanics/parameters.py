"""The parameters of the checks on a machine's parts."""

import math
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from acceptance_pipeline.contract.parameters import (
    AttributePath,
    FreeVec3,
    NonNegative,
    Parameters,
    Positive,
    Vec3,
)
from acceptance_pipeline.motion.parameters import (
    Anchor,
    AnchorPair,
    AxisTolerance,
    Body,
    Drawn,
    OptionalWindow,
    PrimParameters,
)


def _unit_length(vector: Vec3) -> Vec3:
    if abs(math.hypot(*vector) - 1) > 1e-9:
        raise ValueError("the axis must have length 1, to within 1e-9")
    return vector


UnitAxis = Annotated[
    Vec3, AfterValidator(_unit_length), Field(description="The axis, of length 1.")
]
OptionalMargin = Annotated[
    Positive | None,
    Field(
        description="A value this near to a limit is neither a pass nor a failure. Without it, a "
        "limit that is met to within the keys' rounding passes."
    ),
]


class SlidingParameters(AnchorPair):
    a: Anchor = Field(description="The guide's point: `{path, local_point}`.")
    b: Anchor = Field(description="The slider's point.")
    axis_world: UnitAxis
    max_lateral_m: Positive = Field(description="How far `b` may be from the axis through `a`.")
    minimum_travel_m: float = Field(description="The least of `b` − `a` along the axis, signed.")
    maximum_travel_m: float = Field(description="The most. The slider need not reach either.")
    numeric_margin_m: OptionalMargin = None

    @model_validator(mode="after")
    def _least_first(self) -> Self:
        if self.minimum_travel_m > self.maximum_travel_m:
            raise ValueError("minimum_travel_m must not be more than maximum_travel_m")
        return self


class EngagementParameters(Parameters):
    a: Body
    b: Body
    axis_world: UnitAxis
    minimum_overlap_m: Positive = Field(description="The least length that they must share.")
    interval_s: OptionalWindow = None
    numeric_margin_m: OptionalMargin = None


class DisplacementParameters(PrimParameters):
    start_s: NonNegative = Field(description="The first moment, in elapsed seconds.")
    end_s: NonNegative = Field(description="The second moment.")
    delta_m: FreeVec3 = Field(description="How far it must have moved; null frees an axis.")
    tolerance_m: AxisTolerance

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.end_s < self.start_s:
            raise ValueError("end_s must not come before start_s")
        if all(value is None for value in self.delta_m):
            raise ValueError("delta_m must give at least one axis")
        return self


class RateParameters(Parameters):
    attribute: AttributePath = Field(description="A `rotateX`, `rotateY` or `rotateZ` op.")
    expected_rpm: float = Field(description="Signed turns a minute, about the op's own axis.")
    tolerance_rpm: NonNegative = Field(description="The error allowed either way.")
    interval_s: OptionalWindow = None
    drawn: Drawn = False
