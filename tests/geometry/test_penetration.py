import numpy as np
import pytest
from pxr import UsdGeom
from scipy.spatial.transform import Rotation

from acceptance_pipeline import Status
from tests.scene.stages import CORNERS, QUADS, box, boxes, instancer, mesh, move, new_stage, sheet

PENETRATION = "geometry.contact/penetration"


@pytest.fixture
def between(check):
    def run(stage, limit_m=0.005, **more):
        return check(stage, PENETRATION, a="/W/A", b="/W/B", max_depth_m=limit_m, **more)

    return run


def step(stage, path):
    """An L, 2 m each way and 1 m wide, whose tread is at height 1 from x = 1 to 2."""
    outline = [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]
    points = [(x, y, z) for y in (0, 1) for x, z in outline]
    sides = [(n, n + 6, (n + 1) % 6 + 6, (n + 1) % 6) for n in range(6)]
    return mesh(stage, path, points, [range(6), range(11, 5, -1), *sides])


def test_a_box_in_the_corner_of_a_step_only_touches_it(between):
    stage = new_stage()
    UsdGeom.Xformable(stage.GetDefaultPrim()).AddRotateXYZOp().Set((10, 20, 30))
    step(stage, "/W/B")
    box(stage, "/W/A", (1, -0.2, 1), (2.3, 0.7, 1.5))
    assert between(stage, 0).status is Status.PASS


def test_crossed_bars_with_no_corner_inside_have_a_depth(between):
    stage = new_stage()
    box(stage, "/W/A", (-3, -0.1, 0.17), (5, 0.1, 0.4))
    box(stage, "/W/B", (-0.1, -4, 0), (0.1, 7, 0.2))
    (fault,) = between(stage).evidence.faults
    assert fault.observed == pytest.approx(0.03, rel=0.03)
    assert fault.direction == pytest.approx((0, 0, 1))


@pytest.mark.parametrize("seed", range(6))
def test_the_depth_of_turned_boxes_is_that_of_a_dense_grid(between, seed):
    random, stage = np.random.default_rng(seed), new_stage()
    turns, halves = Rotation.random(2, rng=random), random.uniform(0.05, 0.6, (2, 3))
    centres = random.uniform(-0.15, 0.15, (2, 3))
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 241)] * 2, (-1, 1)), axis=-1).reshape(-1, 3)
    skin, depths = np.vstack([np.roll(grid, shift, axis=1) for shift in range(3)]), []
    for one, name in enumerate("AB"):
        mesh(
            stage,
            f"/W/{name}",
            turns[one].apply((2 * CORNERS - 1) * halves[one]) + centres[one],
            QUADS,
        )
        placed = turns[one].apply(skin * halves[one]) + centres[one]
        local = turns[1 - one].inv().apply(placed - centres[1 - one])
        depths.append((halves[1 - one] - np.abs(local)).min(axis=1).max())
    observed = between(stage, 0.001).evidence.measure.observed
    assert max(depths) / 1.021 - 1e-4 <= observed <= max(depths) + 0.004


def test_a_part_in_a_cavity_is_clear_and_one_in_the_solid_is_not(between):
    for flipped, status in (([1], Status.PASS), ([], Status.FAIL)):
        stage = new_stage()
        boxes(stage, "/W/B", ((0, 0, 0), (3, 3, 3)), ((1, 1, 1), (2, 2, 2)), flipped=flipped)
        box(stage, "/W/A", (1.2, 1.2, 1), (1.8, 1.8, 1.5))
        assert between(stage).status is status


def test_a_fall_through_a_plane_is_seen_between_frames(between):
    stage = new_stage(4)
    sheet(stage, "/W/B")
    move(box(stage, "/W/A", high=(0.2, 0.2, 0.2)), {1: (0, 0, 0.9), 2: (0, 0, -1.1)})
    (fault,) = between(stage).evidence.faults
    assert (fault.subject, fault.frame) == ("/W/A", 1.5)
    assert fault.observed == pytest.approx(0.1, rel=0.03)
    assert between(stage, interval_s=[0, 1 / 24]).status is Status.PASS


def test_a_small_hole_leaves_an_inside_and_two_sheets_have_none(between):
    stage = new_stage()
    sheet(stage, "/W/B", height=0.05)
    box(stage, "/W/A", high=(0.3, 0.3, 2), faces=QUADS[:5])
    assert between(stage).evidence.measure.observed == pytest.approx(0.05, rel=0.03)
    box(stage, "/W/A", high=(2, 2, 0.3), faces=QUADS[:5])
    assert between(stage).evidence.code == "geometry_open"
    assert between(stage, 0.06).status is Status.PASS


