"""Whether an authored attribute has any effect on the physics."""

from dataclasses import dataclass

from pxr import Usd, UsdGeom, UsdPhysics

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.physics.world.colliders import bound_materials
from acceptance_pipeline.physics.world.parsed_stage import parse
from acceptance_pipeline.physics.world.world import World, world_of

_STANDARD = ("physics:", "drive:", "limit:")
_OF_WEIGHT = ("physics:mass", "physics:density")
_OF_DISTRIBUTION = ("physics:centerOfMass", "physics:diagonalInertia", "physics:principalAxes")
# The world lists each of these wherever it decides a value.
_LISTED = (
    *_OF_WEIGHT,
    *_OF_DISTRIBUTION,
    "physics:velocity",
    "physics:angularVelocity",
    "drive:*:physics:[dms]*",
    "newton:damping",
    "newton:armature",
    "newton:friction",
    "mjc:damping",
    "mjc:armature",
    "mjc:frictionloss",
)
_SWITCHES = {
    "physics:jointEnabled": (UsdPhysics.Joint, "joint"),
    "physics:rigidBodyEnabled": (UsdPhysics.RigidBodyAPI, "rigid body"),
}


@dataclass(frozen=True)
class Idleness:
    """`cause` ends the sentence "It has no effect, because …"."""

    cause: str
    fix: str


def why_idle(context: CheckContext, attribute: Usd.Attribute) -> Idleness | None:
    """None if it has an effect, or is not an attribute whose effect is known."""
    prim, name = attribute.GetPrim(), attribute.GetName()
    is_standard = name.startswith(_STANDARD)
    if is_standard and name not in prim.GetPrimDefinition().GetPropertyNames():
        cause = "the schema that it belongs to is not applied"
        return Idleness(cause, f"Apply the schema of {name} to {prim.GetPath()}.")
    if name.startswith("xformOp:") and not _is_in_the_order(attribute):
        return Idleness("xformOpOrder does not list it", f"Add {name} to the xformOpOrder.")
    for switch, (schema, kind) in _SWITCHES.items():
        is_off = name != switch and prim.GetAttribute(switch).Get() is False
        is_of_joint = schema is UsdPhysics.Joint and ":" in name
        if is_off and (is_of_joint or name in schema.GetSchemaAttributeNames()):
            return Idleness(f"the {kind} is disabled", f"Set {switch} on {prim.GetPath()}.")
    in_use = context.shared(UsdPhysics.MaterialAPI, lambda: _materials_in_use(prim.GetStage()))
    if prim.HasAPI(UsdPhysics.MaterialAPI):
        if in_use is None:
            return None
        if name.startswith(("physics:", "physx", "newton:")) and str(prim.GetPath()) not in in_use:
            fix = f"Bind {prim.GetPath()} to the colliders that it is meant for."
            return Idleness("no enabled collider is bound to its material", fix)
    return _why_unlisted(world_of(context), attribute) if matches(name, _LISTED) else None


def _is_in_the_order(attribute: Usd.Attribute) -> bool:
    placed = UsdGeom.Xformable(attribute.GetPrim())
    return bool(placed) and any(op.GetAttr() == attribute for op in placed.GetOrderedXformOps())


def _materials_in_use(stage: Usd.Stage) -> set[str] | None:
    """None for a library of materials, which has no colliders at all."""
    shapes = [found for _, found in parse(stage) if isinstance(found, UsdPhysics.ShapeDesc)]
    enabled = (shape for shape in shapes if shape.collisionEnabled)
    return {path for shape in enabled for path in bound_materials(shape)} if shapes else None


def _why_unlisted(world: World, attribute: Usd.Attribute) -> Idleness | None:
    prim, name = attribute.GetPrim(), attribute.GetName()
    path = str(prim.GetPath())
    if any(str(attribute.GetPath()) in value.attributes for value in world.values):
        return None
    if name not in (*_OF_WEIGHT, *_OF_DISTRIBUTION):
        is_unread = any(obstacle.prim == path for obstacle in world.obstacles)
        if (is_unread and path not in world.joints) or prim.GetTypeName() == "MjcTendon":
            return None
        fix = f"Author {name} where it applies, and remove whatever takes its place."
        return Idleness("it does not apply to this prim, or another attribute overrides it", fix)
    body = next((found.body for found in world.colliders if found.path == path), None)
    if path not in world.bodies and body is None and not prim.HasAPI(UsdPhysics.MaterialAPI):
        cause = f"{path} is neither an enabled rigid body nor a collider of one"
        return Idleness(cause, f"Author {name} on the rigid body itself.")
    if body and body != path and name in _OF_DISTRIBUTION:
        own = world.source.prim(body).GetAttribute(name)
        if not (own and own.HasAuthoredValue()):
            return None
    fix = f"Remove the value that takes the place of {name}."
    return Idleness("another mass, density or inertia takes precedence, or it is not positive", fix)
