"""What a converter may read, and where it leaves the derived scene and its account of it."""

import posixpath
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from pxr import Sdf, Usd

from acceptance_pipeline.contract.conversion import Facet, Loss
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.intake.admission import EMBEDDED_FOLDER, Dependency, derived_layer_of
from acceptance_pipeline.intake.locator import Location, Locator

ORIGIN_KEY = "acceptance:origin"
_MOST_NAME_CHARACTERS = 100


class Workspace:
    """`root` is the delivered file to convert. Paths are relative to the delivery's `folder`.

    A converter raises `DeliveryError` for a malformed file, and `MissingEvidenceError` if no scene
    can be made. What it can do without, it reports with `lose`.
    """

    def __init__(
        self, folder: Path, files: Collection[str], root: str, target: Path, limits: Limits
    ) -> None:
        self.folder = folder
        self.files = files
        self.root = root
        self.limits = limits
        self.losses: list[Loss] = []
        self.dependencies: dict[str, Dependency] = {}
        self._target = target
        self._locator = Locator(folder, files)

    def find(self, authored: str, referrer: str | None = None) -> Dependency:
        """The file that a path means, seen from `referrer` or the root. It may be lacking.

        Every file that is read must come from here, which refuses a path that leaves the delivery.
        """
        location = Location(referrer or self.root)
        self._locator.require_inside(authored, location)
        dependency = self._locator.plain_dependency(authored, location)
        return self.dependencies.setdefault(dependency.path, dependency)

    def require(self, authored: str, referrer: str | None = None) -> Path:
        """A file without which there is no scene."""
        dependency = self.find(authored, referrer)
        if dependency.is_lacking:
            raise MissingEvidenceError("file_absent", dependency.describe_absence())
        return self.folder / dependency.path

    def texture(self, authored: str, referrer: str | None = None) -> Sdf.AssetPath:
        """The asset path by which the derived scene names a delivered image, there or not."""
        location = Location(referrer or self.root)
        if (confined := self._locator.confined(authored, location)) != authored:
            (outside,) = self._locator.dependencies(confined, location, location)
            self.dependencies[outside.path] = outside
            return Sdf.AssetPath(confined)
        dependency = self.find(authored, referrer)
        if dependency.present:
            shutil.copyfile(self.folder / dependency.path, self._place(dependency.path))
        return self._asset_path(dependency.path)

    def embedded_texture(self, name: str, content: bytes) -> Sdf.AssetPath:
        """The same for an image that the root file holds. `name` is unique, and has a suffix."""
        path = f"{self.root}{EMBEDDED_FOLDER}{name}"
        self._place(path).write_bytes(content)
        self.dependencies[path] = Dependency(
            path=path, kind="asset", authored=name, referrer=self.root, present=True, embedded=True
        )
        return self._asset_path(path)

    def lose(self, text: str, *facets: Facet) -> None:
        if (loss := Loss(text, facets)) not in self.losses:
            self.losses.append(loss)

    @contextmanager
    def stage(self) -> Iterator[Usd.Stage]:
        """The derived scene, empty, and saved when the block ends."""
        layer = Sdf.Layer.CreateAnonymous(".usdc")
        yield Usd.Stage.Open(layer)
        layer.Export(str(self._place(derived_layer_of(self.root))))

    def _place(self, path: str) -> Path:
        place = self._target / path
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def _asset_path(self, path: str) -> Sdf.AssetPath:
        relative = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(self.root)}")
        return Sdf.AssetPath(relative if relative.startswith("../") else f"./{relative}")


def prim_name(name: str, taken: set[str]) -> str:
    """The producer's name as nearly as OpenUSD allows, unlike those `taken`, which it joins."""
    letters = name[:_MOST_NAME_CHARACTERS]
    if not Sdf.Path.IsValidIdentifier(letters):
        letters = "".join(
            each if Sdf.Path.IsValidIdentifier(f"_{each}") else "_" for each in letters
        )
        letters = letters if Sdf.Path.IsValidIdentifier(letters) else f"_{letters}"
    unique, number = letters, 1
    while unique in taken:
        # Many namesakes would otherwise each count up from the start.
        number = number + 1 if number < 100 else max(number + 1, len(taken))
        unique = f"{letters}_{number}"
    taken.add(unique)
    return unique


def mark_origin(made: Usd.Object, where: str, name: str = "", file: str = "") -> None:
    """Say where the producer wrote a prim or a property, so that messages can.

    `where` is its place in the file, such as `nodes[3]`, and `name` the producer's own. `file` is
    needed only for another than the root.
    """
    made.SetCustomDataByKey(ORIGIN_KEY, {"where": where, "name": name, "file": file})
