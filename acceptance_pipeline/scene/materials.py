"""Which material each part of a surface is drawn with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pxr import Usd, UsdShade

from acceptance_pipeline.scene.surface import Surface

RENDERED_PURPOSES = (UsdShade.Tokens.full, UsdShade.Tokens.preview)


@dataclass(frozen=True)
class MaterialUse:
    """`part` is the surface's prim or a subset of it. `binding` is the relationship that won."""

    surface: Surface
    part: Usd.Prim
    material: UsdShade.Material | None
    binding: Usd.Relationship | None


def material_uses(
    surfaces: Sequence[Surface], purposes: Iterable[str] = RENDERED_PURPOSES
) -> list[MaterialUse]:
    """One for each part and each material that it has for some purpose, or lacks."""
    parts = [(surface, part) for surface in surfaces for part in _painted_parts(surface)]
    prims = [part for _, part in parts]
    uses = {}
    for purpose in purposes:
        materials, bindings = UsdShade.MaterialBindingAPI.ComputeBoundMaterials(prims, purpose)
        for (surface, part), material, binding in zip(parts, materials, bindings, strict=True):
            use = MaterialUse(surface, part, material or None, binding or None)
            uses[id(surface), part, material.GetPath()] = use
    return list(uses.values())


def _painted_parts(surface: Surface) -> list[Usd.Prim]:
    """The mesh's subsets, and the mesh itself if they leave some of its faces to it."""
    subsets = UsdShade.MaterialBindingAPI(surface.prim).GetMaterialBindSubsets()
    first = Usd.TimeCode.EarliestTime()
    faces = {subset.GetPrim(): subset.GetIndicesAttr().Get(first) or () for subset in subsets}
    parts = [prim for prim, indices in faces.items() if len(indices)]
    if parts and surface.shape.is_mesh:
        count = len(surface.prim.GetAttribute("faceVertexCounts").Get(first) or ())
        if set(range(count)) <= set().union(*faces.values()):
            return parts
    return [surface.prim, *parts]
