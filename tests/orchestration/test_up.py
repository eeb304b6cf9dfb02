import json
import os
from dataclasses import replace

import pytest

from acceptance_pipeline.assets.instance import open_instance
from acceptance_pipeline.cli import dagster_services
from acceptance_pipeline.contract.errors import ToolError
from acceptance_pipeline.store.atomic import locked
from acceptance_pipeline.store.verification import damage_in_home
from tests.cohorts.cohorts import write_study
from tests.examples import BAD, FAULTS, GOOD, acting
from tests.office import free_port, wait_for
from tests.orchestration.services import Up, fetch, running, waiting_at
from tests.webhook import SECRET, Webhook

LOCATION = (
    'repositoryName: "__repository__", repositoryLocationName: "acceptance_pipeline.definitions"'
)


def from_the_front_page_to_dagster_and_on_to_the_report(tab, up):
    page = tab.open(f"http://127.0.0.1:{up.report_port}/")
    page.context.set_default_timeout(120_000)
    page.goto(page.locator(f"a[href^='{up.url}/assets/verdicts']").first.get_attribute("href"))
    with page.context.expect_page() as opened:
        page.locator("a[href$='/report.html']").first.click()
    opened.value.get_by_text("300 mm off").first.wait_for()
    tab.assert_clean()


def test_a_slow_delivery_is_evaluated_once_and_ctrl_c_leaves_nothing(office, tab):
    office.configure(settle_s=3600)
    office.contract("panel")
    with running(Up(office)) as up:
        up.wait_until_ready()
        folder = office.drop("panel/slow", {"scene.usda": BAD})
        for number in range(2):
            office.wait_for_a_tick()
            (folder / f"notes-{number}.txt").write_text("more")
        office.configure(settle_s=0)
        wait_for(lambda: office.has_verdict("panel/slow") and up.is_idle(), "the verdict")
        (row,) = office.history("panel/slow")
        assert row.verdict == "REJECT"
        assert len(office.outbox("panel/slow").result.identity.input_files) == 3
        assert up.verdict_partitions() == [row.evaluation]
        ((status, tags),) = up.runs()
        assert (status, tags["acceptance/verdict"]) == ("SUCCESS", "REJECT")
        from_the_front_page_to_dagster_and_on_to_the_report(tab, up)
        assert up.listening_addresses() == {"127.0.0.1"}
        assert office.command("up").returncode == 4
        assert up.interrupt() == 0
        wait_for(lambda: not up.family(), "every process to end", timeout_s=5)


def test_kill_9_of_a_run_of_each_service_and_of_everything_ends_in_one_verdict(office, tmp_path):
    gate = tmp_path / "gate"
    office.configure(allow_packs=FAULTS, max_launches=3, parallel_runs=1)
    office.contract("lane", {"checks": [acting("it", f"wait {gate}")]})
    office.drop("lane/a", {"notes.txt": ""})

    def next_worker(*earlier):
        return wait_for(lambda: set(waiting_at(gate)) - set(earlier), "a run to begin").pop()

    with running(Up(office)) as up:
        first = next_worker()
        up.family()
        first.parent().kill()
        second = next_worker(first)
        for service in ("dagster._daemon", "dagster_webserver", "api grpc"):
            up.member(service).kill()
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


