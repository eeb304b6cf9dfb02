import pytest
from pxr import UsdGeom

from acceptance_pipeline import Status
from tests.scene.stages import box, instancer, move, new_stage

SIZE, GROUNDED = "geometry.asset/size", "geometry.asset/grounded"


def door(**settings):
    stage = new_stage(**settings)
    box(stage, "/W/Door", high=(0.9, 0.04, 2.1))
    return stage


def test_a_limit_that_is_met_exactly_passes(check):
    record = check(door(), SIZE, height_m=[2.1, 2.2], longest_m=[2, 2.1])
    assert record.status is Status.PASS
    assert record.evidence.measure.observed == pytest.approx(2.1)


@pytest.mark.parametrize(
    ("settings", "allowed_m", "cause"),
    [
        ({"meters": 0.01}, [2, 2.2], "units"),
        ({"up": "Y"}, [2, 2.2], "up_axis"),
        ({}, [0.001, 2], None),
    ],
)
def test_a_wrong_size_names_its_cause_only_if_confirmed(check, settings, allowed_m, cause):
    record = check(door(**settings), SIZE, height_m=allowed_m)
    assert record.status is Status.FAIL
    assert [fault.cause for fault in record.evidence.faults] == [cause]


def test_size_is_that_of_what_is_drawn_at_that_moment(check):
    stage = new_stage(24)
    box(stage, "/W/Guide", high=(9, 9, 9)).CreatePurposeAttr("guide")
    UsdGeom.Sphere.Define(stage, "/W/Set/Ball").AddRotateXOp().Set(17)
    balls = instancer(stage, "/W/Set", ["/W/Set/Ball"], [0, 0], [(0, 0, 0), (0, 0, 1)])
    balls.GetPositionsAttr().Set([(0, 0, 0), (0, 0, 1)], 0)
    balls.GetPositionsAttr().Set([(0, 0, 0), (0, 0, 3)], 24)
    record = check(stage, SIZE, height_m=[4, 4], time_s=0.5)
    assert record.status is Status.PASS


def test_curves_leave_a_size_undecided_only_if_they_could_change_it(check):
    stage = door()
    hair = UsdGeom.BasisCurves.Define(stage, "/W/Hair")
    hair.CreateCurveVertexCountsAttr([4])
    for top, status in ((2, Status.PASS), (3, Status.UNKNOWN)):
        hair.CreatePointsAttr([(0, 0, 1), (0, 0, top), (1, 0, top), (1, 0, 1)])
        assert check(stage, SIZE, height_m=[2, 2.2]).status is status


@pytest.mark.parametrize(
    ("most_m", "status"), [(2.5, Status.PASS), (2.41, Status.UNKNOWN), (2.3, Status.FAIL)]
)
def test_hair_overshoots_by_its_own_steps(check, most_m, status):
    """Midway between its two highest points, each hair rises an eighth of a step over them."""
    stage = door()
    hair = UsdGeom.BasisCurves.Define(stage, "/W/Hair")
    hair.CreateBasisAttr("catmullRom")
    hair.CreateWrapAttr("pinned")
    hair.CreateCurveVertexCountsAttr([4, 4])
    arch = [(0, 2.2), (0.1, 2.4), (0.2, 2.4), (0.3, 2.2)]
    hair.CreatePointsAttr([(x, y, z) for y in (0, 9) for x, z in arch])
    assert check(stage, SIZE, height_m=[2, most_m]).status is status


@pytest.mark.parametrize(
    ("name", "parameters"), [(SIZE, {"height_m": [0, 9]}), (GROUNDED, {"tolerance_m": 9})]
)
def test_what_is_hidden_or_has_no_up_is_not_measured(check, name, parameters):
    hidden, upless = door(), door()
    UsdGeom.Imageable(hidden.GetDefaultPrim()).MakeInvisible()
    upless.ClearMetadata("upAxis")
    assert check(hidden, name, **parameters).evidence.code == "nothing_drawn"
    assert check(upless, name, **parameters).evidence.code == "up_axis_absent"


def test_a_sunken_asset_is_told_how_far_to_rise(check):
    stage = new_stage()
    move(box(stage, "/W/Crate", low=(1, 1, 0), high=(2, 2, 1)), {0: (0, 0, -0.03)})
    assert check(stage, GROUNDED, tolerance_m=0.03).status is Status.PASS
    (fault,) = check(stage, GROUNDED, path="/W/Crate", tolerance_m=0.002).evidence.faults
    assert (fault.observed, fault.direction) == (pytest.approx(-0.03), (0, 0, 1))
    assert fault.fix == "Raise /W/Crate by 30 mm."
    assert fault.authored.property == "/W/Crate.xformOp:translate"


def test_a_subdivided_asset_stands_on_its_limit_surface(check):
    stage = new_stage()
    box(stage, "/W/Pouffe", low=(1, 1, 0), high=(3, 3, 2), scheme="catmullClark")
    record = check(stage, GROUNDED, tolerance_m=0.002)
    assert record.status is Status.FAIL
    assert record.evidence.measure.observed == pytest.approx(13 / 81, abs=1e-5)


def test_a_part_that_is_scaled_to_nothing_adds_no_size(check):
    stage = door()
    move(box(stage, "/W/Spare"), {0: (0, 0, 50)}).AddScaleOp().Set((0, 0, 0))
    assert check(stage, SIZE, height_m=[2, 2.2]).status is Status.PASS


def test_an_asset_far_from_the_origin_may_not_float(check):
    stage = new_stage()
    move(box(stage, "/W/Crate"), {0: (500_000, 0, 0.01)})
    assert check(stage, GROUNDED, tolerance_m=0.002).status is Status.FAIL
