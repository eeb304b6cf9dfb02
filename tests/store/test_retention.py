import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from acceptance_pipeline.cohorts.record import snapshots_in_studies
from acceptance_pipeline.cohorts.study_run import run_study
from acceptance_pipeline.lanes import retention
from acceptance_pipeline.lanes.arrivals import receive
from acceptance_pipeline.lanes.attempts import conclude, open_evaluation
from acceptance_pipeline.store.atomic import locked
from acceptance_pipeline.store.manifest import hash_folder
from acceptance_pipeline.store.snapshots import Snapshot
from acceptance_pipeline.store.verification import damage_in_home
from tests.cohorts.cohorts import write_folder_study
from tests.examples import CLOCK_CONTRACT, GOOD
from tests.office import BIN, wait_for

BULK_BYTES = 2_000_000
MANUAL = Path(__file__).parents[2] / "docs" / "operations.md"


def revise(office, number, bulk="x"):
    office.drop("panel/a", {"scene.usda": f"{GOOD}# {number}\n", "bulk.bin": bulk * BULK_BYTES})


def bulk_copies(office):
    files = (path.stat() for path in office.home.store.folder.rglob("*"))
    return len({each.st_ino for each in files if each.st_size == BULK_BYTES})


def snapshot(office, revision):
    (row,) = (row for row in office.history("panel/a") if row.revision == revision)
    return Snapshot(office.home.store, office.home.store.request(row.evaluation).snapshot)


@pytest.fixture
def revised(office):
    """Three revisions, of which the last two hold the same large file."""
    office.contract("panel", CLOCK_CONTRACT)
    for number, bulk in enumerate("oxx"):
        revise(office, number, bulk)
        office.work()
    return office


def test_each_content_is_stored_once_and_still_checked_in_each_revision(revised):
    assert bulk_copies(revised) == 2
    (snapshot(revised, 2).files / "bulk.bin").write_text("y" * BULK_BYTES)
    assert len(list(damage_in_home(revised.home))) == 2
    # The damage does not spread to the next sound delivery.
    revise(revised, 3)
    revised.work()
    assert revised.outbox("panel/a").verdict == "ACCEPT_FOR_USE"


def test_a_revision_that_arrives_during_a_run_does_not_disturb_it(office):
    office.contract("panel", CLOCK_CONTRACT)
    revise(office, 1)
    (ticket,) = office.scan().due
    with open_evaluation(office.home, ticket.subject) as evaluation:
        assert evaluation.admitted
        revise(office, 2)
        office.scan()
        assert conclude(office.home, evaluation, "test").answer.verdict == "ACCEPT_FOR_USE"


def test_prune_only_says_until_it_is_told_and_leaves_the_record(revised):
    store = revised.home.store
    before = hash_folder(revised.folder)
    said = revised.command("prune", "--keep-revisions", "1").stdout
    assert said.startswith("Would free 2.0 MB: 2 snapshots and 4 cached stages.")
    assert hash_folder(revised.folder) == before
    record = hash_folder(store.ledger), hash_folder(store.evaluations)
    assert "Freed 2.0 MB" in revised.command("prune", "--keep-revisions", "1", "--yes").stdout
    assert (hash_folder(store.ledger), hash_folder(store.evaluations)) == record
    assert bulk_copies(revised) == 1
    said = subprocess.check_output([BIN / "acceptance", "verify", revised.folder], text=True)
    assert "2 older revisions were pruned" in said
    assert revised.work() == []


def test_verify_tells_pruned_from_lost(revised):
    retention.prune(revised.home, 2)
    shutil.rmtree(snapshot(revised, 2).folder)
    (fault,) = damage_in_home(revised.home)
    assert "revision 2, is missing. It was lost" in fault
    # Pruned bytes that are delivered again are judged, and from then on must be there.
    revise(revised, 0, "o")
    revised.work()
    assert revised.outbox("panel/a").verdict == "ACCEPT_FOR_USE"
    assert not snapshot(revised, 1).pruned_marker.exists()


