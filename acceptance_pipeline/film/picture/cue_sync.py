"""Judges whether the picture starts to change when each cue is due."""

from dataclasses import replace

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Assumption, Outcome
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.film.basis import rests_on, running_check
from acceptance_pipeline.film.cue_offsets import CueOnset, judge_onsets
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.parameters import CueSyncParameters
from acceptance_pipeline.film.picture.cue_windows import CueWindow, plan_cues
from acceptance_pipeline.film.picture.fault_pictures import fault_pictures
from acceptance_pipeline.film.picture.footage import Footage, WindowNeed, footage_of
from acceptance_pipeline.film.streams import Video
from acceptance_pipeline.film.timeline import Cue, one_frame_s

# Containers round frame times to as much as a millisecond.
_ROUNDING_S = 0.0005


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
    onsets = [_onset(cue, window, earliest_s, video, footage) for cue, window in plan.windows]
    outcome = judge_onsets(context, onsets, limit_s, "picture", video)
    caveats = plan.timeline.caveat("the cues") + plan.boxes.caveat("the boxes")
    assumptions = video.assumptions + tuple(
        Assumption(f"What stands in the box of cue {one.cue.name} on the first frame is the cue's.")
        for one in onsets
        if one.onset_s == 0
    )
    return replace(
        outcome,
        assumptions=assumptions,
        does_not_prove=running_check(context).does_not_prove + caveats,
        images=fault_pictures(context, video, footage.album, outcome.faults),
    )


def _onset(
    cue: Cue, window: CueWindow | None, earliest_s: float, video: Video, footage: Footage
) -> CueOnset:
    if window is None:
        return CueOnset(cue, absence=f"the film has ended, at {quantity(video.duration_s, 's')}")
    happenings = footage.happenings[window]
    # At a variable rate, a frame or two back may be long ago.
    onsets_s = [video.start_of(frame) for frame in happenings.onsets]
    onset_s = next((time_s for time_s in onsets_s if time_s >= cue.time_s - earliest_s), None)
    shows = happenings.first_shows if video.first_frame_from(cue.time_s) == 0 else "nothing"
    if onset_s is not None and shows != "motion":
        return CueOnset(cue, onset_s)
    if shows == "something":
        return CueOnset(cue, 0.0)
    if shows != "nothing":
        doubt = "no frame comes before it, and nothing in its box stands out from a plain ground"
        return CueOnset(cue, absence=doubt, measurable=False)
    from_s, to_s = (
        video.start_of(edge - 1) for edge in (window.searched.start, window.searched.stop)
    )
    times = f"{number(from_s, 4)} and {quantity(to_s, 's', 4)}"
    return CueOnset(cue, absence=f"nothing starts to change in its box between {times}")
