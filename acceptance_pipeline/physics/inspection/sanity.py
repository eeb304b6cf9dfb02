"""Whether a scene is plausible as a simulation asset, before anything is run."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Measure, Outcome, failed, passed
from acceptance_pipeline.contract.quantities import counted, quantity
from acceptance_pipeline.physics.inspection.parameters import Sanity
from acceptance_pipeline.physics.world.bodies import Body
from acceptance_pipeline.physics.world.extents import (
    collider_bounds,
    enclosing,
    prim_bounds,
    visible_bounds,
)
from acceptance_pipeline.physics.world.notes import UNTRANSLATED
from acceptance_pipeline.physics.world.world import World, world_of
from acceptance_pipeline.scene.pose import Pose

_MOST_FAULTS_LISTED = 50
# Sizes and masses are authored in single precision.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class _Flaw:
    code: str
    reason: str
    measure: Measure | None = None


def sanity(context: CheckContext, parameters: Sanity) -> Outcome:
    world = world_of(context)
    faults: list[_Flaw] = []
    try:
        faults.extend(_faults(world, parameters))
        _require_all_assessed(world, parameters)
    except MissingEvidenceError:
        if not faults:
            raise
    subjects = len(world.bodies) + len(world.joints)
    if not faults:
        bodies = counted(len(world.bodies), "rigid body", "rigid bodies")
        reason = f"Every requirement is met by {bodies} and {counted(len(world.joints), 'joint')}."
        basis = (basis for body in world.bodies.values() for basis in body.mass.basis)
        return passed(reason, subjects=subjects, assumptions=tuple(basis))
    more = f" There {'is' if len(faults) == 2 else 'are'} {counted(len(faults) - 1, 'more fault')}."
    return failed(
        faults[0].code,
        faults[0].reason + (more if len(faults) > 1 else ""),
        subjects=subjects,
        measure=faults[0].measure,
        prims=tuple(
            each.measure.subject for each in faults if each.measure and each.measure.subject
        ),
        observations={"faults": [fault.reason for fault in faults[:_MOST_FAULTS_LISTED]]},
    )


def _faults(world: World, parameters: Sanity) -> Iterator[_Flaw]:
    if len(world.bodies) < parameters.min_bodies:
        found = counted(len(world.bodies), "enabled rigid body", "enabled rigid bodies")
        yield _Flaw(
            "too_few_bodies", f"The scene has {found}; the least is {parameters.min_bodies}."
        )
    for obstacle in world.obstacles:
        is_waived = obstacle.code == "joint_apart" and not parameters.joints_within_limits
        if obstacle.code != UNTRANSLATED and not is_waived:
            yield _Flaw(obstacle.code, f"{obstacle.prim} {obstacle.problem}")
    for body in world.bodies.values():
        yield from _omissions(world, body, parameters)
    if parameters.joints_within_limits:
        yield from _joint_faults(world)
    # A wrong unit is the cause of much else, so the size comes before masses and gaps.
    if parameters.size_range_m:
        yield from _size_faults(world, parameters.size_range_m)
    for body in world.bodies.values():
        if parameters.max_collider_gap_m is not None:
            yield from _gap_faults(world, body, parameters.max_collider_gap_m)
        yield from _mass_faults(world, body, parameters)
    if parameters.max_collider_gap_m is not None:
        yield from _loose_geometry_faults(world, parameters.max_collider_gap_m)


def _require_all_assessed(world: World, parameters: Sanity) -> None:
    unread = {collider.path for collider in world.colliders if collider.shape is None}
    for obstacle in world.obstacles:
        is_joint = any(name.endswith("Joint") for name in obstacle.names)
        is_unread_joint = is_joint and obstacle.prim not in world.joints
        if (
            obstacle.prim in unread
            or "PointInstancer" in obstacle.names
            or (is_unread_joint and parameters.joints_within_limits)
        ):
            what = obstacle.problem.partition(", which")[0]
            raise MissingEvidenceError(
                UNTRANSLATED, f"{obstacle.prim} {what}, which is not assessed."
            )


def _omissions(world: World, body: Body, parameters: Sanity) -> Iterator[_Flaw]:
    colliders = world.colliders_of.get(body.path, [])
    if "collider" in parameters.require_authored and not colliders:
        yield _Flaw("collider_absent", f"{body.path} has no enabled collider.")
    if "mass" in parameters.require_authored and not body.mass.is_authored:
        yield _Flaw("mass_absent", f"{body.path} has no authored mass or density.")
    if "friction" in parameters.require_authored:
        for collider in colliders:
            if not collider.has_friction:
                reason = f"{collider.path} has no material with both static and dynamic friction."
                yield _Flaw("friction_absent", reason)


def _joint_faults(world: World) -> Iterator[_Flaw]:
    for joint in world.joints.values():
        if joint.overshoot:
            beyond = joint.overshoot * joint.per_si
            start = quantity(round(joint.start * joint.per_si, 5), joint.unit)
            outside = quantity(beyond, joint.unit)
            reason = f"{joint.path} starts at {start}, {outside} outside its limits."
            measure = Measure(beyond, 0, joint.unit, subject=joint.path)
            yield _Flaw("joint_outside_limits", reason, measure)


def _size_faults(world: World, allowed_m: tuple[float, float]) -> Iterator[_Flaw]:
    owners = [None, *world.bodies]
    whole = enclosing(visible_bounds(world, owner, Pose()) for owner in owners)
    whole = whole or enclosing(collider_bounds(world, owner, Pose()) for owner in owners)
    if whole is None:
        raise MissingEvidenceError("geometry_absent", "The scene has no geometry to measure.")
    default = world.source.stage.GetDefaultPrim()
    subject = str(default.GetPath()) if default else "/"
    longest_m = float((whole.high - whole.low).max())
    yield from _outside("size_implausible", "longest side", subject, longest_m, allowed_m, "m")


def _gap_faults(world: World, body: Body, limit_m: float) -> Iterator[_Flaw]:
    """Along the body's own axes, so that the answer does not depend on how it is turned."""
    if any(collider.shape is None for collider in world.colliders_of.get(body.path, ())):
        return
    seen = visible_bounds(world, body.path, body.pose.inverse())
    solid = collider_bounds(world, body.path, body.pose)
    if seen and solid:
        outside_m = np.concatenate([seen.low - solid.low, solid.high - seen.high])
        gap_m = float(outside_m[np.abs(outside_m).argmax()])
        if abs(gap_m) > limit_m + _ROUNDING * (seen.high - seen.low).max():
            reason = (
                f"The colliders of {body.path} {'reach' if gap_m > 0 else 'stop'} "
                f"{quantity(abs(gap_m), 'm')} {'beyond' if gap_m > 0 else 'short of'} its visible "
                f"geometry; the limit is {quantity(limit_m, 'm')}."
            )
            yield _Flaw(
                "collider_gap", reason, Measure(abs(gap_m), limit_m, "m", subject=body.path)
            )
    elif seen or solid:
        lack = "is visible but has no collider" if seen else "has a collider but nothing visible"
        yield _Flaw("collider_gap", f"{body.path} {lack}.")


