"""A scene made ready to run: in the owner's environment, and with nothing left untranslated."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.quantities import counted, listed, number, quantity
from acceptance_pipeline.physics.engine.mechanism import Mechanism, floating_roots, mechanism_of
from acceptance_pipeline.physics.engine.support import find_untranslated
from acceptance_pipeline.physics.readback import ReadbackValue
from acceptance_pipeline.physics.settings import Environment, Ground
from acceptance_pipeline.physics.world.colliders import Collider
from acceptance_pipeline.physics.world.convex_parts import approximate_parts, exact_parts
from acceptance_pipeline.physics.world.hulls import (
    SHEET_THICKNESS_M,
    front_normal,
)
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.notes import Obstacle, WorldNotes
from acceptance_pipeline.physics.world.shapes import ColliderShape, hull_of
from acceptance_pipeline.physics.world.world import World, read_gravity, world_of
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose, rotation_onto

FLOOR = "floor"
ENVIRONMENT = "environment"
_GROUND_DEPTH_M = 0.25


@dataclass(frozen=True, eq=False)
class PhysicsRig:
    """`colliders` includes the owner's floor, and `solids` holds each one's convex parts."""

    world: World
    mechanism: Mechanism
    gravity_m_s2: Array
    colliders: Mapping[str, Collider]
    solids: Mapping[str, Sequence[ColliderShape]]
    values: tuple[ReadbackValue, ...]
    assumptions: tuple[Assumption, ...]

    @cached_property
    def floor_height_m(self) -> float:
        return float(self.solids[FLOOR][0].pose.position_m @ self.world.up)

    def require_moving_body(self, path: str, role: str = "judged") -> None:
        source = self.world.source
        if path not in self.world.bodies:
            disabled = source.prim(path).GetAttribute("physics:rigidBodyEnabled").Get() is False
            state = "a disabled rigid body" if disabled else "not a rigid body"
            reason = (
                f"{path} is {state}. The rigid bodies are {listed(list(self.world.bodies), 3)}."
            )
            raise MissingEvidenceError("body_not_simulated", reason)
        if self.mechanism.is_anchored(path):
            is_kinematic = self.world.bodies[path].is_kinematic
            state = "kinematic" if is_kinematic else "fixed to the world or to a kinematic body"
            reason = f"{path} is {state}, so no force moves it. A {role} body must be dynamic."
            raise MissingEvidenceError("body_not_simulated", reason)

    def movable_joint(self, path: str) -> Joint:
        joint = self.world.joints.get(path)
        if joint is None or joint.kind not in ("revolute", "prismatic"):
            reason = f"{path} is not an enabled revolute or prismatic joint, so it has no position."
            raise MissingEvidenceError("joint_not_simulated", reason)
        if path not in self.mechanism.movable:
            reason = f"{path} cannot move: it is locked, or its bodies are fixed or kinematic."
            raise MissingEvidenceError("joint_not_simulated", reason)
        return joint


def rig_of(
    context: CheckContext, environment: Environment | None, ignore_schemas: tuple[str, ...]
) -> PhysicsRig:
    key = (PhysicsRig, environment, ignore_schemas)
    return context.shared(key, lambda: _rig(context, environment, ignore_schemas))


def _rig(
    context: CheckContext, environment: Environment | None, ignore: tuple[str, ...]
) -> PhysicsRig:
    world, notes = world_of(context), WorldNotes()
    world.require_bodies()
    joints = list(world.joints.values())
    colliders = {collider.path: collider for collider in world.colliders if collider.shape}
    if environment is None:
        gravity = read_gravity(world, notes)
    else:
        gravity = _owners_gravity(world, environment, notes)
        if environment.ground:
            colliders[FLOOR] = _floor(world, environment.ground, environment.drop_height_m, notes)
        if environment.fix_base and (roots := floating_roots(world, joints)):
            joints += [Joint(ENVIRONMENT, "fixed", None, root) for root in roots]
            notes.assume(f"The check fixes {listed(roots)} to the world.")
    mechanism = mechanism_of(world, joints)
    _note_unusable_bodies(world, mechanism, notes)
    find_untranslated(world.source, notes)
    _clear([*world.obstacles, *notes.obstacles], ignore, notes)
    solids = {
        path: convex_parts(context, path, collider.shape, notes)
        for path, collider in colliders.items()
        if collider.shape
    }
    for path, collider in colliders.items():
        if collider.body is None and (ground := _as_ground(world, collider)):
            solids[path] = [ground]
            notes.assume(f"Nothing lies beneath the flat {path}, so it is solid ground.")
    computed = (
        value for value in world.values if value.quantity == "inertia" and not value.authored
    )
    if moving := [value.prim for value in computed if not mechanism.is_anchored(value.prim)]:
        notes.assume(f"No inertia is authored for {listed(moving, 3)}, so it is computed.")
    values = (*world.values, *notes.values)
    assumptions = (*notes.assumptions, *world.assumptions)
    return PhysicsRig(world, mechanism, gravity, colliders, solids, values, assumptions)


def _owners_gravity(world: World, environment: Environment, notes: WorldNotes) -> Array:
    """A slope leans gravity and not the floor, so that the prop starts flat upon it."""
    slope_rad = math.radians(environment.ground.slope_deg) if environment.ground else 0.0
    down = math.sin(slope_rad) * np.eye(3)[0] - math.cos(slope_rad) * world.up
    gravity: Array = environment.gravity_m_s2 * down
    notes.value(ENVIRONMENT, "owner_gravity", gravity, "m/s²")
    notes.assume(f"Gravity is the contract's {number(environment.gravity_m_s2)} m/s².")
    return gravity


def _floor(world: World, ground: Ground, drop_height_m: float, notes: WorldNotes) -> Collider:
    axis = world.source.up_axis
    shapes = [collider.shape for collider in world.colliders if collider.shape]
    heights_m = [shape.bounds(Pose()).low[axis] for shape in shapes]
    heights_m = heights_m or [body.pose.position_m[axis] for body in world.bodies.values()]
    height_m = min(heights_m) - drop_height_m
    notes.value(ENVIRONMENT, "floor_height", height_m, "m")
    notes.value(ENVIRONMENT, "floor_friction", ground.friction, "")
    notes.assume(
        f"The contract's floor lies {quantity(drop_height_m, 'm')} below the lowest collider, with "
        f"friction {number(ground.friction)} and a slope of {quantity(ground.slope_deg, 'deg')}."
    )
    plane = ColliderShape("plane", Pose(height_m * world.up, rotation_onto(axis)))
    return Collider(FLOOR, None, plane, ground.friction, ground.friction)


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


def _note_unusable_bodies(world: World, mechanism: Mechanism, notes: WorldNotes) -> None:
    """A link may be massless, so long as it is fixed to one that is not."""
    heavy = Counter(
        mechanism.rigid.find(path) for path, body in world.bodies.items() if body.mass.kg
    )
    for path in world.bodies:
        if not mechanism.is_anchored(path) and not heavy[mechanism.rigid.find(path)]:
            notes.refuse("mass_invalid", path, "has no mass, and no collider to give it one.")
    for path, body in world.bodies.items():
        if body.is_played or not mechanism.is_anchored(path):
            for collider in world.colliders_of.get(path, ()):
                if collider.shape and collider.shape.kind == "plane":
                    notes.refuse("collider_invalid", collider.path, "is a plane that can move.")


def _clear(obstacles: Sequence[Obstacle], ignore: Sequence[str], notes: WorldNotes) -> None:
    """Raises the first obstacle that the contract does not ignore, and lists those that it does."""
    ignored: dict[str, list[str]] = {}
    for obstacle in sorted(obstacles, key=lambda obstacle: bool(obstacle.names)):
        if not obstacle.is_ignored(ignore):
            raise obstacle.error()
        ignored.setdefault(obstacle.names[0], []).append(obstacle.prim)
    for name, prims in ignored.items():
        where = listed(list(dict.fromkeys(prims)), 2)
        notes.assume(f"The contract ignores what is not simulated of {name}, on {where}.")


def convex_parts(
    context: CheckContext, path: str, shape: ColliderShape, notes: WorldNotes
) -> list[ColliderShape]:
    mesh = shape.mesh
    if shape.kind != "concave" or mesh is None:
        return [shape]
    if exact := exact_parts(mesh):
        notes.assume(f"{path} is concave, and collides as its {len(exact)} solids or walls.")
        return [ColliderShape("convex", mesh=part) for part in exact]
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
