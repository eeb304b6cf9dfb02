import hashlib
import json

import pytest

from acceptance_pipeline import Limits, UsageError, evaluate
from acceptance_pipeline.evaluation.workers import stop_idle_workers
from acceptance_pipeline.fixtures import ramp
from tests.examples import BAD, CLOCK, CLOCK_CONTRACT, FAULTS, GOOD, acting, scene, statuses
from tests.office import PANEL_CONTRACT


@pytest.fixture
def act(judge):
    def run(*checks, **options):
        return judge(
            {"behave.txt": "pass"}, {"checks": list(checks)}, allow_packs=FAULTS, **options
        )

    return run


@pytest.mark.parametrize(
    ("acts", "verdict", "complete"),
    [
        (["pass"], "ACCEPT_FOR_USE", True),
        (["pass", "fail"], "REJECT", True),
        (["raise", "fail", "idle"], "REJECT", False),
        (["raise", "idle"], "EVALUATION_ERROR", False),
        (["pass", "idle"], "INSUFFICIENT_EVIDENCE", False),
    ],
)
def test_the_gravest_required_status_decides(act, acts, verdict, complete):
    result = act(*(acting(each, each) for each in acts)).result
    assert (result.verdict, result.complete) == (verdict, complete)


def test_advisory_and_report_only_checks_never_gate(act):
    evidence = act(acting("a"), acting("b", "fail", required=False), acting("c", "fail", "note"))
    assert statuses(evidence) == {"core.artifact": "PASS", "a": "PASS", "b": "FAIL", "c": "REPORT"}
    assert evidence.verdict == "ACCEPT_FOR_USE"


@pytest.mark.parametrize("first", ["rule", "motion", "simulation"])
@pytest.mark.parametrize("second", ["rule", "motion", "simulation"])
def test_after_holds_whatever_the_order_of_stages(act, first, second):
    evidence = act(
        acting("c", after=["b"]),
        acting("b", "raise", second, after=["a"]),
        acting("a", "fail", first, required=False),
    )
    assert [record.reason for record in evidence.result.checks[1:3]] == [
        "Not assessed, because b did not pass.",
        "Not assessed, because a did not pass.",
    ]
    assert evidence.verdict == "INSUFFICIENT_EVIDENCE"


@pytest.mark.parametrize(
    ("fault", "limits", "named"),
    [
        ("crash", Limits(), "crashed (SIGSEGV)"),
        ("hang", Limits(check_timeout_s=2), "check_timeout_s"),
        ("gorge", Limits(max_memory_bytes=600_000_000), "max_memory_bytes"),
        ("raise", Limits(), "KeyError in faults_pack.py"),
    ],
)
def test_a_fault_in_a_worker_costs_one_result(act, fault, limits, named):
    stop_idle_workers()  # One that other tests have used may be near the memory limit already.
    evidence = act(acting("a"), acting("b", fault), acting("c"), limits=limits)
    assert statuses(evidence) == {"core.artifact": "PASS", "a": "PASS", "b": "ERROR", "c": "PASS"}
    assert named in evidence.result.check("b").reason
    assert "snapshots" not in evidence.result.check("b").reason


def test_bytes_that_change_during_the_run_void_it(judge, deliver):
    folder = deliver({"behave.txt": "pass"})
    for act in ("append", f"append {folder / 'behave.txt'}"):  # the snapshot, then the original
        evidence = judge(folder, {"checks": [acting("a", act)]}, allow_packs=FAULTS)
        assert statuses(evidence) == {"core.integrity": "ERROR", "a": "UNKNOWN"}
        assert "changed" in evidence.result.check("core.integrity").reason


def test_the_baseline_is_the_default_and_says_what_it_left_unread(deliver):
    result = evaluate(deliver(BAD)).result
    assert (result.verdict, result.identity.contract_source) == ("ACCEPT_FOR_USE", "baseline")
    assert "No check read any motion" in result.coverage.unchecked[0]


@pytest.mark.parametrize("body", ["", 'def Cube "Off" (active = false) {\n}'])
def test_the_baseline_alone_does_not_accept_a_scene_with_no_geometry(deliver, body):
    result = evaluate(deliver(scene(body))).result
    assert result.verdict == "INSUFFICIENT_EVIDENCE"
    assert result.check("core.coverage").evidence.code == "geometry_absent"


def test_a_simulation_whose_runs_disagree_has_still_read_the_physics(deliver):
    evidence = evaluate(deliver(ramp.ramp(0.15, static_friction=0.65)), ramp.LANES[0].contract)
    assert evidence.result.check("holds").status == "UNKNOWN"
    assert evidence.result.coverage.unchecked == ()


