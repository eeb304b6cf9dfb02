"""What the pipeline has to say besides verdicts, for the front page and the terminal."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.store.atomic import replace_file
from acceptance_pipeline.store.folders import visible_names

Poster = Literal["inbox", "queue", "sensor", "supervisor", "messenger"]


class NoticeKind(StrEnum):
    """The gravest first."""

    STALLED = "stalled"  # Nothing is being judged.
    WAITS = "waits"  # A lane or a delivery needs someone's help.
    UNSENT = "unsent"  # A notification could not be sent.
    RESTARTED = "restarted"
    NO_CONTRACT = "no_contract"
    IGNORED = "ignored"


class Notice(Stored):
    """`text` is whole sentences, and may quote a producer."""

    kind: NoticeKind
    text: str
    lane: str | None = None


class _Posted(Stored):
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class NoticeBoard:
    """It lies outside the store, so that it can say that the store cannot be written."""

    home_folder: Path

    def read(self) -> list[Notice]:
        """All that holds now, the gravest first."""
        notices = [each for poster in visible_names(self._folder) for each in self._of(poster)]
        return sorted(notices, key=lambda notice: list(NoticeKind).index(notice.kind))

    def post(self, poster: Poster, notices: Iterable[Notice]) -> None:
        """Replace what this poster said before. A full disk is no reason to stop."""
        posted = _Posted(notices=tuple(notices))
        with suppress(OSError):
            if posted.notices != self._of(poster):
                replace_file(self._folder / poster, posted.model_dump_json().encode())

    def mark_tick(self) -> None:
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            self._tick_file.touch()

    def tick_mark(self) -> int | None:
        """A value that changes whenever the sensor ends a tick."""
        with suppress(OSError):
            return self._tick_file.stat().st_mtime_ns
        return None

    def _of(self, poster: str) -> tuple[Notice, ...]:
        try:
            return _Posted.model_validate_json((self._folder / poster).read_bytes()).notices
        except (FileNotFoundError, ValidationError):
            return ()

    @property
    def _folder(self) -> Path:
        return self.home_folder / ".notices"

    @property
    def _tick_file(self) -> Path:
        return self._folder / ".tick"
