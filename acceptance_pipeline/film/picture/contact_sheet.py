"""A sheet of the film's frames: one per beat, a bar to a row."""

import math

from PIL import Image, ImageDraw, ImageFont

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Outcome, reported
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.figures import EDGE, INK, attach_image
from acceptance_pipeline.film.parameters import TimelineParameters
from acceptance_pipeline.film.picture.footage import FramesNeed, footage_of
from acceptance_pipeline.film.picture.frames import ColourFrames
from acceptance_pipeline.film.picture.moments import GUTTER_PX, SheetPlan, plan_sheet

_LABEL_PX = 18


def needs(context: CheckContext, parameters: TimelineParameters) -> list[FramesNeed]:
    video = film_of(context, parameters).picture()
    plan = plan_sheet(context, parameters, video)
    return [FramesNeed(video.source.name, plan.tile_size, plan.frames)]


@rests_on("measured")
def report_contact_sheet(context: CheckContext, parameters: TimelineParameters) -> Outcome:
    film = film_of(context, parameters)
    video = film.picture()
    plan = plan_sheet(context, parameters, video)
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


def _sheet(plan: SheetPlan, tiles: ColourFrames, times_s: list[float]) -> Image.Image:
    width, height = plan.tile_size
    across_px, down_px = width + GUTTER_PX, height + _LABEL_PX + GUTTER_PX
    rows = math.ceil(len(plan.frames) / plan.columns)
    size = (plan.columns * across_px + GUTTER_PX, rows * down_px + GUTTER_PX)
    sheet = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for index, (number, time_s) in enumerate(zip(plan.frames, times_s, strict=True)):
        row, column = divmod(index, plan.columns)
        left, top = GUTTER_PX + column * across_px, GUTTER_PX + row * down_px
        pen.rectangle((left - 1, top - 1, left + width, top + height), outline=EDGE)
        sheet.paste(Image.fromarray(tiles[number]), (left, top))
        pen.text((left, top + height + 3), f"{time_s:.2f} s", fill=INK, font=font)
    # As a palette image the file is a quarter of the size. This method keeps white white.
    return sheet.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
