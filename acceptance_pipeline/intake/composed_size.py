"""How many prims the layers would compose, and how deeply, worked out without composing them.

A few kilobytes of references can multiply to more prims than memory holds, and OpenUSD crashes on
very deep nesting. Prims that have the same opinions have the same descendants, so each such kind is
counted once. The count is close rather than exact, and the inventory has the last word.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import IO

from pxr import Sdf

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.limits import MIB, Limits
from acceptance_pipeline.intake.locator import Location

_NOT_BRACES = bytes(set(range(256)) - set(b"{}"))
_ARC_LISTS = {
    "references": "referenceList",
    "payload": "payloadList",
    "inheritPaths": "inheritPathList",
    "specializes": "specializesList",
}
# Classes and overs are composed too, but the limit does not count them.
_MARGIN = 2

Site = tuple[Location, str]
"""The first layer of a layer stack, and a prim's path there."""


@dataclass
class PrimOpinion:
    """One prim spec. An arc is an asset path and a prim path, either of which may be empty."""

    children: list[str]
    arcs: list[tuple[str, str]] = field(default_factory=list)
    selections: dict[str, str] = field(default_factory=dict)
    deactivates: bool = False


@dataclass(frozen=True)
class LayerTree:
    opinions: dict[str, PrimOpinion]
    sublayers: list[str]
    default_prim: str


def require_shallow_text(file: IO[bytes], name: str, limits: Limits) -> None:
    """The parser recurses once for each brace. A variant takes two."""
    depth = 0
    while chunk := file.read(MIB):
        steps = (1 if brace == ord("{") else -1 for brace in chunk.translate(None, _NOT_BRACES))
        depths = list(accumulate(steps, initial=depth))
        if max(depths) > 2 * limits.max_prim_depth:
            raise _too_deep(name, limits)
        depth = depths[-1]


def read_tree(layer: Sdf.Layer, name: str, limits: Limits) -> LayerTree:
    opinions = {}
    pending = [(layer.pseudoRoot, "/", 0)]
    while pending:
        spec, path, depth = pending.pop()
        if depth > limits.max_prim_depth:
            raise _too_deep(name, limits)
        children = spec.nameChildren
        opinions[path] = opinion = PrimOpinion(children.keys())
        for child, child_spec in zip(opinion.children, children.values(), strict=True):
            pending.append((child_spec, _child_path(path, child), depth + 1))
        keys = spec.ListInfoKeys()
        opinion.deactivates = "active" in keys and not spec.active
        for key in _ARC_LISTS.keys() & keys:
            opinion.arcs += map(_arc, getattr(spec, _ARC_LISTS[key]).GetAppliedItems())
        if "variantSelection" in keys:
            opinion.selections = dict(spec.variantSelections)
        if "variantSetNames" in keys:
            for set_name, variant_set in spec.variantSets.items():
                for option, variant in variant_set.variants.items():
                    pending.append((variant.primSpec, f"{path}{{{set_name}={option}}}", depth + 1))
    return LayerTree(opinions, list(layer.subLayerPaths), f"/{layer.defaultPrim.lstrip('/')}")


