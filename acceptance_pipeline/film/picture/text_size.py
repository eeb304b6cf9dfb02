"""Judges the text sizes that a renderer declares."""

from pydantic import RootModel

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged
from acceptance_pipeline.contract.parameters import NonNegative
from acceptance_pipeline.contract.quantities import compared, listed, number, quantity
from acceptance_pipeline.film.basis import rests_on, running_check
from acceptance_pipeline.film.parameters import TextSizeParameters
from acceptance_pipeline.film.side_files import Section, producers_file
from acceptance_pipeline.film.timeline import (
    SLOWEST_FPS,
    FrameRate,
    format_named,
    text_moments,
    timeline_of,
)


class _Text(Section):
    text: str
    px: NonNegative


class _AuditRow(Section):
    t: float
    items: list[_Text] | None


class _Audit(RootModel[list[_AuditRow]]):
    pass


@rests_on("declared")
def check_text_size(context: CheckContext, parameters: TextSizeParameters) -> Outcome:
    timeline = timeline_of(context, parameters)
    moments = text_moments(timeline)
    if parameters.format is not None:
        format_named(timeline, parameters.format)
    audit = producers_file(context, parameters.audit).read(_Audit).root
    # The renderer may have snapped each time to a frame.
    within_s = 0.5 / (timeline.read(FrameRate).fps or SLOWEST_FPS) + 0.001

    texts: list[tuple[_Text, float]] = []
    unaudited_s = []
    for moment in moments:
        entries = [entry for entry in audit if abs(entry.t - moment.time_s) <= within_s]
        texts += [(text, entry.t) for entry in entries for text in entry.items or ()]
        if all(entry.items is None for entry in entries):
            unaudited_s.append(moment.time_s)
    if unaudited_s and all(text.px >= parameters.min_px for text, _ in texts):
        times = listed([number(time_s) for time_s in unaudited_s])
        reason = f"{parameters.audit} has no list of items for {times} s."
        raise MissingEvidenceError("audit_incomplete", reason)
    if not texts:
        raise MissingEvidenceError("no_subjects", f"{parameters.audit} lists no text.")

    texts.sort(key=lambda pair: pair[0].px)
    smallest, at_s = texts[0]
    too_small = [pair for pair in texts if pair[0].px < parameters.min_px]
    words = smallest.text[:60]
    return judged(
        smallest.px >= parameters.min_px,
        "text_too_small",
        f"The smallest text in {parameters.audit}, {words!r} at {quantity(at_s, 's')}, is "
        f"{quantity(smallest.px, 'px')}; the least allowed is {quantity(parameters.min_px, 'px')}.",
        subjects=len(texts),
        faults=tuple(_fault(text, time_s, parameters) for text, time_s in too_small),
        measure=Measure(smallest.px, parameters.min_px, "px", "at_least", at_s=at_s, subject=words),
        does_not_prove=running_check(context).does_not_prove + timeline.caveat("the times"),
    )


def _fault(text: _Text, at_s: float, parameters: TextSizeParameters) -> Fault:
    words, (found, least) = text.text[:60], compared(text.px, parameters.min_px, "px")
    return Fault(
        words,
        f"The text {words!r} is {found} at {quantity(at_s, 's')}; the least allowed is {least}.",
        f"Set {words!r} at {least} or more, after every transform.",
        observed=text.px,
        limit=parameters.min_px,
        unit="px",
        at_s=at_s,
    )
