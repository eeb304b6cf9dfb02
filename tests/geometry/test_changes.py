import pytest
from pxr import Gf, Sdf, UsdGeom, UsdShade

from acceptance_pipeline import Status
from tests.scene.stages import CORNERS, box, instancer, move, new_stage, text


def room():
    stage = new_stage(10, meters=0.5)
    move(UsdGeom.Xform.Define(stage, "/W/Chair"), {0: (1, 0, 0), 10: (2, 0, 0)})
    seat = box(stage, "/W/Chair/Seat")
    seat.CreateDisplayColorPrimvar("constant").Set([(1, 0, 0)])
    box(stage, "/W/Lamp/Shade")
    instancer(stage, "/W/Rugs", ["/W/Rugs/Kit/Rug"], [0, 0], [(0, 0, 0), (1, 0, 0)])
    box(stage, "/W/Rugs/Kit/Rug")
    stage.GetPrimAtPath("/W/Rugs/Kit").SetSpecifier(Sdf.SpecifierOver)
    paint = UsdShade.Shader.Define(stage, "/W/Paint")
    paint.CreateInput("file", Sdf.ValueTypeNames.Asset).Set("./oak.png")
    paint.CreateInput("roughness", Sdf.ValueTypeNames.Float).Set(0.3)
    return stage


@pytest.fixture
def only(run_check):
    def run(stage, files=None, beside=None, **more):
        delivery = {"scene.usda": text(stage), **(files or {"oak.png": "oak"})}
        beside = {
            "approved.usda": text(room()),
            **({"oak.png": "oak"} if beside is None else beside),
        }
        more = {"baseline": "approved.usda", "may_change": ["/W/Lamp"], **more}
        return run_check(delivery, "scene.changes/only", beside, **more)

    return run


def put(path, value, *time):
    return lambda stage: stage.GetAttributeAtPath(path).Set(value, *time)


EDITS = {
    "added": ("/W/Extra", lambda stage: box(stage, "/W/Extra/Shape")),
    "deactivated": ("/W/Chair", lambda stage: stage.GetPrimAtPath("/W/Chair").SetActive(False)),
    "hidden": ("/W/Chair", put("/W/Chair.visibility", "invisible")),
    "detour": ("/W/Chair", put("/W/Chair.xformOp:translate", (1.5, 0.01, 0), 5)),
    "turned": (
        "/W/Chair/Seat",
        lambda stage: UsdGeom.Mesh.Get(stage, "/W/Chair/Seat").AddRotateZOp().Set(1),
    ),
    "reshaped": ("/W/Chair/Seat", put("/W/Chair/Seat.points", (CORNERS * 1.01).tolist())),
    "subdivided": ("/W/Chair/Seat", put("/W/Chair/Seat.subdivisionScheme", "catmullClark")),
    "recoloured": ("/W/Chair/Seat", put("/W/Chair/Seat.primvars:displayColor", [(1, 0.01, 0)])),
    "prototype": ("/W/Rugs/Kit/Rug", put("/W/Rugs/Kit/Rug.points", (CORNERS * 2).tolist())),
    "masked": (
        "/W/Rugs",
        lambda stage: UsdGeom.PointInstancer.Get(stage, "/W/Rugs").DeactivateId(1),
    ),
    "keyed": ("/W/Paint", put("/W/Paint.inputs:roughness", 0.9, 7)),
    "rewired": (
        "/W/Paint",
        lambda stage: stage.GetAttributeAtPath("/W/Paint.inputs:file").AddConnection("/W/Lamp.x"),
    ),
    "units": ("/", lambda stage: UsdGeom.SetStageMetersPerUnit(stage, 1)),
}


@pytest.mark.parametrize("name", EDITS)
def test_each_kind_of_change_names_its_one_prim(only, name):
    stage, (subject, edit) = room(), EDITS[name]
    edit(stage)
    record = only(stage)
    assert record.status is Status.FAIL
    assert {fault.subject for fault in record.evidence.faults} == {subject}


def test_the_same_scene_written_another_way_is_unchanged(only):
    stage = room()
    chair = UsdGeom.Xformable.Get(stage, "/W/Chair")
    matrix = chair.MakeMatrixXform()
    for frame in (0, 4, 10):
        matrix.Set(Gf.Matrix4d().SetTranslate((1 + frame / 10, 0, 0)), frame)
    seat = UsdGeom.Mesh.Get(stage, "/W/Chair/Seat")
    seat.CreatePurposeAttr("default")
    seat.GetDisplayColorPrimvar().Set([(0, 0, 0), (1, 0, 0)])
    seat.GetDisplayColorPrimvar().SetIndices([1])
    put("/W/Paint.inputs:roughness", 0.3, 7)(stage)
    put("/W/Paint.inputs:file", "./maps/wood.png")(stage)
    box(stage, "/W/Lamp/Bulb")
    assert only(stage, {"maps/wood.png": "oak"}).status is Status.PASS


def test_a_move_is_measured_in_metres_against_the_tolerance(only):
    stage = room()
    put("/W/Chair.xformOp:translate", (2, 0.004, 0), 10)(stage)
    (fault,) = only(stage).evidence.faults
    assert (fault.observed, fault.frame) == (pytest.approx(0.002), 10)
    assert fault.direction == pytest.approx((0, -1, 0))
    assert only(stage, tolerance_m=0.002).status is Status.PASS


def test_a_repainted_texture_is_a_change_if_the_owner_kept_the_old_one(only):
    assert only(room(), {"oak.png": "pine"}).status is Status.FAIL
    record = only(room(), {"oak.png": "pine"}, beside={})
    assert record.status is Status.PASS
    assert "Only the names of oak.png" in record.evidence.unchecked[0]


def test_nothing_to_compare_is_no_pass(only):
    assert only(room(), baseline="absent.usda").status is Status.ERROR
    assert only(room(), may_change="*").status is Status.UNKNOWN
