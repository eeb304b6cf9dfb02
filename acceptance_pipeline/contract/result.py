"""The format of `result.json`. `docs/evidence.md` describes it."""

from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    field_serializer,
    model_validator,
)

from acceptance_pipeline.contract.conversion import Conversion
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.observations import typed_fields_in
from acceptance_pipeline.contract.outcome import (
    NOT_RUN,
    Action,
    Assumption,
    Measure,
    Picture,
    RunResult,
    Status,
)
from acceptance_pipeline.contract.variants import Variant

ContractSource = Literal["owner", "delivery", "baseline"]
ACCEPTED_WITH_WAIVER = "ACCEPTED_WITH_WAIVER"
_MOST_CHECKS_NAMED = 3


class Verdict(StrEnum):
    ACCEPT = "ACCEPT_FOR_USE"
    REJECT = "REJECT"
    INSUFFICIENT = "INSUFFICIENT_EVIDENCE"
    ERROR = "EVALUATION_ERROR"

    @property
    def exit_code(self) -> int:
        return {Verdict.ACCEPT: 0, Verdict.REJECT: 2, Verdict.INSUFFICIENT: 3}.get(self, 4)


class Stored(BaseModel):
    """The base of what is kept as JSON. Fields that a later release adds are ignored."""

    model_config = ConfigDict(frozen=True, defer_build=True)


def _optional() -> Any:
    """A field that is left out of the JSON unless it has a value."""
    return Field(default=None, exclude_if=lambda value: value is None)


def _optional_rows() -> Any:
    return Field(default=(), exclude_if=lambda rows: not rows)


class CheckEvidence(Stored):
    pack: str
    check: str
    proves: str
    does_not_prove: str
    subjects: int
    measure: Measure | None = _optional()
    code: str | None = _optional()
    action: Action | None = _optional()
    assumptions: tuple[Assumption, ...] = ()
    faults: tuple[Fault, ...] = _optional_rows()
    prims: tuple[str, ...] = _optional_rows()
    runs: tuple[RunResult, ...] = _optional_rows()
    images: tuple[Picture, ...] = _optional_rows()
    vouched: tuple[str, ...] = _optional_rows()
    unchecked: tuple[str, ...] = _optional_rows()
    observations: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _with_typed_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        found = typed_fields_in(given.get("observations"), given.get("pack"))
        return {**given, **{name: rows for name, rows in found.items() if not given.get(name)}}

    @field_serializer("faults", mode="wrap")
    def _without_blanks(self, faults: Any, write: SerializerFunctionWrapHandler) -> Any:
        return [
            {key: value for key, value in fault.items() if value is not None}
            for fault in write(faults)
        ]


class CheckRecord(Stored):
    id: str
    required: bool
    status: Status
    reason: str
    evidence: CheckEvidence
    duration_ms: float = 0

    @property
    def nothing_to_assess(self) -> bool:
        """A rule that passed only because the delivery holds nothing that it reads."""
        return self.status is Status.PASS and self.evidence.subjects == 0

    @property
    def was_run(self) -> bool:
        return self.evidence.code not in NOT_RUN

    @property
    def stands_in_the_way(self) -> bool:
        return self.required and self.status is not Status.PASS


class VariantSet(Stored):
    prim: str
    name: str
    options: tuple[str, ...]
    selected: str | None

    @property
    def unselected(self) -> list[str]:
        return [option for option in self.options if option != self.selected]


class Inventory(Stored):
    """What the composed scene holds. Instance proxies count.

    `variants_judged` are those that `variants: all` judges besides the scene as delivered.
    """

    prims: int = 0
    geometry: int = 0
    animated: int = 0
    rigid_bodies: int = 0
    colliders: int = 0
    joints: int = 0
    up_axis: str = "Y"
    variant_sets: tuple[VariantSet, ...] = _optional_rows()
    variants_judged: tuple[Variant, ...] = _optional_rows()


class Candidate(Stored):
    """The root layer, and the hash of each file that it needs: null for one that is absent."""

    root: str
    files: dict[str, str | None]


class PackIdentity(Stored):
    version: str


class Identity(Stored):
    checker_version: str
    checker_sha256: str
    requested_candidate: str | None
    contract_sha256: str | None
    contract_source: ContractSource
    contract_files: dict[str, str]
    delivery_sha256: str
    report_context: dict[str, str] | None
    runtime_dependencies: dict[str, str]
    candidate: Candidate | None
    baseline: None = None
    packs: dict[str, PackIdentity]
    input_files: dict[str, str]
    missing_files: tuple[str, ...]
    conversion: Conversion | None = _optional()


class AuditRow(Stored):
    id: str
    status: str
    subjects: int


