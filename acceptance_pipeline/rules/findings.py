"""What rules find, and how any number of findings becomes one short outcome."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from pxr import Sdf, Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.fault import Authored, Fault, first_faults
from acceptance_pipeline.contract.outcome import (
    Assumption,
    Outcome,
    Status,
    errored,
    failed,
    passed,
    unknown,
)
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.rules.fixes import fix_for

ASSUMED = "assumed"
"""The code of a finding whose message is an assumption of the result."""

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
    """`prim` is a prim or property path, and empty for a finding about a file or the stage.

    Without a `fix`, that of its rule is given.
    """

    rule: str
    severity: Severity
    code: str
    message: str
    prim: str = ""
    fix: str = ""
    file: str = ""
    at_s: float | None = None

    @classmethod
    def of_error(
        cls, rule: str, error: AcceptanceError, prim: str = "", fix: str = "", file: str = ""
    ) -> "RuleFinding":
        severities = {Status.FAIL: Severity.FAILURE, Status.UNKNOWN: Severity.UNKNOWN}
        severity = severities.get(error.status, Severity.CRASH)
        return cls(rule, severity, error.code, error.reason, prim, fix, file)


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
    assumed = (finding.message for finding in ordered if finding.code == ASSUMED)
    fields: dict[str, Any] = {
        "subjects": max(subjects, 1),
        "observations": observations,
        "assumptions": tuple(map(Assumption, dict.fromkeys(assumed))),
    }
    harmless = (Severity.INFO,) if warnings_as_failures else (Severity.INFO, Severity.WARNING)
    faulty = (finding for finding in ordered if finding.severity not in harmless)
    fields["faults"] = first_faults(_fault(finding, context) for finding in faulty)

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
    return passed(all_well, **fields | {"subjects": subjects})


def _fault(finding: RuleFinding, context: CheckContext) -> Fault:
    subject = finding.file or finding.prim or context.admission.root_layer or ""
    fix = finding.fix or fix_for(finding.rule, finding.code, subject)
    authored = _authored(finding.prim, context) if finding.prim else None
    return Fault(subject, _sentence(finding), fix, at_s=finding.at_s, authored=authored)


def _authored(path: str, context: CheckContext) -> Authored | None:
    """Where a property's value is written, or where a prim is defined."""
    scene = context.scene
    found = scene.stage.GetObjectAtPath(path)
    if not found:
        return None
    if isinstance(found, Usd.Property):
        return scene.authored(found)
    specs = (spec for spec in found.GetPrimStack() if spec.specifier == Sdf.SpecifierDef)
    spec = next(specs, None)
    return Authored(scene.relative(spec.layer.identifier), str(spec.path)) if spec else None


def _scrubbed(finding: RuleFinding, context: CheckContext) -> RuleFinding:
    """Libraries print where the snapshot lies, and where a layer lies in memory."""
    message = context.admission.in_delivered_terms(context.scene.relative(finding.message))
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
