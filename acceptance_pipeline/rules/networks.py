"""All that a material's outputs lead to, and the connections on the way that lead nowhere."""

from dataclasses import dataclass, field

from pxr import Sdf, Usd, UsdShade

Link = tuple[Usd.Attribute, Sdf.Path]
"""An attribute, and a path that it is connected to."""


@dataclass
class ShadingNetwork:
    """`undeclared` connections reach a shader with no such output; `absent` ones reach nothing."""

    attributes: list[Usd.Attribute] = field(default_factory=list)
    in_cycles: list[Usd.Attribute] = field(default_factory=list)
    absent: list[Link] = field(default_factory=list)
    undeclared: list[Link] = field(default_factory=list)
    shaders: dict[Usd.Prim, None] = field(default_factory=dict)


def network_of(material: UsdShade.Material) -> ShadingNetwork:
    network = ShadingNetwork()
    pending = [(output.GetAttr(), False) for output in material.GetOutputs()]
    on_the_way: set[Sdf.Path] = set()
    visited: set[Sdf.Path] = set()
    while pending:
        attribute, is_finished = pending.pop()
        path = attribute.GetPath()
        if is_finished:
            on_the_way.remove(path)
        elif path in on_the_way:
            network.in_cycles.append(attribute)
        elif path not in visited:
            visited.add(path)
            on_the_way.add(path)
            network.attributes.append(attribute)
            pending.append((attribute, True))
            pending += [(source, False) for source in _upstream(attribute, network)]
    return network


def is_overridden(attribute: Usd.Attribute) -> bool:
    """A connection that yields a value wins over the input's own."""
    if not (attribute.HasAuthoredConnections() and UsdShade.Input.IsInput(attribute)):
        return False
    producers = UsdShade.Input(attribute).GetValueProducingAttributes()
    return bool(producers) and attribute not in producers


def _upstream(attribute: Usd.Attribute, network: ShadingNetwork) -> list[Usd.Attribute]:
    """What an attribute's value depends on."""
    prim = attribute.GetPrim()
    if prim.IsA(UsdShade.Shader) and UsdShade.Output.IsOutput(attribute):
        return _settings(prim, network)
    sources = []
    for target in attribute.GetConnections():
        owner = prim.GetStage().GetPrimAtPath(target.GetPrimPath())
        source = prim.GetStage().GetAttributeAtPath(target)
        if owner and owner.IsActive() and source:
            sources.append(source)
        elif owner and owner.IsActive() and owner.IsA(UsdShade.Shader):
            network.undeclared.append((attribute, target))
            sources += _settings(owner, network)
        else:
            network.absent.append((attribute, target))
    return sources


def _settings(shader: Usd.Prim, network: ShadingNetwork) -> list[Usd.Attribute]:
    network.shaders[shader] = None
    attributes = shader.GetAuthoredAttributes()
    return [attribute for attribute in attributes if not UsdShade.Output.IsOutput(attribute)]
