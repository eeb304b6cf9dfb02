import math

import polars as pl
import pytest

from tests.motion.scenes import LINE, RUN, about_z, at, keyed, moves, prim, scene


@pytest.fixture
def connection(run_check):
    def run(text, max_gap_m, under="/World", **parameters):
        a, b = {"path": f"{under}/A", "local_point": [1, 0, 0]}, {"path": f"{under}/B"}
        parameters |= {"a": a, "b": b, "interval_s": [0, 2], "max_gap_m": max_gap_m}
        return run_check(text, "motion.continuous/connection", **parameters)

    return run


@pytest.fixture
def speed(run_check):
    def run(*lines, max_m_s, **parameters):
        text = scene(prim("P", *lines))
        return run_check(text, "motion.path/speed", path="/World/P", max_m_s=max_m_s, **parameters)

    return run


def test_a_limit_that_is_met_exactly_passes(follows):
    record = follows(scene(prim("P", moves({0: (0, 0.001, 0), 2: (1, 0.001, 0)}))))
    assert record.status == "PASS"
    assert record.evidence.measure.observed == pytest.approx(0.001)


@pytest.mark.parametrize("width_s", [1e-3, 1e-7, 1e-12])
def test_no_needle_is_too_thin(follows, width_s):
    needle = {0.7 - width_s: 0, 0.7: 0.005, 0.7 + width_s: 0}
    record = follows(scene(keyed("translateY", needle), prim("P", RUN)))
    assert record.status == "FAIL"
    assert record.evidence.measure.observed == pytest.approx(0.005, rel=0.02)
    assert record.evidence.measure.at_s == pytest.approx(0.7, abs=2 * width_s)


def test_a_corner_of_the_path_between_keys_is_seen(follows):
    bent = [LINE[0], {"elapsed_s": 0.3, "world_m": [0.15, 0.01, 0]}, LINE[1]]
    measure = follows(scene(prim("P", RUN)), waypoints=bent).evidence.measure
    assert (measure.observed, measure.at_s) == pytest.approx((0.01, 0.3))
    assert measure.expected_m == pytest.approx((0.15, 0.01, 0))


def test_a_value_block_drops_the_op(follows):
    blocked = {0: 0, 1: 0.5, 1.000001: "None", 1.000002: 0.500001, 2: 1}
    record = follows(scene(prim("P", keyed("translateX", blocked))))
    assert record.evidence.measure.observed == pytest.approx(0.5, rel=0.02)


def test_a_blip_inside_a_looping_spline_is_found(follows):
    blip = """double xformOp:translateY.spline = { bezier, post: loop oscillate,
        -3: 0; post linear, -2.31: 0; post linear, -2.3: 0.01; post linear,
        -2.29: 0; post linear, -1: 0, }"""
    record = follows(scene(prim("P", RUN, blip)))
    assert (record.status, record.evidence.measure.at_s) == ("FAIL", pytest.approx(0.3))


def test_a_spline_that_openusd_solves_badly_is_not_proved(follows):
    """A straight line, but with these tangent widths OpenUSD's cubic solver leaves it."""
    line = """double xformOp:translateX.spline = { bezier,
        0: 0; post curve (0.4, 0.5), 2: 1; pre (0.93333333, 0.5), }"""
    assert follows(scene(prim("P", line)), tolerance_m=1e-4).status != "PASS"


@pytest.mark.parametrize(
    ("times", "status"), [("(0, 0), (2, 2)", "PASS"), ("(0, 0), (1, 1), (1, 0), (2, 2)", "FAIL")]
)
def test_value_clips(follows, run_check, times, status):
    clips = f"""def Xform "P" (clips = {{ dictionary default = {{
            asset[] assetPaths = [@./clip.usda@]
            string primPath = "/World/P"
            double2[] active = [(0, 0)]
            double2[] times = [{times}]
        }} }}) {{
            double3 xformOp:translate
            uniform token[] xformOpOrder = ["xformOp:translate"]
        }}"""
    delivery = {"scene.usda": scene(clips), "clip.usda": scene(prim("P", RUN))}
    assert follows(delivery).status == status
    assert run_check(delivery, "motion.path/speed", path="/World/P", max_m_s=9).status == status


PROJECTIVE = (
    "matrix4d xformOp:transform = ((1, 0, 0, 0), (0, 1, 0, 0.1), (0, 0, 1, 0), (0, 0, 0, 1))"
)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (scene(prim("P", RUN), end=1), "time_outside_range"),
        (scene(prim("P", RUN), meters=None), "units_absent"),
        (scene(prim("P", RUN, keyed("rotateX", {0: 0, 1: "nan", 2: 0}))), None),
        (scene(prim("P", RUN, PROJECTIVE)), "motion_unbounded"),
    ],
)
def test_what_cannot_be_proved_is_unknown(follows, text, code):
    record = follows(text)
    assert record.status == "UNKNOWN"
    assert record.evidence.code == (code or "transform_not_finite")


