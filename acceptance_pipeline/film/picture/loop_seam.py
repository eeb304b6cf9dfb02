"""Judges whether a loop jumps from its last frame to its first."""

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged
from acceptance_pipeline.contract.quantities import compared, counted
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.faults import on_frame, place
from acceptance_pipeline.film.parameters import LoopSeamParameters
from acceptance_pipeline.film.picture.fault_pictures import seam_picture
from acceptance_pipeline.film.picture.footage import DistinctChangesNeed, footage_of
from acceptance_pipeline.film.picture.series import FrameSeries
from acceptance_pipeline.film.streams import Floats, Video
from acceptance_pipeline.film.timeline import Loop, timeline_of

# A loop may be at its fastest as it crosses the seam.
_FASTER_THAN_BESIDE = 1.1
# The share of an encoder's noise that is taken for a real change.
_NOISE_LEFT = 0.03


def needs(context: CheckContext, parameters: LoopSeamParameters) -> list[DistinctChangesNeed]:
    return [DistinctChangesNeed(film_of(context, parameters).name)]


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
    footage = footage_of(context, video)
    seam, usual, net_of_noise = _seam(video, footage.series, parameters.percentile)
    at_s, is_smooth = float(video.times_s[-1]), seam <= usual
    observed, limit = compared(seam, usual, "grey levels")
    reason = (
        f"From its last frame to its first, {film.name} changes by {observed}"
        f"{', apart from the noise of its encoder' if net_of_noise else ''}; its usual changes "
        f"reach {limit}."
    )
    fix = f"End every movement so that {place(video, at_s)} leads into the first frame."
    fault = Fault(film.name, reason, fix, observed=seam, limit=usual, unit="levels", at_s=at_s)
    return judged(
        is_smooth,
        "loop_seam_jumps",
        reason,
        measure=Measure(seam, usual, "levels", at_s=at_s, subject=film.name),
        assumptions=video.assumptions,
        faults=() if is_smooth else (on_frame(fault, video),),
        images=() if is_smooth else (seam_picture(context, video, footage.album),),
    )


def _seam(video: Video, series: FrameSeries, percentile: float) -> tuple[float, float, bool]:
    """The change at the seam, the most allowed, and whether both leave out an encoder's noise.

    The first frame is a keyframe and the last is not, so their noise differs though nothing moved.
    Other keyframes make the usual change look larger than it is.
    """
    whole, usual = series.seam_levels, _usual(series.change_levels[1:], percentile)
    if video.is_lossy:
        seam, others = float(series.distinct_levels[0]), series.distinct_levels[1:]
        allowed = _usual(others, percentile) + _NOISE_LEFT * max(0, whole - seam)
        if (seam <= allowed) != (whole <= usual):
            return seam, allowed, True
    return whole, usual, False


def _usual(changes_levels: Floats, percentile: float) -> float:
    beside = float(min(changes_levels[0], changes_levels[-1]))
    return max(float(np.percentile(changes_levels, percentile)), _FASTER_THAN_BESIDE * beside)