def test_prune_spares_revisions_that_wait_for_their_verdict(office):
    office.contract("panel", CLOCK_CONTRACT)
    for number in range(3):
        revise(office, number)
        office.scan()
    assert retention.prune(office.home, 1).snapshots == []
    office.work()
    assert [row.verdict for row in office.history("panel/a")] == ["ACCEPT_FOR_USE"] * 3


def test_a_large_copy_that_no_ledger_came_to_want_is_pruned_in_the_end(office):
    revise(office, 1)
    receive(office.home, "panel", "a")
    shutil.rmtree(office.home.inbox / "panel")
    office.scan()
    assert retention.surplus(office.home, 1).snapshots == []
    for receipt in (office.home.store.state / "received").iterdir():
        os.utime(receipt, (0, 0))
    office.scan()
    retention.prune(office.home, 1)
    assert bulk_copies(office) == 0


def test_prune_spares_what_a_study_s_last_run_took_from_a_folder(office):
    write_folder_study(office)
    run_study(office.home, "panels")
    retention.prune(office.home, 1, lambda: snapshots_in_studies(office.home))
    shutil.rmtree(office.home.store.state)
    assert run_study(office.home, "panels").record.stages_run == 0


def test_prune_waits_for_a_run(revised):
    said = []
    pruning = threading.Thread(target=retention.prune, args=(revised.home, 1, tuple, said.append))
    with locked(revised.home.store.use_lock, shared=True):
        pruning.start()
        wait_for(lambda: said, "prune to begin")
        revised.scan()
        assert (len(said), snapshot(revised, 1).is_pruned) == (1, False)
    pruning.join()
    assert snapshot(revised, 1).is_pruned


KILLED_PRUNE = """
import itertools, os, pathlib, sys
from acceptance_pipeline.lanes import retention
from acceptance_pipeline.store.home import Home

steps = itertools.count(1)
def die_at_the_step(event, _):
    if event in ("os.rename", "os.link") and next(steps) == last_step:
        os.kill(os.getpid(), 9)

last_step = 0
while True:
    last_step += 1
    if (child := os.fork()) == 0:
        sys.addaudithook(die_at_the_step)
        retention.prune(Home.existing(pathlib.Path(sys.argv[1])), 2)
        os._exit(0)
    print(os.waitpid(child, 0)[1], flush=True)
    input()
"""


def test_a_format_1_store_loses_nothing_wherever_its_migration_and_prune_are_killed(
    revised, tmp_path
):
    store, original = revised.home.store.folder, tmp_path / "format-1"
    shutil.copytree(store, original, ignore=shutil.ignore_patterns("contents"))
    (original / "format.json").write_text('{"format_version": 1}')

    def restore():
        shutil.rmtree(store)
        shutil.copytree(original, store)

    restore()
    assert bulk_copies(revised) == 3
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    kills = 0
    with subprocess.Popen([sys.executable, "-c", KILLED_PRUNE, revised.folder], **pipes) as killer:
        while int(killer.stdout.readline()) == 9:
            kills += 1
            assert list(damage_in_home(revised.home)) == []
            revised.scan()
            retention.prune(revised.home, 2)
            assert (bulk_copies(revised), revised.home.store.format_version()) == (1, 2)
            restore()
            killer.stdin.write("\n")
        killer.kill()
    assert kills > 8
    assert bulk_copies(revised) == 1


def test_the_manual_s_backup_and_restore_work_as_typed(revised, tmp_path):
    text = MANUAL.read_text().partition("## Backup and restore")[2].partition("\n## ")[0]
    backup, restore = (block.partition("```")[0] for block in text.split("```sh\n")[1:])
    history = revised.history("panel/a")
    home = revised.folder.rename(tmp_path / "acceptance-home")
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    shell = {"cwd": tmp_path, "env": {**os.environ, "PATH": path}, "check": True}
    subprocess.run(["bash", "-ec", backup], **shell)
    shutil.rmtree(home)
    subprocess.run(["bash", "-ec", restore], **shell)
    revised.folder = home
    assert revised.work() == []
    assert revised.history("panel/a") == history
    assert revised.outbox("panel/a").verdict == "ACCEPT_FOR_USE"
    revise(revised, 3)
    revised.work()
    assert bulk_copies(revised) == 2
