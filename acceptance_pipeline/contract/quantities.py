"""Numbers as people say them."""

import math
from collections.abc import Sequence

_SMALLER_UNITS = {
    "m": ((1.0, "m"), (1e-3, "mm"), (1e-6, "µm")),
    "m/s": ((1.0, "m/s"), (1e-3, "mm/s")),
}


def number(value: float, digits: int = 5) -> str:
    """A few significant digits, with no exponent for everyday sizes."""
    if math.isfinite(value) and 10**digits - 0.5 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def quantity(value: float, unit: str, digits: int = 5) -> str:
    """A value with its unit: 0.65 m reads "650 mm"."""
    for size, name in _SMALLER_UNITS.get(unit, ()):
        if abs(value) >= size * (1 - 10**-digits):
            return f"{number(value / size, digits)} {name}"
    if unit == "deg":
        return f"{number(value, digits)}°"
    return f"{number(value, digits)} {unit}".rstrip()


def compared(observed: float, limit: float, unit: str) -> tuple[str, str]:
    """Both in one unit, to three digits or as many more as it takes to tell them apart."""
    if abs(observed) < abs(limit) * 1e-6 < math.inf:
        observed = 0.0
    size, name = 1.0, unit
    if unit in _SMALLER_UNITS and (typical := _typical(observed, limit)):
        choices = _SMALLER_UNITS[unit]
        size, name = next((each for each in choices if typical >= each[0] / 2), choices[-1])
    suffix = "°" if unit == "deg" else f" {name}".rstrip()
    for digits in range(3, 16):
        first, second = number(observed / size, digits), number(limit / size, digits)
        if first != second or observed == limit:
            break
    return first + suffix, second + suffix


def _typical(observed: float, limit: float) -> float:
    """The size that chooses the unit: the limit's, unless the value is far beyond it."""
    sizes = [abs(value) for value in (limit, observed) if value and math.isfinite(value)]
    return math.sqrt(sizes[0]) * math.sqrt(max(sizes)) if sizes else 0.0


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """ "1 mesh", "2 meshes"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
