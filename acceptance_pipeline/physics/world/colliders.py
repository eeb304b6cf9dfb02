"""Colliders and their surfaces."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

from acceptance_pipeline.contract.quantities import number
from acceptance_pipeline.physics.world.attributes import PrimValues, schemas_of, targets_of
from acceptance_pipeline.physics.world.contact_surfaces import ContactSurface, read_surface
from acceptance_pipeline.physics.world.notes import WorldNotes, authored_paths
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.physics.world.prim_shapes import approximation_of, read_shape
from acceptance_pipeline.physics.world.shapes import ColliderShape, hull_of
from acceptance_pipeline.scene.geometry import geometry_beneath
from acceptance_pipeline.scene.transforms import varies

_SIZE_ATTRIBUTES = ("size", "radius", "height", "radiusTop", "radiusBottom", "points")
_MERGE = "PhysxMeshMergeCollisionAPI"
# These follow the meshes' surfaces, which are the same whether they are merged or apart.
_FOLLOWING = ("none", "convexDecomposition", "meshSimplification", "sdf")


@dataclass(frozen=True, eq=False)
class Collider:
    """`body` is None for a static one. A friction is None where it is not authored."""

    path: str
    body: str | None
    shape: ColliderShape | None
    static_friction: float | None = None
    dynamic_friction: float | None = None
    material: str | None = None
    surface: ContactSurface = field(default_factory=ContactSurface)

    @property
    def has_friction(self) -> bool:
        return self.static_friction is not None and self.dynamic_friction is not None

    @property
    def is_open(self) -> bool:
        """A concave mesh that encloses no volume."""
        return bool(self.shape and self.shape.mesh and not self.shape.mesh.is_closed)


def read_colliders(source: ParsedStage, notes: WorldNotes) -> list[Collider]:
    """Those that are enabled. UsdPhysics gives the others no mass either."""
    descriptors = source.described(UsdPhysics.ShapeDesc)
    colliders = []
    for marked in filter(_collides, source.prims):
        own = []
        for prim in _shapes_of(source, marked, notes):
            path = str(prim.GetPath())
            materials = bound_materials(descriptors.get(path)) if prim == marked else _bound(prim)
            if materials and _differs_by_face(prim, materials):
                notes.untranslated(path, "has several physics materials", "GeomSubset")
            shape = read_shape(source, prim, marked, notes)
            if shape:
                _note_shape(source, prim, shape, notes)
            name = materials[0] if materials else None
            material = source.prim(name) if name else None
            static, dynamic = (
                _friction(path, material, kind, notes) for kind in ("static", "dynamic")
            )
            surface = read_surface(source, PrimValues(marked, notes, path), material)
            body = source.owner(prim)
            own.append(Collider(path, body, shape, static, dynamic, name, surface))
        is_merged = len(own) > 1 and _MERGE in schemas_of(marked)
        colliders += _merged(marked, own, notes) if is_merged else own
    return colliders


def _merged(marked: Usd.Prim, parts: list[Collider], notes: WorldNotes) -> list[Collider]:
    """PhysX makes one mesh of a collection, and then approximates that."""
    path, shapes = str(marked.GetPath()), [part.shape for part in parts if part.shape]
    approximation = approximation_of(marked)
    is_plain = _collects_just(marked, parts) and len({part.material for part in parts}) == 1
    if is_plain and approximation in _FOLLOWING:
        return parts
    if is_plain and approximation == "convexHull" and len(shapes) == len(parts):
        notes.assume(f"{path} merges {len(parts)} meshes, and collides as the hull of them all.")
        whole = hull_of(np.vstack([shape.points_m() for shape in shapes]))
        return [replace(parts[0], path=path, shape=whole)]
    notes.untranslated(path, "merges several meshes", _MERGE)
    return parts


def _collects_just(marked: Usd.Prim, parts: list[Collider]) -> bool:
    """Whether its collection is the meshes beneath it. OpenUSD does not know that it has one."""
    stem = "collection:collisionmeshes:"
    includes = [Sdf.Path(path) for path in targets_of(marked, f"{stem}includes")]
    authored = [name for name in marked.GetAuthoredPropertyNames() if name.startswith(stem)]
    return (
        authored == [f"{stem}includes"]
        and all(path.HasPrefix(marked.GetPath()) for path in includes)
        and all(any(map(Sdf.Path(part.path).HasPrefix, includes)) for part in parts)
    )


def _collides(prim: Usd.Prim) -> bool:
    """PhysX's trigger only reports what enters it."""
    return (
        prim.HasAPI(UsdPhysics.CollisionAPI)
        and UsdPhysics.CollisionAPI(prim).GetCollisionEnabledAttr().Get()
        and "PhysxTriggerAPI" not in schemas_of(prim)
    )


