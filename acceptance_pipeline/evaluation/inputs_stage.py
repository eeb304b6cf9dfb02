"""The first stage: is this delivery fit to be measured?"""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.checking.rows import Rows
from acceptance_pipeline.contract.errors import AcceptanceError, DeliveryError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.limits import MIB, Limits
from acceptance_pipeline.contract.outcome import Outcome, Status, passed, unknown
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.evaluation.records import core_record
from acceptance_pipeline.evaluation.workers import Worker, warm_up
from acceptance_pipeline.intake.admission import (
    Admission,
    Dependency,
    as_delivered,
    is_film,
    is_layer,
)
from acceptance_pipeline.intake.checksums import checksum_files, verify_checksums
from acceptance_pipeline.intake.listing import FileDigest
from acceptance_pipeline.store.snapshots import Snapshot


def reads_scene(plan: Plan) -> bool:
    catalogue = Catalogue(plan.allowed_packs)
    runnable = (check for check in plan.checks if check.stage)
    return any(catalogue.check(check.pack, check.check).reads_scene for check in runnable)


def admit(
    snapshot: Snapshot, derived: Path, plan: Plan, limits: Limits, worker: Worker
) -> tuple[tuple[CheckRecord, ...], Admission]:
    """The `core.*` records of admission. Checks run only if the last is `core.artifact`.

    A scene in another format than OpenUSD is converted into the new folder `derived`.
    """
    admission = Admission(files=snapshot.listing.hashes())
    refusal = snapshot.listing.refusal or plan.refusal
    if refusal:
        return (core_record("input", refusal.outcome()),), admission
    try:
        if not admission.files:
            raise DeliveryError("delivery_empty", "The delivery holds no files.")
        verify_checksums(snapshot.files, admission.files, limits)
        if reads_scene(plan):
            worker.job = None
            if _looks_large(snapshot):
                warm_up()  # The rule stage's second worker loads while the first opens the scene.
            arguments = (snapshot.files, admission.files, derived, plan, limits)
            admission = worker.call("admit", arguments, "Opening the scene", limits)
    except AcceptanceError as error:
        name = "coverage" if error.status is Status.UNKNOWN else "input"
        shutil.rmtree(derived, ignore_errors=True)
        return (core_record(name, error.outcome()),), admission
    artifact = core_record("artifact", _completeness(admission, plan))
    if outside := [_fault(each) for each in admission.dependencies if each.outside]:
        reason = _first_of(outside, "paths leave the delivery")
        outcome = DeliveryError("path_outside", reason, outside).outcome()
        return (core_record("input", outcome), artifact), admission
    return (artifact,), admission


def missing_files(admission: Admission, plan: Plan) -> dict[str, Fault]:
    missing = {
        dependency.path: _fault(dependency)
        for dependency in admission.dependencies
        if dependency.is_lacking
    }
    owners = plan.files() if plan.source == "owner" else {}
    for path in plan.evidence_sources:
        if not (as_delivered(path, admission.files) or path in owners):
            finding = f"evidence_sources lists {path}, which is not in the delivery."
            missing[path] = Fault(path, finding, f"Add {path} to the delivery.")
    return missing


def input_rows(
    delivered: Mapping[str, FileDigest], named: Mapping[str, FileDigest], admission: Admission
) -> Rows:
    roles = dict.fromkeys(checksum_files(delivered), "checksums")
    roles |= {dependency.path: dependency.kind for dependency in admission.dependencies}
    files = [
        (path, roles.get(path) or _role(path, admission), file) for path, file in delivered.items()
    ]
    files += [(path, "contract_file", file) for path, file in named.items()]
    columns = {
        "path": [path for path, _, _ in files],
        "role": [role for _, role, _ in files],
        "bytes": [file.bytes for _, _, file in files],
        "sha256": [file.sha256 for _, _, file in files],
    }
    return Rows("inputs", "", columns)


def _looks_large(snapshot: Snapshot) -> bool:
    files = snapshot.listing.files.items()
    return sum(file.bytes for path, file in files if is_layer(path)) > MIB // 4


def _role(path: str, admission: Admission) -> str:
    if path == admission.root_layer:
        return "root_layer"
    return "film" if is_film(path) else "other"


def _fault(dependency: Dependency) -> Fault:
    finding, fix = dependency.describe_absence(), dependency.fix()
    return Fault(dependency.path, finding, fix, other=dependency.referrer)


def _first_of(faults: Sequence[Fault], predicate: str) -> str:
    more = f" In all, {len(faults):,} {predicate}." if len(faults) > 1 else ""
    return faults[0].finding + more


def _completeness(admission: Admission, plan: Plan) -> Outcome:
    brought = (each for each in admission.dependencies if each.is_renderers_own)
    fields: dict[str, Any] = {
        "subjects": len(admission.files),
        "assumptions": tuple(dict.fromkeys(each.assumption() for each in brought)),
        "unchecked": tuple(loss.text for loss in admission.losses),
    }
    if faults := tuple(missing_files(admission, plan).values()):
        reason = _first_of(faults, "files are absent")
        return unknown("file_absent", reason, faults=faults, **fields)
    listed = ", and those that SHA256SUMS lists match it" if checksum_files(admission.files) else ""
    hashed = counted(len(admission.files), "file")
    reason = f"{hashed} hashed{listed}; nothing that is referred to is absent."
    if conversion := admission.conversion:
        reason += f" {conversion.source} was read as {conversion.format}."
    return passed(reason, **fields)
