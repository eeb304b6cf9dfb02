"""The deepest that any point of some triangles lies inside a solid, by branch and bound.

A corner need not be inside for a triangle to be, so each triangle gets a ceiling on its depth,
and the highest are halved until no ceiling matters.
"""

from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.geometry.pieces import PlacedSolid
from acceptance_pipeline.scene.geometry import Array, Indices, unit
from acceptance_pipeline.scene.proximity import closest_on_triangles

_FEW_FACES = 64
_FIRST_BATCH, _LARGEST_BATCH = 32, 4096
_MOST_QUERIES = 100_000
_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Depth:
    """A point that is `found_m` deep, and its `way_out`.

    `is_settled` is false if a point beyond the limit was neither found nor ruled out.
    """

    found_m: float = 0.0
    world_m: Array | None = None
    way_out: Array | None = None
    is_settled: bool = True


@dataclass(frozen=True)
class DepthGoal:
    """The depth is sought for `effort` queries, and only where it could exceed `known_m`.

    With `must_settle`, the search then goes on until it is known whether `limit_m` is passed.
    """

    limit_m: float
    known_m: float = 0.0
    effort: int = 300
    must_settle: bool = True

    def ceiling_m(self, found_m: float, queries: int = 0) -> float:
        """Triangles that lie no deeper than this need no closer look."""
        is_past = found_m > self.limit_m
        if queries >= self.effort:
            return np.inf if is_past or not self.must_settle else self.limit_m
        near_m = max(found_m, self.known_m) * (1 + _SHARE) + _SHARE * self.limit_m
        return near_m if is_past else min(near_m, self.limit_m)


def triangles_within(points_m: Array, triangles: Indices, low: Array, high: Array) -> Array:
    """The corners of those that are not wholly beyond one side of a box."""
    sides = np.zeros(len(points_m), dtype=np.uint8)
    for axis, along in enumerate(points_m.T):
        sides |= (along < low[axis]).view(np.uint8) << axis
        sides |= (along > high[axis]).view(np.uint8) << (axis + 3)
    beyond = sides[triangles]
    corners: Array = points_m[triangles[(beyond[:, 0] & beyond[:, 1] & beyond[:, 2]) == 0]]
    return corners


def deepest(corners: Array, solid: PlacedSolid, goal: DepthGoal, best: Depth) -> Depth:
    """`best` is the deepest point known so far at this moment."""
    planes = _Planes(solid, corners)
    ceilings = planes.ceilings(corners)
    if ceilings.max() <= goal.ceiling_m(best.found_m):
        return best
    seeds = corners[np.argsort(-ceilings)[:_FIRST_BATCH]].reshape(-1, 3)
    best = _deeper(best, seeds, *solid.depths(seeds)[::2])
    queries, batch = 0, _FIRST_BATCH
    while (matters := ceilings > goal.ceiling_m(best.found_m, queries)).any():
        if queries > _MOST_QUERIES:
            return Depth(best.found_m, best.world_m, best.way_out, is_settled=False)
        order = np.flatnonzero(matters)[np.argsort(-ceilings[matters], kind="stable")]
        taken, left = order[:batch], order[batch:]
        halved, known = corners[taken], ceilings[taken]
        if not planes.dwarfed_by(halved):
            centres = halved.mean(axis=1)
            depths, nearest, ways = solid.depths(centres)
            best = _deeper(best, centres, depths, ways)
            known = np.minimum(known, _local_ceilings(halved, depths, nearest, solid))
            queries, batch = queries + len(taken), min(2 * batch, _LARGEST_BATCH)
            if queries >= goal.effort and goal.must_settle:
                known = np.where(_only_grazes(halved, known, solid, goal.limit_m), 0, known)
        halves = _halves(halved)
        corners = np.concatenate([corners[left], halves])
        ceilings = np.append(ceilings[left], np.minimum(np.tile(known, 2), planes.ceilings(halves)))
    return best


class _Planes:
    """No point is deeper in a solid than it is behind any plane that the solid lies behind."""

    def __init__(self, solid: PlacedSolid, corners: Array) -> None:
        mesh, normals = solid.mesh, [np.eye(3)]
        if len(mesh.triangles) <= _FEW_FACES:
            normals.append(mesh.areas())
        if len(corners) <= _FEW_FACES:
            normals.append(_areas(corners))
        directions = unit(np.concatenate(normals))
        self._normals = directions[directions.any(axis=1)]
        heights = self._normals @ mesh.points.T
        self._low, self._high = heights.min(axis=1)[:, None], heights.max(axis=1)[:, None]

    def ceilings(self, corners: Array) -> Array:
        a, b, c = (self._normals @ corners[:, place].T for place in range(3))
        lowest, highest = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        behind = np.minimum(self._high - lowest, highest - self._low)
        ceilings: Array = np.minimum(behind, (self._high - self._low) / 2).min(axis=0)
        return ceilings

    def dwarfed_by(self, corners: Array) -> bool:
        """A floor's triangles are cut down to the solid's size before any point is tried."""
        sizes = np.ptp(corners, axis=1).max(axis=1)
        return len(corners) < _FIRST_BATCH and bool(sizes.min() > (self._high - self._low).max())


def _deeper(best: Depth, points: Array, depths: Array, ways: Array) -> Depth:
    row = int(depths.argmax())
    if depths[row] <= best.found_m:
        return best
    return Depth(float(depths[row]), points[row], unit(ways[row]), best.is_settled)


def _local_ceilings(corners: Array, depths: Array, nearest: Indices, solid: PlacedSolid) -> Array:
    """Depth changes no faster than place, and the distance to one triangle peaks at a corner."""
    radii = np.linalg.norm(corners - corners.mean(axis=1, keepdims=True), axis=2).max(axis=1)
    faces = np.repeat(solid.mesh.points[solid.mesh.triangles[nearest]], 3, axis=0)
    flat = corners.reshape(-1, 3)
    distances = np.linalg.norm(closest_on_triangles(flat, faces) - flat, axis=1)
    ceilings: Array = np.minimum(depths + radii, distances.reshape(-1, 3).max(axis=1))
    return ceilings


def _only_grazes(corners: Array, ceilings: Array, solid: PlacedSolid, limit_m: float) -> Array:
    """A triangle that comes clear when no corner moves over the limit is no deeper than that.

    This settles faces that rest on each other, which halving alone would follow along every edge.
    """
    grazes = np.zeros(len(corners), dtype=bool)
    inwards = corners.mean(axis=1, keepdims=True) - corners
    lengths = np.linalg.norm(inwards, axis=2, keepdims=True).clip(1e-300)
    shrunk = corners + inwards * np.minimum(0.9 * limit_m / lengths, 0.9)
    lift = 0.4 * limit_m * unit(_areas(corners))[:, None]
    for moved in (shrunk - lift, shrunk + lift):
        rows = np.flatnonzero(~grazes & (ceilings > limit_m))
        grazes[rows] = solid.is_clear_of(moved[rows])
    return grazes


def _halves(corners: Array) -> Array:
    """Each triangle cut across its longest edge: all the first halves, then all the second."""
    longest = np.linalg.norm(corners[:, [1, 2, 0]] - corners, axis=2).argmax(axis=1)
    rows = np.arange(len(corners))
    a, b, c = (corners[rows, (longest + step) % 3] for step in range(3))
    middle = (a + b) / 2
    return np.concatenate([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])


def _areas(corners: Array) -> Array:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
