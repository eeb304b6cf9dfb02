"""`junit.xml`: a test case per check. It is red exactly when the delivery is not accepted."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from acceptance_pipeline.contract.fault import MOST_FAULTS
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.report import phrases
from acceptance_pipeline.report.faults import fault_lines
from acceptance_pipeline.report.overview import Overview


def junit_xml(overview: Overview) -> str:
    result = overview.result
    suite = Element("testsuite", name=overview.title)
    properties = SubElement(suite, "properties")
    for name, value in (
        ("verdict", result.verdict),
        ("decision", result.decision),
        ("explanation", overview.explanation),
        ("delivery_sha256", result.identity.delivery_sha256),
        ("contract_sha256", result.identity.contract_sha256),
    ):
        if value:
            SubElement(properties, "property", name=name, value=value)
    for record in result.checks:
        _add_case(suite, record, overview)
    for check_id in result.coverage.skipped:
        case = SubElement(suite, "testcase", classname=overview.title, name=check_id, time="0")
        SubElement(case, "skipped", message="The contract does not ask it of this delivery.")
    totals = {
        "tests": str(len(suite.findall("testcase"))),
        "failures": str(len(suite.findall("testcase/failure"))),
        "errors": str(len(suite.findall("testcase/error"))),
        "time": f"{result.runtime.elapsed_ms / 1000:.3f}",
    }
    suite.attrib.update(totals, skipped=str(len(suite.findall("testcase/skipped"))))
    root = Element("testsuites", totals, name="acceptance")
    root.append(suite)
    indent(root)
    text = phrases.legible(tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _add_case(suite: Element, record: CheckRecord, overview: Overview) -> None:
    time_s = f"{record.duration_ms / 1000:.3f}"
    case = SubElement(suite, "testcase", classname=overview.title, name=record.id, time=time_s)
    if why := _why_it_does_not_count(record, overview):
        SubElement(case, "skipped", message=f"{why}: {record.reason}")
    elif record.stands_in_the_way:
        tag = "failure" if record.status is Status.FAIL else "error"
        fault = SubElement(case, tag, type=record.status, message=record.reason)
        blocks = ["\n".join(lines) for lines in fault_lines(record, MOST_FAULTS)]
        fault.text = "\n\n".join([record.reason, *blocks])
    evidence = record.evidence
    SubElement(
        case, "system-out"
    ).text = f"{record.reason}\nA pass proves: {evidence.proves}\n{evidence.does_not_prove}"


def _why_it_does_not_count(record: CheckRecord, overview: Overview) -> str | None:
    """Such a check is skipped, since it must show neither as a failure nor as a pass."""
    if waiver := overview.waiver(record):
        return f"{record.status}, waived by {waiver.by} ({waiver.reason})"
    if record.nothing_to_assess:
        return "Nothing to assess"
    if record.required or record.status is Status.PASS:
        return None
    return "Report only" if record.status is Status.REPORT else f"Advisory {record.status}"
