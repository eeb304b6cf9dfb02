"""`acceptance up`."""

import sys
import threading
from typing import TYPE_CHECKING, Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.errors import UsageError

if TYPE_CHECKING:
    from acceptance_pipeline.store.home import Home


def up(
    home_folder: options.HomeOption = options.DEFAULT_HOME,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Of the Dagster UI.")] = 3000,
    report_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Of the reports; at first 3001.")
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Drop the examples in first.")] = False,
    settle_s: options.SettleOption = None,
    allow_pack: options.AllowPackOption = None,
) -> None:
    """Start the Dagster UI, the sensor, the schedule and the report server, on 127.0.0.1."""
    from acceptance_pipeline.assets.instance import open_instance
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.cli.supervisor import is_listening, supervise
    from acceptance_pipeline.fixtures import studies
    from acceptance_pipeline.fixtures.lanes import install
    from acceptance_pipeline.store.atomic import is_locked, locked
    from acceptance_pipeline.store.home import Home
    from acceptance_pipeline.store.settings import override_settings

    override_settings(settle_s=settle_s, allow_packs=allow_pack or None)
    home = Home.open(home_folder)
    lock = home.folder / ".up.lock"
    if is_locked(lock):
        raise UsageError("already_up", f"`acceptance up` is already running on {home.folder}.")
    if is_listening(port):
        raise UsageError("port_taken", f"Port {port} is in use. Choose another with --port.")
    with locked(lock):
        if demo:
            studies.install(home)
            for note in install(home):
                terminal.say(note)
        open_instance(home).dispose()
        _serve_reports(home, report_port, port)
        log = home.dagster / "up.log"
        terminal.say(f"Drop deliveries into {home.inbox}/<lane>/")
        terminal.say(f"Reports: {home.report_url()}")
        terminal.say(f"Starting Dagster; its log is {log}")
        service = [sys.executable, "-m", "dagster", "dev", "-h", "127.0.0.1", "-p", str(port)]
        service += ["-m", "acceptance_pipeline.definitions", "--log-level", "warning"]
        supervise(service, log, _Announcer(home, port))
    terminal.say("Stopped.")


def _serve_reports(home: "Home", chosen_port: int | None, ui_port: int) -> None:
    from acceptance_pipeline.cli.supervisor import is_listening
    from acceptance_pipeline.report.server import make_server
    from acceptance_pipeline.store.atomic import replace_file

    port = chosen_port or home.report_port()
    if port == ui_port or is_listening(port):
        if chosen_port:
            raise UsageError("port_taken", f"Port {port} is in use. Choose another --report-port.")
        port = 0
    server = make_server(home, port, f"http://127.0.0.1:{ui_port}")
    replace_file(home.report_port_file, str(server.server_port).encode())
    threading.Thread(target=server.serve_forever, daemon=True).start()


class _Announcer:
    """Says when the UI is ready, and each new reason why something waits."""

    def __init__(self, home: "Home", port: int) -> None:
        self._home = home
        self._port = port
        self._ready = False
        self._problems: list[str] = []

    def __call__(self) -> None:
        from acceptance_pipeline.cli import terminal
        from acceptance_pipeline.cli.supervisor import is_listening

        if not self._ready and is_listening(self._port):
            self._ready = True
            terminal.say(f"Dagster UI: http://127.0.0.1:{self._port}    Ctrl-C stops it.")
        problems = self._home.problems()
        for problem in problems:
            if problem not in self._problems:
                terminal.say(problem)
        self._problems = problems
