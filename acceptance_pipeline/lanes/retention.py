"""Frees the snapshots of older revisions, and the cached stages that can no longer be used."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.contract.result import utc_now
from acceptance_pipeline.evaluation.stage_cache import StageSummary
from acceptance_pipeline.evaluation.versions import source_digest
from acceptance_pipeline.lanes.arrivals import received_snapshots
from acceptance_pipeline.store import contents
from acceptance_pipeline.store.atomic import draft_folder, locked, replace_file
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Received, Requested, ledgers
from acceptance_pipeline.store.snapshots import Snapshot
from acceptance_pipeline.store.store import Store

_FileId = tuple[int, int]


@dataclass(frozen=True)
class Surplus:
    """What a store holds beyond the newest revisions, and the bytes that would come free."""

    snapshots: list[Snapshot]
    stages: list[Path]
    bytes: int
    # In snapshots that stay: copies of one content, as a store of format 1 has them.
    repeated_bytes: int


def surplus(home: Home, keep_revisions: int, also_keep: Collection[str] = ()) -> Surplus:
    """Writes nothing. Raises `ToolError` if a ledger or a request was altered."""
    store = home.store
    needed = {*also_keep, *_needed_snapshots(home, keep_revisions)}
    stored = [Snapshot(store, digest) for digest in visible_names(store.snapshots)]
    kept = [snapshot for snapshot in stored if snapshot.digest in needed]
    old = [snapshot for snapshot in stored if snapshot.digest not in needed]
    usable = {(digest, source_digest()) for digest in needed}
    folders = (store.stages / digest for digest in visible_names(store.stages))
    stages = [folder for folder in folders if _origin(folder) not in usable]
    staying = _sizes(snapshot.folder for snapshot in kept)
    going = _sizes([*(snapshot.folder for snapshot in old), *stages])
    freed = sum(size for file, size in going.items() if file not in staying)
    return Surplus(old, stages, freed, _repeated_bytes(kept))


def prune(
    home: Home,
    keep_revisions: int,
    also_keep: Callable[[], Collection[str]] = tuple,
    progress: Callable[[str], None] = lambda _: None,
) -> Surplus:
    """Free the surplus, and return it. It can be interrupted anywhere, and run again."""
    store = home.store
    store.migrate()
    # The slow part, deleting, is done as the draft goes, once the locks have been let go.
    with draft_folder(store.drafts) as bin_folder, ExitStack() as locks:
        progress("waiting for the runs that are under way")
        locks.enter_context(locked(store.use_lock))
        locks.enter_context(locked(home.scan_lock))
        progress("freeing")
        found = surplus(home, keep_revisions, also_keep())
        for snapshot in found.snapshots:
            # The mark comes first, so that a snapshot is never absent without a reason.
            mark = f'{{"pruned_at_utc": "{utc_now()}"}}\n'
            replace_file(snapshot.pruned_marker, mark.encode(), durable=True)
        for folder in (*(snapshot.folder for snapshot in found.snapshots), *found.stages):
            folder.rename(bin_folder / f"{folder.parent.name}-{folder.name}")
    progress("joining copies of the same content")
    for digest in visible_names(store.snapshots):
        _share_contents(store, Snapshot(store, digest))
    contents.drop_unused(store)
    return found


def _needed_snapshots(home: Home, keep_revisions: int) -> Iterator[str]:
    yield from received_snapshots(home)
    for ledger in ledgers(home.store):
        revisions = ledger.entries(Received)
        waiting = ledger.waiting()
        for received in revisions:
            is_recent = received.revision > len(revisions) - keep_revisions
            if is_recent or (waiting and received.revision >= waiting.revision):
                yield received.snapshot
        for key in {request.evaluation for request in ledger.entries(Requested)}:
            yield home.store.request(key).contract_files


def _origin(stage: Path) -> tuple[str | None, str | None]:
    """The snapshot that a cached stage measured, and the code that measured it."""
    try:
        summary = StageSummary.model_validate_json((stage / "stage.json").read_bytes())
    except (OSError, ValidationError):
        return None, None
    return summary.snapshot, summary.checker_sha256


def _sizes(folders: Iterable[Path]) -> dict[_FileId, int]:
    """Each file once, however many links it has."""
    sizes = {}
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for status in (Path(parent, name).lstat() for name in names):
                sizes[status.st_dev, status.st_ino] = status.st_size
    return sizes


def _repeated_bytes(snapshots: Iterable[Snapshot]) -> int:
    copies = set()
    for snapshot in snapshots:
        with suppress(ToolError, FileNotFoundError):  # Damage is for `verify` to report.
            for path, file in snapshot.listing.files.items():
                copies.add((file.sha256, file.bytes, (snapshot.files / path).stat().st_ino))
    counts = Counter((sha256, size) for sha256, size, _ in copies)
    return sum(size * (count - 1) for (_, size), count in counts.items())


def _share_contents(store: Store, snapshot: Snapshot) -> None:
    with suppress(ToolError, FileNotFoundError):
        hashes = {snapshot.files / path: each for path, each in snapshot.listing.hashes().items()}
        apart = [file for file in hashes if not contents.is_shared(store, file, hashes[file])]
        if apart:
            # A run would see a file replaced, and take it for tampering.
            with locked(store.use_lock):
                for file in apart:
                    contents.share(store, file, hashes[file])
