"""The drop-folder sensor."""

import time
from pathlib import Path

import dagster as dg

from acceptance_pipeline.assets.batch import batch_job
from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.assets.receive import receive_job
from acceptance_pipeline.assets.stages import evaluate_job
from acceptance_pipeline.contract.errors import AcceptanceError, ToolError
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.lanes.scan import ScanBudget, scan_inbox, untaken
from acceptance_pipeline.sensors.run_requests import plan_runs
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.notices import Notice, NoticeBoard, NoticeKind

# Dagster allows a tick 60 s in all.
_WORK_PER_TICK_S = 15
_MOST_NOTICES = 20


@dg.sensor(
    jobs=[evaluate_job, batch_job, receive_job],
    minimum_interval_seconds=1,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Takes each delivery in the inbox once it has settled, and launches its run.",
)
def drop_folder(
    context: dg.SensorEvaluationContext, home: HomeResource
) -> dg.SensorResult | dg.SkipReason:
    if _is_preview(context):
        changed = listed(list(untaken(home.open())), most=_MOST_NOTICES) or "nothing"
        return dg.SkipReason(f"A preview takes nothing in. New or changed: {changed}.")
    board = NoticeBoard(Path(home.folder))
    stalls = []
    try:
        result = _tick(home.open(), context.instance)
    except (AcceptanceError, OSError) as error:
        text = f"Deliveries wait, since the home folder cannot be used: {error}"
        stalls.append(Notice(kind=NoticeKind.STALLED, text=text))
        result = dg.SkipReason(text)
    board.post("sensor", stalls)
    board.mark_tick()
    return result


def _is_preview(context: dg.SensorEvaluationContext) -> bool:
    """The daemon's log key ends in the tick's number. A preview's ends in a date and a time."""
    return context.log_key is not None and "_" in context.log_key[-1]


def _tick(home: Home, instance: dg.DagsterInstance) -> dg.SensorResult | dg.SkipReason:
    budget = ScanBudget(home.settings.tick_copy_bytes, _WORK_PER_TICK_S)
    try:
        scan = scan_inbox(home, budget, wait=False)
    except BlockingIOError as error:
        if time.time() - home.scan_lock.stat().st_mtime > home.settings.stall_s:
            reason = "another `acceptance` command is keeping the inbox to itself. Is it stuck?"
            raise ToolError("inbox_busy", reason) from error
        return dg.SkipReason("Another process is looking at the inbox.")
    if requests := plan_runs(home, instance, scan, has_daemon=True):
        return dg.SensorResult(run_requests=requests)
    notes = scan.problems[:_MOST_NOTICES]
    if scan.settling:
        notes.append(f"Settling: {listed(scan.settling)}.")
    if scan.due:
        notes.append(f"{len(scan.due):,} in or waiting for a run.")
    remarks = [each.text for each in scan.notices if each.kind is not NoticeKind.WAITS]
    return dg.SkipReason(" ".join([*(notes or ["Nothing waits."]), *remarks[:_MOST_NOTICES]]))
