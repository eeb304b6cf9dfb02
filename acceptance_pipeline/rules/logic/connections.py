"""A plant's equipment, ports and connections, against the owner's diagram."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pxr import Sdf, Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.rules.findings import RuleFinding, Severity, conclude
from acceptance_pipeline.rules.logic.parameters import ProcessConnections
from acceptance_pipeline.rules.time_queries import require_time_queries_end

_RULE = "match"
_TEXT_TYPES = (Sdf.ValueTypeNames.String, Sdf.ValueTypeNames.Token)


def match(context: CheckContext, parameters: ProcessConnections) -> Outcome:
    require_time_queries_end(context.scene)
    ports = [port for asset in parameters.assets for port in asset.ports]
    findings, prims = [], {}
    for path in [asset.path for asset in parameters.assets] + [port.path for port in ports]:
        try:
            prims[path] = context.scene.prim(path)
        except DefectError as error:
            fix = f"Deliver an active prim at exactly {path}."
            findings.append(_failure("equipment_absent", error.reason, path, fix))
    for asset in (asset for asset in parameters.assets if asset.path in prims):
        findings += _label(prims[asset.path], parameters.tag_attribute, asset.tag, {})
    for port in (port for port in ports if port.path in prims):
        prim, aliases = prims[port.path], parameters.direction_aliases
        findings += _label(prim, parameters.port_name_attribute, port.name, {})
        findings += _label(prim, parameters.direction_attribute, port.direction, aliases)
        findings += _edges(prim, parameters)
    all_well = (
        f"The scene has the diagram's {counted(len(parameters.assets), 'asset')}, "
        f"{counted(len(ports), 'port')} and {counted(len(parameters.connections), 'connection')}."
    )
    outcome = conclude(context, findings, len(parameters.assets) + len(ports), all_well)
    return replace(outcome, unchecked=_unlisted_ports(context, parameters))


def _label(
    prim: Usd.Prim, name: str, wanted: str, aliases: Mapping[str, str]
) -> Iterator[RuleFinding]:
    attribute, path = prim.GetAttribute(name), f"{prim.GetPath()}.{name}"
    fix = f'Author {path} as the string "{wanted}", with no keys.'
    if not (attribute and attribute.HasAuthoredValue()):
        flaw = "has no authored value"
    elif attribute.GetTypeName() not in _TEXT_TYPES:
        flaw = f"is a {attribute.GetTypeName()}, and not a string or a token"
    elif attribute.GetNumTimeSamples():
        flaw = "has keys"
    else:
        word = attribute.Get()
        if aliases.get(word, word) != wanted:
            yield _failure("label_differs", f'{path} is "{word:.80}", not "{wanted}".', path, fix)
        return
    yield RuleFinding(_RULE, Severity.UNKNOWN, "label_unreadable", f"{path} {flaw}.", path, fix)


def _edges(port: Usd.Prim, parameters: ProcessConnections) -> Iterator[RuleFinding]:
    source, name = str(port.GetPath()), parameters.connection_relationship
    relationship, path = port.GetRelationship(name), f"{source}.{name}"
    found = set(map(str, relationship.GetTargets())) if relationship else set()
    wanted = {each.to for each in parameters.connections if each.source == source}
    for target in sorted(wanted - found):
        finding, fix = f"{source} is not connected to {target}.", f"Add {target} to {path}."
        yield _failure("connection_absent", finding, source, fix)
    for target in () if parameters.allow_extra_connections else sorted(found - wanted):
        finding = f"{source} is connected to {target}, which the diagram does not have."
        yield _failure("connection_extra", finding, source, f"Take {target} out of {path}.")


def _unlisted_ports(context: CheckContext, parameters: ProcessConnections) -> tuple[str, ...]:
    """A sentence on the prims that feed a port of the diagram, and are not in it themselves."""
    ports = {port.path for asset in parameters.assets for port in asset.ports}
    feeders = []
    for prim in context.scene.prims():
        relationship = prim.GetRelationship(parameters.connection_relationship)
        is_unlisted = relationship and str(prim.GetPath()) not in ports
        if is_unlisted and ports.intersection(map(str, relationship.GetTargets())):
            feeders.append(str(prim.GetPath()))
    sentence = f"Not in the diagram, and connected to one of its ports: {listed(feeders)}."
    return (sentence,) if feeders else ()


def _failure(code: str, finding: str, path: str, fix: str) -> RuleFinding:
    return RuleFinding(_RULE, Severity.FAILURE, code, finding, path, fix)
