"""Reads a film's source as text, for calls that make two renders differ. Nothing is run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.documents import decode, read_bytes
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Assumption, Measure, Outcome, judged
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.film.basis import rests_on, running_check
from acceptance_pipeline.film.parameters import SourceParameters

SOURCE_SUFFIXES = (
    *(".html", ".htm", ".css", ".scss", ".sass", ".less", ".svg", ".vue", ".svelte", ".astro"),
    *(".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),
)
_EXEMPTION = "preview-only"
_MOST_LISTED = 200
_MEMBER = r"""\s*(?:\??\.\s*{0}\b|\[\s*["'`]{0}["'`]\s*\])"""
_NAMES = "|".join(
    (
        r"\bMath" + _MEMBER.format("random"),
        r"\b(?:Date|performance)" + _MEMBER.format("now"),
        r"\b(?:setTimeout|setInterval|requestAnimationFrame)\b",
    )
)
_TRANSITION = r"\btransition(?:-duration|Duration)?\s*:|\.style\.transition(?:Duration)?\s*="
_CALL = re.compile(rf"(?:{_NAMES})(?=\s*\()|\bnew\s+Date\s*\(\s*\)|{_TRANSITION}")
_TAKEN_APART = r"\b(?:random|now)\b[\w\s,:]{0,200}\}\s*=\s*(?:Math|Date)\b"
# `const roll = Math.random` calls it later. A comment that only names it does not.
_MENTION = re.compile(rf"{_NAMES}|{_TAKEN_APART}|\bnew\s+Date\b(?!\s*\()")
_COMMENT = re.compile(r"(?:^|\s)//.*|/\*.*?(?:\*/|$)|^\s*\*\s.*")


@dataclass(frozen=True)
class SourceUse:
    file: str
    line: int
    uses: str


@rests_on("supplied")
def check_source(context: CheckContext, parameters: SourceParameters) -> Outcome:
    names, unread = _sources(parameters.sources, list(context.admission.files))
    offences: list[SourceUse] = []
    exemptions: list[SourceUse] = []
    for name in names:
        path = context.delivered_file(name)
        content = read_bytes(path, context.limits.max_table_bytes, MissingEvidenceError)
        for finding, is_exempt in _findings(name, decode(content, name, MissingEvidenceError)):
            (exemptions if is_exempt else offences).append(finding)
    exempt = f"{counted(len(exemptions), 'line')} marked {_EXEMPTION}"
    if offences:
        first = offences[0]
        reason = f"{first.file}, line {first.line}, uses {first.uses}. "
        reason += f"In all, {counted(len(offences), 'line')} can make two renders differ"
    else:
        reason = f"No line of {counted(len(names), 'source file')} uses a clock, timer or chance"
    caveat = f" Not being web source, {listed(unread)} went unread." if unread else ""
    return judged(
        not offences,
        "source_not_deterministic",
        reason + (f", apart from {exempt}." if exemptions else "."),
        subjects=len(names),
        measure=Measure(len(offences), 0, "lines", subject=offences[0].file if offences else None),
        observations={
            "offences": [asdict(finding) for finding in offences[:_MOST_LISTED]],
            "exemptions": [asdict(finding) for finding in exemptions[:_MOST_LISTED]],
            "exempt_lines": len(exemptions),
        },
        assumptions=(Assumption(f"No render runs the {exempt}."),) if exemptions else (),
        does_not_prove=running_check(context).does_not_prove + caveat,
    )


def _sources(globs: Sequence[str], delivered: Sequence[str]) -> tuple[list[str], list[str]]:
    """What the globs match: the source files, and the others."""
    sources = {name for name in delivered if name.lower().endswith(SOURCE_SUFFIXES)}
    found: set[str] = set()
    for glob in globs:
        matching = [name for name in delivered if _matches(name.split("/"), glob.split("/"))]
        if sources.isdisjoint(matching):
            raise MissingEvidenceError("file_absent", f"No delivered source file matches {glob}.")
        found.update(matching)
    return sorted(found & sources), sorted(found - sources)


def _matches(parts: Sequence[str], globs: Sequence[str]) -> bool:
    if not globs:
        return not parts
    if globs[0] == "**":
        return any(_matches(parts[skipped:], globs[1:]) for skipped in range(len(parts) + 1))
    return bool(parts) and fnmatchcase(parts[0], globs[0]) and _matches(parts[1:], globs[1:])


def _findings(name: str, text: str) -> Iterator[tuple[SourceUse, bool]]:
    for number, line in enumerate(text.splitlines(), start=1):
        if found := _CALL.search(line) or _MENTION.search(_COMMENT.sub("", line)):
            yield SourceUse(name, number, " ".join(found[0].split())), _EXEMPTION in line
