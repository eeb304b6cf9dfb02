"""Warm child processes for all OpenUSD, MuJoCo and ffmpeg work.

A hang, a native crash or a memory blow-up ends one call with a `ToolError`; the next call starts
a fresh process. A worker that was killed from outside says nothing about the delivery, so its call
is made again. This module is light, so that a command can start a worker before its own imports.
"""

import atexit
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.store.scratch import temporary_folder

if TYPE_CHECKING:
    from acceptance_pipeline.contract.limits import Limits

_WATCH_INTERVAL_S = 0.1
_START_TIMEOUT_S = 120
_RETIRE_ABOVE_BYTES = 1024**3
_MOST_TRIES = 3
_SENT_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGHUP")
# The function of `worker_jobs` that sets a worker up for a job.
_BEGIN = "begin"

_cancelled = threading.Event()


class _KilledError(ToolError):
    """By a person, or by the system when the machine is short of memory."""


class Worker:
    """One child process. `job` names the job that it is set up for, if any."""

    def __init__(self) -> None:
        self.job: str | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._ready = False
        self._beginning: tuple[Any, ...] = ()

    def start(self) -> None:
        if self._process is not None and self._process.poll() is None:
            return
        self.stop()
        self._scratch = temporary_folder()
        # A bare asset path that is missing beside its layer resolves in the working directory.
        empty_folder = Path(self._scratch.name, "empty")
        empty_folder.mkdir()
        ours, theirs = socket.socketpair()
        chatter = None if os.environ.get("ACCEPTANCE_DEBUG") else subprocess.DEVNULL
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker_main", str(theirs.fileno())],
                cwd=empty_folder,
                env=_environment(self._scratch.name),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=chatter,
            )
        self._connection = Connection(ours.detach())

    def call(self, function: str, arguments: tuple[Any, ...], what: str, limits: "Limits") -> Any:
        """Run a function of `worker_jobs`. `what` begins the reason if it does not return."""
        job = self.job
        if function == _BEGIN:
            job, self._beginning = None, arguments
        for _ in range(_MOST_TRIES):
            try:
                self.start()
                if job and self.job is None:
                    self._call_once(_BEGIN, self._beginning, what, limits)
                    self.job = job
                return self._call_once(function, arguments, what, limits)
            except _KilledError as error:
                reason = f"{error.reason} The machine may be short of memory."
        raise ToolError("worker_crashed", reason)

    def _call_once(
        self, function: str, arguments: tuple[Any, ...], what: str, limits: "Limits"
    ) -> Any:
        try:
            if not self._ready:
                self._receive("Starting a worker", _START_TIMEOUT_S, limits)
                self._ready = True
            self._connection.send((function, arguments, limits.check_timeout_s))
            answer = self._receive(what, limits.check_timeout_s, limits)
        except (EOFError, ConnectionError) as error:
            ending = self._ending()
            self.stop()
            kind = _KilledError if ending in _SENT_FROM_OUTSIDE else ToolError
            raise kind("worker_crashed", f"{what} crashed ({ending}).") from error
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
        self._scratch.cleanup()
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
        while not _cancelled.is_set():
            if self._connection.poll(min(_WATCH_INTERVAL_S, timeout_s)):
                return self._connection.recv()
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
        raise KeyboardInterrupt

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


def _environment(scratch: str) -> dict[str, str]:
    # Its temporary files go with its folder, however it ends.
    environment = {**os.environ, "TMPDIR": scratch}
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
    worker.job = None
    with _idle_lock:
        _idle.append(worker)


@contextmanager
def cancelled_calls() -> Iterator[None]:
    """Meanwhile, every thread's call ends at once with `KeyboardInterrupt`, and gives no result."""
    _cancelled.set()
    try:
        yield
    finally:
        _cancelled.clear()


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
