"""How a link's colliders differ from its source's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from acceptance_pipeline.contract.quantities import compared, counted
from acceptance_pipeline.physics.inspection.distribution import step_to_hull
from acceptance_pipeline.physics.inspection.flaws import Flaw, doubt
from acceptance_pipeline.physics.inspection.pairing import ROUNDING, difference
from acceptance_pipeline.physics.inspection.solids import Solids, collider_mesh, furthest_outside
from acceptance_pipeline.physics.world.colliders import Collider
from acceptance_pipeline.physics.world.hulls import hull
from acceptance_pipeline.physics.world.shapes import ColliderShape
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose

_FACETING_SHARE = 0.1


def _shapes(colliders: Sequence[Collider], motion: Pose) -> list[ColliderShape]:
    """A source does not say how a mesh is to collide, so each is compared by its hull."""
    shapes = []
    for shape in filter(None, (collider.shape for collider in colliders)):
        if shape.mesh is None:
            shapes.append(replace(shape, pose=motion @ shape.pose))
        else:
            solid = hull(shape.mesh) if shape.kind == "concave" else shape.mesh
            moved = replace(solid, points=motion.apply(solid.points))
            shapes.append(ColliderShape("convex", mesh=moved))
    return shapes


def _skeleton(shape: ColliderShape) -> tuple[Array, float]:
    """Points and a radius. Two shapes of a kind differ by no more than these do, together."""
    if shape.kind not in ("sphere", "capsule", "cylinder"):
        return shape.points_m(), 0.0
    radius_m, half_m = (*shape.size_m, 0.0)[:2]
    # The rim of a flat cylinder moves as its axis leans, so the axis is drawn out as far.
    heights_m = [half_m, half_m + radius_m] if shape.kind == "cylinder" else [half_m]
    ends_m = np.outer([*heights_m, *np.negative(heights_m)], (0, 0, 1))
    return shape.pose.apply(ends_m), radius_m


def _has_twin(shape: ColliderShape, others: Sequence[ColliderShape], limit_m: float) -> bool:
    """Whether one of the others is plainly the same, as it is in a faithful conversion."""
    from scipy.spatial import KDTree

    if shape.kind == "plane":
        normals = (other.pose.inverse() @ shape.pose for other in others if other.kind == "plane")
        return any(
            abs(at.position_m[2]) <= limit_m and at.rotation[2, 2] > 1 - ROUNDING for at in normals
        )
    points_m, radius_m = _skeleton(shape)
    for other in (other for other in others if other.kind == shape.kind):
        other_points_m, other_radius_m = _skeleton(other)
        room_m = limit_m / 2 - abs(radius_m - other_radius_m)
        gaps_m, _ = KDTree(other_points_m).query(points_m, distance_upper_bound=max(room_m, 0))
        far_m = points_m[np.isinf(gaps_m)]
        # Of nearly flat vertices, two hulls of one mesh may keep different ones.
        if shape.kind == "convex" and len(far_m) < len(points_m) / 2:
            far_m = [
                at for at in far_m if np.linalg.norm(step_to_hull(at, other_points_m)) > room_m
            ]
        if not len(far_m):
            return True
    return False


def collider_differences(
    path: str, wanted: Sequence[Collider], found: Sequence[Collider], motion: Pose, limit_m: float
) -> Iterator[Flaw]:
    """`motion` lays the colliders that are `found` on `path` over those that are `wanted`."""
    fix = f"Give {path} the source's colliders."
    own, sources = _shapes(found, motion), _shapes(wanted, Pose())
    strays = []
    for ones, others, words in (
        (own, sources, "reach {} beyond"),
        (sources, own, "stop {} short of"),
    ):
        unlike = [shape for shape in ones if not _has_twin(shape, others, limit_m)]
        if not unlike:
            continue
        if not others or any(shape.kind == "plane" for shape in unlike):
            counts = f"{counted(len(own), 'collider')}, unlike the source's {len(sources)}"
            yield difference(path, f"{path} has {counts}.", fix)
            return
        faceting_m = limit_m * _FACETING_SHARE or ROUNDING
        solids = Solids.of_colliders(others, faceting_m)
        meshes = (collider_mesh(shape, faceting_m) for shape in unlike)
        strays += [(furthest_outside(mesh, solids, limit_m), words) for mesh in meshes]
    if beyond := [(stray, words) for stray, words in strays if stray.is_beyond]:
        stray, words = max(beyond, key=lambda pair: pair[0].distance_m)
        gap, most = compared(stray.distance_m, limit_m, "m")
        yield difference(
            path,
            f"The colliders of {path} {words.format(gap)} the source's; the limit is {most}.",
            fix,
            observed=stray.distance_m,
            limit=limit_m,
            unit="m",
            world_m=tuple(motion.inverse().apply(np.array(stray.world_m)).tolist()),
        )
    elif any(stray.is_beyond is None for stray, _ in strays):
        finding = f"The colliders of {path} stay too near to the tolerance to be settled."
        yield doubt("limit_unsettled", path, finding, fix)
