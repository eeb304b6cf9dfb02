import pytest

from acceptance_pipeline.fixtures.ramp import ramp
from acceptance_pipeline.fixtures.rigid_parts import body, box, material, prim, stage
from tests.physics.scenes import CUBE, HOLDS, edited, entry, hinged, sliding

PROVENANCE = "physics.provenance/parameters"
FRICTION = "/World/Contact.physics:dynamicFriction"
AUTHORED = "float physics:dynamicFriction = 0.65"


def row(value, basis="measured", attribute=FRICTION):
    return {"attribute": attribute, "value": value, "basis": basis}


def test_the_owners_values_pass_and_are_no_longer_assumed(judge):
    rows = [row(0.65), row([0, 0, -1], "supplied", "/World/Physics.physics:gravityDirection")]
    checks = [
        entry(PROVENANCE, parameters=rows),
        entry("physics.simulation/displacement", "task", **HOLDS),
    ]
    result = judge(ramp(0.65), {"checks": checks}).result
    assert result.accepted
    assert result.check("it").evidence.observations["covered"] == [r["attribute"] for r in rows]
    left = {assumption.attribute for assumption in result.check("task").evidence.assumptions}
    assert FRICTION not in left
    assert "/World/Contact.physics:staticFriction" in left


@pytest.mark.parametrize(
    ("scene", "code"),
    [
        (ramp(0.65001), "parameter_differs"),
        (edited(ramp(0.65), AUTHORED, ""), "parameter_absent"),
        (
            edited(
                ramp(0.65),
                AUTHORED,
                f"{AUTHORED}\nfloat physics:dynamicFriction.timeSamples = {{0: 2}}",
            ),
            "parameter_differs",
        ),
        (edited(ramp(0.65), '"PhysicsMaterialAPI"', '"CollectionAPI:a"'), "parameter_unused"),
        (
            edited(ramp(2), "</World/Contact>", "</World/Grip>")
            .replace('"Contact"', '"Grip"')
            .replace('def Cube "Ramp"', material("Contact", 0.65) + '\ndef Cube "Ramp"'),
            "parameter_unused",
        ),
    ],
    ids=["changed", "deleted", "keyed", "schema removed", "rebound"],
)
def test_another_value_in_effect_fails(run_check, scene, code):
    record = run_check(scene, PROVENANCE, parameters=[row(0.65)])
    assert (record.status, record.evidence.code) == ("FAIL", code)
    assert FRICTION in record.reason
    assert record.evidence.observations["covered"] == []


@pytest.mark.parametrize(
    ("basis", "status"), [("measured", "PASS"), ("supplied", "UNKNOWN"), ("assumed", "UNKNOWN")]
)
def test_a_weak_basis_is_unknown(run_check, basis, status):
    rows = [row(0.65, basis)]
    assert run_check(ramp(0.65), PROVENANCE, parameters=rows, require="measured").status == status


def weighed(*contents, **options):
    return stage(body("Link", box("Shape", (1, 1, 1), *contents, schemas=MASS), **options))


MASS = ["PhysicsMassAPI"]
OF_THE_SHAPE = "/World/Link/Shape.physics"
DRIVEN = hinged(drive={"stiffness": 2})
IDLE = {
    "on a parent": (
        stage(prim("Xform", "Crate", "float physics:mass = 2", body("Link", CUBE), schemas=MASS)),
        "/World/Crate.physics:mass",
    ),
    "on a static collider": (
        stage(box("Shape", (1, 1, 1), "float physics:mass = 2", schemas=MASS), body("Link", CUBE)),
        "/World/Shape.physics:mass",
    ),
    "beneath a body's mass": (weighed("float physics:mass = 2", mass=9), f"{OF_THE_SHAPE}:mass"),
    "a density beside a mass": (
        weighed("float physics:density = 2", mass=9),
        f"{OF_THE_SHAPE}:density",
    ),
    "on a disabled body": (
        stage(body("Link", CUBE, "bool physics:rigidBodyEnabled = false", mass=2)),
        "/World/Link.physics:mass",
    ),
    "beneath MuJoCo's least mass": (
        edited(sliding(mass=2), "9.81", "9.81\ndouble mjc:compiler:boundMass = 50"),
        "/World/Link.physics:mass",
    ),
    "on a disabled joint": (
        hinged("bool physics:jointEnabled = false", limits=(0, 2)),
        "/World/Joint.physics:upperLimit",
    ),
    "a drive of the wrong axis": (
        DRIVEN.replace("angular", "linear"),
        "/World/Joint.drive:linear:physics:stiffness",
    ),
    "behind another vendor's": (
        hinged("float newton:damping = 9", "double mjc:damping = 2"),
        "/World/Joint.mjc:damping",
    ),
    "out of the order": (
        stage(body("Link", CUBE, "double xformOp:rotateX = 2")),
        "/World/Link.xformOp:rotateX",
    ),
}


@pytest.mark.parametrize(("scene", "attribute"), IDLE.values(), ids=IDLE)
def test_a_value_with_no_effect_fails(run_check, scene, attribute):
    record = run_check(scene, PROVENANCE, parameters=[row(2, attribute=attribute)])
    assert (record.status, record.evidence.code) == ("FAIL", "parameter_unused")
    assert record.evidence.vouched == ()
    assert [fault.authored.property for fault in record.evidence.faults] == [attribute]


@pytest.mark.parametrize(
    ("scene", "attribute", "value"),
    [
        (weighed(mass=2), "/World/Link.physics:mass", 2),
        (weighed("float physics:mass = 2"), f"{OF_THE_SHAPE}:mass", 2),
        (weighed("float physics:density = 2"), f"{OF_THE_SHAPE}:density", 2),
        (
            weighed("point3f physics:centerOfMass = (0, 0, 0.1)"),
            f"{OF_THE_SHAPE}:centerOfMass",
            [0, 0, 0.1],
        ),
        (DRIVEN, "/World/Joint.drive:angular:physics:stiffness", 2),
    ],
)
def test_a_value_that_decides_passes(run_check, scene, attribute, value):
    record = run_check(scene, PROVENANCE, parameters=[row(value, attribute=attribute)])
    assert (record.status, record.evidence.vouched) == ("PASS", (attribute,))


def test_a_unit_of_mass_that_is_not_the_kilogram_is_said(run_check):
    scene = edited(weighed(mass=2), "kilogramsPerUnit = 1", "kilogramsPerUnit = 0.001")
    record = run_check(scene, PROVENANCE, parameters=[row(2, attribute="/World/Link.physics:mass")])
    assert "0.001 kg" in record.evidence.assumptions[0].text
