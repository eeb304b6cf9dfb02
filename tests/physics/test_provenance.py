import pytest

from acceptance_pipeline.fixtures.ramp import ramp
from acceptance_pipeline.fixtures.rigid_parts import material
from tests.physics.scenes import HOLDS, edited, entry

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
