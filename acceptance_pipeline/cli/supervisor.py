"""Child processes that serve until they are stopped, and leave no process behind."""

import ctypes
import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_HEALTHY_AFTER_S = 60
_MOST_LOG_BYTES = 20 * 1024**2


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class SupervisedProcess:
    """`quick_failures` counts the times in a row that it ended by itself, soon after its start."""

    name: str
    command: Sequence[str]
    environment: Mapping[str, str]
    log: Path
    quick_failures: int = 0
    _process: subprocess.Popen[bytes] | None = None
    _started_s: float = 0

    def start(self) -> None:
        libc = ctypes.CDLL(None)

        def prepare() -> None:
            # Dagster copies this handler to SIGTERM, and a script's background job ignores SIGINT.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            if hasattr(libc, "prctl"):
                libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

        with self.log.open("ab") as output:
            self._process = subprocess.Popen(
                self.command,
                cwd=self.log.parent,
                env={**os.environ, **self.environment},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=prepare,
            )
        self._started_s = time.monotonic()

    def has_ended(self) -> bool:
        return self._process is not None and self._process.poll() is not None

    def stop(self, grace_s: float = 0) -> None:
        """End it and all that it started, which share its process group."""
        process = self._process
        if process is None:
            return
        if time.monotonic() - self._started_s > _HEALTHY_AFTER_S:
            self.quick_failures = 0
        elif process.poll() not in (None, -signal.SIGKILL):
            self.quick_failures += 1
        if grace_s:
            with suppress(subprocess.TimeoutExpired):
                process.send_signal(signal.SIGINT)
                process.wait(grace_s)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self._process = None


def trim_log(log: Path) -> None:
    with suppress(OSError):
        if log.stat().st_size > _MOST_LOG_BYTES:
            log.with_suffix(".old.log").write_bytes(log.read_bytes())
            os.truncate(log, 0)
