"""The length that two bodies share along an axis, as a quantity for the search, negated.

A body reaches at least as far as any one of its vertices. So over a span, the vertices that lead at
its middle are followed from end to end, and each may stray from that line only by its part's bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from acceptance_pipeline.motion.clearance.gauge import is_curved
from acceptance_pipeline.motion.parts import MovingPart
from acceptance_pipeline.motion.proof.directional import error_along
from acceptance_pipeline.motion.proof.envelope import gain
from acceptance_pipeline.motion.proof.ops import is_affine
from acceptance_pipeline.motion.proof.search import Estimate, worse_end
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.scene.geometry import Array

_HEIGHTS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Extent:
    """A body along the axis, in stage units. Curved parts are cut to within `approximation_m`.

    A *reach* has a row for each time, and two columns: the highest point, and the lowest negated.
    """

    parts: Sequence[MovingPart]
    axis: Array
    approximation_m: float

    def reach(self, codes: Array) -> tuple[Array, Array]:
        """The least and the most that the true reach can be."""
        least, most = np.full((2, len(codes), 2), -np.inf)
        for part in self.parts:
            drawn = part.is_present(codes, drawn=True)
            reach, error = self._leaders(part, codes[drawn], codes[drawn])
            least[drawn] = np.maximum(least[drawn], reach[0] - _outside(part, error))
            most[drawn] = np.maximum(most[drawn], reach[0] + error)
        return least, most

    def of_each_part(self, codes: Array) -> Array:
        """The most that each part's reach can be, with the shape (times, parts, 2)."""
        return np.stack([replace(self, parts=[part]).reach(codes)[1] for part in self.parts], 1)

    def followed(self, spans: Spans) -> Array:
        """A reach at the start and at the end of each span. The true one is never short of the
        line between them.
        """
        best = np.full((2, len(spans), 2), -np.inf)
        for part in self.parts:
            drawn = part.is_present(spans.starts, True) & part.is_present(spans.ends, True)
            if not drawn.any():
                continue
            own = spans.only(drawn)
            reach, error = self._leaders(part, own.starts, own.ends)
            reach -= _outside(part, error) + self._stray(part, own)[:, None]
            # A part with no bound gives NaN, and so is never the better one.
            is_better = reach.sum(axis=0) > best[:, drawn].sum(axis=0)
            best[:, drawn] = np.where(is_better, reach, best[:, drawn])
        return best

    def _stray(self, part: MovingPart, spans: Spans) -> Array:
        if unbounded_cause(part):
            return np.full(len(spans), np.nan)
        path, widths = part.envelope(spans), spans.ends - spans.starts
        error = path.error
        if not (part.deformation or part.shape.surface.instancing):
            # However quaternion keys are misread, a shaft that spins does not move along itself.
            axes = np.tile(self.axis, (len(spans), 1))
            along = error_along(part.chain.ops, part.shape.corners, spans, axes)
            error = np.where(along < error, along, error)
        stray: Array = path.acceleration * widths**2 / 8 + 2 * error
        return stray

    def _leaders(self, part: MovingPart, starts: Array, ends: Array) -> tuple[Array, Array]:
        """The reach, at each end, of the vertices that lead in between; and the surface's error."""
        reach, error = np.empty((2, len(starts), 2)), np.empty((len(starts), 1))
        step = 1 if part.deformation else max(_HEIGHTS_AT_ONCE // self.vertex_count(part), 1)
        for first in range(0, len(starts), step):
            rows = slice(first, first + step)
            opening, first_error = self._heights(part, starts[rows])
            closing, last_error = self._heights(part, ends[rows])
            if opening.shape != closing.shape:
                opening = closing = np.full((1, 1), np.nan)
            both, each = np.stack([opening, closing]), np.arange(len(opening))
            middles = both.sum(axis=0)
            reach[:, rows, 0] = both[:, each, middles.argmax(axis=1)]
            reach[:, rows, 1] = -both[:, each, middles.argmin(axis=1)]
            error[rows, 0] = np.maximum(first_error, last_error)
        return reach, error

    def vertex_count(self, part: MovingPart) -> int:
        return len(part.shape.local.points(part.shape.first_code or 0.0, self._tolerance(part)))

    def _heights(self, part: MovingPart, codes: Array) -> tuple[Array, Array]:
        """Of each vertex at each time. A part that deforms takes one time only."""
        mesh = part.shape.local.mesh(float(codes[0]), self._tolerance(part))
        matrices = part.mover.matrices(codes)
        linear, origins = matrices[:, :3, :3], matrices[:, 3, :3]
        heights = (linear @ self.axis) @ mesh.points.T + (origins @ self.axis)[:, None]
        heights[~is_affine(matrices)] = np.nan
        # However a warped face is split, it stays among its corners.
        return heights, gain(linear) * (mesh.error if is_curved(part.shape) else 0.0)

    def _tolerance(self, part: MovingPart) -> float | None:
        return part.shape.surface.local_tolerance(self.approximation_m)


@dataclass(frozen=True)
class SharedLength:
    a: Extent
    b: Extent
    meters: float

    def sample(self, codes: Array) -> Array:
        (least_a, most_a), (least_b, most_b) = self.a.reach(codes), self.b.reach(codes)
        return -np.column_stack([_shared(most_a, most_b), _shared(least_a, least_b)]) * self.meters

    def estimate(self, spans: Spans, first: Array, last: Array) -> Estimate:
        # The overlap of fixed vertices is concave in time, so it is least at one end.
        least = _shared(self.a.followed(spans), self.b.followed(spans)).min(axis=0)
        return worse_end(spans, first, last, -least * self.meters)

    def filled_m(self, codes: Array) -> Array:
        """The length along the axis in which each body has some part."""
        pairs = zip(self.a.of_each_part(codes), self.b.of_each_part(codes), strict=True)
        lengths = [_covered(a) + _covered(b) - _covered(np.vstack([a, b])) for a, b in pairs]
        filled_m: Array = np.array(lengths) * self.meters
        return filled_m


def unbounded_cause(part: MovingPart) -> str | None:
    if part.deformation and part.shape.local.changes_topology:
        return "its size or its faces are keyed, so no vertex can be followed"
    return part.unbounded_cause


def _covered(reaches: Array) -> float:
    """The length that some parts cover between them. One that is not drawn has no finite reach."""
    reaches = reaches[np.isfinite(reaches).all(axis=1)]
    highs, lows = (reaches[np.argsort(-reaches[:, 1])] * (1, -1)).T
    so_far = np.maximum.accumulate(np.append(-np.inf, highs[:-1]))
    return float(np.maximum(highs - np.maximum(lows, so_far), 0).sum())


def _shared(one: Array, other: Array) -> Array:
    """The lower of two reaches' tops, less the higher of their bottoms."""
    overlap: Array = np.minimum(one, other).sum(axis=-1)
    return overlap


def _outside(part: MovingPart, error: Array) -> Array:
    """How far a vertex may be outside the true surface. Those of a round solid lie on it."""
    return 0 * error if part.shape.local.is_round else error
