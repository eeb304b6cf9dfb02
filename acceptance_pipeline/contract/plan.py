"""A contract made ready for one delivery: after `include`, `when` and its row of the table."""

from typing import Any

from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.outcome import Action, Outcome, Status
from acceptance_pipeline.contract.result import ContractSource, Stored


class Refusal(Stored):
    """An answer that is known before anything is measured."""

    status: Status
    code: str
    reason: str
    action: Action

    @classmethod
    def of(cls, error: AcceptanceError) -> "Refusal":
        return cls(status=error.status, code=error.code, reason=error.reason, action=error.action)

    def outcome(self) -> Outcome:
        return Outcome(self.status, self.reason, subjects=0, code=self.code, action=self.action)


class PlannedCheck(Stored):
    """`stage` is None for a check with a `refusal`. `files` hashes the files that it names."""

    id: str
    pack: str
    check: str
    required: bool
    parameters: dict[str, Any]
    after: tuple[str, ...] = ()
    stage: Stage | None = None
    files: dict[str, str] = {}
    profile: str | None = None
    specification_source: dict[str, str] | None = None
    refusal: Refusal | None = None


class PlannedRequirement(Stored):
    id: str
    text: str
    checks: tuple[str, ...] = ()
    review: bool = False


class EvidenceTerms(Stored):
    """On what terms a check may read a reference image or a receipt.

    `sources` is None if the contract lists none, and then any file may be read. Where the contract
    `is_producers` own, a reference that the producer chose is no worse than the rest of it.
    """

    sources: tuple[str, ...] | None = None
    is_producers: bool = False


class Plan(Stored):
    """`checks` are in the contract's order. A contract that is invalid has only a `refusal`.

    `warnings` are sentences on what the contract asks and cannot have. A contract
    `is_pinned` if the caller gave its SHA-256, and so relies on it wherever it lies. With
    `exact_times`, as in check-3d, a time within a frame after the end is outside the range.
    """

    source: ContractSource
    sha256: str | None = None
    contract_id: str | None = None
    intended_use: str | None = None
    schema_version: str | None = None
    profile: dict[str, str] | None = None
    report_context: dict[str, str] | None = None
    candidate: str | None = None
    allowed_dependencies: tuple[str, ...] | None = None
    evidence_sources: tuple[str, ...] = ()
    allowed_packs: tuple[str, ...] = ()
    checks: tuple[PlannedCheck, ...] = ()
    skipped: tuple[str, ...] = ()
    all_variants: bool = False
    requirements: tuple[PlannedRequirement, ...] = ()
    warnings: tuple[str, ...] = ()
    refusal: Refusal | None = None
    is_pinned: bool = False
    exact_times: bool = False

    @property
    def evidence_terms(self) -> EvidenceTerms:
        is_listed = bool(self.schema_version or self.evidence_sources)
        is_producers = self.source == "delivery" and not self.is_pinned
        sources = self.evidence_sources if is_listed else None
        return EvidenceTerms(sources=sources, is_producers=is_producers)

    def files(self) -> dict[str, str]:
        """The hash of each file beside the contract that some check reads."""
        return {name: sha256 for check in self.checks for name, sha256 in check.files.items()}

    def waves(self) -> list[list[PlannedCheck]]:
        """Each wave holds the checks whose `after` entries are all in earlier waves, or skipped."""
        waves = []
        waiting = list(self.checks)
        while waiting:
            waiting_ids = {check.id for check in waiting}
            wave = [check for check in waiting if waiting_ids.isdisjoint(check.after)]
            if not wave:
                raise ValueError("after forms a cycle")
            waves.append(wave)
            waiting = [check for check in waiting if not waiting_ids.isdisjoint(check.after)]
        return waves

    def as_contract(self) -> dict[str, Any]:
        """The short-form contract that asks the same of this delivery."""
        fields = {"id", "pack", "check", "required", "parameters", "after", "specification_source"}
        contract = {
            "id": self.contract_id,
            "intended_use": self.intended_use,
            "candidate": self.candidate,
            "allowed_dependencies": self.allowed_dependencies,
            "evidence_sources": self.evidence_sources or None,
            "variants": "all" if self.all_variants else None,
            "requirements": [self._as_asked(each) for each in self.requirements] or None,
            "checks": [
                check.model_dump(mode="json", include=fields, exclude_defaults=True)
                for check in self.checks
            ],
        }
        return {field: value for field, value in contract.items() if value is not None}

    def _as_asked(self, requirement: PlannedRequirement) -> dict[str, Any]:
        checks = [check_id for check_id in requirement.checks if check_id not in self.skipped]
        return {**requirement.model_dump(), "checks": checks}
