"""Physics that is not simulated is named, unless the contract lists it."""

import pytest

from acceptance_pipeline.fixtures.rigid_parts import body, box, material, placed, prim, shape
from tests.physics.scenes import CUBE, JOINT, LINK, assumed, hinged, mesh, prism

STAYS = {"body": LINK, "max_m": 10, "duration_s": 0.01}
EXTRA = "/World/Extra"
FAR = (5, 5, 5)
ALWAYS_ON = "double mjc:ctrlRange:min = 1\ndouble mjc:ctrlRange:max = 2"
WEDGE = prism([(0, 0), (1, 0), (0, 1)], 1)
GRIPPY_FACE = shape(
    "GeomSubset", "Face", "int[] indices = [0]", surface="/World/Grip", collides=False
)


def beside(*prims):
    return hinged(others=prims)


CASES = {
    "physics:breakForce": (hinged("float physics:breakForce = 10"), JOINT),
    "physics:coneAngle0Limit": (
        hinged("float physics:coneAngle0Limit = 10", kind="Spherical"),
        JOINT,
    ),
    "PhysicsDriveAPI": (hinged(schemas=["PhysicsDriveAPI:rotX"]), JOINT),
    "physxJoint:backlash": (
        hinged("float physxJoint:backlash = 1", schemas=["PhysxJointAPI"]),
        JOINT,
    ),
    "physxForce:force": (
        beside(
            prim("Xform", "Extra", "float3 physxForce:force = (1, 0, 0)", schemas=["PhysxForceAPI"])
        ),
        EXTRA,
    ),
    "PhysxParticleSystem": (beside(prim("PhysxParticleSystem", "Extra")), EXTRA),
    "AcmeMagnetAPI": (
        beside(body("Extra", CUBE, "float pull = 3", at=FAR, schemas=["AcmeMagnetAPI"])),
        EXTRA,
    ),
    "AcmeSpring": (beside(prim("AcmeSpring", "Extra", f"rel pulls = <{LINK}>")), EXTRA),
    "mjc:adhesion": (
        beside(
            box("Extra", (1, 1, 1), "float mjc:adhesion = 1", at=FAR, schemas=["MjcCollisionAPI"])
        ),
        EXTRA,
    ),
    "MjcActuator": (
        beside(prim("MjcActuator", "Extra", f"rel mjc:target = <{LINK}>", ALWAYS_ON)),
        EXTRA,
    ),
    "xformOp:scale": (beside(shape("Sphere", "Extra", placed(FAR, scale=(1, 1, 2)))), EXTRA),
    "GeomSubset": (
        beside(material("Grip", 2), mesh("Extra", *WEDGE, placed(FAR), GRIPPY_FACE)),
        EXTRA,
    ),
    "Xform": (beside(shape("Xform", "Extra")), EXTRA),
    "PointInstancer": (
        beside(prim("PointInstancer", "Extra", f"rel prototypes = <{LINK}>")),
        EXTRA,
    ),
    "drive:angular:physics:stiffness": (hinged(drive={"stiffness": {0: 1, 1: 2}}), JOINT),
}


@pytest.mark.parametrize("name", CASES)
def test_it_is_unknown_until_the_contract_ignores_it(simulated, name):
    scene, path = CASES[name]
    record = simulated(scene, "displacement", ignore_schemas=["Other*"], **STAYS)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "physics_untranslated")
    assert record.reason.startswith(path)
    assert f"list {name} in" in record.reason
    record = simulated(scene, "displacement", ignore_schemas=[f"{name[:-1]}*"], **STAYS)
    assert record.status == "PASS"
    assert name in assumed(record)


def test_an_attribute_is_ignored_with_its_schema_too(simulated):
    scene, _ = CASES["physxJoint:backlash"]
    assert simulated(scene, "displacement", ignore_schemas=["Physx*"], **STAYS).status == "PASS"


def test_labels_and_default_values_need_no_ignoring(simulated):
    defaults = "uniform double[] mjc:solref = [0.02, 1]\nint mjc:group = 3"
    wall = box("Wall", (1, 1, 1), defaults, at=FAR, schemas=["MjcCollisionAPI", "SemanticsAPI:a"])
    bouncy = material("Unused", 0.5, "float physics:restitution = 1")
    assert simulated(beside(wall, bouncy), "displacement", **STAYS).status == "PASS"
