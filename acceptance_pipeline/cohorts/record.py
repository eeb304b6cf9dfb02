"""A study's run folders, and `run.json`, which says what one run covered."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from acceptance_pipeline.cohorts.definition import Study
from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home

RECORD = "run.json"
RESULTS = "results.parquet"
SUMMARY = "summary.csv"
REPORT = "report.html"
ASSETS = "assets.html"
_FOLDER_NAME = "%Y-%m-%dT%H-%M-%S.%fZ"


class FrozenMember(Stored):
    name: str
    revision: int | None
    sha256: str


class PassCount(Stored):
    """A tally's key and rate, for the next run to compare with."""

    contract: str
    point: dict[str, str]
    check: str
    group: dict[str, str | None] | None
    passed: int
    total: int


class RunRecord(Stored):
    """`contracts` holds each file's SHA-256, and None for `own`."""

    study: str
    started_at_utc: str
    contracts: dict[str, str | None]
    swept: tuple[str, ...]
    members: tuple[FrozenMember, ...]
    pass_counts: tuple[PassCount, ...]
    stages_run: int
    notes: tuple[str, ...]


def run_folder(study: Study, started: datetime) -> Path:
    return study.runs / started.strftime(_FOLDER_NAME)


def last_run(study: Study) -> datetime | None:
    """When the newest whole run started."""
    for name in reversed(visible_names(study.runs)):
        with suppress(ValueError):
            return datetime.strptime(name, _FOLDER_NAME).replace(tzinfo=UTC)
    return None


def snapshots_in_studies(home: Home) -> set[str]:
    """Those that each study's last run took from a folder. Its next run will want them."""
    snapshots: set[str] = set()
    for runs in home.studies.glob("*/runs"):
        for path in sorted(runs.glob(f"[!.]*/{RECORD}"))[-1:]:
            with suppress(ValidationError):
                members = RunRecord.model_validate_json(path.read_bytes()).members
                snapshots.update(each.sha256 for each in members if each.revision is None)
    return snapshots
