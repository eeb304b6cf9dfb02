"""The former name of `lanes.lookup`."""

from acceptance_pipeline.lanes.lookup import find_evidence, find_ledger

__all__ = ["find_evidence", "find_ledger"]
