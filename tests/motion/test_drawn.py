"""A watched prim must stand for what is drawn."""

import math

import pytest

from acceptance_pipeline.fixtures.character import character_scene
from tests.motion.scenes import (
    LINE,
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
from tests.scene import stages

HIDDEN = 'token visibility = "invisible"'
ALONG = {0: (0, 0, 0), 2: (1, 0, 0)}
SPIN = keyed("rotateZ", {0: 0, 2: 720})
BAKED = {
    "skin": rigged("P", hip_moves(ALONG)),
    "skin beside a badge": rigged(
        "P", hip_moves({0: (0, 0, 0), 2: (9, 0, 0)}), beside=cube("Badge")
    ),
    "cache": box("P", cached(ALONG)),
    "child": prim("P", cube("Child", RUN)),
    "instance": instancer(
        "P", "point3f[] positions.timeSamples = {0: [(0, 0, 0)], 2: [(1, 0, 0)]}"
    ),
}
KNEE = "/World/P/Skeleton/Hip/Knee"
BENDS = "quatf[] rotations.timeSamples = " + str(
    {code: [about_z(0), about_z(degrees)] for code, degrees in ((0, 0), (1, 100), (2, 90))}
)


@pytest.mark.parametrize("kind", BAKED)
def test_a_still_carrier_does_not_pass_for_what_moves_beneath_it(run_check, kind):
    text = scene(BAKED[kind])
    record = run_check(text, "motion.path/speed", path="/World/P", max_m_s=0.4)
    assert record.status == "FAIL"
    assert record.reason.startswith("The mean of the vertices drawn beneath /World/P")
    samples = [{"elapsed_s": 2, "world_origin_m": [0, 0, 0]}]
    asked = {"path": "/World/P", "samples": samples, "tolerance_m": 0.001}
    assert run_check(text, "motion.timing/positions", **asked).evidence.code == "geometry_deforms"
    asked = {"path": "/World/P", "duration_s": 2, "tolerance_s": 0}
    assert run_check(text, "motion.timing/active", **asked).status == "PASS"


@pytest.mark.parametrize("kind", ["skin", "cache", "child", "instance"])
def test_baked_motion_follows_its_path(follows, kind):
    assert follows(scene(BAKED[kind])).status == "PASS"


def test_a_baked_loop_has_a_velocity(run_check):
    wave = {0: (0, 0, 0), 0.5: (1, 0, 0), 1.5: (-1, 0, 0), 2: (0, 0, 0)}
    limits = {"path": "/World/P", "tolerance_m": 1e-4, "tolerance_m_s": 1e-3}
    assert run_check(scene(box("P", cached(wave))), "motion.path/loops", **limits).status == "PASS"
    bounce = rigged("P", hip_moves({0: (0, 0, 0), 1: (1, 0, 0), 2: (0, 0, 0)}))
    measure = run_check(scene(bounce), "motion.path/loops", **limits).evidence.measure
    assert measure.observed == pytest.approx(2)


@pytest.mark.parametrize(
    ("prims", "drawn", "code"),
    [
        ([prim("P", RUN), cube("Cart")], False, "nothing_drawn"),
        ([cube("P", RUN, HIDDEN), cube("Other", RUN)], False, "nothing_drawn"),
        ([cube("P", RUN, 'token purpose = "guide"')], False, "nothing_drawn"),
        (
            [cube("P", RUN, 'token visibility.timeSamples = {0: "inherited", 0.1: "invisible"}')],
            False,
            "nothing_drawn",
        ),
        ([prim("P", RUN), cube("Cart", RUN)], True, "nothing_drawn"),
        ([prim("P", RUN), cube("Cart", RUN)], False, None),
        ([prim("P", RUN, kind="Camera"), cube("Set")], False, None),
        ([prim("P", RUN, cube("Body", at(z=1)), cube("Wheel", at(1), SPIN))], True, None),
        ([prim("P", RUN, cube("Ball", at(z=1), SPIN))], True, None),
    ],
)
def test_what_a_prim_stands_for(follows, prims, drawn, code):
    record = follows(scene(*prims), drawn=drawn)
    assert (record.status, record.evidence.code) == ("UNKNOWN" if code else "PASS", code)


def test_a_prototype_is_watched_where_it_is_instanced(follows):
    elsewhere = instancer("I", "point3f[] positions = [(0, 5, 0)]", RUN)
    record = follows(scene(elsewhere), path="/World/I/Box")
    assert record.evidence.measure.observed == pytest.approx(5)


def test_a_turn_that_the_child_undoes_is_not_passed(run_check):
    text = scene(prim("P", SPIN, cube("Child", keyed("rotateZ", {0: 0, 2: -720}))))
    asked = {"path": "/World/P", "axis_world": [0, 0, 1], "turns": 2, "tolerance_deg": 1}
    assert run_check(text, "motion.pose/turns", **asked).status == "UNKNOWN"


@pytest.mark.parametrize(
    ("lines", "more", "seconds"),
    [
        ([SPIN], {}, 2),
        ([SPIN], {"local_point": [0, 0, 0]}, 0),
        ([SPIN, 'token visibility.timeSamples = {0: "inherited", 1: "invisible"}'], {}, 1),
        ([moves({0: (5e5, 0, 0), 0.5: (5e5 + 1e-4, 0, 0), 2: (5e5 + 1e-3, 0, 0)})], {}, 2),
        ([moves({0: (64, 0, 0), 1: (64 + 2**-17, 0, 0), 2: (65, 0, 0)})], {}, 1),
    ],
)
def test_active_watches_every_drawn_vertex_to_the_precision_of_the_keys(
    run_check, lines, more, seconds
):
    asked = {"path": "/World/P", "duration_s": 2, "tolerance_s": 0.01, **more}
    measure = run_check(scene(cube("P", *lines)), "motion.timing/active", **asked).evidence.measure
    assert measure.observed == pytest.approx(seconds)


def test_a_local_point_in_metres_ignores_units_and_scale(run_check):
    asked = {"path": "/World/P", "local_point_m": [1, 0, 0], "max_m_s": 1}
    text = scene(cube("P", SPIN, "float3 xformOp:scale = (0.5, 3, 3)"), meters=0.01)
    measure = run_check(text, "motion.path/speed", **asked).evidence.measure
    assert measure.observed == pytest.approx(math.tau, rel=0.02)
    grows = cube("P", keyed("scale", {0: (1, 1, 1), 2: (2, 2, 2)}, "float3"))
    assert run_check(scene(grows), "motion.path/speed", **asked).evidence.code == "scale_changes"


@pytest.mark.parametrize(
    ("name", "asked", "observed"),
    [
        ("motion.path/speed", {"local_point_m": [1, 0, 0], "max_m_s": 1}, math.radians(100)),
        ("motion.path/follows", {"waypoints": LINE, "tolerance_m": 0.1}, 1),
        (
            "motion.path/loops",
            {"local_point": [1, 0, 0], "tolerance_m": 0, "tolerance_m_s": 9},
            2**0.5,
        ),
        ("motion.timing/active", {"duration_s": 1, "tolerance_s": 0}, 2),
        (
            "motion.timing/positions",
            {"samples": [{"elapsed_s": 1, "world_origin_m": [0, 0, 3]}], "tolerance_m": 0},
            3,
        ),
        ("motion.pose/turns", {"axis_world": [0, 0, 1], "turns": 1, "tolerance_deg": 1}, 0.25),
        ("motion.pose/range", {"axis_world": [0, 0, 1], "range_deg": [0, 95]}, 100),
        (
            "motion.pose/orientations",
            {
                "samples": [{"elapsed_s": 2, "axis_world": [0, 0, 1], "angle_deg": 0}],
                "tolerance_deg": 1,
            },
            90,
        ),
    ],
)
def test_a_bone_can_be_watched(run_check, name, asked, observed):
    record = run_check(scene(rigged("P", BENDS)), name, path=KNEE, **asked)
    assert record.evidence.measure.observed == pytest.approx(observed, rel=0.02)
    assert (record.status, record.evidence.faults[0].subject) == ("FAIL", KNEE)


def test_a_prop_stays_in_a_hand(run_check):
    text = scene(rigged("P", BENDS), cube("Cup", keyed("rotateZ", {0: 0, 1: 100, 2: 90}), at(1)))
    a, b = {"path": KNEE, "local_point_m": [1, 0, 0]}, {"path": "/World/Cup"}
    assert (
        run_check(text, "motion.continuous/connection", a=a, b=b, max_gap_m=1e-4).status == "PASS"
    )


@pytest.mark.parametrize(("last", "is_named"), [((2, 0, 0), True), ((1, 0, 0), False)])
def test_keys_past_the_range_are_named_if_they_change_anything(judge, last, is_named):
    entry = {"pack": "motion.path", "check": "speed"}
    entry["parameters"] = {"path": "/World/P", "max_m_s": 1}
    text = scene(cube("P", moves({**ALONG, 4: last})))
    unchecked = judge(text, {"checks": [entry]}).result.coverage.unchecked
    assert any("/World/P.xformOp:translate run" in each for each in unchecked) == is_named


@pytest.mark.parametrize(
    "line",
    [
        "double xformOp:translate = 1",
        keyed("translate", ALONG, "int3"),
        keyed("rotateZ", {0: 0, 2: 90}, "int"),
    ],
)
def test_a_slip_in_an_op_names_its_attribute(run_check, follows, line):
    text, attribute = scene(cube("P", line), cube("B", at(3))), line.split()[1].split(".")[0]
    bodies = {"a": "/World/P", "b": "/World/B", "representation": "surfaces", "minimum_m": 1}
    for record in (follows(text), run_check(text, "geometry.clearance/sweep", **bodies)):
        assert (record.status, record.evidence.code) == ("UNKNOWN", "transform_invalid")
        assert record.reason.startswith(f"/World/P.{attribute} ")


@pytest.mark.parametrize(("end_s", "status"), [(2, "PASS"), (2.05, "UNKNOWN")])
def test_frames_1_to_48_are_an_animators_two_seconds(run_check, end_s, status):
    text = scene(cube("P", keyed("rotateZ", {1: 0, 48: 90})), rate=24, end=48)
    text = text.replace("startTimeCode = 0", "startFrame = 1").replace("endTimeCode", "endFrame")
    asked = {"path": "/World/P", "axis_world": [0, 0, 1], "turns": 0.25, "tolerance_deg": 0.1}
    assert run_check(text, "motion.pose/turns", **asked, interval_s=[0, end_s]).status == status


@pytest.mark.parametrize(
    ("tolerance_m", "status"),
    [(0.008, "FAIL"), (0.0095, "UNKNOWN"), (0.0105, "UNKNOWN"), (0.014, "PASS")],
)
def test_the_error_of_a_converted_curve_is_carried(follows, tolerance_m, status):
    error = "dictionary error = { double value = 0.001; double rate = 0 }"
    stated = f"customData = {{ dictionary acceptance = {{ {error} }} }}"
    text = scene(cube("P", moves({0: (0, 0.01, 0), 2: (1, 0.01, 0)})))
    text = text.replace(
        "uniform token[] xformOpOrder",
        f"double3 xformOp:translate ({stated})\nuniform token[] xformOpOrder",
    )
    assert follows(text, tolerance_m=tolerance_m).status == status


@pytest.mark.parametrize(
    "keys", [" = [(0, 0, 0), (0, 0, 1)]", ".timeSamples = {0: [(0, 0, 0)], 2: [(0, 0, 1)]}"]
)
def test_a_curve_on_a_cart_does_not_stop_it_being_watched(follows, run_check, keys):
    aerial = prim("Aerial", f"point3f[] points{keys}", kind="BasisCurves")
    text = scene(prim("P", RUN, cube("Body"), aerial))
    assert follows(text).status == "PASS"
    asked = {"path": "/World/P", "duration_s": 2, "tolerance_s": 0}
    assert run_check(text, "motion.timing/active", **asked).status == "PASS"


@pytest.mark.parametrize(
    ("scales", "code"),
    [
        ({0: 0}, "nothing_drawn"),
        ({0: 1, 4: 0, 6: 0, 10: 1}, "nothing_drawn"),
        ({0: 0, 2: 1}, None),
    ],
)
def test_what_is_scaled_to_zero_follows_no_path(run_check, scales, code):
    stage = stages.new_stage(24)
    scale = stages.move(stages.box(stage, "/W/Cart"), {0: (0, 0, 0), 24: (1, 0, 0)}).AddScaleOp()
    for frame, size in scales.items():
        scale.Set((size, size, size), frame)
    waypoints = [{"elapsed_s": time_s, "world_m": [time_s, 0, 0]} for time_s in (0, 1)]
    asked = {"path": "/W/Cart", "waypoints": waypoints, "tolerance_m": 0.01}
    record = run_check(stages.text(stage), "motion.path/follows", **asked)
    assert (record.status, record.evidence.code) == ("UNKNOWN" if code else "PASS", code)


@pytest.mark.parametrize(("size", "status"), [(0, "UNKNOWN"), (1, "PASS")])
def test_a_skin_whose_joints_are_scaled_to_zero_is_not_drawn(run_check, size, status):
    walk = character_scene().replace(str([(1, 1, 1)] * 3), str([(size, size, size)] * 3))
    waypoints = [{"elapsed_s": time_s, "world_m": [0.6 * time_s, 0, 0]} for time_s in (0, 2)]
    asked = {"path": "/World/Walker/Bones/hips", "waypoints": waypoints, "tolerance_m": 0.01}
    assert run_check(walk, "motion.path/follows", **asked).status == status
    assert run_check(walk, "camera.view/framing", subject="/World/Walker").status == status
