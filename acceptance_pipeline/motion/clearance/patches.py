"""A large mesh in patches, so that one that deforms is rebuilt only where it comes near."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from acceptance_pipeline.motion.clearance.distances import DistanceModel, separation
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
        self._patch_of = np.argsort(order) // PATCH_TRIANGLES
        members = np.unique(self._patch_of[:, None] * len(mesh.points) + mesh.triangles)
        patches, self._points = np.divmod(members, len(mesh.points))
        self._firsts = np.flatnonzero(np.diff(patches, prepend=-1))

    def balls(self, mesh: TriangleMesh, matrix: Array) -> Balls:
        placed = matrix[:3, :3].T @ mesh.points[self._points].T
        low = np.minimum.reduceat(placed, self._firsts, axis=1).T
        high = np.maximum.reduceat(placed, self._firsts, axis=1).T
        return Balls((low + high) / 2 + matrix[3, :3], length(high - low) / 2 + 1e-8)

    def only(self, mesh: TriangleMesh, kept: Indices) -> TriangleMesh:
        return mesh.only(np.isin(self._patch_of, kept))


def nearest_to_balls(ours: Balls, theirs: Balls) -> tuple[Indices, Indices]:
    """The patches of each mesh that may hold its nearest point to the other."""
    apart = length(ours.centres[:, None] - theirs.centres)
    radii = ours.radii[:, None] + theirs.radii
    may = apart - radii <= (apart + radii).min()
    return np.flatnonzero(may.any(axis=1)), np.flatnonzero(may.any(axis=0))


def nearest_to_model(ours: Balls, other: DistanceModel, matrix: Array, misfit: float) -> Indices:
    """The patches that may hold the nearest point to a whole model, placed by `matrix`."""
    low, high = other.box(matrix)
    outside = np.maximum(np.maximum(low - ours.centres, ours.centres - high), 0)
    least, most, at = length(outside) - ours.radii, np.inf, np.eye(4)
    for patch in np.argsort(least):
        if least[patch] > most:
            break
        at[3, :3] = ours.centres[patch]
        distance = separation(_DOT, at, other, matrix, misfit).distance
        radius = ours.radii[patch] + 2 * misfit
        least[patch], most = distance - radius, min(most, distance + radius)
    return np.flatnonzero(least <= most)
