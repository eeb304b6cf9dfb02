import json
import os
import shutil

import pytest

from acceptance_pipeline.lanes.arrivals import receive
from acceptance_pipeline.lanes.scan import ScanBudget
from acceptance_pipeline.store.manifest import hash_folder
from acceptance_pipeline.store.request import Request
from acceptance_pipeline.store.verification import damage_in_home
from tests.examples import BAD, CLOCK, CLOCK_CONTRACT, GOOD
from tests.office import wait_for


@pytest.fixture(autouse=True)
def panel_lane(office):
    office.contract("panel")


def verdicts(office, name="panel/a"):
    return [(row.revision, row.verdict) for row in office.history(name)]


def test_an_unchanged_delivery_is_evaluated_once_and_never_touched(office):
    folder = office.drop("panel/a", GOOD)
    before = hash_folder(office.home.inbox)
    assert office.work() == ["a"]
    assert office.work() == []
    os.utime(folder / "scene.usda")
    assert office.work() == []
    shutil.rmtree(office.home.store.state)
    assert office.work() == []
    assert verdicts(office) == [(1, "ACCEPT_FOR_USE")]
    assert office.outbox("panel/a").verdict == "ACCEPT_FOR_USE"
    assert hash_folder(office.home.inbox) == before


def test_a_settled_delivery_is_not_read_again(office, monkeypatch):
    office.drop("panel/a", GOOD)
    office.work()
    monkeypatch.delattr("acceptance_pipeline.lanes.scan.snapshot_delivery")
    with monkeypatch.context() as nor_is_its_contract:
        nor_is_its_contract.delattr("acceptance_pipeline.lanes.scan.Evaluator")
        assert office.work() == []
    office.contract("panel", CLOCK_CONTRACT)
    assert office.work() == ["a"]


def test_the_outbox_follows_the_newest_bytes_there_and_back(office):
    for text, verdict in [(GOOD, "ACCEPT_FOR_USE"), (BAD, "REJECT"), (GOOD, "ACCEPT_FOR_USE")]:
        office.drop("panel/a", text)
        office.scan()
        assert office.is_pending("panel/a")
        office.work()
        assert office.outbox("panel/a").verdict == verdict
    first, _, third = office.history("panel/a")
    assert (third.revision, third.evaluation, third.attempt) == (3, first.evaluation, 2)
    assert office.outbox("panel/a").result.changes.fixed == ("positions",)
    assert list(damage_in_home(office.home)) == []


def test_revisions_that_overtake_their_verdicts_are_judged_in_order(office):
    for text in (GOOD, BAD, GOOD, BAD):
        office.drop("panel/a", text)
        assert len(office.scan().due) == 1
    office.work()
    assert [verdict for _, verdict in verdicts(office)] == ["ACCEPT_FOR_USE", "REJECT"] * 2
    assert office.outbox("panel/a").result.runtime.origin.revision == 4


def test_a_delivery_is_taken_only_once_it_has_settled(office):
    office.drop("panel/a", GOOD)
    office.work()
    office.configure(settle_s=3600)
    folder = office.drop("panel/a", BAD)
    os.utime(folder / "scene.usda", (0, 0))  # as `cp -p` would
    scan = office.scan()
    assert scan.due == []
    assert "panel/a" in scan.settling
    assert office.is_pending("panel/a")
    office.configure(settle_s=0.05)
    assert wait_for(office.work, "it to settle") == ["a"]


@pytest.mark.parametrize(
    "name", ["maps/wood.png.part", "x.TMP", "a.crdownload", "a.partial", "a.filepart"]
)
def test_an_unfinished_transfer_waits(office, name):
    folder = office.drop("panel/a", {"scene.usda": GOOD, name: ""})
    assert office.scan().problems == [f"panel/a waits, since it holds {name}."]
    (folder / name).unlink()
    assert office.work() == ["a"]


def test_hidden_entries_are_ignored_and_strays_reported(office):
    office.drop("panel/.a", GOOD)
    office.drop(".trash/a", GOOD)
    (office.home.inbox / "stray.usda").write_text(GOOD)
    scan = office.scan()
    assert (scan.due, scan.settling) == ([], [])
    assert "stray.usda is no lane" in office.notices("waits")


