"""Judges a film's size, rate and length, once every frame has decoded."""

from collections.abc import Iterator

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Outcome, judged
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.film.basis import rests_on, running_check
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.parameters import FormatParameters
from acceptance_pipeline.film.picture.footage import footage_of
from acceptance_pipeline.film.streams import Film, Video
from acceptance_pipeline.film.timeline import format_named, timeline_of

_FPS_TOLERANCE = 0.01
# Encoders pad sound by a few of their blocks.
_SOUND_PADDING_S = 0.25


@rests_on("measured")
def check_format(context: CheckContext, parameters: FormatParameters) -> Outcome:
    film = film_of(context, parameters)
    video = film.picture()
    footage_of(context, video)
    width, height = video.size
    asked = list(_unmet(film, parameters))
    caveat = ""
    if parameters.format is not None:
        timeline = timeline_of(context, parameters)
        named = format_named(timeline, parameters.format)
        caveat = timeline.caveat(f"the size of format {named.name}")
        if (named.width, named.height) != video.size:
            asked.append(f"the {named.width:g}×{named.height:g} of format {named.name}")
    rate = quantity(video.fps, "fps")
    found = (
        f"{film.name} is {width}×{height} at "
        f"{rate if video.is_constant_rate else f'a variable rate, {rate} on average'}, "
        f"and lasts {quantity(video.duration_s, 's')}{_sound_apart(film)}"
    )
    frames = counted(video.frame_count, "frame")
    ending = f"the contract asks for {' and '.join(asked)}" if asked else f"{frames} decoded"
    return judged(
        not asked,
        "format_differs",
        f"{found}; {ending}.",
        assumptions=video.assumptions,
        proves=_proved(video, parameters),
        does_not_prove=running_check(context).does_not_prove + caveat,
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


def _sound_apart(film: Film) -> str:
    """Words for sound that does not start and end with the picture."""
    duration_s = film.picture().duration_s
    start_s, end_s = film.sound_span_s() or (0, duration_s)
    if max(abs(start_s), abs(end_s - duration_s)) <= _SOUND_PADDING_S:
        return ""
    start, end = number(round(start_s, 1) + 0), quantity(round(end_s, 1), "s")
    return f", but its sound runs from {start} to {end}"


def _sound_beyond_picture_s(film: Film) -> float:
    """A player goes on for as long as either stream does."""
    start_s, end_s = film.sound_span_s() or (0, 0)
    return max(0, -start_s) + max(0, end_s - film.picture().duration_s)


def _unmet(film: Film, parameters: FormatParameters) -> Iterator[str]:
    video = film.picture()
    if parameters.width not in (None, video.size[0]):
        yield f"a width of {parameters.width} px"
    if parameters.height not in (None, video.size[1]):
        yield f"a height of {parameters.height} px"
    if parameters.fps is not None and abs(video.fps - parameters.fps) > _FPS_TOLERANCE + 1e-9:
        yield f"{number(parameters.fps)} fps"
    # At the rate asked for, so that a film of very few frames does not widen its own limit.
    frame_s = 1 / parameters.fps if parameters.fps else video.frame_s
    wanted_s = parameters.duration_s
    if wanted_s is None:
        return
    runs_on = _sound_beyond_picture_s(film) > _SOUND_PADDING_S
    if runs_on or abs(video.duration_s - wanted_s) > frame_s + 1e-6:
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
