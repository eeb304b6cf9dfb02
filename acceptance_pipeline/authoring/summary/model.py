"""What a good scene does, as plain data. A worker measures it; the audit and the draft read it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from acceptance_pipeline.contract.parameters import Vec3
from acceptance_pipeline.scene.clock import Clock

MEASURE = "acceptance_pipeline.authoring.summary.measurement:summary_of"

Moment = tuple[float, Vec3]
"""Elapsed seconds, and a world position in metres."""
Corners = tuple[Vec3, Vec3]
"""The lowest and the highest corner of a box in world axes."""


def vec3(values: Iterable[float]) -> Vec3:
    x, y, z = map(float, values)
    return x, y, z


def round_tolerance(value: float) -> float:
    """Down to 1, 2 or 5 times a power of ten."""
    mantissa, exponent = f"{value:.6e}".split("e")
    return float(f"{max(step for step in (1, 2, 5) if step <= float(mantissa))}e{exponent}")


def lies_beneath(path: str, ancestor: str) -> bool:
    """Or is that prim itself."""
    return f"{path}/".startswith(f"{ancestor.rstrip('/')}/")


@dataclass(frozen=True)
class WrappedSpan:
    """A span in which a prim spins the long way round by mistake."""

    path: str
    interval_s: tuple[float, float]


@dataclass(frozen=True)
class Swing:
    """A turn about one fixed axis: the least and the most that it has turned, and where it ends."""

    axis_world: Vec3
    is_about_up: bool
    range_deg: tuple[float, float]
    final_deg: float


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

    `tip` is a local point away from the origin, in stage units, and `tip_m` the same in metres
    unless the prim's scale changes. The two paths stay well within `tolerance_m` of the motion.
    They are empty if that takes too many waypoints, or if the part `wraps`. `sideways` is a world
    direction across the travel.
    """

    path: str
    travel_m: float
    reach_m: float
    tolerance_m: float
    turns: bool
    tip: Vec3
    tip_m: Vec3 | None
    is_drawn: bool
    wraps: bool
    swing: Swing | None
    sideways: Vec3
    origin_path: tuple[Moment, ...]
    tip_path: tuple[Moment, ...]
    checkpoints: tuple[Moment, ...]
    orientations: tuple[Orientation, ...]
    angle: Angle | None


@dataclass(frozen=True)
class BonePath:
    """Where a skeleton's first bone goes."""

    path: str
    tolerance_m: float
    moments: tuple[Moment, ...]


@dataclass(frozen=True)
class Foot:
    """The joint that carries a character's lowest point, and the prims that pose it."""

    skeleton: str
    animation: str
    joint: str


@dataclass(frozen=True)
class Item:
    """Something drawn that a person would name: a door, a floor, a character.

    `box_m` holds it at the start, and `swept_m` at a few moments throughout. `up` is the index of
    the up axis. `pieces` are its shapes, the smallest first.
    """

    path: str
    box_m: Corners
    swept_m: Corners
    up: int
    triangles: int
    changes: bool
    deforms: bool
    pieces: tuple[str, ...]
    closed_mesh: str | None
    foot: Foot | None
    root_bone: str | None

    @property
    def name(self) -> str:
        return "the scene" if self.path == "/" else self.path

    @property
    def size_m(self) -> Vec3:
        return vec3(high - low for low, high in zip(*self.box_m, strict=True))

    @property
    def tolerance_m(self) -> float:
        """About a hundredth of its length."""
        return round_tolerance(max(*self.size_m, 1e-4) / 100)

    def overlaps(self, path: str) -> bool:
        """Whether that prim is part of it, or it of that prim."""
        return lies_beneath(path, self.path) or lies_beneath(self.path, path)

    def gap_m(self, other: "Item") -> float:
        """Between the boxes that the two sweep through, along the axis that parts them most."""
        (low, high), (other_low, other_high) = self.swept_m, other.swept_m
        axes = range(3)
        return max(max(low[axis] - other_high[axis], other_low[axis] - high[axis]) for axis in axes)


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

    `parts` may be fewer than `moving`, and `items` than `item_count`. `whole` is all that is
    drawn. `selectors` name some of these prims so that another export still fits.
    `engine_attribute` is a simulator's own setting, if the scene has one: we do not know the units
    of those.
    """

    clock: Clock | None
    meters_per_unit: float | None
    lacks: tuple[str, ...]
    moving: tuple[str, ...]
    parts: tuple[Part, ...]
    whole: Item | None
    items: tuple[Item, ...]
    item_count: int
    bone_paths: tuple[BonePath, ...]
    cameras: tuple[str, ...]
    selectors: Mapping[str, Any]
    is_robot: bool
    first_body: str | None
    physical_values: tuple[PhysicalValue, ...]
    engine_attribute: str | None

    def assemblies(self) -> list[Item]:
        """What should hold together: items of several shapes, and a scene that stands still."""
        is_one_asset = self.whole and not self.whole.changes and self.item_count > 1
        whole = [self.whole] if self.whole and is_one_asset and not self.first_body else []
        return whole + [item for item in self.items if len(item.pieces) > 1 and not item.deforms]

    def neighbours(self) -> list[tuple[Item, Item]]:
        """Each item that moves, with each other that it comes near. The nearest pairs are first."""
        pairs = [
            (mover, other)
            for mover, other in combinations(self.items, 2)
            if mover.changes and mover.gap_m(other) < max(mover.size_m) / 10
            # A body and its clothes are meant to overlap.
            if mover.root_bone is None or mover.root_bone != other.root_bone
        ]
        return sorted(pairs, key=lambda pair: pair[0].gap_m(pair[1]))

    def ground_of(self, item: Item) -> Item | None:
        """The still item beneath it whose top is nearest to its lowest point."""

        def step_m(other: Item) -> float:
            return abs(other.box_m[1][item.up] - item.box_m[0][item.up])

        reach_m = max(item.size_m) / 10
        near = [each for each in self.items if not each.changes and item.gap_m(each) < reach_m]
        return min((each for each in near if step_m(each) < reach_m), key=step_m, default=None)
