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
from acceptance_pipeline.assets.stages import EVALUATIONS, evaluate_job
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.lanes.attempts import give_up
from acceptance_pipeline.lanes.scan import Scan
from acceptance_pipeline.lanes.tickets import Launch, Ticket, dispatch
from acceptance_pipeline.sensors.runs import fail_lost_runs, fate_of
from acceptance_pipeline.store.home import Home


def plan_runs(
    home: Home, instance: dg.DagsterInstance, scan: Scan, has_daemon: bool
) -> list[dg.RunRequest]:
    """Registers the new partitions, and adds what it cannot do to the scan's problems."""
    fail_lost_runs(home, instance)
    handed = dispatch(
        home,
        scan.due,
        lambda launch: fate_of(instance, launch, has_daemon),
        slots=home.settings.parallel_runs if has_daemon else 1,
    )
    tickets = [ticket for launch in handed.launches for ticket in launch.tickets]
    keys = [ticket.subject for ticket in tickets + handed.given_up if ticket.kind == "evaluate"]
    if keys:
        instance.add_dynamic_partitions(EVALUATIONS.name or "", list(dict.fromkeys(keys)))
    for ticket in handed.given_up:
        try:
            _give_up(home, instance, ticket)
        except (AcceptanceError, OSError) as error:
            scan.problems.append(f"{ticket.lane}/{ticket.name} waits: {error}")
    return [_request(launch) for launch in handed.launches]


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
    if launch.is_batch:
        keys = list(dict.fromkeys(ticket.subject for ticket in launch.tickets))
        config = dg.RunConfig(ops={evaluate_members.name: BatchConfig(evaluations=keys)})
        return dg.RunRequest(job_name=batch_job.name, run_config=config, tags=run_tags)
    if first.kind == "receive":
        config = dg.RunConfig(
            ops={copy_and_hash.name: ReceiveConfig(lane=first.lane, name=first.name)}
        )
        return dg.RunRequest(job_name=receive_job.name, run_config=config, tags=run_tags)
    return dg.RunRequest(job_name=evaluate_job.name, partition_key=first.subject, tags=run_tags)
