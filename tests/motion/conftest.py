import pytest

from tests.motion.scenes import LINE, scene


@pytest.fixture
def sweep(run_check):
    def run(*prims, under="/World", **parameters):
        bodies = {"a": f"{under}/A", "b": f"{under}/B", "representation": "closed-solids"}
        parameters = {**bodies, "minimum_m": 0.01, "interval_s": [0, 2], **parameters}
        return run_check(scene(*prims), "geometry.clearance/sweep", **parameters)

    return run


@pytest.fixture
def all_pairs(run_check):
    def run(*prims, **parameters):
        parameters = {"root": "/World", "minimum_m": 0.01, **parameters}
        return run_check(scene(*prims), "geometry.clearance/all_pairs", **parameters)

    return run


@pytest.fixture
def follows(run_check):
    def run(delivery, **parameters):
        parameters = {"path": "/World/P", "waypoints": LINE, "tolerance_m": 0.001, **parameters}
        return run_check(delivery, "motion.path/follows", **parameters)

    return run
