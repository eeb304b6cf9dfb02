import pytest

from tests.motion.scenes import at, keyed, moves, prim, scene

RUN = prim("P", moves({0: (0, 0, 0), 2: (1, 0, 0)}))


def positions(run_check, text, *rows, path="/World/P", by="elapsed_s"):
    name = "motion.timing/positions" if by == "elapsed_s" else "motion/positions"
    samples = [{by: time, "world_origin_m": place} for time, place in rows]
    return run_check(text, name, path=path, tolerance_m=0.001, samples=samples)


def test_a_collapsed_range_fails_and_gives_the_key_span(run_check):
    record = run_check(scene(RUN, end=0), "motion.timing/clock", duration_s=2, tolerance_s=0)
    assert record.status == "FAIL"
    assert "keys span time codes 0 to 2" in record.reason


@pytest.mark.parametrize(("rate", "status"), [(1, "PASS"), (24, "FAIL")])
def test_the_rate_must_be_exact(run_check, rate, status):
    parameters = {"duration_s": 2, "tolerance_s": 0, "time_codes_per_second": rate}
    assert run_check(scene(RUN), "motion.timing/clock", **parameters).status == status


@pytest.mark.parametrize("lack", [{"rate": None}, {"rate": 0}, {"end": None}, {"end": -1}])
def test_no_clock_is_unknown(run_check, lack):
    record = run_check(scene(RUN, **lack), "motion.timing/clock", duration_s=2, tolerance_s=0)
    assert record.status == "UNKNOWN"


def test_the_tolerance_is_per_axis(run_check):
    assert positions(run_check, scene(RUN), (0, [0.0009] * 3)).status == "PASS"


@pytest.mark.parametrize(
    ("text", "rows", "by", "status"),
    [
        (scene(RUN, meters=None), [(0, [0, 0, 0])], "elapsed_s", "UNKNOWN"),
        (scene(RUN), [(3, [1, 0, 0])], "elapsed_s", "UNKNOWN"),
        (scene(RUN), [(3, [1, 0, 0])], "time_code", "UNKNOWN"),
        (scene(RUN), [(1, [0.5, 0, 0])] * 2, "time_code", "ERROR"),
        (scene(RUN, rate=None), [(1, [0.5, 0, 0])], "time_code", "PASS"),
        (scene(RUN, meters=0.01), [(1, [0.005, 0, 0])], "elapsed_s", "PASS"),
        (scene(prim("P", kind="Scope")), [(0, [0, 0, 0])], "elapsed_s", "FAIL"),
        (scene(meters=None), [(0, [0, 0, 0])], "time_code", "FAIL"),
        (scene(rate=None), [(0, [0, 0, 0])], "elapsed_s", "UNKNOWN"),
        (scene(prim("P", moves({0: "(nan, 0, 0)"}))), [(0, [0, 0, 0])], "elapsed_s", "UNKNOWN"),
    ],
)
def test_positions(run_check, text, rows, by, status):
    assert positions(run_check, text, *rows, by=by).status == status


@pytest.mark.parametrize(
    ("schedule", "end", "status"),
    [("uniform", 2, "PASS"), ("keys-and-midpoints", 2, "FAIL"), ("uniform", 1, "UNKNOWN")],
)
def test_a_sampled_gap_sees_only_its_schedule(run_check, schedule, end, status):
    record = run_check(
        scene(prim("Arm", keyed("rotateZ", {0: 0, 2: 360})), prim("Pin", at(1)), end=end),
        "motion.connection/distance",
        a={"path": "/World/Arm", "local_point": [1, 0, 0]},
        b={"path": "/World/Pin", "local_point": [0, 0, 0]},
        interval_s=[0, 2],
        segments=1,
        schedule=schedule,
        max_gap_m=0.001,
    )
    assert record.status == status
