"""The drop-folder sensor."""

import dagster as dg

from acceptance_pipeline.assets.batch import batch_job
from acceptance_pipeline.assets.receive import receive_job
from acceptance_pipeline.assets.stages import evaluate_job
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.lanes.scan import Budget, scan_inbox
from acceptance_pipeline.sensors.run_requests import plan_runs
from acceptance_pipeline.store.home import Home

# Dagster allows a tick 60 s in all.
_WORK_PER_TICK_S = 15


@dg.sensor(
    jobs=[evaluate_job, batch_job, receive_job],
    minimum_interval_seconds=1,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Takes each delivery in the inbox once it has settled, and launches its run.",
)
def drop_folder(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
    try:
        home = Home.open()
        budget = Budget(home.settings.tick_copy_bytes, _WORK_PER_TICK_S)
        scan = scan_inbox(home, budget, wait=False)
        requests = plan_runs(home, context.instance, scan, has_daemon=True)
    except BlockingIOError:
        return dg.SkipReason("Another process is looking at the inbox.")
    except (AcceptanceError, OSError) as error:
        return dg.SkipReason(f"Deliveries wait, since the home folder cannot be used: {error}")
    if requests:
        return dg.SensorResult(run_requests=requests)
    notes = scan.problems[:20]
    if scan.settling:
        notes.append(f"Settling: {listed(scan.settling)}.")
    if scan.due:
        notes.append(f"{len(scan.due):,} in or waiting for a run.")
    return dg.SkipReason(" ".join(notes) or "Nothing waits.")
