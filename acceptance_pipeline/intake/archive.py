"""Which members of a zip archive make the delivery, and under what paths."""

import re
import stat
from zipfile import ZipFile, ZipInfo

from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.contract.limits import MIB, Limits
from acceptance_pipeline.intake.survey import is_litter, over_limit

_SMALL_ARCHIVE_BYTES = 256 * MIB
_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 768


def members_of(archive: ZipFile, packed_bytes: int, limits: Limits) -> dict[str, ZipInfo]:
    """Decided from the archive's index, before a byte is unpacked.

    The sizes in the index can be trusted, since `zipfile` reads no further than they say.
    """
    members = []
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")  # as PowerShell writes them
        parts = _safe_parts(name, limits)
        if name.endswith("/") or not parts or any(is_litter(part) for part in parts):
            continue
        if stat.S_ISLNK(member.external_attr >> 16):
            raise DeliveryError("path_outside", f"{name} is a link in the archive. Pack the file.")
        if member.flag_bits & 1:
            raise DeliveryError("archive_unreadable", f"{name} is encrypted in the archive.")
        members.append((parts, member))
    _require_within_limits([member for _, member in members], packed_bytes, limits)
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


def _require_within_limits(members: list[ZipInfo], packed_bytes: int, limits: Limits) -> None:
    size = sum(member.file_size for member in members)
    if len(members) > limits.max_files:
        raise over_limit(f"The archive has {len(members):,} files", "max_files", limits)
    if size > limits.max_bytes:
        raise over_limit(f"The archive unpacks to {size:,} bytes", "max_bytes", limits)
    if size > max(_SMALL_ARCHIVE_BYTES, limits.max_expansion_ratio * packed_bytes):
        what = f"The archive unpacks to {size // packed_bytes:,} times its size"
        raise over_limit(what, "max_expansion_ratio", limits)


def _by_path(members: list[tuple[list[str], ZipInfo]]) -> dict[str, ZipInfo]:
    folders = {"/".join(parts[:depth]) for parts, _ in members for depth in range(1, len(parts))}
    by_path = {}
    for parts, member in members:
        path = "/".join(parts)
        if path in by_path or path in folders:
            raise DeliveryError("archive_unreadable", f"The archive holds {path} twice.")
        by_path[path] = member
    return by_path
