"""One evaluation's stages. Dagster assets, batches, studies and commands all come through here."""

import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from acceptance_pipeline.checking.rows import Rows
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.outcome import Outcome, errored
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.evaluation.check_stage import Progress, run_checks
from acceptance_pipeline.evaluation.inputs_stage import admit, input_rows, reads_scene
from acceptance_pipeline.evaluation.messages import StageJob
from acceptance_pipeline.evaluation.records import (
    check_record,
    core_record,
    statuses_known_at_start,
)
from acceptance_pipeline.evaluation.stage_cache import (
    DERIVED,
    StageOutput,
    StageSummary,
    cached_output,
    write_output,
)
from acceptance_pipeline.evaluation.versions import dependency_versions, source_digest
from acceptance_pipeline.evaluation.workers import Worker, borrow_worker, return_worker
from acceptance_pipeline.intake.admission import Admission
from acceptance_pipeline.intake.scene_source import SceneSource
from acceptance_pipeline.store.atomic import commit_folder, draft_folder
from acceptance_pipeline.store.request import Request
from acceptance_pipeline.store.snapshots import Snapshot
from acceptance_pipeline.store.store import Store

PARENTS: Mapping[Stage, tuple[Stage, ...]] = {
    Stage.INPUTS: (),
    Stage.RULES: (Stage.INPUTS,),
    Stage.MOTION: (Stage.INPUTS,),
    Stage.SIMULATION: (Stage.RULES,),
    Stage.FILM: (Stage.INPUTS,),
    Stage.VERDICT: (Stage.MOTION, Stage.SIMULATION, Stage.FILM),
}
MEASURING_STAGES = tuple(stage for stage in Stage if stage is not Stage.VERDICT)


