"""What a study found, in a few sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from acceptance_pipeline.cohorts.cases import Case
from acceptance_pipeline.cohorts.design import Design
from acceptance_pipeline.cohorts.patterns import Attribution, Compliance
from acceptance_pipeline.contract.quantities import compared, counted
from acceptance_pipeline.contract.result import Verdict

# A smaller change of a measure across the sweep is not worth a sentence.
_TELLING_RATIO = 1.5


def headline(design: Design, cases: Sequence[Case], attributions: Sequence[Attribution]) -> str:
    sentences = [_acceptances(design, cases)]
    if len(design.points) > 1:
        sentences += _effect_of_the_sweep(cases)
    elif len(design.planners) > 1:
        sentences += _blame(attributions)
    return " ".join([*sentences, *_commonest_obstacle(cases)])


def _member(case: Case) -> tuple[str, int | None]:
    return case.member.name, case.member.revision


def _acceptances(design: Design, cases: Sequence[Case]) -> str:
    members, settings = len(set(map(_member, cases))), len(design.points)
    accepted = Counter(case.contract for case in cases if case.judgement.verdict is Verdict.ACCEPT)
    words = ", and ".join(f"“{name}” accepts {accepted[name]:,}" for name in design.planners)
    judged = counted(members, "member")
    if settings > 1:
        judged = f"{members * settings:,} cases ({judged} at {settings:,} settings)"
    return f"Of {judged}, the contract {words}."


def _blame(attributions: Sequence[Attribution]) -> Iterator[str]:
    counts = Counter(each.compliance for each in attributions)
    if unasked := counts[Compliance.MISSED_ASSESSMENT]:
        given = counts[Compliance.MISSED_GIVEN]
        yield f"What they were given stopped {given:,}, and what they never saw {unasked:,} more."


def _effect_of_the_sweep(cases: Sequence[Case]) -> Iterator[str]:
    verdicts, measures = defaultdict(set), defaultdict(list)
    for case in cases:
        verdicts[_member(case), case.contract].add(case.judgement.verdict)
        for answer in case.judgement.answers:
            if answer.observed:
                key = _member(case), case.contract, answer.check, answer.unit or ""
                measures[key].append(abs(answer.observed))
    swayed = len({member for (member, _), found in verdicts.items() if len(found) > 1})
    yield f"The setting changes the verdict of {counted(swayed, 'member') if swayed else 'none'}."
    if measures:
        widest = max(measures, key=lambda key: max(measures[key]) / min(measures[key]))
        (name, _), _, check, unit = widest
        if max(measures[widest]) > _TELLING_RATIO * min(measures[widest]):
            least, most = compared(min(measures[widest]), max(measures[widest]), unit)
            yield f"It moves {check} the most: for {name}, from {least} to {most}."


def _commonest_obstacle(cases: Sequence[Case]) -> Iterator[str]:
    stopped = defaultdict(set)
    for case in cases:
        if obstacle := case.judgement.obstacle():
            stopped[obstacle.check].add(_member(case))
    if stopped:
        check = max(stopped, key=lambda check: len(stopped[check]))
        yield f"The commonest obstacle is {check}, for {counted(len(stopped[check]), 'member')}."
