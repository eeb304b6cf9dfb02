"""Mass properties, against OpenUSD's own computation and against sampled solids."""

import numpy as np
import pytest
from pxr import Gf, UsdPhysics

from acceptance_pipeline.fixtures.rigid_parts import body, box, material, placed, prim, shape, stage
from tests.physics.scenes import CUBE, LINK, SURFACE, assumed, hinged, mesh, observed, prism

MASS = "physics.model/mass"
SIZES = {"Big": (0.4, 0.2, 0.1), "Small": (0.1, 0.1, 0.3)}
PLACES = {"Big": (0.1, 0, 0), "Small": (-0.2, 0.3, 0.1)}


def two_boxes(on_body="", on_big="", on_material=""):
    big = box(
        "Big", SIZES["Big"], on_big, at=PLACES["Big"], surface=SURFACE, schemas=["PhysicsMassAPI"]
    )
    small = box("Small", SIZES["Small"], at=PLACES["Small"])
    return stage(material("Surface", 0.5, on_material), body("Link", on_body, big, small))


def described_to_openusd(collider):
    size = np.array(SIZES[collider.GetName()])
    information = UsdPhysics.RigidBodyAPI.MassInformation()
    information.volume = size.prod()
    information.inertia = Gf.Matrix3f(Gf.Vec3f(*(size.prod() * (size @ size - size**2) / 12)))
    information.centerOfMass = Gf.Vec3f(0)
    information.localPos = Gf.Vec3f(*PLACES[collider.GetName()])
    information.localRot = Gf.Quatf(1)
    return information


@pytest.mark.parametrize(
    "authored",
    [
        {},
        {"on_material": "float physics:density = 200"},
        {"on_material": "float physics:density = 200", "on_body": "float physics:density = 500"},
        {"on_body": "float physics:density = 500", "on_big": "float physics:density = 3000"},
        {"on_big": "float physics:density = 3000\nfloat physics:mass = 2"},
        {"on_body": "float physics:mass = 7", "on_big": "float physics:mass = 2"},
        {"on_body": "float physics:mass = 7\npoint3f physics:centerOfMass = (0, 0.1, 0)"},
        {"on_body": "float3 physics:diagonalInertia = (1, 2, 2.5)"},
    ],
)
def test_precedence_is_openusds(world_of, authored):
    world = world_of(two_boxes(**authored))
    stated = UsdPhysics.RigidBodyAPI(world.source.prim(LINK))
    kg, moments, centre, _ = stated.ComputeMassProperties(described_to_openusd)
    mass = world.bodies[LINK].mass
    assert mass.kg == pytest.approx(kg, rel=1e-5)
    assert mass.centre_m == pytest.approx(np.array(centre), abs=1e-6)
    assert np.linalg.eigvalsh(mass.inertia_kg_m2) == pytest.approx(sorted(moments), rel=1e-4)


def test_a_tiny_inertia_is_kept_along_its_axes(world_of):
    lines = (
        "float3 physics:diagonalInertia = (2e-7, 3e-7, 4e-7)\n"
        "quatf physics:principalAxes = (0.70710678, 0, 0, 0.70710678)"
    )
    inertia = world_of(stage(body("Link", CUBE, lines))).bodies[LINK].mass.inertia_kg_m2
    assert inertia == pytest.approx(np.diag([3e-7, 2e-7, 4e-7]), abs=1e-12)


ROUND = "double radius = 0.3\ndouble height = 0.8"
ELL = prism([(0, 0), (0.7, 0), (0.7, 0.2), (0.3, 0.2), (0.3, 0.6), (0, 0.6)], 1)


@pytest.mark.parametrize(
    ("collider", "inside"),
    [
        (shape("Sphere", "S", "double radius = 0.5"), lambda x, y, z: x * x + y * y + z * z < 0.25),
        (shape("Cylinder", "S", ROUND), lambda x, y, z: (x * x + y * y < 0.09) & (abs(z) < 0.4)),
        (
            shape("Capsule", "S", ROUND, placed(turn=(0, 90, 0))),
            lambda x, y, z: np.maximum(abs(x) - 0.4, 0) ** 2 + y * y + z * z < 0.09,
        ),
        (
            mesh("S", *ELL),
            lambda x, y, z: (x > 0) & (z > 0) & (abs(y) < 0.5) & (z < np.where(x < 0.3, 0.6, 0.2)),
        ),
    ],
    ids=["sphere", "cylinder", "capsule", "concave mesh"],
)
def test_a_solid_weighs_what_its_voxels_do(world_of, collider, inside):
    grid = np.mgrid[-0.695:0.7:0.01, -0.695:0.7:0.01, -0.695:0.7:0.01]
    points = grid[:, inside(*grid)].T
    spread = np.cov(points.T) * len(points) * 1e-3
    mass = world_of(stage(body("Link", collider))).bodies[LINK].mass
    assert mass.kg == pytest.approx(len(points) * 1e-3, rel=0.005)
    assert mass.centre_m == pytest.approx(points.mean(axis=0), abs=1e-4)
    inertia = np.trace(spread) * np.eye(3) - spread
    assert mass.inertia_kg_m2 == pytest.approx(inertia, rel=0.01, abs=1e-3)


def test_density_is_in_stage_units_and_summed_over_colliders(run_check):
    cubes = [box(f"Cube{index}", (10, 10, 10), at=(index * 10, 0, 0)) for index in range(200)]
    scene = stage(body("Link", "float physics:density = 0.0005", *cubes), meters_per_unit=0.01)
    record = run_check(scene, MASS, total_kg=100, tolerance_kg=0)
    assert record.status == "PASS"
    assert "500 kg/m³" in assumed(record)


def test_a_wrong_total_fails_whatever_is_untranslated(run_check):
    record = run_check(hinged(schemas=["PhysxJointAPI"]), MASS, total_kg=2, tolerance_kg=0.5)
    assert (record.status, observed(record)) == ("FAIL", 1)


@pytest.mark.parametrize(
    "scene",
    [
        stage(prim("Cube", "Link")),
        stage(body("Link")),
        stage(body("Link", CUBE, mass=-1)),
        stage(body("Link", CUBE, "float physics:density = nan")),
        stage(body("Link", CUBE, shape("Points", "Dust"))),
        stage(body("Link", CUBE, "float physics:mass.timeSamples = {0: 50}", mass=1)),
    ],
    ids=["no body", "empty", "negative", "nan", "no volume", "animated"],
)
def test_a_mass_that_cannot_be_known_is_unknown(run_check, scene):
    assert run_check(scene, MASS, total_kg=1, tolerance_kg=100).status == "UNKNOWN"


def test_an_impossible_inertia_is_not_simulated(simulated):
    scene = stage(body("Link", CUBE, "float3 physics:diagonalInertia = (1, 1, 5)"))
    record = simulated(scene, "displacement", body=LINK, max_m=10, duration_s=0.1)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "inertia_invalid")
