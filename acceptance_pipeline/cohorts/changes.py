"""What changed since a study's last run."""

import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from acceptance_pipeline.cohorts.cases import Case
from acceptance_pipeline.cohorts.design import Design
from acceptance_pipeline.cohorts.record import RECORD, RESULTS, PassCount, RunRecord
from acceptance_pipeline.cohorts.tallies import Tally


class StatusChange(NamedTuple):
    check: str
    before: str
    now: str


@dataclass(frozen=True)
class Shift:
    """A case whose verdict, or some check's status, is another."""

    case: Case
    verdict_before: str
    checks: tuple[StatusChange, ...]
    cause: str


@dataclass(frozen=True)
class StudyChanges:
    since_utc: str
    joined: tuple[str, ...]
    left: tuple[str, ...]
    redelivered: tuple[str, ...]
    shifts: tuple[Shift, ...]
    pass_rates: Mapping[str, float]

    def pass_rate_before(self, design: Design, tally: Tally) -> float | None:
        return self.pass_rates.get(_key_of(pass_count(design, tally)))


def pass_count(design: Design, tally: Tally) -> PassCount:
    group_by = design.labels.group_by
    return PassCount(
        contract=tally.contract,
        point=dict(zip(design.swept, tally.point, strict=True)),
        check=tally.check,
        group=None if tally.group is None else dict(zip(group_by, tally.group, strict=True)),
        passed=tally.statuses["PASS"],
        total=tally.total,
    )


def changes_since(folder: Path, design: Design, cases: Sequence[Case]) -> StudyChanges | None:
    """None if the run in `folder` can no longer be read."""
    try:
        record = RunRecord.model_validate_json((folder / RECORD).read_bytes())
        columns = ["name", "revision", "contract", "evaluation", "verdict", "check", "status"]
        rows = pl.read_parquet(folder / RESULTS, glob=False).select(*columns, *record.swept).rows()
    except (OSError, ValueError, pl.exceptions.PolarsError):
        return None
    by_revision = design.study.definition.members.revisions == "all"

    def who(name: str, revision: int | None) -> str:
        return f"{name}@{revision}" if by_revision and revision else name

    def which(member: str, contract: str, swept: Sequence[str], texts: Sequence[str]) -> Hashable:
        return member, contract, frozenset(zip(swept, texts, strict=True))

    before = {who(each.name, each.revision): each.sha256 for each in record.members}
    now = {who(case.member.name, case.member.revision): case.member.snapshot for case in cases}
    earlier: dict[Hashable, _Earlier] = {}
    for name, revision, contract, evaluation, verdict, check, status, *texts in rows:
        key = which(who(name, revision), contract, record.swept, texts)
        if key not in earlier:
            earlier[key] = _Earlier(evaluation, verdict, {})
        earlier[key].statuses[check] = status
    shifts = []
    for case in cases:
        member = who(case.member.name, case.member.revision)
        was = earlier.get(which(member, case.contract, design.swept, case.point.texts))
        if was and (shift := _shift(case, was, before.get(member) != now[member])):
            shifts.append(shift)
    return StudyChanges(
        since_utc=record.started_at_utc,
        joined=tuple(member for member in now if member not in before),
        left=tuple(member for member in before if member not in now),
        redelivered=tuple(each for each in now if before.get(each, now[each]) != now[each]),
        shifts=tuple(shifts),
        pass_rates={
            _key_of(each): each.passed / each.total for each in record.pass_counts if each.total
        },
    )


@dataclass(frozen=True)
class _Earlier:
    evaluation: str
    verdict: str
    statuses: dict[str, str]


def _shift(case: Case, was: _Earlier, new_bytes: bool) -> Shift | None:
    checks = tuple(
        StatusChange(answer.check, was.statuses[answer.check], answer.status.value)
        for answer in case.judgement.answers
        if was.statuses.get(answer.check, answer.status) != answer.status
    )
    if not checks and was.verdict == case.judgement.verdict:
        return None
    if new_bytes:
        cause = "new bytes"
    elif was.evaluation != case.judgement.evaluation:
        cause = "the contract changed"
    else:
        cause = "same bytes and contract"
    return Shift(case, was.verdict, checks, cause)


def _key_of(count: PassCount) -> str:
    return json.dumps([count.contract, count.point, count.check, count.group], sort_keys=True)
