"""Each transform op as something that an envelope can be carried through."""

import math
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Protocol

import numpy as np
from pxr import Gf, Usd, UsdGeom, Vt

from acceptance_pipeline.motion.proof.channels import (
    Channel,
    LinearChannel,
    Pieces,
    Reader,
    piece_at,
)
from acceptance_pipeline.motion.proof.envelope import (
    DOUBLE_ROUNDING,
    Envelope,
    Range,
    length,
    through_fixed,
    through_inverse,
    through_matrix,
    through_turn,
)
from acceptance_pipeline.motion.proof.knots import loops_in_part
from acceptance_pipeline.motion.proof.orient import QuaternionKeys
from acceptance_pipeline.motion.proof.splines import SplineChannel
from acceptance_pipeline.motion.proof.timeline import CodeWindow
from acceptance_pipeline.scene.converted_keys import CurveError
from acceptance_pipeline.scene.geometry import Array

# A point off every axis, and shares of a piece that no symmetric curve crosses its chord at.
PROBE_POINT = np.array([[0.37, -0.71, 0.59]])
PROBE_SHARES = (0.382, 0.854)
SCALE_ENTRIES, TRANSLATION_ENTRIES = (0, 5, 10), (12, 13, 14)
IDENTITIES = {"scale": np.ones(1), "orient": np.eye(4)[3], "transform": np.eye(4).ravel()}


def is_affine(matrices: Array) -> np.ndarray:
    last_columns = matrices[..., 3] - (0, 0, 0, 1)
    verdicts: np.ndarray = np.abs(last_columns).max(axis=-1) <= 1e-15
    return verdicts


@dataclass(frozen=True, eq=False)
class Fixed:
    """One or more ops with no animation. `roundoff` is the relative error of applying them."""

    matrix: Array
    roundoff: float = DOUBLE_ROUNDING

    @cached_property
    def stretch(self) -> tuple[float, float]:
        """The least and the most that it lengthens a vector."""
        if not (np.isfinite(self.matrix).all() and is_affine(self.matrix)):
            return math.nan, math.nan
        singular = np.linalg.svd(self.matrix[:3, :3], compute_uv=False)
        return float(singular[2]), float(singular[0])

    def carry(self, inner: Envelope, starts: Array, ends: Array) -> Envelope:
        return through_fixed(inner, self.matrix, self.stretch[1], self.roundoff)


class Movement(Protocol):
    @property
    def pieces(self) -> Pieces: ...

    @property
    def changes(self) -> bool: ...

    def carry(self, inner: Envelope, starts: Array, ends: Array) -> Envelope: ...


@dataclass(frozen=True)
class _FromChannel:
    channel: Channel

    @property
    def pieces(self) -> Pieces:
        return self.channel.pieces

    @property
    def changes(self) -> bool:
        return self.channel.changes


@dataclass(frozen=True)
class Entries(_FromChannel):
    """Translation, scale and matrix ops: the channel's components are `entries` of a matrix."""

    entries: tuple[int, ...]
    sign: float = 1
    is_inverse: bool = False

    def carry(self, inner: Envelope, starts: Array, ends: Array) -> Envelope:
        values = self.channel.over(starts, ends)
        matrices = np.zeros((6, len(starts), 16))
        matrices[0, :, ::5] = 1
        for matrix, part in zip(matrices, fields(Range), strict=True):
            matrix[:, self.entries] = getattr(values, part.name) * self.sign
        matrices[-1] = np.abs(matrices[-1])
        over = Range(*matrices.reshape(6, -1, 4, 4))
        outer = (through_inverse if self.is_inverse else through_matrix)(inner, over)
        if len(self.entries) < 16:
            return outer
        return outer.voided(~(is_affine(over.middle) & is_affine(over.middle + over.spread)))


@dataclass(frozen=True)
class EulerAngles(_FromChannel):
    """`turns` lists the channel's component and the axis of each rotation, as they are applied."""

    turns: tuple[tuple[int, int], ...]
    sign: float

    def carry(self, inner: Envelope, starts: Array, ends: Array) -> Envelope:
        degrees = self.channel.over(starts, ends)
        radians = np.radians([getattr(degrees, part.name) for part in fields(Range)])
        for component, axis in self.turns:
            if radians[:, :, component].any():
                angle = Range(*radians[:, :, component])
                inner = through_turn(inner, self.sign * np.eye(3)[axis], angle)
        return inner


