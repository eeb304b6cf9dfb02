"""The least distance over many pairs of parts, nearest pair first."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from acceptance_pipeline.motion.clearance.nearness import DISTANCE_M, Nearness
from acceptance_pipeline.motion.clearance.parts import SweptPart
from acceptance_pipeline.motion.clearance.shortlist import Mask, Shortlist, stretch_of
from acceptance_pipeline.motion.proof.search import PRECISION, Claim, SearchResult, search
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.transforms import placed, world_matrices

# Distance queries spent on tightening a figure, in all, once the answer is known.
_POLISH_PASS = 1_500
_POLISH_FAIL = 5_000
# A part that deforms is rebuilt for each query, so its search is counted in triangles.
_DEFORMING_TRIANGLES = 500_000
_TOGETHER_M = 1e-6
# Single-precision keys scatter each part by about this share of its coordinates.
_FLOAT_SCATTER = 4e-7


@dataclass(frozen=True)
class Requirement:
    minimum_m: float
    margin_m: float
    solid: bool
    budget: int
    shortest_s: float


@dataclass(frozen=True)
class Approach:
    """What the search found for one pair."""

    nearness: Nearness
    finding: SearchResult

    @property
    def parts(self) -> tuple[SweptPart, SweptPart]:
        return self.nearness.a, self.nearness.b

    @property
    def distance_m(self) -> float:
        row = np.searchsorted(self.finding.codes, self.finding.at)
        return float(self.finding.samples[row, DISTANCE_M])


@dataclass
class Clearance:
    """No pair is ever nearer than `least_m`. `undecided` is the first pair left unproved."""

    least_m: float
    pairs: int
    nearest: Approach | None = None
    undecided: Approach | None = None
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
        if not finding.is_proved and self.undecided is None:
            self.undecided = approach

    @property
    def is_refuted(self) -> bool:
        return self.nearest is not None and self.nearest.finding.is_refuted

    @property
    def seen_m(self) -> float:
        """Some pair comes at least this near."""
        return -self.nearest.finding.worst if self.nearest else math.inf


def least_distance(
    setting: Setting,
    pairs: Shortlist,
    requirement: Requirement,
    is_exempt: Callable[[SweptPart, SweptPart], bool] | None = None,
) -> Clearance:
    clearance = Clearance(pairs.others_m, pairs.pairs)
    for candidate in pairs.candidates:
        claim = _claim(setting, requirement, clearance)
        worth_m = -claim.holds_to
        if claim.polish_pass:
            worth_m = max(worth_m, -claim.of_interest)
        close = candidate.gaps_m < worth_m
        if close.any() and is_exempt and is_exempt(candidate.a, candidate.b):
            clearance.pairs -= 1
            continue
        clearance.least_m = min(clearance.least_m, candidate.gaps_m[~close].min(initial=math.inf))
        if close.any():
            nearness = Nearness(
                candidate.a, candidate.b, setting.meters, requirement.minimum_m, requirement.solid
            )
            clearance.add(_examine(setting, nearness, pairs.edges, close, claim))
    return clearance


def _claim(setting: Setting, requirement: Requirement, so_far: Clearance) -> Claim:
    """After a witness, the only question left is whether another pair comes nearer still."""
    nearer_m = so_far.seen_m * (1 - PRECISION)
    shortest = max(requirement.shortest_s * setting.clock.codes_per_s, 4 * setting.window.nudge)
    if so_far.nearest and so_far.is_refuted:
        left = max(_POLISH_FAIL - so_far.queries_since_witness, 0)
        if not left or so_far.nearest.distance_m == 0:
            nearer_m = 0.0
        return Claim(-nearer_m, -nearer_m, left, 0, left, shortest)
    return Claim(
        holds_to=-(requirement.minimum_m + requirement.margin_m),
        fails_above=-(requirement.minimum_m - requirement.margin_m),
        budget=max(requirement.budget - so_far.spent, 0),
        polish_pass=max(_POLISH_PASS - so_far.queries, 0),
        polish_fail=_POLISH_FAIL,
        shortest_span=shortest,
        of_interest=-nearer_m,
    )


def _examine(
    setting: Setting, nearness: Nearness, edges: Array, close: Mask, claim: Claim
) -> Approach:
    a, b = nearness.a, nearness.b
    cuts = edges[1:-1][close[1:] != close[:-1]]
    spans = setting.kinematics.spans([a.chain, b.chain], [cuts, a.shape_keys, b.shape_keys])
    if a.deformation or b.deformation:
        rebuilt = sum(part.triangle_count for part in (a, b) if part.deformation)
        queries = min(_DEFORMING_TRIANGLES // rebuilt, 500)
        claim = replace(claim, budget=min(claim.budget, queries), polish_fail=queries)
    return Approach(nearness, search(nearness, spans.only(close[stretch_of(edges, spans)]), claim))


def move_as_one(setting: Setting, a: SweptPart, b: SweptPart) -> bool:
    """Whether two parts with keys of their own, as in a flattened export, keep one relative pose.

    It is compared at every key, and twice between each pair of keys at uneven shares of the way.
    """
    if a.deformation or b.deformation:
        return False
    spans = setting.kinematics.spans([a.chain, b.chain])
    widths = spans.ends - spans.starts
    between = [spans.starts + share * widths for share in (math.sqrt(2) - 1, math.pi / 4)]
    # Most pairs give themselves away at once.
    for codes in (between[0][:: 1 + len(spans) // 4], spans.ends, *between):
        matrices = world_matrices([a.prim, b.prim], np.append(spans.starts[0], codes))
        if not (np.isfinite(matrices).all() and np.linalg.det(matrices[0, 1])):
            return False
        carried = matrices[0, 0] @ np.linalg.inv(matrices[0, 1]) @ matrices[:, 1]
        slips = [placed(matrices[:, 0], at) - placed(carried, at) for at in a.corners]
        scatter = _FLOAT_SCATTER * np.abs(matrices[..., 3, :3]).max()
        if not (np.abs(slips).max() - scatter) * setting.meters <= _TOGETHER_M:
            return False
    return True
