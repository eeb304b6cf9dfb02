"""Watches each cue's window as the frames go by, for the start of a change."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image

from acceptance_pipeline.film.decoder import Stream, Tap
from acceptance_pipeline.film.picture.cue_windows import CueWindow
from acceptance_pipeline.film.picture.encoder_noise import DISTINCT_SHARE, Levels, distinct_levels
from acceptance_pipeline.film.picture.frames import Pixels, difference, frames_tap
from acceptance_pipeline.film.streams import Video

_SPLITS = 4  # at most 2⁴ crops leave ffmpeg, however many cues there are
_MOST_CELLS_ACROSS = 96
# A frame that stays this long is a picture at rest.
_HELD_S = 0.25
# A fade is too slow to see in one frame, so it is followed for this many, within this time.
_FOLLOWED_FRAMES, _FOLLOWED_S = 8, 0.5
_FAINTEST_FADE_LEVELS = 0.1
_PLAIN_LEVELS = 6

FirstSight = Literal["nothing", "motion", "something", "unclear"]


@dataclass(frozen=True)
class Happenings:
    """The frames of a window in which a change starts, and what its first frame shows.

    That is `nothing` if all is plain, `motion` if the ground around the box moves from the start,
    `something` if it stands out from a plain ground, and otherwise `unclear`.
    """

    onsets: tuple[int, ...]
    first_shows: FirstSight


class _Watch:
    """One window's frames, as coarse cells in grey levels, and their full changes."""

    def __init__(self, video: Video, window: CueWindow, gain: float) -> None:
        searched, region = window.searched, window.region
        self.frames = range(
            max(0, searched.start - _FOLLOWED_FRAMES - 1),
            min(video.frame_count, searched.stop + _FOLLOWED_FRAMES - 1),
        )
        longest_px = max(region.right - region.left, region.bottom - region.top)
        self._side_px = max(2, math.ceil(longest_px / _MOST_CELLS_ACROSS))
        self._video, self._searched, self._gain = video, searched, gain
        self._cells: dict[int, Levels] = {}
        self._changes: dict[int, float] = {}

    def add(self, number: int, grey: Pixels, before: Pixels) -> None:
        cells = Image.fromarray(grey).convert("F").reduce(self._side_px)
        self._cells[number] = np.asarray(cells) * np.float32(self._gain)
        if number >= max(1, self._searched.start - 1):
            self._changes[number] = float(difference(grey, before).mean()) * self._gain

    def happenings(self) -> Happenings:
        found = [frame for frame in self._searched if self._jumps(frame) or self._fades(frame)]
        return Happenings(tuple(found), self._first_sight())

    def _first_sight(self) -> FirstSight:
        first = self._cells[self.frames.start]
        second, rim = self._cells.get(self.frames.start + 1, first), _rim(first)
        if np.ptp(first) <= _PLAIN_LEVELS:
            return "nothing"
        if np.abs(_rim(second) - rim).mean() > 1:
            return "motion"
        stands_out = np.abs(first - rim.mean()).max() > 4 * max(
            _PLAIN_LEVELS / 2, float(np.ptp(rim))
        )
        return "something" if stands_out else "unclear"

    def _jumps(self, frame: int) -> bool:
        """By a visible step, which is clearly more than the movement already under way."""
        times_s, change = self._video.times_s, self._changes[frame]
        was_held = times_s[frame] - times_s[frame - 1] > _HELD_S
        under_way = 0 if was_held else self._changes.get(frame - 1, 0)
        if change <= max(1, 1.5 * under_way + 0.5):
            return False
        # Fine detail that moves looks like an encoder's noise, but that is gone in a few frames.
        later = [self._changes.get(frame + ahead, 0) for ahead in range(1, _FOLLOWED_FRAMES)]
        goes_on = min(later[0], float(np.median(later))) > change / 2
        return goes_on or self._distinct(frame - 1, frame) > DISTINCT_SHARE * change

    def _fades(self, frame: int) -> bool:
        """From rest, by small steps that add up to a visible change and lead back to this frame."""
        video, time_s = self._video, self._video.times_s[frame]
        earliest = max(0, frame - _FOLLOWED_FRAMES - 1, video.frame_showing(time_s - _FOLLOWED_S))
        latest = min(frame + _FOLLOWED_FRAMES - 1, video.frame_showing(time_s + _FOLLOWED_S))
        before, ahead = self._cells[frame - 1], self._distinct(frame - 1, latest)
        whole = self._cells[latest] - before
        if ahead <= max(_FAINTEST_FADE_LEVELS, DISTINCT_SHARE / 2 * np.abs(whole).mean()):
            return False
        if self._distinct(min(earliest, frame - 1), frame - 1) >= ahead / 8:
            return False
        # Noise cancels along the direction of the whole change.
        along = whole * np.abs(whole)
        steps = range(frame - 1, latest + 1)
        progress = np.maximum.accumulate([np.vdot(self._cells[n] - before, along) for n in steps])
        early, late = np.interp(np.array([0.2, 0.6]) * progress[-1], progress, steps)
        # An encoder skips a fade's first faint steps, so its start is found from its slope.
        is_gradual, start = late - early > 0.6, early - (late - early) / 2
        return bool(is_gradual and start < frame - 0.2)

    def _distinct(self, earlier: int, later: int) -> float:
        return distinct_levels(self._cells[later] - self._cells[earlier], self._side_px**2)


