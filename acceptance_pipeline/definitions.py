"""Assembles the Dagster definitions."""

import dagster as dg

from acceptance_pipeline.assets.batch import batch_job
from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.assets.receive import receive_job
from acceptance_pipeline.assets.stages import STAGE_ASSETS, evaluate_job
from acceptance_pipeline.assets.studies import cohort_study, study_job
from acceptance_pipeline.sensors.drop_folder import drop_folder
from acceptance_pipeline.sensors.study_schedule import study_schedule

defs = dg.Definitions(
    assets=[*STAGE_ASSETS, cohort_study],
    jobs=[evaluate_job, batch_job, receive_job, study_job],
    sensors=[drop_folder],
    schedules=[study_schedule],
    resources={"home": HomeResource()},
    # The heavy work is in our own child processes. A process per step would cost five times more.
    executor=dg.in_process_executor,
)
