"""Where and when a contract looks, so that a fault can be put where it does not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.plan import Plan, PlannedCheck
from acceptance_pipeline.contract.waypoints import read_waypoints
from acceptance_pipeline.scene.clock import Clock

Span = tuple[float, float]
_SLIVER = 1e-4
_SIMULATING_PACKS = ("physics.simulation", "physics.incline-worker")


@dataclass(frozen=True)
class Look:
    """One check's samples, and the span that it follows for all time, if any."""

    prims: tuple[str, ...]
    times_s: tuple[float, ...]
    followed_s: Span | None

    def sees(self, path: str) -> bool:
        """A part carries the prims beneath it. A check that names no prim may select any."""
        return not self.prims or any(f"{prim}/".startswith(f"{path}/") for prim in self.prims)


@dataclass(frozen=True)
class Attention:
    looks: tuple[Look, ...]
    simulates: bool

    def least_watched(self, path: str, spans_s: Sequence[Span]) -> Span:
        """Not followed if possible, then with the fewest samples inside, then the longest."""
        looks = [look for look in self.looks if look.sees(path)]
        followed = [look.followed_s for look in looks if look.followed_s]
        times_s = {time_s for look in looks for time_s in look.times_s}

        def watch(span: Span) -> tuple[bool, int, float]:
            from_s, to_s = span
            is_followed = any(first <= (from_s + to_s) / 2 <= last for first, last in followed)
            return is_followed, sum(from_s < time_s < to_s for time_s in times_s), from_s - to_s

        return min(spans_s, key=watch)

    def blind_span_s(self, path: str, duration_s: float) -> Span:
        """The middle half of the best gap between the moments at which the part is sampled."""
        times_s = {0.0, duration_s}
        for look in self.looks:
            if look.sees(path):
                times_s.update(look.times_s, look.followed_s or ())
        edges_s = sorted(time_s for time_s in times_s if 0 <= time_s <= duration_s)
        gaps_s = list(pairwise(edges_s))
        # A time that was rounded when typed leaves a sliver, which is no hole.
        wide_s = [gap for gap in gaps_s if gap[1] - gap[0] > duration_s * _SLIVER]
        from_s, to_s = self.least_watched(path, wide_s or gaps_s)
        return from_s + (to_s - from_s) / 4, to_s - (to_s - from_s) / 4


def attention_of(plan: Plan, clock: Clock | None, folder: Path, limits: Limits) -> Attention:
    """Only checks that gate count. `folder` holds the files that they name."""
    gating = [check for check in plan.checks if check.required]
    looks = [_look(check, clock, folder, limits) for check in gating] if clock else []
    return Attention(tuple(looks), any(check.pack in _SIMULATING_PACKS for check in gating))


def named_prims(parameters: Any) -> Iterator[str]:
    if isinstance(parameters, dict):
        for value in parameters.values():
            yield from named_prims(value)
    elif isinstance(parameters, str) and parameters.startswith("/"):
        yield parameters.partition(".")[0]


def _look(check: PlannedCheck, clock: Clock, folder: Path, limits: Limits) -> Look:
    given = check.parameters
    times_s = []
    for row in (given, *given.get("samples", ())):
        times_s += [row[field] for field in ("elapsed_s", "time_s") if field in row]
        if "time_code" in row:
            times_s.append(clock.elapsed_s(row["time_code"]))
    followed_s = None
    if "segments" in given:
        (from_s, to_s), steps = given["interval_s"], given["segments"]
        times_s += [from_s + (to_s - from_s) * step / steps for step in range(steps + 1)]
    elif given.get("interval_s"):
        followed_s = given["interval_s"][0], given["interval_s"][1]
    elif check.pack == "motion.path" and given.get("waypoints"):
        followed_s = given["waypoints"][0]["elapsed_s"], given["waypoints"][-1]["elapsed_s"]
    elif check.pack == "motion.path" and given.get("waypoints_file"):
        (name,) = check.files
        waypoints = read_waypoints(folder / name, limits.max_table_bytes)
        followed_s = waypoints[0].elapsed_s, waypoints[-1].elapsed_s
    return Look(tuple(named_prims(given)), tuple(times_s), followed_s)
