"""One axis of a plot: from values to pixels, with round ticks in a human unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

_SMALLER_UNITS = {
    "m": ((1e-3, 1e-6, "µm"), (2.0, 1e-3, "mm")),
    "m/s": ((1.0, 1e-3, "mm/s"),),
}
# A smaller spread than this is rounding noise, and is drawn flat.
_NOISE = 1e-9


@dataclass(frozen=True)
class Tick:
    px: float
    label: str


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    low_px: float
    high_px: float

    @classmethod
    def around(cls, values: Sequence[float], low_px: float, high_px: float, pad: float) -> "Scale":
        """A scale that holds the values, with a share of their spread to spare at each end."""
        low, high = min(values), max(values)
        size = max(abs(low), abs(high))
        spare = (high - low) * pad
        if high - low <= _NOISE * max(size, _NOISE):
            spare = size / 10 if size > _NOISE else 1.0
        return cls(low - spare, high + spare, low_px, high_px)

    @property
    def px_per_unit(self) -> float:
        return abs(self.high_px - self.low_px) / (self.high - self.low)

    def zoomed(self, px_per_unit: float) -> "Scale":
        middle = (self.low + self.high) / 2
        half = abs(self.high_px - self.low_px) / px_per_unit / 2
        return Scale(middle - half, middle + half, self.low_px, self.high_px)

    def pixels(self, values: Sequence[float]) -> list[float]:
        slope = (self.high_px - self.low_px) / (self.high - self.low)
        low, low_px = self.low, self.low_px
        return [low_px + (value - low) * slope for value in values]

    def px(self, value: float) -> float:
        return round(self.pixels([value])[0], 1)

    def ticks(self, unit: str, most: int) -> tuple[list[Tick], str]:
        """Ticks at round values, and the unit that their labels are in."""
        size, unit = _human_unit(max(abs(self.low), abs(self.high)), unit)
        low, high = self.low / size, self.high / size
        power = 10.0 ** math.floor(math.log10((high - low) / most))
        step = next(power * m for m in (1, 2, 5, 10, 20) if (high - low) / (power * m) <= most)
        values = [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return [Tick(self.px(value * size), f"{value + 0.0:.7g}") for value in values], unit


def _human_unit(largest: float, unit: str) -> tuple[float, str]:
    for below, size, name in _SMALLER_UNITS.get(unit, ()):
        if largest < below:
            return size, name
    return 1.0, unit
