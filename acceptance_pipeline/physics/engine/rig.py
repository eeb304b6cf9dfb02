"""A scene made ready to run: in the owner's environment, and with nothing left untranslated."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.quantities import listed, number, quantity
from acceptance_pipeline.intake.formats.robots.description import PAIR_TYPE
from acceptance_pipeline.physics.engine.apparatus import Apparatus
from acceptance_pipeline.physics.engine.blockers import (
    note_unusable_bodies,
    require_clear,
    severed_bodies,
)
from acceptance_pipeline.physics.engine.mechanism import Mechanism, floating_roots, mechanism_of
from acceptance_pipeline.physics.engine.orders import Orders, orders_of
from acceptance_pipeline.physics.engine.solids import solids_of, split_parts, without_burying_planes
from acceptance_pipeline.physics.engine.start import StartPose, start_pose
from acceptance_pipeline.physics.engine.support import find_untranslated
from acceptance_pipeline.physics.readback import ReadbackValue
from acceptance_pipeline.physics.settings import Environment, Ground
from acceptance_pipeline.physics.world.colliders import Collider
from acceptance_pipeline.physics.world.filters import CONTACT_FLAG, has_contacts_off, read_filters
from acceptance_pipeline.physics.world.gravity import read_gravity
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.notes import Obstacle, WorldNotes, undecidable
from acceptance_pipeline.physics.world.shapes import ColliderShape
from acceptance_pipeline.physics.world.world import Medium, World, world_of
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose, rotation_onto

FLOOR = "floor"
ENVIRONMENT = "environment"


@dataclass(frozen=True, eq=False)
class PhysicsRig:
    """`colliders` includes the owner's floor, and `solids` holds each one's convex parts.

    `world` includes the `apparatus`. `pinned` are the bodies that `fix_base` fixes, and `severed`
    names the ignored joint that leaves a body's mechanism in pieces. The `hulled` colliders are
    concave, and their hulls stand in for them: a run in which one is touched does not count.
    """

    world: World
    mechanism: Mechanism
    gravity_m_s2: Array
    colliders: Mapping[str, Collider]
    solids: Mapping[str, Sequence[ColliderShape]]
    values: tuple[ReadbackValue, ...]
    assumptions: tuple[Assumption, ...]
    start: StartPose
    orders: Orders
    apparatus: Apparatus
    pinned: tuple[str, ...]
    severed: Mapping[str, str]
    hulled: frozenset[str]

    @cached_property
    def floor_height_m(self) -> float:
        return float(self.solids[FLOOR][0].pose.position_m @ self.world.up)

    @cached_property
    def moving_bodies(self) -> list[str]:
        return [path for path in self.world.bodies if not self.mechanism.is_anchored(path)]

    @cached_property
    def moving_joints(self) -> list[Joint]:
        joints = self.world.joints
        return [joint for path, joint in joints.items() if path in self.mechanism.movable]

    def require_whole(self, *bodies: str | None) -> None:
        for body in filter(self.severed.__contains__, bodies):
            joint = self.severed[body or ""]
            finding = f"The ignored {joint} holds the mechanism of {body} together."
            fix = "Supply it as a joint of UsdPhysics."
            raise undecidable("mechanism_severed", joint, finding, fix)

    def require_moving_body(self, path: str, role: str = "judged") -> None:
        source = self.world.source
        if path not in self.world.bodies:
            disabled = source.prim(path).GetAttribute("physics:rigidBodyEnabled").Get() is False
            state = "a disabled rigid body" if disabled else "not a rigid body"
            finding = (
                f"{path} is {state}. The rigid bodies are {listed(list(self.world.bodies), 3)}."
            )
            raise undecidable("body_not_simulated", path, finding, "Make it an enabled rigid body.")
        self.require_whole(path)
        if self.mechanism.is_anchored(path):
            state, fix = self.anchorage(path)
            finding = f"{path} is {state}, so no force moves it. A {role} body must be dynamic."
            raise undecidable("body_not_simulated", path, finding, fix)

    def anchorage(self, body: str) -> tuple[str, str]:
        """What holds an anchored body, to follow "is", and how to undo that."""
        link = self.mechanism.links[body]
        while link.parent and self.mechanism.links[link.parent].joint:
            link = self.mechanism.links[link.parent]
        if link.joint is None:
            return "kinematic", "Turn its physics:kinematicEnabled off."
        if link.joint.path == ENVIRONMENT:
            return "fixed to the world by the contract's fix_base", "Judge a body that can move."
        if link.parent:
            return (
                f"fixed to the kinematic {link.parent} by {link.joint.path}",
                "Remove that joint.",
            )
        fix = "Remove that joint, or set the contract's environment.free_base."
        return f"fixed to the world by {link.joint.path}", fix

    def axes_of(self, path: str) -> list[Joint]:
        """The revolute and prismatic freedoms of a joint prim: several only of a D6."""
        axes = [
            each for each in self.world.joints.values() if each.prim == path and each.has_one_axis
        ]
        if not axes:
            finding = (
                f"{path} is not an enabled revolute or prismatic joint, so it has no position."
            )
            raise undecidable("joint_not_simulated", path, finding, "Supply it as one.")
        self.require_whole(axes[0].body0, axes[0].body1)
        if axes := [axis for axis in axes if axis.path in self.mechanism.movable]:
            return axes
        finding = f"{path} cannot move: it is locked or left out, or its bodies are fixed."
        raise undecidable("joint_not_simulated", path, finding, "Give it room to move.")

    def movable_joint(self, path: str) -> Joint:
        joint, *others = self.axes_of(path)
        if others:
            finding = f"{path} has {1 + len(others)} free axes, so it has no one position."
            raise undecidable(
                "joint_not_simulated", path, finding, "Judge the body that it carries."
            )
        return joint


def rig_of(
    context: CheckContext, environment: Environment | None, ignore_schemas: tuple[str, ...]
) -> PhysicsRig:
    key = (PhysicsRig, environment, ignore_schemas)
    return context.shared(
        key, lambda: build_rig(context, world_of(context), environment, ignore_schemas)
    )


def build_rig(
    context: CheckContext,
    scene: World,
    environment: Environment | None,
    ignore: tuple[str, ...],
    apparatus: Apparatus | None = None,
) -> PhysicsRig:
    scene.require_bodies()
    notes, owners, apparatus = WorldNotes(), environment or Environment(), apparatus or Apparatus()
    gravity = _owners_gravity(scene, owners, notes) if environment else read_gravity(scene, notes)
    if owners.fix_base or owners.ground:
        scene = without_burying_planes(scene, notes)
    if (owners.servo or owners.ground or apparatus.bodies) and scene.medium != Medium():
        scene = replace(scene, medium=Medium())
        notes.assume("The scene's medium and wind are left out, since they would bear weight.")
    if (owners.ground or apparatus.bodies) and has_contacts_off(scene.source):
        # As it is delivered it would touch nothing of ours either. Contracts have had both names.
        names = (CONTACT_FLAG, "mjc:unconverted:flag:contact", "MjcSceneAPI")
        path = str(scene.source.physics_scenes[0].GetPath())
        notes.untranslated(path, "turns all contacts off", *names)
    if scene.pairs and context.admission.conversion is None:
        # No engine reads one from OpenUSD, so it would give a friction that only we see.
        for pair in scene.pairs:
            notes.untranslated(pair.path, f"is a {PAIR_TYPE}", PAIR_TYPE)
        scene = replace(scene, pairs=())
    if owners.free_base and context.admission.conversion:
        scene = _with_links_parted(scene)
    joints, pinned = _mounted(scene, owners, notes)
    world = apparatus.added_to(scene)
    mechanism = mechanism_of(world, [*joints, *apparatus.joints])
    note_unusable_bodies(world, mechanism, notes)
    unsupported = context.shared(WorldNotes, lambda: find_untranslated(scene.source))
    obstacles = [*scene.obstacles, *notes.obstacles, *unsupported.obstacles]
    obstacles = [each for each in obstacles if not _is_of_a_lost_freedom(each, pinned)]
    require_clear(obstacles, ignore, notes)

    orders = orders_of(scene, mechanism, owners)
    start = start_pose(world, mechanism, orders.pose)
    colliders = {collider.path: collider for collider in world.colliders if collider.shape}
    if owners.ground:
        colliders[FLOOR] = _floor(scene, start, owners.ground, owners.drop_height_m, notes)
    solids, hulled = solids_of(world, mechanism, colliders, notes)
    computed = (
        value for value in world.values if value.quantity == "inertia" and not value.authored
    )
    if moving := [value.prim for value in computed if not mechanism.is_anchored(value.prim)]:
        notes.assume(f"No inertia is authored for {listed(moving, 3)}, so it is computed.")
    return PhysicsRig(
        world,
        mechanism,
        gravity,
        colliders,
        solids,
        (*world.values, *notes.values),
        (*notes.assumptions, *unsupported.assumptions, *world.assumptions),
        start,
        orders,
        apparatus,
        tuple(pinned),
        severed_bodies(scene, obstacles),
        hulled,
    )


def with_hulls_split(context: CheckContext, rig: PhysicsRig, paths: Collection[str]) -> PhysicsRig:
    notes = WorldNotes()
    solids = {**rig.solids, **split_parts(context, rig.colliders, paths, notes)}
    assumptions = (*rig.assumptions, *notes.assumptions)
    return replace(rig, solids=solids, assumptions=assumptions, hulled=rig.hulled.difference(paths))


def _with_links_parted(world: World) -> World:
    """MuJoCo lets a link collide with its parent only while that is fixed to the world."""
    joints = {
        path: replace(joint, bodies_collide=False) if joint.mujoco else joint
        for path, joint in world.joints.items()
    }
    filters = read_filters(world.source, world.colliders, joints, WorldNotes())
    return replace(world, filters=tuple(filters))


def _is_of_a_lost_freedom(obstacle: Obstacle, pinned: Collection[str]) -> bool:
    """What acts on a free joint does nothing once `fix_base` has fixed its body."""
    return obstacle.prim in pinned and "mjc:unconverted:freejoint" in obstacle.names


def _mounted(
    world: World, environment: Environment, notes: WorldNotes
) -> tuple[list[Joint], list[str]]:
    """The joints once the owner has freed or fixed the base, and the bodies that were fixed."""
    joints = list(world.joints.values())
    ties = [joint for joint in joints if joint.body0 is None or joint.body1 is None]
    if environment.free_base and ties:
        joints = [joint for joint in joints if joint not in ties]
        notes.assume(f"The contract's free_base leaves out {listed([tie.path for tie in ties])}.")
    roots = floating_roots(world, joints) if environment.fix_base else []
    if roots:
        notes.assume(f"The check fixes {listed(roots)} to the world.")
    return joints + [Joint(ENVIRONMENT, "fixed", None, root) for root in roots], roots


def _owners_gravity(world: World, environment: Environment, notes: WorldNotes) -> Array:
    """A slope leans gravity and not the floor, so that the prop starts flat upon it."""
    slope_rad = math.radians(environment.ground.slope_deg) if environment.ground else 0.0
    down = math.sin(slope_rad) * np.eye(3)[0] - math.cos(slope_rad) * world.up
    gravity: Array = environment.gravity_m_s2 * down
    notes.value(ENVIRONMENT, "owner_gravity", gravity, "m/s²")
    notes.assume(f"Gravity is the contract's {number(environment.gravity_m_s2)} m/s².")
    return gravity


def _floor(
    world: World, start: StartPose, ground: Ground, drop_height_m: float, notes: WorldNotes
) -> Collider:
    axis = world.source.up_axis
    heights_m = [
        collider.shape.bounds(start.motion(collider.body).inverse()).low[axis]
        for collider in world.colliders
        if collider.shape
    ]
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
