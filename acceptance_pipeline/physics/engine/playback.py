"""Kinematic bodies that follow their animation.

Each is a free body of overwhelming inertia, pushed so that it lands on its keyed pose at every
step. It so has the velocity that friction needs to carry things along.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from acceptance_pipeline.contract.errors import MissingEvidenceError, ToolError
from acceptance_pipeline.physics.world.bodies import Body
from acceptance_pipeline.physics.world.parsed_stage import ParsedStage
from acceptance_pipeline.scene.geometry import Array

_MOST_OFF_COURSE_M = 0.005


@dataclass(frozen=True, eq=False)
class Playback:
    """`positions` and `velocities` are MuJoCo's, for a free joint, at each step and one more."""

    body: str
    qpos: slice
    dofs: slice
    positions: Array
    velocities: Array
    force_per_velocity: float

    def forces(self, first: int, count: int) -> Array:
        change = np.diff(self.velocities[first : first + count + 1], axis=0)
        return change * self.force_per_velocity

    def require_on_course(self, qpos: Array, row: int) -> None:
        if np.linalg.norm(qpos[self.qpos][:3] - self.positions[row, :3]) > _MOST_OFF_COURSE_M:
            reason = f"The kinematic {self.body} is pushed off its animation: something jams it."
            raise ToolError("simulation_diverged", reason)


def playback_of(source: ParsedStage, body: Body, model: Any, rows: int) -> Playback:
    from scipy.spatial.transform import Rotation

    timestep_s = model.opt.timestep
    placements = source.placements(source.prim(body.path), np.arange(rows + 1) * timestep_s)
    origins_m = np.array([placement.origin_m for placement in placements])
    linears = np.array([placement.linear for placement in placements])
    turns = linears @ np.linalg.inv(body.placement.linear)
    is_rigid = np.allclose(turns @ turns.transpose(0, 2, 1), np.eye(3), atol=1e-3)
    if not (is_rigid and (np.linalg.det(turns) > 0).all() and np.isfinite(origins_m).all()):
        reason = f"{body.path} changes its scale or shear as it moves. Animate it rigidly."
        raise MissingEvidenceError("body_invalid", reason)
    rotations = Rotation.from_matrix(turns @ body.pose.rotation)
    spins = (rotations[:-1].inv() * rotations[1:]).as_rotvec()
    # The integrator moves by the velocity at the end of a step.
    arriving = np.hstack([np.diff(origins_m, axis=0), spins]) / timestep_s
    joint = model.joint(body.path)
    first_qpos, first_dof = joint.qposadr[0], joint.dofadr[0]
    return Playback(
        body=body.path,
        qpos=slice(first_qpos, first_qpos + 7),
        dofs=slice(first_dof, first_dof + 6),
        positions=np.hstack([origins_m, rotations.as_quat(scalar_first=True)]),
        velocities=np.vstack([arriving[:1], arriving]),
        force_per_velocity=model.dof_armature[first_dof] / timestep_s,
    )
