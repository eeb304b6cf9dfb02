"""What the checks covered, and what the delivery holds that none of them read."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from acceptance_pipeline.catalogue.profile import BASELINE
from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.contract.declaration import Aspect, Check
from acceptance_pipeline.contract.outcome import MEASURED, Action, Outcome, unknown
from acceptance_pipeline.contract.plan import Plan, PlannedCheck
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.contract.result import Audit, AuditRow, CheckRecord, Coverage
from acceptance_pipeline.intake.admission import (
    ARCHIVE_SUFFIXES,
    Admission,
    is_film,
    is_layer,
    is_model,
)
from acceptance_pipeline.intake.checksums import unread_checksum_files
from acceptance_pipeline.intake.sequences import is_movie, is_sequence_delivery, sequences_in

_MOST_NAMED = 12


def empty_pass(plan: Plan, records: Sequence[CheckRecord], admission: Admission) -> Outcome | None:
    """Why a delivery is not accepted even if every check passes, if there is such a reason."""
    gating = [check for check in plan.checks if check.required]
    if not gating:
        reason = "No gating check applies to a delivery of this name: `when` skips them all."
        return unknown("no_check_applies", reason, subjects=0, action=Action.FIX_CONTRACT)
    only_rules = all(check.stage and _declared(check, plan).is_rule for check in gating)
    has_baseline = any(check.profile == BASELINE for check in gating)
    if only_rules and has_baseline and admission.inventory and not admission.inventory.geometry:
        reason = f"{admission.root_layer} has no geometry, so the baseline had nothing to accept."
        return unknown("geometry_absent", reason, subjects=0)
    is_idle = all(record.nothing_to_assess for record in records if record.required)
    if is_idle and not _asks_for_a_complete_delivery(plan, gating):
        ids = listed([check.id for check in gating])
        reason = f"The only gating checks ({ids}) found nothing to assess, so nothing was shown."
        return unknown("nothing_assessed", reason, subjects=0, action=Action.FIX_CONTRACT)
    return None


def coverage_of(plan: Plan, records: Sequence[CheckRecord], admission: Admission) -> Coverage:
    by_pack: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        by_pack[record.evidence.pack][record.status] += 1
    # Runs that disagree leave a check UNKNOWN, but it has measured all the same.
    measured = {each.id for each in records if each.status in MEASURED or each.evidence.measure}
    checked = [check for check in plan.checks if check.id in measured]
    rows = (
        AuditRow(
            id=record.id,
            status="NO_APPLICABLE_SUBJECTS" if record.nothing_to_assess else record.status,
            subjects=record.evidence.subjects,
        )
        for record in records
    )
    unchecked = [
        *_unread([_declared(check, plan) for check in checked], admission),
        *_unread_variants(plan, admission),
        *(sentence for record in records for sentence in record.evidence.unchecked),
        *(f"{check_id} was not run: its `when` is for other names." for check_id in plan.skipped),
        *plan.warnings,
    ]
    return Coverage(
        contract_schema_version=plan.schema_version,
        profile=plan.profile,
        planned=tuple(check.id for check in plan.checks),
        skipped=plan.skipped,
        by_pack={pack: dict(counts) for pack, counts in by_pack.items()},
        checked=tuple(check.id for check in checked),
        unchecked=tuple(dict.fromkeys(unchecked)),
        inventory=admission.inventory,
        audit=Audit(rows=tuple(rows)),
    )


def _asks_for_a_complete_delivery(plan: Plan, gating: Sequence[PlannedCheck]) -> bool:
    """A scene that names no file is shown to lack none, and an owner may ask no more than that.

    It is no ground for acceptance where `when` has taken other checks away.
    """
    audits_files = any((check.pack, check.check) == ("scene.audit", "files") for check in gating)
    return audits_files and not plan.skipped


def _declared(planned: PlannedCheck, plan: Plan) -> Check:
    return Catalogue(plan.allowed_packs).check(planned.pack, planned.check)


def _unread_variants(plan: Plan, admission: Admission) -> list[str]:
    if admission.inventory is None:
        return []
    sets = [each for each in admission.inventory.variant_sets if each.unselected]
    if plan.all_variants:
        combined = "Each variant option was judged by itself; no check read their combinations."
        return [combined] if len(sets) > 1 else []
    sentences = [
        f"No check read {each.name} = {listed(each.unselected, _MOST_NAMED)} on {each.prim}; "
        "`variants: all` judges every option."
        for each in sets[:_MOST_NAMED]
    ]
    if len(sets) > _MOST_NAMED:
        more = counted(len(sets) - _MOST_NAMED, "more variant set")
        sentences.append(f"No check read the other options of {more}.")
    return sentences


def _may_hold_work(path: str) -> bool:
    """An archive within a delivery is not unpacked."""
    return is_layer(path) or is_model(path) or path.lower().endswith(ARCHIVE_SUFFIXES)


def _unread(checks: Sequence[Check], admission: Admission) -> list[str]:
    # Rules look at how things are authored, not at what they do.
    read = {aspect for check in checks if not check.is_rule for aspect in check.reads}
    sentences = []
    if inventory := admission.inventory:
        only_rules = all(check.is_rule for check in checks)
        if Aspect.ANIMATION not in read and (inventory.animated or only_rules):
            animated = counted(inventory.animated, "animated prim")
            sentences.append(f"No check read any motion or trajectory; the scene has {animated}.")
        if Aspect.PHYSICS not in read and inventory.rigid_bodies:
            bodies = counted(inventory.rigid_bodies, "rigid body", "rigid bodies")
            sentences.append(f"No check measured how the scene's {bodies} would behave.")
    used = admission.scene_files()
    if unused := [path for path in admission.files if _may_hold_work(path) and path not in used]:
        sentences.append(f"No check read {listed(unused)}.")
    if lists := unread_checksum_files(admission.files):
        sentences.append(f"No hash in {listed(lists)} was verified: only a list at the top is.")
    films = [path for path in admission.files if is_film(path)]
    pictures = [path for path in films if is_movie(path)]
    if not admission.root_layer and is_sequence_delivery(admission.files):
        pictures = [sequence.name for sequence in sequences_in(admission.files)]
    if pictures and Aspect.PICTURE not in read:
        sentences.append(f"No check looked at the picture of {listed(pictures)}.")
    if films and Aspect.SOUND not in read:
        sentences.append(f"No check listened to any sound of {listed(films)}.")
    return sentences
