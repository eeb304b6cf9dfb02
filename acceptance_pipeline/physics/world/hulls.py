"""Triangle meshes as solids: hulls, convexity, and flat sheets made thick."""

from functools import lru_cache
from typing import Any

import numpy as np

from acceptance_pipeline.scene.geometry import Array, Box
from acceptance_pipeline.scene.triangles import TriangleMesh, weld

SHEET_THICKNESS_M = 0.001
# A dent no deeper than both of these is the faceting of a convex shape.
_DENT_M = 0.0005
_DENT_SHARE = 0.002
_DEPTHS_AT_ONCE = 2_000_000


@lru_cache(maxsize=1)
def _qhull(mesh: TriangleMesh) -> Any:
    """A mesh is asked whether it is convex, and then for its hull."""
    from scipy.spatial import ConvexHull

    return ConvexHull(mesh.points)


def hull(mesh: TriangleMesh) -> TriangleMesh:
    """The convex hull, wound outwards."""
    found = _qhull(mesh)
    faces = TriangleMesh(mesh.points, found.simplices)
    inward = np.einsum("ij,ij->i", faces.areas(), found.equations[:, :3]) < 0
    triangles = np.where(inward[:, None], faces.triangles[:, ::-1], faces.triangles)
    return TriangleMesh(mesh.points, triangles).trimmed()


def hull_around(points_m: Array) -> TriangleMesh:
    return hull(TriangleMesh(points_m, np.zeros((0, 3), dtype=np.int64)))


def hull_planes(mesh: TriangleMesh) -> Array:
    """Rows of an outward normal and an offset. Inside, normal · point + offset is negative."""
    return weld(_qhull(mesh).equations)[0]


def dimensions(mesh: TriangleMesh) -> int:
    """3 for a solid, 2 for a flat sheet, less for a line or a point."""
    spreads = np.linalg.svd(mesh.points - mesh.points.mean(axis=0), compute_uv=False)
    return int((spreads > 1e-6 * spreads[0]).sum())


def front_normal(sheet: TriangleMesh) -> Array:
    areas = sheet.areas()
    largest: Array = areas[np.linalg.norm(areas, axis=1).argmax()]
    return largest / np.linalg.norm(largest)


def thickened(sheet: TriangleMesh) -> TriangleMesh:
    """A flat sheet as a closed slab, which lies behind its front face."""
    count = len(sheet.points)
    behind = sheet.points - SHEET_THICKNESS_M * front_normal(sheet)
    start, end = sheet.open_edges().T
    rim = [(end, start, start + count), (end, start + count, end + count)]
    faces = [sheet.triangles, sheet.triangles[:, ::-1] + count, *map(np.column_stack, rim)]
    return TriangleMesh(np.vstack([sheet.points, behind]), np.vstack(faces))


def is_convex(mesh: TriangleMesh) -> bool:
    """Whether it is its own hull. A box without a lid is not: things can fall into it."""
    is_covered = np.linalg.norm(mesh.areas(), axis=1).sum() >= _qhull(mesh).area * (1 - 1e-4)
    return bool(is_covered) and lies_on_its_hull(mesh)


def lies_on_its_hull(mesh: TriangleMesh) -> bool:
    from scipy.spatial import KDTree

    tolerance_m = min(_DENT_M, _DENT_SHARE * Box.around(mesh.points).longest_side)
    planes = hull_planes(mesh)
    centres = mesh.points[mesh.triangles].mean(axis=1)
    # Most faces are cleared by the one plane of the hull that lies most like them.
    normals = mesh.areas()
    outward = np.einsum("ij,ij->i", normals, centres - mesh.points.mean(axis=0))
    normals *= (np.sign(outward) / np.linalg.norm(normals, axis=1).clip(1e-300))[:, None]
    alike = planes[KDTree(planes[:, :3]).query(normals)[1]]
    centres = centres[np.einsum("ij,ij->i", centres, alike[:, :3]) + alike[:, 3] < -tolerance_m]
    batches = 1 + len(centres) * len(planes) // _DEPTHS_AT_ONCE
    for batch in np.array_split(centres, batches):
        depths_m = -(batch @ planes[:, :3].T + planes[:, 3]).max(axis=1)
        if (depths_m > tolerance_m).any():
            return False
    return True
