"""Work that waits for a run, and the record of which run has it."""

import math
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal

from pydantic import ValidationError

from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.store.atomic import locked, replace_file
from acceptance_pipeline.store.home import Home


class Ticket(Stored):
    """`subject` is an evaluation's key, or the signature of a large delivery to be copied."""

    kind: Literal["evaluate", "receive"]
    lane: str
    name: str
    subject: str
    number: int = 0

    @classmethod
    def to_evaluate(cls, lane: str, name: str, number: int, key: str) -> "Ticket":
        return cls(kind="evaluate", lane=lane, name=name, subject=key, number=number)

    @classmethod
    def to_receive(cls, lane: str, name: str, signature: str) -> "Ticket":
        return cls(kind="receive", lane=lane, name=name, subject=signature)


class Fate(Enum):
    """What became of a launch."""

    RUNNING = auto()
    FINISHED = auto()
    LOST = auto()
    # It never started, or the store could not be written: no fault of the delivery's.
    VOID = auto()


@dataclass(frozen=True)
class Launch:
    """One run's work: a single ticket, or a batch."""

    tickets: tuple[Ticket, ...]
    is_batch: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class Dispatch:
    launches: list[Launch]
    given_up: list[Ticket]


class _Handed(Stored):
    ticket: Ticket
    launch: str | None
    losses: int


class _Book(Stored):
    handed: list[_Handed] = []


def dispatch(
    home: Home, due: Sequence[Ticket], fate_of: Callable[[str], Fate], slots: int
) -> Dispatch:
    """Hand out the tickets that no run has, and give up those that were lost too often."""
    path = home.store.state / "launches.json"
    with locked(path.with_suffix(".lock")):
        try:
            book = _Book.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            book = _Book()
        fates = {each: fate_of(each) for each in {item.launch for item in book.handed} if each}
        running = [item for item in book.handed if fates.get(item.launch or "") is Fate.RUNNING]
        losses = _losses(book, due, fates)
        for item in running:
            losses.pop(item.ticket, None)
        spent = [ticket for ticket, count in losses.items() if count >= home.settings.max_launches]
        ready = [ticket for ticket, count in losses.items() if count < home.settings.max_launches]
        busy = len({item.launch for item in running})
        # One more launch than there are slots, so that none idles between two ticks.
        launches = _launches(home, ready, slots, room=slots + 1 - busy)
        ids = {ticket: launch.id for launch in launches for ticket in launch.tickets}
        still_due = set(due)
        kept = [
            _Handed(ticket=ticket, launch=ids.get(ticket), losses=count)
            for ticket, count in losses.items()
            if ticket in ids or (count and (ticket in still_due or ticket not in spent))
        ]
        if running + kept != book.handed:
            replace_file(path, _Book(handed=running + kept).model_dump_json().encode())
    return Dispatch(launches, [ticket for ticket in spent if ticket in still_due])


def _losses(book: _Book, due: Sequence[Ticket], fates: dict[str, Fate]) -> dict[Ticket, int]:
    """The tickets that need a run, each with the number of runs that it has had in vain.

    One that was answered in a run that was then lost goes again, so that Dagster hears of it.
    """
    losses = dict.fromkeys(due, 0)
    for item in book.handed:
        fate = fates.get(item.launch or "", Fate.VOID)
        unreported = fate is not Fate.FINISHED and item.ticket.kind == "evaluate"
        if item.ticket in losses or (unreported and (fate is Fate.LOST or item.losses)):
            losses[item.ticket] = item.losses + (fate in (Fate.FINISHED, Fate.LOST))
    return losses


def _launches(home: Home, ready: list[Ticket], slots: int, room: int) -> list[Launch]:
    if room <= 0:
        return []
    settings = home.settings
    copies = [Launch((ticket,)) for ticket in ready if ticket.kind == "receive"][:room]
    waiting = [ticket for ticket in ready if ticket.kind == "evaluate"]
    if len(waiting) < settings.batch_from:
        return [Launch((ticket,)) for ticket in waiting] + copies
    size = min(settings.batch_size, math.ceil(len(waiting) / slots))
    batches = [tuple(waiting[start : start + size]) for start in range(0, len(waiting), size)]
    return [Launch(batch, is_batch=True) for batch in batches[:room]] + copies
