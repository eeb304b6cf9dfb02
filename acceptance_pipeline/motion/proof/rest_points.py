"""A shape's points before skinning. Caches and blend shapes move them along straight lines."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pxr import Usd, UsdSkel

from acceptance_pipeline.motion.proof.channels import (
    FLOAT_ROUNDOFF,
    Pieces,
    Reader,
    piece_at,
    read_pieces,
)
from acceptance_pipeline.motion.proof.envelope import Envelope, length
from acceptance_pipeline.motion.proof.timeline import CodeWindow, Spans
from acceptance_pipeline.scene.converted_keys import CurveError
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.shapes import LocalShape
from acceptance_pipeline.scene.skins import BlendShapes


class RestPoints:
    """The lines bend at `keys`: those authored, and where a weight passes an in-between's."""

    def __init__(self, shape: LocalShape, window: CodeWindow) -> None:
        self._shape, self._window = shape, window
        self._blend = shape.blend if shape.blend and shape.blend.varies else None
        self.varies = bool(shape.animated or self._blend)
        self._weights: Pieces | None = None
        self._curve_error = CurveError()
        keys = [window.edges(np.array(each.GetTimeSamples())) for each in shape.animated]
        jumps = [self._jumps(*each) for each in zip(shape.animated, keys, strict=True)]
        if blend := self._blend:
            self._weights = pieces = _weight_pieces(blend, window)
            weights = UsdSkel.Animation(blend.animation).GetBlendShapeWeightsAttr()
            self._curve_error = CurveError.of(weights)
            keys += [pieces.edges, _inbetween_codes(pieces, blend.knots)]
            jumps.append(pieces.edges[pieces.jumps])
        self.keys = window.edges(np.unique(np.concatenate([np.empty(0), *keys])))
        self.jumps = np.concatenate([np.empty(0), *jumps])

    @property
    def is_converted(self) -> bool:
        return self._curve_error.value > 0

    @property
    def unbounded_cause(self) -> str | None:
        for attribute in self._shape.animated:
            if attribute.HasSpline() or attribute.GetName().endswith("Sharpnesses"):
                return f"{attribute.GetPath()} does not move points along straight lines"
        return None

    @cached_property
    def error(self) -> float:
        """The most that an evaluated point is off its line."""
        if not self.varies:
            return 0.0
        speeds, _, size = self._pieces
        roundings, converted = 8, 0.0
        if self._weights:
            weights = np.abs([self._weights.first, self._weights.last]).max(axis=(0, 1))
            # Each shape in use adds its offsets, from up to two in-betweens, in floats.
            roundings += 4 * int(np.count_nonzero(weights))
            size += float(weights @ self._slopes)
            converted = self._curve_error.value * float(self._slopes.sum())
        late = 2 * self._window.nudge * float(np.nan_to_num(speeds).max())
        return float(roundings * FLOAT_ROUNDOFF * size + late + converted)

    @property
    def drift_speed(self) -> float:
        rate = self._curve_error.rate_per_code
        return rate * float(self._slopes.sum()) if rate else 0.0

    def envelope(self, spans: Spans, members: NDArray[np.bool_] | slice) -> Envelope:
        """For some of the points. Its `velocity` means nothing."""
        speeds, departures, _ = self._pieces
        points = self._first[members]
        points = points[np.isfinite(points).all(axis=1)]
        still = Envelope.around(points if len(points) else np.zeros((1, 3)), len(spans))
        piece = piece_at(self.keys, (spans.starts + spans.ends) / 2)
        moving = replace(still, radius=still.radius + departures[piece], speed=speeds[piece])
        return moving.widened(self.error, self.drift_speed)

    @cached_property
    def _first(self) -> Array:
        return self._shape.rest_points(self._window.start)

    @cached_property
    def _slopes(self) -> Array:
        """The furthest that a unit of each weight moves any point."""
        assert self._blend is not None
        return np.asarray(self._blend.slopes.max(axis=1).toarray(), dtype=float).ravel()

    @cached_property
    def _pieces(self) -> tuple[Array, Array, float]:
        """Each piece's top speed and furthest departure from `_first`; the largest coordinate."""
        speeds, departures, size = *np.zeros((2, len(self.keys) - 1)), 0.0
        for piece in range(len(speeds) if self.varies else 0):
            start, end = self.keys[piece : piece + 2]
            nudge = min(self._window.nudge, (end - start) / 4)
            codes = start + nudge, end - nudge
            first, last = map(self._shape.rest_points, codes)
            size = max(size, longest(first), longest(last))
            step = longest(last - first) if len(first) == len(last) else np.nan
            if not self._shape.is_mesh:
                # A solid's box need not show a change. Neither moves twice as far as its sizes.
                step = 2 * sum(abs(a.Get(codes[1]) - a.Get(codes[0])) for a in self._shape.animated)
            speeds[piece] = step / (codes[1] - codes[0])
            is_alike = len(first) == len(last) == len(self._first)
            ends = (longest(points - self._first) for points in (first, last))
            departures[piece] = max(ends) if is_alike else np.nan
        return speeds, departures, size

    def _jumps(self, attribute: Usd.Attribute, edges: Array) -> Array:
        """Points jump where they differ from just before or just after. All else always may."""
        if not (self._shape.is_mesh and attribute.GetName() == "points"):
            return edges
        nudge = self._window.nudge
        gaps = np.minimum(np.diff(edges, prepend=-np.inf), np.diff(edges, append=np.inf))
        jumps = []
        for code, gap in zip(edges.tolist(), gaps, strict=True):
            here, *sides = (self._shape.authored_points(code + by) for by in (0, -nudge, nudge))
            allowed = 2 * FLOAT_ROUNDOFF * longest(here)
            steps = (longest(side - here) if len(side) == len(here) else np.inf for side in sides)
            if gap < 4 * nudge or max(steps) > allowed:
                jumps.append(code)
        return np.array(jumps)


def longest(vectors: Array) -> float:
    """A point that no face uses may hold anything."""
    return float(np.fmax.reduce(length(vectors), initial=0))


def _weight_pieces(blend: BlendShapes, window: CodeWindow) -> Pieces:
    def read(codes: Array) -> Array:
        return np.array([blend.weights(code) for code in codes.tolist()])

    return read_pieces(Reader(read, FLOAT_ROUNDOFF, window), blend.key_codes())


def _inbetween_codes(weights: Pieces, knots: list[Array]) -> Array:
    """The moments at which a weight passes from one pair of a shape's targets to the next."""
    codes = [np.empty(0)]
    for first, last, bends in zip(weights.first.T, weights.last.T, knots, strict=True):
        with np.errstate(all="ignore"):
            shares = (bends[1:-1, None] - first) / (last - first)
        inside = (shares > 0) & (shares < 1)
        codes.append((weights.edges[:-1] + shares * np.diff(weights.edges))[inside])
    return np.concatenate(codes)
