"""The parameters of the film checks."""

from itertools import pairwise
from typing import Self

from pydantic import Field, model_validator

from acceptance_pipeline.contract.parameters import (
    Interval,
    NonNegative,
    Parameters,
    Positive,
    RelativeFile,
)


class FilmParameters(Parameters):
    film: RelativeFile | None = Field(
        default=None,
        description="The film. Needed unless it is the only one at the top of the delivery.",
    )
    timeline: RelativeFile = Field(
        default="timeline.json",
        description="The timeline, for checks that read one. One beside the contract wins.",
    )
    format: str | None = Field(default=None, description="A name from the timeline's `formats`.")


class TimelineParameters(FilmParameters):
    """The base of the checks that read a timeline."""

    def owner_files(self) -> tuple[str, ...]:
        return (self.timeline,)


class FormatParameters(FilmParameters):
    width: int | None = Field(default=None, gt=0, description="Pixels across, as displayed.")
    height: int | None = Field(default=None, gt=0, description="Pixels down, as displayed.")
    fps: Positive | None = Field(default=None, description="Frames a second, to 0.01.")
    duration_s: Positive | None = Field(default=None, description="Length, to one frame.")

    def owner_files(self) -> tuple[str, ...]:
        return () if self.format is None else (self.timeline,)


class DeterminismParameters(FilmParameters):
    renders: tuple[RelativeFile, RelativeFile] = Field(
        description="Two separate renders of the film, or of its opening."
    )
    interval_s: Interval | None = Field(
        default=None, description="The times to compare; all of the renders by default."
    )

    @model_validator(mode="after")
    def _two_files(self) -> Self:
        if self.renders[0] == self.renders[1]:
            raise ValueError("renders must name two different files")
        return self


class LoopSeamParameters(TimelineParameters):
    percentile: float = Field(
        default=95,
        ge=0,
        le=100,
        description="The percentile of frame-to-frame changes that the seam may reach.",
    )


class CueSyncParameters(TimelineParameters):
    boxes: RelativeFile = Field(
        default="cue-boxes.json",
        description="Where each cue shows. One beside the contract wins.",
    )
    max_frames: float = Field(
        default=1, ge=0, le=120, description="How many frames early or late a cue may show."
    )

    def owner_files(self) -> tuple[str, ...]:
        return (self.timeline, self.boxes)


class StatesParameters(TimelineParameters):
    stills: RelativeFile = Field(default="stills", description="The folder that holds `states/`.")
    tolerance_px: NonNegative = Field(
        default=2, description="The error allowed in width, height and corner radius."
    )


class TextVisibleParameters(TimelineParameters):
    stills: RelativeFile = Field(
        default="stills",
        description="The folder that holds `masks_on/`, `masks_off/` and `clip_off/`.",
    )
    clip_levels: float = Field(
        default=8, ge=0, lt=255, description="Levels by which `clip_off` may differ in a channel."
    )


class TextSizeParameters(TimelineParameters):
    audit: RelativeFile = Field(
        default="text-audit.json", description="The renderer's list of text sizes."
    )
    min_px: Positive = Field(description="The smallest size allowed.")


class LoudnessParameters(FilmParameters):
    target_lufs: float = Field(default=-14, description="The integrated loudness required.")
    tolerance_lu: NonNegative = Field(default=1, description="The distance allowed from it.")
    max_true_peak_dbtp: float = Field(default=-1, description="The highest true peak allowed.")
    dual_mono: bool = Field(
        default=False, description="Measure mono as if it played on two speakers: 3 LU louder."
    )


class CueSoundParameters(TimelineParameters):
    max_offset_s: float | None = Field(
        default=None,
        ge=0,
        le=0.25,
        description="How early or late a sound may start; one frame by default.",
    )


class SpringKey(Parameters):
    t: NonNegative = Field(description="When the target changes, in seconds.")
    v: float = Field(description="The new target.")


class TrackParameters(FilmParameters):
    track: RelativeFile = Field(description="A delivered CSV of `elapsed_s` and sampled values.")
    tolerance: NonNegative = Field(default=1e-3, description="The error allowed in a value.")


class SpringParameters(TrackParameters):
    freq_hz: float = Field(ge=1e-3, le=1e4, description="The undamped frequency.")
    damping: float = Field(ge=1e-6, le=1e3, description="The damping ratio; 1 is critical.")
    keys: tuple[SpringKey, ...] = Field(
        min_length=2, description="The targets. Without a period it rests at the first."
    )
    period_s: Positive | None = Field(default=None, description="The keys repeat after this long.")

    @model_validator(mode="after")
    def _keys_in_order(self) -> Self:
        for index, (earlier, later) in enumerate(pairwise(self.keys), start=1):
            if later.t < earlier.t:
                raise ValueError(f"keys[{index}].t must not be earlier than the one before")
        if self.period_s is not None and self.keys[-1].t > self.period_s:
            raise ValueError("keys must lie within period_s")
        return self


class LoopStateParameters(TrackParameters):
    period_s: Positive = Field(description="The loop's length. The track runs from 0 to here.")
    velocity_tolerance: NonNegative = Field(
        default=1e-2, description="The gap allowed in a value's change per second."
    )


class SourceParameters(FilmParameters):
    sources: tuple[RelativeFile, ...] = Field(
        min_length=1, description="Globs of delivered source files; `**` crosses folders."
    )
