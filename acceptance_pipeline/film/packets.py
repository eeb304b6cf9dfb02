"""Which of a file's packets are frames that a viewer sees, and when."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from acceptance_pipeline.film.decoder import Complaints, StreamSource, probe
from acceptance_pipeline.film.streams import Floats

_ABSENT_REFERENCE = re.compile(
    r"[Mm]issing reference picture|reference picture missing|mmco: unref short failure"
    r"|Could not find ref with POC|illegal short term buffer|co located POCs unavailable"
)
# A decoder remembers at most 16 frames, so by then it misses none from before a cut.
_SETTLING_PACKETS = 32


class Packet(NamedTuple):
    stream: int
    pts: int | None
    duration: int
    is_key: bool
    is_discarded: bool


@dataclass(frozen=True)
class Opening:
    """Of a film cut without re-encoding: its first whole frame, and what the decoder missed."""

    first_pts: int | None
    complaints: Complaints


@dataclass(frozen=True)
class Cadence:
    """As the fields of `Video`."""

    times_s: Floats
    duration_s: float
    fps: float
    frame_s: float
    is_constant_rate: bool


def as_packet(entry: dict[str, Any]) -> Any:
    """A hook for ffprobe's JSON, since a long film has a million packets."""
    if "stream_index" not in entry:
        return entry
    flags, duration = entry.get("flags", ""), entry.get("duration", 0)
    return Packet(entry["stream_index"], entry.get("pts"), duration, "K" in flags, "D" in flags)


def opening_of(source: StreamSource, packets: Sequence[Packet]) -> Opening:
    """In an open group of pictures, frames that precede the keyframe lean on the group before.

    A cut there leaves them broken, and players skip them. Only what the decoder says of them is
    excused: the same complaint further on is damage.
    """
    first = packets[0].pts or 0
    leading = sum(1 for _ in takewhile(lambda one: (one.pts or 0) < first, packets[1:]))
    if not packets[0].is_key or not (leading or packets[0].is_discarded):
        return Opening(None, Counter())
    reply = probe(
        source.path,
        source.name,
        "frame=best_effort_timestamp",
        source.timeout_s,
        select_streams=source.indexes[0],
        read_intervals=f"%+#{leading + _SETTLING_PACKETS}",
    )
    frames = json.loads(reply.output).get("frames", [])
    first_pts = frames[0].get("best_effort_timestamp") if frames else None
    missed = {text: n for text, n in reply.complaints.items() if _ABSENT_REFERENCE.search(text)}
    return Opening(None if first_pts is None else min(first, first_pts), Counter(missed))


def without_hidden_frames(shown: Sequence[Packet], tick_s: float) -> list[Packet]:
    """VP8 stores a reference frame that is never shown, at a neighbour's time or 1 ms from it."""
    kept = list(shown[:1])
    for packet in shown[1:]:
        if ((packet.pts or 0) - (kept[-1].pts or 0)) * tick_s > 0.0015:
            kept.append(packet)
    return kept


def cadence_of(shown: Sequence[Packet], tick_s: float, nominal_fps: float) -> Cadence:
    """`shown` are in order of time."""
    stamps = np.array([packet.pts for packet in shown])
    times_s = (stamps - stamps[0]) * tick_s
    mean_fps = (len(times_s) - 1) / max(float(times_s[-1]), tick_s)
    last_s = shown[-1].duration * tick_s
    steady_fps = next((fps for fps in (nominal_fps, mean_fps) if _is_grid(times_s, fps, tick_s)), 0)
    if steady_fps:
        times_s, frame_s = np.arange(len(times_s)) / steady_fps, 1 / steady_fps
        # A held last frame's length is on the packet that is decoded last, which may be another.
        last_s = max(packet.duration for packet in shown[-_SETTLING_PACKETS:]) * tick_s
        if last_s <= 1.5 * frame_s:
            return Cadence(times_s, len(times_s) * frame_s, steady_fps, frame_s, True)
    else:
        # Not the mean: dropping repeated frames must not widen a limit of one frame.
        frame_s = max(tick_s, float(np.percentile(np.diff(times_s), 10, method="lower")))
    duration_s = float(times_s[-1]) + (last_s or frame_s)
    return Cadence(times_s, duration_s, len(times_s) / duration_s, frame_s, False)


def _is_grid(times_s: Floats, fps: float, tick_s: float) -> bool:
    """Whether the times are a constant rate, rounded: Matroska keeps only milliseconds."""
    grid_s = np.arange(len(times_s)) / fps
    return bool(np.abs(times_s - grid_s).max() <= min(1.01 * tick_s, 0.25 / fps))
