"""A sheet of the film's frames: one per beat, a bar to a row."""

import math
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Outcome, reported
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.figures import EDGE, INK, WIDTH_PX, attach_image
from acceptance_pipeline.film.parameters import TimelineParameters
from acceptance_pipeline.film.picture.footage import FramesNeed, footage_of
from acceptance_pipeline.film.picture.frames import ColourFrames
from acceptance_pipeline.film.streams import Video
from acceptance_pipeline.film.timeline import Tempo, timeline_of

_LABEL_PX = 18
_GUTTER_PX = 8
_MOST_TILES = 96
_TILES_WITHOUT_TEMPO = 12
_TALLEST_TILE_PX = 240


@dataclass(frozen=True)
class _SheetPlan:
    frames: tuple[int, ...]
    columns: int
    tile_size: tuple[int, int]
    spacing: str


def needs(context: CheckContext, parameters: TimelineParameters) -> list[FramesNeed]:
    video = film_of(context, parameters).picture()
    plan = _plan_sheet(context, parameters, video)
    return [FramesNeed(video.source.name, plan.tile_size, plan.frames)]


@rests_on("measured")
def report_contact_sheet(context: CheckContext, parameters: TimelineParameters) -> Outcome:
    film = film_of(context, parameters)
    video = film.picture()
    plan = _plan_sheet(context, parameters, video)
    times_s = [round(float(video.times_s[number]), 6) for number in plan.frames]
    sheet = _sheet(plan, footage_of(context, video).frames(plan.tile_size), times_s)
    shown = f"{counted(len(plan.frames), 'frame')} of {film.name}, {plan.spacing}."
    return reported(
        f"The sheet shows {shown}",
        subjects=len(plan.frames),
        assumptions=video.assumptions,
        observations={"times_s": times_s},
        images=(attach_image(context, sheet, shown),),
    )


def _plan_sheet(context: CheckContext, parameters: TimelineParameters, video: Video) -> _SheetPlan:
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
    scale = min(
        ((WIDTH_PX - _GUTTER_PX) // columns - _GUTTER_PX) / width, _TALLEST_TILE_PX / height
    )
    tile_size = (max(2, round(width * scale)), max(2, round(height * scale)))
    frames = tuple(video.frame_showing(time_s) for time_s in times_s)
    return _SheetPlan(frames, columns, tile_size, spacing)


def _tempo(context: CheckContext, parameters: TimelineParameters) -> Tempo:
    """A film with no timeline still gets a sheet, unless the contract names one."""
    name = parameters.timeline
    is_there = name in context.contract_files or name in context.admission.files
    if is_there or "timeline" in parameters.model_fields_set:
        return timeline_of(context, parameters).read(Tempo)
    return Tempo()


def _sheet(plan: _SheetPlan, tiles: ColourFrames, times_s: list[float]) -> Image.Image:
    width, height = plan.tile_size
    across_px, down_px = width + _GUTTER_PX, height + _LABEL_PX + _GUTTER_PX
    rows = math.ceil(len(plan.frames) / plan.columns)
    size = (plan.columns * across_px + _GUTTER_PX, rows * down_px + _GUTTER_PX)
    sheet = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for index, (number, time_s) in enumerate(zip(plan.frames, times_s, strict=True)):
        row, column = divmod(index, plan.columns)
        left, top = _GUTTER_PX + column * across_px, _GUTTER_PX + row * down_px
        pen.rectangle((left - 1, top - 1, left + width, top + height), outline=EDGE)
        sheet.paste(Image.fromarray(tiles[number]), (left, top))
        pen.text((left, top + height + 3), f"{time_s:.2f} s", fill=INK, font=font)
    # As a palette image the file is a quarter of the size. This method keeps white white.
    return sheet.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
