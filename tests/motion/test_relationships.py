"""Attachment, sliding, engagement, displacement and rate."""

import math

import numpy as np
import pytest

from tests.motion.scenes import (
    RUN,
    about_z,
    at,
    box,
    cached,
    cube,
    hip_moves,
    instancer,
    keyed,
    moves,
    prim,
    rigged,
    scene,
)

A, B = "/World/A", "/World/B"
GUIDE = cube("A")
HIDDEN_AFTER_1 = 'token visibility.timeSamples = {0: "inherited", 1: "invisible"}'


def answer(record):
    return record.status, record.evidence.code


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (cube("B", RUN), ("PASS", None)),
        (cube("B"), ("FAIL", "gap_too_wide")),
        ("", ("UNKNOWN", "prim_absent")),
    ],
)
def test_attachment(run_check, other, expected):
    asked = {"a": {"path": A}, "b": {"path": B}, "max_gap_m": 0.01}
    record = run_check(scene(cube("A", RUN), other), "mechanical.relationships/attachment", **asked)
    assert answer(record) == expected


@pytest.fixture
def sliding(run_check):
    def run(*prims, **parameters):
        asked = {"a": {"path": A}, "b": {"path": B}, "axis_world": [1, 0, 0]}
        asked |= {"max_lateral_m": 0.01, "minimum_travel_m": 0, "maximum_travel_m": 1}
        return run_check(scene(*prims), "mechanical.relationships/sliding", **asked | parameters)

    return run


def test_a_slider_may_run_up_to_its_stops_unless_the_contract_has_a_margin(sliding):
    assert sliding(GUIDE, cube("B", RUN)).status == "PASS"
    far_out = cube("B", keyed("translate", {0: (20, 0, 0), 2: (21, 0, 0)}, "float3"))
    assert sliding(cube("A", at(20)), far_out).status == "PASS"
    near = sliding(GUIDE, cube("B", RUN), numeric_margin_m=1e-4)
    assert answer(near) == ("UNKNOWN", "within_margin")


@pytest.mark.parametrize(
    ("place", "code", "observed", "direction"),
    [
        ((0.5, 0.03, 0.04), "off_axis", 0.05, (0, -0.6, -0.8)),
        ((1.2, 0, 0), "travel_exceeded", 1.2, (-1, 0, 0)),
        ((-0.2, 0, 0), "travel_exceeded", -0.2, (1, 0, 0)),
    ],
)
def test_a_slider_that_strays_is_told_the_way_back(sliding, place, code, observed, direction):
    record = sliding(GUIDE, cube("B", moves({0: (0.5, 0, 0), 1: place, 2: (0.5, 0, 0)})))
    (fault,) = record.evidence.faults
    assert answer(record) == ("FAIL", code)
    assert (fault.subject, fault.at_s, fault.observed) == (B, 1, pytest.approx(observed))
    assert fault.direction == pytest.approx(direction)
    assert fault.authored.property == f"{B}.xformOp:translate"


@pytest.mark.parametrize(("limit_m", "status"), [(0.29, "FAIL"), (0.30, "PASS")])
def test_an_arc_between_two_keys_that_are_on_the_axis_is_seen(sliding, limit_m, status):
    arm = cube("B", at(0.5, -math.sqrt(0.5)), keyed("rotateZ", {0: -45, 2: 45}))
    pin = {"path": B, "local_point": [0, 1, 0]}
    record = sliding(
        GUIDE, arm, b=pin, max_lateral_m=limit_m, minimum_travel_m=-1, maximum_travel_m=2
    )
    assert record.status == status
    assert record.evidence.measure.observed == pytest.approx(1 - math.sqrt(0.5), rel=0.011)


@pytest.mark.parametrize(
    ("slider", "code"),
    [
        ("", "prim_absent"),
        (box("B", cached({0: (0, 0, 0), 2: (0, 3, 0)})), "geometry_deforms"),
        (cube("B", RUN, HIDDEN_AFTER_1), "nothing_drawn"),
    ],
)
def test_a_slider_that_is_not_drawn_where_its_transform_is_does_not_pass(sliding, slider, code):
    assert answer(sliding(GUIDE, slider)) == ("UNKNOWN", code)


@pytest.mark.parametrize("wrong", [{"axis_world": [1, 1, 0]}, {"minimum_travel_m": 2}])
def test_a_slide_that_cannot_be_is_the_contracts_error(sliding, wrong):
    assert answer(sliding(GUIDE, cube("B"), **wrong)) == ("ERROR", "invalid_field")


@pytest.fixture
def engagement(run_check):
    def run(*prims, **parameters):
        asked = {"a": A, "b": B, "axis_world": [1, 0, 0], "minimum_overlap_m": 0.25}
        return run_check(scene(*prims), "mechanical.relationships/engagement", **asked | parameters)

    return run


