"""Judges a film's size, rate and length, once every frame has decoded."""

from collections.abc import Iterator

from acceptance_pipeline.contract.outcome import Outcome, judged
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.parameters import FormatParameters
from acceptance_pipeline.film.picture.viewing import view
from acceptance_pipeline.film.streams import Video
from acceptance_pipeline.film.timeline import format_named, timeline_of
from acceptance_pipeline.intake.context import CheckContext

_FPS_TOLERANCE = 0.01


@rests_on("measured")
def check_format(context: CheckContext, parameters: FormatParameters) -> Outcome:
    film = film_of(context, parameters)
    video = film.picture()
    view(context, video)
    width, height = video.size
    asked = list(_unmet(video, parameters))
    if parameters.format is not None:
        named = format_named(timeline_of(context, parameters), parameters.format)
        if (named.width, named.height) != video.size:
            asked.append(f"the {named.width:g}×{named.height:g} of format {named.name}")
    rate = quantity(video.fps, "fps")
    found = (
        f"{film.name} is {width}×{height} at "
        f"{rate if video.is_constant_rate else f'a variable rate, {rate} on average'}, "
        f"and lasts {quantity(video.duration_s, 's')}"
    )
    frames = counted(video.frame_count, "frame")
    ending = f"the contract asks for {' and '.join(asked)}" if asked else f"{frames} decoded"
    return judged(
        not asked,
        "format_differs",
        f"{found}; {ending}.",
        assumptions=video.assumptions,
        proves=_proved(video, parameters),
        observations={
            "width": width,
            "height": height,
            "fps": video.fps,
            "constant_rate": video.is_constant_rate,
            "duration_s": video.duration_s,
            "frames": video.frame_count,
            "codec": video.codec,
            "pixel_format": video.pixel_format,
            "has_sound": film.audio is not None,
        },
    )


def _unmet(video: Video, parameters: FormatParameters) -> Iterator[str]:
    if parameters.width not in (None, video.size[0]):
        yield f"a width of {parameters.width} px"
    if parameters.height not in (None, video.size[1]):
        yield f"a height of {parameters.height} px"
    if parameters.fps is not None and abs(video.fps - parameters.fps) > _FPS_TOLERANCE + 1e-9:
        yield f"{number(parameters.fps)} fps"
    # At the rate asked for, so that a film of very few frames does not widen its own limit.
    frame_s = 1 / parameters.fps if parameters.fps else video.frame_s
    wanted_s = parameters.duration_s
    if wanted_s is not None and abs(video.duration_s - wanted_s) > frame_s + 1e-6:
        yield f"a length of {quantity(wanted_s, 's')}"


def _proved(video: Video, parameters: FormatParameters) -> str:
    aspects = {
        "width": parameters.width or parameters.format,
        "height": parameters.height or parameters.format,
        "rate" if video.is_constant_rate else "average rate": parameters.fps,
        "length": parameters.duration_s,
    }
    asked = ", ".join(name for name, value in aspects.items() if value)
    ending = f"These are as asked: {asked}." if asked else "No size, rate or length was asked for."
    return f"Every video frame of {video.source.name} decodes. {ending}"
