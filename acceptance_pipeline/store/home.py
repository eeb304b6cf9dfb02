"""The home folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.store.notices import NoticeBoard
from acceptance_pipeline.store.settings import Settings, read_settings
from acceptance_pipeline.store.store import Store

DEFAULT_REPORT_PORT = 3001


@dataclass(frozen=True)
class Home:
    folder: Path
    store: Store
    settings: Settings
    flags: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def open(cls, folder: Path, **flags: Any) -> "Home":
        """It is made on first use. `flags` hold over its settings, unless they are None."""
        home = cls._read(Path(folder), flags)
        for part in (home.inbox, home.contracts, home.studies, home.outbox, home.dagster):
            part.mkdir(exist_ok=True)
        return home

    @classmethod
    def existing(cls, folder: Path, **flags: Any) -> "Home":
        """For commands that only make sense on a home in use. It writes nothing."""
        if not (folder / "store").is_dir():
            raise UsageError("home_absent", f"{folder} is not a home folder. Name one with --home.")
        return cls._read(folder, flags)

    @classmethod
    def _read(cls, folder: Path, flags: Mapping[str, Any]) -> "Home":
        folder = folder.resolve()
        given = {name: value for name, value in flags.items() if value is not None}
        store = Store.open(folder / "store")
        return cls(folder, store, read_settings(folder / "settings.yaml", given), given)

    def reread(self) -> "Home":
        """With its settings as they are now."""
        return self._read(self.folder, self.flags)

    @property
    def inbox(self) -> Path:
        return self.folder / "inbox"

    @property
    def contracts(self) -> Path:
        return self.folder / "contracts"

    @property
    def studies(self) -> Path:
        return self.folder / "studies"

    @property
    def outbox(self) -> Path:
        return self.folder / "outbox"

    @property
    def dagster(self) -> Path:
        return self.folder / "dagster"

    @property
    def scan_lock(self) -> Path:
        """Outside the store, so that stale verdicts are withdrawn even while that is read-only."""
        return self.folder / ".scan.lock"

    @property
    def report_port_file(self) -> Path:
        """`acceptance up` keeps to the port that it last used, so that stored links stay right."""
        return self.store.state / "report-port"

    def report_port(self) -> int:
        known = self.report_port_file.exists()
        return int(self.report_port_file.read_text()) if known else DEFAULT_REPORT_PORT

    def report_url(self, path: str = "") -> str:
        return f"http://127.0.0.1:{self.report_port()}/{path}"

    @property
    def notices(self) -> NoticeBoard:
        return NoticeBoard(self.folder)
