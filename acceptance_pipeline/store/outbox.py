"""What the producer sees: the newest revision's evidence, or only a file `PENDING`."""

import shutil
from pathlib import Path

from acceptance_pipeline.contract.digests import digest_of_file
from acceptance_pipeline.store.atomic import draft_folder, replace_file, swap_folder
from acceptance_pipeline.store.evidence import RESULT
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.history import HistoryRow
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger
from acceptance_pipeline.store.manifest import MANIFEST, damage_in

_HELD = "The delivery has changed in the inbox, or its lane waits for a contract."


class Outbox:
    def __init__(self, home: Home, ledger: Ledger) -> None:
        self.folder = home.outbox / ledger.lane / ledger.name
        self._ledger = ledger
        self._arriving = home.store.state / "arriving" / ledger.lane / ledger.name

    def hold(self) -> None:
        """Show no verdict until `release`, since the ledger's is about to be outdated."""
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

    def restore(self) -> None:
        """Publish, and also replace files that were altered here."""
        if damage_in(self.folder):
            self._show_pending()
        self.publish()

    def shows_another_verdict(self) -> bool:
        """Than the one that counts now. Showing none is never wrong."""
        answer = None if self.is_held() else self._ledger.current_answer()
        is_current = answer is not None and _has_manifest(self.folder, answer.manifest_sha256)
        return not is_current and (self.folder / RESULT).exists()

    def with_hold(self, history: list[HistoryRow]) -> list[HistoryRow]:
        """The ledger's history, in which no verdict is current while this outbox is held."""
        if not history or not self.is_held():
            return history
        last = history[-1]
        held = HistoryRow(lane=last.lane, name=last.name, reason=_HELD, current=True)
        return [*history[:-1], last.model_copy(update={"current": False}), held]

    def _show(self, evidence: Path) -> None:
        try:
            with draft_folder(self.folder.parent) as draft:
                shutil.copytree(evidence, draft, dirs_exist_ok=True)
                swap_folder(draft, self.folder)
        except OSError:
            self._show_pending()
            raise

    def _show_pending(self) -> None:
        if visible_names(self.folder) == ["PENDING"]:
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
