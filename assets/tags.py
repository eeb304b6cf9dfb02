"""The tags of our runs."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import dagster as dg

LANE = "acceptance/lane"
NAME = "acceptance/name"
VERDICT = "acceptance/verdict"
LAUNCH = "acceptance/launch"
STORE_FAILED = "acceptance/store_failed"


def shared_value(values: Iterable[str]) -> str:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else "(several)"


@contextmanager
def noting_store_failure(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """A full or read-only store fails the run, but does not count against the delivery."""
    try:
        yield
    except OSError as error:
        instance.add_run_tags(run_id, {STORE_FAILED: error.strerror or "error"})
        raise
