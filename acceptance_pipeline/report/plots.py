"""Which of the stored curves and paths the report draws."""

from collections.abc import Sequence

import polars as pl

from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.report.charts import curve_charts, drawable, path_charts
from acceptance_pipeline.report.drawing import Drawing, draw

RowsByCheck = dict[str, pl.DataFrame]

_MOST_CHECKS = 16


def plots_by_check(
    records: Sequence[CheckRecord], curves_of: RowsByCheck, paths_of: RowsByCheck
) -> dict[str, list[Drawing]]:
    """For the first records that have any rows. A check's judged curve comes before its paths."""
    plotted = [record for record in records if record.id in curves_of or record.id in paths_of]
    plots = {}
    for record in plotted[:_MOST_CHECKS]:
        charts = curve_charts(record, curves_of[record.id]) if record.id in curves_of else []
        if record.id in paths_of:
            charts += path_charts(record, paths_of[record.id])
        plots[record.id] = [draw(chart) for chart in charts]
    return plots


def rows_by_check(rows: pl.DataFrame) -> RowsByCheck:
    if rows.is_empty():
        return {}
    parts = drawable(rows).partition_by("check", as_dict=True)
    return {str(check): part for (check,), part in parts.items()}
