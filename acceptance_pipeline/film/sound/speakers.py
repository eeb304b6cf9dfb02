"""Which loudspeaker each channel feeds, and what ITU-R BS.1770 makes of it."""

import re
from functools import cache

from acceptance_pipeline.film.decoder import Stream, run
from acceptance_pipeline.film.streams import Audio

# What ffmpeg takes so many channels for, where a file does not say.
_USUAL_LAYOUTS = {
    1: "mono",
    2: "stereo",
    3: "2.1",
    4: "4.0",
    5: "5.0",
    6: "5.1",
    7: "6.1",
    8: "7.1",
}
_SURROUND_WEIGHT = 1.41
_SIDES = ("SL", "SR", "SDL", "SDR")
_BACK_PAIR = ("BL", "BR")
_BEHIND_OR_ABOVE = ("BC", "TBL", "TBC", "TBR")


def layout_of(audio: Audio) -> str:
    """As ffmpeg's filters take it."""
    listed = re.fullmatch(r"\d+ channels \(([A-Z\d+]+)\)", audio.layout or "")
    if listed:
        return listed[1]
    if audio.layout and audio.channels > 2 and audio.layout in _layouts():
        return audio.layout
    return _USUAL_LAYOUTS.get(audio.channels, f"{audio.channels}c")


def speakers_of(audio: Audio) -> list[str]:
    """By ffmpeg's names, such as FL and LFE, or else by number."""
    layout = layout_of(audio)
    names = {1: "FC", 2: "FL+FR"}.get(audio.channels) or _layouts().get(layout, layout)
    numbers = [str(number + 1) for number in range(audio.channels)]
    return names.split("+") if names.count("+") + 1 == audio.channels else numbers


def weighed(stream: Stream, audio: Audio) -> Stream:
    """For `ebur128`, which gives every channel to the side or behind the weight 1.41.

    That weight is for speakers from 60° to 120°: the back pair has it only if there are no sides.
    """
    speakers = speakers_of(audio)
    overweight = set(_BEHIND_OR_ABOVE) | set(() if set(_SIDES).isdisjoint(speakers) else _BACK_PAIR)
    if overweight.isdisjoint(speakers) and len(audio.source.indexes) == 1:
        return stream
    gains = [_SURROUND_WEIGHT**-0.5 if name in overweight else 1 for name in speakers]
    mixed = "|".join(f"c{number}={gain:.6f}*c{number}" for number, gain in enumerate(gains))
    return stream.filter("aformat", "fltp").filter("pan", args=f"{layout_of(audio)}|{mixed}")


@cache
def _layouts() -> dict[str, str]:
    listing = run(["ffmpeg", "-v", "error", "-layouts"], "its list of layouts", timeout_s=60).output
    return dict(re.findall(r"(?m)^(\S+) +([A-Z\d+]+)$", listing.decode().partition("Standard")[2]))