def _shapes_of(source: ParsedStage, marked: Usd.Prim, notes: WorldNotes) -> list[Usd.Prim]:
    """Isaac Sim's importers mark the Xform above a mesh, and PhysX makes the mesh collide."""
    if marked.IsA(UsdGeom.Gprim):
        return [marked]
    beneath = geometry_beneath(marked)
    shapes = [
        prim
        for prim in beneath
        if _nearest_marked(prim) == marked and source.owner(prim) == source.owner(marked)
    ]
    path = str(marked.GetPath())
    if shapes:
        notes.assume(f"{path} is no shape, so the shapes beneath it collide, as they do in PhysX.")
    return shapes if beneath else [marked]


def _nearest_marked(prim: Usd.Prim) -> Usd.Prim:
    while not prim.HasAPI(UsdPhysics.CollisionAPI):
        prim = prim.GetParent()
    return prim


def _bound(prim: Usd.Prim) -> list[str]:
    material, _ = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")
    is_physical = material and material.GetPrim().HasAPI(UsdPhysics.MaterialAPI)
    return [str(material.GetPath())] if is_physical else []


def bound_materials(descriptor: Any) -> list[str]:
    """The physics materials of a shape's descriptor, its own first."""
    paths = [str(path) for path in descriptor.materials] if descriptor else []
    return [path for path in dict.fromkeys(reversed(paths)) if path]


def _differs_by_face(prim: Usd.Prim, materials: list[str]) -> bool:
    """The parser lists the materials of a mesh's subsets along with its own."""
    if not prim.IsA(UsdGeom.Mesh):
        return False
    own, _ = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")
    return materials != [str(own.GetPath())]


def _note_shape(
    source: ParsedStage, prim: Usd.Prim, shape: ColliderShape, notes: WorldNotes
) -> None:
    path = str(prim.GetPath())
    if path not in source.body_paths and source.is_animated(prim):
        notes.untranslated(path, "is an animated collider but no kinematic body", "xformOp")
    for name in _SIZE_ATTRIBUTES:
        if prim.HasAttribute(name) and varies(prim.GetAttribute(name)):
            notes.untranslated(path, f"is a collider with animated {name}", name)
    if shape.kind != "plane":
        box = shape.bounds(shape.pose)
        sizes = authored_paths(prim, *_SIZE_ATTRIBUTES)
        notes.value(path, f"{shape.kind}_size", box.high - box.low, "m", sizes)


def _friction(path: str, material: Usd.Prim | None, kind: str, notes: WorldNotes) -> float | None:
    name = f"physics:{kind}Friction"
    attributes = authored_paths(material, name) if material else ()
    friction = float(material.GetAttribute(name).Get()) if material and attributes else None
    notes.value(path, f"{kind}_friction", friction, "", attributes)
    if material is None or friction is None:
        return None
    owner = str(material.GetPath())
    if not (math.isfinite(friction) and friction >= 0):
        notes.refuse("value_invalid", owner, f"has a {kind} friction of {number(friction)}.")
    notes.assume(f"The {kind} friction of {owner} is {number(friction)}.", attributes[0])
    return friction
