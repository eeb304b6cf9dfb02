"""Writes one box's mesh and its motion, by whichever means the dialect names."""

import numpy as np
from pxr import Gf, Sdf, UsdGeom, UsdSkel, Vt

from trust.world import FRAME_TIMES_S, QUADS, STILL


def write_box(stage, box, dialect):
    """/World/NAME is the prim that a contract names, and /World/NAME/Geometry/Shape its mesh."""
    carrier = "euler" if box.motion is STILL else dialect.carrier
    kinds = {"skin": UsdSkel.Root, "instancer": UsdGeom.PointInstancer}
    top = kinds.get(carrier, UsdGeom.Xform).Define(stage, f"/World/{box.name}")
    UsdGeom.Xform.Define(stage, f"/World/{box.name}/Geometry")
    mesh = write_mesh(stage, dialect.shape(box.name), box.local_corners_m, dialect, box.flaws)
    place = top.AddTranslateOp(UsdGeom.XformOp.PrecisionDouble)
    place.Set(Gf.Vec3d(*dialect.point_m(box.pivot_m)) / dialect.meters_per_unit)
    if box.motion is not STILL:
        _CARRIERS[carrier](top, mesh, box, dialect)
    return mesh


def write_mesh(stage, path, corners_m, dialect, flaws=()):
    mesh = UsdGeom.Mesh.Define(stage, path)
    quads = np.array(QUADS[1:] if "open" in flaws else QUADS)
    points = in_units(corners_m, dialect)
    mesh.CreatePointsAttr(points)
    mesh.CreateExtentAttr(UsdGeom.PointBased.ComputeExtent(points))
    mesh.CreateFaceVertexCountsAttr([4] * len(quads))
    indices = (quads[:, ::-1] if "inside_out" in flaws else quads).ravel().tolist()
    mesh.CreateFaceVertexIndicesAttr([*indices[:-1], 99] if "bad_index" in flaws else indices)
    mesh.CreateSubdivisionSchemeAttr("none")
    return mesh


def in_units(vectors_m, dialect):
    vectors = np.atleast_2d(dialect.direction(vectors_m)) / dialect.meters_per_unit
    return Vt.Vec3fArray.FromNumpy(vectors)


def baked_times_s(box):
    """As an exporter bakes: at every frame, and here at the keys too, so that nothing is lost."""
    return np.unique(np.round(np.concatenate([FRAME_TIMES_S, box.motion.times_s]), 9))


def quaternion(box, time_s, dialect):
    """(w, x, y, z)"""
    half = np.radians(box.motion.angle_deg(time_s)) / 2
    return [np.cos(half), *dialect.direction(np.eye(3)[box.motion.axis] * np.sin(half))]


def _key_translation(top, box, dialect):
    (place,) = top.GetOrderedXformOps()
    for time_s, origin_m in zip(box.motion.times_s, box.origins_m(box.motion.times_s), strict=True):
        value = Gf.Vec3d(*dialect.point_m(origin_m)) / dialect.meters_per_unit
        place.Set(value, dialect.code(time_s))


def _by_euler(top, mesh, box, dialect):
    _key_translation(top, box, dialect)
    letter, sign = dialect.axis(box.motion.axis)
    if box.motion.is_one_op:
        turn = getattr(top, f"AddRotate{letter}Op")()
        for time_s, angle_deg in zip(box.motion.times_s, box.motion.angles_deg, strict=True):
            turn.Set(sign * angle_deg, dialect.code(time_s))
        return
    turn = top.AddRotateXYZOp()
    for time_s, angle_deg in zip(box.motion.times_s, box.motion.angles_deg, strict=True):
        angles = [sign * angle_deg if each == letter else 0 for each in "XYZ"]
        turn.Set(Gf.Vec3f(*angles), dialect.code(time_s))


def _by_quaternion(top, mesh, box, dialect):
    _key_translation(top, box, dialect)
    turn = top.AddOrientOp(UsdGeom.XformOp.PrecisionDouble)
    for time_s in baked_times_s(box):
        turn.Set(Gf.Quatd(*quaternion(box, time_s, dialect)), dialect.code(time_s))


def _by_cache(top, mesh, box, dialect):
    mesh.GetPrim().RemoveProperty("extent")
    times_s = baked_times_s(box)
    for time_s, corners_m in zip(times_s, box.corners_m(times_s), strict=True):
        mesh.GetPointsAttr().Set(in_units(corners_m - box.pivot_m, dialect), dialect.code(time_s))


def _by_skin(top, mesh, box, dialect):
    stage = top.GetPrim().GetStage()
    skeleton = UsdSkel.Skeleton.Define(stage, top.GetPath().AppendChild("Rig"))
    animation = UsdSkel.Animation.Define(stage, skeleton.GetPath().AppendChild("Take"))
    for posed in (skeleton, animation):
        posed.CreateJointsAttr(["bone"])
    skeleton.CreateBindTransformsAttr([Gf.Matrix4d(1)])
    skeleton.CreateRestTransformsAttr([Gf.Matrix4d(1)])
    source = UsdSkel.BindingAPI.Apply(skeleton.GetPrim()).CreateAnimationSourceRel()
    source.SetTargets([animation.GetPath()])
    binding = UsdSkel.BindingAPI.Apply(mesh.GetPrim())
    binding.CreateSkeletonRel().SetTargets([skeleton.GetPath()])
    binding.CreateJointIndicesPrimvar(False, 1).Set([0] * 8)
    binding.CreateJointWeightsPrimvar(False, 1).Set([1.0] * 8)
    animation.CreateScalesAttr([Gf.Vec3h(1)])
    _key_arrays(animation.CreateTranslationsAttr(), animation.CreateRotationsAttr(), box, dialect)


def _by_instancer(top, mesh, box, dialect):
    top.CreatePrototypesRel().SetTargets([mesh.GetPath().GetParentPath()])
    top.CreateProtoIndicesAttr([0])
    turns = top.GetPrim().CreateAttribute("orientationsf", Sdf.ValueTypeNames.QuatfArray, False)
    _key_arrays(top.CreatePositionsAttr(), turns, box, dialect)


def _key_arrays(shifts, turns, box, dialect):
    for time_s in baked_times_s(box):
        shifts.Set(in_units(box.motion.shift_m(time_s), dialect), dialect.code(time_s))
        turns.Set([Gf.Quatf(*quaternion(box, time_s, dialect))], dialect.code(time_s))


_CARRIERS = {
    "euler": _by_euler,
    "quaternion": _by_quaternion,
    "cache": _by_cache,
    "skin": _by_skin,
    "instancer": _by_instancer,
}
