"""Warm child processes for all OpenUSD, MuJoCo and ffmpeg work.

A hang, a native crash or a memory blow-up ends one call with a `ToolError`; the next call starts
a fresh process. This module is light, so that a command can start a worker before its own imports.
"""

import atexit
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from acceptance_pipeline.contract.errors import ToolError

if TYPE_CHECKING:
    from acceptance_pipeline.contract.limits import Limits

_WATCH_INTERVAL_S = 0.1
_START_TIMEOUT_S = 120
_RETIRE_ABOVE_BYTES = 1024**3


class Worker:
    """One child process. `job` names the job that it is set up for, if any."""

    def __init__(self) -> None:
        self.job: str | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._ready = False

    def start(self) -> None:
        if self._process is not None and self._process.poll() is None:
            return
        self.stop()
        # A bare asset path that is missing beside its layer resolves in the working directory.
        self._empty_folder = tempfile.TemporaryDirectory(prefix="acceptance-worker-")
        ours, theirs = socket.socketpair()
        chatter = None if os.environ.get("ACCEPTANCE_DEBUG") else subprocess.DEVNULL
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker_main", str(theirs.fileno())],
                cwd=self._empty_folder.name,
                env=_environment(),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=chatter,
            )
        self._connection = Connection(ours.detach())

    def call(self, function: str, arguments: tuple[Any, ...], what: str, limits: "Limits") -> Any:
        """Run a function of `worker_jobs`. `what` begins the reason if it does not return."""
        self.start()
        try:
            if not self._ready:
                self._receive("Starting a worker", _START_TIMEOUT_S, limits)
                self._ready = True
            self._connection.send((function, arguments, limits.check_timeout_s))
            answer = self._receive(what, limits.check_timeout_s, limits)
        except (EOFError, ConnectionError) as error:
            ending = self._ending()
            self.stop()
            raise ToolError("worker_crashed", f"{what} crashed ({ending}).") from error
        except BaseException:
            self.stop()  # Its answer would be taken for that of the next call.
            raise
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        if self._process is None:
            return
        import psutil

        for process in self._family():
            with suppress(psutil.Error):
                process.kill()
        self._process.wait()
        self._connection.close()
        self._empty_folder.cleanup()
        self._process, self._ready, self.job = None, False, None

    def resident_bytes(self, with_children: bool = True) -> int:
        import psutil

        total = 0
        for process in self._family(with_children):
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def _receive(self, what: str, timeout_s: float, limits: "Limits") -> Any:
        started_s = time.monotonic()
        while not self._connection.poll(min(_WATCH_INTERVAL_S, timeout_s)):
            elapsed_s = time.monotonic() - started_s
            if elapsed_s > timeout_s:
                raise ToolError(
                    "timeout", f"{what} timed out: the limit check_timeout_s is {timeout_s:g} s."
                )
            # Finding children means reading every process's entry, which short calls are spared.
            if self.resident_bytes(with_children=elapsed_s > 1) > limits.max_memory_bytes:
                raise ToolError(
                    "out_of_memory",
                    f"{what} ran out of memory: "
                    f"the limit max_memory_bytes is {limits.max_memory_bytes:,}.",
                )
        return self._connection.recv()

    def _family(self, with_children: bool = True) -> list[Any]:
        import psutil

        if self._process is None or self._process.poll() is not None:
            return []
        try:
            process = psutil.Process(self._process.pid)
            return [process, *(process.children(recursive=True) if with_children else [])]
        except psutil.Error:
            return []

    def _ending(self) -> str:
        assert self._process is not None
        try:
            code = self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            return "it closed its connection"
        if code == -signal.SIGINT:
            raise KeyboardInterrupt  # Ctrl-C reached the worker first: this is no result.
        return signal.Signals(-code).name if code < 0 else f"exit code {code}"


def _environment() -> dict[str, str]:
    environment = dict(os.environ)
    environment.pop("PXR_AR_DEFAULT_SEARCH_PATH", None)
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, filter(None, sys.path)))
    # The arrays are small, and idle BLAS threads spin.
    environment.setdefault("OPENBLAS_NUM_THREADS", "1")
    return environment


_idle: list[Worker] = []
_idle_lock = threading.Lock()


def borrow_worker() -> Worker:
    with _idle_lock:
        return _idle.pop() if _idle else Worker()


def return_worker(worker: Worker) -> None:
    if worker.resident_bytes(with_children=False) > _RETIRE_ABOVE_BYTES:
        worker.stop()
    with _idle_lock:
        _idle.append(worker)


def warm_up() -> None:
    """Have a worker load its libraries while this process goes on."""
    worker = borrow_worker()
    worker.start()
    with _idle_lock:
        _idle.append(worker)


@atexit.register
def stop_idle_workers() -> None:
    with _idle_lock:
        while _idle:
            _idle.pop().stop()
