"""Constructed stages for the tests of surfaces and of the geometry checks."""

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdSkel, Vt

from acceptance_pipeline.scene.drawn import DrawnScene
from acceptance_pipeline.scene.stage import Scene

CORNERS = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)], dtype=float)
QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def new_stage(frames=0, up="Z", meters=1.0):
    """At 24 frames a second, from frame 0."""
    stage = Usd.Stage.CreateInMemory()
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/W").GetPrim())
    UsdGeom.SetStageMetersPerUnit(stage, meters)
    UsdGeom.SetStageUpAxis(stage, up)
    if frames:
        stage.SetTimeCodesPerSecond(24)
        stage.SetStartTimeCode(0)
        stage.SetEndTimeCode(frames)
    return stage


def text(stage):
    return stage.GetRootLayer().ExportToString()


def drawn(stage, folder):
    name = f"scene-{len(list(folder.iterdir()))}.usda"
    (folder / name).write_text(text(stage))
    return DrawnScene(Scene(folder, name))


def mesh(stage, path, points, faces, scheme="none"):
    made = UsdGeom.Mesh.Define(stage, path)
    made.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(np.asarray(points, dtype=float)))
    made.CreateFaceVertexCountsAttr([len(face) for face in faces])
    made.CreateFaceVertexIndicesAttr([int(index) for face in faces for index in face])
    made.CreateSubdivisionSchemeAttr(scheme)
    return made


def box_points(low, high):
    return np.add(low, CORNERS * np.subtract(high, low))


def box(stage, path, low=(0, 0, 0), high=(1, 1, 1), scheme="none", faces=QUADS):
    return mesh(stage, path, box_points(low, high), faces, scheme)


def boxes(stage, path, *spans, flipped=()):
    """Several shells in one mesh. Those numbered in `flipped` face inwards."""
    faces = [
        np.add(quad[::-1] if number in flipped else quad, 8 * number)
        for number in range(len(spans))
        for quad in QUADS
    ]
    return mesh(stage, path, np.vstack([box_points(*span) for span in spans]), faces)


def sheet(stage, path, half=5, height=0):
    points = [(x * half, y * half, height) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    return mesh(stage, path, points, [range(4)])


def move(shape, keys):
    """`keys` maps a frame to a translation."""
    op = shape.AddTranslateOp()
    for frame, place in keys.items():
        op.Set(Gf.Vec3d(*place), frame)
    return shape


def rig(stage, joints, path="/W/Rig"):
    """A skeleton whose joints are all bound at the origin, and its animation."""
    UsdSkel.Root.Define(stage, path)
    skeleton = UsdSkel.Skeleton.Define(stage, f"{path}/Skel")
    skeleton.CreateJointsAttr(joints)
    skeleton.CreateBindTransformsAttr([Gf.Matrix4d(1)] * len(joints))
    skeleton.CreateRestTransformsAttr([Gf.Matrix4d(1)] * len(joints))
    animation = UsdSkel.Animation.Define(stage, f"{path}/Skel/Anim")
    binding = UsdSkel.BindingAPI.Apply(skeleton.GetPrim())
    binding.CreateAnimationSourceRel().SetTargets([animation.GetPath()])
    return skeleton, animation


def key_joints(animation, joints, frame, places, quaternions=None):
    """Quaternions are x, y, z, w."""
    quaternions = [(0, 0, 0, 1)] * len(joints) if quaternions is None else quaternions
    animation.CreateJointsAttr(joints)
    animation.CreateScalesAttr([Gf.Vec3h(1)] * len(joints))
    animation.CreateTranslationsAttr().Set(Vt.Vec3fArray.FromNumpy(np.array(places, float)), frame)
    turns = [Gf.Quatf(float(w), float(x), float(y), float(z)) for x, y, z, w in quaternions]
    animation.CreateRotationsAttr().Set(turns, frame)


def bind(shape, skeleton, joints=None, weights=None):
    binding = UsdSkel.BindingAPI.Apply(shape.GetPrim())
    binding.CreateSkeletonRel().SetTargets([skeleton.GetPath()])
    if joints is not None:
        joints = np.asarray(joints)
        is_constant = len(joints) == 1
        binding.CreateJointIndicesPrimvar(is_constant, joints.shape[1]).Set(joints.ravel().tolist())
        primvar = binding.CreateJointWeightsPrimvar(is_constant, joints.shape[1])
        primvar.Set(np.ravel(weights).astype(float).tolist())
    return binding


def instancer(stage, path, prototypes, chosen, places):
    made = UsdGeom.PointInstancer.Define(stage, path)
    made.CreatePrototypesRel().SetTargets(prototypes)
    made.CreateProtoIndicesAttr(chosen)
    made.CreatePositionsAttr(places)
    return made
