"""Decodes a film's picture once, for all the checks that look at it.

Each check's frames come from its own parameters and pass through filters of their own, so what
one check sees does not depend on the others.
"""

from contextlib import suppress
from dataclasses import dataclass, field

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.film import parameters as takes
from acceptance_pipeline.film.decoder import Tap
from acceptance_pipeline.film.delivered import film_name, film_named
from acceptance_pipeline.film.picture.cue_windows import Window, WindowWatcher, plan_cues
from acceptance_pipeline.film.picture.frames import Spool, decode_picture, frames_tap, in_colour
from acceptance_pipeline.film.picture.moments import plan_sheet, state_moments
from acceptance_pipeline.film.picture.series import FrameSeries
from acceptance_pipeline.film.streams import Floats, Video
from acceptance_pipeline.film.timeline import text_moments, timeline_of

Size = tuple[int, int]

# The size at which a render is compared with the film.
LIKENESS_SIZE = (96, 96)


@dataclass(frozen=True)
class Viewing:
    """`frames` holds the colour frames that were asked for, by their width and height."""

    series: FrameSeries
    cue_changes: dict[Window, Floats]
    frames: dict[Size, Spool]


@dataclass
class _Wishes:
    windows: dict[Window, None] = field(default_factory=dict)
    frames: dict[Size, set[int]] = field(default_factory=dict)

    def add(self, context: CheckContext, parameters: takes.FilmParameters, video: Video) -> None:
        match parameters:
            case takes.CueSyncParameters():
                planned = plan_cues(context, parameters, video).windows
                self.windows.update(dict.fromkeys(window for _, window in planned if window))
            case takes.ContactSheetParameters():
                sheet = plan_sheet(context, parameters, video)
                self.frames.setdefault(sheet.tile_size, set()).update(sheet.frames)
            case takes.StatesParameters() | takes.TextVisibleParameters():
                timeline = timeline_of(context, parameters)
                is_text = isinstance(parameters, takes.TextVisibleParameters)
                moments = text_moments(timeline) if is_text else state_moments(timeline, video)
                numbers = [video.nearest_frame(moment.time_s) for moment in moments]
                self.frames.setdefault(video.size, set()).update(numbers)
            case takes.DeterminismParameters():
                renders = [film_named(context, name).picture() for name in parameters.renders]
                count = min(video.frame_count, max(render.frame_count for render in renders))
                self.frames.setdefault(LIKENESS_SIZE, set()).update(range(count))


def view(context: CheckContext, video: Video) -> Viewing:
    return context.shared(("picture", video.source.name), lambda: _view(context, video))


def _view(context: CheckContext, video: Video) -> Viewing:
    name = video.source.name
    wishes = _Wishes()
    for call in context.calls:
        if isinstance(call.parameters, takes.FilmParameters):
            # A check whose side files are wrong says so when its own turn comes.
            with suppress(AcceptanceError):
                if film_name(context, call.parameters) == name:
                    wishes.add(context, call.parameters, video)

    series = FrameSeries(video)
    watcher = WindowWatcher(video, wishes.windows)
    spools = {size: Spool((size[1], size[0], 3)) for size in wishes.frames}
    taps: list[Tap] = [series.tap(), *watcher.taps()]
    for size, spool in spools.items():
        taps.append(frames_tap(wishes.frames[size], in_colour(size), spool.shape, spool.add))
    decode_picture(video, taps)
    context.record(
        "film_frames",
        key=name,
        film=name,
        frame=list(range(video.frame_count)),
        time_s=video.times_s,
        mean_level=series.mean_level,
        change_levels=[None, *series.change_levels[1:].tolist()],
    )
    return Viewing(series, watcher.changes, spools)
