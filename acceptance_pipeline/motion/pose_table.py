"""The table of poses that motion checks leave."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from pxr import Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.tables import POSE_COLUMNS
from acceptance_pipeline.motion.proof.chains import Mover
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import (
    own_key_codes,
    quaternions,
    rotations,
    transform_chain,
    world_matrices,
)

MOST_FRAMES = 10_000
_POSES_PER_GROUP = 64_000


def frame_codes(clock: Clock) -> Array:
    """The time code of each frame; of every n-th, where there are more than `MOST_FRAMES`."""
    frames = min(clock.duration_s * clock.frames_per_s, 1e18)
    numbers = np.arange(0, frames, max(1, math.ceil(frames / MOST_FRAMES)))
    codes = clock.start_code + numbers * clock.codes_per_s / clock.frames_per_s
    return np.unique(np.append(codes[codes < clock.end_code], clock.end_code))


def record_poses(
    context: CheckContext, clock: Clock, prims: Sequence[Usd.Prim], codes: Iterable[float] = ()
) -> None:
    """Add each prim to `motion_samples` at its keys, at the frames and at `codes`."""
    if not has_units(context):
        return
    common = np.union1d(frame_codes(clock), list(codes))
    groups: dict[bytes, list[Usd.Prim]] = defaultdict(list)
    own_keys: dict[Usd.Prim, Array] = {}
    for prim in dict.fromkeys(prims):
        keys = [common]
        for xformable in transform_chain(prim):
            if xformable.GetPrim() not in own_keys:
                own = own_key_codes(xformable)
                inside = (own >= clock.start_code) & (own <= clock.end_code)
                own_keys[xformable.GetPrim()] = own[inside]
            keys.append(own_keys[xformable.GetPrim()])
        groups[np.unique(np.concatenate(keys)).tobytes()].append(prim)
    for schedule, members in groups.items():
        times = np.frombuffer(schedule)
        size = max(1, _POSES_PER_GROUP // len(times))
        for first in range(0, len(members), size):
            _record_group(context, clock, members[first : first + size], times)


def record_bone_poses(
    context: CheckContext, clock: Clock, bone: Mover, codes: Iterable[float] = ()
) -> None:
    keys = bone.chain.keys
    keys = keys[(keys >= clock.start_code) & (keys <= clock.end_code)]
    times = np.unique(np.concatenate([frame_codes(clock), keys, list(codes)]))
    if has_units(context):
        _record_rows(context, clock, bone.path, times, bone.matrices(times))


def has_units(context: CheckContext) -> bool:
    """A check of rotation alone needs no units, but the table is in metres."""
    try:
        return context.scene.meters_per_unit() > 0
    except MissingEvidenceError:
        return False


def _record_group(
    context: CheckContext, clock: Clock, prims: Sequence[Usd.Prim], codes: Array
) -> None:
    matrices = world_matrices(prims, codes)
    for index, prim in enumerate(prims):
        own = np.ascontiguousarray(matrices[:, index])
        _record_rows(context, clock, str(prim.GetPath()), codes, own)


def _record_rows(
    context: CheckContext, clock: Clock, path: str, codes: Array, matrices: Array
) -> None:
    positions_m = matrices[:, 3, :3].T * context.scene.meters_per_unit()
    poses = (*positions_m, *quaternions(rotations(matrices)).T)
    context.record(
        "motion_samples",
        prim=path,
        elapsed_s=clock.elapsed_s(codes),
        time_code=codes,
        **dict(zip(POSE_COLUMNS, poses, strict=True)),
    )
