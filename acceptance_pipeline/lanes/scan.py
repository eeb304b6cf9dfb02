"""One look at the inbox: snapshot what has settled, and request the verdicts that are due."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.errors import AcceptanceError, ContractError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.evaluation.requests import planner_for, request_for
from acceptance_pipeline.intake.listing import DeliveryChangedError, bytes_to_copy, refused
from acceptance_pipeline.intake.survey import printable
from acceptance_pipeline.lanes import arrivals
from acceptance_pipeline.lanes.arrivals import Arrival
from acceptance_pipeline.lanes.contracts import contracts_stamp, lane_contract
from acceptance_pipeline.lanes.index import Tracked, read_index, write_index
from acceptance_pipeline.lanes.tickets import Ticket
from acceptance_pipeline.store.atomic import locked, replace_file
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger, Received
from acceptance_pipeline.store.outbox import Outbox
from acceptance_pipeline.store.scratch import sweep_drafts
from acceptance_pipeline.store.snapshots import Snapshot, snapshot_delivery, snapshot_listing


@dataclass
class Scan:
    """`settling` names what a later look will take with nobody's help. `problems` need someone."""

    due: list[Ticket] = field(default_factory=list)
    settling: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass
class Budget:
    """What one look may spend on copying and planning. The rest is left for the next."""

    copy_bytes: float = math.inf
    time_s: float = math.inf
    copied_bytes: int = 0
    started_s: float = field(default_factory=time.monotonic)

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() - self.started_s > self.time_s


def scan_inbox(
    home: Home,
    budget: Budget | None = None,
    wait: bool = True,
    progress: Callable[[str], None] = lambda _: None,
) -> Scan:
    """Without `wait`, raises `BlockingIOError` if another process is looking."""
    scan = Scan()
    budget = budget or Budget()
    lock = home.scan_lock
    with locked(lock, wait):
        # The file system's clock, which on a network share need not be this machine's.
        lock.touch()
        settled_by_s = lock.stat().st_ctime - home.settings.settle_s
        sweep_drafts(home.store.drafts)
        lanes = set(visible_names(home.store.ledger))
        for path in arrivals.entries_in(home.inbox):
            if path.is_dir() and printable(path.name) == path.name:
                lanes.add(path.name)
            else:
                name = printable(path.name)
                scan.problems.append(f"inbox/{name} is no lane. Deliver into inbox/<lane>/.")
        for lane in sorted(lanes):
            try:
                _LaneScan(home, lane, scan, budget, settled_by_s, progress).run()
            except OSError as error:
                scan.problems.append(f"The lane {lane} waits: {printable(str(error))}")
        if scan.problems != home.problems():
            with suppress(OSError):  # A full store is among the problems already.
                replace_file(home.problems_file, "\n".join(scan.problems).encode())
    return scan


