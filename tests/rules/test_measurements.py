import math

import pytest

from tests.rules.scenes import CLOCK, prim, scene, translated, triangle

TURNED = """double size = 100
float3[] extent = [(0, 0, 0), (1, 1, 1)]
double xformOp:rotateZ = 45
uniform token[] xformOpOrder = ["xformOp:rotateZ"]"""
LABEL = """string text = "A"
bool lit = true
int count = 1
double length = 250
double broken = nan
color3f colour = (0.2158605, 0, 1)
color3f[] primvars:displayColor = [(1, 0, 0)]"""
SLIDES = translated(".timeSamples = {0: (200, 0, 0), 10: (100, 0, 0)}")
ROOM = scene(
    prim("Cube", "Crate", TURNED),
    prim("Sphere", "Ball", "double radius = 50", SLIDES),
    prim("Cube", "Off", metadata="active = false"),
    prim("Xform", "Group", triangle(), LABEL),
    metadata=f'metersPerUnit = 0.01\nupAxis = "Z"\n{CLOCK}',
)


@pytest.fixture
def measure(run_check):
    return lambda check, text=ROOM, **values: run_check(
        text, f"brief.measurements/{check}", **values
    )


def test_bounds_come_from_the_turned_shape_in_metres_and_not_from_its_extent(measure):
    asked = {"path": "/World/Crate", "time_code": 0, "tolerance_m": 1e-9}
    right = measure("bounds", **asked, size_m=[math.sqrt(2), None, 1], center_m=[0, 0, 0])
    wrong = measure("bounds", **asked, size_m=[None, None, 1], maximum_m=[None, 0.5, None])
    assert (right.status, wrong.status) == ("PASS", "FAIL")
    assert wrong.evidence.measure.observed == pytest.approx(math.sqrt(0.5) - 0.5)
    assert "maximum of /World/Crate along Y" in wrong.reason


@pytest.mark.parametrize(
    ("text", "path", "size_m", "status"),
    [
        (ROOM, "/World/Off", [1, 1, 1], "FAIL"),
        (ROOM, "/World/Group", [1, 1, 1], "UNKNOWN"),
        (ROOM.replace("metersPerUnit = 0.01", ""), "/World/Ball", [1, 1, 1], "UNKNOWN"),
        (ROOM.replace("radius = 50", "radius = nan"), "/World/Ball", [1, 1, 1], "UNKNOWN"),
        (ROOM, "/World/Ball", [None, None, None], "ERROR"),
        (ROOM, "/World/Ball", None, "ERROR"),
    ],
    ids=["inactive", "group", "no units", "not finite", "all null", "nothing asked"],
)
def test_bounds_that_cannot_be_measured_never_pass(measure, text, path, size_m, status):
    record = measure("bounds", text, path=path, time_code=0, tolerance_m=9, size_m=size_m)
    assert record.status == status


@pytest.mark.parametrize(
    ("time_code", "b", "status", "begins_m"),
    [
        (0, "Ball", "PASS", 1.5),
        (10, "Ball", "FAIL", 0.5),
        (0, "Gone", "FAIL", None),
        (0, "Group", "UNKNOWN", None),
    ],
)
def test_axis_gap(measure, time_code, b, status, begins_m):
    pair = {"a": "/World/Crate", "b": f"/World/{b}", "axis": "x"}
    record = measure("axis_gap", **pair, time_code=time_code, minimum_m=0.8, tolerance_m=0.01)
    assert record.status == status
    if begins_m:
        assert record.evidence.measure.observed == pytest.approx(begins_m - math.sqrt(0.5))


@pytest.mark.parametrize(
    ("parent", "kind", "count", "status"),
    [
        ("/World", "Cube", 1, "PASS"),
        ("/World", "Cube", 2, "FAIL"),
        ("/World", "Mesh", 0, "PASS"),
        ("/Gone", "Mesh", 0, "FAIL"),
    ],
)
def test_children_are_direct_active_and_of_the_exact_type(measure, parent, kind, count, status):
    assert measure("children", parent=parent, type=kind, count=count).status == status


@pytest.mark.parametrize(
    ("text", "values", "status"),
    [
        (ROOM, {"upAxis": "Z", "metersPerUnit": 0.01, "startTimeCode": 0}, "PASS"),
        (ROOM, {"upAxis": "Y"}, "FAIL"),
        (ROOM, {"endTimeCode": 25}, "FAIL"),
        (scene(), {"timeCodesPerSecond": 24}, "FAIL"),
        (ROOM, {"upaxis": "Z"}, "ERROR"),
    ],
    ids=["equal", "axis", "number", "only the fallback", "misspelt"],
)
def test_metadata(measure, text, values, status):
    assert measure("metadata", text, values=values, tolerance=1e-9).status == status


