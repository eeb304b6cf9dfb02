"""Quantities of a moving point that the search can bound: a gap, and a speed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from acceptance_pipeline.motion.proof.chains import Chain, Keyed, Mover, has_converted_keys
from acceptance_pipeline.motion.proof.envelope import DOUBLE_ROUNDING, Envelope, length
from acceptance_pipeline.motion.proof.ops import Animated
from acceptance_pipeline.motion.proof.search import Estimate, worse_end
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import placed

# The columns of a sample that hold the watched point and, for a gap, where it should be.
HERE, THERE = slice(2, 5), slice(5, 8)
# A step shorter than this is rounding in the exporter, not a movement.
SMALLEST_STEP_M = 1e-6


class Track(Keyed, Protocol):
    """A point whose path can be bounded, in stage units."""

    def positions(self, codes: Array) -> Array: ...

    def envelope(self, starts: Array, ends: Array) -> Envelope: ...


@dataclass(frozen=True)
class WatchedPoint:
    """A point that a prim, a bone or an instance carries."""

    mover: Mover
    local: Array

    @property
    def chain(self) -> Chain:
        return self.mover.chain

    @property
    def keys(self) -> Array:
        return self.chain.keys

    @property
    def jumps(self) -> Array:
        return self.chain.jumps

    @property
    def animated(self) -> tuple[Animated, ...]:
        return self.chain.animated

    def positions(self, codes: Array) -> Array:
        return placed(self.mover.matrices(codes), self.local)

    def envelope(self, starts: Array, ends: Array) -> Envelope:
        return self.chain.envelope(self.local[None], starts, ends)


class Target(Protocol):
    """Where a point should be, in stage units."""

    def positions(self, codes: Array) -> Array: ...

    def offset_of(self, point: Track, spans: Spans) -> Envelope:
        """Bounds for the vector from here to the point."""
        ...


@dataclass(frozen=True)
class OtherPoint:
    other: WatchedPoint

    def positions(self, codes: Array) -> Array:
        return self.other.positions(codes)

    def offset_of(self, point: Track, spans: Spans) -> Envelope:
        assert isinstance(point, WatchedPoint)
        # Common ancestors act on the difference alone, so their travel and rounding cancel.
        ours, theirs, common = point.chain.apart_from(self.other.chain)
        here = ours.envelope(point.local[None], spans.starts, spans.ends)
        there = theirs.envelope(self.other.local[None], spans.starts, spans.ends)
        return common.carry(here.minus(there), spans.starts, spans.ends)


@dataclass(frozen=True)
class Polyline:
    """Straight runs at constant speed. The search must be given `codes` as keys."""

    codes: Array
    corners: Array

    def positions(self, codes: Array) -> Array:
        return np.column_stack([np.interp(codes, self.codes, axis) for axis in self.corners.T])

    def offset_of(self, point: Track, spans: Spans) -> Envelope:
        first, last = self.positions(spans.starts), self.positions(spans.ends)
        velocity = (last - first) / (spans.ends - spans.starts)[:, None]
        noise = DOUBLE_ROUNDING * (length(first) + length(last))
        zero, radius = np.zeros(len(spans)), length(last - first) / 2 + noise
        middle = (first + last) / 2
        line = Envelope(middle, velocity, radius, length(velocity), zero, zero, noise, noise)
        return point.envelope(spans.starts, spans.ends).minus(line)


@dataclass(frozen=True)
class Gap:
    """Metres from a point to its target: in a straight line, or on the worst axis."""

    point: Track
    target: Target
    meters: float
    per_axis: bool = False

    def sample(self, codes: Array) -> Array:
        here, there = self.point.positions(codes), self.target.positions(codes)
        gaps_m = self._norm(here - there) * self.meters
        return np.column_stack([gaps_m, gaps_m, here, there])

    def estimate(self, spans: Spans, first: Array, last: Array) -> Estimate:
        opening, closing = first[:, HERE] - first[:, THERE], last[:, HERE] - last[:, THERE]
        offset = self.target.offset_of(self.point, spans)
        offset = confirmed(offset, spans, opening, closing)
        a, b, width = self._norm(opening), self._norm(closing), spans.ends - spans.starts
        by_acceleration = np.maximum(a, b) + offset.acceleration * width**2 / 8 + 2 * offset.error
        by_speed = (a + b + (offset.speed + offset.drift_speed) * width) / 2 + 2 * offset.rounding
        by_reach = self._norm(offset.centre) + offset.radius
        bound = np.fmin(np.fmin(by_acceleration, by_speed), by_reach)
        estimate = worse_end(spans, first, last, bound * self.meters)
        is_settled = offset.acceleration * width**2 < offset.rounding
        return replace(estimate, settled=is_settled & has_converted_keys(self.point))

    def _norm(self, vectors: Array) -> Array:
        return np.abs(vectors).max(axis=1) if self.per_axis else length(vectors)


@dataclass(frozen=True)
class Speed:
    """Metres a second. A witness is the mean speed across a span, less what rounding could add."""

    point: Track
    meters: float
    codes_per_s: float

    def sample(self, codes: Array) -> Array:
        here = self.point.positions(codes)
        # One moment shows no speed, but it can show that the transform is not finite.
        nothing = 0 * length(here)
        return np.column_stack([nothing, nothing, here])

    def estimate(self, spans: Spans, first: Array, last: Array) -> Estimate:
        path = self.point.envelope(spans.starts, spans.ends)
        path = confirmed(path, spans, first[:, HERE], last[:, HERE])
        width, step = spans.ends - spans.starts, length(last[:, HERE] - first[:, HERE])
        smallest_step = SMALLEST_STEP_M / self.meters
        rounding = np.where(np.isfinite(path.rounding), path.rounding, smallest_step)
        excused = 2 * rounding + np.where(spans.at_jump, smallest_step, 0)
        reached = np.maximum(step - excused, 0) / width
        by_acceleration = length(path.velocity) + path.acceleration * width / 2
        bound = np.fmin(path.speed, by_acceleration) + path.drift_speed
        bound = np.where(spans.at_jump, reached, np.where(np.isnan(path.error), np.nan, bound))
        to_m_s = self.meters * self.codes_per_s
        # The error of a converted curve is the same on a span of any length.
        is_settled = 20 * path.acceleration * width < path.drift_speed
        is_settled &= has_converted_keys(self.point)
        middles = (spans.starts + spans.ends) / 2
        return Estimate(bound * to_m_s, reached * to_m_s, middles, is_settled)


@dataclass(frozen=True)
class Straying:
    """Metres from where some points should be, for the furthest of them.

    `bulge_m` bounds how far each may be, in a span, from the line between its two ends.
    """

    furthest_m: Callable[[Array], Array]
    bulge_m: Callable[[Spans], Array]

    def sample(self, codes: Array) -> Array:
        return np.repeat(self.furthest_m(codes)[:, None], 2, axis=1)

    def estimate(self, spans: Spans, first: Array, last: Array) -> Estimate:
        at_ends = np.maximum(first[:, 0], last[:, 0])
        return worse_end(spans, first, last, at_ends + self.bulge_m(spans))


def confirmed(path: Envelope, spans: Spans, opening: Array, closing: Array) -> Envelope:
    """Give up the bounds of any span at whose ends OpenUSD is not where they say it must be."""
    half = (spans.ends - spans.starts) / 2
    stride = path.velocity * half[:, None]
    off_line = np.maximum(
        length(opening - path.centre + stride), length(closing - path.centre - stride)
    )
    off_centre = np.maximum(length(opening - path.centre), length(closing - path.centre))
    slack = 1e-12 * (1 + path.reach) + np.nan_to_num(path.speed) * np.spacing(np.abs(spans.ends))
    strays = off_line > path.error + path.acceleration * half**2 / 2 + slack
    strays |= ~(off_centre <= path.radius + slack)
    return replace(path.voided(strays), drift_speed=np.where(strays, np.nan, path.drift_speed))
