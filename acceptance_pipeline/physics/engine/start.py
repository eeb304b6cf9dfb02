"""Where joints start, when the owner's `pose` or the scene's joint states move them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from acceptance_pipeline.physics.engine.mechanism import Mechanism
from acceptance_pipeline.physics.world.groups import Node
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.notes import undecidable
from acceptance_pipeline.physics.world.six_axes import turn_about
from acceptance_pipeline.physics.world.world import World
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose

_MOST_OPEN_M = 0.001
_GAUGE_POINTS_M = np.vstack([np.zeros(3), 0.1 * np.eye(3)])


@dataclass(frozen=True, eq=False)
class StartPose:
    """Of the joints and the bodies that do not start as they are placed in the scene."""

    positions: Mapping[str, float] = field(default_factory=dict)
    motions: Mapping[Node, Pose] = field(default_factory=dict)

    def of(self, joint: Joint) -> float:
        return self.positions.get(joint.path, joint.start)

    def motion(self, body: Node) -> Pose:
        return self.motions.get(body) or Pose()


def start_pose(world: World, mechanism: Mechanism, posed: Mapping[str, float]) -> StartPose:
    """Mimics follow, and the other joints of a loop move so as to keep it closed."""
    states = {path: joint.state[0] for path, joint in world.joints.items() if joint.state}
    given = {path: at for path, at in {**states, **posed}.items() if path in mechanism.movable}
    if not given:
        return StartPose()
    given = _with_mimics(world, given)
    members = {path for loop in mechanism.loops for path in mechanism.loop_members(loop)}
    loose = sorted(path for path in members - given.keys() if world.joints[path].has_one_axis)

    def positions(values: Array) -> dict[str, float]:
        return _with_mimics(world, {**dict(zip(loose, values.tolist(), strict=True)), **given})

    values = np.array([world.joints[path].start for path in loose])
    if members & given.keys():
        if loose:
            from scipy.optimize import least_squares

            values = least_squares(lambda at: _gaps_m(mechanism, positions(at)), values).x
        if np.abs(_gaps_m(mechanism, positions(values))).max() > _MOST_OPEN_M:
            joint = min(members & given.keys())
            finding = f"With {joint} in its pose, the loop that it belongs to does not close."
            raise undecidable("pose_unreachable", joint, finding, "Pose fewer of its joints.")
    return StartPose(positions(values), _motions(mechanism, positions(values)))


def _with_mimics(world: World, given: Mapping[str, float]) -> dict[str, float]:
    positions = dict(given)
    for _ in world.mimics:
        for mimic in world.mimics:
            if mimic.leader in positions:
                positions.setdefault(
                    mimic.follower, mimic.offset + mimic.ratio * positions[mimic.leader]
                )
            elif mimic.follower in positions and mimic.ratio:
                positions[mimic.leader] = (positions[mimic.follower] - mimic.offset) / mimic.ratio
    return positions


def _motions(mechanism: Mechanism, positions: Mapping[str, float]) -> dict[Node, Pose]:
    motions: dict[Node, Pose] = {None: Pose()}
    for body, link in mechanism.links.items():
        across = _across(mechanism, link.joint, positions) if link.joint else Pose()
        is_reversed = link.joint is not None and body != link.joint.body1
        motions[body] = motions[link.parent] @ (across.inverse() if is_reversed else across)
    return motions


def _across(mechanism: Mechanism, joint: Joint, positions: Mapping[str, float]) -> Pose:
    """What moves `body1` when `body0` stands still."""
    motion = Pose()
    for axis in mechanism.freedoms(joint):
        if math.isclose(travel := positions.get(axis.path, axis.start) - axis.start, 0):
            continue
        if axis.kind == "prismatic":
            motion @= Pose(travel * axis.axis)
        else:
            anchor_m = axis.frames[1].position_m
            motion @= Pose(anchor_m, turn_about(axis.axis, travel)) @ Pose(-anchor_m)
    return motion


def _gaps_m(mechanism: Mechanism, positions: Mapping[str, float]) -> Array:
    motions, gaps_m = _motions(mechanism, positions), []
    for loop in mechanism.loops:
        points_m = loop.frames[1].apply(_GAUGE_POINTS_M[: 1 if loop.kind == "spherical" else None])
        by_joint = motions[loop.body0] @ _across(mechanism, loop, positions)
        gaps_m.append(by_joint.apply(points_m) - motions[loop.body1].apply(points_m))
    return np.vstack(gaps_m).ravel()
