"""Joints, welds, and the equalities that close loops or make one joint follow another."""

import math

import mujoco
import numpy as np
from pxr import Gf, Usd, UsdPhysics

from acceptance_pipeline.intake.formats.robots.description import StatedLimits
from acceptance_pipeline.intake.formats.robots.prims import RobotPrims, author, softness, unless
from acceptance_pipeline.intake.formats.workspace import mark_origin
from acceptance_pipeline.scene.pose import Pose, rotation_of

_JOINT, _EQUALITY = mujoco.mjtJoint, mujoco.mjtEq
_KINDS = {
    _JOINT.mjJNT_HINGE.value: "PhysicsRevoluteJoint",
    _JOINT.mjJNT_SLIDE.value: "PhysicsPrismaticJoint",
    _JOINT.mjJNT_BALL.value: "PhysicsSphericalJoint",
}
_UNCONVERTED = ("jnt_stiffnesspoly", "jnt_springyield")


def write_joints(prims: RobotPrims) -> None:
    model = prims.model
    fixed_joints = {
        element.first("child").get("link"): element
        for (tag, _), element in prims.robot.elements.items()
        if tag == "joint" and prims.robot.is_urdf
    }
    for body in range(1, model.nbody):
        first, count = model.body_jntadr[body], model.body_jntnum[body]
        for joint in range(first, first + count):
            _write_joint(prims, joint)
        if count == 0 and model.body_mocapid[body] < 0:
            fixed = fixed_joints.get(model.body(body).name)
            if fixed or not prims.robot.is_urdf or _is_static_root(prims, body):
                _write_weld(prims, body, fixed.name if fixed else "")
    for equality in np.flatnonzero(model.eq_active0).tolist():
        _write_equality(prims, equality)


def _is_static_root(prims: RobotPrims, root: int) -> bool:
    """A URDF's root is free, unless it and all that is fixed to it weigh nothing."""
    model = prims.model
    welded = np.flatnonzero((model.body_rootid == root) & (model.body_weldid == 0))
    unweighed = [body for body in welded if not prims.links[body].HasAPI(UsdPhysics.MassAPI)]
    if (
        model.body_mass[welded].any()
        or np.isin(model.geom_bodyid[model.geom_contype > 0], unweighed).any()
    ):
        return False
    prims.workspace.lose(f"{model.body(root).name} has no mass, so it is fixed to the world.")
    return True


def _write_weld(prims: RobotPrims, body: int, name: str) -> None:
    link = prims.links[body]
    label = f"{link.GetName()}_weld"
    weld = prims.define(prims.group("joints"), "PhysicsFixedJoint", "joint", name, label)
    if not name and (element := prims.robot.elements.get(("body", prims.model.body(body).name))):
        mark_origin(weld, element.where, file=element.file)
    _join(prims, weld, prims.model.body_parentid[body], body, prims.poses[body])


def _join(prims: RobotPrims, prim: Usd.Prim, first: int, second: int, *frames: Pose) -> None:
    """`frames` are the joint's in the world: one for both bodies, or one for each."""
    for end, (body, frame) in enumerate(((first, frames[0]), (second, frames[-1]))):
        if body:
            prim.GetRelationship(f"physics:body{end}").SetTargets([prims.links[body].GetPath()])
        local = prims.poses[body].inverse() @ frame
        prim.GetAttribute(f"physics:localPos{end}").Set(Gf.Vec3f(*local.position_m))
        prim.GetAttribute(f"physics:localRot{end}").Set(Gf.Quatf(*local.quaternion()))


def _write_joint(prims: RobotPrims, index: int) -> None:
    model = prims.model
    joint, dof = model.joint(index), model.jnt_dofadr[index]
    body = model.jnt_bodyid[index]
    passive = {
        "mjc:damping": model.dof_damping[dof],
        "mjc:armature": model.dof_armature[dof],
        "mjc:frictionloss": model.dof_frictionloss[dof],
        "mjc:stiffness": model.jnt_stiffness[index],
    }
    if joint.type[0] == _JOINT.mjJNT_FREE:
        if any(passive.values()):
            link = prims.links[body]
            what = f"The damping, armature, friction or spring of {link.GetName()}'s free joint"
            prims.leave_unconverted(link, "freejoint", what)
        return
    prim = prims.define(prims.group("joints"), _KINDS[joint.type[0]], "joint", joint.name)
    prims.joints[index] = prim
    turn = np.zeros(4)
    mujoco.mju_quatZ2Vec(turn, joint.axis)
    parent = model.body_parentid[body]
    _join(prims, prim, parent, body, prims.poses[body] @ Pose(joint.pos, rotation_of(turn)))
    prim.GetAttribute("physics:axis").Set("Z")
    # MuJoCo parts a body from its parent only if that parent can move. URDF always does.
    if not prims.robot.is_urdf and model.body_weldid[parent] == 0:
        UsdPhysics.Joint(prim).CreateCollisionEnabledAttr(True)
    author(prim, {name: value or None for name, value in passive.items()}, "MjcJointAPI")
    author(prim, softness(model.jnt_solref[index], model.jnt_solimp[index], "limit"))
    author(prim, softness(model.dof_solref[dof], model.dof_solimp[dof], "friction"))
    author(prim, {"mjc:actuatorgravcomp": bool(model.jnt_actgravcomp[index]) or None})
    prims.leave_those_set(prim, index, _UNCONVERTED)
    prims.leave_those_set(prim, dof, ("dof_dampingpoly",))
    if joint.type[0] != _JOINT.mjJNT_BALL:
        _write_axis(prims, index, prim)
    elif joint.limited[0]:
        prims.leave_unconverted(prim, "range", f"The range of the ball joint {prim.GetName()}")