@pytest.mark.parametrize(
    ("attribute", "expected", "options", "status"),
    [
        ("Group.text", "A", {}, "PASS"),
        ("Group.text", "B", {}, "FAIL"),
        ("Group.lit", True, {}, "PASS"),
        ("Group.count", True, {}, "FAIL"),
        ("Group.length", 0.25, {"unit_scale": 0.001}, "PASS"),
        ("Group.length", 0.25, {}, "FAIL"),
        ("Group.broken", 0, {}, "FAIL"),
        ("Ball.xformOp:translate", [150, 0, 0], {}, "PASS"),
        # The sRGB standard's table gives 0.2158605 for the level 128.
        ("Group.colour", [128 / 255, 0, 1], {"expected_encoding": "srgb"}, "PASS"),
        ("Group.colour", [128 / 255, 0, 1], {"expected_encoding": "linear_rgb"}, "FAIL"),
        ("Group.colour", [128, 0, 255], {"expected_encoding": "srgb"}, "ERROR"),
        ("Group.primvars:displayColor", [1, 0, 0], {}, "PASS"),
        ("Group.colour", 1, {}, "UNKNOWN"),
        ("Group.lit", 1, {}, "UNKNOWN"),
        ("Group.text", 1, {}, "UNKNOWN"),
        ("Group.visibility", "inherited", {}, "UNKNOWN"),
        ("Gone.text", "A", {}, "UNKNOWN"),
    ],
)
def test_attribute_value(measure, attribute, expected, options, status):
    asked = {"attribute": f"/World/{attribute}", "expected": expected, **options}
    assert measure("attribute_value", **asked, time_code=5, tolerance=1e-6).status == status


@pytest.mark.parametrize(("interface", "status"), [(" = 0.9", "UNKNOWN"), ("", "PASS")])
def test_a_value_that_a_connection_overrides_does_not_count(measure, interface, status):
    wired = "float inputs:gloss = 0.25\nfloat inputs:gloss.connect = </World/Paint.inputs:gloss>"
    shader = prim("Shader", "Surface", wired)
    text = scene(prim("Material", "Paint", f"float inputs:gloss{interface}", shader))
    asked = {"attribute": "/World/Paint/Surface.inputs:gloss", "expected": 0.25}
    assert measure("attribute_value", text, **asked, time_code=0, tolerance=0).status == status


def test_each_wrong_side_of_a_box_is_a_fault_with_its_own_fix(measure):
    asked = {"path": "/World/Ball", "time_code": 5, "tolerance_m": 0.001}
    faults = measure("bounds", **asked, size_m=[1, 1.1, 1], center_m=[1.2, 0, 0]).evidence.faults
    assert [fault.observed for fault in faults] == pytest.approx([0.3, -0.1])
    assert (faults[0].direction, faults[0].frame, faults[0].cause) == ((-1, 0, 0), 5, None)
    assert faults[0].authored.property == "/World/Ball.xformOp:translate"
    assert faults[1].fix == "Make /World/Ball 100 mm longer along Y."


def test_wrong_units_are_named_as_the_cause_only_if_other_units_pass(measure):
    asked = {"path": "/World/Ball", "time_code": 0, "tolerance_m": 0.001}
    (fault, *_) = measure("bounds", **asked, size_m=[100, 100, 100]).evidence.faults
    assert (fault.cause, "metersPerUnit to 1:" in fault.fix) == ("units", True)
    assert measure("bounds", **asked, size_m=[100, 100, 90]).evidence.faults[0].cause is None


def test_each_wrong_setting_is_a_fault(measure):
    values = {"upAxis": "Y", "metersPerUnit": 1, "endTimeCode": 24}
    faults = measure("metadata", values=values, tolerance=0).evidence.faults
    assert [fault.authored.property for fault in faults] == ["upAxis", "metersPerUnit"]


SKINNED = prim(
    "SkelRoot",
    "Rig",
    prim(
        "Skeleton",
        "Bones",
        'uniform token[] joints = ["a"]',
        "uniform matrix4d[] bindTransforms = [((1,0,0,0),(0,1,0,0),(0,0,1,0),(0,0,0,1))]",
        "uniform matrix4d[] restTransforms = [((1,0,0,0),(0,1,0,0),(0,0,1,0),(5,0,0,1))]",
    ),
    triangle(
        "Panel",
        "rel skel:skeleton = </World/Rig/Bones>",
        'int[] primvars:skel:jointIndices = [0] (interpolation = "constant")',
        'float[] primvars:skel:jointWeights = [1] (interpolation = "constant")',
        metadata='apiSchemas = ["SkelBindingAPI"]',
    ),
)
INSTANCED = prim(
    "PointInstancer",
    "Rig",
    "rel prototypes = </World/Rig/Panel>",
    "int[] protoIndices = [0]",
    "point3f[] positions = [(5, 0, 0)]",
    triangle(),
)


@pytest.mark.parametrize("holder", [SKINNED, INSTANCED], ids=["skinned", "instanced"])
def test_a_shape_that_is_drawn_elsewhere_has_no_box_of_its_own(measure, holder):
    text = scene(holder, triangle("Plain"))
    asked = {"time_code": 0, "tolerance_m": 0.001, "minimum_m": [0, 0, 0]}
    assert measure("bounds", text, path="/World/Rig/Panel", **asked).status == "UNKNOWN"
    assert measure("bounds", text, path="/World/Plain", **asked).status == "PASS"