def test_a_delivery_that_no_gating_check_applies_to_is_not_accepted(judge):
    result = judge(GOOD, {"checks": [{**CLOCK, "when": {"name": "door*"}}]}).result
    assert (result.verdict, result.coverage.skipped) == ("INSUFFICIENT_EVIDENCE", ("clock",))


@pytest.mark.parametrize(
    ("audit", "others", "verdict"),
    [
        ("textures", [], "INSUFFICIENT_EVIDENCE"),
        ("files", [], "ACCEPT_FOR_USE"),
        ("files", [{**CLOCK, "when": {"name": "door*"}}], "INSUFFICIENT_EVIDENCE"),
    ],
)
def test_rules_with_nothing_to_read_accept_only_that_no_file_lacks(judge, audit, others, verdict):
    contract = {"checks": [{"pack": "scene.audit", "check": audit}, *others]}
    assert judge(GOOD, contract).verdict == verdict


def test_a_delivered_contract_counts_only_if_the_owner_says_so(judge, deliver):
    folder = deliver({"scene.usda": BAD, "contract.json": json.dumps(CLOCK_CONTRACT)})
    assert evaluate(folder).result.identity.contract_source == "baseline"
    assert evaluate(folder, PANEL_CONTRACT).verdict == "REJECT"
    for evidence in (
        evaluate(folder, folder / "contract.json"),
        judge(folder, {"use_delivered_contract": True}),
    ):
        assert evidence.verdict == "ACCEPT_FOR_USE"
        assert evidence.result.identity.contract_source == "delivery"


def test_a_third_party_pack_runs_only_when_allowed(judge):
    check = {"pack": "example.budget", "check": "prims", "parameters": {"max_prims": 1}}
    assert judge(GOOD, {"checks": [check]}).verdict == "EVALUATION_ERROR"
    result = judge(GOOD, {"checks": [check]}, allow_packs=["example.budget"]).result
    assert result.check("example.budget.prims").evidence.measure.observed == 2
    assert result.verdict == "REJECT"
    assert result.identity.runtime_dependencies["example.budget"] == "example-packs 1.0"


def test_the_same_bytes_give_the_same_result_in_any_folder(deliver):
    first, second = (evaluate(deliver(BAD, name), PANEL_CONTRACT) for name in ("a", "b"))
    assert first.result.reproducible() == second.result.reproducible()
    assert first.table("motion_samples").equals(second.table("motion_samples"))


def test_the_evidence_is_whole_and_its_contract_asks_the_same(deliver):
    folder = deliver(BAD)
    evidence = evaluate(folder, PANEL_CONTRACT)
    assert evidence.damage() == []
    assert evidence.table("inputs")["role"].to_list() == ["root_layer"]
    assert evidence.table("checks")["status"].to_list() == ["PASS", "PASS", "FAIL"]
    assert statuses(evaluate(folder, evidence.folder / "contract.json")) == statuses(evidence)


def test_evidence_is_never_overwritten_or_put_in_the_delivery(deliver, tmp_path):
    folder = deliver(GOOD)
    for out in (tmp_path, folder / "out"):
        with pytest.raises(UsageError):
            evaluate(folder, out=out)
    assert [path.name for path in folder.iterdir()] == ["scene.usda"]


def test_changes_since_an_earlier_revision(deliver):
    bad = evaluate(deliver(BAD), PANEL_CONTRACT)
    good = evaluate(deliver(GOOD), PANEL_CONTRACT, previous=bad.folder)
    assert good.result.changes.fixed == ("positions",)
    again = evaluate(deliver(BAD), PANEL_CONTRACT, previous=good.folder)
    assert again.result.changes.regressed == ("positions",)


def test_an_unexpected_contract_is_refused(deliver):
    folder = deliver(GOOD)
    sha256 = evaluate(folder, PANEL_CONTRACT).result.identity.contract_sha256
    assert evaluate(folder, PANEL_CONTRACT, expected_contract_sha256=sha256).result.accepted
    wrong = evaluate(folder, PANEL_CONTRACT, expected_contract_sha256="0" * 64)
    assert wrong.verdict == "EVALUATION_ERROR"


def test_a_pinned_contract_in_the_delivery_names_the_files_that_its_hash_leaves_out(deliver):
    text = json.dumps({**CLOCK_CONTRACT, "table": "items.csv"})
    folder = deliver({"scene.usda": GOOD, "contract.json": text, "items.csv": "name\ndelivery\n"})
    sha256 = hashlib.sha256(text.encode()).hexdigest()
    result = evaluate(folder, folder / "contract.json", expected_contract_sha256=sha256).result
    assert any("does not cover items.csv" in sentence for sentence in result.coverage.unchecked)
