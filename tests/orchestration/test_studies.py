import shutil
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
from cronsim import CronSim

from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.assets.instance import open_instance
from acceptance_pipeline.cli.run_once import job_named
from acceptance_pipeline.cohorts.definition import partition_key
from acceptance_pipeline.definitions import definitions_for, defs
from acceptance_pipeline.sensors.studies import look_at_studies
from tests.cohorts.cohorts import counts, fill_lane, write_folder_study, write_study

DAY = timedelta(days=1)


@pytest.fixture
def instance(office):
    with open_instance(office.home) as on_disk:
        yield on_disk


def minute(later):
    return datetime.now(UTC).replace(second=0, microsecond=0) + later


def tick(office, instance, later):
    """One of the sensor, with its changes to the partitions made as the daemon makes them."""
    context = dg.build_sensor_context(instance=instance)
    result = look_at_studies(context, office.home, minute(later))
    for change in result.dynamic_partitions_requests:
        if isinstance(change, dg.AddDynamicPartitionsRequest):
            instance.add_dynamic_partitions("studies", change.partition_keys)
        else:
            instance.delete_dynamic_partition("studies", *change.partition_keys)
    return result


def launch(office, instance, request):
    return job_named(office.home, "study").execute_in_process(
        instance=instance,
        partition_key=request.partition_key,
        tags=request.tags,
        raise_on_error=False,
    )


def far_off():
    """A daily cron time, half a day from now."""
    return f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"


def test_a_tick_runs_a_due_study_once_however_many_times_were_missed(office, instance):
    fill_lane(office)
    study = write_study(office, schedule=far_off())
    write_study(office, "unscheduled")
    assert tick(office, instance, timedelta(hours=1)).run_requests == []
    assert instance.get_dynamic_partitions("studies") == ["panels", "unscheduled"]

    (request,) = tick(office, instance, 5 * DAY).run_requests
    result = launch(office, instance, request)
    events = result.get_asset_materialization_events()
    assert [(each.asset_key.path[0], each.partition) for each in events] == [
        ("study_results", "panels"),
        ("study_reports", "panels"),
    ]
    (folder,) = (study / "runs").iterdir()
    assert counts(folder, "supplied", vendor="(all)") == (3, 1, 1, 0)
    assert counts(folder, "assessment", vendor="(all)") == (2, 2, 1, 0)
    assert instance.get_dynamic_partitions("evaluations") == []

    assert tick(office, instance, 5 * DAY + timedelta(minutes=1)).run_requests == []
    assert len(tick(office, instance, 6 * DAY).run_requests) == 1


def test_each_study_has_a_schedule_with_its_own_time(office, instance):
    cron = far_off()
    write_study(office, schedule=cron)
    write_study(office, "Week 12, all", schedule="0 6 * * 1")
    write_study(office, "unscheduled")
    home = HomeResource.of(office.home)
    repository = definitions_for(home).get_repository_def()
    assert {each.cron_schedule for each in repository.schedule_defs} == {cron, "0 6 * * 1"}
    tick(office, instance, timedelta(0))
    at = next(CronSim(cron, datetime.now(UTC)))
    with dg.build_schedule_context(
        instance, at, {"home": home}, repository_def=repository
    ) as context:
        (request,) = repository.get_schedule_def("study_panels").evaluate_tick(context).run_requests
    assert request.partition_key == "panels"
    # The sensor leaves that minute to the schedule.
    requests = tick(office, instance, at - minute(timedelta(0))).run_requests
    assert "panels" not in [each.partition_key for each in requests]


def test_a_deleted_study_loses_its_partition(office, instance):
    study = write_study(office)
    tick(office, instance, DAY)
    shutil.rmtree(study)
    tick(office, instance, DAY)
    assert instance.get_dynamic_partitions("studies") == []


def test_a_broken_study_is_named_stops_no_other_and_runs_once_mended(office, instance):
    write_study(office, "broken", schedule=far_off(), labels="absent.csv")
    write_study(office, "garbled", files={"study.yaml": "members: ["})
    skipped = tick(office, instance, DAY)
    assert "The study broken cannot run. absent.csv" in skipped.skip_reason.skip_message
    assert (
        "The study garbled cannot run. study.yaml is malformed" in skipped.skip_reason.skip_message
    )

    write_study(office, "Week 12, all", schedule=far_off())
    keys = [request.partition_key for request in tick(office, instance, DAY).run_requests]
    assert keys == [partition_key("Week 12, all")]
    assert "," not in keys[0]
    write_study(office, "broken", schedule=far_off())
    assert "broken" in [
        request.partition_key for request in tick(office, instance, DAY).run_requests
    ]


def test_a_failed_run_waits_for_the_next_cron_time(office, instance):
    write_study(office, schedule=far_off())  # Its lane does not exist.
    (request,) = tick(office, instance, DAY).run_requests
    assert not launch(office, instance, request).success
    assert tick(office, instance, DAY + timedelta(minutes=1)).run_requests == []
    assert len(tick(office, instance, 2 * DAY).run_requests) == 1


def test_studies_are_downstream_of_verdicts():
    graph = defs.resolve_asset_graph()
    assert graph.get(dg.AssetKey("study_results")).parent_keys == {dg.AssetKey("verdicts")}


def test_the_command_runs_a_study_through_dagster(office):
    study = write_folder_study(office, sweep={"tolerance_m": [0.001]})
    done = office.command("study", "panels")
    (folder,) = (study / "runs").iterdir()
    assert done.returncode == 0
    assert "supplied, tolerance 1 mm" in done.stdout
    assert f"Report: {folder / 'report.html'}" in done.stdout
    with dg.DagsterInstance.from_config(str(office.home.dagster)) as instance:
        assert instance.get_materialized_partitions(dg.AssetKey("study_reports")) == {"panels"}

    mistyped = office.command("study", "panel")
    assert (mistyped.returncode, "Did you mean panels?" in mistyped.stderr) == (4, True)
