"""When a study is due."""

from datetime import UTC, datetime, timedelta

from cronsim import CronSim

from acceptance_pipeline.cohorts.definition import STUDY_FILE, Study
from acceptance_pipeline.cohorts.record import last_run

_TICK = timedelta(minutes=1)


def is_due(study: Study, now: datetime, last_launch: datetime | None) -> bool:
    """Whether a cron time has passed since its last run, or a launch that left no run.

    A study that never ran counts from when its file was saved.
    """
    if study.definition.schedule is None:
        return False
    since = max(filter(None, (last_run(study), last_launch)), default=None)
    if since is None:
        saved = datetime.fromtimestamp((study.folder / STUDY_FILE).stat().st_mtime, UTC)
        since = min(saved, now - _TICK)
    return next(CronSim(study.definition.schedule, since.astimezone(UTC))) <= now
