"""Keeps a service running as a child process, and leaves no process behind."""

import ctypes
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from acceptance_pipeline.contract.errors import ToolError

_PR_SET_PDEATHSIG = 1
_STOP_GRACE_S = 15
_HEALTHY_AFTER_S = 60
_MOST_QUICK_ENDINGS = 3
_MOST_LOG_BYTES = 20 * 1024**2


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def supervise(command: list[str], log: Path, watch: Callable[[], None]) -> None:
    """Run until Ctrl-C or SIGTERM, starting the service again if it dies.

    `watch` is called twice a second.
    """
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in stops:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # under nohup
            signal.signal(number, signal.default_int_handler)
    quick_endings = 0
    while quick_endings < _MOST_QUICK_ENDINGS:
        started_s = time.monotonic()
        service = _start(command, log)
        try:
            while service.poll() is None:
                watch()
                _trim(log)
                time.sleep(0.5)
        except KeyboardInterrupt:
            for number in stops:
                signal.signal(number, signal.SIG_IGN)
            return
        finally:
            _stop(service)
        quick_endings = quick_endings + 1 if time.monotonic() - started_s < _HEALTHY_AFTER_S else 0
    raise ToolError("service_failed", f"Dagster keeps stopping. {log} says why.")


def _start(command: list[str], log: Path) -> subprocess.Popen[bytes]:
    libc = ctypes.CDLL(None)

    def prepare() -> None:
        # Dagster copies this handler to SIGTERM, and a script's background job ignores SIGINT.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if hasattr(libc, "prctl"):
            libc.prctl(_PR_SET_PDEATHSIG, signal.SIGINT)

    with log.open("ab") as output:
        return subprocess.Popen(
            command,
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=prepare,
        )


def _stop(service: subprocess.Popen[bytes]) -> None:
    with suppress(subprocess.TimeoutExpired):
        service.send_signal(signal.SIGINT)
        service.wait(_STOP_GRACE_S)
    # Code servers, runs and their workers are all in the service's process group.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(service.pid, signal.SIGKILL)
    service.wait()


def _trim(log: Path) -> None:
    with suppress(OSError):
        if log.stat().st_size > _MOST_LOG_BYTES:
            log.with_suffix(".old.log").write_bytes(log.read_bytes())
            os.truncate(log, 0)
