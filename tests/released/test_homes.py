"""Every later release must open these constructed home folders, which are never regenerated."""

import zipfile
from pathlib import Path

import pyarrow.parquet
import pytest

from acceptance_pipeline.fixtures.ramp import ramp
from acceptance_pipeline.lanes import retention
from acceptance_pipeline.lanes.lookup import find_evidence
from acceptance_pipeline.store.store import FORMAT_VERSION
from acceptance_pipeline.store.verification import damage_in_home, pruned_revisions


def unpack(version, office):
    with zipfile.ZipFile(Path(__file__).with_name(f"home-format-{version}.zip")) as archive:
        archive.extractall(office.folder)
    return office


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), ids="format {}".format)
def released(request, office):
    return unpack(request.param, office)


def test_it_opens_whole(released):
    assert list(damage_in_home(released.home)) == []
    assert [(row.revision, row.outcome) for row in released.history("panel/slide")] == [
        (1, "ACCEPT_FOR_USE"),
        (2, "REJECT"),
        (2, "ACCEPTED_WITH_WAIVER"),
    ]
    evidence = find_evidence(released.home, "panel/slide")
    assert evidence.result.check("path").evidence.measure.observed == pytest.approx(0.3, rel=0.02)
    assert evidence.request.plan.checks[1].parameters["waypoints_file"] == "path.csv"
    # The tables are plain Parquet, which another library reads as ours does.
    samples = pyarrow.parquet.read_table(evidence.folder / "tables/motion_samples.parquet")
    assert samples.to_pylist() == evidence.table("motion_samples").to_dicts() != []


def test_work_goes_on_where_it_stopped(released):
    assert released.work() == ["waiting"]
    assert released.outbox("panel/waiting").verdict == "ACCEPT_FOR_USE"
    assert released.outbox("panel/slide").result.accepted
    released.drop("ramp/block", ramp(0.65))
    released.work()
    assert "from 0.15 to 0.65" in released.outbox("ramp/block").result.check("core.revision").reason


def test_format_1_is_migrated_only_when_it_is_written_to(office):
    store = unpack(1, office).home.store
    assert list(damage_in_home(office.home)) == []
    assert store.format_version() == 1
    office.drop("ramp/block", ramp(0.65))
    office.scan()
    assert store.format_version() == FORMAT_VERSION
    retention.prune(office.home, 1)
    assert (list(damage_in_home(office.home)), pruned_revisions(office.home)) == ([], 1)


def test_format_2_keeps_its_signature_its_label_and_its_pruned_revision(office):
    row = unpack(2, office).history("reviewed/椅子")[-1]
    assert (row.verdict, row.signatures[0].requirement) == ("ACCEPT_FOR_USE", "look")
    assert find_evidence(office.home, row.evaluation).result.requirements[0].signature
    assert row.evaluation.startswith("reviewed-椅子-")
    assert pruned_revisions(office.home) == 1
