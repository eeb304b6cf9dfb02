"""What a film's container says of its picture and sound, with the real time of every frame."""

import json
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.film.decoder import StreamSource, probe
from acceptance_pipeline.film.truncation import is_cut_short

Floats = NDArray[np.float64]

_ENTRIES = (
    "format=format_name:packet=stream_index,pts,duration,flags"
    ":stream=index,codec_type,codec_name,width,height,sample_aspect_ratio,pix_fmt,color_range,"
    "r_frame_rate,time_base,sample_rate,sample_fmt,channels,channel_layout,bits_per_raw_sample"
    ":stream_disposition=default,attached_pic:stream_side_data=rotation"
)


class _Packet(NamedTuple):
    stream: int
    pts: int | None
    duration: int
    is_discarded: bool


@dataclass(frozen=True)
class Video:
    """`times_s` count from the first frame, which the file's own clock puts at `origin_s`.

    `size` is as displayed. `decoded_size` differs from it where pixels are not square.
    At a variable rate, `fps` is the average and `frame_s` the length of the quicker frames.
    """

    source: StreamSource
    codec: str
    pixel_format: str
    is_full_range: bool
    size: tuple[int, int]
    decoded_size: tuple[int, int]
    times_s: Floats
    origin_s: float
    duration_s: float
    fps: float
    frame_s: float
    is_constant_rate: bool
    assumptions: tuple[Assumption, ...]

    @property
    def frame_count(self) -> int:
        return len(self.times_s)

    def first_frame_from(self, time_s: float) -> int:
        """The first frame at or after this time; `frame_count` if there is none."""
        return int(np.searchsorted(self.times_s, time_s - 1e-6))

    def frame_showing(self, time_s: float) -> int:
        return max(0, int(np.searchsorted(self.times_s, time_s + 1e-6)) - 1)

    def nearest_frame(self, time_s: float) -> int:
        return self.frame_showing(time_s + self.frame_s / 2)


@dataclass(frozen=True)
class Audio:
    """`full_scale` is the highest sample that the format can hold, if that is below 1.

    `span_s` is from its first sample to its last, on the file's own clock.
    """

    source: StreamSource
    codec: str
    sample_rate_hz: int
    channels: int
    layout: str | None
    full_scale: float
    span_s: tuple[float, float] | None
    assumptions: tuple[Assumption, ...]


@dataclass(frozen=True)
class Film:
    name: str
    video: Video | None
    audio: Audio | None

    def picture(self) -> Video:
        if self.video is None:
            raise MissingEvidenceError("stream_absent", f"{self.name} has no video stream.")
        return self.video

    def sound(self) -> Audio:
        if self.audio is None:
            raise MissingEvidenceError("stream_absent", f"{self.name} has no audio stream.")
        return self.audio

    def sound_span_s(self) -> tuple[float, float] | None:
        """When the sound starts and ends, counted from the first frame."""
        if self.audio is None or self.audio.span_s is None:
            return None
        origin_s = self.picture().origin_s
        return self.audio.span_s[0] - origin_s, self.audio.span_s[1] - origin_s


def open_film(path: Path, name: str, timeout_s: float) -> Film:
    output, is_clean = probe(path, name, _ENTRIES, timeout_s)
    if is_cut_short(path):
        raise DefectError("film_truncated", f"{name} is truncated: its header promises more bytes.")
    found = json.loads(output or "{}", object_hook=_compact)
    if not found.get("streams"):
        reason = f"{name} is not a film: it cannot be read as MP4, MOV, MKV, WebM or WAV."
        raise DefectError("not_a_film", reason)
    if not is_clean:
        raise DefectError("film_damaged", f"{name} is truncated or damaged: it cannot all be read.")
    # The last packet of a WAV that was written to a pipe looks corrupt, and is not.
    options = {} if found["format"]["format_name"] == "wav" else {"xerror": None}
    packets = [packet for packet in found.get("packets", []) if not packet.is_discarded]
    video = audio = None
    if streams := _streams_of(found, "video"):
        source = StreamSource(path, name, streams[0]["index"], timeout_s, options)
        video = _video(source, streams[0], packets, _choice(name, streams))
    if streams := _streams_of(found, "audio"):
        source = StreamSource(path, name, streams[0]["index"], timeout_s, options)
        audio = _audio(source, streams[0], packets, _choice(name, streams))
    return Film(name, video, audio)


def _compact(entry: dict[str, Any]) -> Any:
    """A long film has a million packets."""
    if "stream_index" not in entry:
        return entry
    is_discarded = "D" in entry.get("flags", "")
    return _Packet(entry["stream_index"], entry.get("pts"), entry.get("duration", 0), is_discarded)


