"""The store's folders. `docs/evidence.md` describes the format."""

import re
import shutil
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from acceptance_pipeline.contract.errors import ToolError, UsageError
from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.store.atomic import create_file
from acceptance_pipeline.store.request import KEY_PATTERN, Request

FORMAT_VERSION = 1
_ABANDONED_AFTER_S = 2 * 24 * 3600


class _FormatMarker(Stored):
    format_version: int


@dataclass(frozen=True)
class Store:
    """`snapshots`, `evaluations` and `ledger` are the record: nothing in them is ever changed.

    `stages` is a cache and `state` holds locks and indexes; both can be rebuilt from the record.
    """

    folder: Path

    @classmethod
    def open(cls, folder: Path) -> "Store":
        """Make the store if it is not there. Refuse one that a later release wrote."""
        marker = folder / "format.json"
        if not marker.exists():
            create_file(
                marker, _FormatMarker(format_version=FORMAT_VERSION).model_dump_json().encode()
            )
        try:
            version = _FormatMarker.model_validate_json(marker.read_bytes()).format_version
        except ValidationError as error:
            raise UsageError("store_altered", f"{marker} is unreadable.") from error
        if version != FORMAT_VERSION:
            raise UsageError(
                "store_too_new",
                f"{folder} has format version {version}, and this release reads "
                f"{FORMAT_VERSION}. Upgrade acceptance-pipeline.",
            )
        return cls(folder)

    @property
    def snapshots(self) -> Path:
        return self.folder / "snapshots"

    @property
    def evaluations(self) -> Path:
        return self.folder / "evaluations"

    @property
    def ledger(self) -> Path:
        return self.folder / "ledger"

    @property
    def stages(self) -> Path:
        return self.folder / "stages"

    @property
    def state(self) -> Path:
        return self.folder / "state"

    @property
    def drafts(self) -> Path:
        return self.state / "drafts"

    def keep_request(self, request: Request) -> None:
        path = self.evaluations / request.key / "request.json"
        content = request.model_dump_json(indent=1).encode()
        if not create_file(path, content):
            try:
                self.request(request.key)
            except ToolError:
                self.quarantine(path)
                create_file(path, content)

    def request(self, key: str) -> Request:
        if not re.fullmatch(KEY_PATTERN, key) or not (self.evaluations / key).is_dir():
            raise UsageError("evaluation_unknown", f"There is no evaluation {key}.")
        try:
            content = (self.evaluations / key / "request.json").read_bytes()
            request = Request.model_validate_json(content)
        except (FileNotFoundError, ValidationError):
            request = None
        if request is None or request.key != key:
            raise ToolError("store_altered", f"The stored request of {key} is missing or altered.")
        return request

    def attempt_folder(self, key: str, attempt: int) -> Path:
        return self.evaluations / key / f"attempt-{attempt}"

    def last_attempt(self, key: str) -> int:
        """Zero if there is none."""
        folders = (self.evaluations / key).glob("attempt-*")
        return max((int(folder.name.removeprefix("attempt-")) for folder in folders), default=0)

    def sweep_drafts(self) -> None:
        """Remove what killed writers left behind, which may be most of a large delivery."""
        for draft in self.drafts.glob(".draft-*"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
                    shutil.rmtree(draft)

    def quarantine(self, path: Path) -> None:
        """Set something damaged aside, so that a sound copy can take its place."""
        folder = self.folder / "damaged"
        folder.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):  # Another writer found it too.
            path.rename(folder / f"{path.name}-{uuid.uuid4().hex[:8]}")
