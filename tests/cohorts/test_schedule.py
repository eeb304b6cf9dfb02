from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from acceptance_pipeline.cohorts.definition import partition_key
from acceptance_pipeline.definitions import defs
from tests.cohorts.cohorts import counts, fill_lane, write_folder_study, write_study
from tests.office import Office

DAY = timedelta(days=1)


@pytest.fixture
def office(tmp_path, monkeypatch):
    monkeypatch.setenv("ACCEPTANCE_HOME", str(tmp_path / "home"))
    return Office(tmp_path / "home")


@pytest.fixture
def instance(office):
    with dg.DagsterInstance.local_temp(str(office.home.dagster)) as on_disk:
        yield on_disk


def tick(instance, later):
    at = datetime.now(UTC).replace(second=0, microsecond=0) + later
    repository = defs.get_repository_def()
    with dg.build_schedule_context(instance, at, repository_def=repository) as context:
        return repository.get_schedule_def("study_schedule").evaluate_tick(context)


def launch(instance, request):
    return defs.resolve_job_def("study").execute_in_process(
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
    assert tick(instance, timedelta(hours=1)).run_requests == []
    assert instance.get_dynamic_partitions("studies") == ["panels", "unscheduled"]

    (request,) = tick(instance, 5 * DAY).run_requests
    result = launch(instance, request)
    events = result.get_asset_materialization_events()
    assert [(each.asset_key.path[0], each.partition) for each in events] == [
        ("study_results", "panels"),
        ("study_reports", "panels"),
    ]
    (folder,) = (study / "runs").iterdir()
    assert counts(folder, "supplied", vendor="(all)") == (3, 1, 1, 0)
    assert counts(folder, "assessment", vendor="(all)") == (2, 2, 1, 0)
    assert instance.get_dynamic_partitions("evaluations") == []

    assert tick(instance, 5 * DAY + timedelta(minutes=1)).run_requests == []
    assert len(tick(instance, 6 * DAY).run_requests) == 1


def test_a_broken_study_is_named_stops_no_other_and_runs_once_mended(office, instance):
    write_study(office, "broken", schedule=far_off(), labels="absent.csv")
    write_study(office, "garbled", files={"study.yaml": "members: ["})
    skipped = tick(instance, DAY)
    assert "The study broken cannot run. absent.csv" in skipped.skip_message
    assert "The study garbled cannot run. study.yaml is malformed" in skipped.skip_message

    write_study(office, "Week 12, all", schedule=far_off())
    keys = [request.partition_key for request in tick(instance, DAY).run_requests]
    assert keys == [partition_key("Week 12, all")]
    assert "," not in keys[0]
    write_study(office, "broken", schedule=far_off())
    assert "broken" in [request.partition_key for request in tick(instance, DAY).run_requests]


def test_a_failed_run_waits_for_the_next_cron_time(office, instance):
    write_study(office, schedule=far_off())  # Its lane does not exist.
    (request,) = tick(instance, DAY).run_requests
    assert not launch(instance, request).success
    assert tick(instance, DAY + timedelta(minutes=1)).run_requests == []
    assert len(tick(instance, 2 * DAY).run_requests) == 1


def test_studies_are_downstream_of_verdicts():
    graph = defs.resolve_asset_graph()
    assert graph.get(dg.AssetKey("study_results")).parent_keys == {dg.AssetKey("verdicts")}


def test_the_command_runs_a_study_through_dagster(office):
    study = write_folder_study(office)
    done = office.command("study", "panels")
    (folder,) = (study / "runs").iterdir()
    assert done.returncode == 0
    assert f"Report: {folder / 'report.html'}" in done.stdout
    with dg.DagsterInstance.from_config(str(office.home.dagster)) as instance:
        assert instance.get_materialized_partitions(dg.AssetKey("study_reports")) == {"panels"}

    mistyped = office.command("study", "panel")
    assert (mistyped.returncode, "Did you mean panels?" in mistyped.stderr) == (4, True)
