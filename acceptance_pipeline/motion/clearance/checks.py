"""The three clearance checks: at one moment, along a sweep, and between all moving parts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome, Status
from acceptance_pipeline.motion.causes import diagnosed, wrapped_keys
from acceptance_pipeline.motion.clearance.gauge import Gauge, is_closed, is_curved
from acceptance_pipeline.motion.clearance.outcomes import judge, record
from acceptance_pipeline.motion.clearance.pairing import Pairing
from acceptance_pipeline.motion.clearance.pairs import Clearance, DistanceRule, least_distance
from acceptance_pipeline.motion.clearance.shortlist import Shortlist, shortlist
from acceptance_pipeline.motion.faults import keys_outside_range, refusal_of_all
from acceptance_pipeline.motion.parameters import (
    MARGIN_M,
    AllPairsParameters,
    ClearanceParameters,
    DistanceParameters,
    SweepParameters,
)
from acceptance_pipeline.motion.parts import MovingShape, shapes_beneath
from acceptance_pipeline.motion.proof.chains import has_converted_keys
from acceptance_pipeline.motion.proof.search import PRECISION
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.scene.meshes import unsupported
from acceptance_pipeline.scene.reach import widths_of
from acceptance_pipeline.scene.transforms import varies

MOST_PARTS = 200_000
_COARSEST_M = 0.001
_REFINEMENTS = 3
_FINER = 16

_Refusals = dict[str, MissingEvidenceError]


def distance(context: CheckContext, parameters: DistanceParameters) -> Outcome:
    setting = Setting.over(context, [parameters.time_s])
    return _two_bodies(setting, parameters, budget=0, shortest_s=0)


@diagnosed(wrapped_keys)
def sweep(context: CheckContext, parameters: SweepParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    budget = parameters.max_evaluations or context.limits.max_clearance_queries
    return _two_bodies(setting, parameters, budget, parameters.minimum_interval_s)


@diagnosed(wrapped_keys)
def all_pairs(context: CheckContext, parameters: AllPairsParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    pairing = Pairing.by_motion(_body(setting, parameters.root), parameters.ignore_pairs)
    budget = context.limits.max_clearance_queries
    rule = DistanceRule(parameters.minimum_m, MARGIN_M, True, budget, exempts_as_one=True)
    subject = f"The parts beneath {parameters.root} that move relative to each other"
    return _answer(setting, pairing, rule, subject)


def _two_bodies(
    setting: Setting, parameters: ClearanceParameters, budget: int, shortest_s: float
) -> Outcome:
    pairing = Pairing.of_bodies(_body(setting, parameters.a), _body(setting, parameters.b))
    solid = parameters.representation == "closed-solids"
    rule = DistanceRule(
        parameters.minimum_m, parameters.numeric_margin_m, solid, budget, shortest_s
    )
    subject = f"{parameters.a} and {parameters.b}"
    return _answer(setting, pairing, rule, subject, parameters.approximation_m, needs_closed=solid)


def _body(setting: Setting, path: str) -> list[MovingShape]:
    shapes = shapes_beneath(setting, path, hidden=True)
    if not shapes:
        raise MissingEvidenceError(
            "geometry_absent", f"{path} has no geometry beneath it. Supply a mesh or a shape."
        )
    if sum(shape.surface.copies for shape in shapes) > MOST_PARTS:
        raise MissingEvidenceError(
            "limit_exceeded",
            f"{path} has more than {MOST_PARTS:,} parts beneath it. Name a smaller prim.",
        )
    return shapes


def _answer(
    setting: Setting,
    pairing: Pairing,
    rule: DistanceRule,
    subject: str,
    given_m: float | None = None,
    needs_closed: bool = False,
) -> Outcome:
    """Curved shapes are cut finer for as long as their error is what stands in the way."""
    unchecked = _keys_outside_range(setting, pairing.shapes)
    pairing, refusals = _measurable(pairing.only(pairing.involved()), needs_closed)
    rule = replace(rule, margin_m=rule.margin_m + 2 * conversion_error_m(setting, pairing.shapes))
    clearance = Clearance(np.inf, pairs=0)
    if pairing.shapes:
        near_m = rule.minimum_m + rule.margin_m
        pairs, near_strands = _without_strands(shortlist(setting, pairing, near_m), near_m)
        refusals |= near_strands
        approximation_m: float | None = given_m or _first_approximation_m(pairing.shapes, rule)
        for _ in range(1 if given_m else _REFINEMENTS):
            if approximation_m:
                clearance = least_distance(setting, pairs, rule, Gauge(approximation_m, rule.solid))
                approximation_m = _finer_approximation_m(clearance, approximation_m)
    if refusals and not clearance.is_refuted:
        return refusal_of_all(refusals)
    outcome = judge(setting, clearance, rule, subject)
    prims = record(setting, clearance, pairing.shapes)
    if outcome.status is Status.FAIL:
        unchecked += tuple(refusal.reason for refusal in refusals.values())[:5]
    return replace(outcome, prims=prims, unchecked=unchecked)


def _measurable(pairing: Pairing, needs_closed: bool) -> tuple[Pairing, _Refusals]:
    """The shapes that can be measured, and for each path, why no pass is possible."""
    kept, refusals = [], _Refusals()
    for shape in pairing.shapes:
        path = shape.surface.path
        if _is_rigid_strands(shape):
            kept.append(True)
            continue
        try:
            shape.local.mesh(shape.first_code or 0.0, np.inf)
        except MissingEvidenceError as refusal:
            refusals[path] = refusal
            kept.append(False)
            continue
        kept.append(True)
        if needs_closed and not is_closed(shape):
            reason = f"{path} is not a closed, consistently wound mesh, so it has no inside."
            refusals[path] = MissingEvidenceError("geometry_open", f"{reason} Supply a closed one.")
    return pairing.only(kept), refusals


def _is_rigid_strands(shape: MovingShape) -> bool:
    """Curves and points have no triangles, but unless they change, one box holds them."""
    if not shape.local.is_strands or shape.surface.deforms:
        return False
    widths = widths_of(shape.local.prim)
    is_finite = np.isfinite(shape.local.cage(shape.setting.window.start)).all()
    return bool(is_finite and not (widths and varies(widths)))


def _without_strands(pairs: Shortlist, near_m: float) -> tuple[Shortlist, _Refusals]:
    """Their boxes prove them clear, or else they stand in the way of a pass."""
    kept, others_m, refusals = [], pairs.others_m, _Refusals()
    for pair in pairs.candidates:
        strands = [part.shape.surface for part in (pair.a, pair.b) if part.shape.local.is_strands]
        if not strands:
            kept.append(pair)
        elif pair.gaps_m.min() >= near_m:
            others_m = min(others_m, float(pair.gaps_m.min()))
        else:
            refusals.update({each.path: unsupported(each.prim) for each in strands})
    return Shortlist(kept, pairs.pairs, others_m), refusals


def _keys_outside_range(setting: Setting, shapes: Sequence[MovingShape]) -> tuple[str, ...]:
    attributes = [each for shape in shapes for each in shape.keyed_attributes]
    attributes += [op.attribute for shape in shapes for op in shape.parts[0].animated]
    return keys_outside_range(setting, attributes)


def conversion_error_m(setting: Setting, shapes: Sequence[MovingShape]) -> float:
    """How far a part may be from where the curves of the delivered format put it."""
    errors = [0.0]
    for part in (part for shape in shapes for part in shape.distinct_parts):
        is_converted = part.deformation is not None and part.deformation.is_converted
        if is_converted or has_converted_keys(part.chain):
            rounding = part.envelope(setting.kinematics.spans([part])).rounding
            errors.append(float(np.nan_to_num(rounding).max()))
    return max(errors) * setting.meters


def _first_approximation_m(shapes: Sequence[MovingShape], rule: DistanceRule) -> float:
    """A curved shape that deforms is cut anew for every query, so it starts coarser.

    Either way, the refinements reach an eighth of the minimum.
    """
    if any(is_curved(shape) and shape.deformation for shape in shapes):
        return min(_COARSEST_M * _FINER, rule.minimum_m / 8 * _FINER ** (_REFINEMENTS - 1))
    return min(_COARSEST_M, rule.minimum_m / 8)


def _finer_approximation_m(clearance: Clearance, approximation_m: float) -> float | None:
    """None if finer triangles would neither decide, nor sharpen a witness."""
    deciding = clearance.nearest if clearance.is_refuted else clearance.undecided
    if deciding is None or not any(is_curved(part.shape) for part in deciding.parts):
        return None
    if not clearance.is_refuted:
        return approximation_m / _FINER if np.isfinite(deciding.finding.bound) else None
    enough_m = PRECISION * deciding.distance_m
    return max(enough_m / 2, approximation_m / _FINER) if 0 < enough_m < approximation_m else None
