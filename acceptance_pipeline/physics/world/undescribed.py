"""Physics that a `World` has no way to describe, so that every check of it must know."""

from pxr import Usd, UsdGeom, UsdPhysics

from acceptance_pipeline.physics.world.notes import WorldNotes
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage

_STANDARD_NAMESPACES = ("physics:", "drive:", "limit:")
_PLAYED = ("targetPosition", "targetVelocity")


def note_undescribed(source: ParsedStage, notes: WorldNotes) -> None:
    for prim in source.prims:
        path = str(prim.GetPath())
        if prim.IsA(UsdGeom.PointInstancer) and _instances_physics(source, prim):
            notes.untranslated(path, "instances prims that have physics", prim.GetTypeName())
        for name in prim.GetAuthoredPropertyNames():
            is_constant = name.startswith(_STANDARD_NAMESPACES) and not name.endswith(_PLAYED)
            if is_constant and has_keys(prim.GetAttribute(name)):
                notes.untranslated(path, f"has an animated {name}", name)


def has_physics(prim: Usd.Prim) -> bool:
    applied = (UsdPhysics.RigidBodyAPI, UsdPhysics.CollisionAPI, UsdPhysics.MaterialAPI)
    typed = (UsdPhysics.Joint, UsdPhysics.Scene)
    return any(map(prim.HasAPI, applied)) or any(map(prim.IsA, typed))


def has_keys(attribute: Usd.Attribute) -> bool:
    return bool(attribute and (attribute.GetNumTimeSamples() or attribute.HasSpline()))


def _instances_physics(source: ParsedStage, instancer: Usd.Prim) -> bool:
    prototypes = map(source.prim, UsdGeom.PointInstancer(instancer).GetPrototypesRel().GetTargets())
    every_prim = Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)
    parts = (part for root in prototypes if root for part in Usd.PrimRange(root, every_prim))
    return any(map(has_physics, parts))
