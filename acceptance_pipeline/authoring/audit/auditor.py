"""Judges each control's copy by the contract, and tries a remedy for every hole."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from acceptance_pipeline.authoring.audit.attention import attention_of, named_prims
from acceptance_pipeline.authoring.audit.control import Control
from acceptance_pipeline.authoring.audit.controls import controls_for
from acceptance_pipeline.authoring.audit.findings import AuditReport, Trial
from acceptance_pipeline.authoring.audit.remedies import Remedies
from acceptance_pipeline.authoring.audit.stage_units import in_other_units
from acceptance_pipeline.authoring.specimen import (
    Specimen,
    causes_of_refusal,
    first_obstacle,
    frozen,
)
from acceptance_pipeline.authoring.summary.model import MEASURE, SceneSummary
from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.contract.result import Result, Verdict
from acceptance_pipeline.evaluation.check_stage import Progress
from acceptance_pipeline.store.atomic import draft_folder
from acceptance_pipeline.store.snapshots import snapshot_contents

MOST_PARTS = 8
_WRITE_COPY = "acceptance_pipeline.authoring.audit.copies:write_copy"


def audit(
    delivery: Path,
    contract: Path | None = None,
    *,
    candidate: str | None = None,
    name: str | None = None,
    most_parts: int = MOST_PARTS,
    keep: Path | None = None,
    limits: Limits | None = None,
    allow_packs: Iterable[str] = (),
    roots: Sequence[Path] = (),
    progress: Progress = lambda _: None,
) -> AuditReport:
    """Raises `UsageError` unless the contract accepts the delivery and some control fits it.

    `keep` is a new folder for the altered copies. `roots` are as for `evaluate`.
    """
    if keep and (keep.exists() or keep.resolve().is_relative_to(delivery.resolve())):
        raise UsageError("out_exists", f"{keep} must be a new folder, outside the delivery.")
    with frozen(delivery, name, candidate, limits, allow_packs, roots) as specimen:
        owners = specimen.evaluator.read_contract(contract) if contract else None
        planner = specimen.evaluator.planner(specimen.snapshot, owners)
        progress("judging the delivery")
        return _Auditor(specimen, planner, keep).run(most_parts, progress)


class _Auditor:
    def __init__(self, specimen: Specimen, planner: Planner, keep: Path | None) -> None:
        # A review is of one revision's bytes, so no copy could ever have its signature.
        self.plan = planner.plan(specimen.name).model_copy(update={"requirements": ()})
        result = specimen.judge(planner, self.plan)
        if result.verdict is not Verdict.ACCEPT:
            raise UsageError(
                "not_accepted",
                f"An audit starts from a delivery that its contract accepts, and this one is "
                f"{result.verdict}. {first_obstacle(result)}",
            )
        self.admission = specimen.admission(planner)
        if self.admission.root_layer is None:
            reason = "The audit alters scenes, and this contract reads none."
            raise UsageError("no_controls", reason)
        self.original = replace(specimen, candidate=self.admission.root_layer)
        self.planner = planner
        self.keep = keep
        self.notes: list[str] = []
        if uncovered := [each.id for each in planner.contract.requirements if not each.checks]:
            self.notes.append(
                f"The audit says nothing of requirements that have no check: {listed(uncovered)}."
            )

    def run(self, most_parts: int, progress: Progress) -> AuditReport:
        summary, controls = self._controls(most_parts)
        plan = self._plan_for_copies()
        remedies = Remedies(self.original, self.planner, self.plan, summary.clock)
        trials = []
        for number, control in enumerate(controls, start=1):
            progress(f"{number} of {len(controls)}: {control.name}")
            copy, placed_alike = self._copy(control, f"{number:02}-{control.name}")
            if control.kind == "equivalent" and not placed_alike:
                self.notes.append(f"{control.name} is left out: the copy would not be equivalent.")
                continue
            asked = in_other_units(plan, control.unit_factor) if control.unit_factor else plan
            trial = _trial(control, copy.judge(self.planner, asked))
            trials.append(trial)
            if not trial.as_expected:
                self.notes += remedies.mend(control, trial, copy)
        contract = self.planner.contract
        depends_on_name = contract.table or any(check.when for check in contract.checks)
        if remedies.suggestions() and depends_on_name:
            self.notes.append(
                "The suggestions hold this delivery's own values: give them a `when`."
            )
        return AuditReport(
            name=self.original.name,
            controls=tuple(trials),
            suggestions=remedies.suggestions(),
            packs=remedies.packs(),
            variants="all" if remedies.wants_variants else None,
            untouched=_untouched(summary, controls),
            notes=tuple(dict.fromkeys(self.notes)),
        )

    def _controls(self, most_parts: int) -> tuple[SceneSummary, list[Control]]:
        named = {path for check in self.plan.checks for path in named_prims(check.parameters)}
        summary: SceneSummary = self.original.examine(MEASURE, most_parts, named)
        files = snapshot_contents(self.original.snapshot.store, self.planner.file_contents).files
        attention = attention_of(self.plan, summary.clock, files, self.original.evaluator.limits)
        inventory = self.admission.inventory
        assert inventory
        controls = controls_for(summary, attention, inventory, most_parts)
        if not controls:
            reason = f"No control fits this scene. {' '.join(summary.lacks)}"
            raise UsageError("no_controls", reason)
        if inventory.animated or not summary.meters_per_unit:
            self.notes += [f"Some controls do not fit. {lack}" for lack in summary.lacks]
        if len(summary.moving) > len(summary.parts):
            self.notes.append(
                f"{len(summary.parts)} of {len(summary.moving):,} moving parts were altered. "
                "--parts sets how many."
            )
        if attention.simulates and summary.engine_attribute:
            self.notes.append(
                f"units_converted is left out: the unit of {summary.engine_attribute} is not known."
            )
        return summary, controls

    def _plan_for_copies(self) -> Plan:
        """Without the checks that refuse even an unaltered copy, which would seem to catch all."""
        copy, _ = self._copy(
            Control("unaltered", "equivalent", "", "alterations:keep", ()), "00-unaltered"
        )
        result = copy.judge(self.planner, self.plan)
        tied = _refused_by(result)
        checks = tuple(
            check.model_copy(update={"after": tuple(set(check.after) - set(tied))})
            for check in self.plan.checks
            if check.id not in tied
        )
        core_refuses = any(check_id.startswith("core.") for check_id in tied)
        if core_refuses or not any(check.required for check in checks):
            reason = f"The contract refuses even an unaltered copy. {first_obstacle(result)}"
            raise UsageError("no_controls", reason)
        if tied:
            self.notes.append(f"Set aside, for refusing even an unaltered copy: {listed(tied)}.")
        return self.plan.model_copy(update={"checks": checks})

    def _copy(self, control: Control, label: str) -> tuple[Specimen, bool]:
        store = self.original.snapshot.store
        with draft_folder(store.drafts) as folder:
            root_layer, placed_alike = self.original.examine(
                _WRITE_COPY,
                self.admission,
                self.plan.evidence_sources,
                folder,
                control.alteration,
                control.arguments,
            )
            snapshot, _ = self.original.evaluator.take_snapshot(folder)
            if self.keep:
                shutil.copytree(folder, self.keep / label / self.original.name)
        return replace(self.original, snapshot=snapshot, candidate=root_layer), placed_alike


def _untouched(summary: SceneSummary, controls: Sequence[Control]) -> tuple[str, ...]:
    """A prim that moves is touched only by a control of its own, and not by its carrier's."""
    touched = {control.subject for control in controls}
    paths = dict.fromkeys((*summary.moving, *(item.path for item in summary.items)))
    traced = {part.path for part in summary.parts}
    untouched = [
        path for path in paths if path not in (traced if path in summary.moving else touched)
    ]
    # Of a skeleton, one foot at most is moved, and nothing alters how a surface deforms.
    untouched += [f"how {item.path} deforms" for item in summary.items if item.deforms]
    if (more := summary.item_count - len(summary.items)) > 0:
        untouched.append(counted(more, "smaller item"))
    return tuple(untouched)


def _refused_by(result: Result) -> tuple[str, ...]:
    return tuple(record.id for record in causes_of_refusal(result))


def _trial(control: Control, result: Result) -> Trial:
    accepted = result.verdict is Verdict.ACCEPT
    return Trial(
        name=control.name,
        kind=control.kind,
        verdict=result.verdict,
        as_expected=accepted == (control.kind == "equivalent"),
        subject=control.subject,
        change=control.change,
        refused_by=_refused_by(result),
        reason=None if accepted else first_obstacle(result),
    )
