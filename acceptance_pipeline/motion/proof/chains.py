"""The ops that place a prim, and the bounds that they give for its points."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.motion.proof.envelope import Envelope
from acceptance_pipeline.motion.proof.ops import Animated, Fixed, Op, is_affine, read_op
from acceptance_pipeline.motion.proof.timeline import CodeWindow, Spans, cut
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import transform_chain


@dataclass(frozen=True, eq=False)
class ChainLink:
    """One prim's own ops, innermost first."""

    prim: Usd.Prim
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

    def carry(self, inner: Envelope, starts: Array, ends: Array) -> Envelope:
        return carry(self.ops, inner, starts, ends)

    def envelope(self, points: Array, starts: Array, ends: Array) -> Envelope:
        """Bounds for everything between some local points."""
        ops = self.ops
        if len(points) > 1 and ops and isinstance(ops[0], Fixed) and is_affine(ops[0].matrix):
            # A ball drawn after a leaf's uneven scale is far smaller than one drawn before it.
            points = points @ ops[0].matrix[:3, :3] + ops[0].matrix[3, :3]
            ops = ops[1:]
        return carry(ops, Envelope.around(points, len(starts)), starts, ends)

    def apart_from(self, other: "Chain") -> tuple["Chain", "Chain", "Chain"]:
        """Our own links, the other's own, and those of the common ancestors."""
        common = set(self.links) & set(other.links)
        return (
            Chain(tuple(link for link in self.links if link not in common)),
            Chain(tuple(link for link in other.links if link not in common)),
            Chain(tuple(link for link in self.links if link in common)),
        )


class Kinematics:
    """The transforms of one scene over one window. Each prim's ops are read once."""

    def __init__(self, window: CodeWindow) -> None:
        self.window = window
        self._links: dict[Usd.Prim, ChainLink] = {}

    def chain(self, prim: Usd.Prim) -> Chain:
        return Chain(tuple(map(self._link, transform_chain(prim))))

    def spans(self, chains: Iterable[Chain], more_keys: Iterable[Array] = ()) -> Spans:
        ops = [op for chain in chains for op in chain.animated]
        return cut(self.window, [*(op.keys for op in ops), *more_keys], [op.jumps for op in ops])

    def _link(self, xformable: UsdGeom.Xformable) -> ChainLink:
        prim = xformable.GetPrim()
        if prim not in self._links:
            with np.errstate(all="ignore"):
                ops = [read_op(op, self.window) for op in _effective_ops(xformable)]
            self._links[prim] = ChainLink(prim, _merged(ops))
        return self._links[prim]


def carry(ops: Sequence[Op], inner: Envelope, starts: Array, ends: Array) -> Envelope:
    with np.errstate(all="ignore"):
        for op in ops:
            inner = op.carry(inner, starts, ends)
    return inner


def unexplained_op(chains: Iterable[Chain]) -> str | None:
    """The first op that does not follow the rules of interpolation that the bounds rest on."""
    untrusted = (op.name for chain in chains for op in chain.animated if not op.trusted.all())
    return next(untrusted, None)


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


def _merged(ops: Iterable[Op]) -> tuple[Op, ...]:
    merged: list[Op] = []
    for op in ops:
        if isinstance(op, Fixed) and merged and isinstance(merged[-1], Fixed):
            with np.errstate(all="ignore"):
                merged[-1] = Fixed(merged[-1].matrix @ op.matrix)
        else:
            merged.append(op)
    return tuple(merged)
