"""What every benchmark shares. A benchmark is a `bench_*.py` module with `measure(scratch)`."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

PROGRAM = Path(sys.executable).with_name("acceptance")


@dataclass(frozen=True)
class Ratio:
    """A figure from one run, beside its target. `detail` gives the raw times."""

    name: str
    value: float
    target: float
    detail: str = ""
    at_least: bool = False

    @property
    def met(self):
        return self.value >= self.target if self.at_least else self.value <= self.target


def run(*words):
    """A whole program, as on a user's machine, where Python keeps its bytecode."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run(list(map(str, words)), check=True, capture_output=True, env=environment)


def _best_s(clock, action, repeats):
    times = []
    for _ in range(repeats):
        start = clock()
        action()
        times.append(clock() - start)
    return min(times)


def wall_s(action, repeats=1):
    """The best wall time of a few runs."""
    return _best_s(time.perf_counter, action, repeats)


def own_cpu_s(action, repeats):
    """The best CPU time of a few runs, in this process alone."""
    return _best_s(time.process_time, action, repeats)


def cpu_s(action):
    """CPU time of this process and all its descendants, warm workers included."""

    def spent_s():
        return sum(sum(process.cpu_times()[:4]) for process in _family(psutil.Process()))

    return _best_s(spent_s, action, repeats=1)


def resident_bytes(process):
    """Of a process and all its descendants."""
    return sum(member.memory_info().rss for member in _family(process))


def _family(process):
    return [process, *process.children(recursive=True)]
