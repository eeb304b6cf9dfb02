"""What became of the runs that we launched. Only this module reads that from Dagster."""

import time

import dagster as dg

from acceptance_pipeline.assets import tags
from acceptance_pipeline.lanes.queue import WorkQueue
from acceptance_pipeline.lanes.tickets import RunState

_IN_PROGRESS = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_START_GRACE_S = 120
# A run lets go of its lock just before it reports its end.
_END_GRACE_S = 10


def end_lost_runs(queue: WorkQueue, instance: dg.DagsterInstance) -> None:
    """After a `kill -9` or a power cut, Dagster would leave them started, and their slots taken."""
    begun = queue.runs()
    records = instance.get_run_records(dg.RunsFilter(statuses=_IN_PROGRESS))
    for record in records:
        run_id = record.dagster_run.run_id
        last_sign_s = queue.last_sign_s(run_id)
        if last_sign_s is None:
            lost = time.time() - record.update_timestamp.timestamp() > _START_GRACE_S
        else:
            lost = time.time() - last_sign_s > _END_GRACE_S and not queue.is_alive(run_id)
        run = instance.get_run_by_id(run_id) if lost else None
        if run and run.status is dg.DagsterRunStatus.CANCELING:
            instance.report_run_canceled(run, "The process of this run is gone.")
        elif run and run.status in _IN_PROGRESS:
            instance.report_run_failed(run, "The process of this run is gone.")
    queue.forget_runs(set(begun) - {record.dagster_run.run_id for record in records})


def end_stopped_runs(instance: dg.DagsterInstance, run_ids: list[str]) -> None:
    """For runs whose processes we ended ourselves. Their deliveries are not to blame."""
    for run in filter(None, map(instance.get_run_by_id, run_ids)):
        if not run.is_success:
            instance.add_run_tags(run.run_id, {tags.STOPPED: "true"})
        if not run.is_finished:
            instance.report_run_canceled(run, "The command that ran it stopped, or restarted it.")


def runs_in_progress(instance: dg.DagsterInstance) -> list[str]:
    return list(instance.get_run_ids(dg.RunsFilter(statuses=_IN_PROGRESS)))


def is_idle(instance: dg.DagsterInstance) -> bool:
    statuses = [dg.DagsterRunStatus.QUEUED, *_IN_PROGRESS]
    return instance.get_runs_count(dg.RunsFilter(statuses=statuses)) == 0


def state_of_launch(instance: dg.DagsterInstance, launch: str, has_daemon: bool) -> RunState:
    """Without a daemon, a queued run is not going to start."""
    records = instance.get_run_records(dg.RunsFilter(tags={tags.LAUNCH: launch}), limit=1)
    if not records:
        return RunState.STOPPED
    run, began = records[0].dagster_run, records[0].start_time is not None
    if run.is_success:
        return RunState.FINISHED
    if not run.is_finished:
        return RunState.ACTIVE if has_daemon or began else RunState.STOPPED
    if tags.STOPPED in run.tags:
        return RunState.STOPPED
    if run.status is dg.DagsterRunStatus.CANCELED:
        return RunState.CANCELLED
    return RunState.LOST if began and tags.STORE_FAILED not in run.tags else RunState.BLOCKED
