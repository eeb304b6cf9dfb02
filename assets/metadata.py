"""What Dagster shows of one stage of one evaluation, whether an asset or a batch made it."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg

from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.contract.tables import TABLES, Table
from acceptance_pipeline.evaluation.engine import Evaluation
from acceptance_pipeline.lanes.attempts import Conclusion
from acceptance_pipeline.store.home import Home

_MOST_IMAGE_BYTES = 300_000
_MOST_PLOTTED_MEASURES = 20


@dataclass(frozen=True)
class AssetView:
    """A materialization, and the result of the asset's check."""

    data_version: str
    metadata: dict[str, Any]
    passed: bool
    reason: str

    @property
    def check_metadata(self) -> dict[str, Any]:
        """Not the check's description, where a producer's words would be read as Markdown."""
        return {"reason": self.reason}


def tables_of(stage: Stage) -> list[Table]:
    return [table for table in TABLES.values() if table.stage is stage]


def column_schema(table: Table) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, kind) for name, kind in table.columns.items()])


def stage_view(evaluation: Evaluation, stage: Stage) -> AssetView:
    output = evaluation.output(stage)
    summary = output.summary
    tables = tables_of(stage)
    metadata = {"status": output.state, **_checks(summary.records)}
    metadata["dagster/row_count"] = summary.row_counts.get(tables[0].name, 0) if tables else 0
    for table, count in summary.row_counts.items():
        metadata[f"rows/{table}"] = count
    if output.folder and output.folder.exists():
        metadata["tables"] = dg.MetadataValue.path(output.folder / "tables")
        metadata.update(_pictures(output.folder, summary.records))
    advisory = {check.id for check in evaluation.request.plan.checks if not check.required}
    faults = [
        each for each in summary.records if each.stands_in_the_way and each.id not in advisory
    ]
    if output.state == "blocked" and not faults:
        return AssetView(summary.digest, metadata, False, "The delivery was not admitted.")
    fine = "The contract asks nothing here." if output.state == "not_required" else "All passed."
    return AssetView(summary.digest, metadata, not faults, faults[0].reason if faults else fine)


def verdict_view(home: Home, conclusion: Conclusion) -> AssetView:
    answer, evidence = conclusion.answer, conclusion.evidence
    result = evidence.result
    origin = result.runtime.origin
    report = home.report_url(f"evidence/{answer.evaluation}/{answer.attempt}/report.html")
    metadata = {
        "verdict": result.verdict.value,
        "reason": answer.reason,
        "report": dg.MetadataValue.url(report),
        "delivery": f"{origin.lane}/{origin.name}",
        "revision": answer.revision,
        "attempt": answer.attempt,
        "accepted": int(result.accepted),
        **_checks(result.checks),
        **_pictures(evidence.folder, result.checks),
        "dagster/row_count": len(result.checks),
        "evidence": dg.MetadataValue.path(evidence.folder),
    }
    if result.decision:
        metadata["decision"] = result.decision
    if result.waivers:
        metadata["waivers"] = dg.MetadataValue.json([each.model_dump() for each in result.waivers])
    reason = f"{result.outcome}: {answer.reason}"
    return AssetView(digest_of_data(result.reproducible()), metadata, result.accepted, reason)


def _checks(records: Sequence[CheckRecord]) -> dict[str, Any]:
    """The table of checks, and each measure as a number that Dagster plots across deliveries."""
    if not records:
        return {}
    rows = [
        dg.TableRecord(
            {
                "check": record.id,
                "status": "nothing to assess" if record.nothing_to_assess else record.status.value,
                "reason": record.reason,
            }
        )
        for record in records
    ]
    columns = [dg.TableColumn(name, "string") for name in ("check", "status", "reason")]
    metadata: dict[str, Any] = {"checks": dg.MetadataValue.table(rows, dg.TableSchema(columns))}
    measures = [(each.id, each.evidence.measure) for each in records if each.evidence.measure]
    for check_id, measure in measures[:_MOST_PLOTTED_MEASURES]:
        label = f"{check_id} ({measure.unit or 'value'})"
        metadata[label] = float(f"{measure.observed:.9g}")
    return metadata


def _pictures(folder: Path, records: Sequence[CheckRecord]) -> dict[str, Any]:
    from acceptance_pipeline.report.preview import preview_png

    pictures = {}
    if plot := preview_png(folder / "tables", records):
        pictures["plot"] = plot
    for path in sorted(folder.glob("images/*.png")):
        if path.stat().st_size <= _MOST_IMAGE_BYTES:
            pictures[re.sub(r"\W+", " ", path.stem)] = path.read_bytes()
    return {
        name: dg.MetadataValue.md(f"![](data:image/png;base64,{base64.b64encode(png).decode()})")
        for name, png in pictures.items()
    }
