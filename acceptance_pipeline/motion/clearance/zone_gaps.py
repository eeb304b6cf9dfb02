"""How far a mesh is from a box, or how deep in it. The box is centred on the origin."""

from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.motion.clearance.distances import DistanceModel, separation
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.proximity import closest_on_triangles
from acceptance_pipeline.scene.solids import box_mesh
from acceptance_pipeline.scene.triangles import TriangleMesh

_TRIANGLES_AT_ONCE = 20_000


@dataclass(frozen=True)
class ZoneGap:
    """The triangles are at least `gap` from the box. Below zero, that is how deep they go in.

    `place` is a point of the box near to the deciding triangle.
    """

    gap: float
    place: Array


def box_gaps(lows: Array, highs: Array, half: Array) -> Array:
    """For each of some other boxes, how far it is from ours on the axis that parts them most."""
    gaps: Array = (np.maximum(lows, -highs) - half).max(axis=-1)
    return gaps


def zone_gap(mesh: TriangleMesh, half: Array, exact_below: float) -> ZoneGap:
    """A gap that is less than `exact_below` is the true distance."""
    corners = mesh.points[mesh.triangles]
    gaps = box_gaps(corners.min(axis=1), corners.max(axis=1), half)
    near = np.flatnonzero(gaps <= exact_below)
    for first in range(0, len(near), _TRIANGLES_AT_ONCE):
        rows = near[first : first + _TRIANGLES_AT_ONCE]
        gaps[rows] = _growth(corners[rows], half)
    nearest = int(gaps.argmin())
    gap = float(gaps[nearest])
    if 0 < gap <= exact_below:
        # Off an edge or a corner, the way to the box is longer than the box must grow.
        box, still = DistanceModel(box_mesh(half)), np.eye(4)
        apart = separation(DistanceModel(mesh.only(gaps <= exact_below)), still, box, still, 0)
        gap = min(max(gap, apart.distance), float(gaps[gaps > exact_below].min(initial=np.inf)))
    place = closest_on_triangles(np.zeros((1, 3)), corners[[nearest]])[0]
    return ZoneGap(gap, place.clip(-half, half))


def _growth(corners: Array, half: Array) -> Array:
    """How far each side of the box must move out to touch each triangle, or in to be free of it.

    A box and a triangle are apart if they are so along one of thirteen axes, whatever its size.
    """
    edges = corners[:, [1, 2, 0]] - corners
    normals = np.cross(edges[:, 0], edges[:, 1])[:, None]
    crossed = np.cross(edges[:, :, None], np.eye(3)).reshape(-1, 9, 3)
    axes = np.concatenate([np.broadcast_to(np.eye(3), corners.shape), normals, crossed], axis=1)
    heights = axes @ corners.transpose(0, 2, 1)
    apart = np.maximum(heights.min(axis=2), -heights.max(axis=2)) - np.abs(axes) @ half
    sizes = np.abs(axes).sum(axis=2)
    growths = np.divide(apart, sizes, out=np.full_like(apart, -np.inf), where=sizes > 0)
    growth: Array = np.maximum(growths.max(axis=1), -half.min())
    return growth
