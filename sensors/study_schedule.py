"""The one schedule of all studies. It reads their files at each tick, so none needs a restart."""

from datetime import UTC, datetime

import dagster as dg

from acceptance_pipeline.assets.studies import STUDIES, study_job
from acceptance_pipeline.cohorts.definition import partition_key, read_study, study_names
from acceptance_pipeline.cohorts.design import design_of
from acceptance_pipeline.cohorts.timetable import is_due
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.store.home import Home

# Dagster tells a schedule's run keys apart within one tick only, so a launch carries its time.
LAUNCHED_FOR = "acceptance/tick"


@dg.schedule(
    job=study_job,
    cron_schedule="* * * * *",
    execution_timezone="UTC",
    default_status=dg.DefaultScheduleStatus.RUNNING,
    description="Launches each study whose cron time has passed since its last run.",
)
def study_schedule(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
    home = Home.open()
    now = context.scheduled_execution_time
    keys = [partition_key(name) for name in study_names(home)]
    # Those with no schedule too, so that the UI can launch them.
    context.instance.add_dynamic_partitions(STUDIES.name or "", keys)
    requests, problems = [], []
    for key in keys:
        try:
            if _should_launch(home, context.instance, key, now):
                tags = {LAUNCHED_FOR: now.isoformat()}
                requests.append(dg.RunRequest(run_key=key, partition_key=key, tags=tags))
        except (AcceptanceError, OSError) as error:
            problems.append(str(error))
            context.log.warning(str(error))
    return requests or dg.SkipReason(" ".join(problems) or "No study is due.")


def _should_launch(home: Home, instance: dg.DagsterInstance, key: str, now: datetime) -> bool:
    study = read_study(home, key)
    runs = dg.RunsFilter(job_name=study_job.name, tags={"dagster/partition": key})
    newest = next(iter(instance.get_run_records(runs, limit=1)), None)
    last_launch = None
    if newest:
        tick = newest.dagster_run.tags.get(LAUNCHED_FOR)
        last_launch = datetime.fromisoformat(tick) if tick else None
    under_way = newest is not None and not newest.dagster_run.is_finished
    if under_way or not is_due(study, now.astimezone(UTC), last_launch):
        return False
    design_of(home, study)  # It stays due while a file that it names is broken.
    return True
