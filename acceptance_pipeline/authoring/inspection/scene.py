"""Lists what a scene holds. Runs in a worker."""

import math
from contextlib import suppress

from pxr import Usd, UsdGeom, UsdShade

from acceptance_pipeline.authoring.inspection.contents import (
    ClockFacts,
    JointFacts,
    PartFacts,
    Sample,
    SceneContents,
)
from acceptance_pipeline.authoring.summary.items import items_of
from acceptance_pipeline.authoring.summary.measurement import clock_and_units, is_motorised
from acceptance_pipeline.authoring.summary.model import Item, vec3
from acceptance_pipeline.authoring.summary.parts import moving_prims
from acceptance_pipeline.contract.parameters import Vec3
from acceptance_pipeline.contract.result import Inventory, VariantSet
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.selection import select
from acceptance_pipeline.scene.stage import Scene


def scene_contents(scene: Scene, inventory: Inventory) -> str:
    """A `SceneContents` as JSON, since its generic rows cannot be pickled."""
    clock, meters, lacks = clock_and_units(scene)
    whole, items = items_of(scene, clock)
    moving = moving_prims(scene, clock) if clock and clock.duration_s > 0 else []

    def paths_of(kind: type) -> Sample[str]:
        return Sample[str].of([str(prim.GetPath()) for prim in scene.prims() if prim.IsA(kind)])

    joints = [_joint(scene.prim(path), meters) for path in select(scene, "joints")]
    contents = SceneContents(
        meters_per_unit=meters,
        up_axis=inventory.up_axis,
        clock=_clock(clock) if clock and clock.duration_s > 0 else None,
        lacks=lacks if inventory.animated or not meters else (),
        prims=inventory.prims,
        size_m=_size_m(whole) if whole else None,
        height_m=_size_m(whole)[whole.up] if whole else None,
        triangles=whole.triangles if whole else 0,
        parts=Sample[PartFacts].of([_part(item) for item in items]),
        moving=Sample[str].of([str(prim.GetPath()) for prim in moving]),
        bones=Sample[str].of(select(scene, "bones")),
        cameras=paths_of(UsdGeom.Camera),
        materials=paths_of(UsdShade.Material),
        variants=Sample[VariantSet].of(inventory.variant_sets),
        bodies=Sample[str].of(select(scene, "rigid_bodies")),
        joints=Sample[JointFacts].of(joints),
        is_robot=any(map(is_motorised, scene.prims())),
    )
    return contents.model_dump_json()


def _clock(clock: Clock) -> ClockFacts:
    return ClockFacts(
        duration_s=round(clock.duration_s, 6),
        frames_per_s=round(
            (clock.frame(clock.end_code) - clock.frame(clock.start_code)) / clock.duration_s, 6
        ),
        first_frame=clock.frame(clock.start_code),
        last_frame=clock.frame(clock.end_code),
    )


def _part(item: Item) -> PartFacts:
    return PartFacts(
        path=item.path,
        size_m=_size_m(item),
        triangles=item.triangles,
        moves=item.changes,
        deforms=item.deforms,
    )


def _size_m(item: Item) -> Vec3:
    """Points are single precision, so further digits would be noise."""
    return vec3(round(float(f"{length:.5g}"), 7) for length in item.size_m)


def _joint(prim: Usd.Prim, meters: float | None) -> JointFacts:
    kind = prim.GetTypeName().removeprefix("Physics").removesuffix("Joint").lower() or "D6"
    joint = JointFacts(path=str(prim.GetPath()), kind=kind)
    unit, scale = {"revolute": ("deg", 1.0), "prismatic": ("m", meters)}.get(kind, (None, None))
    with suppress(TypeError):
        ends = [
            prim.GetAttribute(f"physics:{end}Limit").Get() * scale for end in ("lower", "upper")
        ]
        if all(map(math.isfinite, ends)):
            limits = tuple(float(f"{end:.5g}") for end in ends)
            return joint.model_copy(update={"limits": limits, "unit": unit})
    return joint
