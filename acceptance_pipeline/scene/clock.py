"""From time codes to elapsed seconds. This loads without OpenUSD, for a command's own process."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import number

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from acceptance_pipeline.scene.geometry import Array

Times = TypeVar("Times", float, "Array")

MOST_EXAMINED_FRAMES = 1_000_000


@dataclass(frozen=True)
class Clock:
    """Elapsed second s is the time code `start_code + s * codes_per_s`.

    `stated_frames_per_s` is the scene's `framesPerSecond`, if it has a usable one.
    """

    start_code: float
    end_code: float
    codes_per_s: float
    stated_frames_per_s: float | None = None

    @property
    def frames_per_s(self) -> float:
        """Time codes are taken for frames where their rate is one that films are made at."""
        if self.stated_frames_per_s:
            return self.stated_frames_per_s
        return self.codes_per_s if 23.9 <= self.codes_per_s <= 120 else 24.0

    @property
    def codes_per_frame(self) -> float:
        return self.codes_per_s / self.frames_per_s

    @property
    def duration_s(self) -> float:
        return self.elapsed_s(self.end_code)

    def elapsed_s(self, time_code: Times) -> Times:
        return (time_code - self.start_code) / self.codes_per_s

    def frame(self, time_code: float) -> int | float:
        """The producer's own number for a moment, to a hundredth of a frame."""
        frame = round(float(time_code) / self.codes_per_frame, 2)
        return int(frame) if frame.is_integer() else frame

    def unchecked_code(self, elapsed_s: Times) -> Times:
        """The time code of a moment, whether or not it lies in the range."""
        return self.start_code + elapsed_s * self.codes_per_s

    def time_code(self, elapsed_s: float) -> float:
        """The time code of a moment, which must lie in the range, give or take two ULPs."""
        code = self.unchecked_code(elapsed_s)
        slack = 2 * math.ulp(max(abs(self.start_code), abs(self.end_code)))
        if not self.start_code - slack <= code <= self.end_code + slack:
            raise MissingEvidenceError(
                "time_outside_range",
                f"{number(elapsed_s, 12)} s lies outside the scene's range, which lasts "
                f"{number(self.duration_s, 12)} s. Supply a range that covers it.",
            )
        return min(max(code, self.start_code), self.end_code)

    def moment_code(self, elapsed_s: float) -> float:
        """As `time_code`, but a moment up to one frame past the end is the end.

        Frames 1 to 48 at 24 a second are an animator's two seconds.
        """
        frames_late = (elapsed_s - self.duration_s) * self.frames_per_s
        # Two seconds at 23.976 are typed as 2.002, which is a hair more than 48 frames.
        return self.end_code if 0 <= frames_late <= 1.001 else self.time_code(elapsed_s)

    def codes_of(self, interval_s: Sequence[float] | None) -> tuple[float, float]:
        """The first and last time code of an interval; without one, of the whole range."""
        if interval_s is None:
            return self.start_code, self.end_code
        return self.moment_code(interval_s[0]), self.moment_code(interval_s[-1])


def every_frame(clock: Clock, start: float, end: float, keys: "ArrayLike" = ()) -> "Array":
    """The time codes of "at every frame": each frame and key, and three between each two."""
    import numpy as np

    step = clock.codes_per_frame
    if (end - start) / step > MOST_EXAMINED_FRAMES:
        raise MissingEvidenceError(
            "limit_exceeded",
            f"The interval has more than {MOST_EXAMINED_FRAMES:,} frames. Ask for a shorter one.",
        )
    frames = np.arange(math.ceil(start / step), math.floor(end / step) + 1) * step
    codes = np.unique(np.concatenate([[start, end], frames, np.asarray(keys, dtype=float)]))
    codes = codes[(codes >= start) & (codes <= end)]
    between = codes[:-1, None] + np.diff(codes)[:, None] * (0.25, 0.5, 0.75)
    return np.union1d(codes, between)
