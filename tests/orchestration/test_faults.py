import os
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

from acceptance_pipeline.assets.instance import open_instance
from acceptance_pipeline.store.verification import damage_in_home
from tests.examples import BAD, CLOCK_CONTRACT, FAULTS, GOOD, acting, with_packs
from tests.office import BIN, wait_for
from tests.orchestration.services import Service, running, waiting_at


def test_runs_that_keep_dying_end_as_an_evaluation_error(office, tmp_path):
    gate = tmp_path / "gate"
    office.configure(allow_packs=FAULTS, max_launches=2)
    office.contract("lane", {"checks": [acting("it", f"wait {gate}")]})
    office.drop("lane/a", {"notes.txt": ""})
    for _ in range(2):
        with running(
            Service([BIN / "acceptance", "run", "--home", office.folder], tmp_path / "log")
        ):
            wait_for(lambda: waiting_at(gate), "the run to begin")
        for path in (office.home.store.state / "runs").iterdir():
            os.utime(path, (0, 0))  # spares the wait for a run that may just be ending
    assert office.command("run", env=with_packs()).returncode == 0
    (row,) = office.history("lane/a")
    assert row.verdict == "EVALUATION_ERROR"
    assert "max_launches" in row.reason
    with open_instance(office.home) as instance:
        assert [run.is_failure for run in instance.get_runs()] == [True, True]
    gate.touch()
    office.command("run", "--again", env=with_packs())
    assert office.outbox("lane/a").verdict == "ACCEPT_FOR_USE"
    assert list(damage_in_home(office.home)) == []


def test_two_runs_at_once_give_each_delivery_one_verdict(office):
    office.contract("panel")
    for number in range(6):
        office.drop(f"panel/{number}", GOOD)
    with ThreadPoolExecutor(2) as threads:
        done = list(threads.map(office.command, ["run", "run"]))
    assert [each.returncode for each in done] == [0, 0]
    assert [len(office.history(f"panel/{number}")) for number in range(6)] == [1] * 6
    assert list(damage_in_home(office.home)) == []


def test_a_delivery_is_picked_up_once_a_full_store_has_room(office):
    office.contract("panel")
    office.drop("panel/large", GOOD)
    office.work()
    office.drop("panel/large", {"scene.usda": BAD, "bulk.bin": "x" * 6_000_000})
    office.drop("panel/small", GOOD)

    def no_room_for_large_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))

    full = office.command("run", preexec_fn=no_room_for_large_files)
    assert full.returncode == 4
    assert "panel/large waits" in full.stderr
    assert office.is_pending("panel/large")
    assert office.has_verdict("panel/small")
    office.work()
    assert office.outbox("panel/large").verdict == "REJECT"
    assert list(damage_in_home(office.home)) == []


def test_a_store_that_cannot_be_written_costs_no_launches(office):
    office.configure(max_launches=1)
    office.contract("panel")
    office.drop("panel/a", GOOD)
    office.scan()
    # Permissions do not stop root, but a file in the place of a folder stops anyone.
    drafts = office.home.store.drafts
    drafts.rmdir()
    drafts.touch()
    blocked = office.command("run")
    assert blocked.returncode == 4
    assert "cannot be written" in blocked.stderr
    drafts.unlink()
    assert office.command("run").returncode == 0
    assert [row.verdict for row in office.history("panel/a")] == ["ACCEPT_FOR_USE"]


def test_a_delivery_that_changes_or_goes_during_its_snapshot_is_taken_again(office):
    office.contract("panel", CLOCK_CONTRACT)
    drafts = office.home.store.drafts
    for disturb in (lambda path: path.write_text("new"), lambda path: path.unlink()):
        folder = office.drop("panel/a", {"scene.usda": GOOD, "z.txt": "old"})
        with (folder / "bulk.bin").open("wb") as file:
            file.truncate(400_000_000)

        def once_the_copy_begins(folder=folder, disturb=disturb):
            while not list(drafts.glob("*/files/bulk.bin")):
                pass
            disturb(folder / "z.txt")

        thread = threading.Thread(target=once_the_copy_begins, daemon=True)
        thread.start()
        assert office.scan().settling == ["panel/a"]
        thread.join()
        assert not office.home.store.snapshots.exists()
    (folder / "bulk.bin").unlink()
    office.work()
    assert [row.verdict for row in office.history("panel/a")] == ["ACCEPT_FOR_USE"]
    assert list(damage_in_home(office.home)) == []
