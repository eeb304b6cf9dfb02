import pytest

from acceptance_pipeline import Status
from tests.scene.stages import box, boxes, instancer, new_stage

CONNECTED = "geometry.asset/connected"
BODY = (0, 0, 0), (1, 1, 1)


def test_shells_that_touch_cross_or_lie_inside_are_one_group(check):
    stage = new_stage()
    boxes(stage, "/W/Body", BODY, ((0.4, 0.4, 0.4), (0.5, 0.5, 0.5)))
    box(stage, "/W/Resting", (0.2, 0.2, 1), (0.3, 0.3, 2))
    box(stage, "/W/Crossing", (-1, 0.24, 1.5), (1, 0.26, 1.6))
    record = check(stage, CONNECTED, max_gap_m=0)
    assert (record.status, record.evidence.subjects) == (Status.PASS, 4)


def test_each_floating_group_is_a_fault_with_its_way_back(check):
    stage = new_stage()
    boxes(stage, "/W/Body", BODY, ((1.03, 0.2, 0.2), (1.1, 0.3, 0.3)))
    box(stage, "/W/Set/Bead", high=(0.1, 0.1, 0.1))
    instancer(stage, "/W/Set", ["/W/Set/Bead"], [0, 0], [(0.5, 0.5, 1.55), (0.5, 0.5, 1.5)])
    far, near = check(stage, CONNECTED, max_gap_m=0.002).evidence.faults
    assert (far.subject, far.other) == ("/W/Set/Bead in /W/Set[1]", "/W/Body")
    assert (far.observed, near.observed) == pytest.approx((0.5, 0.03), abs=1e-6)
    assert (*far.direction, *near.direction) == pytest.approx((0, 0, -1, -1, 0, 0), abs=1e-6)
    assert check(stage, CONNECTED, max_gap_m=0.5).status is Status.PASS


def test_a_hidden_bridge_joins_nothing(check):
    stage = new_stage()
    boxes(stage, "/W/Ends", BODY, ((2, 0, 0), (3, 1, 1)))
    box(stage, "/W/Bridge", high=(3, 1, 1)).MakeInvisible()
    assert check(stage, CONNECTED, max_gap_m=0.1).status is Status.FAIL
    assert check(stage, CONNECTED, path="/W/Bridge", max_gap_m=0.1).status is Status.UNKNOWN
