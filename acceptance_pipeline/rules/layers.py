"""Checks on every layer that was admitted, those of unselected variants too."""

from pxr import Ar, Sdf, UsdUtils

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Authored, Fault
from acceptance_pipeline.contract.outcome import Action, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import counted, number
from acceptance_pipeline.intake.admission import composed, is_layer
from acceptance_pipeline.rules.parameters import LayerDependencies, LayerMetadata


def metadata(context: CheckContext, parameters: LayerMetadata) -> Outcome:
    wanted = {"metersPerUnit": parameters.meters_per_unit, "upAxis": parameters.up_axis}
    names = _layer_names(context)
    different, unauthored = [], []
    for name in names:
        layer = Sdf.Layer.FindOrOpen(f"{context.scene.folder}/{name}")
        for key, value in wanted.items():
            where, must = Authored(name, key), f"{key} = {_show(value)}"
            if not layer.pseudoRoot.HasInfo(key):
                finding, fix = f"{name} does not author {key}.", f"Author {must} in {name}."
                unauthored.append(Fault(name, finding, fix, authored=where))
            elif (found := layer.pseudoRoot.GetInfo(key)) != value:
                finding = f"{key} is {_show(found)} in {name}, not {_show(value)}."
                fix = f"Export {name} with {must}, converting its content."
                different.append(Fault(name, finding, fix, authored=where))
    faults = (*different, *unauthored)
    if not faults:
        settings = " and ".join(f"{key} = {_show(value)}" for key, value in wanted.items())
        reason = f"Each of the scene's layers, {len(names):,} in all, authors {settings}."
        return passed(reason, subjects=len(names))
    is_wrong = different or parameters.require_authored_on_every_layer
    code = "metadata_differs" if different else "metadata_absent"
    answer = failed if is_wrong else unknown
    return answer(code, _summary(faults), subjects=len(names), faults=faults)


def dependencies(context: CheckContext, _: LayerDependencies) -> Outcome:
    admission = context.admission
    if conversion := admission.conversion:
        reason = f"{conversion.source} is {conversion.format}, whose files OpenUSD does not walk."
        return unknown("not_openusd", reason, action=Action.FIX_CONTRACT)
    # OpenUSD would go looking outside the delivery for these, so it is not asked.
    faults = [
        Fault(each.path, each.describe_absence(), each.fix())
        for each in admission.dependencies
        if each.is_lfs_pointer or not each.present
    ]
    for layer, paths in admission.redirects.paths.items():
        for path in paths if not faults else ():
            finding = f"{layer} refers to {path}, which OpenUSD does not read as it is written."
            faults.append(Fault(layer, finding, "Name a USD layer or an image, exactly as sent."))
    if faults := faults or _disagreements(context):
        return unknown("dependencies_differ", _summary(tuple(faults)), faults=tuple(faults))
    count = len(admission.scene_files())
    reason = f"OpenUSD finds the {counted(count, 'admitted file')}, and no other."
    return passed(reason, subjects=count)


def _layer_names(context: CheckContext) -> list[str]:
    """Value clips are layers too, though they arrive as plain asset paths."""
    others = (each for each in context.admission.dependencies if each.present)
    names = [each.path for each in others if is_layer(each.path.rstrip("]"))]
    return [context.scene.root_layer, *names]


def _disagreements(context: CheckContext) -> list[Fault]:
    scene = context.scene
    layers, assets, unresolved = UsdUtils.ComputeAllDependencies(
        scene.stage.GetRootLayer().realPath
    )
    paths = (*(layer.identifier for layer in layers), *assets)
    found = {composed(scene.relative(Ar.SplitPackageRelativePathOuter(each)[0])) for each in paths}
    admitted = set(map(composed, context.admission.scene_files()))
    findings = {
        **dict.fromkeys(map(scene.relative, unresolved), "does not resolve"),
        **dict.fromkeys(found - admitted, "finds the unadmitted file"),
        **dict.fromkeys(admitted - found, "does not find"),
    }
    fix = "Refer to {} by a plain relative path."
    return [
        Fault(path, f"OpenUSD {finding} {path}.", fix.format(path))
        for path, finding in sorted(findings.items())
    ]


def _summary(faults: tuple[Fault, ...]) -> str:
    more = f" Also {counted(len(faults) - 1, 'other finding')}." if len(faults) > 1 else ""
    return faults[0].finding + more


def _show(value: object) -> str:
    return number(value, digits=16) if isinstance(value, float) else f"{value!s:.40}"
