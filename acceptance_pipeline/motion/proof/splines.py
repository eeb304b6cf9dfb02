"""A spline as cubic Béziers in time x(s) and value y(s), bounded by their control points."""

import numpy as np
from pxr import Ts

from acceptance_pipeline.motion.proof.channels import Pieces, Reader, piece_at
from acceptance_pipeline.motion.proof.envelope import Range
from acceptance_pipeline.motion.proof.knots import unrolled_curves
from acceptance_pipeline.scene.geometry import Array

_BISECTIONS = 54


class SplineChannel:
    """Held, straight, blocked and extrapolated pieces are read from OpenUSD as lines."""

    def __init__(self, reader: Reader, spline: Ts.Spline) -> None:
        curves = unrolled_curves(spline, reader.window)
        edges = reader.window.edges(np.array(sorted(curves)))
        first, last = (values[:, 0] for values in reader.read_inside(edges))
        self._x_legs = np.repeat(np.diff(edges)[:, None] / 3, 3, axis=1)
        self._y_legs = np.repeat((last - first)[:, None] / 3, 3, axis=1)
        for index, edge in enumerate(edges[:-1]):
            if curve := curves.get(edge):
                first[index], last[index] = curve.first, curve.first + sum(curve.y_legs)
                self._x_legs[index], self._y_legs[index] = curve.x_legs, curve.y_legs
        self.pieces = Pieces(edges, first[:, None], last[:, None], np.ones(len(edges), dtype=bool))
        sizes = np.abs(first) + np.abs(self._y_legs).sum(axis=1)
        # A line is drawn from a knot, or a lap, that may be far larger than the piece itself.
        self._rounding = max(4 * reader.roundoff, 1e-14) * max(sizes.max(), 2.0**-14)
        self._lateness = 4 * reader.window.nudge + _solver_error(self._x_legs)

    @property
    def changes(self) -> bool:
        return self.pieces.changes or bool(self._y_legs.any())

    def over(self, starts: Array, ends: Array) -> Range:
        piece = piece_at(self.pieces.edges, (starts + ends) / 2)
        x_legs, y_legs = self._x_legs[piece].T, self._y_legs[piece].T
        lateness = self._lateness[piece]
        codes = np.array([starts - lateness, (starts + ends) / 2, ends + lateness])
        below, above = _solve(x_legs, codes - self.pieces.edges[piece])
        low, middle, high = below[0], above[1], above[2]
        dx, dy = _restrict(3 * x_legs, low, high), _restrict(3 * y_legs, low, high)
        y_low, y_middle, y_high = (_cubic(y_legs, s) for s in (low, middle, high))
        third = (high - low) / 3
        hull = np.array([y_low, y_low + dy[0] * third, y_high - dy[2] * third, y_high])
        spread = np.abs(hull - y_middle).max(axis=0)
        # dy/dx is a weighted mean of the coefficients' ratios, while none of dx is negative.
        rate = _ratio(np.abs(dy), dx).max(axis=0)
        bend = np.abs(_restrict(_bend(3 * x_legs, 3 * y_legs), low, high)).max(axis=0)
        columns = (
            self.pieces.first[piece, 0] + y_middle,
            _blossom(y_legs, middle, middle) / _blossom(x_legs, middle, middle),
            spread,
            rate,
            _ratio(bend, dx.min(axis=0) ** 3),
            self._rounding + np.fmin(rate * lateness, 2 * spread),
        )
        return Range(*(column[:, None] for column in columns))


def _solver_error(x_legs: Array) -> Array:
    """How far off in time OpenUSD may be when it solves x(s) = a s³ + b s² + c s.

    It drops a coefficient under 1e-10. Just above that, Cardano's formula cancels badly: with
    tangent widths that sum to nearly two thirds of the piece, the value can be wholly wrong.
    """
    out, between, into = x_legs.T
    a, b, c = np.abs([out - 2 * between + into, 3 * (between - out), 3 * out])
    cubic = np.where(a > 5e-11, b**3 / a**2 + np.sqrt(c**3 / a), 0)
    quadratic = np.where((a < 2e-10) & (b > 5e-11), c**2 / b, 0)
    # Tangents that overlap in time come near to a triple root, or have been shortened.
    overlap_share = np.where(between**2 > 0.9 * out * into, 1e-4, 1e-6)
    share = np.where(between < 0, overlap_share, 1e-9)
    error: Array = 4e-10 + share * x_legs.sum(axis=1) + 4e-15 * (cubic + quadratic)
    return error


def _cubic(legs: Array, s: Array) -> Array:
    """The Bézier that starts at zero."""
    first, second, third = legs
    value: Array = s * (3 * first + s * (3 * (second - first) + s * (first - 2 * second + third)))
    return value


def _solve(x_legs: Array, elapsed: Array) -> tuple[Array, Array]:
    """Parameters on either side of each time since the start of the piece."""
    below, above = np.zeros_like(elapsed), np.ones_like(elapsed)
    for _ in range(_BISECTIONS):
        middle = (below + above) / 2
        early = _cubic(x_legs, middle) < elapsed
        below, above = np.where(early, middle, below), np.where(early, above, middle)
    return below, above


def _blossom(quadratic: Array, s: Array, t: Array) -> Array:
    first, second, third = quadratic
    value: Array = (1 - s) * (1 - t) * first + ((1 - s) * t + s * (1 - t)) * second + s * t * third
    return value


def _restrict(quadratic: Array, low: Array, high: Array) -> Array:
    """A quadratic's Bernstein coefficients over a part of its range. They enclose its values."""
    ends = ((low, low), (low, high), (high, high))
    return np.array([_blossom(quadratic, s, t) for s, t in ends])


def _bend(dx: Array, dy: Array) -> Array:
    """The Bernstein coefficients of x'y'' - y'x'', which is the acceleration times x'³."""
    crosses = [dx[i] * dy[j] - dx[j] * dy[i] for i, j in ((0, 1), (0, 2), (1, 2))]
    return np.array([2 * crosses[0], crosses[1], 2 * crosses[2]])


def _ratio(top: Array, bottom: Array) -> Array:
    return np.where(bottom > 0, top / bottom, np.where((top == 0) & (bottom == 0), 0.0, np.inf))
