import os

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver, StaleStatus
from dagster._core.loader import LoadingContextForTest

from acceptance_pipeline import Stage, evaluate
from acceptance_pipeline.assets import tags
from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.assets.instance import open_instance
from acceptance_pipeline.assets.stages import PRESENTATIONS
from acceptance_pipeline.assets.summary import SUMMARY
from acceptance_pipeline.cli.run_once import job_named, run_once
from acceptance_pipeline.definitions import defs
from acceptance_pipeline.evaluation.workers import stop_idle_workers
from acceptance_pipeline.lanes import retention
from acceptance_pipeline.sensors.drop_folder import drop_folder
from acceptance_pipeline.store.atomic import locked
from acceptance_pipeline.store.verification import damage_in_home
from tests.examples import BAD, FAULTS, GOOD, acting
from tests.office import PANEL_CONTRACT


def run(office):
    assert run_once(office.home, lambda _: None) == []


def tick(home, instance):
    resources = {"home": HomeResource.of(home)}
    with dg.build_sensor_context(instance=instance, resources=resources) as context:
        return drop_folder(context)


def key_of(office, name):
    return office.history(name)[-1].evaluation


def materialization(instance, stage, key):
    wanted = dg.AssetRecordsFilter(dg.AssetKey(stage.value), asset_partitions=[key])
    return instance.fetch_materializations(wanted, limit=1).records[0].asset_materialization


def checks(instance, stage):
    """The newest result of each partition."""
    key = dg.AssetCheckKey(dg.AssetKey(stage.value), PRESENTATIONS[stage].check)
    history = instance.event_log_storage.get_asset_check_execution_history(key, limit=100)
    return {each.evaluation.partition: each.evaluation for each in reversed(history)}


def check_results(instance, stage):
    return {key: each.passed for key, each in checks(instance, stage).items()}


def staleness(instance, stage, key):
    graph = defs.resolve_asset_graph()
    resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
    return resolver.get_status(dg.AssetKey(stage.value), key)


def test_the_definitions_load_with_the_sensor_on():
    dg.Definitions.validate_loadable(defs)
    assert drop_folder.default_status is dg.DefaultSensorStatus.RUNNING
    graph = defs.resolve_asset_graph()
    parents = graph.get(dg.AssetKey("verdicts")).parent_keys
    assert {key.path[0] for key in parents} == {Stage.MOTION, Stage.SIMULATION, Stage.FILM}


@pytest.mark.parametrize(("batch_from", "runs"), [(4, 2), (2, 1)], ids=["a run each", "a batch"])
def test_each_delivery_has_its_partition_and_the_result_of_check(office, batch_from, runs):
    office.configure(batch_from=batch_from)
    office.contract("panel")
    folders = {
        "panel/good": office.drop("panel/good", GOOD),
        "panel/bad": office.drop("panel/bad", BAD),
    }
    run(office)
    for name, folder in folders.items():
        alone = evaluate(folder, PANEL_CONTRACT)
        assert office.outbox(name).result.reproducible() == alone.result.reproducible()
        assert office.outbox(name).table("motion_samples").equals(alone.table("motion_samples"))
    good, bad = (key_of(office, name) for name in folders)
    with open_instance(office.home) as instance:
        assert [each.is_success for each in instance.get_runs()] == [True] * runs
        assert all(
            {tags.LANE, tags.NAME, tags.VERDICT} < {*run.tags} for run in instance.get_runs()
        )
        assert check_results(instance, Stage.VERDICT) == {good: True, bad: False}
        assert check_results(instance, Stage.MOTION) == {good: True, bad: False}
        assert check_results(instance, Stage.FILM) == {good: True, bad: True}
        for stage in Stage:
            asset = dg.AssetKey(stage.value)
            (newest,) = instance.fetch_materializations(asset, limit=1).records
            assert instance.get_latest_materialization_event(asset) == newest.event_log_entry
        shown = materialization(instance, Stage.VERDICT, bad).metadata
        assert shown["verdict"].value == "REJECT"
        assert shown["positions (m)"].value == pytest.approx(0.3)
        assert all("base64" in shown[name].value for name in ("plot", "asset", "fault 1"))
        failed = checks(instance, Stage.MOTION)[bad].metadata
        assert (failed["delivery"].value, failed["stage"].value) == ("panel/bad", "motion_samples")
        assert failed["report"].value == office.home.report_url("deliveries/panel/bad")
        assert materialization(instance, Stage.FILM, bad).metadata["status"].value == "not_required"
        versions = {
            materialization(instance, Stage.MOTION, key).tags["dagster/data_version"]
            for key in (good, bad)
        }
        assert len(versions) == 2
        assert {staleness(instance, stage, bad) for stage in Stage} == {StaleStatus.FRESH}
        changed = {"dagster/data_version": "other"}
        instance.report_runless_asset_event(
            dg.AssetMaterialization(Stage.MOTION.value, partition=bad, tags=changed)
        )
        assert staleness(instance, Stage.VERDICT, bad) is StaleStatus.STALE
        assert staleness(instance, Stage.VERDICT, good) is StaleStatus.FRESH


def test_rematerializing_adds_an_attempt_only_after_an_error(office):
    office.configure(allow_packs=FAULTS)
    office.contract("lane", {"checks": [acting("it")]})
    office.drop("lane/fine", {"behave.txt": "fail"})
    office.drop("lane/broken", {"behave.txt": "raise"})
    office.work()
    with open_instance(office.home) as instance:
        for name, attempts in [("lane/fine", 1), ("lane/broken", 2)]:
            instance.add_dynamic_partitions("evaluations", [key_of(office, name)])
            job_named(office.home, "evaluate").execute_in_process(
                instance=instance,
                partition_key=key_of(office, name),
                asset_selection=[dg.AssetKey("verdicts")],
            )
            assert office.outbox(name).result.runtime.origin.attempt == attempts


