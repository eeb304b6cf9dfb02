import numpy as np
import pytest
from pxr import Usd, UsdGeom

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.geometry import bounds
from acceptance_pipeline.scene.meshes import triangulate

NOW = Usd.TimeCode(0)


@pytest.fixture
def stage():
    return Usd.Stage.CreateInMemory()


def polygon(stage, points, indices=None):
    mesh = UsdGeom.Mesh.Define(stage, "/M")
    mesh.CreatePointsAttr(points)
    mesh.CreateFaceVertexCountsAttr([len(points)])
    mesh.CreateFaceVertexIndicesAttr(indices or list(range(len(points))))
    return triangulate(mesh.GetPrim(), NOW)


@pytest.mark.parametrize("axis", "XYZ")
@pytest.mark.parametrize("kind", ["Cube", "Sphere", "Cylinder", "Cone", "Capsule", "Capsule_1"])
def test_a_solid_is_closed_outward_and_within_its_error(stage, kind, axis):
    prim = stage.DefinePrim("/S", kind)
    for name, value in (("axis", axis), ("radiusTop", 0.2)):
        if prim.HasAttribute(name):
            prim.GetAttribute(name).Set(value)
    mesh = triangulate(prim, NOW, tolerance=0.002)
    assert mesh.is_closed
    assert mesh.error <= 0.002
    assert np.linalg.det(mesh.points[mesh.triangles]).sum() > 0
    for linear in np.random.default_rng(0).normal(size=(30, 3, 3)):
        placement = np.eye(4)
        placement[:3, :3] = linear / np.linalg.norm(linear, axis=0)
        short = bounds(prim, placement, NOW).high - (mesh.points @ placement[:3, :3]).max(axis=0)
        assert ((short >= -1e-12) & (short <= mesh.error + 1e-12)).all()


def test_a_concave_face_keeps_its_notch(stage):
    outline = [(0, 0), (3, 0), (3, 2), (2, 2), (2, 1), (1, 1), (1, 2), (0, 2)]
    mesh = polygon(stage, [(x, y, 0) for x, y in outline])
    a, b, c = mesh.points[mesh.triangles.T]
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == 5
    assert not mesh.is_closed


def test_a_warped_face_carries_its_doubt(stage):
    mesh = polygon(stage, [(0, 0, 0), (1, 0, 0.125), (1, 1, 0), (0, 1, 0.125)])
    assert mesh.error == pytest.approx(0.125)


def test_an_index_past_the_points_is_refused(stage):
    with pytest.raises(MissingEvidenceError, match="/M has no usable points"):
        polygon(stage, [(0, 0, 0), (1, 0, 0), (1, 1, 0)], [0, 1, 7])
