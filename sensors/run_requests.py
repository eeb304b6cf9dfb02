"""From the tickets that are due to Dagster run requests."""

import dagster as dg

from acceptance_pipeline.assets import tags
from acceptance_pipeline.assets.batch import (
    BatchConfig,
    batch_job,
    check_result,
    evaluate_members,
    materialization,
)
from acceptance_pipeline.assets.metadata import verdict_view
from acceptance_pipeline.assets.receive import ReceiveConfig, copy_and_hash, receive_job
from acceptance_pipeline.assets.stages import evaluate_job
from acceptance_pipeline.assets.summary import report_summary
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.lanes.attempts import give_up
from acceptance_pipeline.lanes.queue import WorkQueue
from acceptance_pipeline.lanes.scan import Scan
from acceptance_pipeline.lanes.tickets import Launch, Ticket, TicketState
from acceptance_pipeline.sensors.partitions import add_partitions, drop_superseded
from acceptance_pipeline.sensors.runs import end_lost_runs, state_of_launch
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.notices import Notice, NoticeKind

# For `up.log`, where a dozen lines a delivery would bury what went wrong. The UI still has them.
_ONLY_WARNINGS = {"console": {"config": {"log_level": "WARNING"}}}


def plan_runs(
    home: Home, instance: dg.DagsterInstance, scan: Scan, has_daemon: bool, only: str | None = None
) -> list[dg.RunRequest]:
    """Also brings the partitions and the summary up to date, and notes what it cannot do."""
    queue = WorkQueue(home)
    end_lost_runs(queue, instance)
    handed = queue.dispatch(
        scan.due,
        lambda launch: state_of_launch(instance, launch, has_daemon),
        slots=home.settings.parallel_runs if has_daemon else 1,
        skip_pauses=not has_daemon,
        only=only,
    )
    given_up = handed.tickets(TicketState.GIVEN_UP)
    tickets = [ticket for launch in handed.launches for ticket in launch.tickets] + given_up
    add_partitions(instance, [each.subject for each in tickets if each.kind == "evaluate"])
    known = len(scan.notices)
    for ticket in given_up:
        try:
            _give_up(home, instance, ticket)
        except (AcceptanceError, OSError) as error:
            scan.note(NoticeKind.WAITS, f"{ticket.delivery} waits: {error}", ticket.lane)
    paused = _word_of_pauses(handed.tickets(TicketState.PAUSED))
    home.notices.post("queue", [*scan.notices[known:], *paused])
    drop_superseded(home, instance, in_use=[each.ticket.subject for each in handed.queued])
    report_summary(home, instance)
    return [_request(launch) for launch in handed.launches]


def _word_of_pauses(paused: list[Ticket]) -> list[Notice]:
    """Else a store that no run can write to would leave deliveries pending with no word."""
    text = (
        "A run was terminated, could not start, or could not write to the store. "
        f"These will be tried again shortly: {listed([each.delivery for each in paused])}."
    )
    return [Notice(kind=NoticeKind.WAITS, text=text)] if paused else []


def _give_up(home: Home, instance: dg.DagsterInstance, ticket: Ticket) -> None:
    if conclusion := give_up(home, ticket):
        view = verdict_view(home, conclusion)
        instance.report_runless_asset_event(materialization(Stage.VERDICT, ticket.subject, view))
        instance.report_runless_asset_event(check_result(Stage.VERDICT, ticket.subject, view))


def _request(launch: Launch) -> dg.RunRequest:
    first = launch.tickets[0]
    run_tags = {
        tags.LAUNCH: launch.id,
        tags.LANE: tags.shared_value(ticket.lane for ticket in launch.tickets),
        tags.NAME: tags.shared_value(ticket.name for ticket in launch.tickets),
    }
    job_name, partition_key = evaluate_job.name, None
    ops: dict[str, dg.Config] = {}
    if launch.is_batch:
        keys = list(dict.fromkeys(ticket.subject for ticket in launch.tickets))
        job_name, ops = batch_job.name, {evaluate_members.name: BatchConfig(evaluations=keys)}
    elif first.kind == "receive":
        config = ReceiveConfig(lane=first.lane, name=first.name)
        job_name, ops = receive_job.name, {copy_and_hash.name: config}
    else:
        partition_key = first.subject
    return dg.RunRequest(
        job_name=job_name,
        partition_key=partition_key,
        run_config=dg.RunConfig(ops=ops, loggers=_ONLY_WARNINGS),
        tags=run_tags,
    )
