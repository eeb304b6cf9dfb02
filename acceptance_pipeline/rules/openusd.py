"""Runs the validators that ship with OpenUSD."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from pxr import Tf, Usd, UsdShade, UsdValidation

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import ContractError, MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.intake.admission import Dependency
from acceptance_pipeline.intake.locator import stand_in_for_outside
from acceptance_pipeline.rules import subjects
from acceptance_pipeline.rules.asset_files import absence_finding, files_named_by
from acceptance_pipeline.rules.findings import RuleFinding, Severity, conclude
from acceptance_pipeline.rules.parameters import Validators
from acceptance_pipeline.rules.time_queries import require_time_queries_end

_SEVERITIES = {
    UsdValidation.ValidationErrorType.Error: Severity.FAILURE,
    UsdValidation.ValidationErrorType.Warn: Severity.WARNING,
    UsdValidation.ValidationErrorType.Info: Severity.INFO,
}
_UNRESOLVED = re.compile(r"Found unresolvable external dependency '(.*)'\.")
_UNREAD_NORMAL_MAP = re.compile(r"UsdUVTexture prim <([^>]+)>.* has invalid or unresolvable inputs")

# The schemas that a validator declares say where it is called, which is often not what it reads.
_SUBJECTS = {
    "usdValidation:CompositionErrorTest": subjects.STAGE,
    "usdValidation:StageMetadataChecker": subjects.STAGE,
    "usdGeomValidators:StageMetadataChecker": subjects.STAGE,
    "usdGeomValidators:EncapsulationChecker": subjects.BOUNDABLES,
    "usdGeomValidators:SubsetParentIsImageable": subjects.SUBSETS,
    "usdGeomValidators:SubsetFamilies": subjects.SUBSETS,
    "usdShadeValidators:MaterialBindingRelationships": subjects.BINDINGS,
    "usdShadeValidators:MaterialBindingApiAppliedValidator": subjects.BINDINGS,
    "usdShadeValidators:MaterialBindingCollectionValidator": subjects.COLLECTION_BINDINGS,
    "usdShadeValidators:SubsetMaterialBindFamilyName": subjects.SUBSETS,
    "usdShadeValidators:SubsetsMaterialBindFamily": subjects.SUBSETS,
    "usdShadeValidators:EncapsulationRulesValidator": subjects.SHADING_NODES,
    "usdUtilsValidators:MissingReferenceValidator": subjects.REFERENCED_FILES,
    "usdUtilsValidators:FileExtensionValidator": subjects.PACKAGES,
    "usdUtilsValidators:PackageEncapsulationValidator": subjects.PACKAGES,
    "usdUtilsValidators:RootPackageValidator": subjects.PACKAGES,
    "usdUtilsValidators:UsdzPackageValidator": subjects.PACKAGES,
    "usdPhysicsValidators:RigidBodyChecker": subjects.RIGID_BODIES,
    "usdPhysicsValidators:ColliderChecker": subjects.COLLIDERS,
    "usdPhysicsValidators:PhysicsJointChecker": subjects.JOINTS,
    "usdPhysicsValidators:ArticulationChecker": subjects.ARTICULATIONS,
}


def validators(context: CheckContext, parameters: Validators) -> Outcome:
    chosen = {name: _validator(name) for name in parameters.validators}
    read = {name: subjects_of(name) for name in chosen}
    counts = {name: kind.count(context) for name, kind in read.items()}
    return conclude(
        context,
        [finding for name in chosen for finding in _run(context, name, chosen[name])],
        sum(counts.values()),
        subjects.describe_pass(context, read),
        parameters.warnings_as_failures,
        subjects_by_rule=counts,
    )


def subjects_of(name: str) -> subjects.Subjects:
    if name in _SUBJECTS:
        return _SUBJECTS[name]
    schemas = _validator(name).GetMetadata().GetSchemaTypes()
    if not schemas:
        return subjects.PRIMS
    return subjects.of_schemas(f"{' or '.join(schemas)} prim", *schemas)


def _validator(name: str) -> UsdValidation.Validator:
    """The registry answers an unknown name with None, and a context silently drops that."""
    registry = UsdValidation.ValidationRegistry()
    known = sorted(entry.name for entry in registry.GetAllValidatorMetadata() if not entry.isSuite)
    validator = registry.GetOrLoadValidatorByName(name) if name in known else None
    if validator is None:
        unprefixed = [full for full in known if full.partition(":")[2] == name]
        hint = (
            f" Did you mean {' or '.join(unprefixed)}?" if unprefixed else suggestion(name, known)
        )
        raise ContractError("rule_unknown", f"validators: OpenUSD has no validator {name}.{hint}")
    return validator


def _run(
    context: CheckContext, name: str, validator: UsdValidation.Validator
) -> Iterator[RuleFinding]:
    try:
        if validator.GetMetadata().isTimeDependent:
            require_time_queries_end(context.scene)
        # Called directly on a stage, a validator of prims would report nothing.
        errors = UsdValidation.ValidationContext([validator]).Validate(context.scene.stage)
    except MissingEvidenceError as error:
        yield RuleFinding.of_error(name, error)
    except Tf.ErrorException as error:
        message = min(fault.commentary for fault in error.args)
        yield RuleFinding(name, Severity.CRASH, "rule_crashed", message)
    else:
        yield from (_finding(context, name, error) for error in errors if not error.HasNoError())


def _finding(context: CheckContext, name: str, error: UsdValidation.ValidationError) -> RuleFinding:
    if unresolved := _UNRESOLVED.fullmatch(error.GetMessage()):
        absent = context.shared("rules.absent", lambda: _absences(context))
        path = context.scene.relative(unresolved[1])
        if dependency := absent.get(path) or absent.get(re.split(r"[/[]", path.rstrip("]"))[-1]):
            return absence_finding(name, dependency)
        if path in context.admission.redirects.stand_ins:
            return RuleFinding(name, Severity.INFO, "false_alarm", f"{path} is in the delivery.")
    if (unread := _UNREAD_NORMAL_MAP.match(error.GetMessage())) and (
        finding := _unread_normal_map(context, name, unread[1])
    ):
        return finding
    if name.endswith(":MaterialBindingCollectionValidator") and _is_unbinding(error):
        message = "The binding is None, as OpenUSD writes it when a material is unbound."
        return RuleFinding(name, Severity.INFO, "false_alarm", message, _site(error))
    severity = _SEVERITIES[error.GetType()]
    return RuleFinding(name, severity, "rule_violated", error.GetMessage(), _site(error))


def _unread_normal_map(context: CheckContext, name: str, texture: str) -> RuleFinding | None:
    """The validator fails a map whose file it cannot find, and it finds no set of UDIM tiles."""
    attribute = context.scene.stage.GetAttributeAtPath(f"{texture}.inputs:file")
    sources = UsdShade.Input(attribute).GetValueProducingAttributes() if attribute else []
    files = [file for source in sources for file in files_named_by(context, source)]
    for file in files:
        if file.is_lacking:
            return replace(absence_finding(name, file, prim=texture), severity=Severity.UNKNOWN)
    if not files:
        return None
    message = f"The scale and bias of {texture} are not judged, since its map is a set of tiles."
    return RuleFinding(name, Severity.WARNING, "false_alarm", message, texture)


def _is_unbinding(error: UsdValidation.ValidationError) -> bool:
    """The validator takes a direct binding with no target for a faulty collection binding."""
    bindings = [site.GetProperty() for site in error.GetSites() if site.IsProperty()]
    return bool(bindings) and all(
        isinstance(binding, Usd.Relationship)
        and "collection" not in binding.SplitName()
        and not binding.GetTargets()
        for binding in bindings
    )


def _absences(context: CheckContext) -> dict[str, Dependency]:
    """OpenUSD names an absent file by its place or, if its path is bare, as it was authored."""
    absent = [dependency for dependency in context.admission.dependencies if not dependency.present]
    by_name = {each.authored: each for each in absent} | {each.path: each for each in absent}
    for each in absent:
        if each.outside:
            by_name[posixpath.basename(stand_in_for_outside(each.authored))] = each
    return by_name


def _site(error: UsdValidation.ValidationError) -> str:
    for site in error.GetSites():
        if site.IsProperty():
            return str(site.GetProperty().GetPath())
        if site.IsPrim() and not site.GetPrim().IsPseudoRoot():
            return str(site.GetPrim().GetPath())
    return ""
