"""Checks evidence against its hashes, against a delivery, and against measuring again."""

from collections.abc import Iterable
from pathlib import Path

from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.result import Result, verdict_of
from acceptance_pipeline.evaluation.check_stage import Progress
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.evaluation.verdict import Circumstances
from acceptance_pipeline.store.evidence import CONTRACT_FILES, Evidence
from acceptance_pipeline.store.manifest import differences
from acceptance_pipeline.store.snapshots import snapshot_contents


def discrepancies(
    evidence: Evidence,
    delivery: Path | None,
    rerun: bool,
    allowed_packs: Iterable[str],
    progress: Progress,
) -> list[str]:
    """Empty if all agrees."""
    if damage := evidence.damage():
        return [f"In the evidence, {fault}." for fault in damage]
    if rerun:
        delivery = delivery or _stored_copy(evidence)
        for pack in set(evidence.request.plan.allowed_packs) - set(allowed_packs):
            raise UsageError("pack_not_allowed", f"Measuring again needs --allow-pack {pack}.")
    if delivery is None:
        return []
    recorded = evidence.result
    limits = Limits.model_validate(recorded.runtime.admission_limits)
    with Evaluator.temporary(limits) as evaluator:
        snapshot, _ = evaluator.take_snapshot(delivery.resolve())
        if snapshot.digest != recorded.identity.delivery_sha256:
            faults = differences(recorded.identity.input_files, snapshot.listing.hashes())
            return [f"In the delivery, {fault}." for fault in faults or ["the files differ"]]
        if not rerun:
            return []
        named = evidence.request.plan.files()
        contents = {path: (evidence.folder / CONTRACT_FILES / path).read_bytes() for path in named}
        snapshot_contents(evaluator.store, contents)
        signed = tuple(row.signature for row in recorded.requirements if row.signature)
        circumstances = Circumstances("verify", signatures=signed)
        return _compare(recorded, evaluator.judge(evidence.request, circumstances, progress))


def _stored_copy(evidence: Evidence) -> Path:
    """The snapshot, for evidence that lies in a home's outbox or store."""
    for parent in evidence.folder.parents:
        files = parent / "store" / "snapshots" / evidence.request.snapshot / "files"
        if files.is_dir():
            return files
    raise UsageError("usage", "--rerun needs --delivery, for evidence outside a home folder.")


def _compare(recorded: Result, fresh: Result) -> list[str]:
    # `core.revision` comes from earlier revisions, not from these bytes.
    before = {each.id: each for each in recorded.checks if each.id != "core.revision"}
    after = {each.id: each for each in fresh.checks}
    faults = []
    for check_id in dict.fromkeys([*before, *after]):
        old, new = before.get(check_id), after.get(check_id)
        if old is None or new is None:
            faults.append(f"{check_id} is in only one of the two results.")
        elif old.status is not new.status or old.evidence.measure != new.evidence.measure:
            faults.append(
                f"{check_id} was {old.status} ({old.reason}), now {new.status} ({new.reason})"
            )
    if not faults and recorded.verdict is not verdict_of(recorded.checks):
        faults.append(f"The checks do not give the recorded verdict, {recorded.verdict}.")
    if faults and recorded.identity.runtime_dependencies != fresh.identity.runtime_dependencies:
        faults.append("The installed libraries are not those that made the evidence.")
    return faults
