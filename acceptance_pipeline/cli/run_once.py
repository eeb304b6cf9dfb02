"""Works off the inbox through Dagster, in this process and with no daemon."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import dagster as dg

from acceptance_pipeline.assets import tags
from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.assets.instance import open_instance
from acceptance_pipeline.cli import terminal
from acceptance_pipeline.cli.signals import stop_signals
from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.definitions import definitions_for
from acceptance_pipeline.lanes.lookup import find_evidence
from acceptance_pipeline.lanes.notifications import send_messages
from acceptance_pipeline.lanes.scan import Scan, scan_inbox
from acceptance_pipeline.lanes.tickets import Ticket
from acceptance_pipeline.sensors.run_requests import plan_runs
from acceptance_pipeline.sensors.runs import end_stopped_runs
from acceptance_pipeline.store.atomic import locked
from acceptance_pipeline.store.evidence import RESULT
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger

_POLL_S = 0.5
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_once(home: Home, progress: Callable[[str], None], only: str | None = None) -> list[str]:
    """Evaluate all that waits, or `only` one lane/name. Returns why anything was left.

    What is still settling is waited for, but not what goes on changing. A signal to stop raises
    `KeyboardInterrupt`, and leaves the rest waiting.
    """
    progress("waiting for another acceptance run")
    with (
        stop_signals() as told_to_stop,
        locked(home.folder / ".run.lock"),
        open_instance(home) as instance,
    ):
        patience_s = 2 * home.settings.settle_s + 5
        deadline = time.monotonic() + patience_s
        while True:
            progress("looking at the inbox")
            scan = _narrowed(scan_inbox(home, progress=progress), only)
            left = len(scan.problems)
            requests = plan_runs(home, instance, scan, has_daemon=False, only=only)
            for request in requests:
                with _counting_down(home, scan.due, progress):
                    _execute(home, instance, request, told_to_stop)
            if requests:
                continue
            stuck = len(scan.problems) - left
            if len(scan.due) <= stuck and (not scan.settling or time.monotonic() > deadline):
                changing = [f"{name} is still changing." for name in scan.settling]
                return scan.problems + changing
            progress(f"waiting for {listed(scan.settling) or 'a run that is under way'}")
            time.sleep(_POLL_S)


def show_decision(home: Home, ledger: Ledger) -> None:
    """Make the attempt that shows a waiver or a signature, and say how the delivery now stands."""
    with terminal.progress() as progress:
        run_once(home, progress, only=str(ledger))
    result = find_evidence(home, str(ledger)).result
    waived = {waiver.check for waiver in result.waivers or ()}
    left = [each.id for each in result.checks if each.stands_in_the_way and each.id not in waived]
    if left:
        terminal.say(f"Still in the way: {', '.join(left)}.")
    terminal.say(result.outcome)
    send_what_waits(home)


def send_what_waits(home: Home) -> None:
    """Last of all, so that no verdict waits for a notification."""
    for notice in send_messages(home):
        terminal.say(notice.text, stderr=True)


def job_named(home: Home, name: str) -> dg.JobDefinition:
    return definitions_for(HomeResource.of(home)).resolve_job_def(name)


def _narrowed(scan: Scan, only: str | None) -> Scan:
    if only is None:
        return scan
    return Scan(due=[ticket for ticket in scan.due if ticket.delivery == only])


@contextmanager
def _counting_down(
    home: Home, due: list[Ticket], progress: Callable[[str], None]
) -> Iterator[None]:
    """A batch is one long call, so progress is read from the outbox meanwhile."""
    finished = threading.Event()

    def count() -> None:
        waiting = due
        while True:
            waiting = [
                each for each in waiting if not (home.outbox / each.delivery / RESULT).exists()
            ]
            names = listed([each.delivery for each in waiting], most=2)
            progress(f"evaluating {names}" if waiting else "recording the results in Dagster")
            if finished.wait(1):
                return

    counter = threading.Thread(target=count, daemon=True)
    counter.start()
    try:
        yield
    finally:
        finished.set()
        counter.join()


def _execute(
    home: Home,
    instance: dg.DagsterInstance,
    request: dg.RunRequest,
    told_to_stop: Callable[[], bool],
) -> None:
    run_id = str(uuid.uuid4())
    try:
        job_named(home, request.job_name or "").execute_in_process(
            run_config={**request.run_config, **QUIET},
            instance=instance,
            partition_key=request.partition_key,
            tags=request.tags,
            raise_on_error=False,
            run_id=run_id,
        )
    finally:
        if told_to_stop():
            end_stopped_runs(instance, [run_id])
            raise KeyboardInterrupt
    run = instance.get_run_by_id(run_id)
    if run and tags.STORE_FAILED in run.tags:
        raise ToolError(
            "store_unwritable",
            f"The home folder cannot be written: {run.tags[tags.STORE_FAILED]}. "
            "Nothing is lost; run again once that is mended.",
        )
    if run and run.status is dg.DagsterRunStatus.CANCELED:
        raise KeyboardInterrupt
