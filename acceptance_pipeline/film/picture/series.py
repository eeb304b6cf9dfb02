"""How the whole picture changes from frame to frame, seen in small grey copies."""

import numpy as np

from acceptance_pipeline.film.decoder import Stream, Tap
from acceptance_pipeline.film.picture.frames import Pixels, difference, frames_tap
from acceptance_pipeline.film.streams import Video

_COLUMNS, _ROWS = 108, 192
_BLACK_LEVEL = 12
# Above the flicker that an encoder adds to a still picture at each keyframe.
_FROZEN_LEVELS = 3


class FrameSeries:
    """One value per frame, in grey levels from 0 to 255.

    `held_from` is the earliest frame that each frame still looks like, without a break.
    """

    def __init__(self, video: Video) -> None:
        count = video.frame_count
        self.mean_level = np.zeros(count)
        self.change_levels = np.zeros(count)
        self.is_black = np.zeros(count, bool)
        self.held_from = np.arange(count)
        self._first = self._last = self._held = np.zeros((_ROWS, _COLUMNS), np.uint8)

    @property
    def seam_levels(self) -> float:
        return _mean(difference(self._first, self._last))

    def tap(self) -> Tap:
        return frames_tap(range(len(self.mean_level)), _shrunk, (_ROWS, _COLUMNS), self._add)

    def _add(self, number: int, grey: Pixels) -> None:
        self.mean_level[number] = _mean(grey)
        self.is_black[number] = grey.max() <= _BLACK_LEVEL
        if number == 0:
            self._first = self._held = grey
        else:
            self.change_levels[number] = _mean(difference(grey, self._last))
            # Against the hold's first frame, so that a slow fade is not taken for a freeze.
            if difference(grey, self._held).max() <= _FROZEN_LEVELS:
                self.held_from[number] = self.held_from[number - 1]
            else:
                self._held = grey
        self._last = grey


def _shrunk(stream: Stream) -> Stream:
    return stream.filter("scale", _COLUMNS, _ROWS, flags="area", out_range="pc")


def _mean(grey: Pixels) -> float:
    return int(grey.sum(dtype=np.uint32)) / grey.size
