"""How a scene's joints differ from its source's in type, place, axis, range and effort."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from acceptance_pipeline.contract.fault import Cause
from acceptance_pipeline.contract.quantities import compared, listed, quantity
from acceptance_pipeline.physics.inspection.flaws import Flaw, where_authored
from acceptance_pipeline.physics.inspection.pairing import (
    ROUNDING,
    JointPair,
    SourcePairing,
    difference,
    own_name,
    screw,
    tree_joints,
    unpaired,
)
from acceptance_pipeline.physics.inspection.parameters import MatchesSource
from acceptance_pipeline.physics.inspection.welds import group_of, welded_groups
from acceptance_pipeline.physics.world.extents import collider_points
from acceptance_pipeline.physics.world.groups import Node
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.motors import effort_limit
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import angle_rad

# How far a joint is bent, unless its range is less: radians or metres.
_BEND = {"revolute": 1.0, "prismatic": 0.2}


def joint_differences(pairing: SourcePairing, parameters: MatchesSource) -> Iterator[Flaw]:
    source, scene = pairing.source, pairing.scene
    ends = _Ends(pairing)
    left = [joint for joint in scene.joints.values() if joint.kind != "fixed" or joint.is_excluded]
    left = [
        each for each in left if all(pair.scene is not each for pair in pairing.joints.values())
    ]
    for joint in source.joints.values():
        name = own_name(source, joint.path) or joint.path
        if pair := pairing.joints.get(joint.path):
            yield from _of_a_pair(pairing, pair, ends, parameters)
        elif joint.kind == "fixed":
            left = [each for each in left if not (each.kind == "fixed" and ends.agree(joint, each))]
            if ends.is_welded(joint) is False:
                finding = f"What {name} fixes together in the source is not fixed in the scene."
                yield difference("/", finding, f"Convert {name} as a fixed joint.")
        elif closing := _closing(pairing, joint, left, ends, parameters.tolerance_m):
            left.remove(closing)
        else:
            finding = f"The source's {joint.kind} joint {name} is not in the scene, or is fixed."
            yield unpaired("/", finding, f"Convert {name} as one {joint.kind} joint of that name.")
    for joint in left:
        finding = f"{joint.path} has no namesake in {parameters.source}."
        fix = f"Give {joint.path} its name in the source, or remove it."
        yield unpaired(joint.path, finding, fix)
    yield from _mounts(pairing)
    yield from _stacks(pairing)


def _mounts(pairing: SourcePairing) -> Iterator[Flaw]:
    """Only a base may be held still: one that no joint of the source moves."""
    moved = {joint.body1 for joint in tree_joints(pairing.source) if not joint.is_rigid}
    for joint in tree_joints(pairing.source):
        if joint.body0 in moved:
            moved.add(joint.body1)
    counterparts = {pairing.links[path] for path in pairing.links if path in moved}
    for group in welded_groups(pairing.scene):
        is_held = group.is_mounted or any(body.is_kinematic for body in group.bodies)
        for path in sorted(counterparts.intersection(group.paths))[:1] if is_held else ():
            finding = f"{path} is kinematic or fixed to the world, and moves in the source."
            yield difference(path, finding, f"Leave {path} to its joints.")


def _stacks(pairing: SourcePairing) -> Iterator[Flaw]:
    """Joints that share a pair of links give other motions in another order."""
    stacks = defaultdict(list)
    for joint in tree_joints(pairing.source):
        if joint.stack and joint.path in pairing.joints:
            stacks[joint.stack].append(pairing.joints[joint.path].scene)
    for joints in stacks.values():
        wanted = [joint.path for joint in joints]
        found = [
            path for path, joint in pairing.scene.joints.items() if joint.stack and path in wanted
        ]
        if len(wanted) > 1 and found != wanted:
            finding = f"{listed(wanted)} do not add their motions in the source's order."
            yield difference(wanted[0], finding, "Stack them, and list them in that order.")


class _Ends:
    """Joints are compared by the scene's welded groups. None is the world, or an empty mount."""

    def __init__(self, pairing: SourcePairing) -> None:
        self._links = pairing.links
        self._of_scene: dict[Node, Node] = {}
        self._of_source: dict[Node, Node] = {}
        for group in welded_groups(pairing.scene):
            is_mount = group.is_empty and set(group.paths).isdisjoint(pairing.links.values())
            self._of_scene |= dict.fromkeys(group.paths, None if is_mount else group.path)
        for group in welded_groups(pairing.source):
            kept = (pairing.links[path] for path in group.paths if path in pairing.links)
            self._of_source |= dict.fromkeys(group.paths, self._of_scene.get(next(kept, None)))

    def agree(self, own: Joint, other: Joint) -> bool:
        wanted = {self._of_source.get(end) for end in (own.body0, own.body1)}
        return wanted == {self._of_scene.get(end) for end in (other.body0, other.body1)}

    def is_welded(self, own: Joint) -> bool | None:
        """Whether the scene welds the two links. None if it lacks one of them."""
        ends = [self._links[end] for end in (own.body0, own.body1) if end and end in self._links]
        return self._of_scene[ends[0]] == self._of_scene[ends[1]] if len(ends) == 2 else None


