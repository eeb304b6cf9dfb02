"""The store's folders. `docs/evidence.md` describes the format."""

import re
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from acceptance_pipeline.contract.errors import ToolError, UsageError
from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.store.atomic import create_file, replace_file
from acceptance_pipeline.store.request import KEY_PATTERN, Request

FORMAT_VERSION = 2


class _FormatMarker(Stored):
    format_version: int


_CURRENT = _FormatMarker(format_version=FORMAT_VERSION).model_dump_json().encode()


@dataclass(frozen=True)
class Store:
    """`snapshots`, `pruned`, `evaluations` and `ledger` are the record, which is never edited.

    `stages` is a cache, and `contents` and `state` hold indexes and locks; all three can be rebuilt
    from the record. A store that is not `lasting` serves one command, and shares no contents.
    """

    folder: Path
    lasting: bool = False

    @classmethod
    def open(cls, folder: Path) -> "Store":
        """Make the store if it is not there. Refuse one that a later release wrote."""
        store = cls(folder, lasting=True)
        if not store._marker.exists():
            create_file(store._marker, _CURRENT)
        if (version := store.format_version()) > FORMAT_VERSION:
            raise UsageError(
                "store_too_new",
                f"{folder} has format version {version}, and this release reads "
                f"{FORMAT_VERSION}. Upgrade acceptance-pipeline.",
            )
        return store

    def format_version(self) -> int:
        try:
            return _FormatMarker.model_validate_json(self._marker.read_bytes()).format_version
        except ValidationError as error:
            raise UsageError("store_altered", f"{self._marker} is unreadable.") from error

    def migrate(self) -> None:
        """Before writing what an earlier release would take for damage.

        Format 2 only adds to format 1, so this is one rename, which cannot be left half done.
        """
        if self.format_version() < FORMAT_VERSION:
            replace_file(self._marker, _CURRENT, durable=True)

    @property
    def _marker(self) -> Path:
        return self.folder / "format.json"

    @property
    def contents(self) -> Path:
        return self.folder / "contents"

    @property
    def pruned(self) -> Path:
        return self.folder / "pruned"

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

    @property
    def use_lock(self) -> Path:
        """Shared by all who read snapshots and stages, so that nothing is pruned beneath them."""
        return self.state / "in-use.lock"

    def keep_request(self, request: Request) -> None:
        self.migrate()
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

    def quarantine(self, path: Path) -> None:
        """Set something damaged aside, so that a sound copy can take its place."""
        folder = self.folder / "damaged"
        folder.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):  # Another writer found it too.
            path.rename(folder / f"{path.name}-{uuid.uuid4().hex[:8]}")
