"""Steps a model and records what is watched.

`mujoco.rollout` steps without Python's lock, so runs can share a process's threads. It is called
for a batch of steps at a time, which bounds its memory and lets a timeout be noticed.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from mujoco.rollout import Rollout

from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.physics.engine.breaches import BreachWatch
from acceptance_pipeline.physics.engine.model import CompiledModel
from acceptance_pipeline.scene.geometry import Array

_NUMBERS_IN_A_BATCH = 200_000
_DEGREES_OF_FREEDOM_STEPS = 6_000
_STATE = mujoco.mjtState


@dataclass(frozen=True, eq=False)
class Trace:
    """A row for the start and for each step. A pose is x, y, z in metres and then w, x, y, z."""

    timestep_s: float
    times_s: Array
    poses: Mapping[str, Array]
    joint_positions: Mapping[str, Array]
    touched: frozenset[str]
    breach: str | None


def run_model(model: CompiledModel, deadline: float) -> Trace:
    """`deadline` is on the clock of `time.monotonic`."""
    plan, compiled = model.plan, model.compiled
    rows = plan.steps + 1
    bodies, joints = sorted(plan.watch.bodies), sorted(plan.watch.joints)
    kept = np.empty((rows, 7 * len(bodies) + len(joints)))
    touches = np.zeros(len(model.sensed_colliders), dtype=bool)
    stepper = _Stepper(model)
    for first in range(0, rows, stepper.batch):
        # Sensors are read before a step moves anything, so row k is the state after k steps.
        sensed = stepper.advance(first, min(stepper.batch, rows - first))
        kept[first : first + len(sensed)] = sensed[:, : kept.shape[1]]
        touches |= sensed[:, kept.shape[1] : kept.shape[1] + len(touches)].any(axis=0)
        if time.monotonic() > deadline:
            allowed = quantity(plan.settings.timeout_s or 0, "s")
            raise ToolError(
                "timeout", f"The simulation took longer than its timeout_s of {allowed}."
            )
    return Trace(
        compiled.opt.timestep,
        np.arange(rows, dtype=np.float64) * plan.timestep_s,
        {body: kept[:, 7 * index : 7 * index + 7] for index, body in enumerate(bodies)},
        {joint: kept[:, 7 * len(bodies) + index] for index, joint in enumerate(joints)},
        frozenset(path for path, hit in zip(model.sensed_colliders, touches, strict=True) if hit),
        stepper.breaches.found,
    )


class _Stepper:
    def __init__(self, model: CompiledModel) -> None:
        compiled = model.compiled
        self._model = model
        self.breaches = BreachWatch(model.plan, compiled)
        self._data = mujoco.MjData(compiled)
        self._data.qvel = model.start_velocity
        self._rollout = Rollout(nthread=0)
        self._inputs = _STATE.mjSTATE_CTRL.value
        if model.playbacks:
            self._inputs |= _STATE.mjSTATE_QFRC_APPLIED.value
        if model.loads.any():
            self._inputs |= _STATE.mjSTATE_XFRC_APPLIED.value
        self._state = np.empty((1, mujoco.mj_stateSize(compiled, _STATE.mjSTATE_FULLPHYSICS)))
        width = (
            self._state.size + compiled.nsensordata + mujoco.mj_stateSize(compiled, self._inputs)
        )
        steps = min(_NUMBERS_IN_A_BATCH // width, _DEGREES_OF_FREEDOM_STEPS // max(compiled.nv, 1))
        self.batch = max(steps, 10)

    def advance(self, first: int, count: int) -> Array:
        """The sensors' readings at each of the next steps."""
        compiled, data = self._model.compiled, self._data
        for playback in self._model.playbacks:
            data.qpos[playback.qpos] = playback.positions[first]
            data.qvel[playback.dofs] = playback.velocities[first]
        mujoco.mj_getState(compiled, data, self._state[0], _STATE.mjSTATE_FULLPHYSICS)
        states = np.empty((1, count, self._state.size))
        sensed = np.empty((1, count, compiled.nsensordata))
        try:
            self._rollout.rollout(
                [compiled],
                [data],
                self._state,
                self._inputs_for(first, count)[None],
                control_spec=self._inputs,
                skip_checks=True,
                nstep=count,
                initial_warmstart=data.qacc_warmstart[None].copy(),
                state=states,
                sensordata=sensed,
            )
        except mujoco.FatalError as error:
            raise _invalid_run(self._model, data, " ".join(str(error).split())) from error
        self._require_sound(states[0], first + count)
        for playback in self._model.playbacks:
            playback.require_on_course(data.qpos, first + count)
        readings: Array = sensed[0]
        self.breaches.look(readings, self._state[0], states[0])
        return readings

    def _inputs_for(self, first: int, count: int) -> Array:
        model = self._model
        times_s = np.arange(first, first + count, dtype=np.float64) * model.plan.timestep_s
        controls = [control(times_s) for control in model.controls]
        columns = [np.reshape(controls, (len(controls), count)).T]
        if model.playbacks:
            columns.append(np.zeros((count, model.compiled.nv)))
            for playback in model.playbacks:
                columns[-1][:, playback.dofs] = playback.forces(first, count)
        if model.loads.any():
            columns.append(np.broadcast_to(model.loads.ravel(), (count, model.loads.size)))
        return np.ascontiguousarray(np.hstack(columns))

    def _require_sound(self, states: Array, steps_done: int) -> None:
        """After a warning, `rollout` stops and pads its output with a finite state."""
        data, timestep_s = self._data, self._model.plan.timestep_s
        for kind in np.flatnonzero(data.warning.number):
            text = mujoco.mju_warningText(int(kind), int(data.warning.lastinfo[kind]))
            raise _invalid_run(self._model, data, text)
        is_on_time = abs(states[-1, 0] - steps_done * timestep_s) < timestep_s / 2
        if not (is_on_time and np.isfinite(states).all()):
            raise _invalid_run(self._model, data, "The state is no longer finite.")


def _invalid_run(model: CompiledModel, data: Any, cause: str) -> ToolError:
    timestep = f"{number(model.plan.timestep_s * 1000)} ms"
    reason = f"The run at {timestep} is invalid by {quantity(data.time, 's')}. MuJoCo says: {cause}"
    return ToolError("simulation_diverged", reason)
