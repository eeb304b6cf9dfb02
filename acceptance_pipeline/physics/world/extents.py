"""The bounds and the points of what is seen of a body, and of what collides."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.geometry import Array, Box
from acceptance_pipeline.scene.pose import Pose


def collider_bounds(world: World, body: str | None, frame: Pose) -> Box | None:
    """Along the axes of `frame`. An infinite plane is left out."""
    shapes = (collider.shape for collider in world.colliders_of.get(body, ()))
    return enclosing(shape.bounds(frame) for shape in shapes if shape and shape.kind != "plane")


def enclosing(boxes: Iterable[Box | None]) -> Box | None:
    present = [box for box in boxes if box]
    return reduce(Box.union, present) if present else None


def drawn_points(world: World, body: str | None) -> Array:
    """The vertices that a render shows of a body at the start, in world metres."""
    time = world.source.time
    points_m = [np.zeros((0, 3))]
    for surface in world.drawn.get(body, ()):
        if surface.prim.GetTypeName() == "Plane":
            continue
        code = time.GetValue() if world.source.has_start else min(surface.key_codes(), default=0.0)
        if mesh := surface.world(code):
            points_m.append(mesh.trimmed().points)
    return np.vstack(points_m)


def collider_points(world: World, body: str | None) -> Array:
    shapes = (collider.shape for collider in world.colliders_of.get(body, ()))
    return np.vstack([np.zeros((0, 3)), *(shape.points_m() for shape in shapes if shape)])
