import pytest
from pxr import UsdGeom

from acceptance_pipeline import Status
from tests.scene.stages import box, boxes, move, new_stage, sheet


@pytest.fixture
def planted(check):
    def run(stage, keys, **more):
        move(box(stage, "/W/Foot", high=(0.2, 0.1, 0.3)), keys)
        more = {"path": "/W/Foot", "ground": "/W/Floor", "max_slide_m": 0.01, **more}
        return check(stage, "motion.contact/planted", **more)

    return run


def slab(stage):
    return box(stage, "/W/Floor", (-5, -5, -1), (5, 5, 0))


def tiles(stage):
    return boxes(
        stage,
        "/W/Floor",
        ((-5, -5, -1), (0, 5, 0)),
        ((0, -6, -1), (0.2, 6, 0)),
        ((0.2, -5, -1), (5, 5, 0)),
    )


@pytest.mark.parametrize("floor", [slab, tiles, lambda stage: sheet(stage, "/W/Floor")])
@pytest.mark.parametrize("height", [0.0015, -0.03])
def test_a_slow_creep_adds_up_on_or_in_any_floor(planted, floor, height):
    stage = new_stage(48)
    floor(stage)
    record = planted(stage, {0: (0, 0, height), 48: (0.05, 0, height)})
    assert record.status is Status.FAIL
    assert record.evidence.measure.observed == pytest.approx(0.05, abs=1e-6)


def test_a_lifted_foot_starts_afresh_and_sinking_is_no_slide(planted):
    stage = new_stage(8)
    slab(stage)
    keys = {0: (0, 0, 0), 1: (0, 0, 0.1), 2: (1, 0, 0.1), 3: (1, 0, 0), 8: (1, 0, -0.05)}
    assert planted(stage, keys).status is Status.PASS


@pytest.mark.parametrize(("rides", "slide_m"), [(True, 0), (False, 1)])
def test_a_slide_is_measured_on_a_moving_slope(planted, rides, slide_m):
    stage = new_stage(8)
    UsdGeom.Xformable(stage.GetDefaultPrim()).AddRotateYOp().Set(20)
    keys = {0: (0, 0, 0), 8: (1, 0, 0)}
    move(slab(stage), keys)
    record = planted(stage, keys if rides else {0: (0, 0, 0)})
    assert record.evidence.measure.observed == pytest.approx(slide_m, abs=1e-5)


def test_a_foot_that_never_lands_is_not_judged(planted):
    stage = new_stage(8)
    slab(stage)
    record = planted(stage, {0: (0, 0, 0.003), 8: (1, 0, 0.003)})
    assert (record.status, record.evidence.code) == (Status.UNKNOWN, "no_contact")


def test_a_collapsed_range_hides_no_slide(planted):
    stage = new_stage(8)
    stage.SetEndTimeCode(0)
    slab(stage)
    assert planted(stage, {0: (0, 0, 0), 8: (1, 0, 0)}).evidence.code == "range_collapsed"
