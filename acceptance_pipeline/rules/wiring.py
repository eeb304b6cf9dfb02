"""Whether the materials that are drawn can shade: a surface, whole connections, their primvars."""

from collections.abc import Iterator
from dataclasses import replace

from pxr import Sdf, Usd, UsdGeom, UsdShade

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Measure, Outcome
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.rules.findings import RuleFinding, Severity, conclude
from acceptance_pipeline.rules.networks import ShadingNetwork, network_of
from acceptance_pipeline.rules.parameters import MaterialWiring
from acceptance_pipeline.scene.materials import MaterialUse, material_uses

_RULE = "wiring"
# The outputs of the standard shaders, by how their ids start.
_OUTPUTS = {
    "UsdPreviewSurface": ("surface", "displacement"),
    "UsdUVTexture": ("r", "g", "b", "a", "rgb", "rgba"),
    "UsdPrimvarReader_": ("result",),
    "UsdTransform2d": ("result",),
}
# The input that names a primvar, likewise.
_READERS = {
    "UsdPrimvarReader_": "varname",
    "ND_UsdPrimvarReader_": "varname",
    "ND_geompropvalue": "geomprop",
}
_UVS = Sdf.ValueRoleNames.TextureCoordinate
_ALWAYS_THERE = ("points", "normals")


def wiring(context: CheckContext, parameters: MaterialWiring) -> Outcome:
    surfaces = context.drawn.beneath(parameters.path)
    if not surfaces and parameters.path != "/":
        reason = f"Nothing is drawn beneath {parameters.path}. Deliver its geometry, visible."
        raise MissingEvidenceError("nothing_drawn", reason)
    findings: set[RuleFinding] = set()
    primvars_read: dict[Usd.Prim, set[str]] = {}
    uses = material_uses(surfaces)
    for use in uses:
        if use.material is None:
            findings.update(_dangling(use))
            continue
        # Each instance has a copy of its prototype's materials, with the same faults.
        prim = use.material.GetPrim()
        original = prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim
        if original not in primvars_read:
            network = network_of(use.material)
            primvars_read[original] = set(filter(None, map(_primvar_read_by, network.shaders)))
            findings.update(_surface_findings(use.material), _connection_findings(network))
        findings.update(_absent_primvars(use, use.material, primvars_read[original]))
    bound = len({use.part for use in uses if use.material})
    materials = counted(len(primvars_read), "material")
    all_well = f"The wiring of {materials} on {counted(bound, 'part')} is whole."
    nothing = "Nothing to assess: nothing that is drawn has a material."
    outcome = conclude(context, findings, bound, all_well if bound else nothing)
    count = sum(finding.severity is Severity.FAILURE for finding in findings)
    return replace(outcome, measure=Measure(count, 0, "faults"))


def _fault(code: str, place: Sdf.Path, problem: str, fix: str) -> RuleFinding:
    return RuleFinding(_RULE, Severity.FAILURE, code, f"{place} {problem}.", str(place), fix)


def _dangling(use: MaterialUse) -> Iterator[RuleFinding]:
    """A binding with no target at all unbinds, on purpose."""
    if use.binding and (targets := use.binding.GetTargets()):
        problem = f"binds {targets[-1]}, which is not a material in the scene"
        fix = f"Deliver the material {targets[-1]}, or bind another."
        yield _fault("material_absent", use.binding.GetPath(), problem, fix)


def _surface_findings(material: UsdShade.Material) -> Iterator[RuleFinding]:
    """That of any renderer will do. Smoke and fog have a volume in its place."""
    terminals = (*material.GetSurfaceOutputs(), *material.GetVolumeOutputs())
    if not any(output.GetValueProducingAttributes(True) for output in terminals):
        fix = f"Connect outputs:surface of {material.GetPath()} to a surface shader."
        yield _fault("surface_absent", material.GetPath(), "has no surface shader", fix)


