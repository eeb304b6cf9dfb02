"""Taps that hand chosen frames of a decode to Python, one at a time."""

import math
import tempfile
import weakref
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.film.decoder import Feed, Stream, Tap, decode, every_frame_once
from acceptance_pipeline.film.faults import broken_file
from acceptance_pipeline.film.streams import Size, Video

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


def in_colour(size: Size, matrix: str = "auto") -> Filters:
    """By default the colour matrix is the one that the film is tagged with."""
    options = {"flags": "area+accurate_rnd+full_chroma_int", "in_color_matrix": matrix}
    return lambda stream: stream.filter("scale", *size, **options).filter("format", "rgb24")


def decode_picture(video: Video, taps: Sequence[Tap], feed: Feed | None) -> None:
    """Run the taps, and refuse a film unless each of its frames decodes, at one size."""
    # Exactly one frame is the last or later, if as many decode as the container lists.
    last_frames, first_frames = _Tally(f"gte(n,{video.frame_count - 1})"), _Tally("eq(n,0)")
    tallies = [last_frames.tap(), first_frames.tap()]
    is_clean = decode(video.source, "split", [*taps, *tallies], feed=feed)
    name = video.source.name
    # ffmpeg counts frames from 0 again whenever their size or pixel format changes.
    if first_frames.count > 1:
        reason = f"{name} changes its frame size or pixel format part of the way through."
        raise broken_file("film_changes_format", name, reason)
    if not is_clean or last_frames.count != 1:
        reason = f"{name} is damaged: its {video.frame_count:,} video frames do not all decode."
        raise broken_file("film_damaged", name, reason)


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
    """Bytes for each of some frames, kept on disk so that memory does not grow with the film."""

    def __init__(self) -> None:
        # Frames arrive in order. A dictionary would take ten times the memory.
        self._numbers, self._offsets = array("q"), array("q", [0])
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, number: int, content: bytes) -> None:
        self._file.write(content)
        self._numbers.append(number)
        self._offsets.append(self._offsets[-1] + len(content))

    def __getitem__(self, number: int) -> bytes:
        place = bisect_left(self._numbers, number)
        if self._numbers[place] != number:
            raise KeyError(number)
        self._file.seek(self._offsets[place])
        return self._file.read(self._offsets[place + 1] - self._offsets[place])


class ColourFrames:
    """Chosen frames in RGB, at one size."""

    def __init__(self, size: Size) -> None:
        self.shape = (size[1], size[0], 3)
        self._spool = Spool()

    def add(self, number: int, rgb: Pixels) -> None:
        self._spool.add(number, rgb.tobytes())

    def __getitem__(self, number: int) -> Pixels:
        return np.frombuffer(self._spool[number], np.uint8).reshape(self.shape)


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
