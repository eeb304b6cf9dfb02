"""The tables that motion checks leave: poses, judged curves and paths."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from pxr import Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.checking.thinning import even_rows, extreme_rows
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.tables import POSE_COLUMNS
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
MOST_CURVE_POINTS = 2_000
_POSES_PER_GROUP = 64_000


def frame_codes(stage: Usd.Stage, clock: Clock) -> Array:
    """The time code of each frame; of every n-th, where there are more than `MOST_FRAMES`."""
    layer = stage.GetRootLayer()
    frames_per_s = clock.codes_per_s if 24 <= clock.codes_per_s <= 120 else 24.0
    if layer.HasFramesPerSecond() and 0 < layer.framesPerSecond < math.inf:
        frames_per_s = layer.framesPerSecond
    frames = min(clock.duration_s * frames_per_s, 1e18)
    numbers = np.arange(0, frames, max(1, math.ceil(frames / MOST_FRAMES)))
    codes = clock.start_code + numbers * clock.codes_per_s / frames_per_s
    return np.unique(np.append(codes[codes < clock.end_code], clock.end_code))


def record_poses(
    context: CheckContext, clock: Clock, prims: Sequence[Usd.Prim], codes: Iterable[float] = ()
) -> None:
    """Add each prim to `motion_samples` at its keys, at the frames and at `codes`."""
    try:
        context.scene.meters_per_unit()
    except MissingEvidenceError:
        # A check of rotation alone needs no units, but the table is in metres.
        return
    common = np.union1d(frame_codes(context.scene.stage, clock), list(codes))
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


def _record_group(
    context: CheckContext, clock: Clock, prims: Sequence[Usd.Prim], codes: Array
) -> None:
    matrices = world_matrices(prims, codes)
    meters = context.scene.meters_per_unit()
    elapsed_s = clock.elapsed_s(codes)
    for index, prim in enumerate(prims):
        own = np.ascontiguousarray(matrices[:, index])
        poses = (*(own[:, 3, :3].T * meters), *quaternions(rotations(own)).T)
        context.record(
            "motion_samples",
            prim=str(prim.GetPath()),
            elapsed_s=elapsed_s,
            time_code=codes,
            **dict(zip(POSE_COLUMNS, poses, strict=True)),
        )


def record_curve(
    context: CheckContext, name: str, times_s: Array, values: Array, unit: str
) -> None:
    """A long curve keeps the highest and the lowest point of each stretch."""
    order = np.argsort(times_s, kind="stable")
    order = order[np.isfinite(values[order])]
    order = order[extreme_rows(values[order], MOST_CURVE_POINTS)]
    context.record("curves", curve=name, time_s=times_s[order], value=values[order], unit=unit)


def record_path(
    context: CheckContext, name: str, times_s: Array, points_m: Array, keep: int = 0
) -> None:
    """A long path is thinned evenly, but for its row `keep`."""
    kept = even_rows(len(times_s), MOST_CURVE_POINTS, [keep])
    x_m, y_m, z_m = points_m[kept].T
    context.record("paths", curve=name, time_s=times_s[kept], x_m=x_m, y_m=y_m, z_m=z_m)