OUT_AND_BACK = {0: (0, 0, 0), 1: (0.7, 0, 0), 2: (0, 0, 0)}


@pytest.mark.parametrize(("minimum_m", "status"), [(0.29, "PASS"), (0.31, "FAIL")])
@pytest.mark.parametrize(
    "pin",
    [
        cube("B", moves(OUT_AND_BACK)),
        box("B", cached(OUT_AND_BACK)),
        rigged("B", hip_moves(OUT_AND_BACK)),
        instancer("B", "point3f[] positions.timeSamples = {0: [(0, 0, 0)], 1: [(0.7, 0, 0)]}"),
        prim("B", "double radius = 0.5", moves(OUT_AND_BACK), kind="Sphere"),
    ],
    ids=["keys", "cache", "skin", "instancer", "sphere"],
)
def test_engagement_is_of_what_is_drawn_however_it_moves(engagement, pin, minimum_m, status):
    record = engagement(GUIDE, pin, minimum_overlap_m=minimum_m)
    assert record.status == status
    assert record.evidence.measure.observed == pytest.approx(0.3, abs=0.004)
    assert [fault.direction for fault in record.evidence.faults] in ([], [(-1, 0, 0)])


@pytest.mark.parametrize("seed", range(3))
def test_a_turning_bar_overlaps_as_the_formula_says_between_its_keys(engagement, seed):
    random = np.random.default_rng(seed)
    first, last, x = random.uniform(0, 30), random.uniform(150, 180), random.uniform(0.46, 0.5)
    angles = np.radians(np.linspace(first, last, 20_001))
    least_m = 0.5 - x + (0.5 * np.abs(np.cos(angles)) + 0.05 * np.abs(np.sin(angles))).min()
    turning = keyed("rotateZ", {0: first, 2: last})
    bar = cube("B", at(x), turning, "double3 xformOp:scale = (1, 0.1, 0.1)")
    assert engagement(GUIDE, bar, minimum_overlap_m=least_m - 1e-3).status == "PASS"
    assert engagement(GUIDE, bar, minimum_overlap_m=least_m + 1e-3).status == "FAIL"


def test_a_shaft_that_spins_on_float_quaternions_stays_engaged(engagement):
    spin = keyed("orient", {step / 4: about_z(90 * step) for step in range(9)}, "quatf")
    shaft = prim("B", "double radius = 0.2", "double height = 1", at(z=0.7), spin, kind="Cylinder")
    assert engagement(GUIDE, shaft, axis_world=[0, 0, 1], minimum_overlap_m=0.3).status == "PASS"


def test_a_housing_is_not_engaged_by_the_pin_that_lies_beneath_it(engagement):
    housing = prim("A", cube("Shell"), cube("Pin", at(5)))
    assert engagement(housing, b=f"{A}/Pin").status == "FAIL"
    assert engagement(housing, a=f"{A}/Pin", b=A).status == "FAIL"


def test_a_pin_between_two_bushes_is_not_passed_but_one_across_two_halves_is(engagement):
    def bushes(x):
        return prim("A", cube("Left", at(-x)), cube("Right", at(x)))

    assert answer(engagement(bushes(2), cube("B"))) == ("UNKNOWN", "parts_apart")
    assert engagement(bushes(0.5), cube("B"), minimum_overlap_m=1).status == "PASS"


def test_a_hidden_part_engages_nothing(engagement):
    pin = prim("B", cube("Shown", at(5)), cube("Ghost", HIDDEN_AFTER_1))
    assert engagement(GUIDE, pin).status == "FAIL"


@pytest.mark.parametrize(
    ("pin", "code"),
    [
        ("", "prim_absent"),
        (
            prim("B", "double height.timeSamples = {0: 1, 2: 2}", kind="Cylinder"),
            "geometry_deforms",
        ),
        (prim("B"), "nothing_drawn"),
        (cube("B", HIDDEN_AFTER_1), "nothing_drawn"),
        (prim("B", "point3f[] points = [(0, 0, 0)]", kind="Points"), "geometry_unsupported"),
        (cube("B", "double3 xformOp:translate = (nan, 0, 0)"), "transform_not_finite"),
    ],
)
def test_engagement_needs_two_shapes(engagement, pin, code):
    assert answer(engagement(GUIDE, pin)) == ("UNKNOWN", code)


@pytest.fixture
def displacement(run_check):
    def run(text, **parameters):
        asked = {"path": B, "start_s": 0.5, "end_s": 2, "tolerance_m": 0.001}
        asked["delta_m"] = [0.75, None, 0]
        return run_check(text, "brief.measurements/relative_motion", **asked | parameters)

    return run


