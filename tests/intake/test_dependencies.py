import os
import zipfile

import pytest
from pxr import UsdUtils

from acceptance_pipeline import Limits
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.intake.owner_scene import open_owner_scene, owner_scene_files
from tests.examples import CLOCK, CLOCK_CONTRACT, GOOD, scene, statuses

PART = '#usda 1.0\n(defaultPrim = "Part")\ndef Cube "Part" {\n}\n'


def referring(path, arc="references"):
    return scene(f'def "Part" ({arc} = @{path}@) {{\n}}')


def textured(path):
    return scene(f"asset map = @{path}@")


def clipped(clips):
    clips = f'dictionary default = {{\n{clips}\nstring primPath = "/Part"\n}}'
    return scene(f'def "Part" (clips = {{\n{clips}\n}}) {{\n}}')


def template(path):
    times = "double templateStartTime = 1\ndouble templateEndTime = 2\ndouble templateStride = 1"
    return clipped(f'string templateAssetPath = "{path}"\n{times}')


def in_unselected_variant(path):
    variants = f'variantSet "v" = {{\n"a" {{\n}}\n"b" (references = @{path}@) {{\n}}\n}}'
    return scene(
        f'def "Part" (variants = {{string v = "a"}}\nvariantSets = "v") {{\n{variants}\n}}'
    )


def first_reason(evidence):
    return evidence.result.checks[0].reason


@pytest.mark.parametrize(
    "root",
    [
        referring("./parts/part.usda"),
        referring("parts/part.usda", "payload"),
        scene(metadata="subLayers = [@./parts/../parts/part.usda@]"),
        in_unselected_variant("./parts/part.usda"),
        clipped("asset[] assetPaths = [@./parts/part.usda@]\ndouble2[] active = [(0, 0)]"),
    ],
)
def test_each_kind_of_arc_is_followed_and_hashed(judge, root):
    part = PART.replace("{\n", "{\nasset map = @../maps/wood.<UDIM>.png@\n")
    tiles = {"maps/wood.1001.png": "a", "maps/wood.1101.png": "b"}
    files = {"scene.usda": root, "parts/part.usda": part, **tiles}
    result = judge({**files, "notes.txt": ""}, CLOCK_CONTRACT).result
    assert result.verdict == "ACCEPT_FOR_USE"
    assert set(result.identity.candidate.files) == set(files)


def test_a_clip_template_is_expanded(judge):
    files = {"scene.usda": template("./c/#.usda"), "c/1.usda": PART, "c/2.usda": PART}
    assert set(judge(files, CLOCK_CONTRACT).result.identity.candidate.files) == set(files)


WAYS_OUT = {
    "absolute": lambda out: referring(out),
    "parent": lambda out: referring("../outside.usda"),
    "many parents": lambda out: referring("../" * 20 + str(out)),
    "backslashes": lambda out: referring("..\\outside.usda"),
    "drive": lambda out: textured("C:\\job\\outside.usda"),
    "share": lambda out: textured("\\\\host\\outside.usda"),
    "url": lambda out: referring(f"file://{out}"),
    "sublayer": lambda out: scene(metadata=f"subLayers = [@{out}@]"),
    "variant": lambda out: in_unselected_variant(out),
    "clip": lambda out: clipped(f"asset[] assetPaths = [@{out}@]\ndouble2[] active = [(0, 0)]"),
    "manifest": lambda out: clipped(f"asset manifestAssetPath = @{out}@"),
    "template": lambda out: template("../outside#.usda"),
    "sampled asset": lambda out: scene(f"asset map.timeSamples = {{1: @{out}@}}"),
    "expression": lambda out: referring('`"${DIR}/outside.usda"`'),
}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_nothing_outside_is_opened(judge, tmp_path, way):
    # Whoever opens a pipe that has no writer waits for ever.
    outside = tmp_path / "outside.usda"
    os.mkfifo(outside)
    evidence = judge(WAYS_OUT[way](outside), CLOCK_CONTRACT, limits=Limits(check_timeout_s=30))
    assert statuses(evidence) == {"core.input": "ERROR", "clock": "UNKNOWN"}
    assert evidence.result.checks[0].evidence.code == "path_outside"
    assert "outside" in first_reason(evidence)


def test_a_bare_name_is_not_found_in_the_working_directory(judge, tmp_path, monkeypatch):
    (tmp_path / "part.usda").write_text(PART)
    monkeypatch.chdir(tmp_path)
    evidence = judge(referring("part.usda"), CLOCK_CONTRACT)
    assert statuses(evidence) == {"core.coverage": "UNKNOWN", "clock": "UNKNOWN"}


def test_a_bare_name_is_found_beside_the_root_layer_as_openusd_finds_it(judge):
    files = {"scene.usda": referring("./a/b.usda"), "a/b.usda": referring("part.usda")}
    evidence = judge({**files, "part.usda": PART}, CLOCK_CONTRACT)
    assert evidence.result.coverage.inventory.geometry == 1


@pytest.mark.parametrize("authored", [".\\maps\\wood.png", "./Maps/WOOD.png", "./wood.png"])
def test_a_near_miss_is_named(judge, authored):
    evidence = judge({"scene.usda": textured(authored), "maps/wood.png": ""}, CLOCK_CONTRACT)
    assert statuses(evidence) == {"core.artifact": "UNKNOWN", "clock": "PASS"}
    assert "means maps/wood.png" in first_reason(evidence)


