"""What `acceptance up` does while it serves: it keeps Dagster up, and tells of what it sees."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from acceptance_pipeline.cli import terminal
from acceptance_pipeline.cli.dagster_services import DagsterServices
from acceptance_pipeline.cli.supervisor import is_listening
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.lanes.notifications import announce_stall, send_messages
from acceptance_pipeline.lanes.scan import withdraw_stale_verdicts
from acceptance_pipeline.store.notices import Notice, NoticeKind

_WATCH_EVERY_S = 0.5
_CHORES_EVERY_S = 2
# Ticks come every five seconds.
_LATE_AFTER_S = 10


class Upkeep:
    def __init__(self, services: DagsterServices, port: int) -> None:
        self._services = services
        self._port = port
        self._notices: list[Notice] = []
        self._stall_told = False

    def run(self) -> NoReturn:
        """Until it is interrupted, or Dagster cannot be kept up."""
        # Each has a thread, so that neither a slow disk nor a slow chat server holds up the rest.
        for chore in (self._withdraw, self._send):
            threading.Thread(target=_repeat, args=(chore,), daemon=True).start()
        ready = False
        while True:
            try:
                self._services.keep_up()
            except AcceptanceError as error:
                announce_stall(self._services.home, error.reason)
                raise
            self._tell()
            if not ready and (ready := is_listening(self._port)):
                terminal.say(f"Dagster UI: http://127.0.0.1:{self._port}    Ctrl-C stops it.")
            time.sleep(_WATCH_EVERY_S)

    def _tell(self) -> None:
        home = self._services.home
        notices = home.notices.read()
        said = set(self._notices)
        for notice in notices:
            if notice not in said:
                terminal.say(notice.text)
        self._notices = notices
        stall = self._stall()
        if stall and not self._stall_told:
            announce_stall(home, stall.text)
        self._stall_told = stall is not None

    def _stall(self) -> Notice | None:
        return next((each for each in self._notices if each.kind is NoticeKind.STALLED), None)

    def _withdraw(self) -> None:
        """While the settings are broken, the last good ones are used."""
        services = self._services
        with suppress(AcceptanceError):
            services.home = services.home.reread()
        if self._stall() or time.monotonic() - services.last_tick_s > _LATE_AFTER_S:
            withdraw_stale_verdicts(services.home)

    def _send(self) -> None:
        if send_messages(self._services.home):
            time.sleep(self._services.home.settings.retry_after_s)


def _repeat(chore: Callable[[], None]) -> NoReturn:
    while True:
        with suppress(AcceptanceError, OSError):  # The sensor reports a home that is unusable.
            chore()
        time.sleep(_CHORES_EVERY_S)
