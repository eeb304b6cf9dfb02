"""How the whole picture changes from frame to frame, seen in its thumbnails."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from acceptance_pipeline.film.picture.encoder_noise import DISTINCT_SHARE, distinct_levels
from acceptance_pipeline.film.picture.frames import Pixels, difference
from acceptance_pipeline.film.picture.thumbnails import Thumbnail, pixels_averaged
from acceptance_pipeline.film.runs import runs_of
from acceptance_pipeline.film.streams import Video

# Video's black is 16, and stays so where its range is mistaken.
BLACK_LEVEL = 16
# A fade passes through the levels under twice that, and has arrived this near to its darkest.
_DIM_LEVEL = 2 * BLACK_LEVEL
_FADED_WITHIN_LEVELS = 4
_LONGEST_FADE_END_S = 1.0
_WHITE_LEVEL = 235
_PLAIN_WITHIN_LEVELS = 6
# Scaling and encoding blur the edge of a letterbox.
_BAR_EDGE_PX = 4
FROZEN_LEVELS = 3
# Encoders keep colour more roughly than brightness.
_LOSSY_COLOUR_LEVELS = 32
STRAY_LEVELS = 20
_BROAD_CELL_PX = 12
# Each step of a fade is at least this share of the next.
_DIP_SHARE = 0.5


@dataclass(frozen=True)
class Stray:
    """One or two frames, and how far they are from the nearer of their neighbours."""

    frames: range
    levels: float


class FrameSeries:
    """One value per frame, in levels from 0 to 255. A change is from the frame before.

    `peak_change_levels` is that of the cell that changed most, and `distinct_levels` what is left
    of the mean change without an encoder's noise; its first value is that across the loop's seam.
    `peak_level` is the brightest value of a dim frame, and 255 in any other.
    `held_from` is the earliest frame that each frame still looks like, without a break.
    """

    def __init__(self, video: Video, wants_distinct: bool) -> None:
        count = video.frame_count
        self.mean_level = np.zeros(count)
        self.change_levels = np.zeros(count)
        self.distinct_levels = np.zeros(count if wants_distinct else 0)
        self.peak_change_levels = np.zeros(count, np.uint8)
        self.peak_level = np.full(count, 255, np.uint8)
        self.is_white = np.zeros(count, bool)
        self.held_from = np.arange(count)
        self.seam_levels = 0.0
        self._odd_frames: list[Stray] = []
        self._video = video
        self._px_per_sample = pixels_averaged(video)
        self._recent: deque[Thumbnail] = deque(maxlen=4)
        self._first = self._hold_start = self._held = np.zeros((0, 0), np.uint8)
        self._held_cells = np.zeros((0, 0, 3), np.uint8)

    @property
    def is_black(self) -> NDArray[np.bool_]:
        return self.peak_level <= BLACK_LEVEL

    def add(self, thumbnail: Thumbnail) -> None:
        number, grey = thumbnail.number, thumbnail.grey
        self.mean_level[number] = _mean(grey)
        if self.mean_level[number] <= _DIM_LEVEL:
            self.peak_level[number] = thumbnail.rgb.max()
        elif self.mean_level[number] >= _WHITE_LEVEL / 2:
            self.is_white[number] = _is_plain_white(thumbnail)
        self._recent.append(thumbnail)
        if number:
            self._compare(thumbnail, self._recent[-2])
        else:
            self._first = self._hold_start = self._held = grey
            self._held_cells = thumbnail.cells
        if number == len(self.mean_level) - 1:
            self.seam_levels = _mean(difference(self._first, grey))
            self.distinct_levels[:1] = self._distinct(self._first, grey)

    def _compare(self, thumbnail: Thumbnail, before: Thumbnail) -> None:
        number, grey = thumbnail.number, thumbnail.grey
        self.change_levels[number] = _mean(difference(grey, before.grey))
        in_cells = difference(thumbnail.cells, before.cells)
        self.peak_change_levels[number] = in_cells.max()
        if max(self.change_levels[number], _mean(in_cells)) >= STRAY_LEVELS:
            self._look_for_strays()
        if len(self.distinct_levels):
            self.distinct_levels[number] = self._distinct(grey, before.grey)
        if self._ends_the_hold(thumbnail):
            self._hold_start, self._held, self._held_cells = grey, grey, thumbnail.cells
        else:
            self.held_from[number] = self.held_from[number - 1]

    def _ends_the_hold(self, thumbnail: Thumbnail) -> bool:
        """Against the hold's own picture, so that a slow fade is not taken for a freeze."""
        number, grey = thumbnail.number, thumbnail.grey
        if number in self._video.refreshes:
            self._held_cells = thumbnail.cells
        # Yellow can move over a grey that is just as bright.
        most_levels = _LOSSY_COLOUR_LEVELS if self._video.is_lossy else FROZEN_LEVELS
        if difference(thumbnail.cells, self._held_cells).max() > most_levels:
            return True
        if difference(grey, self._held).max() <= FROZEN_LEVELS:
            return False
        self._held = grey
        return not self._is_only_encoded_anew(number, grey)

    def _is_only_encoded_anew(self, number: int, grey: Pixels) -> bool:
        """An encoder redraws a still picture now and then. Live grain changes in every frame."""
        refreshes = self._video.refreshes
        is_refreshed = number in refreshes or number - 1 in refreshes
        was_still = self.held_from[number - 1] < number - 1
        if not self._video.is_lossy or not (was_still or number in refreshes):
            return False
        # A keyframe also rings a little around sharp edges, such as those of text.
        ringing = DISTINCT_SHARE * _mean(difference(grey, self._hold_start)) if is_refreshed else 0
        return self._distinct(grey, self._hold_start) <= ringing

    def _distinct(self, first: Pixels, second: Pixels) -> float:
        return distinct_levels(np.subtract(first, second, dtype=np.float32), self._px_per_sample)

    def _look_for_strays(self) -> None:
        """Whether the newest frame comes back to the picture of two or three frames ago."""
        for count in range(1, len(self._recent) - 1):
            before, *between, after = list(self._recent)[-count - 2 :]
            if self._odd_frames and self._odd_frames[-1].frames[-1] >= between[0].number:
                return
            pairs = [(one, side) for one in between for side in (before, after)]
            levels = min(_distance(*pair) for pair in pairs)
            if levels < STRAY_LEVELS:
                continue
            # In a pan the neighbours differ in every detail, but not in their broad colours.
            broadly = min(_broad_distance(*pair) for pair in pairs)
            is_apart = broadly >= max(STRAY_LEVELS, 3 * _broad_distance(before, after))
            if is_apart or levels >= 2 * _distance(before, after):
                self._odd_frames.append(Stray(range(between[0].number, after.number), levels))
                return

    def strays(self) -> list[Stray]:
        return [odd for odd in self._odd_frames if not self._is_the_turn_of_a_dip(odd)]

    def _is_the_turn_of_a_dip(self, odd: Stray) -> bool:
        """A quick fade through black or white comes and goes in steps. A stray frame jumps."""
        first, last = odd.frames[0], odd.frames[-1]
        if first < 2 or last + 2 >= len(self.mean_level):
            return False
        for frames in ([first - 2, first - 1, first], [last + 2, last + 1, last]):
            outer, inner = np.diff(self.mean_level[frames])
            if abs(inner) < _DIP_SHARE * odd.levels or outer / inner < _DIP_SHARE:
                return False
        return True

    def black_spans(self) -> list[range]:
        return [self._without_fades(run) for run in runs_of(self.is_black)]

    def _without_fades(self, run: range) -> range:
        """The dim end of a slow fade is part of the fade, and not of the black that it leads to."""
        peaks = self.peak_level[run.start : run.stop].astype(int)
        darkest = run.start + np.flatnonzero(peaks <= peaks.min() + _FADED_WITHIN_LEVELS)
        start, stop = int(darkest[0]), int(darkest[-1]) + 1
        return range(
            start if self._is_a_fade(range(run.start, start), run.start - 1) else run.start,
            stop if self._is_a_fade(range(stop, run.stop), run.stop) else run.stop,
        )

    def _is_a_fade(self, frames: range, beside: int) -> bool:
        """`beside` is the nearest frame that is not black. After a cut it would be bright."""
        start_s, end_s = self._video.span_of(frames)
        is_dim = 0 <= beside < len(self.peak_level) and self.peak_level[beside] <= _DIM_LEVEL
        return bool(is_dim) and end_s - start_s <= _LONGEST_FADE_END_S

    def white_spans(self) -> list[range]:
        return runs_of(self.is_white)

    def held_spans(self) -> list[range]:
        """Each lasts longer than a frame, though it may be a single one that is shown for long."""
        video, starts = self._video, np.unique(self.held_from)
        ends = np.append(starts[1:], video.frame_count)
        edges_s = np.append(video.times_s, video.duration_s)
        is_held = edges_s[ends] - edges_s[starts] > 1.5 * video.frame_s
        return list(map(range, starts[is_held].tolist(), ends[is_held].tolist()))


