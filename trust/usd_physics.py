"""Writes bodies, colliders and hinges as UsdPhysics, in the dialect's units."""

import math

from pxr import Gf, UsdGeom, UsdPhysics, UsdShade

from trust.usd_motion import in_units, write_mesh
from trust.world import CORNERS, GRAVITY_M_S2


def write_gravity(stage, dialect):
    scene = UsdPhysics.Scene.Define(stage, "/World/Physics")
    scene.CreateGravityDirectionAttr(Gf.Vec3f(*dialect.direction((0, 0, -1))))
    scene.CreateGravityMagnitudeAttr(GRAVITY_M_S2 / dialect.meters_per_unit)


def write_body(stage, box, dialect):
    body, path = box.body, f"/World/{box.name}"
    corners_m = CORNERS * box.size_m * body.collider_share + box.centre_m
    collider = write_mesh(stage, f"{path}/Geometry/Collider", corners_m, dialect)
    collider.CreatePurposeAttr(UsdGeom.Tokens.guide)
    UsdPhysics.CollisionAPI.Apply(collider.GetPrim())
    UsdPhysics.MeshCollisionAPI.Apply(collider.GetPrim()).CreateApproximationAttr("convexHull")
    material = UsdShade.Material.Define(stage, f"{path}/Geometry/Grip")
    grip = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
    grip.CreateStaticFrictionAttr(body.friction)
    grip.CreateDynamicFrictionAttr(body.friction)
    UsdShade.MaterialBindingAPI.Apply(collider.GetPrim()).Bind(material, materialPurpose="physics")
    if body.mass_kg is None:
        return
    prim = stage.GetPrimAtPath(path)
    UsdPhysics.RigidBodyAPI.Apply(prim).CreateVelocityAttr(in_units(body.velocity_m_s, dialect)[0])
    mass = UsdPhysics.MassAPI.Apply(prim)
    mass.CreateMassAttr(body.mass_kg)
    if body.inertia_share:
        inertia = dialect.sizes_m(box.inertia_kg_m2() * body.inertia_share)
        mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*inertia) / dialect.meters_per_unit**2)
        mass.CreatePrincipalAxesAttr(Gf.Quatf(1))
        mass.CreateCenterOfMassAttr(in_units(box.centre_m, dialect)[0])


def write_hinge(stage, box, base, dialect):
    hinge = box.hinge
    joint = UsdPhysics.RevoluteJoint.Define(stage, f"/World/{box.name}Hinge")
    joint.CreateBody0Rel().SetTargets([f"/World/{base.name}"])
    joint.CreateBody1Rel().SetTargets([f"/World/{box.name}"])
    joint.CreateLocalPos0Attr(in_units(box.pivot_m - base.pivot_m, dialect)[0])
    # The joint's own frame is turned into the stage's axes, so that its angles keep their sign.
    frame = Gf.Quatf(Gf.Matrix3d(*dialect.axes.T.ravel()).ExtractRotation().GetQuat())
    joint.CreateLocalRot0Attr(frame)
    joint.CreateLocalRot1Attr(frame)
    joint.CreateAxisAttr("XYZ"[hinge.axis])
    joint.CreateLowerLimitAttr(hinge.limits_deg[0])
    joint.CreateUpperLimitAttr(hinge.limits_deg[1])
    if not hinge.stiffness:
        return
    per_torque = 1 / dialect.meters_per_unit**2
    drive = UsdPhysics.DriveAPI.Apply(joint.GetPrim(), "angular")
    drive.CreateStiffnessAttr(math.radians(hinge.stiffness) * per_torque)
    drive.CreateDampingAttr(math.radians(hinge.damping) * per_torque)
    drive.CreateTargetPositionAttr(hinge.target_deg)
    if hinge.max_torque:
        drive.CreateMaxForceAttr(hinge.max_torque * per_torque)
