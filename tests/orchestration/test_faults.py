import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

from acceptance_pipeline.assets.instance import open_instance
from acceptance_pipeline.cli.run_once import run_once
from acceptance_pipeline.intake import listing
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
    assert run_once(office.home, lambda _: None) == []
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
    assert run_once(office.home, lambda _: None) == []
    assert [row.verdict for row in office.history("panel/a")] == ["ACCEPT_FOR_USE"]


def test_a_delivery_that_changes_or_goes_during_its_snapshot_is_taken_again(office, monkeypatch):
    office.contract("panel", CLOCK_CONTRACT)
    write_hashed = listing.write_hashed
    for disturb in (lambda path: path.write_text("new"), lambda path: path.unlink()):
        folder = office.drop("panel/a", {"scene.usda": GOOD, "z.txt": "old"})

        def between_two_files(chunks, target, folder=folder, disturb=disturb):
            if target.name == "scene.usda":
                disturb(folder / "z.txt")
            return write_hashed(chunks, target)

        with monkeypatch.context() as hook:
            hook.setattr(listing, "write_hashed", between_two_files)
            assert office.scan().settling == ["panel/a"]
        assert not office.home.store.snapshots.exists()
    office.work()
    assert [row.verdict for row in office.history("panel/a")] == ["ACCEPT_FOR_USE"]
    assert list(damage_in_home(office.home)) == []


def gated_batch(office, gate, **settings):
    """Four deliveries whose one check passes once the gate exists."""
    office.configure(allow_packs=FAULTS, batch_workers=2, **settings)
    office.contract("lane", {"checks": [acting("it", f"wait {gate}")]})
    names = [f"lane/{number}" for number in range(4)]
    for name in names:
        office.drop(name, {"name.txt": name})
    return names


def test_ctrl_c_and_sigterm_stop_a_batch_and_the_rest_wait(office, tmp_path):
    gate = tmp_path / "gate"
    names = gated_batch(office, gate, max_launches=1)
    command = [BIN / "acceptance", "run", "--home", office.folder]
    # A terminal signals the whole group of processes, and `kill` only the one.
    for send, number in [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]:
        with running(Service(command, tmp_path / "log", start_new_session=True)) as run:
            wait_for(lambda: len(waiting_at(gate)) == 2, "the batch to begin")
            run.family()
            send(run.process.pid, number)
            assert run.process.wait(180) == 130
            wait_for(lambda run=run: not run.family(), "every process to end")
        assert all(map(office.is_pending, names))
    assert "Traceback" not in run.log.read_text()
    gate.touch()
    assert run_once(office.home, lambda _: None) == []
    assert {office.outbox(name).verdict for name in names} == {"ACCEPT_FOR_USE"}
    with open_instance(office.home) as instance:
        statuses = [each.status.value for each in instance.get_runs()]
    assert statuses == ["SUCCESS", "CANCELED", "CANCELED"]


def test_a_worker_that_is_killed_in_a_batch_is_replaced(office, tmp_path):
    gate = tmp_path / "gate"
    names = gated_batch(office, gate)

    def kill_one():
        try:
            wait_for(lambda: waiting_at(gate), "the batch to begin")[0].kill()
        finally:
            gate.touch()

    with ThreadPoolExecutor() as threads:
        killing = threads.submit(kill_one)
        assert run_once(office.home, lambda _: None) == []
    killing.result()
    assert [row.verdict for name in names for row in office.history(name)] == ["ACCEPT_FOR_USE"] * 4
