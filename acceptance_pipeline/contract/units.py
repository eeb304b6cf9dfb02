"""The unit that a column's heading states, and what brings its cells to the unit that is wanted."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

# The factors by which a scene is off when its metres, centimetres, millimetres or inches are taken
# for one another.
UNIT_SLIPS = (100, 0.01, 1000, 0.001, 1 / 0.0254, 0.0254)

_LENGTHS = {
    "m meter metre": 1.0,
    "cm centimeter centimetre": 1e-2,
    "mm millimeter millimetre": 1e-3,
    "um μm micron micrometer micrometre": 1e-6,
    "km kilometer kilometre": 1e3,
    "in inch inches": 0.0254,
    "ft foot feet": 0.3048,
}
_TIMES = {
    "s sec second": 1.0,
    "ms msec millisecond": 1e-3,
    "min minute": 60.0,
    "h hr hour": 3600.0,
}
_ANGLES = {"deg degree": 1.0, "rad radian": 180 / math.pi, "turn rev revolution": 360.0}
_SIZES = {
    "length": _LENGTHS,
    "time": _TIMES,
    "angle": _ANGLES,
    "mass": {
        "kg kilo kilogram": 1.0,
        "g gr gram gramme": 1e-3,
        "mg milligram": 1e-6,
        "t tonne": 1e3,
        "lb pound": 0.45359237,
        "oz ounce": 0.028349523125,
    },
    "force": {"n newton": 1.0, "kn kilonewton": 1e3, "lbf": 4.4482216152605, "kgf": 9.80665},
    "torque": {"nm n_m": 1.0, "ncm n_cm": 1e-2, "nmm n_mm": 1e-3},
    "speed": {"mph": 0.44704, "kph kmh": 1 / 3.6},
    "turning speed": {"rpm": 6.0},
    "acceleration": {"m_s2": 1.0, "cm_s2": 1e-2},
    "density": {"kg_m3 g_l": 1.0, "g_cm3 g_ml kg_l": 1e3},
    "size": {
        "byte": 1.0,
        "kb": 1e3,
        "mb": 1e6,
        "gb": 1e9,
        "kib": 2**10,
        "mib": 2**20,
        "gib": 2**30,
    },
    "pixels": {"px pixel": 1.0},
    "frames": {"frame": 1.0},
    "share": {"percent pct": 1e-2},
}
# At the end of a heading these may be plain words: `opening_min`, `slide_in`.
_ALSO_WORDS = ("in", "min", "h", "t", "foot", "feet", "turn", "rev", "second", "frame")
_REMARKS = {
    *("min", "max", "minimum", "maximum", "least", "most", "approx", "total", "net", "gross"),
    *("nominal", "measured", "target", "required", "expected", "optional", "each", "limit", "si"),
    *("x", "y", "z", "world", "local", "empty", "full", "open", "closed", "spec", "actual"),
}


@dataclass(frozen=True)
class StatedUnit:
    name: str
    measures: str
    size: float


def _all_units() -> dict[str, StatedUnit]:
    units = {
        name + ending: StatedUnit(name, measures, size)
        for measures, sizes in _SIZES.items()
        for names, size in sizes.items()
        for name in names.split()
        for ending in (("", "s") if len(name) > 2 or name in ("kg", "lb", "hr") else ("",))
    }
    rates = {"length": "speed", "angle": "turning speed"}
    for over, under in [(a, b) for a in units for b in ("s", "sec", "min", "h")]:
        if measures := rates.get(units[over].measures):
            name = f"{over}_{under}"
            units[name] = StatedUnit(
                f"{over}/{under}", measures, units[over].size / units[under].size
            )
    return units


_UNITS = _all_units()


def unit_at_end(name: str) -> tuple[str, StatedUnit | None]:
    """A name less its unit, and that unit: `max_m_s` is `max` in metres a second."""
    words = _words(name)
    for length in (2, 1):
        if unit := _UNITS.get("_".join(words[-length:])):
            return "_".join(words[:-length]), unit
    return "_".join(words), None


@lru_cache(maxsize=1024)
def factor_between(heading: str, wanted_name: str, nearby: str = "") -> float:
    """What to multiply a column by, for a parameter or a required column whose name has its unit.

    Raises `ValueError`, with a clause that says why, if the heading's unit does not fit. If it
    has none, another unit must not be named elsewhere in it, or in the `nearby` text.
    """
    wanted = unit_at_end(wanted_name)[1]
    stated = _bracketed_unit(heading, wanted) or _trailing_unit(heading, wanted)
    if stated is None:
        _require_no_stray_unit(f"{heading} {nearby}", wanted)
        return 1.0
    if wanted is None:
        return _without_a_wanted_unit(heading, stated)
    if stated.measures != wanted.measures:
        raise ValueError(f"is in {stated.name}, which cannot be converted to {wanted.name}")
    return stated.size / wanted.size


def _require_no_stray_unit(text: str, wanted: StatedUnit | None) -> None:
    """Under the title "All sizes in mm", a limit of 1500 must not be taken for metres."""
    for unit in filter(None, map(_UNITS.get, _words(text))):
        is_alike = wanted and unit.measures == wanted.measures and unit.size != wanted.size
        if is_alike and unit.name not in _ALSO_WORDS:
            raise ValueError(f"may be in {unit.name}: end its heading with its unit, in brackets")


def _without_a_wanted_unit(heading: str, stated: StatedUnit) -> float:
    """A `tolerance` may be in stage units, so five millimetres must not pass for five of those."""
    if stated.measures == "share":
        return stated.size
    may_be_a_word = stated.name in _ALSO_WORDS and not re.search(r"[(\[]", heading)
    if stated.size != 1 and not may_be_a_word:
        raise ValueError(
            f"is in {stated.name}, and the parameter has no fixed unit to convert that to. "
            "Give the numbers as the parameter takes them, and take the unit out of the heading"
        )
    return 1.0


def _words(text: str) -> list[str]:
    for sign, word in (("°", " deg "), ("%", " percent "), ("²", "2"), ("³", "3"), ("^", "")):
        text = text.replace(sign, word)
    text = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", text)  # massKg
    return [word for word in re.split(r"[\W_]+", text.casefold()) if word not in ("", "per")]


def _bracketed_unit(heading: str, wanted: StatedUnit | None) -> StatedUnit | None:
    """What stands in brackets is taken for a unit, unless it is an everyday remark."""
    for text in reversed(re.findall(r"[(\[]([^()\[\]]*)[)\]]", heading)):
        if text.strip() in ('"', "″"):
            return _UNITS["inch"]
        words = _words(text)
        if wanted and wanted.measures == "time" and words == ["min"]:
            return _UNITS["min"]
        words = words if "_".join(words) in _UNITS and len(words) > 1 else _less_remarks(words)
        if unit := _UNITS.get("_".join(words)):
            return unit
        if words and wanted:
            raise ValueError(f"is in {text.strip()}, which is not a unit that is known")
    return None


def _less_remarks(words: list[str]) -> list[str]:
    kept = [word for word in words if word not in _REMARKS]
    return kept[1:] if len(kept) > 1 and kept[0] == "in" else kept


def _trailing_unit(heading: str, wanted: StatedUnit | None) -> StatedUnit | None:
    words = _words(heading)
    # In `mass_g_max` the unit is not quite last.
    while len(words) > 1 and words[-1] in _REMARKS and not _is_alike(words, wanted):
        words.pop()
    unit = unit_at_end("_".join(words))[1]
    if unit is None or wanted is None or unit == wanted:
        return unit
    if unit.measures != wanted.measures:
        return None if len(unit.name) == 1 or unit.name in _ALSO_WORDS else unit
    if words[-1] in _ALSO_WORDS and unit.name == words[-1]:
        raise ValueError(f"may be in {unit.name}: put its unit in brackets")
    return unit


def _is_alike(words: list[str], wanted: StatedUnit | None) -> bool:
    unit = unit_at_end("_".join(words))[1]
    return bool(unit and wanted and unit.measures == wanted.measures)
