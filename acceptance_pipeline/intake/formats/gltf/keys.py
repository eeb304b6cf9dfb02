"""Writes channels as OpenUSD's time samples, with a bound on how far those are from the truth."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pxr import Gf, Usd, UsdGeom

from acceptance_pipeline.contract.conversion import Facet
from acceptance_pipeline.intake.formats.gltf.animation import GltfTimeline, NodeChannel
from acceptance_pipeline.intake.formats.gltf.container import GltfFile
from acceptance_pipeline.intake.formats.gltf.curves import SharedKeys, same_side
from acceptance_pipeline.intake.formats.workspace import mark_origin
from acceptance_pipeline.scene.converted_keys import CurveError
from acceptance_pipeline.scene.geometry import Array

_DOUBLE = UsdGeom.XformOp.PrecisionDouble
# Checks carry the stated error. Past this it would leave them little to decide.
_MOST_ERROR = 5e-3
_NEGLIGIBLE = 2.0**-22
# OpenUSD joins quaternions that are nearer than this by a straight line, and does not normalise.
_STRAIGHT_ARC = 0.0045


class KeyWriter:
    def __init__(self, file: GltfFile, timeline: GltfTimeline) -> None:
        self._file = file
        self.timeline = timeline

    def sampled(self, channels: Sequence[NodeChannel]) -> tuple[Array, list[Array], CurveError]:
        """The time codes of one attribute, each channel's rows at them, and the worst deviation."""
        curves = [channel.curve for channel in channels]
        keys = SharedKeys.of(curves)
        codes = keys.codes
        width = sum(curve.values.shape[1] for curve in curves)
        self._file.spend(len(codes) * (8 * width + 64), channels[0].where)
        deviations = [curve.deviation(keys.edges) for curve in curves]
        for channel, deviation in zip(channels, deviations, strict=True):
            size = 1 if channel.curve.is_rotation else np.ptp(channel.curve.values, axis=0).max()
            if deviation.value > _MOST_ERROR * max(size, 1):
                self._file.workspace.lose(
                    f"In {self._file.name}, the cubic of {channel.where} bends too sharply to be "
                    "followed. Export it with its keys sampled at each frame.",
                    Facet.MOTION,
                )
        worst = CurveError(
            max(d.value for d in deviations), max(d.rate_per_code for d in deviations)
        )
        return codes, [keys.sample(curve) for curve in curves], worst

    def write(
        self,
        attribute: Usd.Attribute,
        codes: Array,
        rows: Array,
        convert: Callable[[Any], Any],
        deviation: CurveError,
    ) -> None:
        attribute.Set(convert(rows[0]))
        if len(codes) > 1:
            for code, row in zip(codes.tolist(), rows, strict=True):
                attribute.Set(convert(row), code)
        if deviation.value > _NEGLIGIBLE:
            deviation.state_on(attribute)

    def place(self, prim: Usd.Prim, node: int) -> None:
        """Give a prim its node's transform."""
        xformable, matrix = UsdGeom.Xformable(prim), self.fixed_matrix(node)
        if matrix is not None:
            xformable.AddTransformOp().Set(matrix)
            return
        self._vector(xformable.AddTranslateOp(_DOUBLE), self.timeline.channel(node, "translation"))
        self._rotation(xformable, self.timeline.channel(node, "rotation"))
        self._vector(xformable.AddScaleOp(_DOUBLE), self.timeline.channel(node, "scale"))

    def fixed_matrix(self, node: int) -> Gf.Matrix4d | None:
        """That of a node that gives one in place of a translation, rotation and scale."""
        numbers, where = self._file.document.nodes[node].matrix, f"nodes[{node}].matrix"
        if numbers is None or numbers == np.eye(4).ravel().tolist():
            return None
        if self.timeline.is_keyed(node):
            raise self._file.malformed(where, "is given, which an animated node may not do")
        if not np.allclose(numbers[3::4], (0, 0, 0, 1), atol=1e-5):
            raise self._file.malformed(where, "does not end in the row 0, 0, 0, 1")
        matrix = Gf.Matrix4d(*numbers)  # glTF's columns are OpenUSD's rows.
        matrix.SetColumn(3, Gf.Vec4d(0, 0, 0, 1))
        return matrix

    def _vector(self, op: UsdGeom.XformOp, channel: NodeChannel) -> None:
        codes, (rows,), deviation = self.sampled([channel])
        self.write(op.GetAttr(), codes, rows, lambda row: Gf.Vec3d(*row), deviation)
        mark_origin(op.GetAttr(), channel.where)

    def _rotation(self, xformable: UsdGeom.Xformable, channel: NodeChannel) -> None:
        """OpenUSD misreads small steps of a quaternion near the identity, by up to 0.125°.

        An angle about one axis has no such fault. Any other turn is keyed from a half turn away.
        """
        codes, (rows,), deviation = self.sampled([channel])
        rows = same_side(rows)
        axes = np.flatnonzero((abs(rows[:, :3]) > _NEGLIGIBLE / 4).any(axis=0))
        if len(codes) > 1 and len(axes) == 1:
            op = getattr(xformable, f"AddRotate{'XYZ'[axes[0]]}Op")(_DOUBLE)
            halves = np.unwrap(np.arctan2(rows[:, axes[0]], rows[:, 3]))
            self.write(op.GetAttr(), codes, np.degrees(2 * halves), float, deviation)
        else:
            op = xformable.AddOrientOp(_DOUBLE)
            offset, misreading = _least_misread(rows, codes)
            if offset is not None:
                xformable.AddOrientOp(_DOUBLE, "halfTurn").Set(quaternion(offset))
                back = quaternion(offset).GetConjugate()

            convert = quaternion if offset is None else lambda row: quaternion(row) * back
            self.write(op.GetAttr(), codes, rows, convert, deviation + misreading)
        mark_origin(op.GetAttr(), channel.where)


def quaternion(row: Array) -> Gf.Quatd:
    return Gf.Quatd(row[3], row[0], row[1], row[2])


def _least_misread(rows: Array, codes: Array) -> tuple[Array | None, CurveError]:
    """The half turn, if any, from which OpenUSD plays the keys best, and its error then.

    Seen from the half turn about an axis, a quaternion's real part is its part along that axis.
    """
    arcs = np.linalg.norm(np.diff(rows, axis=0), axis=1)
    straight = np.flatnonzero((arcs > 0) & (arcs < _STRAIGHT_ARC))
    if not len(straight):
        return None, CurveError()
    # Midway along a straight piece, |q|² falls short of 1 by this. It moves 2 acos(w) by at most
    # twice its root, and by at most itself times |w| over the length of the imaginary part.
    shortfall = arcs[straight, None] ** 2 / 4
    real = np.minimum(abs(rows[straight]) + arcs[straight, None], 1)
    by_slope = shortfall * real / np.sqrt(np.maximum(1 - real**2, 1e-30))
    errors = np.minimum(2 * np.sqrt(shortfall), by_slope) + arcs[straight, None] ** 3
    best = 3 if errors[:, 3].max() <= _NEGLIGIBLE else int(errors.max(axis=0).argmin())
    # The error is a bump that is zero at both keys.
    rates = 4 * errors[:, best] / np.diff(codes)[straight]
    deviation = CurveError(float(errors[:, best].max()), float(rates.max()))
    return (None if best == 3 else np.eye(4)[best]), deviation
