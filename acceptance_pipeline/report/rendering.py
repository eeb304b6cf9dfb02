"""Writes the readable files of an evidence folder."""

from html import escape

from acceptance_pipeline.store.evidence import Evidence


def write_reports(evidence: Evidence) -> None:
    """Add `report.html` to a folder that already holds the result and the tables."""
    result = evidence.result
    rows = "".join(
        f"<li>{record.status} {escape(record.id)}: {escape(record.reason)}</li>"
        for record in result.checks
    )
    page = f"<!doctype html><meta charset=utf-8><h1>{result.verdict}</h1><ul>{rows}</ul>"
    evidence.report.write_text(page, encoding="utf-8")
