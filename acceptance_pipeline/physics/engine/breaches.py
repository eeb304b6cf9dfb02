"""Notices a run in which a soft contact or limit gave way, as no rigid one would."""

import math
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.scene.geometry import Array

# At a share of 1 the two centres are level, and the contact pushes out through the far side.
_THROUGH_SHARE = 0.7
_PEAKS_IN_A_BATCH = 8
# An impact takes a joint past its limit too, but only for a moment.
_LONGEST_IMPACT_S = 0.02
_MOST_PAST_LIMIT = {"revolute": math.radians(5), "prismatic": 0.01}
_NEAREST_CONTACT = (1 << mujoco.mjtConDataField.mjCONDATA_DIST.value, 1, 1)


def add_breach_sensors(spec: Any, plan: RunPlan) -> None:
    """The deepest contact, and then how far each limited joint is past its limit."""
    spec.add_sensor(type=mujoco.mjtSensor.mjSENS_CONTACT, intprm=_NEAREST_CONTACT)
    for joint in _limited_joints(plan):
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_JOINTLIMITPOS,
            objtype=mujoco.mjtObj.mjOBJ_JOINT,
            objname=joint.path,
        )


def _limited_joints(plan: RunPlan) -> list[Joint]:
    return [
        joint
        for path, joint in plan.rig.world.joints.items()
        if path in plan.rig.mechanism.movable
        and joint.kind in _MOST_PAST_LIMIT
        and joint.is_limited
        and not joint.overshoot
    ]


class BreachWatch:
    """`found` describes the first breach, as a clause."""

    def __init__(self, plan: RunPlan, compiled: Any) -> None:
        self.found: str | None = None
        self._compiled, self._joints = compiled, _limited_joints(plan)
        thinnest_m = np.sort(compiled.geom_aabb[:, 3:].min(axis=1, initial=np.inf))[:2].sum()
        self._harmless_m = _THROUGH_SHARE * thinnest_m
        self._most_past = [_MOST_PAST_LIMIT[joint.kind] for joint in self._joints]
        self._past_s = np.zeros(len(self._joints))
        self._scratch: Any = None

    def look(self, sensed: Array, first_state: Array, later_states: Array) -> None:
        """A row is sensed before its step, so row 0 belongs to `first_state`."""
        if self.found:
            return
        depths = -sensed[:, -1 - len(self._joints) :]
        self._past_s += (depths[:, 1:] > self._most_past).sum(axis=0) * self._compiled.opt.timestep
        for index in np.flatnonzero(self._past_s > _LONGEST_IMPACT_S):
            joint = self._joints[index]
            distance = quantity(depths[:, 1 + index].max() * joint.per_si, joint.unit)
            self.found = f"{joint.path} is forced {distance} past its limit"
            return
        padded_m = np.pad(depths[:, 0], 1)
        is_peak = padded_m[1:-1] >= np.maximum(padded_m[:-2], padded_m[2:])
        rows = np.flatnonzero(is_peak & (padded_m[1:-1] > self._harmless_m))
        for row in rows[np.argsort(-depths[rows, 0], kind="stable")[:_PEAKS_IN_A_BATCH]]:
            self.found = self.found or self._through(later_states[row - 1] if row else first_state)

    def _through(self, state: Array) -> str | None:
        compiled = self._compiled
        self._scratch = data = self._scratch or mujoco.MjData(compiled)
        mujoco.mj_setState(compiled, data, state, mujoco.mjtState.mjSTATE_FULLPHYSICS)
        mujoco.mj_kinematics(compiled, data)
        mujoco.mj_collision(compiled, data)
        geoms, normals = data.contact.geom, data.contact.frame[:, :3]
        along = np.einsum("cgij,ci->cgj", data.geom_xmat[geoms].reshape(-1, 2, 3, 3), normals)
        reaches_m = (np.abs(along) * compiled.geom_aabb[geoms, 3:]).sum(axis=2)
        # A plane has no bounding sphere, and no far side.
        radii_m = compiled.geom_rbound[geoms]
        reaches_m = np.where(radii_m > 0, np.minimum(reaches_m, radii_m), np.inf)
        for pair in geoms[-data.contact.dist > _THROUGH_SHARE * reaches_m.sum(axis=1)]:
            first, second = (compiled.geom(geom).name.partition("#")[0] for geom in pair)
            return f"{first} and {second} pass into each other at {quantity(data.time, 's')}"
        return None
