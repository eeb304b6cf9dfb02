"""The frames and the part of the picture in which each cue is looked for."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import RootModel

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.parameters import NonNegative
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.film.parameters import CueSyncParameters
from acceptance_pipeline.film.side_files import SideFile, agreed_file
from acceptance_pipeline.film.streams import Video
from acceptance_pipeline.film.timeline import Cue, PictureFormat, cues_of, format_shown, timeline_of

_PADDING_PX = 16
_LEAST_PADDING_PX = 4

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
    """`searched` are the frames in which a change may start."""

    region: Region
    searched: range


@dataclass(frozen=True)
class CuePlan:
    """A cue has no window if it comes after the last frame."""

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
        if cue.time_s >= video.duration_s:
            windows.append((cue, None))
            continue
        if cue.name not in boxes:
            raise MissingEvidenceError(
                "box_absent",
                f"{file.name} has no box for cue {cue.name}; null stands for the whole frame."
                + suggestion(cue.name, set(boxes) - {other.name for other in cues}),
            )
        searched = range(max(1, due - reach - 1), min(video.frame_count, due + reach + 5))
        region = _region(cue.name, boxes[cue.name], drawn_in, video, file)
        windows.append((cue, CueWindow(region, searched)))
    return CuePlan(timeline, file, windows)


def _boxes_in(file: SideFile) -> dict[str, _Box | None]:
    if not isinstance(file.data, dict):
        raise file.error("it must map each cue's name to [x, y, width, height] or null.")
    entries = {name: box for name, box in file.data.items() if name != "_probe"}
    return SideFile(file.name, entries, file.error_type).read(_Boxes).root


def _region(
    name: str, box: _Box | None, drawn_in: PictureFormat, video: Video, file: SideFile
) -> Region:
    width, height = video.decoded_size
    if box is None:
        return Region(0, 0, width, height)
    x, y, box_width, box_height = box
    if not (-box_width <= x < drawn_in.width and -box_height <= y < drawn_in.height):
        raise file.error_type(
            "box_outside_frame",
            f"{file.name}: the box of cue {name} lies outside the {drawn_in.width:g}×"
            f"{drawn_in.height:g} frame. If it is in another size's pixels, give that `width` and "
            "`height` in the timeline.",
        )
    scale = np.array([width / drawn_in.width, height / drawn_in.height])
    padding = np.maximum(_PADDING_PX * scale, _LEAST_PADDING_PX)
    near, far = scale * (x, y) - padding, scale * (x + box_width, y + box_height) + padding
    return Region(*(round(edge) for edge in np.clip([*near, *far], 0, [width, height] * 2)))
