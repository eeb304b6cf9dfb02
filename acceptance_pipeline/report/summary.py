"""`summary.md`: the verdict, short enough for a comment on a pull request."""

import re
from collections.abc import Iterator, Sequence

from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.contract.result import CheckRecord, RequirementRecord
from acceptance_pipeline.report import phrases
from acceptance_pipeline.report.faults import fault_lines
from acceptance_pipeline.report.overview import Overview, is_rule

_MOST_ITEMS = 10
_MOST_FAULTS = 5
_MOST_CHARACTERS = 600
# An underscore inside a word is no markup, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")
# Code hosts make mentions, references and links of these, escaped or not.
_LINKED = re.compile(r"(@(?=\w)|#(?=\d)|:(?=//)|www(?=\.))", re.IGNORECASE)


def summary_md(overview: Overview) -> str:
    result = overview.result
    blocks = [
        f"## {phrases.label(result.outcome)}: {_text(overview.title)}",
        f"{_text(overview.explanation)} Checks: {overview.tally_words}.",
    ]
    changes = [f"{heading}: {_ids(ids)}" for heading, ids in overview.changes.items()]
    for heading, items in (
        ("The brief", list(map(_requirement, result.requirements))),
        ("What decided it", list(_deciding(overview))),
        ("Waived", list(_waivers(overview))),
        ("What was proved", list(_proved(overview)) if result.accepted else []),
        ("Advisory", [_check(record) for record in overview.warnings]),
        ("Since the revision before", changes),
        ("What this does not establish", list(_not_established(overview))),
    ):
        if items:
            lines = [f"- {item}" for item in items[:_MOST_ITEMS]]
            if len(items) > _MOST_ITEMS:
                lines.append(f"- and {len(items) - _MOST_ITEMS:,} more, in `report.html`")
            blocks += f"### {heading}", "\n".join(lines)
    blocks.append(
        f"`{result.outcome}`, delivery `{result.identity.delivery_sha256[:12]}`, "
        f"acceptance-pipeline {result.checker_version}. `report.html` has the rest."
    )
    return "\n\n".join(blocks) + "\n"


def _deciding(overview: Overview) -> Iterator[str]:
    # A comment has room for about twenty faults.
    most = max(1, min(_MOST_FAULTS, 2 * _MOST_ITEMS // max(len(overview.deciding), 1)))
    for record in overview.deciding:
        faults = ("  \n    ".join(map(_text, lines)) for lines in fault_lines(record, most))
        yield "\n  - ".join([_check(record), *faults])
    if overview.held_back:
        yield f"Not assessed as a result: {_ids([record.id for record in overview.held_back])}"


def _waivers(overview: Overview) -> Iterator[str]:
    for waiver in overview.waivers:
        yield f"{_text(waiver.check)}, by {_text(waiver.by)}: {_text(waiver.reason)}"


def _proved(overview: Overview) -> Iterator[str]:
    yield from (_check(record) for record in overview.proved if not is_rule(record))
    if rules := sum(map(is_rule, overview.proved)):
        yield f"**Pass** {counted(rules, 'library or audit rule')}"


def _not_established(overview: Overview) -> Iterator[str]:
    yield from map(_text, overview.unread)
    if overview.assumptions:
        yield f"Assumed, not measured: {_text(listed(overview.assumptions, 3))}"
    if overview.idle:
        yield f"Nothing to assess: {_ids([record.id for record in overview.idle])}"
    if skipped := overview.result.coverage.skipped:
        yield f"Skipped for this delivery: {_ids(skipped)}"
    for sentence, ids in overview.limits(of_rules=False).items():
        yield f"{_ids(ids)}: {_text(sentence)}"


def _requirement(row: RequirementRecord) -> str:
    return f"**{phrases.requirement_label(row)}** {_text(row.text)} ({_text(row.reason)})"


def _check(record: CheckRecord) -> str:
    return f"**{phrases.label(record.status)}** {_text(record.id)}: {_text(record.reason)}"


def _ids(ids: Sequence[str]) -> str:
    return _text(listed(ids))


def _text(words: str) -> str:
    """Someone's words on one line, with nothing in them that Markdown would act on."""
    line = phrases.legible(" ".join(words[: 2 * _MOST_CHARACTERS].split()))
    line = _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line))
    return phrases.shortened(_LINKED.sub(r"\1&#8203;", line), _MOST_CHARACTERS)
