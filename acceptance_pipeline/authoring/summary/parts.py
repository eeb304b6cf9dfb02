"""Finds the prims that move, and traces each as a few waypoints. Runs in a worker."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise, product

import numpy as np
from pxr import Usd, UsdGeom
from scipy.spatial.transform import Rotation

from acceptance_pipeline.authoring.summary.model import (
    Angle,
    BonePath,
    Moment,
    Orientation,
    Part,
    Swing,
    WrappedSpan,
    round_tolerance,
    vec3,
)
from acceptance_pipeline.contract.parameters import Vec3
from acceptance_pipeline.scene.authorship import shown_up_axis
from acceptance_pipeline.scene.bones import Bone
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.geometry import Array, geometry_beneath, is_visible
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.transforms import (
    key_codes,
    own_key_codes,
    placed,
    rotations,
    world_matrices,
)

MOST_WAYPOINTS = 500
_MOST_SAMPLES = 20_000
_ORIGIN = (0.0, 0.0, 0.0)
# Even steps would see whole turns as standing still.
_UNEVEN_FRACTIONS = np.arange(64) * (math.sqrt(5) - 1) / 2 % 1
_EVEN_FRACTIONS = np.linspace(0, 1, 21)
# How much of the tolerance the straight lines between waypoints may use up.
_CHORD_SHARE = 0.25


def moving_prims(scene: Scene, clock: Clock) -> list[Usd.Prim]:
    """Those whose own transform changes within the range, the greatest change first."""
    changes = {}
    for prim in scene.prims():
        xformable = UsdGeom.Xformable(prim)
        if xformable and xformable.TransformMightBeTimeVarying():
            keys = own_key_codes(xformable)
            codes = _codes(clock, keys[:: len(keys) // 64 + 1], _UNEVEN_FRACTIONS[:8])
            matrices = np.array([xformable.GetLocalTransformation(code) for code in codes])
            change = np.ptp(matrices, axis=0).max()
            if np.isfinite(change) and change > 1e-6:
                changes[prim] = change
    return sorted(changes, key=lambda prim: -changes[prim])


def trace_part(
    prim: Usd.Prim, clock: Clock, meters: float, wraps: Sequence[WrappedSpan]
) -> Part | None:
    """None if its transform is not finite throughout. `wraps` are those that carry it."""
    keys = key_codes(prim)
    codes = _codes(clock, keys[:: len(keys) // _MOST_SAMPLES + 1], _UNEVEN_FRACTIONS)
    matrices = _matrices(prim, codes)
    if not np.isfinite(matrices).all():
        return None
    origins_m = placed(matrices, _ORIGIN) * meters
    tip = _tip(prim, clock, matrices, meters)
    tips_m = placed(matrices, tip) * meters
    reach_m = float(np.linalg.norm(tips_m - origins_m, axis=1).max())
    travel_m = max(_span(origins_m), _span(tips_m))
    # The floor is what single-precision keys can hold, this far from the world's origin.
    floor_m = 1e-5 * max(np.abs(tips_m).max(), 0.1)
    tolerance_m = round_tolerance(max(min(travel_m / 100, reach_m / 10), floor_m))
    turns = _span(tips_m - origins_m) > tolerance_m
    even_codes = _codes(clock, np.empty(0), _EVEN_FRACTIONS)
    for wrap in wraps:
        # The spin is a fault of the sample, so only the poses on either side of it are taken.
        first, last = map(clock.unchecked_code, wrap.interval_s)
        even_codes[(even_codes > first) & (even_codes < last)] = max(first, clock.start_code)
    even_codes = np.unique(even_codes)
    even = _matrices(prim, even_codes)

    def path_of(point: Vec3) -> tuple[Moment, ...]:
        def locate(codes: Array) -> Array:
            return placed(_matrices(prim, codes), point) * meters

        return () if wraps else _path(locate, codes, clock, tolerance_m)

    start = Usd.TimeCode(clock.start_code)
    return Part(
        path=str(prim.GetPath()),
        travel_m=travel_m,
        reach_m=reach_m,
        tolerance_m=tolerance_m,
        turns=turns,
        tip=tip,
        tip_m=_in_metres(tip, matrices, meters),
        is_drawn=any(is_visible(shape, start) for shape in geometry_beneath(prim)),
        wraps=bool(wraps),
        swing=None if wraps else _swing(matrices, shown_up_axis(prim.GetStage())),
        sideways=vec3(np.eye(3)[np.argmin(np.ptp(origins_m, axis=0))]),
        origin_path=path_of(_ORIGIN),
        tip_path=path_of(tip),
        checkpoints=_moments(clock, even_codes, placed(even, _ORIGIN) * meters),
        orientations=_orientations(clock, even_codes[::5], even[::5]),
        angle=_angle(prim, clock),
    )


def trace_bone(bone: Bone, clock: Clock, meters: float, tolerance_m: float) -> BonePath:
    def locate(codes: Array) -> Array:
        return np.array([bone.matrix(code)[3, :3] for code in codes]) * meters

    animation = bone.query.GetAnimQuery()
    keys = np.array(animation.GetJointTransformTimeSamples() if animation else [])
    codes = _codes(clock, keys[:: len(keys) // _MOST_SAMPLES + 1], _UNEVEN_FRACTIONS)
    return BonePath(bone.path, tolerance_m, _path(locate, codes, clock, tolerance_m))


def _in_metres(tip: Vec3, matrices: Array, meters: float) -> Vec3 | None:
    scales = np.linalg.norm(matrices[:, :3, :3], axis=2)
    if not np.allclose(scales, scales[0], rtol=1e-4):
        return None
    return vec3(float(f"{value:.6g}") for value in scales[0] * tip * meters)


def _swing(matrices: Array, up: int) -> Swing | None:
    """None unless it turns by a degree or more, and about one axis alone."""
    rows = rotations(matrices)
    if not np.isfinite(rows).all():
        return None
    poses = Rotation.from_matrix(rows.transpose(0, 2, 1))
    steps_deg = (poses[1:] * poses[:-1].inv()).as_rotvec(degrees=True)
    sizes_deg = np.linalg.norm(steps_deg, axis=1)
    if sizes_deg.sum() < 1:
        return None
    axis = steps_deg[sizes_deg.argmax()] / sizes_deg.max()
    axis = np.round(axis * np.sign(axis[np.abs(axis).argmax()]), 4)
    if np.linalg.norm(np.cross(steps_deg, axis), axis=1).sum() > sizes_deg.sum() / 100:
        return None
    turned_deg = np.cumsum(np.append(0, steps_deg @ axis))
    range_deg = float(turned_deg.min()), float(turned_deg.max())
    return Swing(vec3(axis), axis[up] == 1, range_deg, float(turned_deg[-1]))


def _codes(clock: Clock, keys: Array, fractions: Array) -> Array:
    start, end = clock.start_code, clock.end_code
    codes = np.concatenate([keys, start + fractions[fractions < 1] * (end - start), [start, end]])
    return np.unique(codes[(codes >= start) & (codes <= end)])


def _matrices(prim: Usd.Prim, codes: Array) -> Array:
    return world_matrices([prim], codes)[:, 0]


def _span(points: Array) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0)))


def _tip(prim: Usd.Prim, clock: Clock, matrices: Array, meters: float) -> Vec3:
    """The corner of the prim's box that swings furthest about its origin, or lies furthest out."""
    purposes = UsdGeom.Imageable.GetOrderedPurposeTokens()
    boxes = UsdGeom.BBoxCache(clock.start_code, purposes, False, True)
    box = boxes.ComputeUntransformedBound(prim).ComputeAlignedRange()
    corners = np.array([box.GetCorner(index) for index in range(8)])
    if box.IsEmpty() or not np.isfinite(corners).all() or not corners.any():
        corners = np.array(list(product((0.1 / meters, -0.1 / meters), repeat=3)))

    def merit(corner: Array) -> tuple[float, float, Vec3]:
        arms = corner @ matrices[:, :3, :3]
        return round(_span(arms), 6), round(float(np.linalg.norm(arms[0])), 6), vec3(corner)

    return vec3(float(f"{value:.4g}") for value in max(corners, key=merit))


