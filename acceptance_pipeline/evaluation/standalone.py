"""One evaluation with no home folder and no Dagster."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.contract.errors import ContractError, UsageError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.plan import Plan, Refusal
from acceptance_pipeline.evaluation.check_stage import Progress
from acceptance_pipeline.evaluation.engine import Evaluation
from acceptance_pipeline.evaluation.evidence_writing import write_evidence
from acceptance_pipeline.evaluation.records import core_record
from acceptance_pipeline.evaluation.requests import planner_for, request_for
from acceptance_pipeline.evaluation.revision import failures_in, inherited_failures
from acceptance_pipeline.evaluation.verdict import Circumstances, decide
from acceptance_pipeline.intake.copying import DeliveryChangedError, has_changed, refused
from acceptance_pipeline.intake.survey import Survey, delivery_name, survey
from acceptance_pipeline.store.atomic import commit_folder, draft_folder
from acceptance_pipeline.store.evidence import Evidence
from acceptance_pipeline.store.snapshots import Snapshot, snapshot_delivery, snapshot_listing
from acceptance_pipeline.store.store import Store

PathLike = str | os.PathLike[str]
_COPY_TRIES = 3


def evaluate(
    delivery: PathLike,
    contract: PathLike | Planner | None = None,
    *,
    out: PathLike | None = None,
    candidate: str | None = None,
    previous: PathLike | None = None,
    expected_contract_sha256: str | None = None,
    limits: Limits | None = None,
    allow_packs: Iterable[str] = (),
    name: str | None = None,
    progress: Progress = lambda _: None,
) -> Evidence:
    """Judge a folder, zip archive, USD layer or film by a contract file, or the default profile.

    The evidence is written to `out`, which must not exist. Without it, the evidence lasts as
    long as the returned object. `previous` is the evidence of an earlier revision, and `name`
    replaces the delivery's own for the contract's `table` and `when`.

    Whatever is wrong with the delivery or the contract ends in a verdict. `UsageError` is raised
    only if `delivery`, `out` or `previous` cannot be used.
    """
    source = Path(delivery).resolve()
    limits = limits or Limits()
    name = name or delivery_name(source)
    circumstances = _after(Path(previous)) if previous else Circumstances("check")
    if out is not None:
        _require_usable_target(Path(out).resolve(), source)
    with temporary_store() as store:
        progress("copying and hashing")
        snapshot, surveyed = take_snapshot(store, source, limits)
        planner = _planner(contract, source, snapshot, limits, tuple(allow_packs))
        plan = _as_called(planner.plan(name), source, candidate, expected_contract_sha256)
        request = request_for(snapshot, planner, name, plan=plan)
        with Evaluation(store, request, limits, progress) as evaluation:
            result = decide(evaluation, circumstances)
            if surveyed and has_changed(source, surveyed, limits):
                fault = core_record("integrity", DeliveryChangedError().outcome())
                result = decide(evaluation, replace(circumstances, fault=fault))
            progress("writing the evidence")
            evidence = Evidence(Path(out).resolve()) if out is not None else _temporary_evidence()
            with draft_folder(evidence.folder.parent) as draft:
                write_evidence(evaluation, result, draft, circumstances.failures)
                if not commit_folder(draft, evidence.folder):
                    raise UsageError("out_exists", f"{out} appeared meanwhile, and is kept.")
    return evidence


@contextmanager
def temporary_store() -> Iterator[Store]:
    with tempfile.TemporaryDirectory(prefix="acceptance-") as folder:
        yield Store(Path(folder).resolve())


def take_snapshot(store: Store, source: Path, limits: Limits) -> tuple[Snapshot, Survey | None]:
    """A copy that changed meanwhile is taken again. With no survey, it never held still."""
    if not source.exists():
        raise UsageError("delivery_absent", f"{source} does not exist.")
    for _ in range(_COPY_TRIES):
        try:
            surveyed = survey(source, limits)
            return snapshot_delivery(store, source, surveyed, limits), surveyed
        except (DeliveryChangedError, FileNotFoundError):
            continue
    return snapshot_listing(store, refused(DeliveryChangedError())), None


def _after(folder: Path) -> Circumstances:
    earlier = Evidence(folder)
    earlier.require_whole()
    failures = (*inherited_failures(earlier), *failures_in(earlier))
    return Circumstances("check", previous=earlier.result, failures=failures)


def _require_usable_target(out: Path, source: Path) -> None:
    if out.exists():
        raise UsageError("out_exists", f"{out} exists, and evidence is never overwritten.")
    if out.is_relative_to(source):
        raise UsageError("out_inside_delivery", f"{out} lies inside the delivery.")


def _temporary_evidence() -> Evidence:
    folder = tempfile.mkdtemp(prefix="acceptance-")
    evidence = Evidence(Path(folder) / "evidence")
    weakref.finalize(evidence, shutil.rmtree, folder, ignore_errors=True)
    return evidence


def _planner(
    contract: PathLike | Planner | None,
    source: Path,
    snapshot: Snapshot,
    limits: Limits,
    allowed_packs: tuple[str, ...],
) -> Planner:
    if contract is None or isinstance(contract, Planner):
        return planner_for(snapshot, contract, limits, allowed_packs)
    path = Path(contract).parent.resolve() / Path(contract).name
    if path.is_relative_to(source):
        # Read from the snapshot, where no link leads out of the delivery.
        return Planner(snapshot.files / path.relative_to(source), "delivery", limits, allowed_packs)
    owners = Planner(path, "owner", limits, allowed_packs)
    return planner_for(snapshot, owners, limits, allowed_packs)


def _as_called(plan: Plan, source: Path, candidate: str | None, sha256: str | None) -> Plan:
    """The plan with what the caller adds to the contract."""
    if candidate is not None:
        path = Path(os.path.normpath(source / candidate))
        inside = path.relative_to(source).as_posix() if path.is_relative_to(source) else candidate
        plan = plan.model_copy(update={"candidate": inside})
    if sha256 is not None and sha256.strip().lower() != plan.sha256 and not plan.refusal:
        reason = f"The contract's SHA-256 is {plan.sha256}, not the expected {sha256:.64}."
        refusal = Refusal.of(ContractError("contract_mismatch", reason))
        plan = plan.model_copy(update={"refusal": refusal})
    return plan
