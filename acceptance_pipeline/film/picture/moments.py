"""Which of a film's frames the contact sheet shows, and which the supplied stills stand for."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator, Field

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.parameters import NonNegative, Positive
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.film.figures import WIDTH_PX
from acceptance_pipeline.film.parameters import TimelineParameters
from acceptance_pipeline.film.side_files import Section, SideFile
from acceptance_pipeline.film.streams import Video
from acceptance_pipeline.film.timeline import Moment, Tempo, timeline_of

GUTTER_PX = 8
_MOST_TILES = 96
_TILES_WITHOUT_TEMPO = 12
_TALLEST_TILE_PX = 240


def _colour(text: str) -> str:
    digits = text.removeprefix("#")
    if len(digits) not in (3, 6) or not set(digits.lower()) <= set("0123456789abcdef"):
        raise ValueError(f"{text!r:.40} is not a colour such as #1a2b3c")
    return f"#{digits}"


Colour = Annotated[str, AfterValidator(_colour)]


class State(Section):
    t: NonNegative
    name: str
    w: Positive
    h: Positive
    r: NonNegative
    fill: Colour


class Centre(Section):
    cx: float
    cy: float


class Morph(Section):
    states: list[State] = Field(min_length=1)
    container: Centre
    ground: Colour


@dataclass(frozen=True)
class SheetPlan:
    frames: tuple[int, ...]
    columns: int
    tile_size: tuple[int, int]
    spacing: str


def frame_of(moment: Moment, video: Video) -> int:
    if not 0 <= moment.time_s <= video.duration_s + 1e-6:
        raise MissingEvidenceError(
            "frame_absent",
            f"{video.source.name} lasts {quantity(video.duration_s, 's')}, so it has no frame "
            f"for {moment.name or 'the still'} at {quantity(moment.time_s, 's')}.",
        )
    return video.nearest_frame(moment.time_s)


def state_moments(timeline: SideFile, video: Video) -> list[Moment]:
    """Each state is looked at two frames before the next begins, or the film ends."""
    states = timeline.read(Morph).states
    for index, (earlier, later) in enumerate(pairwise(states), start=1):
        if later.t <= earlier.t:
            raise timeline.error(f"states[{index}].t must be later than the one before.")
    ends_s = [*(state.t for state in states[1:]), max(video.duration_s, states[-1].t)]
    return [
        Moment(state.name, max(state.t, end_s - 2 * video.frame_s))
        for state, end_s in zip(states, ends_s, strict=True)
    ]


def plan_sheet(context: CheckContext, parameters: TimelineParameters, video: Video) -> SheetPlan:
    tempo = _tempo(context, parameters)
    beats = 0 if tempo.bpm is None else int(video.duration_s * tempo.bpm / 60 + 1e-6)
    if tempo.bpm is None or not beats:
        count = min(_TILES_WITHOUT_TEMPO, video.frame_count)
        times_s = [(index + 0.5) * video.duration_s / count for index in range(count)]
        columns = 4 if video.size[0] >= video.size[1] else 6
        spacing = "evenly spaced, as there is no beat to follow"
    else:
        columns = min(round(tempo.beats_per_bar), 12)
        stride = math.ceil(beats / _MOST_TILES)
        times_s = [(beat + 0.5) * 60 / tempo.bpm for beat in range(0, beats, stride)]
        spacing = "one per beat" if stride == 1 else f"one for every {stride} beats"
    width, height = video.size
    scale = min(((WIDTH_PX - GUTTER_PX) // columns - GUTTER_PX) / width, _TALLEST_TILE_PX / height)
    tile_size = (max(2, round(width * scale)), max(2, round(height * scale)))
    frames = tuple(video.frame_showing(time_s) for time_s in times_s)
    return SheetPlan(frames, columns, tile_size, spacing)


def _tempo(context: CheckContext, parameters: TimelineParameters) -> Tempo:
    """A film with no timeline still gets a sheet, unless the contract names one."""
    name = parameters.timeline
    is_there = name in context.contract_files or name in context.admission.files
    if is_there or "timeline" in parameters.model_fields_set:
        return timeline_of(context, parameters).read(Tempo)
    return Tempo()
