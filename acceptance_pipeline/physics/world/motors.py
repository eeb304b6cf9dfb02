"""The most effort that a joint's motors can give."""

import math

from acceptance_pipeline.physics.world.actuators import Actuator
from acceptance_pipeline.physics.world.attributes import Span
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.world import World

_BOUNDLESS = (-math.inf, math.inf)


def force_span(actuator: Actuator) -> Span:
    """The range of its control bounds the force only of a plain motor."""
    span = actuator.force_range or _BOUNDLESS
    is_plain = not (any(actuator.bias[1:]) or any(actuator.gain_slopes) or actuator.integrates)
    if is_plain and actuator.control_range:
        low, high = _scaled(actuator.control_range, actuator.gain)
        return _within((low + actuator.bias[0], high + actuator.bias[0]), span)
    return span


def actuators_of(world: World, joint: Joint) -> list[Actuator]:
    return [found for found in world.actuators if found.gain and found.gears.get(joint.path)]


def own_actuator(world: World, joint: Joint) -> Actuator | None:
    """One that acts on this joint alone: one that sets its position, if there is a choice."""
    alone = [found for found in actuators_of(world, joint) if len(found.gears) == 1]
    return max(alone, key=lambda found: found.is_positioning, default=None)


def takes_targets(world: World, joint: Joint) -> bool:
    """Whether it has gains of its own that take it to a position."""
    actuator = own_actuator(world, joint)
    return bool((joint.drive and joint.drive.stiffness) or (actuator and actuator.is_positioning))


def has_own_motor(world: World, joint: Joint) -> bool:
    """A drive with neither stiffness nor a velocity to reach is only a damper."""
    drive = joint.drive
    is_driven = drive and (drive.stiffness or drive.has_velocity_target)
    is_rated = joint.ratings.effort_range and not actuators_of(world, joint)
    return bool(is_driven or is_rated or own_actuator(world, joint))


def effort_span(world: World, joint: Joint, through_tendons: bool = True) -> Span | None:
    """None if nothing drives the joint. A rating alone stands for a motor of that effort."""
    actuators = actuators_of(world, joint)
    spans = [
        _scaled(force_span(found), found.gears[joint.path])
        for found in actuators
        if through_tendons or len(found.gears) == 1
    ]
    if joint.drive:
        spans.append((-joint.drive.max_effort, joint.drive.max_effort))
    if not spans:
        return None if actuators else joint.ratings.effort_range
    total = (sum(low for low, _ in spans), sum(high for _, high in spans))
    return _within(total, joint.ratings.effort_range or _BOUNDLESS)


def effort_limit(world: World, joint: Joint) -> float | None:
    """None if nothing drives the joint, and infinite if nothing limits what does."""
    span = effort_span(world, joint)
    return None if span is None else max(map(abs, span))


def _scaled(span: Span, factor: float) -> Span:
    low, high = sorted(end * factor for end in span)
    return low, high


def _within(span: Span, bounds: Span) -> Span:
    low, high = (min(max(end, bounds[0]), bounds[1]) for end in span)
    return low, high
