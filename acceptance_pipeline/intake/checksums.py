"""The producer's own `SHA256SUMS`, if the delivery has one."""

import posixpath
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from acceptance_pipeline.contract.documents import decode, read_bytes
from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.intake.admission import composed
from acceptance_pipeline.intake.survey import is_litter

_NAMES = ("sha256sums", "sha256sums.txt")
_LINE_FORMS = (
    re.compile(r"\\?(?P<hash>[0-9a-fA-F]{64})\s+\*?(?P<path>.+)"),  # sha256sum
    re.compile(r"SHA(2-)?256 ?\((?P<path>.+)\) ?= ?(?P<hash>[0-9a-fA-F]{64})"),  # BSD, OpenSSL
)


def checksum_files(paths: Collection[str]) -> list[str]:
    """Those at the top, or in a folder that wraps the whole delivery, as unzipping leaves one."""
    top = posixpath.commonpath([posixpath.dirname(path) for path in paths] or [""])
    at_top = (path for path in paths if posixpath.dirname(path) == top)
    return [path for path in at_top if posixpath.basename(path).lower() in _NAMES]


def unread_checksum_files(paths: Collection[str]) -> list[str]:
    """Those further down. They may have come with a library, of which only a part is delivered."""
    read = checksum_files(paths)
    lists = (path for path in paths if posixpath.basename(path).lower() in _NAMES)
    return [path for path in lists if path not in read]


def verify_checksums(folder: Path, hashes: Mapping[str, str], limits: Limits) -> None:
    """Each listed file must be there, with that hash. As with `sha256sum -c`, others may be too."""
    by_spelling = {_spelling(path): sha256 for path, sha256 in hashes.items()}
    for name in checksum_files(hashes):
        content = read_bytes(folder / name, limits.max_table_bytes, DeliveryError)
        entries = _entries(decode(content, name, DeliveryError), name)
        lost = _lost_wrapping([written for written, _ in entries], by_spelling)
        for written, listed in entries:
            # A list in a wrapping folder may have been made from outside it.
            beside = _spelling(posixpath.join(posixpath.dirname(name), written.removeprefix(lost)))
            path = written if written in by_spelling else beside
            # `sha256sum * > SHA256SUMS` lists the list itself, as it was while still empty.
            if path == _spelling(name) or any(is_litter(part) for part in path.split("/")):
                continue
            if path not in by_spelling:
                hint = suggestion(path, by_spelling)
                reason = f"{name} lists {path}, which is not in the delivery.{hint}"
                raise DeliveryError("checksum_mismatch", reason)
            if by_spelling[path] != listed:
                reason = f"{path} does not match its hash in {name}: it changed after hashing."
                raise DeliveryError("checksum_mismatch", reason)


def _lost_wrapping(listed: list[str], delivered: Collection[str]) -> str:
    """The folder that every listed path starts with, if unpacking has taken it away."""
    folder = listed[0].partition("/")[0] + "/"
    wraps = all(path.startswith(folder) for path in listed)
    is_there = any(f"/{folder}" in f"/{path}" for path in delivered)
    stripped = (path.removeprefix(folder) for path in listed)
    return folder if wraps and (not is_there or all(path in delivered for path in stripped)) else ""


def _spelling(path: str) -> str:
    return posixpath.normpath(composed(path).replace("\\", "/"))


def _entries(text: str, name: str) -> list[tuple[str, str]]:
    entries = []
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if not line or line.startswith("#"):
            continue
        match = next(filter(None, (form.fullmatch(line) for form in _LINE_FORMS)), None)
        if match is None:
            reason = f"{name}, line {number}, is not a SHA-256 hash followed by a path."
            raise DeliveryError("checksums_malformed", reason)
        entries.append((_spelling(match["path"]), match["hash"].lower()))
    if not entries:
        raise DeliveryError("checksums_malformed", f"{name} lists no files.")
    return entries
