"""Bounds on where points go, and how fast, carried outward through one transform at a time.

Each array has a row per span of time, and no span holds a key. Times are time codes, and lengths
stage units. Three paths are told apart: the *smooth* one that the keys describe, the *unrounded*
one that OpenUSD's formulas give, and the *evaluated* one that it returns. NaN means "no bound".
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from acceptance_pipeline.scene.geometry import Array

# Relative error allowed for each product of double-precision matrices.
DOUBLE_ROUNDING = 2e-15


def length(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return lengths


def gain(linear: Array) -> Array:
    """At least the most that a 3×3 matrix lengthens a vector; exact for rotation and scale."""
    flipped = np.swapaxes(linear, -1, -2)
    by_rows = np.abs(linear @ flipped).sum(axis=-1).max(axis=-1)
    by_columns = np.abs(flipped @ linear).sum(axis=-1).max(axis=-1)
    gains: Array = np.sqrt(np.minimum(by_rows, by_columns))
    return gains


@dataclass(frozen=True)
class Envelope:
    """What holds, throughout each span, for every point of a body.

    `centre` and `velocity` are those of one point's smooth path at the middle of the span, and all
    three paths of all points stay within `radius` of that centre. `speed` and `acceleration` bound
    the smooth path, and `speed + drift_speed` the unrounded one. The evaluated path is within
    `error` of the smooth one, and within `rounding` of the unrounded one. `weight` is 1 for points,
    and 0 for differences of points, which translation does not move.
    """

    centre: Array
    velocity: Array
    radius: Array
    speed: Array
    acceleration: Array
    drift_speed: Array
    error: Array
    rounding: Array
    weight: float = 1.0

    @classmethod
    def around(cls, points: Array, spans: int, weight: float = 1.0) -> Self:
        """Points at rest, and all that lies between them."""
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = np.full(spans, length(points - centre).max())
        zero, still = np.zeros(spans), np.zeros((spans, 3))
        return cls(still + centre, still, radius, zero, zero, zero, zero, zero, weight)

    @classmethod
    def along(cls, point: "Range", weight: float = 1.0) -> Self:
        """One point that moves in a straight line."""
        error, speed = length(point.error), length(point.rate)
        radius, zero = length(point.spread) + error, np.zeros(len(speed))
        return cls(point.middle, point.slope, radius, speed, zero, zero, error, error, weight)

    def stray(self, widths: Array) -> Array:
        """How far the evaluated path may be from the line between its ends."""
        stray: Array = self.acceleration * widths**2 / 8 + 2 * self.error
        return stray

    @property
    def reach(self) -> Array:
        """The greatest distance from the origin."""
        return length(self.centre) + self.radius

    def minus(self, other: "Envelope") -> "Envelope":
        """The vectors from each point of `other` to each of ours."""
        return Envelope(
            self.centre - other.centre,
            self.velocity - other.velocity,
            self.radius + other.radius,
            self.speed + other.speed,
            self.acceleration + other.acceleration,
            self.drift_speed + other.drift_speed,
            self.error + other.error,
            self.rounding + other.rounding,
            weight=0.0,
        )

    def widened(self, error: Array | float, drift_speed: Array | float = 0.0) -> "Envelope":
        """The same, for an evaluated path that may stray further."""
        return replace(
            self,
            radius=self.radius + error,
            drift_speed=self.drift_speed + drift_speed,
            error=self.error + error,
            rounding=self.rounding + error,
        )

    def voided(self, where: Array | np.ndarray | bool) -> "Envelope":
        """The same, with no bound on some spans."""
        void = np.where(where, np.nan, 0.0)
        return replace(
            self, radius=self.radius + void, speed=self.speed + void, error=self.error + void
        )


# The fields that have a row for each span.
BOUNDS = tuple(part.name for part in fields(Envelope) if part.name != "weight")


def mixed(envelopes: Sequence[Envelope], shares: Sequence[float]) -> Envelope:
    """The sum of several points, each times its share. No share is negative."""
    sums: dict[str, Any] = {
        name: np.tensordot(shares, [getattr(each, name) for each in envelopes], axes=1)
        for name in BOUNDS
    }
    return Envelope(**sums)


@dataclass(frozen=True)
class Range:
    """A value over each span: its `middle` and `slope` at half time, and bounds for all of it.

    The departure from `middle`, the first derivative and the second are `spread`, `rate` and
    `acceleration`, each times some number from -1 to 1. `error` bounds rounding, per component.
    """

    middle: Array
    slope: Array
    spread: Array
    rate: Array
    acceleration: Array
    error: Array


@dataclass(frozen=True)
class Wobble:
    """How far a rotation strays from its smooth path, per unit of distance from the origin.

    `drift` is that of the unrounded rotation. The rest are named as in `Envelope`.
    """

    drift: Array
    error: Array
    rounding: Array
    drift_speed: Array


def through_fixed(inner: Envelope, matrix: Array, matrix_gain: float, roundoff: float) -> Envelope:
    linear, offset = matrix[:3, :3], matrix[3, :3]
    noise = roundoff * (inner.reach * matrix_gain + length(offset))
    return Envelope(
        inner.centre @ linear + inner.weight * offset,
        inner.velocity @ linear,
        inner.radius * matrix_gain + noise,
        inner.speed * matrix_gain,
        inner.acceleration * matrix_gain,
        inner.drift_speed * matrix_gain,
        inner.error * matrix_gain + noise,
        inner.rounding * matrix_gain + noise,
        inner.weight,
    )


def through_matrix(inner: Envelope, matrix: Range) -> Envelope:
    """y = x M, so y' = x' M + x M' and y'' = x'' M + 2 x' M' + x M''."""
    spread, rate = _size(matrix.spread), _size(matrix.rate)
    most = gain(matrix.middle[:, :3, :3]) + spread + _size(matrix.error)
    noise = _noise(inner, matrix)
    return Envelope(
        _apply(inner.centre, inner.weight, matrix.middle),
        _apply(inner.velocity, 0, matrix.middle) + _apply(inner.centre, inner.weight, matrix.slope),
        inner.radius * most + length(_apply(inner.centre, inner.weight, matrix.spread)) + noise,
        inner.speed * most + _longest(inner, matrix.rate),
        inner.acceleration * most + 2 * inner.speed * rate + _longest(inner, matrix.acceleration),
        inner.drift_speed * most + inner.error * rate,
        inner.error * most + noise,
        inner.rounding * most + noise,
        inner.weight,
    )


