"""`settings.yaml` in the home folder. `docs/settings.md` lists the settings."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SecretStr, field_validator

from acceptance_pipeline.contract.documents import read_document, validate
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.limits import MIB, Limits
from acceptance_pipeline.contract.parameters import Parameters
from acceptance_pipeline.contract.result import ACCEPTED_WITH_WAIVER, Verdict
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.contract.typed_table import name_key

STALLED = "STALLED"
_OCCASIONS = (*Verdict, ACCEPTED_WITH_WAIVER, STALLED)


def _several(value: Any) -> tuple[Any, ...]:
    """One is typed without brackets as often as with them, and none as nothing at all."""
    if isinstance(value, list | tuple):
        return tuple(value)
    return () if value is None else (value,)


def _addresses(value: Any) -> list[Any]:
    return [{"url": each} if isinstance(each, str) else each for each in _several(value)]


class Recipient(Parameters):
    """An Apprise address. With no `only` it hears of everything, and with no `lanes`, of all."""

    url: SecretStr
    only: Annotated[tuple[str, ...], BeforeValidator(_several)] = ()
    lanes: Annotated[tuple[str, ...], BeforeValidator(_several)] = ()

    @field_validator("only")
    @classmethod
    def _are_occasions(cls, only: tuple[str, ...]) -> tuple[str, ...]:
        for word in only:
            if word.upper() not in _OCCASIONS:
                hint = suggestion(word, _OCCASIONS) or f" There are {', '.join(_OCCASIONS)}."
                raise ValueError(f"{word} is no verdict.{hint}")
        return tuple(word.upper() for word in only)

    def wants(self, occasion: str, lane: str | None) -> bool:
        in_lane = lane is None or not self.lanes or name_key(lane) in map(name_key, self.lanes)
        return in_lane and (not self.only or occasion in self.only)


class Cluster(Parameters):
    broker_url: str = Field(pattern=r"^rediss?://")
    database_url: str = Field(pattern=r"^postgres(ql)?(\+psycopg2)?://")


class Settings(Parameters):
    settle_s: float = Field(
        default=10,
        ge=0,
        description="Seconds that a delivery or a contract must stand unchanged before it is taken",
    )
    require_contract: bool = Field(
        default=False,
        description="If true, a lane with no contract waits. If false, the default rules judge it",
    )
    notify: Annotated[list[Recipient], BeforeValidator(_addresses)] = Field(
        default=[], description="Whom to [tell](operations.md#being-told) of verdicts and stalls"
    )
    allow_packs: tuple[str, ...] = Field(
        default=(), description="The packs of checks from other packages that contracts may use"
    )
    parallel_runs: int = Field(
        default=2,
        gt=0,
        description="How many runs go at once. In a cluster, make it the number of workers",
    )
    batch_from: int = Field(
        default=4,
        gt=1,
        description="When this many deliveries wait, they share runs, which is much faster",
    )
    batch_size: int = Field(
        default=100, gt=0, le=1000, description="The most deliveries that share one run"
    )
    batch_workers: int | None = Field(
        default=None,
        gt=0,
        description="Processes that measure in one batch. By default one a core, and at least two",
    )
    max_launches: int = Field(
        default=3,
        gt=0,
        description="After this many of its runs have died, a delivery gets `EVALUATION_ERROR`",
    )
    retry_after_s: float = Field(
        default=30,
        ge=0,
        description="Seconds before a terminated run's work, or an unsent message, is tried again",
    )
    stall_s: float = Field(
        default=90, ge=10, description="Seconds without a tick before `up` restarts Dagster"
    )
    tick_copy_bytes: int = Field(
        default=256 * MIB,
        gt=0,
        description="The most that one tick copies. A larger delivery is copied by a run",
    )
    limits: Limits = Field(default=Limits(), description="Any of the limits")
    cluster: Cluster | None = Field(
        default=None,
        description="The addresses for [several machines](operations.md#more-than-one-machine)",
    )

    @property
    def workers_per_batch(self) -> int:
        # At least two, so that one hanging delivery does not stall the rest.
        return self.batch_workers or max(2, os.cpu_count() or 1)


def read_settings(path: Path, flags: Mapping[str, Any] | None = None) -> Settings:
    """`flags` are a command's, and hold over the file."""
    try:
        data = read_document(path, Limits().max_table_bytes, UsageError) if path.exists() else None
        if not isinstance(data, dict | None):
            raise UsageError("invalid_field", f"{path.name} must hold a mapping of settings.")
        return validate(Settings, {**(data or {}), **(flags or {})}, path.name, UsageError)
    except UsageError as error:
        # The message may quote an address, and with it a password.
        raise UsageError(error.code, re.sub(r"://\S+", "://…", error.reason)) from None
