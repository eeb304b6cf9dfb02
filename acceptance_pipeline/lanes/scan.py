"""One look at the inbox: snapshot what has settled, and request the verdicts that are due."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.errors import AcceptanceError, ContractError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.evaluation.versions import checker_version, source_digest
from acceptance_pipeline.intake.listing import DeliveryChangedError, bytes_to_copy, refused
from acceptance_pipeline.intake.survey import printable
from acceptance_pipeline.lanes import arrivals, contracts
from acceptance_pipeline.lanes.arrivals import Arrival
from acceptance_pipeline.lanes.contracts import ContractsStamp
from acceptance_pipeline.lanes.queue import DeliveryState, Tracked, WorkQueue
from acceptance_pipeline.lanes.tickets import Ticket
from acceptance_pipeline.store.atomic import locked
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger, Received
from acceptance_pipeline.store.notices import Notice, NoticeKind
from acceptance_pipeline.store.outbox import Outbox
from acceptance_pipeline.store.scratch import sweep_drafts
from acceptance_pipeline.store.snapshots import Snapshot, snapshot_delivery, snapshot_listing


@dataclass
class Scan:
    """`settling` names what a later look will take with nobody's help."""

    due: list[Ticket] = field(default_factory=list)
    settling: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        """What waits for someone's help."""
        return [notice.text for notice in self.notices if notice.kind is NoticeKind.WAITS]

    def note(self, kind: NoticeKind, text: str, lane: str | None = None) -> None:
        self.notices.append(Notice(kind=kind, text=printable(text), lane=lane))


@dataclass
class ScanBudget:
    """What one look may spend on copying and planning. The rest is left for the next."""

    copy_bytes: float = math.inf
    time_s: float = math.inf
    copied_bytes: int = 0
    started_s: float = field(default_factory=time.monotonic)

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() - self.started_s >= self.time_s


def scan_inbox(
    home: Home,
    budget: ScanBudget | None = None,
    wait: bool = True,
    progress: Callable[[str], None] = lambda _: None,
) -> Scan:
    """Without `wait`, raises `BlockingIOError` if another process is looking."""
    with locked(home.scan_lock, wait):
        for folder in (home.store.drafts, *home.outbox.glob("*/"), *home.studies.glob("*/runs")):
            sweep_drafts(folder)
        arrivals.sweep_receipts(home)
        scan = _scan(home, budget or ScanBudget(), progress)
        home.notices.post("inbox", scan.notices)
    return scan


def withdraw_stale_verdicts(home: Home) -> None:
    """A look that takes nothing in, for while the sensor is not working."""
    with suppress(BlockingIOError), locked(home.scan_lock, wait=False):
        _scan(home, ScanBudget(time_s=0), lambda _: None)


def untaken(home: Home) -> Iterator[str]:
    """The deliveries that a look would find new or changed. It writes nothing."""
    for lane in (path.name for path in arrivals.entries_in(home.inbox) if path.is_dir()):
        known = WorkQueue(home).lane(lane)
        for name, paths in arrivals.lane_entries(home, lane).deliveries.items():
            with suppress(FileNotFoundError):
                signature = arrivals.look_at(home, lane, name, paths).surveyed.signature
                if signature != known.get(name, Tracked()).signature:
                    yield f"{printable(lane)}/{name}"


def _scan(home: Home, budget: ScanBudget, progress: Callable[[str], None]) -> Scan:
    scan = Scan()
    # The file system's clock, which on a network share need not be this machine's.
    home.scan_lock.touch()
    settled_by_s = home.scan_lock.stat().st_ctime - home.settings.settle_s
    lanes = set(visible_names(home.store.ledger))
    for path in arrivals.entries_in(home.inbox):
        if path.is_dir() and printable(path.name) == path.name:
            lanes.add(path.name)
        elif arrivals.is_paperwork(path):
            scan.note(NoticeKind.IGNORED, f"Ignored, as no delivery: inbox/{path.name}.")
        else:
            text = f"inbox/{path.name} is no lane, so no contract applies to it."
            scan.note(NoticeKind.WAITS, f"{text} Deliver into inbox/<lane>/.")
    stamped = contracts.contracts_stamp(home)
    for lane in sorted(lanes):
        try:
            _LaneScan(home, lane, scan, budget, settled_by_s, stamped, progress).run()
        except OSError as error:
            scan.note(NoticeKind.WAITS, f"The lane {lane} waits: {error}", lane)
    return scan