def _closing(
    pairing: SourcePairing, joint: Joint, left: list[Joint], ends: _Ends, tolerance_m: float
) -> Joint | None:
    """A joint that closes a loop seldom has a name, so it pairs by its bodies and its place."""
    for other in left if joint.is_excluded else ():
        place_m = pairing.before[joint.body0].apply(other.frames[0].position_m)
        is_near = np.linalg.norm(place_m - joint.frames[0].position_m) <= tolerance_m + ROUNDING
        if other.kind == joint.kind and ends.agree(joint, other) and is_near:
            return other
    return None


def _of_a_pair(
    pairing: SourcePairing, pair: JointPair, ends: _Ends, parameters: MatchesSource
) -> Iterator[Flaw]:
    own, path = pair.scene, pair.scene.path
    if own.kind != pair.source.kind:
        finding = f"{path} is a {own.kind} joint, and a {pair.source.kind} one in the source."
        yield difference(path, finding, f"Make {path} a {pair.source.kind} joint.")
        return
    if not ends.agree(pair.source, own):
        finding = f"{path} joins other links than it does in the source."
        yield difference(path, finding, f"Set the two bodies of {path} as the source has them.")
    elif ends.is_welded(pair.source):
        finding = f"{path} cannot move, because a fixed joint ties its two links together."
        yield difference(path, finding, f"Remove the fixed joint that locks {path}.")
    yield from _axis(pairing, pair, parameters)
    if own.has_one_axis:
        yield from _range(pairing, pair, parameters.tolerance)
        yield from _effort(pairing, pair, parameters)
    elif own.is_limited and not _has_unconverted_range(pairing, pair.source):
        finding = f"{path} has a limit, and turns freely in the source."
        yield difference(path, finding, f"Remove the cone limits of {path}.")


def _has_unconverted_range(pairing: SourcePairing, ball: Joint) -> bool:
    return bool(pairing.source.source.prim(ball.prim).HasAttribute("mjc:unconverted:range"))


def _carried_points(pairing: SourcePairing, joint: Joint) -> Array:
    """Of the source: the colliders and centres of mass that a joint moves."""
    source, carried = pairing.source, {joint.body1}
    for other in tree_joints(source):
        if other.body0 in carried:
            carried.add(other.body1)
    group = group_of(source, filter(None, carried))
    centres_m = [body.mass.centre_m for body in group.bodies]
    return np.vstack([*centres_m, *(collider_points(source, path) for path in group.paths)])


