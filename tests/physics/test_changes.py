"""Which differences between two runs' physics need the owner, and which rows can approve them."""

import pytest

from acceptance_pipeline.fixtures.rigid_parts import body, box, keys, material, prim
from acceptance_pipeline.physics.changes import changes_between
from acceptance_pipeline.physics.readback import Readback, ReadbackValue
from acceptance_pipeline.physics.structure import structure_of
from tests.physics.scenes import LINK, edited, hinged, mesh, prism

DRIVE = {"stiffness": 1, "damping": 0.1, "maxForce": 5}
SOFT, RUBBER = material("Soft", 0.2), material("Rubber", 0.9)
STOP = box("Stop", (0.1, 0.1, 0.1), at=(0.5, 0, -0.3), surface="/World/Soft")
FOOT = box("Foot", (0.1, 0.1, 0.1), at=(2, 0, 0), surface="/World/Rubber")
WEDGE = mesh("Wedge", *prism([(3, 0), (4, 0), (4, 1), (3.2, 0.6)], 1))
SCENE = hinged(limits=(-90, 90), drive=DRIVE, others=[SOFT, RUBBER, STOP, FOOT, WEDGE])
MASS = "float physics:mass = 1"


def readback(prim="/A", quantity="mass", value=1.0, attributes=(), **fields):
    stated = ReadbackValue(
        prim=prim, quantity=quantity, value=value, unit="", authored=True, attributes=attributes
    )
    return Readback(values=(stated,), structure={}, **fields)


@pytest.fixture
def changes(world_of):
    def of(text):
        world = world_of(text)
        written = Readback(
            values=world.values,
            colliders=tuple(collider.path for collider in world.colliders),
            joints=tuple(world.joints),
            structure=structure_of(world),
        )
        return Readback.model_validate_json(written.model_dump_json())

    return lambda before, after: changes_between(of(before), of(after))


@pytest.mark.parametrize(
    ("before", "after", "needs_approval"),
    [
        (readback(), readback(value=1 + 1e-7), []),
        (readback(), readback(value=1.001), [True]),
        (readback(value=None), readback(), [True]),
        (readback(quantity="joint_friction"), Readback(structure={}), [True]),
        (readback(quantity="joint_friction", value=0), Readback(structure={}), []),
        (readback(), readback(colliders=("/Wedge",)), [True]),
        (readback(joints=("/Hinge",)), readback(), [True]),
        (readback(quantity="yet_unknown"), readback(quantity="yet_unknown", value=2), [True]),
        (readback("/A", "gravity", (0, 0, -9.81)), readback("/B", "gravity", (0, 0, -9.81)), []),
        (readback("/A", "gravity", (0, 0, -9.8)), readback("/B", "gravity", (0, -9.8, 0)), [True]),
        (readback().model_copy(update={"structure": None}), readback(), [True]),
    ],
)
def test_which_changes_need_the_owner(before, after, needs_approval):
    assert [change.needs_approval for change in changes_between(before, after)] == needs_approval


@pytest.mark.parametrize(("kilograms", "vouchable"), [(1, ("/A.physics:mass",)), (0.001, ())])
def test_no_row_vouches_for_a_change_of_units(kilograms, vouchable):
    after = readback(value=0.001, attributes=("/A.physics:mass",), kilograms_per_unit=kilograms)
    assert [change.attributes for change in changes_between(readback(), after)] == [vouchable]


CHEATS = {
    "inertia": (MASS, f"{MASS}\nfloat3 physics:diagonalInertia = (9, 9, 9)"),
    "center of mass": (MASS, f"{MASS}\npoint3f physics:centerOfMass = (-0.5, 0, 0)"),
    "velocity": (MASS, f"{MASS}\nvector3f physics:velocity = (0, 0, 1)"),
    "joint damping": (
        "float physics:lowerLimit",
        "float newton:damping = 9\nfloat physics:lowerLimit",
    ),
    "upper limit": ("upperLimit = 90", "upperLimit = 1"),
    "drive max effort": ("maxForce = 5", "maxForce = 500"),
    "collider shape pose position": ("(0.5, 0.0, -0.3)", "(0.5, 0.0, -0.1)"),
    "collider shape mesh": ("(3.2, -0.5, 0.6)", "(3.2, -0.5, 0.7)"),
    "collision filter": (
        '"PhysicsMassAPI"])\n    {',
        '"PhysicsMassAPI", "PhysicsFilteredPairsAPI"])\n{\n'
        "rel physics:filteredPairs = </World/Stop>",
    ),
}


@pytest.mark.parametrize("what", CHEATS)
def test_anything_but_a_repair_needs_the_owner(changes, what):
    found = changes(SCENE, edited(SCENE, *CHEATS[what]))
    assert what in [change.what for change in found if change.needs_approval]


def test_gains_are_a_repair_but_a_brake_or_a_new_motor_is_not(changes):
    def needing_approval(before, after):
        found = changes(hinged(drive=before), hinged(drive=after))
        assert found
        return any(change.needs_approval for change in found)

    assert not needing_approval(DRIVE, {**DRIVE, "stiffness": 9, "damping": 1, "targetPosition": 2})
    assert needing_approval({"damping": 0.1}, {"damping": 99})
    assert needing_approval(None, DRIVE)


@pytest.mark.parametrize(("bias", "needs_approval"), [("[0, -1, 0]", False), ("[0, 0, 0]", True)])
def test_a_servos_gain_is_a_repair_and_a_motors_is_its_strength(changes, bias, needs_approval):
    lines = ["rel mjc:target = </World/Joint>", 'token mjc:biasType = "affine"']
    lines += [f"double[] mjc:biasPrm = {bias}", "double[] mjc:gainPrm = [1]"]
    scene = hinged(others=[prim("MjcActuator", "Motor", *lines)])
    found = changes(scene, edited(scene, "gainPrm = [1]", "gainPrm = [9]"))
    assert [change.needs_approval for change in found] == [needs_approval]


def test_a_kinematic_bodys_keys_are_compared(changes):
    def scene(tilt_deg):
        turns = keys("double3 xformOp:rotateXYZ", {0: "(0, 20, 0)", 1: f"(0, {tilt_deg}, 0)"})
        ramp = body("Ramp", box("Top", (1, 1, 1)), "bool physics:kinematicEnabled = true", turns)
        return hinged(others=[ramp], duration_s=1)

    assert changes(scene(25), scene(25)) == []
    assert [change.what for change in changes(scene(25), scene(0))] == ["animation"]


def test_a_small_move_shows_far_from_the_origin(changes):
    before, after = (
        hinged(others=[box("Stop", (1, 1, 1), at=(x, 0, 0))]) for x in (5e5, 5e5 + 0.01)
    )
    assert [change.prim for change in changes(before, after)] == ["/World/Stop"]


def test_a_row_approves_its_own_value_and_no_other(changes):
    def approvable(old, new):
        return {
            change.what: change.attributes for change in changes(SCENE, edited(SCENE, old, new))
        }

    assert approvable(MASS, "float physics:mass = 2") == {"mass": (f"{LINK}.physics:mass",)}
    assert approvable("staticFriction = 0.2", "staticFriction = 0.3") == {
        "static friction": ("/World/Soft.physics:staticFriction",)
    }
    rebound = approvable("</World/Soft>", "</World/Rubber>")
    assert rebound == {"static friction": (), "dynamic friction": ()}
    assert not any(approvable("scale = (0.1, 0.1, 0.1)", "scale = (0.1, 0.1, 0.2)").values())
