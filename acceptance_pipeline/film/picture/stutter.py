"""Finds frames that are missing from a steady rate, and frames that repeat amid motion."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from acceptance_pipeline.film.picture.series import FrameSeries
from acceptance_pipeline.film.runs import runs_of
from acceptance_pipeline.film.streams import Floats, Video

# A film has a steady rate if this share of its frames last equally long.
_STEADY_SHARE = 0.45
_STEPS_AROUND = 5
_LATE_FACTOR = 1.6
# Slower frames that soon return to the steady rate are a stutter, and no rate of their own.
_LONGEST_STUTTER_S = 2.0
# Any longer, and the picture is held.
SHORTEST_HOLD_S = 0.5
# In the cell that changes most: the least that is motion, and the most that is an encoder's noise.
_LOSSY_LEVELS, _LOSSLESS_LEVELS = (8, 10), (3, 0)
_REPEAT_OF_MOTION = 0.15
_LEAST_DISTINCT_LEVELS = 0.05
_EASING = 0.7


def gaps_in(video: Video) -> list[tuple[int, float]]:
    """Each frame that comes too late, and how long the frames around it last.

    A long stretch of slower frames is another rate, and no gap. `frame_count` stands for the film's
    end, which comes too late if the last frame is left standing.
    """
    steps_s = np.diff(video.times_s)
    if len(steps_s) < 3:
        return []
    usual_s = np.percentile(steps_s, 50, method="lower")
    if np.mean(np.abs(steps_s - usual_s) <= 0.1 * usual_s + 0.001) < _STEADY_SHARE:
        return []
    padded_s = np.pad(steps_s, _STEPS_AROUND, constant_values=np.inf)
    shortest_s = sliding_window_view(padded_s, _STEPS_AROUND).min(axis=1)
    sides_s = np.array([shortest_s[: len(steps_s)], shortest_s[_STEPS_AROUND + 1 :]])
    around_s = np.maximum(np.where(np.isfinite(sides_s), sides_s, 0).max(axis=0), usual_s)
    for run in runs_of(steps_s > _LATE_FACTOR * usual_s):
        if run.start > 0 and run.stop < len(steps_s) and steps_s[run].sum() <= _LONGEST_STUTTER_S:
            around_s[run] = usual_s
    late = np.flatnonzero(steps_s > _LATE_FACTOR * around_s)
    gaps = [(int(step) + 1, float(around_s[step])) for step in late]
    last_s, before_s = video.duration_s - video.times_s[-1], float(around_s[-1])
    if last_s > max(_LATE_FACTOR * before_s, SHORTEST_HOLD_S):
        gaps.append((video.frame_count, before_s))
    return gaps


def repeats_in(video: Video, series: FrameSeries) -> list[int]:
    motion_levels, noise_levels = _LOSSY_LEVELS if video.is_lossy else _LOSSLESS_LEVELS
    peaks = series.peak_change_levels.astype(float)
    if video.is_lossy:
        peaks[_only_redrawn(video, series) & (peaks >= motion_levels)] = 0
    is_moving = peaks >= motion_levels
    # An encoder may redraw a repeated frame, by little beside the motion around it.
    is_moving &= peaks > np.minimum(noise_levels, _REPEAT_OF_MOTION * _beside(peaks))
    is_excused = series.is_black | series.is_white
    for stray in series.strays():
        is_excused[stray.frames] = True
    repeats: list[int] = []
    for run in runs_of(~is_moving):
        if run.start == 0 or run.stop == len(peaks) or is_excused[run.start]:
            continue
        lasts_s = video.start_of(run.stop) - video.start_of(run.start - 1)
        motion = min(peaks[run.start - 1], peaks[run.stop])
        noise = min(noise_levels, _REPEAT_OF_MOTION * motion)
        is_still = peaks[run.start : run.stop].max() <= noise
        if is_still and lasts_s < SHORTEST_HOLD_S and _is_amid_motion(run, is_moving, series):
            repeats += run
    return repeats


def _only_redrawn(video: Video, series: FrameSeries) -> NDArray[np.bool_]:
    """Frames that differ by an encoder's noise alone: within a hold, or at a keyframe in motion."""
    numbers, distinct = np.arange(video.frame_count), series.distinct_levels
    motion = _beside(distinct)
    stands_still = (motion >= _LEAST_DISTINCT_LEVELS) & (distinct <= _REPEAT_OF_MOTION * motion)
    is_keyframe = np.isin(numbers, list(video.refreshes))
    return np.asarray((series.held_from < numbers - 2) | (is_keyframe & stands_still))


def _beside(changes: Floats) -> Floats:
    """The lesser of each one's neighbours."""
    return np.asarray(np.minimum(np.roll(changes, 1), np.roll(changes, -1)))


def _is_amid_motion(run: range, is_moving: NDArray[np.bool_], series: FrameSeries) -> bool:
    """Not between two cuts, and not where a movement slows to a stop and sets off again."""
    earlier, later = max(0, run.start - 2), min(len(is_moving) - 1, run.stop + 1)
    if len(run) > 2 and not (is_moving[earlier] and is_moving[later]):
        return False
    changes = series.change_levels
    slows = changes[run.start - 1] < _EASING * changes[earlier]
    return not (slows and changes[run.stop] < _EASING * changes[later])
