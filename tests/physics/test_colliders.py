"""Shapes, filtering and kinematic bodies."""

import math

import pytest

from acceptance_pipeline.fixtures.rigid_parts import (
    body,
    box,
    gravity,
    joint,
    keys,
    material,
    placed,
    prim,
    shape,
    stage,
)
from acceptance_pipeline.physics.world.convex_parts import exact_parts
from tests.physics.scenes import LINK, SURFACE, G, assumed, edited, mesh, on_a_table, prism

BLOCK = box("Shape", (0.1, 0.1, 0.1), surface=SURFACE)
SQUARE = prism([(-0.1, -0.1), (0.1, -0.1), (0.1, 0.1), (-0.1, 0.1)], 0.2)
STEP = prism([(0, 0), (1, 0), (1, 0.2), (0.3, 0.2), (0.3, 1), (0, 1)], 1)


def solid(kind, *lines, **transform):
    return shape(kind, "Shape", *lines, placed(**transform), surface=SURFACE)


@pytest.mark.parametrize(
    ("collider", "height_m"),
    [
        (solid("Sphere", "double radius = 0.05", scale=(2, 2, 2)), 0.1),
        (solid("Cube", "double size = 0.1", scale=(-1, 2, 3)), 0.15),
        (solid("Cube", "double size = 0.1", at=(0, 0, -0.1)), 0.15),
        (solid("Cylinder", "double radius = 0.1\ndouble height = 0.1", scale=(1, 1, 3)), 0.15),
        (
            solid("Cylinder", 'double radius = 0.1\ndouble height = 1\nuniform token axis = "X"'),
            0.1,
        ),
        (solid("Capsule", 'double radius = 0.1\ndouble height = 1\nuniform token axis = "Y"'), 0.1),
        (solid("Cone", "double radius = 0.2\ndouble height = 0.2"), 0.1),
        (mesh("Shape", *SQUARE, placed(scale=(1, -1, 1.5)), surface=SURFACE), 0.15),
        (mesh("Shape", *SQUARE, approximation="boundingCube", surface=SURFACE), 0.1),
        (mesh("Shape", *SQUARE, approximation="boundingSphere", surface=SURFACE), math.sqrt(0.03)),
    ],
    ids=range(10),
)
def test_a_shape_rests_at_its_own_height(body_path, collider, height_m):
    scene = on_a_table(body("Link", collider, at=(0, 0, 0.18)))
    assert body_path(scene, 0.6)[-1, 2] == pytest.approx(height_m, abs=0.001)


@pytest.mark.parametrize(
    "floor",
    [
        shape(
            "Plane", "Floor", 'uniform token axis = "Y"', placed(turn=(90, 0, 0)), surface=SURFACE
        ),
        mesh(
            "Floor",
            [(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0)],
            [[0, 1, 2, 3]],
            surface=SURFACE,
        ),
    ],
    ids=["plane", "sheet"],
)
def test_a_flat_floor_carries_a_block(body_path, floor):
    scene = stage(material("Surface", 0.5), floor, body("Link", BLOCK, at=(0.3, 0, 0.06)))
    assert body_path(scene, 0.5)[-1] == pytest.approx((0.3, 0, 0.05), abs=0.001)


def test_instanced_and_nested_bodies_keep_their_scaled_places(body_path):
    part = f'class "Part"\n{{\n{box("Shape", (0.1, 0.1, 0.1), at=(0, 0, -0.05))}\n}}'
    instance = 'def Xform "Hull" (\ninstanceable = true\nreferences = </World/Part>\n)\n{\n}'
    inner = body("Link", instance, at=(0.5, 0, 0))
    scene = on_a_table(part, body("Outer", instance, inner, at=(0, 0, 0.21), scale=(2, 2, 2)))
    path_m = body_path(scene, 0.5, body="/World/Outer/Link")
    assert path_m[-1] == pytest.approx((1, 0, 0.2), abs=0.001)


def over_the_step(approximation):
    step = mesh("Step", *STEP, approximation=approximation, surface=SURFACE)
    return stage(material("Surface", 2), step, body("Link", BLOCK, at=(0.6, 0, 0.27)))


def test_a_concave_mesh_is_decomposed_and_says_so(simulated):
    task = {"body": LINK, "world_m": [0.6, 0, 0.25], "tolerance_m": 0.02, "duration_s": 0.5}
    record = simulated(over_the_step("convexDecomposition"), "final_position", **task)
    assert record.status == "PASS"
    assert "/World/Step is concave, and is decomposed by CoACD" in assumed(record)


