"""Whether prims have the materials that the owner named, with their shaders and files."""

from collections.abc import Iterator

from pxr import Sdf, Usd, UsdShade

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.rules.asset_files import absence_finding, files_named_by
from acceptance_pipeline.rules.findings import RuleFinding, Severity, conclude
from acceptance_pipeline.rules.parameters import MaterialDelivery

_RULE = "delivery"
_ASSET_TYPES = (Sdf.ValueTypeNames.Asset, Sdf.ValueTypeNames.AssetArray)


def delivery(context: CheckContext, parameters: MaterialDelivery) -> Outcome:
    findings = []
    materials = {}
    for path, wanted in parameters.bindings.items():
        try:
            materials[wanted] = _bound(context.scene.prim(path), wanted, parameters.purpose)
        except DefectError as error:
            findings.append(RuleFinding.of_error(_RULE, error, path))
    for path, material in materials.items():
        findings += _network_findings(context, material)
        try:
            if parameters.surface_shader_id:
                _require_surface(material, parameters.render_context, parameters.surface_shader_id)
        except (DefectError, MissingEvidenceError) as error:
            findings.append(RuleFinding.of_error(_RULE, error, path))
    count = len(parameters.bindings)
    shader = f" to {parameters.surface_shader_id}" if parameters.surface_shader_id else ""
    all_well = f"{counted(count, 'binding')}{shader} as required, with no file absent."
    return conclude(context, findings, count, all_well)


def _bound(prim: Usd.Prim, wanted: str, purpose: str) -> UsdShade.Material:
    token = UsdShade.Tokens.allPurpose if purpose == "allPurpose" else purpose
    material, _ = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial(token)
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
    start = [output.GetAttr() for output in material.GetOutputs()]
    pending = [(attribute, False) for attribute in start]
    on_the_way: set[Sdf.Path] = set()
    visited: set[Sdf.Path] = set()
    while pending:
        attribute, is_finished = pending.pop()
        path = attribute.GetPath()
        if is_finished:
            on_the_way.remove(path)
        elif path in on_the_way:
            yield _untraceable(path, "is connected in a cycle")
        elif path not in visited:
            visited.add(path)
            on_the_way.add(path)
            pending.append((attribute, True))
            sources, absent = _upstream(attribute)
            pending += [(source, False) for source in sources]
            for target in absent:
                yield _untraceable(path, f"is connected to {target}, which is not in the scene")
            if attribute.GetTypeName() in _ASSET_TYPES and not is_overridden(attribute):
                for file in files_named_by(context, attribute):
                    if file.is_lacking or file.is_renderers_own:
                        yield absence_finding(_RULE, file, prim=str(path))


def _upstream(attribute: Usd.Attribute) -> tuple[list[Usd.Attribute], list[Sdf.Path]]:
    """What an attribute's value depends on, and the connections that lead nowhere."""
    prim = attribute.GetPrim()
    if prim.IsA(UsdShade.Shader) and UsdShade.Output.IsOutput(attribute):
        return _shader_settings(prim), []
    sources, absent = [], []
    for target in attribute.GetConnections():
        owner = prim.GetStage().GetPrimAtPath(target.GetPrimPath())
        source = prim.GetStage().GetAttributeAtPath(target)
        if not owner or not owner.IsActive():
            absent.append(target)
        elif source:
            sources.append(source)
        elif owner.IsA(UsdShade.Shader):
            # Some exporters connect to an output that they never declare.
            sources += _shader_settings(owner)
        else:
            absent.append(target)
    return sources, absent


def _shader_settings(shader: Usd.Prim) -> list[Usd.Attribute]:
    attributes = shader.GetAuthoredAttributes()
    return [attribute for attribute in attributes if not UsdShade.Output.IsOutput(attribute)]


def is_overridden(attribute: Usd.Attribute) -> bool:
    """A connection that yields a value wins over the input's own."""
    if not (attribute.HasAuthoredConnections() and UsdShade.Input.IsInput(attribute)):
        return False
    producers = UsdShade.Input(attribute).GetValueProducingAttributes()
    return bool(producers) and attribute not in producers


def _untraceable(path: Sdf.Path, why: str) -> RuleFinding:
    message = f"{path} {why}. Supply a complete shading network."
    return RuleFinding(_RULE, Severity.UNKNOWN, "network_untraceable", message, str(path))
