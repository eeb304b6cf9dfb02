import numpy as np
import pytest
from pxr import Sdf, UsdGeom, UsdSkel

from acceptance_pipeline import Status
from tests.scene.stages import (
    CORNERS,
    QUADS,
    bind,
    box,
    boxes,
    instancer,
    key_joints,
    mesh,
    new_stage,
    rig,
    sheet,
)

MESHES = "geometry.asset/meshes"
UNIT, INNER = ((0, 0, 0), (1, 1, 1)), ((0.2, 0.2, 0.2), (0.8, 0.8, 0.8))
INWARDS = [quad[::-1] for quad in QUADS]


def split_box(stage, path, quads):
    """With four points of its own for each face, as flat shading is exported."""
    return mesh(stage, path, CORNERS[np.ravel(quads)], np.arange(24).reshape(6, 4))


def uvs(shape, count, indices=None):
    primvars = UsdGeom.PrimvarsAPI(shape)
    primvar = primvars.CreatePrimvar("st", Sdf.ValueTypeNames.TexCoord2fArray, "faceVarying")
    primvar.Set([(0, 0)] * count)
    if indices:
        primvar.SetIndices(indices)


def faulty(record):
    return {fault.subject.removeprefix("/W/") for fault in record.evidence.faults}


def test_sound_meshes_pass_however_they_are_written(check):
    stage = new_stage()
    box(stage, "/W/Mirrored").AddScaleOp().Set((-1, 1, 1))
    box(stage, "/W/LeftHanded", faces=INWARDS).CreateOrientationAttr("leftHanded")
    boxes(stage, "/W/Hollow", UNIT, INNER, flipped=[1])
    uvs(split_box(stage, "/W/Split", QUADS), 4, [0, 1, 2, 3] * 6)
    mesh(stage, "/W/TwoSided", CORNERS, [QUADS[0], INWARDS[0]])
    box(stage, "/W/HiddenAndWrong", faces=INWARDS).MakeInvisible()
    UsdGeom.Sphere.Define(stage, "/W/Ball")
    record = check(stage, MESHES, closed=True)
    assert (record.status, record.evidence.subjects) == (Status.PASS, 6)


def test_every_way_of_being_inside_out_is_found(check):
    stage = new_stage()
    box(stage, "/W/Whole", faces=INWARDS).CreateDoubleSidedAttr(True)
    split_box(stage, "/W/Split", INWARDS)
    box(stage, "/W/OneFace", faces=[*QUADS[1:], INWARDS[0]])
    boxes(stage, "/W/SmallShell", UNIT, ((2, 0, 0), (2.1, 0.1, 0.1)), flipped=[1])
    boxes(stage, "/W/Touching", UNIT, ((1, 1, 1), (1.1, 1.1, 1.1)), flipped=[1])
    record = check(stage, MESHES)
    assert faulty(record) == {"Whole", "Split", "OneFace", "SmallShell", "Touching"}
    assert (record.evidence.code, record.evidence.measure.observed) == ("mesh_inside_out", 5)


def merged(shape):
    """With one point wherever its shells touch, as after "merge by distance"."""
    points, index = np.unique(shape.GetPointsAttr().Get(), axis=0, return_inverse=True)
    corners = shape.GetFaceVertexIndicesAttr()
    shape.GetPointsAttr().Set(points.tolist())
    corners.Set(index.ravel()[np.array(corners.Get())].tolist())


@pytest.mark.parametrize(("flipped", "found"), [([1], {"Corner", "Edge", "Face"}), ([], set())])
def test_a_shell_does_not_hide_behind_one_that_it_touches(check, flipped, found):
    stage = new_stage()
    merged(boxes(stage, "/W/Corner", UNIT, ((1, 1, 1), (1.5, 1.5, 1.5)), flipped=flipped))
    merged(boxes(stage, "/W/Edge", UNIT, ((1, 1, 0), (1.5, 1.5, 1)), flipped=flipped))
    merged(boxes(stage, "/W/Face", UNIT, ((1, 0, 0), (1.5, 1, 1)), flipped=flipped))
    merged(
        boxes(stage, "/W/Hollow", UNIT, INNER, ((0.8, 0.8, 0.8), (0.9, 0.9, 0.9)), flipped=[1, 2])
    )
    assert faulty(check(stage, MESHES)) == found