@pytest.mark.parametrize(
    ("files", "record", "named"),
    [
        ({"scene.usda": "version https://git-lfs.github.com/spec/v1\n"}, "input", "Git LFS"),
        ({"scene.usda": ""}, "input", "scene.usda is empty"),
        ({"scene.usda": "#usda 1.0\ndef {"}, "input", "not a readable USD layer"),
        ({"scene.usdc": b"PXR-USDC" + bytes(200)}, "input", "not a readable USD layer"),
        ({"scene.usdz": "not a zip"}, "input", "not a readable package"),
        ({"notes.txt": "hello"}, "input", "no USD layer"),
        ({"left.usda": GOOD, "right.usda": GOOD}, "input", "left.usda, right.usda"),
        ({"scene.usda": referring("./a.abc"), "a.abc": "x"}, "input", "Convert it to USD"),
        ({"scene.usda": referring("./a.usda"), "a.usda": "#usda 1.0"}, "input", "not compose"),
        ({"scene.usda": referring("./gone.usda")}, "coverage", "gone.usda"),
        ({"scene.usda": scene(metadata="subLayers = [@./scene.usda@]")}, "coverage", "cycle"),
    ],
)
def test_an_unusable_scene_names_the_cause(judge, files, record, named):
    evidence = judge(files, CLOCK_CONTRACT)
    assert list(statuses(evidence)) == [f"core.{record}", "clock"]
    assert named in first_reason(evidence)
    assert "/snapshots/" not in first_reason(evidence)
    assert "0x" not in first_reason(evidence)


def test_the_root_is_the_layer_that_no_other_refers_to(judge):
    files = {"Tür [v2] #1.usda": referring("./part.usda"), "part.usda": PART}
    assert judge(files, CLOCK_CONTRACT).result.identity.candidate.root == "Tür [v2] #1.usda"
    named = judge(files, {**CLOCK_CONTRACT, "candidate": "part.usda"})
    assert named.result.identity.candidate.root == "part.usda"


def test_allowed_dependencies_and_evidence_sources(judge):
    files = {"scene.usda": textured("./a.png"), "a.png": ""}
    unlisted = judge(files, {"checks": [CLOCK], "allowed_dependencies": []})
    assert statuses(unlisted) == {"core.coverage": "UNKNOWN", "clock": "UNKNOWN"}
    listed = {"checks": [CLOCK], "allowed_dependencies": ["a.png", "unused.png"]}
    assert judge(files, listed).verdict == "ACCEPT_FOR_USE"
    assert judge(files, {**listed, "evidence_sources": ["x"]}).verdict == "INSUFFICIENT_EVIDENCE"


def test_a_package_works_as_the_delivery_and_as_a_dependency(judge, deliver, tmp_path):
    source = deliver({"a.usda": referring("./p/b.usda"), "p/b.usda": PART})
    package = tmp_path / "prop.usdz"
    assert UsdUtils.CreateNewUsdzPackage(str(source / "a.usda"), str(package))
    assert judge(package, CLOCK_CONTRACT).result.coverage.inventory.geometry == 1
    files = {"scene.usda": referring("./prop.usdz"), "prop.usdz": package.read_bytes()}
    result = judge(files, {"checks": [CLOCK], "allowed_dependencies": ["prop.usdz"]}).result
    assert result.verdict == "ACCEPT_FOR_USE"
    assert set(result.identity.candidate.files) == set(files)


@pytest.mark.parametrize(
    ("root", "compression", "named"),
    [
        (referring("/etc/outside.usda"), zipfile.ZIP_STORED, "absolute path"),
        (GOOD, zipfile.ZIP_DEFLATED, "USDZ forbids"),
    ],
)
def test_a_faulty_package(judge, tmp_path, root, compression, named):
    with zipfile.ZipFile(tmp_path / "prop.usdz", "w", compression) as package:
        package.writestr("a.usda", root)
    assert named in first_reason(judge(tmp_path / "prop.usdz", CLOCK_CONTRACT))


@pytest.mark.parametrize(
    "limit",
    ["max_files", "max_bytes", "max_dependency_files", "max_layer_depth", "max_prims",
     "max_folder_depth", "max_contract_bytes"],
)  # fmt: skip
def test_a_refusal_names_the_limit(judge, limit):
    files = {"scene.usda": referring("./a/b/c.usda"), "a/b/c.usda": referring("./d.usda")}
    evidence = judge({**files, "a/b/d.usda": PART}, CLOCK_CONTRACT, limits=Limits(**{limit: 1}))
    assert evidence.verdict != "ACCEPT_FOR_USE"
    assert evidence.result.checks[0].evidence.code == "limit_exceeded"
    assert limit in first_reason(evidence)


def test_an_owners_scene_names_its_files_and_its_faults_are_the_contracts(deliver):
    folder = deliver({"v1.usda": referring("./a/b.usda"), "a/b.usda": PART, "notes.txt": ""})
    files = owner_scene_files(folder, "v1.usda")
    assert files == ("a/b.usda", "v1.usda")
    assert open_owner_scene(folder, files, "v1.usda", Limits())[1].inventory.geometry == 1
    with pytest.raises(ContractError, match="not beside the contract"):
        open_owner_scene(folder, ["v1.usda"], "v1.usda", Limits())


@pytest.mark.parametrize(
    ("other", "text", "is_ambiguous"),
    [
        ("Payload/Library.usda", GOOD, False),
        ("Payload/Shot.usda", referring("./Contents.usda"), True),
        ("Other/Library.usda", GOOD, True),
    ],
)
def test_an_unused_library_among_the_parts_is_no_root(judge, other, text, is_ambiguous):
    files = {"crate.usda": referring("./Payload/Contents.usda"), "Payload/Contents.usda": GOOD}
    evidence = judge({**files, other: text}, CLOCK_CONTRACT)
    assert ("could be any of" in first_reason(evidence)) == is_ambiguous
