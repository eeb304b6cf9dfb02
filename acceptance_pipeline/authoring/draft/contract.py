"""Proposes checks for a delivery, and keeps only those that the delivery passes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from acceptance_pipeline.authoring.draft.clauses import Clause, scene_clauses
from acceptance_pipeline.authoring.draft.films import film_clauses
from acceptance_pipeline.authoring.draft.text import contract_text
from acceptance_pipeline.authoring.proposals import with_free_id
from acceptance_pipeline.authoring.specimen import Specimen, first_obstacle, frozen
from acceptance_pipeline.authoring.summary.model import MEASURE
from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.catalogue.profile import BASELINE, default_profile
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.result import Verdict
from acceptance_pipeline.evaluation.check_stage import Progress

# Two checks each, of the 256 that a contract may have.
MOST_PARTS = 64


@dataclass(frozen=True)
class Draft:
    """`verdict` is the delivery's under `text`, and `obstacle` says why if it is not accepted."""

    text: str
    verdict: Verdict
    obstacle: str | None


def draft(
    delivery: Path,
    *,
    candidate: str | None = None,
    limits: Limits | None = None,
    progress: Progress = lambda _: None,
) -> Draft:
    """Raises `UsageError` if the delivery cannot be read."""
    with frozen(delivery, None, candidate, limits) as specimen:
        has_scene = default_profile(specimen.snapshot.listing.files) == BASELINE
        progress("measuring")
        advisory, clauses = _of_scene(specimen) if has_scene else ({}, [])
        clauses += film_clauses(specimen)
        progress("trying the checks")
        clauses = _with_distinct_ids(_passed(specimen, clause) for clause in clauses)
        if not has_scene and not any(clause.entry for clause in clauses):
            raise UsageError("nothing_to_draft", " ".join(each.comment for each in clauses))
        profile = BASELINE if has_scene else None
        text = contract_text(specimen.name, specimen.candidate, profile, advisory, clauses)
        result = specimen.judge(specimen.planner_of(text))
    return Draft(text, result.verdict, None if result.accepted else first_obstacle(result))


def _of_scene(specimen: Specimen) -> tuple[dict[str, str], list[Clause]]:
    """The baseline's rules that the scene does not pass, and the clauses."""
    baseline = Planner.of_profile(BASELINE)
    result = specimen.judge(baseline)
    if result.checks[0].id != "core.artifact":
        raise UsageError("nothing_to_draft", result.checks[0].reason)
    advisory = {
        record.id: record.reason
        for record in result.checks
        if record.stands_in_the_way and record.evidence.pack != "core"
    }
    assert result.identity.candidate and result.coverage.inventory
    summary = specimen.in_worker(result.identity.candidate.root, MEASURE, MOST_PARTS)
    return advisory, list(scene_clauses(summary, result.coverage.inventory.animated > 0))


def _passed(specimen: Specimen, clause: Clause) -> Clause:
    """The clause, else its fallback, else a comment that says why there is no check."""
    if clause.entry is None:
        return clause
    record = specimen.judge_by([clause.entry]).check(clause.entry["id"])
    if record.status is Status.PASS:
        return clause
    if clause.fallback:
        return _passed(specimen, clause.fallback)
    return Clause(f"{record.id} is left out. {record.reason}")


def _with_distinct_ids(clauses: Iterable[Clause]) -> list[Clause]:
    taken: set[str] = set()
    distinct = []
    for clause in clauses:
        entry = with_free_id(clause.entry, taken) if clause.entry else None
        if entry:
            taken.add(entry["id"])
        distinct.append(replace(clause, entry=entry))
    return distinct
