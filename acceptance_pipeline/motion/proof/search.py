"""Halve spans of time until a quantity is proved to stay under its limit, or seen above it."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.scene.geometry import Array

# The search goes on until the worst value is known to within this share of itself.
PRECISION = 0.01
# Spans with no bound can only yield a witness, so they are not halved beyond this many.
_MOST_UNBOUNDED_SPANS = 2048

# The first two columns of a sample: the quantity is at least the one, and at most the other.
AT_LEAST, AT_MOST = 0, 1


@dataclass(frozen=True)
class Estimate:
    """For each span: the quantity never passes `bound`, and reaches `reached` at the code `at`.

    Where it is `settled`, the bound is nearly all rounding, which halving would not lessen.
    """

    bound: Array
    reached: Array
    at: Array
    settled: NDArray[np.bool_] | bool = False


class Quantity(Protocol):
    def sample(self, codes: Array) -> Array:
        """A row for each time code, from OpenUSD. Columns after `AT_MOST` are the quantity's."""
        ...

    def estimate(self, spans: Spans, first: Array, last: Array) -> Estimate:
        """`first` and `last` are the samples at the ends of each span. NaN is "no bound"."""
        ...


@dataclass(frozen=True)
class Claim:
    """The quantity never passes `holds_to`. A value over `fails_above` refutes that.

    `budget` counts samples beyond those at keys. Once the answer is known, `polish_pass` or
    `polish_fail` more may go to tightening the figure, but not below `of_interest`.
    """

    holds_to: float
    fails_above: float
    budget: int
    polish_pass: int
    polish_fail: int
    shortest_span: float
    of_interest: float = -math.inf


@dataclass(frozen=True)
class SearchResult:
    """The true worst lies between `worst`, seen at the code `at`, and `bound`."""

    claim: Claim
    worst: float
    at: float
    bound: float
    bound_at: float
    codes: Array
    samples: Array
    spent_deciding: int

    @property
    def is_refuted(self) -> bool:
        return self.worst > self.claim.fails_above

    @property
    def is_proved(self) -> bool:
        return self.bound <= self.claim.holds_to


def worse_end(spans: Spans, first: Array, last: Array, bound: Array) -> Estimate:
    """The estimate for a quantity that has a value at each moment.

    Each moment around a jump belongs to the span on one side, whose allowance covers it.
    """
    at_ends = np.maximum(first[:, AT_MOST], last[:, AT_MOST])
    reached = np.fmax(first[:, AT_LEAST], last[:, AT_LEAST])
    return Estimate(
        bound=np.where(spans.at_jump, at_ends, np.maximum(bound, at_ends)),
        reached=reached,
        at=np.where(first[:, AT_LEAST] == reached, spans.starts, spans.ends),
    )


def search(quantity: Quantity, spans: Spans, claim: Claim) -> SearchResult:
    with np.errstate(all="ignore"):
        state = _Search(quantity, spans, claim)
        while len(chosen := state.spans_to_halve()):
            state.halve(chosen)
        return state.finding()


