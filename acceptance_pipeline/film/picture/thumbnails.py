"""The small copy of each frame, in which the whole picture is measured and faults are shown."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from acceptance_pipeline.film.decoder import Tap
from acceptance_pipeline.film.picture.frames import Pixels, Spool, frames_tap, in_colour
from acceptance_pipeline.film.streams import Size, Video

_LONG_PX, _SHORT_PX = 192, 108
_CELL_PX = 3


@dataclass(frozen=True)
class Thumbnail:
    """`cells` are in colour, and coarser still, so that grain is averaged out of them."""

    number: int
    image: Image.Image
    rgb: Pixels
    grey: Pixels
    cells: Pixels


def thumbnail_size(video: Video) -> Size:
    return (_LONG_PX, _SHORT_PX) if video.size[0] >= video.size[1] else (_SHORT_PX, _LONG_PX)


def thumbnails_tap(video: Video, takers: Sequence[Callable[[Thumbnail], None]]) -> Tap:
    def take(number: int, rgb: Pixels) -> None:
        image = Image.fromarray(rgb)
        grey, cells = np.asarray(image.convert("L")), np.asarray(image.reduce(_CELL_PX))
        thumbnail = Thumbnail(number, image, rgb, grey, cells)
        for taker in takers:
            taker(thumbnail)

    width, height = size = thumbnail_size(video)
    return frames_tap(range(video.frame_count), in_colour(size), (height, width, 3), take)


class Album:
    """Every thumbnail, at a few kilobytes of disk each: which are at fault is known only later."""

    def __init__(self) -> None:
        self._spool = Spool()

    def add(self, thumbnail: Thumbnail) -> None:
        buffer = io.BytesIO()
        thumbnail.image.save(buffer, "JPEG", quality=85)
        self._spool.add(thumbnail.number, buffer.getvalue())

    def __getitem__(self, number: int) -> Image.Image:
        return Image.open(io.BytesIO(self._spool[number]))
