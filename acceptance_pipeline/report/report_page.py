"""`report.html`: gathers the exhibits of an evaluation, and fills the template."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import polars as pl
from jinja2.utils import htmlsafe_json_dumps

from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.report import phrases
from acceptance_pipeline.report.facts import Facts, facts_of
from acceptance_pipeline.report.findings import findings_by_check
from acceptance_pipeline.report.gallery import Gallery, read_gallery
from acceptance_pipeline.report.overview import Overview
from acceptance_pipeline.report.pages import render
from acceptance_pipeline.report.pictures import pictures_by_check, views_by_check
from acceptance_pipeline.report.plots import plots_by_check, rows_by_check
from acceptance_pipeline.report.readbacks import runs_by_solver, simulated_values
from acceptance_pipeline.report.replay import replay_of, run_words
from acceptance_pipeline.store.evidence import Evidence
from acceptance_pipeline.store.frames import empty_parquet

Exhibit = TypeVar("Exhibit")
_SHOWN_APART = ("images", "solver", "groups", "groups_omitted")


@dataclass
class _Attempts:
    """The verdict is stored only with its report, so an exhibit that breaks is left out.

    The page names each such exhibit.
    """

    failures: list[str] = field(default_factory=list)

    def make(self, name: str, make: Callable[[], Exhibit]) -> Exhibit | None:
        try:
            return make()
        except (Exception, pl.exceptions.PanicException) as error:
            self.failures.append(
                f"The {name.replace('_', ' ')} could not be shown ({type(error).__name__})."
            )
            return None


def report_html(evidence: Evidence, overview: Overview) -> str:
    attempts, ranked = _Attempts(), overview.ranked
    curves = attempts.make("curves", lambda: rows_by_check(_rows(evidence, "curves"))) or {}
    paths = attempts.make("paths", lambda: rows_by_check(_rows(evidence, "paths"))) or {}
    gallery = attempts.make("views", lambda: read_gallery(evidence.folder)) or Gallery()
    exhibits: dict[str, Callable[[], Any]] = {
        "plots": lambda: plots_by_check(ranked, curves, paths, _rows(evidence, "film_cues")),
        "replay": lambda: _as_script(replay_of(evidence, overview, paths)),
        "pictures": lambda: pictures_by_check(evidence.folder, ranked),
        "views": lambda: views_by_check(evidence.folder, gallery),
        "simulated_values": lambda: _simulated_values(evidence),
        "findings": lambda: findings_by_check(_rows(evidence, "rule_findings")),
        "observations": lambda: {record.id: _observations(record) for record in ranked},
        "parameters": lambda: _parameters(evidence),
        "solvers": lambda: runs_by_solver(evidence.folder),
    }
    made = {name: attempts.make(name, make) or {} for name, make in exhibits.items()}
    return render(
        "report.html",
        overview=overview,
        result=overview.result,
        anchors={record.id: f"check-{n}" for n, record in enumerate(overview.result.checks)},
        gallery=gallery,
        left_out=attempts.failures + ([] if made["replay"] else list(gallery.notes)),
        run_words=run_words,
        phrases=phrases,
        **made,
    )


def _rows(evidence: Evidence, table: str) -> pl.DataFrame:
    """Most tables of a small delivery are empty, and opening one costs as much as a plot."""
    path, empty = evidence.folder / "tables" / f"{table}.parquet", empty_parquet(table)
    if not path.exists() or (path.stat().st_size == len(empty) and path.read_bytes() == empty):
        return pl.DataFrame()
    return evidence.table(table)


def _as_script(replay: dict[str, Any] | None) -> str | None:
    return htmlsafe_json_dumps(replay, separators=(",", ":"), allow_nan=False) if replay else None


def _observations(record: CheckRecord) -> Facts:
    """Less those that the page shows in a form of their own."""
    evidence = record.evidence
    values = {
        name: value for name, value in evidence.observations.items() if name not in _SHOWN_APART
    }
    return facts_of(values, evidence.measure.unit if evidence.measure else "")


def _simulated_values(evidence: Evidence) -> dict[str, list[tuple[str, str]]]:
    simulated = [record for record in evidence.result.checks if record.evidence.runs]
    return {record.id: simulated_values(evidence.folder, record) for record in simulated}


def _parameters(evidence: Evidence) -> dict[str, Facts]:
    return {check.id: facts_of(check.parameters) for check in evidence.request.plan.checks}
