"""The parameters of the motion and clearance checks."""

from typing import Annotated, Literal

from pydantic import Field

from acceptance_pipeline.contract.parameters import (
    Direction,
    Interval,
    NonNegative,
    Parameters,
    Positive,
    PrimPath,
    Vec3,
)
from acceptance_pipeline.contract.waypoints import PathParameters

Watched = Annotated[PrimPath, Field(description="The prim to watch.")]
LocalPoint = Annotated[Vec3, Field(description="A point in the prim's own axes and stage units.")]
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


class TimeCodePositions(Parameters):
    path: Watched
    tolerance_m: AxisTolerance
    samples: tuple[TimeCodeSample, ...] = Field(
        min_length=1, max_length=1000, description="Rows of `{time_code, world_origin_m}`."
    )


class TimedPositions(Parameters):
    path: Watched
    tolerance_m: AxisTolerance
    samples: tuple[TimedSample, ...] = Field(
        min_length=1, max_length=1000, description="Rows of `{elapsed_s, world_origin_m}`."
    )


class Anchor(Parameters):
    path: PrimPath
    local_point: LocalPoint = ORIGIN


class GapParameters(Parameters):
    a: Anchor = Field(description="One point: `{path, local_point}`, in stage units.")
    b: Anchor = Field(description="The point that it must stay with.")
    interval_s: OptionalWindow = None
    max_gap_m: NonNegative = Field(description="The straight-line gap allowed.")


class SampledGapParameters(GapParameters):
    segments: int = Field(ge=1, le=2048, description="Even steps across the interval.")
    schedule: Literal["uniform", "keys-and-midpoints"] = Field(
        description="`keys-and-midpoints` adds every key, then the middle of each step."
    )


class ConnectionParameters(GapParameters):
    numeric_margin_m: Margin = MARGIN_M


class PointParameters(Parameters):
    path: Watched
    local_point: LocalPoint = ORIGIN


class FollowsParameters(PathParameters, PointParameters):
    tolerance_m: NonNegative = Field(description="The error allowed at any moment.")
    metric: Literal["distance", "per_axis"] = Field(
        default="distance", description="Straight-line distance, or the worst single axis."
    )


class SpeedParameters(PointParameters):
    interval_s: OptionalWindow = None
    max_m_s: NonNegative = Field(description="The top speed allowed.")


class LoopParameters(PointParameters):
    tolerance_m: NonNegative = Field(description="The gap allowed between end and start.")
    tolerance_m_s: NonNegative = Field(description="The difference allowed in velocity.")


class ActiveParameters(PointParameters):
    duration_s: NonNegative = Field(description="The time from first to last movement.")
    tolerance_s: NonNegative = Field(description="The error allowed either way.")


class OrientationSample(Parameters):
    elapsed_s: NonNegative
    axis_world: Direction
    angle_deg: float


class OrientationParameters(Parameters):
    path: Watched
    samples: tuple[OrientationSample, ...] = Field(
        min_length=1, description="Rows of `{elapsed_s, axis_world, angle_deg}`, right-handed."
    )
    tolerance_deg: AngleTolerance


class TurnsParameters(Parameters):
    path: Watched
    axis_world: Direction = Field(description="The axis; right-handed turns are positive.")
    interval_s: OptionalWindow = None
    turns: float = Field(description="The signed number of turns.")
    tolerance_deg: AngleTolerance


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
    root: PrimPath = Field(description="Every piece of geometry beneath it is a part.")
    minimum_m: Minimum
    interval_s: OptionalWindow = None
    ignore_pairs: tuple[tuple[str, str], ...] = Field(
        default=(), description="Pairs of globs on a part's path or an ancestor's, in any order."
    )
