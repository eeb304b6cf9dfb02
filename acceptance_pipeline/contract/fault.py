"""One fault of a delivery, as data that a person or an agent can repair from."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

MOST_FAULTS = 50


class Cause(StrEnum):
    """Named only when undoing it makes the check pass, or when the run itself shows it."""

    EULER_WRAP = "euler_wrap"
    CLOCK_RATE = "clock_rate"
    UNITS = "units"
    UP_AXIS = "up_axis"
    RENAMED = "renamed"
    CONSTANT_OFFSET = "constant_offset"
    RADIANS_FOR_DEGREES = "radians_for_degrees"
    EFFORT_SATURATED = "effort_saturated"
    BLOCKED = "blocked"


@dataclass(frozen=True)
class Authored:
    """Where a value is written: a delivered file, and the property's path in it."""

    file: str
    property: str


@dataclass(frozen=True)
class Fault:
    """`subject` is the prim, bone, file or cue, and `other` the one that it meets.

    `finding` says in one sentence what is wrong, and `fix` what the producer should do about it.
    `observed` keeps its sign. `frame` is the producer's own number for the moment `at_s`,
    and `timecode` a film's.
    `direction` is the unit vector along which the subject should move from `world_m`.
    `variant` names the option that `variants: all` had selected.
    """

    subject: str
    finding: str
    fix: str
    other: str | None = None
    observed: float | None = None
    limit: float | None = None
    unit: str | None = None
    at_s: float | None = None
    frame: int | float | None = None
    interval_s: tuple[float, float] | None = None
    world_m: tuple[float, ...] | None = None
    direction: tuple[float, ...] | None = None
    authored: Authored | None = None
    cause: Cause | None = None
    timecode: str | None = None
    variant: str | None = None


def finding_and_fix(reason: str, usual_fix: str) -> tuple[str, str]:
    """A refusal's last sentence says what to do, unless it is the only one."""
    finding, _, fix = reason.rpartition(". ")
    return (f"{finding}.", fix) if finding else (reason, usual_fix)


def first_faults(faults: Iterable[Fault]) -> tuple[Fault, ...]:
    """As many as the evidence keeps. Give the worst first."""
    return tuple(islice(faults, MOST_FAULTS))
