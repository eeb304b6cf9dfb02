"""A run looked at again, at the rows whose states it kept."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.physics.engine.model import WHOLE_STATE, CompiledModel
from acceptance_pipeline.physics.engine.stepper import Trace
from acceptance_pipeline.scene.geometry import Array

_NEARLY = 0.99
# Of the motor's effort: what contacts must take up to count as being in its way.
_LEAST_HINDRANCE = 0.1


@dataclass(frozen=True, eq=False)
class Hindrance:
    """A contact that works against a joint, with the effort of all contacts there."""

    collider: str
    other: str
    world_m: Array
    effort: float


def kept_poses(model: CompiledModel, trace: Trace, bodies: Sequence[str]) -> Array:
    """With the shape (bodies, kept rows, 7)."""
    if trace.poses.keys() >= set(bodies):
        return np.array([trace.poses[body][list(trace.states)] for body in bodies])
    compiled = model.compiled
    data, ids = mujoco.MjData(compiled), [compiled.body(body).id for body in bodies]
    poses = np.empty((len(trace.states), compiled.nbody, 7))
    positions, places, turns = data.qpos, data.xpos, data.xquat
    for row, state in zip(poses, trace.states.values(), strict=True):
        positions[:] = state[1 : 1 + compiled.nq]
        mujoco.mj_kinematics(compiled, data)
        row[:, :3], row[:, 3:] = places, turns
    return poses[:, ids].transpose(1, 0, 2)


class RunMoment:
    """The forces at the kept row that is nearest to the one asked for."""

    def __init__(self, model: CompiledModel, trace: Trace, row: int) -> None:
        row = min(trace.states, key=lambda kept: abs(kept - row))
        self._model = compiled = model.compiled
        self._data: Any = mujoco.MjData(compiled)
        mujoco.mj_setState(compiled, self._data, trace.states[row], WHOLE_STATE)
        mujoco.mj_setState(compiled, self._data, model.inputs(row, 1)[0], model.input_kinds)
        mujoco.mj_forward(compiled, self._data)

    def position(self, joint: str) -> float:
        return float(self._data.joint(joint).qpos[0])

    def travel(self, joint: str, start: "RunMoment") -> float:
        """How far it has moved since then, in radians or metres. A ball's is its whole turn."""
        now, then = (moment._data.joint(joint).qpos for moment in (self, start))
        if len(now) == 1:
            return float(now[0] - then[0])
        return float(2 * np.arccos(min(abs(now @ then), 1)))

    def speed(self, joint: str) -> float:
        return float(self._data.joint(joint).qvel[0])

    def anchor_m(self, joint: str) -> tuple[float, ...]:
        return tuple(self._data.joint(joint).xanchor.tolist())

    def motor_effort(self, joint: str) -> float:
        return float(self._data.joint(joint).qfrc_actuator[0])

    def is_saturated(self, joint: str) -> bool:
        """Whether a motor of the joint gives all that it can."""
        model, data, own = self._model, self._data, self._model.joint(joint)
        is_on_a_joint = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
        motors = (
            is_on_a_joint
            & (model.actuator_trnid[:, 0] == own.id)
            & model.actuator_forcelimited.astype(bool)
        )
        spans = [*zip(data.actuator_force[motors], model.actuator_forcerange[motors], strict=True)]
        if model.jnt_actfrclimited[own.id]:
            spans.append((self.motor_effort(joint), model.jnt_actfrcrange[own.id]))
        return any(not low * _NEARLY < effort < high * _NEARLY for effort, (low, high) in spans)

    def touching(self, collider: str) -> set[str]:
        pairs = ({self._collider(geom) for geom in pair} for pair in self._data.contact.geom)
        return {other for pair in pairs if collider in pair for other in pair} - {collider}

    def contact_force_n(self, colliders: Collection[str], by: Collection[str]) -> Array:
        """On the first colliders by the second, in world axes."""
        wrench, total_n = np.zeros(6), np.zeros(3)
        for index, contact in enumerate(self._data.contact):
            mujoco.mj_contactForce(self._model, self._data, index, wrench)
            first, second = map(self._collider, contact.geom)
            sign = (second in colliders and first in by) - (first in colliders and second in by)
            total_n += sign * wrench[:3] @ contact.frame.reshape(3, 3)
        return total_n

    def _collider(self, geom: int) -> str:
        return str(self._model.geom(geom).name.partition("#")[0])

    def holding_effort(self, joint: str) -> float:
        """Of a joint that a servo holds."""
        data, dof = self._data, self._model.joint(joint).dofadr[0]
        is_own = (data.efc_type == mujoco.mjtConstraint.mjCNSTR_FRICTION_DOF) & (data.efc_id == dof)
        return float(data.efc_force[is_own].sum()) + self.motor_effort(joint)

    def hindrance(self, joint: str, way: float) -> Hindrance | None:
        """The contact that most keeps the joint from moving that way."""
        model, data = self._model, self._data
        dof, found = model.joint(joint).dofadr[0], []
        wrench, rates = np.zeros(6), np.zeros((2, 3, model.nv))
        for index, contact in enumerate(data.contact):
            mujoco.mj_contactForce(model, data, index, wrench)
            for rate, geom in zip(rates, contact.geom, strict=True):
                mujoco.mj_jac(model, data, rate, None, contact.pos, model.geom_bodyid[geom])
            force_n = wrench[:3] @ contact.frame.reshape(3, 3)
            effort = -way * float(force_n @ (rates[1, :, dof] - rates[0, :, dof]))
            carried_first = np.argsort(-np.linalg.norm(rates[:, :, dof], axis=1))
            names = [self._collider(geom) for geom in contact.geom[carried_first]]
            found.append(Hindrance(names[0], names[1], contact.pos.copy(), effort))
        total = sum(each.effort for each in found)
        if total <= _LEAST_HINDRANCE * abs(self.motor_effort(joint)):
            return None
        return replace(max(found, key=lambda each: each.effort), effort=total)
