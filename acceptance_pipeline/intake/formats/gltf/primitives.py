"""A mesh's primitives as arrays, decoded and checked."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from acceptance_pipeline.intake.formats.gltf.accessors import (
    Numbers,
    accessor_of,
    normalised,
    read_accessor,
    spend_on,
)
from acceptance_pipeline.intake.formats.gltf.container import GltfFile
from acceptance_pipeline.intake.formats.gltf.document import GltfDraco, GltfPrimitive

DRACO = "KHR_draco_mesh_compression"
_POINTS, _LINES, _LINE_LOOP, _LINE_STRIP, _TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN = range(7)
_TYPES = {
    r"POSITION|NORMAL": ("VEC3",),
    r"TEXCOORD_\d{1,3}": ("VEC2",),
    r"COLOR_0": ("VEC3", "VEC4"),
    r"(JOINTS|WEIGHTS)_\d{1,3}": ("VEC4",),
}


@dataclass(frozen=True)
class DecodedPrimitive:
    """`attributes` and `targets`, the morph targets' offsets, have a row for each vertex.

    A mesh has `triangles`. The vertices of lines come in pairs, and those of points singly.
    """

    where: str
    kind: Literal["Mesh", "BasisCurves", "Points"]
    attributes: dict[str, Numbers]
    targets: list[Numbers]
    triangles: Numbers
    material: int | None

    @property
    def count(self) -> int:
        return len(self.attributes["POSITION"])


def decode_primitive(file: GltfFile, primitive: GltfPrimitive, where: str) -> DecodedPrimitive:
    draco = file.extension(primitive, DRACO, GltfDraco, where)
    attributes, indices = _unpacked(file, primitive, draco, where) if draco else ({}, None)
    for name, index in primitive.attributes.items():
        if name not in attributes and (types := _types_of(name)):
            attributes[name] = read_accessor(file, index, f"{where}.attributes.{name}", *types)
    count = len(attributes["POSITION"])
    named = {f"{where}.attributes.{name}": rows for name, rows in attributes.items()}
    targets = []
    for number, target in enumerate(primitive.targets):
        here = f"{where}.targets[{number}].POSITION"
        if "POSITION" in target:
            named[here] = read_accessor(file, target["POSITION"], here, "VEC3")
        else:
            file.spend(12 * count, here)
            named[here] = np.zeros((count, 3), "f")
        targets.append(named[here])
    for here, rows in named.items():
        if len(rows) != count:
            raise file.malformed(here, f"has {len(rows):,} elements, and POSITION has {count:,}")
    if indices is None:
        indices = _indices(file, primitive, count, f"{where}.indices")
    elements = _elements(file, indices, _TRIANGLES if draco else primitive.mode, where)
    if elements.shape[1] == 3:
        return DecodedPrimitive(where, "Mesh", attributes, targets, elements, primitive.material)
    used = elements.ravel()
    file.spend(16 * len(used) * len(named), where)
    return DecodedPrimitive(
        where,
        "Points" if primitive.mode == _POINTS else "BasisCurves",
        {name: rows[used] for name, rows in attributes.items()},
        [offsets[used] for offsets in targets],
        np.empty((0, 3), np.int32),
        primitive.material,
    )


def _types_of(name: str) -> tuple[str, ...]:
    """None for an attribute that is not read, such as TANGENT."""
    return next((types for pattern, types in _TYPES.items() if re.fullmatch(pattern, name)), ())


def _indices(file: GltfFile, primitive: GltfPrimitive, count: int, where: str) -> Numbers:
    if primitive.indices is None:
        return np.arange(count, dtype=np.int32)
    indices = read_accessor(file, primitive.indices, where, "SCALAR")[:, 0]
    if indices.dtype.kind != "u":
        raise file.malformed(where, "must be unsigned integers")
    if (most := indices.max()) >= count:
        raise file.malformed(where, f"holds {most}, but there are {count:,} vertices")
    return indices.astype(np.int32)


def _elements(file: GltfFile, indices: Numbers, mode: int, where: str) -> Numbers:
    """A row of vertices for each point, line or triangle."""
    width = 1 if mode == _POINTS else 2 if mode < _TRIANGLES else 3
    is_list = mode in (_POINTS, _LINES, _TRIANGLES)
    if len(indices) < width or (is_list and len(indices) % width):
        problem = f"is {mode}, which cannot be drawn from {len(indices):,} vertices"
        raise file.malformed(f"{where}.mode", problem)
    if is_list:
        return indices.reshape(-1, width)
    if width == 2:
        lines = np.column_stack([indices, np.roll(indices, -1)])
        return lines if mode == _LINE_LOOP else lines[:-1]
    first = indices[:-2] if mode == _TRIANGLE_STRIP else np.full_like(indices[2:], indices[0])
    triangles = np.column_stack([first, indices[1:-1], indices[2:]])
    if mode == _TRIANGLE_STRIP:
        triangles[1::2] = triangles[1::2][:, (0, 2, 1)]
    # Strips are joined by triangles that repeat a vertex, and that draw nothing.
    drawn: Numbers = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    return drawn


def _unpacked(
    file: GltfFile, primitive: GltfPrimitive, draco: GltfDraco, where: str
) -> tuple[dict[str, Numbers], Numbers | None]:
    """The attributes and the indices that Draco holds."""
    import DracoPy

    here = f"{where}.extensions.{DRACO}"
    accessors = {
        name: accessor_of(file, index, f"{where}.attributes.{name}", *types)
        for name, index in primitive.attributes.items()
        if name in draco.attributes and (types := _types_of(name))
    }
    for accessor in accessors.values():
        spend_on(file, accessor, here)
    try:
        mesh = DracoPy.decode(bytes(file.view(draco.buffer_view, f"{here}.bufferView")))
        indices = np.asarray(mesh.faces, dtype=np.int32).ravel()
    except (DracoPy.FileTypeException, ValueError, AttributeError, MemoryError) as error:
        raise file.malformed(here, "is not a mesh that Draco can decode") from error
    file.spend(indices.nbytes, here)
    attributes = {}
    for name, accessor in accessors.items():
        found = mesh.get_attribute_by_unique_id(draco.attributes[name])
        rows = np.asarray(found["data"] if found else ())
        if rows.shape[1:] != (int(accessor.type[-1]),):
            raise file.malformed(f"{here}.attributes.{name}", f"is no {accessor.type} of the mesh")
        attributes[name] = normalised(rows) if accessor.normalized else rows
    if "POSITION" not in attributes:
        raise file.malformed(f"{here}.attributes.POSITION", "is missing")
    return attributes, indices
