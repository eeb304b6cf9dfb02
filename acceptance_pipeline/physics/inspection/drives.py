"""Whether every joint that moves has a motor of finite strength."""

import math
from collections.abc import Iterator
from dataclasses import replace

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Measure, Outcome
from acceptance_pipeline.contract.quantities import counted, quantity
from acceptance_pipeline.physics.engine.mechanism import Mechanism, coupled_to, mechanism_of
from acceptance_pipeline.physics.inspection.flaws import (
    Flaw,
    doubt,
    flaw,
    outcome_of,
    unread_doubt,
    where_authored,
)
from acceptance_pipeline.physics.inspection.parameters import Drives
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.motors import actuators_of, effort_limit, has_own_motor
from acceptance_pipeline.physics.world.notes import UNTRANSLATED
from acceptance_pipeline.physics.world.world import World, world_of

_OF_COUPLINGS = ("tendon", "mimic", "equality", "gear", "rack")
# In N or N·m. No motor comes near this, and MuJoCo itself takes a larger number for an error.
_UNREAL_EFFORT = 1e10


def drives(context: CheckContext, parameters: Drives) -> Outcome:
    world = world_of(context)
    world.require_bodies()
    mechanism = mechanism_of(world, list(world.joints.values()))
    joints = [
        joint
        for joint in world.joints.values()
        if joint.path in mechanism.movable
        and joint.kind != "distance"
        and parameters.joint in (None, joint.prim)
    ]
    doubts = list(_unread_joints(world, parameters.joint))
    if parameters.joint:
        context.scene.prim(parameters.joint)
    if not (joints or doubts):
        what = f"{parameters.joint} is no joint" if parameters.joint else "The scene has no joint"
        raise MissingEvidenceError("joint_not_simulated", f"{what} that is enabled and can move.")
    are_all_judged = parameters.joint is None
    flaws = [found for each in joints if (found := _flaw(world, mechanism, each, are_all_judged))]
    if unread := list(_unread_actuators(world)):
        # Any of the joints that seem to have no motor may be what these act on.
        undriven = [found for found in flaws if found.code == "joint_undriven"]
        flaws = [found for found in flaws if found not in undriven]
        doubts += (
            [*unread, *(replace(each, is_doubt=True) for each in undriven)] if undriven else []
        )
    return outcome_of(
        [*flaws, *doubts],
        f"Each of {counted(len(joints), 'joint')} is driven, or coupled to one that is, with a "
        "finite effort limit.",
        subjects=len(joints),
        measure=Measure(len(flaws), 0, "joints"),
    )


def _flaw(world: World, mechanism: Mechanism, joint: Joint, are_all_judged: bool) -> Flaw | None:
    limit = _real_limit(world, joint)
    coupled = coupled_to(world, mechanism, joint.path)
    driven = (each for each in world.joints.values() if each.path in coupled)
    limits = [_real_limit(world, each) for each in driven if not _is_only_damped(world, each)]
    if limit == math.inf and not (_is_only_damped(world, joint) and any(limits)):
        motors = actuators_of(world, joint)
        fix = f"Author the maxForce of the drive of {joint.path}: its motor's peak effort."
        if motors and not joint.drive:
            fix = f"Give {motors[0].path} a force range: its motor's peak effort."
        finding = f"{joint.path} is driven with no limit on its effort."
        if (stated := effort_limit(world, joint) or 0) < math.inf:
            shown = quantity(stated, joint.effort_unit, 3)
            finding = f"{joint.path} has an effort limit of {shown}, which limits nothing."
            fix = f"Set the effort limit of {joint.path} to its motor's peak."
        return flaw("effort_unlimited", joint.path, finding, fix, world_m=_place(joint))
    # A joint with no limit is one fault, however many follow it, unless it is not being judged.
    if any(limits) and (are_all_judged or math.inf not in limits):
        return None
    if limit == 0 or world.source.prim(joint.prim).GetAttribute("urdf:limit:effort").Get() == 0:
        names = (
            "urdf:limit:effort",
            "drive:angular:physics:maxForce",
            "drive:linear:physics:maxForce",
        )
        return flaw(
            "effort_zero",
            joint.path,
            f"{joint.path} has an effort limit of 0, so nothing drives it.",
            f"Set the effort limit of {joint.path} to its motor's peak, in {joint.effort_unit}.",
            world_m=_place(joint),
            authored=where_authored(world, joint.path, *names),
        )
    return flaw(
        "joint_undriven",
        joint.path,
        f"{joint.path} has no drive, actuator or effort limit, nor is it coupled to a joint that "
        "has an effort limit.",
        f"Give {joint.path} a drive or an actuator with an effort limit, or make it a fixed joint.",
        world_m=_place(joint),
    )


def _real_limit(world: World, joint: Joint) -> float | None:
    """Authors write a vast number for "no limit"."""
    limit = effort_limit(world, joint)
    return math.inf if limit and limit >= _UNREAL_EFFORT else limit


def _is_only_damped(world: World, joint: Joint) -> bool:
    """Isaac Sim writes a passive joint's damping as a drive with no stiffness and no limit."""
    has_motor = has_own_motor(world, joint) or actuators_of(world, joint)
    return not has_motor and _real_limit(world, joint) == math.inf


def _place(joint: Joint) -> tuple[float, ...]:
    return tuple(joint.frames[0].position_m.tolist())


def _unread_joints(world: World, only: str | None) -> Iterator[Flaw]:
    read = {joint.prim for joint in world.joints.values()}
    for obstacle in world.obstacles:
        is_joint = world.source.prim(obstacle.prim).GetTypeName().endswith("Joint")
        is_unread = is_joint and obstacle.prim not in read and only in (None, obstacle.prim)
        if is_unread or ("PointInstancer" in obstacle.names and not only):
            yield unread_doubt(obstacle)


def _unread_actuators(world: World) -> Iterator[Flaw]:
    """And whatever else may drive or couple a joint."""
    read = {actuator.path for actuator in world.actuators}
    for prim in world.source.prims:
        if prim.GetTypeName().endswith("Actuator") and (path := str(prim.GetPath())) not in read:
            finding = f"{path} is not translated, so what it drives is not known."
            yield doubt(UNTRANSLATED, path, finding, "Make it a drive, or an actuator on a joint.")
    for obstacle in world.obstacles:
        if any(word in name.lower() for name in obstacle.names for word in _OF_COUPLINGS):
            yield unread_doubt(obstacle)
