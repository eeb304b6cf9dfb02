import pytest

from acceptance_pipeline import evaluate
from tests.rules.scenes import image, painted, prim, scene, triangle

UVS = 'texCoord2f[] primvars:st = [(0, 0), (1, 0), (0, 1)] (interpolation = "vertex")'
READER = prim(
    "Shader",
    "Reader",
    'uniform token info:id = "UsdPrimvarReader_float2"',
    "string inputs:varname.connect = </World/Paint.inputs:uvs>",
    "float2 outputs:result",
)
MAPPED = "float2 inputs:st.connect = </World/Paint/Reader.outputs:result>"
SOUND = painted(
    f"asset inputs:file = @./wood.png@\n{MAPPED}", interface=f'string inputs:uvs = "st"\n{READER}'
).replace("int[] faceVertexCounts", f"{UVS}\nint[] faceVertexCounts")
WITHOUT_UVS = SOUND.replace(UVS, "")
SURFACE = "token outputs:surface.connect"


@pytest.mark.parametrize(
    ("text", "status", "named"),
    [
        (SOUND, "PASS", "is whole"),
        (SOUND.replace(SURFACE, "token outputs:mdl:surface.connect"), "PASS", "is whole"),
        (SOUND.replace("</World/Paint>", "None"), "PASS", "Nothing to assess"),
        (SOUND.replace(MAPPED, ""), "PASS", "shows one texel"),
        (
            WITHOUT_UVS.replace('"World" {', '"World" {\nfloat2 primvars:st = (0, 0)'),
            "PASS",
            "whole",
        ),
        (WITHOUT_UVS, "FAIL", "/World/Panel has no primvar st"),
        (SOUND.replace("[(0, 0), (1, 0), (0, 1)]", "[]"), "FAIL", "has no primvar st"),
        (SOUND.replace('uvs = "st"', 'uvs = "UV Map"'), "FAIL", "has no primvar UV Map"),
        (SOUND.replace("</World/Paint>", "</World/Bare>"), "FAIL", "has no surface shader"),
        (SOUND.replace("</World/Paint>", "</World/Gone>"), "FAIL", "/World/Gone, which is not"),
        (SOUND.replace("Reader.outputs:result", "Reader.outputs:uv"), "FAIL", "does not exist"),
        (SOUND.replace("Paint/Reader.", "Paint/Gone."), "FAIL", "does not exist"),
        (SOUND.replace("outputs:result", "outputs:uv"), "FAIL", "does not have"),
        (SOUND.replace("Reader.outputs:result", "Texture.outputs:rgb"), "FAIL", "cycle"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_wiring(run_check, text, status, named):
    record = run_check({"scene.usda": text, "wood.png": image()}, "materials/wiring")
    assert (record.status, named in record.reason) == (status, True), record.reason
    assert record.evidence.measure.observed == len(record.evidence.faults)


def test_the_fix_names_the_uv_map_that_the_mesh_has(run_check):
    record = run_check(SOUND.replace("primvars:st", "primvars:UVMap"), "materials/wiring")
    assert "make the material read UVMap" in record.evidence.faults[0].fix


def test_a_path_that_draws_nothing_is_unknown(run_check):
    text = scene(prim("Xform", "Empty"), triangle())
    assert run_check(text, "materials/wiring", path="/World/Empty").status == "UNKNOWN"


def test_asset_health_advises_on_a_scene_with_no_contract_and_gates_when_included(judge, deliver):
    folder = deliver({"scene.usda": WITHOUT_UVS, "wood.png": image()})
    result = evaluate(folder).result
    wiring = result.check("materials.wiring")
    assert (result.verdict, wiring.status, wiring.required) == ("ACCEPT_FOR_USE", "FAIL", False)
    assert judge(folder, {"include": ["asset-health"]}).verdict == "REJECT"


@pytest.mark.parametrize(
    ("asset", "verdict"),
    [
        ("wood.png", "REJECT"),
        ("w.<UDIM>.png", "ACCEPT_FOR_USE"),
        ("no.png", "INSUFFICIENT_EVIDENCE"),
    ],
)
def test_a_normal_map_without_scale_and_bias(judge, asset, verdict):
    text = SOUND.replace("color3f inputs:diffuseColor", "normal3f inputs:normal")
    files = {
        "scene.usda": text.replace("wood.png", asset),
        "wood.png": image(),
        "w.1001.png": image(),
    }
    assert judge(files, {"include": ["asset-health"]}).verdict == verdict
