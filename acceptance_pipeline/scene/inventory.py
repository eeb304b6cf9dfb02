"""Counts what a scene holds, so that the verdict can say what no check read."""

from collections import Counter

from pxr import Usd, UsdGeom, UsdPhysics

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.result import Inventory, VariantSet
from acceptance_pipeline.scene.stage import Scene
from acceptance_pipeline.scene.variants import variant_sets_of


def take_inventory(scene: Scene, max_prims: int) -> Inventory:
    try:
        scene.require_usable_rates()
        may_query_time = True
    except MissingEvidenceError:
        may_query_time = False
    counts: Counter[str] = Counter()
    variant_sets: list[VariantSet] = []
    for prim in scene.prims():
        counts["prims"] += 1
        if counts["prims"] > max_prims:
            raise MissingEvidenceError(
                "limit_exceeded",
                f"The scene has too many prims: the limit max_prims is {max_prims:,}.",
            )
        counts["geometry"] += _is_geometry(prim)
        counts["animated"] += may_query_time and _is_animated(prim)
        counts["joints"] += prim.IsA(UsdPhysics.Joint)
        schemas = prim.GetAppliedSchemas()
        counts["rigid_bodies"] += "PhysicsRigidBodyAPI" in schemas
        counts["colliders"] += "PhysicsCollisionAPI" in schemas
        if prim.HasVariantSets():
            variant_sets += variant_sets_of(prim)
    up_axis = UsdGeom.GetStageUpAxis(scene.stage)
    return Inventory.model_validate({"up_axis": up_axis, "variant_sets": variant_sets, **counts})


def _is_geometry(prim: Usd.Prim) -> bool:
    """A mesh with no points is a name, not geometry."""
    if prim.IsA(UsdGeom.PointBased):
        return bool(prim.GetAttribute("points").Get(Usd.TimeCode.EarliestTime()))
    return bool(prim.IsA(UsdGeom.Gprim))


def _is_animated(prim: Usd.Prim) -> bool:
    if not prim.IsA(UsdGeom.Xformable):
        return bool(prim.GetTypeName() == "SkelAnimation")
    # OpenUSD's own query throws on an op of the wrong type, which a check should name instead.
    ops = prim.GetAuthoredPropertiesInNamespace("xformOp")
    if any(isinstance(op, Usd.Attribute) and op.ValueMightBeTimeVarying() for op in ops):
        return True
    points = prim.GetAttribute("points")
    return bool(points and points.ValueMightBeTimeVarying())
