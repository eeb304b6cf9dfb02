"""Writes the readable files of an evidence folder."""

from acceptance_pipeline.report.junit import junit_xml
from acceptance_pipeline.report.overview import Overview
from acceptance_pipeline.report.report_page import report_html
from acceptance_pipeline.report.spreadsheet import csv_text
from acceptance_pipeline.report.summary import summary_md
from acceptance_pipeline.store.evidence import Evidence
from acceptance_pipeline.store.frames import checks_frame


def write_reports(evidence: Evidence) -> None:
    """Add the four files to a folder that already holds the request, the result and the tables."""
    overview = Overview(evidence.result)
    checks = checks_frame(evidence.result)
    for name, text in (
        ("report.html", report_html(evidence, overview)),
        ("summary.md", summary_md(overview)),
        ("junit.xml", junit_xml(overview)),
        ("checks.csv", csv_text(checks.columns, checks.iter_rows())),
    ):
        (evidence.folder / name).write_bytes(text.encode())
