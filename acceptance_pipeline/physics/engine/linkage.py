"""Bodies and joints in an `MjSpec`."""

import math
from collections import Counter
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.engine.rig import PhysicsRig
from acceptance_pipeline.physics.world.attributes import Softness, Span
from acceptance_pipeline.physics.world.bodies import Body
from acceptance_pipeline.physics.world.drives import Passive
from acceptance_pipeline.physics.world.groups import Node
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose

# Enough to shrug off what it carries. Far more would drown light bodies in rounding.
_KINEMATIC_INERTIA_RATIO = 1e5
_CONE_ARM_M = 0.1
_TRACE_KG, _TRACE_KG_M2 = 1e-4, 1e-7
# MuJoCo refuses a moving body with a tenth of this.
_POINT_KG_M2 = 1e-14
_NO_LIMIT = 1e9
_JOINT_TYPES = {
    "revolute": mujoco.mjtJoint.mjJNT_HINGE,
    "prismatic": mujoco.mjtJoint.mjJNT_SLIDE,
    "spherical": mujoco.mjtJoint.mjJNT_BALL,
}


class Linkage:
    """Adds the rig's bodies and joints. A body and a joint are named by their prim paths.

    A loop is closed by a twin of one of its bodies, which hangs on the closing joint, shares that
    body's mass and is welded to it. The joint so keeps its position, limits and drive.
    """

    def __init__(self, spec: Any, plan: RunPlan) -> None:
        self.twins: dict[str, str] = {}
        self._spec, self._plan, self._rig = spec, plan, plan.rig
        self._elements: dict[Node, Any] = {None: spec.worldbody}
        rig = plan.rig
        twinned = [(joint, self._twinned_end(joint)) for joint in rig.mechanism.loops]
        self._copies = Counter(body for _, body in twinned)
        self._heavy = {
            rig.mechanism.rigid.find(path)
            for path, body in rig.world.bodies.items()
            if not body.mass.is_massless
        }
        for link in rig.mechanism.links.values():
            body = rig.world.bodies[link.body]
            self._elements[link.body] = element = self._add_body(link.body, body, link.parent)
            if link.joint is None:
                self._set_free(element, body)
            else:
                self._add_freedoms(element, link.joint, link.body)
        for joint, end in twinned:
            self._close_loop(joint, end)
        for joint in rig.mechanism.tethers:
            if joint.is_limited and joint.path in rig.mechanism.movable:
                self._add_cord(joint, 0.0, joint.limits)
        for held in rig.apparatus.released_s:
            self._add_weld(held, "world", held, plan.hard)

    def element(self, body: Node) -> Any:
        return self._elements[body]

    def pose(self, body: Node) -> Pose:
        return Pose() if body is None else self._rig.world.bodies[body].pose

    def _twinned_end(self, joint: Joint) -> str | None:
        """None for a plain ball joint, which MuJoCo's point constraint closes by itself."""
        if (
            joint.kind == "spherical"
            and not (joint.is_limited or joint.stack)
            and joint.passive == Passive()
        ):
            return None
        ends = [end for end in (joint.body1, joint.body0) if end]
        moving = [end for end in ends if not self._rig.mechanism.is_anchored(end)]
        return max(moving, key=lambda end: self._rig.world.bodies[end].mass.kg)

    def _add_body(self, name: str, body: Body, parent: Node) -> Any:
        local = self.pose(parent).inverse() @ body.pose
        element = self._elements[parent].add_body(
            name=name, pos=local.position_m, quat=local.quaternion(), explicitinertial=True
        )
        share = 1 / (1 + self._copies[body.path])
        rotation = body.pose.rotation
        moments, axes = np.linalg.eigh(rotation.T @ body.mass.inertia_kg_m2 @ rotation * share)
        moments = np.maximum(moments, _POINT_KG_M2 if body.mass.is_a_point else 0)
        # Rounding can leave the moments of a thin plate just short of a solid's.
        moments[2] = min(moments[2], (moments[0] + moments[1]) * (1 - 1e-12))
        element.mass = body.mass.kg * share
        element.ipos = body.pose.inverse().apply(body.mass.centre_m)
        element.iquat = Pose(rotation=axes * np.linalg.det(axes)).quaternion()
        element.inertia = moments
        mechanism = self._rig.mechanism
        if not (mechanism.is_anchored(body.path) or mechanism.rigid.find(body.path) in self._heavy):
            element.mass, element.inertia = _TRACE_KG, [_TRACE_KG_M2] * 3
        if not self._rig.orders.servo:  # Which asks whether the motors can bear the weight.
            element.gravcomp = body.dynamics.buoyancy
        return element

    def _set_free(self, element: Any, body: Body) -> None:
        if not body.is_kinematic:
            element.add_joint(name=body.path, type=mujoco.mjtJoint.mjJNT_FREE, align=0)
        elif body.is_played:
            # A mocap body has no velocity, so it would slide out from under what it carries.
            armature = overwhelming_inertia(self._rig, body.pose.position_m)
            element.add_joint(name=body.path, type=mujoco.mjtJoint.mjJNT_FREE, armature=armature)
            element.mass, element.inertia, element.ipos = 1e-6, [1e-6] * 3, [0, 0, 0]

    def _add_freedoms(self, element: Any, joint: Joint, child: str) -> None:
        freedoms = self._rig.mechanism.freedoms(joint)
        for freedom in freedoms if child == joint.body1 else reversed(freedoms):
            self._add_joint(element, freedom, child)

    def _add_joint(self, element: Any, joint: Joint, child: str) -> None:
        is_reversed = child != joint.body1
        to_child = self.pose(child).inverse()
        converted, hard = joint.mujoco, self._plan.hard
        friction = converted.friction if converted else hard
        added = element.add_joint(
            name=joint.path,
            type=_JOINT_TYPES[joint.kind],
            pos=to_child.apply(joint.frames[0 if is_reversed else 1].position_m),
            armature=joint.passive.armature,
            frictionloss=joint.passive.friction,
            solref_friction=friction.solref,
            solimp_friction=friction.solimp,
        )
        added.damping[0] = joint.passive.damping
        added.stiffness[0] = joint.passive.spring_stiffness
        if converted:
            added.margin, added.springdamper = converted.margin, converted.spring_damper
            added.actgravcomp = converted.compensates_by_motor
        if joint.has_one_axis:
            added.axis = to_child.rotation @ (-joint.axis if is_reversed else joint.axis)
            added.ref, added.springref = joint.start, joint.passive.spring_rest
            if joint.ratings.effort_range:
                added.actfrcrange = joint.ratings.effort_range
        if not joint.is_limited:
            return
        if joint.kind == "spherical" and not converted:
            # MuJoCo's own limit of a ball would count twist too.
            self._add_cord(
                joint, _CONE_ARM_M, (-1, 2 * _CONE_ARM_M * math.sin(joint.limits[1] / 2))
            )
            return
        limit = converted.limit if converted else hard
        added.range = _finite(joint.limits) if joint.has_one_axis else (0, joint.limits[1])
        added.limited = mujoco.mjtLimited.mjLIMITED_TRUE
        added.solref_limit, added.solimp_limit = limit.solref, limit.solimp

    def _add_cord(self, joint: Joint, arm_m: float, lengths_m: Span) -> None:
        """Between the two frames, or between points that far along their axes."""
        cord = self._spec.add_tendon(
            name=joint.path,
            limited=mujoco.mjtLimited.mjLIMITED_TRUE,
            range=_finite(lengths_m),
            solref_limit=self._plan.hard.solref,
            solimp_limit=self._plan.hard.solimp,
        )
        for index, body in enumerate((joint.body0, joint.body1)):
            tip_m = (self.pose(body).inverse() @ joint.frames[index]).apply(np.eye(3)[2] * arm_m)
            self._elements[body].add_site(name=f"{joint.path}#{index}", pos=tip_m)
            cord.wrap_site(f"{joint.path}#{index}")

    def _close_loop(self, joint: Joint, end: str | None) -> None:
        softness = joint.closure or self._plan.hard
        if end is None:
            first = joint.body0
            equality = self._add_weld(
                joint.path, first or "world", joint.body1 or "world", softness
            )
            equality.type = mujoco.mjtEq.mjEQ_CONNECT
        else:
            first, twin = end, f"{joint.path}#twin"
            parent = joint.body0 if end == joint.body1 else joint.body1
            self._add_freedoms(
                self._add_body(twin, self._rig.world.bodies[end], parent), joint, end
            )
            self.twins[twin] = end
            equality = self._add_weld(joint.path, twin, end, softness)
        equality.data[:3] = self.pose(first).inverse().apply(joint.frames[0].position_m)

    def _add_weld(self, name: str, first: str, second: str, softness: Softness) -> Any:
        equality = self._spec.add_equality(
            name=name,
            type=mujoco.mjtEq.mjEQ_WELD,
            objtype=mujoco.mjtObj.mjOBJ_BODY,
            name1=first,
            name2=second,
            solref=softness.solref,
            solimp=softness.solimp,
        )
        # A zero quaternion has MuJoCo weld the two as they lie.
        equality.data[:11] = (0,) * 10 + (1,)
        return equality


