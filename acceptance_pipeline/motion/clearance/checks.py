"""The three clearance checks: at one moment, along a sweep, and between all moving parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

import numpy as np
from pxr import Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.motion.clearance.outcomes import judge, record
from acceptance_pipeline.motion.clearance.pairs import (
    Clearance,
    Requirement,
    least_distance,
    move_as_one,
)
from acceptance_pipeline.motion.clearance.parts import SweptPart
from acceptance_pipeline.motion.clearance.shortlist import Mask, shortlist
from acceptance_pipeline.motion.parameters import (
    MARGIN_M,
    AllPairsParameters,
    ClearanceParameters,
    DistanceParameters,
    SweepParameters,
)
from acceptance_pipeline.motion.proof.search import PRECISION
from acceptance_pipeline.motion.setting import Setting, deformation
from acceptance_pipeline.scene.geometry import geometry_beneath

_COARSEST_M = 0.001
_REFINEMENTS = 3


@dataclass(frozen=True)
class _PairQuestion:
    """`partners(i)` marks the prims that prim i must stay clear of; each pair comes up once."""

    prims: Sequence[Usd.Prim]
    partners: Callable[[int], Mask]
    requirement: Requirement
    subject: str
    approximation_m: float | None = None
    needs_closed: bool = False
    is_exempt: Callable[[SweptPart, SweptPart], bool] | None = None


def distance(context: CheckContext, parameters: DistanceParameters) -> Outcome:
    setting = Setting.over(context, [parameters.time_s])
    return _answer(setting, _two_bodies(context, parameters, budget=0, shortest_s=0))


def sweep(context: CheckContext, parameters: SweepParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    budget = parameters.max_evaluations or context.limits.max_clearance_queries
    return _answer(setting, _two_bodies(context, parameters, budget, parameters.minimum_interval_s))


def all_pairs(context: CheckContext, parameters: AllPairsParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    (prims,) = _bodies(context, parameters.root)
    groups = _motion_groups(setting, prims)
    ignored = [
        (_matching(prims, one), _matching(prims, other)) for one, other in parameters.ignore_pairs
    ]

    def partners(index: int) -> Mask:
        wanted: Mask = groups < groups[index]
        for ones, others in ignored:
            wanted &= ~((ones[index] & others) | (others[index] & ones))
        return wanted

    budget = context.limits.max_clearance_queries
    requirement = Requirement(parameters.minimum_m, MARGIN_M, True, budget, shortest_s=0)
    subject = f"The parts beneath {parameters.root} that move relative to each other"
    is_exempt = partial(move_as_one, setting)
    return _answer(
        setting, _PairQuestion(prims, partners, requirement, subject, is_exempt=is_exempt)
    )


def _bodies(context: CheckContext, *paths: str) -> list[list[Usd.Prim]]:
    bodies = [geometry_beneath(context.scene.prim(path)) for path in paths]
    for path, prims in zip(paths, bodies, strict=True):
        if not prims:
            raise MissingEvidenceError(
                "geometry_absent", f"{path} has no geometry beneath it. Supply a mesh or a shape."
            )
    return bodies


def _two_bodies(
    context: CheckContext, parameters: ClearanceParameters, budget: int, shortest_s: float
) -> _PairQuestion:
    ours, theirs = _bodies(context, parameters.a, parameters.b)
    is_theirs = np.arange(len(ours) + len(theirs)) >= len(ours)
    solid = parameters.representation == "closed-solids"
    return _PairQuestion(
        ours + theirs,
        lambda index: is_theirs & ~is_theirs[index],
        Requirement(parameters.minimum_m, parameters.numeric_margin_m, solid, budget, shortest_s),
        f"{parameters.a} and {parameters.b}",
        parameters.approximation_m,
        needs_closed=solid,
    )


def _motion_groups(setting: Setting, prims: Sequence[Usd.Prim]) -> np.ndarray:
    """A number for each prim, shared by those that the very same ops move. Still ones get 0."""
    numbers: dict[frozenset[object], int] = {frozenset(): 0}
    groups = []
    for prim in prims:
        movers: set[object] = {op for op in setting.kinematics.chain(prim).animated if op.moves}
        if deformation(prim) or prim.GetTypeName() == "PointInstancer":
            movers.add(prim)
        groups.append(numbers.setdefault(frozenset(movers), len(numbers)))
    return np.array(groups)


def _matching(prims: Sequence[Usd.Prim], glob: str) -> Mask:
    return np.array(
        [
            any(fnmatchcase(str(path), glob) for path in prim.GetPath().GetPrefixes())
            for prim in prims
        ]
    )


def _answer(setting: Setting, question: _PairQuestion) -> Outcome:
    """Round shapes are cut finer for as long as their error is what stands in the way."""
    requirement = question.requirement
    approximation_m = question.approximation_m or min(_COARSEST_M, requirement.minimum_m / 8)
    clearance = Clearance(np.inf, pairs=0)
    for _ in range(1 if question.approximation_m else _REFINEMENTS):
        parts, partners, doubt = _measurable(setting, question, approximation_m)
        if not parts:
            break
        near_m = requirement.minimum_m + requirement.margin_m
        pairs = shortlist(setting, parts, partners, near_m)
        clearance = least_distance(setting, pairs, requirement, question.is_exempt)
        if not _would_gain_from_finer(clearance, approximation_m):
            break
        approximation_m /= 16
    if doubt and not clearance.is_refuted:
        return doubt.outcome()
    record(setting, clearance, parts)
    return judge(setting, clearance, requirement, question.subject)


def _measurable(
    setting: Setting, question: _PairQuestion, approximation_m: float
) -> tuple[list[SweptPart], Callable[[int], Mask], MissingEvidenceError | None]:
    """The parts that can be measured, and the first reason why no pass is possible."""
    involved = np.zeros(len(question.prims), dtype=bool)
    for index in range(len(question.prims)):
        partners = question.partners(index)
        involved |= partners
        involved[index] |= partners.any()
    parts, kept, doubts = [], [], []
    for index in np.flatnonzero(involved).tolist():
        try:
            part = SweptPart(setting, question.prims[index], approximation_m)
        except MissingEvidenceError as refusal:
            doubts.append(refusal)
            continue
        parts.append(part)
        kept.append(index)
        if part.deformation:
            reason = f"{part.deformation}, so no bound is known. No fault was found; supply it "
            doubts.append(MissingEvidenceError("geometry_deforms", f"{reason}as rigid parts."))
        elif question.needs_closed and not part.is_closed:
            reason = f"{part.path} is not a closed, consistently wound mesh, so it has no inside."
            doubts.append(MissingEvidenceError("geometry_open", f"{reason} Supply a closed one."))
    columns = np.array(kept, dtype=int)
    return parts, lambda index: question.partners(kept[index])[columns], next(iter(doubts), None)


def _would_gain_from_finer(clearance: Clearance, approximation_m: float) -> bool:
    deciding = clearance.nearest if clearance.is_refuted else clearance.undecided
    if deciding is None or not any(part.is_round for part in deciding.parts):
        return False
    return not clearance.is_refuted or 0 < PRECISION * deciding.distance_m < 2 * approximation_m