def test_a_concave_mesh_is_not_decomposed_while_its_hull_is_clear(simulated):
    scene = edited(over_the_step("convexDecomposition"), "(0.6, 0.0, 0.27)", "(0.6, 0.0, 2.0)")
    record = simulated(scene, "displacement", body=LINK, max_m=1, duration_s=0.2)
    assert (record.status, "CoACD" in assumed(record)) == ("PASS", False)


@pytest.mark.parametrize(("height_m", "status"), [(0.3, "PASS"), (0.22, "FAIL")])
def test_lying_in_the_hull_of_a_concave_mesh_is_no_overlap(run_check, height_m, status):
    scene = edited(over_the_step("sdf"), "(0.6, 0.0, 0.27)", f"(0.6, 0.0, {height_m})")
    assert run_check(scene, "physics.model/colliders", max_overlap_m=0.005).status == status


def over_merged_posts(approximation, includes="/World/Posts"):
    """The block falls between two posts, unless they are one hull."""
    posts = [mesh(f"Post{x}", *SQUARE, placed(at=(x - 1, 0, 0)), collides=False) for x in (0, 2)]
    merged = shape(
        "Xform",
        "Posts",
        f'uniform token physics:approximation = "{approximation}"',
        f"rel collection:collisionmeshes:includes = <{includes}>",
        *posts,
        surface=SURFACE,
        schemas=["PhysicsMeshCollisionAPI", "PhysxMeshMergeCollisionAPI"],
    )
    return stage(material("Surface", 1), merged, body("Link", BLOCK, at=(0, 0, 0.15)))


@pytest.mark.parametrize(
    ("scene", "status"),
    [
        (over_merged_posts("convexHull"), "PASS"),
        (over_merged_posts("convexDecomposition"), "FAIL"),
        (over_merged_posts("boundingSphere"), "UNKNOWN"),
        (over_merged_posts("convexHull", "/World/Posts/Post0"), "UNKNOWN"),
        (over_merged_posts("convexHull", "/World"), "UNKNOWN"),
    ],
    ids=["one hull", "their own surfaces", "a bound", "only some", "others too"],
)
def test_merged_meshes_are_approximated_as_one(simulated, scene, status):
    record = simulated(scene, "displacement", body=LINK, max_m=0.01, duration_s=0.2)
    assert record.status == status, record.reason


@pytest.mark.parametrize(
    ("dent_m", "kind"), [(0, "convex"), (0.0002, "convex"), (0.005, "concave")]
)
def test_a_small_dent_in_a_large_slab_is_seen(world_of, dent_m, kind):
    top = [(10, 1), (5.01, 1), (5, 1 - dent_m), (4.99, 1), (0, 1)]
    slab = mesh("Slab", *prism([(5, 0), (10, 0), *top, (0, 0)], 10))
    assert world_of(stage(slab)).colliders[0].shape.kind == kind


def test_an_authored_hull_is_used_and_says_so(simulated):
    task = {"body": LINK, "max_m": 0.1, "duration_s": 0.3}
    record = simulated(over_the_step("convexHull"), "displacement", **task)
    assert record.status == "FAIL", "the hull throws the block out"
    assert "collides as its convex hull" in assumed(record)


def test_an_open_box_is_neither_filled_nor_swollen(simulated):
    top = next(face for face in SQUARE[1] if all(SQUARE[0][index][2] > 0 for index in face))
    faces = [face for face in SQUARE[1] if face != top]
    tray = mesh("Tray", SQUARE[0], faces, surface=SURFACE)
    scene = stage(material("Surface", 0.5), tray, body("Link", BLOCK, at=(0, 0, -0.04)))
    task = {"body": LINK, "world_m": [0, 0, -0.05], "tolerance_m": 0.0015, "duration_s": 0.5}
    assert simulated(scene, "final_position", **task).status == "PASS"


def test_solids_joined_into_one_mesh_keep_the_gap_between_them(simulated):
    points = [(x + side, y, z) for side in (-0.152, 0.152) for x, y, z in SQUARE[0]]
    faces = SQUARE[1] + [[index + 8 for index in face] for face in SQUARE[1]]
    scene = stage(material("Surface", 0.5), mesh("Jaws", points, faces), body("Link", BLOCK))
    task = {"body": LINK, "world_m": [0, 0, -G / 8], "tolerance_m": 0.005, "duration_s": 0.5}
    record = simulated(scene, "final_position", **task)
    assert record.status == "PASS"
    assert "its 2 solids" in assumed(record)


