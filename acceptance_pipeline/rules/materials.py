"""Whether prims have the materials that the owner named, with their shaders and files."""

from collections import defaultdict
from collections.abc import Iterator

from pxr import Sdf, Usd, UsdShade

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.rules.asset_files import absence_finding, files_named_by
from acceptance_pipeline.rules.findings import RuleFinding, Severity, conclude
from acceptance_pipeline.rules.networks import is_overridden, network_of
from acceptance_pipeline.rules.parameters import MaterialDelivery
from acceptance_pipeline.scene.materials import material_uses

_RULE = "delivery"
_ASSET_TYPES = (Sdf.ValueTypeNames.Asset, Sdf.ValueTypeNames.AssetArray)


def delivery(context: CheckContext, parameters: MaterialDelivery) -> Outcome:
    purpose = (
        UsdShade.Tokens.allPurpose if parameters.purpose == "allPurpose" else parameters.purpose
    )
    findings: list[RuleFinding] = []
    materials = {}
    for path, wanted in parameters.bindings.items():
        try:
            materials[wanted] = _bound(context.scene.prim(path), wanted, purpose)
            findings += _others_drawn(context, path, parameters, purpose)
        except DefectError as error:
            fix = f"Deliver {path}, bound to {wanted}."
            findings.append(RuleFinding.of_error(_RULE, error, path, fix))
    for path, material in materials.items():
        findings += _network_findings(context, material)
        try:
            if parameters.surface_shader_id:
                _require_surface(material, parameters.render_context, parameters.surface_shader_id)
        except (DefectError, MissingEvidenceError) as error:
            fix = f"Give {path} the surface shader {parameters.surface_shader_id}."
            findings.append(RuleFinding.of_error(_RULE, error, path, fix))
    count = len(parameters.bindings)
    shader = f" to {parameters.surface_shader_id}" if parameters.surface_shader_id else ""
    all_well = f"{counted(count, 'binding')}{shader} as required, with no file absent."
    return conclude(context, findings, count, all_well)


def _others_drawn(
    context: CheckContext, path: str, parameters: MaterialDelivery, purpose: str
) -> Iterator[RuleFinding]:
    """A binding on a child or a subset wins. As in check-3d, that does not fail."""
    wanted = parameters.bindings[path]
    drawn: dict[str, list[str]] = defaultdict(list)
    try:
        surfaces = context.drawn.beneath(path)
    except MissingEvidenceError as error:
        yield RuleFinding(_RULE, Severity.WARNING, error.code, error.reason, path)
        return
    for use in material_uses(surfaces, [purpose]):
        places = map(str, reversed(use.part.GetPath().GetPrefixes()))
        # A part that the contract names by itself is judged there.
        if next((place for place in places if place in parameters.bindings), path) == path:
            name = str(use.material.GetPath()) if use.material else "no material"
            drawn[name].append(str(use.part.GetPath()))
    for name, parts in drawn.items():
        if name != wanted:
            nowhere = "" if wanted in drawn else f" Nothing beneath it is drawn with {wanted}."
            message = f"{path} is bound to {wanted}, but {name} is drawn on {listed(parts, 3)}."
            yield RuleFinding(
                _RULE, Severity.WARNING, "binding_overridden", message + nowhere, path
            )


def _bound(prim: Usd.Prim, wanted: str, purpose: str) -> UsdShade.Material:
    material, _ = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial(purpose)
    if not material or not material.GetPrim().IsActive():
        reason = f"{prim.GetPath()} has no material; it should have {wanted}."
        raise DefectError("binding_differs", reason)
    if str(material.GetPath()) != wanted:
        reason = f"{prim.GetPath()} is bound to {material.GetPath()}, not {wanted}."
        raise DefectError("binding_differs", reason)
    return material


def _require_surface(material: UsdShade.Material, render_context: str, wanted: str) -> None:
    path = material.GetPath()
    shader, _, _ = material.ComputeSurfaceSource(render_context)
    if not shader:
        raise DefectError("shader_differs", f"{path} has no surface shader; {wanted} is required.")
    found = _identifier(shader, render_context)
    if found != wanted:
        reason = f"The surface shader of {path} is {found or 'unnamed'}, not {wanted}."
        raise DefectError("shader_differs", reason)


def _identifier(shader: UsdShade.Shader, render_context: str) -> str:
    implementation = shader.GetImplementationSource()
    if implementation == UsdShade.Tokens.id:
        return str(shader.GetShaderId() or "")
    if implementation == UsdShade.Tokens.sourceCode:
        reason = f"{shader.GetPath()} is inline shader code, which has no id. Author info:id."
        raise MissingEvidenceError("shader_unidentified", reason)
    source_types = [render_context, *sorted(shader.GetSourceTypes())]
    identifier = next(filter(None, map(shader.GetSourceAssetSubIdentifier, source_types)), None)
    if not identifier:
        reason = f"{shader.GetPath()} does not say which shader of its source asset it is."
        raise MissingEvidenceError("shader_unidentified", f"{reason} Author a subIdentifier.")
    return str(identifier)


def _network_findings(context: CheckContext, material: UsdShade.Material) -> Iterator[RuleFinding]:
    """Absent files and broken connections, in all that the material's outputs lead to."""
    network = network_of(material)
    for attribute in network.in_cycles:
        yield _untraceable(attribute.GetPath(), "is connected in a cycle")
    # Some exporters connect to an output that they never declare, which `wiring` judges.
    for attribute, target in network.absent:
        why = f"is connected to {target}, which is not in the scene"
        yield _untraceable(attribute.GetPath(), why)
    for attribute in network.attributes:
        if attribute.GetTypeName() in _ASSET_TYPES and not is_overridden(attribute):
            for file in files_named_by(context, attribute):
                if file.is_lacking or file.is_renderers_own:
                    yield absence_finding(_RULE, file, prim=str(attribute.GetPath()))


def _untraceable(path: Sdf.Path, why: str) -> RuleFinding:
    message = f"{path} {why}. Supply a complete shading network."
    return RuleFinding(_RULE, Severity.UNKNOWN, "network_untraceable", message, str(path))
