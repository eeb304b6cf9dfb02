"""The queue: where each delivery stands, which run has which ticket, and which runs are alive.

The ledger is the record of what is due. All that is kept here can be lost at no more cost than
hashing the inbox again, and perhaps a run that finds its work done.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum, auto

from pydantic import ValidationError

from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.lanes.arrivals import receipt_file
from acceptance_pipeline.lanes.tickets import (
    Launch,
    QueuedTicket,
    RunState,
    Ticket,
    TicketState,
    after_run,
    launches_for,
)
from acceptance_pipeline.store.atomic import is_locked, locked, replace_file
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Answered, Ledger, Received


class DeliveryState(StrEnum):
    UNSEEN = auto()  # Its ledger has yet to be read.
    ARRIVING = auto()  # The inbox holds bytes that have not been taken.
    UNPLANNED = auto()  # It was taken, and waits for its lane's contract.
    DUE = auto()  # It has a ticket.
    ANSWERED = auto()


class Tracked(Stored):
    """One name in a lane, as the last look left it, so that the next reads nothing again.

    `signature` is that of the inbox entry that gave the newest revision, and `contract_stamp`
    that of the contracts when it was planned. `waiting` is a ticket's number and its evaluation,
    and `current` is the evaluation that counts. `outcomes` has the day and the last outcome of
    each revision that was judged.
    """

    state: DeliveryState = DeliveryState.UNSEEN
    signature: str | None = None
    refused: bool = False
    contract_stamp: str | None = None
    ledger_length: int = 0
    waiting: tuple[int, str] | None = None
    current: str | None = None
    outcomes: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(
        cls, ledger: Ledger, signature: str | None, refused: bool, contract_stamp: str | None
    ) -> "Tracked":
        waiting, current = ledger.waiting(), ledger.current_request()
        if waiting:
            state = DeliveryState.DUE
        else:
            state = DeliveryState.ANSWERED if current else DeliveryState.UNPLANNED
        answers = sorted(ledger.entries(Answered), key=lambda answer: answer.ticket)
        outcomes = {answer.revision: answer.outcome for answer in answers}
        judged = (each for each in ledger.entries(Received) if each.revision in outcomes)
        return cls(
            state=state,
            signature=signature,
            refused=refused,
            contract_stamp=contract_stamp,
            ledger_length=ledger.length,
            waiting=(waiting.ticket, waiting.evaluation) if waiting else None,
            current=current.evaluation if current else None,
            outcomes=tuple((each.at_utc[:10], outcomes[each.revision]) for each in judged),
        )


class _LaneIndex(Stored):
    names: dict[str, Tracked]


class _TicketBook(Stored):
    handed: list[QueuedTicket] = []


@dataclass(frozen=True)
class Dispatch:
    """`queued` has every ticket that is not done with, in its new state."""

    launches: list[Launch]
    queued: list[QueuedTicket]

    def tickets(self, state: TicketState) -> list[Ticket]:
        return [each.ticket for each in self.queued if each.state is state]


class WorkQueue:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._lanes = home.store.state / "lanes"
        self._book = home.store.state / "launches.json"
        self._runs = home.store.state / "runs"

    def lane(self, lane: str) -> dict[str, Tracked]:
        try:
            return _LaneIndex.model_validate_json((self._lanes / lane).read_bytes()).names
        except (FileNotFoundError, ValidationError):
            return dict.fromkeys(visible_names(self._home.store.ledger / lane), Tracked())

    def lanes(self) -> dict[str, dict[str, Tracked]]:
        return {lane: self.lane(lane) for lane in visible_names(self._lanes)}

    def keep_lane(self, lane: str, names: dict[str, Tracked]) -> None:
        """The caller holds the home's scan lock."""
        content = _LaneIndex(names=names).model_dump_json(exclude_defaults=True)
        replace_file(self._lanes / lane, content.encode())

    def dispatch(
        self,
        due: Sequence[Ticket],
        state_of: Callable[[str], RunState],
        slots: int,
        skip_pauses: bool = False,
        only: str | None = None,
    ) -> Dispatch:
        """Move each ticket on by what became of its launch, and hand out those that wait.

        With `only`, a lane/name, the tickets of all other deliveries stay as they are.
        """
        still_due = {ticket for ticket in due if only in (None, ticket.delivery)}
        with locked(self._book.with_suffix(".lock")):
            before = self._read_book()
            ours = [each for each in before if only in (None, each.ticket.delivery)]
            others = [each for each in before if only not in (None, each.ticket.delivery)]
            known = {
                each.ticket: each for each in self._moved_on(ours, still_due, state_of, skip_pauses)
            }
            new = {
                each: QueuedTicket(ticket=each, state=TicketState.WAITING)
                for each in due
                if each in still_due
            }
            queued = new | known
            busy = len({each.launch for each in known.values() if each.launch})
            waiting = [each for each in queued.values() if each.state is TicketState.WAITING]
            # One more launch than there are slots, so that none idles between two ticks.
            room = slots + 1 - busy
            launches = launches_for(waiting, still_due, self._home.settings, slots, room)
            for launch in launches:
                for ticket in launch.tickets:
                    launched = queued[ticket].becomes(TicketState.LAUNCHED, launch=launch.id)
                    # Put last, so that the book has each batch in the order of its work.
                    known.pop(ticket, None)
                    queued[ticket] = known[ticket] = launched
            # A ticket that no run has had yet is in the ledger alone.
            if (after := [*others, *known.values()]) != before:
                replace_file(self._book, _TicketBook(handed=after).model_dump_json().encode())
        return Dispatch(launches, [*others, *queued.values()])

    @contextmanager
    def alive(self, run_id: str) -> Iterator[None]:
        """A run holds this while its process lives, since Dagster's launcher cannot tell."""
        with locked(self._runs / run_id, shared=True):
            try:
                yield
            finally:
                with suppress(OSError):
                    (self._runs / run_id).touch()

    def is_alive(self, run_id: str) -> bool:
        return (self._runs / run_id).exists() and is_locked(self._runs / run_id)

    def last_sign_s(self, run_id: str) -> float | None:
        """When a run began or let go of its lock. None if it never began."""
        with suppress(FileNotFoundError):
            return (self._runs / run_id).stat().st_mtime
        return None

    def runs(self) -> list[str]:
        """Those that have begun, and have not been forgotten."""
        return visible_names(self._runs)

    def forget_runs(self, run_ids: Collection[str]) -> None:
        for run_id in run_ids:
            with suppress(OSError):
                (self._runs / run_id).unlink()

    def _read_book(self) -> list[QueuedTicket]:
        try:
            return _TicketBook.model_validate_json(self._book.read_bytes()).handed
        except (FileNotFoundError, ValidationError):
            return []

    def _is_answered(self, ticket: Ticket) -> bool:
        ledger = Ledger(self._home.store, ticket.lane, ticket.name)
        if ticket.kind == "receive":
            return receipt_file(self._home, ticket.subject).exists()
        with suppress(AcceptanceError):
            return any(each.ticket == ticket.number for each in ledger.entries(Answered))
        return False

    def _moved_on(
        self,
        book: list[QueuedTicket],
        due: set[Ticket],
        state_of: Callable[[str], RunState],
        skip_pauses: bool,
    ) -> Iterator[QueuedTicket]:
        """Also takes out of `due` what turns out to have its answer."""
        now_s = time.time()
        by_launch = defaultdict(list)
        for each in book:
            by_launch[each.launch].append(each)
        for launch, tickets in by_launch.items():
            if launch:
                run = state_of(launch)
                if run is not RunState.ACTIVE:
                    # It may have answered them since the look that found them due.
                    due -= {each.ticket for each in tickets if self._is_answered(each.ticket)}
                tickets = after_run(tickets, run, due, self._home.settings, now_s)
            for each in tickets:
                is_over = each.state is TicketState.GIVEN_UP or each.ticket.kind == "receive"
                if is_over and not each.launch and each.ticket not in due:
                    continue
                rests = each.resume_at_s > now_s and not skip_pauses
                if each.launch or rests or each.state is TicketState.GIVEN_UP:
                    yield each
                else:
                    yield each.becomes(TicketState.WAITING, resume_at_s=0)
