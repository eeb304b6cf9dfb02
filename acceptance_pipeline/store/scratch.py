"""Temporary folders are named after their process, so that those of a killed one can be swept."""

import os
import re
import shutil
import socket
import tempfile
import time
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

DRAFT = ".draft-"
_TEMPORARY = "acceptance-"
_OWNER = re.compile(r"(?P<host>[0-9a-f]{8})-(?P<pid>[0-9]{1,9})-")
# Whether another machine's process lives cannot be seen from here, so its drafts go by age.
_ABANDONED_AFTER_S = 2 * 24 * 3600


def owned(prefix: str) -> str:
    """The start of a name that says which process made it."""
    return f"{prefix}{_host()}-{os.getpid()}-"


def temporary_prefix() -> str:
    """For `tempfile`. The first call also sweeps what killed processes left there."""
    _sweep_temporary_folders()
    return owned(_TEMPORARY)


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=temporary_prefix(), ignore_cleanup_errors=True)


def sweep_drafts(folder: Path) -> None:
    """Remove what killed writers left in a folder, which may be most of a large delivery."""
    for path in folder.glob(f"{DRAFT}*"):
        with suppress(OSError):
            age_s = time.time() - path.lstat().st_mtime
            if age_s > _ABANDONED_AFTER_S or _owner_is_gone(path.name.removeprefix(DRAFT)):
                _remove(path)


@cache
def _sweep_temporary_folders() -> None:
    for path in Path(tempfile.gettempdir()).glob(f"{_TEMPORARY}*"):
        with suppress(OSError):
            is_ours = path.lstat().st_uid == os.getuid()
            if is_ours and _owner_is_gone(path.name.removeprefix(_TEMPORARY)):
                _remove(path)


def _owner_is_gone(name: str) -> bool:
    owner = _OWNER.match(name)
    if owner is None or owner["host"] != _host():
        return False
    try:
        os.kill(int(owner["pid"]), 0)  # Signal 0 only asks.
    except ProcessLookupError:
        return True
    return False


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


@cache
def _host() -> str:
    """Containers may share a host's name and folders, but not its process numbers."""
    numbering = Path("/proc/self/ns/pid")
    place = socket.gethostname() + (str(numbering.readlink()) if numbering.exists() else "")
    return f"{zlib.crc32(place.encode()):08x}"
