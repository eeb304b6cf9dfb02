"""`acceptance up`."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acceptance_pipeline.cli import options
from acceptance_pipeline.contract.errors import ToolError, UsageError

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
    """Start the Dagster UI, the sensor, the schedules and the report server, on 127.0.0.1."""
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.cli.supervisor import is_listening
    from acceptance_pipeline.store.atomic import is_locked, locked
    from acceptance_pipeline.store.home import Home

    home = Home.open(home_folder, settle_s=settle_s, allow_packs=allow_pack or None)
    lock = home.folder / ".up.lock"
    if is_locked(lock):
        raise UsageError("already_up", f"`acceptance up` is already running on {home.folder}.")
    if is_listening(port):
        raise UsageError("port_taken", f"Port {port} is in use. Choose another with --port.")
    with locked(lock):
        if demo:
            from acceptance_pipeline.fixtures import lanes, studies

            studies.install(home)
            for note in lanes.install(home):
                terminal.say(note)
        _serve_reports(home, report_port, port)
        terminal.say(f"Drop deliveries into {home.inbox}/<lane>/")
        terminal.say(f"Reports: {home.report_url()}")
        _serve_dagster(home, port)
    terminal.say("Stopped.")


def _serve_dagster(home: "Home", port: int) -> None:
    from acceptance_pipeline.assets.instance import open_instance
    from acceptance_pipeline.cli import terminal
    from acceptance_pipeline.cli.dagster_services import DagsterServices
    from acceptance_pipeline.cli.signals import ignore_stop_signals, stop_signals
    from acceptance_pipeline.cli.upkeep import Upkeep
    from acceptance_pipeline.lanes.notifications import send_messages
    from acceptance_pipeline.store.scratch import temporary_folder

    with stop_signals(), open_instance(home) as instance, temporary_folder() as scratch:
        services = DagsterServices(home, instance, port, Path(scratch))
        terminal.say(f"Starting Dagster; its log is {services.log}")
        try:
            services.start()
            Upkeep(services, port).run()
        except KeyboardInterrupt:
            return
        except ToolError:
            send_messages(services.home)  # Nobody else is left to say that all has stopped.
            raise
        finally:
            ignore_stop_signals()
            services.stop()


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
