"""A run's `results.parquet` and `summary.csv`."""

from collections.abc import Sequence

import polars as pl

from acceptance_pipeline.cohorts.cases import Case
from acceptance_pipeline.cohorts.changes import StudyChanges
from acceptance_pipeline.cohorts.design import Design
from acceptance_pipeline.cohorts.labels import REASON_COLUMNS, RESULT_COLUMNS
from acceptance_pipeline.cohorts.tallies import Tally
from acceptance_pipeline.report.spreadsheet import csv_text

ALL = "(all)"
_STATUSES = ("PASS", "FAIL", "UNKNOWN", "ERROR")
_RATED = ("PASS", "FAIL", "UNKNOWN")


def results_frame(design: Design, cases: Sequence[Case]) -> pl.DataFrame:
    columns = (*RESULT_COLUMNS, *design.labels.columns, *design.swept, *REASON_COLUMNS)
    schema: dict[str, type[pl.DataType]] = dict.fromkeys(columns, pl.String)
    schema.update(revision=pl.Int64, observed=pl.Float64)
    rows = []
    for case in cases:
        member, judgement = case.member, case.judgement
        head = (member.name, member.revision, judgement.evaluation, case.contract)
        labels = design.labels.of(member.name, design.labels.columns)
        tail = (judgement.verdict.value, *labels, *case.point.texts)
        rows += [
            (
                *head,
                answer.check,
                answer.status.value,
                answer.observed,
                *tail,
                answer.code,
                answer.reason,
            )
            for answer in judgement.answers
        ]
    return pl.DataFrame(rows, schema=schema, orient="row")


def summary_csv(design: Design, tallies: Sequence[Tally], changes: StudyChanges | None) -> str:
    headings = ["contract", *design.swept, *design.labels.group_by, "check", "n"]
    headings += [f"n_{status.lower()}" for status in _STATUSES] + ["n_not_assessed"]
    headings += [
        f"{status.lower()}_rate{end}" for status in _RATED for end in ("", "_low", "_high")
    ]
    headings += ["previous_pass_rate"]
    headings += [f"observed_{end}" for end in ("unit", "n", "min", "median", "max")]
    return csv_text(headings, (_summary_row(design, tally, changes) for tally in tallies))


def _summary_row(design: Design, tally: Tally, changes: StudyChanges | None) -> list[object]:
    group = [ALL] * len(design.labels.group_by) if tally.group is None else tally.group
    row: list[object] = [tally.contract, *tally.point, *group, tally.check, tally.total]
    row += [*(tally.statuses[status] for status in _STATUSES), tally.not_assessed]
    for rate in map(tally.rate, _RATED):
        if rate:
            row += [round(each, 6) for each in (rate.share, rate.low, rate.high)]
        else:
            row += [None] * 3
    before = changes.pass_rate_before(design, tally) if changes else None
    row.append(None if before is None else round(before, 6))
    if spreads := tally.spreads():
        spread = spreads[0]
        return [*row, spread.unit, spread.count, spread.least, spread.median, spread.most]
    return row + [None] * 5
