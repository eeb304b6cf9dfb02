"""Reads a film's source as text, for calls that make two renders differ. Nothing is run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.documents import decode, read_bytes
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Authored, Fault, first_faults
from acceptance_pipeline.contract.outcome import Assumption, Measure, Outcome, judged
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.film.basis import rests_on, running_check
from acceptance_pipeline.film.parameters import SourceParameters

# The suffixes of source files, and the Pygments lexer that finds the comments in each.
_LANGUAGES = {
    **dict.fromkeys((".html", ".htm", ".svg", ".vue", ".svelte", ".astro"), "html"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts", ".tsx"), "typescript"),
    **dict.fromkeys((".scss", ".sass", ".less"), "less"),
    ".css": "css",
}
_EXEMPTION = "preview-only"
_MOST_LISTED = 200
_MEMBER = r"""\s*(?:\??\.\s*{0}\b|\[\s*["'`]{0}["'`]\s*\])"""
_NAMES = "|".join(
    (
        r"\bMath" + _MEMBER.format("random"),
        r"\b(?:Date|performance)" + _MEMBER.format("now"),
        r"\bperformance" + _MEMBER.format("timeOrigin"),
        r"\bTemporal" + _MEMBER.format("Now"),
        r"\bprocess" + _MEMBER.format("(?:hrtime|uptime)"),
        r"\bcrypto" + _MEMBER.format("randomInt"),
        r"\b(?:crypto\s*\.\s*)?(?:getRandomValues|randomUUID|randomBytes|randomFill(?:Sync)?)\b",
        r"\b(?:setTimeout|setInterval|setImmediate|requestAnimationFrame|requestIdleCallback)\b",
    )
)
_TRANSITION = (
    r"(?:\btransition(?:-duration|Duration)?\s*:|\.style\.transition(?:Duration)?\s*=)"
    r"(?!\s*[\"'`]?(?:none|0m?s)\s*(?:!important\s*)?[;}\"'`])"
)
_TAKEN_APART = r"\b(?:random|now)\b[\w\s,:]{0,200}\}\s*=\s*(?:Math|Date|performance)\b"
# With `new`, a date that is given its time reads no clock. Without it, every one does.
_DATE = (
    r"\bnew\s+Date\b(?:\s*\(\s*\)|(?!\s*\())"
    r"|(?P<fixed>\bnew\s+(?:\w+\.)?Date\s*\((?!\s*\)))|\bDate(?:\s*\(\s*\)|\()"
)
# Naming one is enough: `const roll = Math.random` calls it later.
_USE = re.compile(rf"{_NAMES}|{_TRANSITION}|{_TAKEN_APART}|{_DATE}")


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
        for use, is_exempt in _uses(name, decode(content, name, MissingEvidenceError)):
            (exemptions if is_exempt else offences).append(use)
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
        faults=first_faults(map(_fault, offences)),
        measure=Measure(len(offences), 0, "lines", subject=offences[0].file if offences else None),
        observations={
            "offences": [asdict(use) for use in offences[:_MOST_LISTED]],
            "exemptions": [asdict(use) for use in exemptions[:_MOST_LISTED]],
            "exempt_lines": len(exemptions),
        },
        assumptions=(Assumption(f"No render runs the {exempt}."),) if exemptions else (),
        does_not_prove=running_check(context).does_not_prove + caveat,
    )


def _sources(globs: Sequence[str], delivered: Sequence[str]) -> tuple[list[str], list[str]]:
    """What the globs match: the source files, and the others."""
    sources = {name for name in delivered if name.lower().endswith(tuple(_LANGUAGES))}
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


def _uses(name: str, text: str) -> Iterator[tuple[SourceUse, bool]]:
    """The first on each line, and whether that line is exempt."""
    if not _USE.search(text):
        return
    lines = text.splitlines()
    code = _without_comments(name, "\n".join(lines) + "\n")
    number, counted_to, last_noted = 1, 0, 0
    for found in _USE.finditer(code):
        number += code.count("\n", counted_to, found.start())
        counted_to = found.start()
        if not found["fixed"] and number != last_noted:
            last_noted = number
            uses = " ".join(found[0].split())
            yield SourceUse(name, number, uses), _EXEMPTION in lines[number - 1]


def _without_comments(name: str, text: str) -> str:
    """Each becomes a space, and keeps its line breaks."""
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Comment

    lexer = get_lexer_by_name(_LANGUAGES[name[name.rindex(".") :].lower()])
    parts = []
    for at, kind, token in lexer.get_tokens_unprocessed(text):
        is_comment = kind in (Comment, Comment.Single, Comment.Multiline)
        # In the text of JSX, an address or a glob only looks like the start of a comment.
        if is_comment and not re.fullmatch(r"\w://|.\w/\*", text[max(0, at - 2) : at + 2]):
            token = " " + "\n" * token.count("\n")
        parts.append(token)
    return "".join(parts)


def _fault(use: SourceUse) -> Fault:
    return Fault(
        use.file,
        f"{use.file}, line {use.line}, uses {use.uses}.",
        f"Replace {use.uses} with a function of the frame's time or a seeded generator, or mark "
        f"the line {_EXEMPTION} if no render runs it.",
        authored=Authored(use.file, f"line {use.line}"),
    )