def overwhelming_inertia(rig: PhysicsRig, about_m: Array) -> float:
    masses = [body.mass for body in rig.world.bodies.values() if not body.is_kinematic]
    load = sum(mass.kg + np.trace(mass.inertia_about(about_m)) for mass in masses)
    return _KINEMATIC_INERTIA_RATIO * max(float(load), 1e-3)


def _finite(limits: Span) -> Span:
    low, high = np.clip(limits, -_NO_LIMIT, _NO_LIMIT)
    return low, max(high, low + 1e-9)


def weigh_cords(model: Any, rig: PhysicsRig) -> None:
    """MuJoCo sizes a limit's softness at the start pose, where a cord may have no direction."""
    for joint in rig.moving_joints:
        if joint.kind == "spherical" and joint.is_limited and not joint.mujoco:
            inverse_inertia = model.dof_invweight0[model.joint(joint.path).dofadr[0]]
            model.tendon_invweight0[model.tendon(joint.path).id] = _CONE_ARM_M**2 * inverse_inertia
        elif joint.kind == "distance" and joint.is_limited:
            ends = [model.body(end or "world").id for end in (joint.body0, joint.body1)]
            model.tendon_invweight0[model.tendon(joint.path).id] = model.body_invweight0[
                ends, 0
            ].sum()
