"""Triangle meshes as solids: hulls, convexity, volume, and decomposition into convex parts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.triangles import weld_seams

SHEET_THICKNESS_M = 0.001
# A dent no deeper than both of these is the faceting of a convex shape.
_DENT_M = 0.0005
_DENT_SHARE = 0.002
_DEPTHS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Mesh:
    points_m: Array
    triangles: Indices

    @classmethod
    def welded(cls, points_m: Array, triangles: Indices) -> "Mesh":
        """With points that coincide merged, as exporters split them at seams."""
        merged, renumbered = weld_seams(points_m)
        return cls(merged, renumbered[triangles])

    @cached_property
    def _qhull(self) -> Any:
        from scipy.spatial import ConvexHull

        return ConvexHull(self.points_m)

    def only(self, kept: NDArray[np.bool_]) -> "Mesh":
        """Some of the triangles, and their points."""
        used, triangles = np.unique(self.triangles[kept], return_inverse=True)
        return Mesh(self.points_m[used], triangles.reshape(-1, 3))

    def hull(self) -> "Mesh":
        """The convex hull, wound outwards."""
        faces = Mesh(self.points_m, self._qhull.simplices)
        inward = np.einsum("ij,ij->i", faces.areas(), self._qhull.equations[:, :3]) < 0
        triangles = np.where(inward[:, None], faces.triangles[:, ::-1], faces.triangles)
        used, triangles = np.unique(triangles, return_inverse=True)
        return Mesh(self.points_m[used], triangles.reshape(-1, 3))

    def areas(self) -> Array:
        """Each triangle's normal, as long as its area."""
        a, b, c = self.points_m[self.triangles].transpose(1, 0, 2)
        return np.cross(b - a, c - a) / 2

    def dimensions(self) -> int:
        """3 for a solid, 2 for a flat sheet, less for a line or a point."""
        spreads = np.linalg.svd(self.points_m - self.points_m.mean(axis=0), compute_uv=False)
        return int((spreads > 1e-6 * spreads[0]).sum())

    def normal(self) -> Array:
        """Of a flat sheet's front face."""
        areas = self.areas()
        largest: Array = areas[np.linalg.norm(areas, axis=1).argmax()]
        return largest / np.linalg.norm(largest)

    def thickened(self) -> "Mesh":
        """A flat sheet as a closed slab, which lies behind its front face."""
        count = len(self.points_m)
        behind = self.points_m - SHEET_THICKNESS_M * self.normal()
        start, end = self._open_edges().T
        rim = [(end, start, start + count), (end, start + count, end + count)]
        faces = [self.triangles, self.triangles[:, ::-1] + count, *map(np.column_stack, rim)]
        return Mesh(np.vstack([self.points_m, behind]), np.vstack(faces))

    def is_closed(self) -> bool:
        """Closed and consistently wound, so that it encloses a volume."""
        return not len(self._open_edges())

    def is_convex(self) -> bool:
        """Whether it is its own hull. A box without a lid is not: things can fall into it."""
        is_covered = np.linalg.norm(self.areas(), axis=1).sum() >= self._qhull.area * (1 - 1e-4)
        return bool(is_covered) and self.lies_on_its_hull()

    def lies_on_its_hull(self) -> bool:
        from scipy.spatial import KDTree

        tolerance_m = min(_DENT_M, _DENT_SHARE * float(np.ptp(self.points_m, axis=0).max()))
        planes = np.unique(self._qhull.equations, axis=0)
        centres = self.points_m[self.triangles].mean(axis=1)
        # Most faces are cleared by the one plane of the hull that lies most like them.
        normals = self.areas()
        outward = np.einsum("ij,ij->i", normals, centres - self.points_m.mean(axis=0))
        normals *= (np.sign(outward) / np.linalg.norm(normals, axis=1).clip(1e-300))[:, None]
        alike = planes[KDTree(planes[:, :3]).query(normals)[1]]
        centres = centres[np.einsum("ij,ij->i", centres, alike[:, :3]) + alike[:, 3] < -tolerance_m]
        batches = 1 + len(centres) * len(planes) // _DEPTHS_AT_ONCE
        for batch in np.array_split(centres, batches):
            depths_m = -(batch @ planes[:, :3].T + planes[:, 3]).max(axis=1)
            if (depths_m > tolerance_m).any():
                return False
        return True

    def moments(self) -> tuple[float, Array, Array]:
        """Volume, centroid, and inertia about it at unit density, summed over tetrahedra."""
        apex = self.points_m.mean(axis=0)
        corners = self.points_m[self.triangles] - apex
        volumes = np.linalg.det(corners) / 6
        volumes *= np.sign(volumes.sum())
        volume = float(volumes.sum())
        if volume == 0:
            return 0.0, apex, np.zeros((3, 3))
        sums = corners.sum(axis=1)
        centroid = volumes @ sums / (4 * volume)
        spread = np.einsum("n,nki,nkj->ij", volumes, corners, corners)
        spread = (spread + np.einsum("n,ni,nj->ij", volumes, sums, sums)) / 20
        spread -= volume * np.outer(centroid, centroid)
        return volume, apex + centroid, np.trace(spread) * np.eye(3) - spread

    def convex_parts(self) -> list["Mesh"] | None:
        """An approximate decomposition, or None if CoACD is not installed."""
        try:
            import coacd
        except ImportError:
            return None
        coacd.set_log_level("off")
        triangles = self.triangles
        if np.linalg.det((self.points_m - self.points_m.mean(axis=0))[triangles]).sum() < 0:
            triangles = triangles[:, ::-1]
        whole = coacd.Mesh(self.points_m, np.ascontiguousarray(triangles))
        found = coacd.run_coacd(whole, threshold=0.03, mcts_iterations=60, mcts_nodes=12, seed=0)
        parts = [Mesh(points, faces) for points, faces in found]
        return [part.hull() for part in parts if part.dimensions() == 3]

    def _open_edges(self) -> Indices:
        """Directed edges that no triangle runs along the other way."""
        starts, ends = self.triangles.ravel(), np.roll(self.triangles, -1, axis=1).ravel()
        count = len(self.points_m)
        unmatched = ~np.isin(starts * count + ends, ends * count + starts)
        return np.column_stack([starts[unmatched], ends[unmatched]])
