"""A limit on a length, from above or below, and the proof that it holds at every moment."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed
from acceptance_pipeline.contract.quantities import compared, quantity
from acceptance_pipeline.motion.faults import Episode, authored_motion, episodes, vector, way
from acceptance_pipeline.motion.point_outcomes import frames_inside
from acceptance_pipeline.motion.proof.chains import FLOAT_SCATTER, Keyed, Mover
from acceptance_pipeline.motion.proof.envelope import Envelope
from acceptance_pipeline.motion.proof.search import AT_LEAST, Quantity, SearchResult, search
from acceptance_pipeline.motion.proof.timeline import Spans
from acceptance_pipeline.motion.setting import MOST_SCATTER_M, Setting
from acceptance_pipeline.scene.geometry import Array

_LEAST_ROUNDING_M = 1e-6


def scatter(path: Envelope) -> float:
    """How far keys of single precision may shake a path. Misread quaternions are not excused."""
    return float(np.nan_to_num(np.minimum(2 * path.error, FLOAT_SCATTER * path.reach)).max())


@dataclass(frozen=True)
class Stop:
    """`state` has a place for the length: "/World/Rod is {} off the axis".

    The search only bounds from above, so `quantity` is the negated length for `at_least`. `remedy`
    gives the way that `mover` should go, from a time code. `curve` names its plot, if it has one.
    """

    code: str
    curve: str
    state: str
    limit_m: float
    sense: Literal["at_most", "at_least"]
    quantity: Quantity
    mover: Mover
    remedy: Callable[[float], Array]

    @property
    def sign(self) -> int:
        return 1 if self.sense == "at_most" else -1

    def about(self, length_m: float, when: str, bound: str = "") -> str:
        shown, limit = compared(round(length_m, 7), self.limit_m, "m")
        word = "limit" if self.sense == "at_most" else "minimum"
        return f"{self.state.format(bound + shown)} {when}; the {word} is {limit}."


@dataclass(frozen=True)
class Proof:
    """What the stops of one check share. `doubt_m` is the error of a converted format's keys.

    `scatter_m` is how far keys of single precision may shake the parts.
    """

    setting: Setting
    things: Sequence[Keyed]
    spans: Spans
    margin_m: float | None
    doubt_m: float
    scatter_m: float
    most_samples: float = math.inf
    unbounded_cause: str | None = None

    @property
    def rounding_m(self) -> float:
        """Where a contract gives no margin, a part may run right up to its stop."""
        return 0.0 if self.margin_m else _LEAST_ROUNDING_M + min(self.scatter_m, MOST_SCATTER_M)

    def search(self, stop: Stop) -> SearchResult:
        limit_m = stop.sign * stop.limit_m + self.rounding_m
        margin_m = (self.margin_m or 0) + self.doubt_m
        limits_m = limit_m - margin_m, limit_m + margin_m
        claim = self.setting.claim(self.spans, *limits_m, self.most_samples)
        # A figure near zero is as much of interest here as any other.
        return search(stop.quantity, self.spans, replace(claim, of_interest=-math.inf))

    def judge(self, stop: Stop, finding: SearchResult) -> Outcome:
        setting, path = self.setting, stop.mover.path
        worst = min(finding.bound, stop.sign * stop.limit_m) if finding.is_proved else finding.worst
        length_m, at_s = stop.sign * worst, setting.clock.elapsed_s(finding.at)
        measure = Measure(length_m, stop.limit_m, "m", stop.sense, at_s=at_s, subject=path)
        codes = np.union1d(finding.codes[:: 1 + len(finding.codes) // 1000], frames_inside(setting))
        codes = np.union1d(codes, [finding.at])
        values = self._values(stop, codes)
        times_s = setting.clock.elapsed_s(codes)
        if stop.curve:
            setting.context.record_curve(stop.curve, times_s, stop.sign * values, "m")
        if finding.is_proved:
            bound = f"{stop.sense.replace('_', ' ')} "
            reason = stop.about(length_m, f"at every moment {setting.during}", bound)
            return passed(reason, measure=measure)
        seen = stop.about(length_m, f"at {setting.moment(finding.at)}")
        if finding.is_refuted:
            limit = finding.claim.fails_above
            found = episodes(setting, codes, values, limit, lambda at: self._values(stop, at))
            faults = tuple(self._fault(stop, episode) for episode in found)
            return failed(stop.code, seen, measure=measure, faults=faults)
        known = measure if math.isfinite(length_m) else None
        return setting.undecided(
            finding, path, self.things, seen, self.unbounded_cause, measure=known
        )

    def _values(self, stop: Stop, codes: Array) -> Array:
        with np.errstate(all="ignore"):
            return stop.quantity.sample(codes)[:, AT_LEAST]

    def _fault(self, stop: Stop, episode: Episode) -> Fault:
        setting, path, length_m = self.setting, stop.mover.path, stop.sign * episode.value
        at, direction = setting.frames(episode.at, episode.at), stop.remedy(episode.at)
        origin = stop.mover.matrices(np.array([episode.at]))[0, 3, :3]
        return Fault(
            path,
            stop.about(length_m, at),
            f"Key {path} anew {setting.frames(episode.start, episode.end)}: {at} it must move "
            f"{quantity(abs(length_m - stop.limit_m), 'm', 3)} along {way(direction)}.",
            observed=length_m,
            limit=stop.limit_m,
            unit="m",
            at_s=setting.clock.elapsed_s(episode.at),
            interval_s=setting.seconds(episode.start, episode.end),
            world_m=vector(origin * setting.meters),
            direction=vector(direction),
            authored=authored_motion(setting, self.things, episode.at, stop.mover.prim),
        )
