"""Decodes a film's picture once, for all the checks that look at it.

Each check declares the frames that it needs, and they pass through filters of their own, so what
one check sees does not depend on the others.
"""

from collections.abc import Collection
from dataclasses import dataclass

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.film.decoder import Tap
from acceptance_pipeline.film.picture.cue_windows import CueWindow, WindowWatcher
from acceptance_pipeline.film.picture.frames import Spool, decode_picture, frames_tap, in_colour
from acceptance_pipeline.film.picture.series import FrameSeries
from acceptance_pipeline.film.streams import Floats, Video

Size = tuple[int, int]


@dataclass(frozen=True)
class FramesNeed:
    """These frames of a film, in colour, at this width and height."""

    film: str
    size: Size
    numbers: Collection[int]


@dataclass(frozen=True)
class WindowNeed:
    """How much one part of a film's picture changes, over a few frames."""

    film: str
    window: CueWindow


@dataclass(frozen=True)
class Footage:
    """`frames` holds the colour frames that were asked for, by their width and height."""

    series: FrameSeries
    cue_changes: dict[CueWindow, Floats]
    frames: dict[Size, Spool]


def footage_of(context: CheckContext, video: Video) -> Footage:
    return context.shared(("picture", video.source.name), lambda: _measure(context, video))


def _measure(context: CheckContext, video: Video) -> Footage:
    name = video.source.name
    numbers: dict[Size, set[int]] = {}
    for need in context.needs(FramesNeed):
        if need.film == name:
            numbers.setdefault(need.size, set()).update(need.numbers)
    windows = [need.window for need in context.needs(WindowNeed) if need.film == name]

    series = FrameSeries(video)
    watcher = WindowWatcher(video, windows)
    spools = {size: Spool((size[1], size[0], 3)) for size in numbers}
    taps: list[Tap] = [series.tap(), *watcher.taps()]
    for size, spool in spools.items():
        taps.append(frames_tap(numbers[size], in_colour(size), spool.shape, spool.add))
    decode_picture(video, taps)
    context.record(
        "film_frames",
        key=name,
        film=name,
        frame=list(range(video.frame_count)),
        time_s=video.times_s,
        mean_level=series.mean_level,
        change_levels=[None, *series.change_levels[1:].tolist()],
    )
    return Footage(series, watcher.changes, spools)
