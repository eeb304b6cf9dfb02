import numpy as np
import pytest
from pxr import Gf, Sdf, UsdGeom, UsdSkel
from scipy.spatial.transform import Rotation, Slerp

from acceptance_pipeline.contract.errors import MissingEvidenceError
from tests.scene.stages import (
    CORNERS,
    QUADS,
    bind,
    box,
    drawn,
    instancer,
    key_joints,
    move,
    new_stage,
    rig,
)

CHAIN = ["a", "a/b", "a/b/c"]


def lowest_corners(surface, code=0.0):
    return surface.points_m(code)[surface.drawn(code)].min(axis=1).round(6).tolist()


@pytest.mark.parametrize("code", [0, 3.3, 7.75, 10])
def test_linear_skinning_agrees_with_numpy_at_and_between_keys(tmp_path, code):
    random, stage = np.random.default_rng(1), new_stage(10, meters=0.5)
    skeleton, animation = rig(stage, CHAIN)
    move(skeleton, {0: (0, 0, 5)})
    bound = random.normal(size=(3, 3))
    skeleton.CreateBindTransformsAttr([Gf.Matrix4d().SetTranslate(tuple(at)) for at in bound])
    places, turns = random.normal(size=(2, 3, 3)), Rotation.from_rotvec(random.normal(size=(6, 3)))
    key_joints(animation, CHAIN, 0, places[0], turns[:3].as_quat())
    key_joints(animation, CHAIN, 10, places[1], turns[3:].as_quat())
    joints, weights = random.integers(3, size=(8, 2)), random.dirichlet((1, 1), 8)
    # A skinned mesh's own transform counts for nothing, and it may list the joints its own way.
    binding = bind(move(box(stage, "/W/Rig/M"), {0: (9, 9, 9)}), skeleton, 2 - joints, weights)
    binding.CreateJointsAttr(CHAIN[::-1])
    binding.CreateGeomBindTransformAttr(Gf.Matrix4d().SetTranslate((1, 0, 0)))

    turn, origin, posed = Rotation.identity(), np.array([0.0, 0, 5]), []
    for joint in range(3):
        origin = origin + turn.apply(np.array([1 - code / 10, code / 10]) @ places[:, joint])
        turn = turn * Slerp([0, 10], turns[[joint, joint + 3]])(code)
        posed.append(origin + turn.apply(CORNERS + np.eye(3)[0] - bound[joint]))
    expected = (weights[..., None] * np.array(posed)[joints, np.arange(8)[:, None]]).sum(axis=1)

    (surface,) = drawn(stage, tmp_path).beneath()
    assert surface.points_m(code)[0] == pytest.approx(expected / 2, abs=1e-5)
    assert (surface.shape.skin.joints == joints).all()
    assert surface.deforms
    assert surface.key_codes().tolist() == [0, 10]


@pytest.mark.parametrize(("method", "radius"), [("dualQuaternion", 1), ("classicLinear", 0.5**0.5)])
def test_dual_quaternions_keep_a_twisted_limb_from_thinning(tmp_path, method, radius):
    stage = new_stage(10)
    skeleton, animation = rig(stage, ["a", "b"])
    quarter = Rotation.from_euler("z", 90, degrees=True).as_quat()
    key_joints(animation, ["a", "b"], 0, np.zeros((2, 3)), [(0, 0, 0, 1), quarter])
    binding = bind(box(stage, "/W/Rig/M"), skeleton, [(0, 1)] * 8, [(0.5, 0.5)] * 8)
    binding.CreateSkinningMethodAttr(method)
    (surface,) = drawn(stage, tmp_path).beneath()
    half_way = Rotation.from_euler("z", 45, degrees=True).apply(CORNERS) * (radius, radius, 1)
    assert surface.points_m(0.0)[0] == pytest.approx(half_way, abs=1e-6)


