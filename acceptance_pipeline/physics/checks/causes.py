"""Why a joint did not get where it should, as far as a run shows or a second run confirms."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.fault import Authored, Cause, Fault
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.agreement import RunReading, all_pass
from acceptance_pipeline.physics.engine.orders import range_of
from acceptance_pipeline.physics.engine.rig import build_rig
from acceptance_pipeline.physics.runs import Run, simulate
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.motors import actuators_of, effort_limit, has_own_motor
from acceptance_pipeline.physics.world.world import World

_DEGREES_PER_RADIAN = 180 / math.pi
# A whole turn in radians, and a little, when it is read as degrees.
_MOST_MISREAD_RAD = math.radians(6.3)
_NEARLY = 0.99
_AT_A_LIMIT = {"deg": math.radians(0.1), "m": 0.0002}
EFFORT_VALUES = (
    "effort_limit",
    "effort_range",
    "drive_max_effort",
    "actuator_force_range",
    "actuator_control_range",
)
GAIN_VALUES = ("drive_stiffness", "actuator_gain")


def authored_at(world: World, joint: Joint, *quantities: str) -> Authored | None:
    """Where the first of these values of a joint, or of its actuators, is written."""
    owners = {joint.path, *(actuator.path for actuator in actuators_of(world, joint))}
    for name in quantities:
        for value in world.values:
            if value.quantity == name and value.prim in owners and value.attributes:
                source = world.source
                return source.scene.authored(source.stage.GetPropertyAtPath(value.attributes[-1]))
    return None


def looks_like_radians(joint: Joint) -> bool:
    return joint.kind == "revolute" and max(map(abs, joint.limits)) <= _MOST_MISREAD_RAD


def stopped_short(run: Run, reading: RunReading, joint: Joint, row: int, way: float) -> Fault:
    """What keeps the joint from going further that way at this row."""
    world, moment = run.plan.rig.world, run.moment(row)
    fault = reading.fault(subject=joint.prim, world_m=moment.anchor_m(joint.path))

    def because(clause: str, fix: str, **fields: Any) -> Fault:
        return replace(fault, finding=f"{reading.sentence} {clause}", fix=fix, **fields)

    if hit := moment.hindrance(joint.path, way):
        return because(
            f"{hit.collider} is blocked by {hit.other}.",
            f"Move {hit.other} out of the way, or narrow the limits of {joint.prim}.",
            other=hit.other,
            world_m=tuple(hit.world_m.tolist()),
            cause=Cause.BLOCKED,
        )
    end = "upper" if way > 0 else "lower"
    if way * (joint.limits[way > 0] - moment.position(joint.path)) < _AT_A_LIMIT[joint.unit]:
        return because(
            f"It stops at the end of its range, {range_of(joint)}.",
            f"Widen the {end} limit of {joint.prim}.",
            authored=authored_at(world, joint, f"{end}_limit"),
        )
    if moment.is_saturated(joint.path):
        effort = quantity(abs(moment.motor_effort(joint.path)), joint.effort_unit, 3)
        has_motor = has_own_motor(world, joint)
        return because(
            f"{'Its motor gives' if has_motor else 'The push is'} all that it may, {effort}.",
            f"Raise the effort limit of {joint.prim}, or lighten its load."
            if has_motor
            else f"Lessen the load, friction or spring on {joint.prim}.",
            authored=authored_at(
                world, joint, *(EFFORT_VALUES if has_motor else ["joint_friction"])
            ),
            cause=Cause.EFFORT_SATURATED,
        )
    if abs(moment.speed(joint.path)) > _NEARLY * joint.max_speed:
        speed = quantity(joint.max_speed * joint.per_si, joint.unit, 3)
        return because(
            f"It moves at its velocity limit, {speed}/s.",
            f"Raise the velocity limit of {joint.prim}.",
            authored=authored_at(world, joint, "velocity_limit"),
        )
    if effort_limit(world, joint) is None:
        return fault
    fix = f"Correct the target, gains or control range of the drive of {joint.prim}."
    return replace(fault, fix=fix, authored=authored_at(world, joint, *GAIN_VALUES))


def typed_in_radians(
    context: CheckContext,
    run: Run,
    reading: RunReading,
    joint: Joint,
    read: Callable[[Run], RunReading],
) -> Fault | None:
    """Confirmed by runs that pass once the joint's values are read as radians."""
    plan, world = run.plan, run.plan.rig.world
    for what, listed_as, mended in _read_as_radians(joint):
        scene = replace(world, joints={**world.joints, joint.path: mended})
        try:
            rig = build_rig(context, scene, plan.settings.environment, plan.settings.ignore_schemas)
            runs = simulate(context, rig, plan.settings, plan.watch, plan.command)
        except AcceptanceError:
            continue
        if all_pass(runs, read):
            return reading.fault(
                subject=joint.prim,
                finding=f"{reading.sentence} It passes with its {what} read as radians.",
                fix=f"Write the {what} of {joint.prim} in degrees: multiply by 57.3.",
                authored=authored_at(world, joint, listed_as),
                cause=Cause.RADIANS_FOR_DEGREES,
            )
    return None


def _read_as_radians(joint: Joint) -> Iterator[tuple[str, str, Joint]]:
    wider, drive = joint, joint.drive
    if looks_like_radians(joint):
        low, high = (limit * _DEGREES_PER_RADIAN for limit in joint.limits)
        wider = replace(joint, limits=(low, high))
        yield "limits", "upper_limit", wider
    if joint.kind != "revolute" or drive is None:
        return
    target = drive.target
    if 0 < np.abs(target(np.linspace(0, 10, 101))).max() <= _MOST_MISREAD_RAD:
        further = replace(drive, target=lambda times_s: target(times_s) * _DEGREES_PER_RADIAN)
        yield "target", "drive_target", replace(joint, drive=further)
        if wider is not joint:
            yield "limits and target", "upper_limit", replace(wider, drive=further)
