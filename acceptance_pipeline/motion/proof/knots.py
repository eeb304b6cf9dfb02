"""A spline's knots and curves over a window, with its loops written out."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from pxr import Ts

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.motion.proof.timeline import CodeWindow

_LOOPS = (Ts.ExtrapLoopRepeat, Ts.ExtrapLoopReset, Ts.ExtrapLoopOscillate)
_MOST_KNOTS = 1_000_000


@dataclass(frozen=True)
class Curve:
    """A cubic Bézier: its first value, and the legs of its control polygon in time and value."""

    first: float
    x_legs: tuple[float, ...]
    y_legs: tuple[float, ...]

    def backwards(self) -> "Curve":
        y_legs = tuple(-leg for leg in self.y_legs[::-1])
        return Curve(self.first + sum(self.y_legs), self.x_legs[::-1], y_legs)


def unrolled_curves(spline: Ts.Spline, window: CodeWindow) -> dict[float, Curve | None]:
    """Each knot's time code, with the curve that starts there if it is not a line.

    `GetKnotsWithLoopsBaked` is not used: it leaves out knots of loops that oscillate.
    """
    if spline.HasInnerLoops():
        spline.BakeInnerLoops()
    is_hermite = spline.GetCurveType() == Ts.CurveTypeHermite
    if not is_hermite and spline.HasRegressiveTangents():
        # Evaluation shortens tangents that would run back in time, in just this way.
        with Ts.AntiRegressionAuthoringSelector(Ts.AntiRegressionKeepRatio):
            spline.AdjustRegressiveTangents()
    knots = [Ts.Knot(knot) for knot in spline.GetKnots().values()]
    codes = [knot.GetTime() for knot in knots]
    if len(knots) < 2:
        return dict.fromkeys(codes)
    curves = [_curve(left, right, is_hermite) for left, right in pairwise(knots)]
    period, climb = codes[-1] - codes[0], knots[-1].GetPreValue() - knots[0].GetPreValue()
    before, after = spline.GetPreExtrapolation().mode, spline.GetPostExtrapolation().mode
    first = min((window.start - 1 - codes[0]) / period, 0) if before in _LOOPS else 0
    last = max((window.end + 1 - codes[0]) / period, 0) if after in _LOOPS else 0
    if (last - first) * len(knots) > _MOST_KNOTS:
        raise MissingEvidenceError(
            "limit_exceeded", f"A spline loops through more than {_MOST_KNOTS:,} knots."
        )
    unrolled: dict[float, Curve | None] = {}
    for lap in range(math.floor(first), math.floor(last) + 1):
        mode = before if lap < 0 else after
        starts, shapes = codes[:-1], curves
        if mode == Ts.ExtrapLoopOscillate and lap % 2:
            starts = [codes[0] + codes[-1] - code for code in codes[1:]]
            shapes = [curve and curve.backwards() for curve in curves]
        elif mode == Ts.ExtrapLoopRepeat:
            shapes = [curve and replace(curve, first=curve.first + lap * climb) for curve in curves]
        unrolled.update(zip((start + lap * period for start in starts), shapes, strict=True))
    unrolled[codes[-1] + math.floor(last) * period] = None
    return unrolled


def loops_in_part(spline: Ts.Spline) -> bool:
    """Newer versions of OpenUSD can loop some of the knots alone, which is not unrolled here."""
    sides = (spline.GetPreExtrapolation(), spline.GetPostExtrapolation())
    return any(getattr(side, "loopBoundaryTime", None) is not None for side in sides)


def _curve(left: Ts.Knot, right: Ts.Knot, is_hermite: bool) -> Curve | None:
    if left.GetNextInterpolation() != Ts.InterpCurve:
        return None
    width, change = right.GetTime() - left.GetTime(), right.GetPreValue() - left.GetValue()
    out, into = left.GetPostTanWidth(), right.GetPreTanWidth()
    if is_hermite:
        out = into = width / 3
    rise, arrival = out * left.GetPostTanSlope(), into * right.GetPreTanSlope()
    x_legs, y_legs = (out, width - out - into, into), (rise, change - rise - arrival, arrival)
    return Curve(left.GetValue(), x_legs, y_legs)
