import csv
import json
import shutil

import pytest

from acceptance_pipeline import evaluate
from acceptance_pipeline.store.manifest import seal
from tests.examples import BAD, CLOCK_CONTRACT, GOOD
from tests.office import PANEL_CONTRACT, program


def acceptance(*words):
    return program("acceptance", *words)


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        (GOOD, 0, "ACCEPT_FOR_USE"),
        (BAD, 2, "300 mm off at 1 s"),
        ('#usda 1.0\ndef "World" {\n}', 3, "timeCodesPerSecond"),
        ("#usda 1.0\n[bold]\x1b[2J", 4, "not a readable USD layer"),
    ],
)
def test_check_prints_each_reason_and_exits_by_the_verdict(deliver, text, code, said):
    done = acceptance("check", deliver(text), "--contract", PANEL_CONTRACT)
    assert done.returncode == code
    assert said in done.stdout
    assert "\x1b" not in done.stdout


def test_check_prints_the_result_and_imports_neither_dagster_nor_mujoco(deliver, tmp_path):
    words = [
        "check",
        deliver(GOOD),
        "--contract",
        PANEL_CONTRACT,
        "--json",
        "--out",
        tmp_path / "e",
    ]
    environment = {"PYTHONPROFILEIMPORTTIME": "1", "ACCEPTANCE_DEBUG": "1"}  # the worker's too
    done = program("acceptance", *words, env=environment)
    assert done.stdout == (tmp_path / "e" / "result.json").read_text()
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pxr" in imported
    assert not imported & {"dagster", "mujoco"}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["check"], "Missing argument"),
        (["check", "no-such-folder"], "does not exist"),
        (["check", ".", "--limit", "max_prim=1"], "Did you mean max_prims?"),
        (["checks", "motion.timing/clok"], "Did you mean motion.timing/clock?"),
        (["history", "--home", "no-such-folder"], "not a home folder"),
    ],
)
def test_a_usage_error_is_one_line_and_never_looks_like_a_rejection(words, said):
    done = acceptance(*words)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (4, "", 1)
    assert said in done.stderr


def test_checks_shows_the_catalogue():
    assert "sim-ready-prop" in acceptance("checks").stdout
    assert "duration_s" in acceptance("checks", "motion.timing/clock").stdout
    (clock,) = json.loads(acceptance("checks", "motion.timing/clock", "--json").stdout)
    assert "duration_s" in clock["parameters"]["required"]


def test_verify_checks_the_hashes_the_delivery_and_the_result(deliver, tmp_path):
    folder, out = deliver(BAD), tmp_path / "evidence"
    evaluate(folder, PANEL_CONTRACT, out=out)
    assert acceptance("verify", out, "--delivery", folder, "--rerun").returncode == 0
    other = acceptance("verify", out, "--delivery", deliver(GOOD))
    assert (other.returncode, other.stdout) == (2, "In the delivery, scene.usda was altered.\n")
    result = out / "result.json"
    result.write_text(result.read_text().replace('"FAIL"', '"PASS"'))
    assert acceptance("verify", out).returncode == 2
    (out / "manifest.json").unlink()
    seal(out)
    forged = acceptance("verify", out, "--delivery", folder, "--rerun")
    assert forged.returncode == 2
    assert "positions was PASS" in forged.stdout


def test_run_waive_history_diff_and_verify_on_a_home(office):
    office.contract("panel")
    office.drop("panel/=a", GOOD)
    office.work()
    office.drop("panel/=a", BAD)
    rejected = office.command("run", "--fail-on", "reject")
    assert rejected.returncode == 2
    assert "300 mm off" in rejected.stdout
    waived = office.command(
        "waive", "panel/=a", "--check", "positions", "--by", "me", "--reason", "ok"
    )
    assert waived.stdout.endswith("ACCEPTED_WITH_WAIVER\n")
    assert office.command("run", "--fail-on", "unresolved").returncode == 0
    rows = list(csv.DictReader(office.command("history", "--csv").stdout.splitlines()))
    assert [row["waivers"] for row in rows] == ["", "", "me waived positions: ok"]
    assert rows[0]["name"] == "'=a"
    changed = json.loads(
        office.command("diff", "panel/=a@1", rows[1]["evaluation"], "--json").stdout
    )
    assert [each["subject"] for each in changed["files"] + changed["checks"]] == [
        "scene.usda",
        "positions",
    ]
    assert acceptance("verify", office.outbox("panel/=a").folder, "--rerun").returncode == 0
    assert acceptance("verify", office.folder).returncode == 0
    shutil.rmtree(next(office.home.store.evaluations.glob("*/attempt-1")))
    assert acceptance("verify", office.folder).returncode == 2


@pytest.fixture
def check_3d(deliver, tmp_path):
    bundle = deliver({"scene.usda": GOOD, "contract.json": json.dumps(CLOCK_CONTRACT)})
    place = ["--bundle-root", bundle, "--candidate", "scene.usda", "--out", tmp_path / "out"]
    return lambda *words: program("check-3d", *place, *words)


@pytest.mark.parametrize(
    ("words", "verdict", "code"),
    [
        (["--contract", "contract.json"], "ACCEPT_FOR_USE", 0),
        (["--profile", "usd-delivery-baseline", "--max-prims", "1"], "INSUFFICIENT_EVIDENCE", 3),
        (["--contract", PANEL_CONTRACT], "EVALUATION_ERROR", 4),
    ],
)
def test_check_3d_prints_its_one_line(check_3d, tmp_path, words, verdict, code):
    done = check_3d(*words)
    line = {"verdict": verdict, "complete": code == 0, "report": str(tmp_path / "out/report.html")}
    assert (done.returncode, done.stdout) == (code, json.dumps(line) + "\n")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--brief", "brief.json"], "--brief is not supported"),
        (["--mode=judge"], "--mode is not supported"),
        (["--contract", "c.json", "--profile", "usd-delivery-baseline"], "exclude one another"),
        (["--list-tests"], "cannot be combined"),
    ],
)
def test_check_3d_refuses_what_it_does_not_do(check_3d, words, said):
    done = check_3d(*words)
    assert (done.returncode, done.stdout) == (4, "")
    assert said in done.stderr


def test_check_3d_lists_its_tests():
    assert len(json.loads(program("check-3d", "--list-tests").stdout)["checks"]) > 10
