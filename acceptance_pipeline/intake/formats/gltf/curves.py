"""glTF's three kinds of key, and the straight pieces that OpenUSD plays in their place.

Quaternions are rows of (x, y, z, w). Times are time codes, and rates are per time code.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from acceptance_pipeline.scene.converted_keys import CurveError
from acceptance_pipeline.scene.geometry import Array, Indices

# OpenUSD plays two keys that are this close as a step.
STEP_CODES = 1e-7
_WANTED_ERROR = 1e-5
_MOST_PIECES_PER_CODE = 32
_MOST_ADDED_KEYS = 100_000
_TINY = 1e-9
# Odd, so that no sample lies midway between opposite quaternions, where a cubic has no length.
_TURN_STEPS = 33


@dataclass(frozen=True, eq=False)
class KeyedCurve:
    """`tangents` are the incoming and outgoing ones of a cubic. Values hold beyond the ends."""

    codes: Array
    values: Array
    is_rotation: bool = False
    is_step: bool = False
    tangents: tuple[Array, Array] | None = None

    @classmethod
    def still(cls, value: Sequence[float] | Array, is_rotation: bool = False) -> "KeyedCurve":
        return cls(np.zeros(1), np.array([value], dtype=float), is_rotation)

    @cached_property
    def changes(self) -> bool:
        if self.tangents and (self.tangents[0][1:].any() or self.tangents[1][:-1].any()):
            return True
        return bool((self.values != self.values[0]).any())

    @property
    def jumps(self) -> Array:
        differs = (self.values[1:] != self.values[:-1]).any(axis=1)
        return np.compress(differs & self.is_step, self.codes[1:])

    def at(self, codes: Array) -> Array:
        """The specification's formulas. Rotations come out of unit length."""
        if self.is_step or len(self.codes) == 1:
            keys = np.searchsorted(self.codes, codes, side="right") - 1
            rows = self.values[np.maximum(keys, 0)]
        elif self.tangents:
            rows = self._cubic(*self._places(codes))[0]
        else:
            piece, share = self._places(codes)
            first, last = self.values[piece], self.values[piece + 1]
            blend = _slerp if self.is_rotation else _lerp
            rows = blend(first, last, share[:, None])
        return unit(rows) if self.is_rotation else rows

    def bends(self, edges: Array) -> tuple[Array, Array]:
        """Bounds between each two edges, which include the keys: on the second derivative of the
        curve less its straight or slerped chord, and on a rotation's first derivative.
        """
        starts, ends = edges[:-1], edges[1:]
        if self.tangents is None or len(self.codes) == 1:
            return np.zeros(len(starts)), np.zeros(len(starts))
        is_inside = (starts >= self.codes[0]) & (ends <= self.codes[-1])
        piece, _ = self._places((starts + ends) / 2)
        shares = (np.array([starts, ends]) - self.codes[piece]) / np.diff(self.codes)[piece]
        at_ends = [self._cubic(piece, np.clip(share, 0, 1)) for share in shares]
        size, speed, bend = np.linalg.norm(at_ends, axis=-1).transpose(1, 0, 2)
        # A cubic's second derivative is linear, and so is greatest at an end.
        most_bend, width = bend.max(axis=0), ends - starts
        if not self.is_rotation:
            return most_bend * is_inside, np.zeros(len(starts))
        # With q = p / |p|: |q'| ≤ |p'| / |p|, and |q''| ≤ |p''| / |p| + 3 |q'|². The slerp through
        # the same ends adds its own |q'|².
        most_speed = (speed.sum(axis=0) + most_bend * width) / 2
        least_size = np.maximum((size.sum(axis=0) - most_speed * width) / 2, _TINY)
        turning = most_speed / least_size
        return (most_bend / least_size + 4 * turning**2) * is_inside, turning * is_inside

    def deviation(self, edges: Array) -> CurveError:
        """From the chords between the edges. What is zero at both ends is bounded by its bend."""
        bend, turning = self.bends(edges)
        width = np.diff(edges)
        value, rate = bend * width**2 / 8, bend * width / 2
        if self.is_rotation:
            value, rate = (
                4 * np.arcsin(np.minimum(value / 2, 0.5**0.5)),
                2 * (rate + turning * value),
            )
        return CurveError(float(value.max(initial=0)), float(rate.max(initial=0)))

    def turns_deg(self, pieces: Indices) -> tuple[Array, Array]:
        """How far a cubic rotation turns along each of some pieces, and between their ends."""
        first = before = unit(self.values[pieces])
        arcs = np.zeros(len(pieces))
        for share in np.arange(1, _TURN_STEPS + 1) / _TURN_STEPS:
            after = unit(self._cubic(pieces, np.full(len(pieces), share))[0])
            arcs += np.arccos(np.sum(before * after, axis=1).clip(-1, 1))
            before = after
        apart = np.arccos(np.abs(np.sum(first * before, axis=1)).clip(max=1))
        return np.degrees(2 * arcs), np.degrees(2 * apart)

    def _places(self, codes: Array) -> tuple[Indices, Array]:
        after = np.searchsorted(self.codes, codes, side="right")
        piece = np.clip(after - 1, 0, len(self.codes) - 2)
        return piece, np.clip((codes - self.codes[piece]) / np.diff(self.codes)[piece], 0, 1)

    def _cubic(self, piece: Indices, share: Array) -> tuple[Array, Array, Array]:
        """The Hermite curve, and its first two derivatives."""
        assert self.tangents
        width, s = np.diff(self.codes)[piece, None], share[:, None]
        first, change = self.values[piece], self.values[piece + 1] - self.values[piece]
        leaving, arriving = width * self.tangents[1][piece], width * self.tangents[0][piece + 1]
        square, cube = 3 * change - 2 * leaving - arriving, leaving + arriving - 2 * change
        return (
            first + s * (leaving + s * (square + s * cube)),
            (leaving + s * (2 * square + 3 * s * cube)) / width,
            (2 * square + 6 * s * cube) / width**2,
        )


