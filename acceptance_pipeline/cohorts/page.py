"""A run's `report.html`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from acceptance_pipeline.cohorts import patterns
from acceptance_pipeline.cohorts.cases import Case
from acceptance_pipeline.cohorts.changes import StudyChanges
from acceptance_pipeline.cohorts.design import Design
from acceptance_pipeline.cohorts.headline import headline
from acceptance_pipeline.cohorts.judgement import MeasureLimit
from acceptance_pipeline.cohorts.patterns import Attribution, Compliance
from acceptance_pipeline.cohorts.record import RunRecord
from acceptance_pipeline.cohorts.tallies import (
    VERDICT,
    Group,
    Tally,
    counted_in,
    groups_of,
    in_order,
)
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.report.pages import render

_TEMPLATES = Path(__file__).resolve().parent / "templates"
_MOST_LISTED = 200
_MOST_SWEEP_COLUMNS = 8


@dataclass(frozen=True)
class CheckTable:
    """One contract's checks. Those in `quiet` measure nothing, and no member missed them."""

    contract: str
    checks: list[tuple[str, list[Tally]]]
    quiet: list[Tally]


@dataclass(frozen=True)
class SweepTable:
    """One contract's measures: a column for each check and group, and a row for each point."""

    contract: str
    checks: list[str]
    groups: list[Group | None]
    cells: Mapping[tuple[tuple[str, ...], str, Group | None], Tally]


def report_page(
    design: Design,
    record: RunRecord,
    cases: Sequence[Case],
    tallies: Sequence[Tally],
    changes: StudyChanges | None,
) -> str:
    attributions = patterns.attributions(design.study.definition, cases)
    verdicts = [tally for tally in tallies if tally.check == VERDICT]
    return render(
        "study.html",
        _TEMPLATES,
        design=design,
        definition=design.study.definition,
        record=record,
        verdicts={name: _of(verdicts, name) for name in design.planners},
        check_tables=[_check_table(name, _of(tallies, name)) for name in design.planners],
        sweep_tables=list(_sweep_tables(design, tallies)),
        has_errors=any(tally.statuses["ERROR"] for tally in tallies),
        Compliance=Compliance,
        attributions=attributions,
        compliance_rows=_compliance_rows(design, attributions),
        sparse_passes=list(patterns.sparse_passes(cases)),
        timestep_dependences=list(patterns.timestep_dependences(cases)),
        changes=changes,
        headline=headline(design, cases, attributions),
        settings={point.texts: point.words for point in design.points},
        limits=_limits(cases),
        cases_of=_by_member(cases),
        most_listed=_MOST_LISTED,
        measured=_measured,
    )


def _limits(cases: Sequence[Case]) -> dict[tuple[str, str], list[str]]:
    """By contract and check. A table or a sweep can give one check several."""
    found = defaultdict(list)
    answers = ((case.contract, each) for case in cases for each in case.judgement.answers)
    rows = ((contract, each.check, each.bound, each.unit or "") for contract, each in answers)
    for contract, check, bound, unit in dict.fromkeys(rows):
        if bound:
            found[contract, check].append(_bound_words(bound, unit))
    return dict(found)


def _bound_words(bound: MeasureLimit, unit: str) -> str:
    limit = _measured(bound.limit, unit)
    if bound.sense != "equals":
        return f"{bound.sense.replace('_', ' ')} {limit}"
    return f"{limit} ± {_measured(bound.tolerance, unit)}" if bound.tolerance else limit


def _by_member(cases: Sequence[Case]) -> dict[tuple[str, int | None], list[Case]]:
    found = defaultdict(list)
    for case in cases:
        found[case.member.name, case.member.revision].append(case)
    return dict(found)


def _of(tallies: Sequence[Tally], contract: str) -> list[Tally]:
    return [tally for tally in tallies if tally.contract == contract]


def _check_table(contract: str, tallies: Sequence[Tally]) -> CheckTable:
    table = CheckTable(contract, [], [])
    for check, alike in groupby(tallies, key=lambda tally: tally.check):
        rows = list(alike)
        if check == VERDICT:
            continue
        if any(each.observed or each.statuses["PASS"] < each.total for each in rows):
            table.checks.append((check, rows))
        else:
            table.quiet.append(rows[0])
    return table


def _sweep_tables(design: Design, tallies: Sequence[Tally]) -> Iterator[SweepTable]:
    """Only those that can be taken in at a glance."""
    by_group = bool(design.labels.group_by)
    for contract in design.planners if design.swept else ():
        shown = [each for each in _of(tallies, contract) if (each.group is not None) == by_group]
        cells = {(each.point, each.check, each.group): each for each in shown if each.observed}
        checks = list(dict.fromkeys(check for _, check, _ in cells))
        groups = list(dict.fromkeys(each.group for each in shown))
        if 0 < len(checks) * len(groups) <= _MOST_SWEEP_COLUMNS:
            yield SweepTable(contract, checks, groups, cells)


def _compliance_rows(
    design: Design, attributions: Sequence[Attribution]
) -> list[tuple[tuple[str, ...], Group | None, Counter[Compliance]]]:
    groups = groups_of(design, (each.case for each in attributions))
    shown: list[Group | None] = [None, *(in_order(groups) if design.labels.group_by else ())]
    counts = {
        (point.texts, each): Counter[Compliance]() for point in design.points for each in shown
    }
    for each in attributions:
        for group in counted_in(groups[each.case.member.name]):
            counts[each.case.point.texts, group][each.compliance] += 1
    return [(point, group, count) for (point, group), count in counts.items()]


def _measured(value: float, unit: str) -> str:
    """Lengths under a metre are all in millimetres, so that a column can be read down."""
    if unit == "m" and 0 < abs(value) < 1e-7:
        return "< 0.0001 mm"
    if unit == "m" and abs(value) < 1:
        return f"{number(value * 1000, 3)} mm"
    return quantity(value, unit, 3)