def test_a_spreadsheet_path_and_the_tables(judge):
    parameters = {"path": "/World/P", "waypoints_file": "path.csv", "tolerance_m": 0.001}
    evidence = judge(
        scene(prim("P", moves({0: (0, 0, 0), 0.51: (0.9, 0, 0), 2: (1, 0, 0)}))),
        {"checks": [{"pack": "motion.path", "check": "follows", "parameters": parameters}]},
        beside={"path.csv": "Panel\r\nElapsed_S;X_m;Y_m;Z_m\r\n0;0;0;0\r\n2,0;1,0;0;0\r\n"},
    )
    poses = evidence.table("motion_samples")
    assert poses.height == 49 + 1
    assert poses.filter(pl.col("elapsed_s") == 0.51)["x_m"].item() == 0.9
    assert evidence.table("curves")["value"].max() == pytest.approx(0.645)
    assert set(evidence.table("paths")["curve"]) == {"/World/P", "required"}


@pytest.mark.parametrize(("max_gap_m", "status"), [(0.0005, "FAIL"), (0.01, "PASS")])
def test_the_unnormalised_blend_of_near_quaternions_is_allowed_for(connection, max_gap_m, status):
    """Half way from 0° to 0.5°, OpenUSD gives 0.354° and not 0.25°."""
    arm = prim("A", keyed("orient", {0: about_z(0), 2: about_z(0.5)}, "quatd"))
    twin = prim("B", keyed("rotateZ", {0: 0, 2: 0.5}), at(1))
    record = connection(scene(arm, twin), max_gap_m)
    assert record.status == status
    assert record.evidence.measure.observed >= 0.98 * math.radians(0.125)
    assert record.evidence.observations["worst_seen"] == pytest.approx(math.radians(0.125), 0.02)


def test_float_rounding_far_from_the_origin_is_allowed_for(connection):
    """Right at both keys; between them float32 rounds by tens of micrometres."""
    far = prim("A", keyed("translate", {0: (999, 0, 0), 2: (1000, 0, 0)}, "float3"))
    text = scene(far, prim("B", moves({0: (1000, 0, 0), 2: (1001, 0, 0)})))
    assert connection(text, 1e-5).status == "FAIL"
    assert connection(text, 1e-3).status == "PASS"


def test_a_common_ancestor_cancels(connection):
    wild = [keyed("translate", {0: (9e3, 0, 0), 2: (0, 9e3, 0)}, "float3")]
    wild.append(keyed("orient", {0: about_z(0), 2: about_z(170)}, "quath"))
    text = scene(prim("Car", *wild, prim("A"), prim("B", at(1))))
    assert connection(text, 1e-7, under="/World/Car").status == "PASS"


@pytest.mark.parametrize(("max_gap_m", "status"), [(0.4, "FAIL"), (0.5, "UNKNOWN"), (0.6, "PASS")])
def test_the_margin(connection, max_gap_m, status):
    text = scene(prim("A"), prim("B", at(1.5)))
    assert connection(text, max_gap_m, numeric_margin_m=0.01).status == status


@pytest.mark.parametrize(("max_m_s", "status"), [(math.pi, "PASS"), (3.1, "FAIL")])
def test_the_speed_of_a_turning_point(speed, max_m_s, status):
    record = speed(
        keyed("rotateZ", {0: 0, 2: 360}, "float"), local_point=[1, 0, 5], max_m_s=max_m_s
    )
    assert record.status == status
    assert record.evidence.measure.observed == pytest.approx(math.pi, rel=0.02)


def test_the_top_speed_of_an_eased_spline(speed):
    ease = "double xformOp:translateX.spline = { hermite, 0: 0; post curve (0), 2: 1; pre (0), }"
    assert speed(ease, max_m_s=0.76).status == "PASS"
    assert speed(ease, max_m_s=0.74).evidence.measure.observed == pytest.approx(0.75, rel=0.02)


def test_a_jump_fails_any_speed_limit_but_only_inside_the_interval(speed):
    step = keyed("translateX", {0: 0, 1: 0, 1.0000001: 0.002})
    record = speed(step, max_m_s=1000)
    assert record.reason == "/World/P jumps 2 mm at 1 s; the limit is 1000 m/s."
    assert speed(step, max_m_s=0, interval_s=[0, 0.9]).status == "PASS"


def test_an_angle_that_steps_a_whole_turn_is_no_jump(speed):
    reset = keyed("rotateZ", {0: 270, 1: 360, 1.000000001: 0, 2: 90})
    assert speed(reset, local_point=[1, 0, 0], max_m_s=2).status == "PASS"


def test_the_jump_inside_a_blend_across_the_identity_is_not_passed(speed):
    across = keyed("orient", {0: about_z(-0.25), 2: about_z(0.25)}, "quatd")
    assert speed(across, local_point=[1, 0, 0], max_m_s=1).status == "FAIL"


def test_half_precision_keys_move_in_steps_and_are_not_passed(speed):
    coarse = keyed("orient", {0: about_z(0), 2: about_z(40)}, "quath")
    assert speed(coarse, local_point=[1, 0, 0], max_m_s=1).evidence.code == "keys_too_coarse"


def test_speed_over_a_collapsed_range_is_unknown(run_check):
    text = scene(prim("P", RUN), end=0)
    assert run_check(text, "motion.path/speed", path="/World/P", max_m_s=1).status == "UNKNOWN"
