"""Colliders and drawn shapes as solids, and the furthest that one surface strays from others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from acceptance_pipeline.physics.world.shapes import ColliderShape
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose
from acceptance_pipeline.scene.proximity import Mask, Proximity, closest_on_triangles
from acceptance_pipeline.scene.shells import Shells
from acceptance_pipeline.scene.solids import round_solid
from acceptance_pipeline.scene.surface import Surface
from acceptance_pipeline.scene.triangles import TriangleMesh, joined

_LEAST_PRECISION_M = 1e-5
_PRECISION_SHARE = 0.02
_MOST_PATCHES = 400_000
# Once the verdict is known, only so much more work goes into the measure.
_PATCHES_FOR_THE_MEASURE = 10_000


def precision_for(limit_m: float) -> float:
    return max(_PRECISION_SHARE * limit_m, _LEAST_PRECISION_M)


def collider_mesh(shape: ColliderShape, tolerance_m: float) -> TriangleMesh:
    """Of any shape but a plane."""
    if shape.kind not in ("sphere", "capsule", "cylinder"):
        return shape.surface()
    radius_m, half_m = (*shape.size_m, 0.0)[:2]
    mesh = round_solid(radius_m, radius_m, 2 * half_m, shape.kind != "cylinder", tolerance_m)
    return TriangleMesh(shape.pose.apply(mesh.points), mesh.triangles, mesh.error)


def start_code(world: World, surfaces: Sequence[Surface]) -> float:
    if world.source.has_start:
        return float(world.source.time.GetValue())
    return float(min((code for each in surfaces for code in each.key_codes()[:1]), default=0.0))


def drawn_meshes(world: World, body: str | None, tolerance_m: float) -> dict[str, TriangleMesh]:
    """What a body draws at the start, by prim."""
    meshes: dict[str, TriangleMesh] = {}
    surfaces = world.drawn.get(body, [])
    code = start_code(world, surfaces)
    for surface in surfaces:
        if mesh := surface.world(code, tolerance_m):
            own = mesh.trimmed()
            meshes[surface.path] = (
                joined([meshes[surface.path], own]) if surface.path in meshes else own
            )
    return meshes


class Solid:
    """One mesh. What its closed shells enclose belongs to it."""

    def __init__(self, mesh: TriangleMesh, is_convex: bool = False) -> None:
        self.mesh, self.is_convex = mesh, is_convex
        self._low, self._high = mesh.points.min(axis=0), mesh.points.max(axis=0)

    def holds(self, points_m: Array) -> Mask:
        held = ((points_m >= self._low) & (points_m <= self._high)).all(axis=1)
        if held.any():
            held[held] = self._enclosure.holds(points_m[held]) if self._enclosure else False
        return np.asarray(held)

    @cached_property
    def _enclosure(self) -> Proximity | None:
        if self.is_convex:
            return Proximity(self.mesh)
        shells = Shells(self.mesh.welded())
        is_closed = shells.is_closed[shells.numbers]
        return Proximity(shells.mesh.only(is_closed)) if is_closed.any() else None


class Solids:
    """Several solids, and the half spaces beneath `planes`, as one."""

    def __init__(self, solids: Sequence[Solid], planes: Sequence[Pose] = ()) -> None:
        self.solids, self.planes = solids, planes
        self.error_m = max((solid.mesh.error for solid in solids), default=0.0)

    @classmethod
    def of_colliders(cls, shapes: Sequence[ColliderShape], tolerance_m: float) -> "Solids":
        finite = (shape for shape in shapes if shape.kind != "plane")
        solids = [
            Solid(collider_mesh(each, tolerance_m), each.kind != "concave") for each in finite
        ]
        return cls(solids, [shape.pose for shape in shapes if shape.kind == "plane"])

    def __bool__(self) -> bool:
        return bool(self.solids or self.planes)

    def distances_m(self, patches: Array) -> tuple[Array, Array]:
        """How far outside each triangle's middle lies, and a bound for all of the triangle."""
        middles = patches.mean(axis=1)
        at_middle, bounds = np.full((2, len(patches)), np.inf)
        if self.solids:
            gaps_m, nearest, _ = self._proximity.nearest(middles)
            held = np.any([solid.holds(middles) for solid in self.solids], axis=0)
            at_middle = np.where(held, 0.0, gaps_m)
            # The distance from one triangle is convex, so it is greatest at a corner.
            corners = patches.reshape(-1, 3)
            places = closest_on_triangles(corners, self._proximity.corners[nearest.repeat(3)])
            from_one = np.linalg.norm(places - corners, axis=1).reshape(-1, 3).max(axis=1)
            bounds = np.minimum(from_one, np.where(held, -gaps_m, gaps_m) + _radii(patches))
        for plane in self.planes:
            heights_m = (patches - plane.position_m) @ plane.rotation[:, 2]
            at_middle = np.minimum(at_middle, heights_m.mean(axis=1).clip(0))
            bounds = np.minimum(bounds, heights_m.max(axis=1))
        return at_middle, bounds

    @cached_property
    def _proximity(self) -> Proximity:
        return Proximity(joined([solid.mesh for solid in self.solids]))


