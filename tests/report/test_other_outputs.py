"""`summary.md`, `junit.xml` and `checks.csv`, and that people's words stay words in all outputs."""

import csv
import io
from itertools import product
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from acceptance_pipeline.contract.result import Waiver
from acceptance_pipeline.fixtures.panel import panel_scene
from acceptance_pipeline.report.junit import junit_xml
from acceptance_pipeline.report.overview import Overview
from acceptance_pipeline.report.spreadsheet import csv_text
from acceptance_pipeline.report.summary import summary_md
from tests.report.awkward import AWKWARD, awkward_evidence
from tests.report.results import Html, record, result_of


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return awkward_evidence(tmp_path_factory.mktemp("plain"), "plain")


def as_shown(evidence):
    markdown = MarkdownIt("commonmark").enable(["strikethrough", "table"])
    return Html(markdown.render((evidence.folder / "summary.md").read_text(encoding="utf-8")))


@pytest.mark.parametrize("words", AWKWARD)
def test_words_add_no_markup_to_any_output(tmp_path, plain, words):
    evidence = awkward_evidence(tmp_path, words)
    for page, model in (
        (Html(evidence.report), Html(plain.report)),
        (as_shown(evidence), as_shown(plain)),
    ):
        assert [(tag, set(attrs)) for tag, attrs in page.tags] == [
            (tag, set(attrs)) for tag, attrs in model.tags
        ]
        assert words in page.text
    case = ElementTree.parse(tmp_path / "junit.xml").find(".//testcase")
    assert case.get("name") == words


def test_control_characters_do_not_break_the_xml(tmp_path):
    awkward_evidence(tmp_path, "a\x00b\x1b[31m\u202e")
    name = ElementTree.parse(tmp_path / "junit.xml").find(".//testcase").get("name")
    assert name == "a\ufffdb\ufffd[31m\ufffd"


def test_a_summary_mentions_nobody_and_links_nowhere():
    reason = "@team see #12 at https://example.invalid or www.example.invalid, in max_gap_m"
    summary = summary_md(Overview(result_of([record("a", "FAIL", reason)])))
    for live in ("@team", "#12", "://", "www."):
        assert live not in summary
    assert "max_gap_m" in summary


def test_a_summary_fits_in_a_comment():
    records = [record(f"c{n}", "FAIL", "<" * 5000, n % 2 == 0) for n in range(400)]
    summary = summary_md(Overview(result_of(records)))
    assert len(summary) < 65_536
    assert "and 190 more" in summary


def test_a_formula_in_a_delivery_is_text_in_checks_csv(judge):
    scene = panel_scene().replace('"Panel"\n    {', '"Panel"\n    {\nasset a = @./=1+1.png@\n')
    check = {"id": "clock", "pack": "motion.timing", "check": "clock"}
    evidence = judge(
        scene, {"checks": [{**check, "parameters": {"duration_s": 2, "tolerance_s": 1}}]}
    )
    with (evidence.folder / "checks.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == evidence.table("checks").columns
    assert len(rows) == len(evidence.result.checks)
    assert any("=1+1.png" in row["reason"] for row in rows)
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_csv_keeps_numbers_and_disarms_formulas():
    text = csv_text(["=h"], [[-1.5, "-1+2", " =x", "@a", "+b", 'a,\n"b', None, True]])
    assert list(csv.reader(io.StringIO(text, newline=""))) == [
        ["'=h"],
        ["-1.5", "'-1+2", "' =x", "'@a", "'+b", 'a,\n"b', "", "true"],
    ]


@pytest.mark.parametrize(
    ("status", "required", "waived"),
    list(product(("PASS", "FAIL", "UNKNOWN", "ERROR"), (True, False), (True, False))),
)
def test_junit_is_red_exactly_when_the_delivery_is_not_accepted(status, required, waived):
    waivers = [Waiver(check="it", by="Ana", reason="Known.", at_utc="")] if waived else None
    excused = waived and required and status in ("FAIL", "UNKNOWN")
    result = result_of(
        [record("fine"), record("it", status, required=required)],
        waivers=waivers,
        decision="ACCEPTED_WITH_WAIVER" if excused else None,
    )
    suite = ElementTree.fromstring(junit_xml(Overview(result))).find("testsuite")
    assert int(suite.get("failures")) + int(suite.get("errors")) == (not result.accepted)
    is_green = not {child.tag for child in suite[-1]} & {"failure", "error", "skipped"}
    assert is_green == (status == "PASS")


def test_junit_counts_no_pass_for_what_was_not_assessed():
    records = [record("fine"), record("idle", subjects=0), record("sheet", "REPORT")]
    suite = ElementTree.fromstring(junit_xml(Overview(result_of(records, skipped=["lid"]))))[0]
    assert (suite.get("tests"), suite.get("skipped")) == ("4", "3")
