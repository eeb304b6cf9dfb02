"""The table `outlines`, against OpenUSD's own transforms and SciPy's rotations."""

import numpy as np
import polars as pl
import pytest
from pxr import Gf, Usd, UsdGeom
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from acceptance_pipeline.scene.pictures.wireframes import outline
from acceptance_pipeline.scene.triangles import TriangleMesh

ENDS = ("x0_m", "y0_m", "z0_m", "x1_m", "y1_m", "z1_m")
SCENE = """#usda 1.0
(
    metersPerUnit = 0.01
    upAxis = "Y"
    startTimeCode = 0
    endTimeCode = 24
    timeCodesPerSecond = 24
)
def Xform "World" {
    def Xform "Arm" {
        double3 xformOp:translate.timeSamples = {0: (10, 0, 0), 24: (60, 20, 0)}
        float3 xformOp:rotateXYZ.timeSamples = {0: (10, 20, 30), 24: (80, -40, 120)}
        float3 xformOp:scale = (%s, 3, 0.5)
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateXYZ", "xformOp:scale"]
        def Cube "Shape" {
            double size = 10
            double3 xformOp:translate = (7, 1, 2)
            uniform token[] xformOpOrder = ["xformOp:translate"]
        }
        def Xform "Tip" {}
        def Sphere "Spinner" {
            float xformOp:rotateX.timeSamples = {0: 0, 24: 90}
            uniform token[] xformOpOrder = ["xformOp:rotateX"]
        }
    }
    def Cylinder "Post" {}
    def Cube "Far" {
        double3 xformOp:translate = (5000, 0, 0)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
    %s
}
"""


def watching(*paths):
    samples = [{"elapsed_s": time_s, "world_origin_m": [0, 0, 0]} for time_s in (0, 1)]
    return {
        "checks": [
            {
                "id": f"watch-{number}",
                "pack": "motion.timing",
                "check": "positions",
                "parameters": {"path": path, "samples": samples, "tolerance_m": 1},
            }
            for number, path in enumerate(paths)
        ]
    }


def ends_m(evidence, prim):
    rows = evidence.table("outlines").filter(pl.col("prim") == prim)
    return rows.select(ENDS).to_numpy().reshape(-1, 3)


@pytest.mark.parametrize("scale_x", [2, -2])
@pytest.mark.parametrize("watched", ["/World/Arm", "/World/Arm/Tip"])
def test_a_stored_pose_puts_the_outline_on_the_shape(judge, deliver, scale_x, watched):
    delivery = deliver(SCENE % (scale_x, ""))
    evidence = judge(delivery, watching(watched))
    pose = evidence.table("motion_samples").row(17, named=True)
    turn = Rotation.from_quat([pose[part] for part in ("qx", "qy", "qz", "qw")])
    drawn_m = turn.apply(ends_m(evidence, watched)) + np.array([pose[f"{a}_m"] for a in "xyz"])

    stage = Usd.Stage.Open(str(delivery / "scene.usda"))
    shape = UsdGeom.Cube.Get(stage, "/World/Arm/Shape")
    matrix = shape.ComputeLocalToWorldTransform(pose["time_code"])
    signs = np.indices((2, 2, 2)).reshape(3, -1).T * 10.0 - 5
    corners_m = np.array([matrix.Transform(Gf.Vec3d(*corner)) for corner in signs]) / 100
    assert len(drawn_m) == 24
    assert cKDTree(corners_m).query(drawn_m)[0].max() < 1e-6
    assert cKDTree(drawn_m).query(corners_m)[0].max() < 1e-6


def test_each_prim_is_stored_once_and_only_what_is_near_and_still_is_context(judge):
    evidence = judge(SCENE % (2, ""), watching("/World/Arm", "/World/Arm"))
    outlines = evidence.table("outlines")
    assert not outlines.is_duplicated().any()
    assert set(outlines.select("prim", "frame").iter_rows()) == {
        ("/World/Arm", "own"),
        ("/World/Post", "world"),
    }


def test_a_crowded_scene_gives_few_rows(judge):
    crowd = "\n".join(
        f'def Sphere "Ball{number}" {{\ndouble radius = 1.{number:02}\n}}' for number in range(40)
    )
    outlines = judge(SCENE % (2, crowd), watching("/World/Arm")).table("outlines")
    assert outlines["prim"].n_unique() == 17


def test_a_shape_that_cannot_be_outlined_costs_no_result_and_no_other_outline(judge):
    broken = """
    def Cylinder "Bent" {
        uniform token axis = "W"
        double radius = 3
    }
    def Mesh "Torn" {
        float3[] extent = [(0, 0, 0), (1, 1, 1)]
        int[] faceVertexCounts = [3]
        int[] faceVertexIndices = [0, 1, 9]
        point3f[] points = [(0, 0, 0), (1, nan, 0)]
    }"""
    whole = judge(SCENE % (2, ""), watching("/World/Arm"))
    evidence = judge(SCENE % (2, broken), watching("/World/Arm"))
    assert evidence.result.check("watch-0").evidence == whole.result.check("watch-0").evidence
    assert set(evidence.table("outlines")["prim"]) == {"/World/Arm", "/World/Post"}


def mesh_of(triangles):
    """Each has vertices of its own, as many exporters write them."""
    return TriangleMesh(
        triangles.reshape(-1, 3) * 1.0, np.arange(triangles.size // 3).reshape(-1, 3)
    )


def test_a_triangulated_plate_is_its_four_borders():
    corners = np.array([(0, 0, 0), (2, 0, 0), (2, 1, 0), (0, 1, 0)])
    segments = outline(mesh_of(corners[[[0, 1, 2], [0, 2, 3]]]))
    assert sorted(np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1)) == [1, 1, 2, 2]


def test_a_smooth_ring_keeps_its_hole():
    around, tube = np.meshgrid(*[np.linspace(0, 2 * np.pi, 61)] * 2)
    reach = 1 + 0.2 * np.cos(tube)
    grid = np.stack([reach * np.cos(around), reach * np.sin(around), 0.2 * np.sin(tube)], axis=2)
    quads = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)
    segments = outline(mesh_of(quads.reshape(-1, 4, 3)[:, [0, 1, 2, 0, 2, 3]]))
    x, y, z = segments.reshape(-1, 3).T
    assert 60 < len(segments) <= 160
    assert np.abs(np.hypot(np.hypot(x, y) - 1, z) - 0.2).max() < 0.02
    assert (np.hypot(x, y).min(), np.hypot(x, y).max()) == pytest.approx((0.8, 1.2), abs=0.02)


def test_an_outline_that_raises_leaves_the_result_as_it_was(judge):
    unreadable = """
    def Sphere "Odd" {
        float3[] extent = [(0, 0, 0), (1, 1, 1)]
        string radius = "wide"
    }"""
    evidence = judge(SCENE % (2, unreadable), watching("/World/Arm"))
    assert evidence.result.accepted
    assert len(ends_m(evidence, "/World/Arm")) == 24
    assert "/World/Odd" not in evidence.table("outlines")["prim"]
