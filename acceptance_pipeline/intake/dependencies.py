"""Walks a scene's dependencies one layer at a time, before anything is composed.

Opening a stage follows absolute paths, `..` and unselected variants out of the delivery. Opening
a single layer follows nothing, so each path is admitted before OpenUSD is given the chance.
"""

import posixpath
import re
from collections import defaultdict, deque
from dataclasses import dataclass
from functools import cache

from pxr import Sdf, Tf, UsdUtils

from acceptance_pipeline.contract.errors import DeliveryError, MissingEvidenceError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.variants import Variant
from acceptance_pipeline.intake.admission import (
    LFS_POINTER,
    Dependency,
    Redirects,
    describe_lfs_pointer,
    is_layer,
    is_materialx,
)
from acceptance_pipeline.intake.archive import ARCHIVE_FAULTS
from acceptance_pipeline.intake.composed_size import (
    ComposedSize,
    LayerTree,
    read_tree,
    require_shallow_text,
)
from acceptance_pipeline.intake.locator import Location, Locator
from acceptance_pipeline.intake.materialx import MaterialDocument, read_materialx
from acceptance_pipeline.intake.redirected_scene import redirect


@dataclass(frozen=True)
class Reference:
    authored: str
    composes: bool


class DependencyWalk:
    """Holds the layers that it opened, so that the stage need not parse them again."""

    def __init__(self, locator: Locator, limits: Limits) -> None:
        self.locator = locator
        self.limits = limits
        self._layers: list[Sdf.Layer] = []
        self._references: dict[Location, list[Reference]] = {}
        self._trees: dict[Location, LayerTree] = {}
        self._documents: dict[Location, MaterialDocument] = {}
        self._redirects: dict[Location, dict[str, str]] = defaultdict(dict)
        self._stand_ins: dict[str, dict[str, str]] = {}

    def unreferred(self, layers: list[str]) -> list[str]:
        """Those that none of the others refers to, or else all.

        Converters leave unused libraries among an asset's parts, and those are no roots.
        """
        if len(layers) == 1:
            return layers
        parts = {path: self._targets_of(path) for path in layers}
        referred = set[str]().union(*parts.values())
        roots = [path for path in layers if path not in referred]
        folders_of_parts = {
            folder
            for root in roots
            for folder in map(posixpath.dirname, parts[root].intersection(layers))
            if folder and posixpath.dirname(folder) == posixpath.dirname(root)
        }
        spare = [
            path
            for path in roots
            if posixpath.dirname(path) in folders_of_parts and parts[path].isdisjoint(layers)
        ]
        return [path for path in roots if path not in spare] or layers

    def dependencies_of(self, root_layer: str) -> list[Dependency]:
        root = Location(root_layer)
        found: dict[str, Dependency] = {}
        queue = deque([(root, 0)])
        visited = {root}
        while queue:
            layer, depth = queue.popleft()
            self._require_within_limits(layer, depth, len(found))
            if layer.is_package:
                self._require_layer_content(layer)
                queue.append((self.locator.root_of(layer), depth + bool(layer.packages)))
                continue
            for reference in self._references_in(layer):
                targets = self.locator.locate(reference.authored, layer, root)
                for dependency in self._describe(reference, layer, root):
                    if reference.composes or dependency.path not in found:
                        found[dependency.path] = dependency
                if layer in self._trees and targets:
                    self._note_redirect(reference, layer, targets[0], root)
                elif layer in self._trees and reference.composes:
                    self._stand_in_if_materialx(reference.authored, layer)
                for target in targets:
                    # Value clips are layers too, though they arrive as plain asset paths.
                    is_followed = is_layer(target.path) or reference.composes
                    if is_followed and target not in visited:
                        visited.add(target)
                        queue.append((target, depth + 1))
        found.pop(root_layer, None)
        self._require_within_limits(root, 0, len(found))
        self.require_composable(root)
        return [found[path] for path in sorted(found)]

    def redirects(self) -> Redirects:
        """What the walk found that OpenUSD must not be given as it was authored."""
        paths = {}
        for layer, changes in self._redirects.items():
            paths[str(layer)] = changes
            # OpenUSD opens a package's first member a second time, under the package's name.
            while layer.packages and self.locator.root_of(layer.package()) == layer:
                layer = layer.package()
                paths[str(layer)] = changes
        return Redirects(paths=paths, stand_ins=self._stand_ins)

    def _note_redirect(
        self, reference: Reference, layer: Location, target: Location, root: Location
    ) -> None:
        authored = reference.authored
        if reference.composes and is_materialx(target.path):
            self._stand_ins[str(target)] = self._prims_of(target, root)
            self._redirects[layer][authored] = str(target)
        elif (respelt := self.locator.respelling(authored, layer, root)) != authored:
            self._redirects[layer][authored] = respelt

    def _stand_in_if_materialx(self, authored: str, layer: Location) -> None:
        """For a document that is absent: it holds no geometry, so the other checks can run."""
        if is_materialx(authored):
            name = self._redirects[layer][authored] = str(layer.sibling(authored))
            arcs = (arc for each in self._trees[layer].opinions.values() for arc in each.arcs)
            wanted = {path: "" for asset, path in arcs if asset == authored and path}
            self._stand_ins.setdefault(name, {}).update(wanted)

    def _prims_of(self, first: Location, root: Location) -> dict[str, str]:
        """Those of a MaterialX document, and of all that it includes."""
        prims: dict[str, str] = {}
        documents = [first]
        for document in documents:
            for reference in self._references_in(document):
                found = self.locator.locate(reference.authored, document, root)
                if reference.composes:
                    documents += [each for each in found if each not in documents]
            prims |= self._documents[document].prims
        return prims

    def require_composable(self, root: Location, variant: Variant = ()) -> None:
        """After `dependencies_of`. With a `variant`, as it would be with those options."""

        def first_layer(location: Location) -> Location:
            while location.is_package:
                location = self.locator.root_of(location)
            return location

        @cache
        def resolve(authored: str, referrer: Location) -> Location | None:
            layers = map(first_layer, self.locator.locate(authored, referrer, root))
            return next((layer for layer in layers if layer in self._trees), None)

        options = {selection.variant_set: selection.option for selection in variant}
        size = ComposedSize(self._trees, resolve, self.limits, options)
        size.require_within_limits(first_layer(root))

    def _require_within_limits(self, layer: Location, depth: int, dependencies: int) -> None:
        limits = self.limits
        if depth > limits.max_layer_depth:
            raise MissingEvidenceError(
                "limit_exceeded",
                f"{layer} is nested too deeply: "
                f"the limit max_layer_depth is {limits.max_layer_depth:,}.",
            )
        if dependencies + 1 > limits.max_dependency_files:
            raise MissingEvidenceError(
                "limit_exceeded",
                "The scene needs too many files: "
                f"the limit max_dependency_files is {limits.max_dependency_files:,}.",
            )

    def _describe(self, reference: Reference, layer: Location, root: Location) -> list[Dependency]:
        path = reference.authored.rstrip("]")
        if reference.composes and not (is_layer(path) or is_materialx(path)):
            raise DeliveryError(
                "layer_unsupported",
                f"{layer} composes {reference.authored}, which is not a USD layer. "
                "Convert it to USD.",
            )
        found = self.locator.dependencies(reference.authored, layer, root)
        if reference.composes and (found[0].present or not is_materialx(path)):
            return [dependency.model_copy(update={"kind": "layer"}) for dependency in found]
        return found

    def _targets_of(self, path: str) -> set[str]:
        """The other delivered files that a layer refers to, or means to."""
        layer = Location(path)
        if layer.is_package:
            return set()
        targets: set[str] = set()
        for reference in self._references_in(layer):
            found = self.locator.locate(reference.authored, layer, Location(""))
            targets.update((*target.packages, target.path)[0] for target in found)
            if not found and (meant := self.locator.near_miss(reference.authored, layer)):
                targets.add(meant)
        return targets - {path}

    def _references_in(self, location: Location) -> list[Reference]:
        if location not in self._references:
            read = self._read_materialx if is_materialx(location.path) else self._read_references
            self._references[location] = read(location)
        return self._references[location]

    def _read_materialx(self, location: Location) -> list[Reference]:
        if self.locator.is_lfs_pointer(location):
            raise DeliveryError("lfs_pointer", describe_lfs_pointer(str(location)))
        with self.locator.open(location) as file:
            self._documents[location] = document = read_materialx(file, str(location))
        paths = [(path, True) for path in document.includes if is_materialx(path)]
        paths += [(path, False) for path in document.images]
        references = []
        for path, composes in paths:
            confined = self.locator.confined(path, location)
            # Anchored, since MaterialX looks for a file beside its document alone.
            anchored = confined if confined.startswith(("./", "../")) else f"./{confined}"
            references.append(Reference(anchored, composes))
        return references

    def _read_references(self, location: Location) -> list[Reference]:
        layer = self._open(location)
        self._trees[location] = read_tree(layer, str(location), self.limits)
        # This sees clip templates and expressions as authored. `ExtractExternalReferences` would
        # list a template's folder, wherever it is, so it may only come afterwards.
        authored: set[str] = set()

        def note(path: str) -> str:
            authored.add(path)
            return path

        UsdUtils.ModifyAssetPaths(layer, note)
        if layer.dirty:  # It tidies repeated and empty paths, and we judge what was delivered.
            layer.Reload(force=True)
        composed = set(layer.GetCompositionAssetDependencies())
        for path in sorted(composed - {""}):
            self.locator.require_inside(path, location)
        for path in sorted(authored - {""}):
            if (confined := self.locator.confined(path, location)) != path:
                self._redirects[location][path] = confined
        if not authored | composed:
            return []
        if location in self._redirects:
            redirect(layer, self._redirects[location])
        groups = UsdUtils.ExtractExternalReferences(layer.identifier)
        paths = {path for group in groups for path in group if path}
        return [Reference(path, path in composed) for path in sorted(paths)]

    def _open(self, location: Location) -> Sdf.Layer:
        self._require_layer_content(location)
        folder = self.locator.folder
        try:
            layer = Sdf.Layer.FindOrOpen(f"{folder}/{location}")
        except Tf.ErrorException as error:
            detail = " ".join(error.args[0].commentary.replace(f"{folder}/", "").split())
            detail = re.sub(r"0x[0-9a-f]{6,}", "…", detail)
            reason = f"{location} is not a readable USD layer: {detail:.300}"
            raise DeliveryError("layer_unreadable", reason) from error
        if not layer:
            raise DeliveryError("layer_unreadable", f"{location} is not a readable USD layer.")
        if layer.dirty:  # An earlier scene of this process redirected its paths.
            layer.Reload(force=True)
        self._layers.append(layer)
        return layer

    def _require_layer_content(self, location: Location) -> None:
        try:
            head = self.locator.head(location, 64)
        except ARCHIVE_FAULTS as error:
            raise DeliveryError("layer_unreadable", f"{location} is damaged.") from error
        if head.startswith(LFS_POINTER):
            raise DeliveryError("lfs_pointer", describe_lfs_pointer(str(location)))
        if head.startswith((b"\xef\xbb\xbf", b"\xff\xfe")):
            reason = f"{location} starts with a byte-order mark. Save it as UTF-8 without one."
            raise DeliveryError("layer_unreadable", reason)
        if not head:
            raise DeliveryError("layer_unreadable", f"{location} is empty.")
        if head.startswith(b"#"):
            with self.locator.open(location) as file:
                require_shallow_text(file, str(location), self.limits)
