"""Quaternion keys: a steady turn about one axis, plus what OpenUSD's blend adds to it.

OpenUSD blends keys without normalising, then takes the angle as 2 acos(w). Near the identity
that turns a tiny error in length into a far larger one in angle.
"""

from dataclasses import replace

import numpy as np

from acceptance_pipeline.motion.proof.channels import Reader, piece_at, read_pieces, timing_error
from acceptance_pipeline.motion.proof.envelope import (
    Envelope,
    Range,
    Wobble,
    length,
    through_turn,
    with_wobble,
)
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import rotate

# Keys whose dot product is this near to 1 are joined by a straight line, not an arc.
_STRAIGHT_WITHIN = 1e-5


class QuaternionKeys:
    """Quaternions are rows of (x, y, z, w). An `arc` is half the angle between two keys.

    With `is_element`, the keys are a joint's or an instance's. Their blend goes straight into the
    formula for a unit quaternion's matrix, with no angle taken.
    """

    def __init__(
        self, reader: Reader, keys: Array, is_inverse: bool = False, is_element: bool = False
    ) -> None:
        self._is_element = is_element
        self.pieces = pieces = read_pieces(reader, keys, are_quaternions=True)
        self._widths = np.diff(pieces.edges)
        conjugate = np.array([-1, -1, -1, 1]) if is_inverse else 1
        first, last = pieces.first * conjugate, pieces.last * conjugate
        self._first, self._last = first / length(first)[:, None], last / length(last)[:, None]
        self._arc = 2 * np.arctan2(
            length(self._last - self._first), length(self._last + self._first)
        )
        self._axis = _axis_between(self._first, self._last)
        self._timing = timing_error(2 * self._arc / self._widths, pieces, reader.window)
        self._is_held = np.asarray((first == last).all(axis=1))
        # With no imaginary part, any blend reads as the identity.
        self._is_identity = length(first[:, :3]) + length(last[:, :3]) == 0
        # A component that is zero in every key is exactly zero in every blend.
        used = np.vstack([first, last])[:, :3].any(axis=0)
        self.coordinate_axis: Array | None = used.astype(float) if used.sum() == 1 else None

        roundoff = reader.roundoff
        off_unit = np.abs([length(first) - 1, length(last) - 1])
        dot = np.sum(first * last, axis=1)
        used_arc = np.arccos(np.clip(dot, -1, 1))
        may_be_straight = 1 - dot <= _STRAIGHT_WITHIN + 4 * roundoff
        straightening = np.where(may_be_straight, self._arc**2, 0)
        mismatch = np.maximum(straightening, np.abs(used_arc**2 - self._arc**2))
        self._evaluated = _Departure(off_unit, mismatch + 13 * roundoff, used_arc)
        # Keys that are of unit length but for rounding are taken to be meant so.
        is_unit = off_unit.max(axis=0) <= np.where(pieces.beside_jump, 7, 2) * roundoff
        self._unrounded = _Departure(
            np.where(is_unit, 0, off_unit), np.where(is_unit, straightening, mismatch), used_arc
        )
        roundings = np.where(pieces.beside_jump, 10, 5) * (1 + self._arc / 3)
        self._rounding = roundings * roundoff * (1 + off_unit.max(axis=0))
        self._all_rounding = self._rounding + 8 * roundoff

    @property
    def changes(self) -> bool:
        return self.pieces.changes

    def carry(self, inner: Envelope, starts: Array, ends: Array) -> Envelope:
        piece = piece_at(self.pieces.edges, (starts + ends) / 2)
        width, arc = self._widths[piece], self._arc[piece]
        low, high = np.clip((np.array([starts, ends]) - self.pieces.edges[piece]) / width, 0, 1)
        rate, spread = 2 * arc / width, arc * (high - low)
        angle = Range(arc * (low + high), rate, spread, rate, 0 * rate, self._timing[piece])
        turned = through_turn(inner, self._axis[piece], angle)
        first = np.roll(self._first[piece], 1, axis=1)  # `rotate` takes w first.
        turned = replace(
            turned, centre=rotate(first, turned.centre), velocity=rotate(first, turned.velocity)
        )
        wobble = self._element_wobble if self._is_element else self._wobble
        return with_wobble(turned, wobble(piece, low, high))

    def _element_wobble(self, piece: np.ndarray, low: Array, high: Array) -> Wobble:
        """The matrix is I + Q(q, q), for a bilinear Q with |Q(a, b)| ≤ 2 |a| |b|."""
        off = self._evaluated.most(piece, low, high) + self._rounding[piece]
        drift, drift_rate = self._unrounded.most(piece, low, high), self._unrounded.rate[piece]
        drift_speed = 4 * (drift_rate * (1 + drift) + self._arc[piece] * drift)
        error = np.where(self._is_identity[piece], 0, 2 * _deficit(off))
        return Wobble(
            drift=2 * _deficit(drift),
            error=error,
            rounding=np.where(error == 0, 0, 2 * _deficit(self._all_rounding[piece]) * (1 + off)),
            drift_speed=np.where(self._is_held[piece], 0, drift_speed / self._widths[piece]),
        )

    def _wobble(self, piece: np.ndarray, low: Array, high: Array) -> Wobble:
        arc, half = self._arc[piece], (low + high) / 2
        weights = np.array([1 - half, half])
        weights *= np.sinc(weights * arc / np.pi) / np.sinc(arc / np.pi)
        smooth = weights[0, :, None] * self._first[piece] + weights[1, :, None] * self._last[piece]
        off = self._evaluated.most(piece, low, high) + self._rounding[piece]
        # The least length of the imaginary part, which is zero at the identity.
        least = np.maximum(length(smooth[:, :3]) - arc * (high - low) / 2 - off, 0)
        error = off + _misreading(off, least)

        drift, drift_rate = self._unrounded.most(piece, low, high), self._unrounded.rate[piece]
        deficit, deficit_rate = _deficit(drift), 2 * (arc * drift + drift_rate * (1 + drift))
        is_tame = least**2 > 2 * _deficit(off)
        by_imaginary = np.where(is_tame, 2.5 * deficit / least**2, np.inf)
        by_deficit = np.where(is_tame, 0.71 / least, np.inf)
        misreading_rate = (arc + drift_rate) * by_imaginary + deficit_rate * by_deficit
        distance = drift + np.where(drift == 0, 0, _misreading(drift, least))
        drift_speed = drift_rate + misreading_rate + arc * distance
        drift_speed = np.where((drift_rate == 0) | self._is_held[piece], 0, drift_speed)

        noise = self._all_rounding[piece]
        magnified = noise * (2.25 + 2 * (1 + off) * by_deficit)
        rounding = np.minimum(magnified, noise + 2 * np.sqrt(_deficit(noise) * (1 + off)))
        # Unit quaternions d apart move a point by at most 2 d, per unit of its distance.
        scale = np.where(self._is_identity[piece], 0, 2)
        return Wobble(
            drift=scale * np.minimum(distance, 1),
            error=scale * np.minimum(error, 1),
            rounding=scale * np.minimum(rounding, 1),
            drift_speed=np.where(scale, 2 * drift_speed / self._widths[piece], 0),
        )


