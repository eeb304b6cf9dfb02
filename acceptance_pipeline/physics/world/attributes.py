"""Vendors' attributes. Their schemas are not registered, so OpenUSD knows no fallback or type."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Usd

from acceptance_pipeline.physics.world.notes import WorldNotes, authored_paths

# Exporters write the largest float, or thereabouts, for "no limit".
UNLIMITED = 1e30
Span = tuple[float, float]


@dataclass(frozen=True)
class Softness:
    """How a constraint yields, in MuJoCo's terms and with its defaults."""

    solref: tuple[float, ...] = (0.02, 1.0)
    solimp: tuple[float, ...] = (0.9, 0.95, 0.001, 0.5, 2.0)


def schemas_of(prim: Usd.Prim) -> list[str]:
    """Unregistered schemas are missing from `GetAppliedSchemas`."""
    return list(prim.GetPrimTypeInfo().GetAppliedAPISchemas())


def value_of(prim: Usd.Prim, name: str, fallback: Any = None) -> Any:
    attribute = prim.GetAttribute(name)
    value = attribute.Get() if attribute else None
    if isinstance(fallback, int | float) and not isinstance(value, int | float):
        return fallback  # The engine refuses a scene that has something else for a number.
    return fallback if value is None or (hasattr(value, "__len__") and not len(value)) else value


def targets_of(prim: Usd.Prim, name: str) -> list[str]:
    relationship = prim.GetRelationship(name)
    return [str(path) for path in relationship.GetTargets()] if relationship else []


class PrimValues:
    """Reads one prim's numbers in SI, lists them for the readback, and refuses senseless ones.

    A mapping of scales holds the names under which a value may be written, the preferred first.
    """

    def __init__(self, prim: Usd.Prim, notes: WorldNotes, owner: str | None = None) -> None:
        self.prim, self.notes = prim, notes
        self.owner = owner or str(prim.GetPath())
        self._authored = frozenset(prim.GetAuthoredPropertyNames())

    def first(self, scales: Mapping[str, float]) -> str | None:
        found = (name for name in scales if name in self._authored)
        return next((name for name in found if value_of(self.prim, name) is not None), None)

    def numbers(
        self,
        listed_as: str,
        name: str,
        fallback: tuple[float, ...],
        scale: float = 1.0,
        unit: str = "",
    ) -> tuple[float, ...]:
        """As many as the fallback has, which fills in for those left out."""
        if not self.first({name: scale}):
            return fallback
        given = np.ravel(value_of(self.prim, name))[: len(fallback)]
        if given.dtype.kind not in "biuf" or not np.isfinite(given).all():
            self._refuse(name)
            return fallback
        values = (*(given * scale).tolist(), *fallback[len(given) :])
        self._list(listed_as, values if len(values) > 1 else values[0], unit, name)
        return values

    def number(
        self, listed_as: str, name: str, fallback: float = 0.0, scale: float = 1.0, unit: str = ""
    ) -> float:
        return self.numbers(listed_as, name, (fallback,), scale, unit)[0]

    def amount(
        self, listed_as: str, unit: str, scales: Mapping[str, float], fallback: float = 0.0
    ) -> float:
        """It cannot be negative. It can be infinite only if the fallback is, as for a limit."""
        name = self.first(scales)
        value = value_of(self.prim, name) if name else None
        if name is None or value == -math.inf:  # Newton and PhysX so ask for their own default.
            return fallback
        amount = float(value) if isinstance(value, int | float) else math.nan
        if amount >= UNLIMITED and fallback == math.inf:
            amount = math.inf
        elif not 0 <= amount < math.inf:
            self._refuse(name)
            return fallback
        self._list(listed_as, amount * scales[name], unit, name)
        return amount * scales[name]

    def span(self, listed_as: str, stem: str, switch: str) -> Span | None:
        """One of MuJoCo's ranges, unless it is empty or its switch is off."""
        names = (f"{stem}:min", f"{stem}:max")
        low, high = (value_of(self.prim, name, 0.0) for name in names)
        if value_of(self.prim, switch) == "false" or not low < high:
            return None
        self._list(listed_as, (low, high), "", *names)
        return low, high

    def softness(self, listed_as: str, suffix: str = "") -> Softness:
        return Softness(
            self.numbers(f"{listed_as}_solref", f"mjc:solref{suffix}", Softness.solref),
            self.numbers(f"{listed_as}_solimp", f"mjc:solimp{suffix}", Softness.solimp),
        )

    def _list(self, listed_as: str, value: Any, unit: str, *names: str) -> None:
        self.notes.value(self.owner, listed_as, value, unit, authored_paths(self.prim, *names))

    def _refuse(self, name: str) -> None:
        problem = f"has {name} = {value_of(self.prim, name)!s:.60}."
        self.notes.refuse("value_invalid", str(self.prim.GetPath()), problem)
