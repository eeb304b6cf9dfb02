"""Ways in which an acceptance could stay in the outbox after it has ceased to hold."""

import shutil

import pytest

from acceptance_pipeline import UsageError
from acceptance_pipeline.lanes import contracts
from acceptance_pipeline.lanes.decisions import request_again, waive
from acceptance_pipeline.lanes.lookup import find_revision, history_rows
from acceptance_pipeline.lanes.queue import WorkQueue
from acceptance_pipeline.lanes.summary import summary_of
from acceptance_pipeline.store.verification import damage_in_home
from tests.examples import BAD, CLOCK_CONTRACT, GOOD


@pytest.fixture
def accepted(office):
    office.contract("panel")
    office.drop("panel/a", GOOD)
    office.work()
    assert office.outbox("panel/a").result.accepted
    return office


@pytest.mark.parametrize(
    "need_a_contract",
    [
        lambda office: office.configure(require_contract=True),
        lambda office: office.contract("slides"),
        lambda office: (office.home.contracts / "slide.yaml.txt").touch(),
    ],
    ids=["the setting", "a near miss", "a wrong ending"],
)
def test_what_the_default_rules_accepted_is_withdrawn_once_the_lane_needs_a_contract(
    office, need_a_contract
):
    office.drop("slide/a", BAD)
    office.work()
    assert office.outbox("slide/a").result.accepted
    need_a_contract(office)
    for _ in range(2):
        assert office.work() == []
        assert office.is_pending("slide/a")
    assert summary_of(WorkQueue(office.home)).by_lane == {"slide": {"PENDING": 1}}
    office.configure()
    for path in office.home.contracts.iterdir():
        path.unlink()
    assert office.work() == []
    assert office.outbox("slide/a").result.accepted


def test_a_contract_s_verdicts_stand_when_it_is_put_away(accepted):
    (accepted.home.contracts / "panel.yaml").unlink()
    accepted.work()
    assert accepted.outbox("panel/a").result.accepted


def test_a_loop_of_links_among_the_contracts_holds_up_nothing(accepted):
    (accepted.home.contracts / "loop.csv").symlink_to("loop.csv")
    accepted.drop("panel/a", BAD)
    accepted.work()
    assert accepted.outbox("panel/a").verdict == "REJECT"


def test_a_verdict_is_withdrawn_even_while_the_contracts_cannot_be_read(accepted, monkeypatch):
    def refuse(_):
        raise PermissionError("Permission denied")

    monkeypatch.setattr(contracts, "visible_names", refuse)  # Permissions do not stop root.
    accepted.drop("panel/a", BAD)
    assert accepted.scan().problems == ["The lane panel waits: Permission denied"]
    assert accepted.is_pending("panel/a")


def test_a_contract_that_is_being_saved_as_it_is_read_judges_nothing(accepted):
    def save_the_first_half(_):
        accepted.contract("panel", CLOCK_CONTRACT)

    accepted.drop("panel/a", BAD)
    scan = accepted.scan(progress=save_the_first_half)  # which is called as the copy begins
    assert (scan.due, scan.settling) == ([], ["the contract of panel"])
    accepted.contract("panel")
    accepted.work()
    assert [row.verdict for row in accepted.history("panel/a")] == ["ACCEPT_FOR_USE", "REJECT"]


def test_a_file_that_was_just_removed_from_the_contracts_must_settle_too(office):
    timeline = office.home.contracts / "timeline.json"
    timeline.touch()
    office.configure(settle_s=3600)
    timeline.unlink()
    (office.home.inbox / "film").mkdir()
    assert office.scan().settling == ["the contract of film"]


def test_a_folder_that_is_moved_back_after_a_killed_look_is_taken_again(office, monkeypatch):
    office.contract("panel")
    folder = office.drop("panel/a", BAD)
    office.work()
    aside = folder.rename(folder.with_name(".aside"))
    office.drop("panel/a", GOOD)
    with monkeypatch.context() as killed:
        killed.setattr(WorkQueue, "keep_lane", lambda *_: None)
        office.scan()
    shutil.rmtree(folder)
    aside.rename(folder)
    office.work()
    assert office.outbox("panel/a").verdict == "REJECT"


def test_an_outbox_that_outlived_its_store_is_withdrawn(accepted):
    shutil.rmtree(accepted.home.store.folder)
    accepted.drop("panel/a", {"scene.usda": BAD, "wood.png.part": ""})
    accepted.scan()
    assert accepted.is_pending("panel/a")


def test_history_has_no_current_verdict_while_other_bytes_arrive(accepted):
    (accepted.home.inbox / "panel/a/wood.png.part").touch()
    accepted.scan()
    rows = history_rows(accepted.home, "panel")
    assert [(row.verdict, row.current) for row in rows] == [
        ("ACCEPT_FOR_USE", False),
        ("PENDING", True),
    ]


def test_verify_finds_an_earlier_verdict_in_the_outbox_and_again_replaces_it(accepted, tmp_path):
    outbox = accepted.outbox("panel/a").folder
    shutil.copytree(outbox, tmp_path / "earlier")
    accepted.drop("panel/a", BAD)
    accepted.work()
    shutil.rmtree(outbox)
    shutil.copytree(tmp_path / "earlier", outbox)
    (fault,) = damage_in_home(accepted.home)
    assert fault == "outbox/panel/a holds a verdict that is not the current one."
    request_again(accepted.home)
    assert accepted.outbox("panel/a").verdict == "REJECT"
    shutil.copy(tmp_path / "earlier/result.json", outbox)
    assert list(damage_in_home(accepted.home)) == ["outbox/panel/a: result.json was altered"]
    request_again(accepted.home)
    assert (accepted.work(), list(damage_in_home(accepted.home))) == ([], [])


def test_a_waiver_for_the_revision_that_was_seen_never_lands_on_a_later_one(office):
    office.contract("panel")
    for text in (BAD, BAD + "\n"):
        office.drop("panel/a", text)
        office.work()
    words = ("--check", "positions", "--by", "Ada", "--reason", "Close enough.")
    refused = office.command("waive", "panel/a@1", *words)
    assert (refused.returncode, "is 2, not 1" in refused.stderr) == (4, True)
    assert waive(office.home, office.ledger("panel/a"), "positions", "Ada", "Fine.", 2) == 2


def test_a_name_that_ends_like_a_revision_is_still_found(office):
    for name in ("logo", "logo@2"):
        office.drop(f"icons/{name}", GOOD)
    office.scan()
    for typed, meant in [("logo@1", ("logo", 1)), ("logo@2", ("logo@2", None))]:
        ledger, revision = find_revision(office.home, f"icons/{typed}")
        assert (ledger.name, revision) == meant
    with pytest.raises(UsageError, match="Nothing was delivered"):
        find_revision(office.home, "icons/lamp@1")
