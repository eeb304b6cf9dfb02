"""From time codes to elapsed seconds. This loads without OpenUSD, for a command's own process."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import number

if TYPE_CHECKING:
    from acceptance_pipeline.scene.geometry import Array

Times = TypeVar("Times", float, "Array")


@dataclass(frozen=True)
class Clock:
    """Elapsed second s is the time code `start_code + s * codes_per_s`."""

    start_code: float
    end_code: float
    codes_per_s: float

    @property
    def duration_s(self) -> float:
        return self.elapsed_s(self.end_code)

    def elapsed_s(self, time_code: Times) -> Times:
        return (time_code - self.start_code) / self.codes_per_s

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