def test_a_displacement_is_in_metres_from_wherever_it_starts(displacement):
    cart = cube("B", moves({0: (500, 0, 0), 2: (600, 70, 0)}))
    assert displacement(scene(cart, meters=0.01), tolerance_m=0).status == "PASS"
    short = displacement(scene(cart, meters=0.01), delta_m=[1, None, 0])
    assert answer(short) == ("FAIL", "displacement_off")
    assert short.evidence.faults[0].fix.startswith(f"Move {B} 250 mm along +X")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (scene(GUIDE), "prim_absent"),
        (scene(cube("B", RUN), meters=None), "units_absent"),
        (scene(cube("B", RUN), end=1), "time_outside_range"),
        (
            scene(prim("B", RUN, cube("Back", moves({0: (0, 0, 0), 2: (-1, 0, 0)})))),
            "geometry_deforms",
        ),
    ],
)
def test_a_displacement_that_cannot_be_measured(displacement, text, code):
    assert answer(displacement(text)) == ("UNKNOWN", code)


@pytest.fixture
def rate(run_check):
    def run(*prims, **parameters):
        asked = {"attribute": f"{B}.xformOp:rotateZ", "expected_rpm": 60, "tolerance_rpm": 1}
        return run_check(scene(*prims), "brief.measurements/rotation_rate", **asked | parameters)

    return run


SPIN = keyed("rotateZ", {0: 0, 2: 720})


def spline(*knots):
    return f"double xformOp:rotateZ.spline = {{\n{', '.join(knots)},\n}}"


@pytest.mark.parametrize(
    "ops",
    [
        [SPIN],
        [keyed("rotateX", {0: 0, 2: 30}), SPIN],
        [spline("0: 0; post linear", "2: 720")],
        [spline("post: loop reset", "0: 0; post linear", "0.5: 180; post linear", "1: 360")],
    ],
    ids=["keys", "steered", "spline", "loop"],
)
def test_a_steady_turn_passes(rate, ops):
    assert rate(cube("B", *ops), tolerance_rpm=0.001).status == "PASS"


@pytest.mark.parametrize(
    ("op", "observed_rpm"),
    [
        (keyed("rotateZ", {0: 0, 1: 300, 2: 720}), 50),
        (keyed("rotateZ", {0: 0, 2: -720}), -60),
        (keyed("rotateZ", {0: 0, 1: 360}), 0),
        ("double xformOp:rotateZ = 30", 0),
    ],
    ids=["uneven", "backwards", "stops", "still"],
)
def test_a_wrong_rate_fails_though_the_total_may_be_right(rate, op, observed_rpm):
    record = rate(cube("B", op))
    assert answer(record) == ("FAIL", "rate_off")
    assert record.evidence.faults[0].observed == pytest.approx(observed_rpm)


def test_a_spline_that_eases_or_steps_fails_though_its_knots_are_right(rate):
    eased = spline("0: 0; post curve (0.5, 0)", "2: 720; pre (0.5, 0)")
    assert rate(cube("B", eased)).status == "FAIL"
    stepped = spline("0: 0; post linear", "1: 360 & 400; post linear", "2: 760")
    assert "jumps" in rate(cube("B", stepped)).reason


def test_a_wrapped_angle_is_named_as_the_cause(rate):
    keys = {step / 12: (30 * step) % 360 for step in range(25)}
    assert rate(cube("B", keyed("rotateZ", keys))).evidence.faults[0].cause == "euler_wrap"


BACK = {0: 0, 2: -720}


@pytest.mark.parametrize(
    ("wheel", "code"),
    [
        (GUIDE, "prim_absent"),
        (cube("B", keyed("rotateX", {0: 0, 2: 720})), "op_unsupported"),
        (cube("B", SPIN).replace("['xformOp", "['!invert!xformOp"), "op_unsupported"),
        (cube("B", SPIN, keyed("rotateZ:back", BACK)), "op_unsupported"),
        (cube("B", SPIN, "double xformOp:rotateX = -90", keyed("rotateY", BACK)), "op_unsupported"),
        (prim("B", SPIN, cube("Hub", keyed("rotateZ", BACK))), "geometry_deforms"),
        (cube("B", keyed("rotateZ", {0: 0, 1: math.nan, 2: 720})), "transform_not_finite"),
    ],
)
def test_an_op_that_does_not_give_the_drawn_rate_is_unknown(rate, wheel, code):
    assert answer(rate(wheel)) == ("UNKNOWN", code)


def test_a_turning_parent_is_named_as_left_out(rate):
    carrier = prim("A", keyed("rotateZ", BACK), cube("B", SPIN))
    record = rate(carrier, attribute=f"{A}/B.xformOp:rotateZ")
    assert record.status == "PASS"
    assert f"{A}.xformOp:rotateZ" in record.evidence.unchecked[0]