class Evaluation:
    """Gives each stage's output once: from this object, else from the cache, else by measuring.

    Use it in a `with` block. It holds a worker, and any output that may not be cached.
    """

    def __init__(
        self, store: Store, request: Request, limits: Limits, progress: Progress = lambda _: None
    ) -> None:
        self.store = store
        self.request = request
        self.limits = limits
        self.started_s = time.perf_counter()
        self.snapshot = Snapshot(store, request.snapshot)
        self.contract_files = Snapshot(store, request.contract_files)
        self._progress = progress
        self._outputs: dict[Stage, StageOutput] = {}
        self._signatures: list[str] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def output(self, stage: Stage) -> StageOutput:
        if stage not in self._outputs:
            self._outputs[stage] = self._inputs() if stage is Stage.INPUTS else self._checks(stage)
        return self._outputs[stage]

    def outputs_so_far(self) -> list[StageOutput]:
        """In the order of the stages, whatever the order in which they ran."""
        return [self._outputs[stage] for stage in Stage if stage in self._outputs]

    @property
    def admission(self) -> Admission:
        return self.output(Stage.INPUTS).summary.admission or Admission(files={})

    @property
    def admitted(self) -> bool:
        return self.output(Stage.INPUTS).summary.records[-1].id == "core.artifact"

    @property
    def scene_source(self) -> SceneSource | None:
        """Where the admitted scene lies: in the snapshot, or in the first stage's output."""
        folder = self.output(Stage.INPUTS).folder
        if folder is None:
            return None
        return SceneSource.of(self.admission, self.snapshot.files, folder / DERIVED)

    def with_scene(
        self, function: str, *arguments: Any, what: str, timeout_s: float | None = None
    ) -> Any:
        """Call a "module:function" in the worker, with the admitted scene and these arguments."""
        limits = self.limits
        if timeout_s is not None:
            limits = limits.model_copy(update={"check_timeout_s": timeout_s})
        self._worker.job = None
        call = (self.scene_source, function, *arguments)
        return self._worker.call("with_source", call, what, limits)

    def damage(self) -> Outcome | None:
        """Hash both snapshots, and say if they differ or were touched since the first stage."""
        faults = self.snapshot.damage() + self.contract_files.damage()
        if not faults and self._signatures and self._signatures != self._current_signatures():
            faults = ["a file was touched during the run"]
        if not faults:
            return None
        if "_worker" in vars(self):
            self._worker.stop()  # OpenUSD caches layers by path.
        reason = f"The stored copy of the input changed: {listed(faults, most=3)}. Send it again."
        return errored("input_changed", reason, subjects=0)

    @cached_property
    def _worker(self) -> Worker:
        worker = borrow_worker()
        self._cleanup.callback(return_worker, worker)
        return worker

    @cached_property
    def _scratch(self) -> Path:
        return self._new_draft()

    def _inputs(self) -> StageOutput:
        self._progress(Stage.INPUTS)
        plan = self.request.plan
        asked = plan.model_dump(
            mode="json",
            include={
                "candidate",
                "allowed_dependencies",
                "evidence_sources",
                "source",
                "refusal",
                "all_variants",
            },
        )
        digest = self._digest(
            Stage.INPUTS,
            [asked, reads_scene(plan), self.request.contract_files, dependency_versions(())],
        )
        self._signatures = self._current_signatures()
        if damage := self.damage():
            record = core_record("integrity", damage)
            summary = StageSummary(stage=Stage.INPUTS, digest=digest, records=(record,))
            return StageOutput(summary, "blocked")
        if cached := cached_output(self.store, digest):
            return cached
        draft = self._new_draft()
        records, admission = admit(self.snapshot, draft / DERIVED, plan, self.limits, self._worker)
        rows = input_rows(self.snapshot.listing.files, self.contract_files.listing.files, admission)
        summary = StageSummary(
            stage=Stage.INPUTS, digest=digest, records=records, admission=admission
        )
        return self._keep(draft, summary, [rows], {})

    def _checks(self, stage: Stage) -> StageOutput:
        plan = self.request.plan
        checks = tuple(check for check in plan.checks if check.stage is stage)
        if not checks or not self.admitted:
            idle = StageSummary(stage=stage, digest=self._digest(stage, [len(checks)]))
            return StageOutput(idle, "blocked" if checks else "not_required")
        statuses = statuses_known_at_start(plan)
        for parent in PARENTS[stage]:
            statuses.update({each.id: each.status for each in self.output(parent).summary.records})
        awaited = {earlier for check in checks for earlier in check.after}
        measured = {"id", "pack", "check", "parameters", "after", "files"}
        digest = self._digest(
            stage,
            [
                [check.model_dump(mode="json", include=measured) for check in checks],
                {check_id: statuses[check_id] for check_id in awaited & set(statuses)},
                [self.admission.root_layer, plan.source == "delivery", plan.all_variants],
                [plan.evidence_terms.model_dump(mode="json"), plan.exact_times],
                dependency_versions(checks),
            ],
        )
        if cached := cached_output(self.store, digest):
            return cached
        job = StageJob(
            folder=self.snapshot.files,
            contract_folder=self.contract_files.files,
            admission=self.admission,
            source=self.scene_source,
            plan=plan,
            checks=checks,
            limits=self.limits,
            scratch=self._scratch,
        )
        answers = run_checks(job, statuses, self._worker, self._progress).values()
        records = tuple(
            check_record(check, plan, answer.outcome, answer.duration_ms)
            for check, answer in zip(checks, answers, strict=True)
        )
        return self._keep(
            self._new_draft(),
            StageSummary(stage=stage, digest=digest, records=records),
            [rows for answer in answers for rows in answer.rows],
            {path: content for answer in answers for path, content in answer.attachments.items()},
        )

    def _digest(self, stage: Stage, asked: list[Any]) -> str:
        common = [self.request.snapshot, self.limits.model_dump(), source_digest()]
        return digest_of_data([stage, *common, *asked])

    def _new_draft(self) -> Path:
        return self._cleanup.enter_context(draft_folder(self.store.drafts))

    def _keep(
        self,
        draft: Path,
        summary: StageSummary,
        rows: Iterable[Rows],
        attachments: Mapping[str, bytes],
    ) -> StageOutput:
        origin = {"snapshot": self.request.snapshot, "checker_sha256": source_digest()}
        summary = summary.model_copy(update=origin)
        output = StageOutput(write_output(draft, summary, rows, attachments), "measured", draft)
        target = self.store.stages / summary.digest
        may_cache = not summary.has_error and self._signatures == self._current_signatures()
        if may_cache and commit_folder(draft, target):
            return replace(output, folder=target)
        return output

    def _current_signatures(self) -> list[str]:
        return [self.snapshot.signature(), self.contract_files.signature()]
