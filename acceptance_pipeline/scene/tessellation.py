"""The triangles that stand for a Mesh. They are chosen once, and follow its points over time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pxr import UsdGeom

from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.meshes import is_left_handed, require_finite
from acceptance_pipeline.scene.polygons import MOST_CONCAVE_CORNERS, Polygons
from acceptance_pipeline.scene.triangles import TriangleMesh, renumbered

if TYPE_CHECKING:
    from acceptance_pipeline.scene.subdivision import Cage

# No step is taken from a cage with more corners than this.
_MOST_CORNERS = 300_000


@dataclass(frozen=True, eq=False)
class Tessellation:
    """`cages` is empty for plain faces. Else it runs from the authored cage to the finest."""

    prim_mesh: UsdGeom.Mesh
    authored: Polygons
    point_count: int
    cages: tuple["Cage", ...]
    corners: Indices
    triangles: Indices
    used: Indices | slice
    doubt: float

    @classmethod
    def of(
        cls, mesh: UsdGeom.Mesh, authored: Polygons, cage: "Cage | None", points: Array, near: float
    ) -> "Tessellation":
        """With enough steps to come `near` to the limit surface of these points, if few suffice."""
        require_finite(points.take(authored.indices, axis=0), mesh.GetPrim())
        point_count, cages = len(points), [cage] if cage else []
        while cage and len(cage.polygons.indices) <= _MOST_CORNERS:
            if len(cages) > 1 and (np.isinf(near) or _error(cage, points) <= near):
                break
            points, cage = cage.step @ points, cage.finer
            cages.append(cage)
        polygons = cage.polygons if cage else authored
        corners, doubt = polygons.split(points)
        if is_left_handed(mesh.GetPrim()):
            corners = corners[:, ::-1]
        used, triangles = renumbered(polygons.indices[corners], len(points))
        return cls(mesh, authored, point_count, tuple(cages), corners, triangles, used, doubt)

    @property
    def is_rough(self) -> bool:
        """Whether a concave face had too many corners to be covered exactly."""
        return bool(self.doubt and self.authored.counts.max() > MOST_CONCAVE_CORNERS)

    def points(self, control: Array) -> Array:
        return self._used(self._refined(control))

    def mesh(self, control: Array) -> TriangleMesh:
        refined = self._refined(control)
        points = self._used(refined)
        error = _error(self.cages[-1], refined) if self.cages else self.authored.warp(refined)
        return TriangleMesh(points, self.triangles, error + self.doubt)

    def control_rows(self) -> Indices:
        """For each point, the control point that weighs about the most in it."""
        rows = np.arange(self.point_count)
        for cage in self.cages[:-1]:
            rows = rows[cage.step.argmax(axis=1)]
        return rows[self.used]

    def faces(self) -> Indices:
        """The authored face of each triangle."""
        if not self.cages:
            return self.authored.face_of_corner[self.corners[:, 0]]
        finest = self.cages[-1]
        return finest.origins[finest.polygons.face_of_corner[self.corners[:, 0]]]

    def spread(self, values: Array) -> Array:
        """A row of values for each authored corner, as rows for each triangle's corners."""
        if self.cages:
            values = values[self.authored.counts[self.authored.face_of_corner] >= 3]
        for cage in self.cages[:-1]:
            values = cage.finer_corner_values(values)
        return values[self.corners]

    def _refined(self, control: Array) -> Array:
        for cage in self.cages[:-1]:
            control = cage.step @ control
        return control

    def _used(self, refined: Array) -> Array:
        points = refined[self.used]
        require_finite(points, self.prim_mesh.GetPrim())
        return points


def _error(cage: "Cage", points: Array) -> float:
    # A bilinear patch lies half way between the two ways of splitting its quad.
    return cage.distance_to_limit(points) + cage.polygons.warp(points) / 2
