import pytest

from tests.motion.scenes import about_z, cube, keyed, prim, scene

OVERSHOOT = """double xformOp:rotateZ.spline = { hermite,
    0: 0; post curve (180), 2: 90; pre (0), }"""


@pytest.fixture
def rotation_range(run_check):
    def run(*lines, range_deg):
        asked = {"path": "/World/P", "axis_world": [0, 0, 1], "range_deg": range_deg}
        return run_check(scene(cube("P", *lines)), "motion.pose/range", **asked)

    return run


@pytest.mark.parametrize(
    ("lines", "range_deg", "status", "observed"),
    [
        ([keyed("rotateZ", {0: 30, 2: 120}, "float")], [0, 90], "PASS", 90),
        ([keyed("orient", {0: about_z(0), 2: about_z(90)}, "quatf")], [0, 90], "PASS", 90),
        ([keyed("rotateZ", {0: 0, 0.7: 0, 0.7001: -5, 0.7002: 0, 2: 90})], [-2, 92], "FAIL", -5),
        ([keyed("rotateZ", {0: 0, 2: 90})], [5, 90], "FAIL", 0),
        ([keyed("rotateZ", {0: 0, 1: 400, 2: 0})], [-2, 92], "FAIL", 400),
        # The cubic 360 s - 450 s² + 180 s³ is at its highest, 93.33, where s is 2/3.
        ([OVERSHOOT], [0, 93.3], "FAIL", 93.333),
        ([OVERSHOOT], [0, 93.4], "PASS", 93.333),
        # The rate about Z is 90 cos(180° s), whose integral is highest at 90/π, between the keys.
        (
            [keyed("rotateX", {0: 0, 2: 180}), keyed("rotateZ", {0: 0, 2: 90})],
            [-1, 28],
            "FAIL",
            28.648,
        ),
        (
            [keyed("rotateX", {0: 0, 2: 180}), keyed("rotateZ", {0: 0, 2: 90})],
            [-9, 29],
            "PASS",
            28.648,
        ),
    ],
)
def test_range(rotation_range, lines, range_deg, status, observed):
    record = rotation_range(*lines, range_deg=range_deg)
    assert record.status == status
    assert record.evidence.measure.observed == pytest.approx(observed, abs=0.03)


def test_each_time_that_the_range_is_left_is_a_fault(rotation_range):
    record = rotation_range(keyed("rotateZ", {0: 0, 1: 100, 2: -20}), range_deg=[-8, 90])
    faults = [(fault.observed, fault.limit, *fault.interval_s) for fault in record.evidence.faults]
    assert faults == [pytest.approx((-20, -8, 1.9, 2)), pytest.approx((100, 90, 0.9, 1 + 1 / 12))]


def test_a_range_with_no_finite_rotation_is_unknown(rotation_range):
    record = rotation_range(keyed("rotateZ", {0: 0, 1: "nan", 2: 0}), range_deg=[-1, 1])
    assert record.status == "UNKNOWN"


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        ([keyed("rotateZ", {18: 170, 19: 179, 20: -172, 21: 178})], 2),
        ([keyed("rotateXYZ", {19: (0, 80, 0), 20: (180, 80, -180)}, "float3")], 1),
        ([keyed("rotateXYZ", {19: (0, 89, 0), 20: (180, 89, 180)}, "float3")], 0),
        ([keyed("rotateZ", {19: 0, 20: 175}), keyed("rotateZ:again", {19: 0, 20: 175})], 1),
        ([keyed("rotateZ", {0: 0, 48: 360})], 0),
        ([keyed("rotateZ", {19: 0, 20: 200})], 0),
        ([keyed("rotateZ", {19: 359, 19.0000001: 0})], 0),
        ([keyed("rotateZ", {60: 179, 61: -179})], 0),
    ],
)
def test_wraps(run_check, lines, count):
    record = run_check(scene(prim("P", *lines), rate=24, end=48), "motion.keys/wraps")
    assert (record.status, record.evidence.measure.observed) == ("FAIL" if count else "PASS", count)
    assert len(record.evidence.faults) == count
    if count:
        assert "/World/P.xformOp:rotate" in record.reason
        assert "from frame 19 to frame 20" in record.reason


def test_wraps_needs_no_clock_but_a_usable_one(run_check):
    still = scene(cube("P"), rate=None, end=None, meters=None)
    assert run_check(still, "motion.keys/wraps").status == "PASS"
    assert run_check(scene(cube("P"), rate=0), "motion.keys/wraps").status == "UNKNOWN"
