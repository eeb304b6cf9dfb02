"""Finds two solids that go through each other: at a step, or unseen between two steps."""

import math
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.scene.geometry import Array, Indices

# Shares of the half thicknesses of two solids together. At a depth of 1 their middles are level,
# and the contact pushes out through the far side.
_THROUGH_DEPTH = 0.7
# Solids that cross so much of each other in one step are not stopped as they should be.
_MISSED_DEPTH = 0.25
# Even a graze deflects a fast solid, so far less counts if no step has the two in contact.
_GRAZING_DEPTH = 0.02
_SAFE_TRAVEL = 0.5
_WELL_RESOLVED_TRAVEL = 0.1
_MOST_LOOKS_IN_A_STEP = 2000


@dataclass(frozen=True)
class Passage:
    """`refinement` is how many times shorter the steps must be for the two to meet properly."""

    colliders: tuple[str, str]
    at_s: float
    refinement: float


class PassageFinder:
    """A state is MuJoCo's: the time, then the positions, then the velocities."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._data: Any = None
        # A plane has no bounding sphere, and no far side.
        is_solid = model.geom_rbound > 0
        self._halves_m = np.where(
            is_solid, model.geom_aabb[:, 3:].min(axis=1, initial=np.inf), np.inf
        )
        self._welds = model.body_weldid[model.geom_bodyid]
        self.is_possible = len(set(self._welds[is_solid])) > 1
        self.harmless_depth_m = _THROUGH_DEPTH * float(np.sort(self._halves_m)[:2].sum())
        if self.is_possible:
            self._levers_m = _levers_m(model)
            self._thinnest_m = np.full(model.nbody, np.inf)
            np.minimum.at(self._thinnest_m, model.geom_bodyid, self._halves_m)
            is_round = model.geom_type == mujoco.mjtGeom.mjGEOM_SPHERE
            self._turning_radii_m = np.where(is_round, 0, model.geom_rbound)

    def at_step(self, states: Array, row: int) -> Passage | None:
        model = self._model
        pairs, _, is_through = self._contacts(states[row, 1 : 1 + model.nq])
        for pair in pairs[is_through]:
            travel_m = self._travels_m(states)[:, model.geom_bodyid[pair]].sum(axis=1).max()
            return self._passage(pair, states[row, 0], travel_m)
        return None

    def between_steps(self, states: Array) -> Passage | None:
        is_quick = self._travels_m(states[1:]) > _SAFE_TRAVEL * self._thinnest_m
        for row in np.flatnonzero(is_quick.any(axis=1)):
            if passage := self._within_step(states[row], states[row + 1]):
                return passage
        return None

    def _travels_m(self, states: Array) -> Array:
        """No point of a body goes further in a step."""
        model = self._model
        speeds = np.abs(states[:, 1 + model.nq : 1 + model.nq + model.nv])
        travels_m: Array = speeds @ self._levers_m * model.opt.timestep
        return travels_m

    def _within_step(self, before: Array, after: Array) -> Passage | None:
        model = self._model
        first, last = before[1 : 1 + model.nq], after[1 : 1 + model.nq]
        pairs, travels_m = self._quick_neighbours(first, last)
        if not len(pairs):
            return None
        shares = travels_m / self._halves_m[pairs].sum(axis=1)
        looks = math.ceil(2 * shares.max() / _SAFE_TRAVEL)
        if looks > _MOST_LOOKS_IN_A_STEP:
            return self._passage(pairs[shares.argmax()], after[0], travels_m[shares.argmax()])
        travel_of = {
            frozenset(pair): at for pair, at in zip(pairs.tolist(), travels_m, strict=True)
        }
        change = np.zeros(model.nv)
        mujoco.mj_differentiatePos(model, change, 1, first, last)
        met = {frozenset(pair) for at in (first, last) for pair in self._contacts(at)[0].tolist()}
        for look in range(1, looks + 1):
            between = first.copy()
            mujoco.mj_integratePos(model, between, change, look / looks)
            touching, depths_m, _ = self._contacts(between)
            depths = depths_m / self._halves_m[touching].sum(axis=1)
            for pair, depth in zip(touching, depths, strict=True):
                key = frozenset(pair.tolist())
                if key in travel_of and depth > (_MISSED_DEPTH if key in met else _GRAZING_DEPTH):
                    return self._passage(pair, after[0], travel_of[key])
        return None

    def _quick_neighbours(self, first: Array, last: Array) -> tuple[Indices, Array]:
        """The pairs of geoms that come near, and move far for their thickness; and how far."""
        model, data = self._model, self._placed(last)
        moves_m, turns = data.geom_xpos.copy(), data.geom_xmat.copy()
        self._placed(first)
        moves_m -= data.geom_xpos
        sweeps_m = self._turning_radii_m * np.linalg.norm(turns - data.geom_xmat, axis=1) / 2**0.5
        is_quick = np.linalg.norm(moves_m, axis=1) + sweeps_m > _SAFE_TRAVEL * self._halves_m
        one, other = np.nonzero(self._welds[is_quick, None] != self._welds)
        one = np.flatnonzero(is_quick)[one]
        travels_m = np.linalg.norm(moves_m[one] - moves_m[other], axis=1)
        travels_m += sweeps_m[one] + sweeps_m[other]
        kept = travels_m > _SAFE_TRAVEL * (self._halves_m[one] + self._halves_m[other])
        for ball, box in ((one, other), (other, one)):
            apart_m = data.geom_xpos[ball] - data.geom_xpos[box]
            local_m = np.einsum("ni,nij->nj", apart_m, data.geom_xmat[box].reshape(-1, 3, 3))
            outside_m = np.abs(local_m - model.geom_aabb[box, :3]) - model.geom_aabb[box, 3:]
            gaps_m = np.linalg.norm(outside_m.clip(0), axis=1) - model.geom_rbound[ball]
            kept &= gaps_m < travels_m
        return np.column_stack([one, other])[kept], travels_m[kept]

    def _placed(self, positions: Array) -> Any:
        data = self._data = self._data or mujoco.MjData(self._model)
        data.qpos = positions
        mujoco.mj_kinematics(self._model, data)
        return data

    def _contacts(self, positions: Array) -> tuple[Indices, Array, Any]:
        """Each contact's geoms and depth, and whether they are most of the way through."""
        model, data = self._model, self._placed(positions)
        mujoco.mj_collision(model, data)
        geoms, normals = data.contact.geom.copy(), data.contact.frame[:, :3]
        along = np.einsum("cgij,ci->cgj", data.geom_xmat[geoms].reshape(-1, 2, 3, 3), normals)
        reaches_m = (np.abs(along) * model.geom_aabb[geoms, 3:]).sum(axis=2)
        radii_m = model.geom_rbound[geoms]
        reaches_m = np.where(radii_m > 0, np.minimum(reaches_m, radii_m), np.inf)
        depths_m = -data.contact.dist
        return geoms, depths_m, depths_m > _THROUGH_DEPTH * reaches_m.sum(axis=1)

    def _passage(self, pair: Indices, at_s: float, travel_m: float) -> Passage:
        first, second = (self._model.geom(geom).name.partition("#")[0] for geom in pair)
        refinement = travel_m / (_WELL_RESOLVED_TRAVEL * self._halves_m[pair].sum())
        return Passage((first, second), float(at_s), float(refinement))


