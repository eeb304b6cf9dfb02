"""What shows only when one member's results are put side by side."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from acceptance_pipeline.cohorts.cases import Case
from acceptance_pipeline.cohorts.definition import Definition
from acceptance_pipeline.cohorts.judgement import CheckSummary
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.result import Verdict

_TIMESTEP_PARAMETERS = ("timesteps_s", "dt_s")
_TIMESTEPS_DISAGREE = "timesteps_disagree"


class Compliance(StrEnum):
    MET = "Met every contract"
    MISSED_GIVEN = "Missed what it was given"
    MISSED_ASSESSMENT = "Missed what only the assessment asked"
    UNRESOLVED = "Unresolved"


@dataclass(frozen=True)
class Attribution:
    """`case` is the one that decides the compliance."""

    compliance: Compliance
    case: Case


@dataclass(frozen=True)
class Sighting:
    case: Case
    answer: CheckSummary


@dataclass(frozen=True)
class SparsePass:
    """The densest check that passed, and the sparsest one past it that failed."""

    passed: Sighting
    failed: Sighting


def attributions(definition: Definition, cases: Sequence[Case]) -> list[Attribution]:
    """One for each member and point. None at all unless the producer was given some contract.

    A miss is put down to the assessment alone only if all that was given is known to be met.
    """
    if not any(map(definition.was_given, definition.contracts)):
        return []
    found = []
    for alike in _grouped(cases, _member_at_point):
        given = [case for case in alike if definition.was_given(case.contract)]
        withheld = [case for case in alike if not definition.was_given(case.contract)]
        found.append(
            _miss(given, Compliance.MISSED_GIVEN)
            or _miss(withheld, Compliance.MISSED_ASSESSMENT)
            or Attribution(Compliance.MET, alike[0])
        )
    return found


def sparse_passes(cases: Sequence[Case]) -> Iterator[SparsePass]:
    for alike in _grouped(cases, _member_at_point):
        by_subject = defaultdict(list)
        for case in alike:
            for answer in case.judgement.answers:
                if answer.sampling:
                    by_subject[answer.sampling.subject].append(Sighting(case, answer))
        for sightings in by_subject.values():
            passed = [each for each in sightings if each.answer.status is Status.PASS]
            failed = [each for each in sightings if each.answer.status is Status.FAIL]
            pairs = [SparsePass(a, b) for a in passed for b in failed if _density(a) < _density(b)]
            if pairs:
                yield min(pairs, key=lambda pair: (-_density(pair.passed), _density(pair.failed)))


def timestep_dependences(cases: Sequence[Case]) -> Iterator[list[Sighting]]:
    """One sighting if a check's own timesteps disagree, and several if the swept ones do."""

    def but_for_the_timestep(case: Case) -> Hashable:
        swept = zip(case.point.values, case.point.texts, strict=True)
        others = tuple(text for name, text in swept if name not in _TIMESTEP_PARAMETERS)
        return case.member.name, case.member.revision, case.contract, others

    for alike in _grouped(cases, but_for_the_timestep):
        by_check = defaultdict(list)
        for case in alike:
            for answer in case.judgement.answers:
                if answer.code == _TIMESTEPS_DISAGREE:
                    yield [Sighting(case, answer)]
                elif len(alike) > 1:
                    by_check[answer.check].append(Sighting(case, answer))
        for sightings in by_check.values():
            if len({each.answer.status for each in sightings}) > 1:
                yield sightings


def _miss(cases: Sequence[Case], compliance: Compliance) -> Attribution | None:
    for case in cases:
        if case.judgement.verdict is Verdict.REJECT:
            return Attribution(compliance, case)
    for case in cases:
        if case.judgement.verdict is not Verdict.ACCEPT:
            return Attribution(Compliance.UNRESOLVED, case)
    return None


def _density(sighting: Sighting) -> float:
    sampling = sighting.answer.sampling
    return sampling.moments if sampling and sampling.moments else math.inf


def _member_at_point(case: Case) -> Hashable:
    return case.member.name, case.member.revision, case.point.texts


def _grouped(cases: Iterable[Case], key: Callable[[Case], Hashable]) -> Iterable[list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[key(case)].append(case)
    return groups.values()
