"""Why a prop that stood still in a run might not stand in fact."""

import numpy as np

from acceptance_pipeline.physics.runs import Run
from acceptance_pipeline.physics.world.extents import collider_bounds, enclosing
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose, rotation_of

_HEADINGS = 8
_LEANS = 8
_LEAST_LEAN_DEG = 1.0
_LEAST_FALL_M = 1e-8


def is_poised(run: Run, assembly: list[str], tilt_deg: float) -> bool:
    """Whether, leant some way from its last pose, its centre of mass falls all through the tilt.

    An upright capsule stands for ever in an exactly symmetric run, and falls at the least touch.
    """
    world = run.plan.rig.world
    motions = {member: motion_at(run, member, -1) for member in assembly}
    masses = [world.bodies[member].mass for member in assembly]
    centres_m = [motions[member].apply(world.bodies[member].mass.centre_m) for member in assembly]
    centre_m = np.average(centres_m, axis=0, weights=[mass.kg for mass in masses])
    axis = world.source.up_axis

    def height_m(lean: Array) -> float:
        turn = Pose(rotation=rotation_of(lean))
        boxes = (
            collider_bounds(world, member, (turn @ motion).inverse())
            for member, motion in motions.items()
        )
        box = enclosing(boxes)
        return float(turn.apply(centre_m)[axis] - box.low[axis]) if box else 0.0

    level = np.delete(np.eye(3), axis, axis=0)
    halves_rad = np.radians(np.linspace(0, max(tilt_deg, _LEAST_LEAN_DEG), _LEANS + 1)) / 2
    upright_m = height_m(np.array([1.0, 0, 0, 0]))
    for heading_rad in np.linspace(0, 2 * np.pi, _HEADINGS, endpoint=False):
        about = np.array([np.cos(heading_rad), np.sin(heading_rad)]) @ level
        last_m = upright_m
        for half_rad in halves_rad[1:]:
            next_m = height_m(np.append(np.cos(half_rad), np.sin(half_rad) * about))
            if next_m > last_m - _LEAST_FALL_M:
                break
            last_m = next_m
        else:
            return True
    return False


def motion_at(run: Run, body: str, row: int) -> Pose:
    """What has moved a body from its start by this row of the trace."""
    pose = run.trace.poses[body][row]
    start = run.plan.rig.world.bodies[body].pose
    return Pose(pose[:3], rotation_of(pose[3:])) @ start.inverse()
