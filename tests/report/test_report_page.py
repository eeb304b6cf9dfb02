import io
from urllib.request import urlopen

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from acceptance_pipeline import evaluate
from acceptance_pipeline.contract.outcome import Assumption, Measure, Status
from acceptance_pipeline.contract.result import Changes, Waiver
from acceptance_pipeline.fixtures.panel import panel_scene
from acceptance_pipeline.report.readable_files import write_reports
from tests.office import PANEL_CONTRACT
from tests.report.results import Html, record, reported, result_of

WAIVER = Waiver(check="gap", by="Ana", reason="Hidden by the cover.", at_utc="2030-01-02T03:04:05")


def page_of(folder, records, **fields):
    return Html(reported(folder, result_of(records, **fields)).report)


def test_a_rejection_reads_from_verdict_to_reproduction(deliver, tmp_path):
    evidence = evaluate(deliver(panel_scene("wrong-midpoint")), PANEL_CONTRACT, out=tmp_path / "e")
    sections = Html(evidence.report).sections
    order = ["verdict", "deciding", "replay", "not-established", "plots", "checks", "provenance"]
    assert [name for name in sections if name in order] == order
    assert "Rejected" in sections["verdict"]
    assert "300 mm off at 1 s" in sections["deciding"]
    assert "Found at (800, 0, 0) mm, against (500, 0, 0) mm" in sections["deciding"]
    assert evidence.result.check("positions").evidence.faults[0].fix in sections["deciding"]
    assert evidence.result.identity.delivery_sha256 in sections["provenance"]
    assert sections["provenance"].endswith("acceptance verify EVIDENCE --delivery DELIVERY --rerun")
    assert evidence.damage() == []


@pytest.mark.parametrize(
    ("status", "action", "verdict", "step"),
    [
        ("FAIL", "repair", "Rejected", "Repair this"),
        ("UNKNOWN", "supply", "Insufficient evidence", "Supply what is missing"),
        ("ERROR", "fix_contract", "Evaluation error", "fix the contract"),
        ("ERROR", "retry", "Evaluation error", "Run the evaluation again"),
    ],
)
def test_each_obstacle_has_its_next_step(tmp_path, status, action, verdict, step):
    page = page_of(tmp_path, [record("fine"), record("gap", status, action=action)])
    assert verdict in page.sections["verdict"]
    assert step in page.sections["deciding"]
    assert "fine" not in page.sections["deciding"]
    assert "proved" not in page.sections


def test_the_cause_comes_before_the_checks_that_waited_for_it(tmp_path):
    waited = record("later", "UNKNOWN", "Not run.", code="prerequisite_not_passed")
    page = page_of(tmp_path, [waited, record("open", "UNKNOWN"), record("clock", "FAIL")])
    deciding = page.sections["deciding"]
    assert deciding.index("clock") < deciding.index("open") < deciding.index("later")
    assert "Not run." not in deciding


def test_a_check_held_back_by_an_advisory_one_still_explains_the_verdict(tmp_path):
    waited = record("later", "UNKNOWN", "Because of hint.", code="prerequisite_not_passed")
    page = page_of(tmp_path, [record("hint", "FAIL", required=False), waited])
    assert "Because of hint." in page.sections["deciding"]
    assert "hint" in page.sections["advisory"]


def test_an_acceptance_says_what_it_leaves_open(tmp_path):
    records = [
        record("slides", assumptions=[Assumption("Friction is 0.5.")]),
        record("joints", subjects=0),
        record("style", "FAIL", "Too loud.", required=False),
    ]
    page = page_of(tmp_path, records, source="delivery", unchecked=["No sound."], skipped=["lid"])
    assert "1 pass 1 advisory not passed 1 nothing to assess" in page.sections["verdict"]
    assert "What slides proves." in page.sections["proved"]
    assert "joints" not in page.sections["proved"]
    assert "Too loud." in page.sections["advisory"]
    for words in (
        "What slides leaves open.",
        "Friction is 0.5.",
        "No sound.",
        "producer chose",
        "joints",
        "lid",
    ):
        assert words in page.sections["not-established"]


def test_a_waiver_is_shown_beside_the_failure_that_it_excuses(tmp_path):
    records = [record("gap", "FAIL")]
    page = page_of(tmp_path, records, waivers=[WAIVER], decision="ACCEPTED_WITH_WAIVER")
    assert "Accepted with waiver" in page.sections["verdict"]
    assert "as measured stays: rejected" in page.sections["verdict"]
    assert "Fail gap" in page.sections["deciding"]
    assert "Waived by Ana, 2030-01-02 03:04 UTC: Hidden by the cover." in page.sections["deciding"]


def test_one_waiver_of_two_failures_is_still_a_rejection(tmp_path):
    page = page_of(tmp_path, [record("gap", "FAIL"), record("mass", "FAIL")], waivers=[WAIVER])
    assert "Accepted" not in page.text
    assert page.sections["deciding"].index("mass") < page.sections["deciding"].index("gap")


