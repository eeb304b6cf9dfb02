"""Proposes checks for a delivery, and lets gate only those that the delivery passes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from acceptance_pipeline.authoring.draft.brief import sentences_of
from acceptance_pipeline.authoring.draft.clause import Clause
from acceptance_pipeline.authoring.draft.films import film_terms
from acceptance_pipeline.authoring.draft.motion import motion_clauses
from acceptance_pipeline.authoring.draft.shapes import shape_clauses
from acceptance_pipeline.authoring.draft.text import Terms, contract_text
from acceptance_pipeline.authoring.profiles import HEALTH, PROP, scene_profiles
from acceptance_pipeline.authoring.proposals import provenance, with_free_id, with_lasting_names
from acceptance_pipeline.authoring.specimen import Specimen, first_obstacle, frozen
from acceptance_pipeline.authoring.summary.model import MEASURE, SceneSummary, WrappedSpan
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.model import MOST_CHECKS
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.result import CheckRecord, Result, Verdict
from acceptance_pipeline.evaluation.check_stage import Progress

MOST_PARTS = 64
_WRAPS = "motion.keys.wraps"


@dataclass(frozen=True)
class Draft:
    """`verdict` is the delivery's under the checks of `text`, and `obstacle` says why if it is
    not accepted. `warnings` are the faults that were found in the delivery.
    """

    text: str
    verdict: Verdict
    obstacle: str | None
    warnings: tuple[str, ...] = ()
    requirements: int = 0


def draft(
    delivery: Path,
    *,
    brief: str | None = None,
    candidate: str | None = None,
    limits: Limits | None = None,
    progress: Progress = lambda _: None,
) -> Draft:
    """`brief` is prose. Raises `UsageError` if the delivery cannot be read."""
    sentences = sentences_of(brief) if brief is not None else []
    with frozen(delivery, None, candidate, limits) as specimen:
        progress("measuring")
        terms = Terms(specimen.name, specimen.candidate)
        if specimen.has_scene:
            _add_scene(terms, specimen, progress)
        film_terms(terms, specimen)
        progress("trying the checks")
        terms.clauses = _with_distinct_ids(_tried(terms, specimen, each) for each in terms.clauses)
        if not terms.profiles and not any(clause.entry for clause in terms.clauses):
            raise UsageError("nothing_to_draft", " ".join(each.comment for each in terms.clauses))
        result = _judged(terms, specimen)
    terms.sentences = sentences
    obstacle = None if result.accepted else first_obstacle(result)
    warnings = tuple(dict.fromkeys(terms.warnings))
    return Draft(contract_text(terms), result.verdict, obstacle, warnings, len(sentences))


def _add_scene(terms: Terms, specimen: Specimen, progress: Progress) -> None:
    admission = specimen.admission()
    health = specimen.judge_profile(HEALTH)
    inventory = admission.inventory
    assert inventory
    summary: SceneSummary = specimen.examine(MEASURE, MOST_PARTS, (), _wraps(health.check(_WRAPS)))
    for name in scene_profiles(inventory, summary.is_robot, admission.conversion is not None):
        progress(f"trying {name}")
        result = health if name == HEALTH else specimen.judge_profile(name)
        # Many scenes have bodies and are no prop: a ramp, or a whole room.
        if name != PROP or result.accepted:
            terms.include(name, result)
    clauses = [*motion_clauses(summary, inventory.animated > 0), *shape_clauses(summary, specimen)]
    if summary.physical_values:
        comment = (
            "The physical values, in stage units, so that a producer cannot tune them. They are "
            "assumptions until you set `basis` to measured or supplied. "
            "`acceptance checks physics.simulation` lists the behaviour that can be asked."
        )
        clauses.append(Clause(comment, provenance("physical-values", summary.physical_values)))
    terms.add(_named(clause, summary) for clause in clauses)
    terms.has_variants = any(each.unselected for each in inventory.variant_sets)


def _wraps(record: CheckRecord) -> tuple[WrappedSpan, ...]:
    faults = record.evidence.faults if record.status is Status.FAIL else ()
    return tuple(
        WrappedSpan(fault.subject, fault.interval_s) for fault in faults if fault.interval_s
    )


def _named(clause: Clause, summary: SceneSummary) -> Clause:
    entry = with_lasting_names(clause.entry, summary.selectors) if clause.entry else None
    fallback = _named(clause.fallback, summary) if clause.fallback else None
    return replace(clause, entry=entry, fallback=fallback)


def _tried(terms: Terms, specimen: Specimen, clause: Clause) -> Clause:
    """The clause, else its fallback, else a warning or a comment that says why it cannot gate."""
    if clause.entry is None:
        return clause
    record = specimen.judge_by([clause.entry]).check(clause.entry["id"])
    if record.status is Status.PASS:
        return clause
    if clause.fallback:
        return _tried(terms, specimen, clause.fallback)
    if clause.is_expected and record.status is Status.FAIL:
        terms.warnings.append(f"{record.id}: {record.reason}")
        comment = f"WARNING: {record.reason} Once that is repaired, delete `required: false`."
        entry = {**clause.entry, "required": False}
        return Clause(f"{clause.comment} {comment}", entry)
    return Clause(f"{record.id} is left out. {record.reason}")


def _judged(terms: Terms, specimen: Specimen) -> Result:
    """With `variants: all`, unless some option cannot pass what the delivered ones do."""
    terms.all_variants = terms.has_variants
    result = specimen.judge(specimen.planner_of(contract_text(terms)))
    if result.accepted or not terms.all_variants:
        return result
    terms.all_variants = False
    delivered = specimen.judge(specimen.planner_of(contract_text(terms)))
    if delivered.accepted:
        terms.variant_fault = first_obstacle(result)
        terms.warnings.append(terms.variant_fault)
    return delivered


def _with_distinct_ids(clauses: Iterable[Clause]) -> Sequence[Clause]:
    taken: set[str] = set()
    distinct: list[Clause] = []
    for clause in clauses:
        entry = with_free_id(clause.entry, taken) if clause.entry else None
        if entry and len(taken) == MOST_CHECKS:
            return [*distinct, Clause(f"The rest is left out: {MOST_CHECKS} checks is the most.")]
        if entry:
            taken.add(entry["id"])
        distinct.append(replace(clause, entry=entry))
    return distinct
