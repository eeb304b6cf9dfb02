"""The files that a scene's asset attributes name, inside or outside a `.usdz`."""

from typing import Any

from pxr import Ar, Sdf, Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.intake.admission import Dependency
from acceptance_pipeline.intake.locator import Location, Locator
from acceptance_pipeline.rules.findings import ASSUMED, RuleFinding, Severity, conclude
from acceptance_pipeline.rules.parameters import Files

_RULE = "files"


def audit_files(context: CheckContext, parameters: Files) -> Outcome:
    assets = referenced_assets(context)
    mdl_is_required = parameters.runtime_libraries == "require_local"
    findings = [
        absence_finding(_RULE, asset, mdl_is_required)
        for asset in assets
        if asset.is_lacking or asset.is_renderers_own
    ]
    files = counted(sum(asset.present for asset in assets), "asset file")
    all_well = f"The delivery holds the {files} that the scene needs from it."
    nothing = "Nothing to assess: the scene names no asset files."
    return conclude(context, findings, len(assets), all_well if assets else nothing)


def referenced_assets(context: CheckContext) -> list[Dependency]:
    """In any layer and any variant, selected or not."""
    return [file for file in context.admission.dependencies if file.kind == "asset"]


def suffix_of(path: str) -> str:
    """Of a file, or of a member of a package."""
    return path.rstrip("]").rpartition(".")[2].lower()


def absence_finding(
    rule: str, file: Dependency, mdl_is_required: bool = False, prim: str = ""
) -> RuleFinding:
    """An absent MDL module that we do not know may still be one that the renderer brings."""
    severity, code, message = Severity.FAILURE, "file_absent", file.describe_absence()
    if file.is_lfs_pointer:
        code = "lfs_pointer"
    elif file.outside:
        severity, code = Severity.UNKNOWN, "path_outside"
    elif file.is_renderers_own and not mdl_is_required:
        severity, code, message = Severity.INFO, ASSUMED, file.assumption().text
    elif suffix_of(file.path) == "mdl" and not mdl_is_required:
        severity, code = Severity.UNKNOWN, "mdl_unbundled"
        message += " Deliver this MDL module; a renderer may not have it."
    return RuleFinding(rule, severity, code, message, prim, file.fix(), file.path)


def files_named_by(context: CheckContext, attribute: Usd.Attribute) -> list[Dependency]:
    """The files of an asset attribute's strongest opinion: every key, and every UDIM tile."""
    for spec in attribute.GetPropertyStack(Usd.TimeCode.Default()):
        layer = spec.layer
        times = layer.ListTimeSamplesForPath(spec.path)
        values = [layer.QueryTimeSample(spec.path, time) for time in times]
        if spec.HasDefaultValue():
            values.append(spec.default)
        if values:
            referrer = _location(context.scene.relative(layer.identifier), context)
            paths = sorted({path for value in values for path in _asset_paths(value)})
            root, locate = Location(context.scene.root_layer), _locator(context).dependencies
            return [file for path in paths for file in locate(path, referrer, root)]
    return []


def _asset_paths(value: Any) -> list[str]:
    assets = value if isinstance(value, Sdf.AssetPathArray) else [value]
    return [asset.path for asset in assets if isinstance(asset, Sdf.AssetPath) and asset.path]


def _location(layer_name: str, context: CheckContext) -> Location:
    """Where a layer lies. One that is named as a package is that package's first member."""
    parts = []
    while layer_name:
        outer, layer_name = Ar.SplitPackageRelativePathOuter(layer_name)
        parts.append(outer)
    location = Location(parts[-1], tuple(parts[:-1]))
    while location.is_package:
        location = _locator(context).root_of(location)
    return location


def _locator(context: CheckContext) -> Locator:
    """Of the scene's folder, which for a derived scene holds its embedded images too."""

    def make() -> Locator:
        embedded = (file.path for file in context.admission.dependencies if file.embedded)
        return Locator(context.scene.folder, {*context.admission.files, *embedded})

    return context.shared("rules.locator", make)
