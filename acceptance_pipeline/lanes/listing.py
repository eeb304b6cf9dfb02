"""Keeps programs working that import these from where the first release had them.

Nothing in this package uses it. They live in `lanes.lookup`.
"""

from acceptance_pipeline.lanes.lookup import find_evidence, find_ledger, history_rows

__all__ = ["find_evidence", "find_ledger", "history_rows"]
