"""Colliders as the convex solids that MuJoCo can collide."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.physics.engine.mechanism import Mechanism, floating_roots, mechanism_of
from acceptance_pipeline.physics.world.colliders import Collider
from acceptance_pipeline.physics.world.convex_parts import approximate_parts, exact_parts
from acceptance_pipeline.physics.world.hulls import (
    SHEET_THICKNESS_M,
    front_normal,
)
from acceptance_pipeline.physics.world.mass import combined
from acceptance_pipeline.physics.world.notes import WorldNotes
from acceptance_pipeline.physics.world.shapes import ColliderShape, hull_of
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.pose import Pose

_GROUND_DEPTH_M = 0.25


def without_burying_planes(world: World, notes: WorldNotes) -> World:
    """A model made to be placed by its user often lies at the origin, sunk in its own floor."""
    planes = [
        each
        for each in world.colliders_of.get(None, ())
        if each.shape and each.shape.kind == "plane"
    ]
    if not (planes and world.joints):
        return world
    mechanism = mechanism_of(world, list(world.joints.values()))
    centres_m = []
    for root in floating_roots(world, list(world.joints.values())):
        masses = [world.bodies[member].mass for member in mechanism.assembly_of(root)]
        if len(masses) > 1 and (whole := combined(masses, np.zeros(3))).kg:
            centres_m.append(whole.centre_m)
    burying = [
        plane
        for plane in planes
        if plane.shape and any(plane.shape.pose.inverse().apply(at_m)[2] < 0 for at_m in centres_m)
    ]
    for plane in burying:
        notes.assume(
            f"{plane.path} is left out as scenery: a floating mechanism starts beneath it."
        )
    return replace(world, colliders=tuple(each for each in world.colliders if each not in burying))


def _as_ground(world: World, collider: Collider) -> ColliderShape | None:
    """Contacts are soft, so a small object would fall through a ground that is one thin sheet."""
    sheet = collider.shape.sheet if collider.shape else None
    if sheet is None or abs(front_normal(sheet) @ world.up) < 0.5:
        return None
    normal = front_normal(sheet) * np.sign(front_normal(sheet) @ world.up)
    along = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
    along /= np.linalg.norm(along)
    frame = Pose(sheet.points[0], np.column_stack([along, np.cross(normal, along), normal]))
    others = (other.shape for other in world.colliders if other is not collider)
    if any(shape.bounds(frame).high[2] < -SHEET_THICKNESS_M for shape in others if shape):
        return None
    return hull_of(np.vstack([sheet.points, sheet.points - _GROUND_DEPTH_M * normal]))


def solids_of(
    world: World, mechanism: Mechanism, colliders: Mapping[str, Collider], notes: WorldNotes
) -> tuple[dict[str, Sequence[ColliderShape]], frozenset[str]]:
    """Each collider's convex solids, and the colliders that are only their hulls for now.

    CoACD can take a minute for one mesh, and what never touches the hull never touches the mesh.
    So a hull stands in until something touches it, and is then replaced by `split_parts`.
    """
    solids: dict[str, Sequence[ColliderShape]] = {}
    hulled = set()
    for path, collider in colliders.items():
        shape = collider.shape
        if collider.body is None and (ground := _as_ground(world, collider)):
            solids[path] = [ground]
            notes.assume(f"Nothing lies beneath the flat {path}, so it is solid ground.")
        elif shape and shape.kind == "concave" and _meets_only_planes(world, mechanism, collider):
            # A plane touches a shape only where it touches its hull.
            solids[path] = [hull_of(shape.points_m())]
        elif shape and (exact := _exact_solids(path, shape, notes)):
            solids[path] = exact
        elif shape:
            solids[path] = [hull_of(shape.points_m())]
            hulled.add(path)
    return solids, frozenset(hulled)


def split_parts(
    context: CheckContext,
    colliders: Mapping[str, Collider],
    paths: Collection[str],
    notes: WorldNotes,
) -> dict[str, Sequence[ColliderShape]]:
    shapes = {path: colliders[path].shape for path in sorted(paths)}
    return {
        path: convex_parts(context, path, shape, notes) for path, shape in shapes.items() if shape
    }


def _meets_only_planes(world: World, mechanism: Mechanism, collider: Collider) -> bool:
    return not any(
        other.shape
        and other.shape.kind != "plane"
        and not mechanism.rigid.together(collider.body, other.body)
        and world.can_collide(collider, other)
        for other in world.colliders
    )


def _exact_solids(path: str, shape: ColliderShape, notes: WorldNotes) -> list[ColliderShape]:
    """Empty if it can only be split approximately."""
    if shape.kind != "concave" or shape.mesh is None:
        return [shape]
    exact = exact_parts(shape.mesh) or []
    if exact:
        notes.assume(f"{path} is concave, and collides as its {len(exact)} solids or walls.")
    return [ColliderShape("convex", mesh=part) for part in exact]


def convex_parts(
    context: CheckContext, path: str, shape: ColliderShape, notes: WorldNotes
) -> list[ColliderShape]:
    if exact := _exact_solids(path, shape, notes):
        return exact
    mesh = shape.surface()
    parts = context.shared(("convex parts", path), lambda: approximate_parts(mesh))
    if not parts:
        raise MissingEvidenceError(
            "collider_concave",
            f"{path} is a concave collider, and CoACD finds no solid in it. Supply it as convex "
            "parts, or set its physics:approximation to convexHull if the hull will do.",
        )
    found = counted(len(parts), "convex part")
    notes.assume(f"{path} is concave, and is decomposed by CoACD into {found}.")
    return [ColliderShape("convex", mesh=part) for part in parts]
