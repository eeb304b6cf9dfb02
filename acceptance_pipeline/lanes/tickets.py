"""Tickets, and the states that they go through. A ticket is one piece of work that needs a run."""

import math
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Literal

from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.store.settings import Settings


class Ticket(Stored):
    """`subject` is an evaluation's key, or the signature of a large delivery to be copied."""

    kind: Literal["evaluate", "receive"]
    lane: str
    name: str
    subject: str
    number: int = 0

    @property
    def delivery(self) -> str:
        return f"{self.lane}/{self.name}"

    @classmethod
    def to_evaluate(cls, lane: str, name: str, number: int, key: str) -> "Ticket":
        return cls(kind="evaluate", lane=lane, name=name, subject=key, number=number)

    @classmethod
    def to_receive(cls, lane: str, name: str, signature: str) -> "Ticket":
        return cls(kind="receive", lane=lane, name=name, subject=signature)


class RunState(Enum):
    """What became of a launch."""

    ACTIVE = auto()  # It is queued or under way.
    FINISHED = auto()
    LOST = auto()  # It died or failed, and a delivery may be to blame.
    CANCELLED = auto()  # Someone terminated it.
    BLOCKED = auto()  # It could not start, or could not write to the store.
    STOPPED = auto()  # It went down with the command that ran it, or was never made.


class TicketState(StrEnum):
    WAITING = auto()  # for a free slot
    LAUNCHED = auto()  # A run has it.
    PAUSED = auto()  # until `resume_at_s`
    GIVEN_UP = auto()  # Its runs were lost too often.


class QueuedTicket(Stored):
    """`losses` counts the runs that it may have brought down."""

    ticket: Ticket
    state: TicketState = TicketState.LAUNCHED
    launch: str | None = None
    losses: int = 0
    resume_at_s: float = 0

    def becomes(self, state: TicketState, **changes: object) -> "QueuedTicket":
        return self.model_copy(update={"state": state, "launch": None, **changes})


@dataclass(frozen=True)
class Launch:
    """One run's work: a single ticket, or a batch."""

    tickets: tuple[Ticket, ...]
    is_batch: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


def after_run(
    launched: Sequence[QueuedTicket],
    run: RunState,
    due: set[Ticket],
    settings: Settings,
    now_s: float,
) -> list[QueuedTicket]:
    """What is left of one launch's tickets, given what became of its run.

    One that was answered in a run that did not finish goes again, so that Dagster hears of it.
    """
    if run is RunState.ACTIVE:
        return list(launched)
    unreported = run is not RunState.FINISHED
    left = [
        each
        for each in launched
        if each.ticket in due or (unreported and each.ticket.kind == "evaluate")
    ]
    if run in (RunState.CANCELLED, RunState.BLOCKED):
        resume_at_s = now_s + settings.retry_after_s
        return [each.becomes(TicketState.PAUSED, resume_at_s=resume_at_s) for each in left]
    if run is RunState.STOPPED:
        return [each.becomes(TicketState.WAITING) for each in left]
    # A batch works in order, so it never began those behind the first few that have no answer.
    not_begun = {
        *[each.ticket for each in left if each.ticket in due][settings.workers_per_batch :]
    }
    return [
        each.becomes(TicketState.WAITING) if each.ticket in not_begun else _lost(each, settings)
        for each in left
    ]


def _lost(queued: QueuedTicket, settings: Settings) -> QueuedTicket:
    losses = queued.losses + 1
    state = TicketState.WAITING if losses < settings.max_launches else TicketState.GIVEN_UP
    return queued.becomes(state, losses=losses)


def launches_for(
    waiting: Sequence[QueuedTicket], due: set[Ticket], settings: Settings, slots: int, room: int
) -> list[Launch]:
    """Runs for as many of the waiting tickets as there is room for."""
    if room <= 0:
        return []
    alone, together = [], []
    for queued in waiting:
        # Last chances are taken alone, so that one delivery cannot bring its neighbours down.
        is_suspect = queued.ticket in due and 0 < queued.losses == settings.max_launches - 1
        if is_suspect or queued.ticket.kind == "receive":
            alone.append(Launch((queued.ticket,)))
        else:
            together.append(queued.ticket)
    if len(together) < settings.batch_from:
        return [Launch((ticket,)) for ticket in together] + alone[:room]
    size = min(settings.batch_size, math.ceil(len(together) / slots))
    batches = [tuple(together[start : start + size]) for start in range(0, len(together), size)]
    return [Launch(batch, is_batch=True) for batch in batches[:room]] + alone[:room]
