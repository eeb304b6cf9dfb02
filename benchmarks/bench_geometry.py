"""Surfaces and the checks that sample them, against bare skinning, in CPU time in this process.

The character is a constructed figure of 50,000 points on 50 joints, with four influences a point.
It walks for 240 frames, and in each stance a foot sinks 4 mm and slides 12 mm, so that contact is
measured and not merely culled. The bare loop calls `ComputeSkinnedPoints` at the same times. A
check is timed whole, from the open stage to its outcome. Memory is the peak that Python and numpy
allocate while the three checks run.
"""

import tracemalloc

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdSkel, Vt

from acceptance_pipeline import Status
from acceptance_pipeline.geometry import parameters
from acceptance_pipeline.geometry.framing import framing
from acceptance_pipeline.geometry.penetration import penetration
from acceptance_pipeline.geometry.planted import planted
from acceptance_pipeline.scene.drawn import DrawnScene
from acceptance_pipeline.scene.stage import Scene
from benchmarks.bench_motion import context_of
from benchmarks.ratio import Ratio, own_cpu_s

FRAMES, RINGS, AROUND, JOINTS_PER_LEG = 240, 250, 100, 25
HERO, FLOOR = "/World/Hero", "/World/Floor"


def leg(side):
    """A closed tube from a flat sole up to the hip: its points, quads, joints and weights."""
    along = np.linspace(0, 1, RINGS)
    radii = 0.08 * np.minimum(np.minimum(along, 1 - along) / 0.04, 1)
    heights = 1.7 * ((along - 0.04) / 0.92).clip(0, 1)
    angles = np.arange(AROUND) * 2 * np.pi / AROUND
    x, y = np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles)) + 0.3 * side - 0.15
    points = np.stack([x, y, np.outer(heights, np.ones(AROUND))], axis=-1).reshape(-1, 3)
    grid = np.arange(RINGS * AROUND).reshape(RINGS, AROUND) + side * RINGS * AROUND
    onward = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], onward[:-1], onward[1:], grid[1:]], axis=-1).reshape(-1, 4)
    lowest = (points[:, 2] / 1.7 * (JOINTS_PER_LEG - 4)).astype(int)
    joints = lowest[:, None] + np.arange(4) + side * JOINTS_PER_LEG
    return points, quads, joints, np.full(joints.shape, 0.25)


def joint_places(frame):
    """The five lowest joints of a leg are its foot, and the rest lean from there to the hip."""
    places, shares = [], np.linspace(-0.2, 1, JOINTS_PER_LEG).clip(0)[:, None]
    for side in (0, 1):
        strides, phase = divmod(frame / 12 + side, 2)
        lift = np.sin(np.pi * phase) * (-0.004 if phase <= 1 else -0.1)
        along = 0.012 * phase if phase <= 1 else 0.012 + 0.588 * np.clip(1.5 * phase - 1.75, 0, 1)
        foot = np.array([0.6 * strides + along + 0.15 - 0.3 * side, 0, lift])
        places.append((1 - shares) * foot + shares * (frame / 40, 0, 0))
    return np.vstack(places)


