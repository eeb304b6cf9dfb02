"""Whether two parts, such as a pin and its bush, stay engaged along an axis at every moment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from acceptance_pipeline.checking.absence import absence_as_missing_evidence
from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import ContractError, MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.motion import causes
from acceptance_pipeline.motion.clearance.checks import conversion_error_m
from acceptance_pipeline.motion.clearance.gauge import APPROXIMATIONS_M, is_curved
from acceptance_pipeline.motion.mechanics.overlap import Extent, SharedLength, unbounded_cause
from acceptance_pipeline.motion.mechanics.parameters import EngagementParameters
from acceptance_pipeline.motion.mechanics.stops import Proof, Stop, scatter
from acceptance_pipeline.motion.parts import MovingPart, MovingShape, shapes_beneath
from acceptance_pipeline.motion.point_outcomes import frames_inside
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.motion.watch import Watch, with_evidence
from acceptance_pipeline.scene.geometry import Array

_MOST_PARTS = 2_000
# Each sample costs a height for every vertex, and for every part about as much as this many.
_MOST_HEIGHTS = 1_000_000_000
_HEIGHTS_A_PART = 5_000
# Without a bound, samples can only come upon a fault.
_MOST_UNBOUNDED_SAMPLES = 200


@absence_as_missing_evidence()
@causes.diagnosed(causes.wrapped_keys, causes.radians)
def engagement(context: CheckContext, parameters: EngagementParameters) -> Outcome:
    setting, paths = Setting.over(context, parameters.interval_s), (parameters.a, parameters.b)
    watches = [Watch.of(setting, path, drawn=True) for path in paths]
    of_a, of_b = _apart(setting, *paths)
    bodies = _parts(of_a, parameters.a), _parts(of_b, parameters.b)
    parts = [*bodies[1], *bodies[0]]
    spans = setting.kinematics.spans(parts)
    for body, path in zip(bodies, paths, strict=True):
        _require_drawn_throughout(setting, spans, body, path)
    doubt_m = 2 * conversion_error_m(setting, [*of_a, *of_b])
    scatter_m = 2 * max(scatter(part.envelope(spans)) for part in parts) * setting.meters
    cause = next(filter(None, map(unbounded_cause, parts)), None)
    axis, state = np.array(parameters.axis_world), f"{paths[0]} and {paths[1]} overlap by {{}}"
    # Curved shapes are cut finer for as long as their error may be what stands in the way.
    for approximation_m in APPROXIMATIONS_M:
        a, b = (Extent(body, axis, approximation_m) for body in bodies)
        overlap = SharedLength(a, b, setting.meters)
        cost = sum(_HEIGHTS_A_PART + a.vertex_count(part) for part in parts)
        margin_m, most = parameters.numeric_margin_m, _MOST_HEIGHTS / cost
        most = min(most, _MOST_UNBOUNDED_SAMPLES) if cause else most
        proof = Proof(setting, parts, spans, margin_m, doubt_m, scatter_m, most, cause)
        stop = Stop(
            "disengaged",
            "overlap",
            state,
            parameters.minimum_overlap_m,
            "at_least",
            overlap,
            watches[1].mover,
            partial(_towards_a, overlap),
        )
        finding = proof.search(stop)
        is_settled = finding.is_proved or finding.is_refuted or not np.isfinite(finding.bound)
        if is_settled or not any(is_curved(part.shape) for part in parts):
            break
    outcome = proof.judge(stop, finding)
    if finding.is_proved and len(parts) > 2:
        _require_filled(proof, overlap, parameters)
    faults = tuple(
        replace(fault, other=parameters.a, fix=f"{fault.fix} Or lengthen either part.")
        for fault in outcome.faults
    )
    return with_evidence(replace(outcome, faults=faults), watches[::-1], [finding.at])


def _apart(setting: Setting, a: str, b: str) -> tuple[list[MovingShape], list[MovingShape]]:
    """Where one prim holds the other, it stands for the rest: any shape overlaps itself."""
    of_a, of_b = shapes_beneath(setting, a), shapes_beneath(setting, b)
    shared = {each.surface for each in of_a} & {each.surface for each in of_b}
    if a == b:
        raise ContractError("same_geometry", f"a and b are both {a}.")
    if len(shared) == len(of_a):
        return of_a, [each for each in of_b if each.surface not in shared]
    return [each for each in of_a if each.surface not in shared], of_b


def _parts(shapes: Sequence[MovingShape], path: str) -> list[MovingPart]:
    if sum(shape.surface.copies for shape in shapes) > _MOST_PARTS:
        reason = f"{path} has more than {_MOST_PARTS:,} parts beneath it. Name a smaller prim."
        raise MissingEvidenceError("limit_exceeded", reason)
    for shape in shapes:
        shape.local.mesh(shape.first_code or 0.0, np.inf)  # Curves and points are refused.
    return [part for shape in shapes for part in shape.parts]


def _require_drawn_throughout(
    setting: Setting, spans: Spans, parts: Sequence[MovingPart], path: str
) -> None:
    codes = spans.codes
    is_drawn = np.zeros(len(codes), dtype=bool)
    for part in parts:
        is_drawn |= part.is_present(codes, drawn=True)
    if not is_drawn.all():
        moment = setting.moment(codes[np.argmin(is_drawn)])
        reason = f"{path} draws nothing of its own at {moment}. Keep it visible throughout."
        raise MissingEvidenceError("nothing_drawn", reason)


def _require_filled(proof: Proof, overlap: SharedLength, parameters: EngagementParameters) -> None:
    """A pin that lies between two bushes is within their ends, and engaged in neither."""
    setting = proof.setting
    codes = np.union1d(proof.spans.codes, frames_inside(setting))
    is_short = overlap.filled_m(codes) < parameters.minimum_overlap_m - proof.rounding_m
    if is_short.any():
        raise MissingEvidenceError(
            "parts_apart",
            f"{parameters.a} and {parameters.b} overlap from end to end, but at "
            f"{setting.moment(codes[np.argmax(is_short)])} only across a gap between their parts. "
            "Name the two parts that must engage.",
        )


def _towards_a(overlap: SharedLength, code: float) -> Array:
    """The way along the axis from the middle of b to the middle of a."""
    a, b = (body.reach(np.array([code]))[0][0] for body in (overlap.a, overlap.b))
    return overlap.a.axis * (1 if a[0] - a[1] >= b[0] - b[1] else -1)
