"""Notices a run in which a soft contact or limit gave way, as no rigid one would."""

import math
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.engine.tunnelling import Passage, PassageFinder
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.scene.geometry import Array

_PEAKS_IN_A_BATCH = 8
# An impact takes a joint past its limit too, but only for a moment.
_LONGEST_IMPACT_S = 0.02
_MOST_PAST_LIMIT = {"revolute": math.radians(5), "prismatic": 0.01}
_NEAREST_CONTACT = (1 << mujoco.mjtConDataField.mjCONDATA_DIST.value, 1, 1)
_LEAST_REFINEMENT = 4


@dataclass(frozen=True)
class Breach:
    """The moment from which a run cannot be trusted. `clause` says what happened.

    `refinement` is how many times shorter the steps should be, or 0 if that would not help.
    """

    code: str
    subject: str
    clause: str
    fix: str
    at_s: float
    refinement: float = 0
    other: str | None = None


def add_breach_sensors(spec: Any, plan: RunPlan) -> None:
    """The last sensors: the deepest contact, and how far each joint is past its limit."""
    spec.add_sensor(type=mujoco.mjtSensor.mjSENS_CONTACT, intprm=_NEAREST_CONTACT)
    for joint in _limited_joints(plan):
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_JOINTLIMITPOS,
            objtype=mujoco.mjtObj.mjOBJ_JOINT,
            objname=joint.path,
        )


def _limited_joints(plan: RunPlan) -> list[Joint]:
    """Those whose limits are meant to be hard: a MuJoCo model says how far its own give."""
    return [
        joint
        for joint in plan.rig.moving_joints
        if joint.has_one_axis and joint.is_limited and not joint.mujoco
        if not joint.beyond(plan.rig.start.of(joint))
    ]


class BreachWatch:
    """`found` is the first breach."""

    def __init__(self, plan: RunPlan, compiled: Any) -> None:
        self.found: Breach | None = None
        self._timestep_s, self._joints = plan.timestep_s, _limited_joints(plan)
        self._passages = PassageFinder(compiled)
        self._most_past = [_MOST_PAST_LIMIT[joint.kind] for joint in self._joints]
        self._past_s = np.zeros(len(self._joints))

    def look(self, sensed: Array, states: Array) -> None:
        """A row is sensed before its step, so `states` has a row for each, and one more."""
        if self.found:
            return
        depths = -sensed[:, -1 - len(self._joints) :]
        passage = self._passage(depths[:, 0], states) if self._passages.is_possible else None
        self.found = _of_passage(passage) if passage else self._of_limits(depths[:, 1:], states)

    def _passage(self, depths_m: Array, states: Array) -> Passage | None:
        passages = self._passages
        found = [passages.between_steps(states)]
        if depths_m.max() > passages.harmless_depth_m:
            padded_m = np.pad(depths_m, 1)
            is_peak = depths_m >= np.maximum(padded_m[:-2], padded_m[2:])
            rows = np.flatnonzero(is_peak & (depths_m > passages.harmless_depth_m))
            deepest = rows[np.argsort(-depths_m[rows], kind="stable")[:_PEAKS_IN_A_BATCH]]
            found += [passages.at_step(states, row) for row in {0, *deepest.tolist()}]
        return min(filter(None, found), key=lambda passage: passage.at_s, default=None)

    def _of_limits(self, depths: Array, states: Array) -> Breach | None:
        is_past = depths > self._most_past
        self._past_s += is_past.sum(axis=0) * self._timestep_s
        for index in np.flatnonzero(self._past_s > _LONGEST_IMPACT_S):
            joint = self._joints[index]
            distance = quantity(depths[:, index].max() * joint.per_si, joint.unit, 3)
            return Breach(
                "constraint_breached",
                joint.prim,
                f"{joint.path} is forced {distance} past its limit",
                "Limit the maxForce of its drive.",
                float(states[is_past[:, index].argmax(), 0]),
                _LEAST_REFINEMENT,
            )
        return None


def _of_passage(passage: Passage) -> Breach:
    first, second = passage.colliders
    if passage.at_s == 0:
        clause = f"{first} and {second} start deep inside each other"
        return Breach("constraint_breached", first, clause, "Part them.", 0, other=second)
    return Breach(
        "constraint_breached",
        first,
        f"{first} and {second} pass into each other at {quantity(passage.at_s, 's', 3)}",
        "Limit the maxForce of what presses them together, or shorten the contract's timesteps_s "
        "and stiffen its solver.solref.",
        passage.at_s,
        max(passage.refinement, _LEAST_REFINEMENT),
        second,
    )
