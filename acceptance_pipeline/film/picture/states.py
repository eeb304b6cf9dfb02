"""Judges the size and corner radius of a morphing container in each of its states."""

from dataclasses import asdict, dataclass, replace

from PIL import ImageColor

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, judged, worst
from acceptance_pipeline.contract.quantities import number
from acceptance_pipeline.film.basis import rests_on, running_check
from acceptance_pipeline.film.delivered import film_of
from acceptance_pipeline.film.faults import all_faults, on_frame
from acceptance_pipeline.film.parameters import StatesParameters
from acceptance_pipeline.film.picture.container_shape import (
    Colour,
    RoundedRectangle,
    coverage_of,
    shape_at,
)
from acceptance_pipeline.film.picture.fault_pictures import fault_pictures
from acceptance_pipeline.film.picture.footage import FramesNeed, footage_of
from acceptance_pipeline.film.picture.frames import Pixels
from acceptance_pipeline.film.picture.morph import Morph, State, state_moments
from acceptance_pipeline.film.picture.stills import Still, read_still, require_likeness, unlike
from acceptance_pipeline.film.streams import Video
from acceptance_pipeline.film.timeline import format_shown, formats_of, frame_of, timeline_of

# How far compression may move the container's edges in the film from those in a still.
_COMPRESSION_PX = 1.5
_MOST_LISTED = 100


@dataclass(frozen=True)
class _Stage:
    """Where the container stands. `scale` is the film's pixels to one of the timeline's."""

    ground: Colour
    centre: tuple[float, float]
    scale: float

    def shape_in(self, rgb: Pixels, state: State, is_lossless: bool) -> RoundedRectangle | None:
        coverage = coverage_of(rgb, self.ground, ImageColor.getrgb(state.fill), is_lossless)
        return shape_at(coverage, self.centre)


def needs(context: CheckContext, parameters: StatesParameters) -> list[FramesNeed]:
    video = film_of(context, parameters).picture()
    moments = state_moments(timeline_of(context, parameters), video)
    numbers = [video.nearest_frame(moment.time_s) for moment in moments]
    return [FramesNeed(video.source.name, video.size, numbers)]


@rests_on("supplied")
def check_states(context: CheckContext, parameters: StatesParameters) -> Outcome:
    video = film_of(context, parameters).picture()
    timeline = timeline_of(context, parameters)
    morph, moments = timeline.read(Morph), state_moments(timeline, video)
    shown = format_shown(timeline, parameters.format, video)
    master = (formats_of(timeline) or [shown])[0]
    width, height = video.size
    centre = morph.container.cx * width / master.width, morph.container.cy * height / master.height
    stage = _Stage(ImageColor.getrgb(morph.ground), centre, width / shown.width)
    footage = footage_of(context, video)
    frames = footage.frames(video.size)

    outcomes = []
    for index, (state, moment) in enumerate(zip(morph.states, moments, strict=True)):
        if ImageColor.getrgb(state.fill) == stage.ground:
            raise timeline.error(f"states[{index}].fill is the ground's colour, so it has no edge.")
        try:
            frame = frame_of(moment, video)
            still = read_still(context, f"{parameters.stills}/states", frame, video)
            require_likeness(still, frames[frame], video)
            _require_same_size(still, frames[frame], state, stage, video)
        except MissingEvidenceError as error:
            outcomes.append(error.outcome())
        else:
            at_s = float(video.times_s[frame])
            outcomes.append(_judge(still, state, stage, at_s, parameters.tolerance_px))
    measured = [dict(outcome.observations) for outcome in outcomes if outcome.observations]
    faults = [on_frame(fault, video) for fault in all_faults(outcomes)]
    return replace(
        worst(outcomes),
        faults=tuple(faults),
        images=fault_pictures(context, video, footage.album, faults),
        subjects=sum(outcome.subjects for outcome in outcomes),
        observations={"states": measured[:_MOST_LISTED]},
        assumptions=video.assumptions,
        does_not_prove=running_check(context).does_not_prove + timeline.caveat("the states"),
    )


def _require_same_size(
    still: Still, frame: Pixels, state: State, stage: _Stage, video: Video
) -> None:
    """A container of the wrong size can hide within the mean of a frame."""
    nothing = RoundedRectangle(0, 0, 0)
    supplied = stage.shape_in(still.rgb, state, is_lossless=False) or nothing
    filmed = stage.shape_in(frame, state, is_lossless=False) or nothing
    gap_px = max(
        abs(supplied.width_px - filmed.width_px), abs(supplied.height_px - filmed.height_px)
    )
    if gap_px > _COMPRESSION_PX:
        raise unlike(still, video, f"by {gap_px:.1f} px in the size of the container")


def _judge(still: Still, state: State, stage: _Stage, at_s: float, tolerance_px: float) -> Outcome:
    shape = stage.shape_in(still.rgb, state, is_lossless=True)
    if shape is None:
        reason = f"{still.name} shows no container for state {state.name} at its centre."
        fix = f"Draw the container of state {state.name} around the timeline's centre."
        return failed(
            "container_absent", reason, faults=(Fault(state.name, reason, fix, at_s=at_s),)
        )
    sides = (
        ("width", shape.width_px / stage.scale, state.w),
        ("height", shape.height_px / stage.scale, state.h),
        # A radius past half the shorter side draws a pill.
        ("corner radius", shape.radius_px / stage.scale, min(state.r, state.w / 2, state.h / 2)),
    )
    ranked = sorted(sides, key=lambda entry: -abs(entry[1] - entry[2]))
    side, found_px, wanted_px = ranked[0]
    error_px = round(abs(found_px - wanted_px), 3)
    faults = [
        Fault(
            state.name,
            f"State {state.name} has a {name} of {found:.1f} px in {still.name}; the timeline "
            f"gives {number(wanted)} px.",
            f"Make the {name} of state {state.name} {number(wanted)} px.",
            observed=found - wanted,
            limit=tolerance_px,
            unit="px",
            at_s=at_s,
        )
        for name, found, wanted in ranked
        if round(abs(found - wanted), 3) > tolerance_px
    ]
    return judged(
        error_px <= tolerance_px,
        "state_differs",
        f"At worst, state {state.name} has a {side} of {found_px:.1f} px in {still.name}; "
        f"the timeline gives {number(wanted_px)} ± {number(tolerance_px)} px.",
        measure=Measure(error_px, tolerance_px, "px", at_s=at_s, subject=state.name),
        faults=tuple(faults),
        observations={
            "name": state.name,
            **{key: round(size_px / stage.scale, 2) for key, size_px in asdict(shape).items()},
        },
    )
