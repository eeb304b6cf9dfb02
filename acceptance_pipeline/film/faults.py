"""Faults of a film, each at its frame number and timecode."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from acceptance_pipeline.contract.errors import DefectError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome
from acceptance_pipeline.contract.quantities import counted, quantity
from acceptance_pipeline.film.streams import Span, Video
from acceptance_pipeline.film.timecode import timecode_at

_FIXES = {
    "not_a_film": "Export {name} as a real MP4, MOV, MKV, WebM, MXF or WAV file.",
    "film_truncated": "Let the export or the copy of {name} finish, and deliver the whole file.",
    "film_damaged": "Export {name} again, and play it through before you deliver it.",
    "film_changes_format": "Encode all of {name} at one size and pixel format, in one pass.",
}


def broken_file(code: str, name: str, reason: str) -> DefectError:
    return DefectError(code, reason, [Fault(name, reason, _FIXES[code].format(name=name))])


def fault_of(measure: Measure, finding: str, fix: str, interval_s: Span | None = None) -> Fault:
    return Fault(
        measure.subject or "",
        finding,
        fix,
        observed=measure.observed,
        limit=measure.limit,
        unit=measure.unit,
        at_s=measure.at_s,
        interval_s=interval_s,
    )


def on_frame(fault: Fault, video: Video | None) -> Fault:
    """With the frame number and the timecode of its moment, if it has one in the picture."""
    if video is None or fault.at_s is None or fault.at_s > video.duration_s:
        return fault
    return replace(
        fault, frame=video.number_at(fault.at_s), timecode=timecode_at(video, fault.at_s)
    )


def place(video: Video | None, time_s: float) -> str:
    """Such as "frame 40 (00:00:01:10)", or only the time if there is no picture."""
    if video is None or time_s > video.duration_s:
        return quantity(time_s, "s", 4)
    return f"frame {video.number_at(time_s)} ({timecode_at(video, time_s)})"


def all_faults(outcomes: Iterable[Outcome]) -> tuple[Fault, ...]:
    """Of several subjects, furthest past the limit first."""
    ranked = sorted(outcomes, key=lambda one: -(one.measure.excess if one.measure else math.inf))
    return tuple(fault for outcome in ranked for fault in outcome.faults)


def summary(faults: Sequence[Fault]) -> str:
    """The worst fault's finding, and how many others there are."""
    others = f" It has {counted(len(faults) - 1, 'more fault')}." if faults[1:] else ""
    return faults[0].finding + others
