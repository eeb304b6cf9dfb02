import json
import math
import re

import numpy as np
import pytest
from pxr import Usd, UsdGeom

from acceptance_pipeline import UsageError, Verdict, evaluate
from acceptance_pipeline.authoring.audit.auditor import audit
from acceptance_pipeline.contract.documents import read_document
from acceptance_pipeline.fixtures.ramp import ramp
from acceptance_pipeline.store.manifest import hash_folder
from tests.authoring.scenes import (
    CRANK,
    CRANK_CONTRACT,
    TIME_CODES,
    TIMING,
    crank_files,
    holes,
    mended,
    packed,
    saved,
)
from tests.examples import BAD, CLOCK, GOOD, scene
from tests.office import program


def names(found):
    return [trial.name for trial in found.controls]


def test_the_time_code_contract_misses_four_faults_and_refuses_two_good_copies(deliver, tmp_path):
    found = audit(deliver(GOOD), TIME_CODES)
    missed = {"clock_changed", "excursion", "turned_in_place", "resized"}
    assert holes(found) == missed | {"time_rescaled", "start_shifted"}
    (replacement,) = [each for each in found.suggestions if each.replaces]
    assert (replacement.replaces, replacement.check["pack"]) == ("positions", "motion.timing")
    assert holes(audit(deliver(GOOD), mended(TIME_CODES, found, tmp_path))) == set()


def test_the_printed_checks_close_the_timing_contracts_holes_as_pasted(deliver, tmp_path):
    delivery = deliver(GOOD)
    contract = tmp_path / "contract.yaml"
    contract.write_text(re.sub(r"(?m)^  ", "", TIMING.read_text()))  # a list with no indentation
    done = program("acceptance", "audit", delivery, "--contract", contract)
    assert done.returncode == 2
    assert re.findall(r"(\w+) +wrong +HOLE", done.stdout) == [
        "excursion",
        "turned_in_place",
        "resized",
    ]
    assert "3 holes in 11 controls." in done.stdout

    pasted = re.findall(r"add to checks:\n\n(.*?\n)(?:\n|\Z)", done.stdout, re.DOTALL)
    contract.write_text(contract.read_text() + "".join(pasted))
    done = program("acceptance", "audit", delivery, "--contract", contract, "--json")
    controls = json.loads(done.stdout)["controls"]
    assert done.returncode == 0
    assert {(each["kind"], each["verdict"], each["as_expected"]) for each in controls} == {
        ("wrong", "REJECT", True),
        ("wrong", "INSUFFICIENT_EVIDENCE", True),  # The watched prim of mesh_frozen is hidden.
        ("equivalent", "ACCEPT_FOR_USE", True),
    }


def test_a_check_3d_contract_stays_valid_with_the_suggestions(deliver, tmp_path):
    checks = [{**each, "required": True} for each in read_document(TIME_CODES, 10**6)["checks"]]
    contract = {
        "schema_version": "2.0",
        "id": "panel",
        "intended_use": "Test",
        "profile": {"id": "panel", "version": "1"},
        "artifact_format": "usd-local-v1",
        "allowed_dependencies": [],
        "evidence_sources": [],
        "packs": {"motion": {"version": "1.0.0"}},
        "checks": checks,
    }
    delivery = deliver(GOOD)
    path = saved(delivery, contract)
    found = audit(delivery, path)
    assert set(found.packs) == {"geometry.asset", "motion.path", "motion.timing"}
    assert evaluate(delivery, mended(path, found, tmp_path)).verdict is Verdict.ACCEPT


def test_the_excursion_goes_where_the_contract_does_not_follow(deliver, tmp_path):
    waypoints = "elapsed_s,x_m,y_m,z_m\n0,0,0,0\n1.6,0.8,0,0\n"
    (tmp_path / "most.csv").write_text(waypoints)
    parameters = {"path": "/World/Panel", "waypoints_file": "most.csv", "tolerance_m": 0.001}
    follows = {"pack": "motion.path", "check": "follows", "parameters": parameters}
    found = audit(deliver(GOOD), saved(tmp_path, {"checks": [CLOCK, follows]}))
    (excursion,) = [trial for trial in found.controls if trial.name == "excursion"]
    assert not excursion.as_expected
    assert "between 1.7 s and 1.9 s" in excursion.change


