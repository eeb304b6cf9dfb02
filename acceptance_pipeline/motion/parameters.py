"""The parameters of the motion and clearance checks."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from acceptance_pipeline.contract.parameters import (
    Direction,
    Interval,
    NonNegative,
    Parameters,
    Positive,
    PrimOrStage,
    PrimPath,
    Vec3,
)
from acceptance_pipeline.contract.waypoints import PathParameters

Watched = Annotated[PrimPath, Field(description="The prim or bone to watch.")]
LocalPoint = Annotated[Vec3, Field(description="A point in the prim's own axes and stage units.")]
LocalPointInMetres = Annotated[
    Vec3 | None,
    Field(description="Or along those axes in metres, whatever the units and the prim's scale."),
]
Drawn = Annotated[bool, Field(description="UNKNOWN unless something is drawn beneath the prim.")]
TurnAxis = Annotated[Direction, Field(description="The axis; right-handed turns are positive.")]
OptionalWindow = Annotated[
    Interval | None, Field(description="From and to, in elapsed seconds; else the whole range.")
]
Margin = Annotated[
    Positive, Field(description="A value this near to the limit is neither a pass nor a failure.")
]
AxisTolerance = Annotated[NonNegative, Field(description="The error allowed on each axis.")]
AngleTolerance = Annotated[NonNegative, Field(description="The angle allowed either way.")]
Minimum = Annotated[Positive, Field(description="The least distance allowed.")]
Body = Annotated[PrimPath, Field(description="A prim, which stands for all geometry beneath it.")]
Representation = Annotated[
    Literal["surfaces", "closed-solids"],
    Field(description="With `closed-solids`, a part inside another is at distance zero."),
]
Approximation = Annotated[
    Positive | None,
    Field(description="Round shapes become triangles to within this; else 1 mm, finer if needed."),
]
IgnoredBudget = Annotated[int | None, Field(ge=1, description="Accepted and ignored.")]

ORIGIN = (0.0, 0.0, 0.0)
MARGIN_M = 1e-9


class ClockParameters(Parameters):
    duration_s: NonNegative = Field(description="How long the time range must last.")
    tolerance_s: NonNegative = Field(description="The error allowed either way.")
    time_codes_per_second: Positive | None = Field(
        default=None, description="The rate that the scene must have, exactly."
    )


class TimeCodeSample(Parameters):
    time_code: float
    world_origin_m: Vec3


class TimedSample(Parameters):
    elapsed_s: NonNegative
    world_origin_m: Vec3


class PrimParameters(Parameters):
    path: Watched
    drawn: Drawn = False


class TimeCodePositions(PrimParameters):
    tolerance_m: AxisTolerance
    samples: tuple[TimeCodeSample, ...] = Field(
        min_length=1, max_length=1000, description="Rows of `{time_code, world_origin_m}`."
    )


class TimedPositions(PrimParameters):
    tolerance_m: AxisTolerance
    samples: tuple[TimedSample, ...] = Field(
        min_length=1, max_length=1000, description="Rows of `{elapsed_s, world_origin_m}`."
    )


class Anchor(PrimParameters):
    local_point: LocalPoint = ORIGIN
    local_point_m: LocalPointInMetres = None

    @model_validator(mode="after")
    def _one_point(self) -> Self:
        if self.local_point_m is not None and any(self.local_point):
            raise ValueError("give local_point or local_point_m, not both")
        return self

    @property
    def names_a_point(self) -> bool:
        return self.local_point_m is not None or "local_point" in self.model_fields_set

    @property
    def is_off_origin(self) -> bool:
        return any(self.local_point_m or self.local_point)


class AnchorPair(Parameters):
    a: Anchor = Field(description="One point: `{path, local_point}` or `{path, local_point_m}`.")
    b: Anchor = Field(description="The point that it must stay with.")
    interval_s: OptionalWindow = None
    drawn: Drawn = False


class GapParameters(AnchorPair):
    max_gap_m: NonNegative = Field(description="The straight-line gap allowed.")


class SampledGapParameters(GapParameters):
    segments: int = Field(ge=1, le=2048, description="Even steps across the interval.")
    schedule: Literal["uniform", "keys-and-midpoints"] = Field(
        description="`keys-and-midpoints` adds every key, then the middle of each step."
    )


class ConnectionParameters(GapParameters):
    numeric_margin_m: Margin = MARGIN_M


class FollowsParameters(PathParameters, Anchor):
    tolerance_m: NonNegative = Field(description="The error allowed at any moment.")
    metric: Literal["distance", "per_axis"] = Field(
        default="distance", description="Straight-line distance, or the worst single axis."
    )


class SpeedParameters(Anchor):
    interval_s: OptionalWindow = None
    max_m_s: NonNegative = Field(description="The top speed allowed.")


class LoopParameters(Anchor):
    tolerance_m: NonNegative = Field(description="The gap allowed between end and start.")
    tolerance_m_s: NonNegative = Field(description="The difference allowed in velocity.")


class ActiveParameters(Anchor):
    duration_s: NonNegative = Field(description="The time from first to last movement.")
    tolerance_s: NonNegative = Field(description="The error allowed either way.")


class OrientationSample(Parameters):
    elapsed_s: NonNegative
    axis_world: Direction
    angle_deg: float


class OrientationParameters(PrimParameters):
    samples: tuple[OrientationSample, ...] = Field(
        min_length=1, description="Rows of `{elapsed_s, axis_world, angle_deg}`, right-handed."
    )
    tolerance_deg: AngleTolerance


class TurnsParameters(PrimParameters):
    axis_world: TurnAxis
    interval_s: OptionalWindow = None
    turns: float = Field(description="The signed number of turns.")
    tolerance_deg: AngleTolerance


class RangeParameters(PrimParameters):
    axis_world: TurnAxis
    range_deg: tuple[float, float] = Field(
        description="The least and the most that it may have turned since the interval began."
    )
    interval_s: OptionalWindow = None

    @model_validator(mode="after")
    def _least_first(self) -> Self:
        if self.range_deg[0] > self.range_deg[1]:
            raise ValueError("range_deg must give the least first, and then the most")
        return self


class WrapParameters(Parameters):
    path: PrimOrStage | None = Field(
        default=None, description="The prim to look at and beneath; else the whole stage."
    )


class ClearanceParameters(Parameters):
    a: Body
    b: Body
    representation: Representation
    minimum_m: Minimum
    numeric_margin_m: Margin = MARGIN_M
    approximation_m: Approximation = None
    max_triangle_pairs: IgnoredBudget = None


class DistanceParameters(ClearanceParameters):
    time_s: NonNegative = Field(description="The moment, in elapsed seconds.")


class SweepParameters(ClearanceParameters):
    interval_s: OptionalWindow = None
    max_evaluations: int | None = Field(
        default=None,
        ge=1,
        description="Distance queries allowed, beyond those at keys; else `max_clearance_queries`.",
    )
    minimum_interval_s: Positive = Field(
        default=1e-9, description="Time is not divided more finely than this."
    )


class AllPairsParameters(Parameters):
    root: PrimOrStage = Field(description="Every piece of geometry beneath it is a part.")
    minimum_m: Minimum
    interval_s: OptionalWindow = None
    ignore_pairs: tuple[tuple[str, str], ...] = Field(
        default=(), description="Pairs of globs on a part's path or an ancestor's, in any order."
    )
