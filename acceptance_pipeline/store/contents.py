"""Keeps each content once: snapshots that hold the same bytes hold hard links to one file.

`contents/` has one more link to each, named by its hash. It is only an index. A snapshot is
whole without it, and is hashed as if it shared nothing.
"""

import errno
import filecmp
import os
from contextlib import suppress
from pathlib import Path

from acceptance_pipeline.store.atomic import draft_name
from acceptance_pipeline.store.store import Store


def share(store: Store, file: Path, sha256: str) -> None:
    """Make `file`, which should have that hash, one file with any stored copy of its bytes."""
    known = _known(store, sha256)
    known.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(file, known)
    except FileExistsError:
        with suppress(FileNotFoundError):  # It was pruned meanwhile, so this copy is the only one.
            _join(store, file, known)


def is_shared(store: Store, file: Path, sha256: str) -> bool:
    known = _known(store, sha256)
    return known.exists() and file.samefile(known)


def drop_unused(store: Store) -> None:
    """Free each content that no snapshot holds any more."""
    for path in store.contents.glob("*/*"):
        if path.stat().st_nlink == 1:
            path.unlink()


def _known(store: Store, sha256: str) -> Path:
    return store.contents / sha256[:2] / sha256


def _join(store: Store, file: Path, known: Path) -> None:
    # Compared, so that damage to the stored copy does not spread to a sound delivery.
    filecmp.clear_cache()
    if filecmp.cmp(file, known, shallow=False):
        try:
            _link_over(store, known, file)
            return
        except OSError as error:
            if error.errno != errno.EMLINK:
                raise
    _link_over(store, file, known)


def _link_over(store: Store, source: Path, target: Path) -> None:
    """At every instant, `target` is a whole file."""
    store.drafts.mkdir(parents=True, exist_ok=True)
    link = store.drafts / draft_name()
    os.link(source, link)
    try:
        link.replace(target)
    finally:
        link.unlink(missing_ok=True)