def _axis(pairing: SourcePairing, pair: JointPair, parameters: MatchesSource) -> Iterator[Flaw]:
    """Both are bent alike, and must carry what hangs on them to the same place."""
    joint, path, motion = pair.source, pair.scene.path, pairing.before[pair.source.path]
    place_m = pair.scene.frames[0].position_m
    if joint.has_one_axis:
        bend = min(_BEND[joint.kind], joint.limits[1] - joint.limits[0])
        points_m = _carried_points(pairing, joint)
        bent = motion @ pair.scene_motion(bend) @ motion.inverse()
        gaps_m = np.linalg.norm(bent.apply(points_m) - screw(joint, bend).apply(points_m), axis=1)
        turn_rad = angle_rad(pair.sense * motion.rotation @ pair.scene.axis, joint.axis)
        when = f"Moved by {quantity(bend * joint.per_si, joint.unit, 3)}, it puts its links"
    else:
        gaps_m = np.linalg.norm([motion.apply(place_m) - joint.frames[0].position_m], axis=1)
        turn_rad, when = 0.0, "It lies"
    gap_m, is_turned = float(gaps_m.max()), turn_rad > parameters.tolerance + ROUNDING
    if gap_m <= parameters.tolerance_m + ROUNDING and not is_turned:
        return
    gap, _ = compared(gap_m, parameters.tolerance_m, "m")
    what = f"The axis of {path} is not where the source's is."
    if is_turned:
        what = (
            f"The axis of {path} is {quantity(math.degrees(turn_rad), 'deg', 3)} off the source's."
        )
    names = ("physics:axis", "physics:localRot0") if is_turned else ("physics:localPos0",)
    yield difference(
        path,
        f"{what} {when} {gap} away.",
        f"Give {path} the source's {'axis' if is_turned else 'origin'}.",
        observed=gap_m,
        limit=parameters.tolerance_m,
        unit="m",
        world_m=tuple(place_m.tolist()),
        authored=where_authored(pairing.scene, path, *names),
    )


def _range(pairing: SourcePairing, pair: JointPair, tolerance: float) -> Iterator[Flaw]:
    joint, path = pair.source, pair.scene.path
    rating = pairing.source.source.prim(joint.prim).GetAttribute("urdf:limit:effort").Get()
    if rating == 0 and not joint.is_limited and pair.scene.limits == (0, 0):
        # The URDF's limit was left at zeros, which the scene has copied.
        return
    finite = [limit for limit in joint.limits if math.isfinite(limit)]
    allowed = (tolerance + ROUNDING) * max(map(abs, finite), default=0.0)
    for end, own, wanted in zip(("lower", "upper"), pair.scene.limits, joint.limits, strict=True):
        if own == wanted or abs(own - wanted) <= allowed:
            continue
        own, wanted = own * joint.per_si, wanted * joint.per_si
        is_radians = joint.kind == "revolute" and math.isclose(
            own * joint.per_si, wanted, rel_tol=1e-3
        )
        said, required = _both(own, wanted, joint.unit)
        yield difference(
            path,
            f"The {end} limit of {path} is {said}, and {required} in the source.",
            f"Set the {end} limit of {path} to {required}.",
            authored=where_authored(pairing.scene, path, f"physics:{end}Limit"),
            cause=Cause.RADIANS_FOR_DEGREES if is_radians else None,
            **_numbers(own, wanted, joint.unit),
        )


def _effort(pairing: SourcePairing, pair: JointPair, parameters: MatchesSource) -> Iterator[Flaw]:
    """A URDF that gives no effort, or 0, says nothing of the motor."""
    own, wanted = effort_limit(pairing.scene, pair.scene), effort_limit(pairing.source, pair.source)
    if not wanted and parameters.source.lower().endswith(".urdf"):
        return
    own, wanted = own or 0.0, wanted or 0.0
    if math.isclose(own, wanted, rel_tol=parameters.tolerance + ROUNDING):
        return
    path, unit = pair.scene.path, pair.scene.effort_unit
    said, required = _both(own, wanted, unit)
    names = ("drive:angular:physics:maxForce", "drive:linear:physics:maxForce", "urdf:limit:effort")
    yield difference(
        path,
        f"The effort limit of {path} is {said}, and {required} in the source.",
        f"Set the effort limit of {path} to {required}.",
        authored=where_authored(pairing.scene, path, *names),
        **_numbers(own, wanted, unit),
    )


def _both(own: float, wanted: float, unit: str) -> tuple[str, str]:
    said, required = compared(own, wanted, unit)
    return said if math.isfinite(own) else "none", required if math.isfinite(wanted) else "none"


def _numbers(own: float, wanted: float, unit: str) -> dict[str, float | str]:
    is_finite = math.isfinite(own) and math.isfinite(wanted)
    return {"observed": own, "limit": wanted, "unit": unit} if is_finite else {}