def _is_plain_white(thumbnail: Thumbnail) -> bool:
    """Within its black bars, if it has any."""
    grey = thumbnail.grey
    if grey[grey.shape[0] // 2, grey.shape[1] // 2] < _WHITE_LEVEL:
        return False
    rows, columns = (_within_bars(grey.max(axis=axis)) for axis in (1, 0))
    return bool(np.ptp(thumbnail.rgb[rows, columns]) <= _PLAIN_WITHIN_LEVELS)


def _within_bars(peak_levels: Pixels) -> slice:
    lit = np.flatnonzero(peak_levels > BLACK_LEVEL)
    if len(lit) == len(peak_levels):
        return slice(None)
    return slice(lit[0] + _BAR_EDGE_PX, lit[-1] + 1 - _BAR_EDGE_PX)


def _distance(first: Thumbnail, second: Thumbnail) -> float:
    """In colour too, since a green frame can be as bright as its neighbours."""
    return max(
        _mean(difference(first.grey, second.grey)), _mean(difference(first.cells, second.cells))
    )


def _broad_distance(first: Thumbnail, second: Thumbnail) -> float:
    broad = (np.asarray(Image.fromarray(one.rgb).reduce(_BROAD_CELL_PX)) for one in (first, second))
    return _mean(difference(*broad))


def _mean(pixels: Pixels) -> float:
    return int(pixels.sum(dtype=np.uint32)) / pixels.size
