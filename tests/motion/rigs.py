"""Random deforming meshes, and a scan of their points that uses UsdSkel alone."""

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdSkel, Vt

from tests.motion.scenes import scene

END = 2.0
BODY = "/World/Rig/Body"


def stage_of(text):
    stage = Usd.Stage.CreateInMemory()
    stage.GetRootLayer().ImportFromString(text)
    return stage


def tube(stage, rings, sides=4):
    """A closed tube of triangles along X, one metre long."""
    angles = np.arange(sides) * 2 * np.pi / sides
    points = [
        (x, 0.1 * np.cos(a), 0.1 * np.sin(a)) for x in np.linspace(0, 1, rings) for a in angles
    ]
    grid = np.arange(rings * sides).reshape(rings, sides)
    onward = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], onward[:-1], onward[1:], grid[1:]], axis=-1).reshape(-1, 4)
    caps = [
        (cap[0], cap[i], cap[i + 1])
        for cap in (grid[0, ::-1], grid[-1])
        for i in range(1, sides - 1)
    ]
    triangles = np.concatenate([quads[:, :3], quads[:, [0, 2, 3]], caps])
    mesh = UsdGeom.Mesh.Define(stage, BODY)
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(np.array(points)))
    mesh.CreateFaceVertexCountsAttr([3] * len(triangles))
    mesh.CreateFaceVertexIndicesAttr(triangles.ravel().tolist())
    mesh.CreateSubdivisionSchemeAttr("none")
    return mesh, np.array(points)


def random_rig(random, method=None, rings=5, sides=4):
    """Three joints bend a tube, beneath a carrier. It may also have a cache and a blend shape."""
    stage = stage_of(scene())
    root = UsdSkel.Root.Define(stage, "/World/Rig")
    if random.random() < 0.5:
        turn = root.AddRotateXYZOp()
        for code in (0, 1.1, END):
            turn.Set(Gf.Vec3f(*random.uniform(-40, 40, 3)), code)
    skeleton = UsdSkel.Skeleton.Define(stage, "/World/Rig/Bones")
    joints = ["a", "a/b", "a/b/c"]
    skeleton.CreateJointsAttr(joints)
    skeleton.CreateBindTransformsAttr([Gf.Matrix4d().SetTranslate((x / 3, 0, 0)) for x in range(3)])
    skeleton.CreateRestTransformsAttr(
        [Gf.Matrix4d().SetTranslate((x, 0, 0)) for x in (0, 1 / 3, 1 / 3)]
    )
    method = method or str(random.choice(["classicLinear", "dualQuaternion"]))
    animation = _random_animation(stage, random, joints, may_scale=method == "classicLinear")
    UsdSkel.BindingAPI.Apply(skeleton.GetPrim()).CreateAnimationSourceRel().AddTarget(
        animation.GetPath()
    )

    mesh, points = tube(stage, rings, sides)
    binding = UsdSkel.BindingAPI.Apply(mesh.GetPrim())
    binding.CreateSkeletonRel().AddTarget(skeleton.GetPath())
    binding.CreateSkinningMethodAttr(method)
    binding.CreateGeomBindTransformAttr(
        Gf.Matrix4d().SetTranslate(Gf.Vec3d(*random.uniform(-0.1, 0.1, 3)))
    )
    first = (points[:, 0] > 0.5).astype(int)
    shares = random.uniform(0, 1, len(points))
    binding.CreateJointIndicesPrimvar(False, 2).Set(
        np.column_stack([first, first + 1]).ravel().tolist()
    )
    binding.CreateJointWeightsPrimvar(False, 2).Set(
        np.column_stack([shares, 1 - shares]).ravel().tolist()
    )

    def offsets(size):
        return random.uniform(-size, size, points.shape)

    if random.random() < 0.4:
        for code in (0, 0.7, 1.3):
            mesh.GetPointsAttr().Set(Vt.Vec3fArray.FromNumpy(points + offsets(0.05)), code)
    if random.random() < 0.6:
        shape = UsdSkel.BlendShape.Define(stage, f"{BODY}/Swell")
        shape.CreateOffsetsAttr(Vt.Vec3fArray.FromNumpy(offsets(0.1)))
        between = shape.CreateInbetween("half")
        between.SetWeight(0.4)
        between.SetOffsets(Vt.Vec3fArray.FromNumpy(offsets(0.2)))
        binding.CreateBlendShapesAttr(["swell"])
        binding.CreateBlendShapeTargetsRel().AddTarget(shape.GetPath())
        animation.CreateBlendShapesAttr(["swell"])
        for code, weight in ((0.1, -0.2), (0.9, 1.2), (1.7, 0.1)):
            animation.CreateBlendShapeWeightsAttr().Set([weight], code)
    return stage


def _random_animation(stage, random, joints, may_scale):
    animation = UsdSkel.Animation.Define(stage, "/World/Rig/Bones/Move")
    order = random.permutation(3)
    animation.CreateJointsAttr([joints[index] for index in order])
    # The smallest step is blended without normalising.
    step_deg, scales = random.choice([0.3, 15, 60]), may_scale and random.random() < 0.4
    animation.CreateScalesAttr([(1, 1, 1)] * 3)
    for code in (0.0, *sorted(random.uniform(0, END, 2).tolist()), END):
        turns = [
            Gf.Rotation(Gf.Vec3d(*random.normal(size=3)), random.uniform(0, step_deg))
            for _ in joints
        ]
        animation.CreateRotationsAttr().Set([Gf.Quatf(each.GetQuat()) for each in turns], code)
        places = np.outer(order > 0, (1 / 3, 0, 0)) + random.uniform(-0.05, 0.05, (3, 3))
        animation.CreateTranslationsAttr().Set(Vt.Vec3fArray.FromNumpy(places), code)
        if scales:
            animation.GetScalesAttr().Set(random.uniform(0.7, 1.4, (3, 3)).tolist(), code)
    return animation


def scan(stage, codes):
    """The body's world points at each moment."""
    body, cache = stage.GetPrimAtPath(BODY), UsdSkel.Cache()
    cache.Populate(UsdSkel.Root.Find(body), Usd.PrimDefaultPredicate)
    skeleton = UsdSkel.Skeleton.Get(stage, "/World/Rig/Bones")
    skinning, joints = cache.GetSkinningQuery(body), cache.GetSkelQuery(skeleton)
    shapes, moments = UsdSkel.BlendShapeQuery(UsdSkel.BindingAPI(body)), []
    targets = shapes.ComputeBlendShapePointIndices(), shapes.ComputeSubShapePointOffsets()
    for code in codes.tolist():
        points = body.GetAttribute("points").Get(code)
        if skinning.HasBlendShapes():
            weights = joints.GetAnimQuery().ComputeBlendShapeWeights(code)
            assert shapes.ComputeDeformedPoints(
                *shapes.ComputeSubShapeWeights(weights), *targets, points
            )
        assert skinning.ComputeSkinnedPoints(joints.ComputeSkinningTransforms(code), points, code)
        matrix = np.array(skeleton.ComputeLocalToWorldTransform(code))
        moments.append(np.array(points) @ matrix[:3, :3] + matrix[3, :3])
    return np.array(moments)