@dataclass(frozen=True, eq=False)
class Animated:
    """An op with keys. No bound is given on a piece where OpenUSD disagrees with `movement`.

    `kind` is the op's type, such as `rotateXYZ`.
    """

    attribute: Usd.Attribute
    kind: str
    is_inverse: bool
    movement: Movement
    at_start: Fixed
    is_half: bool
    curve_error: CurveError
    trusted: np.ndarray = field(repr=False)

    @property
    def name(self) -> str:
        return str(self.attribute.GetPath())

    @property
    def is_translation(self) -> bool:
        return self.kind.startswith("translate")

    @property
    def is_scale(self) -> bool:
        return self.kind.startswith("scale")

    @property
    def keys(self) -> Array:
        return self.movement.pieces.edges

    @property
    def jumps(self) -> Array:
        return self.keys[self.movement.pieces.jumps]

    @cached_property
    def moves(self) -> bool:
        return self.movement.changes or not self.trusted.all()

    @cached_property
    def is_single(self) -> bool:
        """Whether its keys have no more than a float's digits. Blender writes such doubles."""
        values = np.append(self.movement.pieces.first, self.movement.pieces.last)
        with np.errstate(over="ignore"):
            return bool((values.astype(np.float32) == values).all())

    @cached_property
    def stretch(self) -> tuple[float, float]:
        """The least and the most that it ever lengthens a vector."""
        if not self.kind.startswith(("scale", "transform")):
            return 1.0, 1.0
        if self.moves or self.is_half:
            return 0.0, math.inf
        least, most = self.at_start.stretch
        return least * (1 - 4e-7), most * (1 + 4e-7)

    def carry(self, inner: Envelope, starts: Array, ends: Array) -> Envelope:
        outer = self.movement.carry(inner, starts, ends)
        if value := self.curve_error.value:
            lever = abs(inner.weight) if self.is_translation else inner.reach
            carried = 0.0 if self.is_translation else value * inner.speed
            outer = outer.widened(value * lever, self.curve_error.rate_per_code * lever + carried)
        if self.trusted.all():
            return outer
        return outer.voided(~self.trusted[piece_at(self.keys, (starts + ends) / 2)])


Op = Fixed | Animated


def read_op(op: UsdGeom.XformOp, window: CodeWindow) -> Op:
    attribute = op.GetAttr()
    keys = np.array(attribute.GetTimeSamples())
    at_start = Fixed(np.array(op.GetOpTransform(window.start)))
    is_spline = attribute.GetResolveInfo(window.start).GetSource() == Usd.ResolveInfoSourceSpline
    if not (is_spline or len(keys) > 1 or attribute.ValueMightBeTimeVarying()):
        return at_start
    movement = _movement(op, window, keys, is_spline)
    trusted = _agrees_with_openusd(op, movement, window)
    if is_spline:
        trusted &= not loops_in_part(attribute.GetSpline())
    else:
        # Anything else that varies, such as a spline inside a value clip, hides its keys from us.
        trusted &= len(keys) > 0 and not attribute.HasSpline()
    is_half = op.GetPrecision() == UsdGeom.XformOp.PrecisionHalf
    curve_error = CurveError.of(attribute)
    return Animated(
        attribute, _kind(op), op.IsInverseOp(), movement, at_start, is_half, curve_error, trusted
    )


def probe_codes(edges: Array) -> Array:
    """A moment in each piece for the first share, then one in each for the second."""
    return np.concatenate([edges[:-1] + share * np.diff(edges) for share in PROBE_SHARES])


def _kind(op: UsdGeom.XformOp) -> str:
    return str(UsdGeom.XformOp.GetOpTypeToken(op.GetOpType()))


def _movement(op: UsdGeom.XformOp, window: CodeWindow, keys: Array, is_spline: bool) -> Movement:
    kind, is_inverse = _kind(op), op.IsInverseOp()
    family = kind.rstrip("XYZ")
    axes = tuple("XYZ".index(letter) for letter in kind.removeprefix(family) or "XYZ")
    identity = IDENTITIES.get(family, np.zeros(1))
    sign = -1 if is_inverse else 1
    # OpenUSD inverts a one-axis scale by negating it.
    is_negated = family == "translate" or (family == "scale" and len(axes) == 1)
    reader = Reader.of(op.GetAttr(), identity * (sign if is_negated else 1), window)
    if family == "orient":
        return QuaternionKeys(reader, keys, is_inverse)
    channel: Channel
    if is_spline:
        channel = SplineChannel(reader, op.GetAttr().GetSpline())
    else:
        channel = LinearChannel(reader, keys)
    if family == "rotate":
        turns = tuple((axis if len(axes) == 3 else 0, axis) for axis in axes)
        return EulerAngles(channel, turns[::sign], sign)
    if family == "transform":
        return Entries(channel, tuple(range(16)), is_inverse=is_inverse)
    if family == "translate":
        return Entries(channel, tuple(TRANSLATION_ENTRIES[axis] for axis in axes), sign)
    if is_negated:
        return Entries(channel, (5 * axes[0],), sign)
    return Entries(channel, SCALE_ENTRIES, is_inverse=is_inverse)


def _agrees_with_openusd(op: UsdGeom.XformOp, movement: Movement, window: CodeWindow) -> np.ndarray:
    """Whether, on each piece, the op moves a point to where its bounds say that it does."""
    edges = movement.pieces.edges
    codes = probe_codes(edges)
    matrices: list[Gf.Matrix4d] = list(map(op.GetOpTransform, codes.tolist()))
    actual = np.append(PROBE_POINT, 1) @ np.asarray(Vt.Matrix4dArray(matrices))
    expected = movement.carry(Envelope.around(PROBE_POINT, len(codes)), codes, codes)
    agrees = length(actual[:, :3] - expected.centre) <= expected.radius + 1e-12
    is_instant = np.diff(edges) < 2 * window.nudge
    trusted: np.ndarray = agrees.reshape(len(PROBE_SHARES), -1).all(axis=0) | is_instant
    return trusted