def _path(
    locate: Callable[[Array], Array], codes: Array, clock: Clock, tolerance_m: float
) -> tuple[Moment, ...]:
    """Sample until the motion is straight between samples, then keep the few that matter."""
    allowed_m = tolerance_m * _CHORD_SHARE
    points_m = locate(codes)
    for _ in range(12):
        middles = (codes[:-1] + codes[1:]) / 2
        middles_m = locate(middles)
        bows_m = np.linalg.norm(middles_m - (points_m[:-1] + points_m[1:]) / 2, axis=1)
        bowed = np.flatnonzero(bows_m > allowed_m / 4)
        if not len(bowed) or len(codes) > _MOST_SAMPLES:
            break
        codes = np.insert(codes, bowed + 1, middles[bowed])
        points_m = np.insert(points_m, bowed + 1, middles_m[bowed], axis=0)
    kept = _corners(codes, points_m, allowed_m)
    return _moments(clock, codes[kept], points_m[kept]) if len(kept) <= MOST_WAYPOINTS else ()


def _corners(codes: Array, points: Array, allowed: float) -> list[int]:
    """Douglas and Peucker's simplification, with the error taken at equal times."""
    kept = [0, len(codes) - 1]
    spans = [(0, len(codes) - 1)]
    while spans and len(kept) <= MOST_WAYPOINTS:
        first, last = spans.pop()
        shares = (codes[first:last] - codes[first]) / (codes[last] - codes[first])
        chord = points[first] + shares[:, None] * (points[last] - points[first])
        errors = np.linalg.norm(points[first:last] - chord, axis=1)
        if errors.max() > allowed:
            worst = first + int(errors.argmax())
            kept.append(worst)
            spans += [(first, worst), (worst, last)]
    return sorted(kept)


