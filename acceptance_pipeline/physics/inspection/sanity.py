"""Whether a scene is plausible as a simulation asset, before anything is run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.contract.outcome import Measure, Outcome
from acceptance_pipeline.contract.quantities import counted, listed, quantity
from acceptance_pipeline.physics.inspection import proportions
from acceptance_pipeline.physics.inspection.flaws import (
    Flaw,
    doubt,
    flaw,
    measured_flaw,
    obstacle_flaw,
    outcome_of,
    unread_doubt,
    where_authored,
)
from acceptance_pipeline.physics.inspection.parameters import Sanity
from acceptance_pipeline.physics.inspection.welds import WeldedGroup, welded_groups
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.notes import UNTRANSLATED
from acceptance_pipeline.physics.world.world import World, world_of


def sanity(context: CheckContext, parameters: Sanity) -> Outcome:
    world, left_out = _without_excluded(world_of(context), parameters.exclude)
    groups = welded_groups(world, left_out)
    groups = [group for group in groups if not (group.is_empty and group.is_mounted)]
    joints = [joint for joint in world.joints.values() if joint.prim not in left_out]
    flaws: list[Flaw] = []
    try:
        flaws.extend(_flaws(world, groups, joints, left_out, parameters))
    except MissingEvidenceError as error:
        if not flaws:
            raise
        flaws.append(doubt(error.code, "/", error.reason, "Supply it, so that the rest is judged."))
    flaws += _unassessed(world, parameters)
    bodies = [body for group in groups for body in group.bodies]
    counts = (
        f"{counted(len(bodies), 'rigid body', 'rigid bodies')} and {counted(len(joints), 'joint')}"
    )
    outcome = outcome_of(
        flaws,
        f"Every requirement is met by {counts}.",
        subjects=len(bodies) + len(joints),
        unchecked=(f"The sanity check excludes {listed(sorted(left_out))}.",) * bool(left_out),
    )
    if flaws:
        return replace(outcome, observations={"faults": [each.finding for each in outcome.faults]})
    return replace(
        outcome, assumptions=tuple(basis for body in bodies for basis in body.mass.basis)
    )


def _without_excluded(world: World, globs: str | Sequence[str]) -> tuple[World, set[str]]:
    """The world without the colliders and obstacles that are excluded, and all the prims that are.

    What a body carries goes with it.
    """
    if not globs:
        return world, set()
    source = world.source
    left_out = {
        str(prim.GetPath())
        for prim in source.prims
        if matches(str(prim.GetPath()), globs)
        or (matches(source.owner(prim) or "", globs) and not prim.GetTypeName().endswith("Joint"))
    }
    kept = replace(
        world,
        colliders=tuple(found for found in world.colliders if found.path not in left_out),
        obstacles=tuple(found for found in world.obstacles if found.prim not in left_out),
    )
    return kept, left_out


def _flaws(
    world: World,
    groups: Sequence[WeldedGroup],
    joints: Sequence[Joint],
    left_out: set[str],
    parameters: Sanity,
) -> Iterator[Flaw]:
    count = sum(len(group.bodies) for group in groups)
    if count < parameters.min_bodies:
        found = counted(count, "enabled rigid body", "enabled rigid bodies")
        finding = f"The scene has {found}; the least is {parameters.min_bodies}."
        fix = "Apply PhysicsRigidBodyAPI to each part that is to move, and leave it enabled."
        yield flaw("too_few_bodies", "/", finding, fix)
    for obstacle in world.obstacles:
        is_waived = obstacle.code == "joint_apart" and not parameters.joints_within_limits
        if obstacle.code != UNTRANSLATED and not is_waived:
            yield obstacle_flaw(obstacle)
    for group in groups:
        yield from _omissions(group, parameters.require_authored)
    if parameters.joints_within_limits:
        yield from (_outside_limits(world, joint) for joint in joints if joint.overshoot)
    yield from proportions.flaws_of(world, groups, left_out, parameters)


def _unassessed(world: World, parameters: Sanity) -> Iterator[Flaw]:
    unread = {collider.path for collider in world.colliders if collider.shape is None}
    read = {joint.prim for joint in world.joints.values()}
    for obstacle in world.obstacles:
        is_joint = any(name.endswith("Joint") for name in obstacle.names)
        is_unread_joint = is_joint and obstacle.prim not in read and parameters.joints_within_limits
        is_unread = obstacle.prim in unread or "PointInstancer" in obstacle.names
        if obstacle.code == UNTRANSLATED and (is_unread or is_unread_joint):
            yield unread_doubt(obstacle)


def _omissions(group: WeldedGroup, required: Sequence[str]) -> Iterator[Flaw]:
    path = group.path
    if "collider" in required and not group.colliders:
        fix = f"Apply PhysicsCollisionAPI to a shape beneath {path}."
        yield flaw("collider_absent", path, f"{group.name} has no enabled collider.", fix)
    if "mass" in required:
        for body in [body for body in group.bodies if body.mass.kg] or group.bodies[:1]:
            if not body.mass.is_authored:
                finding = f"{body.path} has no authored mass or density."
                yield flaw("mass_absent", body.path, finding, f"Author the mass of {body.path}.")
    if "friction" in required:
        for collider in group.colliders:
            if not collider.has_friction:
                yield flaw(
                    "friction_absent",
                    collider.path,
                    f"{collider.path} has no material with both static and dynamic friction.",
                    f"Bind {collider.path} to a physics material that authors both frictions.",
                )


def _outside_limits(world: World, joint: Joint) -> Flaw:
    def spoken(position: float) -> str:
        return quantity(round(position * joint.per_si, 5), joint.unit, 3)

    end, name = (0, "lower") if joint.start < joint.limits[0] else (1, "upper")
    return measured_flaw(
        "joint_outside_limits",
        Measure(joint.overshoot * joint.per_si, 0, joint.unit, subject=joint.path),
        f"{joint.path} starts at {spoken(joint.start)}, "
        f"{spoken(joint.overshoot)} outside its limits.",
        f"Pose {joint.path} within its {name} limit of {spoken(joint.limits[end])}, or correct "
        "that limit. If its zero is meant to lie outside, the owner can turn joints_within_limits "
        "off, and give each simulation a pose.",
        observed=(joint.start - joint.limits[end]) * joint.per_si,
        world_m=tuple(joint.frames[0].position_m.tolist()),
        authored=where_authored(world, joint.path, f"physics:{name}Limit"),
    )
