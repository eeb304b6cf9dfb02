import json
from xml.etree import ElementTree

import pytest

from acceptance_pipeline import Evidence, UsageError, Verdict, evaluate
from tests.examples import BAD, GOOD
from tests.office import PANEL_CONTRACT, program


def check(*words):
    return program("acceptance", "check", *words, "--contract", PANEL_CONTRACT)


def test_several_get_a_folder_each_one_summary_and_the_worst_exit_code(deliver, tmp_path):
    out = tmp_path / "out"
    good, bad = deliver(GOOD, "panel"), deliver(BAD, "panel")
    unclear = deliver('#usda 1.0\ndef "World" {\n}', "empty")
    assert check(good, bad, unclear, "--out", out).returncode == 2
    verdicts = [Evidence(out / name).verdict for name in ("panel", "panel-2", "empty")]
    assert verdicts == [Verdict.ACCEPT, Verdict.REJECT, Verdict.INSUFFICIENT]
    assert (out / "summary.md").read_text().startswith("# 1 of 3 deliveries accepted")
    suites = ElementTree.parse(out / "junit.xml").getroot()
    assert len({suite.get("name") for suite in suites}) == 3
    assert int(suites.get("failures")) == len(suites.findall("*/testcase/failure")) > 0

    assert check(good, bad, "--out", out).returncode == 4
    (bad / "scene.usda").write_text(GOOD)
    (out / "notes.txt").write_text("mine")
    retry = check(good, bad, "--out", out, "--replace", "--json")
    assert retry.returncode == 0
    assert list(json.loads(retry.stdout)) == ["panel", "panel-2"]
    assert (out / "summary.md").read_text().startswith("# 2 of 2")
    assert (out / "notes.txt").read_text() == "mine"

    (out / "summary.md").write_text("mine")
    assert check(good, bad, "--out", out, "--replace").returncode == 4
    assert (out / "summary.md").read_text() == "mine"


def test_replace_takes_the_place_of_earlier_evidence_which_may_be_the_previous(deliver, tmp_path):
    out = tmp_path / "out"
    evaluate(deliver(BAD), PANEL_CONTRACT, out=out, replace=True)
    evidence = evaluate(deliver(GOOD), PANEL_CONTRACT, out=out, replace=True, previous=out)
    assert evidence.verdict is Verdict.ACCEPT
    assert evidence.result.changes.fixed
    assert not evidence.damage()


@pytest.mark.parametrize("was_evidence", [False, True])
def test_replace_keeps_a_folder_that_holds_anything_else(deliver, tmp_path, was_evidence):
    out = tmp_path / "out"
    if was_evidence:
        evaluate(deliver(GOOD), PANEL_CONTRACT, out=out)
    out.mkdir(exist_ok=True)
    (out / "thesis.txt").write_text("mine")
    with pytest.raises(UsageError, match="not ours to replace"):
        evaluate(deliver(GOOD), PANEL_CONTRACT, out=out, replace=True)
    assert (out / "thesis.txt").read_text() == "mine"


def test_replace_keeps_a_repository_that_has_no_files_yet(deliver):
    out = deliver({".git/HEAD": "ref: refs/heads/main"}, "out")
    with pytest.raises(UsageError, match="Git checkout"):
        evaluate(deliver(GOOD), PANEL_CONTRACT, out=out, replace=True)
    assert (out / ".git/HEAD").exists()
