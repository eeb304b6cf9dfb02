"""The table `outlines`: a few line segments for each watched prim, and for still shapes near it.

It is for programs that draw the stored poses themselves. Segments have the shape (count, 2, 3).
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from pxr import Usd, UsdPhysics

from acceptance_pipeline.scene.geometry import Array, Box
from acceptance_pipeline.scene.pictures.moments import PlacedPart
from acceptance_pipeline.scene.pictures.paint import Paint
from acceptance_pipeline.scene.pictures.parts import PaintedPart, cell_numbers, within_budget
from acceptance_pipeline.scene.pictures.shots import Wireframe
from acceptance_pipeline.scene.pictures.studio import Studio
from acceptance_pipeline.scene.transforms import rotations, transform_chain, world_matrices
from acceptance_pipeline.scene.triangles import TriangleMesh, joined

_MOST_WATCHED, _MOST_STILL, _MOST_SHAPES = 64, 16, 48
_MOST_SEGMENTS, _MOST_TRIANGLES = 160, 20_000
_MOMENTS = 9
_CREASE_COSINE, _FLAT_COSINE = np.cos(np.radians([35, 1]))
# Off the middle, where a symmetric mesh has its vertices.
_SECTION_SHARE = 0.503
_GRIDS = (4096, 96, 48, 32, 24, 16, 12, 8, 6, 4, 2)


def wireframes(
    studio: Studio, placed: Sequence[PlacedPart], watched: Sequence[str]
) -> Iterator[Wireframe]:
    """`placed` are the parts at the start. A prim's `own` frame is its pose, without its scale."""
    prims = list(filter(None, map(studio.prim_at, watched[:_MOST_WATCHED])))
    if not prims:
        return
    codes = np.linspace(studio.clock.start_code, studio.clock.end_code, _MOMENTS)
    matrices = world_matrices(prims, codes)
    origins_m = matrices[..., 3, :3] * studio.meters_per_unit
    by_path: dict[str, list[PlacedPart]] = {}
    for each in placed:
        by_path.setdefault(each.part.path, []).append(each)
    radius_m = 0.0
    for prim, origin_m, turn in zip(prims, origins_m[0], rotations(matrices[0]), strict=True):
        paths = sorted(studio.paths_beneath(str(prim.GetPath())) & set(by_path))[:_MOST_SHAPES]
        mover = _mover(prim)
        riding = [each for path in paths for each in by_path[path] if _mover_of(each) == mover]
        if riding and np.isfinite(turn).all():
            own_m = (_segments_m(riding) - origin_m) @ turn.T
            radius_m = max(radius_m, np.linalg.norm(own_m, axis=2).max(initial=0))
            yield Wireframe(str(prim.GetPath()), "own", own_m)
    low, high = origins_m.min(axis=(0, 1)), origins_m.max(axis=(0, 1))
    reach_m = 1.5 * radius_m + np.linalg.norm(high - low) / 4
    gaps_m = {
        path: np.linalg.norm(np.maximum(0, np.maximum(first.box_m[0] - high, low - first.box_m[1])))
        for path, (first, *_) in by_path.items()
    }
    near = (path for path in sorted(gaps_m, key=gaps_m.__getitem__) if gaps_m[path] <= reach_m)
    still = (path for path in near if _mover_of(by_path[path][0]) is None)
    for path in islice(still, _MOST_STILL):
        yield Wireframe(path, "world", _segments_m(by_path[path]))


def outline(mesh: TriangleMesh) -> Array:
    """Borders and creases, and for a curved mesh three sections as well."""
    following = np.roll(mesh.triangles, -1, axis=1)
    edges = mesh.points[np.stack([mesh.triangles.ravel(), following.ravel()], axis=1)]
    normals = mesh.areas()
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    normals = np.repeat(normals, 3, axis=0)
    # Exporters repeat a vertex for each face that it is in, so edges are matched by place.
    vertex = cell_numbers(mesh.points, (Box.around(mesh.points).longest_side or 1) / 1e6)[1]
    ends = np.sort([vertex[mesh.triangles.ravel()], vertex[following.ravel()]], axis=0)
    names = ends[0] * len(vertex) + ends[1]
    _, one, edge, uses = np.unique(
        names, return_index=True, return_inverse=True, return_counts=True
    )
    bends = np.einsum("ij,ij->i", normals, normals[one[edge]])
    is_drawn = (uses[edge] == 1) | (bends < _CREASE_COSINE)
    is_curved = np.any(~is_drawn & (bends < _FLAT_COSINE))
    sections = [_section(edges, axis) for axis in range(3)] if is_curved else []
    return _simplified(np.concatenate([edges[is_drawn], *sections]))


def _segments_m(placed: Sequence[PlacedPart]) -> Array:
    mesh = joined([TriangleMesh(each.points_m, each.triangles) for each in placed])
    (thinned,) = within_budget([PaintedPart("", mesh, Paint(np.ones(3)))], _MOST_TRIANGLES)
    return outline(thinned.mesh)


def _mover(prim: Usd.Prim) -> Usd.Prim | None:
    """The nearest prim that is animated or simulated, from this one up."""
    for link in transform_chain(prim):
        if link.TransformMightBeTimeVarying() or link.GetPrim().HasAPI(UsdPhysics.RigidBodyAPI):
            return link.GetPrim()
    return None


def _mover_of(placed: PlacedPart) -> Usd.Prim | None:
    return _mover(placed.part.surface.carrier) if placed.part.surface else None


def _section(edges: Array, axis: int) -> Array:
    """Where the faces cross a plane. A face's edges cross it an even number of times."""
    along = edges[..., axis]
    height = along - (along.min() + _SECTION_SHARE * np.ptp(along))
    crosses = (height[:, 0] > 0) != (height[:, 1] > 0)
    height, edges = height[crosses], edges[crosses]
    share = height[:, :1] / (height[:, :1] - height[:, 1:])
    crossings: Array = edges[:, 0] + share * (edges[:, 1] - edges[:, 0])
    return crossings.reshape(-1, 2, 3)


def _simplified(segments: Array) -> Array:
    """Ends merge on ever coarser grids until the rest fit."""
    ends = segments.reshape(-1, 3)
    if not len(ends) or not (size := Box.around(ends).longest_side):
        return np.empty((0, 2, 3))
    for cells in _GRIDS:
        firsts, cell = cell_numbers(ends, size / cells)
        pairs = np.sort(firsts[cell].reshape(-1, 2), axis=1)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        kept = np.unique(pairs[:, 0] * len(ends) + pairs[:, 1])
        ends = ends.take(np.stack(np.divmod(kept, len(ends)), axis=1).ravel(), axis=0)
        if len(kept) <= _MOST_SEGMENTS:
            break
    return ends.reshape(-1, 2, 3)[:_MOST_SEGMENTS]
