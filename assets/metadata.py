"""What Dagster shows of one stage of one evaluation, whether an asset or a batch made it."""

import base64
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import dagster as dg

from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.contract.tables import TABLES, Table
from acceptance_pipeline.evaluation.engine import Evaluation
from acceptance_pipeline.evaluation.stage_cache import StageOutput
from acceptance_pipeline.lanes.attempts import Conclusion
from acceptance_pipeline.lanes.contracts import lane_contract
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.request import Request

_MOST_IMAGE_BYTES = 300_000
_MOST_PLOTTED_MEASURES = 20


@dataclass(frozen=True)
class AssetView:
    """A materialization, and the result of the asset's check."""

    stage: Stage
    delivery: str
    report_url: str
    data_version: str
    details: dict[str, Any]
    passed: bool
    reason: str

    @property
    def metadata(self) -> dict[str, Any]:
        return {**self._owner, **self.details}

    @property
    def check_metadata(self) -> dict[str, Any]:
        """Not the check's description, where a producer's words would be read as Markdown."""
        return {**self._owner, "stage": self.stage.value, "reason": self.reason}

    @property
    def _owner(self) -> dict[str, Any]:
        return {"delivery": self.delivery, "report": dg.MetadataValue.url(self.report_url)}


def tables_of(stage: Stage) -> list[Table]:
    return [table for table in TABLES.values() if table.stage is stage]


def column_schema(table: Table) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, kind) for name, kind in table.columns.items()])


def stage_view(home: Home, evaluation: Evaluation, stage: Stage) -> AssetView:
    output = evaluation.output(stage)
    summary = output.summary
    tables = tables_of(stage)
    metadata = {"status": output.state, **_checks(summary.records)}
    metadata["dagster/row_count"] = summary.row_counts.get(tables[0].name, 0) if tables else 0
    for table, count in summary.row_counts.items():
        metadata[f"rows/{table}"] = count
    if output.folder and output.folder.exists():
        metadata["tables"] = dg.MetadataValue.path(output.folder / "tables")
        # Those of a stage that passed are left to the verdict, which shows them all.
        if any(record.stands_in_the_way for record in summary.records):
            metadata.update(_pictures(output.folder, summary.records))
    request = evaluation.request
    lane = request.lane or ""
    # No attempt has a number yet, so this leads to the page that lists them.
    page = home.report_url(f"deliveries/{quote(lane, safe='')}/{quote(request.name, safe='')}")
    fault = _contract_fault(home, request) or _stage_fault(request.plan, output)
    fine = "The contract asks nothing here." if output.state == "not_required" else "All passed."
    return AssetView(
        stage=stage,
        delivery=f"{lane}/{request.name}",
        report_url=page,
        data_version=summary.digest,
        details=metadata,
        passed=fault is None,
        reason=fault or fine,
    )


def _stage_fault(plan: Plan, output: StageOutput) -> str | None:
    advisory = {check.id for check in plan.checks if not check.required}
    for record in output.summary.records:
        if record.stands_in_the_way and record.id not in advisory:
            return f"{record.id}: {record.reason}"
    return "The delivery was not admitted." if output.state == "blocked" else None


def _contract_fault(home: Home, request: Request) -> str | None:
    """A check that could not be planned has no stage, so no stage can say that all is well."""
    plan = request.plan
    refusals = [plan.refusal, *(check.refusal for check in plan.checks if check.required)]
    refusal = next(filter(None, refusals), None)
    if refusal is None:
        return None
    name = "The delivery's own contract" if plan.source == "delivery" else "The lane's contract"
    with suppress(ContractError):
        if plan.source == "owner" and (path := lane_contract(home, request.lane or "")):
            name = f"contracts/{path.name}"
    return f"{name} cannot be applied in full: {refusal.reason}"


def verdict_view(home: Home, conclusion: Conclusion) -> AssetView:
    answer, evidence = conclusion.answer, conclusion.evidence
    result = evidence.result
    origin = result.runtime.origin
    report = home.report_url(answer.report_route)
    metadata = {
        "verdict": result.verdict.value,
        "reason": answer.reason,
        "revision": answer.revision,
        "attempt": answer.attempt,
        "accepted": result.accepted,
        **_checks(result.checks),
        **_pictures(evidence.folder, result.checks),
        "dagster/row_count": len(result.checks),
        "evidence": dg.MetadataValue.path(evidence.folder),
    }
    if result.decision:
        metadata["decision"] = result.decision
    if result.waivers:
        metadata["waivers"] = dg.MetadataValue.json([each.model_dump() for each in result.waivers])
    if signatures := [row.signature.model_dump() for row in result.requirements if row.signature]:
        metadata["signatures"] = dg.MetadataValue.json(signatures)
    fault = None if result.accepted else _contract_fault(home, evidence.request)
    return AssetView(
        stage=Stage.VERDICT,
        delivery=f"{origin.lane}/{origin.name}",
        report_url=report,
        data_version=digest_of_data(result.reproducible()),
        details=metadata,
        passed=result.accepted,
        reason=f"{result.outcome}: {fault or answer.reason}",
    )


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