def character(scratch):
    stage = Usd.Stage.CreateNew(str(scratch / "character.usdc"))
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdGeom.SetStageUpAxis(stage, "Z")
    stage.SetTimeCodesPerSecond(24)
    stage.SetStartTimeCode(0)
    stage.SetEndTimeCode(FRAMES)
    floor = UsdGeom.Cube.Define(stage, FLOOR)
    floor.AddTranslateOp().Set((3, 0, -0.1))
    floor.AddScaleOp().Set((5, 2, 0.1))
    camera = UsdGeom.Camera.Define(stage, "/World/Camera")
    camera.AddTranslateOp().Set((3, -25, 1))
    camera.AddRotateXOp().Set(90)
    UsdSkel.Root.Define(stage, HERO)
    names = [f"joint{number}" for number in range(2 * JOINTS_PER_LEG)]
    skeleton = UsdSkel.Skeleton.Define(stage, f"{HERO}/Bones")
    skeleton.CreateJointsAttr(names)
    skeleton.CreateBindTransformsAttr([Gf.Matrix4d(1)] * len(names))
    skeleton.CreateRestTransformsAttr([Gf.Matrix4d(1)] * len(names))
    walk = UsdSkel.Animation.Define(stage, f"{HERO}/Bones/Walk")
    walk.CreateJointsAttr(names)
    walk.CreateRotationsAttr([Gf.Quatf(1)] * len(names))
    walk.CreateScalesAttr([Gf.Vec3h(1)] * len(names))
    for frame in range(FRAMES + 1):
        walk.CreateTranslationsAttr().Set(Vt.Vec3fArray.FromNumpy(joint_places(frame)), frame)
    source = UsdSkel.BindingAPI.Apply(skeleton.GetPrim()).CreateAnimationSourceRel()
    source.SetTargets([walk.GetPath()])
    points, quads, joints, weights = map(np.concatenate, zip(leg(0), leg(1), strict=True))
    body = UsdGeom.Mesh.Define(stage, f"{HERO}/Body")
    body.CreateSubdivisionSchemeAttr("none")
    body.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points))
    body.CreateFaceVertexCountsAttr([4] * len(quads))
    body.CreateFaceVertexIndicesAttr(quads.ravel().tolist())
    binding = UsdSkel.BindingAPI.Apply(body.GetPrim())
    binding.CreateSkeletonRel().SetTargets([skeleton.GetPath()])
    binding.CreateJointIndicesPrimvar(False, 4).Set(joints.ravel().tolist())
    binding.CreateJointWeightsPrimvar(False, 4).Set(weights.ravel().tolist())
    stage.Save()
    return Scene(scratch, "character.usdc")


def skin_barely(scene, codes):
    cache, body = UsdSkel.Cache(), scene.prim(f"{HERO}/Body")
    cache.Populate(UsdSkel.Root(scene.prim(HERO)), Usd.PrimDefaultPredicate)
    skeleton = cache.GetSkelQuery(UsdSkel.Skeleton(scene.prim(f"{HERO}/Bones")))
    skinning, rest = cache.GetSkinningQuery(body), body.GetAttribute("points")
    for code in codes:
        transforms = skeleton.ComputeSkinningTransforms(code)
        assert skinning.ComputeSkinnedPoints(transforms, rest.Get(code), code)


def play_surface(scene, codes):
    (surface,) = DrawnScene(scene).beneath(HERO)
    for code in codes:
        assert surface.points_m(code).shape == (1, 50_000, 3)


def checks(scene, interval_s=None):
    """Each check's target, and a run of it that must pass with a value in the range given."""

    def run(check, model, least, most, **given):
        def action():
            outcome = check(context_of(scene), model(interval_s=interval_s, **given))
            assert outcome.status is Status.PASS, outcome.reason
            assert least <= outcome.measure.observed <= most, outcome.reason

        return action

    slide = {"path": HERO, "ground": FLOOR, "max_slide_m": 0.02}
    depth = {"a": HERO, "b": FLOOR, "max_depth_m": 0.008}
    return {
        "planted": (3, run(planted, parameters.PlantedParameters, 0.0119, 0.0121, **slide)),
        "framing": (3, run(framing, parameters.FramingParameters, -0.5, 0, subject=HERO)),
        "penetration": (
            10,
            run(penetration, parameters.PenetrationParameters, 0.0039, 0.0041, **depth),
        ),
    }


def peak_bytes(scene, frames):
    tracemalloc.start()
    for _, action in checks(scene, (0, frames / 24)).values():
        action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(scratch):
    scene, codes = character(scratch), (np.arange(4 * FRAMES + 1) / 4).tolist()
    bare_s = own_cpu_s(lambda: skin_barely(scene, codes), repeats=2)
    actions = {"surface": (1.5, lambda: play_surface(scene, codes)), **checks(scene)}
    for name, (target, action) in actions.items():
        spent_s = own_cpu_s(action, repeats=2)
        detail = f"{spent_s:.2f} s against {bare_s:.2f} s, at {len(codes):,} times"
        yield Ratio(
            f"{name} of 50,000 skinned points / bare skinning", spent_s / bare_s, target, detail
        )
    short, long = (peak_bytes(scene, frames) for frames in (24, FRAMES))
    detail = f"{long / 1e6:.1f} MB against {short / 1e6:.1f} MB"
    yield Ratio("peak memory of those checks, 240 frames / 24", long / short, 1.1, detail)
