"""The home folder: snapshots, the ledger of revisions and the outbox."""
