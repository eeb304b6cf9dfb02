"""The ledger of one lane and name: numbered files, each written once and chained by hash."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Literal, TypeVar
from urllib.parse import quote

from pydantic import Field

from acceptance_pipeline.contract.digests import digest_of_data, digest_of_file
from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.contract.result import Signature, Stored, Verdict, Waiver, utc_now
from acceptance_pipeline.store.atomic import create_file, locked
from acceptance_pipeline.store.evidence import Evidence
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.manifest import MANIFEST
from acceptance_pipeline.store.store import Store


class _LedgerEntry(Stored):
    revision: int
    at_utc: str = Field(default_factory=utc_now)


class Received(_LedgerEntry):
    """Bytes that differ from those of the revision before."""

    kind: Literal["revision"] = "revision"
    snapshot: str


class Requested(_LedgerEntry):
    """A verdict is due. `ticket` counts this ledger's requests from 1."""

    kind: Literal["request"] = "request"
    ticket: int
    evaluation: str


class Answered(_LedgerEntry):
    """An attempt. `failed` lists the checks whose status is FAIL."""

    kind: Literal["verdict"] = "verdict"
    ticket: int
    evaluation: str
    attempt: int
    verdict: Verdict
    decision: str | None
    reason: str
    failed: tuple[str, ...]
    manifest_sha256: str

    @property
    def outcome(self) -> str:
        return self.decision or self.verdict.value

    @property
    def report_route(self) -> str:
        """Where the report server has its report."""
        return f"evidence/{quote(self.evaluation)}/{self.attempt}/report.html"


class Waived(_LedgerEntry):
    kind: Literal["waiver"] = "waiver"
    evaluation: str
    waiver: Waiver


class Signed(_LedgerEntry):
    kind: Literal["signature"] = "signature"
    evaluation: str
    signature: Signature


Entry = Received | Requested | Answered | Waived | Signed
Kind = TypeVar("Kind", Received, Requested, Answered, Waived, Signed)
Decision = TypeVar("Decision", Waived, Signed)


class _Page(Stored):
    """`sha256` covers this entry and the hash of the page before."""

    entry: Annotated[Entry, Field(discriminator="kind")]
    sha256: str


class Ledger:
    def __init__(self, store: Store, lane: str, name: str) -> None:
        self.store = store
        self.lane = lane
        self.name = name
        self.folder = store.ledger / lane / name

    def __str__(self) -> str:
        return f"{self.lane}/{self.name}"

    @property
    def length(self) -> int:
        return len(self._pages)

    def has_more_than(self, count: int) -> bool:
        """Without reading any entry."""
        return self._path(count + 1).exists()

    def has_revision_after(self, count: int) -> bool:
        """Whether a revision was received after the first `count` entries."""
        later = self._pages[count:] if self.has_more_than(count) else []
        return any(isinstance(page.entry, Received) for page in later)

    @contextmanager
    def locked(self, wait: bool = True) -> Iterator[None]:
        """Hold this while appending or publishing. The entries are read afresh."""
        with locked(self.store.state / "locks" / self.lane / self.name, wait):
            vars(self).pop("_pages", None)
            yield

    def append(self, entry: Entry) -> None:
        previous = self._pages[-1].sha256 if self._pages else None
        page = _Page(entry=entry, sha256=digest_of_data([previous, entry.model_dump(mode="json")]))
        if not create_file(self._path(self.length + 1), page.model_dump_json(indent=1).encode()):
            raise ToolError("ledger_busy", f"Another process wrote to the ledger of {self}.")
        self._pages.append(page)

    def request(self, revision: int, evaluation: str) -> None:
        ticket = len(self.entries(Requested)) + 1
        self.append(Requested(revision=revision, ticket=ticket, evaluation=evaluation))

    def entries(self, kind: type[Kind]) -> list[Kind]:
        return [page.entry for page in self._pages if isinstance(page.entry, kind)]

    def newest_revision(self) -> Received | None:
        return next(reversed(self.entries(Received)), None)

    def current_request(self) -> Requested | None:
        """The last request for the newest revision."""
        newest = self.newest_revision()
        return self._last_requests().get(newest.revision) if newest else None

    def current_answer(self) -> Answered | None:
        request = self.current_request()
        return self.answer_to(request) if request else None

    def answer_to(self, request: Requested) -> Answered | None:
        answers = reversed(self.entries(Answered))
        return next((each for each in answers if each.ticket == request.ticket), None)

    def waiting(self) -> Requested | None:
        """Revisions are judged in order, so that none escapes the failure of the one before."""
        due = (each for each in self._last_requests().values() if not self.answer_to(each))
        return next(due, None)

    def waivers(
        self, revision: int, evaluation: str, before: Answered | None = None
    ) -> tuple[Waiver, ...]:
        """Those in force for one revision under one contract: now, or as an attempt was made."""
        return tuple(each.waiver for each in self._in_force(Waived, revision, evaluation, before))

    def signatures(
        self, revision: int, evaluation: str, before: Answered | None = None
    ) -> tuple[Signature, ...]:
        """They hold as waivers do."""
        entries = self._in_force(Signed, revision, evaluation, before)
        return tuple(each.signature for each in entries)

    def evidence(self, answer: Answered) -> Evidence:
        return Evidence(self.store.attempt_folder(answer.evaluation, answer.attempt))

    def damage(self, answer: Answered) -> list[str]:
        """The ledger holds the manifest's hash, so rewriting the manifest hides nothing."""
        evidence = self.evidence(answer)
        faults = evidence.damage()
        if not faults and digest_of_file(evidence.folder / MANIFEST) != answer.manifest_sha256:
            return [f"{MANIFEST} was altered"]
        return faults

    def _in_force(
        self, kind: type[Decision], revision: int, evaluation: str, before: Answered | None
    ) -> list[Decision]:
        earlier = takewhile(lambda entry: entry is not before, (page.entry for page in self._pages))
        decisions = (entry for entry in earlier if isinstance(entry, kind))
        return [
            each for each in decisions if (each.revision, each.evaluation) == (revision, evaluation)
        ]

    def _last_requests(self) -> dict[int, Requested]:
        return {request.revision: request for request in self.entries(Requested)}

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:06}.json"

    @cached_property
    def _pages(self) -> list[_Page]:
        count = sum(name[0].isdigit() for name in visible_names(self.folder))
        pages: list[_Page] = []
        for path in map(self._path, range(1, count + 1)):
            previous = pages[-1].sha256 if pages else None
            try:
                content = path.read_bytes()
                page = _Page.model_validate_json(content)
                # Hashed as stored, since a later release may know more fields.
                whole = page.sha256 == digest_of_data([previous, json.loads(content)["entry"]])
            except (FileNotFoundError, ValueError):
                whole = False
            if not whole:
                reason = f"Entry {path.name} in the ledger of {self} is missing or was altered."
                raise ToolError("store_altered", reason)
            pages.append(page)
        return pages


def ledgers(store: Store, lane: str | None = None, name: str | None = None) -> Iterator[Ledger]:
    """Every ledger in order of lane and name, or those that match."""
    for each_lane in visible_names(store.ledger):
        if lane in (None, each_lane):
            for each_name in visible_names(store.ledger / each_lane):
                if name in (None, each_name):
                    yield Ledger(store, each_lane, each_name)