def test_a_cavity_is_not_taken_for_a_solid(world_of):
    points = [*SQUARE[0], *((x / 2, y / 2, z / 2) for x, y, z in SQUARE[0])]
    faces = SQUARE[1] + [[index + 8 for index in face[::-1]] for face in SQUARE[1]]
    [hollow] = world_of(stage(mesh("Hollow", points, faces))).colliders
    assert exact_parts(hollow.shape.mesh) is None


def test_a_cone_weighs_what_a_round_one_does(run_check):
    scene = stage(body("Link", solid("Cone", "double radius = 0.15\ndouble height = 0.5")))
    total_kg = 1000 * math.pi * 0.15**2 * 0.5 / 3
    record = run_check(scene, "physics.model/mass", total_kg=total_kg, tolerance_kg=1e-6)
    assert record.status == "PASS"


@pytest.mark.parametrize(("mass", "status"), [(None, "UNKNOWN"), (8, "PASS")])
def test_an_open_box_is_not_weighed_as_a_full_one(run_check, mass, status):
    scene = stage(body("Link", mesh("Cup", SQUARE[0], SQUARE[1][1:]), mass=mass))
    assert run_check(scene, "physics.model/mass", total_kg=8, tolerance_kg=0.1).status == status


def test_a_joint_on_an_animated_prim_is_not_held_still(simulated):
    slide = keys("double3 xformOp:translate", {0: "(0, 0, 0)", 1: "(1, 0, 0)"})
    hook = prim("Xform", "Hook", slide, 'uniform token[] xformOpOrder = ["xformOp:translate"]')
    hinge = joint("Revolute", "Joint", ("/World/Hook", LINK), axis="Y")
    scene = stage(material("Surface", 0.5), hook, body("Link", BLOCK), hinge, duration_s=1)
    record = simulated(scene, "displacement", body=LINK, max_m=0.01, duration_s=1)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "physics_untranslated")


def group(name, member, *lines):
    return prim(
        "PhysicsCollisionGroup", name, f"rel collection:colliders:includes = <{member}>", *lines
    )


def two_blocks(*others, lines=(), schemas=()):
    """Their frictions differ, so that explicit pairs are in play."""
    link = body("Link", BLOCK, *lines, at=(0, 0, 0.05), schemas=schemas)
    rubber = box("Shape", (0.1, 0.1, 0.1), surface="/World/Rubber")
    return on_a_table(
        link, material("Rubber", 0.9), body("Other", rubber, at=(1, 0, 0.05)), *others
    )


TO_THE_TABLE = "rel physics:filteredPairs = </World/Table>"
INVERTED = "bool physics:invertFilteredGroups = 1"


@pytest.mark.parametrize(
    "scene",
    [
        two_blocks(lines=[TO_THE_TABLE], schemas=["PhysicsFilteredPairsAPI"]),
        two_blocks(
            group("Ghosts", LINK, "rel physics:filteredGroups = </World/Furniture>"),
            group("Furniture", "/World/Table"),
        ),
        two_blocks(group("Loners", LINK, INVERTED)),
        two_blocks(
            joint(
                "Prismatic",
                "Rail",
                ("/World/Table", LINK),
                axis="Z",
                anchors=((0, 0, 0.75), (0, 0, 0)),
            )
        ),
    ],
    ids=["pair", "groups", "inverted", "joint"],
)
def test_a_filtered_body_falls_through_and_its_neighbour_does_not(body_path, scene):
    assert body_path(scene, 0.3)[-1, 2] == pytest.approx(0.05 - G * 0.3**2 / 2, abs=0.002)
    assert body_path(scene, 0.3, body="/World/Other")[-1, 2] == pytest.approx(0.05, abs=0.001)


def test_a_filter_on_one_collider_leaves_the_bodys_others(body_path):
    leg = box(
        "Leg", (0.1, 0.1, 0.4), TO_THE_TABLE, surface=SURFACE, schemas=["PhysicsFilteredPairsAPI"]
    )
    assert body_path(two_blocks(lines=[leg]), 0.3)[-1, 2] == pytest.approx(0.05, abs=0.001)


