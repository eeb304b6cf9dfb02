"""What intake found out about a delivery, for the checks that follow."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from acceptance_pipeline.contract.conversion import Conversion, Facet, Loss
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.result import Inventory, Stored
from acceptance_pipeline.intake.formats.converters import CONVERTERS, converter_of

LAYER_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")
FILM_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mxf", ".wav", ".m4a")
TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")
UNREAD_ARCHIVE_SUFFIXES = (".7z", ".rar", ".tar.bz2", ".tar.xz", ".tar.zst")
ARCHIVE_SUFFIXES = (".zip", *TAR_SUFFIXES, *UNREAD_ARCHIVE_SUFFIXES)
CONVERTED_SUFFIXES = tuple(suffix for each in CONVERTERS for suffix in each.suffixes)
DELIVERY_SUFFIXES = (*ARCHIVE_SUFFIXES, *LAYER_SUFFIXES, *CONVERTED_SUFFIXES, *FILM_SUFFIXES)
IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".exr", ".tif", ".tiff", ".tx", ".webp", ".hdr"),
    *(".tga", ".bmp", ".dds", ".gif", ".ktx", ".ktx2", ".avif"),
)
_LOOK_SUFFIXES = (*IMAGE_SUFFIXES, ".psd", ".tex", ".rat", ".ptx", ".mdl", ".ies", ".oso")
EMBEDDED_FOLDER = ".embedded/"
LFS_POINTER = b"version https://git-lfs"
# The core modules of Omniverse and Isaac Sim, which a scene names by a search path.
_RENDERERS_MODULE = re.compile(
    r"(Omni(PBR|Glass|Surface|Hair|Emissive|Volume|Ue4)\w*|SimPBR\w*|UsdPreviewSurface"
    r"|gltf/pbr|(nvidia|OmniSurface)/\w+)\.mdl"
)


def describe_lfs_pointer(path: str) -> str:
    return f"{path} is a Git LFS pointer, not the file. Run `git lfs pull` and resend."


def is_layer(path: str) -> bool:
    return path.lower().endswith(LAYER_SUFFIXES)


def is_model(path: str) -> bool:
    """A file that its name alone shows to be a scene in another format."""
    converter = converter_of(path)
    return converter is not None and converter.roots is None


def is_package(path: str) -> bool:
    return path.lower().endswith(".usdz")


def is_film(path: str) -> bool:
    return path.lower().endswith(FILM_SUFFIXES)


def is_look(path: str) -> bool:
    """A file that only shading reads: no shape, motion or physics can depend on it."""
    return path.lower().endswith(_LOOK_SUFFIXES)


def is_materialx(path: str) -> bool:
    return path.lower().endswith(".mtlx")


def is_delivery(path: Path) -> bool:
    """A folder, or a file that can be judged by itself. Most XML files are no robot."""
    if path.is_dir():
        return True
    if (converter := converter_of(path.name)) and path.is_file():
        return bool(converter.roots_among(path.parent, [path.name]))
    return path.name.lower().endswith(DELIVERY_SUFFIXES)


def derived_layer_of(source: str) -> str:
    return f"{source}.usdc"


def composed(name: str) -> str:
    """One spelling for names that differ only in how their accents are encoded."""
    return unicodedata.normalize("NFC", name)


def as_delivered(name: str, paths: Collection[str]) -> str | None:
    """The delivered path that a name means, however its accents are encoded."""
    if name in paths:
        return name
    wanted = composed(name)
    return next((path for path in paths if composed(path) == wanted), None)


class Dependency(Stored):
    """A file that the scene refers to, in any variant.

    `path` is relative to the delivery; a member of a package reads `prop.usdz[maps/wood.png]`.
    A `<UDIM>` pattern gives one dependency per tile, or an absent one if there is no tile.
    An `embedded` image lies inside its referrer. Of a texture whose path leaves the delivery,
    `outside` says how: it is never opened.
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
    outside: str | None = None

    @property
    def is_renderers_own(self) -> bool:
        """An MDL module that the renderer brings, so that nobody delivers it."""
        return not self.present and bool(_RENDERERS_MODULE.fullmatch(self.authored))

    @property
    def is_lacking(self) -> bool:
        """Absent, or there in name only."""
        return self.is_lfs_pointer or not (self.present or self.is_renderers_own)

    def assumption(self) -> Assumption:
        return Assumption(f"The renderer brings its own MDL module {self.authored}.")

    def describe_absence(self) -> str:
        if self.is_lfs_pointer:
            return describe_lfs_pointer(self.path)
        refers = f"{self.referrer} refers to {self.authored}, which is"
        if self.outside:
            return f"{refers} {self.outside}. {self.fix()}"
        reason = f"{refers} not in the delivery."
        if self.near_miss:
            reason += f" It probably means {self.near_miss}; paths need / and exact letter case."
        elif self.delivered_alone:
            reason += " The delivery holds no other file: send both in one folder."
        return reason

    def fix(self) -> str:
        if self.is_lfs_pointer:
            return f"Run `git lfs pull`, and send the real {self.path}."
        if self.outside:
            meant = self.near_miss
            start = f"The delivery has {meant}: use" if meant else "Deliver the file, and use"
            return f"{start} a plain relative path."
        if self.near_miss:
            return f"In {self.referrer}, change {self.authored} so that it names {self.near_miss}."
        return f"Add {self.path} to the delivery, or take it out of {self.referrer}."


class Redirects(Stored):
    """Asset paths that are changed, in memory, before the scene is composed.

    `paths` gives each layer's authored paths and what replaces them. A replacement may name one of
    the `stand_ins`, a layer that has only those prims and types.
    """

    paths: dict[str, dict[str, str]] = {}
    stand_ins: dict[str, dict[str, str]] = {}


class Admission(Stored):
    """`files` maps every delivered path to its SHA-256. The rest is empty if no scene is read.

    `root_layer` is the delivered root, also where the checks read its `conversion`.
    """

    files: dict[str, str]
    root_layer: str | None = None
    dependencies: tuple[Dependency, ...] = ()
    inventory: Inventory | None = None
    conversion: Conversion | None = None
    redirects: Redirects = Redirects()

    @property
    def losses(self) -> tuple[Loss, ...]:
        """What was delivered, and is not in the scene that the checks read."""
        advice = "Send its materials as UsdShade to have them judged."
        unread = (
            Loss(f"{name} is MaterialX, whose shading is not read. {advice}", (Facet.LOOKS,))
            for name in self.redirects.stand_ins
        )
        return (*(self.conversion.losses if self.conversion else ()), *unread)

    def in_delivered_terms(self, text: str) -> str:
        """Text with the files of a derived scene named after the file that they came from."""
        if self.conversion is None:
            return text
        source = self.conversion.source
        embedded = re.escape(source + EMBEDDED_FOLDER) + r"(\w+\.\w+)"
        text = text.replace(derived_layer_of(source), source)
        return re.sub(embedded, lambda image: f"{source}[{image[1]}]", text)

    def scene_files(self) -> dict[str, str | None]:
        """The hash of the root layer and of each delivered file that it needs; None if absent."""
        paths = {self.root_layer} if self.root_layer else set()
        for dependency in self.dependencies:
            if dependency.embedded or dependency.outside or dependency.is_renderers_own:
                continue
            path = dependency.path
            is_member = path not in self.files and path.endswith("]") and dependency.present
            paths.add(path[: path.lower().index(".usdz[") + len(".usdz")] if is_member else path)
        return {path: self.files.get(path) for path in sorted(paths)}
