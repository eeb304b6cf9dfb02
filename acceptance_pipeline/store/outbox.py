"""What the producer sees: the newest revision's evidence, or only a file `PENDING`."""

import shutil
from pathlib import Path

from acceptance_pipeline.contract.digests import digest_of_file
from acceptance_pipeline.store.atomic import draft_folder, replace_file, swap_folder
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger
from acceptance_pipeline.store.manifest import MANIFEST


class Outbox:
    def __init__(self, home: Home, ledger: Ledger) -> None:
        self.folder = home.outbox / ledger.lane / ledger.name
        self._ledger = ledger
        self._arriving = home.store.state / "arriving" / ledger.lane / ledger.name

    def hold(self) -> None:
        """The inbox has other bytes than the ledger: show no verdict until `release`."""
        try:
            if not self.is_held():
                replace_file(self._arriving, b"")
        finally:
            self._show_pending()

    def is_held(self) -> bool:
        return self._arriving.exists()

    def release(self) -> None:
        self._arriving.unlink(missing_ok=True)

    def publish(self) -> None:
        """Make the outbox agree with the ledger, whose lock the caller holds."""
        answer = self._ledger.current_answer()
        if answer is None or self.is_held():
            self._show_pending()
        elif not _has_manifest(self.folder, answer.manifest_sha256):
            if self._ledger.damage(answer):
                self._show_pending()
            else:
                self._show(self._ledger.evidence(answer).folder)
                if self.is_held():  # `hold` does not wait for the lock, and may have come between.
                    self._show_pending()

    def _show(self, evidence: Path) -> None:
        try:
            with draft_folder(self.folder.parent) as draft:
                shutil.copytree(evidence, draft, dirs_exist_ok=True)
                swap_folder(draft, self.folder)
        except OSError:
            self._show_pending()
            raise

    def _show_pending(self) -> None:
        if (self.folder / "PENDING").exists():
            return
        try:
            with draft_folder(self.folder.parent) as draft:
                (draft / "PENDING").touch()
                swap_folder(draft, self.folder)
        except OSError:
            # On a full disk, no folder is better than a verdict for other bytes.
            shutil.rmtree(self.folder, ignore_errors=True)
            raise


def _has_manifest(folder: Path, sha256: str) -> bool:
    return (folder / MANIFEST).is_file() and digest_of_file(folder / MANIFEST) == sha256
