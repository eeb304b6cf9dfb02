"""Taps that hand chosen frames of a decode to Python, one at a time."""

import math
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.contract.errors import DefectError
from acceptance_pipeline.film.decoder import Stream, Tap, decode, every_frame_once
from acceptance_pipeline.film.streams import Video

Pixels = NDArray[np.uint8]
Filters = Callable[[Stream], Stream]

# The whole filter graph is one argument, and Linux allows an argument 128 KiB.
_MOST_RUNS = 96


def frames_tap(
    numbers: Iterable[int],
    filters: Filters,
    shape: tuple[int, ...],
    take: Callable[[int, Pixels], None],
) -> Tap:
    """`filters` must give frames of `shape`: grey (rows, columns), or RGB (rows, columns, 3)."""
    wanted = set(numbers)
    runs = _runs(sorted(wanted))

    def read(pipe: IO[bytes]) -> None:
        size = math.prod(shape)
        for number in (number for run in runs for number in run):
            content = pipe.read(size)
            if len(content) < size:
                return
            if number in wanted:
                take(number, np.frombuffer(content, np.uint8).reshape(shape))

    return Tap(
        lambda stream: renumbered(filters(stream.filter("select", _selection(runs)))),
        {"f": "rawvideo", "pix_fmt": "gray" if len(shape) == 2 else "rgb24", **every_frame_once()},
        read,
    )


def renumbered(stream: Stream) -> Stream:
    """An output would refuse two frames of a variable rate that round to the same time."""
    return stream.filter("setpts", "N*100/TB")


def in_colour(size: tuple[int, int]) -> Filters:
    flags = "area+accurate_rnd+full_chroma_int"
    return lambda stream: stream.filter("scale", *size, flags=flags).filter("format", "rgb24")


def decode_picture(video: Video, taps: Sequence[Tap]) -> None:
    """Run the taps, and refuse a film unless each of its frames decodes, at one size."""
    decoded, first_frames = _Tally("1"), _Tally("eq(n,0)")
    is_clean = decode(video.source, "split", [*taps, decoded.tap(), first_frames.tap()])
    name = video.source.name
    # ffmpeg counts frames from 0 again whenever their size or pixel format changes.
    if first_frames.count > 1:
        reason = f"{name} changes its frame size or pixel format part of the way through."
        raise DefectError("film_changes_format", reason)
    if not is_clean or decoded.count != video.frame_count:
        reason = f"{name} is damaged: its {video.frame_count:,} video frames do not all decode."
        raise DefectError("film_damaged", reason)


class _Tally:
    """Counts the frames that an expression selects."""

    def __init__(self, selection: str) -> None:
        self.count = 0
        self._selection = selection

    def tap(self) -> Tap:
        options = {"f": "rawvideo", "pix_fmt": "gray", "flush_packets": 0, **every_frame_once()}
        return Tap(self._filters, options, self._read)

    def _filters(self, stream: Stream) -> Stream:
        corner = stream.filter("select", self._selection).filter("crop", 2, 2, 0, 0, exact=1)
        return renumbered(corner.filter("scale", 2, 2))

    def _read(self, pipe: IO[bytes]) -> None:
        self.count = len(pipe.read()) // 4


class Spool:
    """Frames of one shape, kept on disk so that memory does not grow with the film."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._offsets: dict[int, int] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, number: int, pixels: Pixels) -> None:
        self._offsets[number] = self._file.seek(0, 2)
        self._file.write(pixels.tobytes())

    def __getitem__(self, number: int) -> Pixels:
        self._file.seek(self._offsets[number])
        return np.frombuffer(self._file.read(math.prod(self.shape)), np.uint8).reshape(self.shape)


def difference(first: Pixels, second: Pixels) -> Pixels:
    """Absolute, without leaving eight bits."""
    result: Pixels = np.maximum(first, second) - np.minimum(first, second)
    return result


def _runs(numbers: Sequence[int]) -> list[range]:
    """Runs that cover the rising numbers. If there are too many, the shortest gaps are bridged."""
    steps = np.diff(numbers)
    widest = np.argsort(-steps, kind="stable")[: _MOST_RUNS - 1]
    breaks = sorted(int(index) for index in widest if steps[index] > 1)
    firsts = [numbers[0], *(numbers[index + 1] for index in breaks)]
    lasts = [*(numbers[index] for index in breaks), numbers[-1]]
    return [range(first, last + 1) for first, last in zip(firsts, lasts, strict=True)]


def _selection(runs: Sequence[range]) -> str:
    """A balanced tree, since ffmpeg limits the depth of an expression."""
    if len(runs) == 1:
        return f"between(n,{runs[0][0]},{runs[0][-1]})"
    half = len(runs) // 2
    return f"if(lt(n,{runs[half][0]}),{_selection(runs[:half])},{_selection(runs[half:])})"