def _per_si(prims: RobotPrims, joint: int) -> float:
    return 180 / math.pi if prims.model.jnt_type[joint] == _JOINT.mjJNT_HINGE else 1.0


def _write_axis(prims: RobotPrims, index: int, prim: Usd.Prim) -> None:
    model, per_si = prims.model, _per_si(prims, index)
    position = model.jnt_qposadr[index]
    if model.jnt_limited[index]:
        prim.GetAttribute("physics:lowerLimit").Set(model.jnt_range[index, 0] * per_si)
        prim.GetAttribute("physics:upperLimit").Set(model.jnt_range[index, 1] * per_si)
        author(prim, {"mjc:margin": model.jnt_margin[index] or None})
    author(prim, {"mjc:ref": model.qpos0[position] or None})
    if model.jnt_stiffness[index]:
        author(prim, {"mjc:springref": unless(0, model.qpos_spring[position])})
    if prims.robot.is_urdf:
        stated = prims.robot.limits.get(model.joint(index).name, StatedLimits())
        author(prim, {"urdf:limit:effort": stated.effort})
        if stated.velocity and stated.velocity > 0:
            author(prim, {"newton:velocityLimit": stated.velocity * per_si}, "NewtonJointAPI")
    elif model.jnt_actfrclimited[index]:
        least, most = model.jnt_actfrcrange[index]
        author(prim, {"mjc:actuatorfrcrange:min": least, "mjc:actuatorfrcrange:max": most})


def _write_equality(prims: RobotPrims, index: int) -> None:
    model = prims.model
    kind, data = model.eq_type[index], model.eq_data[index]
    ends = int(model.eq_obj1id[index]), int(model.eq_obj2id[index])
    name = prims.name_of("EQUALITY", index)
    if kind in (_EQUALITY.mjEQ_CONNECT.value, _EQUALITY.mjEQ_WELD.value):
        _write_loop(prims, index, name)
        return
    is_linear = kind == _EQUALITY.mjEQ_JOINT and ends[1] >= 0 and not data[2:5].any()
    if not is_linear or prims.joints[ends[0]].HasRelationship("newton:mimicJoint"):
        prims.leave_unconverted(prims.scene, "equality", f"The equality {name or index}")
        return
    follower, leader = (prims.joints[end] for end in ends)
    values = {
        "newton:mimicCoef0": data[0] * _per_si(prims, ends[0]),
        "newton:mimicCoef1": data[1],
        **softness(model.eq_solref[index], model.eq_solimp[index]),
    }
    author(follower, values, "NewtonMimicAPI", "MjcEqualityJointAPI")
    follower.CreateRelationship("newton:mimicJoint", custom=False).SetTargets([leader.GetPath()])


def _write_loop(prims: RobotPrims, index: int, name: str) -> None:
    model, data = prims.model, prims.model.eq_data[index]
    is_weld = model.eq_type[index] == _EQUALITY.mjEQ_WELD
    bodies = [int(model.eq_obj1id[index]), int(model.eq_obj2id[index])]
    if model.eq_objtype[index] == mujoco.mjtObj.mjOBJ_SITE:
        frames = [Pose(model.site_pos[site], rotation_of(model.site_quat[site])) for site in bodies]
        bodies = model.site_bodyid[bodies].tolist()
    elif is_weld:
        frames = [Pose(data[3:6], rotation_of(data[6:10])), Pose(data[:3])]
    else:
        frames = [Pose(data[:3]), Pose(data[3:6])]
    kind, tag = ("Fixed", "weld") if is_weld else ("Spherical", "connect")
    prim = prims.define(prims.group("joints"), f"Physics{kind}Joint", tag, name)
    placed = (prims.poses[body] @ frame for body, frame in zip(bodies, frames, strict=True))
    _join(prims, prim, bodies[0], bodies[1], *placed)
    joint = UsdPhysics.Joint(prim)
    joint.CreateExcludeFromArticulationAttr(True)
    joint.CreateCollisionEnabledAttr(True)
    values = softness(model.eq_solref[index], model.eq_solimp[index])
    author(prim, values, f"MjcEquality{tag.title()}API")
    if is_weld and data[10] == 0:
        prims.leave_unconverted(prim, "torqueless", f"The torquescale of 0 of {prim.GetName()}")
