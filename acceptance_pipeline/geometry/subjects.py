"""What the geometry checks look at: the surfaces beneath a prim, and their clock."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import AcceptanceError, ContractError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Authored, Fault, finding_and_fix
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.scene.clock import Clock, every_frame
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.surface import Surface
from acceptance_pipeline.scene.transforms import transform_chain, varies

# Points are authored in single precision. A limit that is met to within this share is met.
ROUNDING = 1e-6
# Faces that rest on each other are no further in or apart than this, for all their rounding.
TOUCH_M = 1e-5
# What is curved is judged on triangles, to this much.
CURVED_M = 1e-4


def at_least_touching(limit_m: float) -> float:
    """A limit on a depth, a gap or a slide, with room for the rounding of points a metre out."""
    return max(limit_m + ROUNDING * max(limit_m, 1), TOUCH_M)


def title(path: str) -> str:
    """A prim's path, or a name for the whole stage, to start a sentence with."""
    return "The scene" if path == "/" else path


def nothing_drawn(path: str, when: str = "") -> MissingEvidenceError:
    return MissingEvidenceError(
        "nothing_drawn",
        f"{title(path)} draws nothing{when}. Supply visible geometry of the purpose default or "
        "render.",
    )


def fault_of(error: AcceptanceError, subject: str, other: str | None = None) -> Fault:
    return Fault(subject, *finding_and_fix(error.reason, "Export it again."), other)


def drawn_beneath(context: CheckContext, path: str) -> list[Surface]:
    if not (surfaces := context.drawn.beneath(path)):
        raise nothing_drawn(path)
    return surfaces


def clock_of(context: CheckContext, surfaces: Sequence[Surface]) -> Clock:
    """Surfaces that never change need no clock: their one moment is 0 s."""
    try:
        return context.scene.clock()
    except MissingEvidenceError:
        if any(surface.changes for surface in surfaces):
            raise
    return Clock(0.0, 0.0, context.scene.stage.GetTimeCodesPerSecond())


def apart(context: CheckContext, one: str, other: str) -> tuple[list[Surface], list[Surface]]:
    """What is drawn beneath each of two prims. Where one holds the other, it is the rest."""
    ones, others = drawn_beneath(context, one), drawn_beneath(context, other)
    shared = set(ones) & set(others)
    if len(shared) == len(ones) == len(others):
        raise ContractError("same_geometry", f"{one} and {other} draw the very same geometry.")
    if len(shared) == len(ones):
        return ones, [surface for surface in others if surface not in shared]
    return [surface for surface in ones if surface not in shared], others


@dataclass(frozen=True)
class Frames:
    """The times of "at every frame". Where nothing changes, one stands for them all."""

    clock: Clock
    codes: list[float]
    during: str

    @classmethod
    def of(
        cls,
        context: CheckContext,
        surfaces: Sequence[Surface],
        interval_s: Sequence[float] | None,
        other_keys: Array | None = None,
    ) -> "Frames":
        keys = [surface.key_codes() for surface in surfaces if surface.changes]
        if other_keys is not None and len(other_keys) > 1:
            keys.append(other_keys)
        clock = context.scene.clock() if keys else clock_of(context, surfaces)
        if not (keys or clock.duration_s):
            return cls(clock, [clock.start_code], "")
        start, end = clock.codes_of(interval_s)
        if keys and not clock.duration_s:
            raise MissingEvidenceError(
                "range_collapsed",
                "The scene is animated, but its time range has no length. Author an endTimeCode "
                "after startTimeCode.",
            )
        first, last = (quantity(clock.elapsed_s(code), "s", 3) for code in (start, end))
        codes = every_frame(clock, start, end, np.concatenate(keys)).tolist() if keys else [start]
        return cls(clock, codes, f" from {first} to {last}")

    def at_s(self, code: float) -> float | None:
        return self.clock.elapsed_s(code) if len(self.codes) > 1 else None

    def when(self, code: float) -> str:
        if (at_s := self.at_s(code)) is None:
            return ""
        return f" at {quantity(at_s, 's', 3)} (frame {self.clock.frame(code)})"

    def runs(self, some_codes: Collection[float]) -> list[list[float]]:
        """Some of these times, in unbroken runs."""
        groups = groupby(self.codes, key=lambda code: code in some_codes)
        return [list(run) for is_listed, run in groups if is_listed]

    def span_s(self, run: Sequence[float]) -> tuple[float, float] | None:
        if len(self.codes) == 1 or not run:
            return None
        return self.clock.elapsed_s(run[0]), self.clock.elapsed_s(run[-1])

    def record(self, context: CheckContext, name: str, values: ArrayLike, unit: str) -> None:
        """A curve with a value at each time. Those that are NaN are left out."""
        values, times_s = np.asarray(values), self.clock.elapsed_s(np.array(self.codes))
        if (is_known := ~np.isnan(values)).sum() > 1:
            context.record_curve(name, times_s[is_known], values[is_known], unit)


def placing(scene: Scene, surface: Surface) -> Authored | None:
    """What puts a surface where it is, unless several of its prims are animated."""
    shape, links = surface.shape, transform_chain(surface.carrier)
    ops = [op.GetAttr() for link in links for op in link.GetOrderedXformOps()]
    places = [each.instancer.prim.GetAttribute("positions") for each in surface.instancing]
    channels = [*places, *ops, *shape.animated]
    if shape.skin and shape.skin.animation:
        channels += map(shape.skin.animation.GetAttribute, ("translations", "rotations", "scales"))
    if shape.blend:
        channels.append(shape.blend.animation.GetAttribute("blendShapeWeights"))
    animated = list(filter(varies, channels))
    if len({attribute.GetPrim() for attribute in animated}) > 1:
        return None
    return scene.authored(next(iter(animated or channels), None))


def vector(values: Array | None) -> tuple[float, ...] | None:
    return None if values is None else tuple((values + 0.0).tolist())
