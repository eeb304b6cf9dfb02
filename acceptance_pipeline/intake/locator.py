"""Where an authored asset path leads, worked out from the listing and never from the disk."""

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import quote, unquote
from zipfile import ZIP_STORED, ZipFile

from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.intake.admission import (
    LFS_POINTER,
    Dependency,
    composed,
    is_look,
    is_package,
)
from acceptance_pipeline.intake.archive import ARCHIVE_FAULTS

_SCHEME_OR_DRIVE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_PACKAGE_MEMBER = re.compile(r"(?P<package>.+?\.usdz)\[(?P<member>.+)\]", re.IGNORECASE)
_UDIM = "<UDIM>"
_OUTSIDE = "./outside-the-delivery-"


@dataclass(frozen=True)
class Location:
    """A file of the delivery, or a member of the nested `.usdz` files in `packages`."""

    path: str
    packages: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "[".join((*self.packages, self.path)) + "]" * len(self.packages)

    @property
    def is_package(self) -> bool:
        return is_package(self.path)

    def member(self, path: str) -> "Location":
        return Location(path, (*self.packages, self.path))

    def sibling(self, relative: str) -> "Location":
        joined = posixpath.join(posixpath.dirname(self.path), relative)
        return Location(posixpath.normpath(joined), self.packages)

    def package(self) -> "Location":
        return Location(self.packages[-1], self.packages[:-1])


