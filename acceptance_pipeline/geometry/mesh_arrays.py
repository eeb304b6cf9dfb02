"""Whether a mesh's arrays are finite and fit each other, at every key."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.meshes import is_left_handed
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
class MeshFlaw:
    """`finding` follows the mesh's path, and `point` is in its axes.

    After a flaw that `is_fatal`, the mesh's faces cannot be read.
    """

    code: str
    finding: str
    fix: str
    attribute: Usd.Attribute | None = None
    point: Array | None = None
    is_fatal: bool = False


@dataclass(frozen=True, eq=False)
class MeshFaces:
    """A mesh's own arrays at one time. It `is_plain` if it draws every face that it lists."""

    code: float
    points: Array
    counts: Indices
    indices: Indices
    is_left_handed: bool
    is_plain: bool


class MeshArrays:
    """`flaws` has the first flaw of each array, and `faces` the first faces that fit together.

    Of curves and points, only the points are read.
    """

    def __init__(self, shape: LocalShape, start: float) -> None:
        self.flaws: list[MeshFlaw] = []
        self.faces: MeshFaces | None = None
        if not (shape.is_mesh or shape.is_strands):
            return
        self._shape, self._prim = shape, shape.prim
        self._authored = set(self._prim.GetAuthoredPropertyNames())
        names = (name for name in sorted(self._authored) if name.startswith("primvars:"))
        self._primvars = [
            each for name in names if (each := UsdGeom.Primvar(self._prim.GetAttribute(name)))
        ]
        keys = [attribute.GetTimeSamples() for attribute in shape.animated]
        keys += [each.GetTimeSamples() for each in self._primvars if each.ValueMightBeTimeVarying()]
        first: dict[Usd.Attribute | None, MeshFlaw] = {}
        for code in dict.fromkeys([start, *sorted(set().union(*keys))]):
            for flaw in self._flaws_at(code):
                first.setdefault(flaw.attribute, flaw)
        self.flaws = list(first.values())

    def _flaws_at(self, code: float) -> Iterator[MeshFlaw]:
        prim, points = self._prim, self._shape.authored_points(code)
        if not np.isfinite(points).all():
            bad = int((~np.isfinite(points)).any(axis=1).sum())
            finding = f"has {counted(bad, 'point')} with a coordinate that is not finite"
            fix, attribute = "Delete or rebuild those points.", prim.GetAttribute("points")
            yield MeshFlaw("geometry_not_finite", finding, fix, attribute, is_fatal=True)
        if not self._shape.is_mesh or self._shape.is_empty(code):
            return
        corners = prim.GetAttribute("faceVertexIndices")
        counts = integers(prim.GetAttribute("faceVertexCounts"), code)
        indices = integers(corners, code)
        if (fewest := counts.min()) < 0 or counts.sum() != len(indices):
            finding = (
                f"lists {counted(len(indices), 'face corner')}, but its faceVertexCounts add up to "
                f"{counts.sum():,}"
            )
            yield MeshFlaw(
                "indices_misfit", finding, "Export its faces again.", corners, is_fatal=True
            )
            return
        yield from _strays(corners, indices, len(points), "point", is_fatal=True)
        if self.faces is None:
            is_plain = fewest >= 3 and "holeIndices" not in self._authored
            is_left = "orientation" in self._authored and is_left_handed(prim)
            self.faces = MeshFaces(code, points, counts, indices, is_left, is_plain)
        sizes = {"face": len(counts), "point": len(points), "face corner": len(indices)}
        yield from self._misfits(code, sizes)

    def _misfits(self, code: float, sizes: dict[str, int]) -> Iterator[MeshFlaw]:
        prim, mesh = self._prim, UsdGeom.Mesh(self._prim)
        lists = [
            (prim.GetAttribute(name), noun)
            for name, noun in _INDEXED.items()
            if name in self._authored
        ]
        subsets = UsdGeom.Subset.GetGeomSubsets(mesh, UsdGeom.Tokens.face)
        for attribute, noun in (*lists, *((each.GetIndicesAttr(), "face") for each in subsets)):
            yield from _strays(attribute, integers(attribute, code), sizes[noun], noun)
        for primvar in self._primvars:
            yield from _primvar_misfits(primvar, code, sizes)
        # A primvar of that name takes the attribute's place.
        if "normals" in self._authored and "primvars:normals" not in self._authored:
            normals, interpolation = mesh.GetNormalsAttr(), mesh.GetNormalsInterpolation()
            if values := normals.Get(code):
                yield from _miscounts(normals, len(values), interpolation, 1, sizes)


def _primvar_misfits(
    primvar: UsdGeom.Primvar, code: float, sizes: dict[str, int]
) -> Iterator[MeshFlaw]:
    if (values := primvar.Get(code)) is None:
        return
    count = len(values) if primvar.GetTypeName().isArray else 1
    width = primvar.GetElementSize()
    if primvar.IsIndexed():
        indices = integers(attribute := primvar.GetIndicesAttr(), code)
        yield from _strays(attribute, indices, count // max(width, 1), "value")
        count, width = len(indices), 1
    yield from _miscounts(primvar.GetAttr(), count, primvar.GetInterpolation(), width, sizes)


def _miscounts(
    attribute: Usd.Attribute, count: int, interpolation: str, width: int, sizes: dict[str, int]
) -> Iterator[MeshFlaw]:
    if (noun := _PER.get(interpolation)) and count != width * sizes[noun]:
        name = attribute.GetName()
        finding = f"has {counted(count, 'value')} of {name} for {counted(sizes[noun], noun)}"
        fix = f"Give {name} {width * sizes[noun]:,} values, or correct its interpolation."
        yield MeshFlaw("primvar_misfit", finding, fix, attribute)


def _strays(
    attribute: Usd.Attribute, indices: Indices, count: int, noun: str, is_fatal: bool = False
) -> Iterator[MeshFlaw]:
    if len(indices) and (indices.min() < 0 or indices.max() >= count):
        stray = indices.min() if indices.min() < 0 else indices.max()
        name = attribute.GetName()
        finding = f"has the index {stray} in {name}, and only {counted(count, noun)}"
        fix = f"Export it again, so that {name} fits its {noun}s."
        yield MeshFlaw("indices_misfit", finding, fix, attribute, is_fatal=is_fatal)
