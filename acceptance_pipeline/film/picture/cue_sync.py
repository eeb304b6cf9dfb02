"""Judges whether the picture starts to change when each cue is due."""

from dataclasses import replace

from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.film.basis import rests_on, running_check
from acceptance_pipeline.film.cue_offsets import Answer, judge_answers
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.parameters import CueSyncParameters
from acceptance_pipeline.film.picture.cue_windows import Window, plan_cues
from acceptance_pipeline.film.picture.viewing import Viewing, view
from acceptance_pipeline.film.streams import Floats, Video
from acceptance_pipeline.film.timeline import Cue
from acceptance_pipeline.intake.context import CheckContext

# Containers round frame times to as much as a millisecond.
_ROUNDING_S = 0.0005


@rests_on("measured")
def check_cue_sync(context: CheckContext, parameters: CueSyncParameters) -> Outcome:
    video = film_of(context, parameters).picture()
    plan = plan_cues(context, parameters, video)
    viewing = view(context, video)
    answers = [_answer(cue, window, video, viewing) for cue, window in plan.windows]
    limit_s = parameters.max_frames / video.fps + _ROUNDING_S
    caveats = plan.timeline.caveat("the cues") + plan.boxes.caveat("the boxes")
    return replace(
        judge_answers(context, answers, limit_s, "picture"),
        assumptions=video.assumptions,
        does_not_prove=running_check(context).does_not_prove + caveats,
    )


def _answer(cue: Cue, window: Window | None, video: Video, viewing: Viewing) -> Answer:
    if window is None:
        if video.first_frame_from(cue.time_s) == 0:
            return Answer(cue, measurable=False)
        return Answer(cue, absence=f"the film has ended, at {quantity(video.duration_s, 's')}")
    # Nothing changes before a film starts, so there the second frame can be an onset.
    step = _onset(viewing.cue_changes[window], first=2 if window.frames.start else 1)
    if step is None:
        start_s, end_s = video.times_s[window.frames[0]], video.times_s[window.frames[-1]]
        times = f"{number(start_s, 4)} and {quantity(end_s, 's', 4)}"
        return Answer(cue, absence=f"nothing starts to change in its box between {times}")
    return Answer(cue, float(video.times_s[window.frames[step]]))


def _onset(changes_levels: Floats, first: int) -> int | None:
    """The first step that is visible, and clearly more than the movement already under way."""
    for step in range(first, len(changes_levels)):
        if changes_levels[step] > max(1, 1.5 * changes_levels[step - 1] + 0.5):
            return step
    return None
