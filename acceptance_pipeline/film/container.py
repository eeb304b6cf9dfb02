"""What a film's container says of its picture and sound."""

import json
import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.film.decoder import StreamSource, probe
from acceptance_pipeline.film.faults import broken_file
from acceptance_pipeline.film.file_layout import is_cut_short
from acceptance_pipeline.film.packets import (
    Packet,
    as_packet,
    cadence_of,
    opening_of,
    without_hidden_frames,
)
from acceptance_pipeline.film.streams import Audio, Film, Size, Video

Probed = dict[str, Any]

# ffprobe 4.4 has no section `stream_side_data`.
_ENTRIES = (
    "format=format_name:format_tags=timecode:packet=stream_index,pts,duration,flags"
    ":stream=index,codec_type,codec_name,width,height,sample_aspect_ratio,pix_fmt,color_range,"
    "color_space,r_frame_rate,time_base,sample_rate,sample_fmt,channels,channel_layout,"
    "bits_per_raw_sample:stream_disposition=default,attached_pic:stream_tags=timecode"
    ":stream_side_data_list"
)
_LOSSLESS = ("ffv1", "png", "rawvideo", "qtrle", "huffyuv", "ffvhuff", "utvideo", "v210", "r210")
_HAS_ALPHA = re.compile(r"yuva|ya\d|gbrap|rgba|bgra|argb|abgr")
_SAME_SPAN_S = 0.001


def open_film(path: Path, name: str, timeout_s: float) -> Film:
    reply = probe(path, name, _ENTRIES, timeout_s)
    if is_cut_short(path):
        reason = f"{name} is truncated: its header promises more bytes."
        raise broken_file("film_truncated", name, reason)
    found = json.loads(reply.output, object_hook=as_packet)
    if not found.get("streams"):
        reason = f"{name} is not a film: it cannot be read as MP4, MOV, MKV, WebM, MXF or WAV."
        raise broken_file("not_a_film", name, reason)
    # The last packet of a WAV that was written to a pipe looks corrupt, and is not.
    options = {} if found["format"]["format_name"] == "wav" else {"xerror": None}
    source = StreamSource(path, name, (), timeout_s, options)
    video = _video(source, found) if _streams_of(found, "video") else None
    if video:
        source = replace(source, excused=video.source.excused)
    if not reply.is_clean(source.excused):
        reason = f"{name} is truncated or damaged: it cannot all be read."
        raise broken_file("film_damaged", name, reason)
    streams = _streams_of(found, "audio")
    tracks = [_audio(source, stream, found) for stream in streams]
    if len(tracks) > 1:
        tracks = [
            replace(track, label=f"{name} (sound track {number})")
            for number, track in enumerate(tracks, start=1)
        ]
    by_default = [tracks[streams.index(stream)] for stream in _default_first(streams)]
    is_mxf = found["format"]["format_name"] == "mxf"
    mixes = [_joined(tracks)] if _are_one_mix(tracks, is_mxf) else by_default
    return Film(name, video, tuple(tracks), tuple(mixes))


def _streams_of(found: Probed, kind: str) -> list[Probed]:
    """Cover art is no video."""
    return [
        stream
        for stream in found["streams"]
        if stream.get("codec_type") == kind and not stream["disposition"]["attached_pic"]
    ]


def _default_first(streams: list[Probed]) -> list[Probed]:
    return sorted(streams, key=lambda stream: not stream["disposition"]["default"])


def _packets_of(found: Probed, stream: Probed) -> list[Packet]:
    return [packet for packet in found.get("packets", []) if packet.stream == stream["index"]]


def _ratio(text: str) -> float:
    """0 where ffprobe does not know."""
    try:
        return float(Fraction(text.replace(":", "/")))
    except (ValueError, ZeroDivisionError):
        return 0.0


