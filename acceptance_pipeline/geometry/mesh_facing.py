"""Whether meshes are closed and face outwards.

A scene may have tens of thousands of small meshes. So they are screened many at a time, and only
those that may be at fault are then examined one by one.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from pxr import Usd

from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.geometry.mesh_arrays import MeshFaces, MeshFlaw
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.proximity import Mask
from acceptance_pipeline.scene.shells import Shells
from acceptance_pipeline.scene.triangles import TriangleMesh, linked_groups, seam_cells

_RECALCULATE = "Recalculate its normals so that every face points outwards."
_PROBE_SHARE = 1e-4
_MOST_PATCHES = 64
_HASH = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], dtype=np.uint64)


def suspects(meshes: Sequence[MeshFaces], must_be_closed: bool) -> Mask:
    """False for each mesh in which `facing_flaws` would find nothing."""
    sizes = [len(mesh.points) for mesh in meshes]
    firsts, owners = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(meshes)), sizes)
    points = np.concatenate([mesh.points for mesh in meshes])
    counts = np.concatenate([mesh.counts for mesh in meshes])
    tails = np.concatenate([mesh.indices + n for mesh, n in zip(meshes, firsts, strict=True)])
    signs = np.array([-1 if mesh.is_left_handed else 1 for mesh in meshes])[owners]
    is_odd, is_suspect = _screen(points, counts, tails, signs)
    if is_odd.any():
        extents = np.maximum.reduceat(points, firsts) - np.minimum.reduceat(points, firsts)
        cells = seam_cells(points, extents.max(axis=1)[owners, None])
        names = cells.astype(np.int64).view(np.uint64) @ _HASH + owners.astype(np.uint64)
        _, kept, alike = np.unique(names, return_index=True, return_inverse=True)
        if len(kept) < len(points):
            is_odd, once_welded = _screen(points, counts, kept[alike][tails], signs)
            is_suspect |= once_welded
    found: Mask = np.bincount(owners, is_suspect | (is_odd & must_be_closed)) > 0
    return found


def facing_flaws(prim: Usd.Prim, mesh: TriangleMesh, must_be_closed: bool) -> Iterator[MeshFlaw]:
    indices, welded = prim.GetAttribute("faceVertexIndices"), Shells(mesh.welded())
    # Welding joins shells that touch, and then the larger could hide which way the smaller faces.
    views = [welded] if len(welded.mesh.points) == len(mesh.points) else [welded, Shells(mesh)]
    for finding, point in islice(_inside_out(views), 1):
        yield MeshFlaw("mesh_inside_out", finding, _RECALCULATE, indices, point)
    if must_be_closed and len(rim := welded.rim_corners):
        finding = f"is not closed: it has {counted(len(rim), 'edge')} on the rim of a hole"
        fix = "Fill its holes, and merge vertices that almost meet."
        yield MeshFlaw("mesh_open", finding, fix, indices, _corner(welded, rim))


def _screen(points: Array, counts: Indices, tails: Indices, signs: Indices) -> tuple[Mask, Mask]:
    """Points on an edge that is not walked once each way, and points of shells that have no rim
    and yet have such an edge or a negative volume. Here only an edge of two faces joins them."""
    count, ends = len(points), np.cumsum(counts)
    heads = np.roll(tails, -1)
    heads[ends - 1] = tails[ends - counts]
    faces = np.repeat(np.arange(len(counts)), counts)
    names = np.minimum(tails, heads) * count + np.maximum(tails, heads)
    corners = np.flatnonzero(tails != heads)
    corners = corners[np.argsort(names[corners])]
    starts = np.flatnonzero(np.diff(names[corners], prepend=-1))
    uses = np.diff(starts, append=len(corners))
    firsts, seconds = corners[starts], corners.take(starts + 1, mode="clip")
    is_plain = (uses == 2) & (tails[firsts] != tails[seconds])
    shells = linked_groups(len(counts), faces[firsts[uses == 2]], faces[seconds[uses == 2]])[faces]
    odd = corners[np.repeat(~is_plain, uses)]
    is_suspect = _volumes(points, tails, heads, tails[ends - counts][faces], shells, signs) < 0
    is_suspect[shells[odd]] = True
    is_suspect[shells[firsts[uses == 1]]] = False
    return (
        np.bincount(tails[odd], minlength=count) > 0,
        np.bincount(tails[is_suspect[shells]], minlength=count) > 0,
    )


def _volumes(
    points: Array, tails: Indices, heads: Indices, origins: Indices, shells: Indices, signs: Indices
) -> Array:
    """Six times each shell's: the cones from one of its points to a fan over each face."""
    apexes = np.empty(shells.max() + 1, dtype=np.int64)
    apexes[shells] = tails
    # The fan's first and last edges span no triangle.
    spans = (tails != origins) & (heads != origins)
    columns, shells = points.T.copy(), shells[spans]
    apex = columns.take(apexes[shells], axis=1)
    (ax, ay, az), (bx, by, bz), (cx, cy, cz) = (
        columns.take(corner[spans], axis=1) - apex for corner in (origins, tails, heads)
    )
    cones = ax * (by * cz - bz * cy) + ay * (bz * cx - bx * cz) + az * (bx * cy - by * cx)
    return np.bincount(shells, cones * signs[origins[spans]], len(apexes)).astype(float)


