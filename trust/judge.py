"""Puts one question to the product. Nothing else in the search imports it."""

import json

from acceptance_pipeline.contract.result import Verdict
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.evaluation.verdict import Circumstances
from trust.gltf_scene import write_gltf
from trust.robot_scene import write_mjcf, write_urdf
from trust.usd_scene import write_usd

WRITERS = {"gltf": write_gltf, "urdf": write_urdf, "mjcf": write_mjcf}
ANSWERS = {
    Verdict.ACCEPT: "ACCEPT",
    Verdict.REJECT: "REJECT",
    Verdict.INSUFFICIENT: "UNKNOWN",
    Verdict.ERROR: "ERROR",
}


def judge(check, question, dialect, folder):
    """The answer and its reason. `folder` is left with a delivery and a contract to try by hand."""
    write = WRITERS.get(dialect.structure, write_usd)
    write(question.world, dialect, folder / "delivery")
    if question.baseline:
        write(question.baseline, dialect, folder)
    for name, content in (question.beside or {}).items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    pack, name = check.split("/")
    entry = {"pack": pack, "check": name, "parameters": question.parameters(dialect)}
    contract = folder / "contract.json"
    contract.write_text(json.dumps({"checks": [entry]}, default=lambda value: value.tolist()))
    with Evaluator.temporary(None) as evaluator:
        snapshot, _ = evaluator.take_snapshot(folder / "delivery")
        request = evaluator.request(snapshot, evaluator.read_contract(contract), "trial")
        result = evaluator.judge(request, Circumstances("study"))
    return ANSWERS[result.verdict], result.summary()
