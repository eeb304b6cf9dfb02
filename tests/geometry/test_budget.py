import io

from PIL import Image
from pxr import Sdf, UsdShade

from acceptance_pipeline import Status
from tests.scene.stages import box, instancer, new_stage, text

BUDGET = "geometry.asset/budget"


def png(width, height):
    content = io.BytesIO()
    Image.new("RGB", (width, height)).save(content, "PNG")
    return content.getvalue()


def paint(shape, name, texture=None):
    stage = shape.GetPrim().GetStage()
    material = UsdShade.Material.Define(stage, f"/W/Looks/{name}")
    reader = UsdShade.Shader.Define(stage, f"/W/Looks/{name}Reader")
    material.CreateSurfaceOutput().ConnectToSource(reader.ConnectableAPI(), "rgb")
    if texture:
        reader.CreateInput("file", Sdf.ValueTypeNames.Asset).Set(texture)
    UsdShade.MaterialBindingAPI.Apply(shape.GetPrim()).Bind(material)


def test_triangles_count_once_for_each_instance_at_the_busiest_moment(check):
    stage = new_stage(10)
    box(stage, "/W/Set/Rock", scheme="catmullClark")
    instancer(stage, "/W/Set", ["/W/Set/Rock"], [0] * 3, [(0, 0, 0)] * 3)
    for name, shown in (("Early", 0), ("Late", 5)):
        visibility = box(stage, f"/W/{name}").CreateVisibilityAttr()
        for frame in (0, 5):
            visibility.Set("inherited" if frame == shown else "invisible", frame)
    assert check(stage, BUDGET, max_triangles=48).status is Status.PASS
    (fault,) = check(stage, BUDGET, max_triangles=47).evidence.faults
    assert fault.observed == 48
    assert "/W/Set/Rock (36)" in fault.fix


def test_every_count_that_is_over_is_a_fault(run_check):
    stage = new_stage()
    paint(box(stage, "/W/A"), "Oak", "./oak.<UDIM>.png")
    paint(box(stage, "/W/B"), "Plain")
    tiles = {"oak.1001.png": png(8, 8), "oak.1002.png": png(16, 64)}
    delivery = {"scene.usda": text(stage), **tiles}
    record = run_check(delivery, BUDGET, max_materials=1, max_texture_px=32, max_bytes=100)
    found = {fault.unit: (fault.subject, fault.observed) for fault in record.evidence.faults}
    size = sum(map(len, delivery.values()))
    assert found == {"materials": ("/", 2), "px": ("oak.1002.png", 64), "bytes": ("/", size)}
    within = run_check(delivery, BUDGET, path="/W/B", max_materials=1, max_texture_px=32)
    assert within.status is Status.PASS


def test_an_absent_texture_has_no_size(check):
    stage = new_stage()
    paint(box(stage, "/W/A"), "Oak", "./oak.png")
    record = check(stage, BUDGET, max_texture_px=32, max_triangles=12)
    assert (record.status, record.evidence.code) == (Status.UNKNOWN, "file_absent")