def _video(source: StreamSource, found: Probed) -> Video:
    stream, *others = _default_first(_streams_of(found, "video"))
    source = replace(source, indexes=(stream["index"],))
    packets, tick_s = _packets_of(found, stream), _ratio(stream["time_base"])
    if found["format"]["format_name"] == "mxf" and any(one.pts is None for one in packets):
        # Without an index an MXF gives no order, but its frames are one tick apart.
        packets = [one._replace(pts=number) for number, one in enumerate(packets)]
    shown = [packet for packet in packets if not packet.is_discarded]
    if not shown or any(packet.pts is None for packet in shown) or not stream.get("width"):
        reason = f"{source.name} has a video stream with no frames, or none that can be timed."
        raise broken_file("film_damaged", source.name, reason)
    opening = opening_of(source, packets)
    shown.sort(key=lambda packet: packet.pts or 0)
    if opening.first_pts is not None:
        shown = [packet for packet in shown if (packet.pts or 0) >= opening.first_pts]
    codec, pixel_format = stream.get("codec_name", "unknown"), stream.get("pix_fmt", "unknown")
    if codec == "vp8":
        shown = without_hidden_frames(shown, tick_s)
    cadence = cadence_of(shown, tick_s, _ratio(stream.get("r_frame_rate", "")) or 1.0)
    keyframes = frozenset(number for number, packet in enumerate(shown) if packet.is_key)
    size, decoded_size = _sizes(stream)

    options, assumed = dict(source.options), []
    if others:
        assumed.append(
            f"Of the {len(others) + 1} video streams in {source.name}, only the one that plays by "
            f"default (stream {stream['index']}) matters. The others were not measured."
        )
    if any("crop_top" in side for side in stream.get("side_data_list", [])):
        # Only ffmpeg 7.1 and later know of a container's crop, and results must not depend on that.
        options["apply_cropping"] = "codec"
        assumed.append(f"The whole stored picture of {source.name} counts, not its crop box.")
    if _HAS_ALPHA.match(pixel_format):
        assumed.append(f"The transparency of {source.name} does not matter. It was not measured.")
    tags = [part.get("tags", {}) for part in (stream, found["format"], *found["streams"])]
    return Video(
        source=replace(source, options=options, excused=opening.complaints),
        codec=codec,
        pixel_format=pixel_format,
        size=size,
        decoded_size=decoded_size,
        **vars(cadence),
        assumptions=tuple(map(Assumption, assumed)),
        origin_s=(shown[0].pts or 0) * tick_s,
        is_full_range=stream.get("color_range") == "pc" or pixel_format.startswith("yuvj"),
        is_lossy=codec not in _LOSSLESS,
        matrix=None if stream.get("color_space", "unknown") == "unknown" else stream["color_space"],
        refreshes=keyframes if len(keyframes) < len(shown) else frozenset(),
        first_timecode=next((text for tag in tags for text in tag.values()), None),
    )


def _sizes(stream: Probed) -> tuple[Size, Size]:
    width, height = stream["width"], stream["height"]
    displayed_width = round(width * (_ratio(stream.get("sample_aspect_ratio", "")) or 1))
    turns_deg = [side.get("rotation", 0) for side in stream.get("side_data_list", [])]
    if round(sum(turns_deg)) % 180 == 90:
        return (height, displayed_width), (height, width)
    return (displayed_width, height), (width, height)


def _span_s(stream: Probed, packets: list[Packet]) -> tuple[float, float] | None:
    heard = (packet for packet in packets if not packet.is_discarded)
    edges = [
        edge for one in heard if one.pts is not None for edge in (one.pts, one.pts + one.duration)
    ]
    tick_s = _ratio(stream["time_base"])
    return (min(edges) * tick_s, max(edges) * tick_s) if edges else None


def _audio(source: StreamSource, stream: Probed, found: Probed) -> Audio:
    if not stream.get("channels") or not int(stream.get("sample_rate", 0)):
        reason = f"{source.name} has an audio stream that is unreadable."
        raise broken_file("film_damaged", source.name, reason)
    # Whole-number samples stop one step short of +1.
    word_bits = {"u8": 8, "s16": 16, "s32": 24}.get(stream.get("sample_fmt", "").removesuffix("p"))
    bits = word_bits and min(word_bits, int(stream.get("bits_per_raw_sample", 0)) or word_bits)
    return Audio(
        source=replace(source, indexes=(stream["index"],)),
        label=source.name,
        codec=stream.get("codec_name", "unknown"),
        sample_rate_hz=int(stream["sample_rate"]),
        channels=stream["channels"],
        layout=None if stream.get("channel_layout") == "unknown" else stream.get("channel_layout"),
        full_scale=1 - 2.0 ** (1 - bits) if bits else 1.0,
        span_s=_span_s(stream, _packets_of(found, stream)),
    )


def _are_one_mix(tracks: list[Audio], is_mxf: bool) -> bool:
    """Broadcast masters give each channel a track: in MXF by custom, elsewhere by naming each."""
    kinds = {(one.channels, one.codec, one.sample_rate_hz, one.full_scale) for one in tracks}
    spans_s = [track.span_s for track in tracks if track.span_s]
    if len(tracks) < 2 or len(kinds) > 1 or tracks[0].channels > 1 or len(spans_s) < len(tracks):
        return False
    are_named = len({track.layout for track in tracks} - {None}) == len(tracks)
    return (is_mxf or are_named) and bool(np.ptp(spans_s, axis=0).max() <= _SAME_SPAN_S)


def _joined(tracks: list[Audio]) -> Audio:
    source = tracks[0].source
    text = f"The {len(tracks)} mono tracks of {source.name} are the channels of one mix, in order."
    return replace(
        tracks[0],
        source=replace(source, indexes=tuple(track.source.indexes[0] for track in tracks)),
        label=source.name,
        channels=len(tracks),
        layout=None,
        assumptions=(Assumption(text),),
    )
