"""Accessors as arrays: strided, sparse and normalised."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.intake.formats.gltf.container import GltfFile
from acceptance_pipeline.intake.formats.gltf.document import GltfAccessor, GltfSparseValues

Numbers = NDArray[Any]

_DTYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def accessor_of(file: GltfFile, index: int, where: str, *types: str) -> GltfAccessor:
    """One of those types, whose size is allowed."""
    accessor = file.item(file.document.accessors, index, where)
    if accessor.type not in types:
        problem = f"is {accessor.type}, but {where} needs {' or '.join(types)}"
        raise file.malformed(f"accessors[{index}].type", problem)
    return accessor


def read_accessor(file: GltfFile, index: int, where: str, *types: str) -> Numbers:
    """A row for each element. Integers stay integers, unless they are normalised."""
    accessor, here = accessor_of(file, index, where, *types), f"accessors[{index}]"
    dtype, width = np.dtype(_DTYPES[accessor.component_type]), _WIDTHS[accessor.type]
    rows = None
    if accessor.buffer_view is not None:
        place = GltfSparseValues(bufferView=accessor.buffer_view, byteOffset=accessor.byte_offset)
        rows = _rows(file, place, (accessor.count, width), dtype, here)
    spend_on(file, accessor, f"{here}.count")
    if rows is None:
        rows = np.zeros((accessor.count, width), dtype)
    if sparse := accessor.sparse:
        kind = np.dtype(_DTYPES[sparse.indices.component_type])
        changed = _rows(file, sparse.indices, (sparse.count, 1), kind, f"{here}.sparse.indices")
        if changed.max() >= accessor.count:
            problem = f"holds {changed.max()}, but the accessor has {accessor.count:,} elements"
            raise file.malformed(f"{here}.sparse.indices", problem)
        rows = rows.copy()
        shape = (sparse.count, width)
        rows[changed[:, 0]] = _rows(file, sparse.values, shape, dtype, f"{here}.sparse.values")
    return normalised(rows) if accessor.normalized else rows


def read_finite(file: GltfFile, index: int, where: str, *types: str) -> Numbers:
    rows = read_accessor(file, index, where, *types)
    if not np.isfinite(rows).all():
        raise file.malformed(f"accessors[{index}]", f"is not finite, and {where} reads it")
    return rows.astype(float)


def spend_on(file: GltfFile, accessor: GltfAccessor, where: str) -> None:
    file.spend(4 * accessor.count * _WIDTHS[accessor.type], where)


def normalised(rows: Numbers) -> Numbers:
    if rows.dtype.kind == "f":
        return rows
    shares: Numbers = np.maximum(rows / np.iinfo(rows.dtype).max, -1.0)
    return shares


def _rows(
    file: GltfFile, place: GltfSparseValues, shape: tuple[int, int], dtype: Any, where: str
) -> Numbers:
    content = file.view(place.buffer_view, f"{where}.bufferView")
    count, row_bytes = shape[0], shape[1] * dtype.itemsize
    stride = file.document.buffer_views[place.buffer_view].byte_stride or row_bytes
    if stride < row_bytes:
        problem = f"is {stride}, but an element of {where} takes {row_bytes} bytes"
        raise file.malformed(f"bufferViews[{place.buffer_view}].byteStride", problem)
    end = place.byte_offset + stride * (count - 1) + row_bytes
    if end > len(content):
        problem = f"is {count:,}, which needs {end:,} bytes of a view of {len(content):,}"
        raise file.malformed(f"{where}.count", problem)
    return np.ndarray(shape, dtype, content, place.byte_offset, (stride, dtype.itemsize))
