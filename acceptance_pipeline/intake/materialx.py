"""MaterialX documents, which `usd-core` cannot open.

A layer of empty materials stands in for each, so that the scene composes and its bindings resolve.
"""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO
from xml.etree import ElementTree

from acceptance_pipeline.contract.errors import DeliveryError

_INCLUDE = "{http://www.w3.org/2001/XInclude}include"
_MATERIALS = ("surfacematerial", "volumematerial", "material")
# Where OpenUSD's own reader puts the other things that a layer can refer to.
_SCOPES = {"nodegraph": "NodeGraphs", "look": "Looks", "collection": "Collections"}


@dataclass(frozen=True)
class MaterialDocument:
    """`prims` maps each path that OpenUSD would give to its type. The files are as authored."""

    prims: dict[str, str]
    includes: list[str]
    images: list[str]


def read_materialx(file: IO[bytes], name: str) -> MaterialDocument:
    try:
        root = ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise DeliveryError("layer_unreadable", f"{name} is not readable XML: {error}.") from error
    if root.tag != "materialx":
        raise DeliveryError("layer_unreadable", f"{name} is not a MaterialX document.")
    prims = {f"/MaterialX/{scope}": "" for scope in ("Materials", "Shaders", *_SCOPES.values())}
    for element in root:
        if element.tag in _MATERIALS:
            prims[f"/MaterialX/Materials/{element.get('name')}"] = "Material"
        elif element.tag in _SCOPES:
            prims[f"/MaterialX/{_SCOPES[element.tag]}/{element.get('name')}"] = ""
    hrefs = (element.get("href", "") for element in root.iter(_INCLUDE))
    includes = [href for href in hrefs if href and not _is_standard_library(href)]
    return MaterialDocument(prims, includes, sorted(set(_images(root))))


def _is_standard_library(href: str) -> bool:
    """Every renderer has these, such as `libraries/stdlib/stdlib_defs.mtlx`."""
    folders = posixpath.dirname(href).split("/")
    return not {"stdlib", "pbrlib", "bxdf"}.isdisjoint(folders)


def _images(root: ElementTree.Element) -> Iterator[str]:
    pending = [(root, "")]
    while pending:
        element, prefix = pending.pop()
        prefix = element.get("fileprefix", prefix)
        value = element.get("value", "")
        # Of the tokens that a renderer fills in, only a UDIM's can be looked for.
        is_known = set("<[{").isdisjoint(value.replace("<UDIM>", ""))
        if element.get("type") == "filename" and value and is_known:
            yield prefix + value
        pending += [(child, prefix) for child in element]