@pytest.mark.parametrize(("height", "status"), [(0.1, Status.PASS), (0.099, Status.FAIL)])
def test_a_ball_may_rest_on_the_floor(between, height, status):
    stage = new_stage()
    box(stage, "/W/B", (-1, -1, -1), (1, 1, 0))
    move(UsdGeom.Sphere.Define(stage, "/W/A"), {0: (0, 0, height)}).CreateRadiusAttr(0.1)
    assert between(stage, 0).status is status


def test_a_shape_that_grows_from_a_point_is_still_a_solid(between):
    stage = new_stage(4)
    box(stage, "/W/B", (0.4, 0.4, 0.4), (0.45, 0.45, 0.45))
    points = box(stage, "/W/A").GetPointsAttr()
    points.Set(np.zeros((8, 3)).tolist(), 0)
    points.Set(CORNERS.tolist(), 4)
    assert between(stage, 0.3).status is Status.FAIL


def test_a_root_reports_every_pair_but_those_ignored(check):
    stage = new_stage()
    box(stage, "/W/Floor", (-9, -9, -1), (9, 9, 0))
    box(stage, "/W/Set/Rock")
    places = [(0, 0, 0), (2, 0, -0.2), (4, 0, -0.1), (0.7, 0, 0)]
    instancer(stage, "/W/Set", ["/W/Set/Rock"], [0] * 4, places)
    record = check(stage, PENETRATION, root="/", max_depth_m=0.01)
    assert [round(fault.observed, 2) for fault in record.evidence.faults] == [0.3, 0.2, 0.1]
    assert "/W/Set/Rock in /W/Set[3]" in record.reason
    ignored = [["/W/Set", "*Floor"]]
    record = check(stage, PENETRATION, root="/", max_depth_m=0.01, ignore_pairs=ignored)
    assert [round(fault.observed, 2) for fault in record.evidence.faults] == [0.3]


def test_nothing_to_compare_is_no_pass(check, between):
    stage = new_stage()
    box(stage, "/W/A")
    box(stage, "/W/B").MakeInvisible()
    assert between(stage).evidence.code == "nothing_drawn"
    assert check(stage, PENETRATION, root="/W", max_depth_m=0).evidence.code == "no_pairs"


@pytest.mark.parametrize(("limit_m", "status"), [(0.011, Status.PASS), (0.009, Status.FAIL)])
def test_a_limit_surface_is_cut_finer_until_it_decides(between, limit_m, status):
    stage = new_stage()
    box(stage, "/W/A", (-1, -1, -1), (1, 1, 1), scheme="catmullClark")
    box(stage, "/W/B", (-2, -2, -2), (2, 2, 0.01 - 68 / 81))
    assert between(stage, limit_m).status is status


def test_a_concave_face_of_very_many_corners_is_not_guessed_at(between):
    stage = new_stage()
    angles = np.linspace(0, 1.5 * np.pi, 600)
    arc = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    mesh(stage, "/W/A", np.vstack([2 * arc, arc[::-1]]), [range(1200)])
    box(stage, "/W/B", (-0.3, -0.3, -0.3), (0.3, 0.3, 0.3))
    assert between(stage).status is Status.UNKNOWN


@pytest.mark.parametrize(("width", "status"), [(0.1, Status.PASS), (1, Status.UNKNOWN)])
def test_points_reach_as_far_as_their_width(between, width, status):
    stage = new_stage()
    box(stage, "/W/A")
    beads = UsdGeom.Points.Define(stage, "/W/B")
    beads.CreatePointsAttr([(1.2, 0.5, 0.5)])
    beads.CreateWidthsAttr([width])
    assert between(stage).status is status


def test_each_dip_is_a_fault(between):
    stage = new_stage(8)
    box(stage, "/W/B", (-5, -5, -1), (5, 5, 0))
    heights = {0: 0, 1: -0.04, 2: 0, 5: 0, 6: -0.02, 7: 0}
    move(box(stage, "/W/A"), {frame: (0, 0, height) for frame, height in heights.items()})
    faults = between(stage, 0.006).evidence.faults
    assert [(fault.frame, round(fault.observed, 4)) for fault in faults] == [(1, 0.04), (6, 0.02)]
    assert faults[1].interval_s == pytest.approx((5.5 / 24, 6.5 / 24))
