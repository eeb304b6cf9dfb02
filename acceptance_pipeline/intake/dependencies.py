"""Walks a scene's dependencies one layer at a time, before anything is composed.

Opening a stage follows absolute paths, `..` and unselected variants out of the delivery. Opening
a single layer follows nothing, so each path is admitted before OpenUSD is given the chance.
"""

import re
from collections import deque
from dataclasses import dataclass

from pxr import Sdf, Tf, UsdUtils

from acceptance_pipeline.contract.errors import DeliveryError, MissingEvidenceError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.intake.admission import (
    LFS_POINTER,
    Dependency,
    describe_lfs_pointer,
    is_layer,
)
from acceptance_pipeline.intake.listing import ARCHIVE_FAULTS
from acceptance_pipeline.intake.locator import Location, Locator


@dataclass(frozen=True)
class Reference:
    authored: str
    composes: bool


class DependencyWalk:
    """Holds the layers that it opened, so that the stage need not parse them again."""

    def __init__(self, locator: Locator, limits: Limits) -> None:
        self._locator = locator
        self._limits = limits
        self._layers: list[Sdf.Layer] = []
        self._references: dict[Location, list[Reference]] = {}

    def find_root(self, paths: list[str]) -> str:
        """`scene.usd*`, else the one layer that no other refers to."""
        layers = [path for path in paths if is_layer(path) and not _is_hidden(path)]
        named = [path for path in layers if path.lower().rpartition(".")[0] == "scene"]
        choices = named or layers
        if not choices:
            reason = "The delivery holds no USD layer (.usd, .usda, .usdc or .usdz)."
            raise DeliveryError("scene_absent", reason)
        if len(choices) > 1:
            referred = {target for path in choices for target in self._targets_of(path)}
            choices = [path for path in choices if path not in referred] or choices
        if len(choices) > 1:
            raise DeliveryError(
                "root_ambiguous",
                f"The root layer could be any of {listed(choices, most=20)}. "
                "Name one with --candidate or the contract's candidate, or call it scene.usd.",
            )
        return choices[0]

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
                queue.append((self._locator.root_of(layer), depth + bool(layer.packages)))
                continue
            for reference in self._references_in(layer):
                targets = self._locator.locate(reference.authored, layer, root)
                for dependency in self._describe(reference, layer, targets):
                    if reference.composes or dependency.path not in found:
                        found[dependency.path] = dependency
                for target in targets:
                    # Value clips are layers too, though they arrive as plain asset paths.
                    if is_layer(target.path) and target not in visited:
                        visited.add(target)
                        queue.append((target, depth + 1))
        found.pop(root_layer, None)
        self._require_within_limits(root, 0, len(found))
        return [found[path] for path in sorted(found)]

    def _require_within_limits(self, layer: Location, depth: int, dependencies: int) -> None:
        limits = self._limits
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

    def _describe(
        self, reference: Reference, layer: Location, targets: list[Location]
    ) -> list[Dependency]:
        authored = reference.authored
        if reference.composes and not is_layer(authored.rstrip("]")):
            raise DeliveryError(
                "layer_unsupported",
                f"{layer} composes {authored}, which is not a USD layer. Convert it to USD.",
            )
        return [
            Dependency(
                path=str(target),
                kind="layer" if reference.composes else "asset",
                authored=authored,
                referrer=str(layer),
                present=bool(targets),
                near_miss=None if targets else self._locator.near_miss(authored, layer),
                delivered_alone=self._locator.holds_one_file and not layer.packages,
                is_lfs_pointer=bool(targets) and self._locator.is_lfs_pointer(target),
            )
            for target in targets or [layer.sibling(authored)]
        ]

    def _targets_of(self, path: str) -> set[str]:
        """The other delivered files that a layer refers to, or means to."""
        layer = Location(path)
        if layer.is_package:
            return set()
        targets: set[str] = set()
        for reference in self._references_in(layer):
            found = self._locator.locate(reference.authored, layer, Location(""))
            targets.update((*target.packages, target.path)[0] for target in found)
            if not found and (meant := self._locator.near_miss(reference.authored, layer)):
                targets.add(meant)
        return targets - {path}

    def _references_in(self, location: Location) -> list[Reference]:
        if location not in self._references:
            self._references[location] = self._read_references(location)
        return self._references[location]

    def _read_references(self, location: Location) -> list[Reference]:
        layer = self._open(location)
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
        for path in sorted((authored | composed) - {""}):
            self._locator.require_inside(path, location)
        if not authored | composed:
            return []
        groups = UsdUtils.ExtractExternalReferences(layer.identifier)
        paths = {path for group in groups for path in group if path}
        return [Reference(path, path in composed) for path in sorted(paths)]

    def _open(self, location: Location) -> Sdf.Layer:
        self._require_layer_content(location)
        folder = self._locator.folder
        try:
            layer = Sdf.Layer.FindOrOpen(f"{folder}/{location}")
        except Tf.ErrorException as error:
            detail = " ".join(error.args[0].commentary.replace(f"{folder}/", "").split())
            detail = re.sub(r"0x[0-9a-f]{6,}", "…", detail)
            reason = f"{location} is not a readable USD layer: {detail:.300}"
            raise DeliveryError("layer_unreadable", reason) from error
        if not layer:
            raise DeliveryError("layer_unreadable", f"{location} is not a readable USD layer.")
        self._layers.append(layer)
        return layer

    def _require_layer_content(self, location: Location) -> None:
        try:
            head = self._locator.head(location, 64)
        except ARCHIVE_FAULTS as error:
            raise DeliveryError("layer_unreadable", f"{location} is damaged.") from error
        if head.startswith(LFS_POINTER):
            raise DeliveryError("lfs_pointer", describe_lfs_pointer(str(location)))
        if head.startswith((b"\xef\xbb\xbf", b"\xff\xfe")):
            reason = f"{location} starts with a byte-order mark. Save it as UTF-8 without one."
            raise DeliveryError("layer_unreadable", reason)
        if not head:
            raise DeliveryError("layer_unreadable", f"{location} is empty.")


def _is_hidden(path: str) -> bool:
    return any(part.startswith(".") for part in path.split("/"))
