"""Textures and shaders that are absent, elsewhere or unreadable hold up no other check."""

import os
import unicodedata

import pytest

from acceptance_pipeline import Limits
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.evaluation.worker_jobs import Session
from tests.rules.scenes import BASELINE, image, painted, prim, scene, triangle, usdz

CHILDREN = {
    "id": "parts",
    "pack": "brief.measurements",
    "check": "children",
    "parameters": {"parent": "/World", "type": "Mesh", "count": 1},
}
VARNISH = """<?xml version="1.0"?>
<materialx version="1.38" fileprefix="maps/">
  <image name="grain" type="color3"><input name="file" type="filename" value="wood.png"/></image>
  <surfacematerial name="Varnish" type="material"/>
</materialx>"""


def textured(path):
    return painted(f"asset inputs:file = @{path}@")


def obstacles(result):
    return {check.id: check.status for check in result.checks if check.stands_in_the_way}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("path", ["C:/job/wood.png", "../wood.png", "{pipe}"])
def test_a_texture_elsewhere_is_never_opened_and_the_other_checks_run(
    judge, tmp_path, path, packed
):
    # Whoever opens a pipe that has no writer waits for ever.
    os.mkfifo(tmp_path / "wood.png")
    path = path.format(pipe=tmp_path / "wood.png")
    files = {"scene.usda": textured(path)}
    files = {"prop.usdz": usdz(files)} if packed else files
    contract = {**BASELINE, "checks": [CHILDREN]}
    result = judge(files, contract, limits=Limits(check_timeout_s=30)).result
    assert result.verdict == "EVALUATION_ERROR"
    needing = dict.fromkeys(["core.artifact", "usd.12", "audit.files", "audit.textures"], "UNKNOWN")
    assert obstacles(result) == {"core.input": "ERROR", **needing}, result.summary()
    assert all(path in result.check(name).reason for name in ("core.input", *needing))


def test_a_second_admission_in_one_process_still_sees_the_path(tmp_path):
    folder = tmp_path
    (folder / "scene.usda").write_text(textured("C:/wood.png"))
    session = Session()
    for _ in range(2):
        admission = session.admit(
            folder, {"scene.usda": ""}, folder, Plan(source="owner"), Limits()
        )
        assert [each.authored for each in admission.dependencies if each.outside] == ["C:/wood.png"]


@pytest.mark.parametrize(
    ("module", "verdict"),
    [
        ("OmniPBR.mdl", "ACCEPT_FOR_USE"),
        ("gltf/pbr.mdl", "ACCEPT_FOR_USE"),
        ("./OmniPBR.mdl", "INSUFFICIENT_EVIDENCE"),
        ("Walnut.mdl", "INSUFFICIENT_EVIDENCE"),
    ],
)
def test_a_renderers_own_module_is_assumed(judge, module, verdict):
    result = judge(textured(module), BASELINE).result
    assumed = [each.text for each in result.check("audit.files").evidence.assumptions]
    assert result.verdict == verdict
    assert (module in "".join(assumed)) == (verdict == "ACCEPT_FOR_USE")


def varnished(document=VARNISH, **files):
    looks = prim("Scope", "Looks", metadata="references = @./a.mtlx@</MaterialX/Materials>")
    panel = triangle(
        "Panel",
        "rel material:binding = </World/Looks/Varnish>",
        metadata='apiSchemas = ["MaterialBindingAPI"]',
    )
    return {"scene.usda": scene(looks, panel), "a.mtlx": document, **files}


def test_materialx_leaves_only_material_checks_unknown(judge):
    bindings = {"/World/Panel": "/World/Looks/Varnish"}
    parameters = {
        "bindings": bindings,
        "purpose": "",
        "render_context": "",
        "surface_shader_id": "",
    }
    material = {"id": "look", "pack": "materials", "check": "delivery", "parameters": parameters}
    files = {**varnished(), "maps/wood.png": image()}
    result = judge(files, {**BASELINE, "checks": [CHILDREN, material]}).result
    assert obstacles(result) == {"look": "UNKNOWN"}
    assert "a.mtlx is MaterialX" in result.check("look").reason
    assert set(result.identity.candidate.files) == set(files)


@pytest.mark.parametrize(
    ("document", "verdict", "named"),
    [
        (VARNISH, "REJECT", "maps/wood.png"),
        (VARNISH.replace("Varnish", "Wax").replace("filename", ""), "REJECT", "Panel"),
        (VARNISH[:-20], "EVALUATION_ERROR", "not readable XML"),
        (VARNISH.replace("maps/", "../"), "EVALUATION_ERROR", "../wood.png"),
    ],
    ids=["texture absent", "material absent", "cut short", "texture outside"],
)
def test_faults_around_a_materialx_document_are_still_found(judge, document, verdict, named):
    result = judge(varnished(document), BASELINE).result
    assert (result.verdict, named in result.summary()) == (verdict, True), result.summary()


@pytest.mark.parametrize(("authored", "delivered"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_names_that_differ_only_in_unicode_form_match(judge, authored, delivered):
    texts = {
        "scene.usda": scene(prim("", "Door", metadata="references = @./Tür/Tür.usda@")),
        "Tür/Tür.usda": textured("./bößé.<UDIM>.png"),
    }
    files = {name: unicodedata.normalize(authored, text) for name, text in texts.items()}
    files["Tür/bößé.1001.png"] = image()
    files = {unicodedata.normalize(delivered, name): content for name, content in files.items()}
    result = judge(files, BASELINE).result
    assert obstacles(result) == {}
    assert result.check("audit.textures").evidence.subjects == 1


def test_a_folder_of_one_layer_is_not_said_to_have_come_by_itself(judge):
    reason = judge(painted(), BASELINE).result.checks[0].reason
    assert "holds no other file" in reason


def test_an_absent_materialx_document_holds_up_no_other_check(judge):
    result = judge(varnished()["scene.usda"], {**BASELINE, "checks": [CHILDREN]}).result
    statuses = [result.check(name).status for name in ("usd.12", "audit.files", "parts")]
    assert statuses == ["FAIL", "FAIL", "PASS"]
