"""A large mesh in patches, so that one that deforms is rebuilt only where it comes near."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from acceptance_pipeline.motion.clearance.distances import (
    DistanceModel,
    Separation,
    highest,
    separation,
)
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.triangles import TriangleMesh

PATCH_TRIANGLES = 128
_DOT = DistanceModel(TriangleMesh(np.eye(3) * 1e-9, np.array([(0, 1, 2)])))


@dataclass(frozen=True)
class Balls:
    """Each holds one patch."""

    centres: Array
    radii: Array


class Patches:
    """Chosen once, from one pose. Triangles that are neighbours then stay so."""

    def __init__(self, mesh: TriangleMesh) -> None:
        order = cKDTree(mesh.points[mesh.triangles].mean(axis=1)).indices
        self.patch_of = np.argsort(order) // PATCH_TRIANGLES
        members = np.unique(self.patch_of[:, None] * len(mesh.points) + mesh.triangles)
        patches, self.points = np.divmod(members, len(mesh.points))
        self.firsts = np.flatnonzero(np.diff(patches, prepend=-1))


class PosedPatches:
    """The patches of one pose of the mesh, placed by `matrix`."""

    def __init__(self, patches: Patches, mesh: TriangleMesh, matrix: Array) -> None:
        self._patches, self._mesh, self.matrix = patches, mesh, matrix
        self._turned = (matrix[:3, :3].T @ mesh.points.T).take(patches.points, axis=1)
        low = np.minimum.reduceat(self._turned, patches.firsts, axis=1).T
        high = np.maximum.reduceat(self._turned, patches.firsts, axis=1).T
        self.balls = Balls((low + high) / 2 + matrix[3, :3], length(high - low) / 2 + 1e-8)

    def heights(self, direction: Array) -> Array:
        """How far each reaches along a direction."""
        heights: Array = np.maximum.reduceat(direction @ self._turned, self._patches.firsts)
        return heights + float(direction @ self.matrix[3, :3])

    def model(self, kept: Indices) -> DistanceModel:
        return DistanceModel(self._mesh.only(np.isin(self._patches.patch_of, kept)))


def nearest_to_balls(ours: Balls, theirs: Balls) -> tuple[Indices, Indices]:
    """The patches of each mesh that may hold its nearest point to the other."""
    apart = length(ours.centres[:, None] - theirs.centres)
    radii = ours.radii[:, None] + theirs.radii
    may = apart - radii <= (apart + radii).min()
    return np.flatnonzero(may.any(axis=1)), np.flatnonzero(may.any(axis=0))


def nearest_to_model(
    ours: PosedPatches, other: DistanceModel, matrix: Array, misfit: float
) -> Indices:
    """The patches that may hold the nearest point to a whole model, placed by `matrix`.

    A patch is no nearer than the other's box, than a plane behind which all of the other lies, or
    than its own centre less its radius. The first two are cheap, and leave few for the third.
    """

    def measured(patch: np.intp) -> Separation:
        return separation(ours.model(np.array([patch])), ours.matrix, other, matrix, misfit)

    balls, (low, high) = ours.balls, other.box(matrix)
    outside = np.maximum(np.maximum(low - balls.centres, balls.centres - high), 0)
    least = length(outside) - balls.radii
    first = np.argmin(least)
    trial = measured(first)
    if trial.distance == 0:
        return np.array([first])
    way = trial.direction
    plane = matrix[3, :3] @ way - highest(other.mesh.points, -(matrix[:3, :3] @ way)[None])[0]
    least = np.maximum(least, plane - ours.heights(way))
    slack = 4 * misfit + 1e-8
    most, at = min(trial.distance, measured(np.argmin(least)).distance) + slack, np.eye(4)
    for patch in np.argsort(least):
        if least[patch] > most:
            break
        at[3, :3] = balls.centres[patch]
        distance = separation(_DOT, at, other, matrix, misfit).distance
        radius = balls.radii[patch] + slack
        least[patch], most = distance - radius, min(most, distance + radius)
    return np.flatnonzero(least <= most)
