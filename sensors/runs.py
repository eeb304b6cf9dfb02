"""What became of the runs that we launched."""

import time
from contextlib import suppress

import dagster as dg

from acceptance_pipeline.assets import tags
from acceptance_pipeline.assets.home import liveness_folder
from acceptance_pipeline.lanes.tickets import Fate
from acceptance_pipeline.store.atomic import is_locked
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.home import Home

_IN_PROGRESS = [
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_START_GRACE_S = 120
# A run lets go of its lock just before it reports its end.
_END_GRACE_S = 10
_STORE_RETRY_S = 30


def fail_lost_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """After a `kill -9` or a power cut, Dagster would leave them started, and their slots taken."""
    folder = liveness_folder(home)
    files = visible_names(folder)
    records = instance.get_run_records(dg.RunsFilter(statuses=_IN_PROGRESS))
    for record in records:
        file = folder / record.dagster_run.run_id
        if file.exists():
            lost = time.time() - file.stat().st_mtime > _END_GRACE_S and not is_locked(file)
        else:
            lost = time.time() - record.update_timestamp.timestamp() > _START_GRACE_S
        run = instance.get_run_by_id(record.dagster_run.run_id) if lost else None
        if run and not run.is_finished:
            instance.report_run_failed(run, "The process of this run is gone.")
    for run_id in set(files) - {record.dagster_run.run_id for record in records}:
        with suppress(OSError):
            (folder / run_id).unlink()


def fate_of(instance: dg.DagsterInstance, launch: str, has_daemon: bool) -> Fate:
    """Without a daemon, a queued run is not going to start, and a failure is not waited out."""
    records = instance.get_run_records(dg.RunsFilter(tags={tags.LAUNCH: launch}), limit=1)
    if not records:
        return Fate.VOID
    record = records[0]
    run = record.dagster_run
    if run.is_success:
        return Fate.FINISHED
    if not run.is_finished:
        return Fate.RUNNING if has_daemon or record.start_time else Fate.VOID
    if record.start_time and tags.STORE_FAILED not in run.tags:
        return Fate.LOST
    pausing = has_daemon and time.time() - (record.end_time or 0) < _STORE_RETRY_S
    return Fate.RUNNING if pausing else Fate.VOID