def _loose_geometry_faults(world: World, limit_m: float) -> Iterator[_Flaw]:
    """What is seen and belongs to no body must lie within the static colliders, or on a plane."""
    shapes = [found.shape for found in world.colliders_of.get(None, ())]
    if None in shapes:
        return
    planes = [shape.pose for shape in shapes if shape and shape.kind == "plane"]
    solid = collider_bounds(world, None, Pose())
    for prim in world.visible.get(None, ()):
        if shapes and prim.GetTypeName() == "Plane":
            continue
        if solid and (seen := prim_bounds(world, prim, Pose())):
            outside_m = np.max([solid.low - seen.low, seen.high - solid.high])
            if outside_m <= limit_m + _ROUNDING * (seen.high - seen.low).max():
                continue
        if any(abs(prim_bounds(world, prim, on.inverse()).high[2]) <= limit_m for on in planes):
            continue
        reason = f"{prim.GetPath()} is visible, but is part of no rigid body and has no collider."
        yield _Flaw("collider_gap", reason)


def _mass_faults(world: World, body: Body, parameters: Sanity) -> Iterator[_Flaw]:
    kg = body.mass.kg
    if parameters.mass_range_kg:
        yield from _outside(
            "mass_implausible", "mass", body.path, kg, parameters.mass_range_kg, "kg"
        )
    if allowed := parameters.density_range_kg_m3:
        shapes = (collider.shape for collider in world.colliders_of.get(body.path, ()))
        volume_m3 = sum(shape.moments()[0] for shape in shapes if shape)
        if not volume_m3 and (box := visible_bounds(world, body.path, body.pose.inverse())):
            volume_m3 = float(np.prod(box.high - box.low))
        if volume_m3:
            density = kg / volume_m3
            yield from _outside(
                "density_implausible", "density", body.path, density, allowed, "kg/m³"
            )


def _outside(
    code: str, what: str, subject: str, value: float, allowed: tuple[float, float], unit: str
) -> Iterator[_Flaw]:
    low, high = allowed
    if low * (1 - _ROUNDING) <= value <= high * (1 + _ROUNDING):
        return
    reason = (
        f"The {what} of {subject} is {quantity(value, unit)}; "
        f"it must lie between {quantity(low, unit)} and {quantity(high, unit)}."
    )
    if value < low:
        yield _Flaw(code, reason, Measure(value, low, unit, "at_least", subject=subject))
    else:
        yield _Flaw(code, reason, Measure(value, high, unit, subject=subject))
