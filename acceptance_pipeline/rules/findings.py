"""What rules find, and how any number of findings becomes one short outcome."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.outcome import Outcome, Status, errored, failed, passed, unknown
from acceptance_pipeline.contract.quantities import counted

_MOST_GROUPS = 10
_MOST_EXAMPLES = 5
_MOST_CHARACTERS = 400
_ANONYMOUS_LAYER = re.compile(r"anon:0x[0-9a-fA-F]+")
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}")
_PARTICULARS = re.compile(r"<[^>]*>|'[^']*'|\S*/\S*|\d+")


class Severity(StrEnum):
    """Gravest first. A crash leads, since the findings beside it may be incomplete."""

    CRASH = "crash"
    FAILURE = "failure"
    UNKNOWN = "unknown"
    WARNING = "warning"
    INFO = "info"


_RANKS = {severity: rank for rank, severity in enumerate(Severity)}


@dataclass(frozen=True)
class RuleFinding:
    """`prim` is a prim or property path, and empty for a finding about a file or the stage."""

    rule: str
    severity: Severity
    code: str
    message: str
    prim: str = ""

    @classmethod
    def of_error(cls, rule: str, error: AcceptanceError, prim: str = "") -> "RuleFinding":
        severities = {Status.FAIL: Severity.FAILURE, Status.UNKNOWN: Severity.UNKNOWN}
        severity = severities.get(error.status, Severity.CRASH)
        return cls(rule, severity, error.code, error.reason, prim)


def conclude(
    context: CheckContext,
    findings: Iterable[RuleFinding],
    subjects: int,
    all_well: str,
    warnings_as_failures: bool = False,
    **observations: Any,
) -> Outcome:
    """Record every finding in the table, and let the gravest decide."""
    ordered = sorted({_scrubbed(finding, context) for finding in findings}, key=_order)
    if not ordered:
        return passed(all_well, subjects=subjects, observations={**observations, "findings": {}})
    context.record(
        "rule_findings",
        rule=[finding.rule for finding in ordered],
        severity=[finding.severity.value for finding in ordered],
        prim=[finding.prim for finding in ordered],
        message=[finding.message for finding in ordered],
    )
    groups = _grouped(ordered)
    observations["findings"] = dict(Counter(finding.severity.value for finding in ordered))
    observations["groups"] = [_summary(group) for group in groups[:_MOST_GROUPS]]
    observations["groups_omitted"] = max(0, len(groups) - _MOST_GROUPS)
    fields: dict[str, Any] = {"subjects": max(subjects, 1), "observations": observations}

    first = ordered[0]
    reason = _sentence(first) + _others(len(groups[0]) - 1, len(ordered) - len(groups[0]))
    if first.severity is Severity.CRASH:
        return errored(first.code, f"{first.rule} could not finish. {reason}", **fields)
    if first.severity is Severity.FAILURE:
        return failed(first.code, reason, **fields)
    warnings = [finding for finding in ordered if finding.severity is Severity.WARNING]
    if warnings and warnings_as_failures:
        reason = _sentence(warnings[0]) + _others(0, len(ordered) - 1)
        return failed(warnings[0].code, f"{reason} Warnings count as failures.", **fields)
    if first.severity is Severity.UNKNOWN:
        return unknown(first.code, reason, **fields)
    if warnings:
        return passed(f"Passed with {counted(len(warnings), 'warning')}. {reason}", **fields)
    return passed(all_well, subjects=subjects, observations=observations)


def _scrubbed(finding: RuleFinding, context: CheckContext) -> RuleFinding:
    """Libraries print where the snapshot lies, and where a layer lies in memory."""
    message = finding.message.replace(f"{context.folder}/", "")
    message = _ADDRESS.sub("…", _ANONYMOUS_LAYER.sub("anon", message))
    return replace(finding, message=" ".join(message.split()))


def _order(finding: RuleFinding) -> tuple[int, str, str, str, str]:
    return _RANKS[finding.severity], finding.rule, finding.prim, finding.message, finding.code


def _grouped(ordered: Sequence[RuleFinding]) -> list[list[RuleFinding]]:
    """Findings that differ only in their paths, quoted names and numbers are one group."""
    groups = defaultdict(list)
    for finding in ordered:
        wording = _PARTICULARS.sub("", finding.message)
        groups[finding.severity, finding.rule, finding.code, wording].append(finding)
    return list(groups.values())


def _summary(group: Sequence[RuleFinding]) -> dict[str, Any]:
    return {
        "rule": group[0].rule,
        "severity": group[0].severity.value,
        "count": len(group),
        "message": _shortened(group[0].message),
        "prims": [finding.prim for finding in group[:_MOST_EXAMPLES] if finding.prim],
    }


def _sentence(finding: RuleFinding) -> str:
    message = _shortened(finding.message)
    if not message.endswith((".", "?", "…")):
        message += "."
    return message if finding.prim in message else f"{finding.prim}: {message}"


def _shortened(message: str) -> str:
    return message if len(message) <= _MOST_CHARACTERS else message[:_MOST_CHARACTERS] + "…"


def _others(alike: int, unlike: int) -> str:
    parts = []
    if alike:
        parts.append(f"{alike:,} more like it")
    if unlike:
        parts.append(counted(unlike, "other finding"))
    return f" Also {' and '.join(parts)}." if parts else ""
