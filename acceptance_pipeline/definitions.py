"""Assembles the Dagster definitions."""

import json
import os
from contextlib import suppress
from pathlib import Path

import dagster as dg

from acceptance_pipeline.assets.batch import batch_job
from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.assets.instance import FLAGS_VARIABLE, HOME_VARIABLE
from acceptance_pipeline.assets.receive import receive_job
from acceptance_pipeline.assets.stages import STAGE_ASSETS, evaluate_job
from acceptance_pipeline.assets.studies import STUDY_ASSETS, study_job
from acceptance_pipeline.assets.summary import SUMMARY
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.sensors.drop_folder import drop_folder
from acceptance_pipeline.sensors.studies import study_schedules, study_sensor
from acceptance_pipeline.store.home import Home


def definitions_for(home: HomeResource) -> dg.Definitions:
    schedules = []
    # A home that is absent or broken still loads, so that the sensor can make it or say why not.
    with suppress(AcceptanceError, OSError):
        schedules = list(study_schedules(Home.existing(Path(home.folder))))
    return dg.Definitions(
        assets=[*STAGE_ASSETS, SUMMARY, *STUDY_ASSETS],
        jobs=[evaluate_job, batch_job, receive_job, study_job],
        sensors=[drop_folder, study_sensor],
        schedules=schedules,
        resources={"home": home},
        # The heavy work is in our own child processes. A process per step costs five times more.
        executor=dg.in_process_executor,
    )


# What Dagster's own processes load. They can only be told of the home through their environment.
defs = definitions_for(
    HomeResource(
        folder=str(Path(os.environ.get(HOME_VARIABLE) or "acceptance-home").resolve()),
        **json.loads(os.environ.get(FLAGS_VARIABLE) or "{}"),
    )
)
