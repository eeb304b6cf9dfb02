"""The checks on how the whole picture moves: its loop seam, and where it holds."""

from itertools import groupby

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged, reported
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.parameters import FilmParameters, LoopSeamParameters
from acceptance_pipeline.film.picture.footage import footage_of
from acceptance_pipeline.film.streams import Video
from acceptance_pipeline.film.timeline import Loop, timeline_of

_SHORTEST_BLACK_S = 0.1
_SHORTEST_FREEZE_S = 0.5
_MOST_LISTED = 100

Span = tuple[float, float]


@rests_on("measured")
def check_loop_seam(context: CheckContext, parameters: LoopSeamParameters) -> Outcome:
    film = film_of(context, parameters)
    video = film.picture()
    timeline = timeline_of(context, parameters)
    if not timeline.read(Loop).loop:
        reason = f"{timeline.name} does not set `loop` to true, so there is no seam to assess."
        raise MissingEvidenceError("no_subjects", reason)
    if video.frame_count < 3:
        reason = f"{film.name} has {counted(video.frame_count, 'frame')}: too few to show a loop."
        raise MissingEvidenceError("no_subjects", reason)
    series = footage_of(context, video).series
    usual = float(np.percentile(series.change_levels[1:], parameters.percentile))
    seam, at_s = series.seam_levels, float(video.times_s[-1])
    return judged(
        seam <= usual,
        "loop_seam_jumps",
        f"From its last frame to its first, {film.name} changes by {number(seam, 3)} grey levels; "
        f"{number(parameters.percentile)}% of its other changes are within {number(usual, 3)}.",
        measure=Measure(seam, usual, "levels", at_s=at_s, subject=film.name),
        assumptions=video.assumptions,
    )


@rests_on("measured")
def report_holds(context: CheckContext, parameters: FilmParameters) -> Outcome:
    film = film_of(context, parameters)
    video = film.picture()
    series = footage_of(context, video).series
    black = _spans(video, np.where(series.is_black, 0, -1).tolist(), _SHORTEST_BLACK_S)
    frozen = _spans(video, series.held_from.tolist(), _SHORTEST_FREEZE_S)
    return reported(
        f"{film.name} has {_described(black, 'black')} and {_described(frozen, 'frozen')}.",
        assumptions=video.assumptions,
        observations={"black_s": black[:_MOST_LISTED], "frozen_s": frozen[:_MOST_LISTED]},
    )


def _spans(video: Video, labels: list[int], shortest_s: float) -> list[Span]:
    """The times of each run of frames with one label. Frames labelled −1 are in no span."""
    edges_s = [*video.times_s.tolist(), video.duration_s]
    spans, start = [], 0
    for label, run in groupby(labels):
        end = start + len(list(run))
        if label >= 0 and edges_s[end] - edges_s[start] >= shortest_s - 1e-6:
            spans.append((round(edges_s[start], 6), round(edges_s[end], 6)))
        start = end
    return spans


def _described(spans: list[Span], kind: str) -> str:
    if not spans:
        return f"no {kind} span"
    start_s, end_s = max(spans, key=lambda span: round(span[1] - span[0], 5))
    times = f"{number(start_s, 4)} to {quantity(end_s, 's', 4)}"
    longest = "the longest " if len(spans) > 1 else ""
    return f"{counted(len(spans), f'{kind} span')} ({longest}from {times})"
