"""`physics.model/colliders`, against distances from formulas or from a dense scan."""

from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from acceptance_pipeline.fixtures.rigid_parts import body, box, joint, shape, stage
from acceptance_pipeline.physics.inspection.solids import Solids, furthest_outside
from acceptance_pipeline.physics.world.shapes import ColliderShape
from acceptance_pipeline.scene.pose import Pose
from tests.physics.scenes import CUBE, LINK, observed
from tests.robots import link, urdf
from tests.robots import shape as urdf_shape

COLLIDERS = "physics.model/colliders"
HIDDEN = 'uniform token purpose = "guide"'
SIDE = (0.2, 0.2, 0.2)


def drawn(size=SIDE, name="Drawn", **options):
    return box(name, size, collides=False, **options)


def solid(size=SIDE, name="Solid", **options):
    return box(name, size, HIDDEN, **options)


POSTS = [drawn((0.02, 0.02, 0.02), f"Post{n}", at=(x, 0, 0)) for n, x in enumerate((-0.2, 0.2))]
HALVES = [solid((0.1, 0.2, 0.2), f"Half{n}", at=(x, 0, 0)) for n, x in enumerate((-0.05, 0.05))]
OPEN_BOX = (
    'uniform token subdivisionScheme = "none"',
    f"point3f[] points = {list(product((-0.1, 0.1), repeat=3))}",
    "int[] faceVertexCounts = [4, 4, 4, 4, 4, 3]",
    "int[] faceVertexIndices = [0,1,3,2, 4,6,7,5, 0,4,5,1, 2,3,7,6, 0,2,6,4, 1,5,7]",
)


@pytest.mark.parametrize(
    ("parts", "phantom_m", "uncovered_m"),
    [
        ([drawn(), solid()], 0, 0),
        ([drawn(), solid((0.2, 0.2, 0.26))], 0.03, 0),
        ([drawn(), solid((0.2, 0.2, 0.1))], 0, 0.05),
        ([drawn(), shape("Sphere", "Ball", "double radius = 0.1", HIDDEN)], 0, 0.1 * (3**0.5 - 1)),
        ([*POSTS, solid((0.42, 0.02, 0.02))], 0.19, 0),
        ([shape("Mesh", "Drawn", *OPEN_BOX, collides=False), *HALVES], 0.2 / (2 + 2**0.5), 0),
    ],
    ids=["alike", "too large", "too small", "a ball in a box", "a bridge", "buried faces"],
)
def test_how_far_colliders_and_what_is_drawn_differ(run_check, parts, phantom_m, uncovered_m):
    scene = stage(body("Link", *parts, mass=1, at=(5, 6, 7), turn=(10, 20, 30)))
    for name, wanted_m in (("max_phantom_m", phantom_m), ("max_uncovered_m", uncovered_m)):
        record = run_check(scene, COLLIDERS, **{name: 0.005})
        assert record.status == ("FAIL" if wanted_m else "PASS")
        assert observed(record) == pytest.approx(wanted_m, rel=0.03, abs=2e-4)


def test_no_point_of_a_dense_scan_is_further_than_the_one_found():
    random = np.random.default_rng(1)
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 41)] * 3), axis=-1).reshape(-1, 3)
    faces = grid[np.abs(grid).max(axis=1) == 1]
    for _ in range(10):
        first, *others = (
            ColliderShape(
                "box",
                Pose(random.uniform(-0.1, 0.1, 3), Rotation.random(rng=random).as_matrix()),
                tuple(random.uniform(0.05, 0.2, 3)),
            )
            for _ in range(4)
        )
        points = first.pose.apply(faces * first.size_m)
        beyond = [np.abs(each.pose.inverse().apply(points)) - each.size_m for each in others]
        scanned_m = np.linalg.norm(np.clip(beyond, 0, None), axis=2).min(axis=0).max()
        solids = Solids.of_colliders(others, 1e-4)
        assert furthest_outside(first.surface(), solids, scanned_m * 0.97).is_beyond
        assert furthest_outside(first.surface(), solids, scanned_m + 0.008).is_beyond is False


@pytest.mark.parametrize(("jointed", "depth_m"), [(False, 0.02), (True, 0)])
def test_only_bodies_that_can_collide_overlap(run_check, jointed, depth_m):
    bodies = [
        body("Link", CUBE),
        body("Other", CUBE, at=(0.08, 0, 0)),
        body("Far", CUBE, at=(1, 0, 0)),
    ]
    hinge = joint("Revolute", "Hinge", (LINK, "/World/Other"), anchors=((0.08, 0, 0), (0, 0, 0)))
    scene = stage(*bodies, *[hinge] * jointed)
    record = run_check(scene, COLLIDERS, max_overlap_m=0.005)
    assert record.status == ("PASS" if jointed else "FAIL")
    assert observed(record) == pytest.approx(depth_m, abs=1e-6)
    pairs = [{fault.subject, fault.other} for fault in record.evidence.faults]
    assert pairs == [{f"{LINK}/Shape", "/World/Other/Shape"}] * (not jointed)
    assert run_check(scene, COLLIDERS, body="/World/Far", max_overlap_m=0).status == "PASS"


def test_a_welded_body_may_carry_the_collider_and_a_loose_shape_needs_its_own(run_check):
    welded = [body("Link", drawn(), mass=1), body("Hull", solid())]
    welded.append(joint("Fixed", "Weld", (LINK, "/World/Hull")))
    limits = {"max_phantom_m": 0, "max_uncovered_m": 0}
    assert run_check(stage(*welded), COLLIDERS, **limits).status == "PASS"
    record = run_check(stage(*welded, drawn(name="Lid")), COLLIDERS, **limits)
    assert [fault.subject for fault in record.evidence.faults] == ["/World/Lid"]


@pytest.mark.parametrize(
    ("scene", "limit"),
    [
        (stage(body("Link", drawn(), mass=1)), "max_overlap_m"),
        (stage(body("Link", drawn(), solid(), shape("Points", "Cloud"), mass=1)), "max_phantom_m"),
        (
            {
                "a.urdf": urdf(
                    link(
                        "a",
                        urdf_shape("collision", '<box size="1 1 1"/>'),
                        urdf_shape("visual", '<mesh filename="a.dae"/>'),
                    )
                ),
                "a.dae": "x",
            },
            "max_uncovered_m",
        ),
    ],
    ids=["no collider", "no shape", "not read"],
)
def test_what_cannot_be_measured_is_unknown(run_check, scene, limit):
    assert run_check(scene, COLLIDERS, **{limit: 0.01}).status == "UNKNOWN"


def test_it_needs_a_limit(run_check):
    record = run_check(stage(body("Link", CUBE)), COLLIDERS)
    assert (record.status, "give max_overlap_m" in record.reason) == ("ERROR", True)


@pytest.mark.parametrize("kind", ["Cube", "Sphere", "Capsule", "Cylinder", "Cone"])
def test_a_link_that_is_there_twice_overlaps_itself(run_check, kind):
    twins = (body(name, shape(kind, "Shape"), mass=1) for name in ("Link", "Twin"))
    record = run_check(stage(*twins), COLLIDERS, max_overlap_m=0.005)
    assert (record.status, record.evidence.code) == ("FAIL", "colliders_overlap")