def test_what_is_scaled_to_nothing_throughout_is_not_drawn(check):
    stage = new_stage(10)
    scale = box(stage, "/W/Gone").AddScaleOp()
    scale.Set((0, 0, 0), 0)
    assert check(stage, MESHES).evidence.code == "nothing_drawn"
    scale.Set((1, 1, 1), 10)
    assert check(stage, MESHES).status is Status.PASS


@pytest.mark.parametrize("broken", ["joint", "weight", "offset", None])
def test_a_rig_is_read_at_every_key(check, broken):
    def value(name):
        return np.nan if name == broken else 1.0

    stage = new_stage(10)
    skeleton, animation = rig(stage, ["hip"])
    smile = UsdSkel.BlendShape.Define(stage, "/W/Rig/Smile")
    smile.CreateOffsetsAttr([(0, 0, value("offset"))] * 8)
    binding = bind(box(stage, "/W/Rig/Body"), skeleton, [[0]], [[1]])
    binding.CreateBlendShapesAttr(["smile"])
    binding.CreateBlendShapeTargetsRel().SetTargets([smile.GetPath()])
    animation.CreateBlendShapesAttr(["smile"])
    for frame, height, weight in ((0, 0, 0), (5, 0, 0), (9, value("joint"), value("weight"))):
        key_joints(animation, ["hip"], frame, [(0, 0, height)])
        animation.CreateBlendShapeWeightsAttr().Set([weight], frame)
    assert faulty(check(stage, MESHES)) == ({"Rig/Body"} if broken else set())


def test_arrays_that_do_not_fit_are_found_at_any_key(check):
    stage = new_stage(10)
    uvs(box(stage, "/W/FewUvs"), 8)
    uvs(box(stage, "/W/StrayUv"), 4, [0, 1, 2, 4] * 6)
    box(stage, "/W/StrayIndex", faces=[*QUADS[1:], (0, 1, 3, 8)])
    box(stage, "/W/Counts").GetFaceVertexCountsAttr().Set([4] * 7)
    box(stage, "/W/Normals").CreateNormalsAttr([(0, 0, 1)] * 3)
    box(stage, "/W/NoPoints").GetPointsAttr().Clear()
    box(stage, "/W/Lost").AddTranslateOp().Set((np.nan, 0, 0))
    cached = box(stage, "/W/Cached").GetPointsAttr()
    cached.Set(CORNERS.tolist(), 0)
    cached.Set((CORNERS + np.inf).tolist(), 7)
    record = check(stage, MESHES)
    assert faulty(record) == {prim.GetName() for prim in stage.GetDefaultPrim().GetChildren()}
    assert record.reason.startswith("/W/FewUvs has 8 values of primvars:st for 24 face corners.")
    assert record.evidence.faults[0].authored.property == "/W/FewUvs.primvars:st"


@pytest.mark.parametrize(("closed", "status"), [(False, Status.PASS), (True, Status.FAIL)])
def test_a_hole_is_a_fault_only_on_request(check, closed, status):
    stage = new_stage()
    sheet(stage, "/W/Floor")
    assert check(stage, MESHES, closed=closed).status is status


def test_an_empty_scene_fails_and_a_broken_instancer_is_not_measured(check):
    stage = new_stage()
    assert check(stage, MESHES).status is Status.FAIL
    instancer(stage, "/W/Set", ["/W/Absent"], [0], [(0, 0, 0)])
    assert check(stage, MESHES).status is Status.UNKNOWN
