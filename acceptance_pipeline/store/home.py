"""The home folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.store.settings import Settings, read_settings
from acceptance_pipeline.store.store import Store

DEFAULT_REPORT_PORT = 3001


@dataclass(frozen=True)
class Home:
    folder: Path
    store: Store
    settings: Settings

    @classmethod
    def open(cls, folder: Path | None = None) -> "Home":
        """`folder`, else `ACCEPTANCE_HOME`, else `./acceptance-home`. It is made on first use."""
        folder = Path(folder or os.environ.get("ACCEPTANCE_HOME") or "acceptance-home").resolve()
        home = cls(folder, Store.open(folder / "store"), read_settings(folder / "settings.yaml"))
        for part in (home.inbox, home.contracts, home.studies, home.outbox, home.dagster):
            part.mkdir(exist_ok=True)
        return home

    @classmethod
    def existing(cls, folder: Path) -> "Home":
        """For commands that only make sense on a home in use: a mistyped path makes none."""
        if not (folder / "store").is_dir():
            raise UsageError("home_absent", f"{folder} is not a home folder. Name one with --home.")
        return cls.open(folder)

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
    def problems_file(self) -> Path:
        return self.store.state / "problems.txt"

    def problems(self) -> list[str]:
        """Why lanes or deliveries could not be taken, as of the last look at the inbox."""
        if not self.problems_file.exists():
            return []
        return self.problems_file.read_text(encoding="utf-8").splitlines()
