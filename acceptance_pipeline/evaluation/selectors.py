"""Selectors and `up`, resolved in front of the checks so that no check has code for them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.catalogue.selectors import (
    Place,
    parameters_of,
    places_of_up,
    selectors_in,
    with_values,
)
from acceptance_pipeline.checking.context import Call
from acceptance_pipeline.contract.errors import ContractError, MissingEvidenceError
from acceptance_pipeline.contract.globs import each_glob
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.model import Selector
from acceptance_pipeline.contract.outcome import Outcome, worst_first
from acceptance_pipeline.contract.plan import PlannedCheck
from acceptance_pipeline.scene.authorship import up_axis
from acceptance_pipeline.scene.selection import select
from acceptance_pipeline.scene.stage import Scene


@dataclass(frozen=True)
class Match:
    """`subject` is the selected path, or None if the check has no selector."""

    subject: str | None
    call: Call


def matches_of(
    planned: PlannedCheck, catalogue: Catalogue, open_scene: Callable[[], Scene], limits: Limits
) -> list[Match]:
    check = catalogue.check(planned.pack, planned.check)
    ups = {place: _up(open_scene()) for place in places_of_up(planned.parameters)}
    selectors = selectors_in(planned.parameters, planned.id)
    choices = [_paths(selector, open_scene()) for selector in selectors.values()]
    if (count := math.prod(map(len, choices))) > limits.max_selector_matches:
        raise ContractError(
            "limit_exceeded",
            f"The selectors give {count:,} matches: "
            f"the limit max_selector_matches is {limits.max_selector_matches:,}.",
        )
    found = []
    for paths in product(*choices):
        chosen: dict[Place, Any] = {**ups, **dict(zip(selectors, paths, strict=True))}
        values = with_values(planned.parameters, chosen) if chosen else planned.parameters
        if _sets_a_prim_against_itself(values, chosen):
            continue
        call = Call(planned.id, planned.pack, check, parameters_of(check, values, planned.id))
        found.append(Match(", ".join(paths) or None, call))
    if not found:
        reason = "The selectors match only the very prim that they are to be compared with."
        raise MissingEvidenceError("no_match", reason)
    return found


def merge(found: Sequence[Match], outcomes: Sequence[Outcome]) -> Outcome:
    """Every match is judged, and the worst decides. The faults of all are kept."""
    if found[0].subject is None:
        return outcomes[0]
    order = worst_first(range(len(found)), key=outcomes.__getitem__)
    ranked = [outcomes[row] for row in order]
    deciding, subject = ranked[0], found[order[0]].subject
    rows = [
        {
            "subject": match.subject,
            "status": outcome.status,
            "observed": outcome.measure.observed if outcome.measure else None,
        }
        for match, outcome in zip(found, outcomes, strict=True)
    ]
    among = f" That is the worst of {len(found):,} matches." if len(found) > 1 else ""
    assumptions = (assumption for outcome in outcomes for assumption in outcome.assumptions)
    return replace(
        deciding,
        reason=deciding.reason + among,
        subjects=sum(outcome.subjects for outcome in outcomes),
        measure=replace(deciding.measure, subject=subject) if deciding.measure else None,
        observations={**deciding.observations, "matches": rows},
        assumptions=tuple(dict.fromkeys(assumptions)),
        faults=tuple(fault for outcome in ranked for fault in outcome.faults),
        prims=tuple(dict.fromkeys(prim for outcome in ranked for prim in outcome.prims)),
        vouched=tuple(dict.fromkeys(path for outcome in outcomes for path in outcome.vouched)),
        unchecked=tuple(dict.fromkeys(text for outcome in outcomes for text in outcome.unchecked)),
    )


def _sets_a_prim_against_itself(values: dict[str, Any], chosen: dict[Place, Any]) -> bool:
    """One selector for both `a` and `b` means every two of its matches."""
    return bool({("a",), ("b",)} & chosen.keys()) and values.get("a") == values.get("b")


def _up(scene: Scene) -> tuple[int, int, int]:
    return (0, 0, 1) if up_axis(scene) == 2 else (0, 1, 0)


def _paths(selector: Selector, scene: Scene) -> list[str]:
    paths = select(scene, selector.select, selector.match, selector.exclude)
    if not paths:
        raise MissingEvidenceError("no_match", _why_no_match(selector, scene))
    return paths


def _why_no_match(selector: Selector, scene: Scene) -> str:
    kind = selector.select.replace("_", " ")
    if not select(scene, selector.select):
        return f"The check is for the scene's {kind}, and it has none."
    globs = " or ".join(each_glob(selector.match)) or "an empty list"
    excluded = " or ".join(each_glob(selector.exclude))
    exception = f", other than {excluded}" if excluded else ""
    return f"The check is for the {kind} that match {globs}{exception}, and the scene has none."
