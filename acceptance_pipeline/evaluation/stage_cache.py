"""A stage's output, kept under the digest of all that it depends on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from acceptance_pipeline.checking.rows import Rows
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.result import CheckRecord, Stored
from acceptance_pipeline.evaluation.long_tables import write_rows
from acceptance_pipeline.intake.admission import Admission
from acceptance_pipeline.store.manifest import damage_in, read_manifest, seal
from acceptance_pipeline.store.store import Store

_SUMMARY = "stage.json"
DERIVED = "derived"


class StageSummary(Stored):
    """`snapshot` and `checker_sha256` tell `prune` whether the stage can still be of use."""

    stage: Stage
    digest: str
    records: tuple[CheckRecord, ...] = ()
    row_counts: dict[str, int] = {}
    admission: Admission | None = None
    snapshot: str | None = None
    checker_sha256: str | None = None

    @property
    def has_error(self) -> bool:
        return any(record.status is Status.ERROR for record in self.records)


@dataclass(frozen=True)
class StageOutput:
    """`state` says how it came about. A stage that did no work has no `folder`."""

    summary: StageSummary
    state: Literal["measured", "cached", "not_required", "blocked"]
    folder: Path | None = None

    def files(self) -> dict[str, Path]:
        """Tables and attachments, by their paths in the evidence. A derived scene is neither."""
        if self.folder is None:
            return {}
        names = read_manifest(self.folder).files
        kept_back = (_SUMMARY, DERIVED)
        return {name: self.folder / name for name in names if name.split("/")[0] not in kept_back}


def cached_output(store: Store, digest: str) -> StageOutput | None:
    """What was altered is set aside, never served."""
    folder = store.stages / digest
    if not folder.exists():
        return None
    if not damage_in(folder):
        summary = StageSummary.model_validate_json((folder / _SUMMARY).read_bytes())
        if summary.digest == digest:
            return StageOutput(summary, "cached", folder)
    store.quarantine(folder)
    return None


def write_output(
    folder: Path, summary: StageSummary, rows: Iterable[Rows], attachments: Mapping[str, bytes]
) -> StageSummary:
    """Fill and seal a folder. Returns the summary as a later reader will find it."""
    row_counts = {}
    for table, parts in _by_table(rows).items():
        (folder / "tables").mkdir(exist_ok=True)
        row_counts[table] = write_rows(table, parts, folder / "tables" / f"{table}.parquet")
    for path, content in attachments.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    text = summary.model_copy(update={"row_counts": row_counts}).model_dump_json()
    (folder / _SUMMARY).write_text(text, encoding="utf-8")
    seal(folder)
    return StageSummary.model_validate_json(text)


def _by_table(rows: Iterable[Rows]) -> dict[str, list[Rows]]:
    parts = defaultdict(list)
    seen = set()
    for group in rows:
        if not group.key or (group.table, group.key) not in seen:
            seen.add((group.table, group.key))
            parts[group.table].append(group)
    return parts
