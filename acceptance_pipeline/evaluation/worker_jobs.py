"""What a worker process does: admit a scene, and run checks on it."""

import json
import time
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.checking.context import Call, CheckContext
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.errors import AcceptanceError, MissingEvidenceError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.outcome import Outcome, Status, errored, unknown
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.variants import Variant
from acceptance_pipeline.evaluation.faults import faults_of
from acceptance_pipeline.evaluation.long_tables import PartFiles
from acceptance_pipeline.evaluation.losses import undecidable
from acceptance_pipeline.evaluation.messages import Answer, StageJob
from acceptance_pipeline.evaluation.producers_terms import in_producers_terms
from acceptance_pipeline.evaluation.scene_faults import (
    absent_prim_faults,
    naming_invalid_ops,
    with_frames,
)
from acceptance_pipeline.evaluation.selectors import Match, matches_of, merge
from acceptance_pipeline.intake.admission import Admission
from acceptance_pipeline.intake.scene_admission import admit_scene
from acceptance_pipeline.intake.scene_source import SceneSource
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.variants import select_variants


class Session:
    """Keeps the last scene open, since the stages of one evaluation follow each other."""

    _context: CheckContext

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._scene: Scene | None = None
        self._opened: tuple[SceneSource, Variant] | None = None
        self._matches: dict[str, list[Match] | AcceptanceError] = {}

    def relative(self, text: str) -> str:
        text = self._scene.relative(text) if self._scene else text
        return text.replace(f"{self._folder}/", "")

    def admit(
        self, folder: Path, files: dict[str, str], derived: Path, plan: Plan, limits: Limits
    ) -> Admission:
        self._move_to(folder)
        if self._opened and self._opened[0].redirects.paths:
            self._scene = None  # The walk reads its layers afresh.
        return admit_scene(folder, files, derived, plan, limits, self._open)

    def with_source(self, source: SceneSource | None, function: str, *arguments: Any) -> Any:
        """Call a "module:function" with a scene that was admitted, and these arguments."""
        return resolve_name(function)(self._open(source), *arguments)

    def begin(self, job: StageJob) -> None:
        self._move_to(job.folder)
        self._context = context = CheckContext(
            folder=job.folder,
            admission=job.admission,
            contract_folder=job.contract_folder,
            contract_files=frozenset(name for check in job.checks for name in check.files),
            contract_source=job.plan.source,
            limits=job.limits,
            open_scene=lambda: self._open(job.source, job.variant),
            variant=job.variant,
            evidence_terms=job.plan.evidence_terms,
            exact_times=job.plan.exact_times,
            set_aside=PartFiles(job.scratch).set_aside,
        )
        catalogue = Catalogue(job.plan.allowed_packs)
        self._matches = {}
        for planned in job.checks:
            try:
                matches = matches_of(planned, catalogue, context.open_scene, job.limits)
            except AcceptanceError as error:
                self._matches[planned.id] = error
            else:
                self._matches[planned.id] = matches
                context.calls += tuple(match.call for match in matches)

    def run(self, check_id: str) -> Answer:
        started = time.perf_counter()
        context, matches = self._context, self._matches[check_id]
        if isinstance(matches, AcceptanceError):
            return Answer(matches.outcome())
        context.check_id, context.rows, context.attachments = check_id, [], {}
        outcome = merge(matches, [self._call(match.call) for match in matches])
        if context.admission.conversion:
            outcome = in_producers_terms(outcome, context.admission, context.scene.stage)
        outcome = replace(outcome, observations=_as_json(outcome.observations))
        duration_ms = (time.perf_counter() - started) * 1000
        answer = Answer(outcome, duration_ms, context.rows, context.attachments)
        context.rows, context.attachments = [], {}
        return answer

    def _call(self, call: Call) -> Outcome:
        context = self._context
        admission = context.admission
        if lost := undecidable(call, admission.losses, admission.root_layer or ""):
            return lost
        outcome = _attempt(context, call)
        if outcome.code == "prim_absent":
            # A trial must leave no rows, and must not stand in for what the stage shares.
            def trial(other: Call) -> Outcome:
                apart = replace(context, calls=(other,), rows=[], attachments={}, _shared={})
                return _attempt(replace(apart, set_aside=lambda _: []), other)

            faults = absent_prim_faults(call, context.scene, trial)
            outcome = replace(outcome, faults=tuple(faults) or outcome.faults)
        outcome = replace(outcome, faults=faults_of(outcome))
        if call.check.reads_scene and call.check.stage in (Stage.RULES, Stage.MOTION):
            outcome = replace(outcome, faults=with_frames(outcome.faults, context.scene))
        return outcome

    def _move_to(self, folder: Path) -> None:
        if folder != self._folder:
            self._folder, self._scene = folder, None
            vars(self).pop("_context", None)

    def _open(self, source: SceneSource | None, variant: Variant = ()) -> Scene:
        if source is None:
            raise MissingEvidenceError("scene_absent", "No scene was admitted for this check.")
        if self._scene is None or self._opened != (source, variant):
            self._scene, self._opened = source.open(), (source, variant)
            select_variants(self._scene.stage, variant)
        return self._scene


def _attempt(context: CheckContext, call: Call) -> Outcome:
    try:
        with naming_invalid_ops(context):
            outcome = call.check.function()(context, call.parameters)
    except AcceptanceError as error:
        return error.outcome()
    return _within_the_rules(outcome, call)


def _within_the_rules(outcome: Outcome, call: Call) -> Outcome:
    """Hold every check, a third party's too, to the rule that unmeasured is never a pass."""
    if call.check.only_reports(vars(call.parameters)):
        judges = outcome.status in (Status.PASS, Status.FAIL)
        return replace(outcome, status=Status.REPORT) if judges else outcome
    if outcome.status is Status.REPORT:
        return errored("check_broken", f"{call.id} gave a report where a judgement was due.")
    if outcome.status is Status.PASS and outcome.subjects == 0 and not call.check.is_rule:
        return unknown("no_subjects", f"There was nothing to assess. {outcome.reason}", subjects=0)
    return outcome


def _as_json(observations: Any) -> Any:
    """NumPy values become plain ones, and non-finite numbers null."""
    text = json.dumps(dict(observations), default=lambda value: value.tolist())
    return json.loads(text, parse_constant=lambda _: None)
