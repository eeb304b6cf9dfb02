"""The small copy of each frame, in which the whole picture is measured and faults are shown."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from acceptance_pipeline.film.decoder import Stream, Tap
from acceptance_pipeline.film.picture.frames import Pixels, Spool, frames_tap, in_colour
from acceptance_pipeline.film.streams import Size, Video

_LONG_PX, _SHORT_PX = 192, 108
_CELL_PX = 3
_FEWEST_ROWS_AVERAGED = 4
# Pillow is given several frames as one tall picture, since each call costs more than its pixels.
_FRAMES_A_PAGE = 16


@dataclass(frozen=True)
class Thumbnail:
    """`cells` are in colour, and coarser still, so that grain is averaged out of them."""

    number: int
    rgb: Pixels
    grey: Pixels
    cells: Pixels


class Album:
    """Every thumbnail, at a few kilobytes of disk each: which are at fault is known only later."""

    def __init__(self, video: Video) -> None:
        self._size, self._pages = _size_of(video), Spool()

    def add(self, first: int, page: Image.Image) -> None:
        buffer = io.BytesIO()
        page.save(buffer, "JPEG", quality=85)
        self._pages.add(first, buffer.getvalue())

    def __getitem__(self, number: int) -> Image.Image:
        (width, height), place = self._size, number % _FRAMES_A_PAGE
        page = Image.open(io.BytesIO(self._pages[number - place]))
        # The outermost rows have taken on a little of the next frame's colour.
        return page.crop((0, place * height + 1, width, (place + 1) * height - 1))


def pixels_averaged(video: Video) -> float:
    """How many of the film's go into one of a thumbnail's."""
    return math.prod(video.decoded_size) / math.prod(_size_of(video)) / 2.0 ** _halvings(video)


def thumbnails_tap(
    video: Video, album: Album, takers: Sequence[Callable[[Thumbnail], None]]
) -> Tap:
    width, height = size = _size_of(video)
    waiting: list[Pixels] = []

    def filters(stream: Stream) -> Stream:
        for _ in range(_halvings(video)):
            stream = stream.filter("field", "top")
        return in_colour(size)(stream)

    def take(number: int, rgb: Pixels) -> None:
        waiting.append(rgb)
        if len(waiting) < _FRAMES_A_PAGE and number < video.frame_count - 1:
            return
        first, page = number + 1 - len(waiting), Image.fromarray(np.concatenate(waiting))
        album.add(first, page)
        greys = np.asarray(page.convert("L")).reshape(-1, height, width)
        cells = np.asarray(page.reduce(_CELL_PX)).reshape(len(waiting), -1, width // _CELL_PX, 3)
        for thumbnail in map(Thumbnail, range(first, number + 1), waiting, greys, cells):
            for taker in takers:
                taker(thumbnail)
        waiting.clear()

    return frames_tap(range(video.frame_count), filters, (height, width, 3), take)


def _size_of(video: Video) -> Size:
    return (_LONG_PX, _SHORT_PX) if video.size[0] >= video.size[1] else (_SHORT_PX, _LONG_PX)


def _halvings(video: Video) -> int:
    """Scaling costs half as much as decoding. Leaving out every other row first costs nothing."""
    rows = video.decoded_size[1] / _size_of(video)[1]
    return max(0, math.floor(math.log2(rows / _FEWEST_ROWS_AVERAGED)))
