import numpy as np
import pytest
from pxr import Usd, UsdGeom

from acceptance_pipeline.scene.meshes import triangulate
from acceptance_pipeline.scene.proximity import Proximity
from acceptance_pipeline.scene.triangles import TriangleMesh, joined
from tests.scene.stages import box, new_stage

POINTS = np.random.default_rng(0).uniform(-1.5, 2.5, (3000, 3))


@pytest.fixture
def cube():
    stage = new_stage()
    return triangulate(box(stage, "/W/Box").GetPrim(), Usd.TimeCode(0))


def test_distances_to_a_box_are_those_of_its_formula(cube):
    beyond = np.abs(POINTS - 0.5) - 0.5
    signed = np.linalg.norm(beyond.clip(0), axis=1) + beyond.max(axis=1).clip(max=0)
    distances, _, places = Proximity(cube).nearest(POINTS)
    assert distances == pytest.approx(np.abs(signed))
    assert np.linalg.norm(places - POINTS, axis=1) == pytest.approx(distances)
    assert (Proximity(cube).holds(POINTS) == (signed < 0)).all()


def test_a_fine_ball_is_found_to_within_its_error():
    stage = new_stage()
    ball = triangulate(UsdGeom.Sphere.Define(stage, "/W/Ball").GetPrim(), Usd.TimeCode(0), 0.002)
    signed = np.linalg.norm(POINTS, axis=1) - 1
    assert Proximity(ball).nearest(POINTS)[0] == pytest.approx(np.abs(signed), abs=ball.error)
    clear = np.abs(signed) > ball.error
    assert (Proximity(ball).holds(POINTS) == (signed < 0))[clear].all()


def test_overlapping_shells_and_flipped_faces_still_hold_a_point(cube):
    middle = np.array([[0.6, 0.6, 0.6]])
    overlapping = joined([cube, TriangleMesh(cube.points + 0.25, cube.triangles)])
    flipped = TriangleMesh(cube.points, np.vstack([cube.triangles[:6], cube.triangles[6:, ::-1]]))
    assert Proximity(overlapping).holds(middle).all()
    assert Proximity(flipped).holds(np.vstack([middle, middle - 1])).tolist() == [True, False]


def test_the_centre_of_a_face_lies_on_it(cube):
    small = Proximity(TriangleMesh(cube.points * 0.2 - 0.1, cube.triangles))
    assert small.nearest(small.corners.mean(axis=1))[0] == pytest.approx(0, abs=1e-15)
