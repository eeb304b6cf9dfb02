"""Judges a render's usual faults: blank or frozen spans, and stray, lost or repeated frames."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged
from acceptance_pipeline.contract.quantities import compared, counted, listed, number, quantity
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.faults import on_frame, place, summary
from acceptance_pipeline.film.parameters import DefectsParameters
from acceptance_pipeline.film.picture.fault_pictures import fault_pictures
from acceptance_pipeline.film.picture.footage import DistinctChangesNeed, footage_of
from acceptance_pipeline.film.picture.series import STRAY_LEVELS, FrameSeries
from acceptance_pipeline.film.picture.stutter import gaps_in, repeats_in
from acceptance_pipeline.film.streams import Span, Video


def needs(context: CheckContext, parameters: DefectsParameters) -> list[DistinctChangesNeed]:
    name = film_of(context, parameters).name
    return [] if parameters.max_repeats is None else [DistinctChangesNeed(name)]


@rests_on("measured")
def check_defects(context: CheckContext, parameters: DefectsParameters) -> Outcome:
    video = film_of(context, parameters).picture()
    footage = footage_of(context, video)
    search, name = _DefectSearch(video, footage.series, parameters), video.source.name
    if not search.outside_allowed((0, video.duration_s)):
        raise MissingEvidenceError("no_subjects", f"`allow` covers all of {name}.")
    found = (*search.long_spans(), *search.strays(), *search.gaps(), *search.repeats())
    faults = [on_frame(fault, video) for fault in found]
    allowed = [
        f"{number(start_s)} to {quantity(end_s, 's')}" for start_s, end_s in parameters.allow
    ]
    outside = f" outside {listed(allowed)}" if allowed else ""
    sound = f"{name} has no {_looked_for(parameters)}{outside}."
    return judged(
        not faults,
        "picture_defects",
        summary(faults) if faults else sound,
        subjects=video.frame_count,
        measure=Measure(
            len(faults), 0, "defects", at_s=faults[0].at_s if faults else None, subject=name
        ),
        assumptions=video.assumptions,
        proves=sound,
        faults=tuple(faults),
        images=fault_pictures(context, video, footage.album, faults),
    )


def _looked_for(parameters: DefectsParameters) -> str:
    kinds = [f"black or white span over {quantity(parameters.max_black_s, 's')}"]
    if parameters.max_frozen_s is not None:
        kinds.append(f"freeze over {quantity(parameters.max_frozen_s, 's')}")
    if parameters.max_repeats is not None:
        kinds.append(f"more than {counted(parameters.max_repeats, 'repeated frame')}")
    return f"{', no '.join(kinds)} and no missing or stray frame"


class _DefectSearch:
    """Each kind of defect comes worst first."""

    def __init__(self, video: Video, series: FrameSeries, parameters: DefectsParameters) -> None:
        self._video, self._series, self._parameters = video, series, parameters
        self._name = video.source.name

    def outside_allowed(self, span: Span) -> list[Span]:
        """What is left of it. An interval typed in seconds may miss a frame's edge a little."""
        pieces, (start_s, end_s) = [], span
        for from_s, to_s in sorted(self._parameters.allow):
            pieces.append((start_s, min(end_s, from_s)))
            start_s = max(start_s, to_s)
        pieces.append((start_s, end_s))
        return [piece for piece in pieces if piece[1] - piece[0] > self._video.frame_s / 2]

    def long_spans(self) -> list[Fault]:
        series, most_s = self._series, self._parameters.max_black_s
        blank_fix = "Render the picture {when} again, or cut it."
        faults = [
            *self._longer(series.black_spans(), most_s, "black", blank_fix),
            *self._longer(series.white_spans(), most_s, "plain white", blank_fix),
        ]
        if (frozen_s := self._parameters.max_frozen_s) is not None:
            blanks = [fault.interval_s for fault in faults if fault.interval_s]
            fix = "Render the frames {when} again, or shorten the hold."
            for fault in self._longer(series.held_spans(), frozen_s, "frozen", fix):
                middle_s = sum(fault.interval_s or ()) / 2
                if not any(start_s <= middle_s < end_s for start_s, end_s in blanks):
                    faults.append(fault)
        return sorted(faults, key=lambda fault: -(fault.observed or 0))

    def strays(self) -> Iterator[Fault]:
        for stray in sorted(self._series.strays(), key=lambda stray: -stray.levels):
            if self._counts(span := self._video.span_of(stray.frames)):
                frames = place(self._video, span[0]) + (" and the next" if stray.frames[1:] else "")
                yield Fault(
                    self._name,
                    f"In {self._name}, {frames} {'differ' if stray.frames[1:] else 'differs'} from "
                    f"the frames on both sides by a mean of {number(stray.levels, 3)} levels.",
                    f"Render {frames} again, or close the gap in the edit there.",
                    observed=stray.levels,
                    limit=STRAY_LEVELS,
                    unit="levels",
                    at_s=span[0],
                    interval_s=span,
                )

    def gaps(self) -> list[Fault]:
        faults = []
        for frame, step_s in gaps_in(self._video):
            span = (self._video.start_of(frame - 1) + step_s, self._video.start_of(frame))
            if self.outside_allowed(span):
                count = round((span[1] - span[0]) / step_s)
                frames, after = counted(count, "frame"), place(self._video, span[0] - step_s)
                finding = f"{self._name} is missing {frames} after {after}."
                fix = f"Put back {frames} after {after}, and export at a constant rate."
                fault = Fault(self._name, finding, fix, observed=count, limit=0, unit="frames")
                faults.append(replace(fault, at_s=span[0], interval_s=span))
        return sorted(faults, key=lambda fault: -(fault.observed or 0))

    def repeats(self) -> Iterator[Fault]:
        most = self._parameters.max_repeats
        if most is None:
            return
        frames = repeats_in(self._video, self._series)
        spans = [self._video.span_of(range(frame, frame + 1)) for frame in frames]
        spans = list(filter(self._counts, spans))
        for span in spans if len(spans) > most else ():
            frame = place(self._video, span[0])
            yield Fault(
                self._name,
                f"In {self._name}, {frame} repeats the one before, amid motion. In all, "
                f"{len(spans):,} {'do' if spans[1:] else 'does'}; the limit is {most:,}.",
                f"Render {frame} for its own time, and export at the rate of the render.",
                observed=len(spans),
                limit=most,
                unit="frames",
                at_s=span[0],
                interval_s=span,
            )

    def _longer(self, runs: Sequence[range], most_s: float, kind: str, fix: str) -> Iterator[Fault]:
        for run in runs:
            for start_s, end_s in self.outside_allowed(self._video.span_of(run)):
                # Matroska rounds times to a millisecond.
                if (lasts_s := end_s - start_s) > most_s + 0.001:
                    observed, limit = compared(lasts_s, most_s, "s")
                    start = place(self._video, start_s)
                    yield Fault(
                        self._name,
                        f"{self._name} is {kind} for {observed} from {start}; "
                        f"the limit is {limit}.",
                        fix.format(when=f"from {start} to {quantity(end_s, 's', 4)}"),
                        observed=lasts_s,
                        limit=most_s,
                        unit="s",
                        at_s=start_s,
                        interval_s=(start_s, end_s),
                    )

    def _counts(self, span: Span) -> bool:
        """Whether a frame or two lie outside what is allowed, which includes its ends."""
        last_s = span[1] - self._video.frame_s
        near_s = self._video.frame_s / 2
        allow = self._parameters.allow
        return not any(a_s - near_s <= span[0] and last_s <= b_s + 1e-3 for a_s, b_s in allow)
