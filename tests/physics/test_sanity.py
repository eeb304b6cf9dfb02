"""`physics.model/sanity` on welded groups, with `exclude`, and the faults that it gives."""

import pytest

from acceptance_pipeline.fixtures import props
from acceptance_pipeline.fixtures.rigid_parts import body, box, joint, stage
from tests.physics.scenes import CUBE, LINK, edited, hinged, observed, with_prim

SANITY = "physics.model/sanity"
STRICT = {
    "require_authored": ["mass", "collider"],
    "mass_range_kg": [0.5, 2],
    "density_range_kg_m3": [500, 2000],
    "max_collider_gap_m": 0.001,
}


def with_a_frame(kind, *contents, **options):
    tie = joint(kind, "Tie", (LINK, "/World/Frame"))
    return stage(body("Link", CUBE, mass=1), body("Frame", *contents, **options), tie)


def test_an_empty_frame_is_no_fault_where_it_is_welded(run_check):
    assert run_check(with_a_frame("Fixed"), SANITY, **STRICT).status == "PASS"
    assert run_check(with_a_frame("Revolute"), SANITY, **STRICT).status == "FAIL"


def test_a_welded_group_is_weighed_and_measured_as_one(run_check):
    record = run_check(with_a_frame("Fixed", mass=1.5), SANITY, **STRICT)
    assert (record.evidence.code, observed(record)) == ("mass_implausible", 2.5)
    handle = box("Handle", (0.1, 0.02, 0.02), at=(0.1, 0, 0), collides=False)
    [fault] = run_check(with_a_frame("Fixed", handle), SANITY, **STRICT).evidence.faults
    assert (fault.observed, *fault.direction) == pytest.approx((-0.1, 1, 0, 0))
    assert fault.fix == f"Extend the colliders of {LINK} by 100 mm on its +X side."


def test_bodies_that_are_each_fixed_to_the_world_stay_apart(run_check):
    bodies = [body("Link", CUBE, mass=1), body("Other", box("Seen", (0.1,) * 3, collides=False))]
    ties = [joint("Fixed", f"{name}Tie", (None, f"/World/{name}")) for name in ("Link", "Other")]
    assert run_check(stage(*bodies, *ties), SANITY, **STRICT).evidence.code == "collider_absent"


def test_exclude_leaves_out_what_it_matches_and_says_so(run_check):
    scene = with_prim(
        hinged(limits=(10, 20)), body("Marker", box("Dot", (9, 9, 9), collides=False))
    )
    limits = {**STRICT, "size_range_m": [0.01, 1]}
    assert (
        run_check(scene, SANITY, **limits, exclude="*Marker").evidence.code
        == "joint_outside_limits"
    )
    record = run_check(scene, SANITY, **limits, exclude=["*Marker", "*Joint"])
    assert (record.status, "/World/Marker" in record.evidence.unchecked[0]) == ("PASS", True)
    assert run_check(scene, SANITY, exclude="*").evidence.code == "too_few_bodies"


def test_a_wrong_unit_is_named_as_the_cause(run_check):
    [fault] = run_check(
        props.stool(meters_per_unit=1), SANITY, size_range_m=[0.1, 3]
    ).evidence.faults
    assert (fault.cause, fault.fix) == ("units", "Correct metersPerUnit: 0.01 makes it 450 mm.")


def test_a_joint_outside_its_limits_says_where_that_is_authored(run_check):
    [fault] = run_check(edited(hinged(limits=(10, 20)), "= 20", "= 30"), SANITY).evidence.faults
    assert fault.observed == pytest.approx(-10)
    assert fault.authored.property == "/World/Joint.physics:lowerLimit"
