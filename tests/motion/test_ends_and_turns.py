import pytest

from tests.motion.scenes import about_z, keyed, prim, scene

EASE = """double xformOp:translateX.spline = { hermite,
    0.5: 0; post curve (0), 1.5: 1; pre (0), }"""
HALF_TURN_MATRICES = {
    0: "((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))",
    2: "((-1, 0, 0, 0), (0, -1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))",
}


@pytest.fixture
def check(run_check):
    def run(name, *lines, rate=1, **parameters):
        return run_check(scene(prim("P", *lines), rate=rate), name, path="/World/P", **parameters)

    return run


@pytest.mark.parametrize(
    ("line", "local_point", "seconds"),
    [
        (keyed("translateX", {0: 0, 2: 1}), [0, 0, 0], 2),
        (keyed("translateX", {0: 0, 0.5: 0, 0.75: 1, 2: 1}, "float"), [0, 0, 0], 0.25),
        (keyed("translateX", {0: 0, 0.25: 1, 1: 1.0000001, 2: 1.0000003}), [0, 0, 0], 0.25),
        (keyed("translateX", {-5: 0, 5: 1}), [0, 0, 0], 2),
        (keyed("rotateZ", {0.5: 0, 1.5: 720}), [1, 0, 0], 1),
        (keyed("rotateZ", {0: 0, 2: 720}, "float"), [0, 0, 1], 0),
        (keyed("orient", {0: about_z(0), 1: about_z(80), 2: about_z(80)}, "quatf"), [1, 0, 0], 1),
        (EASE, [0, 0, 0], 1),
    ],
)
def test_active_time(check, line, local_point, seconds):
    record = check(
        "motion.timing/active", line, local_point=local_point, duration_s=2, tolerance_s=0
    )
    assert record.status == ("PASS" if seconds == 2 else "FAIL")
    assert record.evidence.measure.observed == pytest.approx(seconds, abs=1e-6)


@pytest.mark.parametrize(
    ("line", "status", "observed"),
    [
        (keyed("rotateZ", {0: 0, 2: 360}, "float"), "PASS", None),
        (keyed("orient", {k / 2: about_z(90 * k) for k in range(5)}, "quatf"), "PASS", None),
        (keyed("translateX", {0: 0, 2: 0.5}), "FAIL", (0.5, "m")),
        (keyed("translateX", {0: 0, 1: 1, 2: 0}), "FAIL", (2, "m/s")),
        (keyed("translateX", {0: 0, 1.9999999999: 1, 2: 0}), "FAIL", (1, "m")),
    ],
)
def test_loops(check, line, status, observed):
    limits = {"tolerance_m": 1e-4, "tolerance_m_s": 1e-3}
    record = check("motion.path/loops", line, local_point=[1, 0, 0], **limits)
    assert record.status == status
    if observed:
        measure = record.evidence.measure
        assert (pytest.approx(measure.observed), measure.unit) == observed


@pytest.mark.parametrize(
    ("lines", "turns"),
    [
        ([keyed("rotateZ", {0: 0, 2: 36000})], 100),
        ([keyed("rotateZ", {0: 0, 2: -90}), "float3 xformOp:scale = (9, 0.001, 1)"], -0.25),
        ([keyed("rotateZ", {0: 0, 2: 360}), "double xformOp:rotateX = 70"], 1),
        (["double3 xformOp:scale = (3, 1, 1)", keyed("rotateZ", {0: 0, 2: 360})], 1),
        (["double xformOp:rotateX = 180", keyed("rotateZ", {0: 0, 2: 360})], -1),
        ([keyed("rotateZ", {0: 0, 2: 180}), keyed("rotateX", {0: 0, 2: 999})], 0.5),
        ([keyed("rotateZ", {0: 0, 1: 350, 1.1: 10, 2: 20})], 20 / 360),
        ([keyed("orient", {0: about_z(0), 2: about_z(270)}, "quatf")], -0.25),
        ([keyed("orient", {k: about_z(180 * k - 1e-3 * k) for k in range(3)}, "quatd")], 1),
    ],
)
def test_turns(check, lines, turns):
    asked = {"axis_world": [0, 0, 2], "interval_s": [0, 2], "turns": 1, "tolerance_deg": 0.1}
    record = check("motion.pose/turns", *lines, **asked)
    assert record.status == ("PASS" if turns == 1 else "FAIL")
    assert record.evidence.measure.observed == pytest.approx(turns, abs=1e-4)


@pytest.mark.parametrize(
    "line",
    [keyed("transform", HALF_TURN_MATRICES, "matrix4d"), keyed("rotateZ", {1: 0, 1.0000001: 180})],
)
def test_half_a_turn_with_no_direction_is_unknown(check, line):
    asked = {"axis_world": [0, 0, 1], "interval_s": [0, 2], "turns": 0.5, "tolerance_deg": 1}
    assert check("motion.pose/turns", line, **asked).status == "UNKNOWN"


@pytest.mark.parametrize(
    ("scale", "angle_deg", "status"),
    [((1, 2, 3), 60, "PASS"), ((1, 2, 3), -60, "FAIL"), (-1, 60, "UNKNOWN"), (0, 60, "UNKNOWN")],
)
def test_orientations(check, scale, angle_deg, status):
    scale = (scale,) * 3 if isinstance(scale, int) else scale
    lines = keyed("rotateY", {0: 0, 2: 60}), f"double3 xformOp:scale = {scale}"
    samples = [{"elapsed_s": 2, "axis_world": [0, 1, 0], "angle_deg": angle_deg}]
    record = check("motion.pose/orientations", *lines, samples=samples, tolerance_deg=0)
    assert record.status == status


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("motion.timing/active", {"duration_s": 0, "tolerance_s": 1}),
        ("motion.path/loops", {"tolerance_m": 1, "tolerance_m_s": 1}),
    ],
)
def test_no_clock_or_no_finite_transform_is_unknown(check, name, parameters):
    assert check(name, rate=None, **parameters).status == "UNKNOWN"
    assert check(name, keyed("translateX", {0: 0, 2: "nan"}), **parameters).status == "UNKNOWN"
