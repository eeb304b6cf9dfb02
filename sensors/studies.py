"""Launches studies: a schedule for each, and a sensor for whatever the schedules cannot know."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import dagster as dg
from dagster._core.scheduler.instigation import InstigatorStatus

from acceptance_pipeline.assets import tags
from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.assets.storage import TickLogs
from acceptance_pipeline.assets.studies import STUDIES, study_job
from acceptance_pipeline.cohorts.definition import Study, partition_key, read_study, study_names
from acceptance_pipeline.cohorts.design import design_of
from acceptance_pipeline.cohorts.timetable import is_due
from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.store.home import Home

# Dagster tells a schedule's run keys apart within one tick only, so a launch carries its time.
LAUNCHED_FOR = "acceptance/tick"
# The sensor leaves a study to its schedule for this long.
_OVERDUE_AFTER = timedelta(minutes=2)


def timetable(home: Home) -> dict[str, str]:
    """Each scheduled study's cron time, by its partition."""
    times = {}
    for name in study_names(home):
        with suppress(AcceptanceError, OSError):  # The sensor says what is wrong with it.
            if cron := read_study(home, name).definition.schedule:
                times[partition_key(name)] = cron
    return times


def study_schedules(home: Home) -> Iterator[dg.ScheduleDefinition]:
    for key, cron in timetable(home).items():
        # A time that Dagster cannot read is left to the sensor.
        with suppress(dg.DagsterInvalidDefinitionError):
            yield _schedule_of(key, cron)


def _schedule_of(key: str, cron: str) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=_schedule_name(key),
        job=study_job,
        cron_schedule=cron,
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description=f"Runs the study {key}, at the time that its `study.yaml` gives.",
    )
    def schedule(
        context: dg.ScheduleEvaluationContext, home: HomeResource
    ) -> dg.RunRequest | dg.SkipReason:
        if not context.instance.has_dynamic_partition(STUDIES.name or "", key):
            return dg.SkipReason(
                f"The study {key} is new or gone. The sensor `studies` sees to it."
            )
        try:
            opened, now = home.open(), context.scheduled_execution_time
            request = _request_if_due(opened, context.instance, read_study(opened, key), now, now)
        except (AcceptanceError, OSError) as error:
            context.log.warning(str(error))
            return dg.SkipReason(str(error))
        return request or dg.SkipReason(f"The study {key} is under way, or is not due.")

    return schedule


def _schedule_name(key: str) -> str:
    """Dagster allows only letters, digits and underscores. No two studies may share a name."""
    if re.fullmatch(r"[A-Za-z0-9-]+", key):
        return f"study_{key.replace('-', '_')}"
    return f"study__{re.sub(r'[^A-Za-z0-9]', '_', key)}_{digest_of_data(key)[:6]}"


@dg.sensor(
    name="studies",
    job=study_job,
    minimum_interval_seconds=30,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Keeps a partition for each study, names those that are broken, and makes up a "
    "run that a study's schedule missed.",
)
def study_sensor(context: dg.SensorEvaluationContext, home: HomeResource) -> dg.SensorResult:
    return look_at_studies(context, home.open(), datetime.now(UTC))


def look_at_studies(
    context: dg.SensorEvaluationContext, home: Home, now: datetime
) -> dg.SensorResult:
    instance = context.instance
    if isinstance(instance.compute_log_manager, TickLogs):
        instance.compute_log_manager.sweep()
    states = instance.all_instigator_state()
    switched_off = {each.name for each in states if each.status is InstigatorStatus.STOPPED}
    keys = [partition_key(name) for name in study_names(home)]
    requests, problems = [], []
    for key in keys:
        try:
            study = read_study(home, key)
            if _schedule_name(key) not in switched_off:
                requests.append(_request_if_due(home, instance, study, now - _OVERDUE_AFTER, now))
        except (AcceptanceError, OSError) as error:
            problems.append(str(error))
            context.log.warning(str(error))
    due = [request for request in requests if request]
    # Those with no schedule too, so that the UI can launch them.
    known = instance.get_dynamic_partitions(STUDIES.name or "")
    changes: list[dg.AddDynamicPartitionsRequest | dg.DeleteDynamicPartitionsRequest] = [
        STUDIES.build_add_request([key for key in keys if key not in known]),
        STUDIES.build_delete_request([key for key in known if key not in keys]),
    ]
    return dg.SensorResult(
        run_requests=due,
        skip_reason=None if due else " ".join(problems) or "No study is overdue.",
        dynamic_partitions_requests=[change for change in changes if change.partition_keys],
    )


def _request_if_due(
    home: Home, instance: dg.DagsterInstance, study: Study, due_by: datetime, now: datetime
) -> dg.RunRequest | None:
    key = partition_key(study.name)
    runs = dg.RunsFilter(job_name=study_job.name, tags={"dagster/partition": key})
    last_launch = None
    for newest in instance.get_run_records(runs, limit=1):
        run = newest.dagster_run
        if not run.is_finished:
            return None
        # A run that failed waits for the next time. One that never had its chance is made up.
        had_its_chance = tags.STOPPED not in run.tags and (newest.start_time or not run.is_failure)
        if had_its_chance and LAUNCHED_FOR in run.tags:
            last_launch = datetime.fromisoformat(run.tags[LAUNCHED_FOR])
    if not is_due(study, due_by.astimezone(UTC), last_launch):
        return None
    design_of(home, study)  # It stays due while a file that it names is broken.
    return dg.RunRequest(partition_key=key, tags={LAUNCHED_FOR: now.isoformat()})
