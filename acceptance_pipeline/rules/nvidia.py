"""Runs NVIDIA's asset rules: one at a time, on the selected variants, with nothing fixed."""

from collections.abc import Iterator
from typing import Any

import usd_validation_nvidia as library
from pxr import Sdf, Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import ContractError, MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.rules import openusd, subjects
from acceptance_pipeline.rules.findings import RuleFinding, Severity, conclude
from acceptance_pipeline.rules.parameters import NvidiaRules
from acceptance_pipeline.rules.time_queries import require_time_queries_end

_SEVERITIES = {
    library.IssueSeverity.ERROR: Severity.FAILURE,
    library.IssueSeverity.FAILURE: Severity.FAILURE,
    library.IssueSeverity.WARNING: Severity.WARNING,
}
_CRASHES = ("Uncaught error", "Failed to initialize rule")

# These see one prim at a time, edit nothing and take no parameters, so they can read our stage.
# The engine would compose another for each, which on a large scene costs as much as the rule.
_PRIM_RULES = {
    "ValidateTopologyChecker": subjects.MESHES,
    "ExtentsChecker": subjects.BOUNDABLES,
    "NormalsValidChecker": subjects.MESHES,
    "NormalsExistChecker": subjects.MESHES,
    "NormalsWindingsChecker": subjects.MESHES,
    "ZeroAreaFaceChecker": subjects.MESHES,
    "UsdDanglingMaterialBinding": subjects.BINDINGS,
}
_SUBJECTS = {
    **_PRIM_RULES,
    "DanglingOverPrimChecker": subjects.STAGE,
    "DefaultPrimChecker": subjects.STAGE,
    "StageMetadataChecker": subjects.STAGE,
    "LayerSpecChecker": subjects.LAYERS,
    "UsdAsciiPerformanceChecker": subjects.LAYERS,
    "MissingReferenceChecker": subjects.REFERENCED_FILES,
    "ManifoldChecker": subjects.MESHES,
    "SubdivisionSchemeChecker": subjects.MESHES,
    "UnusedMeshTopologyChecker": subjects.MESHES,
    "WeldChecker": subjects.MESHES,
    "UsdGeomSubsetChecker": subjects.SUBSETS,
    "MaterialOutOfScopeChecker": subjects.BINDINGS,
    "UsdMaterialBindingApi": subjects.BINDINGS,
    "MaterialOldMdlSchemaChecker": subjects.SHADERS,
    "MaterialUsdPreviewSurfaceChecker": subjects.SHADERS,
    "NormalMapTextureChecker": subjects.SHADERS,
    "ShaderImplementationSourceChecker": subjects.SHADERS,
    "UsdLuxSchemaChecker": subjects.LIGHTS,
    "MassChecker": subjects.MASSES,
}
_BLIND_TO_TIME = ("StageMetadataChecker", "DefaultPrimChecker", "UsdDanglingMaterialBinding")


def rules(context: CheckContext, parameters: NvidiaRules) -> Outcome:
    chosen = {name: _rule(name) for name in parameters.rules}
    read = {name: _subjects_of(rule) for name, rule in chosen.items()}
    counts = {name: kind.count(context) for name, kind in read.items()}
    return conclude(
        context,
        [finding for rule in chosen.values() for finding in _run(context, rule)],
        sum(counts.values()),
        subjects.describe_pass(context, read),
        parameters.warnings_as_failures,
        subjects_by_rule=counts,
    )


def _rule(name: str) -> Any:
    known = {rule.__name__: rule for rule in library.CategoryRuleRegistry().rules}
    if name not in known:
        hint = suggestion(name, sorted(known))
        raise ContractError("rule_unknown", f"rules: NVIDIA's library has no rule {name}.{hint}")
    return known[name]


def _subjects_of(rule: Any) -> subjects.Subjects:
    if rule.__name__ in _SUBJECTS:
        return _SUBJECTS[rule.__name__]
    wraps_openusd = hasattr(rule, "validator_name") and rule.is_implemented()
    return openusd.subjects_of(rule.validator_name()) if wraps_openusd else subjects.PRIMS


def _run(context: CheckContext, rule: Any) -> Iterator[RuleFinding]:
    name = rule.__name__
    if name == "ExtentsChecker" and context.admission.conversion:
        return  # The delivered format has no extents, so they would be ours that were judged.
    if name not in _BLIND_TO_TIME:
        try:
            require_time_queries_end(context.scene)
        except MissingEvidenceError as error:
            yield RuleFinding.of_error(name, error)
            return
    if name in _PRIM_RULES:
        yield from _run_on_each_prim(context, rule)
        return
    engine = library.ValidationEngine(init_rules=False, variants=False)
    engine.enable_rule(rule)
    for issue in engine.validate(context.scene.stage).issues:
        yield from _findings(name, issue)


def _run_on_each_prim(context: CheckContext, rule: Any) -> Iterator[RuleFinding]:
    name = rule.__name__
    checker = library.ComplianceChecker()
    checker.AddRule(rule)
    for instance in checker.rules:
        for prim in subjects.all_prims(context):
            if name == "NormalsWindingsChecker" and _has_no_faces(prim):
                continue  # It has no winding to judge, and the rule crashes on it.
            try:
                instance.CheckPrim(prim)
            except Exception as error:  # As the engine does, go on to the other prims.
                message = f"Uncaught error: {error}"
                yield RuleFinding(
                    name, Severity.CRASH, "rule_crashed", message, str(prim.GetPath())
                )
        instance.ResetCaches()
    for issue in checker.GetIssues():
        yield from _findings(name, issue)


def _has_no_faces(prim: Usd.Prim) -> bool:
    counts = prim.GetAttribute("faceVertexCounts")
    return not (counts and counts.Get(Usd.TimeCode.EarliestTime()))


def _findings(name: str, issue: Any) -> Iterator[RuleFinding]:
    message = issue.message or ""
    severity, code = _SEVERITIES.get(issue.severity, Severity.INFO), "rule_violated"
    # ERROR is both a rule's ordinary finding and its crash. An issue with no rule is the engine's
    # own, and says that the rule was skipped or the stage did not open.
    if issue.rule is None or message.startswith(_CRASHES):
        severity, code = Severity.CRASH, "rule_crashed"
    for site in issue.at if isinstance(issue.at, list | tuple) else [issue.at]:
        path = getattr(site, "path", None)
        is_prim = isinstance(path, Sdf.Path) and path != Sdf.Path.absoluteRootPath
        yield RuleFinding(name, severity, code, message, str(path) if is_prim else "")
