"""What a delivery holds, by paths, sizes, times and inodes alone. No file is opened."""

import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path

from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.contract.limits import Limits

UNFINISHED_SUFFIXES = (
    ".part",
    ".tmp",
    ".crdownload",
    ".partial",
    ".filepart",
    ".download",
    ".opdownload",
)


@dataclass(frozen=True)
class SurveyedFile:
    """`path` is relative to the delivery. `source` is the real file, past any link."""

    path: str
    source: str
    size: int


@dataclass(frozen=True)
class Survey:
    """`signature` changes whenever any file does. With a `fault`, `files` may be incomplete."""

    files: tuple[SurveyedFile, ...]
    signature: str
    changed_at_s: float
    fault: DeliveryError | None

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def unfinished_file(self) -> str | None:
        """A file that a transfer is still writing."""
        for file in self.files:
            # Safari's unfinished download is a folder.
            *folders, name = file.path.lower().split("/")
            in_download = any(folder.endswith(".download") for folder in folders)
            if in_download or name.endswith(UNFINISHED_SUFFIXES):
                return file.path
        return None


def is_litter(name: str) -> bool:
    """What Finder and Git leave in a folder, and no producer means to deliver."""
    return name in ("__MACOSX", ".DS_Store", ".git") or name.startswith("._")


def printable(name: str) -> str:
    """A file's name with any bytes that are not UTF-8 spelt out."""
    return os.fsencode(name).decode(errors="backslashreplace")


def delivery_name(path: Path) -> str:
    if path.is_dir():
        return printable(path.name)
    return printable(re.sub(r"(?<=.)\.tar$", "", path.stem, flags=re.IGNORECASE))


def over_limit(what: str, limit: str, limits: Limits) -> DeliveryError:
    return DeliveryError(
        "limit_exceeded", f"{what}: the limit {limit} is {getattr(limits, limit):,}."
    )


def survey(delivery: Path, limits: Limits) -> Survey:
    """Raises `FileNotFoundError` if something vanishes meanwhile."""
    walk = _Walk(delivery, limits)
    fault = None
    try:
        walk.start()
    except DeliveryError as error:
        fault = error
    signature = digest_of_data([walk.stamps, fault.reason if fault else None])
    return Survey(tuple(walk.files), signature, walk.changed_at_s, fault)


class _Walk:
    def __init__(self, delivery: Path, limits: Limits) -> None:
        self.delivery = delivery
        self.limits = limits
        self.files: list[SurveyedFile] = []
        self.stamps: list[tuple[str, int, int, int, int]] = []
        self.changed_at_s = 0.0
        self.entries = 0
        self.size = 0

    def start(self) -> None:
        status = self.delivery.lstat()
        self.changed_at_s = status.st_ctime
        if stat.S_ISLNK(status.st_mode):
            raise DeliveryError("path_outside", "The delivery is a link. Deliver the files.")
        path = "" if stat.S_ISDIR(status.st_mode) else self.delivery.name
        self._visit(str(self.delivery), path)

    def _visit(self, source: str, path: str) -> None:
        if printable(path) != path:
            raise DeliveryError("name_invalid", f"The name {printable(path)} is not UTF-8.")
        try:
            status = os.lstat(source)
            # The change time, since `cp -p` and archivers set the modification time back.
            self.changed_at_s = max(self.changed_at_s, status.st_ctime)
            if stat.S_ISLNK(status.st_mode):
                self._visit(self._target_inside(source, path), path)
            elif stat.S_ISDIR(status.st_mode):
                self._visit_folder(source, path)
            elif stat.S_ISREG(status.st_mode):
                self._add_file(source, path, status)
            else:
                raise DeliveryError("file_unreadable", f"{path} is not a regular file.")
        except FileNotFoundError:
            raise
        except OSError as error:
            reason = f"{path or 'The delivery'} cannot be read: {error.strerror}."
            raise DeliveryError("file_unreadable", reason) from error

    def _target_inside(self, link: str, path: str) -> str:
        target = Path(os.path.realpath(link))
        if not target.is_relative_to(self.delivery.resolve()):
            raise DeliveryError(
                "path_outside", f"{path} is a link that leaves the delivery. Deliver the file."
            )
        if not target.exists() or Path(link).parent.resolve().is_relative_to(target):
            raise DeliveryError("link_broken", f"{path} is a link to nothing, or a loop of links.")
        return str(target)

    def _visit_folder(self, source: str, path: str) -> None:
        if path.count("/") >= self.limits.max_folder_depth:
            raise over_limit(f"{path[:60]}… is nested too deeply", "max_folder_depth", self.limits)
        with os.scandir(source) as entries:
            children = sorted((entry.name, entry.path) for entry in entries)
        # Folders count too, so that endless empty ones are refused as quickly as files.
        self.entries += len(children)
        if self.entries > 4 * self.limits.max_files + 100:
            raise over_limit("The delivery has too many files", "max_files", self.limits)
        for name, child in children:
            if not is_litter(name):
                self._visit(child, f"{path}/{name}" if path else name)

    def _add_file(self, source: str, path: str, status: os.stat_result) -> None:
        self.files.append(SurveyedFile(path, source, status.st_size))
        stamp = (path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        self.stamps.append(stamp)
        self.size += status.st_size
        if len(self.files) > self.limits.max_files:
            raise over_limit("The delivery has too many files", "max_files", self.limits)
        if self.size > self.limits.max_bytes:
            raise over_limit("The delivery has too many bytes", "max_bytes", self.limits)