def test_changes_since_the_revision_before(tmp_path):
    changes = Changes(fixed=["a"], regressed=["b"], still_failing=["c"])
    records = [record("a"), record("b", "FAIL"), record("c", "FAIL")]
    verdict = page_of(tmp_path, records, changes=changes).sections["verdict"]
    assert "Fixed: a. Newly failing: b. Still failing: c." in verdict


def test_ten_thousand_findings_read_as_their_kinds(tmp_path):
    prims = [f"/World/Bolt_{number}" for number in range(10_000)]
    rows = {"check": "rule", "rule": "Normals"}
    findings = [
        {
            **rows,
            "severity": "warning",
            "prim": prims,
            "message": [f"<{p}> is flat" for p in prims],
        },
        {**rows, "severity": "error", "prim": "/World/Lid", "message": "The lid is inside out."},
    ]
    evidence = reported(tmp_path, result_of([record("rule", "FAIL")]), rule_findings=findings)
    deciding = Html(evidence.report).sections["deciding"]
    assert deciding.index("1 error The lid is inside out.") < deciding.index("10,000 warnings")
    assert evidence.report.stat().st_size < 50_000


def test_findings_that_are_all_different_are_counted(tmp_path):
    messages = ["word " * count for count in range(1, 101)]
    rows = {"check": "rule", "rule": "R", "severity": "error", "prim": "/P", "message": messages}
    evidence = reported(tmp_path, result_of([record("rule", "FAIL")]), rule_findings=[rows])
    assert "And 88 findings of other kinds" in Html(evidence.report).text


def test_only_the_evidences_own_pictures_are_embedded(tmp_path):
    folder = tmp_path / "evidence"
    (folder / "images").mkdir(parents=True)
    for path in (folder / "images" / "sheet.png", tmp_path / "private.png"):
        Image.new("RGB", (4, 4)).save(path)
    names = ("images/sheet.png", "../private.png", "images/../../private.png", "images/gone.png")
    images = [{"path": name, "caption": name} for name in names]
    page = page_of(folder, [record("sheet", "REPORT", observations={"images": images})])
    assert page.attributes("img", "alt") == ["images/sheet.png"]
    with urlopen(page.attributes("img", "src")[0]) as content:
        assert Image.open(io.BytesIO(content.read())).size == (4, 4)


def test_the_matches_of_a_selector_are_listed_failures_first(tmp_path):
    matches = [{"subject": f"/B{n}", "status": "PASS", "observed": 0.001} for n in range(99)]
    matches.append({"subject": "/Last", "status": "FAIL", "observed": 0.25})
    failed = record("m", "FAIL", measure=Measure(0.25, 0.1, "m"), observations={"matches": matches})
    assert "observed /Last FAIL 250 mm" in page_of(tmp_path, [failed]).sections["checks"]


def test_an_exhibit_that_breaks_costs_only_itself(tmp_path):
    evidence = reported(tmp_path, result_of([record("gap", "FAIL")]))
    (tmp_path / "tables" / "rule_findings.parquet").write_bytes(b"not a table")
    write_reports(evidence)
    page = Html(evidence.report)
    assert "Rejected" in page.sections["verdict"]
    assert "The findings could not be shown" in page.sections["not-established"]


_TEXT = st.text(max_size=12)
_FINITE = st.floats(allow_nan=False, allow_infinity=False)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | _FINITE | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=6,
)
_POINT = st.none() | st.lists(_FINITE, max_size=4).map(tuple)
_MEASURES = st.builds(
    Measure,
    observed=_FINITE,
    limit=st.none() | _FINITE,
    unit=st.sampled_from(["m", "deg", ""]),
    sense=st.sampled_from(["at_most", "at_least", "equals"]),
    tolerance=st.none() | _FINITE,
    at_s=st.none() | _FINITE,
    subject=st.none() | _TEXT,
    expected_m=_POINT,
    actual_m=_POINT,
)


@settings(max_examples=120)
@given(
    status=st.sampled_from(Status),
    required=st.booleans(),
    reason=_TEXT,
    measure=st.none() | _MEASURES,
    observations=st.dictionaries(st.sampled_from(["images", "runs", "basis", "x_m"]), _JSON),
    numbers=st.lists(st.floats() | st.floats(-2, 2), max_size=5),
)
def test_any_valid_result_gets_a_whole_report(
    tmp_path_factory, status, required, reason, measure, observations, numbers
):
    only = record("it", status, reason, required, measure=measure, observations=observations)
    times = {"check": "it", "time_s": numbers}
    place = {"x_m": numbers, "y_m": numbers[::-1], "z_m": 0.0}
    evidence = reported(
        tmp_path_factory.mktemp("evidence"),
        result_of([only]),
        curves=[{**times, "curve": "c", "value": numbers[::-1], "unit": "m"}],
        paths=[{**times, **place, "curve": curve} for curve in ("required", "c")],
    )
    assert "could not be shown" not in Html(evidence.report).text
