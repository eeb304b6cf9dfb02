import json
import re
import shutil
from urllib.request import urlopen

import polars as pl
import pytest
from scipy.stats import binomtest

from acceptance_pipeline import UsageError
from acceptance_pipeline.cohorts import members, study_run
from acceptance_pipeline.cohorts.study_run import run_study
from acceptance_pipeline.cohorts.tallies import wilson
from acceptance_pipeline.fixtures.ramp import ramp
from acceptance_pipeline.store.manifest import hash_folder
from tests.cohorts.cohorts import (
    FOLLOWS,
    PANELS,
    counts,
    fill_lane,
    section,
    summary,
    write_folder_study,
    write_study,
)
from tests.examples import CLOCK, FAULTS, GOOD, acting, with_packs
from tests.report.results import Html
from tests.report.serving import serving

HOLDS = {
    "id": "holds",
    "pack": "physics.simulation",
    "check": "displacement",
    "parameters": {"body": "/World/Block", "max_m": 0.01, "duration_s": 1},
}


def run(office, name="panels"):
    return run_study(office.home, name)


def members_in(folder, element_id):
    return re.findall(r'class="member">([^<]*)<', section(folder, element_id))


@pytest.mark.parametrize(("count", "total"), [(0, 1), (0, 24), (3, 7), (24, 24), (999, 1000)])
def test_wilson_intervals_match_scipy(count, total):
    rate, oracle = wilson(count, total), binomtest(count, total).proportion_ci(method="wilson")
    assert (rate.low, rate.high) == pytest.approx((oracle.low, oracle.high), abs=1e-12)


def test_a_lane_is_tallied_and_its_record_left_alone(office):
    fill_lane(office)
    write_study(office)
    store = office.home.store
    untouched = (store.ledger, store.evaluations, office.home.outbox, office.home.inbox)
    before = list(map(hash_folder, untouched))
    folder = run(office).folder

    assert list(map(hash_folder, untouched)) == before
    assert counts(folder, "supplied", vendor="(all)") == (3, 1, 1, 0)
    assert counts(folder, "assessment", vendor="north") == (2, 1, 0, 0)
    assert counts(folder, "assessment", "path", vendor="south") == (0, 1, 1, 0)
    assert members_in(folder, "missed-given") == ["midpoint"]
    assert members_in(folder, "missed-assessment") == ["darts"]
    assert members_in(folder, "unresolved") == ["no-clock"]
    assert members_in(folder, "sparse") == ["darts"]
    results = pl.read_parquet(folder / "results.parquet")
    assert results.height == 5 * 4
    failed = office.outbox("panel/midpoint").result.check("positions")
    assert results.row(
        by_predicate=(pl.col("name") == "midpoint") & (pl.col("check") == "positions"), named=True
    ) == {
        "name": "midpoint",
        "revision": 1,
        "evaluation": office.ledger("panel/midpoint").current_request().evaluation,
        "contract": "supplied",
        "check": "positions",
        "status": "FAIL",
        "observed": pytest.approx(0.3),
        "verdict": "REJECT",
        "vendor": "south",
        "code": failed.evidence.code,
        "reason": failed.reason,
    }


def test_a_study_says_what_it_found_and_every_link_of_it_is_served(office):
    fill_lane(office)
    write_study(office)
    first, second = run(office).folder, run(office).folder
    report = Html(second / "report.html")
    assert "Of 5 members, the contract “supplied” accepts 3, and “assessment” accepts 2." in (
        report.text
    )
    assert "positions at most 1 mm" in report.text
    assets = Html(second / "assets.html")
    assert len(assets.attributes("img", "src")) == 10
    assert "300 mm" in assets.sections["faults"]
    links = {*report.attributes("a", "href"), *assets.attributes("a", "href")}
    files = [link for link in links if not link.startswith("#")]
    assert "run.json" in files and sum(link.startswith("members/") for link in files) == 10
    with serving(office.home) as server:
        for link in files:
            url = f"http://127.0.0.1:{server.server_port}/studies/panels/{second.name}/{link}"
            with urlopen(url) as response:
                assert response.read() == (second / link).read_bytes()
            assert (first / link).exists()


