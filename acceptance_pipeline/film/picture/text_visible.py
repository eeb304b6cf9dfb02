"""Judges whether masks or the container's edge hide any text once it has settled."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed, worst
from acceptance_pipeline.contract.quantities import counted, listed, number, quantity
from acceptance_pipeline.film.basis import rests_on, running_check
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.faults import on_frame
from acceptance_pipeline.film.figures import FAULT, INK, WIDTH_PX, attach_image
from acceptance_pipeline.film.parameters import TextVisibleParameters
from acceptance_pipeline.film.picture.footage import FramesNeed, footage_of
from acceptance_pipeline.film.picture.frames import difference
from acceptance_pipeline.film.picture.stills import Still, read_still, require_likeness
from acceptance_pipeline.film.timeline import format_shown, frame_of, text_moments, timeline_of

_MARGIN_PX = 40
_GUTTER_PX = 12
_LABEL_PX = 26
_TALLEST_PANEL_PX = 400


@dataclass(frozen=True)
class _Hidden:
    """What a still without masks shows, and the film does not."""

    shown: Still
    whole: Still
    where: NDArray[np.bool_]
    at_s: float

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.where))

    def finding(self) -> str:
        left, top, right, bottom = self.bounds()
        return (
            f"{self.whole.name} shows {counted(self.count, 'pixel')} that the film hides, "
            f"within x {left} to {right} and y {top} to {bottom}."
        )

    def bounds(self) -> tuple[int, int, int, int]:
        return Image.fromarray(self.where).getbbox() or (0, 0, 0, 0)


def needs(context: CheckContext, parameters: TextVisibleParameters) -> list[FramesNeed]:
    video = film_of(context, parameters).picture()
    moments = text_moments(timeline_of(context, parameters))
    numbers = [video.nearest_frame(moment.time_s) for moment in moments]
    return [FramesNeed(video.source.name, video.size, numbers)]


@rests_on("supplied")
def check_text_visible(context: CheckContext, parameters: TextVisibleParameters) -> Outcome:
    video = film_of(context, parameters).picture()
    timeline = timeline_of(context, parameters)
    moments = text_moments(timeline)
    if parameters.format is not None:
        format_shown(timeline, parameters.format, video)
    frames = footage_of(context, video).frames(video.size)

    most_hidden: _Hidden | None = None
    outcomes, faults = [], []
    for moment in moments:
        try:
            frame = frame_of(moment, video)
            shown = read_still(context, f"{parameters.stills}/masks_on", frame, video)
            require_likeness(shown, frames[frame], video)
            for folder, levels in (("masks_off", 0), ("clip_off", parameters.clip_levels)):
                whole = read_still(context, f"{parameters.stills}/{folder}", frame, video)
                where = difference(shown.rgba, whole.rgba).max(axis=2) > levels
                hidden = _Hidden(shown, whole, where, float(video.times_s[frame]))
                if hidden.count:
                    faults.append(on_frame(_fault(hidden, moment.name, folder), video))
                if hidden.count > (most_hidden.count if most_hidden else 0):
                    most_hidden = hidden
        except MissingEvidenceError as error:
            outcomes.append(error.outcome())
    assessed = len(moments) - len(outcomes)
    times = listed([number(moment.time_s, 4) for moment in moments])
    if most_hidden:
        outcomes.append(_failure(context, most_hidden))
    else:
        reason = f"No mask or clip hides anything at {times} s."
        outcomes.append(passed(reason, measure=Measure(0, 0, "pixels")))
    return replace(
        worst(outcomes),
        subjects=assessed,
        faults=tuple(sorted(faults, key=lambda fault: -(fault.observed or 0))),
        assumptions=video.assumptions,
        proves=f"In supplied stills at {times} s, turning off masks and clipping reveals no more.",
        does_not_prove=running_check(context).does_not_prove + timeline.caveat("the times"),
    )


def _fault(hidden: _Hidden, scene: str, folder: str) -> Fault:
    left, top, right, bottom = hidden.bounds()
    edge = "mask" if folder == "masks_off" else "mask or container"
    return Fault(
        scene or hidden.whole.name,
        hidden.finding(),
        f"Widen the {edge} to take in x {left} to {right} and y {top} to {bottom}, or move the "
        "text inside it.",
        observed=hidden.count,
        limit=0,
        unit="pixels",
        at_s=hidden.at_s,
    )


def _failure(context: CheckContext, hidden: _Hidden) -> Outcome:
    left, top, right, bottom = hidden.bounds()
    caption = f"What is clipped at {quantity(hidden.at_s, 's', 4)}, from {hidden.whole.name}."
    return failed(
        "text_clipped",
        hidden.finding(),
        measure=Measure(hidden.count, 0, "pixels", at_s=hidden.at_s, subject=hidden.whole.name),
        observations={"region_px": [left, top, right - left, bottom - top]},
        images=(attach_image(context, _close_up(hidden), caption),),
    )


def _close_up(hidden: _Hidden) -> Image.Image:
    left, top, right, bottom = hidden.bounds()
    rows, columns = hidden.where.shape
    margin = max(_MARGIN_PX, min(rows, columns) // 8)
    area = (
        max(0, left - 2 * margin),
        max(0, top - margin),
        min(columns, right + 2 * margin),
        min(rows, bottom + margin),
    )
    marked = Image.fromarray(hidden.shown.rgb)
    marked.paste(FAULT, mask=Image.fromarray(hidden.where))
    panels = {
        "As delivered": Image.fromarray(hidden.shown.rgb),
        "With nothing hidden": Image.fromarray(hidden.whole.rgb),
        "Hidden pixels, in red": marked,
    }
    across_px = (WIDTH_PX - _GUTTER_PX) // len(panels)
    width, height = area[2] - area[0], area[3] - area[1]
    scale = min((across_px - _GUTTER_PX) / width, _TALLEST_PANEL_PX / height)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    figure = Image.new("RGB", (WIDTH_PX, size[1] + _LABEL_PX + _GUTTER_PX), "white")
    pen, font = ImageDraw.Draw(figure), ImageFont.load_default(14)
    for index, (label, panel) in enumerate(panels.items()):
        x = _GUTTER_PX + index * across_px
        pen.text((x, 5), label, fill=INK, font=font)
        figure.paste(panel.resize(size, Image.Resampling.BOX, area), (x, _LABEL_PX))
        pen.rectangle((x - 1, _LABEL_PX - 1, x + size[0], _LABEL_PX + size[1]), outline=INK)
    return figure