def test_a_joint_to_the_world_still_collides_with_it(body_path):
    rail = joint("Prismatic", "Rail", ("/World", LINK), axis="Z")
    assert body_path(two_blocks(rail), 0.3)[-1, 2] == pytest.approx(0.05, abs=0.001)


@pytest.mark.parametrize(("schemas", "end_m"), [([], -0.1), (["MjcJointAPI"], -0.3)])
def test_only_a_converted_joint_ignores_what_is_welded_to_its_ends(joint_path, schemas, end_m):
    scene = stage(
        body("Base", mass=1),
        body("Stop", BLOCK, at=(0, 0, -0.2)),
        body("Link", BLOCK),
        material("Surface", 0.5),
        joint("Fixed", "Mount", (None, "/World/Base")),
        joint("Fixed", "Weld", ("/World/Base", "/World/Stop"), anchors=((0, 0, -0.2), (0, 0, 0))),
        joint(
            "Prismatic", "Joint", ("/World/Base", LINK), axis="Z", limits=(-0.3, 0), schemas=schemas
        ),
    )
    assert joint_path(scene, 0.6)[-1] == pytest.approx(end_m, abs=0.001)


def test_each_pair_slides_by_its_own_mean_friction(body_path):
    scene = two_blocks()
    for name in ("Link", "Other"):
        head, tail = scene.split(f'"{name}"')
        scene = f'{head}"{name}"' + tail.replace("{", "{\nvector3f physics:velocity = (0, 1, 0)", 1)
    for name, friction in (("Link", 0.5), ("Other", 0.7)):
        slide_m = body_path(scene, 0.5, body=f"/World/{name}")[-1, 1]
        assert slide_m == pytest.approx(1 / (2 * friction * G), rel=0.05)


def platform(operation, by_second, *others):
    moving = prim(
        "Xform",
        "Platform",
        "bool physics:kinematicEnabled = 1",
        keys(f"double3 xformOp:{operation}", by_second),
        f'uniform token[] xformOpOrder = ["xformOp:{operation}"]',
        box("Deck", (2, 2, 0.1), at=(0, 0, -0.05), surface=SURFACE),
        schemas=["PhysicsRigidBodyAPI"],
    )
    cargo = body("Link", BLOCK, at=(0.3, 0, 0.05))
    return stage(gravity(), material("Surface", 0.5), moving, cargo, *others, duration_s=2)


def test_a_kinematic_platform_drags_its_cargo_by_friction(body_path):
    path_m = body_path(platform("translate", {0: "(0, 0, 0)", 2: "(1, 0, 0)"}), 1)
    slip_m = 0.5**2 / (2 * 0.5 * G)
    assert path_m[-1] == pytest.approx((0.3 + 0.5 - slip_m, 0, 0.05), abs=0.002)


def test_a_kinematic_turntable_carries_its_cargo_round(body_path):
    path_m = body_path(platform("rotateXYZ", {0: "(0, 0, 0)", 2: "(0, 0, 45)"}), 2)
    assert path_m[-1] == pytest.approx((0.3 / math.sqrt(2), 0.3 / math.sqrt(2), 0.05), abs=0.003)


def test_a_body_jointed_to_a_kinematic_one_follows_it_exactly(body_path):
    pivot = joint(
        "Revolute", "Pivot", ("/World/Platform", LINK), anchors=((0.3, 0, 0.05), (0, 0, 0))
    )
    lift = {0: "(0, 0, 0)", 0.5: "(0, 0, 1)", 1: "(0, 1, 1)"}
    path_m = body_path(platform("translate", lift, pivot), 1.5)
    assert path_m[250] == pytest.approx((0.3, 0, 0.55), abs=1e-5)
    assert path_m[-1] == pytest.approx((0.3, 1, 1.05), abs=5e-5)


def test_a_kinematic_body_that_swells_is_unknown(simulated):
    scene = platform("scale", {0: "(1, 1, 1)", 2: "(1, 1, 9)"})
    assert simulated(scene, "displacement", body=LINK, max_m=1, duration_s=1).status == "UNKNOWN"


def test_an_animated_collider_must_be_kinematic(simulated):
    scene = platform("translate", {0: "(0, 0, 0)", 2: "(1, 0, 0)"})
    scene = edited(scene, ' (prepend apiSchemas = ["PhysicsRigidBodyAPI"])', "")
    record = simulated(scene, "displacement", body=LINK, max_m=0.01, duration_s=1)
    assert record.status == "UNKNOWN"
    assert "/World/Platform/Deck" in record.reason