def test_own_is_the_contract_at_delivery_and_reuses_the_lanes_stages(office):
    fill_lane(office)
    office.contract("panel", {"checks": [CLOCK, FOLLOWS]})
    office.work()
    assert office.outbox("panel/darts").verdict == "REJECT"
    write_study(office, contracts={"supplied": "own"})
    done = run(office)
    assert done.record.stages_run == 0
    assert counts(done.folder, "supplied", vendor="north") == (3, 0, 0, 0)


def test_revisions_and_match_choose_the_members(office):
    fill_lane(office)
    office.drop("panel/midpoint", GOOD)
    office.work()
    for revisions, expected in (("latest", [2]), ("all", [1, 2])):
        write_study(office, members={"lane": "panel", "match": "MID*", "revisions": revisions})
        frozen = run(office).record.members
        assert [(each.name, each.revision) for each in frozen] == [
            ("midpoint", n) for n in expected
        ]


def test_raised_friction_is_no_more_a_pass_in_a_study_than_in_its_lane(office):
    office.contract("ramp", {"checks": [HOLDS]})
    for friction in (0.15, 0.65):
        office.drop("ramp/block", ramp(friction))
        office.work()
    write_study(office, members={"lane": "ramp"}, contracts={"supplied": "own"})
    folder = run(office).folder
    assert counts(folder, "supplied", vendor="(all)") == (0, 0, 1, 0)
    assert "core.revision" in section(folder, "unresolved")


def test_a_second_run_shows_what_changed_and_judges_only_that(office, monkeypatch):
    monkeypatch.setattr(members, "SETTLED_S", 0)
    study = write_folder_study(office)
    first = run(office)
    unchanged = run(office)
    assert (first.record.stages_run, unchanged.record.stages_run) == (10, 0)
    assert "No member&#39;s result changed" in section(unchanged.folder, "changes")

    shutil.rmtree(study / "members" / "no-clock")
    (study / "members" / "good" / "scene.usda").write_text(GOOD.replace("(0.5, 0,", "(0.7, 0,"))
    (study / "members" / "late.usda").write_text(GOOD)
    (study / "members" / "notes.txt").write_text("No delivery.")
    third = run(office)
    assert third.record.stages_run == 4
    changes = section(third.folder, "changes")
    assert members_in(third.folder, "changes") == ["good"]
    assert re.findall("<dd>(.*)</dd>", changes) == ["late", "no-clock", "good"]
    (north,) = [row for row in summary(third.folder) if row["vendor"] == "north"][:1]
    assert (north["previous_pass_rate"], north["pass_rate"]) == ("1.0", "0.666667")
    assert third.record.notes == (
        "Members with no row of labels: late.",
        "Rows of labels with no member: no-clock.",
    )
    assert sorted((study / "runs").iterdir()) == [first.folder, unchanged.folder, third.folder]


def test_an_edited_contract_is_never_answered_from_the_last_run(office):
    study = write_folder_study(office)
    run(office)
    contract = study / "timing.yaml"
    contract.write_text(contract.read_text().replace("duration_s: 2", "duration_s: 3"))
    folder = run(office).folder
    assert counts(folder, "supplied", vendor="(all)") == (0, 4, 1, 0)
    assert "the contract changed" in section(folder, "changes")


def test_a_crash_costs_one_result_and_is_tried_again(office, monkeypatch):
    monkeypatch.syspath_prepend(with_packs()["PYTHONPATH"])
    office.configure(allow_packs=FAULTS)
    crash = acting("crash", "crash", when={"name": "darts"})
    write_folder_study(office, files={"timing.yaml": json.dumps({"checks": [CLOCK, crash]})})
    assert counts(run(office).folder, "supplied", vendor="north") == (2, 0, 0, 1)
    assert run(office).record.stages_run == 1


def test_members_whose_result_depends_on_the_timestep_are_listed(office):
    parameters = {**HOLDS["parameters"], "direction": [0.9396926207859084, 0, -0.3420201433256687]}
    files = {
        "ramps/marginal.usda": ramp(0.3623),
        "ramps/firm.usda": ramp(0.65),
        "holds.json": json.dumps({"checks": [{**HOLDS, "parameters": parameters}]}),
    }
    study = {"members": {"folder": "ramps"}, "contracts": {"holds": "holds.json"}}
    for sweep in ({}, {"timesteps_s": [[0.002], [0.001]]}):
        write_study(office, files=files, sweep=sweep, **study)
        assert members_in(run(office).folder, "timestep") == ["marginal"]


