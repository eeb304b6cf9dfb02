"""Boxes that hold each part for a stretch of time, so that most pairs need no closer look."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.motion.clearance.parts import SweptPart
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.ops import is_affine
from acceptance_pipeline.motion.proof.points import confirmed
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import world_matrices

_STRETCHES = 32
# Beyond those that may be too near, each part keeps a few neighbours, to tighten the figure.
_NEIGHBOURS = 8

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class NearPair:
    """Two parts that are at least `gaps_m` apart during each stretch."""

    a: SweptPart
    b: SweptPart
    gaps_m: Array


@dataclass(frozen=True)
class Shortlist:
    """Nearest first. The other pairs, of `pairs` in all, are never nearer than `others_m`."""

    candidates: list[NearPair]
    edges: Array
    pairs: int
    others_m: float


def stretch_of(edges: Array, spans: Spans) -> NDArray[np.intp]:
    """The stretch in which each span starts."""
    return np.minimum(np.searchsorted(edges, spans.starts, side="right") - 1, len(edges) - 2)


def shortlist(
    setting: Setting, parts: Sequence[SweptPart], partners: Callable[[int], Mask], near_m: float
) -> Shortlist:
    """`partners(i)` marks the parts that part i must stay clear of; each pair comes up once."""
    window = setting.window
    stretches = _STRETCHES if window.start < window.end else 1
    edges = np.linspace(window.start, window.end, stretches + 1)
    with np.errstate(all="ignore"):
        boxes_m = np.array([_boxes(setting, part, edges) for part in parts]) * setting.meters
    lows, highs = boxes_m[:, 0], boxes_m[:, 1]
    all_lows, all_highs = lows.min(axis=1), highs.max(axis=1)
    candidates, pairs, others_m = [], 0, math.inf
    for index, part in enumerate(parts):
        others = np.flatnonzero(partners(index))
        pairs += len(others)
        overall_m = _gaps(all_lows[index], all_highs[index], all_lows[others], all_highs[others])
        order = np.argsort(overall_m, kind="stable")
        kept = np.count_nonzero(overall_m < near_m) + _NEIGHBOURS
        others_m = min(others_m, overall_m[order[kept:]].min(initial=math.inf))
        near = others[order[:kept]]
        gaps_m = _gaps(lows[index], highs[index], lows[near], highs[near])
        candidates += [NearPair(part, parts[i], gaps) for i, gaps in zip(near, gaps_m, strict=True)]
    candidates.sort(key=lambda candidate: candidate.gaps_m.min())
    return Shortlist(candidates, edges, pairs, float(others_m))


def _gaps(low: Array, high: Array, lows: Array, highs: Array) -> Array:
    return length(np.maximum(np.maximum(lows - high, low - highs), 0))


def _boxes(setting: Setting, part: SweptPart, edges: Array) -> Array:
    """The low and the high corner for each stretch. With no bound, the box is all of space."""
    is_still = not (part.chain.animated or part.deformation)
    spans = setting.kinematics.spans([part.chain], [] if is_still else [edges, part.shape_keys])
    codes = np.append(spans.starts, spans.ends[-1])
    matrices = world_matrices([part.prim], codes)[:, 0]
    local = (
        np.array([part.corners_at(code) for code in codes]) if part.deformation else part.corners
    )
    corners = local @ matrices[:, :3, :3] + matrices[:, 3:, :3]
    corners[~is_affine(matrices)] = np.nan
    # A part that deforms is never proved clear. Its boxes only guide the search for a witness.
    stray = np.zeros(len(spans))
    if part.chain.animated and not part.deformation:
        centres = corners.mean(axis=1)
        path = part.chain.envelope(part.corners, spans.starts, spans.ends)
        path = confirmed(path, spans, centres[:-1], centres[1:])
        bulge = path.acceleration * (spans.ends - spans.starts) ** 2 / 8 + 2 * path.error
        stray = np.where(spans.at_jump, 0, np.fmin(bulge, 2 * path.radius))
    low, high = corners.min(axis=1), corners.max(axis=1)
    low = np.minimum(low[:-1], low[1:]) - stray[:, None]
    high = np.maximum(high[:-1], high[1:]) + stray[:, None]
    unbounded = ~np.isfinite(high - low).all(axis=1)
    low[unbounded], high[unbounded] = -np.inf, np.inf
    # A stretch too short to hold a span takes the box of the next one.
    firsts = np.searchsorted(stretch_of(edges, spans), np.arange(len(edges) - 1))
    firsts = np.minimum(firsts, len(spans) - 1)
    return np.array([np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts)])
