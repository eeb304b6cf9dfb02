from pathlib import Path

import numpy as np
import pytest
from pxr import Usd, UsdGeom

from acceptance_pipeline.catalogue.registry import Catalogue
from trust.campaigns import Trial, run_round
from trust.dialect import Dialect
from trust.probe import PROBES, random_box, random_motion
from trust.probes import LEFT_OUT
from trust.usd_scene import ROOT, write_usd
from trust.world import World


def test_every_scene_check_takes_part_or_says_why_not():
    checks = {f"{pack.name}/{check.name}" for pack, check in Catalogue() if check.reads_scene}
    assert checks == {probe.check for probe in PROBES} | set(LEFT_OUT)


@pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe.make.__name__)
def test_one_round_finds_no_wrong_verdict(probe):
    trials = run_round(probe, seed=0)
    assert [each for each in trials if each.finding in ("wrong ACCEPT", "wrong REJECT")] == []
    assert [each for each in trials if each.answer == "ERROR" and not each.faulty] == []
    assert "ACCEPT" in {each.answer for each in trials}


def test_a_wrong_answer_is_counted():
    def finding(faulty, answer):
        return Trial("planted", "it", "it", Dialect(), faulty, answer, "").finding

    assert finding(True, "ACCEPT") == "wrong ACCEPT"
    assert finding(False, "REJECT") == "wrong REJECT"
    assert finding(False, "UNKNOWN") == "sound, undecided"
    assert finding(True, "UNKNOWN") is None


def test_openusd_draws_a_restated_box_where_the_oracle_has_it(tmp_path):
    random = np.random.default_rng(0)
    box = random_box(random, motion=random_motion(random), centred=False)
    say = Dialect(500_000, 0.01, "Y", 600, 1001, "layered")
    write_usd(World([box]), say, tmp_path)
    stage = Usd.Stage.Open(str(tmp_path / ROOT))
    mesh = UsdGeom.Mesh.Get(stage, say.shape("Cart"))
    matrix = np.array(mesh.ComputeLocalToWorldTransform(say.code(1.234)))
    drawn_m = (np.array(mesh.GetPointsAttr().Get()) @ matrix[:3, :3] + matrix[3, :3]) / 100
    assert np.abs(drawn_m - say.point_m(box.corners_m(1.234)[0])).max() < 1e-6


def test_only_the_judge_imports_the_product():
    files = (Path(__file__).parents[2] / "trust").rglob("*.py")
    assert [each.name for each in files if "acceptance_pipeline" in each.read_text()] == [
        "judge.py"
    ]
