"""Which of the stored curves, paths and cues the report draws."""

from collections.abc import Sequence

import polars as pl

from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.report.chart_layout import Drawing, draw
from acceptance_pipeline.report.charts import cue_charts, curve_charts, drawable, path_charts

RowsByCheck = dict[str, pl.DataFrame]

_MOST_CHECKS = 16


def plots_by_check(
    records: Sequence[CheckRecord],
    curves_of: RowsByCheck,
    paths_of: RowsByCheck,
    cues: pl.DataFrame,
) -> dict[str, list[Drawing]]:
    """For the first records that have any rows. A check's judged curve comes before its paths."""
    cues_of = _by_check(cues)
    with_rows = {*curves_of, *paths_of, *cues_of}
    plotted = [record for record in records if record.id in with_rows]
    plots = {}
    for record in plotted[:_MOST_CHECKS]:
        charts = curve_charts(record, curves_of[record.id]) if record.id in curves_of else []
        if record.id in paths_of:
            charts += path_charts(record, paths_of[record.id])
        if record.id in cues_of:
            charts += cue_charts(record, cues_of[record.id])
        plots[record.id] = [draw(chart) for chart in charts]
    return plots


def rows_by_check(rows: pl.DataFrame) -> RowsByCheck:
    return _by_check(rows if rows.is_empty() else drawable(rows))


def _by_check(rows: pl.DataFrame) -> RowsByCheck:
    parts = {} if rows.is_empty() else rows.partition_by("check", as_dict=True)
    return {str(check): part for (check,), part in parts.items()}
