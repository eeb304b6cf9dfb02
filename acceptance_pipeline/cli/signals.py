"""Ctrl-C, SIGTERM and a closed terminal all mean: stop now, and leave the rest waiting."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def stop_signals() -> Iterator[Callable[[], bool]]:
    """Each raises `KeyboardInterrupt`. The function says whether one has come.

    Dagster swaps the handlers during a run, and may swallow the signal. The system still notes it.
    """
    if threading.current_thread() is not threading.main_thread():
        yield lambda: False
        return
    before = {number: signal.getsignal(number) for number in _STOPS}
    for number in _STOPS:
        if number != signal.SIGHUP or before[number] != signal.SIG_IGN:  # under nohup
            signal.signal(number, signal.default_int_handler)
    reading, writing = os.pipe()
    for end in (reading, writing):
        os.set_blocking(end, False)
    earlier = signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    received: set[int] = set()

    def has_come() -> bool:
        with suppress(BlockingIOError):
            received.update(os.read(reading, 4096))
        return not received.isdisjoint(_STOPS)

    try:
        yield has_come
    finally:
        signal.set_wakeup_fd(earlier)
        os.close(reading)
        os.close(writing)
        for number, handler in before.items():
            signal.signal(number, handler)


def ignore_stop_signals() -> None:
    """So that a second Ctrl-C does not cut the tidying short."""
    for number in _STOPS:
        signal.signal(number, signal.SIG_IGN)
