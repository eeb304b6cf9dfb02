"""The JSON files that come with a film, and whose word each one is."""

from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.documents import read_document, validate
from acceptance_pipeline.contract.errors import (
    AcceptanceError,
    ContractError,
    ErrorType,
    MissingEvidenceError,
)

Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    """The part of a side file that one check reads. Real files carry many other keys."""

    model_config = ConfigDict(extra="ignore", frozen=True, defer_build=True)


@dataclass(frozen=True)
class SideFile:
    name: str
    data: Any
    error_type: ErrorType

    @property
    def is_owners(self) -> bool:
        return self.error_type is ContractError

    def read(self, model: type[Model]) -> Model:
        return validate(model, self.data, self.name, self.error_type)

    def error(self, problem: str) -> AcceptanceError:
        return self.error_type("invalid_field", f"{self.name}: {problem}")

    def caveat(self, what: str) -> str:
        """A sentence for `does_not_prove`, if the producer wrote this file."""
        return "" if self.is_owners else f" The producer chose {what}, in {self.name}."


def agreed_file(context: CheckContext, name: str) -> SideFile:
    """The file beside the contract, or else the delivered one."""
    if name not in context.contract_files:
        return producers_file(context, name)
    error_type = MissingEvidenceError if context.contract_source == "delivery" else ContractError
    data = read_document(context.owner_file(name), context.limits.max_table_bytes, error_type)
    return SideFile(name, data, error_type)


def producers_file(context: CheckContext, name: str) -> SideFile:
    path = context.delivered_file(name)
    data = read_document(path, context.limits.max_table_bytes, MissingEvidenceError)
    return SideFile(name, data, MissingEvidenceError)
