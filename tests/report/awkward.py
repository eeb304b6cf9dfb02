"""Evidence in which every name, reason and unit is the same awkward text."""

from acceptance_pipeline.contract.fault import Authored, Fault
from acceptance_pipeline.contract.outcome import Assumption, Measure
from acceptance_pipeline.contract.result import Waiver
from tests.report.results import record, reported, result_of

AWKWARD = [
    '</script><img src=x onerror="alert(1)">',
    "]]><!-- &amp; <a b='c'>",
    "=SUM(A1:A9)",
    "**bold** _it_ `code` [link](x) ![p](y) ~~gone~~ | $x$ \\",
    "# heading",
    "1. item",
    "{{ 7 * 7 }} é 字",
]


def awkward_evidence(folder, words):
    failed = record(
        words,
        "FAIL",
        words,
        measure=Measure(2.0, 1.0, words, at_s=1.0, subject=words),
        faults=[Fault(words, words, words, world_m=(0, 0, 0), authored=Authored(words, words))],
        assumptions=[Assumption(words)],
        observations={words: words, "basis": words, "rows": [{words: words}]},
    )
    waivers = [Waiver(check=words, by=words, reason=words, at_utc=words)]
    result = result_of(
        [failed], words, unchecked=[words], files=[words], waivers=waivers, intended_use=words
    )
    return reported(
        folder,
        result,
        curves=[{"check": words, "curve": words, "time_s": [0, 1], "value": 2.0, "unit": words}],
        rule_findings=[dict.fromkeys(("check", "rule", "severity", "prim", "message"), words)],
    )
