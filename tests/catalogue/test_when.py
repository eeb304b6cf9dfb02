import pytest

from acceptance_pipeline import Verdict
from tests.evaluation.scenes import cube, height, world


def verdict(judge, glob, name):
    """The delivery passes one check, and fails that which has the `when`."""
    failing = {**height("/World/Leaf", 2, "tall"), "when": {"name": glob}}
    contract = {"checks": [height("/World/Leaf"), failing]}
    return judge(world(cube("Leaf")), contract, name=name).verdict


@pytest.mark.parametrize("glob", ["{door,gate}-*", "door-*|gate-*", "door-*, gate-*"])
def test_a_list_of_names_in_another_notation_is_refused(judge, glob):
    assert verdict(judge, glob, "door-1") is Verdict.ERROR


def test_a_name_with_brackets_matches_itself(judge):
    assert verdict(judge, "Door [v2]", "door [v2]") is Verdict.REJECT
