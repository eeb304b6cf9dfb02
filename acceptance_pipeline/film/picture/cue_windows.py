"""The frames and the part of the picture in which each cue is looked for."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import RootModel

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.parameters import NonNegative
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.film.decoder import Stream, Tap
from acceptance_pipeline.film.parameters import CueSyncParameters
from acceptance_pipeline.film.picture.frames import Pixels, difference, frames_tap
from acceptance_pipeline.film.side_files import SideFile, agreed_file
from acceptance_pipeline.film.streams import Floats, Video
from acceptance_pipeline.film.timeline import Cue, PictureFormat, cues_of, format_shown, timeline_of

_PADDING_PX = 16
_LEAST_SIDE_PX = 4
_SPLITS = 4  # at most 2⁴ crops leave ffmpeg, however many cues there are

_Box = Annotated[tuple[float, float, NonNegative, NonNegative], "x, y, width, height"]


class _Boxes(RootModel[dict[str, _Box | None]]):
    pass


class Region(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class CueWindow:
    """The first two frames only show how much the region was changing already."""

    region: Region
    frames: range


@dataclass(frozen=True)
class CuePlan:
    """A cue has no window if it is on the first frame, or after the last."""

    timeline: SideFile
    boxes: SideFile
    windows: list[tuple[Cue, CueWindow | None]]


def plan_cues(context: CheckContext, parameters: CueSyncParameters, video: Video) -> CuePlan:
    timeline = timeline_of(context, parameters)
    cues = cues_of(timeline, "picture")
    drawn_in = format_shown(timeline, parameters.format, video)
    file = agreed_file(context, parameters.boxes)
    boxes = _boxes_in(file)
    reach = max(1, math.ceil(parameters.max_frames))
    windows: list[tuple[Cue, CueWindow | None]] = []
    for cue in cues:
        due = video.first_frame_from(cue.time_s)
        if due == 0 or cue.time_s >= video.duration_s:
            windows.append((cue, None))
            continue
        if cue.name not in boxes:
            raise MissingEvidenceError(
                "box_absent",
                f"{file.name} has no box for cue {cue.name}; null stands for the whole frame."
                + suggestion(cue.name, set(boxes) - {other.name for other in cues}),
            )
        frames = range(max(0, due - reach - 3), min(video.frame_count, due + reach + 5))
        windows.append((cue, CueWindow(_region(boxes[cue.name], drawn_in, video), frames)))
    return CuePlan(timeline, file, windows)


def _boxes_in(file: SideFile) -> dict[str, _Box | None]:
    if not isinstance(file.data, dict):
        raise file.error("it must map each cue's name to [x, y, width, height] or null.")
    entries = {name: box for name, box in file.data.items() if name != "_probe"}
    return SideFile(file.name, entries, file.fault).read(_Boxes).root


def _region(box: _Box | None, drawn_in: PictureFormat, video: Video) -> Region:
    width, height = video.decoded_size
    whole = Region(0, 0, width, height)
    if box is None:
        return whole
    x, y, box_width, box_height = box
    edges = np.array([x, y, x + box_width, y + box_height]) + _PADDING_PX * np.array([-1, -1, 1, 1])
    scaled = edges * np.tile([width / drawn_in.width, height / drawn_in.height], 2)
    region = Region(*(round(edge) for edge in np.clip(scaled, 0, [width, height] * 2)))
    shorter_side = min(region.right - region.left, region.bottom - region.top)
    return region if shorter_side >= _LEAST_SIDE_PX else whole


class WindowWatcher:
    """Measures, in each window, every frame's mean change from the one before, in grey levels."""

    def __init__(self, video: Video, windows: Collection[CueWindow]) -> None:
        self.changes: dict[CueWindow, Floats] = {one: np.zeros(len(one.frames)) for one in windows}
        # Taking the luma plane as it is costs nothing, but leaves it between 16 and 235.
        self._has_luma = video.pixel_format.startswith("yuv")
        self._gain = 255 / 219 if self._has_luma and not video.is_full_range else 1.0

    def taps(self) -> list[Tap]:
        return [self._tap(group) for group in _neighbours(list(self.changes), _SPLITS)]

    def _tap(self, windows: Sequence[CueWindow]) -> Tap:
        edges = np.array([window.region for window in windows])
        left, top = (int(edge) for edge in edges[:, :2].min(axis=0))
        right, bottom = (int(edge) for edge in edges[:, 2:].max(axis=0))
        ending_at: dict[int, list[CueWindow]] = {}
        for window in windows:
            for number in window.frames[1:]:
                ending_at.setdefault(number, []).append(window)
        previous = np.zeros((0, 0), np.uint8)

        def filters(stream: Stream) -> Stream:
            cropped = stream.filter("crop", right - left, bottom - top, left, top, exact=1)
            if self._has_luma:
                luma = cropped.filter("extractplanes", "y")
                return luma.filter("scale", in_range="pc", out_range="pc", sws_dither="none")
            return cropped.filter("scale", out_range="pc")

        def take(number: int, grey: Pixels) -> None:
            nonlocal previous
            for window in ending_at.get(number, ()):
                region = window.region
                rows = slice(region.top - top, region.bottom - top)
                columns = slice(region.left - left, region.right - left)
                change = difference(grey[rows, columns], previous[rows, columns]).mean()
                self.changes[window][number - window.frames.start] = change * self._gain
            previous = grey

        numbers = (number for window in windows for number in window.frames)
        return frames_tap(numbers, filters, (bottom - top, right - left), take)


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
