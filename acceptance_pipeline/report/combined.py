"""One `summary.md` and one `junit.xml` for several deliveries, joined from each one's own."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, indent, parse, tostring

from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.contract.result import Verdict
from acceptance_pipeline.store.evidence import Evidence

SUMMARY, JUNIT = "summary.md", "junit.xml"
WORST_FIRST = (Verdict.ERROR, Verdict.REJECT, Verdict.INSUFFICIENT, Verdict.ACCEPT)
# A comment in both Markdown and XML. By it, `--replace` knows these files from anyone else's.
_MARK = "<!-- Written by acceptance-pipeline for several deliveries. -->"


def combined_files(judged: Mapping[str, Evidence]) -> dict[str, str]:
    """The text of each file, by its name. `judged` is by the names of the evidence folders."""
    return {SUMMARY: _summary(list(judged.values())), JUNIT: _junit(judged)}


def is_combined_file(path: Path) -> bool:
    return path.is_file() and path.read_bytes().rstrip().endswith(_MARK.encode())


def _summary(judged: list[Evidence]) -> str:
    """The worst come first. An accepted delivery gives its heading alone."""
    accepted = sum(evidence.result.accepted for evidence in judged)
    blocks = [f"# {accepted:,} of {counted(len(judged), 'delivery', 'deliveries')} accepted"]
    for evidence in sorted(judged, key=lambda each: WORST_FIRST.index(each.verdict)):
        own = (evidence.folder / SUMMARY).read_text(encoding="utf-8").strip()
        blocks.append(own.partition("\n")[0] if evidence.result.accepted else own)
    blocks.append("Each delivery's folder has its `report.html`, with what a pass does not show.")
    return "\n\n".join([*blocks, _MARK]) + "\n"


def _junit(judged: Mapping[str, Evidence]) -> str:
    root = Element("testsuites", name="acceptance")
    for name, evidence in judged.items():
        for suite in parse(evidence.folder / JUNIT).getroot():
            if name != evidence.result.runtime.origin.name:
                # Two deliveries of one name would be one suite to a CI server.
                suite.set("name", name)
                for case in suite.iter("testcase"):
                    case.set("classname", name)
            root.append(suite)
    for total in ("tests", "failures", "errors"):
        root.set(total, str(sum(int(suite.attrib[total]) for suite in root)))
    root.set("time", f"{sum(float(suite.attrib['time']) for suite in root):.3f}")
    indent(root)
    text = tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n{_MARK}\n'
