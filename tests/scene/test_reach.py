import numpy as np
import pytest
from pxr import UsdGeom
from scipy.spatial.transform import Rotation

from acceptance_pipeline.scene.reach import reaches_m
from tests.scene.stages import CORNERS, box, drawn, instancer, new_stage

AXES = np.vstack([np.eye(3), -np.eye(3)])


@pytest.mark.parametrize("seed", range(5))
def test_instances_and_a_ball_reach_as_far_as_their_corners_and_radius_say(tmp_path, seed):
    generator = np.random.default_rng(seed)
    places, centre = generator.integers(-4, 4, (3, 3)), generator.uniform(-4, 4, 3)
    stage = new_stage()
    instancer(stage, "/W/Many", ["/W/Many/Box"], [0] * 3, places.tolist())
    box(stage, "/W/Many/Box")
    ball = UsdGeom.Sphere.Define(stage, "/W/Ball")
    ball.CreateRadiusAttr(1.5)
    ball.AddTranslateOp().Set(tuple(centre))
    directions = Rotation.random(rng=generator).apply(AXES)

    corners = (places[:, None] + CORNERS).reshape(-1, 3)
    expected = np.maximum((corners @ directions.T).max(axis=0), directions @ centre + 1.5)
    assert reaches_m(drawn(stage, tmp_path).beneath(), 0, directions) == pytest.approx(expected)


def test_a_smooth_cube_is_refined_along_every_direction(tmp_path):
    stage = new_stage()
    box(stage, "/W/M", (-1, -2, -3), (1, 2, 3), "catmullClark")
    found = reaches_m(drawn(stage, tmp_path).beneath(), 0, AXES)
    assert found == pytest.approx(np.array([1, 2, 3] * 2) * 68 / 81, abs=1e-5)


def test_what_is_scaled_to_nothing_reaches_nowhere(tmp_path):
    stage = new_stage()
    box(stage, "/W/M").AddScaleOp().Set((0, 0, 0))
    assert reaches_m(drawn(stage, tmp_path).beneath(), 0, AXES) is None