def test_bad_deliveries_get_verdicts_and_stall_no_other(office, tmp_path):
    lane = office.drop("panel/good", GOOD).parent
    office.drop("panel/twice", GOOD)
    (lane / "twice.usda").write_text(GOOD)
    (lane / "cut.zip").write_text("PK")
    (lane / "link").symlink_to(tmp_path)
    (lane / os.fsdecode(b"T\xfcr.usda")).write_text(GOOD)
    assert len(office.work()) == 5
    assert office.outbox("panel/good").verdict == "ACCEPT_FOR_USE"
    assert "twice and twice.usda" in office.outbox("panel/twice").result.summary()
    for name in ("twice", "cut", "link"):
        assert office.outbox(f"panel/{name}").verdict == "EVALUATION_ERROR"


def test_a_changed_contract_evaluates_the_newest_revisions_again(office):
    office.drop("panel/a", BAD)
    office.drop("panel/gone", BAD)
    office.work()
    shutil.rmtree(office.home.inbox / "panel/gone")
    with (office.home.contracts / "panel.yaml").open("a") as file:
        file.write("# only a comment\n")
    assert office.work() == []
    office.contract("panel", CLOCK_CONTRACT)
    assert office.work() == ["a", "gone"]
    assert verdicts(office) == [(1, "REJECT"), (1, "ACCEPT_FOR_USE")]


def test_a_changed_file_beside_the_contract_evaluates_again(office):
    parameters = {"path": "/World/Panel", "waypoints_file": "path.csv", "tolerance_m": 0.001}
    follows = {"pack": "motion.path", "check": "follows", "parameters": parameters}
    office.contract("panel", {"checks": [follows]})
    office.drop("panel/a", GOOD)
    for x in (1, 2):
        table = f"elapsed_s,x_m,y_m,z_m\n0,0,0,0\n2,{x},0,0\n"
        (office.home.contracts / "path.csv").write_text(table)
        office.work()
    assert verdicts(office) == [(1, "ACCEPT_FOR_USE"), (1, "REJECT")]


def test_editing_one_row_evaluates_only_that_delivery(office):
    clock = {**CLOCK, "parameters": {"duration_s": {"column": "seconds"}, "tolerance_s": 0}}
    office.contract("panel", {"table": "items.csv", "checks": [clock]})
    (office.home.contracts / "items.csv").write_text("name,seconds\na,2\nb,2\nc,2\n")
    office.drop("panel/a", GOOD)
    office.drop("panel/b", GOOD)
    office.work()
    (office.home.contracts / "items.csv").write_text("name,seconds\nc,2\na,2\nb,3\n")
    assert office.work() == ["b"]
    rows = json.loads(office.command("history", "panel", "--json").stdout)
    assert (rows[-1]["name"], rows[-1]["verdict"]) == ("c", "NOT_DELIVERED")


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda path: path.unlink(), "has vanished"),
        (lambda path: shutil.copy(path, path.with_suffix(".json")), "panel.json, panel.yaml"),
        (lambda path: path.rename(f"{path}.txt"), "must end in"),
    ],
)
def test_a_lane_waits_rather_than_fall_back_to_the_baseline(office, spoil, named):
    office.drop("panel/a", GOOD)
    office.work()
    spoil(office.home.contracts / "panel.yaml")
    office.drop("panel/a", BAD)
    assert office.work() == []
    assert named in office.notices("waits")
    assert office.is_pending("panel/a")
    for path in office.home.contracts.iterdir():
        path.unlink()
    office.contract("Panel")
    assert office.work() == ["a"]
    assert office.outbox("panel/a").verdict == "REJECT"


def test_a_lane_that_never_had_a_contract_uses_the_baseline(office):
    office.drop("other/a", BAD)
    office.work()
    assert office.outbox("other/a").result.identity.contract_source == "baseline"