def _rim(cells: Levels) -> Levels:
    return np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])


class WindowWatcher:
    def __init__(self, video: Video, windows: Collection[CueWindow]) -> None:
        self.happenings: dict[CueWindow, Happenings] = {}
        self._has_luma = video.has_luma
        # Taking the luma plane as it is costs nothing, but leaves it between 16 and 235.
        gain = 255 / 219 if video.has_luma and not video.is_full_range else 1.0
        self._watches = {window: _Watch(video, window, gain) for window in windows}

    def taps(self) -> list[Tap]:
        return [self._tap(group) for group in _neighbours(list(self._watches), _SPLITS)]

    def _tap(self, windows: Sequence[CueWindow]) -> Tap:
        edges = np.array([window.region for window in windows])
        left, top = (int(edge) for edge in edges[:, :2].min(axis=0))
        right, bottom = (int(edge) for edge in edges[:, 2:].max(axis=0))
        open_at: dict[int, list[CueWindow]] = {}
        for window in windows:
            for number in self._watches[window].frames:
                open_at.setdefault(number, []).append(window)
        previous = np.zeros((0, 0), np.uint8)

        def filters(stream: Stream) -> Stream:
            cropped = stream.filter("crop", right - left, bottom - top, left, top, exact=1)
            if self._has_luma:
                luma = cropped.filter("extractplanes", "y")
                return luma.filter("scale", in_range="pc", out_range="pc", sws_dither="none")
            return cropped.filter("scale", out_range="pc")

        def take(number: int, grey: Pixels) -> None:
            nonlocal previous
            for window in open_at[number]:
                region, watch = window.region, self._watches[window]
                rows = slice(region.top - top, region.bottom - top)
                columns = slice(region.left - left, region.right - left)
                watch.add(number, grey[rows, columns], previous[rows, columns])
                if number == watch.frames[-1]:
                    self.happenings[window] = self._watches.pop(window).happenings()
            previous = grey

        return frames_tap(open_at, filters, (bottom - top, right - left), take)


def _neighbours(windows: list[CueWindow], splits: int) -> list[list[CueWindow]]:
    """Groups whose regions lie close together, so that one small crop serves each."""
    if not windows:
        return []
    edges = np.array([window.region for window in windows])
    spreads = np.ptp(edges, axis=0)
    if not splits or not spreads.any():
        return [windows]
    edge = edges[:, spreads.argmax()]
    is_low = edge < edge.min() + spreads.max() / 2
    low = [window for window, side in zip(windows, is_low, strict=True) if side]
    high = [window for window, side in zip(windows, is_low, strict=True) if not side]
    return _neighbours(low, splits - 1) + _neighbours(high, splits - 1)
