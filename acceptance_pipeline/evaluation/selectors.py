"""Selectors, resolved in front of the checks so that no check has code for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

from acceptance_pipeline.catalogue.planning import parameters_of, selectors_in
from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.checking.context import Call
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.contract.model import Selector
from acceptance_pipeline.contract.outcome import Outcome, worst
from acceptance_pipeline.contract.plan import PlannedCheck
from acceptance_pipeline.scene.selection import select
from acceptance_pipeline.scene.stage import Scene


@dataclass(frozen=True)
class Match:
    """`subject` is the selected path, or None if the check has no selector."""

    subject: str | None
    call: Call


def matches_of(
    planned: PlannedCheck, catalogue: Catalogue, open_scene: Callable[[], Scene]
) -> list[Match]:
    check = catalogue.check(planned.pack, planned.check)
    selectors = selectors_in(planned.parameters, planned.id)
    choices = [_paths(selector, open_scene()) for selector in selectors.values()]
    found = []
    for paths in product(*choices):
        values = {**planned.parameters, **dict(zip(selectors, paths, strict=True))}
        call = Call(planned.id, planned.pack, check, parameters_of(check, values, planned.id))
        found.append(Match(", ".join(paths) or None, call))
    return found


def merge(found: Sequence[Match], outcomes: Sequence[Outcome]) -> Outcome:
    """Every match is judged, and the worst decides."""
    if found[0].subject is None:
        return outcomes[0]
    deciding = worst(outcomes)
    subject = found[outcomes.index(deciding)].subject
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
    )


def _paths(selector: Selector, scene: Scene) -> list[str]:
    selected = select(scene, selector.select)
    paths = [
        path
        for path in selected
        if matches(path, selector.match) and not matches(path, selector.exclude)
    ]
    if not paths:
        kind = selector.select.replace("_", " ")
        detail = "none that match and exclude let through" if selected else "none"
        reason = f"The check is for the scene's {kind}, and it has {detail}."
        raise MissingEvidenceError("no_match", reason)
    return paths