def _streams_of(found: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    """The one that a player would choose comes first. Cover art is no video."""
    streams = [
        stream
        for stream in found["streams"]
        if stream.get("codec_type") == kind and not stream["disposition"]["attached_pic"]
    ]
    return sorted(streams, key=lambda stream: not stream["disposition"]["default"])


def _choice(name: str, streams: list[dict[str, Any]]) -> tuple[Assumption, ...]:
    if len(streams) == 1:
        return ()
    text = (
        f"Of the {len(streams)} {streams[0]['codec_type']} streams in {name}, only the one that "
        f"plays by default (stream {streams[0]['index']}) matters. The others were not measured."
    )
    return (Assumption(text),)


def _ratio(text: str) -> float:
    """0 where ffprobe does not know."""
    try:
        return float(Fraction(text.replace(":", "/")))
    except (ValueError, ZeroDivisionError):
        return 0.0


def _video(
    source: StreamSource,
    stream: dict[str, Any],
    packets: list[_Packet],
    assumptions: tuple[Assumption, ...],
) -> Video:
    shown = [one for one in packets if one.stream == source.index]
    stamps = sorted((one.pts, one.duration) for one in shown if one.pts is not None)
    if not stamps or len(stamps) < len(shown) or not stream.get("width"):
        reason = f"{source.name} has a video stream with no frames, or none that can be timed."
        raise DefectError("film_damaged", reason)
    tick_s = _ratio(stream["time_base"])
    times_s = np.array([pts - stamps[0][0] for pts, _ in stamps]) * tick_s
    nominal_fps = _ratio(stream.get("r_frame_rate", "")) or 1.0
    mean_fps = (len(times_s) - 1) / max(float(times_s[-1]), tick_s)
    steady_fps = next((fps for fps in (nominal_fps, mean_fps) if _is_grid(times_s, fps, tick_s)), 0)
    is_constant_rate = bool(steady_fps)
    if is_constant_rate:
        times_s, frame_s = np.arange(len(times_s)) / steady_fps, 1 / steady_fps
    else:
        # Not the mean: dropping repeated frames must not widen a limit of one frame.
        frame_s = max(tick_s, float(np.percentile(np.diff(times_s), 10, method="lower")))
    last_frame_s = frame_s
    # A last frame may be held for much longer than the others.
    held_s = stamps[-1][1] * tick_s
    if held_s and (not is_constant_rate or held_s > 1.5 * last_frame_s):
        last_frame_s = held_s
    size, decoded_size = _sizes(stream)
    pixel_format = stream.get("pix_fmt", "unknown")
    return Video(
        source=source,
        codec=stream.get("codec_name", "unknown"),
        pixel_format=pixel_format,
        is_full_range=stream.get("color_range") == "pc" or pixel_format.startswith("yuvj"),
        size=size,
        decoded_size=decoded_size,
        times_s=times_s,
        origin_s=stamps[0][0] * tick_s,
        duration_s=float(times_s[-1]) + last_frame_s,
        fps=steady_fps or mean_fps,
        frame_s=frame_s,
        is_constant_rate=is_constant_rate,
        assumptions=assumptions,
    )


def _is_grid(times_s: Floats, fps: float, tick_s: float) -> bool:
    """Whether the times are a constant rate, rounded: Matroska keeps only milliseconds."""
    grid_s = np.arange(len(times_s)) / fps
    return bool(np.abs(times_s - grid_s).max() <= min(1.01 * tick_s, 0.25 / fps))


def _sizes(stream: dict[str, Any]) -> tuple[tuple[int, int], tuple[int, int]]:
    width, height = stream["width"], stream["height"]
    displayed_width = round(width * (_ratio(stream.get("sample_aspect_ratio", "")) or 1))
    turns_deg = [side.get("rotation", 0) for side in stream.get("side_data_list", [])]
    if round(sum(turns_deg)) % 180 == 90:
        return (height, displayed_width), (height, width)
    return (displayed_width, height), (width, height)


def _span_s(stream: dict[str, Any], packets: list[_Packet]) -> tuple[float, float] | None:
    own = (one for one in packets if one.stream == stream["index"])
    edges = [
        edge for one in own if one.pts is not None for edge in (one.pts, one.pts + one.duration)
    ]
    tick_s = _ratio(stream["time_base"])
    return (min(edges) * tick_s, max(edges) * tick_s) if edges else None


def _audio(
    source: StreamSource,
    stream: dict[str, Any],
    packets: list[_Packet],
    assumptions: tuple[Assumption, ...],
) -> Audio:
    if not stream.get("channels") or not int(stream.get("sample_rate", 0)):
        raise DefectError("film_damaged", f"{source.name} has an audio stream that is unreadable.")
    # Whole-number samples stop one step short of +1.
    word_bits = {"u8": 8, "s16": 16, "s32": 24}.get(stream.get("sample_fmt", "").removesuffix("p"))
    bits = word_bits and min(word_bits, int(stream.get("bits_per_raw_sample", 0)) or word_bits)
    return Audio(
        source=source,
        codec=stream.get("codec_name", "unknown"),
        sample_rate_hz=int(stream["sample_rate"]),
        channels=stream["channels"],
        layout=stream.get("channel_layout"),
        full_scale=1 - 2.0 ** (1 - bits) if bits else 1.0,
        span_s=_span_s(stream, packets),
        assumptions=assumptions,
    )
