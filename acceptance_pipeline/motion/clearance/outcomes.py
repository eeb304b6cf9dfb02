"""From a measured clearance to an outcome and its tables."""

import math
from collections.abc import Sequence
from typing import Any

from acceptance_pipeline.contract.outcome import Action, Measure, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import compared, counted, quantity
from acceptance_pipeline.motion.clearance.collisions import distance_curve, faults_of
from acceptance_pipeline.motion.clearance.nearness import DISTANCE_M
from acceptance_pipeline.motion.clearance.pairs import Approach, Clearance, DistanceRule
from acceptance_pipeline.motion.clearance.shortlist import NOWHERE
from acceptance_pipeline.motion.parts import MovingShape
from acceptance_pipeline.motion.pose_table import record_poses
from acceptance_pipeline.motion.setting import Setting

_MOST_WATCHED = 1_000


def judge(setting: Setting, clearance: Clearance, rule: DistanceRule, subject: str) -> Outcome:
    deciding = clearance.nearest if clearance.is_refuted else clearance.undecided
    if deciding is None:
        return _without_a_fault(setting, clearance, rule, subject)
    a, b = deciding.parts
    finding, distance_m = deciding.finding, deciding.distance_m
    apart, minimum = compared(distance_m, rule.minimum_m, "m")
    state = "touch or overlap" if distance_m == 0 else f"are {apart} apart"
    seen = f"{a.path} and {b.path} {state} at {setting.moment(finding.at)}"
    fields: dict[str, Any] = {
        "subjects": clearance.pairs,
        "measure": _measure(setting, deciding, distance_m, rule),
        "observations": _observations(clearance, deciding),
    }
    if clearance.is_refuted:
        reason = f"{seen}; they must stay {minimum} apart."
        if others := len(clearance.too_near) - 1:
            reason += f" So must {counted(others, 'other pair')} that came too near."
        return failed("too_close", reason, faults=faults_of(setting, clearance, rule), **fields)
    least, _ = compared(max(-finding.bound, 0), rule.minimum_m, "m")
    detail = f"{seen}, and proved never nearer than {least}; they must stay {minimum} apart."
    cause = a.unbounded_cause or b.unbounded_cause
    return setting.undecided(finding, f"{a.path} or {b.path}", [a, b], detail, cause, **fields)


def _without_a_fault(
    setting: Setting, clearance: Clearance, rule: DistanceRule, subject: str
) -> Outcome:
    if pair := clearance.maybe_as_one:
        reason = (
            f"{pair.a.path} and {pair.b.path} are nearer than {quantity(rule.minimum_m, 'm')}, and "
            "keep one pose at their keys, but are not proved to move as one between them. Parent "
            "one to the other, or list them in ignore_pairs."
        )
        return unknown("proof_incomplete", reason, action=Action.SUPPLY)
    if not clearance.pairs or clearance.least_m > math.sqrt(NOWHERE):
        reason = f"{subject} never exist at the same moment. Supply them together."
        if rule.exempts_as_one:
            reason = (
                f"No two parts move relative to each other {setting.during}, apart from ignored "
                "pairs. Supply the animation that is to be checked."
            )
        return unknown("no_subjects", reason, subjects=0)
    when = f"at every moment {setting.during}"
    if setting.window.start == setting.window.end:
        when = f"at {setting.moment(setting.window.start)}"
    least, minimum = compared(clearance.least_m, rule.minimum_m, "m")
    proved = f"{subject} are at least {least} apart {when}"
    reason = f"{proved}; the minimum is {minimum}."
    measure = Measure(clearance.least_m, rule.minimum_m, "m", "at_least")
    if nearest := clearance.nearest:
        measure = _measure(setting, nearest, clearance.least_m, rule) or measure
        if clearance.pairs > 1:
            paths = " and ".join(part.path for part in nearest.parts)
            reason += f" The nearest seen of {counted(clearance.pairs, 'pair')} is {paths}."
    return passed(
        reason,
        subjects=clearance.pairs,
        measure=measure,
        observations=_observations(clearance, nearest),
        proves=f"{proved}.",
    )


def _observations(clearance: Clearance, approach: Approach | None) -> dict[str, Any]:
    return {
        "parts": [part.path for part in approach.parts] if approach else [],
        "worst_seen": approach.distance_m if approach else None,
        "proved_bound": clearance.least_m,
        "samples": clearance.queries,
    }


def _measure(
    setting: Setting, approach: Approach, distance_m: float, rule: DistanceRule
) -> Measure | None:
    if not math.isfinite(distance_m):
        return None
    at_s = setting.clock.elapsed_s(approach.finding.at)
    subject = approach.parts[0].shape.surface.path
    return Measure(distance_m, rule.minimum_m, "m", "at_least", at_s=at_s, subject=subject)


def record(
    setting: Setting, clearance: Clearance, shapes: Sequence[MovingShape]
) -> tuple[str, ...]:
    """The deciding pair's distance, and the poses of the prims whose paths this returns."""
    approach = clearance.nearest
    if approach is None:
        return ()
    finding, (a, b) = approach.finding, approach.parts
    parts = [a, b, *(part for each in clearance.too_near for part in each.parts)]
    parts += [shape.parts[0] for shape in shapes if shape.parts[0].moves]
    surfaces = list(dict.fromkeys(part.shape.surface for part in parts))[:_MOST_WATCHED]
    prims = [
        each.instancing[0].instancer.prim if each.instancing else each.prim for each in surfaces
    ]
    record_poses(setting.context, setting.clock, prims, [finding.at])
    codes, samples = distance_curve(setting, approach)
    times_s = setting.clock.elapsed_s(codes)
    setting.context.record_curve(f"{a.path} to {b.path}", times_s, samples[:, DISTANCE_M], "m")
    return tuple(dict.fromkeys(str(prim.GetPath()) for prim in prims))