class _Search:
    """Span i runs between the samples `firsts[i]` and `lasts[i]`."""

    def __init__(self, quantity: Quantity, spans: Spans, claim: Claim) -> None:
        self.quantity, self.claim = quantity, claim
        self.codes, ends = np.unique([spans.starts, spans.ends], return_inverse=True)
        self.samples = quantity.sample(self.codes)
        self.firsts, self.lasts = ends.reshape(2, -1)
        self.worst, self.at = -math.inf, float(self.codes[0])
        self.spent = 0
        # How many samples had been spent when each phase after the first began.
        self.phases: dict[str, int] = {}
        self.bounds, self.is_final = self._estimate(self.firsts, self.lasts, spans.at_jump)

    def spans_to_halve(self) -> np.ndarray:
        goal, allowance = self._goal()
        starts, ends = self.codes[self.firsts], self.codes[self.lasts]
        wanted = (self.bounds > goal) & ~self.is_final & (ends - starts > self.claim.shortest_span)
        unbounded = np.isinf(self.bounds)
        if np.count_nonzero(wanted & unbounded) > max(_MOST_UNBOUNDED_SPANS, self._keys * 2):
            wanted &= ~unbounded
        chosen = np.flatnonzero(wanted)
        room = max(allowance - self.spent, 0)
        if len(chosen) > room:
            chosen = chosen[np.argsort(-self.bounds[chosen], kind="stable")[:room]]
        return chosen

    def halve(self, chosen: np.ndarray) -> None:
        firsts, lasts = self.firsts[chosen], self.lasts[chosen]
        codes = (self.codes[firsts] + self.codes[lasts]) / 2
        middles = len(self.codes) + np.arange(len(codes))
        self.codes = np.append(self.codes, codes)
        self.samples = np.concatenate([self.samples, self.quantity.sample(codes)])
        self.spent += len(codes)
        smooth = np.zeros(2 * len(codes), dtype=bool)
        halves, final = self._estimate(
            np.append(firsts, middles), np.append(middles, lasts), smooth
        )
        # A bound on the whole holds for each half, unless the half has lost its own.
        halves = halves.reshape(2, -1)
        early, late = np.where(np.isinf(halves), halves, np.minimum(halves, self.bounds[chosen]))
        self.lasts[chosen], self.bounds[chosen] = middles, early
        self.firsts, self.lasts = np.append(self.firsts, middles), np.append(self.lasts, lasts)
        self.bounds = np.append(self.bounds, late)
        self.is_final[chosen] = final[: len(codes)]
        self.is_final = np.append(self.is_final, final[len(codes) :])

    def finding(self) -> SearchResult:
        order, loosest = np.argsort(self.codes), np.argmax(self.bounds)
        return SearchResult(
            self.claim,
            self.worst,
            self.at,
            bound=max(float(self.bounds[loosest]), self.worst),
            bound_at=float(self.codes[self.firsts[loosest]]),
            codes=self.codes[order],
            samples=self.samples[order],
            spent_deciding=min(self.phases.values(), default=self.spent),
        )

    @property
    def _keys(self) -> int:
        return len(self.codes) - self.spent

    def _goal(self) -> tuple[float, int]:
        """The bound above which a span is halved, and the most samples to have spent by then."""
        claim = self.claim
        ceiling = max(self.worst, float(np.fmax.reduce(self.samples[:, AT_MOST], initial=-np.inf)))
        tight = ceiling + PRECISION * abs(self.worst)
        if self.worst > claim.fails_above:
            return tight, self._deadline("refuted", claim.polish_fail)
        if self.bounds.max() <= claim.holds_to:
            return max(tight, claim.of_interest), self._deadline("proved", claim.polish_pass)
        if ceiling > claim.holds_to:
            # Too near the limit to be proved. Only a clear witness elsewhere can still decide.
            goal = max(claim.fails_above, 2 * ceiling - self.worst)
            return goal, min(claim.budget, self._deadline("too near", claim.polish_fail))
        return claim.holds_to, claim.budget

    def _deadline(self, phase: str, samples: int) -> int:
        return self.phases.setdefault(phase, self.spent) + samples

    def _estimate(
        self, firsts: np.ndarray, lasts: np.ndarray, at_jump: np.ndarray
    ) -> tuple[Array, np.ndarray]:
        """Each span's bound, and whether it is not worth halving."""
        spans = Spans(self.codes[firsts], self.codes[lasts], at_jump)
        estimate = self.quantity.estimate(spans, self.samples[firsts], self.samples[lasts])
        reached = np.where(np.isfinite(estimate.reached), estimate.reached, -np.inf)
        highest = np.argmax(reached)
        if reached[highest] > self.worst:
            self.worst, self.at = float(reached[highest]), float(estimate.at[highest])
        bounds = np.where(np.isnan(estimate.bound), np.inf, estimate.bound)
        return bounds, at_jump | estimate.settled
