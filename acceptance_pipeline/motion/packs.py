"""The declarations of this package's checks."""

from dataclasses import replace

from acceptance_pipeline.contract.declaration import Aspect, Check, Pack, Stage
from acceptance_pipeline.contract.parameters import Parameters
from acceptance_pipeline.motion import parameters
from acceptance_pipeline.motion.clearance.zone_parameters import ZoneParameters
from acceptance_pipeline.motion.mechanics import parameters as mechanics


def _check(
    name: str,
    model: type[Parameters],
    run: str,
    proves: str,
    does_not_prove: str,
    reads: tuple[Aspect, ...] = (Aspect.ANIMATION,),
) -> Check:
    run = f"acceptance_pipeline.motion.{run}"
    return Check(name, Stage.MOTION, model, proves, does_not_prove, run, reads=reads)


_TIME_CODE_POSITIONS = _check(
    "positions",
    parameters.TimeCodePositions,
    "sampled:positions_by_time_code",
    "The prim's origin is in place at each listed time code.",
    "It does not show where it is between those time codes, how it is turned, or how many "
    "seconds they take.",
)
_CLOCK = _check(
    "clock",
    parameters.ClockParameters,
    "sampled:clock",
    "The authored time range lasts that long at the authored rate.",
    "It does not show that anything moves, or that the movement fills the range.",
    reads=(),
)
_TIMED_POSITIONS = _check(
    "positions",
    parameters.TimedPositions,
    "sampled:positions_by_second",
    "The prim's origin is in place at each listed moment.",
    "It does not show where it is between those moments, or how it is turned.",
)
_SAMPLED_GAP = _check(
    "distance",
    parameters.SampledGapParameters,
    "sampled:gap",
    "Two points are together at each sampled moment.",
    "It does not show that they stay together between the samples.",
)
_ACTIVE = _check(
    "active",
    parameters.ActiveParameters,
    "active:active",
    "The time from the first movement of the point, or of any drawn vertex, to the last is right.",
    "It does not show that it keeps moving in between, or where it goes.",
)
_CONNECTION = _check(
    "connection",
    parameters.ConnectionParameters,
    "gaps:connection",
    "Two points stay together at every moment of the interval, rotation included.",
    "It does not show that either of them moves, or that a real joint would hold.",
)
_FOLLOWS = _check(
    "follows",
    parameters.FollowsParameters,
    "gaps:follows",
    "The point is on the required path at every moment from the first waypoint to the last.",
    "It does not show how the prim is turned about that point, or that forces would move it so.",
)
_SPEED = _check(
    "speed",
    parameters.SpeedParameters,
    "speed:speed",
    "The point is never faster than the limit, and never jumps.",
    "It does not show that it moves at all, how hard it accelerates, or how fast other points "
    "of the prim go.",
)
_LOOPS = _check(
    "loops",
    parameters.LoopParameters,
    "loops:loops",
    "The point ends the range with the position and velocity that it started with.",
    "It does not show that it moves at all, or that its rotation about that point loops too.",
)
_ORIENTATIONS = _check(
    "orientations",
    parameters.OrientationParameters,
    "rotation:orientations",
    "The prim is turned as required at each listed moment.",
    "It does not show how it turns between those moments, whole turns included, or where it is.",
)
_TURNS = _check(
    "turns",
    parameters.TurnsParameters,
    "rotation:turns",
    "The rotation about the axis adds up to the required turns, counted between keys too.",
    "It does not show that the rate is steady, or that it never turns back on the way.",
)
_RANGE = _check(
    "range",
    parameters.RangeParameters,
    "rotation:rotation_range",
    "The rotation about the axis, counted from the start, stays in the range at every moment.",
    "It does not show that it turns at all, or how it turns about any other axis.",
)
_WRAPS = _check(
    "wraps",
    parameters.WrapParameters,
    "wraps:wraps",
    "No prim goes the long way round between two nearby keys whose poses are close.",
    "It does not show that any rotation is the one that was meant.",
    reads=(),
)
_DISTANCE = _check(
    "distance",
    parameters.DistanceParameters,
    "clearance.checks:distance",
    "The two bodies are at least that far apart at one moment.",
    "It does not show that they are apart at any other moment.",
    reads=(),
)
_SWEEP = _check(
    "sweep",
    parameters.SweepParameters,
    "clearance.checks:sweep",
    "The two bodies keep their distance at every moment of the interval, rotation included.",
    "It does not show that either is clear of anything else, or that real parts would not flex.",
)
_ALL_PAIRS = _check(
    "all_pairs",
    parameters.AllPairsParameters,
    "clearance.checks:all_pairs",
    "Parts that move relative to each other keep their distance at every moment.",
    "It does not show that parts which move as one, or ignored pairs, are apart, or that a part "
    "is clear of itself. An open mesh has no inside.",
)
_CLEAR_ZONE = _check(
    "clear_zone",
    ZoneParameters,
    "clearance.zone:clear_zone",
    "None of the selected geometry, hidden or not, is in the box at one moment.",
    "It does not show that the box is clear at any other moment, or of what is not selected.",
    reads=(),
)
_ATTACHMENT = replace(
    _CONNECTION, name="attachment", run="acceptance_pipeline.motion.mechanics.joints:attachment"
)
_SLIDING = _check(
    "sliding",
    mechanics.SlidingParameters,
    "mechanics.joints:sliding",
    "The slider's point stays near the axis and within its travel at every moment of the "
    "interval, rotation included.",
    "It does not show that it moves at all, that it keeps from turning, or that a real guide "
    "would hold it.",
)
_ENGAGEMENT = _check(
    "engagement",
    mechanics.EngagementParameters,
    "mechanics.engagement:engagement",
    "From end to end along the axis, what the two prims draw overlaps by that much at every "
    "moment of the interval, rotation included.",
    "It does not show that they are in line, that they touch, or that a mesh is in one piece. "
    "Gaps between the parts of one prim are looked for only at frames and keys.",
)
_RELATIVE_MOTION = _check(
    "relative_motion",
    mechanics.DisplacementParameters,
    "mechanics.displacement:relative_motion",
    "The prim's origin has moved that far from the first moment to the second.",
    "It does not show where it starts, or where it is between those moments.",
)
_ROTATION_RATE = _check(
    "rotation_rate",
    mechanics.RateParameters,
    "mechanics.rate:rotation_rate",
    "The op turns at that rate at every moment of the interval.",
    "It does not show where its axis points in the world, or the turning of the prims above it.",
)

PACKS: tuple[Pack, ...] = (
    Pack("motion", ("1.0.0", "1.1.0"), (_TIME_CODE_POSITIONS,)),
    Pack("motion.timing", ("1.0.0", "1.1.0"), (_CLOCK, _TIMED_POSITIONS, _ACTIVE)),
    Pack("motion.connection", ("0.1.0",), (_SAMPLED_GAP,)),
    Pack("motion.continuous", ("1.0.0", "1.0.1"), (_CONNECTION,)),
    Pack("motion.path", ("1.0.0",), (_FOLLOWS, _SPEED, _LOOPS)),
    Pack("motion.pose", ("1.0.0",), (_ORIENTATIONS, _TURNS, _RANGE)),
    Pack("motion.keys", ("1.0.0",), (_WRAPS,)),
    Pack(
        "geometry.clearance",
        ("1.0.0", "1.0.1", "1.1.0"),
        (_DISTANCE, _SWEEP, _ALL_PAIRS, _CLEAR_ZONE),
    ),
    Pack("mechanical.relationships", ("1.0.0",), (_ATTACHMENT, _SLIDING, _ENGAGEMENT)),
    Pack("brief.measurements", ("1.4.0",), (_RELATIVE_MOTION, _ROTATION_RATE)),
)
