"""A film's picture and sound, with the real time of every frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.film.decoder import StreamSource
from acceptance_pipeline.intake.sequences import FrameSequence

Floats = NDArray[np.float64]
Size = tuple[int, int]
Span = tuple[float, float]


@dataclass(frozen=True)
class Video:
    """`times_s` count from the first frame, which the file's own clock puts at `origin_s`.

    `size` is as displayed. `decoded_size` differs from it where pixels are not square.
    At a variable rate, `fps` is the average and `frame_s` the length of the quicker frames.
    `refreshes` are the keyframes amid predicted frames, where an encoder's noise changes at once.
    `matrix` is the colour matrix that the film is tagged with.
    """

    source: StreamSource
    codec: str
    pixel_format: str
    size: Size
    decoded_size: Size
    times_s: Floats
    duration_s: float
    fps: float
    frame_s: float
    is_constant_rate: bool
    assumptions: tuple[Assumption, ...]
    origin_s: float = 0.0
    is_full_range: bool = True
    is_lossy: bool = False
    matrix: str | None = None
    refreshes: frozenset[int] = frozenset()
    first_timecode: str | None = None
    sequence: FrameSequence | None = None

    @property
    def frame_count(self) -> int:
        return len(self.times_s)

    @property
    def has_luma(self) -> bool:
        """Whether ffmpeg is given it as brightness and colour differences."""
        return self.sequence is None and self.pixel_format.startswith("yuv")

    def first_frame_from(self, time_s: float) -> int:
        """The first frame at or after this time; `frame_count` if there is none."""
        return int(np.searchsorted(self.times_s, time_s - 1e-6))

    def frame_showing(self, time_s: float) -> int:
        return max(0, int(np.searchsorted(self.times_s, time_s + 1e-6)) - 1)

    def nearest_frame(self, time_s: float) -> int:
        return self.frame_showing(time_s + self.frame_s / 2)

    def start_of(self, frame: int) -> float:
        """`frame_count` stands for the film's end."""
        return float(self.times_s[frame]) if frame < self.frame_count else self.duration_s

    def span_of(self, frames: range) -> Span:
        return self.start_of(frames.start), self.start_of(frames.stop)

    def number_at(self, time_s: float) -> int:
        """The producer's own number for a moment's frame: in a sequence, that of its file."""
        if self.sequence is None:
            return self.frame_showing(time_s)
        return next(iter(self.sequence.files)) + int(time_s * self.fps + 1e-6)


@dataclass(frozen=True)
class Audio:
    """One sound track. `label` is the film's name, with the track's number if it has several.

    `full_scale` is the highest sample that the format can hold, if that is below 1.
    `span_s` is from its first sample to its last, on the file's own clock.
    """

    source: StreamSource
    label: str
    codec: str
    sample_rate_hz: int
    channels: int
    layout: str | None
    full_scale: float
    span_s: Span | None
    assumptions: tuple[Assumption, ...] = ()


@dataclass(frozen=True)
class Film:
    """`tracks` are in the file's order. `mixes` are what can be played, the default first.

    The two differ where each channel of one mix has a track to itself.
    """

    name: str
    video: Video | None
    tracks: tuple[Audio, ...] = ()
    mixes: tuple[Audio, ...] = ()

    def picture(self) -> Video:
        if self.video is None:
            raise MissingEvidenceError("stream_absent", f"{self.name} has no video stream.")
        return self.video

    def sounds(self, track: int | None = None) -> tuple[Audio, ...]:
        """One track, counted from 1, or else every mix. There is at least one."""
        if not self.tracks:
            raise MissingEvidenceError(
                "stream_absent",
                f"{self.name} has no audio stream. If it is meant to be silent, judge it by the "
                "profile film-picture.",
            )
        if track is not None and track > len(self.tracks):
            has = counted(len(self.tracks), "sound track")
            raise MissingEvidenceError("stream_absent", f"{self.name} has {has}, not {track}.")
        return self.mixes if track is None else (self.tracks[track - 1],)

    def sound_spans_s(self) -> list[Span]:
        """When each mix starts and ends, counted from the first frame."""
        origin_s = self.picture().origin_s
        spans_s = (mix.span_s or (origin_s, origin_s) for mix in self.mixes)
        return [(start_s - origin_s, end_s - origin_s) for start_s, end_s in spans_s]