def test_a_blend_shape_passes_through_its_in_between(tmp_path):
    stage = new_stage(8)
    skeleton, animation = rig(stage, ["a"])
    target = UsdSkel.BlendShape.Define(stage, "/W/Rig/M/Swell")
    target.CreatePointIndicesAttr([7])
    target.CreateOffsetsAttr([(0, 0, 1)])
    inbetween = target.CreateInbetween("early")
    inbetween.SetWeight(0.25)
    inbetween.SetOffsets([(1, 0, 0)])
    binding = bind(box(stage, "/W/Rig/M"), skeleton)
    binding.CreateBlendShapesAttr(["swell"])
    binding.CreateBlendShapeTargetsRel().SetTargets([target.GetPath()])
    animation.CreateBlendShapesAttr(["other", "swell"])
    for frame, weight in ((0, 0), (8, 1)):
        animation.CreateBlendShapeWeightsAttr().Set([5, weight], frame)
    (surface,) = drawn(stage, tmp_path).beneath()
    offsets = np.array([surface.points_m(code)[0, 7] - 1 for code in (1.0, 2.0, 5.0, 8.0)])
    assert offsets == pytest.approx(np.array([(0.5, 0, 0), (1, 0, 0), (0.5, 0, 0.5), (0, 0, 1)]))
    assert surface.shape.blend.slopes.toarray().tolist() == [[0] * 7 + [4]]


def test_a_built_in_shape_rides_its_bone(tmp_path):
    stage = new_stage(10)
    skeleton, animation = rig(stage, ["a"])
    key_joints(animation, ["a"], 0, [(0, 0, 3)])
    bind(UsdGeom.Cube.Define(stage, "/W/Rig/Cube"), skeleton, [(0,)], [(1,)])
    assert lowest_corners(drawn(stage, tmp_path).beneath()[0]) == [[-1, -1, 2]]


def test_a_rig_that_does_not_fit_is_refused(tmp_path):
    stage = new_stage(10)
    bind(box(stage, "/W/Rig/M"), rig(stage, ["a"])[0], [(0,)] * 5, [(1,)] * 5)
    with pytest.raises(MissingEvidenceError, match="/W/Rig/M has joint indices"):
        drawn(stage, tmp_path).beneath()[0].world(0.0)