def test_a_crash_a_hang_and_a_glutton_cost_a_batch_only_their_own_verdicts(office):
    stop_idle_workers()  # One that other tests have used may be near the memory limit already.
    limits = {"check_timeout_s": 10, "max_memory_bytes": 600_000_000}
    office.configure(allow_packs=FAULTS, limits=limits)
    office.contract("lane", {"checks": [acting("it")]})
    acts = ("crash", "fail", "gorge", "hang", "pass")
    for act in acts:
        office.drop(f"lane/{act}", {"behave.txt": act})
    run(office)
    codes = [office.outbox(f"lane/{act}").result.check("it").evidence.code for act in acts]
    assert codes == ["worker_crashed", None, "out_of_memory", "timeout", None]
    assert [len(office.history(f"lane/{act}")) for act in acts] == [1] * 5
    assert list(damage_in_home(office.home)) == []


def test_the_sensor_sends_a_large_delivery_through_a_receive_run(office):
    office.configure(tick_copy_bytes=10)
    office.drop("lane/a", GOOD)
    with open_instance(office.home) as instance:
        (request,) = tick(office.home, instance).run_requests
        assert (request.job_name, request.partition_key) == ("receive", None)
        job = job_named(office.home, "receive")
        job.execute_in_process(request.run_config, instance, tags=request.tags)
        (request,) = tick(office.home, instance).run_requests
        assert (request.job_name, request.partition_key) == ("evaluate", key_of(office, "lane/a"))


def test_the_front_page_says_so_while_runs_cannot_start(office):
    office.drop("lane/a", GOOD)
    with open_instance(office.home) as instance:
        (request,) = tick(office.home, instance).run_requests
        job = job_named(office.home, "receive")
        config = {"ops": {"copy_and_hash": {"config": {"lane": "lane", "name": "a"}}}}
        instance.report_run_failed(
            instance.create_run_for_job(job, run_config=config, tags=request.tags)
        )
        tick(office.home, instance)
    assert office.notices("waits").endswith("tried again shortly: lane/a.")
    run(office)
    assert office.notices("waits") == ""


def test_the_sensor_says_why_a_lane_waits(office):
    office.contract("lane")
    (office.home.contracts / "lane.json").write_text("{}")
    office.drop("lane/a", GOOD)
    with open_instance(office.home) as instance:
        skipped = tick(office.home, instance)
    assert "more than one contract" in skipped.skip_message


def test_dagster_tells_the_truth_as_deliveries_and_contracts_are_repaired(office):
    office.configure(batch_from=2)
    office.contract("panel")
    names = "panel/椅子", "panel/b"
    for name in names:
        office.drop(name, f"{BAD}# {len(name)}\n")
    run(office)
    first = key_of(office, names[0])
    with open_instance(office.home) as instance:

        def partitions_are_the_current_keys():
            keys = {key_of(office, name) for name in names}
            return set(instance.get_dynamic_partitions("evaluations")) == keys

        def summary():
            event = instance.get_latest_materialization_event(SUMMARY.key)
            return event.asset_materialization.metadata

        (batch,) = instance.get_runs()
        said = [entry.user_message for entry in instance.all_logs(batch.run_id)]
        (line,) = (each for each in said if each.startswith("panel/b: REJECT"))
        assert "motion_samples" in line
        assert line.endswith(f"{key_of(office, 'panel/b')}/1/report.html")

        office.drop(names[0], GOOD)
        run(office)
        assert partitions_are_the_current_keys()
        (lane,), (day,) = (summary()[table].records for table in ("by lane", "by day"))
        assert [lane.data[column] for column in ("lane", "accepted", "rejected")] == ["panel", 1, 1]
        assert (day.data["accepted"], day.data["rejected"]) == (1, 2)
        assert summary()["accepted in panel (%)"].value == 50
        assert summary()["front page"].value == office.home.report_url()

        sound = PANEL_CONTRACT.read_text()
        for broken in (sound.replace("check: clock", "check: clok"), "checks: ["):
            (office.home.contracts / "panel.yaml").write_text(broken)
            run(office)
            assert partitions_are_the_current_keys()
            for stage in Stage:
                result = checks(instance, stage)[key_of(office, names[0])]
                assert not result.passed
                assert "contracts/panel.yaml" in result.metadata["reason"].value
        office.contract("panel")
        run(office)
        assert partitions_are_the_current_keys()
        assert check_results(instance, Stage.VERDICT)[key_of(office, names[0])]

        # Running a pruned revision again cannot put an error into its past.
        retention.prune(office.home, 1)
        instance.add_dynamic_partitions("evaluations", [first])
        options = {"instance": instance, "partition_key": first, "raise_on_error": False}
        assert not job_named(office.home, "evaluate").execute_in_process(**options).success
        assert office.home.store.last_attempt(first) == 1


def test_materialize_all_has_only_the_six_stages_to_run():
    keys = defs.resolve_asset_graph().materializable_asset_keys
    assert keys == {dg.AssetKey(stage.value) for stage in Stage}


def test_broken_settings_and_a_stuck_command_are_a_stall_while_they_last(office):
    home = office.home
    with open_instance(home) as instance:
        office.configure(setle_s=1)
        tick(home, instance)
        (notice,) = home.notices.read()
        assert (notice.kind, "Did you mean settle_s" in notice.text) == ("stalled", True)
        office.configure()
        with locked(home.scan_lock):
            os.utime(home.scan_lock, (0, 0))
            tick(home, instance)
        assert "Is it stuck?" in office.notices("stalled")
        tick(office.home, instance)
    assert home.notices.read() == []
