"""The bounds of what is seen of a body, and of what collides."""

from collections.abc import Iterable
from functools import reduce

from pxr import Usd

from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.geometry import Box, bounds
from acceptance_pipeline.scene.pose import Pose


def visible_bounds(world: World, body: str | None, motion: Pose) -> Box | None:
    """Of the body's visible geometry, once `motion` has moved it from its start."""
    return enclosing(
        prim_bounds(world, prim, motion)
        for prim in world.visible.get(body, ())
        if prim.GetTypeName() != "Plane"
    )


def prim_bounds(world: World, prim: Usd.Prim, motion: Pose) -> Box:
    return bounds(prim, world.source.placement(prim).moved(motion).matrix(), world.source.time)


def collider_bounds(world: World, body: str | None, frame: Pose) -> Box | None:
    """Along the axes of `frame`. An infinite plane is left out."""
    shapes = (collider.shape for collider in world.colliders_of.get(body, ()))
    return enclosing(shape.bounds(frame) for shape in shapes if shape and shape.kind != "plane")


def enclosing(boxes: Iterable[Box | None]) -> Box | None:
    present = [box for box in boxes if box]
    return reduce(Box.union, present) if present else None
