import pytest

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