@dataclass(frozen=True)
class SharedKeys:
    """Keys at which straight pieces follow several curves, which one attribute is to hold."""

    edges: Array
    jumps: Array

    @classmethod
    def of(cls, curves: Sequence[KeyedCurve]) -> "SharedKeys":
        moving = [curve for curve in curves if curve.changes]
        if not moving:
            return cls(np.zeros(1), np.empty(0))
        keys = np.unique(np.concatenate([curve.codes for curve in moving]))
        jumps = np.unique(np.concatenate([curve.jumps for curve in moving]))
        cubics = [curve for curve in moving if curve.tangents]
        return cls(_refined(keys, cubics) if cubics and len(keys) > 1 else keys, jumps)

    @property
    def codes(self) -> Array:
        return np.sort(np.concatenate([self.edges, self.jumps - STEP_CODES]))

    def sample(self, curve: KeyedCurve) -> Array:
        """A row for each of the `codes`. A curve that does not jump stands still across a step."""
        if curve.is_step:
            return curve.at(self.codes)
        return curve.at(np.sort(np.concatenate([self.edges, self.jumps])))


def _refined(keys: Array, cubics: Sequence[KeyedCurve]) -> Array:
    widths = np.diff(keys)
    bend = np.max([curve.bends(keys)[0] * (1 + curve.is_rotation) for curve in cubics], axis=0)
    wanted = widths * np.sqrt(bend / (8 * _WANTED_ERROR))
    pieces = np.minimum(wanted, np.maximum(widths, 1) * _MOST_PIECES_PER_CODE)
    pieces *= min(1, _MOST_ADDED_KEYS / max(pieces.sum(), 1))
    counts = np.maximum(np.ceil(pieces), 1).astype(int)
    steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    edges = np.repeat(keys[:-1], counts) + steps * np.repeat(widths / counts, counts)
    return np.unique(np.append(edges, keys[-1]))


def unit(quaternions: Array) -> Array:
    """A quaternion of no length, which a cubic can pass through, reads as no turn."""
    lengths = np.linalg.norm(quaternions, axis=-1, keepdims=True)
    return np.where(lengths > 0, quaternions / np.where(lengths > 0, lengths, 1), (0, 0, 0, 1))


def same_side(quaternions: Array) -> Array:
    """The same rotations, each with the sign that is nearer to the one before."""
    is_opposed = np.sum(quaternions[1:] * quaternions[:-1], axis=-1, keepdims=True) < 0
    signs = np.cumprod(np.where(is_opposed, -1, 1), axis=0)
    return np.concatenate([quaternions[:1], quaternions[1:] * signs])


def _lerp(first: Array, last: Array, share: Array) -> Array:
    return first + (last - first) * share


def _slerp(first: Array, last: Array, share: Array) -> Array:
    first, last = same_side(unit(np.array([first, last])))
    arc = 2 * np.arcsin(np.linalg.norm(last - first, axis=1, keepdims=True) / 2)
    weights = np.array([1 - share, share])
    weights *= np.sinc(weights * arc / np.pi)
    blended: Array = weights[0] * first + weights[1] * last
    return blended