@dataclass(frozen=True)
class FurthestPoint:
    """The point of a surface that was found furthest outside. `is_beyond` is None if unsettled."""

    distance_m: float
    world_m: tuple[float, ...]
    is_beyond: bool | None


def furthest_outside(
    mesh: TriangleMesh, solids: Solids, limit_m: float, covers: Sequence[Solid] = ()
) -> FurthestPoint:
    """Triangles are halved until none can hold a further point. What `covers` bury is left out."""
    precision_m = precision_for(limit_m)
    allowed_m = float(limit_m + mesh.error + solids.error_m + _LEAST_PRECISION_M)
    patches = mesh.points[mesh.triangles[np.linalg.norm(mesh.areas(), axis=1) > 0]]
    furthest_m, place_m, work = 0.0, mesh.points[0], -len(patches)
    if not covers:
        at_corners, _ = solids.distances_m(np.repeat(mesh.points[:, None], 3, axis=1))
        furthest_m, place_m = float(at_corners.max()), mesh.points[at_corners.argmax()]
        if furthest_m > allowed_m and len(patches) > _PATCHES_FOR_THE_MEASURE:
            return FurthestPoint(furthest_m, tuple(place_m.tolist()), True)
    while len(patches):
        work += len(patches)
        at_middle, bounds = solids.distances_m(patches)
        is_open = bounds > min(furthest_m + precision_m, allowed_m)
        patches, at_middle, bounds = patches[is_open], at_middle[is_open], bounds[is_open]
        is_buried, is_gone = _buried(patches, covers, precision_m)
        at_middle[is_buried] = 0
        if at_middle.max(initial=0) > furthest_m:
            furthest_m, place_m = float(at_middle.max()), patches[at_middle.argmax()].mean(axis=0)
        is_beyond = furthest_m > allowed_m
        matters = (bounds > allowed_m) & (not is_beyond)
        if work < _PATCHES_FOR_THE_MEASURE:
            matters |= bounds > furthest_m + max(precision_m, _PRECISION_SHARE * furthest_m)
        patches = _halved(patches[matters & ~is_gone & (_radii(patches) > precision_m)])
        if work + len(patches) > _MOST_PATCHES + 4 * len(mesh.triangles):
            return FurthestPoint(furthest_m, tuple(place_m.tolist()), is_beyond or None)
    return FurthestPoint(furthest_m, tuple(place_m.tolist()), furthest_m > allowed_m)


def _buried(patches: Array, covers: Sequence[Solid], gap_m: float) -> tuple[Mask, Mask]:
    """Whether a cover lies on each triangle's middle, and whether one lies on all of it."""
    is_buried, is_gone = np.zeros((2, len(patches)), dtype=bool)
    if not covers:
        return is_buried, is_gone
    normals = np.cross(patches[:, 1] - patches[:, 0], patches[:, 2] - patches[:, 0])
    middles = patches.mean(axis=1, keepdims=True)
    # Drawn in a little, since two solids that meet face to face often share their rims.
    inset = patches + (middles - patches) * (gap_m / _radii(patches)).clip(max=1)[:, None, None]
    lift = normals * gap_m / np.linalg.norm(normals, axis=1, keepdims=True)
    probes = np.concatenate([middles, inset], axis=1) + lift[:, None]
    for cover in covers:
        held = cover.holds(probes.reshape(-1, 3)).reshape(-1, 4)
        is_buried |= held[:, 0]
        is_gone |= held.all(axis=1) & cover.is_convex
    return is_buried, is_gone


def _radii(patches: Array) -> Array:
    radii: Array = np.linalg.norm(patches - patches.mean(axis=1, keepdims=True), axis=2).max(axis=1)
    return radii


def _halved(patches: Array) -> Array:
    """Across the longest edge, keeping the winding."""
    longest = np.linalg.norm(np.roll(patches, -1, axis=1) - patches, axis=2).argmax(axis=1)
    order = (longest[:, None] + np.arange(3)) % 3
    a, b, c = np.take_along_axis(patches, order[..., None], axis=1).transpose(1, 0, 2)
    middle = (a + b) / 2
    return np.concatenate([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])
