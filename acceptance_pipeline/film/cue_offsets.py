"""Judges and records how far the answers to a timeline's cues lie from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, judged, unknown
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.film.timeline import Cue

_MOST_LISTED = 50


@dataclass(frozen=True)
class CueOnset:
    """When a cue was answered. With no onset, `absence` says what was looked for in vain.

    A cue on the first frame has nothing before it to differ from, and is not `measurable`.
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


def furthest(answers: Sequence[CueOnset], limit_s: float | None) -> tuple[Measure, str] | None:
    """The largest offset, and the words for it."""
    offsets = [(one.offset_s, one.cue) for one in answers if one.offset_s is not None]
    if not offsets:
        return None
    offset_s, cue = max(offsets, key=lambda pair: round(abs(pair[0]), 9))
    measure = Measure(round(abs(offset_s), 9), limit_s, "s", at_s=cue.time_s, subject=cue.name)
    side = "early" if offset_s < 0 else "late"
    words = f"{milliseconds(abs(offset_s))} {side}" if abs(offset_s) >= 5e-5 else "exact"
    return measure, f"{_label(cue)} is {words}"


def record_answers(
    context: CheckContext, answers: Sequence[CueOnset], limit_s: float | None
) -> None:
    context.record(
        "film_cues",
        cue=[answer.cue.name for answer in answers],
        cue_s=[answer.cue.time_s for answer in answers],
        onset_s=[answer.onset_s for answer in answers],
        offset_s=[answer.offset_s for answer in answers],
        finding=[answer.finding(limit_s) for answer in answers],
    )


def judge_answers(
    context: CheckContext, answers: Sequence[CueOnset], limit_s: float, medium: str
) -> Outcome:
    """`medium` is "picture" or "sound"."""
    record_answers(context, answers, limit_s)
    unmeasured = [answer.cue.name for answer in answers if not answer.measurable]
    measured = [answer for answer in answers if answer.measurable]
    if not measured:
        reason = "Every cue is on the first frame, where no onset can be measured."
        return unknown("no_subjects", reason, subjects=0, observations={"unmeasured": unmeasured})
    missed = [answer.cue.name for answer in measured if answer.finding(limit_s) != "on_time"]
    observations = {
        "missed": missed[:_MOST_LISTED],
        "unmeasured": unmeasured[:_MOST_LISTED],
        "limit_s": limit_s,
    }
    outcome = _verdict(measured, limit_s, medium)
    tally = f" {len(measured) - len(missed):,} of {counted(len(measured), 'cue')} on time"
    tally += f"; {len(unmeasured):,} on the first frame unmeasured." if unmeasured else "."
    return replace(
        outcome, reason=outcome.reason + tally, subjects=len(measured), observations=observations
    )


def _verdict(measured: Sequence[CueOnset], limit_s: float, medium: str) -> Outcome:
    absent = [answer for answer in measured if answer.onset_s is None]
    worst = furthest(measured, limit_s)
    if absent or worst is None:
        # A measure within the limit beside a failure would mislead.
        measure = worst[0] if worst and worst[0].observed > limit_s else None
        reason = f"For {_label(absent[0].cue)}, {absent[0].absence}."
        return failed("cue_unanswered", reason, measure=measure)
    measure, words = worst
    reason = f"At worst, the {medium} for {words}; the limit is {milliseconds(limit_s)}."
    on_time = all(answer.finding(limit_s) == "on_time" for answer in measured)
    return judged(on_time, "cue_off_time", reason, measure=measure)


def _label(cue: Cue) -> str:
    return f"cue {cue.name} at {quantity(cue.time_s, 's')}"