@dataclass
class _LaneScan:
    home: Home
    lane: str
    scan: Scan
    budget: Budget
    settled_by_s: float
    progress: Callable[[str], None]
    planner: Planner | None = None
    # None while the lane's contract cannot be used.
    stamp: str | None = None

    @property
    def limits(self) -> Limits:
        return self.home.settings.limits

    def run(self) -> None:
        self._read_contract()
        known = read_index(self.home, self.lane)
        paths = arrivals.paths_by_name(self.home, self.lane)
        names = {}
        for name in sorted({*known, *paths}):
            ledger = Ledger(self.home.store, self.lane, name)
            tracked = self._look(ledger, known.get(name, Tracked()), paths.get(name))
            if tracked.ledger_length or name in paths:
                names[name] = tracked
            if tracked.waiting:
                self.scan.due.append(Ticket.to_evaluate(self.lane, name, *tracked.waiting))
        if names != known:
            write_index(self.home, self.lane, names)

    def _read_contract(self) -> None:
        settings = self.home.settings
        signature, changed_at_s = contracts_stamp(self.home)
        try:
            path = lane_contract(self.home, self.lane)
        except ContractError as error:
            self.scan.problems.append(error.reason)
            return
        if path:
            self.planner = Planner(path, "owner", self.limits, settings.allow_packs)
        # A half-saved contract can be valid, and ask for less.
        if changed_at_s > self.settled_by_s or contracts_stamp(self.home)[0] != signature:
            self.scan.settling.append(f"the contract of {self.lane}")
        else:
            self.stamp = digest_of_data([signature, settings.allow_packs, self.limits.model_dump()])

    def _look(self, ledger: Ledger, tracked: Tracked, paths: list[Path] | None) -> Tracked:
        """Whatever goes wrong with one delivery, the others are still looked at."""
        outbox = Outbox(self.home, ledger)
        replan = self.stamp not in (None, tracked.contract_stamp)
        try:
            arrival = arrivals.look_at(self.home, self.lane, ledger.name, paths) if paths else None
            # A refusal may not hold under other limits, so it is taken again when they may differ.
            taken = None if tracked.refused and replan else tracked.signature
            if arrival and arrival.surveyed.signature != taken:
                if ledger.has_more_than(0):
                    tracked = tracked.model_copy(update={"held": True})
                    outbox.hold()
                if snapshot := self._take(arrival):
                    return self._reconcile(ledger, outbox, tracked, arrival, snapshot)
            elif tracked.held or replan or ledger.has_more_than(tracked.ledger_length):
                if not self.budget.out_of_time:
                    return self._reconcile(ledger, outbox, tracked, None, None)
                self.scan.settling.append(str(ledger))
        except (FileNotFoundError, DeliveryChangedError, BlockingIOError):
            self.scan.settling.append(str(ledger))
        except (OSError, AcceptanceError) as error:
            self.scan.problems.append(f"{ledger} waits: {printable(str(error))}")
        return tracked

    def _take(self, arrival: Arrival) -> Snapshot | None:
        """Its snapshot, if it has settled and this look can afford the copy."""
        store, surveyed, budget = self.home.store, arrival.surveyed, self.budget
        label = f"{self.lane}/{arrival.name}"
        settled = surveyed.changed_at_s <= self.settled_by_s
        incomplete = arrival.incomplete()
        if settled and incomplete:
            self.scan.problems.append(f"{label} waits, since {incomplete}.")
            return None
        if not settled or budget.out_of_time:
            self.scan.settling.append(label)
            return None
        if surveyed.fault:
            return snapshot_listing(store, refused(surveyed.fault, surveyed))
        receipt = arrivals.receipt_file(self.home, surveyed.signature)
        if receipt.exists():
            return Snapshot(store, receipt.read_text())
        size = bytes_to_copy(arrival.path, surveyed)
        if size > budget.copy_bytes:
            self.scan.due.append(Ticket.to_receive(self.lane, arrival.name, surveyed.signature))
            return None
        if budget.copied_bytes + size > budget.copy_bytes:
            self.scan.settling.append(label)
            return None
        budget.copied_bytes += size
        self.progress(f"copying {label}")
        return snapshot_delivery(store, arrival.path, surveyed, self.limits)

    def _reconcile(
        self,
        ledger: Ledger,
        outbox: Outbox,
        tracked: Tracked,
        arrival: Arrival | None,
        snapshot: Snapshot | None,
    ) -> Tracked:
        """Bring the ledger, and then the outbox, up to date."""
        update: dict[str, object] = {"held": False}
        with ledger.locked(wait=False):
            newest = ledger.newest_revision()
            if arrival and snapshot:
                if newest is None or newest.snapshot != snapshot.digest:
                    revision = newest.revision + 1 if newest else 1
                    newest = Received(revision=revision, snapshot=snapshot.digest)
                    ledger.append(newest)
                signature = arrival.surveyed.signature
                update |= {"signature": signature, "refused": bool(snapshot.listing.refusal)}
                arrivals.receipt_file(self.home, signature).unlink(missing_ok=True)
            if newest is None:
                return tracked
            if self.stamp and (snapshot or self.stamp != tracked.contract_stamp):
                self._request(ledger, newest)
            outbox.release()
            outbox.publish()
        waiting = ledger.waiting()
        update |= {
            "contract_stamp": self.stamp,
            "ledger_length": ledger.length,
            "waiting": (waiting.ticket, waiting.evaluation) if waiting else None,
        }
        return tracked.model_copy(update=update)

    def _request(self, ledger: Ledger, newest: Received) -> None:
        snapshot = Snapshot(self.home.store, newest.snapshot)
        planner = planner_for(snapshot, self.planner, self.limits, self.home.settings.allow_packs)
        request = request_for(snapshot, planner, ledger.name, self.lane)
        current = ledger.current_request()
        if current is None or current.evaluation != request.key:
            self.home.store.keep_request(request)
            ledger.request(newest.revision, request.key)
