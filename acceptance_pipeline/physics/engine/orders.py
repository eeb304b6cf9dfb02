"""The owner's pose, targets and controls, matched to the scene's joints and actuators."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.contract.quantities import listed, number, quantity
from acceptance_pipeline.physics.engine.mechanism import Mechanism
from acceptance_pipeline.physics.settings import Environment, JointPose
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.motors import effort_span, takes_targets
from acceptance_pipeline.physics.world.notes import undecidable
from acceptance_pipeline.physics.world.world import World

Steps = tuple[tuple[float, float], ...]
"""Pairs of a time and the value from then on, in order."""


@dataclass(frozen=True)
class Orders:
    """`boundless` joints are held with whatever effort it takes, to learn how much that is."""

    pose: Mapping[str, float] = field(default_factory=dict)
    servo: bool = False
    targets: Mapping[str, Steps] = field(default_factory=dict)
    controls: Mapping[str, Steps] = field(default_factory=dict)
    boundless: frozenset[str] = frozenset()


def orders_of(world: World, mechanism: Mechanism, environment: Environment) -> Orders:
    """A row that reaches nothing is refused, or a pass would show what was never asked."""
    axes = [
        joint
        for path, joint in world.joints.items()
        if path in mechanism.movable and joint.has_one_axis
    ]
    pose = {}
    for row in environment.pose:
        for joint in _matching(row, axes, "joint that can move"):
            require_within_limits(joint, row.position, "pose")
            pose[joint.path] = row.position
    driven = [
        joint
        for joint in axes
        if takes_targets(world, joint) or (environment.servo and effort_span(world, joint))
    ]
    targets: dict[str, Steps] = defaultdict(tuple)
    for target in sorted(environment.targets, key=lambda row: row.at_s):
        for joint in _matching(target, driven, "joint with a position drive"):
            targets[joint.path] += ((target.at_s, target.position),)
    controls: dict[str, Steps] = defaultdict(tuple)
    known = [found.path for found in world.actuators if mechanism.movable.issuperset(found.gears)]
    for control in sorted(environment.controls, key=lambda row: row.at_s):
        found = [path for path in known if matches(path, control.actuator)]
        if not found:
            raise _unmatched(control.actuator, "MjcActuator on a joint", known)
        for path in found:
            controls[path] += ((control.at_s, control.value),)
    return Orders(pose, environment.servo, dict(targets), dict(controls))


def range_of(joint: Joint) -> str:
    """ "-30° to 90°"."""
    low, high = (limit * joint.per_si for limit in joint.limits)
    if joint.unit == "deg":
        return f"{number(low, 3)}° to {number(high, 3)}°"
    scale, unit = (1000, "mm") if max(abs(low), abs(high)) < 1 else (1, "m")
    return f"{number(low * scale, 3)} to {number(high * scale, 3)} {unit}"


def require_within_limits(joint: Joint, position: float, what: str) -> None:
    if joint.beyond(position):
        asked = quantity(position * joint.per_si, joint.unit, 3)
        finding = (
            f"The {what} takes {joint.path} to {asked}, outside its range of {range_of(joint)}."
        )
        fix = f"Widen its limits, or change the contract's {what}."
        raise undecidable("joint_outside_limits", joint.prim, finding, fix)


def _matching(row: JointPose, joints: list[Joint], what: str) -> list[Joint]:
    alike = [joint for joint in joints if joint.unit == row.unit]
    found = [
        each for each in alike if matches(each.path, row.joint) or matches(each.prim, row.joint)
    ]
    if not found:
        kind = "revolute" if row.unit == "deg" else "prismatic"
        raise _unmatched(row.joint, f"{kind} {what}", [joint.path for joint in alike])
    return found


def _unmatched(glob: str, what: str, known: list[str]) -> MissingEvidenceError:
    there = f"the scene has {listed(known)}" if known else "the scene has none"
    finding = f"The environment's {glob} matches no {what}: {there}."
    return undecidable("no_match", glob, finding, "Supply one of that name, or correct the glob.")
