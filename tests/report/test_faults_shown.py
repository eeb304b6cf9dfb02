"""Every output is written from the faults, and gives all the waivers and the same counts."""

from xml.etree import ElementTree

import pytest

from acceptance_pipeline.cli.terminal import print_result
from acceptance_pipeline.contract.fault import Authored, Cause, Fault
from acceptance_pipeline.contract.outcome import Measure
from acceptance_pipeline.contract.result import RequirementRecord, Waiver
from acceptance_pipeline.report import phrases
from acceptance_pipeline.report.vendor_page import FaultyCheck, VendorAsset, faults_by_cause
from tests.report.results import Html, record, reported, result_of

RUBS = Fault(
    "/Door",
    "The door is 4 mm inside the jamb.",
    "Move its pivot 4 mm along X.",
    at_s=1.5,
    frame=137,
    interval_s=(1.09, 1.4),
    world_m=(0.1, 0.0, 0.5),
    direction=(-1.0, 0.0, 0.0),
    authored=Authored("door.usda", "/Door.xformOp:translate"),
    cause=Cause.CONSTANT_OFFSET,
)
SCRAPES = Fault("/Door", "The door scrapes the floor.", "Raise it by 2 mm.")


@pytest.fixture
def outputs(tmp_path, capsys):
    """The words of the report, the summary, JUnit and the terminal."""

    def write(result):
        evidence = reported(tmp_path, result)
        print_result(result)
        junit = ElementTree.parse(tmp_path / "junit.xml").getroot()
        messages = [each.get("message", "") for each in junit.iter()]
        texts = (
            Html(evidence.report).text,
            (tmp_path / "summary.md").read_text(encoding="utf-8"),
            " ".join([*junit.itertext(), *messages]),
            capsys.readouterr().out,
        )
        return [" ".join(text.split()) for text in texts]

    return write


def test_every_fault_is_in_every_output_with_its_frame_place_and_fix(outputs):
    for text in outputs(result_of([record("swing", "FAIL", faults=[RUBS, SCRAPES])])):
        for words in (
            *(each for fault in (RUBS, SCRAPES) for each in (fault.finding, fault.fix)),
            "frame 137, 1.5 s",
            "1.09 s to 1.4 s",
            "(100, 0, 500) mm",
            "−X",
            "door.usda, /Door.xformOp:translate",
            "offset by a constant distance",
        ):
            assert words in text
        assert "deliver again" not in text


def test_the_waiver_of_a_check_that_never_ran_is_shown_too(outputs):
    waited = record("positions", "UNKNOWN", code="prerequisite_not_passed")
    waivers = [
        Waiver(check=check, by="Ana", reason=f"Forget the {check}.", at_utc="")
        for check in ("clock", "positions")
    ]
    records = [record("clock", "FAIL"), waited]
    result = result_of(records, waivers=waivers, decision="ACCEPTED_WITH_WAIVER")
    for text in outputs(result)[:3]:
        assert "Forget the clock." in text and "Forget the positions." in text


def test_the_counts_agree(outputs):
    records = [record(f"c{number}") for number in range(4)]
    records += [record("core.artifact", pack="core"), record("hint", required=False)]
    result = result_of([*records, record("idle", subjects=0)])
    report, summary, _, terminal = outputs(result)
    assert result.summary() == "Passed 6 checks."
    assert all("6 pass" in text for text in (report, summary, terminal))


def test_the_brief_leads(outputs):
    rows = [
        RequirementRecord(
            id=f"r{number}",
            text=text,
            checks=checks,
            review=False,
            status=status,
            reason="So it is.",
            needs_signature=not checks,
        )
        for number, (text, checks, status) in enumerate(
            [("It opens.", ["swing"], "FAIL"), ("It looks old.", [], "UNKNOWN")]
        )
    ]
    failed = record("swing", "FAIL", "It is stuck.")
    report, summary, _, terminal = outputs(result_of([failed], requirements=rows))
    for text in (report, summary.replace("*", ""), terminal):
        places = map(text.index, ("Not met It opens.", "Unresolved It looks old.", "It is stuck."))
        assert (found := list(places)) == sorted(found)


def test_a_measure_and_its_limit_share_a_unit_and_differ():
    for observed, words in ((0.069981, "70 mm"), (0.00050004, "0.50004 mm")):
        measure = Measure(observed, 0.0005, "m")
        assert (phrases.observed(measure), phrases.allowed(measure)) == (words, "at most 0.5 mm")


def test_a_vendors_faults_are_grouped_by_cause_then_by_code():
    def asset(*checks):
        return VendorAsset("it", "REJECT", "", checks=checks)

    groups = faults_by_cause(
        [
            asset(FaultyCheck("hint", "too_loud", False, [SCRAPES] * 3)),
            asset(FaultyCheck("swing", "too_close", True, [SCRAPES, RUBS])),
            asset(FaultyCheck("route", "off_path", True, [RUBS])),
        ]
    )
    assert [(each.heading, each.asset_count, len(each.faults)) for each in groups] == [
        ("A part is offset by a constant distance", 2, 2),
        ("Too close", 1, 1),
        ("Too loud", 1, 3),
    ]
