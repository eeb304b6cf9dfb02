"""The examples of the two pages on check-3d, and a v2 contract through both programs."""

import io
import json
import subprocess
import sys

import pytest
from PIL import Image

from acceptance_pipeline import evaluate
from acceptance_pipeline.catalogue.registry import BUILT_IN
from acceptance_pipeline.contract.documents import parse_document
from tests.office import BIN
from tests.rules.scenes import CLOCK, STAGE, painted, prim, translated
from tests.test_docs import ROOT, blocks


def _asset(name, tag, port, *lines):
    return prim("Xform", name, f'string plant:tag = "{tag}"', prim("Xform", port, *lines))


_MACHINES = [
    prim("Xform", "Lamp", 'token colour.timeSamples = {0: "red", 24: "green"}'),
    prim("Cube", "Barrel", "double size = 0.5"),
    prim(
        "Cube",
        "Piston",
        "double size = 0.4",
        translated(".timeSamples = {0: (0, 0, 0), 24: (0.3, 0, 0), 48: (0, 0, 0)}"),
    ),
    prim(
        "Cube",
        "Fan",
        "float xformOp:rotateZ.timeSamples = {0: 0, 48: 720}",
        'uniform token[] xformOpOrder = ["xformOp:rotateZ"]',
    ),
    _asset(
        "Pump",
        "P-1",
        "Out",
        'string plant:port = "discharge"',
        'token plant:direction = "out"',
        "rel plant:feeds = </World/Tank/In>",
    ),
    _asset("Tank", "T-1", "In", 'string plant:port = "fill"', 'token plant:direction = "in"'),
]
_TWO_SECONDS = CLOCK.replace("endTimeCode = 24", "endTimeCode = 48")
PLANT = painted().replace(STAGE, f"{STAGE}\n{_TWO_SECONDS}").removesuffix("}\n")
PLANT += "\n".join([*_MACHINES, "}\n"])


def label():
    Image.new("RGB", (16, 16), "orange").save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def v2_of_the_examples():
    examples = blocks(ROOT / "docs/check-3d-packs.md", "yaml")
    checks = [
        {"id": f"{each['pack']}.{each['check']}", "required": True, "parameters": {}, **each}
        for text in examples
        for each in parse_document(text.encode(), "it.yaml")["checks"]
    ]
    return {
        "schema_version": "2.0",
        "id": "plant",
        "intended_use": "review",
        "profile": {"id": "plant", "version": "1"},
        "artifact_format": "usd-local-v1",
        "allowed_dependencies": ["maps/wood.png"],
        "evidence_sources": ["label.png"],
        "packs": {each["pack"]: {"version": BUILT_IN[each["pack"]].versions[0]} for each in checks},
        "checks": checks,
    }


def check_3d(bundle):
    words = ["--bundle-root", bundle, "--candidate", "scene.usda", "--contract", "contract.json"]
    words += ["--out", bundle.parent / "out"]
    return json.loads(subprocess.run([BIN / "check-3d", *words], capture_output=True).stdout)


def test_the_examples_pass_as_one_v2_contract_through_both_programs(deliver, judge):
    files, contract = {"scene.usda": PLANT, "maps/wood.png": label()}, v2_of_the_examples()
    result = judge(files, contract, {"label.png": label()}).result
    assert [each.reason for each in result.checks if each.status != "PASS"] == []
    bundle = deliver({**files, "label.png": label(), "contract.json": json.dumps(contract)})
    assert check_3d(bundle)["verdict"] == "ACCEPT_FOR_USE"


def test_only_check_3d_holds_an_interval_to_the_exact_range(deliver):
    asked = {"a": {"path": "/World/Barrel"}, "b": {"path": "/World/Piston"}, "max_gap_m": 1}
    entry = {"pack": "mechanical.relationships", "check": "attachment"}
    entry["parameters"] = asked | {"interval_s": [0, 2.04]}
    contract = json.dumps({"checks": [entry]})
    bundle = deliver({"scene.usda": PLANT, "maps/wood.png": label(), "contract.json": contract})
    assert evaluate(bundle, bundle / "contract.json").result.verdict == "ACCEPT_FOR_USE"
    assert check_3d(bundle)["verdict"] == "INSUFFICIENT_EVIDENCE"


def test_an_engines_report_gets_into_a_verdict_as_the_page_says(deliver):
    page = ROOT / "docs/check-3d.md"
    files = {"scene.usda": PLANT, "maps/wood.png": label(), "report.json": blocks(page, "json")[0]}
    crate = deliver(files, name="crate")
    subprocess.run([sys.executable, "-c", *blocks(page, "python")], cwd=crate.parent, check=True)
    assert evaluate(crate, crate.parent / "contract.json").result.verdict == "ACCEPT_FOR_USE"
    (crate / "maps/wood.png").write_bytes(label() + b"\0")
    assert evaluate(crate, crate.parent / "contract.json").result.verdict == "INSUFFICIENT_EVIDENCE"


@pytest.mark.parametrize(
    ("contract", "pointer"),
    [
        ({"schema_version": "1.0"}, "scene.changes/only"),
        ({"checks": [{"pack": "geometry", "check": "contract"}]}, "scene.changes/only"),
        ({"checks": [{"pack": "brief.four-job", "check": "job"}]}, "`requirements`"),
    ],
)
def test_what_is_refused_says_what_to_use(judge, contract, pointer):
    result = judge({"scene.usda": PLANT, "maps/wood.png": label()}, contract).result
    assert result.verdict == "EVALUATION_ERROR"
    assert any(pointer in each.reason for each in result.checks)
