"""What a good scene does, as plain data. A worker measures it; the audit and the draft read it."""

from dataclasses import dataclass

from acceptance_pipeline.contract.parameters import Vec3
from acceptance_pipeline.scene.clock import Clock

MEASURE = "acceptance_pipeline.authoring.summary.measurement:summary_of"

Moment = tuple[float, Vec3]
"""Elapsed seconds, and a world position in metres."""


@dataclass(frozen=True)
class Orientation:
    elapsed_s: float
    axis_world: Vec3
    angle_deg: float


@dataclass(frozen=True)
class Angle:
    """An animated Euler angle. `steps_s` are the spans between keys over which it changes."""

    attribute: str
    steps_s: tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Part:
    """A prim whose own transform moves it.

    `tip` is a local point away from the origin, in stage units. The two paths stay well within
    `tolerance_m` of the motion, and are empty if that takes too many waypoints. `sideways` is a
    world direction across the travel.
    """

    path: str
    travel_m: float
    reach_m: float
    tolerance_m: float
    turns: bool
    tip: Vec3
    sideways: Vec3
    origin_path: tuple[Moment, ...]
    tip_path: tuple[Moment, ...]
    checkpoints: tuple[Moment, ...]
    orientations: tuple[Orientation, ...]
    angle: Angle | None


@dataclass(frozen=True)
class Solid:
    """The largest piece of geometry that stands still, and the size of its world box."""

    path: str
    size_m: Vec3


@dataclass(frozen=True)
class PhysicalValue:
    """An authored value that a simulation reads, in stage units."""

    attribute: str
    value: float

    @property
    def name(self) -> str:
        return self.attribute.rpartition(":")[2]


@dataclass(frozen=True)
class SceneSummary:
    """Without a usable clock or units, `lacks` says what to author and there are no `parts`.

    `parts` may be fewer than `moving_prims`. `engine_attribute` is a simulator's own setting, if
    the scene has one: we do not know the units of those.
    """

    clock: Clock | None
    meters_per_unit: float | None
    lacks: tuple[str, ...]
    moving_prims: int
    parts: tuple[Part, ...]
    solid: Solid | None
    physical_values: tuple[PhysicalValue, ...]
    engine_attribute: str | None
