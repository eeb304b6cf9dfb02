import hashlib
import json

import pytest

from acceptance_pipeline.fixtures.rigid_parts import stage
from tests.physics.scenes import CUBE, observed

TRACKING = "physics.trace/tracking"
LINE = [{"elapsed_s": 0, "world_m": [0, 0, 0]}, {"elapsed_s": 1, "world_m": [1, 0, 0]}]
TASK = {"receipt": "receipt.json", "waypoints": LINE, "tolerance_m": 0.01}
SCENE = stage('def "Part" (references = @part.usda@)\n{\n}')


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def delivery(steps=range(101), stray_m=0, listed=("scene.usda", "part.usda")):
    rows = [f"{step / 100},{step / 100},{stray_m if step == 30 else 0},0" for step in steps]
    files = {"scene.usda": SCENE, "part.usda": stage(CUBE)}
    files["trace.csv"] = "\n".join(["elapsed_s,x_m,y_m,z_m", *rows])
    receipt = {
        "engine": {"name": "constructed", "version": "1"},
        "timestep_s": 0.01,
        "files": {path: sha256(files[path]) for path in listed},
        "trace": {"path": "trace.csv", "sha256": sha256(files["trace.csv"])},
    }
    return {**files, "receipt.json": json.dumps(receipt)}


RECEIPT_SHA256 = sha256(delivery()["receipt.json"])


@pytest.mark.parametrize(
    ("vouching", "status"),
    [
        ({}, "UNKNOWN"),
        ({"trust_supplied": True}, "PASS"),
        ({"receipt_sha256": RECEIPT_SHA256.upper()}, "PASS"),
        ({"receipt_sha256": "0" * 64, "trust_supplied": True}, "UNKNOWN"),
    ],
)
def test_a_perfect_trace_passes_only_if_the_owner_vouches(run_check, vouching, status):
    record = run_check(delivery(), TRACKING, **TASK, **vouching)
    assert record.status == status
    assert "supplied, and not rerun" in record.reason


def test_a_straying_trace_fails_without_any_vouching(run_check):
    record = run_check(delivery(stray_m=0.05), TRACKING, **TASK)
    assert (record.status, observed(record), record.evidence.measure.at_s) == ("FAIL", 0.05, 0.3)


def test_a_corner_of_the_path_between_two_rows_is_judged(run_check):
    detour = [(0.5, 0), (0.505, 0.2), (0.51, 0)]
    corners = [{"elapsed_s": time_s, "world_m": [time_s, y_m, 0]} for time_s, y_m in detour]
    record = run_check(delivery(), TRACKING, **{**TASK, "waypoints": [LINE[0], *corners, LINE[1]]})
    assert (record.status, observed(record)) == ("FAIL", pytest.approx(0.2))


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (delivery(steps=range(90)), "trace.csv"),
        (delivery(steps=range(5, 101)), "trace.csv"),
        (delivery(steps=[step for step in range(101) if step != 30]), "0.29 s"),
        (delivery(listed=["scene.usda"]), "part.usda"),
        ({**delivery(), "part.usda": stage()}, "part.usda"),
        ({**delivery(stray_m=1), "trace.csv": delivery()["trace.csv"]}, "trace.csv"),
        ({**delivery(), "receipt.json": "{}"}, "engine"),
        ({"scene.usda": stage(CUBE)}, "receipt.json"),
    ],
    ids=["cut short", "late", "gap", "unlisted", "changed", "retyped", "malformed", "absent"],
)
def test_a_trace_not_tied_to_the_whole_run_is_unknown(run_check, files, named):
    record = run_check(files, TRACKING, **TASK, trust_supplied=True)
    assert record.status == "UNKNOWN"
    assert named in record.reason
