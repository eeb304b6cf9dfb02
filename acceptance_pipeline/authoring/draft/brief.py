"""Splits a brief into sentences. What each means is for its owner to say."""

import re
from pathlib import Path

from acceptance_pipeline.contract.documents import decode, read_bytes
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.model import MOST_REQUIREMENTS

_MOST_BYTES = 1024**2
_MARKER = re.compile(r"^(?:[-*+•–]|\d{1,3}[.)]|\(?[a-z]\)|#+)\s+(?:\[[ xX]\]\s+)?")
# An editor wraps only long lines, so a short one ends its sentence even with no full stop.
_WRAPPED_FROM = 60
_END = re.compile(r"(?<=[.!?;])\s+|(?<=[.!?][\"”’)])\s+|(?<=[。！？；])")  # noqa: RUF001
_ABBREVIATION = re.compile(
    r"\b(?:e\.g|i\.e|approx|ca|cf|vs|max|min|incl|excl|fig|no|ref|rev|dia)\.$", re.IGNORECASE
)


def read_brief(path: Path) -> str:
    return decode(read_bytes(path, _MOST_BYTES, UsageError), path.name, UsageError)


def sentences_of(brief: str) -> list[str]:
    """Every word is in one of them, headings included, so that nothing is dropped unseen."""
    sentences: list[str] = []
    for paragraph in _paragraphs(brief):
        pieces: list[str] = []
        for piece in _END.split(paragraph):
            if pieces and _ABBREVIATION.search(pieces[-1]) and not piece[:1].isupper():
                pieces[-1] += f" {piece}"
            else:
                pieces.append(piece)
        sentences += [piece.removesuffix(";") for piece in pieces if re.search(r"\w", piece)]
    if not sentences:
        raise UsageError("brief_empty", "The brief has no sentences.")
    if len(sentences) > MOST_REQUIREMENTS:
        reason = f"The brief has {len(sentences):,} sentences; the most is {MOST_REQUIREMENTS:,}."
        raise UsageError("limit_exceeded", reason)
    return sentences


def _paragraphs(brief: str) -> list[str]:
    paragraphs: list[str] = []
    runs_on = False
    for line in (" ".join(line.split()) for line in brief.splitlines()):
        text = _MARKER.sub("", line)
        if runs_on and text and text == line:
            paragraphs[-1] += f" {text}"
        else:
            paragraphs.append(text)
        runs_on = len(line) >= _WRAPPED_FROM and not line.startswith("#")
    return paragraphs
