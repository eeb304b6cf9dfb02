import numpy as np
import pytest

from acceptance_pipeline.physics.readback import Readback
from acceptance_pipeline.physics.world.world import read_world
from acceptance_pipeline.scene.stage import Scene
from tests.physics.scenes import JOINT, LINK, entry


@pytest.fixture
def simulated(run_check):
    """Run one check of `physics.simulation`, at one timestep unless others are given."""

    def run(scene, check, **parameters):
        parameters.setdefault("timesteps_s", [0.001])
        return run_check(scene, f"physics.simulation/{check}", **parameters)

    return run


@pytest.fixture
def evidence_of(judge):
    def run(scene, check, **parameters):
        parameters.setdefault("timesteps_s", [0.001])
        evidence = judge(scene, {"checks": [entry(f"physics.simulation/{check}", **parameters)]})
        record = evidence.result.check("it")
        assert record.status in ("PASS", "FAIL"), record.reason
        return evidence

    return run


@pytest.fixture
def body_path(evidence_of):
    """The position of a body at each millisecond."""

    def run(scene, duration_s, body=LINK, **parameters):
        parameters.update(body=body, max_m=1e6, duration_s=duration_s)
        rows = evidence_of(scene, "displacement", **parameters).table("simulation_traces")
        rows = rows.filter(rows["run"] == rows["run"][0])
        return rows.select("x_m", "y_m", "z_m").to_numpy()

    return run


@pytest.fixture
def joint_path(evidence_of):
    """The position of a joint at each millisecond, in degrees or metres."""

    def run(scene, duration_s, joint=JOINT, **parameters):
        parameters.update(joint=joint, min_travel_m=1, min_travel_deg=1, duration_s=duration_s)
        rows = evidence_of(scene, "stroke", **parameters).table("simulation_joints")
        return np.array(rows["position"])

    return run


@pytest.fixture
def world_of(deliver):
    return lambda text: read_world(Scene(deliver(text), "scene.usda"))


@pytest.fixture
def readbacks():
    def read(evidence):
        runs = evidence.result.check("it").evidence.observations["runs"]
        paths = [evidence.folder / "simulation" / run["run"] / "readback.json" for run in runs]
        return [Readback.model_validate_json(path.read_bytes()) for path in paths]

    return read
