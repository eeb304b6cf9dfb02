"""The ops that place a prim, and the bounds that they give for its points."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeGuard

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.motion.proof.envelope import DOUBLE_ROUNDING, Envelope, length
from acceptance_pipeline.motion.proof.ops import Animated, Fixed, Op, is_affine, read_op
from acceptance_pipeline.motion.proof.timeline import CodeWindow
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import require_valid_ops

# An exporter's float32 arithmetic scatters a point by about this share of its coordinates.
FLOAT_SCATTER = 1e-6


class Keyed(Protocol):
    """Something that is smooth between its `keys`, and continuous except at its `jumps`."""

    @property
    def keys(self) -> Array: ...

    @property
    def jumps(self) -> Array: ...

    @property
    def animated(self) -> tuple[Animated, ...]: ...


@dataclass(frozen=True, eq=False)
class ChainLink:
    """The ops of one prim, joint or point instance, innermost first. Only the first has `prim`."""

    prim: Usd.Prim | None
    ops: tuple[Op, ...]


@dataclass(frozen=True)
class Chain:
    """Links from a prim outward."""

    links: tuple[ChainLink, ...]

    @cached_property
    def ops(self) -> tuple[Op, ...]:
        return _merged(op for link in self.links for op in link.ops)

    @cached_property
    def animated(self) -> tuple[Animated, ...]:
        return tuple(op for op in self.ops if isinstance(op, Animated))

    @property
    def moves(self) -> bool:
        return any(op.moves for op in self.animated)

    @property
    def keys(self) -> Array:
        return np.concatenate([np.empty(0), *(op.keys for op in self.animated)])

    @property
    def jumps(self) -> Array:
        return np.concatenate([np.empty(0), *(op.jumps for op in self.animated)])

    def scatter(self, points: Array, inner: float = 0.0) -> float:
        """How far keys of single precision may shake the points. `inner` is their own shake."""
        scatter = inner
        for op in self.ops:
            fixed = op if isinstance(op, Fixed) else op.at_start
            points = points @ fixed.matrix[:3, :3] + fixed.matrix[3, :3]
            scatter *= fixed.stretch[1]
            if isinstance(op, Animated) and op.moves and op.is_single:
                scatter += FLOAT_SCATTER * float(length(points).max())
        return scatter

    def carry(self, inner: Envelope, starts: Array, ends: Array) -> Envelope:
        return carry(self.ops, inner, starts, ends)

    def envelope(self, points: Array, starts: Array, ends: Array) -> Envelope:
        """Bounds for everything between some local points."""
        ops = self.ops
        if len(points) > 1 and ops and _is_exact(ops[0]) and is_affine(ops[0].matrix):
            # A ball drawn after a leaf's uneven scale is far smaller than one drawn before it.
            points = points @ ops[0].matrix[:3, :3] + ops[0].matrix[3, :3]
            ops = ops[1:]
        return carry(ops, Envelope.around(points, len(starts)), starts, ends)

    def apart_from(self, other: "Chain") -> tuple["Chain", "Chain", "Chain"]:
        """Our own links, the other's own, and those of the common ancestors."""
        common = 0
        for ours, theirs in zip(reversed(self.links), reversed(other.links), strict=False):
            if ours is not theirs:
                break
            common += 1
        own, others = len(self.links) - common, len(other.links) - common
        return Chain(self.links[:own]), Chain(other.links[:others]), Chain(self.links[own:])


@dataclass(frozen=True, eq=False)
class Mover:
    """A prim, a bone or a point instance. `matrices` asks OpenUSD for its place in the world.

    `prim` is the nearest prim that has a place in the world of its own.
    """

    path: str
    prim: Usd.Prim
    chain: Chain
    matrices: Callable[[Array], Array]


def has_converted_keys(*things: Keyed) -> bool:
    return any(op.curve_error.value for each in things for op in each.animated)


def read_link(xformable: UsdGeom.Xformable, window: CodeWindow) -> ChainLink:
    require_valid_ops(xformable)
    with np.errstate(all="ignore"):
        ops = [read_op(op, window) for op in _effective_ops(xformable)]
    return ChainLink(xformable.GetPrim(), _merged(ops))


def carry(ops: Sequence[Op], inner: Envelope, starts: Array, ends: Array) -> Envelope:
    with np.errstate(all="ignore"):
        for op in ops:
            inner = op.carry(inner, starts, ends)
    return inner


def _effective_ops(xformable: UsdGeom.Xformable) -> list[UsdGeom.XformOp]:
    """Innermost first. OpenUSD skips an op and its inverse where they are neighbours."""
    waiting, kept = list(xformable.GetOrderedXformOps()), []
    while waiting:
        op = waiting.pop()
        outer = waiting[-1] if waiting else op
        if outer.GetName() == op.GetName() and outer.IsInverseOp() != op.IsInverseOp():
            waiting.pop()
        else:
            kept.append(op)
    return kept


def _is_exact(op: Op) -> TypeGuard[Fixed]:
    return isinstance(op, Fixed) and op.roundoff == DOUBLE_ROUNDING


def _merged(ops: Iterable[Op]) -> tuple[Op, ...]:
    merged: list[Op] = []
    for op in ops:
        if merged and _is_exact(op) and _is_exact(inner := merged[-1]):
            with np.errstate(all="ignore"):
                merged[-1] = Fixed(inner.matrix @ op.matrix)
        else:
            merged.append(op)
    return tuple(merged)
