"""Dagster's three processes under `acceptance up`, and the watch that keeps the sensor ticking."""

import json
import sys
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import dagster as dg
from dagster._core.scheduler.instigation import InstigatorStatus

from acceptance_pipeline.assets.instance import dagster_environment
from acceptance_pipeline.cli.supervisor import SupervisedProcess, trim_log
from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.contract.result import utc_now
from acceptance_pipeline.lanes.queue import WorkQueue
from acceptance_pipeline.sensors.drop_folder import drop_folder
from acceptance_pipeline.sensors.runs import end_stopped_runs, is_idle, runs_in_progress
from acceptance_pipeline.sensors.studies import timetable
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.notices import Notice, NoticeKind

_DEFINITIONS = "acceptance_pipeline.definitions"
_MOST_FAILURES = 3
_STOP_GRACE_S = 10
# Three processes load Dagster at once, perhaps on a busy machine.
_START_UP_S = 60
_STUDIES_READ_EVERY_S = 5
_RESTARTS_SHOWN = 3
_RESTARTS_SHOWN_FOR_S = 24 * 3600


class DagsterServices:
    """The code server runs the sensor and the runs, the daemon asks it for ticks, and the UI shows.

    Each is started again if it ends. That they live does not show that they work, so the ticks
    are watched too.
    """

    def __init__(self, home: Home, instance: dg.DagsterInstance, port: int, scratch: Path) -> None:
        self.home = home
        self.log = home.dagster / "up.log"
        self._instance = instance
        self._socket = scratch / "code.sock"
        self._workspace = scratch / "workspace.yaml"
        environment = dagster_environment(home)

        def process(name: str, module: str, *words: object) -> SupervisedProcess:
            command = [sys.executable, "-m", module, *map(str, words), "--log-level", "warning"]
            return SupervisedProcess(name, command, environment, self.log)

        code = ("--socket", self._socket, "-m", _DEFINITIONS, "--location-name", _DEFINITIONS)
        workspace = ("-w", self._workspace)
        address = ("-h", "127.0.0.1", "-p", port, "--dagster-log-level", "warning")
        self._code = process("code server", "dagster", "api", "grpc", *code)
        self._daemon = process("daemon", "dagster._daemon", "run", *workspace)
        self._ui = process("UI", "dagster_webserver", *workspace, *address)
        self._timetable: dict[str, str] = {}
        self._studies_read_s = 0.0
        self._tick_mark = home.notices.tick_mark()
        self.last_tick_s = self._awaited_from_s = time.monotonic()
        self._vain_restarts = 0
        self._stall: Notice | None = None
        self._restarts: deque[tuple[float, Notice]] = deque(maxlen=_RESTARTS_SHOWN)

    def start(self) -> None:
        self.home.notices.post("sensor", [])
        self._switch_sensor_on()
        for service in (self._code, self._daemon, self._ui):
            self._start(service)
        self._awaited_from_s = time.monotonic() + _START_UP_S

    def stop(self) -> None:
        # The daemon first, so that it launches nothing more.
        self._daemon.stop(_STOP_GRACE_S)
        self._stop(self._code)
        self._ui.stop()

    def keep_up(self) -> None:
        """Call this often. Raises `ToolError` once restarting has proved to be of no use."""
        try:
            self._restart_the_ended()
            self._watch_ticks()
            self._follow_studies()
        finally:
            now_s = time.monotonic()
            recent = (each for at_s, each in self._restarts if now_s - at_s < _RESTARTS_SHOWN_FOR_S)
            self.home.notices.post("supervisor", filter(None, (self._stall, *recent)))
        trim_log(self.log)

    def _restart_the_ended(self) -> None:
        for service in (self._code, self._daemon, self._ui):
            if service.has_ended():
                self._stop(service)
                if service.quick_failures >= _MOST_FAILURES:
                    raise self._give_up(f"Dagster's {service.name} keeps stopping.")
                self._start(service)
                self._note_restart(f"Dagster's {service.name} stopped, and was started again")

    def _watch_ticks(self) -> None:
        now_s = time.monotonic()
        mark = self.home.notices.tick_mark()
        if mark != self._tick_mark:
            self._tick_mark, self._stall, self._vain_restarts = mark, None, 0
            self.last_tick_s = self._awaited_from_s = now_s
        if now_s - self._awaited_from_s <= self.home.settings.stall_s:
            return
        if self._vain_restarts >= _MOST_FAILURES:
            raise self._give_up("The sensor does not tick, and restarting Dagster has not helped.")
        self._vain_restarts += 1
        self._stall = self._stall or Notice(
            kind=NoticeKind.STALLED,
            text="The sensor has stopped ticking, so no delivery is being judged. "
            f"Dagster is being restarted, since {_clock_time()}.",
        )
        for service in (self._daemon, self._code):
            self._stop(service)
        self._switch_sensor_on()
        for service in (self._code, self._daemon):
            self._start(service)
        self._note_restart("The sensor stopped ticking, and Dagster was restarted")
        self._awaited_from_s = time.monotonic() + _START_UP_S

    def _follow_studies(self) -> None:
        """Schedules are part of the definitions, which are loaded afresh once no run would die."""
        if time.monotonic() - self._studies_read_s < _STUDIES_READ_EVERY_S:
            return
        self._studies_read_s = time.monotonic()
        if timetable(self.home) != self._timetable and is_idle(self._instance):
            self._stop(self._code)
            self._start(self._code)

    def _start(self, service: SupervisedProcess) -> None:
        location = {"socket": str(self._socket), "location_name": _DEFINITIONS}
        self._workspace.parent.mkdir(mode=0o700, exist_ok=True)
        if not self._workspace.exists():
            self._workspace.write_text(json.dumps({"load_from": [{"grpc_server": location}]}))
        if service is self._code:
            self._socket.unlink(missing_ok=True)
            self._timetable = timetable(self.home)
        service.start()

    def _stop(self, service: SupervisedProcess) -> None:
        """Runs go down with the code server, unless a cluster's workers have them."""
        service.stop()
        if service is not self._code or self.home.settings.cluster:
            return
        queue = WorkQueue(self.home)
        run_ids = runs_in_progress(self._instance)
        # A killed run lets go of its lock a moment later. One of `acceptance run` keeps it.
        deadline_s = time.monotonic() + 2
        while any(map(queue.is_alive, run_ids)) and time.monotonic() < deadline_s:
            time.sleep(0.05)
        end_stopped_runs(self._instance, [each for each in run_ids if not queue.is_alive(each)])

    def _switch_sensor_on(self) -> None:
        """Dagster remembers that someone switched it off, and a restart alone would not help."""
        for state in self._instance.all_instigator_state():
            if state.name == drop_folder.name and state.status is InstigatorStatus.STOPPED:
                with suppress(dg.DagsterInvariantViolationError):
                    running = state.with_status(InstigatorStatus.DECLARED_IN_CODE)
                    self._instance.update_instigator_state(running)

    def _note_restart(self, what: str) -> None:
        notice = Notice(kind=NoticeKind.RESTARTED, text=f"{what} at {_clock_time()}.")
        self._restarts.append((time.monotonic(), notice))

    def _give_up(self, why: str) -> ToolError:
        reason = f"{why} No delivery is being judged. {self.log} may say why."
        self._stall = Notice(kind=NoticeKind.STALLED, text=reason)
        return ToolError("service_failed", reason)


def _clock_time() -> str:
    return utc_now().replace("T", " ").replace("+00:00", " UTC")
