"""The declarations of this package's checks."""

from acceptance_pipeline.contract.declaration import Aspect, Check, Pack, Stage
from acceptance_pipeline.contract.parameters import Parameters
from acceptance_pipeline.motion import parameters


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
    "Where it is between those time codes, how it is turned, or how many seconds they take.",
)
_CLOCK = _check(
    "clock",
    parameters.ClockParameters,
    "sampled:clock",
    "The authored time range lasts that long at the authored rate.",
    "That anything moves, or that the movement fills the range.",
    reads=(),
)
_TIMED_POSITIONS = _check(
    "positions",
    parameters.TimedPositions,
    "sampled:positions_by_second",
    "The prim's origin is in place at each listed moment.",
    "Where it is between those moments, or how it is turned.",
)
_SAMPLED_GAP = _check(
    "distance",
    parameters.SampledGapParameters,
    "sampled:gap",
    "Two points are together at each sampled moment.",
    "That they stay together between the samples.",
)

PACKS: tuple[Pack, ...] = (
    Pack("motion", ("1.0.0", "1.1.0"), (_TIME_CODE_POSITIONS,)),
    Pack("motion.timing", ("1.0.0", "1.1.0"), (_CLOCK, _TIMED_POSITIONS)),
    Pack("motion.connection", ("0.1.0",), (_SAMPLED_GAP,)),
)
