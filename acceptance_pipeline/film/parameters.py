"""The parameters of the film checks."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from acceptance_pipeline.contract.parameters import (
    Interval,
    NonNegative,
    Parameters,
    Positive,
    RelativeFile,
)

_Names = Annotated[tuple[str, ...], Field(min_length=1)]
_Level = Annotated[float, Field(ge=0, le=255)]


class FilmParameters(Parameters):
    film: RelativeFile | None = Field(
        default=None,
        description="A file, or a sequence such as `shot.####.exr`. Needed if there are several.",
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
    codecs: _Names | None = Field(
        default=None, description="The video codecs allowed, by ffprobe's names, such as `h264`."
    )
    pixel_formats: _Names | None = Field(
        default=None, description="The pixel formats allowed, such as `yuv420p`."
    )
    constant_rate: bool = Field(default=False, description="Every frame must last equally long.")
    faststart: bool = Field(
        default=False, description="An MP4 or MOV must have its index before its media."
    )
    max_length_gap_s: NonNegative | None = Field(
        default=None,
        description="How far the sound's start, end or length may be from the picture's.",
    )
    frames: tuple[int, int] | None = Field(
        default=None, description="The first and the last frame number of a sequence."
    )

    @model_validator(mode="after")
    def _frames_in_order(self) -> Self:
        if self.frames is not None and self.frames[0] > self.frames[1]:
            raise ValueError("frames must give the first frame, then the last")
        return self

    def owner_files(self) -> tuple[str, ...]:
        return () if self.format is None else (self.timeline,)


class DefectsParameters(FilmParameters):
    max_black_s: NonNegative = Field(
        default=0.5, description="The longest that the picture may be black or plain white."
    )
    max_frozen_s: NonNegative | None = Field(
        default=None, description="The longest that it may stand still; no limit by default."
    )
    max_repeats: int | None = Field(
        default=None,
        ge=0,
        description="How many frames may repeat the one before, amid motion; no limit by default.",
    )
    allow: tuple[Interval, ...] = Field(
        default=(), description="Intervals, in seconds, in which nothing counts as a defect."
    )


class FlashesParameters(FilmParameters):
    max_per_s: NonNegative = Field(default=3, description="The most flashes in any one second.")


class ColourProbe(Parameters):
    time_s: NonNegative = Field(description="When to look.")
    box: tuple[NonNegative, NonNegative, Positive, Positive] = Field(
        description="x, y, width and height, in the film's pixels from its top left."
    )
    rgb: tuple[_Level, _Level, _Level] = Field(description="The box's mean colour, from 0 to 255.")


class ColoursParameters(FilmParameters):
    probes: tuple[ColourProbe, ...] = Field(
        min_length=1, max_length=200, description="The colours that must be found."
    )
    tolerance: _Level = Field(default=6, description="The levels by which a channel may differ.")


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


class SoundParameters(FilmParameters):
    sound_track: int | None = Field(
        default=None, ge=1, description="The one sound track to judge, from 1; all by default."
    )


class ChannelsParameters(SoundParameters):
    count: int | None = Field(default=None, ge=1, description="The number of channels required.")
    min_correlation: float = Field(
        default=0, ge=-1, le=1, description="The least for left with right: 1 is mono, −1 cancels."
    )
    max_silence_s: NonNegative | None = Field(
        default=None, description="The longest that all channels may stay under −60 dBFS."
    )


class SmallSpeakerParameters(SoundParameters):
    max_loss_lu: NonNegative | None = Field(
        default=None, description="The most loudness that may be lost. With it, the check gates."
    )


class LoudnessParameters(SoundParameters):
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