def _moments(clock: Clock, codes: Array, points_m: Array) -> tuple[Moment, ...]:
    return tuple(zip(map(clock.elapsed_s, codes.tolist()), map(vec3, points_m), strict=True))


def _orientations(clock: Clock, codes: Array, matrices: Array) -> tuple[Orientation, ...]:
    rows = rotations(matrices)
    if not np.isfinite(rows).all():
        return ()
    vectors = Rotation.from_matrix(rows.transpose(0, 2, 1)).as_rotvec(degrees=True)
    found = []
    for code, vector in zip(codes.tolist(), vectors, strict=True):
        angle_deg = float(np.linalg.norm(vector))
        axis = vec3(vector / angle_deg) if angle_deg > 1e-6 else (0.0, 0.0, 1.0)
        found.append(Orientation(clock.elapsed_s(code), axis, angle_deg))
    return tuple(found)


def _angle(prim: Usd.Prim, clock: Clock) -> Angle | None:
    for op in UsdGeom.Xformable(prim).GetOrderedXformOps():
        attribute = op.GetAttr()
        if not attribute.GetName().startswith("xformOp:rotate") or op.IsInverseOp():
            continue
        keys = [(clock.elapsed_s(code), op.Get(code)) for code in attribute.GetTimeSamples()]
        steps_s = tuple(
            (from_s, to_s)
            for (from_s, before), (to_s, after) in pairwise(keys)
            if None not in (before, after) and before != after
            if from_s >= 0 and to_s <= clock.duration_s
        )
        if steps_s:
            return Angle(str(attribute.GetPath()), steps_s)
    return None
