"""The tags of our runs and events."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import dagster as dg

DATA_VERSION = "dagster/data_version"
LANE = "acceptance/lane"
NAME = "acceptance/name"
VERDICT = "acceptance/verdict"
LAUNCH = "acceptance/launch"
# These two say that a run's end was no fault of its deliveries.
STORE_FAILED = "acceptance/store_failed"
STOPPED = "acceptance/stopped"


def shared_value(values: Iterable[str]) -> str:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else "(several)"


@contextmanager
def noting_the_cause(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """A full or read-only store fails a run, and a signal cancels it. Neither is a lost run."""
    try:
        yield
    except OSError as error:
        instance.add_run_tags(run_id, {STORE_FAILED: error.strerror or "error"})
        raise
    except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError):
        # Dagster would call it a failure, unless it had sent the signal itself.
        run = instance.get_run_by_id(run_id)
        if run and run.status is dg.DagsterRunStatus.STARTED:
            instance.report_run_canceling(run, "The run was interrupted.")
        raise