class Locator:
    def __init__(self, folder: Path, paths: Collection[str]) -> None:
        self.folder = folder
        self.paths = paths
        self.holds_one_file = len(paths) == 1
        self._contents: dict[tuple[str, ...], Collection[str]] = {(): paths}
        self._folded: dict[tuple[str, ...], dict[str, str]] = {}
        self._composed: dict[tuple[str, ...], dict[str, str]] = {}

    def exists(self, location: Location) -> bool:
        if location.packages and not self.exists(location.package()):
            return False
        return location.path in self._paths_in(location.packages)

    def root_of(self, package: Location) -> Location:
        """A package's root layer is its first member."""
        members = self._paths_in((*package.packages, package.path))
        if not members:
            raise DeliveryError("layer_unreadable", f"{package} is an empty package.")
        return package.member(next(iter(members)))

    def head(self, location: Location, size: int) -> bytes:
        with self.open(location) as file:
            return file.read(size)

    def is_lfs_pointer(self, location: Location) -> bool:
        """Git replaces whole files, so a package's members are not looked at."""
        return not location.packages and self.head(location, len(LFS_POINTER)) == LFS_POINTER

    def require_inside(self, authored: str, referrer: Location) -> None:
        """Refuse what could make OpenUSD open, or list, anything but the delivery."""
        if _way_out(authored, referrer):
            reason = self._outside(authored, referrer).describe_absence()
            raise DeliveryError("path_outside", reason)

    def confined(self, authored: str, referrer: Location) -> str:
        """The path itself if it stays inside. One that leaves is refused, unless only shading
        reads it: then it becomes the name of no file, which `dependencies` reads back.
        """
        # Backticks make an expression, brackets a package, and hashes a clip's template.
        if is_look(authored) and set("`[#").isdisjoint(authored) and _way_out(authored, referrer):
            return stand_in_for_outside(authored)
        self.require_inside(authored, referrer)
        return authored

    def dependencies(self, authored: str, referrer: Location, root: Location) -> list[Dependency]:
        """One for each file that a confined path means, or one that is absent."""
        if authored.startswith(_OUTSIDE):
            return [self._outside(unquote(authored.removeprefix(_OUTSIDE)), referrer)]
        targets = self.locate(authored, referrer, root)
        return [self._dependency(authored, referrer, target) for target in targets or (None,)]

    def plain_dependency(self, authored: str, referrer: Location) -> Dependency:
        """For formats in which a path is a path: no search, no pattern and no package."""
        return self._dependency(authored, referrer, self._find(referrer.sibling(authored)))

    def respelling(self, authored: str, referrer: Location, root: Location) -> str:
        """The path with its accents encoded as in the delivered name, which OpenUSD needs."""
        targets = [] if authored.isascii() else self.locate(authored, referrer, root)
        if not targets:
            return authored
        spellings = {composed(part): part for part in re.split(r"[][/.]", str(targets[0]))}
        tile = re.compile(r"1\d{3}" if _UDIM in authored else "$^")
        spellings |= {tile.sub(_UDIM, key): tile.sub(_UDIM, to) for key, to in spellings.items()}
        return re.sub(r"[^][/.]+", lambda part: spellings.get(composed(part[0]), part[0]), authored)

    def locate(self, authored: str, referrer: Location, root: Location) -> list[Location]:
        """The files that a path means: several for `<UDIM>`, and none if it does not resolve."""
        if inner := _PACKAGE_MEMBER.fullmatch(authored):
            found = self.locate(inner["package"], referrer, root)
            if not found:
                return []
            anchor = found[0].member("")
            return self.locate("./" + inner["member"], anchor, anchor)
        for anchor in self._anchors(authored, referrer, root):
            location = anchor.sibling(authored)
            if _UDIM in authored:
                tiles = (location.path.replace(_UDIM, str(tile)) for tile in range(1001, 2000))
                candidates = [Location(tile, location.packages) for tile in tiles]
            else:
                candidates = [location]
            if present := list(filter(None, map(self._find, candidates))):
                return present
        return []

    def near_miss(self, authored: str, referrer: Location) -> str | None:
        """The file meant by a path with backslashes, other letter case, or the wrong folder."""
        packages = referrer.packages
        if packages not in self._folded:
            self._folded[packages] = {_fold(path): path for path in self._paths_in(packages)}
        folded = self._folded[packages]
        wanted = _fold(referrer.sibling(authored.replace("\\", "/").replace(_UDIM, "1001")).path)
        if wanted not in folded:
            ending = "/" + posixpath.basename(wanted)
            namesakes = [path for path in folded if ("/" + path).endswith(ending)]
            if len(namesakes) != 1:
                return None
            wanted = namesakes[0]
        return str(Location(folded[wanted], packages))

    def _find(self, location: Location) -> Location | None:
        """The file of that name, however its accents are encoded."""
        if self.exists(location):
            return location
        packages = location.packages
        if location.path.isascii() or (packages and not self.exists(location.package())):
            return None
        if packages not in self._composed:
            self._composed[packages] = {composed(path): path for path in self._paths_in(packages)}
        path = self._composed[packages].get(composed(location.path))
        return Location(path, packages) if path else None

    def _dependency(self, authored: str, referrer: Location, target: Location | None) -> Dependency:
        return Dependency(
            path=str(target or referrer.sibling(authored)),
            kind="asset",
            authored=authored,
            referrer=str(referrer),
            present=target is not None,
            near_miss=None if target else self.near_miss(authored, referrer),
            delivered_alone=self.holds_one_file and not referrer.packages,
            is_lfs_pointer=target is not None and self.is_lfs_pointer(target),
        )

    def _outside(self, authored: str, referrer: Location) -> Dependency:
        outside = _way_out(authored, referrer) or "outside the delivery"
        absent = self._dependency(authored, referrer, None)
        return absent.model_copy(update={"path": authored, "outside": outside})

    def _anchors(self, authored: str, referrer: Location, root: Location) -> Iterator[Location]:
        """Where OpenUSD looks, in order. Only a bare path is searched for past its own layer."""
        yield referrer
        if authored.startswith(("./", "../")):
            return
        if referrer.packages:
            yield self.root_of(referrer.package())
        # From a folder nearer the top, `a/../../b` would climb out.
        if ".." in authored.split("/"):
            raise DeliveryError(
                "path_outside", f"{referrer} refers to {authored}, which may leave the delivery."
            )
        yield root

    def _paths_in(self, packages: tuple[str, ...]) -> Collection[str]:
        if packages not in self._contents:
            package = Location(packages[-1], packages[:-1])
            try:
                with (
                    self.open(package) as file,
                    ZipFile(file, metadata_encoding="utf-8") as zipped,
                ):
                    members = zipped.infolist()
            except ARCHIVE_FAULTS as error:
                reason = f"{package} is not a readable package. It may be cut short."
                raise DeliveryError("layer_unreadable", reason) from error
            if any(member.compress_type != ZIP_STORED for member in members):
                reason = f"{package} is compressed, which USDZ forbids. Pack it with usdzip."
                raise DeliveryError("layer_unreadable", reason)
            self._contents[packages] = dict.fromkeys(member.filename for member in members)
        return self._contents[packages]

    @contextmanager
    def open(self, location: Location) -> Iterator[IO[bytes]]:
        outermost, *members = (*location.packages, location.path)
        with ExitStack() as stack:
            file: IO[bytes] = stack.enter_context((self.folder / outermost).open("rb"))
            for member in members:
                package = stack.enter_context(ZipFile(file, metadata_encoding="utf-8"))
                file = stack.enter_context(package.open(member))
            yield file


def stand_in_for_outside(authored: str) -> str:
    return _OUTSIDE + quote(authored, safe="")


def _way_out(authored: str, referrer: Location) -> str | None:
    slashed = authored.replace("\\", "/")
    if "`" in authored or ":SDF_FORMAT_ARGS:" in authored:
        return "an expression or has arguments, so its target is not known"
    if slashed.startswith(("/", "~")) or _SCHEME_OR_DRIVE.match(slashed):
        return "an absolute path or a URL"
    if _climbs_out(referrer.sibling(slashed)) or re.search(r"\[(/|.*\.\./)", slashed):
        return "outside the delivery"
    return None


def _climbs_out(location: Location) -> bool:
    return location.path == ".." or location.path.startswith("../")


def _fold(path: str) -> str:
    return composed(path).casefold()
