import pytest
from pxr import UsdGeom

from acceptance_pipeline import Status
from tests.scene.stages import box, move, new_stage


@pytest.fixture
def shot():
    """The camera looks down from 10 m. At height 0 its picture is 8 m by 4 m."""
    stage = new_stage(8)
    move(UsdGeom.Xform.Define(stage, "/W/Rig"), {0: (0, 0, 10)})
    camera = UsdGeom.Camera.Define(stage, "/W/Rig/Camera")
    camera.CreateHorizontalApertureAttr(40)
    camera.CreateVerticalApertureAttr(20)
    return stage, camera, box(stage, "/W/Hero", (-1, -1, -1), (1, 1, 0))


@pytest.fixture
def framing(check):
    return lambda stage, **more: check(stage, "camera.view/framing", subject="/W/Hero", **more)


def test_a_margin_is_a_share_of_the_width_or_height(shot, framing):
    assert framing(shot[0], margin=0.25, camera="/W/Rig").status is Status.PASS
    assert framing(shot[0], margin=0.3).evidence.measure.observed == pytest.approx(0.05)


def test_a_dash_between_two_frames_leaves_the_picture(shot, framing):
    stage, _, hero = shot
    move(hero, {3: (0, 0, 0), 3.1: (5, 0, 0), 3.2: (0, 0, 0)})
    (fault,) = framing(stage).evidence.faults
    assert (fault.observed, fault.frame) == (pytest.approx(0.25), 3.1)
    assert "right edge" in fault.finding
    assert fault.direction == pytest.approx((-1, 0, 0))


def test_a_zoom_and_a_shifted_film_count(shot, framing):
    stage, camera, _ = shot
    camera.CreateVerticalApertureOffsetAttr(5)
    assert framing(stage).status is Status.PASS
    for frame, length in ((0, 50), (8, 100)):
        camera.CreateFocalLengthAttr().Set(length, frame)
    (fault,) = framing(stage).evidence.faults
    assert (fault.observed, fault.frame) == (pytest.approx(0.25), 8)
    assert "bottom" in fault.finding


def test_an_orthographic_picture_is_a_tenth_of_the_aperture(shot, framing):
    stage, camera, _ = shot
    camera.CreateProjectionAttr("orthographic")
    assert framing(stage, margin=0.1).evidence.measure.observed == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("height", "clipping", "plane"), [(20, (1, 99), "near"), (0, (1, 10.5), "far")]
)
def test_what_is_behind_or_beyond_is_out(shot, framing, height, clipping, plane):
    stage, camera, hero = shot
    move(hero, {0: (0, 0, height)})
    camera.CreateClippingRangeAttr(clipping)
    record = framing(stage)
    assert record.status is Status.FAIL
    assert f"{plane} clipping plane" in record.reason


def test_the_camera_must_be_known(shot, framing):
    stage = shot[0]
    UsdGeom.Camera.Define(stage, "/W/Second")
    assert framing(stage).evidence.code == "camera_ambiguous"
    assert framing(stage, camera="/W/Hero").evidence.code == "camera_absent"


@pytest.mark.parametrize(
    ("end", "width", "status"),
    [(3, 0.2, Status.PASS), (3.9, 0.4, Status.UNKNOWN), (5, 0.2, Status.FAIL)],
)
def test_a_cable_has_a_width(shot, framing, end, width, status):
    cable = UsdGeom.BasisCurves.Define(shot[0], "/W/Hero/Cable")
    cable.CreateTypeAttr("linear")
    cable.CreateCurveVertexCountsAttr([3])
    cable.CreatePointsAttr([(0, 0, 0), (end, 0, 0), (end, 1, 0)])
    cable.CreateWidthsAttr([width] * 3)
    assert framing(shot[0]).status is status


def test_each_exit_is_a_fault(shot, framing):
    stage, _, hero = shot
    move(hero, {0: (0, 0, 0), 2: (4, 0, 0), 4: (0, 0, 0), 6: (-5, 0, 0), 8: (0, 0, 0)})
    assert [fault.frame for fault in framing(stage).evidence.faults] == [6, 2]
