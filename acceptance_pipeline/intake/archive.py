"""Which members of an archive make the delivery, under what paths, and how to read them."""

import gzip
import lzma
import re
import stat
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.contract.limits import MIB, Limits
from acceptance_pipeline.intake.admission import (
    ARCHIVE_SUFFIXES,
    TAR_SUFFIXES,
    UNREAD_ARCHIVE_SUFFIXES,
)
from acceptance_pipeline.intake.survey import is_litter, over_limit

ARCHIVE_FAULTS = (
    BadZipFile,
    NotImplementedError,
    EOFError,
    OSError,
    ValueError,
    RecursionError,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)
_SMALL_ARCHIVE_BYTES = 256 * MIB
_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 768


@dataclass(frozen=True)
class ArchiveMember:
    """`size` can be trusted: neither library reads further. `refusal` says why it is no file."""

    name: str
    size: int
    open: Callable[[], Any]
    is_folder: bool = False
    refusal: DeliveryError | None = None

    def chunks(self) -> Iterator[bytes]:
        try:
            with self.open() as file:
                while chunk := file.read(MIB):
                    yield chunk
        except ARCHIVE_FAULTS as error:
            reason = f"{self.name} cannot be unpacked from the archive: {error}."
            raise DeliveryError("archive_unreadable", reason) from error


def is_archive(delivery: Path) -> bool:
    return delivery.name.lower().endswith(ARCHIVE_SUFFIXES) and delivery.is_file()


@contextmanager
def open_archive(path: Path, limits: Limits) -> Iterator[dict[str, ArchiveMember]]:
    """The files by their paths in the delivery, decided before a byte is written."""
    if path.name.lower().endswith(UNREAD_ARCHIVE_SUFFIXES):
        reason = f"{path.name} is a kind of archive that is not read. Send a zip instead."
        raise DeliveryError("archive_unsupported", reason)
    is_tar = path.name.lower().endswith(TAR_SUFFIXES)
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
            listed = _tar_members(file) if is_tar else _zip_members(file)
            members = _files_among(listed, path.stat().st_size, limits)
        except UnicodeError as error:
            reason = f"{path.name} has file names that are not UTF-8. Pack it with UTF-8 names."
            raise DeliveryError("name_invalid", reason) from error
        except ARCHIVE_FAULTS as error:
            kind = "tar" if is_tar else "zip"
            reason = f"{path.name} is not a readable {kind} archive. It may be cut short."
            raise DeliveryError("archive_unreadable", reason) from error
        yield members


def _zip_members(file: IO[bytes]) -> Iterator[ArchiveMember]:
    # Finder writes UTF-8 names without the flag that says so.
    archive = ZipFile(file, metadata_encoding="utf-8")
    for entry in archive.infolist():
        name = entry.filename.replace("\\", "/")  # as PowerShell writes them
        refusal = None
        if stat.S_ISLNK(entry.external_attr >> 16):
            refusal = _link(name)
        elif entry.flag_bits & 1:
            refusal = DeliveryError("archive_unreadable", f"{name} is encrypted in the archive.")
        read = partial(archive.open, entry)
        yield ArchiveMember(name, entry.file_size, read, name.endswith("/"), refusal)


class _SmallReads(gzip.GzipFile):
    """`tarfile` reads an extended header whole, however large that claims to be."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= 16 * MIB:
            raise tarfile.ReadError("a header is too large")
        return super().read(size)


def _tar_members(file: IO[bytes]) -> Iterator[ArchiveMember]:
    """Each is given before its content is passed over, so that a limit stops the unpacking."""
    # Browsers unpack a download and keep its name, so the suffix does not tell.
    is_gzipped = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    stream: Any = _SmallReads(fileobj=file) if is_gzipped else file
    archive = tarfile.TarFile(fileobj=stream, encoding="utf-8")
    for entry in archive:
        name = entry.name.encode().decode()  # raises for bytes that were not UTF-8
        refusal = None
        if entry.issym() or entry.islnk():
            refusal = _link(name)
        elif not (entry.isfile() or entry.isdir()) or entry.size < 0:
            refusal = DeliveryError("file_unreadable", f"{name} is not a regular file.")
        read = partial(archive.extractfile, entry)
        yield ArchiveMember(name, entry.size, read, entry.isdir(), refusal)
    # `tarfile` takes a cut or a damaged header for the end, and stops short of gzip's checksum.
    stream.seek(archive.offset)
    ending = stream.read(16 * MIB)
    if not ending or ending.strip(b"\0"):
        raise tarfile.ReadError("there is no end marker")


def _link(name: str) -> DeliveryError:
    return DeliveryError("path_outside", f"{name} is a link in the archive. Pack the file.")


def _files_among(
    listed: Iterable[ArchiveMember], packed_bytes: int, limits: Limits
) -> dict[str, ArchiveMember]:
    members = []
    size = 0
    for entries, member in enumerate(listed):
        parts = _safe_parts(member.name, limits)
        is_wanted = parts and not member.is_folder and not any(map(is_litter, parts))
        if is_wanted and member.refusal:
            raise member.refusal
        if is_wanted:
            members.append((parts, member))
        size += member.size
        if len(members) > limits.max_files or entries > 4 * limits.max_files + 100:
            raise over_limit("The archive has too many files", "max_files", limits)
        _require_small(size, packed_bytes, limits)
    tops = {parts[0] if len(parts) > 1 else None for parts, _ in members}
    wrapping = 1 if len(tops) == 1 and None not in tops else 0
    return _by_path([(parts[wrapping:], member) for parts, member in members])


def _safe_parts(name: str, limits: Limits) -> list[str]:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts or re.match(r"[A-Za-z]:", name):
        raise DeliveryError("path_outside", f"The archive member {name} leaves the delivery.")
    if len(parts) > limits.max_folder_depth:
        raise over_limit(f"{name[:60]}… is nested too deeply", "max_folder_depth", limits)
    too_long = any(len(part.encode()) > _MAX_NAME_BYTES for part in parts)
    if too_long or len(name.encode()) > _MAX_PATH_BYTES:
        raise DeliveryError("name_invalid", f"The archive member {name[:60]}… has too long a name.")
    return parts


def _require_small(size: int, packed_bytes: int, limits: Limits) -> None:
    if size > limits.max_bytes:
        raise over_limit(f"The archive unpacks to {size:,} bytes or more", "max_bytes", limits)
    if size > max(_SMALL_ARCHIVE_BYTES, limits.max_expansion_ratio * packed_bytes):
        what = f"The archive unpacks to {size // packed_bytes:,} times its size"
        raise over_limit(what, "max_expansion_ratio", limits)


def _by_path(members: list[tuple[list[str], ArchiveMember]]) -> dict[str, ArchiveMember]:
    folders = {"/".join(parts[:depth]) for parts, _ in members for depth in range(1, len(parts))}
    by_path = {}
    for parts, member in members:
        path = "/".join(parts)
        if path in by_path or path in folders:
            raise DeliveryError("archive_unreadable", f"The archive holds {path} twice.")
        by_path[path] = member
    return by_path
