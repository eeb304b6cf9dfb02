import json
import os

import pytest

from acceptance_pipeline import Stage, UsageError
from acceptance_pipeline.evaluation.engine import MEASURING_STAGES
from acceptance_pipeline.lanes.attempts import open_evaluation
from acceptance_pipeline.lanes.decisions import request_again
from acceptance_pipeline.store.manifest import seal
from acceptance_pipeline.store.verification import damage_in_home
from tests.examples import BAD, CLOCK, FAULTS, GOOD, acting


@pytest.fixture
def rejected(office):
    office.contract("panel")
    office.drop("panel/a", BAD)
    office.work()
    return office


def states(office):
    office.scan()
    key = office.history("panel/a")[-1].evaluation
    with open_evaluation(office.home, key) as evaluation:
        return {stage: evaluation.output(stage).state for stage in MEASURING_STAGES}


def turn_to_pass(path):
    path.write_text(path.read_text().replace("FAIL", "PASS").replace("REJECT", "ACCEPT_FOR_USE"))


def test_after_an_edit_to_one_check_only_its_stage_runs_again(office):
    office.drop("panel/a", GOOD)
    for duration_s in (2, 3):
        clock = {**CLOCK, "parameters": {"duration_s": duration_s, "tolerance_s": 0}}
        office.contract("panel", {"include": ["usd-delivery-baseline"], "checks": [clock]})
        after_edit = states(office)
        office.work()
    assert list(after_edit.values()) == ["cached", "cached", "measured", *["not_required"] * 2]


def test_an_error_is_never_cached(office):
    office.configure(allow_packs=FAULTS)
    office.contract("panel", {"checks": [acting("a", "raise"), acting("b", "fail", "motion")]})
    office.drop("panel/a", GOOD)
    office.work()
    assert (states(office)[Stage.RULES], states(office)[Stage.MOTION]) == ("measured", "cached")


def test_an_altered_stage_is_found_and_never_served(rejected):
    for path in rejected.home.store.stages.glob("*/stage.json"):
        turn_to_pass(path)
    assert "stage.json was altered" in next(damage_in_home(rejected.home))
    assert states(rejected)[Stage.MOTION] == "measured"
    assert list(damage_in_home(rejected.home)) == []


def test_an_altered_snapshot_is_found_and_never_judged(rejected):
    (path,) = rejected.home.store.snapshots.glob("*/files/scene.usda")
    path.write_text(GOOD)
    assert "scene.usda was altered" in next(damage_in_home(rejected.home))
    rejected.contract("panel", {"checks": [CLOCK]})
    rejected.work()
    assert rejected.outbox("panel/a").result.checks[0].id == "core.integrity"
    request_again(rejected.home)
    rejected.work()
    assert rejected.outbox("panel/a").verdict == "ACCEPT_FOR_USE"
    assert list(damage_in_home(rejected.home)) == []


def test_altered_evidence_is_found_even_with_a_new_manifest(rejected):
    (path,) = rejected.home.store.evaluations.glob("*/attempt-1/result.json")
    turn_to_pass(path)
    assert "result.json was altered" in next(damage_in_home(rejected.home))
    (path.parent / "manifest.json").unlink()
    seal(path.parent)
    assert "manifest.json was altered" in next(damage_in_home(rejected.home))


def test_an_altered_ledger_is_found(rejected):
    turn_to_pass(rejected.ledger("panel/a").folder / "000003.json")
    assert "000003.json" in next(damage_in_home(rejected.home))


def test_the_drafts_of_other_machines_are_swept_by_age(office):
    old, new = (office.home.store.drafts / f".draft-{age}" for age in ("old", "new"))
    for draft in (old, new):
        draft.mkdir(parents=True)
    os.utime(old, (0, 0))
    office.scan()
    assert list(office.home.store.drafts.iterdir()) == [new]


def test_a_store_from_a_later_release_is_refused(office):
    (office.home.store.folder / "format.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UsageError, match="Upgrade"):
        office.scan()


def test_a_misspelt_setting_is_named(office):
    office.configure(limits={"max_prim": 5})
    with pytest.raises(UsageError, match="Did you mean max_prims"):
        office.scan()
