"""What an audit found: the format of `acceptance audit --json`."""

from pydantic import computed_field

from acceptance_pipeline.authoring.audit.controls import Kind
from acceptance_pipeline.authoring.specimen import Entry
from acceptance_pipeline.contract.result import Stored, Verdict


class Trial(Stored):
    """One altered copy. `refused_by` holds the gating checks that it did not pass."""

    name: str
    kind: Kind
    verdict: Verdict
    as_expected: bool
    subject: str | None
    change: str
    refused_by: tuple[str, ...]
    reason: str | None


class Suggestion(Stored):
    """A check to add, or to put in the place of the check `replaces`.

    `closes` names the controls on which it was tried, with success.
    """

    check: Entry
    closes: tuple[str, ...]
    replaces: str | None = None


class AuditReport(Stored):
    """`packs` is the new value of that field, for a contract that has it and needs it changed."""

    name: str
    controls: tuple[Trial, ...]
    suggestions: tuple[Suggestion, ...]
    packs: dict[str, dict[str, str]] | None
    notes: tuple[str, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def holes(self) -> int:
        return sum(not trial.as_expected for trial in self.controls)
