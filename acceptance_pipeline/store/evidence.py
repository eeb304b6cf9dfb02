"""The folder that an evaluation leaves."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.result import Result, Verdict
from acceptance_pipeline.store.manifest import damage_in
from acceptance_pipeline.store.request import Request

if TYPE_CHECKING:
    import polars as pl

RESULT = "result.json"
REQUEST = "request.json"
CONTRACT_FILES = "contract-files"


@dataclass(frozen=True)
class Evidence:
    folder: Path

    @cached_property
    def result(self) -> Result:
        try:
            return Result.model_validate_json((self.folder / RESULT).read_bytes())
        except (OSError, ValidationError) as error:
            reason = f"{self.folder} is not an evidence folder: it has no readable {RESULT}."
            raise UsageError("evidence_unreadable", reason) from error

    @cached_property
    def request(self) -> Request:
        """What was asked, with each check's parameters."""
        return Request.model_validate_json((self.folder / REQUEST).read_bytes())

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def table(self, name: str) -> "pl.DataFrame":
        """One of `contract.tables`, empty if this evaluation has no such rows."""
        import polars as pl

        from acceptance_pipeline.store.frames import frame_of

        path = self.folder / "tables" / f"{name}.parquet"
        if not path.exists():
            return frame_of(name)
        with path.open("rb") as file:
            return pl.read_parquet(file)

    def damage(self) -> list[str]:
        """How the folder differs from its manifest. Empty if it is whole."""
        return damage_in(self.folder)

    def require_whole(self) -> None:
        if damage := self.damage():
            reason = f"{self.folder} is not whole evidence: {damage[0]}."
            raise UsageError("evidence_altered", reason)
