"""Assembles the evidence folder from a result and the stages' files."""

import json
import shutil
from collections import defaultdict
from pathlib import Path

import polars as pl

from acceptance_pipeline.contract.result import Result
from acceptance_pipeline.contract.tables import TABLES
from acceptance_pipeline.evaluation.engine import Evaluation
from acceptance_pipeline.evaluation.illustrations import add_illustrations
from acceptance_pipeline.evaluation.revision import EARLIER_FAILURES, Failure, Failures
from acceptance_pipeline.report.readable_files import write_reports
from acceptance_pipeline.store.evidence import CONTRACT_FILES, REQUEST, RESULT, Evidence
from acceptance_pipeline.store.frames import checks_frame, empty_parquet, write_table
from acceptance_pipeline.store.manifest import seal


def write_evidence(
    evaluation: Evaluation, result: Result, draft: Path, failures: tuple[Failure, ...] = ()
) -> None:
    """Fill and seal an empty folder, which the caller then moves into place."""
    request = evaluation.request
    contract = json.dumps(request.plan.as_contract(), indent=2, ensure_ascii=False)
    for name, text in (
        (RESULT, result.model_dump_json(indent=2)),
        (REQUEST, request.model_dump_json(indent=2)),
        ("contract.json", contract),
    ):
        (draft / name).write_text(text + "\n", encoding="utf-8")
    if failures:
        (draft / EARLIER_FAILURES).write_bytes(
            Failures(failures=failures).model_dump_json().encode()
        )
    if request.plan.files() and not evaluation.contract_files.damage():
        shutil.copytree(evaluation.contract_files.files, draft / CONTRACT_FILES)
    (draft / "tables").mkdir()
    _gather_stage_files(evaluation, draft)
    write_table(checks_frame(result), draft / "tables" / "checks.parquet")
    for table in TABLES.values():
        path = draft / "tables" / f"{table.name}.parquet"
        if table.stage and not path.exists():
            path.write_bytes(empty_parquet(table.name))
    add_illustrations(evaluation, result, draft)
    write_reports(Evidence(draft))
    seal(draft)


def _gather_stage_files(evaluation: Evaluation, draft: Path) -> None:
    sources = defaultdict(list)
    for output in evaluation.outputs_so_far():
        for name, path in output.files().items():
            sources[name].append(path)
    for name, paths in sources.items():
        target = draft / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if len(paths) > 1 and name.endswith(".parquet"):
            pl.concat(pl.read_parquet(path, glob=False) for path in paths).write_parquet(target)
        else:
            shutil.copyfile(paths[0], target)