@dataclass
class _LaneScan:
    home: Home
    lane: str
    scan: Scan
    budget: ScanBudget
    settled_by_s: float
    contracts_stamp: ContractsStamp
    progress: Callable[[str], None]
    contract_file: Path | None = None
    contract_is_read: bool = False
    planner: Planner | None = None
    # None while the lane's contract cannot be used.
    stamp: str | None = None
    # The lane turns out to need a contract, so what the default rules said of it does not count.
    withholds_verdicts: bool = False

    @property
    def limits(self) -> Limits:
        return self.home.settings.limits

    def run(self) -> None:
        queue = WorkQueue(self.home)
        known = queue.lane(self.lane)
        entries = arrivals.lane_entries(self.home, self.lane)
        try:
            self._find_contract(in_use=bool(entries.deliveries))
        except OSError as error:  # The verdicts of changed deliveries must still be withdrawn.
            self._note(NoticeKind.WAITS, f"The lane {self.lane} waits: {error}")
        if entries.ignored:
            ignored = listed([f"{self.lane}/{path.name}" for path in entries.ignored], most=20)
            self._note(NoticeKind.IGNORED, f"Ignored, as no delivery: {ignored}.")
        names = {}
        for name in sorted({*known, *entries.deliveries}):
            ledger = Ledger(self.home.store, self.lane, name)
            tracked = self._look(ledger, known.get(name, Tracked()), entries.deliveries.get(name))
            if tracked.ledger_length or name in entries.deliveries or ledger.has_more_than(0):
                names[name] = tracked
            if waiting := _waiting(tracked, ledger):
                self.scan.due.append(Ticket.to_evaluate(self.lane, name, *waiting))
        if names != known:
            queue.keep_lane(self.lane, names)

    def _note(self, kind: NoticeKind, text: str) -> None:
        self.scan.note(kind, text, self.lane)

    def _find_contract(self, in_use: bool) -> None:
        """A lane that was mistyped, and has been emptied, is not spoken of for ever."""
        settings = self.home.settings
        try:
            self.contract_file = contracts.lane_contract(self.home, self.lane)
        except ContractError as error:
            self.withholds_verdicts = not contracts.has_had_contract(self.home, self.lane)
            if in_use:
                self._note(NoticeKind.WAITS, error.reason)
            return
        if self.contract_file:
            contracts.remember_contract(self.home, self.lane)
        elif in_use:
            self._note(
                NoticeKind.NO_CONTRACT,
                f"No contract applies to the lane {self.lane}, only the default rules. "
                f"Write contracts/{self.lane}.yaml to say what it must meet.",
            )
        # A half-saved contract can be valid, and ask for less.
        if self.contracts_stamp.changed_at_s > self.settled_by_s:
            self.scan.settling.append(f"the contract of {self.lane}")
        else:
            # An upgrade may correct a profile that the contract includes.
            release = [checker_version(), source_digest()]
            allowed = [settings.allow_packs, self.limits.model_dump()]
            self.stamp = digest_of_data([self.contracts_stamp.signature, release, allowed])

    def _read_contract(self) -> None:
        """Once, and only when something must be planned, since most looks find nothing new."""
        if self.contract_is_read:
            return
        if self.contract_file:
            self.planner = Evaluator.of_home(self.home).read_contract(self.contract_file)
        if contracts.contracts_stamp(self.home) != self.contracts_stamp:
            self.stamp = None
            self.scan.settling.append(f"the contract of {self.lane}")
        self.contract_is_read = True

    def _look(self, ledger: Ledger, tracked: Tracked, paths: list[Path] | None) -> Tracked:
        """Whatever goes wrong with one delivery, the others are still looked at."""
        outbox = Outbox(self.home, ledger)
        replan = self.stamp not in (None, tracked.contract_stamp)
        try:
            arrival = arrivals.look_at(self.home, self.lane, ledger.name, paths) if paths else None
            if arrival and _must_take(arrival, tracked, ledger, replan):
                tracked = tracked.model_copy(update={"state": DeliveryState.ARRIVING})
                if ledger.has_more_than(0) or outbox.folder.exists():
                    outbox.hold()
                if snapshot := self._take(arrival):
                    return self._reconcile(ledger, outbox, tracked, arrival, snapshot)
            elif replan or self._is_behind(tracked, ledger, outbox):
                if not self.budget.out_of_time:
                    return self._reconcile(ledger, outbox, tracked, None, None)
                self.scan.settling.append(str(ledger))
        except (FileNotFoundError, DeliveryChangedError, BlockingIOError):
            self.scan.settling.append(str(ledger))
        except (OSError, AcceptanceError) as error:
            self._note(NoticeKind.WAITS, f"{ledger} waits: {error}")
        return tracked

    def _is_behind(self, tracked: Tracked, ledger: Ledger, outbox: Outbox) -> bool:
        """Whether the ledger or the outbox may have moved on since the look that left `tracked`."""
        return (
            tracked.state in (DeliveryState.UNSEEN, DeliveryState.ARRIVING)
            or ledger.has_more_than(tracked.ledger_length)
            or outbox.is_held() != self.withholds_verdicts
        )

    def _take(self, arrival: Arrival) -> Snapshot | None:
        """Its snapshot, if it has settled and this look can afford the copy."""
        store, surveyed, budget = self.home.store, arrival.surveyed, self.budget
        label = f"{self.lane}/{arrival.name}"
        settled = surveyed.changed_at_s <= self.settled_by_s
        incomplete = arrival.incomplete()
        if settled and incomplete:
            self._note(NoticeKind.WAITS, f"{label} waits, since {incomplete}.")
            return None
        if not settled or budget.out_of_time:
            self.scan.settling.append(label)
            return None
        if surveyed.fault:
            return snapshot_listing(store, refused(surveyed.fault, surveyed))
        receipt = arrivals.receipt_file(self.home, surveyed.signature)
        if receipt.exists():
            return Snapshot(store, receipt.read_text())
        size = bytes_to_copy(arrival.path, surveyed, self.limits)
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
        signature, was_refused = tracked.signature, tracked.refused
        with ledger.locked(wait=False):
            newest = ledger.newest_revision()
            if arrival and snapshot:
                if newest is None or newest.snapshot != snapshot.digest:
                    revision = newest.revision + 1 if newest else 1
                    newest = Received(revision=revision, snapshot=snapshot.digest)
                    ledger.append(newest)
                signature, was_refused = arrival.surveyed.signature, bool(snapshot.listing.refusal)
                arrivals.receipt_file(self.home, signature).unlink(missing_ok=True)
            if newest is None:
                return tracked
            if self.stamp and (snapshot or self.stamp != tracked.contract_stamp):
                self._request(ledger, newest)
            reconciled = Tracked.of(ledger, signature, was_refused, self.stamp)
            if self.withholds_verdicts:
                outbox.hold()
                return reconciled.model_copy(update={"state": DeliveryState.UNPLANNED})
            outbox.release()
            outbox.publish()
        return reconciled

    def _request(self, ledger: Ledger, newest: Received) -> None:
        self._read_contract()
        if self.stamp is None:
            return
        request = contracts.lane_request(self.home, ledger, newest.snapshot, self.planner)
        current = ledger.current_request()
        if current is None or current.evaluation != request.key:
            self.home.store.keep_request(request)
            ledger.request(newest.revision, request.key)


def _waiting(tracked: Tracked, ledger: Ledger) -> tuple[int, str] | None:
    """A delivery that could not be reconciled this time may have had its answer all the same."""
    if tracked.waiting and ledger.has_more_than(tracked.ledger_length):
        with suppress(AcceptanceError):
            return Tracked.of(ledger, None, False, None).waiting
    return tracked.waiting


def _must_take(arrival: Arrival, tracked: Tracked, ledger: Ledger, replan: bool) -> bool:
    """Whether the inbox may hold other bytes than the newest revision."""
    return (
        arrival.surveyed.signature != tracked.signature
        # A refusal may not hold under other limits, so it is taken again when they may differ.
        or (tracked.refused and replan)
        # A look was killed after it took other bytes, and the earlier folder has been moved back.
        or ledger.has_revision_after(tracked.ledger_length)
    )
