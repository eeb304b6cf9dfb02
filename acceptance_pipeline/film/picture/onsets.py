"""Watches each cue's window as the frames go by, for the start of a change."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image

from acceptance_pipeline.film.decoder import Stream, Tap
from acceptance_pipeline.film.picture.cue_windows import CueWindow
from acceptance_pipeline.film.picture.encoder_noise import Levels, distinct_levels, noise_levels
from acceptance_pipeline.film.picture.frames import Pixels, difference, frames_tap
from acceptance_pipeline.film.streams import Video

_SPLITS = 4  # at most 2⁴ crops leave ffmpeg, however many cues there are
_MOST_CELLS_ACROSS = 96
# A frame that stays this long is a picture at rest.
_HELD_S = 0.25
# A fade is too slow to see in one frame, so it is followed for this many, within this time.
_FOLLOWED_FRAMES, _FOLLOWED_S = 8, 0.5
# Of a real change, at least this share stands out from an encoder's noise.
_DISTINCT_SHARE = 0.15
_FAINTEST_FADE_LEVELS = 0.1
_PLAIN_LEVELS = 6


@dataclass(frozen=True)
class Happenings:
    """The frames of a window in which a change starts, and what its first frame shows.

    That is `something` if it stands out from a plain ground, and `nothing` if all is plain.
    """

    onsets: tuple[int, ...]
    first_shows: Literal["something", "nothing", "unclear"]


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
        if self._searched.start - 1 <= number <= self._searched.stop and number:
            self._changes[number] = float(difference(grey, before).mean()) * self._gain

    def happenings(self) -> Happenings:
        found = [frame for frame in self._searched if self._jumps(frame) or self._fades(frame)]
        first = self._cells[self.frames.start]
        if found[:1] == [1] and np.abs(_rim(self._cells[1] - first)).mean() > 1:
            # All around the box moves from the start, which says nothing of the cue.
            found = found[1:]
        if np.ptp(first) <= _PLAIN_LEVELS:
            return Happenings(tuple(found), "nothing")
        rim = _rim(first)
        stands_out = np.abs(first - rim.mean()).max() > 4 * max(
            _PLAIN_LEVELS / 2, float(np.ptp(rim))
        )
        return Happenings(tuple(found), "something" if stands_out else "unclear")

    def _jumps(self, frame: int) -> bool:
        """By a visible step, which is clearly more than the movement already under way."""
        times_s, change = self._video.times_s, self._changes[frame]
        was_held = times_s[frame] - times_s[frame - 1] > _HELD_S
        under_way = 0 if was_held else self._changes.get(frame - 1, 0)
        if change <= max(1, 1.5 * under_way + 0.5):
            return False
        # An encoder's noise comes at a keyframe, or in one frame alone.
        goes_on = self._changes.get(frame + 1, 0) > change / 2
        if goes_on and frame not in self._video.refreshes:
            return True
        return self._distinct(frame - 1, frame) > _DISTINCT_SHARE * change

    def _fades(self, frame: int) -> bool:
        """From rest, by the first of several small steps that add up to a visible change."""
        video, time_s = self._video, self._video.times_s[frame]
        earliest = max(0, frame - _FOLLOWED_FRAMES - 1, video.frame_showing(time_s - _FOLLOWED_S))
        latest = min(frame + _FOLLOWED_FRAMES - 1, video.frame_showing(time_s + _FOLLOWED_S))
        whole = self._cells[latest] - self._cells[frame - 1]
        changed = np.abs(whole) > noise_levels(self._side_px**2) / 4
        if not changed.any():
            return False
        # Noise cancels along the direction of the whole change.
        direction = np.sign(whole[changed])
        step = float(np.mean((self._cells[frame] - self._cells[frame - 1])[changed] * direction))
        total = float(np.abs(whole[changed]).mean())
        if not 0.3 / _FOLLOWED_FRAMES * total <= step <= 0.6 * total:
            return False
        ahead = self._distinct(frame - 1, latest)
        is_visible = ahead > max(_FAINTEST_FADE_LEVELS, _DISTINCT_SHARE * np.abs(whole).mean())
        return is_visible and self._distinct(min(earliest, frame - 1), frame - 1) < ahead / 8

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
