"""Measures a scene's `SceneSummary`. Runs in a worker."""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics, UsdShade

from acceptance_pipeline.authoring.summary.model import PhysicalValue, SceneSummary, Solid
from acceptance_pipeline.authoring.summary.parts import moving_prims, trace_part, vec3
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.geometry import bounds
from acceptance_pipeline.scene.stage import Scene

_MATERIAL_VALUES = ("staticFriction", "dynamicFriction", "restitution", "density")
_ENGINE_NAMESPACES = ("mjc:", "newton:", "physx")
_MOST_SOLIDS = 200


def summary_of(scene: Scene, most_parts: int, named: Collection[str] = ()) -> SceneSummary:
    """Of too many parts, half the places go to the `named` ones, and the rest by travel."""
    lacks, clock, meters = [], None, None
    try:
        clock = scene.clock()
    except MissingEvidenceError as error:
        lacks.append(error.reason)
    try:
        meters = scene.meters_per_unit()
    except MissingEvidenceError as error:
        lacks.append(error.reason)
    moving, parts = [], []
    if clock and meters and clock.duration_s > 0:
        moving = moving_prims(scene, clock)
        first = [prim for prim in moving if str(prim.GetPath()) in named][: most_parts // 2]
        chosen = list(dict.fromkeys(first + moving))[:most_parts]
        traced = (trace_part(prim, clock, meters) for prim in chosen)
        parts = sorted(filter(None, traced), key=lambda part: part.path)
    return SceneSummary(
        clock=clock,
        meters_per_unit=meters,
        lacks=tuple(lacks),
        moving_prims=len(moving),
        parts=tuple(parts),
        solid=_largest_solid(scene, meters, moving) if meters else None,
        physical_values=tuple(dict.fromkeys(_physical_values(scene))),
        engine_attribute=next(_engine_attributes(scene), None),
    )


def _largest_solid(scene: Scene, meters: float, moving: list[Usd.Prim]) -> Solid | None:
    try:
        scene.require_usable_rates()
    except MissingEvidenceError:
        return None
    moving_paths = {prim.GetPath() for prim in moving}
    cache = UsdGeom.XformCache(0)
    solids: list[Solid] = []
    for prim in scene.prims():
        if len(solids) == _MOST_SOLIDS:
            break
        if prim.IsA(UsdGeom.Gprim) and moving_paths.isdisjoint(prim.GetPath().GetPrefixes()):
            with suppress(MissingEvidenceError):
                box = bounds(prim, cache.GetLocalToWorldTransform(prim), Usd.TimeCode(0))
                solids.append(Solid(str(prim.GetPath()), vec3((box.high - box.low) * meters)))
    return max(solids, key=lambda solid: math.hypot(*solid.size_m), default=None)


def _physical_values(scene: Scene) -> Iterator[PhysicalValue]:
    """A material counts only if it is bound to a collider."""
    for prim in scene.prims():
        if prim.IsA(UsdPhysics.Scene):
            yield from _authored(prim, ("gravityMagnitude",))
        if prim.HasAPI(UsdPhysics.MassAPI):
            # Zero stands for "work it out".
            yield from (each for each in _authored(prim, ("mass", "density")) if each.value)
        if prim.HasAPI(UsdPhysics.CollisionAPI):
            material, _ = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")
            if material and material.GetPrim().HasAPI(UsdPhysics.MaterialAPI):
                values = _authored(material.GetPrim(), _MATERIAL_VALUES)
                yield from (each for each in values if each.value or each.name != "density")


def _authored(prim: Usd.Prim, names: tuple[str, ...]) -> Iterator[PhysicalValue]:
    for name in names:
        attribute = prim.GetAttribute(f"physics:{name}")
        value = attribute.Get() if attribute and attribute.HasAuthoredValue() else None
        if isinstance(value, float) and math.isfinite(value):
            # These are single precision: 0.65 is stored as 0.64999998.
            yield PhysicalValue(str(attribute.GetPath()), float(str(np.float32(value))))


def _engine_attributes(scene: Scene) -> Iterator[str]:
    for prim in scene.prims():
        for name in prim.GetAuthoredPropertyNames():
            if name.startswith(_ENGINE_NAMESPACES):
                yield f"{prim.GetPath()}.{name}"
