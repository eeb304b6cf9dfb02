"""A study as the owner writes it, in `studies/<name>/study.yaml`."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import BeforeValidator, Field, field_validator, model_validator

from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.documents import read_document, validate
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.model import Text
from acceptance_pipeline.contract.parameters import Parameters
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.request import label_of

STUDY_FILE = "study.yaml"
OWN = "own"
SUPPLIED = "supplied"

# One name is typed without brackets as often as with them.
Names = Annotated[
    list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class Membership(Parameters):
    lane: Text | None = None
    folder: Text | None = None
    match: Names = ["*"]
    revisions: Literal["latest", "all"] = "latest"

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.lane is None) == (self.folder is None):
            raise ValueError("give either lane or folder")
        return self


class Definition(Parameters):
    description: Text | None = None
    schedule: Text | None = None
    members: Membership
    labels: Text | None = None
    group_by: Names = []
    contracts: dict[Text, Text] = Field(default={SUPPLIED: OWN}, min_length=1)
    sweep: dict[Text, Annotated[list[Any], Field(min_length=1)]] = {}

    @field_validator("schedule")
    @classmethod
    def _is_cron(cls, schedule: str | None) -> str | None:
        if schedule is None:
            return None
        try:
            if len(schedule.split()) != 5:
                raise CronSimError("it needs five fields: minute, hour, day, month and weekday")
            next(CronSim(schedule, datetime.now(UTC)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"{schedule!r} is no cron time: {str(error) or 'never'}") from error
        return schedule

    @model_validator(mode="after")
    def _own_needs_a_lane(self) -> Self:
        if self.members.folder and OWN in self.contracts.values():
            raise ValueError(
                "contracts: a folder's members have no contract of their own. Name a file, which "
                "may say use_delivered_contract: true"
            )
        return self

    def was_given(self, contract: str) -> bool:
        """Whether the producer saw this contract."""
        return contract == SUPPLIED or self.contracts[contract] == OWN


@dataclass(frozen=True)
class Study:
    folder: Path
    definition: Definition

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def runs(self) -> Path:
        return self.folder / "runs"

    def path(self, typed: str) -> Path:
        path = Path(typed.replace("\\", "/"))
        return self.folder / (path.expanduser() if path.parts[:1] == ("~",) else path)


def broken(name: str, problem: str) -> UsageError:
    return UsageError("study_invalid", f"The study {name} cannot run. {problem}")


def study_names(home: Home) -> list[str]:
    return [name for name in visible_names(home.studies) if (home.studies / name).is_dir()]


def partition_key(name: str) -> str:
    """The name itself, unless Dagster's UI would split or garble it."""
    if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}", name):
        return name
    return label_of(name) + _key_ending(name)


def _key_ending(name: str) -> str:
    """It alone names the study, so keys that began with an earlier label still do."""
    return f".{digest_of_data(name)[:8]}"


def read_study(home: Home, name_or_key: str) -> Study:
    """Raises `UsageError`, which names the study."""
    names = study_names(home)
    name = next(
        (each for each in names if name_or_key == each or name_or_key.endswith(_key_ending(each))),
        None,
    )
    if name is None:
        hint = (
            suggestion(name_or_key, names) or f" Write {home.studies / name_or_key / STUDY_FILE}."
        )
        raise UsageError("study_unknown", f"There is no study {name_or_key}.{hint}")
    folder = home.studies / name
    try:
        most_bytes = home.settings.limits.max_contract_bytes
        data = read_document(folder / STUDY_FILE, most_bytes, UsageError)
        if not isinstance(data, dict):
            raise UsageError("invalid_field", f"{STUDY_FILE} must hold a mapping with members.")
        # A key with nothing after it is a section whose lines were commented out.
        filled = {field: value for field, value in data.items() if value is not None}
        return Study(folder, validate(Definition, filled, STUDY_FILE, UsageError))
    except UsageError as error:
        raise broken(name, error.reason) from error
