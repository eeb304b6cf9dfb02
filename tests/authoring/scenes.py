"""Deliveries that are awkward to copy, and a way to do what an audit suggests."""

import hashlib
import io
import json

from PIL import Image
from pxr import Sdf

from acceptance_pipeline.contract.documents import read_document
from acceptance_pipeline.fixtures.example import FOLDER
from tests.examples import scene

TIMING = FOLDER / "contracts" / "panel.yaml"
TIME_CODES = FOLDER / "contracts" / "panel-time-codes.yaml"

# A crank that turns through 400° about a fixed pivot, keyed at 24 a second in its own layer.
_CRANK = """#usda 1.0
(
    defaultPrim = "Unit"
    timeCodesPerSecond = 24
)
def Xform "Unit"
{
    def Xform "Crank"
    {
        float xformOp:rotateZ.timeSamples = {0: 0, 12: 100, 24: 200, 36: 300, 48: 400}
        uniform token[] xformOpOrder = ["xformOp:rotateZ"]
        def Cube "Arm"
        {
            float3[] extent = [(-1, -1, -1), (1, 1, 1)]
            double3 xformOp:translate = (0.1, 0, 0)
            float3 xformOp:scale = (0.1, 0.01, 0.01)
            uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
        }
    }
    def Shader "Paint"
    {
        uniform token info:id = "UsdUVTexture"
        asset inputs:file = @../maps/paint.png@
    }
}
"""
_PLACING = """#usda 1.0
(
    timeCodesPerSecond = 1
)
over "World"
{
    def Xform "Unit" (
        instanceable = true
        references = @./parts/crank.usda@
    )
    {
        double3 xformOp:translate = (1, 2, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
}
"""
CRANK = "/World/Unit/Crank"
CRANK_CONTRACT = {
    "checks": [
        {"id": "files", "pack": "scene.audit", "check": "files"},
        {
            "id": "pivot",
            "pack": "motion.timing",
            "check": "positions",
            "parameters": {
                "path": CRANK,
                "tolerance_m": 0.001,
                "samples": [{"elapsed_s": 1, "world_origin_m": [1, 2, 0]}],
            },
        },
    ]
}


def crank_files(checksums=False):
    """An instance, in a sublayer, of a layer with another clock and a texture."""
    picture = io.BytesIO()
    Image.new("RGB", (2, 2)).save(picture, "PNG")
    files = {
        "scene.usda": scene(metadata="subLayers = [@./placing.usda@]").encode(),
        "placing.usda": _PLACING.encode(),
        "parts/crank.usda": _CRANK.encode(),
        "maps/paint.png": picture.getvalue(),
    }
    if checksums:
        lines = [f"{hashlib.sha256(each).hexdigest()}  {path}\n" for path, each in files.items()]
        files["SHA256SUMS"] = "".join(lines)
    return files


def packed(folder):
    """The crank's folder as one `.usdz`."""
    target = folder.with_suffix(".usdz")
    with Sdf.ZipFileWriter.CreateNew(str(target)) as writer:
        for path in crank_files():
            writer.AddFile(str(folder / path), path)
    return target


def saved(folder, contract):
    path = folder / "contract.json"
    path.write_text(json.dumps(contract))
    return path


def mended(path, audit, folder):
    """The contract, with every suggestion taken."""
    contract = read_document(path, 10**6)
    replaced = {each.replaces for each in audit.suggestions}
    contract["checks"] = [each for each in contract["checks"] if each["id"] not in replaced]
    contract["checks"] += [each.check for each in audit.suggestions]
    return saved(folder, {**contract, **({"packs": audit.packs} if audit.packs else {})})


def holes(audit):
    return {trial.name for trial in audit.controls if not trial.as_expected}