def _levers_m(model: Any) -> Array:
    """By freedom and body: the most that a point of the body moves per unit of the freedom."""
    reaches_m = np.zeros(model.nbody)
    sizes_m = np.linalg.norm(model.geom_pos, axis=1) + model.geom_rbound
    np.maximum.at(reaches_m, model.geom_bodyid, sizes_m)
    levers_m = np.zeros((model.nv, model.nbody))
    kinds = mujoco.mjtJoint
    for body in np.flatnonzero(reaches_m):
        carrier, reach_m = body, reaches_m[body]
        while carrier:
            first = model.body_jntadr[carrier]
            for joint in reversed(range(first, first + model.body_jntnum[carrier])):
                dof, kind = model.jnt_dofadr[joint], model.jnt_type[joint]
                arm_m = float(np.linalg.norm(model.jnt_pos[joint]))
                if kind == kinds.mjJNT_SLIDE:
                    levers_m[dof, body] = 1
                    reach_m += min(np.ptp(model.jnt_range[joint]) or 1, 10)
                elif kind == kinds.mjJNT_FREE:
                    levers_m[dof : dof + 6, body] = (1, 1, 1, *[reach_m] * 3)
                else:
                    levers_m[dof : dof + (3 if kind == kinds.mjJNT_BALL else 1), body] = (
                        reach_m + arm_m
                    )
                    reach_m += 2 * arm_m
            reach_m += np.linalg.norm(model.body_pos[carrier])
            carrier = model.body_parentid[carrier]
    return levers_m
