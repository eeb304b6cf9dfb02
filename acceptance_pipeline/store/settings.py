"""`settings.yaml` in the home folder. `docs/settings.md` lists the settings."""

import json
import os
from pathlib import Path
from typing import Any

from pydantic import Field

from acceptance_pipeline.contract.documents import read_document, validate
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.limits import MIB, Limits
from acceptance_pipeline.contract.parameters import Parameters

# Carries a command's flags to the Dagster processes that it starts.
_OVERRIDES = "ACCEPTANCE_SETTINGS_JSON"


class Cluster(Parameters):
    broker_url: str = Field(pattern=r"^rediss?://")
    database_url: str = Field(pattern=r"^postgres(ql)?(\+psycopg2)?://")


class Settings(Parameters):
    settle_s: float = Field(
        default=10, ge=0, description="Seconds for which a delivery or contract must not change"
    )
    allow_packs: tuple[str, ...] = Field(default=(), description="Third-party packs to load")
    parallel_runs: int = Field(
        default=2, gt=0, description="Dagster runs at a time; in a cluster, one for each worker"
    )
    batch_from: int = Field(
        default=4, gt=1, description="This many waiting deliveries, or more, go in batches"
    )
    batch_size: int = Field(default=100, gt=0, le=1000, description="Deliveries in one batch")
    batch_workers: int | None = Field(
        default=None, gt=0, description="Worker processes of one batch; unset, one for each core"
    )
    max_launches: int = Field(
        default=3, gt=0, description="Lost runs before a delivery gets EVALUATION_ERROR"
    )
    tick_copy_bytes: int = Field(
        default=256 * MIB, gt=0, description="What the sensor copies itself; more takes a run"
    )
    limits: Limits = Field(default=Limits(), description="Any of the limits")
    cluster: Cluster | None = Field(default=None, description="`broker_url` and `database_url`")

    @property
    def workers_per_batch(self) -> int:
        # At least two, so that one hanging delivery does not stall the rest.
        return self.batch_workers or max(2, os.cpu_count() or 1)


def read_settings(path: Path) -> Settings:
    data = read_document(path, Limits().max_table_bytes, UsageError) if path.exists() else None
    if not isinstance(data, dict | None):
        raise UsageError("invalid_field", f"{path.name} must hold a mapping of settings.")
    overrides = json.loads(os.environ.get(_OVERRIDES, "{}"))
    return validate(Settings, {**(data or {}), **overrides}, path.name, UsageError)


def override_settings(**values: Any) -> None:
    """For this process and those that it starts. A value of None leaves the setting alone."""
    given = {name: value for name, value in values.items() if value is not None}
    os.environ[_OVERRIDES] = json.dumps(given)
