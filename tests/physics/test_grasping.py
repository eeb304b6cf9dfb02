"""`grips` and `graspable`, against Coulomb's law."""

import pytest

from acceptance_pipeline.fixtures.rigid_parts import (
    ORIGIN,
    body,
    box,
    cylinder,
    joint,
    material,
    shape,
    stage,
)
from tests.physics.scenes import LINK, SURFACE, G, observed, with_prim

CLOSE = [{"joint": "*LeftSlide", "m": 0.03}, {"joint": "*RightSlide", "m": -0.03}]


def hand():
    """Each finger presses a box of 40 mm with 10 N, at a friction of 0.5."""
    prims = [material("Surface", 0.5), body("Palm", mass=1)]
    for name, y_m in (("Left", -0.035), ("Right", 0.035)):
        pad = box("Pad", (0.04, 0.01, 0.04), surface=SURFACE)
        ends, anchors = ("/World/Palm", f"/World/{name}"), ((0, y_m, 0), ORIGIN)
        drive = {"stiffness": 500, "damping": 30}
        prims.append(body(name, pad, mass=0.2, at=(0, y_m, 0)))
        prims.append(
            joint("Prismatic", f"{name}Slide", ends, anchors=anchors, axis="Y", drive=drive)
        )
    return stage(*prims)


def gripping(kg, targets=CLOSE):
    held = {"size_m": [0.04] * 3, "mass_kg": kg, "friction": 0.5, "world_m": [0, 0, 0]}
    return {
        "object": held,
        "max_slip_m": 0.01,
        "duration_s": 1,
        "environment": {"targets": targets},
    }


@pytest.mark.parametrize(("share", "status"), [(0.8, "PASS"), (1.2, "FAIL")])
def test_a_gripper_carries_what_its_friction_does(simulated, share, status):
    assert simulated(hand(), "grips", **gripping(share * 10 / G)).status == status


def test_open_fingers_drop_the_box_when_it_is_let_go(simulated):
    record = simulated(hand(), "grips", **gripping(0.1, targets=[]))
    assert observed(record) == pytest.approx(G * 0.5**2 / 2, rel=0.01)
    assert "No finger was touching" in record.reason


@pytest.mark.parametrize("targets", [[], CLOSE], ids=["open", "too weak"])
def test_a_box_on_a_shelf_is_not_gripped(simulated, targets):
    scene = with_prim(hand(), box("Shelf", (0.02, 0.02, 0.02), at=(0, 0, -0.03), surface=SURFACE))
    record = simulated(scene, "grips", **gripping(3, targets))
    assert (record.status, record.evidence.code) == ("UNKNOWN", "object_supported")


def prop(*shapes, kg=0.2, friction=0.6, **options):
    return stage(material("Surface", friction), body("Link", *shapes, mass=kg), **options)


def block(*size_m, **options):
    return box(options.pop("name", "Shape"), size_m, surface=SURFACE, **options)


def crate(has_lid):
    walls = [
        block(*size, at=at, name=f"Wall{index}")
        for index, (size, at) in enumerate(
            [((0.005, 0.12, 0.1), (side * 0.06, 0, 0.05)) for side in (1, -1)]
            + [((0.12, 0.005, 0.1), (0, side * 0.06, 0.05)) for side in (1, -1)]
            + [((0.12, 0.12, 0.005), (0, 0, top * 0.1)) for top in range(1 + has_lid)]
        )
    ]
    return prop(*walls, kg=0.05)


GRASPABLE = {
    "turned bar": prop(block(0.3, 0.07, 0.03, turn=(0, 0, 37))),
    "ball": prop(shape("Sphere", "Shape", "double radius = 0.03", surface=SURFACE)),
    "coin": prop(cylinder("Shape", 0.012, 0.002, surface=SURFACE), kg=0.007),
    "Y up": prop(block(0.2, 0.05, 0.03), up_axis="Y"),
    "by its neck": prop(
        block(0.12, 0.12, 0.04), block(0.03, 0.03, 0.1, at=(0, 0, 0.07), name="Neck")
    ),
    "by its wall": crate(has_lid=False),
    "near the jaws' strength": prop(block(0.04, 0.04, 0.04), kg=0.7 * 64 / G),
}


@pytest.mark.parametrize("name", GRASPABLE)
def test_a_prop_with_a_hold_is_picked_up(simulated, name):
    record = simulated(GRASPABLE[name], "graspable")
    assert record.status == "PASS", record.reason


@pytest.mark.parametrize(
    ("scene", "options", "word"),
    [
        (prop(block(0.1, 0.1, 0.1)), {}, "too wide"),
        (prop(block(0.2, 0.2, 0.01)), {}, "too wide"),
        (crate(has_lid=True), {}, "too wide"),
        (prop(block(0.02, 0.02, 0.02), kg=9), {"max_slip_m": 1}, "too heavy"),
        (prop(block(0.02, 0.02, 0.02), kg=1, friction=0.1), {"friction": 0.1}, "too slippery"),
    ],
    ids=["cube", "plate", "closed box", "heavy", "slippery"],
)
def test_a_failure_says_why_no_grasp_can_work(simulated, scene, options, word):
    record = simulated(scene, "graspable", **options)
    assert record.status == "FAIL"
    assert word in record.reason


def test_a_prop_that_is_tied_down_or_has_no_collider_is_not_picked_up(simulated):
    tied = with_prim(prop(block(0.04, 0.04, 0.04)), joint("Fixed", "Anchor", (None, LINK)))
    assert simulated(tied, "graspable").evidence.code == "body_tied"
    assert simulated(tied, "graspable", environment={"free_base": True}).status == "PASS"
    record = simulated(prop(), "graspable")
    assert (record.status, record.evidence.code) == ("UNKNOWN", "collider_absent")