def _connection_findings(network: ShadingNetwork) -> Iterator[RuleFinding]:
    for attribute in network.in_cycles:
        fix = f"Break the loop of connections through {attribute.GetPrimPath()}."
        yield _fault("connection_broken", attribute.GetPath(), "is connected in a cycle", fix)
    for attribute, target in (*network.absent, *network.undeclared):
        yield _broken(attribute, target, "which does not exist")
    for attribute in network.attributes:
        for target in attribute.GetConnections():
            source = attribute.GetStage().GetAttributeAtPath(target)
            if source and UsdShade.Output.IsOutput(source) and (why := _why_unfed(source)):
                yield _broken(attribute, target, why)
    for shader in network.shaders:
        coordinates = shader.GetAttribute("inputs:st")
        is_mapped = coordinates and coordinates.HasAuthoredConnections()
        if _id_of(shader) == "UsdUVTexture" and not is_mapped:
            problem = "has no st connected, so it shows one texel"
            fix = "Connect its inputs:st to a UsdPrimvarReader_float2."
            finding = _fault("texture_unmapped", shader.GetPath(), problem, fix)
            yield replace(finding, severity=Severity.WARNING)


def _why_unfed(output: Usd.Attribute) -> str | None:
    """An output can be declared, and still give nothing."""
    prim = output.GetPrim()
    if not prim.IsA(UsdShade.Shader):
        is_fed = output.HasAuthoredConnections() or output.HasAuthoredValue()
        return None if is_fed else "which is connected to nothing"
    names = _standard_outputs(prim)
    if names and UsdShade.Output(output).GetBaseName() not in names:
        return f"which a {_id_of(prim)} does not have"
    return None


def _broken(attribute: Usd.Attribute, target: Sdf.Path, why: str) -> RuleFinding:
    owner = attribute.GetStage().GetPrimAtPath(target.GetPrimPath())
    fix = f"Connect {attribute.GetName()} to an output that gives a value, or disconnect it."
    if owner and (names := _standard_outputs(owner)):
        outputs = listed([f"outputs:{name}" for name in names], most=6)
        fix = f"Connect {attribute.GetName()} to a declared output of {owner.GetName()}: {outputs}."
    return _fault("connection_broken", attribute.GetPath(), f"is connected to {target}, {why}", fix)


def _id_of(shader: Usd.Prim) -> str:
    identifier = shader.GetAttribute("info:id")
    return str((identifier and identifier.Get()) or "")


def _standard_outputs(shader: Usd.Prim) -> tuple[str, ...]:
    identifier = _id_of(shader)
    return next((names for start, names in _OUTPUTS.items() if identifier.startswith(start)), ())


def _primvar_read_by(shader: Usd.Prim) -> str | None:
    identifier = _id_of(shader)
    for start, name in _READERS.items():
        given = UsdShade.Shader(shader).GetInput(name) if identifier.startswith(start) else None
        for source in given.GetValueProducingAttributes() if given else ():
            return str(source.Get(Usd.TimeCode.EarliestTime()) or "")
    return None


def _absent_primvars(
    use: MaterialUse, material: UsdShade.Material, names: set[str]
) -> Iterator[RuleFinding]:
    """Renderers make up coordinates for built-in shapes, so only meshes are held to this."""
    if not use.surface.shape.is_mesh:
        return
    mesh = use.surface.prim
    holders = [mesh, *(each.instancer.prim for each in use.surface.instancing)]
    for name in names.difference(_ALWAYS_THERE):
        if not any(_has_primvar(holder, name) for holder in holders):
            others = UsdGeom.PrimvarsAPI(mesh).GetPrimvarsWithAuthoredValues()
            maps = [each.GetPrimvarName() for each in others if each.GetTypeName().role == _UVS]
            fix = f"Export {mesh.GetName()} with the UV map or attribute {name}"
            fix += f", or make the material read {listed(maps)}." if maps else "."
            problem = f"has no primvar {name}, which its material {material.GetPath()} reads"
            yield _fault("primvar_absent", mesh.GetPath(), problem, fix)


def _has_primvar(prim: Usd.Prim, name: str) -> bool:
    if not Sdf.Path.IsValidNamespacedIdentifier(name) or name.endswith(":indices"):
        return False
    primvar = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
    value = primvar.Get(Usd.TimeCode.EarliestTime()) if primvar else None
    return value is not None and (not primvar.GetTypeName().isArray or len(value) > 0)
