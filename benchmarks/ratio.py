"""What every benchmark shares. A benchmark is a `bench_*.py` module with `measure(scratch)`."""

import time
from dataclasses import dataclass

import psutil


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


def wall_s(action, repeats=1):
    """The best wall time of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def cpu_s(action):
    """CPU time of this process and all its descendants, warm workers included."""

    def spent():
        me = psutil.Process()
        return sum(sum(process.cpu_times()[:4]) for process in [me, *me.children(recursive=True)])

    before = spent()
    action()
    return spent() - before