class ComposedSize:
    """`resolve(authored, layer)` gives the layer that an arc leads to, if it is in `trees`.

    `options` are selected in every variant set of their name, whatever the layers select.
    """

    def __init__(
        self,
        trees: Mapping[Location, LayerTree],
        resolve: Callable[[str, Location], Location | None],
        limits: Limits,
        options: Mapping[str, str],
    ) -> None:
        self._options = options
        self._trees = trees
        self._resolve = resolve
        self._limits = limits
        self._stacks: dict[Location, list[Location]] = {}

    def require_within_limits(self, root: Location) -> None:
        opinions = (each for tree in self._trees.values() for each in tree.opinions.values())
        if not any(opinion.arcs for opinion in opinions):
            return
        top: tuple[Site, ...] = ((root, "/"),)
        # The prims and the levels of each kind of prim. One that is still open counts as none:
        # that is a cycle, which OpenUSD names.
        sizes = {top: (0, 0)}
        way = [(top, children := self._children(top, root), iter(children))]
        while way:
            kind, children, remaining = way[-1]
            child = next((each for each in remaining if each not in sizes), None)
            if child is not None:
                sizes[child] = (0, 0)
                way.append((child, below := self._children(child, root), iter(below)))
                levels, prims = len(way) - 1, len(sizes)
            else:
                prims = 1 + sum(sizes[each][0] for each in children)
                levels = max((sizes[each][1] + 1 for each in children), default=0)
                sizes[kind] = (prims, levels)
                way.pop()
            if levels > self._limits.max_prim_depth:
                raise _too_deep(str(root), self._limits)
            if prims > _MARGIN * self._limits.max_prims + 1:
                raise MissingEvidenceError(
                    "limit_exceeded",
                    f"The references of {root} multiply to too many prims: "
                    f"the limit max_prims is {self._limits.max_prims:,}.",
                )

    def _children(self, sites: tuple[Site, ...], root: Location) -> list[tuple[Site, ...]]:
        """Each child, as the sites that hold opinions on it."""
        children: dict[str, dict[Site, None]] = {}
        for (stack, path), opinion in self._opinions_on(sites, root):
            if opinion.deactivates:
                return []
            for name in opinion.children:
                children.setdefault(name, {})[stack, _child_path(path, name)] = None
        return [tuple(found) for found in children.values()]

    def _opinions_on(
        self, sites: tuple[Site, ...], root: Location
    ) -> Iterator[tuple[Site, PrimOpinion]]:
        """Those at the sites, and at all that their arcs and selected variants lead to."""
        hops = dict.fromkeys(sites, 0)
        found = list(sites)
        selections = dict(self._options)
        for site in found:
            stack, path = site
            if hops[site] > self._limits.max_layer_depth:
                raise MissingEvidenceError(
                    "limit_exceeded",
                    f"The references of {root} are nested too deeply: "
                    f"the limit max_layer_depth is {self._limits.max_layer_depth:,}.",
                )
            further: list[Site] = []
            for layer in self._stack(stack):
                if opinion := self._trees[layer].opinions.get(path):
                    yield site, opinion
                    selections = opinion.selections | selections
                    further += self._targets(opinion, layer, stack)
            for name, option in selections.items():
                variant = f"{path}{{{name}={option}}}"
                if any(variant in self._trees[layer].opinions for layer in self._stack(stack)):
                    further.append((stack, variant))
            for target in further:
                if target not in hops:
                    hops[target] = hops[site] + 1
                    found.append(target)

    def _targets(self, opinion: PrimOpinion, layer: Location, stack: Location) -> Iterator[Site]:
        for authored, path in opinion.arcs:
            if target := self._resolve(authored, layer) if authored else stack:
                yield target, path or self._trees[target].default_prim

    def _stack(self, first: Location) -> list[Location]:
        if first not in self._stacks:
            self._stacks[first] = layers = [first]
            for layer in layers:
                for authored in self._trees[layer].sublayers:
                    sublayer = self._resolve(authored, layer)
                    if sublayer and sublayer not in layers:
                        layers.append(sublayer)
        return self._stacks[first]


def _arc(item: Sdf.Path | Sdf.Reference | Sdf.Payload) -> tuple[str, str]:
    return ("", str(item)) if isinstance(item, Sdf.Path) else (item.assetPath, str(item.primPath))


def _child_path(path: str, name: str) -> str:
    return path + name if path.endswith(("/", "}")) else f"{path}/{name}"


def _too_deep(name: str, limits: Limits) -> MissingEvidenceError:
    return MissingEvidenceError(
        "limit_exceeded",
        f"The prims of {name} are nested too deeply: "
        f"the limit max_prim_depth is {limits.max_prim_depth:,}.",
    )
