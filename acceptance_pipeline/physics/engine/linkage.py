"""Bodies and joints in an `MjSpec`."""

import math
from collections import Counter
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.physics.engine.rig import PhysicsRig
from acceptance_pipeline.physics.world.bodies import Body
from acceptance_pipeline.physics.world.drives import Passive
from acceptance_pipeline.physics.world.groups import Node
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.scene.pose import Pose

# UsdPhysics' limits and joints are hard. At MuJoCo's defaults a drive pushes far through them.
HARD_SOLREF = (0.002, 1.0)
HARD_SOLIMP = (0.999, 0.9999, 0.001, 0.5, 2.0)
# Enough to shrug off what it carries. Far more would drown light bodies in rounding.
_KINEMATIC_INERTIA_RATIO = 1e5
_CONE_ARM_M = 0.1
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

    def __init__(self, spec: Any, rig: PhysicsRig) -> None:
        self.twins: dict[str, str] = {}
        self._spec, self._rig = spec, rig
        self._elements: dict[Node, Any] = {None: spec.worldbody}
        twinned = [(joint, self._twinned_end(joint)) for joint in rig.mechanism.loops]
        self._copies = Counter(body for _, body in twinned)
        for link in rig.mechanism.links.values():
            body = rig.world.bodies[link.body]
            self._elements[link.body] = element = self._add_body(link.body, body, link.parent)
            if link.joint is None:
                self._set_free(element, body)
            elif not link.joint.is_rigid:
                self._add_joint(element, link.joint, link.body)
        for joint, end in twinned:
            self._close_loop(joint, end)

    def element(self, body: Node) -> Any:
        return self._elements[body]

    def pose(self, body: Node) -> Pose:
        return Pose() if body is None else self._rig.world.bodies[body].pose

    def _twinned_end(self, joint: Joint) -> str | None:
        """None for a plain ball joint, which MuJoCo's point constraint closes by itself."""
        if joint.kind == "spherical" and not joint.is_limited and joint.passive == Passive():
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
        moments = np.maximum(moments, 0)
        # Rounding can leave the moments of a thin plate just short of a solid's.
        moments[2] = min(moments[2], (moments[0] + moments[1]) * (1 - 1e-12))
        element.mass = body.mass.kg * share
        element.ipos = body.pose.inverse().apply(body.mass.centre_m)
        element.iquat = Pose(rotation=axes * np.linalg.det(axes)).quaternion()
        element.inertia = moments
        return element

    def _set_free(self, element: Any, body: Body) -> None:
        if not body.is_kinematic:
            element.add_joint(name=body.path, type=mujoco.mjtJoint.mjJNT_FREE, align=0)
        elif body.is_played:
            # A mocap body has no velocity, so it would slide out from under what it carries.
            bodies = self._rig.world.bodies.values()
            masses = [other.mass for other in bodies if not other.is_kinematic]
            load = sum(
                mass.kg + np.trace(mass.inertia_about(body.pose.position_m)) for mass in masses
            )
            armature = _KINEMATIC_INERTIA_RATIO * max(load, 1e-3)
            element.add_joint(name=body.path, type=mujoco.mjtJoint.mjJNT_FREE, armature=armature)
            element.mass, element.inertia, element.ipos = 1e-6, [1e-6] * 3, [0, 0, 0]

    def _add_joint(self, element: Any, joint: Joint, child: str) -> None:
        is_reversed = child != joint.body1
        to_child = self.pose(child).inverse()
        added = element.add_joint(
            name=joint.path,
            type=_JOINT_TYPES[joint.kind],
            pos=to_child.apply(joint.frames[0 if is_reversed else 1].position_m),
            armature=joint.passive.armature,
            frictionloss=joint.passive.friction,
            solref_friction=HARD_SOLREF,
            solimp_friction=HARD_SOLIMP,
        )
        added.damping[0] = joint.passive.damping
        if joint.kind == "spherical":
            if joint.is_limited:
                self._add_cone(joint)
            return
        added.axis = to_child.rotation @ (-joint.axis if is_reversed else joint.axis)
        added.ref = joint.start
        added.stiffness[0] = joint.passive.spring_stiffness
        added.springref = joint.passive.spring_rest
        if joint.is_limited:
            low, high = np.clip(joint.limits, -_NO_LIMIT, _NO_LIMIT)
            added.range = (low, max(high, low + 1e-9))
            added.limited = mujoco.mjtLimited.mjLIMITED_TRUE
            added.solref_limit, added.solimp_limit = HARD_SOLREF, HARD_SOLIMP

    def _add_cone(self, joint: Joint) -> None:
        """A cord between the tips of the two axes. MuJoCo's ball limit would count twist too."""
        cord = self._spec.add_tendon(
            name=joint.path,
            limited=mujoco.mjtLimited.mjLIMITED_TRUE,
            range=(-1, 2 * _CONE_ARM_M * math.sin(joint.limits[1] / 2)),
            solref_limit=HARD_SOLREF,
            solimp_limit=HARD_SOLIMP,
        )
        for index, body in enumerate((joint.body0, joint.body1)):
            tip_m = (self.pose(body).inverse() @ joint.frames[index]).apply(
                np.eye(3)[2] * _CONE_ARM_M
            )
            self._elements[body].add_site(name=f"{joint.path}#{index}", pos=tip_m)
            cord.wrap_site(f"{joint.path}#{index}")

    def _close_loop(self, joint: Joint, end: str | None) -> None:
        equality = self._spec.add_equality(
            name=joint.path,
            objtype=mujoco.mjtObj.mjOBJ_BODY,
            solref=HARD_SOLREF,
            solimp=HARD_SOLIMP,
        )
        if end is None:
            first = joint.body0
            equality.type = mujoco.mjtEq.mjEQ_CONNECT
            equality.name1, equality.name2 = first or "world", joint.body1 or "world"
        else:
            first, twin = end, f"{joint.path}#twin"
            parent = joint.body0 if end == joint.body1 else joint.body1
            self._add_joint(self._add_body(twin, self._rig.world.bodies[end], parent), joint, end)
            self.twins[twin] = end
            equality.type = mujoco.mjtEq.mjEQ_WELD
            equality.name1, equality.name2 = twin, end
            # A zero quaternion has MuJoCo weld the two as they lie.
            equality.data[3:11] = (0, 0, 0, 0, 0, 0, 0, 1)
        equality.data[:3] = self.pose(first).inverse().apply(joint.frames[0].position_m)


def weigh_cones(model: Any) -> None:
    """MuJoCo sizes a limit's softness at the start pose, where a cone's cord has no direction."""
    for index in range(model.ntendon):
        name = model.tendon(index).name
        if model.wrap_type[model.tendon_adr[index]] == mujoco.mjtWrap.mjWRAP_SITE:
            inverse_inertia = model.dof_invweight0[model.joint(name).dofadr[0]]
            model.tendon_invweight0[index] = _CONE_ARM_M**2 * inverse_inertia
