"""Rounding along one direction. A turn about an axis, however misread, moves nothing along it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acceptance_pipeline.motion.proof.envelope import Envelope, length
from acceptance_pipeline.motion.proof.ops import Fixed, Op
from acceptance_pipeline.motion.proof.orient import QuaternionKeys
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.scene.geometry import Array

# Relative errors: of a hinge's matrix along its axis, and of a scale whose keys never change.
_MATRIX_ROUNDING = 1e-12
_STILL_KEY_ROUNDING = 1e-6


def hinge_axis(op: Op) -> Array | None:
    """The coordinate axis, if there is one, about which an op's quaternion keys all turn."""
    if isinstance(op, Fixed) or not isinstance(op.movement, QuaternionKeys):
        return None
    return op.movement.coordinate_axis


def error_along(ops: Sequence[Op], points: Array, spans: Spans, directions: Array) -> Array:
    """Bounds the evaluated path's departure from the smooth one, along each span's direction.

    The direction is taken back through the ops, as a known part and a bound on the rest, and
    weighs the error that each op adds. NaN is "no bound".
    """
    envelope, added = Envelope.around(points, len(spans)), []
    for op in ops:
        envelope = op.carry(replace(envelope, error=0 * envelope.error), spans.starts, spans.ends)
        added.append((envelope.error, envelope.reach))
    known, rest, total = directions, np.zeros(len(spans)), np.zeros(len(spans))
    for op, (error, reach) in zip(ops[::-1], added[::-1], strict=True):
        if (axis := hinge_axis(op)) is not None:
            known, rest = known * axis, rest + length(known * (1 - axis))
            total += error * rest + _MATRIX_ROUNDING * reach * length(known)
            continue
        total += error * (rest + length(known))
        if isinstance(op, Fixed):
            known, rest = known @ op.matrix[:3, :3].T, rest * op.stretch[1]
        elif op.is_translation:
            continue
        elif op.is_scale and not op.moves:
            rest = (rest + _STILL_KEY_ROUNDING * length(known)) * op.stretch[1]
            known = known @ op.at_start.matrix[:3, :3].T
        else:
            known, rest = 0 * known, (rest + length(known)) * op.stretch[1]
    return total
