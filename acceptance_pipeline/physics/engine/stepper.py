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
from acceptance_pipeline.physics.engine.breaches import Breach, BreachWatch
from acceptance_pipeline.physics.engine.model import WHOLE_STATE, CompiledModel
from acceptance_pipeline.physics.engine.ratings import RatingWatch
from acceptance_pipeline.scene.geometry import Array

_NUMBERS_IN_A_BATCH = 200_000
_DEGREES_OF_FREEDOM_STEPS = 6_000
_MOMENTS = 100


@dataclass(frozen=True, eq=False)
class Trace:
    """A row for the start and for each step. A pose is x, y, z in metres and then w, x, y, z.

    `states` holds MuJoCo's whole state at some evenly spaced rows. A run that `is_speeding` has
    passed a velocity limit, and was stopped there.
    """

    timestep_s: float
    times_s: Array
    poses: Mapping[str, Array]
    joint_positions: Mapping[str, Array]
    touched: frozenset[str]
    breach: Breach | None
    states: Mapping[int, Array]
    is_speeding: bool


def run_model(model: CompiledModel, deadline: float) -> Trace:
    """`deadline` is on the clock of `time.monotonic`."""
    plan, compiled = model.plan, model.compiled
    rows = plan.steps + 1
    bodies, joints = sorted(plan.watch.bodies), sorted(plan.watch.joints)
    kept = np.empty((rows, 7 * len(bodies) + len(joints)))
    touches = np.zeros(len(model.sensed_colliders), dtype=bool)
    moments = np.arange(_MOMENTS + 1) * plan.steps // _MOMENTS
    kept_states: dict[int, Array] = {}
    stepper = _Stepper(model)
    breaches, ratings = BreachWatch(plan, compiled), RatingWatch(plan, compiled)
    for first in range(0, rows, stepper.batch):
        # Sensors are read before a step moves anything, so row k is the state after k steps.
        sensed, states = stepper.advance(first, min(stepper.batch, rows - first))
        kept[first : first + len(sensed)] = sensed[:, : kept.shape[1]]
        touches |= sensed[:, kept.shape[1] : kept.shape[1] + len(touches)].any(axis=0)
        due = moments[(moments >= first) & (moments < first + len(sensed))]
        kept_states.update(zip(due.tolist(), states[due - first], strict=True))
        breaches.look(sensed, states)
        ratings.look(sensed, states)
        if time.monotonic() > deadline:
            allowed = quantity(plan.settings.timeout_s or 0, "s")
            raise ToolError(
                "timeout", f"The simulation took longer than its timeout_s of {allowed}."
            )
        if ratings.is_speeding:
            break
    found = filter(None, (breaches.found, ratings.found))
    return Trace(
        compiled.opt.timestep,
        np.arange(rows, dtype=np.float64) * plan.timestep_s,
        {body: kept[:, 7 * index : 7 * index + 7] for index, body in enumerate(bodies)},
        {joint: kept[:, 7 * len(bodies) + index] for index, joint in enumerate(joints)},
        frozenset(path for path, hit in zip(model.sensed_colliders, touches, strict=True) if hit),
        min(found, key=lambda breach: breach.at_s, default=None),
        kept_states,
        ratings.is_speeding,
    )


class _Stepper:
    def __init__(self, model: CompiledModel) -> None:
        compiled = model.compiled
        self._model = model
        self._data = mujoco.MjData(compiled)
        mujoco.mj_setState(compiled, self._data, model.start, WHOLE_STATE)
        self._rollout = Rollout(nthread=0)
        inputs = mujoco.mj_stateSize(compiled, model.input_kinds)
        width = model.start.size + compiled.nsensordata + inputs
        steps = min(_NUMBERS_IN_A_BATCH // width, _DEGREES_OF_FREEDOM_STEPS // max(compiled.nv, 1))
        self.batch = max(steps, 10)

    def advance(self, first: int, count: int) -> tuple[Array, Array]:
        """The sensors' readings at each of the next steps; and the states at these, and after."""
        model, compiled, data = self._model, self._model.compiled, self._data
        for playback in model.playbacks:
            data.qpos[playback.qpos] = playback.positions[first]
            data.qvel[playback.dofs] = playback.velocities[first]
        states = np.empty((count + 1, model.start.size))
        mujoco.mj_getState(compiled, data, states[0], WHOLE_STATE)
        sensed = np.empty((count, compiled.nsensordata))
        try:
            self._rollout.rollout(
                [compiled],
                [data],
                states[:1],
                model.inputs(first, count)[None],
                control_spec=model.input_kinds,
                skip_checks=True,
                nstep=count,
                initial_warmstart=data.qacc_warmstart[None].copy(),
                state=states[None, 1:],
                sensordata=sensed[None],
            )
        except mujoco.FatalError as error:
            raise _invalid_run(model, data, " ".join(str(error).split())) from error
        self._require_sound(states, first + count)
        for playback in model.playbacks:
            playback.require_on_course(data.qpos, first + count)
        return sensed, states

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
