"""From a measured clearance to an outcome and its tables."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import counted, quantity
from acceptance_pipeline.motion.clearance.nearness import DISTANCE_M
from acceptance_pipeline.motion.clearance.pairs import Approach, Clearance, Requirement
from acceptance_pipeline.motion.clearance.parts import SweptPart
from acceptance_pipeline.motion.pose_table import record_poses
from acceptance_pipeline.motion.setting import Setting

_CURVE_POINTS = 65
_MOST_WATCHED = 1_000


def judge(setting: Setting, clearance: Clearance, required: Requirement, subject: str) -> Outcome:
    if not clearance.pairs:
        reason = (
            f"No two parts move relative to each other {setting.during}, apart from ignored "
            "pairs. Supply the animation that is to be checked."
        )
        return unknown("no_subjects", reason, subjects=0)
    minimum = quantity(required.minimum_m, "m")
    deciding = clearance.nearest if clearance.is_refuted else clearance.undecided
    if deciding is None:
        return _proved(setting, clearance, required, subject)
    a, b = deciding.parts
    finding, distance_m = deciding.finding, deciding.distance_m
    state = "touch or overlap" if distance_m == 0 else f"are {quantity(distance_m, 'm')} apart"
    seen = f"{a.path} and {b.path} {state} at {setting.moment(finding.at)}"
    fields: dict[str, Any] = {
        "subjects": clearance.pairs,
        "measure": _measure(setting, deciding, distance_m, required),
        "observations": _observations(clearance, deciding),
    }
    if clearance.is_refuted:
        return failed("too_close", f"{seen}; they must stay {minimum} apart.", **fields)
    detail = (
        f"{seen}, and proved never nearer than {quantity(max(-finding.bound, 0), 'm')}; "
        f"they must stay {minimum} apart."
    )
    return setting.undecided(finding, f"{a.path} or {b.path}", [a.chain, b.chain], detail, **fields)


def _proved(setting: Setting, clearance: Clearance, required: Requirement, subject: str) -> Outcome:
    is_moment = setting.window.start == setting.window.end
    when = f"at {setting.moment(setting.window.start)}"
    if not is_moment:
        when = f"at every moment {setting.during}"
    proved = f"{subject} are at least {quantity(clearance.least_m, 'm')} apart {when}"
    reason = f"{proved}; the minimum is {quantity(required.minimum_m, 'm')}."
    measure = Measure(clearance.least_m, required.minimum_m, "m", "at_least")
    if nearest := clearance.nearest:
        paths = [part.path for part in nearest.parts]
        measure = _measure(setting, nearest, clearance.least_m, required) or measure
        if clearance.pairs > 1:
            pairs = counted(clearance.pairs, "pair")
            reason += f" The nearest seen of {pairs} is {' and '.join(paths)}."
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
    setting: Setting, approach: Approach, distance_m: float, required: Requirement
) -> Measure | None:
    if not math.isfinite(distance_m):
        return None
    at_s, subject = setting.clock.elapsed_s(approach.finding.at), approach.parts[0].path
    return Measure(distance_m, required.minimum_m, "m", "at_least", at_s=at_s, subject=subject)


def record(setting: Setting, clearance: Clearance, parts: Sequence[SweptPart]) -> None:
    """The deciding pair's distance, and the poses of that pair and of the parts that move."""
    approach = clearance.nearest
    if approach is None:
        return
    finding, (a, b) = approach.finding, approach.parts
    watched = [a, b, *(part for part in parts if part.chain.moves)][:_MOST_WATCHED]
    record_poses(setting.context, setting.clock, [part.prim for part in watched], [finding.at])
    codes, distances_m = finding.codes, finding.samples[:, DISTANCE_M]
    if not (a.deformation or b.deformation):
        even = np.linspace(setting.window.start, setting.window.end, _CURVE_POINTS)
        more = np.setdiff1d(even, codes)
        codes = np.append(codes, more)
        distances_m = np.append(distances_m, approach.nearness.sample(more)[:, DISTANCE_M])
    times_s = setting.clock.elapsed_s(codes)
    setting.context.record_curve(f"{a.path} to {b.path}", times_s, distances_m, "m")