@pytest.mark.parametrize(
    "labels",
    [
        "\ufeffName;Vendor;Status;;\r\nGOOD;north;007;;\r\n;;;;\r\n darts ;north;x;;\r\n",
        'Deliveries, week 12\n\nname,vendor,status\ngood,"north",007\ndarts,north,x\n',
        "sep=;\nname;vendor;status\ngood;north;007\ndarts;north;x",
        "vendor\tname\tstatus\nnorth\tgood\t007\nnorth\tdarts\tx\n",
    ],
)
def test_labels_are_read_as_spreadsheets_save_them(office, labels):
    write_folder_study(office, files={"labels.csv": labels}, group_by="Vendor")
    folder = run(office).folder
    assert counts(folder, "supplied", vendor="north") == (2, 0, 0, 0)
    assert counts(folder, "supplied", vendor="") == (1, 1, 1, 0)
    good = pl.read_parquet(folder / "results.parquet").filter(name="good")
    assert (good["label_status"][0], good["status"][0]) == ("007", "PASS")


def test_labels_that_differ_only_in_case_are_pointed_out(office):
    write_folder_study(office, files={"labels.csv": "name,vendor\ngood,North\ndarts,north\n"})
    assert "In vendor, North and north are separate groups." in run(office).record.notes


def test_labels_stay_text(office):
    labels = 'name,vendor\ngood,=1+1\ndarts,"<img src=x>, {{ 7 * 7 }}"\n'
    write_folder_study(office, files={"labels.csv": labels})
    folder = run(office).folder
    assert counts(folder, "supplied", vendor="'=1+1") == (1, 0, 0, 0)
    assert "&lt;img src=x&gt;, {{ 7 * 7 }}" in section(folder, "verdicts")


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ({"shedule": "0 6 * * 1"}, "Did you mean schedule"),
        ({"schedule": "every monday"}, "five fields"),
        ({"schedule": "0 25 * * *"}, "no cron time"),
        ({"members": {"folder": "membres"}}, "membres is not a folder"),
        ({"members": {"lane": "panel"}}, "there is no lane panel"),
        ({"members": {"folder": "members", "match": "z*"}}, "No name matches z"),
        ({"contracts": {"supplied": "own"}}, "no contract of their own"),
        ({"contracts": {"supplied": "absent.yaml"}}, "contracts.supplied: absent.yaml"),
        ({"group_by": ["vendr"]}, "Did you mean vendor"),
        ({"sweep": {"tolerence_m": [1]}}, "Did you mean tolerance_m"),
        ({"sweep": {"solver": [{}]}}, "no check of these contracts has the parameter solver"),
        ({"sweep": {"tolerance_m": [-1]}}, "in the check positions: tolerance_m"),
        ({"sweep": {"tolerance_m": [1, 1]}}, "twice"),
        ({"sweep": {"tolerance_m": [*range(999)], "tolerance_s": [*range(999)]}}, "limit"),
    ],
)
def test_a_broken_study_is_named_with_its_fault_and_leaves_no_run(office, definition, message):
    study = write_folder_study(office, **definition)
    with pytest.raises(UsageError, match=f"The study panels cannot run.*{message}"):
        run(office)
    assert not (study / "runs").exists()


def test_a_run_that_cannot_be_written_whole_does_not_appear(office, monkeypatch):
    study = write_folder_study(office)

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(study_run, "results_frame", full_disk)
    with pytest.raises(OSError, match="No space"):
        run(office)
    assert list((study / "runs").iterdir()) == []


def test_a_swept_value_replaces_the_parameter_in_every_check_that_has_it(office):
    write_folder_study(office, sweep={"tolerance_m": [0.001, 0.5]})
    folder = run(office).folder
    assert counts(folder, "supplied", vendor="(all)", tolerance_m="0.001") == (3, 1, 1, 0)
    assert counts(folder, "supplied", vendor="(all)", tolerance_m="0.5") == (4, 0, 1, 0)
    assert pl.read_parquet(folder / "results.parquet").height == len(PANELS) * 2 * 2
