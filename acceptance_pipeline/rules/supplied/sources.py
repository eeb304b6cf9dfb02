"""Finds the files that a check judges by, and says whether the owner stands behind each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.digests import digest_of_file
from acceptance_pipeline.contract.errors import ContractError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Action, Assumption, Outcome, Status, unknown
from acceptance_pipeline.intake.admission import as_delivered


@dataclass(frozen=True)
class ReferenceImage:
    """It `is_vouched` for if it lies beside the owner's contract, or the parameter `pin` holds."""

    name: str
    path: Path
    pin: str
    is_vouched: bool


def require_listed(context: CheckContext, name: str) -> None:
    sources = context.evidence_terms.sources
    if sources is not None and not as_delivered(name, sources):
        reason = f"{name} is not in the contract's evidence_sources. List it there."
        raise ContractError("evidence_unlisted", reason)


def find_reference(
    context: CheckContext, name: str, sha256: str | None, pin: str
) -> ReferenceImage:
    """The file beside the owner's contract, or else the delivered one."""
    require_listed(context, name)
    # A delivered contract names files from the top of the delivery, wherever it lies itself.
    is_owners = context.contract_source == "owner" and name in context.contract_files
    if not (is_owners or as_delivered(name, context.admission.files)):
        reason = f"{name} is neither beside the contract nor in the delivery. Supply it."
        raise MissingEvidenceError("file_absent", reason)
    path = context.owner_file(name) if is_owners else context.delivered_file(name)
    if sha256 not in (None, digest_of_file(path)):
        fault = ContractError if is_owners else MissingEvidenceError
        reason = f"{name} is not the file that {pin} pins. Supply the agreed one."
        raise fault("reference_changed", reason)
    return ReferenceImage(name, path, pin, is_owners or sha256 is not None)


def unless_unvouched(
    context: CheckContext, outcome: Outcome, references: Sequence[ReferenceImage]
) -> Outcome:
    """A producer who chooses the reference can make any texture pass, so a pass needs the owner."""
    unvouched = [each for each in references if not each.is_vouched]
    if not unvouched or outcome.status is not Status.PASS:
        return outcome
    findings = [f"{each.name} came with the delivery, and nothing pins it." for each in unvouched]
    if context.evidence_terms.is_producers:
        return replace(outcome, assumptions=tuple(map(Assumption, findings)))
    beside = "put it beside the contract, or " if context.contract_source == "owner" else ""
    faults = tuple(
        Fault(each.name, finding, f"The owner must {beside}give its SHA-256 as {each.pin}.")
        for each, finding in zip(unvouched, findings, strict=True)
    )
    return unknown(
        "reference_unvouched",
        f"{outcome.reason} But {faults[0].finding} {faults[0].fix}",
        action=Action.FIX_CONTRACT,
        measure=outcome.measure,
        faults=faults,
    )
