"""Counts, rates with Wilson intervals, and the spread of each measure."""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from acceptance_pipeline.cohorts.cases import Case
from acceptance_pipeline.cohorts.design import Design
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.result import Verdict

VERDICT = "(verdict)"
Group = tuple[str | None, ...]

_Z_95 = statistics.NormalDist().inv_cdf(0.975)
_AS_STATUS = {
    Verdict.ACCEPT: Status.PASS,
    Verdict.REJECT: Status.FAIL,
    Verdict.INSUFFICIENT: Status.UNKNOWN,
    Verdict.ERROR: Status.ERROR,
}


@dataclass(frozen=True)
class Proportion:
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Spread:
    unit: str
    count: int
    least: float
    median: float
    most: float


@dataclass
class Tally:
    """One check, or `VERDICT`, over one group. The `group` None is that of all members.

    A rule with nothing to assess, and a report, are `not_assessed` and in no rate.
    """

    contract: str
    point: tuple[str, ...]
    check: str
    group: Group | None
    statuses: Counter[str] = field(default_factory=Counter)
    not_assessed: int = 0
    observed: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    @property
    def total(self) -> int:
        return self.statuses.total()

    def rate(self, status: str) -> Proportion | None:
        return wilson(self.statuses[status], self.total) if self.total else None

    def spreads(self) -> list[Spread]:
        """One for each unit, the commonest first: some checks' deciding value changes its kind."""
        found = (
            Spread(unit, len(values), min(values), statistics.median(values), max(values))
            for unit, values in self.observed.items()
        )
        return sorted(found, key=lambda spread: -spread.count)


def wilson(count: int, total: int) -> Proportion:
    """The share, with its 95% Wilson score interval."""
    square = _Z_95**2
    centre = (count + square / 2) / (total + square)
    reach = _Z_95 * math.sqrt(count * (total - count) / total + square / 4) / (total + square)
    low = centre - reach if count else 0.0
    high = centre + reach if count < total else 1.0
    return Proportion(count / total, low, high)


def groups_of(design: Design, cases: Iterable[Case]) -> dict[str, Group]:
    """Each member's group by its name."""
    names = dict.fromkeys(case.member.name for case in cases)
    return {name: design.labels.of(name, design.labels.group_by) for name in names}


def counted_in(group: Group) -> tuple[Group | None, ...]:
    """A member counts among all members, and in its own group if the study has any."""
    return (None, group) if group else (None,)


def in_order(groups: Mapping[str, Group]) -> list[Group]:
    """As people sort them: 2 before 10, and the unlabelled last."""

    def rank(label: str | None) -> list[tuple[int, float, str]]:
        if label is None:
            return [(2, 0, "")]
        pieces = re.findall(r"([0-9]+(?:\.[0-9]+)?)|([^0-9]+)", label)
        return [(0, float(n), n) if n else (1, 0, text.casefold()) for n, text in pieces]

    return sorted(dict.fromkeys(groups.values()), key=lambda group: list(map(rank, group)))


def tallies_of(design: Design, cases: Sequence[Case]) -> list[Tally]:
    """By contract, check, point and group, verdicts first, and the whole before its parts."""
    groups = groups_of(design, cases)
    tallies: dict[tuple[str, str, tuple[str, ...], Group | None], Tally] = {}
    for case in cases:
        for group in counted_in(groups[case.member.name]):
            for check, status, unit, observed in _entries(case):
                key = (case.contract, check, case.point.texts, group)
                if key not in tallies:
                    tallies[key] = Tally(case.contract, case.point.texts, check, group)
                tally = tallies[key]
                if status:
                    tally.statuses[status] += 1
                else:
                    tally.not_assessed += 1
                if observed is not None:
                    tally.observed[unit or ""].append(observed)
    contracts = _places(design.planners)
    checks = _places(key[:2] for key in tallies)
    points = _places(point.texts for point in design.points)
    group_places = _places([None, *in_order(groups)])
    return sorted(
        tallies.values(),
        key=lambda each: (
            contracts[each.contract],
            checks[each.contract, each.check],
            points[each.point],
            group_places[each.group],
        ),
    )


def _entries(case: Case) -> list[tuple[str, Status | None, str | None, float | None]]:
    """A `core.*` record is there only where it stood in the way, so it has no rate."""
    return [
        (VERDICT, _AS_STATUS[case.judgement.verdict], None, None),
        *(
            (each.check, each.status if each.assessed else None, each.unit, each.observed)
            for each in case.judgement.answers
            if not each.check.startswith("core.")
        ),
    ]


def _places(values: Iterable[object]) -> dict[object, int]:
    return {value: place for place, value in enumerate(dict.fromkeys(values))}
