"""Whether a mass could be spread through a shape in the way that is stated."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.inspection.flaws import Flaw, flaw, partly_drawn, where_authored
from acceptance_pipeline.physics.inspection.solids import collider_mesh, drawn_meshes
from acceptance_pipeline.physics.inspection.welds import WeldedGroup, group_of, welded_groups
from acceptance_pipeline.physics.world.mass import MassProperties, combined
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.geometry import Array, Box

HULL_SLACK_M = 0.001
INERTIA_ATTRIBUTES = ("newton:inertia", "physics:diagonalInertia")
_FACETING_M = 1e-4
_MOST_GYRATION_DIAGONALS = 3
_OCTANT_BITS = np.array([1, 2, 4], dtype=np.uint8)


@dataclass(frozen=True)
class AxisRatio:
    """About the world direction `axis`, the stated moment is `ratio` times the other."""

    ratio: float
    axis: Array


def geometry_points(group: WeldedGroup) -> Array:
    """The corners of all that it draws or collides with."""
    shapes = (collider.shape for collider in group.colliders)
    meshes = [
        collider_mesh(shape, _FACETING_M) for shape in shapes if shape and shape.kind != "plane"
    ]
    for path in group.paths:
        meshes += drawn_meshes(group.world, path, _FACETING_M).values()
    return np.vstack([np.zeros((0, 3)), *(mesh.points for mesh in meshes)])


def step_to_hull(point_m: Array, points_m: Array) -> Array:
    """From a point to the nearest place in the hull of the others, which may be flat."""
    spokes = points_m - point_m
    # With others in all eight octants around it, no plane parts the point from them.
    if np.bincount((spokes > 0) @ _OCTANT_BITS, minlength=8).all():
        return np.zeros(3)
    from scipy.optimize import nnls

    size_m = float(np.abs(spokes).max()) or 1.0
    # The weights that come nearest to summing to one, scaled to do so, are the nearest place's.
    weights, _ = nnls(np.vstack([spokes.T / size_m, np.ones(len(spokes))]), [0, 0, 0, 1])
    step_m: Array = weights @ spokes / weights.sum()
    return step_m


def against_the_most(mass: MassProperties, points_m: Array) -> AxisRatio:
    """The principal moment that is largest beside that of all the mass at the furthest point."""
    moments, axes = np.linalg.eigh(mass.inertia_kg_m2)
    squares = np.square(axes.T @ (points_m - mass.centre_m).T)
    reach_m = np.sqrt((squares.sum(axis=0) - squares).max(axis=1))
    ratios = moments / (mass.kg * (reach_m + HULL_SLACK_M) ** 2)
    return AxisRatio(float(ratios.max()), axes[:, ratios.argmax()])


def against_uniform(group: WeldedGroup) -> AxisRatio | None:
    """The axis about which it is least like a uniform solid of its colliders, if they hold any."""
    from scipy.linalg import eigh

    shapes = (collider.shape for collider in group.colliders)
    parts = [MassProperties(*shape.moments()) for shape in shapes if shape]
    solid, mass = combined(parts, np.zeros(3)), group.mass
    if not solid.kg:
        return None
    ratios, axes = eigh(mass.inertia_kg_m2 / mass.kg, solid.inertia_kg_m2 / solid.kg)
    ratios = ratios.clip(1e-30)
    worst = np.abs(np.log(ratios)).argmax()
    return AxisRatio(float(ratios[worst]), axes[:, worst] / np.linalg.norm(axes[:, worst]))


def impossible_masses(world: World, assembly: list[str]) -> Iterator[Flaw]:
    """A centre of mass beneath the floor, or a vast inertia, keeps anything upright.

    A part with no shape of its own must lie within that of the whole.
    """
    for group in welded_groups(world, left_out=world.bodies.keys() - assembly):
        shaped = group if group.has_geometry else group_of(world, assembly)
        points_m = geometry_points(shaped)
        if group.mass.kg and len(points_m) and (found := _impossible_mass(group, points_m)):
            yield partly_drawn(group.path) if shaped.is_partly_drawn else found


def _impossible_mass(group: WeldedGroup, points_m: Array) -> Flaw | None:
    mass = group.mass
    outside_m = float(np.linalg.norm(step_to_hull(mass.centre_m, points_m)))
    box = Box.around(points_m)
    diagonal_m = float(np.linalg.norm(box.high - box.low))
    gyration_m = float(np.sqrt(np.trace(mass.inertia_kg_m2) / 2 / mass.kg))
    if outside_m > HULL_SLACK_M:
        what, names = "centre of mass", ["physics:centerOfMass"]
        problem = f"lies {quantity(outside_m, 'm', 3)} outside its shape"
    elif gyration_m > _MOST_GYRATION_DIAGONALS * diagonal_m:
        what, names = "inertia", list(INERTIA_ATTRIBUTES)
        far, size = quantity(gyration_m, "m", 3), quantity(diagonal_m, "m", 3)
        problem = f"puts its mass {far} from its centre, though it is only {size} across"
    else:
        return None
    return flaw(
        "mass_invalid",
        group.path,
        f"The {what} of {group.name} {problem}, so it cannot rest as a real object does.",
        f"Author the real {what} of {group.path}.",
        world_m=tuple(mass.centre_m.tolist()),
        authored=where_authored(group.world, group.path, *names),
    )
