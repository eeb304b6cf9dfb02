"""What an audit found: the format of `acceptance audit --json`."""

from pydantic import computed_field

from acceptance_pipeline.authoring.audit.control import Kind
from acceptance_pipeline.authoring.specimen import Entry
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.contract.result import Stored, Verdict

_MOST_NAMED = 12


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
    """`packs` and `variants` are new values for those fields of the contract, if it needs them.

    `untouched` names what moves or is drawn that no control altered: the audit says nothing of it.
    """

    name: str
    controls: tuple[Trial, ...]
    suggestions: tuple[Suggestion, ...]
    packs: dict[str, dict[str, str]] | None
    variants: str | None = None
    untouched: tuple[str, ...] = ()
    notes: tuple[str, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def holes(self) -> int:
        return sum(not trial.as_expected for trial in self.controls)

    def conclusion(self) -> str:
        controls = counted(len(self.controls), "control")
        if not self.untouched:
            return f"{counted(self.holes, 'hole') if self.holes else 'No hole'} in {controls}."
        found = f"{counted(self.holes, 'hole')} in" if self.holes else "The contract passed"
        return (
            f"{found} {controls}. No control touched {listed(self.untouched, _MOST_NAMED)}, "
            "so the audit says nothing of that."
        )
