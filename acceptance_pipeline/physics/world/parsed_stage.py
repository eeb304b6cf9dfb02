"""The stage as the physics readers see it: parsed, at its start, with its units."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from pxr import Tf, Usd, UsdGeom, UsdPhysics

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import number
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Placement
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.transforms import varies

Signal = Callable[[Array], Array]
"""A value at each of many elapsed seconds."""


class ParsedStage:
    """OpenUSD's parser says what belongs to what. Poses come from the transforms themselves,
    as the parser's are single precision and ignore time samples.
    """

    def __init__(self, scene: Scene) -> None:
        scene.require_usable_rates()
        self.scene = scene
        self.stage = scene.stage
        self.meters = scene.meters_per_unit()
        self.kilograms: float = UsdPhysics.GetStageKilogramsPerUnit(self.stage)
        if not (math.isfinite(self.kilograms) and self.kilograms > 0):
            reason = f"kilogramsPerUnit is {number(self.kilograms)}. Author a positive value."
            raise MissingEvidenceError("units_invalid", reason)
        self.up_axis = "XYZ".index(UsdGeom.GetStageUpAxis(self.stage))
        layer = self.stage.GetRootLayer()
        self.has_start: bool = layer.HasStartTimeCode()
        start = layer.startTimeCode
        self.time = Usd.TimeCode(start) if self.has_start else Usd.TimeCode.EarliestTime()
        self.prims = list(scene.prims())
        self.descriptors = parse(self.stage)
        self._transforms = UsdGeom.XformCache(self.time)

    def described(self, kind: type) -> dict[str, Any]:
        """The parser's descriptors of one class, by prim path."""
        return {path: found for path, found in self.descriptors if isinstance(found, kind)}

    def prim(self, path: str) -> Usd.Prim:
        return self.stage.GetPrimAtPath(path)

    @cached_property
    def physics_scenes(self) -> list[Usd.Prim]:
        return [self.prim(path) for path in self.described(UsdPhysics.SceneDesc)]

    def option(self, name: str, fallback: Any = None) -> Any:
        """A vendor's attribute of the `PhysicsScene`. With a fallback, it must be a number."""
        found = (scene.GetAttribute(name).Get() for scene in self.physics_scenes)
        kind = object if fallback is None else int | float
        return next(
            (each for each in found if each is not None and isinstance(each, kind)), fallback
        )

    @cached_property
    def body_paths(self) -> frozenset[str]:
        """The enabled rigid bodies."""
        bodies = self.described(UsdPhysics.RigidBodyDesc)
        return frozenset(path for path, body in bodies.items() if body.rigidBodyEnabled)

    def owner(self, prim: Usd.Prim) -> str | None:
        """The enabled rigid body that carries a prim, or None if the world does."""
        while prim and str(prim.GetPath()) not in self.body_paths:
            prim = prim.GetParent()
        return str(prim.GetPath()) if prim else None

    def placement(self, prim: Usd.Prim) -> Placement:
        return self._in_meters(self._transforms.GetLocalToWorldTransform(prim))

    def parent_placement(self, prim: Usd.Prim) -> Placement:
        if _resets_the_stack(prim):
            return self.placement(self.stage.GetPseudoRoot())
        return self.placement(prim.GetParent())

    def is_animated(self, prim: Usd.Prim, through_bodies: bool = False) -> bool:
        """Whether keys move it; unless `through_bodies`, relative to the nearest body above."""
        while not prim.IsPseudoRoot():
            if _has_moving_ops(prim):
                return True
            if _resets_the_stack(prim):
                break
            prim = prim.GetParent()
            if not through_bodies and str(prim.GetPath()) in self.body_paths:
                break
        return False

    def placements(self, prim: Usd.Prim, times_s: Array) -> list[Placement]:
        transform = UsdGeom.Xformable(prim).ComputeLocalToWorldTransform
        return [self._in_meters(transform(code)) for code in self._time_codes(times_s).tolist()]

    def signal(self, attribute: Usd.Attribute, scale: float) -> Signal:
        """Plays an attribute back. Past the end of the scene's range it holds its last value."""

        is_constant = not varies(attribute)
        keys = np.array(attribute.GetTimeSamples())
        keyed = np.array([attribute.Get(key) for key in keys.tolist()], dtype=float)

        def play(times_s: Array) -> Array:
            values: Array
            if is_constant:
                values = np.full(len(times_s), attribute.Get(self.time), dtype=float)
            elif len(keys):
                values = np.interp(self._time_codes(times_s), keys, keyed)
            else:
                codes = self._time_codes(times_s).tolist()
                values = np.array([attribute.Get(code) for code in codes], dtype=float)
            if not np.isfinite(values).all():
                reason = f"{attribute.GetPath()} is blocked or not finite during the run."
                raise MissingEvidenceError("value_invalid", reason)
            return values * scale

        return play

    @cached_property
    def _clock(self) -> Clock:
        return self.scene.clock()

    def _time_codes(self, times_s: Array) -> Array:
        clock = self._clock
        return np.minimum(clock.unchecked_code(times_s), clock.end_code)

    def _in_meters(self, transform: Any) -> Placement:
        matrix = np.array(transform) * self.meters
        return Placement(matrix[3, :3], matrix[:3, :3].T)


def _has_moving_ops(prim: Usd.Prim) -> bool:
    operations = UsdGeom.Xformable(prim).GetOrderedXformOps() if prim.IsA(UsdGeom.Xformable) else ()
    return any(varies(operation.GetAttr()) for operation in operations)


def _resets_the_stack(prim: Usd.Prim) -> bool:
    return bool(prim.IsA(UsdGeom.Xformable) and UsdGeom.Xformable(prim).GetResetXformStack())


def parse(stage: Usd.Stage) -> list[tuple[str, Any]]:
    """Each descriptor with its prim's path. The parser has threads, so its order is not kept."""
    try:
        parsed = UsdPhysics.UsdPhysicsLoadStageFromPrimRange(stage, ["/"])
    except Tf.ErrorException as error:
        reason = f"OpenUSD cannot parse the physics: {error.args[0].commentary.strip()}"
        raise MissingEvidenceError("physics_invalid", reason) from error
    found = [
        (str(path), descriptor)
        for paths, descriptors in parsed.values()
        for path, descriptor in zip(paths, descriptors, strict=True)
    ]
    return sorted(found, key=lambda entry: entry[0])
