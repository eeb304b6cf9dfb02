"""Statuses, measures and next steps in plain words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from acceptance_pipeline.contract.outcome import Action, Measure, Status
from acceptance_pipeline.contract.quantities import compared, number, quantity
from acceptance_pipeline.contract.result import (
    ACCEPTED_WITH_WAIVER,
    CheckRecord,
    RequirementRecord,
    Verdict,
)

NOTHING_TO_ASSESS = "NOTHING_TO_ASSESS"
ADVISORY = "ADVISORY"
OUTCOMES = (
    Verdict.ACCEPT,
    ACCEPTED_WITH_WAIVER,
    Verdict.REJECT,
    Verdict.INSUFFICIENT,
    Verdict.ERROR,
    "PENDING",
)

# Each status's words, and the class that colours it.
_STATUSES: dict[str, tuple[str, str]] = {
    Verdict.ACCEPT: ("Accepted", "good"),
    Verdict.REJECT: ("Rejected", "bad"),
    Verdict.INSUFFICIENT: ("Insufficient evidence", "open"),
    Verdict.ERROR: ("Evaluation error", "broken"),
    ACCEPTED_WITH_WAIVER: ("Accepted with waiver", "waived"),
    "PENDING": ("Pending", "quiet"),
    "PASS": ("Pass", "good"),
    "FAIL": ("Fail", "bad"),
    "UNKNOWN": ("Unknown", "open"),
    "ERROR": ("Error", "broken"),
    "REPORT": ("Report", "quiet"),
    ADVISORY: ("Advisory not passed", "open"),
    NOTHING_TO_ASSESS: ("Nothing to assess", "quiet"),
}
_NEXT_STEPS = {
    Action.REPAIR: "Repair this, and deliver again.",
    Action.SUPPLY: "Supply what is missing, then have it evaluated again.",
    Action.FIX_CONTRACT: "Owner: fix the contract.",
    Action.REVIEW: "A person must review the delivery. It need not change.",
    Action.RETRY: "Run the evaluation again. This result says nothing about the delivery.",
}
# Here nothing is missing that anyone could simply hand over.
_NEXT_STEPS_BY_CAUSE: dict[str | None, str] = {
    "timesteps_disagree": "Producer: deliver with more margin. Or owner: ask for finer timesteps.",
    "friction_decides": "Producer: author frictions with which every run passes.",
}
# What XML forbids, what a terminal obeys, and the marks that reverse the text after them.
_ILLEGIBLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def label(status: str) -> str:
    """A status, a verdict or a decision as people say it."""
    return _STATUSES.get(status, (status, ""))[0]


def tone(status: str) -> str:
    return _STATUSES.get(status, ("", "quiet"))[1]


def verdict_counts(outcomes: Iterable[str]) -> dict[str, int]:
    """In the order in which every page lists them."""
    counts = Counter(outcomes)
    return {outcome: counts[outcome] for outcome in OUTCOMES if counts[outcome]}


def shown_status(record: CheckRecord) -> str:
    return NOTHING_TO_ASSESS if record.nothing_to_assess else record.status


def next_step(record: CheckRecord) -> str | None:
    """For a record that names no fault, and so has no `fix`."""
    if record.id == "core.revision" and record.stands_in_the_way:
        return "Owner: approve the change with a provenance row or a waiver, or have it undone."
    if record.evidence.code in _NEXT_STEPS_BY_CAUSE:
        return _NEXT_STEPS_BY_CAUSE[record.evidence.code]
    return _NEXT_STEPS.get(record.evidence.action) if record.evidence.action else None


def requirement_label(requirement: RequirementRecord) -> str:
    if requirement.status is Status.PASS:
        return "Signed" if requirement.signature else "Met"
    return "Not met" if requirement.status is Status.FAIL else "Unresolved"


def observed(measure: Measure) -> str:
    return _in_one_unit(measure)[0]


def witness(measure: Measure, word: str = "") -> str:
    """The deciding value with its time: "650 mm at 0.5 s"."""
    when = "" if measure.at_s is None else f" at {quantity(measure.at_s, 's', 4)}"
    return f"{observed(measure)} {word}".rstrip() + when


def allowed(measure: Measure) -> str | None:
    """The limit with its sense: "at most 1 mm", "2 ± 0.01 s"."""
    if measure.limit is None:
        return None
    limit = _in_one_unit(measure)[1]
    if measure.sense != "equals":
        return f"{measure.sense.replace('_', ' ')} {limit}"
    if not measure.tolerance:
        return limit
    tolerance = quantity(measure.tolerance, measure.unit, digits=3)
    if limit.partition(" ")[2] == tolerance.partition(" ")[2]:
        limit = limit.partition(" ")[0]
    return f"{limit} ± {tolerance}"


def _in_one_unit(measure: Measure) -> tuple[str, str]:
    """The measure and its limit. Offsets of a frame or so are said in milliseconds."""
    limit = measure.observed if measure.limit is None else measure.limit
    value = 0.0 if abs(measure.observed) < 1e-12 * abs(limit) else measure.observed
    if measure.unit == "s" and measure.sense == "at_most" and 0 < (measure.limit or 0) < 0.1:
        return compared(value * 1000, limit * 1000, "ms")
    return compared(value, limit, measure.unit)


def place(point_m: Sequence[float]) -> str:
    """A position to a tenth of a millimetre, or to a millimetre once it is in metres."""
    per_m, unit = (1000, "mm") if all(abs(value) < 1 for value in point_m) else (1, "m")
    rounded = (round(value, 4 if unit == "mm" else 3) * per_m for value in point_m)
    return f"({', '.join(number(value, 7) for value in rounded)}) {unit}"


def mentions(text: str, path: str) -> bool:
    """Whether the text names this very prim, and not one whose path only begins alike."""
    return path in text and re.search(rf"{re.escape(path)}(?![\w/])", text) is not None


def moment(at_utc: str) -> str:
    """An ISO time, to the minute."""
    try:
        return f"{datetime.fromisoformat(at_utc):%Y-%m-%d %H:%M} UTC"
    except ValueError:
        return at_utc


def run_moment(folder_name: str) -> str:
    """When a study's run started, from its folder's name, which has no colons."""
    return moment(re.sub(r"T(\d\d)-(\d\d)-", r"T\1:\2:", folder_name))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def short_paths(text: str) -> str:
    """For a legend. A robot's links nest, so their paths differ only at the end."""
    return re.sub(r"(?:/\w+){3,}((?:/\w+){2})", r"…\1", text)


def legible(text: str) -> str:
    return _ILLEGIBLE.sub("\ufffd", text)
