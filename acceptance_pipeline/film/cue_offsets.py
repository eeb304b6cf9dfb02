"""Judges and records how far what answers a timeline's cues lies from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, judged, unknown
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.film.faults import on_frame, place
from acceptance_pipeline.film.streams import Video
from acceptance_pipeline.film.timeline import Cue

_MOST_LISTED = 50


@dataclass(frozen=True)
class CueOnset:
    """When a cue was answered. With no onset, `absence` says what was looked for in vain.

    A cue at 0 s has nothing before it to differ from, and may not be `measurable`.
    """

    cue: Cue
    onset_s: float | None = None
    absence: str = ""
    measurable: bool = True

    @property
    def offset_s(self) -> float | None:
        return None if self.onset_s is None else self.onset_s - self.cue.time_s

    def finding(self, limit_s: float | None) -> str:
        if self.offset_s is None:
            return "absent" if self.measurable else "unmeasured"
        if limit_s is None:
            return "reported"
        if abs(self.offset_s) <= limit_s:
            return "on_time"
        return "late" if self.offset_s > 0 else "early"


def milliseconds(time_s: float) -> str:
    return f"{number(round(time_s * 1000, 1))} ms"


def furthest(onsets: Sequence[CueOnset], limit_s: float | None) -> tuple[Measure, str] | None:
    """The largest offset, and the words for it."""
    offsets = [(one.offset_s, one.cue) for one in onsets if one.offset_s is not None]
    if not offsets:
        return None
    offset_s, cue = max(offsets, key=lambda pair: round(abs(pair[0]), 9))
    measure = Measure(round(abs(offset_s), 9), limit_s, "s", at_s=cue.time_s, subject=cue.name)
    side = "early" if offset_s < 0 else "late"
    words = f"{milliseconds(abs(offset_s))} {side}" if abs(offset_s) >= 5e-5 else "exact"
    return measure, f"{_label(cue)} is {words}"


def record_onsets(context: CheckContext, onsets: Sequence[CueOnset], limit_s: float | None) -> None:
    context.record(
        "film_cues",
        cue=[onset.cue.name for onset in onsets],
        cue_s=[onset.cue.time_s for onset in onsets],
        onset_s=[onset.onset_s for onset in onsets],
        offset_s=[onset.offset_s for onset in onsets],
        finding=[onset.finding(limit_s) for onset in onsets],
    )


def judge_onsets(
    context: CheckContext,
    onsets: Sequence[CueOnset],
    limit_s: float,
    medium: Literal["picture", "sound"],
    video: Video | None,
) -> Outcome:
    record_onsets(context, onsets, limit_s)
    unmeasured = [onset for onset in onsets if not onset.measurable]
    measured = [onset for onset in onsets if onset.measurable]
    missed = [onset for onset in measured if onset.finding(limit_s) != "on_time"]
    if missed or not unmeasured:
        outcome = _verdict(measured, limit_s, medium)
    else:
        first = unmeasured[0]
        reason = f"The {medium} for {_label(first.cue)} cannot be timed: {first.absence}."
        outcome = unknown("cue_unmeasured", reason)
    tally = f" {len(measured) - len(missed):,} of {counted(len(onsets), 'cue')} on time."
    ranked = sorted(
        missed, key=lambda one: -abs(math.inf if one.offset_s is None else one.offset_s)
    )
    faults = [_fault(onset, limit_s, medium, video) for onset in ranked + unmeasured]
    return replace(
        outcome,
        reason=outcome.reason + tally,
        subjects=len(measured),
        faults=tuple(on_frame(fault, video) for fault in faults),
        observations={
            "missed": [onset.cue.name for onset in missed[:_MOST_LISTED]],
            "unmeasured": [onset.cue.name for onset in unmeasured[:_MOST_LISTED]],
            "limit_s": limit_s,
        },
    )


def _verdict(measured: Sequence[CueOnset], limit_s: float, medium: str) -> Outcome:
    absent = [onset for onset in measured if onset.onset_s is None]
    worst = furthest(measured, limit_s)
    if absent or worst is None:
        # A measure within the limit beside a failure would mislead.
        measure = worst[0] if worst and worst[0].observed > limit_s else None
        reason = f"For {_label(absent[0].cue)}, {absent[0].absence}."
        return failed("cue_unanswered", reason, measure=measure)
    measure, words = worst
    reason = f"At worst, the {medium} for {words}; the limit is {milliseconds(limit_s)}."
    on_time = all(onset.finding(limit_s) == "on_time" for onset in measured)
    return judged(on_time, "cue_off_time", reason, measure=measure)


def _fault(onset: CueOnset, limit_s: float, medium: str, video: Video | None) -> Fault:
    """One that is off time is placed where it does start."""
    cue, offset_s = onset.cue, onset.offset_s
    due_s = cue.time_s
    if video and medium == "picture" and due_s < video.duration_s:
        due_s = video.start_of(min(video.first_frame_from(due_s), video.frame_count - 1))
    start = f"Start the {medium} for cue {cue.name}"
    if offset_s is None:
        finding = f"For {_label(cue)}, {onset.absence}."
        fix = f"{start} at {place(video, due_s)}."
        if not onset.measurable:
            fix = f"{start} a frame after the film does, so that it has something to differ from."
        return Fault(cue.name, finding, fix, limit=limit_s, unit="s", at_s=due_s)
    offset = milliseconds(abs(offset_s))
    is_late = offset_s > 0
    return Fault(
        cue.name,
        f"The {medium} for {_label(cue)} is {offset} {'late' if is_late else 'early'}, at "
        f"{place(video, cue.time_s + offset_s)}; the limit is {milliseconds(limit_s)}.",
        f"{start} {offset} {'sooner' if is_late else 'later'}, at {place(video, due_s)}.",
        observed=offset_s,
        limit=limit_s,
        unit="s",
        at_s=onset.onset_s,
    )


def _label(cue: Cue) -> str:
    return f"cue {cue.name} at {quantity(cue.time_s, 's')}"
