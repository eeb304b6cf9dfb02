"""Numbers as people say them."""

import math
from collections.abc import Sequence

_SMALLER_UNITS = {
    "m": ((1.0, "m"), (1e-3, "mm"), (1e-6, "µm")),
    "m/s": ((1.0, "m/s"), (1e-3, "mm/s")),
}


def number(value: float, digits: int = 5) -> str:
    """A few significant digits, with no exponent for everyday sizes."""
    if math.isfinite(value) and 10**digits <= abs(value) < 1e12:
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


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """ "1 mesh", "2 meshes"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
