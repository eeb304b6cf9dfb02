"""Reports where the picture is black or stands still."""

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Outcome, reported
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.parameters import FilmParameters
from acceptance_pipeline.film.picture.footage import footage_of
from acceptance_pipeline.film.picture.series import BLACK_LEVEL, FROZEN_LEVELS
from acceptance_pipeline.film.picture.stutter import SHORTEST_HOLD_S
from acceptance_pipeline.film.streams import Span, Video

_SHORTEST_BLACK_S = 0.1
_MOST_LISTED = 100


@rests_on("measured")
def report_holds(context: CheckContext, parameters: FilmParameters) -> Outcome:
    film = film_of(context, parameters)
    video = film.picture()
    series = footage_of(context, video).series
    black = _lasting(video, series.black_spans(), _SHORTEST_BLACK_S)
    frozen = _lasting(video, series.held_spans(), SHORTEST_HOLD_S)
    is_black = f"nothing above {BLACK_LEVEL} levels for {number(_SHORTEST_BLACK_S)} s"
    is_frozen = f"no change over {FROZEN_LEVELS} levels for {number(SHORTEST_HOLD_S)} s"
    return reported(
        f"{film.name} has {_described(black, 'black', is_black)} and "
        f"{_described(frozen, 'frozen', is_frozen)}.",
        assumptions=video.assumptions,
        observations={"black_s": black[:_MOST_LISTED], "frozen_s": frozen[:_MOST_LISTED]},
    )


def _lasting(video: Video, runs: list[range], shortest_s: float) -> list[Span]:
    spans = [(round(start_s, 6), round(end_s, 6)) for start_s, end_s in map(video.span_of, runs)]
    return [span for span in spans if span[1] - span[0] >= shortest_s - 2e-6]


def _described(spans: list[Span], kind: str, threshold: str) -> str:
    if not spans:
        return f"no {kind} span ({threshold})"
    start_s, end_s = max(spans, key=lambda span: round(span[1] - span[0], 5))
    times = f"{number(start_s, 4)} to {quantity(end_s, 's', 4)}"
    longest = "the longest " if len(spans) > 1 else ""
    return f"{counted(len(spans), f'{kind} span')} ({longest}from {times})"
