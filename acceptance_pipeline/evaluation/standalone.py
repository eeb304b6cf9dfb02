"""One evaluation with no home folder and no Dagster."""

import dataclasses
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.contract.errors import ContractError, UsageError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.plan import Plan, Refusal
from acceptance_pipeline.evaluation.check_stage import Progress
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.evaluation.evidence_folder import write_evidence
from acceptance_pipeline.evaluation.out_folder import require_usable_out
from acceptance_pipeline.evaluation.records import core_record
from acceptance_pipeline.evaluation.revision import failures_in, inherited_failures
from acceptance_pipeline.evaluation.verdict import Circumstances, decide
from acceptance_pipeline.intake.listing import DeliveryChangedError, has_changed
from acceptance_pipeline.intake.survey import delivery_name
from acceptance_pipeline.store.atomic import commit_folder, draft_folder, swap_folder
from acceptance_pipeline.store.evidence import Evidence
from acceptance_pipeline.store.scratch import temporary_prefix
from acceptance_pipeline.store.snapshots import Snapshot

PathLike = str | os.PathLike[str]


def evaluate(
    delivery: PathLike,
    contract: PathLike | Planner | None = None,
    *,
    out: PathLike | None = None,
    replace: bool = False,
    candidate: str | None = None,
    previous: PathLike | None = None,
    expected_contract_sha256: str | None = None,
    limits: Limits | None = None,
    allow_packs: Iterable[str] = (),
    name: str | None = None,
    roots: Iterable[Path] = (),
    exact_times: bool = False,
    progress: Progress = lambda _: None,
) -> Evidence:
    """Judge a folder, archive, scene file or film by a contract file, or the default profile.

    The evidence is written to `out`, which must not exist or, with `replace`, may hold an earlier
    run's evidence. Without `out`, the evidence lasts as long as the returned object. `previous` is
    the evidence of an earlier revision, and `name` replaces the delivery's own for the contract's
    `table` and `when`. With `roots`, no link beside the contract is followed out of those folders.
    With `exact_times`, a motion proof does not take a time just past the end for the end.

    Whatever is wrong with the delivery or the contract ends in a verdict. `UsageError` is raised
    only if `delivery`, `out` or `previous` cannot be used.
    """
    source = Path(delivery).resolve()
    limits = limits or Limits()
    name = name or delivery_name(source)
    circumstances = _after(Path(previous)) if previous else Circumstances("check")
    if out is not None:
        require_usable_out(Path(out).resolve(), [source], replace)
    with Evaluator.temporary(limits, allow_packs, roots) as evaluator:
        progress("copying and hashing")
        snapshot, surveyed = evaluator.take_snapshot(source)
        planner = _planner(evaluator, contract, source, snapshot)
        plan = _as_called(planner.plan(name), source, candidate, expected_contract_sha256)
        if plan.is_pinned and plan.source == "delivery":
            plan = _naming_unpinned_files(plan, planner.contract.table)
        plan = plan.model_copy(update={"exact_times": exact_times})
        request = evaluator.request(snapshot, planner, name, plan=plan)
        with evaluator.open(request, progress) as evaluation:
            result = decide(evaluation, circumstances)
            if surveyed and has_changed(source, surveyed, limits):
                fault = core_record("integrity", DeliveryChangedError().outcome())
                result = decide(evaluation, dataclasses.replace(circumstances, fault=fault))
            progress("writing the evidence")
            evidence = Evidence(Path(out).resolve()) if out is not None else _temporary_evidence()
            with draft_folder(evidence.folder.parent) as draft:
                write_evidence(evaluation, result, draft, circumstances.failures)
                if replace:
                    # The run was long enough for someone to have put a file there.
                    require_usable_out(evidence.folder, [source], replace)
                    swap_folder(draft, evidence.folder)
                elif not commit_folder(draft, evidence.folder):
                    raise UsageError("out_exists", f"{out} appeared meanwhile, and is kept.")
    return evidence


def _after(folder: Path) -> Circumstances:
    earlier = Evidence(folder)
    earlier.require_whole()
    failures = (*inherited_failures(earlier), *failures_in(earlier))
    return Circumstances("check", previous=earlier.result, failures=failures)


def _temporary_evidence() -> Evidence:
    folder = tempfile.mkdtemp(prefix=temporary_prefix())
    evidence = Evidence(Path(folder) / "evidence")
    weakref.finalize(evidence, shutil.rmtree, folder, ignore_errors=True)
    return evidence


def _planner(
    evaluator: Evaluator, contract: PathLike | Planner | None, source: Path, snapshot: Snapshot
) -> Planner:
    if contract is None or isinstance(contract, Planner):
        return evaluator.planner(snapshot, contract)
    path = Path(contract).parent.resolve() / Path(contract).name
    if path.is_relative_to(source):
        return evaluator.read_delivered_contract(snapshot, path.relative_to(source))
    return evaluator.planner(snapshot, evaluator.read_contract(path))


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
    return plan.model_copy(update={"is_pinned": sha256 is not None})


def _naming_unpinned_files(plan: Plan, table: str | None) -> Plan:
    """The hash of a delivered contract does not cover the files that give it its values."""
    stated = {str(value).lower() for check in plan.checks for value in check.parameters.values()}
    unpinned = [name for name, sha256 in plan.files().items() if sha256 not in stated]
    warnings = (
        f"The contract's hash does not cover {name}, which the producer delivered and could change."
        for name in (*unpinned, *filter(None, [table]))
    )
    return plan.model_copy(update={"warnings": (*plan.warnings, *warnings)})
