"""Judges whether the picture starts to change when each cue is due."""

from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.film.basis import rests_on, running_check
from acceptance_pipeline.film.cue_offsets import CueOnset, judge_answers
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.parameters import CueSyncParameters
from acceptance_pipeline.film.picture.cue_windows import CueWindow, plan_cues
from acceptance_pipeline.film.picture.footage import Footage, WindowNeed, footage_of
from acceptance_pipeline.film.streams import Floats, Video
from acceptance_pipeline.film.timeline import Cue, one_frame_s

# Containers round frame times to as much as a millisecond.
_ROUNDING_S = 0.0005
# A frame that stays this long is a picture at rest.
_HELD_S = 0.25


def needs(context: CheckContext, parameters: CueSyncParameters) -> list[WindowNeed]:
    video = film_of(context, parameters).picture()
    windows = plan_cues(context, parameters, video).windows
    return [WindowNeed(video.source.name, window) for _, window in windows if window]


@rests_on("measured")
def check_cue_sync(context: CheckContext, parameters: CueSyncParameters) -> Outcome:
    video = film_of(context, parameters).picture()
    plan = plan_cues(context, parameters, video)
    footage = footage_of(context, video)
    frame_s = one_frame_s(plan.timeline, video)
    limit_s = parameters.max_frames * frame_s + _ROUNDING_S
    earliest_s = limit_s + 2 * frame_s
    answers = [_answer(cue, window, earliest_s, video, footage) for cue, window in plan.windows]
    caveats = plan.timeline.caveat("the cues") + plan.boxes.caveat("the boxes")
    return replace(
        judge_answers(context, answers, limit_s, "picture"),
        assumptions=video.assumptions,
        does_not_prove=running_check(context).does_not_prove + caveats,
    )


def _answer(
    cue: Cue, window: CueWindow | None, earliest_s: float, video: Video, footage: Footage
) -> CueOnset:
    if window is None:
        if video.first_frame_from(cue.time_s) == 0:
            return CueOnset(cue, measurable=False)
        return CueOnset(cue, absence=f"the film has ended, at {quantity(video.duration_s, 's')}")
    times_s = video.times_s[window.frames.start : window.frames.stop]
    # Nothing changes before a film starts, so there the second frame can be an onset.
    first = 2 if window.frames.start else 1
    # At a variable rate, a frame or two back may be long ago.
    first = max(first, int(np.searchsorted(times_s, cue.time_s - earliest_s)))
    step = _onset(times_s, footage.cue_changes[window], first)
    if step is None:
        times = f"{number(times_s[0], 4)} and {quantity(times_s[-1], 's', 4)}"
        return CueOnset(cue, absence=f"nothing starts to change in its box between {times}")
    return CueOnset(cue, float(times_s[step]))


def _onset(times_s: Floats, changes_levels: Floats, first: int) -> int | None:
    """The first step that is visible, and clearly more than the movement already under way."""
    for step in range(first, len(changes_levels)):
        was_held = times_s[step] - times_s[step - 1] > _HELD_S
        under_way = 0 if was_held else changes_levels[step - 1]
        if changes_levels[step] > max(1, 1.5 * under_way + 0.5):
            return step
    return None