def test_a_point_cache_is_linear_between_keys_and_may_change_its_faces(tmp_path):
    stage = new_stage(10)
    shape = box(stage, "/W/M")
    for frame in (0, 10):
        shape.GetPointsAttr().Set((CORNERS + frame).tolist(), frame)
        quads = QUADS[frame // 2 :]
        shape.GetFaceVertexCountsAttr().Set([4] * len(quads), frame)
        shape.GetFaceVertexIndicesAttr().Set(np.ravel(quads).tolist(), frame)
    (surface,) = drawn(stage, tmp_path).beneath()
    assert lowest_corners(surface, 2.5) == [[2.5] * 3]
    assert [len(surface.world(code).triangles) for code in (0.0, 10.0, 1.0)] == [12, 2, 12]


def test_nested_instancers_place_mask_and_name_their_copies(tmp_path):
    stage = new_stage(10)
    outer = instancer(stage, "/W/Outer", ["/W/Outer/Row"], [0, 0], [(0, 0, 0), (0, 10, 0)])
    outer.CreateScalesAttr([(1, 1, 1), (2, 2, 2)])
    row = instancer(stage, "/W/Outer/Row", ["/W/Spare"], [0] * 3, [(x, 0, 0) for x in (0, 2, 4)])
    row.DeactivateId(1)
    row.InvisId(2, 5)
    row.GetInvisibleIdsAttr().Set([], 0)
    move(box(stage, "/W/Spare"), {0: (0, 0, 1)})
    move(outer, {0: (100, 0, 0)})
    scene = drawn(stage, tmp_path)
    (surface,) = scene.beneath()
    assert lowest_corners(surface) == [[100, 0, 1], [104, 0, 1], [100, 10, 2], [108, 10, 2]]
    assert lowest_corners(surface, 6.0) == [[100, 0, 1], [100, 10, 2]]
    assert surface.copy_name(5) == "/W/Spare in /W/Outer/Row[2] in /W/Outer[1]"
    assert lowest_corners(surface.one_copy(5)) == [[108, 10, 2]]
    assert scene.beneath("/W/Spare") == scene.beneath("/W/Outer") == [surface]


@pytest.mark.parametrize("prototype", ["/W/Absent", "/W/Set"])
def test_a_broken_instancer_is_refused_only_where_it_matters(tmp_path, prototype):
    stage = new_stage()
    instancer(stage, "/W/Set", [prototype], [0], [(0, 0, 0)])
    box(stage, "/W/Box")
    scene = drawn(stage, tmp_path)
    assert len(scene.beneath("/W/Box")) == 1
    with pytest.raises(MissingEvidenceError, match="/W/Set"):
        scene.beneath("/W")


def test_only_what_a_render_shows_is_drawn(tmp_path):
    stage = new_stage(10)
    UsdGeom.Scope.Define(stage, "/W/Guides").CreatePurposeAttr("guide")
    UsdGeom.Xform.Define(stage, "/W/Hidden").MakeInvisible()
    UsdGeom.Mesh.Define(stage, "/W/Empty")
    for path in ("/W/Guides/M", "/W/Hidden/M", "/W/Late2"):
        box(stage, path)
    visibility = box(stage, "/W/Late").CreateVisibilityAttr()
    visibility.Set("invisible", 0)
    visibility.Set("inherited", 5)
    scene = drawn(stage, tmp_path)
    assert [surface.path for surface in scene.beneath()] == ["/W/Late2", "/W/Late"]
    assert len(scene.beneath(hidden=True)) == 5
    (late,) = scene.beneath("/W/Late")
    assert late.world(4.9) is None
    assert late.world(5.0).is_closed


def test_native_instances_share_a_shape_and_a_mirrored_one_faces_outwards(tmp_path):
    stage = new_stage()
    stage.CreateClassPrim("/Kit")
    box(stage, "/Kit/M")
    for name, scale in (("A", 1), ("B", -2)):
        copy = UsdGeom.Xform.Define(stage, f"/W/{name}")
        copy.AddScaleOp().Set((scale, 1, 1))
        copy.GetPrim().GetReferences().AddInternalReference("/Kit")
        copy.GetPrim().SetInstanceable(True)
    first, second = drawn(stage, tmp_path).beneath()
    mirrored = second.world(0.0)
    assert first.shape is second.shape
    assert np.linalg.det(mirrored.points[mirrored.triangles]).sum() / 6 == pytest.approx(2)


@pytest.mark.parametrize("scheme", ["none", "catmullClark"])
def test_a_primvar_follows_its_faces_into_the_triangles(tmp_path, scheme):
    stage = new_stage()
    primvars = UsdGeom.PrimvarsAPI(box(stage, "/W/M", scheme=scheme))
    primvars.CreatePrimvar("face", Sdf.ValueTypeNames.FloatArray, "uniform").Set(range(6))
    primvars.CreatePrimvar("at", Sdf.ValueTypeNames.Float3Array, "vertex").Set(CORNERS.tolist())
    (surface,) = drawn(stage, tmp_path).beneath()
    shape, read = surface.shape, UsdGeom.PrimvarsAPI(surface.prim).GetPrimvar
    assert (shape.faces(0.0) == shape.at_corners(read("face"), 0.0)[:, :, 0].T).all()
    corners = shape.points(0.0)[shape.triangles(0.0)]
    assert shape.at_corners(read("at"), 0.0) == pytest.approx(corners, abs=0.26)


def test_a_doubled_face_is_open_until_it_is_welded_away(tmp_path):
    stage = new_stage()
    box(stage, "/W/M", faces=[*QUADS, QUADS[5]])
    doubled = drawn(stage, tmp_path).beneath()[0].world(0.0)
    assert not doubled.is_closed
    assert len(doubled.open_edges()) == 4
    assert doubled.welded().is_closed
    assert doubled.welded().moments()[0] == pytest.approx(1)