class Audit(Stored):
    rows: tuple[AuditRow, ...]


class Coverage(Stored):
    """`unchecked` says in sentences what the delivery holds that no check read."""

    contract_schema_version: str | None
    profile: dict[str, str] | None
    planned: tuple[str, ...]
    skipped: tuple[str, ...]
    by_pack: dict[str, dict[str, int]]
    checked: tuple[str, ...]
    unchecked: tuple[str, ...]
    inventory: Inventory | None
    audit: Audit


class Origin(Stored):
    """Where the bytes came from. A lone `check` has no lane, revision or attempt."""

    name: str
    evaluation: str
    lane: str | None = None
    revision: int | None = None
    attempt: int | None = None


class Runtime(Stored):
    """All that may differ between two evaluations of the same bytes."""

    origin: Origin
    admission_limits: dict[str, int | float]
    evaluated_at_utc: str
    platform: str
    python: str
    usd: str
    elapsed_ms: float
    execution_mode: str
    approved_entry_points: tuple[str, ...]


class Changes(Stored):
    """Check ids, against the revision before."""

    fixed: tuple[str, ...]
    regressed: tuple[str, ...]
    still_failing: tuple[str, ...]


class Waiver(Stored):
    check: str
    by: str
    reason: str
    at_utc: str


class Signature(Stored):
    """A person's word that one revision meets one requirement."""

    requirement: str
    by: str
    reason: str = ""
    at_utc: str


class RequirementRecord(Stored):
    """One sentence of the brief. With `needs_signature`, its checks alone cannot settle it."""

    id: str
    text: str
    checks: tuple[str, ...]
    review: bool
    status: Status
    reason: str
    needs_signature: bool
    signature: Signature | None = _optional()


class Result(Stored):
    schema_version: str = "1.0"
    checker_version: str
    verdict: Verdict
    decision: str | None = _optional()
    complete: bool
    contract_id: str | None
    intended_use: str | None
    checks: tuple[CheckRecord, ...]
    requirements: tuple[RequirementRecord, ...] = _optional_rows()
    changes: Changes | None = _optional()
    waivers: tuple[Waiver, ...] | None = _optional()
    identity: Identity
    coverage: Coverage
    runtime: Runtime

    def check(self, check_id: str) -> CheckRecord:
        """The record with this id. Raises `KeyError` if there is none."""
        return {record.id: record for record in self.checks}[check_id]

    @property
    def outcome(self) -> str:
        """The decision if there is one, else the verdict."""
        return self.decision or self.verdict.value

    @property
    def accepted(self) -> bool:
        """By measurement, or with the owner's waiver."""
        return self.verdict is Verdict.ACCEPT or self.decision == ACCEPTED_WITH_WAIVER

    def summary(self) -> str:
        """One line on why: the reason of the gravest obstacle, or what passed."""
        if self.identity.contract_source == "baseline" and self.runtime.origin.lane:
            return f"No contract applied, only the default rules. {self._grounds()}"
        return self._grounds()

    def _grounds(self) -> str:
        order = [Status.FAIL, Status.ERROR, Status.UNKNOWN]
        waived = {waiver.check for waiver in self.waivers or ()}

        def rank(record: CheckRecord) -> tuple[bool, bool, int]:
            return record.id in waived, not record.was_run, order.index(record.status)

        if obstacles := [record for record in self.checks if record.stands_in_the_way]:
            return min(obstacles, key=rank).reason
        passes = [each for each in self.checks if each.status is Status.PASS]
        passes = [each for each in passes if not each.nothing_to_assess]
        assessed = [each.id for each in passes if each.required and each.evidence.pack != "core"]
        if len(assessed) > _MOST_CHECKS_NAMED:
            return f"Passed {len(passes)} checks."
        return f"Passed: {', '.join(assessed)}." if assessed else "The rules had nothing to assess."

    def reproducible(self) -> dict[str, Any]:
        """The part that the same bytes and versions give again in any folder."""
        varying: Any = {"runtime": True, "checks": {"__all__": {"duration_ms"}}}
        return self.model_dump(mode="json", exclude=varying)


def utc_now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def verdict_of(records: Iterable[CheckRecord]) -> Verdict:
    """Only required records count. A FAIL outranks a check's ERROR, but not unusable input."""
    obstacles = [record for record in records if record.stands_in_the_way]
    statuses = {record.status for record in obstacles}
    if any(record.id in ("core.input", "core.integrity") for record in obstacles):
        return Verdict.ERROR
    if Status.FAIL in statuses:
        return Verdict.REJECT
    if Status.ERROR in statuses:
        return Verdict.ERROR
    return Verdict.INSUFFICIENT if obstacles else Verdict.ACCEPT