def test_a_code_server_that_dies_or_hangs_leaves_no_stale_verdict(office, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    office.contract("panel")
    office.drop("panel/a", GOOD)
    office.work()

    def front_page():
        return fetch(f"http://127.0.0.1:{up.report_port}/").decode()

    def overwrite(text):
        office.drop("panel/a", text)
        wait_for(lambda: office.is_pending("panel/a"), "the verdict to be withdrawn")

    def next_verdict():
        wait_for(lambda: office.has_verdict("panel/a") and up.is_idle(), "the new verdict")
        return office.outbox("panel/a").verdict

    with Webhook() as webhook, running(Up(office)) as up:
        office.configure(notify=webhook.url)
        up.wait_until_ready()
        office.wait_for_a_tick()
        up.member("api grpc").kill()
        overwrite(BAD)
        assert next_verdict() == "REJECT"
        assert "code server stopped, and was started again" in front_page()
        office.wait_for_a_tick()
        up.member("api grpc").suspend()
        overwrite(GOOD)
        office.configure(notify=webhook.url, stall_s=10)
        wait_for(lambda: "sensor stopped ticking" in front_page(), "word of the stall")
        office.configure(notify=webhook.url)
        assert next_verdict() == "ACCEPT_FOR_USE"
        wait_for(lambda: len(webhook.taken) == 3, "the messages")
        assert webhook.titles() == ["REJECT: panel/a", "STALLED: home", "ACCEPT_FOR_USE: panel/a"]
        assert office.notices("stalled") == ""
        assert SECRET not in up.log.read_text() + (office.home.dagster / "up.log").read_text()


def test_up_exits_with_an_error_if_restarting_does_not_help(office, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\nif any(word.startswith('dagster') for word in sys.orig_argv): os._exit(1)"
    )
    with Webhook() as webhook:
        office.configure(notify=webhook.url)
        with running(Up(office, env={**os.environ, "PYTHONPATH": str(tmp_path)})) as up:
            assert up.process.wait(180) == 4
        assert "keeps stopping" in up.log.read_text()
        assert webhook.titles() == ["STALLED: home"]


def test_services_that_live_and_never_tick_are_restarted_three_times_and_no_more(
    office, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text("import signal\nsignal.pause()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(dagster_services, "_START_UP_S", 0)
    home = replace(office.home, settings=office.home.settings.model_copy(update={"stall_s": 0}))
    with open_instance(home) as instance:
        services = dagster_services.DagsterServices(home, instance, free_port(), tmp_path)
        services.start()
        try:
            for _ in range(3):
                services.keep_up()
                assert "stopped ticking" in office.notices("stalled")
            with pytest.raises(ToolError, match="has not helped"):
                services.keep_up()
        finally:
            services.stop()


def test_terminating_runs_previewing_ticks_and_reading_studies_in_dagster(office, tmp_path):
    gate = tmp_path / "gate"
    office.configure(allow_packs=FAULTS, retry_after_s=0)
    office.contract("lane", {"checks": [acting("it", f"wait {gate}")]})
    office.drop("lane/a", {"notes.txt": ""})
    write_study(office, "garbled", files={"study.yaml": "members: ["})

    workers = set()

    def wait_for_another_run():
        workers.update(wait_for(lambda: set(waiting_at(gate)) - workers, "a run to begin"))

    def tick_logs():
        found = up.query(
            f"""{{sensorOrError(sensorSelector: {{{LOCATION}, sensorName: "studies"}}) {{
                ... on Sensor {{sensorState {{ticks {{logEvents {{events {{message}}}}}}}}}}}}}}"""
        )
        return json.dumps(found)

    def schedules():
        found = up.query(
            f"""{{schedulesOrError(repositorySelector: {{{LOCATION}}}) {{
                ... on Schedules {{results {{name cronSchedule}}}}}}}}"""
        )
        return found["schedulesOrError"].get("results")

    with running(Up(office)) as up:
        up.wait_until_ready()
        for _ in range(3):
            wait_for_another_run()
            found = up.query(
                "{runsOrError(filter: {statuses: [STARTED]}) {... on Runs {results {id}}}}"
            )
            (run,) = found["runsOrError"]["results"]
            up.query(f'mutation {{terminateRun(runId: "{run["id"]}") {{__typename}}}}')
        wait_for_another_run()
        gate.touch()
        wait_for(lambda: office.has_verdict("lane/a") and up.is_idle(), "the verdict")
        assert [row.verdict for row in office.history("lane/a")] == ["ACCEPT_FOR_USE"]
        assert [status for status, _ in up.runs()] == ["SUCCESS", *["CANCELED"] * 3]

        wait_for(lambda: "The study garbled cannot run" in tick_logs(), "the tick's log")
        write_study(office, "weekly", schedule="0 6 * * 1")
        weekly = {"name": "study_weekly", "cronSchedule": "0 6 * * 1"}
        wait_for(lambda: schedules() == [weekly], "the new study's schedule")

        with locked(office.home.scan_lock):  # so that no real tick takes it
            office.drop("lane/b", {"notes.txt": ""})
            found = up.query(
                f"""mutation {{sensorDryRun(selectorData: {{{LOCATION}, sensorName: "drop_folder"}},
                cursor: null)
                {{... on DryRunInstigationTick {{evaluationResult {{skipReason}}}}}}}}"""
            )
            assert found["sensorDryRun"]["evaluationResult"]["skipReason"].endswith(": lane/b.")
            assert office.history("lane/b") == []

        # A sensor that someone switches off has stalled too.
        found = up.query(
            f"""{{sensorOrError(sensorSelector: {{{LOCATION}, sensorName: "drop_folder"}}) {{
                ... on Sensor {{sensorState {{id}}}}}}}}"""
        )
        sensor_id = found["sensorOrError"]["sensorState"]["id"]
        up.query(f'mutation {{stopSensor(id: "{sensor_id}") {{__typename}}}}')
        office.configure(allow_packs=FAULTS, stall_s=10)
        wait_for(lambda: "stopped ticking" in office.notices("restarted"), "the restart")
        office.configure(allow_packs=FAULTS)
        office.wait_for_a_tick()
