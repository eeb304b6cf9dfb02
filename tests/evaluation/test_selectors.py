import pytest

from tests.evaluation import scenes
from tests.examples import scene


def body(name, x):
    return f"""def Cube "{name}" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {{
        double3 xformOp:translate = ({x}, 0, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }}
    """


HINGE = """def PhysicsRevoluteJoint "Hinge" {
    rel physics:body0 = </World/Frame>
    rel physics:body1 = </World/Door>
}"""
SCENE = scene(body("Door", 0.3) + body("Frame", 0) + body("Loose", 0.1) + HINGE)


@pytest.fixture
def at_origin(run_check):
    def run(**selector):
        samples = [{"elapsed_s": 0, "world_origin_m": [0, 0, 0]}]
        check = "motion.timing/positions"
        return run_check(SCENE, check, path=selector, tolerance_m=0.01, samples=samples)

    return run


@pytest.mark.parametrize(
    ("selector", "matched", "worst"),
    [
        ({"select": "rigid_bodies"}, ["Door", "Frame", "Loose"], "Door"),
        ({"select": "root_bodies"}, ["Frame", "Loose"], "Loose"),
        ({"select": "rigid_bodies", "exclude": ["*/Door"]}, ["Frame", "Loose"], "Loose"),
        ({"select": "rigid_bodies", "match": "*/L*"}, ["Loose"], "Loose"),
    ],
)
def test_every_match_is_judged_and_the_worst_decides(at_origin, selector, matched, worst):
    record = at_origin(**selector)
    matches = record.evidence.observations["matches"]
    assert [match["subject"].removeprefix("/World/") for match in matches] == matched
    assert (record.status, record.evidence.measure.subject) == ("FAIL", f"/World/{worst}")


def test_the_default_prim_can_be_selected(at_origin):
    record = at_origin(select="default_prim")
    assert (record.status, record.evidence.measure.subject) == ("PASS", "/World")


def test_no_match_is_unknown_and_a_bad_selector_an_error(at_origin):
    assert at_origin(select="joints", match="*/Slide").status == "UNKNOWN"
    assert at_origin(select="bodies").status == "ERROR"


TURNING = """def Cube "Door"
{
    float xformOp:rotateZ.timeSamples = {101: 0, 149: 90}
    uniform token[] xformOpOrder = ["xformOp:rotateZ"]
}"""


@pytest.mark.parametrize(
    ("line", "status"), [('upAxis = "Z"', "PASS"), ('upAxis = "Y"', "FAIL"), ("", "UNKNOWN")]
)
def test_up_is_the_stages_own_up_axis(run_check, line, status):
    scene = scenes.world(TURNING, scenes.HEADER.replace('upAxis = "Z"', line))
    asked = {"turns": 0.25, "tolerance_deg": 1, "interval_s": [0, 2]}
    record = run_check(scene, "motion.pose/turns", path="/World/Door", axis_world="up", **asked)
    assert record.status == status


def test_one_selector_for_a_and_b_means_every_two_matches(run_check):
    scene = scenes.world(body("Post1", 0) + "\n" + body("Post2", 4))
    posts = {"select": "prims", "match": "*/Post*"}
    record = run_check(
        scene,
        "geometry.clearance/distance",
        a=posts,
        b=posts,
        minimum_m=1,
        representation="surfaces",
        time_s=0,
    )
    assert record.status == "PASS", record.reason
    assert record.evidence.measure.observed == pytest.approx(2)
    assert len(record.evidence.observations["matches"]) == 2
