"""Judges a film's size, rate, length and encoding, once every frame has decoded."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Outcome, Status, failed, judged, unknown
from acceptance_pipeline.contract.quantities import counted, listed, number, quantity
from acceptance_pipeline.film.basis import rests_on, running_check
from acceptance_pipeline.film.delivered import film_of, sequences_left_out, with_sound_beside
from acceptance_pipeline.film.faults import on_frame, summary
from acceptance_pipeline.film.file_layout import has_index_last
from acceptance_pipeline.film.parameters import FormatParameters, SoundParameters
from acceptance_pipeline.film.picture.fault_pictures import fault_pictures
from acceptance_pipeline.film.picture.footage import footage_as_it_is
from acceptance_pipeline.film.streams import Film, Video
from acceptance_pipeline.film.timeline import format_named, timeline_of

_FPS_TOLERANCE = 0.01
# Encoders pad sound by a few of their blocks.
_SOUND_PADDING_S = 0.25


@dataclass(frozen=True)
class _Unmet:
    """One thing that the contract asks for, and what the film has instead."""

    asked: str
    found: str
    fix: str
    observed: float | None = None
    limit: float | None = None
    unit: str | None = None
    at_s: float | None = None

    def fault(self, video: Video) -> Fault:
        name = video.source.name
        finding = f"{name} {self.found}; the contract asks for {self.asked}."
        fault = Fault(
            name, finding, self.fix, None, self.observed, self.limit, self.unit, self.at_s
        )
        return on_frame(fault, video)


@rests_on("measured")
def check_format(context: CheckContext, parameters: FormatParameters) -> Outcome:
    film = film_of(context, parameters)
    if parameters.max_length_gap_s is not None:
        film = with_sound_beside(context, film)
    video = film.picture()
    footage = footage_as_it_is(context, video)
    unmet = [*_sizes(video, parameters), *_lengths(film, parameters), *_encoding(video, parameters)]
    caveat = ""
    if parameters.format is not None:
        timeline = timeline_of(context, parameters)
        named = format_named(timeline, parameters.format)
        caveat = timeline.caveat(f"the size of format {named.name}")
        if (named.width, named.height) != video.size:
            size = f"{named.width:g}×{named.height:g}"
            found = f"is {video.size[0]}×{video.size[1]}"
            unmet.append(_Unmet(f"the {size} of format {named.name}", found, f"Render at {size}."))
    faults = (*footage.broken_frames, *(one.fault(video) for one in unmet))
    if footage.broken_frames:
        outcome = failed("frames_broken", summary(faults))
    else:
        asked = " and ".join(one.asked for one in unmet)
        decoded = f"{counted(video.frame_count, 'frame')} decoded"
        ending = f"the contract asks for {asked}" if unmet else decoded
        outcome = judged(not unmet, "format_differs", f"{_found(film, parameters)}; {ending}.")
    if outcome.status is Status.PASS and _silence_goes_unsaid(context, film, parameters):
        outcome = unknown("stream_absent", f"{film.name} has no sound to compare its length with.")
    return replace(
        outcome,
        assumptions=video.assumptions,
        proves=_proved(film, parameters),
        does_not_prove=running_check(context).does_not_prove + caveat,
        faults=faults,
        images=fault_pictures(context, video, footage.album, faults),
        unchecked=tuple(
            f"No check looked at {name}." for name in sequences_left_out(context, film)
        ),
        observations={
            "width": video.size[0],
            "height": video.size[1],
            "fps": video.fps,
            "constant_rate": video.is_constant_rate,
            "duration_s": video.duration_s,
            "frames": video.frame_count,
            "codec": video.codec,
            "pixel_format": video.pixel_format,
            "has_sound": bool(film.tracks),
        },
    )


def _silence_goes_unsaid(context: CheckContext, film: Film, parameters: FormatParameters) -> bool:
    """A contract that has checks of the sound decides by those whether silence will do."""
    listens = any(isinstance(call.parameters, SoundParameters) for call in context.calls)
    return parameters.max_length_gap_s is not None and not film.tracks and not listens


def _found(film: Film, parameters: FormatParameters) -> str:
    video = film.picture()
    encoding = ""
    if parameters.codecs or parameters.pixel_formats:
        encoding = f"{video.codec} in {video.pixel_format}, "
    rate = quantity(video.fps, "fps")
    return (
        f"{film.name} is {encoding}{video.size[0]}×{video.size[1]} at "
        f"{rate if video.is_constant_rate else f'a variable rate, {rate} on average'}, "
        f"and lasts {quantity(video.duration_s, 's')}"
        + (f", but {_sound_words(film)}" if _length_gap_s(film) > _SOUND_PADDING_S else "")
    )


def _gap_s(span_s: tuple[float, float], duration_s: float) -> float:
    start_s, end_s = span_s
    return max(abs(start_s), abs(end_s - duration_s), abs(end_s - start_s - duration_s))


def _length_gap_s(film: Film) -> float:
    duration_s = film.picture().duration_s
    return max((_gap_s(span_s, duration_s) for span_s in film.sound_spans_s()), default=0)


def _furthest_sound_s(film: Film) -> tuple[float, float]:
    return max(film.sound_spans_s(), key=lambda span_s: _gap_s(span_s, film.picture().duration_s))


def _sound_words(film: Film) -> str:
    start_s, end_s = (round(time_s, 1) + 0 for time_s in _furthest_sound_s(film))
    return f"its sound runs from {number(start_s)} to {quantity(end_s, 's')}"


def _sizes(video: Video, parameters: FormatParameters) -> Iterator[_Unmet]:
    sides = ("width", parameters.width, video.size[0]), ("height", parameters.height, video.size[1])
    for side, wanted_px, found_px in sides:
        if wanted_px not in (None, found_px):
            asked, found = (f"a {side} of {size_px} px" for size_px in (wanted_px, found_px))
            yield _Unmet(asked, f"has {found}", f"Render at {asked}.", found_px, wanted_px, "px")


def _lengths(film: Film, parameters: FormatParameters) -> Iterator[_Unmet]:
    video = film.picture()
    if parameters.fps is not None and abs(video.fps - parameters.fps) > _FPS_TOLERANCE + 1e-9:
        asked, found = quantity(parameters.fps, "fps"), quantity(video.fps, "fps")
        fix = f"Render and export every frame at {asked}."
        yield _Unmet(asked, f"runs at {found}", fix, video.fps, parameters.fps, "fps")
    if parameters.constant_rate and not video.is_constant_rate:
        fix = "Export at a constant frame rate."
        yield _Unmet("a constant rate", "has frames of unequal length", fix)
    if parameters.duration_s is not None:
        yield from _duration(film, parameters.duration_s, parameters.fps)
    most_s = parameters.max_length_gap_s
    if most_s is not None and (gap_s := _length_gap_s(film)) > most_s + 1e-6:
        start_s, end_s = _furthest_sound_s(film)
        is_at_start = abs(start_s) > abs(end_s - video.duration_s)
        yield _Unmet(
            f"sound within {quantity(most_s, 's')} of the picture",
            f"has {quantity(video.duration_s, 's', 3)} of picture, and {_sound_words(film)}",
            "Export the picture and the sound over the same range.",
            gap_s,
            most_s,
            "s",
            max(0.0, start_s) if is_at_start else min(end_s, float(video.times_s[-1])),
        )
    if parameters.frames is not None:
        yield from _frame_range(video, *parameters.frames)


def _duration(film: Film, wanted_s: float, fps: float | None) -> Iterator[_Unmet]:
    video = film.picture()
    # A player goes on for as long as either stream does.
    start_s, end_s = next(iter(film.sound_spans_s()), (0, 0))
    beyond_s = max(0, -start_s) + max(0, end_s - video.duration_s)
    runs_on = beyond_s > _SOUND_PADDING_S
    # At the rate asked for, so that a film of very few frames does not widen its own limit.
    frame_s = 1 / fps if fps else video.frame_s
    if runs_on or abs(video.duration_s - wanted_s) > frame_s + 1e-6:
        lasts_s, length = video.duration_s + (beyond_s if runs_on else 0), quantity(wanted_s, "s")
        found = f"plays for {quantity(lasts_s, 's')}"
        fix = f"Export {length} of picture, and no more sound than that."
        yield _Unmet(f"a length of {length}", found, fix, lasts_s, wanted_s, "s")


def _frame_range(video: Video, first: int, last: int) -> Iterator[_Unmet]:
    """A film in one file has no numbers of its own, so only its count is compared."""
    asked, count = f"frames {first} to {last}", last - first + 1
    if video.sequence is None:
        is_met, found = video.frame_count == count, f"has {counted(video.frame_count, 'frame')}"
    else:
        lowest, *_, highest = video.sequence.files
        is_met, found = (lowest, highest) == (first, last), f"runs from frame {lowest} to {highest}"
    if not is_met:
        yield _Unmet(asked, found, f"Deliver exactly {asked}.", video.frame_count, count, "frames")


def _encoding(video: Video, parameters: FormatParameters) -> Iterator[_Unmet]:
    for kind, allowed, found in (
        ("codec", parameters.codecs, video.codec),
        ("pixel format", parameters.pixel_formats, video.pixel_format),
    ):
        if allowed and not set(found.split(" and ")) <= {name.lower() for name in allowed}:
            asked = f"the {kind} {' or '.join(allowed)}"
            yield _Unmet(asked, f"has the {kind} {found}", f"Encode it with {asked}.")
    if parameters.faststart and video.sequence is None and has_index_last(video.source.path):
        yield _Unmet(
            "faststart, with the index (moov) before the media",
            "has its index at its end, so it cannot play until it has all arrived",
            "Write the index first: with ffmpeg, `-c copy -movflags +faststart`.",
        )


def _proved(film: Film, parameters: FormatParameters) -> str:
    video = film.picture()
    aspects = {
        "width": parameters.width or parameters.format,
        "height": parameters.height or parameters.format,
        "rate" if video.is_constant_rate else "average rate": not video.sequence and parameters.fps,
        "constant rate": parameters.constant_rate,
        "length": parameters.duration_s,
        "frame range": parameters.frames,
        "length of the sound": film.tracks and parameters.max_length_gap_s is not None,
        "codec": parameters.codecs,
        "pixel format": parameters.pixel_formats,
        "place of the index": parameters.faststart,
    }
    asked = listed([name for name, value in aspects.items() if value], len(aspects))
    ending = f"These are as asked: {asked}." if asked else "No size, rate or length was asked for."
    return f"Every video frame of {video.source.name} decodes. {ending}"