def test_a_large_delivery_is_left_to_a_receive_run(office):
    office.drop("panel/a", GOOD)
    (ticket,) = office.scan(budget=ScanBudget(copy_bytes=10)).due
    assert ticket.kind == "receive"
    receive(office.home, "panel", "a")
    (ticket,) = office.scan(budget=ScanBudget(copy_bytes=10)).due
    assert ticket.kind == "evaluate"


@pytest.mark.parametrize("lane", ["pnael", "panels", "pannel", "Pan-el"])
def test_a_near_miss_of_a_contract_s_name_waits(office, lane):
    office.drop(f"{lane}/a", BAD)
    assert office.work() == []
    assert "Move its deliveries to inbox/panel/" in office.notices("waits")
    (office.home.inbox / lane).rename(office.home.inbox / "panel")
    office.work()
    assert office.outbox("panel/a").verdict == "REJECT"
    assert office.home.notices.read() == []


def test_a_folder_dropped_straight_into_the_inbox_says_that_no_contract_applied(office):
    office.drop("lamp", GOOD)
    office.work()
    assert "No contract applies to the lane lamp" in office.notices("no_contract")
    assert office.history("lamp/scene")[0].reason.startswith("No contract applied")


def test_with_require_contract_a_lane_without_one_waits(office):
    office.configure(require_contract=True)
    office.drop("other/a", BAD)
    assert office.work() == []
    assert "require_contract" in office.notices("waits")
    assert office.is_pending("other/a")


def test_paperwork_is_listed_as_ignored_and_costs_no_verdict(office):
    lane = office.drop("panel/lamp", GOOD).parent
    office.work()
    names = ["README.txt", "notes.pdf", "~$notes.docx", "lamp.pdf", "lamp.blend", "lamp.PNG"]
    for name in names:
        (lane / name).write_text("words")
    assert office.work() == []
    assert office.outbox("panel/lamp").verdict == "ACCEPT_FOR_USE"
    assert all(f"panel/{name}" in office.notices("ignored") for name in names)
    # A model in a format that is not taken is told so.
    (lane / "chair.fbx").write_text("words")
    assert office.work() == ["chair"]


def test_a_name_keeps_its_ledger_however_its_accents_are_encoded(office):
    composed, decomposed = "panel/t\u00fcr", "panel/tu\u0308r"
    folder = office.drop(decomposed, GOOD)
    office.work()
    shutil.rmtree(folder)
    office.drop(composed, BAD)
    office.work()
    assert verdicts(office, decomposed) == [(1, "ACCEPT_FOR_USE"), (2, "REJECT")]


def test_keys_tell_names_apart_in_any_script_and_at_any_length(office):
    long = "hero-character-with-a-very-long-name-from-the-art-department-"
    names = ["椅子", "机", long + "left", long + "right", "𠮷" * 60]
    for name in names:
        office.drop(f"panel/{name}", GOOD)
    keys = {ticket.name: ticket.subject for ticket in office.scan().due}
    assert len({key[:-12] for key in keys.values()}) == len(names)
    assert keys["椅子"].startswith("panel-椅子-")
    assert all(office.home.store.request(key).name == name for name, key in keys.items())


def test_a_key_from_before_labels_stays_with_its_verdict(office, monkeypatch):
    office.drop("panel/椅子", GOOD)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(Request, "labelled", lambda request: request)
        office.work()
    shutil.rmtree(office.home.store.state)
    assert office.work() == []
    (row,) = office.history("panel/椅子")
    assert row.evaluation[:-12] == "panel-"


def test_a_ticket_that_is_answered_while_other_bytes_arrive_is_no_longer_due(office):
    folder = office.drop("panel/a", GOOD)
    (ticket,) = office.scan().due
    (folder / "wood.png.part").touch()
    office.answer(ticket)
    assert office.scan().due == []
    assert office.is_pending("panel/a")


def test_history_writes_nothing_and_invents_no_lane(office):
    (office.home.contracts / "film-timeline.json").write_text('{"fps": 24, "cues": []}')
    office.drop("panel/a", GOOD)
    office.home.studies.rmdir()
    before = sorted(office.folder.rglob("*"))
    assert office.command("history").returncode == 0
    assert "no lane film-timeline" in office.command("history", "film-timeline").stderr
    assert sorted(office.folder.rglob("*")) == before
