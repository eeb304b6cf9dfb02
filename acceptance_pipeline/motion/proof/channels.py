"""An animated attribute, read from OpenUSD as pieces between its keys."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from pxr import Usd

from acceptance_pipeline.motion.proof.envelope import Range
from acceptance_pipeline.motion.proof.timeline import CodeWindow
from acceptance_pipeline.scene.geometry import Array

UNIT_ROUNDOFF = {"float64": 2.0**-53, "float32": 2.0**-24, "float16": 2.0**-11}
FLOAT_ROUNDOFF = UNIT_ROUNDOFF["float32"]


@dataclass(frozen=True)
class Reader:
    """`read` gives a row of numbers for each time code, each rounded by at most `roundoff`."""

    read: Callable[[Array], Array]
    roundoff: float
    window: CodeWindow

    @classmethod
    def of(cls, attribute: Usd.Attribute, identity: Array, window: CodeWindow) -> "Reader":
        """A blocked value reads as the op's `identity`."""
        kind = attribute.GetTypeName()
        array_of, filler = kind.arrayType.type.pythonClass, kind.defaultValue

        def read(codes: Array) -> Array:
            values = list(map(Usd.AttributeQuery(attribute).Get, codes.tolist()))
            blocked = [index for index, value in enumerate(values) if value is None]
            for index in blocked:
                values[index] = filler
            rows = np.asarray(array_of(values)).astype(float).reshape(len(values), -1)
            rows[blocked] = identity
            return rows

        return cls(read, UNIT_ROUNDOFF[np.asarray(array_of([filler])).dtype.name], window)

    def read_inside(self, edges: Array) -> tuple[Array, Array]:
        """The value just after the start of each piece, and just before its end."""
        nudges = np.minimum(self.window.nudge, np.diff(edges) / 4)
        return self.read(edges[:-1] + nudges), self.read(edges[1:] - nudges)


@dataclass(frozen=True)
class Pieces:
    """Piece i runs from `edges[i]` to `edges[i + 1]`, and from `first[i]` to `last[i]`.

    `jumps` marks the edges at which the value may not be continuous.
    """

    edges: Array
    first: Array
    last: Array
    jumps: NDArray[np.bool_]

    @property
    def changes(self) -> bool:
        return bool((self.first != self.first[0]).any() or (self.last != self.first[0]).any())

    @property
    def beside_jump(self) -> NDArray[np.bool_]:
        return self.jumps[:-1] | self.jumps[1:]


def read_pieces(reader: Reader, keys: Array, are_quaternions: bool = False) -> Pieces:
    """Take both sides of each key from OpenUSD, so that steps, blocks and clips need no cases.

    A layer offset rounds time, so the value at a jump's own time code may be either side's.
    """
    edges = reader.window.edges(keys)
    first, last = reader.read_inside(edges)
    at_edges = reader.read(edges)
    opening, closing = at_edges[:-1], at_edges[1:]
    change = np.abs(last - first)
    allowed = 2.0**-50 * np.maximum(np.abs(first), np.abs(last))
    if are_quaternions:
        # The blend arrives at whichever of q and -q is nearer, and never exactly.
        closing = closing * np.where(np.sum(closing * last, axis=1, keepdims=True) < 0, -1, 1)
        change = np.linalg.norm(change, axis=1, keepdims=True)
        allowed = np.full_like(allowed, 5 * reader.roundoff)
    allowed += 2 * change * reader.window.nudge / np.diff(edges)[:, None]
    # Rounding to float hides the nudge, except on a component that is zero.
    opens = np.all(np.abs(opening - first) <= allowed, axis=1)
    closes = np.all(np.abs(closing - last) <= allowed, axis=1)
    return Pieces(
        edges,
        np.where(np.expand_dims(opens, 1), opening, first),
        np.where(np.expand_dims(closes, 1), closing, last),
        jumps=np.append(~opens, False) | np.append(False, ~closes),
    )


def piece_at(edges: Array, codes: Array) -> NDArray[np.intp]:
    return np.clip(np.searchsorted(edges, codes, side="right") - 1, 0, len(edges) - 2)


def timing_error(rates: Array, pieces: Pieces, window: CodeWindow) -> Array:
    """What a nudge in time can change, on each piece or on one that it joins."""
    joined = ~pieces.jumps[1:-1].reshape(-1, *[1] * (rates.ndim - 1))
    nearby = rates.copy()
    nearby[1:] = np.maximum(nearby[1:], np.where(joined, rates[:-1], 0))
    nearby[:-1] = np.maximum(nearby[:-1], np.where(joined, rates[1:], 0))
    return 2 * window.nudge * nearby


class Channel(Protocol):
    pieces: Pieces

    @property
    def changes(self) -> bool: ...

    def over(self, starts: Array, ends: Array) -> Range: ...


class LinearChannel:
    """Time samples, which OpenUSD joins by straight lines, component by component."""

    def __init__(self, reader: Reader, keys: Array) -> None:
        self.pieces = pieces = read_pieces(reader, keys)
        self._slopes = (pieces.last - pieces.first) / np.diff(pieces.edges)[:, None]
        # Two products and a sum are rounded. Beside a jump, so were the values that we read.
        roundings = np.where(pieces.beside_jump, 6, 3)[:, None]
        sizes = np.maximum(np.abs(pieces.first), np.abs(pieces.last))
        # Below this size a half loses precision; the other types do so far lower.
        sizes = np.where(sizes > 0, np.maximum(sizes, 2.0**-14), 0)
        self._errors = roundings * reader.roundoff * sizes
        if reader.roundoff == UNIT_ROUNDOFF["float16"]:
            # The share of the way is a float, so only the products and the sum count.
            self._errors *= np.where(roundings == 3, 2.01 / 3, 1)
            # Between two halves of 1, the scale of most joints, the roundings cancel exactly.
            self._errors[(pieces.first == 1) & (pieces.last == 1)] = 0
        self._errors += timing_error(np.abs(self._slopes), pieces, reader.window)

    @property
    def changes(self) -> bool:
        return self.pieces.changes

    def over(self, starts: Array, ends: Array) -> Range:
        middles = (starts + ends) / 2
        piece = piece_at(self.pieces.edges, middles)
        slope = self._slopes[piece]
        return Range(
            middle=self.pieces.first[piece] + slope * (middles - self.pieces.edges[piece])[:, None],
            slope=slope,
            spread=slope * ((ends - starts) / 2)[:, None],
            rate=slope,
            acceleration=np.zeros_like(slope),
            error=self._errors[piece],
        )
