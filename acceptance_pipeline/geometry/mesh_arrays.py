"""Whether a mesh's arrays are finite and fit each other, at every key."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.polygons import integers
from acceptance_pipeline.scene.shapes import LocalShape

_PER = {
    UsdGeom.Tokens.uniform: "face",
    UsdGeom.Tokens.vertex: "point",
    UsdGeom.Tokens.varying: "point",
    UsdGeom.Tokens.faceVarying: "face corner",
}
_INDEXED = {"holeIndices": "face", "creaseIndices": "point", "cornerIndices": "point"}


@dataclass(frozen=True, eq=False)
class Flaw:
    """`finding` follows the mesh's path, and `point` is in its axes.

    After a flaw that `is_fatal`, the mesh's faces cannot be read.
    """

    code: str
    finding: str
    fix: str
    attribute: Usd.Attribute | None = None
    point: Array | None = None
    is_fatal: bool = False


def array_flaws(shape: LocalShape, start: float) -> Iterator[Flaw]:
    """The first flaw of each array. Of curves and points, only the points are read."""
    mesh = UsdGeom.Mesh(shape.prim)
    primvars = UsdGeom.PrimvarsAPI(shape.prim).GetPrimvarsWithAuthoredValues()
    keys = [attribute.GetTimeSamples() for attribute in shape.animated]
    for each in primvars:
        keys.append(each.GetTimeSamples() if each.ValueMightBeTimeVarying() else [])
    seen: set[Usd.Attribute | None] = set()
    for code in sorted({start}.union(*keys)):
        points = shape.authored_points(code)
        if not np.isfinite(points).all():
            bad = int((~np.isfinite(points)).any(axis=1).sum())
            finding = f"has {counted(bad, 'point')} with a coordinate that is not finite"
            fix = "Delete or rebuild those points."
            attribute = shape.prim.GetAttribute("points")
            yield Flaw("geometry_not_finite", finding, fix, attribute, is_fatal=True)
            return
        if not shape.is_mesh or shape.is_empty(code):
            continue
        for flaw in _misfits(mesh, primvars, code, len(points)):
            if flaw.attribute not in seen:
                seen.add(flaw.attribute)
                yield flaw


def _misfits(
    mesh: UsdGeom.Mesh, primvars: list[UsdGeom.Primvar], code: float, point_count: int
) -> Iterator[Flaw]:
    prim, corners = mesh.GetPrim(), mesh.GetFaceVertexIndicesAttr()
    counts, corner_count = (
        integers(mesh.GetFaceVertexCountsAttr(), code),
        len(corners.Get(code) or ()),
    )
    if counts.min() < 0 or counts.sum() != corner_count:
        finding = (
            f"lists {counted(corner_count, 'face corner')}, but its faceVertexCounts add up to "
            f"{counts.sum():,}"
        )
        yield Flaw("indices_misfit", finding, "Export its faces again.", corners, is_fatal=True)
        return
    sizes = {"face": len(counts), "point": point_count, "face corner": corner_count}
    yield from _strays(corners, code, point_count, "point", is_fatal=True)
    for name, noun in _INDEXED.items():
        yield from _strays(prim.GetAttribute(name), code, sizes[noun], noun)
    for subset in UsdGeom.Subset.GetGeomSubsets(mesh, UsdGeom.Tokens.face):
        yield from _strays(subset.GetIndicesAttr(), code, sizes["face"], "face")
    for primvar in primvars:
        yield from _primvar_misfits(primvar, code, sizes)
    normals = mesh.GetNormalsAttr()
    # A primvar of that name takes the attribute's place.
    if (values := normals.Get(code)) and not any(p.GetPrimvarName() == "normals" for p in primvars):
        yield from _miscounts(normals, len(values), mesh.GetNormalsInterpolation(), 1, sizes)


def _primvar_misfits(
    primvar: UsdGeom.Primvar, code: float, sizes: dict[str, int]
) -> Iterator[Flaw]:
    if (values := primvar.Get(code)) is None:
        return
    count = len(values) if primvar.GetTypeName().isArray else 1
    width = primvar.GetElementSize()
    if primvar.IsIndexed():
        yield from _strays(primvar.GetIndicesAttr(), code, count // max(width, 1), "value")
        count, width = len(primvar.GetIndices(code)), 1
    yield from _miscounts(primvar.GetAttr(), count, primvar.GetInterpolation(), width, sizes)


def _miscounts(
    attribute: Usd.Attribute, count: int, interpolation: str, width: int, sizes: dict[str, int]
) -> Iterator[Flaw]:
    if (noun := _PER.get(interpolation)) and count != width * sizes[noun]:
        name = attribute.GetName()
        finding = f"has {counted(count, 'value')} of {name} for {counted(sizes[noun], noun)}"
        fix = f"Give {name} {width * sizes[noun]:,} values, or correct its interpolation."
        yield Flaw("primvar_misfit", finding, fix, attribute)


def _strays(
    attribute: Usd.Attribute, code: float, count: int, noun: str, is_fatal: bool = False
) -> Iterator[Flaw]:
    indices = integers(attribute, code)
    if len(indices) and (indices.min() < 0 or indices.max() >= count):
        stray = indices.min() if indices.min() < 0 else indices.max()
        name = attribute.GetName()
        finding = f"has the index {stray} in {name}, and only {counted(count, noun)}"
        fix = f"Export it again, so that {name} fits its {noun}s."
        yield Flaw("indices_misfit", finding, fix, attribute, is_fatal=is_fatal)
