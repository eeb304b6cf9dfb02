"""Triangles placed in space: the distance between two sets, and whether one holds the other."""

from dataclasses import dataclass

import fcl
import numpy as np

from acceptance_pipeline.motion.proof.envelope import gain, length
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.triangles import TriangleMesh

_PRODUCTS_PER_BATCH = 4_000_000
# Along no edge that anyone models.
_RAY = np.array([0.5377, 0.3188, 0.7806])


@dataclass(frozen=True)
class Separation:
    """The true surfaces are `distance` apart, give or take `error`, along about `direction`.

    `on_b` is the nearest point of the second. Neither means anything where the surfaces cross.
    """

    distance: float
    error: float
    direction: Array
    on_b: Array


class DistanceModel:
    """FCL takes rigid poses only, so scale and shear are baked into the points that it holds."""

    def __init__(self, mesh: TriangleMesh) -> None:
        self.mesh = mesh
        columns = mesh.points.T.copy()
        self._low, self._high = columns.min(axis=1), columns.max(axis=1)
        self._unbake: Array | None = None
        self._model: fcl.CollisionObject = None
        self._centre = (self._low + self._high) / 2
        self._baked_radius = 0.0

    def place(self, matrix: Array, most_misfit: float) -> tuple[fcl.CollisionObject, float]:
        """The posed model, and how far its points may be from where `matrix` puts them."""
        linear = matrix[:3, :3]
        position = self._centre @ linear + matrix[3, :3]
        if self._unbake is not None:
            pose = self._unbake @ linear
            skew = pose.T @ pose - np.eye(3)
            departure = float(np.sqrt(np.sum(skew * skew)))
            misfit = departure * self._baked_radius
            if misfit <= most_misfit and departure < 1e-4 and np.linalg.det(pose) > 0:
                # One step of Newton's method leaves a rotation, to within departure squared.
                rotation = pose - pose @ skew / 2
                self._model.setTransform(fcl.Transform(rotation.T, position))
                return self._model, misfit
        self._bake(linear)
        self._model.setTransform(fcl.Transform(np.eye(3), position))
        return self._model, 0.0

    def box(self, matrix: Array) -> tuple[Array, Array]:
        """Low and high corners around its triangles, as `matrix` places them."""
        centre = self._centre @ matrix[:3, :3] + matrix[3, :3]
        half = (self._high - self._low) / 2 @ np.abs(matrix[:3, :3])
        return centre - half, centre + half

    def highest(self, directions: Array) -> Array:
        """The greatest product of any point of the true surface with each local direction."""
        return highest(self.mesh.points, directions) + self.mesh.error * length(directions)

    def holds_any(self, points: Array, matrix: Array, is_closed: bool) -> bool:
        """Whether the watertight surface, placed by `matrix`, encloses one of the points."""
        if np.linalg.det(matrix[:3, :3]) == 0:
            return False
        local = (points - matrix[3, :3]) @ np.linalg.inv(matrix[:3, :3])
        boxed = local[((local >= self._low) & (local <= self._high)).all(axis=1)]
        if not is_closed:
            return any(self._crossings(point) % 2 for point in boxed)
        return any(abs(self.mesh.winding_numbers(point[None])[0]) > 0.5 for point in boxed)

    def _crossings(self, point: Array) -> int:
        """The triangles that a ray from the point passes through, however each is wound."""
        a, b, c = (self.mesh.points - point)[self.mesh.triangles.T]
        sides = np.sign([np.cross(*edge) @ _RAY for edge in ((a, b), (b, c), (c, a))])
        ahead = np.sign(np.sum(a * np.cross(b, c), axis=1))
        return int(np.count_nonzero((sides == ahead).all(axis=0) & (ahead != 0)))

    def _bake(self, linear: Array) -> None:
        points = (self.mesh.points - self._centre) @ linear
        model = fcl.BVHModel()
        model.beginModel(len(points), len(self.mesh.triangles))
        model.addSubModel(points, self.mesh.triangles)
        model.endModel()
        self._model = fcl.CollisionObject(model, fcl.Transform())
        self._baked_radius = float(length(points).max())
        singular = np.linalg.svd(linear, compute_uv=False)
        self._unbake = (
            np.linalg.inv(linear).astype(float) if singular[2] > 1e-9 * singular[0] else None
        )


def highest(points: Array, directions: Array) -> Array:
    batches = np.array_split(directions, 1 + len(directions) * len(points) // _PRODUCTS_PER_BATCH)
    return np.concatenate([np.fmax.reduce(batch @ points.T, axis=1) for batch in batches])


def separation(
    a: DistanceModel, at_a: Array, b: DistanceModel, at_b: Array, most_misfit: float
) -> Separation:
    """`direction` points from a to b. Surfaces that cross are at distance zero."""
    model_a, misfit_a = a.place(at_a, most_misfit)
    model_b, misfit_b = b.place(at_b, most_misfit)
    result = fcl.DistanceResult()
    request = fcl.DistanceRequest(enable_nearest_points=True)
    distance = max(fcl.distance(model_a, model_b, request, result), 0.0)
    error = misfit_a + misfit_b
    for surface, matrix in ((a, at_a), (b, at_b)):
        if surface.mesh.error:
            error += surface.mesh.error * float(gain(matrix[:3, :3]))
    between = result.nearest_points[1] - result.nearest_points[0]
    size = float(length(between))
    direction = between / size if size > 0 else np.array([1.0, 0.0, 0.0])
    return Separation(distance, error, direction, result.nearest_points[1])
