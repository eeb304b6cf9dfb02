"""Whether drawn things go into each other, at every frame."""

from collections.abc import Sequence

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import MOST_FAULTS, Fault, first_faults
from acceptance_pipeline.contract.outcome import Action, Measure, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import compared, counted
from acceptance_pipeline.geometry.bodies import SurfacePlayback
from acceptance_pipeline.geometry.overlaps import BodyOverlap, OverlapSearch, Wanted
from acceptance_pipeline.geometry.parameters import PenetrationParameters
from acceptance_pipeline.geometry.subjects import (
    CURVED_M,
    Frames,
    apart,
    drawn_beneath,
    fault_of,
    placing,
    vector,
)
from acceptance_pipeline.scene.geometry import Indices
from acceptance_pipeline.scene.proximity import Mask
from acceptance_pipeline.scene.surface import Surface


def penetration(context: CheckContext, parameters: PenetrationParameters) -> Outcome:
    surfaces, wanted = _pairs(context, parameters)
    frames = Frames.of(context, surfaces, parameters.interval_s)
    limit_m = parameters.max_depth_m
    # Curved surfaces are cut finer only if their coarseness leaves the answer open.
    for tolerance_m in dict.fromkeys(max(limit_m / share, CURVED_M / 2) for share in (2, 16)):
        search = OverlapSearch(SurfacePlayback(surfaces, tolerance_m), wanted, limit_m)
        depths_m = [search.depth_at(code) for code in frames.codes]
        overlaps = search.overlaps()
        deep = [each for each in overlaps if each.depth.found_m > search.allowed_m(each)]
        doubts = [each.doubt for each in overlaps if each.doubt]
        if deep or all(doubt.code != "within_margin" for doubt in doubts):
            break
    frames.record(context, "depth", depths_m, "m")
    if not search.has_seen_a_pair:
        reason = "No two of the parts that are to be compared are drawn at the same time."
        return unknown("no_pairs", reason, action=Action.FIX_CONTRACT)
    if doubts and not deep:
        faults = first_faults(fault_of(each.doubt, *each.names) for each in overlaps if each.doubt)
        return unknown(doubts[0].code, doubts[0].reason, faults=faults)
    worst = next(iter(deep or overlaps), None)
    if worst is None or not worst.depth.found_m:
        reason = f"Nothing goes into anything else{frames.during}."
        return passed(reason, measure=Measure(0.0, limit_m, "m"), subjects=len(surfaces))
    dips = [dip for each in deep[:MOST_FAULTS] for dip in _dips(each, frames)]
    dips.sort(key=lambda dip: -dip.depth.found_m)
    fault = _fault(context, dips[0] if dips else worst, limit_m, frames)
    measure = Measure(worst.depth.found_m, limit_m, "m", at_s=fault.at_s, subject=fault.subject)
    prims = tuple(
        dict.fromkeys(end[0].path for each in deep or [worst] for end in (each.one, each.other))
    )
    fields = {"measure": measure, "subjects": len(surfaces), "prims": prims[:MOST_FAULTS]}
    if not deep:
        return passed(fault.finding, **fields)
    faults = first_faults(_fault(context, dip, limit_m, frames) for dip in dips)
    more = f" That is the deepest of {counted(len(deep), 'pair')}." if deep[1:] else ""
    return failed("penetrates", fault.finding + more, faults=faults, **fields)


def _dips(overlap: BodyOverlap, frames: Frames) -> list[BodyOverlap]:
    """One for each stretch of time. A closer look may pass the limit where the first did not."""
    return list(map(overlap.during, frames.runs(overlap.past))) or [overlap]


def _pairs(
    context: CheckContext, parameters: PenetrationParameters
) -> tuple[list[Surface], Wanted]:
    if parameters.a and parameters.b:
        ones, others = apart(context, parameters.a, parameters.b)
        return [*ones, *others], lambda one, other: (one < len(ones)) & (other >= len(ones))
    surfaces = drawn_beneath(context, parameters.root or "/")
    ignored = [[_matching(surfaces, glob) for glob in pair] for pair in parameters.ignore_pairs]

    def wanted(one: Indices, other: Indices) -> Mask:
        kept = np.ones(len(one), dtype=bool)
        for firsts, seconds in ignored:
            kept &= ~((firsts[one] & seconds[other]) | (seconds[one] & firsts[other]))
        return kept

    return surfaces, wanted


def _matching(surfaces: Sequence[Surface], glob: str) -> Mask:
    return np.array([surface.answers_to(glob) for surface in surfaces])


def _fault(context: CheckContext, overlap: BodyOverlap, limit_m: float, frames: Frames) -> Fault:
    depth, (subject, other), surface = overlap.depth, overlap.names, overlap.one[0]
    way_out = depth.way_out
    # The one that moves is the one to mend.
    if overlap.other[0].changes and not surface.changes and way_out is not None:
        subject, other, surface, way_out = other, subject, overlap.other[0], -way_out
    deep, limit = compared(depth.found_m, limit_m, "m")
    is_timed = surface.changes
    when = frames.when(overlap.code) if is_timed else ""
    return Fault(
        subject,
        f"{subject} goes {deep} into {other}{when}; the limit is {limit}.",
        f"Move {subject} {deep} out of {other}{when}.",
        other=other,
        observed=depth.found_m,
        limit=limit_m,
        unit="m",
        at_s=frames.at_s(overlap.code) if is_timed else None,
        interval_s=frames.span_s(list(overlap.past)) if is_timed else None,
        world_m=vector(depth.world_m),
        direction=vector(way_out),
        authored=placing(context.scene, surface),
    )