class _Departure:
    """Bounds D, the blend less the smooth arc, as a function of the share of the piece gone by.

    The blend obeys q'' = -θ² q for the angle θ that OpenUSD used, and the arc likewise for its
    own. So |D''| ≤ θ² |D| + `mismatch`, the gap between their squares; `off_unit` is D at the ends.
    """

    def __init__(self, off_unit: Array, mismatch: Array, used_arc: Array) -> None:
        overall = (off_unit.max(axis=0) + mismatch / 8) / (1 - used_arc**2 / 8)
        self._ends = off_unit
        self._curvature = np.where(used_arc < 2, used_arc**2 * overall + mismatch, np.nan)
        self.rate: Array = off_unit.sum(axis=0) + self._curvature / 2

    def most(self, piece: np.ndarray, low: Array, high: Array) -> Array:
        first, last = self._ends[:, piece]
        nearest_half = np.clip(0.5, low, high)
        bulge = nearest_half * (1 - nearest_half) / 2 * self._curvature[piece]
        most: Array = first + np.maximum((last - first) * low, (last - first) * high) + bulge
        return most


def _deficit(departure: Array) -> Array:
    """Bounds |1 - |q|²| for a quaternion that near to a unit one."""
    return departure * (2 + departure)


def _misreading(departure: Array, least_imaginary: Array) -> Array:
    """Bounds the distance from a quaternion to the unit one that OpenUSD reads it as."""
    deficit = _deficit(departure)
    distance: Array = np.fmin(np.sqrt(deficit), deficit / least_imaginary)
    return distance


def _axis_between(first: Array, last: Array) -> Array:
    """The axis of first⁻¹ × last, and any axis where they are equal."""
    axis = first[:, 3:] * last[:, :3] - last[:, 3:] * first[:, :3]
    axis -= np.cross(first[:, :3], last[:, :3])
    size = length(axis)[:, None]
    return np.where(size == 0, (0.0, 0.0, 1.0), axis / size)
