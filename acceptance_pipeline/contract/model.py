"""A contract as the owner writes it: the short form, of which check-3d's v2 is a strict case."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from acceptance_pipeline.contract.documents import validate
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.parameters import DistinctNames, Parameters, RelativeFile
from acceptance_pipeline.contract.spelling import ID_PATTERN

Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=ID_PATTERN)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Globs = Text | tuple[Text, ...]

MOST_CHECKS = 256
MOST_REQUIREMENTS = 1024
SELECTABLE = ("path", "body", "joint", "a", "b", "root", "ground", "subject", "camera")
_V2_FIELDS = (
    "id",
    "intended_use",
    "profile",
    "artifact_format",
    "allowed_dependencies",
    "evidence_sources",
    "packs",
    "checks",
)


class Selector(Parameters):
    """Stands for a prim path in the parameters that `SELECTABLE` names."""

    select: Literal[
        "default_prim", "rigid_bodies", "root_bodies", "moving_bodies", "joints", "bones", "prims"
    ]
    match: Globs = "*"
    exclude: Globs = ()


class When(Parameters):
    name: Globs


class SpecificationSource(Parameters):
    provided_by: Literal["human", "application", "agent", "preset", "unrecorded"]
    reference: Text


class CheckEntry(Parameters):
    id: Name | None = None
    pack: Text
    check: Text
    required: bool | None = None
    parameters: dict[str, Any] | None = None
    after: DistinctNames = ()
    when: When | None = None
    specification_source: SpecificationSource | None = None

    @property
    def check_id(self) -> str:
        return self.id or f"{self.pack}.{self.check}"


class Requirement(Parameters):
    """One sentence of the brief, and what settles it: checks, a person's review, or both."""

    id: Name
    text: Text
    checks: DistinctNames = ()
    review: bool = False


class ProfileLabel(Parameters):
    id: Name
    version: Text


class PackPin(Parameters):
    version: Text
    sha256: str | None = None


class ReportContext(Parameters):
    scene_name: Text | None = None


class Contract(Parameters):
    schema_version: Literal["2.0"] | None = None
    id: Text | None = None
    intended_use: Text | None = None
    profile: ProfileLabel | None = None
    artifact_format: Literal["usd-local-v1"] | None = None
    allowed_dependencies: tuple[RelativeFile, ...] | None = None
    evidence_sources: tuple[RelativeFile, ...] = ()
    packs: dict[Name, PackPin] | None = None
    checks: tuple[CheckEntry, ...] = Field(default=(), max_length=MOST_CHECKS)
    report_context: ReportContext | None = None
    include: DistinctNames = ()
    override: dict[Text, dict[str, Any]] = {}
    variants: Literal["all"] | None = None
    requirements: tuple[Requirement, ...] = Field(default=(), max_length=MOST_REQUIREMENTS)
    advisory: tuple[Text, ...] = ()
    candidate: RelativeFile | None = None
    table: RelativeFile | None = None
    use_delivered_contract: bool = False

    @model_validator(mode="after")
    def _complete_for_its_form(self) -> Self:
        if self.use_delivered_contract and self.model_fields_set != {"use_delivered_contract"}:
            raise ValueError("use_delivered_contract cannot be combined with other fields")
        if self.schema_version is None:
            return self
        absent = [field for field in _V2_FIELDS if field not in self.model_fields_set]
        for index, entry in enumerate(self.checks):
            unset = {"id", "required", "parameters"} - entry.model_fields_set
            absent += [f"checks[{index}].{field}" for field in sorted(unset)]
        if absent:
            raise ValueError(
                f"{absent[0]} is missing. Add it, or drop schema_version to use the short form"
            )
        used = {entry.pack for entry in self.checks}
        for pack in sorted(used ^ set(self.packs or {})):
            raise ValueError(f"packs must list exactly the packs that checks uses: see {pack}")
        return self


def contract_from(data: Any, name: str) -> Contract:
    if not isinstance(data, dict):
        raise ContractError("contract_invalid", f"{name} must hold a mapping with a list, checks.")
    version = data.get("schema_version", "2.0")
    if version != "2.0":
        raise ContractError(
            "not_supported",
            f"{name}: schema_version {version!r:.40} is not supported; nor is any v1 contract. "
            'Use "2.0", in quotes, or drop schema_version to use the short form. '
            "The check scene.changes/only compares an edit with its baseline.",
        )
    return validate(Contract, data, name)
