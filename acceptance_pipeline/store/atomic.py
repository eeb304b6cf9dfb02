"""Writes that others see whole or not at all, and locks that hold across processes and hosts."""

import ctypes
import errno
import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from acceptance_pipeline.store.scratch import DRAFT, owned

_AT_FDCWD = -100
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS


def draft_name() -> str:
    return owned(DRAFT) + uuid.uuid4().hex


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder to fill and then move into place. Whatever is left of it is removed."""
    draft = parent / draft_name()
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def commit_folder(draft: Path, target: Path) -> bool:
    """Move a finished folder into place. False if another writer's is already there."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.rename(target)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return False
        raise
    return True


def swap_folder(draft: Path, target: Path) -> None:
    """Put `draft` in the place of `target`. What was there ends up inside or at `draft`."""
    if commit_folder(draft, target) or _exchange(draft, target):
        return
    # NFS cannot exchange. The target is then absent for an instant, but never a mixture.
    with draft_folder(target.parent) as bin_folder:
        target.rename(bin_folder / "replaced")
        draft.rename(target)


def create_file(path: Path, content: bytes) -> bool:
    """Write a file that must never change, durably. False if it is already there."""
    with _draft_file(path, content, durable=True) as draft:
        try:
            os.link(draft, path)
        except FileExistsError:
            return False
    return True


def replace_file(path: Path, content: bytes, durable: bool = False) -> None:
    with _draft_file(path, content, durable) as draft:
        draft.replace(path)


@contextmanager
def locked(path: Path, wait: bool = True, shared: bool = False) -> Iterator[None]:
    """Hold a lock, which the system frees if the holder dies.

    Without `wait`, raises `BlockingIOError` if someone else holds it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as file:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(file, kind if wait else kind | fcntl.LOCK_NB)
        yield


def is_locked(path: Path) -> bool:
    try:
        with locked(path, wait=False):
            return False
    except BlockingIOError:
        return True


@contextmanager
def _draft_file(path: Path, content: bytes, durable: bool) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(draft_name())
    try:
        with draft.open("xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _exchange(first: Path, second: Path) -> bool:
    libc = ctypes.CDLL(None)
    paths = os.fsencode(first), os.fsencode(second)
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(_AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _EXCHANGE) == 0)
    return hasattr(libc, "renamex_np") and bool(libc.renamex_np(*paths, _EXCHANGE) == 0)
