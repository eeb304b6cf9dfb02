"""A D6 joint as slides along its free axes, and then hinges about X, Y and Z."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose, rotation_of, rotation_onto

AXES = ("transX", "transY", "transZ", "rotX", "rotY", "rotZ")
_LINED_UP = 1e-4


def split_into_axes(whole: Joint, free: Sequence[str]) -> tuple[dict[str, Joint], float, float]:
    """A joint for each free axis, and how far the locked ones start from 0, in m and in rad."""
    relative = whole.frames[0].inverse() @ whole.frames[1]
    is_locked = np.array([axis not in free for axis in AXES])
    angles = min(_turns(relative.rotation), key=lambda turns: np.abs(turns[is_locked[3:]]).sum())
    starts = np.append(relative.position_m, angles)
    joints, rotation = {}, whole.frames[0].rotation
    for index, axis in enumerate(AXES):
        if axis in free:
            frame = Pose(whole.frames[1].position_m, rotation @ rotation_onto(index % 3))
            joints[axis] = replace(
                whole,
                path=f"{whole.path}:{axis}" if len(free) > 1 else whole.path,
                kind="prismatic" if index < 3 else "revolute",
                frames=(frame, frame),
                start=float(starts[index]),
                stack=whole.path if len(free) > 1 else None,
            )
        if index >= 3:
            rotation = rotation @ turn_about(np.eye(3)[index - 3], starts[index])
    off = starts * is_locked
    return joints, float(np.linalg.norm(off[:3])), float(np.abs(off[3:]).max())


def turn_about(axis: Array, angle_rad: float) -> Array:
    return rotation_of(np.append(math.cos(angle_rad / 2), math.sin(angle_rad / 2) * axis))


def _turns(rotation: Array) -> list[Array]:
    """The two sets of angles about X, then the new Y, then the new Z, that give a rotation."""
    across = math.hypot(rotation[0, 0], rotation[0, 1])
    y = math.atan2(rotation[0, 2], across)
    if across < _LINED_UP:
        both = math.atan2(rotation[2, 1], rotation[1, 1])
        return [np.array([both, y, 0.0]), np.array([0.0, y, math.copysign(1, y) * both])]
    x = math.atan2(-rotation[1, 2], rotation[2, 2])
    z = math.atan2(-rotation[0, 1], rotation[0, 0])
    other = np.array([x, -y, z]) + math.pi
    return [np.array([x, y, z]), (other + math.pi) % math.tau - math.pi]
