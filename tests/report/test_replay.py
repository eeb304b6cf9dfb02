import json
import re

import numpy as np
import pytest

from acceptance_pipeline.contract.outcome import Measure
from tests.report.results import Html, record, reported, result_of

DROP = """#usda 1.0
(
    metersPerUnit = 1
    upAxis = "Z"
)
def Cube "Crate" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
    double size = 0.2
}
"""


def replay_in(evidence):
    page = evidence.report.read_text(encoding="utf-8")
    return json.loads(re.search(r'id="replay-data">(.*?)</script>', page)[1])


def samples(prim, times_s):
    still = dict.fromkeys(("y_m", "z_m", "qx", "qy", "qz"), 0.0)
    times = {"elapsed_s": times_s, "time_code": times_s}
    return {"check": "it", "prim": prim, "x_m": 2 * times_s, "qw": 1.0, **still, **times}


def test_a_long_crowded_clip_is_thinned_but_opens_on_the_witness_and_its_subject(tmp_path):
    times_s = np.linspace(0, 10, 5001)
    failed = record("it", "FAIL", measure=Measure(1.0, 0.1, "m", at_s=7.778, subject="/P49"))
    rows = [samples(f"/P{number}", times_s) for number in range(50)]
    evidence = reported(tmp_path, result_of([failed]), motion_samples=rows)
    (clip,) = replay_in(evidence)["clips"]
    lead = clip["parts"][0]
    assert (clip["times"][0], clip["times"][clip["opening"]], clip["times"][-1]) == (0, 7.778, 10)
    assert lead["prim"] == "/P49"
    assert lead["poses"][::7] == pytest.approx([2 * time_s for time_s in clip["times"]])
    assert len(clip["parts"]) + clip["omitted"] == 50
    assert evidence.report.stat().st_size < 150_000


def test_a_simulation_replays_its_deciding_run_above_the_contracts_floor(judge):
    parameters = {
        "body": "/Crate",
        "max_m": 0.01,
        "duration_s": 0.1,
        "timesteps_s": [0.001, 0.004],
        "environment": {"ground": {"friction": 0.5}, "drop_height_m": 0.3},
    }
    check = {"id": "it", "pack": "physics.simulation", "check": "displacement"}
    evidence = judge(DROP, {"checks": [{**check, "parameters": parameters}]})
    replay = replay_in(evidence)
    (clip,) = replay["clips"]
    fallen_m = -clip["parts"][0]["poses"][7 * clip["opening"] + 2]
    assert fallen_m == pytest.approx(
        evidence.result.check("it").evidence.measure.observed, abs=1e-6
    )
    assert clip["floor"] == pytest.approx(-0.4)
    assert np.abs(replay["own"]["/Crate"]) == pytest.approx(0.1)
    sections = Html(evidence.report).sections
    assert "/Crate, 1 ms" in sections["deciding"] and "/Crate, 4 ms" in sections["deciding"]
    assert "integrator implicitfast" in sections["provenance"]
