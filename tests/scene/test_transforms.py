import numpy as np
import pytest
from pxr import Usd, UsdGeom
from scipy.spatial.transform import Rotation

from acceptance_pipeline.scene.transforms import key_codes, quaternions, rotations, world_matrices


def test_quaternions_match_scipy_whatever_the_scale():
    random = np.random.default_rng(0)
    half_turns = Rotation.from_rotvec(np.pi * np.eye(3))
    turned = Rotation.concatenate([Rotation.random(200, random), half_turns])
    matrices = np.tile(np.eye(4), (len(turned), 1, 1))
    matrices[:, :3, :3] = random.uniform(0.1, 9, (len(turned), 3, 1)) * turned.inv().as_matrix()
    ours, theirs = quaternions(rotations(matrices)), turned.as_quat(scalar_first=True)
    assert np.abs(np.sum(ours * theirs, axis=1)) == pytest.approx(1)


def test_a_collapsed_matrix_has_no_rotation():
    assert np.isnan(rotations(np.diag([1.0, 0, 1, 1]))).all()


def test_ancestors_count_up_to_a_reset():
    stage = Usd.Stage.CreateInMemory()
    for depth, path in enumerate(("/A", "/A/B", "/A/B/C")):
        xform = UsdGeom.Xform.Define(stage, path)
        xform.AddTranslateOp().Set((10**depth, 0, 0), depth)
        xform.SetResetXformStack(path == "/A/B")
    assert key_codes(xform.GetPrim()).tolist() == [1, 2]
    assert world_matrices([xform.GetPrim()], [0.0, 5.0])[:, 0, 3, 0].tolist() == [110, 110]