@pytest.mark.parametrize("form", ["folder", "usdz"])
def test_copies_of_layered_instanced_and_packed_scenes_stand_alone(form, deliver, tmp_path):
    delivery = deliver(crank_files(checksums=True))
    delivery = packed(delivery) if form == "usdz" else delivery
    before = hash_folder(delivery.parent)
    contract = saved(tmp_path, CRANK_CONTRACT)
    found = audit(delivery, contract, keep=tmp_path / "copies")
    assert hash_folder(delivery.parent) == before
    assert found.notes == ()
    missed = {"clock_changed", "finished_early", "excursion", "wrapped_angle", "turned_in_place"}
    assert holes(found) == missed | {"resized"}

    def arm_m(label, elapsed_s):
        (root,) = (tmp_path / "copies").glob(f"*-{label}/delivery/*.usd[az]")
        stage = Usd.Stage.Open(str(root))
        code = stage.GetStartTimeCode() + elapsed_s * stage.GetTimeCodesPerSecond()
        arm = UsdGeom.Xformable(stage.GetPrimAtPath(f"{CRANK}/Arm"))
        origin = arm.ComputeLocalToWorldTransform(code).ExtractTranslation()
        return np.array(origin) * UsdGeom.GetStageMetersPerUnit(stage)

    def at_angle(degrees):
        x, y = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        return pytest.approx([1 + 0.1 * x, 2 + 0.1 * y, 0], abs=1e-6)

    for label in ("time_rescaled", "start_shifted", "units_converted"):
        assert arm_m(label, 0.3) == at_angle(60)
    assert arm_m("finished_early", 0.3) == at_angle(120)
    assert arm_m("wrapped_angle", 0.25) == at_angle(50 - 180)
    assert arm_m("wrapped_angle", 1.5) == at_angle(300)
    (copy,) = (tmp_path / "copies").glob("*-start_shifted/delivery")
    assert evaluate(copy, contract).verdict is Verdict.ACCEPT


def test_a_local_point_is_allowed_for_in_centimetres(deliver, tmp_path):
    delivery = deliver(crank_files())
    contract = saved(tmp_path, CRANK_CONTRACT)
    found = audit(delivery, contract)
    (off_origin,) = [
        each.check["parameters"]
        for each in found.suggestions
        if "local_point_m" in each.check["parameters"]
    ]
    off_origin["local_point"] = off_origin.pop("local_point_m")
    again = audit(delivery, mended(contract, found, tmp_path))
    assert "units_converted" in names(again)
    assert holes(again) == set()


def test_copies_keep_the_name_that_table_and_when_need(deliver, tmp_path):
    (tmp_path / "items.csv").write_text("name,seconds\npanel-7,2\n")
    parameters = {"duration_s": {"column": "seconds"}, "tolerance_s": 0.01}
    clock = {**CLOCK, "parameters": parameters, "when": {"name": "panel-*"}}
    contract = saved(tmp_path, {"table": "items.csv", "checks": [clock]})
    found = audit(deliver(GOOD, name="panel-7"), contract)
    verdicts = {trial.name: trial.verdict for trial in found.controls}
    assert verdicts["clock_changed"] is Verdict.REJECT
    assert verdicts["time_rescaled"] is Verdict.ACCEPT
    assert "give them a `when`" in found.notes[-1]


def test_a_simulation_leaves_friction_and_mass_open_until_they_are_pinned(deliver, tmp_path):
    parameters = {"body": "/World/Block", "max_m": 0.01, "duration_s": 0.2, "timesteps_s": [0.002]}
    holds = {"id": "holds", "pack": "physics.simulation", "check": "displacement"}
    contract = saved(tmp_path, {"checks": [{**holds, "parameters": parameters}]})
    delivery = deliver(ramp(0.65))
    found = audit(delivery, contract)
    assert {"units_changed", "mass_invalid", "friction_invalid"} < set(names(found))
    assert holes(found) >= {"friction_changed", "mass_changed"}
    assert holes(audit(delivery, mended(contract, found, tmp_path))) == set()


def test_only_invalid_physical_values_are_tried_where_nothing_simulates(deliver):
    found = audit(deliver(ramp(0.65)))
    assert {"friction_changed", "mass_changed"}.isdisjoint(names(found))
    refusals = {trial.name: trial.refused_by for trial in found.controls}
    assert "usd.13" in refusals["mass_invalid"]
    assert holes(found) >= {"friction_invalid"}
    assert "sanity" in [each.check["id"] for each in found.suggestions]


def test_each_moving_part_is_altered_up_to_a_stated_number(deliver, tmp_path):
    slider = """def Cube "Part{0}" {{
        double3 xformOp:translate.timeSamples = {{0: (0, 0, 0), 2: ({0}, 0, 0)}}
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }}"""
    delivery = deliver(scene("\n".join(map(slider.format, (1, 2, 3)))))
    found = audit(delivery, saved(tmp_path, {"checks": [CLOCK]}), most_parts=2)
    subjects = [trial.subject for trial in found.controls if trial.name == "excursion"]
    assert subjects == ["/World/Part2", "/World/Part3"]
    assert "2 of 3 moving parts" in found.notes[0]


def test_a_delivery_that_is_not_accepted_cannot_be_audited(deliver):
    with pytest.raises(UsageError, match=r"REJECT. positions: /World/Panel is 300 mm off"):
        audit(deliver(BAD), TIMING)


def test_a_scene_that_no_control_fits_is_not_given_a_clean_bill(deliver, tmp_path):
    contract = saved(
        tmp_path,
        {
            "checks": [
                {"pack": "geometry.asset", "check": "budget", "parameters": {"max_triangles": 99}}
            ]
        },
    )
    with pytest.raises(UsageError, match=r"No control fits.*metersPerUnit"):
        audit(deliver('#usda 1.0\ndef Cube "Box" {}\n'), contract)
