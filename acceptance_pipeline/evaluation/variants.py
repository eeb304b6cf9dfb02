"""`variants: all`: one answer from those of all the options."""

from collections.abc import Mapping
from dataclasses import replace

from acceptance_pipeline.contract.outcome import Status, worst_first
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.contract.variants import Variant, describe_variant
from acceptance_pipeline.evaluation.messages import Answer


def worst_answer(answers: Mapping[Variant, Answer]) -> Answer:
    """The worst option decides, and its tables and pictures are kept. The first is as delivered."""
    if len(answers) == 1:
        return answers[()]
    ranked = worst_first(answers, key=lambda variant: answers[variant].outcome)
    faulty = [variant for variant in ranked if not _is_fine(answers[variant])]
    deciding = ranked[0]
    outcome = answers[deciding].outcome
    if faulty:
        reason = f"{_opening(deciding)}: {outcome.reason}"
        if others := [describe_variant(variant) or "as delivered" for variant in faulty[1:]]:
            reason += f" These do not pass either: {listed(others)}."
    else:
        reason = f"{outcome.reason} That is the worst of {counted(len(answers), 'variant')}."
    faults = [
        replace(fault, variant=describe_variant(variant) or None)
        for variant in faulty
        for fault in answers[variant].outcome.faults
    ]
    rows = [
        {"variant": describe_variant(variant) or "as delivered", "status": answer.outcome.status}
        for variant, answer in answers.items()
    ]
    outcomes = [answer.outcome for answer in answers.values()]
    merged = replace(
        outcome,
        reason=reason,
        faults=tuple(faults),
        assumptions=tuple(dict.fromkeys(each for one in outcomes for each in one.assumptions)),
        unchecked=tuple(dict.fromkeys(each for one in outcomes for each in one.unchecked)),
        observations={**outcome.observations, "variants": rows},
    )
    duration_ms = sum(answer.duration_ms for answer in answers.values())
    return replace(answers[deciding], outcome=merged, duration_ms=duration_ms)


def _is_fine(answer: Answer) -> bool:
    return answer.outcome.status in (Status.PASS, Status.REPORT)


def _opening(variant: Variant) -> str:
    return f"With {describe_variant(variant)}" if variant else "As delivered"
