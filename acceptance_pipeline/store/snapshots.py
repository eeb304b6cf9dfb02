"""Content-addressed copies of deliveries and of contracts' files. Stages read nothing else."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from acceptance_pipeline.contract.digests import digest_of_bytes, digest_of_data
from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.intake.listing import Listing, copy_delivery, write_hashed
from acceptance_pipeline.intake.survey import Survey, is_litter
from acceptance_pipeline.store.atomic import commit_folder, draft_folder
from acceptance_pipeline.store.contents import share
from acceptance_pipeline.store.manifest import differences, hash_folder
from acceptance_pipeline.store.store import Store

_LISTING = "listing.json"


@dataclass(frozen=True)
class Snapshot:
    store: Store
    digest: str

    @property
    def folder(self) -> Path:
        return self.store.snapshots / self.digest

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def pruned_marker(self) -> Path:
        return self.store.pruned / f"{self.digest}.json"

    @property
    def is_pruned(self) -> bool:
        """Removed on purpose, by `acceptance prune`."""
        return not self.folder.exists() and self.pruned_marker.exists()

    @cached_property
    def listing(self) -> Listing:
        if self.is_pruned:
            raise ToolError("snapshot_pruned", "its files were freed by `acceptance prune`")
        try:
            listing = Listing.model_validate_json((self.folder / _LISTING).read_bytes())
        except (FileNotFoundError, ValidationError):
            listing = None
        if listing is None or listing.digest != self.digest:
            raise ToolError("store_altered", f"{_LISTING} is missing or was altered")
        return listing

    def damage(self) -> list[str]:
        """How the files differ from their hashes. Empty if the snapshot is whole."""
        try:
            return differences(self.listing.hashes(), hash_folder(self.files))
        except ToolError as error:
            return [error.reason]

    def signature(self) -> str:
        """Changes when a file is written, added or removed.

        Change times are left out, since each new link to a shared content sets them.
        """
        stamps = []
        for parent, _, names in os.walk(self.files):
            for path in (Path(parent, name) for name in names if not is_litter(name)):
                with suppress(FileNotFoundError):
                    status = path.lstat()
                    stamps.append((str(path), status.st_size, status.st_mtime_ns, status.st_ino))
        return digest_of_data(sorted(stamps))


def snapshot_delivery(store: Store, delivery: Path, surveyed: Survey, limits: Limits) -> Snapshot:
    """Raises `DeliveryChangedError`, and keeps nothing, if it no longer is as surveyed."""
    with draft_folder(store.drafts) as draft:
        return _keep(store, draft, copy_delivery(delivery, surveyed, draft / "files", limits))


def snapshot_listing(store: Store, listing: Listing) -> Snapshot:
    """For a delivery that is refused before it is read."""
    with draft_folder(store.drafts) as draft:
        return _keep(store, draft, listing)


def snapshot_contents(store: Store, contents: Mapping[str, bytes]) -> Snapshot:
    hashes = {path: digest_of_bytes(content) for path, content in contents.items()}
    kept = Snapshot(store, digest_of_data(hashes))
    if not kept.damage():
        return kept
    with draft_folder(store.drafts) as draft:
        files = {
            path: write_hashed(iter([content]), draft / "files" / path)
            for path, content in contents.items()
        }
        return _keep(store, draft, Listing(files=files))


def _keep(store: Store, draft: Path, listing: Listing) -> Snapshot:
    (draft / _LISTING).write_text(listing.model_dump_json(indent=1), encoding="utf-8")
    snapshot = Snapshot(store, listing.digest)
    if not snapshot.folder.exists() or snapshot.damage():
        if store.lasting:
            for path, file in listing.files.items():
                share(store, draft / "files" / path, file.sha256)
        if not commit_folder(draft, snapshot.folder) and snapshot.damage():
            store.quarantine(snapshot.folder)
            commit_folder(draft, snapshot.folder)
    # It is back, so from now on its absence would be a loss.
    snapshot.pruned_marker.unlink(missing_ok=True)
    return Snapshot(store, listing.digest)
