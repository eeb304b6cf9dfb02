"""Counts flashes as the frames go by, with the thresholds of WCAG 2.1, criterion 2.3.1.

A flash is a pair of opposing transitions. Each cell of the picture is followed by itself. A camera
that pans over a pattern makes cells swing too, but not together, so the count is the lesser of
two: the transitions that a quarter of the cells each made, and those that a quarter made at once.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.film.picture.encoder_noise import Levels
from acceptance_pipeline.film.picture.thumbnails import Thumbnail
from acceptance_pipeline.film.streams import Video

Flags = NDArray[np.bool_]

_AREA = 0.25
_LUMINANCE_SWING = 0.1
_DARKER_BELOW = 0.8
_RED_SWING = 20 / 320
_RED_SHARE = 0.8
# Matroska rounds times to a millisecond.
_SECOND_S = 0.9985
_AT_ONCE_S = 1 / 24
_SAME_CELLS = 0.85

_ENCODED = np.arange(256) / 255
_LINEAR = np.where(_ENCODED <= 0.04045, _ENCODED / 12.92, ((_ENCODED + 0.055) / 1.055) ** 2.4)
_LINEAR_32 = _LINEAR.astype(np.float32)


class FlashMeter:
    def __init__(self, video: Video) -> None:
        self.luminance = FlashCount(video, _LUMINANCE_SWING)
        self.red = FlashCount(video, _RED_SWING)

    def per_s(self) -> Levels:
        """Of whichever kind there are more of."""
        most: Levels = np.maximum(self.luminance.per_s, self.red.per_s)
        return most

    def add(self, thumbnail: Thumbnail) -> None:
        red, green, blue = _LINEAR_32.take(thumbnail.cells.reshape(-1, 3).T)
        luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue
        self.luminance.add(thumbnail.number, luminance, luminance < _DARKER_BELOW)
        is_saturated = (red > 0) & (red >= _RED_SHARE * (red + green + blue))
        self.red.add(thumbnail.number, np.maximum(red - green - blue, 0), is_saturated)


class _Swings:
    """Finds where values have moved by `swing` against their last such move.

    The move counts only if one of its two ends `qualifies`.
    """

    def __init__(self, swing: float, values: Levels, qualifies: Flags) -> None:
        self._swing = swing
        self._direction = np.zeros(len(values), np.int8)
        self._low, self._high = values.copy(), values.copy()
        self._low_qualifies, self._high_qualifies = qualifies.copy(), qualifies.copy()

    def step(self, values: Levels, qualifies: Flags) -> tuple[Flags, Flags]:
        """Which values rose, and which fell."""
        rose = (values - self._low >= self._swing) & (self._direction != 1)
        rose &= qualifies | self._low_qualifies
        fell = (self._high - values >= self._swing) & (self._direction != -1)
        fell &= qualifies | self._high_qualifies
        self._direction[rose], self._direction[fell] = 1, -1
        is_lowest, is_highest = fell | (values < self._low), rose | (values > self._high)
        np.copyto(self._low, values, where=is_lowest)
        np.copyto(self._low_qualifies, qualifies, where=is_lowest)
        np.copyto(self._high, values, where=is_highest)
        np.copyto(self._high_qualifies, qualifies, where=is_highest)
        return rose, fell


@dataclass
class _Transitions:
    """Of one frame. They are `broad` if, with them, a quarter of the cells moved together."""

    frame: int
    cells: Flags
    is_broad: bool


class FlashCount:
    """`per_s` gives the flashes in the second up to each frame, and `since` where they began."""

    def __init__(self, video: Video, swing: float) -> None:
        self.per_s = np.zeros(video.frame_count, np.float32)
        self.since = np.arange(video.frame_count, dtype=np.int32)
        self._times_s, self._swing = video.times_s, swing
        self._window: deque[_Transitions] = deque()
        self._lately: deque[tuple[int, int]] = deque(maxlen=max(1, round(_AT_ONCE_S * video.fps)))
        self._last_wide: _Transitions | None = None

    def add(self, frame: int, values: Levels, qualifies: Flags) -> None:
        if frame == 0:
            self._quarter = math.ceil(_AREA * len(values))
            self._counts = np.zeros(len(values), np.int16)
            self._swings = _Swings(self._swing, values, qualifies)
            self._net_risen, self._always = np.zeros(1, np.float32), np.ones(1, bool)
            self._net_swings = _Swings(self._quarter, self._net_risen, self._always)
        rose, fell = self._swings.step(values, qualifies)
        self._lately.append((int(np.count_nonzero(rose)), int(np.count_nonzero(fell))))
        if any(self._lately[-1]):
            self._window.append(_Transitions(frame, rose | fell, self._is_broad()))
            self._counts += self._window[-1].cells
            if sum(self._lately[-1]) >= self._quarter:
                self._note_turn_taking(self._window[-1])
        second_ago_s = self._times_s[frame] - _SECOND_S
        while self._window and self._times_s[self._window[0].frame] <= second_ago_s:
            self._counts -= self._window.popleft().cells
        if broad := [one.frame for one in self._window if one.is_broad]:
            by_a_quarter = int(np.partition(self._counts, -self._quarter)[-self._quarter])
            self.per_s[frame], self.since[frame] = min(by_a_quarter, len(broad)) / 2, broad[0]

    def _note_turn_taking(self, wide: _Transitions) -> None:
        """Two lamps that take turns change the same cells each time, which a pan does not."""
        before, self._last_wide = self._last_wide, wide
        if before is None:
            return
        shared = np.count_nonzero(wide.cells & before.cells)
        if shared >= _SAME_CELLS * np.count_nonzero(wide.cells | before.cells):
            wide.is_broad = before.is_broad = True

    def _is_broad(self) -> bool:
        """All at once, or one after another as a smooth flicker reaches darker cells."""
        risen, fallen = self._lately[-1]
        self._net_risen += risen - fallen
        has_swung = any(side[0] for side in self._net_swings.step(self._net_risen, self._always))
        return has_swung or max(map(sum, zip(*self._lately, strict=True))) >= self._quarter
