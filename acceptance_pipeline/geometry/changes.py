"""Whether a revision changed only what it was allowed to, however its layers were rewritten."""

from collections.abc import Iterable, Iterator

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import MOST_FAULTS, Fault, first_faults
from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.contract.outcome import Action, Measure, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.geometry.changed_places import PlaceComparison
from acceptance_pipeline.geometry.changed_values import SceneVersion, ValueComparison
from acceptance_pipeline.geometry.parameters import OnlyParameters
from acceptance_pipeline.intake.owner_scene import open_owner_scene
from acceptance_pipeline.scene.authorship import authored_on_stage
from acceptance_pipeline.scene.stage import Scene

_SETTINGS = {
    "metersPerUnit": UsdGeom.GetStageMetersPerUnit,
    "upAxis": UsdGeom.GetStageUpAxis,
    "kilogramsPerUnit": UsdPhysics.GetStageKilogramsPerUnit,
    "timeCodesPerSecond": Usd.Stage.GetTimeCodesPerSecond,
    "startTimeCode": Usd.Stage.GetStartTimeCode,
    "endTimeCode": Usd.Stage.GetEndTimeCode,
    "defaultPrim": lambda stage: str(stage.GetDefaultPrim().GetPath()) or "absent",
}


def only(context: CheckContext, parameters: OnlyParameters) -> Outcome:
    name = parameters.baseline
    context.owner_file(name)
    files = context.contract_folder, context.contract_files
    old = SceneVersion(*open_owner_scene(*files, name, context.limits))
    new = SceneVersion(context.scene, context.admission)
    before, after = (_held_prims(each.scene, parameters.may_change) for each in (old, new))
    values = ValueComparison(old, new, parameters.tolerance_m)
    places = PlaceComparison(old.scene, new.scene, parameters.tolerance_m)
    faults = list(_came_or_went(before, after, name))
    if not matches("/", parameters.may_change):
        faults += _other_settings(old.scene, new.scene)
    for path in sorted(before.keys() & after.keys()):
        faults += places.faults(before[path], after[path])
        faults += values.faults(before[path], after[path])
    changed = list(dict.fromkeys(fault.subject for fault in faults))
    subjects = len(before.keys() | after.keys())
    fields = {"measure": Measure(len(changed), 0, "prims"), "subjects": max(subjects, 1)}
    if faults:
        # What has no size, such as a removal, comes before any movement.
        faults.sort(key=lambda fault: -(fault.observed or float("inf")))
        others = [path for path in changed if path != faults[0].subject]
        reason = faults[0].finding + (f" Also changed: {listed(others, 3)}." if others else "")
        prims = tuple(path for path in changed if Sdf.Path(path) in after)[:MOST_FAULTS]
        return failed("changed", reason, faults=first_faults(faults), prims=prims, **fields)
    if unread := [loss.text for loss in old.admission.losses if loss.facets]:
        reason = f"{name} was read only in part. {unread[0]}"
        return unknown("not_read", reason, action=Action.FIX_CONTRACT)
    if not subjects:
        reason = "may_change lets every prim change, so nothing was compared."
        return unknown("nothing_compared", reason, action=Action.FIX_CONTRACT)
    reason = (
        f"Outside what may change, the scene is the same as {name}: {counted(subjects, 'prim')}."
    )
    if not values.files_by_name:
        return passed(reason, **fields)
    sentence = (
        f"Only the names of {listed(sorted(values.files_by_name))} were compared, since {name} "
        "does not have those files beside it."
    )
    return passed(f"{reason} {sentence}", unchecked=(sentence,), **fields)


def _held_prims(scene: Scene, may_change: Iterable[str]) -> dict[Sdf.Path, Usd.Prim]:
    """Those that must stay as they are. A prototype kept in an `over` or a class is among them."""
    scene.require_usable_rates()
    found: dict[Sdf.Path, Usd.Prim] = {}
    pending = list(scene.stage.GetPseudoRoot().GetChildren())
    while pending:
        prim = pending.pop()
        path = prim.GetPath()
        if path in found or any(matches(str(each), may_change) for each in path.GetPrefixes()):
            continue
        found[path] = prim
        is_spare = prim.IsAbstract() or not prim.IsDefined()
        present = Usd.PrimIsActive if is_spare else Usd.PrimDefaultPredicate
        pending += prim.GetFilteredChildren(Usd.TraverseInstanceProxies(present))
        for relationship in prim.GetAuthoredRelationships():
            targets = (
                scene.stage.GetPrimAtPath(each.GetPrimPath()) for each in relationship.GetTargets()
            )
            pending += [
                target
                for target in targets
                if target and target.IsActive() and not target.IsPseudoRoot()
            ]
    return found


def _came_or_went(
    before: dict[Sdf.Path, Usd.Prim], after: dict[Sdf.Path, Usd.Prim], baseline: str
) -> Iterator[Fault]:
    """The topmost prim stands for those that came or went with it."""
    for paths, verb, fix in (
        (before.keys() - after.keys(), "removed", "Bring back {path}, as it is in {baseline}."),
        (after.keys() - before.keys(), "added", "Remove {path}, which {baseline} does not have."),
    ):
        for path in sorted(path for path in paths if path.GetParentPath() not in paths):
            yield Fault(str(path), f"{path} was {verb}.", fix.format(path=path, baseline=baseline))


def _other_settings(old: Scene, new: Scene) -> Iterator[Fault]:
    for key, read in _SETTINGS.items():
        if (was := read(old.stage)) != (now := read(new.stage)):
            finding = f"The stage's {key} is {now}, and was {was}."
            fix = f"Set {key} back to {was}."
            yield Fault("/", finding, fix, authored=authored_on_stage(new, key))
