"""Copies a delivery and hashes it in the same pass."""

import hashlib
import io
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.contract.limits import MIB, Limits
from acceptance_pipeline.contract.plan import Refusal
from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.intake.archive import is_archive, open_archive
from acceptance_pipeline.intake.survey import Survey, survey


class FileDigest(Stored):
    bytes: int
    sha256: str


class Listing(Stored):
    """The files of a snapshot.

    A refused delivery has none. Its `outline`, a digest of paths and sizes, tells it from the next.
    """

    files: dict[str, FileDigest] = {}
    refusal: Refusal | None = None
    outline: str | None = None

    @property
    def digest(self) -> str:
        """The SHA-256 of the mapping from path to hash, so it can be worked out without us."""
        if self.refusal:
            return digest_of_data([self.refusal.reason, self.outline])
        return digest_of_data(self.hashes())

    def hashes(self) -> dict[str, str]:
        return {path: file.sha256 for path, file in sorted(self.files.items())}


class DeliveryChangedError(DeliveryError):
    """The delivery changed or vanished while it was read."""

    def __init__(self) -> None:
        reason = "The delivery changed while it was being read. Send it again once it is complete."
        super().__init__("input_changed", reason)


def refused(error: DeliveryError, surveyed: Survey | None = None) -> Listing:
    sizes = [(file.path, file.size) for file in surveyed.files] if surveyed else []
    return Listing(refusal=Refusal.of(error), outline=digest_of_data(sizes))


def copy_delivery(delivery: Path, surveyed: Survey, target: Path, limits: Limits) -> Listing:
    """Fill the new folder `target`, unpacking an archive.

    What is wrong with the delivery becomes the listing's refusal. An `OSError` is the target's.
    """
    target.mkdir()
    try:
        if surveyed.fault:
            raise surveyed.fault
        if is_archive(delivery):
            with open_archive(delivery, limits) as members:
                files = {
                    path: write_hashed(member.chunks(), target / path)
                    for path, member in members.items()
                }
        else:
            files = {
                file.path: write_hashed(_read(file.source, file.path), target / file.path)
                for file in surveyed.files
            }
        listing = Listing(files=dict(sorted(files.items())))
    except DeliveryError as error:
        shutil.rmtree(target)
        target.mkdir()
        listing = refused(error, surveyed)
    if has_changed(delivery, surveyed, limits):
        raise DeliveryChangedError
    return listing


def bytes_to_copy(delivery: Path, surveyed: Survey, limits: Limits) -> int:
    if surveyed.fault:
        return 0
    if not is_archive(delivery):
        return surveyed.size
    try:
        with open_archive(delivery, limits) as members:
            return sum(member.size for member in members.values())
    except DeliveryError:
        return 0


def has_changed(delivery: Path, surveyed: Survey, limits: Limits) -> bool:
    try:
        return survey(delivery, limits).signature != surveyed.signature
    except FileNotFoundError:
        return True


def write_hashed(chunks: Iterator[bytes], target: Path) -> FileDigest:
    target.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    size = 0
    try:
        file = target.open("xb")
    except FileExistsError as error:
        reason = f"Two files are named {target.name}, but for letter case or accents."
        raise DeliveryError("name_invalid", reason) from error
    with file:
        for chunk in chunks:
            digest.update(chunk)
            size += file.write(chunk)
    return FileDigest(bytes=size, sha256=digest.hexdigest())


def _open_regular(source: str) -> io.BufferedReader:
    """A file swapped for a link or a pipe since the survey is neither followed nor waited for."""
    return os.fdopen(os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def _read(source: str, path: str) -> Iterator[bytes]:
    try:
        with _open_regular(source) as file:
            while chunk := file.read(MIB):
                yield chunk
    except OSError as error:
        reason = f"{path} cannot be read: {error.strerror}."
        raise DeliveryError("file_unreadable", reason) from error
