import json

import pytest

from acceptance_pipeline import Limits
from acceptance_pipeline.catalogue.planning import Planner


@pytest.fixture
def plan(tmp_path):
    def of(override):
        path = tmp_path / "contract.json"
        path.write_text(json.dumps({"include": ["sim-ready-prop"], "override": override}))
        return Planner(path, "owner", Limits()).plan("prop")

    return of


def parameters(plan, check_id):
    (check,) = (check for check in plan.checks if check.id == check_id)
    assert check.refusal is None
    return check.parameters


def test_maps_merge_key_by_key_and_lists_are_replaced(plan):
    before = parameters(plan({}), "prop.drop")
    changes = {"timesteps_s": [0.001], "environment": {"fix_base": False}}
    after = parameters(plan({"prop.dr*": changes}), "prop.drop")
    assert after["timesteps_s"] == [0.001]
    assert after["environment"] == {**before["environment"], "fix_base": False}
    assert after["duration_s"] == before["duration_s"]
    assert parameters(plan({}), "prop.drop") == before


def test_null_unsets(plan):
    assert "size_range_m" in parameters(plan({}), "prop.sanity")
    changed = plan({"prop.sanity": {"size_range_m": None}})
    assert "size_range_m" not in parameters(changed, "prop.sanity")


def test_a_glob_that_matches_nothing_is_invalid(plan):
    assert "override: robot.* matches no check" in plan({"robot.*": {}}).refusal.reason


def test_a_misspelt_parameter_is_that_checks_error(plan):
    refusals = [each.refusal for each in plan({"prop.drop": {"duraton_s": 1}}).checks]
    assert [each.reason for each in refusals if each and "Did you mean duration_s" in each.reason]
