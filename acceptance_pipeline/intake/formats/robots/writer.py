"""A description as a UsdPhysics scene, in the schemas that NVIDIA's converters write."""

import mujoco
import numpy as np
from pxr import Gf, Kind, Usd, UsdGeom, UsdPhysics

from acceptance_pipeline.contract.errors import DeliveryError
from acceptance_pipeline.intake.formats.robots.description import (
    PARTLY_DRAWN_KEY,
    UNSTATED_KEY,
    Description,
)
from acceptance_pipeline.intake.formats.robots.geoms import write_geoms
from acceptance_pipeline.intake.formats.robots.joints import write_joints
from acceptance_pipeline.intake.formats.robots.prims import RobotPrims, author, place, unless
from acceptance_pipeline.intake.formats.robots.transmissions import write_transmissions
from acceptance_pipeline.intake.formats.workspace import Workspace

# To UsdPhysics a zero means "work it out", so a stated zero is written as next to nothing.
_NO_MASS_KG = 1e-12
_POINT_RADIUS_M = 1e-6
_NEVER_NAN = (
    "body_pos body_quat body_mass body_ipos body_inertia geom_pos geom_quat geom_size "
    "jnt_pos jnt_axis jnt_range mesh_vert"
)
_UNCONVERTED_OPTIONS = ("disableactuator", "fricmix", "solmix")
_SOLVER_FLAGS = (
    "WARMSTART REFSAFE SENSOR MIDPHASE EULERDAMP AUTORESET NATIVECCD ISLAND MULTICCD "
    "ENERGY FWDINV INVDISCRETE SLEEP DIAGEXACT"
)
_TRANSLATED_FLAGS = ("GRAVITY", "CONTACT")


def write_scene(workspace: Workspace, robot: Description) -> None:
    for array in _NEVER_NAN.split():
        if np.isnan(getattr(robot.model, array)).any():
            what = array.replace("_", " ")
            raise DeliveryError("model_malformed", f"{workspace.root} has a {what} that is NaN.")
    with workspace.stage() as stage:
        UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
        UsdGeom.SetStageMetersPerUnit(stage, 1)
        UsdPhysics.SetStageKilogramsPerUnit(stage, 1)
        prims = RobotPrims(stage, workspace, robot)
        stage.SetDefaultPrim(prims.root)
        Usd.ModelAPI(prims.root).SetKind(Kind.Tokens.component)
        _write_options(prims)
        for body in range(1, robot.model.nbody):
            _write_link(prims, body)
        for name in robot.partly_drawn:
            prims.links[robot.model.body(name).id].SetCustomDataByKey(PARTLY_DRAWN_KEY, True)
        write_geoms(prims)
        write_joints(prims)
        write_transmissions(prims)


def _write_options(prims: RobotPrims) -> None:
    """The solver's own options give way to the contract's, as they do in any scene."""
    author(prims.scene, {"mjc:compiler:angle": "radian"}, "MjcSceneAPI")
    if prims.robot.is_urdf:
        return
    option = prims.model.opt
    flags = [
        name.partition("_")[2]
        for bits, chosen in (
            (mujoco.mjtDisableBit, option.disableflags),
            (mujoco.mjtEnableBit, option.enableflags),
        )
        for name, bit in bits.__members__.items()
        if "_" in name and chosen & bit.value
    ]
    magnitude = float(np.linalg.norm(option.gravity))
    scene = UsdPhysics.Scene(prims.scene)
    scene.CreateGravityMagnitudeAttr(0 if "GRAVITY" in flags else magnitude)
    if magnitude:
        scene.CreateGravityDirectionAttr(Gf.Vec3f(*option.gravity / magnitude))
    if "CONTACT" in flags:
        author(prims.scene, {"mjc:flag:contact": False})
    for name in ("density", "viscosity", "wind"):
        author(prims.scene, {f"mjc:option:{name}": unless(0, getattr(option, name))})
    for flag in flags:
        if flag not in (*_SOLVER_FLAGS.split(), *_TRANSLATED_FLAGS):
            name = flag.lower()
            prims.leave_unconverted(prims.scene, f"flag:{name}", f"The flag {name}")
    for name in _UNCONVERTED_OPTIONS:
        if np.any(np.asarray(getattr(option, name), dtype=float)):
            prims.leave_unconverted(prims.scene, f"option:{name}", f"The option {name}")


def _write_link(prims: RobotPrims, index: int) -> None:
    model = prims.model
    body = model.body(index)
    link = prims.define(prims.root, "Xform", "body", body.name)
    prims.links.append(link)
    place(link, prims.poses[index])
    rigid = UsdPhysics.RigidBodyAPI.Apply(link)
    is_mocap = body.mocapid[0] >= 0
    if is_mocap:
        rigid.CreateKinematicEnabledAttr(True)
    descendants = (model.body_rootid == index) & (model.body_parentid != 0)
    is_jointed = descendants.any() or body.jntnum[0] > 1
    if body.parentid[0] == 0 and is_jointed and not is_mocap:
        UsdPhysics.ArticulationRootAPI.Apply(link)
        author(link, {"newton:jointsAddMobility": True}, "NewtonArticulationRootAPI")
    author(link, {"mjc:body:gravcomp": model.body_gravcomp[index] or None})
    _write_mass(prims, index, link)


def _write_mass(prims: RobotPrims, index: int, link: Usd.Prim) -> None:
    """A URDF's link with no inertial is left to be weighed by its colliders."""
    model, body = prims.model, prims.model.body(index)
    is_stated = body.name in prims.robot.stated_inertias
    has_colliders = (model.geom_contype | model.geom_conaffinity)[model.geom_bodyid == index].any()
    kg = float(body.mass[0])
    would_be_weighed = has_colliders and (is_stated or not prims.robot.is_urdf)
    if not (kg or body.inertia.any() or would_be_weighed):
        return
    kg = kg or _NO_MASS_KG
    moments = body.inertia if body.inertia.any() else np.full(3, abs(kg) * _POINT_RADIUS_M**2)
    mass = UsdPhysics.MassAPI.Apply(link)
    mass.CreateMassAttr(kg)
    centre = mass.CreateCenterOfMassAttr(Gf.Vec3f(*body.ipos))
    if prims.robot.is_urdf and not prims.robot.elements["body", body.name].all(
        "inertial", "origin"
    ):
        centre.SetCustomDataByKey(UNSTATED_KEY, True)
    mass.CreatePrincipalAxesAttr(Gf.Quatf(*body.iquat))
    inertia = mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*moments))
    if not is_stated:
        inertia.SetCustomDataByKey(UNSTATED_KEY, True)
