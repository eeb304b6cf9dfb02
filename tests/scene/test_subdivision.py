import numpy as np
import pytest

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.proximity import Proximity
from acceptance_pipeline.scene.reach import reach
from tests.scene.stages import CORNERS, QUADS, box, drawn, mesh, new_stage

UP, DIAGONAL = np.array([0.0, 0, 1]), np.ones(3)
TOP_RIM = [1, 5, 7, 3, 1]
OCTAHEDRON = np.vstack([np.eye(3), -np.eye(3)])
OCTANTS = [(0, 1, 2), (1, 3, 2), (3, 4, 2), (4, 0, 2), (1, 0, 5), (3, 1, 5), (4, 3, 5), (0, 4, 5)]


def cube(stage):
    return box(stage, "/W/M", (-1, -1, -1), (1, 1, 1), "catmullClark")


def crease(shape, run, sharpness):
    shape.CreateCreaseIndicesAttr(run)
    shape.CreateCreaseLengthsAttr([len(run)])
    shape.CreateCreaseSharpnessesAttr([sharpness])


def furthest(stage, folder, direction):
    """By the bounds, which must meet, and by the triangles, which must be within their error."""
    surfaces = drawn(stage, folder).beneath()
    found, triangles = reach(surfaces, 0.0, direction), surfaces[0].world(0.0, 0.01)
    assert found.most_m == pytest.approx(found.least_m, abs=1e-5)
    doubt = triangles.error * np.linalg.norm(direction) + 2e-6
    assert (triangles.points @ direction).max() == pytest.approx(found.most_m, abs=doubt)
    return found.most_m


def test_a_smooth_cube_has_its_known_faces_and_corners(tmp_path):
    stage = new_stage()
    cube(stage)
    assert furthest(stage, tmp_path, UP) == pytest.approx(68 / 81, abs=2e-6)
    assert furthest(stage, tmp_path, DIAGONAL) == pytest.approx(3 / 2, abs=2e-6)


def test_a_loop_octahedron_ends_where_the_limit_formula_puts_it(tmp_path):
    stage = new_stage()
    mesh(stage, "/W/M", OCTAHEDRON, OCTANTS, "loop")
    beta = (5 / 8 - (3 / 8) ** 2) / 4
    own_share = 1 / (1 + 4 * 8 * beta / 3)
    assert furthest(stage, tmp_path, UP) == pytest.approx(own_share, abs=2e-6)


@pytest.mark.parametrize("is_open", [False, True])
def test_a_crease_or_a_boundary_is_the_b_spline_of_its_points(tmp_path, is_open):
    stage = new_stage()
    points = (2 * CORNERS - 1) * np.where(CORNERS[:, 2:], 1, (0.1, 0.1, 1))
    shape = mesh(stage, "/W/M", points, QUADS[:5] if is_open else QUADS, "catmullClark")
    if not is_open:
        crease(shape, TOP_RIM, 10)
    assert furthest(stage, tmp_path, UP) == pytest.approx(1, abs=2e-6)
    # Half way along a side, the four points weigh 1, 23, 23 and 1 in 48.
    assert furthest(stage, tmp_path, np.array([1.0, 0, 0])) == pytest.approx(44 / 48, abs=2e-6)


def test_a_sharp_corner_stays_and_a_softer_crease_rounds_more(tmp_path):
    stage = new_stage()
    shape, heights = cube(stage), []
    for sharpness in (0, 0.5, 1, 2.5):
        crease(shape, TOP_RIM, sharpness)
        heights.append(furthest(stage, tmp_path, np.array([0.5, 0, 1])))
    assert heights == sorted(set(heights))
    shape.CreateCornerIndicesAttr([7])
    shape.CreateCornerSharpnessesAttr([10])
    assert furthest(stage, tmp_path, DIAGONAL) == pytest.approx(3, abs=2e-6)


@pytest.mark.parametrize(("boundary", "corner"), [("edgeAndCorner", 2), ("edgeOnly", 4 / 3)])
def test_the_boundary_rule_decides_whether_a_sheet_keeps_its_corners(tmp_path, boundary, corner):
    stage = new_stage()
    square = mesh(stage, "/W/M", 2 * CORNERS[::2] - (1, 1, 0), [(0, 2, 3, 1)], "catmullClark")
    square.CreateInterpolateBoundaryAttr(boundary)
    assert furthest(stage, tmp_path, DIAGONAL) == pytest.approx(corner, abs=2e-6)


def test_a_hole_shapes_the_surface_and_is_not_drawn(tmp_path):
    stage = new_stage()
    cube(stage).CreateHoleIndicesAttr([5])
    assert furthest(stage, tmp_path, -UP) == pytest.approx(68 / 81, abs=2e-6)
    assert furthest(stage, tmp_path, UP) < 0.7


@pytest.mark.parametrize("seed", range(12))
def test_the_stated_error_covers_the_distance_to_a_finer_surface(tmp_path, seed):
    random, stage = np.random.default_rng(seed), new_stage()
    if seed % 3 == 0:
        points, faces, run = OCTAHEDRON, OCTANTS[: 8 - seed % 2], [0, 1, 3, 4]
    else:
        points, faces, run = 2 * CORNERS - 1, QUADS[: 6 - seed % 2], TOP_RIM[: 2 + seed % 4]
    points = (points + random.normal(0, 0.35, points.shape)) * random.uniform(0.05, 2, 3)
    shape = mesh(stage, "/W/M", points, faces, "loop" if seed % 6 == 0 else "catmullClark")
    crease(shape, run, random.choice([0, 0.6, 1.5, 2.2, 10]))
    (surface,) = drawn(stage, tmp_path).beneath()
    local = surface.shape
    fine = local.mesh(0.0, 0.01)
    for coarse in (local.mesh(0.0, np.inf), local.mesh(0.0, 0.15)):
        for one, other in ((coarse, fine), (fine, coarse)):
            places = random.permutation(one.points[one.triangles].mean(axis=1))[:300]
            places = np.vstack([places, random.permutation(one.points)[:300]])
            assert Proximity(other).nearest(places)[0].max() <= coarse.error


def test_creases_that_do_not_fit_are_refused(tmp_path):
    stage = new_stage()
    crease(cube(stage), [1, 99], 10)
    with pytest.raises(MissingEvidenceError, match="crease arrays"):
        drawn(stage, tmp_path).beneath()[0].world(0.0)
