"""Whether what is drawn beneath a prim goes where the prim's transform does."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np
from pxr import UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.motion.drawn_mean import DrawnMean
from acceptance_pipeline.motion.parts import MovingShape, shapes_beneath
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.ops import Animated, probe_codes
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.scene.geometry import Array

_SURVEYED_MOMENTS = 48
# The mean is in one place, in the prim's axes, if it stays within this share of the drawn size.
_CENTRED_SHARE = 1e-5


class Ride(Enum):
    WHOLLY = auto()
    # Some of it rides, and the rest stays about it: a cart whose wheels turn.
    PARTLY = auto()
    # None of it rides, but its mean does: a ball that spins beneath the prim that carries it.
    CENTRED = auto()
    LOOSE = auto()


def ride_of(setting: Setting, path: str) -> tuple[Ride, str]:
    """Over the whole range, with the path of a part that does not ride."""
    whole = setting.whole_range
    return setting.context.shared((Ride, whole.window, path), lambda: _ride_of(whole, path))


def _ride_of(setting: Setting, path: str) -> tuple[Ride, str]:
    shapes = shapes_beneath(setting, path)
    mover = setting.kinematics.of_prim(setting.context.scene.prim(path))
    for shape in shapes:
        # A prototype is not drawn where it is authored.
        instancers = (each.instancer.prim.GetPath() for each in shape.surface.instancing)
        if not all(instancer.HasPrefix(path) for instancer in instancers):
            return Ride.LOOSE, shape.surface.path
    carriers = _moving(mover.chain.animated)
    loose = [shape for shape in shapes if not _rides(shape, carriers)]
    if not loose:
        return Ride.WHOLLY, ""
    has_rider = len(loose) < len(shapes)
    example = loose[0].surface.path
    try:
        mean = DrawnMean([shape for shape in shapes if not has_rider or _is_steady(shape)])
    except MissingEvidenceError:
        return Ride.PARTLY if has_rider else Ride.LOOSE, example
    codes = setting.kinematics.spans([mover.chain, mean]).codes
    codes = np.union1d(codes, probe_codes(codes))
    few = codes[:: 1 + len(codes) // _SURVEYED_MOMENTS]
    outline = np.concatenate([part.outline_points(setting.window.start) for part in mean.parts])
    size = float(length(np.ptp(outline, axis=0)))

    def stray(codes: Array) -> float:
        """How far the mean gets from where the prim would have carried it."""
        matrices, means = mover.matrices(codes), mean.positions(codes)
        first = np.argmax(np.abs(np.linalg.det(np.nan_to_num(matrices))))
        to_local = np.linalg.pinv(np.nan_to_num(matrices[first, :3, :3]))
        local = (means[first] - matrices[first, 3, :3]) @ to_local
        return float(length(local @ matrices[:, :3, :3] + matrices[:, 3, :3] - means).max())

    if has_rider and 2 * mean.deforming_vertices <= mean.vertices:
        return Ride.LOOSE if stray(few) > size else Ride.PARTLY, example
    allowed = _CENTRED_SHARE * size
    is_centred = stray(few) <= allowed and stray(codes) <= allowed
    return Ride.CENTRED if is_centred else Ride.LOOSE, example


def _moving(ops: Sequence[Animated]) -> set[Animated]:
    return {op for op in ops if op.moves}


def _rides(shape: MovingShape, carriers: set[Animated]) -> bool:
    parts = shape.distinct_parts
    return not shape.deforms and all(_moving(part.chain.animated) == carriers for part in parts)


def _is_steady(shape: MovingShape) -> bool:
    """Whether it has the same vertices throughout. Curves and points have none that we read."""
    local = shape.local
    if local.is_mesh:
        return not (len(shape.switches) or local.changes_topology)
    return not (len(shape.switches) or local.prim.IsA(UsdGeom.PointBased))
