"""From the search for a point's worst moment to an outcome."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed
from acceptance_pipeline.contract.quantities import compared, quantity
from acceptance_pipeline.motion.drawn_mean import DrawnMean
from acceptance_pipeline.motion.faults import (
    Episode,
    authored_motion,
    unit_vector,
    vector,
    way,
)
from acceptance_pipeline.motion.pose_table import frame_codes
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.points import (
    HERE,
    THERE,
    Gap,
    Track,
)
from acceptance_pipeline.motion.proof.search import SearchResult
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.motion.watch import Watch
from acceptance_pipeline.scene.geometry import Array


@dataclass(frozen=True)
class PointWording:
    """`state` has a place for the value: "/World/Panel is {} off its path"."""

    code: str
    state: str
    limit: float
    unit: str

    def about(self, value: float, when: str, bound: str = "") -> tuple[str, str]:
        """A clause on the value, and the limit in the same unit."""
        shown, limit = compared(value, self.limit, self.unit)
        return f"{self.state.format(bound + shown)} {when}", limit


def affordable_samples(tracks: Sequence[Track]) -> float:
    means = (track for track in tracks if isinstance(track, DrawnMean))
    return min((mean.affordable_samples for mean in means), default=math.inf)


def frames_inside(setting: Setting) -> Array:
    frames = frame_codes(setting.clock)
    return frames[(frames >= setting.window.start) & (frames <= setting.window.end)]


def judge_search(
    watches: Sequence[Watch], tracks: Sequence[Track], finding: SearchResult, wording: PointWording
) -> Outcome:
    setting = watches[0].setting
    observed = min(finding.bound, wording.limit) if finding.is_proved else finding.worst
    at_s = setting.clock.elapsed_s(finding.at)
    measure = Measure(observed, wording.limit, wording.unit, at_s=at_s, subject=watches[0].path)
    observations = {
        "worst_seen": finding.worst,
        "proved_bound": finding.bound,
        "samples": len(finding.codes),
    }
    seen, limit = wording.about(finding.worst, f"at {setting.moment(finding.at)}")
    if finding.is_refuted:
        reason = f"{seen}; the limit is {limit}."
        return failed(wording.code, reason, measure=measure, observations=observations)
    if finding.is_proved:
        # A figure of a few picometres is all allowance for rounding, and would only distract.
        shown = math.ceil(observed * 1e9 - 1e-3) / 1e9
        proved, limit = wording.about(shown, f"at every moment {setting.during}", "at most ")
        reason = f"{proved}; the limit is {limit}."
        return passed(reason, measure=measure, observations=observations, proves=f"{proved}.")
    parts = (part for track in tracks if isinstance(track, DrawnMean) for part in track.parts)
    most, _ = compared(finding.bound, wording.limit, wording.unit)
    return setting.undecided(
        finding,
        " or ".join(watch.path for watch in watches),
        tracks,
        f"{seen}, and never more than {most}; the limit is {limit}.",
        next(filter(None, (part.unbounded_cause for part in parts)), None),
        measure=measure if math.isfinite(observed) else None,
        observations=observations,
    )


def gap_fault(
    watches: Sequence[Watch],
    tracks: Sequence[Track],
    gap: Gap,
    episode: Episode,
    wording: PointWording,
) -> Fault:
    watch, setting = watches[0], watches[0].setting
    sample_m = gap.sample(np.array([episode.at]))[0] * setting.meters
    back_m, at = sample_m[THERE] - sample_m[HERE], setting.frames(episode.at, episode.at)
    seen, limit = wording.about(episode.value, at)
    frames = setting.frames(episode.start, episode.end)
    other = watches[1].path if len(watches) > 1 else None
    goal = f"stays with {other}" if other else "keeps to its path"
    return Fault(
        watch.path,
        f"{seen}, and over {limit} {frames}.",
        f"Key {watch.path} so that it {goal} {frames}: {at} it must move "
        f"{quantity(float(length(back_m)), 'm', 3)} along {way(back_m / length(back_m))}.",
        other=other,
        observed=episode.value,
        limit=wording.limit,
        unit="m",
        at_s=setting.clock.elapsed_s(episode.at),
        interval_s=setting.seconds(episode.start, episode.end),
        world_m=vector(sample_m[HERE]),
        direction=unit_vector(back_m),
        authored=authored_motion(setting, tracks, episode.at, watch.mover.prim),
    )
