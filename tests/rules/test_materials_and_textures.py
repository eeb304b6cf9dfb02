import numpy as np
import OpenImageIO
import pytest

from tests.rules.scenes import FILE_INPUT, image, painted, usdz

WOOD = {"maps/wood.png": image()}
INTERFACE = "asset inputs:file.connect = </World/Paint.inputs:map>"
MDL = """uniform token info:implementationSource = "sourceAsset"
uniform asset info:mdl:sourceAsset = @Paint.mdl@"""
NAMED_MDL = MDL + '\nuniform token info:mdl:sourceAsset:subIdentifier = "Gloss"'


@pytest.fixture
def materials(run_check):
    def run(files, **changes):
        parameters = {
            "bindings": {"/World/Panel": "/World/Paint"},
            "purpose": "allPurpose",
            "render_context": "",
            "surface_shader_id": "UsdPreviewSurface",
        }
        return run_check(files, "materials/delivery", **{**parameters, **changes})

    return run


@pytest.mark.parametrize(
    ("text", "changes", "status", "mention"),
    [
        (painted(), {}, "PASS", "1 binding"),
        (painted(bound="Bare"), {}, "FAIL", "bound to /World/Bare"),
        (painted(bound="Gone"), {}, "FAIL", "no material"),
        (painted(), {"bindings": {"/World/Panl": "/World/Paint"}}, "FAIL", "Panel?"),
        (painted(), {"bindings": {"Panel": "/World/Paint"}}, "ERROR", "absolute prim path"),
        (painted(), {"surface_shader_id": "Other"}, "FAIL", "is UsdPreviewSurface"),
        (painted(bound="Bare"), {"bindings": {"/World/Panel": "/World/Bare"}}, "FAIL", "surface"),
        (painted("asset inputs:file = @maps/Wood.png@"), {}, "FAIL", "means maps/wood.png"),
        (painted(INTERFACE, interface="asset inputs:map = @no.png@"), {}, "FAIL", "no.png"),
        (painted("asset inputs:file.timeSamples = {1: @no.png@}"), {}, "FAIL", "no.png"),
        (painted(interface="asset inputs:unused = @no.png@"), {}, "PASS", "1 binding"),
        (painted(INTERFACE), {}, "UNKNOWN", "not in the scene"),
        (
            painted("float inputs:x.connect = </World/Paint/Surface.outputs:surface>"),
            {},
            "UNKNOWN",
            "cycle",
        ),
        (
            painted(surface='uniform token info:implementationSource = "sourceCode"'),
            {},
            "UNKNOWN",
            "inline",
        ),
        (painted(surface=NAMED_MDL), {"surface_shader_id": "Gloss"}, "UNKNOWN", "MDL module"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_materials(materials, text, changes, status, mention):
    record = materials({"scene.usda": text, **WOOD}, **changes)
    assert (record.status, mention in record.reason) == (status, True), record.reason


@pytest.mark.parametrize(("surface", "status"), [(NAMED_MDL, "PASS"), (MDL, "UNKNOWN")])
def test_a_source_asset_is_known_by_its_sub_identifier(materials, surface, status):
    files = {"scene.usda": painted(surface=surface), "Paint.mdl": "mdl 1.6;", **WOOD}
    assert materials(files, surface_shader_id="Gloss").status == status


@pytest.mark.parametrize(
    ("content", "budget", "status"),
    [
        (image(), {"max_pixels": 512, "max_bytes": len(image())}, "PASS"),
        (image("JPEG"), {}, "PASS"),
        (image()[:-200], {}, "FAIL"),
        (image()[:200] + b"x" + image()[201:], {}, "FAIL"),
        (image("JPEG")[:-100], {}, "FAIL"),
        (b"", {}, "FAIL"),
        (b"<html>Not found</html>", {}, "FAIL"),
        (b"version https://git-lfs.github.com/spec/v1\n", {}, "FAIL"),
        (image(), {"max_pixels": 511}, "UNKNOWN"),
        (image(), {"max_bytes": 100}, "UNKNOWN"),
        (image(frames=2), {}, "UNKNOWN"),
        (image("BMP"), {}, "UNKNOWN"),
    ],
    ids=lambda value: f"{len(value)}B" if isinstance(value, bytes) else None,
)
def test_both_checks_judge_an_images_bytes_alike(judge, content, budget, status):
    named = {"asset_attribute": FILE_INPUT, **budget}
    checks = [
        {"pack": "textures.decode", "check": "image", "parameters": named},
        {"pack": "scene.audit", "check": "textures", "parameters": budget},
    ]
    result = judge({"scene.usda": painted(), "maps/wood.png": content}, {"checks": checks}).result
    assert [check.status for check in result.checks[1:]] == [status, status]
    assert "maps/wood.png" in result.checks[1].reason


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (painted(INTERFACE, interface="asset inputs:map = @maps/wood.png@"), "PASS"),
        (painted(""), "FAIL"),
        (painted("asset inputs:file = @@"), "FAIL"),
        (painted('string inputs:file = "maps/wood.png"'), "FAIL"),
        (painted("asset inputs:file = @no.png@"), "UNKNOWN"),
        (painted().replace("UsdUVTexture", "Other"), "UNKNOWN"),
        (painted("asset inputs:file.timeSamples = {1: @maps/wood.png@}"), "UNKNOWN"),
        (painted("asset inputs:file.connect = </World/Paint/Surface.outputs:surface>"), "UNKNOWN"),
        (painted(INTERFACE, interface=f"asset inputs:map.connect = <{FILE_INPUT}>"), "UNKNOWN"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_the_named_texture_is_traced_to_one_file(run_check, text, status):
    files = {"scene.usda": text, **WOOD}
    assert run_check(files, "textures.decode/image", asset_attribute=FILE_INPUT).status == status


def test_every_udim_tile_is_decoded(run_check):
    text = painted("asset inputs:file = @./wood.<UDIM>.png@")
    files = {"scene.usda": text, "wood.1001.png": image(), "wood.1101.png": b"damaged"}
    record = run_check(files, "textures.decode/image", asset_attribute=FILE_INPUT)
    assert (record.status, record.evidence.subjects) == ("FAIL", 2)
    assert "wood.1101.png" in record.reason


@pytest.mark.parametrize(("content", "status"), [(image(), "PASS"), (b"x", "FAIL")], ids=["", ""])
def test_files_are_read_inside_a_package(run_check, materials, content, status):
    files = {"prop.usdz": usdz({"prop.usda": painted(), "maps/wood.png": content})}
    named = run_check(files, "textures.decode/image", asset_attribute=FILE_INPUT)
    assert named.status == run_check(files, "scene.audit/textures").status == status
    assert "prop.usdz[maps/wood.png]" in named.reason
    assert materials(files).status == "PASS"


@pytest.mark.parametrize(
    ("asset", "check", "parameters", "status"),
    [
        ("maps/wood.png", "files", {}, "PASS"),
        ("maps/oak.png", "files", {}, "FAIL"),
        ("maps/oak.png", "textures", {}, "FAIL"),
        ("sky.exr", "textures", {}, "FAIL"),
        ("OmniPBR.mdl", "files", {}, "PASS"),
        ("Walnut.mdl", "files", {}, "UNKNOWN"),
        ("OmniPBR.mdl", "files", {"runtime_libraries": "require_local"}, "FAIL"),
    ],
)
def test_audits_of_files(run_check, asset, check, parameters, status):
    files = {"scene.usda": painted(f"asset inputs:file = @{asset}@"), "sky.exr": b"v/1", **WOOD}
    record = run_check(files, f"scene.audit/{check}", **parameters)
    assert (record.status, record.evidence.subjects) == (status, 1)


def test_a_git_lfs_pointer_is_not_the_file(judge, materials):
    files = {
        "scene.usda": painted("asset inputs:file = @./wood.tx@"),
        "wood.tx": "version https://git-lfs.github.com/spec/v1\n",
    }
    result = judge(files, {"checks": [{"pack": "scene.audit", "check": "files"}]}).result
    records = [*result.checks, materials(files)]
    assert [record.status for record in records] == ["UNKNOWN", "FAIL", "FAIL"]
    assert all("wood.tx is a Git LFS pointer" in record.reason for record in records)


@pytest.mark.parametrize("suffix", ["exr", "tif", "webp", "hdr", "tga", "bmp"])
def test_studio_formats_are_decoded_in_full(run_check, tmp_path, suffix):
    name = f"wood.{suffix}"
    OpenImageIO.ImageBuf(np.random.default_rng(0).random((48, 64, 3), "f")).write(
        str(tmp_path / name)
    )
    whole = (tmp_path / name).read_bytes()

    def audit(content, **budget):
        members = {"prop.usda": painted(f"asset inputs:file = @./{name}@"), name: content}
        return run_check({"prop.usdz": usdz(members)}, "scene.audit/textures", **budget)

    assert audit(whole).status == "PASS"
    assert audit(whole, max_pixels=48 * 64 - 1).status == "UNKNOWN"
    cut = audit(whole[: len(whole) // 2])
    assert (cut.status, f"prop.usdz[{name}] does not decode" in cut.reason) == ("FAIL", True)


def test_another_material_that_is_really_drawn_is_named(materials):
    bound = """def Xform "World" (apiSchemas = ["MaterialBindingAPI"]) {
    rel material:binding = </World/Paint>"""
    files = {"scene.usda": painted(bound="Bare").replace('def Xform "World" {', bound), **WOOD}
    record = materials(files, bindings={"/World": "/World/Paint"})
    assert "/World/Bare is drawn on /World/Panel. Nothing beneath it is" in record.reason
