import time

from acceptance_pipeline.store.verification import damage_in_home
from tests.examples import BAD, FAULTS, acting
from tests.office import wait_for
from tests.orchestration.services import Up, running, waiting_at


def from_the_front_page_to_dagster_and_on_to_the_report(tab, up):
    page = tab.open(f"http://127.0.0.1:{up.report_port}/")
    page.set_default_timeout(120_000)
    page.goto(page.locator(f"a[href^='{up.url}/assets/verdicts']").first.get_attribute("href"))
    with page.context.expect_page() as opened:
        page.locator("a[href$='/report.html']").first.click()
    opened.value.get_by_text("300 mm off").first.wait_for()
    tab.assert_clean()


def test_a_slow_delivery_is_evaluated_once_and_ctrl_c_leaves_nothing(office, tab):
    office.configure(settle_s=5)
    office.contract("panel")
    with running(Up(office)) as up:
        up.wait_until_ready()
        folder = office.drop("panel/slow", {"scene.usda": BAD})
        for number in range(12):  # for longer than two ticks of the sensor
            time.sleep(1)
            (folder / f"notes-{number}.txt").write_text("more")
        wait_for(lambda: office.has_verdict("panel/slow") and up.is_idle(), "the verdict")
        (row,) = office.history("panel/slow")
        assert row.verdict == "REJECT"
        assert len(office.outbox("panel/slow").result.identity.input_files) == 13
        assert up.verdict_partitions() == [row.evaluation]
        ((status, tags),) = up.runs()
        assert (status, tags["acceptance/verdict"]) == ("SUCCESS", "REJECT")
        from_the_front_page_to_dagster_and_on_to_the_report(tab, up)
        assert up.listening_addresses() == {"127.0.0.1"}
        assert office.command("up").returncode == 4
        assert up.interrupt() == 0
        wait_for(lambda: not up.family(), "every process to end", timeout_s=5)


def test_kill_9_of_a_run_the_daemon_and_everything_ends_in_one_verdict(office, tmp_path):
    gate = tmp_path / "gate"
    office.configure(allow_packs=FAULTS, max_launches=4, parallel_runs=1)
    office.contract("lane", {"checks": [acting("it", f"wait {gate}")]})
    office.drop("lane/a", {"notes.txt": ""})

    def next_worker(*earlier):
        return wait_for(lambda: set(waiting_at(gate)) - set(earlier), "a run to begin").pop()

    with running(Up(office)) as up:
        first = next_worker()
        up.family()
        first.parent().kill()
        second = next_worker(first)
        up.member("dagster._daemon").kill()
        next_worker(first, second)
    assert office.is_pending("lane/a")
    gate.touch()
    with running(Up(office)) as up:
        up.wait_until_ready()
        wait_for(lambda: office.has_verdict("lane/a") and up.is_idle(), "the verdict")
        (row,) = office.history("lane/a")
        assert row.verdict == "ACCEPT_FOR_USE"
        assert up.verdict_partitions() == [row.evaluation]
        # Nor does anything outlive a `kill -9` of the command alone.
        up.family()
        up.process.kill()
        wait_for(lambda: not up.family(), "every process to end")
    assert list(damage_in_home(office.home)) == []
