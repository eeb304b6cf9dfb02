"""The least distance over many pairs of parts, nearest pair first."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from acceptance_pipeline.contract.fault import MOST_FAULTS
from acceptance_pipeline.motion.clearance.gauge import Gauge
from acceptance_pipeline.motion.clearance.nearness import DISTANCE_M, Nearness
from acceptance_pipeline.motion.clearance.pairing import move_as_one
from acceptance_pipeline.motion.clearance.shortlist import NearPair, Shortlist, stretch_of
from acceptance_pipeline.motion.parts import MovingPart
from acceptance_pipeline.motion.proof.search import AT_MOST, PRECISION, Claim, SearchResult, search
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.scene.proximity import Mask

# Distance queries spent on tightening a figure, in all, once the answer is known.
_POLISH_PASS = 1_500
_POLISH_FAIL = 5_000
# A part that deforms is posed anew for each query, so its search is also counted in triangles.
_POSED_TRIANGLES = 500_000_000
_POLISHED_TRIANGLES = 5_000_000
_POLISH_DEFORMING = 300
# Parts that keep one pose at every key may slip by this share of the minimum between keys.
_SLIP_SHARE = 0.25


@dataclass(frozen=True)
class DistanceRule:
    """With `exempts_as_one`, parts that move as one need not be apart."""

    minimum_m: float
    margin_m: float
    solid: bool
    budget: int
    shortest_s: float = 0.0
    exempts_as_one: bool = False


@dataclass(frozen=True)
class Approach:
    """What the search found for one pair."""

    nearness: Nearness
    finding: SearchResult

    @property
    def parts(self) -> tuple[MovingPart, MovingPart]:
        return self.nearness.a, self.nearness.b

    @property
    def distance_m(self) -> float:
        row = np.searchsorted(self.finding.codes, self.finding.at)
        return float(self.finding.samples[row, DISTANCE_M])


@dataclass
class Clearance:
    """No pair is ever nearer than `least_m`. `undecided` is the first pair left unproved.

    `too_near` holds each pair with a witness. `maybe_as_one` is a pair that is too near, but that
    could not be shown either to move as one or not to.
    """

    least_m: float
    pairs: int
    nearest: Approach | None = None
    undecided: Approach | None = None
    too_near: list[Approach] = field(default_factory=list)
    maybe_as_one: NearPair | None = None
    queries: int = 0
    queries_since_witness: int = 0
    spent: int = 0

    def add(self, approach: Approach) -> None:
        finding = approach.finding
        self.queries += len(finding.codes)
        self.queries_since_witness += len(finding.codes) if self.is_refuted else 0
        self.spent += finding.spent_deciding
        self.least_m = min(self.least_m, max(-finding.bound, 0))
        if -finding.worst < self.seen_m and (finding.is_refuted or not self.is_refuted):
            self.nearest = approach
        if finding.is_refuted:
            self.too_near.append(approach)
        elif not finding.is_proved and self.undecided is None:
            self.undecided = approach

    @property
    def is_refuted(self) -> bool:
        return bool(self.too_near)

    @property
    def seen_m(self) -> float:
        """Some pair comes at least this near."""
        return -self.nearest.finding.worst if self.nearest else math.inf


def least_distance(
    setting: Setting, pairs: Shortlist, rule: DistanceRule, gauge: Gauge
) -> Clearance:
    clearance = Clearance(pairs.others_m, pairs.pairs)
    for pair in pairs.candidates:
        claim = _claim(setting, rule, clearance)
        worth_m = -claim.holds_to
        if claim.polish_pass:
            worth_m = max(worth_m, -claim.of_interest)
        close = pair.gaps_m < worth_m
        if close.any():
            nearness = Nearness(pair.a, pair.b, gauge, rule.minimum_m)
            is_exempt = rule.exempts_as_one and _is_exempt(setting, nearness, rule)
            if is_exempt is None:
                clearance.maybe_as_one = clearance.maybe_as_one or pair
                continue
            if is_exempt:
                clearance.pairs -= 1
                continue
            if approach := _examine(setting, nearness, close, claim):
                clearance.add(approach)
        clearance.least_m = min(clearance.least_m, pair.gaps_m[~close].min(initial=math.inf))
    return clearance


def _is_exempt(setting: Setting, nearness: Nearness, rule: DistanceRule) -> bool | None:
    """A pair that starts clear is exempt only if it cannot slip to within the minimum."""
    a, b, start = nearness.a, nearness.b, np.array([setting.window.start])
    slip_m, spare_m = _SLIP_SHARE * rule.minimum_m, 0.0
    if a.is_present(start) and b.is_present(start):
        spare_m = -nearness.sample(start)[0, AT_MOST] - rule.minimum_m
    if spare_m > 0:
        return bool(move_as_one(setting, a, b, min(slip_m, spare_m)))
    return move_as_one(setting, a, b, slip_m)


def _claim(setting: Setting, rule: DistanceRule, so_far: Clearance) -> Claim:
    """Once there are faults enough, all that is left to ask is whether a pair comes nearer."""
    nearer_m = so_far.seen_m * (1 - PRECISION)
    shortest = max(rule.shortest_s * setting.clock.codes_per_s, 4 * setting.window.nudge)
    left = max(_POLISH_FAIL - so_far.queries_since_witness, 0)
    if so_far.nearest and len(so_far.too_near) >= MOST_FAULTS:
        if not left or so_far.nearest.distance_m == 0:
            nearer_m = 0.0
        return Claim(-nearer_m, -nearer_m, left, 0, left, shortest)
    return Claim(
        holds_to=-(rule.minimum_m + rule.margin_m),
        fails_above=-(rule.minimum_m - rule.margin_m),
        budget=max(rule.budget - so_far.spent, 0),
        polish_pass=0 if so_far.is_refuted else max(_POLISH_PASS - so_far.queries, 0),
        polish_fail=left,
        shortest_span=shortest,
        of_interest=-nearer_m,
    )


def _examine(setting: Setting, nearness: Nearness, close: Mask, claim: Claim) -> Approach | None:
    """None if the two never exist together while they are close."""
    a, b, edges = nearness.a, nearness.b, setting.window.stretches
    spans = setting.kinematics.spans([a, b], [edges[1:-1][close[1:] != close[:-1]]])
    spans = a.while_both_exist(b, spans.only(close[stretch_of(edges, spans)]))
    if not len(spans):
        return None
    code = float(spans.starts[0])
    if posed := sum(
        nearness.gauge.triangle_count(part, code) for part in (a, b) if part.deformation
    ):
        polish = min(_POLISHED_TRIANGLES // posed, _POLISH_DEFORMING)
        is_unbounded = a.unbounded_cause or b.unbounded_cause
        claim = replace(
            claim,
            budget=min(claim.budget, polish if is_unbounded else _POSED_TRIANGLES // posed),
            polish_pass=min(claim.polish_pass, polish),
            polish_fail=min(claim.polish_fail, polish),
        )
    return Approach(nearness, search(nearness, spans, claim))
