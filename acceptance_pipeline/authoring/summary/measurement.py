"""Measures a scene's `SceneSummary`. Runs in a worker."""

import math
from collections.abc import Collection, Iterator

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics, UsdShade

from acceptance_pipeline.authoring.summary.items import items_of
from acceptance_pipeline.authoring.summary.model import (
    Part,
    PhysicalValue,
    SceneSummary,
    WrappedSpan,
    lies_beneath,
)
from acceptance_pipeline.authoring.summary.names import lasting_names
from acceptance_pipeline.authoring.summary.parts import moving_prims, trace_bone, trace_part
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.bones import find_bone
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.selection import select
from acceptance_pipeline.scene.stage import Scene

_MATERIAL_VALUES = ("staticFriction", "dynamicFriction", "restitution", "density")
_ENGINE_NAMESPACES = ("mjc:", "newton:", "physx")
_MOST_ITEMS = 64


def summary_of(
    scene: Scene, most_parts: int, named: Collection[str] = (), wraps: Collection[WrappedSpan] = ()
) -> SceneSummary:
    """Of too many parts, half the places go to the `named` ones, and the rest by travel."""
    clock, meters, lacks = clock_and_units(scene)
    whole, items = items_of(scene, clock)
    moving, bone_paths = [], []
    parts: list[Part] = []
    if clock and meters and clock.duration_s > 0:
        moving = moving_prims(scene, clock)
        first = [prim for prim in moving if str(prim.GetPath()) in named][: most_parts // 2]
        for prim in list(dict.fromkeys(first + moving))[:most_parts]:
            carrying = [each for each in wraps if lies_beneath(str(prim.GetPath()), each.path)]
            parts += filter(None, [trace_part(prim, clock, meters, carrying)])
        largest = {item.root_bone: item for item in reversed(items[:most_parts])}
        for path, item in reversed(largest.items()):
            if path and (bone := find_bone(scene, path)):
                bone_paths.append(trace_bone(bone, clock, meters, 2 * item.tolerance_m))
    paths = {each.path for group in (parts, items[:_MOST_ITEMS], bone_paths) for each in group}
    return SceneSummary(
        clock=clock,
        meters_per_unit=meters,
        lacks=lacks,
        moving=tuple(str(prim.GetPath()) for prim in moving),
        parts=tuple(sorted(parts, key=lambda part: part.path)),
        whole=whole,
        items=tuple(items[:_MOST_ITEMS]),
        item_count=len(items),
        bone_paths=tuple(bone_paths),
        cameras=tuple(str(prim.GetPath()) for prim in scene.prims() if prim.IsA(UsdGeom.Camera)),
        selectors=lasting_names(scene, paths),
        is_robot=any(map(is_motorised, scene.prims())),
        first_body=next(iter(select(scene, "moving_bodies")), None),
        physical_values=tuple(dict.fromkeys(_physical_values(scene))),
        engine_attribute=next(_engine_attributes(scene), None),
    )


def clock_and_units(scene: Scene) -> tuple[Clock | None, float | None, tuple[str, ...]]:
    """The clock and the metres in a unit, and for each that is absent, what to author."""
    lacks, clock, meters = [], None, None
    try:
        clock = scene.clock()
    except MissingEvidenceError as error:
        lacks.append(error.reason)
    try:
        meters = scene.meters_per_unit()
    except MissingEvidenceError as error:
        lacks.append(error.reason)
    return clock, meters, tuple(lacks)


def is_motorised(prim: Usd.Prim) -> bool:
    """A cabinet's hinge often has a drive that only damps it."""
    if prim.GetTypeName() == "MjcActuator":
        return True
    names = prim.GetAuthoredPropertyNames() if prim.IsA(UsdPhysics.Joint) else ()
    powered = (name for name in names if name.endswith((":stiffness", ":maxForce", ":effort")))
    return any(0 < (prim.GetAttribute(name).Get() or 0) < math.inf for name in powered)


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
