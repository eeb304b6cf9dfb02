"""What intake found out about a delivery, for the checks that follow."""

import unicodedata
from typing import Literal

from acceptance_pipeline.contract.result import Inventory, Stored

LAYER_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")
FILM_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".wav", ".m4a")
DELIVERY_SUFFIXES = (".zip", *LAYER_SUFFIXES, *FILM_SUFFIXES)
LFS_POINTER = b"version https://git-lfs"


def describe_lfs_pointer(path: str) -> str:
    return f"{path} is a Git LFS pointer, not the file. Run `git lfs pull` and resend."


def is_layer(path: str) -> bool:
    return path.lower().endswith(LAYER_SUFFIXES)


def is_package(path: str) -> bool:
    return path.lower().endswith(".usdz")


def is_film(path: str) -> bool:
    return path.lower().endswith(FILM_SUFFIXES)


def derived_layer_of(source: str) -> str:
    return f"{source}.usdc"


class Dependency(Stored):
    """A file that a layer refers to, in any variant.

    `path` is relative to the delivery; a member of a package reads `prop.usdz[maps/wood.png]`.
    A `<UDIM>` pattern gives one dependency per tile, or an absent one if there is no tile.
    """

    path: str
    kind: Literal["layer", "asset"]
    authored: str
    referrer: str
    present: bool
    near_miss: str | None = None
    delivered_alone: bool = False
    is_lfs_pointer: bool = False
    embedded: bool = False

    @property
    def is_lacking(self) -> bool:
        """Absent, or there in name only."""
        return self.is_lfs_pointer or not self.present

    def describe_absence(self) -> str:
        if self.is_lfs_pointer:
            return describe_lfs_pointer(self.path)
        reason = f"{self.referrer} refers to {self.authored}, which is not in the delivery."
        composed = [
            unicodedata.normalize("NFC", path) for path in (self.path, self.near_miss or "")
        ]
        if composed[0] == composed[1]:
            reason += f" {self.near_miss} encodes its accents differently; rename it without any."
        elif self.near_miss:
            reason += f" It probably means {self.near_miss}; paths need / and exact letter case."
        elif self.delivered_alone:
            reason += " The layer came by itself: deliver the folder that holds both."
        return reason


class Admission(Stored):
    """`files` maps every delivered path to its SHA-256. The rest is empty if no scene is read."""

    files: dict[str, str]
    root_layer: str | None = None
    dependencies: tuple[Dependency, ...] = ()
    inventory: Inventory | None = None

    def scene_files(self) -> dict[str, str | None]:
        """The hash of the root layer and of each delivered file that it needs; None if absent."""
        paths = {self.root_layer} if self.root_layer else set()
        for dependency in self.dependencies:
            path = dependency.path
            is_member = path not in self.files and path.endswith("]") and dependency.present
            paths.add(path[: path.lower().index(".usdz[") + len(".usdz")] if is_member else path)
        return {path: self.files.get(path) for path in sorted(paths)}