def _inside_out(views: list[Shells]) -> Iterator[tuple[str, Array]]:
    welded = views[0]
    for shells in views:
        inward = np.flatnonzero(shells.facing < 0).tolist()
        inward = [shell for shell in inward if shell not in shells.cavities]
        if shells is not welded:
            inward = [shell for shell in inward if not _is_cavity(shells, shell, welded)]
        if inward:
            count, point = len(shells.facing), _corner(shells, 3 * shells.rows[inward[0]])
            some = f"has {len(inward):,} of its {count:,} shells inside out"
            yield "is inside out" if len(inward) == count else some, point
    for point in _touching_and_inward(welded):
        yield "has a shell that is inside out, and touches another", point
    clashes = welded.clashing_corners
    if len(clashes := clashes[~welded.has_rim[welded.numbers[clashes // 3]]]):
        yield "is closed, but some of its faces are inside out", _corner(welded, clashes)


def _touching_and_inward(welded: Shells) -> Iterator[Array]:
    """A point of each such shell that touches another, and is no hollow."""
    parted = Shells(welded.mesh.parted())
    if len(parted.rows) == len(welded.rows):
        return
    areas = parted.mesh.areas()
    for shell in (*np.flatnonzero(parted.facing < 0), *_largest_patches(welded, parted)):
        rows = parted.rows[shell]
        sizes = np.linalg.norm(areas[rows], axis=1)
        largest = rows[sizes.argmax()]
        centre = parted.mesh.points[parted.mesh.triangles[largest]].mean(axis=0)
        # In front of a face the mesh winds 0 times, even in a hollow, unless it is inside out.
        ahead = centre + _PROBE_SHARE * areas[largest] / np.sqrt(sizes.max())
        if welded.mesh.winding_numbers(ahead[None])[0] < -0.5:
            yield centre


def _largest_patches(welded: Shells, parted: Shells) -> Indices:
    """Solids that share a face fall into open patches when parted. A sheet's are left out."""
    areas = np.linalg.norm(parted.mesh.areas(), axis=1) * ~welded.is_sheet[welded.numbers]
    sizes = np.bincount(parted.numbers, areas) * ~parted.is_closed
    return np.argsort(-sizes)[: min(np.count_nonzero(sizes), _MOST_PATCHES)]


def _is_cavity(shells: Shells, shell: int, welded: Shells) -> bool:
    """Its host may be closed only once its seams are welded."""
    point = _corner(shells, 3 * shells.rows[shell])
    hollows = (welded.mesh.only(welded.rows[cavity]).points for cavity in welded.cavities)
    return any(np.isclose(points, point).all(axis=1).any() for points in hollows)


def _corner(shells: Shells, corners: Indices) -> Array:
    point: Array = shells.mesh.points[shells.mesh.triangles.flat[corners[0]]]
    return point
