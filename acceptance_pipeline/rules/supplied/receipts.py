"""A receipt: another program's account of a run, tied by hashes to the scene and to its files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.documents import parse_document, read_bytes, validate
from acceptance_pipeline.contract.errors import DeliveryError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.model import Text
from acceptance_pipeline.contract.outcome import Action, Assumption, Outcome, unknown
from acceptance_pipeline.contract.parameters import Parameters, RelativeFile, Sha256
from acceptance_pipeline.intake.admission import as_delivered
from acceptance_pipeline.rules.supplied.parameters import Verification
from acceptance_pipeline.rules.supplied.sources import require_listed

_MOST_LIMITATIONS = 50


class Attachment(Parameters):
    path: RelativeFile
    sha256: Sha256
    description: Text


class RunReceipt(Parameters):
    """Its paths start at the top of the delivery."""

    schema_version: Literal["1.0"]
    scene_sha256: Sha256
    producer: Text
    limitations: tuple[Text, ...] = Field(min_length=1)


Kind = TypeVar("Kind", bound=RunReceipt)


def read_json(context: CheckContext, name: str) -> Any:
    require_listed(context, name)
    path = context.delivered_file(name)
    content = read_bytes(path, context.limits.max_table_bytes, DeliveryError)
    return parse_document(content, name, DeliveryError)


def read_receipt(context: CheckContext, name: str, kind: type[Kind]) -> Kind:
    return validate(kind, read_json(context, name), name, DeliveryError)


def scene_digest(context: CheckContext) -> str:
    """That of `identity.candidate` in `result.json`, as check-3d defines it."""
    admission = context.admission
    return digest_of_data({"root": admission.root_layer, "files": admission.scene_files()})


def require_agreed_run(
    context: CheckContext,
    name: str,
    receipt: RunReceipt,
    fields: Mapping[str, tuple[Any, Any]],
    attachments: Sequence[Attachment],
) -> None:
    """Names all that shows it to be of another run. `fields` pairs its values with the owner's."""
    for attachment in attachments:
        require_listed(context, attachment.path)
    faults = []
    if receipt.scene_sha256 != (digest := scene_digest(context)):
        finding = f"{name} is for another scene: this one's scene_sha256 is {digest}."
        faults.append(Fault(name, finding, "Run it again on the delivered bytes."))
    for field, stated, asked in _differing(fields):
        finding = f"{name} gives {field} as {stated!s:.80}, and the contract asks for {asked}."
        faults.append(Fault(name, finding, f"Run it again with the agreed {field}."))
    for attachment in attachments:
        path, sha256 = attachment.path, _delivered_sha256(context, attachment.path)
        if sha256 != attachment.sha256:
            state = "is not the file that" if sha256 else "is not in the delivery, though"
            finding = f"{path} {state} {name} lists{'' if sha256 else ' it'}."
            faults.append(Fault(path, finding, f"Deliver {path} as that run wrote it."))
    if faults:
        reason = " ".join(fault.finding for fault in faults[:5])
        raise MissingEvidenceError("receipt_stale", f"{reason} {faults[0].fix}", faults)


def is_verified(context: CheckContext, name: str, verification: Verification | None) -> bool:
    return bool(verification and verification.receipt_sha256 == _delivered_sha256(context, name))


def on_the_owners_word(
    context: CheckContext,
    name: str,
    receipt: RunReceipt,
    verification: Verification | None,
    reported: Outcome,
) -> Outcome:
    """Anyone can write a receipt, so what it reports counts only if the contract pins it."""
    sha256 = _delivered_sha256(context, name)
    observations = {
        **reported.observations,
        "reported_status": reported.status,
        "receipt_sha256": sha256,
        "producer": receipt.producer,
    }
    limitations = receipt.limitations[:_MOST_LIMITATIONS]
    assumptions = tuple(Assumption(f"The receipt says: {text:.500}") for text in limitations)
    if verification and is_verified(context, name, verification):
        basis = Assumption(f"The contract vouches for {name}: {verification.basis:.500}")
        return replace(reported, observations=observations, assumptions=(basis, *assumptions))
    lack = "verification pins another receipt" if verification else "contract has no verification"
    finding = f"{name} reports {reported.status}, but the {lack}."
    fix = f"The owner must confirm the run, and give verification.receipt_sha256 as {sha256}."
    return unknown(
        "receipt_unvouched",
        f"{finding} {fix}",
        action=Action.REVIEW,
        observations={**observations, "reported_reason": reported.reason},
        assumptions=assumptions,
        faults=(Fault(name, finding, fix),),
    )


def _delivered_sha256(context: CheckContext, name: str) -> str | None:
    files = context.admission.files
    return files.get(as_delivered(name, files) or name)


def _differing(fields: Mapping[str, tuple[Any, Any]]) -> Iterator[tuple[str, Any, Any]]:
    for field, (stated, asked) in fields.items():
        if isinstance(stated, BaseModel):
            inner = {f"{field}.{key}": (value, getattr(asked, key)) for key, value in stated}
            yield from _differing(inner)
        elif stated != asked:
            yield field, stated, asked
