"""Judges the mean colour of boxes of the picture, as a player would show it."""

import math
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Assumption, Measure, Outcome, judged, worst
from acceptance_pipeline.contract.quantities import compared, counted
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.faults import on_frame, place, summary
from acceptance_pipeline.film.parameters import ColourProbe, ColoursParameters
from acceptance_pipeline.film.picture.fault_pictures import fault_pictures
from acceptance_pipeline.film.picture.footage import FramesNeed, footage_of
from acceptance_pipeline.film.picture.frames import ColourFrames
from acceptance_pipeline.film.streams import Floats, Video
from acceptance_pipeline.film.timeline import Moment, frame_of

# The shares of red and of blue in brightness.
_MATRICES = {"BT.601": (0.299, 0.114), "BT.709": (0.2126, 0.0722)}
_LIKE_LEVELS = 3
_MOST_LISTED = 100


@dataclass(frozen=True)
class _Swatch:
    """What was found for a probe. `error_levels` is signed, in the channel that is furthest off."""

    subject: str
    probe: ColourProbe
    at_s: float
    rgb: Floats
    error_levels: float


def needs(context: CheckContext, parameters: ColoursParameters) -> list[FramesNeed]:
    video = film_of(context, parameters).picture()
    numbers = [video.nearest_frame(probe.time_s) for probe in parameters.probes]
    return [FramesNeed(video.source.name, video.size, numbers, _players_matrix(video))]


@rests_on("measured")
def check_colours(context: CheckContext, parameters: ColoursParameters) -> Outcome:
    video = film_of(context, parameters).picture()
    footage = footage_of(context, video)
    frames = footage.frames(video.size, _players_matrix(video))
    swatches, outcomes = [], []
    for index, probe in enumerate(parameters.probes):
        try:
            swatches.append(_swatch(f"probes[{index}]", probe, video, frames))
        except MissingEvidenceError as error:
            outcomes.append(error.outcome())
    if swatches:
        outcome = _judge(swatches, parameters.tolerance, video)
        images = fault_pictures(context, video, footage.album, outcome.faults)
        outcomes.append(replace(outcome, images=images))
    assumptions = video.assumptions
    if video.has_luma and video.matrix is None:
        matrix = "BT.601" if _players_matrix(video) == "auto" else "BT.709"
        text = f"{video.source.name} names no colour matrix, and players take it for {matrix}."
        assumptions += (Assumption(text),)
    return replace(worst(outcomes), subjects=len(swatches), assumptions=assumptions)


def _players_matrix(video: Video) -> str:
    """ffmpeg takes every untagged film for BT.601. Players take one in HD for BT.709."""
    is_high_definition = video.decoded_size[0] >= 1280 or video.decoded_size[1] >= 720
    is_untagged = video.has_luma and video.matrix is None
    return "bt709" if is_untagged and is_high_definition else "auto"


def _swatch(subject: str, probe: ColourProbe, video: Video, frames: ColourFrames) -> _Swatch:
    frame = frame_of(Moment(subject, probe.time_s), video)
    x, y, width, height = probe.box
    if x + width > video.size[0] or y + height > video.size[1]:
        raise MissingEvidenceError(
            "box_outside_frame",
            f"The box of {subject} reaches outside {video.source.name}, which is "
            f"{video.size[0]}×{video.size[1]}.",
        )
    box = frames[frame][int(y) : math.ceil(y + height), int(x) : math.ceil(x + width)]
    rgb = box.mean(axis=(0, 1))
    errors = rgb - probe.rgb
    return _Swatch(subject, probe, video.start_of(frame), rgb, float(max(errors, key=abs)))


def _judge(swatches: list[_Swatch], tolerance: float, video: Video) -> Outcome:
    ranked = sorted(swatches, key=lambda swatch: -abs(swatch.error_levels))
    faults = [_fault(one, tolerance, video) for one in ranked if abs(one.error_levels) > tolerance]
    furthest = ranked[0]
    observed, limit = compared(abs(furthest.error_levels), tolerance, "levels")
    sound = (
        f"In {counted(len(swatches), 'box', 'boxes')} of {video.source.name}, the colour is off "
        f"by at most {observed}; the limit is {limit}."
    )
    measure = Measure(abs(furthest.error_levels), tolerance, "levels", at_s=furthest.at_s)
    return judged(
        not faults,
        "colour_differs",
        summary(faults) if faults else sound,
        measure=replace(measure, subject=furthest.subject),
        faults=tuple(faults),
        observations={"found_rgb": [one.rgb.round(1) for one in swatches[:_MOST_LISTED]]},
    )


def _fault(swatch: _Swatch, tolerance: float, video: Video) -> Fault:
    observed, limit = compared(abs(swatch.error_levels), tolerance, "levels")
    wanted, where = _written(np.array(swatch.probe.rgb)), place(video, swatch.at_s)
    box = ", ".join(f"{edge:g}" for edge in swatch.probe.box)
    fault = Fault(
        swatch.subject,
        f"In {where} of {video.source.name}, the box [{box}] is {_written(swatch.rgb)}, "
        f"{observed} from {wanted}; the limit is {limit}.",
        _encoding_fix(swatch, video) or f"Make the box [{box}] {wanted} in {where}.",
        observed=swatch.error_levels,
        limit=tolerance,
        unit="levels",
        at_s=swatch.at_s,
    )
    return on_frame(fault, video)


def _encoding_fix(swatch: _Swatch, video: Video) -> str | None:
    """If the colour is what a mistaken matrix or range makes of the right one."""
    wanted = np.array(swatch.probe.rgb)
    mistakes = {
        f"It reads as {encoded} decoded as {decoded}: convert with the matrix that the film is "
        "tagged with, and tag it": np.linalg.solve(_to_luma(decoded), _to_luma(encoded) @ wanted)
        for encoded, decoded in permutations(_MATRICES)
    }
    range_fix = "It reads as {} range decoded as {}: tag the film with the range that encoded it"
    mistakes[range_fix.format("limited", "full")] = 16 + wanted * 219 / 255
    mistakes[range_fix.format("full", "limited")] = (wanted - 16) * 255 / 219
    for fix, shown in mistakes.items():
        if video.has_luma and np.abs(shown.clip(0, 255) - swatch.rgb).max() <= _LIKE_LEVELS:
            return f"{fix}."
    return None


def _to_luma(matrix: str) -> Floats:
    """From RGB to brightness and the two colour differences."""
    red, blue = _MATRICES[matrix]
    luma = np.array([red, 1 - red - blue, blue])
    from_red, _, from_blue = np.eye(3) - luma
    return np.array([luma, from_blue / (1 - blue), from_red / (1 - red)])


def _written(rgb: Floats) -> str:
    return f"({', '.join(f'{level:.0f}' for level in rgb)})"
