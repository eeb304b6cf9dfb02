"""Boxes that hold each part for a stretch of time, so that most pairs need no closer look."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pxr import Gf

from acceptance_pipeline.motion.clearance.pairing import Pairing
from acceptance_pipeline.motion.parts import MovingPart, MovingShape, box_corners
from acceptance_pipeline.motion.proof.chains import Chain
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.ops import is_affine
from acceptance_pipeline.motion.proof.points import confirmed
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.proximity import Mask
from acceptance_pipeline.scene.transforms import placed, world_matrices

# Beyond those that may be too near, each part keeps a few neighbours, to tighten the figure.
_NEIGHBOURS = 8
# While a part does not exist, its box is turned inside out by this much, so that nothing is near.
NOWHERE = 1e30


@dataclass(frozen=True)
class NearPair:
    """Two parts that are at least `gaps_m` apart during each stretch of the window."""

    a: MovingPart
    b: MovingPart
    gaps_m: Array


@dataclass(frozen=True)
class Shortlist:
    """Nearest first. The other pairs, of `pairs` in all, are never nearer than `others_m`."""

    candidates: list[NearPair]
    pairs: int
    others_m: float


def stretch_of(edges: Array, spans: Spans) -> NDArray[np.intp]:
    """The stretch in which each span starts."""
    return np.minimum(np.searchsorted(edges, spans.starts, side="right") - 1, len(edges) - 2)


def shortlist(setting: Setting, pairing: Pairing, near_m: float) -> Shortlist:
    parts = [part for shape in pairing.shapes for part in shape.parts]
    with np.errstate(all="ignore"):
        boxes = [_boxes(setting, shape) * setting.meters for shape in pairing.shapes]
    # A shape that is still has one box for all the stretches.
    all_lows = np.concatenate([each[0].min(axis=1) for each in boxes])
    all_highs = np.concatenate([each[1].max(axis=1) for each in boxes])
    rows = [row for each in boxes for row in each.swapaxes(0, 1)]
    stretches = len(setting.window.stretches) - 1
    candidates, pairs, others_m = [], 0, math.inf
    for index, others in pairing.rows():
        pairs += len(others)
        overall_m = _gaps(all_lows[index], all_highs[index], all_lows[others], all_highs[others])
        order = np.argsort(overall_m, kind="stable")
        kept = np.count_nonzero(overall_m < near_m) + _NEIGHBOURS
        others_m = min(others_m, overall_m[order[kept:]].min(initial=math.inf))
        for other in others[order[:kept]].tolist():
            gaps_m = np.broadcast_to(_gaps(*rows[index], *rows[other]), stretches)
            a, b = pairing.in_order(index, other)
            candidates.append(NearPair(parts[a], parts[b], gaps_m))
    candidates.sort(key=lambda candidate: candidate.gaps_m.min())
    return Shortlist(candidates, pairs, float(others_m))


def _gaps(low: Array, high: Array, lows: Array, highs: Array) -> Array:
    return length(np.maximum(np.maximum(lows - high, low - highs), 0))


def _boxes(setting: Setting, shape: MovingShape) -> Array:
    """Low and high corners, with the shape (2, copies, stretches, 3). With no bound, all space."""
    parts, edges = shape.distinct_parts, setting.window.stretches
    if not (shape.deformation or len(shape.switches) or any(part.animated for part in parts)):
        edges = edges[[0, -1]]
    spans = setting.kinematics.spans(parts, [edges])
    around = shape.corners
    local = np.broadcast_to(around, (len(spans), 8, 3))
    if shape.deformation:
        local = box_corners(*shape.deformation.boxes(spans))
        known = np.concatenate([around, *local[np.isfinite(local).all(axis=(1, 2))]])
        around = box_corners(known.min(axis=0), known.max(axis=0))
    lows, highs, centres = _swept(shape, spans, local, around.mean(axis=0))
    stray = _strays(setting, shape, parts, spans, around, centres)[..., None]
    low, high = lows - stray, highs + stray
    unbounded = ~np.isfinite(high - low).all(axis=2)
    low[unbounded], high[unbounded] = -np.inf, np.inf
    absent = ~_exists(shape, spans)
    low[absent], high[absent] = NOWHERE, -NOWHERE
    # A stretch too short to hold a span takes the box of the next one.
    firsts = np.searchsorted(stretch_of(edges, spans), np.arange(len(edges) - 1))
    firsts = np.minimum(firsts, len(spans) - 1)
    boxes = np.array([np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts)])
    return boxes.swapaxes(1, 2)


def _swept(shape: MovingShape, spans: Spans, local: Array, centre: Array) -> tuple[Array, ...]:
    """The box of each copy at both ends of each span, and where `centre` is at every end."""
    codes = np.append(spans.starts, spans.ends[-1])
    if shape.surface.instancing:
        matrices = np.array([shape.surface.matrices(code) for code in codes.tolist()])
    else:
        matrices = world_matrices([shape.surface.carrier], codes)
    matrices[~is_affine(matrices)] = np.nan
    middles, halves = local.mean(axis=1), np.ptp(local, axis=1) / 2
    lows, highs = [], []
    for ends in (matrices[:-1], matrices[1:]):
        middle = np.einsum("si,scij->scj", middles, ends[..., :3, :3]) + ends[..., 3, :3]
        half = np.einsum("si,scij->scj", halves, np.abs(ends[..., :3, :3]))
        lows.append(middle - half)
        highs.append(middle + half)
    return np.minimum(*lows), np.maximum(*highs), placed(matrices, centre)


def _strays(
    setting: Setting,
    shape: MovingShape,
    parts: Sequence[MovingPart],
    spans: Spans,
    corners: Array,
    centres: Array,
) -> Array:
    """For each span and each of `parts`, how far it may leave the box of the span's two ends."""
    if shape.surface.instancing and shape.moves_as_a_whole:
        # One bound serves all the copies: that of their box in the instancer's axes.
        outer = setting.kinematics.of_prim(parts[0].mover.prim)
        if not outer.chain.animated:
            return np.zeros((len(spans), 1))
        start = np.array([setting.window.start])
        to_outer = np.array(Gf.Matrix4d(outer.matrices(start)[0]).GetInverse())
        inner = shape.surface.matrices(setting.window.start) @ to_outer
        points = (corners @ inner[:, :3, :3] + inner[:, 3:, :3]).reshape(-1, 3)
        corners = box_corners(points.min(axis=0), points.max(axis=0))
        codes = np.append(spans.starts, spans.ends[-1])
        centre = placed(outer.matrices(codes), corners.mean(axis=0))
        stray = _stray(outer.chain, corners, spans, centre)[:, None]
        return stray if np.linalg.det(outer.matrices(start)[0]) else stray * np.nan
    strays = [_stray(part.chain, corners, spans, centres[:, part.copy]) for part in parts]
    return np.column_stack(strays)


def _stray(chain: Chain, corners: Array, spans: Spans, centres: Array) -> Array:
    if not chain.animated:
        return np.zeros(len(spans))
    path = chain.envelope(corners, spans.starts, spans.ends)
    path = confirmed(path, spans, centres[:-1], centres[1:])
    bulge = path.stray(spans.ends - spans.starts)
    return np.where(spans.at_jump, 0, np.fmin(bulge, 2 * path.radius))


def _exists(shape: MovingShape, spans: Spans) -> Mask:
    """For each span and copy, whether it exists at both ends, or at the end of them all."""
    surface = shape.surface
    if not len(shape.switches):
        return np.tile(surface.exists(float(spans.starts[0])), (len(spans), 1))
    exists = np.array([surface.exists(code) for code in [*spans.starts, spans.ends[-1]]])
    both: Mask = exists[:-1] & exists[1:]
    both[-1] |= exists[-1]
    return both
