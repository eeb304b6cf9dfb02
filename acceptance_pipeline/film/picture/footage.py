"""Decodes a film's picture once, for all the checks that look at it.

Each check declares the frames that it needs, and they pass through filters of their own, so what
one check sees does not depend on the others.
"""

from collections.abc import Collection
from dataclasses import dataclass

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.film.faults import summary
from acceptance_pipeline.film.image_sequence import SequenceFeed
from acceptance_pipeline.film.picture.cue_windows import CueWindow
from acceptance_pipeline.film.picture.flash_meter import FlashMeter
from acceptance_pipeline.film.picture.frames import (
    ColourFrames,
    decode_picture,
    frames_tap,
    in_colour,
)
from acceptance_pipeline.film.picture.onsets import Happenings, WindowWatcher
from acceptance_pipeline.film.picture.series import FrameSeries
from acceptance_pipeline.film.picture.thumbnails import Album, thumbnails_tap
from acceptance_pipeline.film.streams import Size, Video


@dataclass(frozen=True)
class FramesNeed:
    """These frames of a film, at this width and height, turned into RGB by this colour matrix."""

    film: str
    size: Size
    numbers: Collection[int]
    matrix: str = "auto"


@dataclass(frozen=True)
class WindowNeed:
    """When one part of a film's picture starts to change, within a few frames."""

    film: str
    window: CueWindow


@dataclass(frozen=True)
class FlashesNeed:
    film: str


@dataclass(frozen=True)
class DistinctChangesNeed:
    film: str


@dataclass(frozen=True)
class Footage:
    """What no check asked for is left empty. `broken_frames` are those of a sequence."""

    series: FrameSeries
    album: Album
    flashes: FlashMeter
    happenings: dict[CueWindow, Happenings]
    colour_frames: dict[tuple[Size, str], ColourFrames]
    broken_frames: tuple[Fault, ...]

    def frames(self, size: Size, matrix: str = "auto") -> ColourFrames:
        return self.colour_frames[size, matrix]


def footage_of(context: CheckContext, video: Video) -> Footage:
    """Refuses a film that is not whole."""
    footage = footage_as_it_is(context, video)
    if footage.broken_frames:
        raise DefectError("frames_broken", summary(footage.broken_frames), footage.broken_frames)
    return footage


def footage_as_it_is(context: CheckContext, video: Video) -> Footage:
    return context.shared(("picture", video.source.name), lambda: _measure(context, video))


def _measure(context: CheckContext, video: Video) -> Footage:
    name = video.source.name
    numbers: dict[tuple[Size, str], set[int]] = {}
    for need in context.needs(FramesNeed):
        if need.film == name and need.numbers:
            numbers.setdefault((need.size, need.matrix), set()).update(need.numbers)
    windows = [need.window for need in context.needs(WindowNeed) if need.film == name]

    series = FrameSeries(video, DistinctChangesNeed(name) in context.needs(DistinctChangesNeed))
    album, flashes, watcher = Album(video), FlashMeter(video), WindowWatcher(video, windows)
    takers = [series.add]
    if FlashesNeed(name) in context.needs(FlashesNeed):
        takers.append(flashes.add)
    taps = [thumbnails_tap(video, album, takers), *watcher.taps()]
    colour_frames = {(size, matrix): ColourFrames(size) for size, matrix in numbers}
    for key, frames in colour_frames.items():
        taps.append(frames_tap(numbers[key], in_colour(*key), frames.shape, frames.add))
    feed = SequenceFeed(video, context.limits) if video.sequence else None
    decode_picture(video, taps, feed)
    context.record(
        "film_frames",
        key=name,
        film=name,
        frame=list(video.sequence.files if video.sequence else range(video.frame_count)),
        time_s=video.times_s,
        mean_level=series.mean_level,
        change_levels=[None, *series.change_levels[1:].tolist()],
    )
    broken = tuple(feed.faults) if feed else ()
    return Footage(series, album, flashes, watcher.happenings, colour_frames, broken)
