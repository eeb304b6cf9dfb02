"""Checks a whole store against its hashes."""

from collections.abc import Iterator

from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Answered, Ledger, Received, ledgers
from acceptance_pipeline.store.manifest import MANIFEST, damage_in
from acceptance_pipeline.store.outbox import Outbox
from acceptance_pipeline.store.snapshots import Snapshot


def damage_in_home(home: Home) -> Iterator[str]:
    """A sentence for each file of the store or the outbox that is not as it was written."""
    store = home.store
    for digest in visible_names(store.snapshots):
        for fault in Snapshot(store, digest).damage():
            yield f"store/snapshots/{digest}: {fault}"
    for digest in visible_names(store.stages):
        for fault in damage_in(store.stages / digest):
            yield f"store/stages/{digest}: {fault}"
    for ledger in ledgers(store):
        try:
            yield from _damage_in_outbox(home, ledger)
            yield from _damage_in_ledger(ledger)
        except AcceptanceError as error:
            yield error.reason


def pruned_revisions(home: Home) -> int:
    """How many revisions have no snapshot because `acceptance prune` freed it."""
    return sum(
        Snapshot(home.store, received.snapshot).is_pruned
        for ledger in ledgers(home.store)
        for received in ledger.entries(Received)
    )


def _damage_in_outbox(home: Home, ledger: Ledger) -> Iterator[str]:
    outbox = Outbox(home, ledger)
    if (outbox.folder / MANIFEST).exists():
        yield from (f"outbox/{ledger}: {fault}" for fault in damage_in(outbox.folder))
    # Asked twice, since a pipeline that is running may have published meanwhile.
    afresh = Outbox(home, Ledger(ledger.store, ledger.lane, ledger.name))
    if outbox.shows_another_verdict() and afresh.shows_another_verdict():
        yield f"outbox/{ledger} holds a verdict that is not the current one."


def _damage_in_ledger(ledger: Ledger) -> Iterator[str]:
    for received in ledger.entries(Received):
        snapshot = Snapshot(ledger.store, received.snapshot)
        # The newest is never pruned, whatever a mark may say.
        excused = snapshot.is_pruned and received != ledger.newest_revision()
        if not snapshot.folder.exists() and not excused:
            revision = f"{ledger}, revision {received.revision}"
            yield f"The snapshot of {revision}, is missing. It was lost, not pruned."
    for answer in ledger.entries(Answered):
        ledger.store.request(answer.evaluation)
        for fault in ledger.damage(answer):
            yield f"store/evaluations/{answer.evaluation}/attempt-{answer.attempt}: {fault}"