def through_inverse(inner: Envelope, matrix: Range) -> Envelope:
    """y M = x, so y' = (x' - y M') M⁻¹ and y'' = (x'' - 2 y' M' - y M'') M⁻¹."""
    invertible = np.abs(np.linalg.det(matrix.middle)) > 1e-30
    inverse = np.linalg.inv(np.where(invertible[:, None, None], matrix.middle, np.eye(4)))
    at_middle = gain(inverse[:, :3, :3])
    room = 1 - at_middle * (_size(matrix.spread) + _size(matrix.error))
    most = np.where(invertible & (room > 0), at_middle / room, np.nan)
    centre = _apply(inner.centre, inner.weight, inverse)
    point = replace(inner, centre=centre, radius=np.zeros(len(centre)))
    shift = _longest(point, matrix.spread) + _noise(point, matrix)
    outer = replace(point, radius=(inner.radius + shift) * most)
    noise, rate = _noise(outer, matrix), _size(matrix.rate)
    speed = (inner.speed + _longest(outer, matrix.rate)) * most
    error = (inner.error + noise) * most
    return Envelope(
        centre,
        _apply(inner.velocity - _apply(centre, inner.weight, matrix.slope), 0, inverse),
        outer.radius,
        speed,
        (inner.acceleration + 2 * speed * rate + _longest(outer, matrix.acceleration)) * most,
        (inner.drift_speed + error * rate) * most,
        error,
        (inner.rounding + noise) * most,
        inner.weight,
    )


def through_turn(inner: Envelope, axis: Array, angle: Range) -> Envelope:
    """A rotation about a unit axis, in radians. Only the distance from the axis is a lever."""
    sideways = np.cross(axis, inner.centre)
    lever = length(sideways)
    arm = lever + inner.radius
    rate = np.abs(angle.rate)
    noise = arm * angle.error + DOUBLE_ROUNDING * inner.reach * (1 + np.abs(angle.middle))
    turning = arm * (rate**2 + np.abs(angle.acceleration))
    return Envelope(
        rotated(inner.centre, axis, angle.middle),
        rotated(inner.velocity + sideways * angle.slope[:, None], axis, angle.middle),
        inner.radius + lever * np.minimum(np.abs(angle.spread), 2) + noise,
        inner.speed + arm * rate,
        inner.acceleration + 2 * inner.speed * rate + turning,
        inner.drift_speed + inner.error * rate,
        inner.error + noise,
        inner.rounding + noise,
        inner.weight,
    )


def with_wobble(inner: Envelope, wobble: Wobble) -> Envelope:
    """Widen an envelope whose last rotation is not exactly the smooth one."""
    reach = inner.reach
    drift_speed = reach * wobble.drift_speed + inner.speed * wobble.drift
    return replace(
        inner,
        radius=inner.radius + reach * wobble.error,
        drift_speed=inner.drift_speed + np.where(reach == 0, 0.0, drift_speed),
        error=inner.error + reach * wobble.error,
        rounding=inner.rounding + reach * wobble.rounding,
    )


def rotated(vectors: Array, axis: Array, angles: Array) -> Array:
    along = axis * np.sum(vectors * axis, axis=-1, keepdims=True)
    cosines, sines = np.cos(angles)[:, None], np.sin(angles)[:, None]
    turned: Array = along + (vectors - along) * cosines + np.cross(axis, vectors) * sines
    return turned


def _apply(vectors: Array, weight: float, matrices: Array) -> Array:
    moved: Array = np.einsum("ni,nij->nj", vectors, matrices[:, :3, :3])
    return moved + weight * matrices[:, 3, :3]


def _size(matrices: Array) -> Array:
    """The Frobenius norm of the linear part, which is at least its gain."""
    return length(matrices[:, :3, :3].reshape(-1, 9))


def _longest(points: Envelope, matrices: Array) -> Array:
    """The longest vector that the matrices make of any of the points."""
    return length(_apply(points.centre, points.weight, matrices)) + points.radius * _size(matrices)


def _noise(points: Envelope, matrix: Range) -> Array:
    error = matrix.error + DOUBLE_ROUNDING * np.abs(matrix.middle)
    # Both ends of a difference share the rounding of a keyed translation, but not of their sums.
    sums = DOUBLE_ROUNDING * length(matrix.middle[:, 3, :3])
    at_centre = length(_apply(np.abs(points.centre), points.weight, error))
    return at_centre + points.radius * _size(error) + sums
