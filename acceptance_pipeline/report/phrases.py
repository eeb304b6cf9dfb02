"""Statuses, measures and next steps in plain words."""

import re
from collections.abc import Sequence
from datetime import datetime

from acceptance_pipeline.contract.outcome import Action, Measure
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.contract.result import ACCEPTED_WITH_WAIVER, CheckRecord, Verdict

NOTHING_TO_ASSESS = "NOTHING_TO_ASSESS"
ADVISORY = "ADVISORY"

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
    Action.REPAIR: "Producer: repair this and deliver again.",
    Action.SUPPLY: "Supply what is missing, then have it evaluated again.",
    Action.FIX_CONTRACT: "Owner: fix the contract.",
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


def shown_status(record: CheckRecord) -> str:
    return NOTHING_TO_ASSESS if record.nothing_to_assess else record.status


def next_step(record: CheckRecord) -> str | None:
    if record.id == "core.revision" and record.stands_in_the_way:
        return "Owner: approve the change with a provenance row or a waiver, or have it undone."
    if record.evidence.code in _NEXT_STEPS_BY_CAUSE:
        return _NEXT_STEPS_BY_CAUSE[record.evidence.code]
    return _NEXT_STEPS.get(record.evidence.action) if record.evidence.action else None


def observed(measure: Measure) -> str:
    is_rounding_noise = abs(measure.observed) < 1e-12 * abs(measure.limit or 0)
    return _in_unit_of(measure, 0.0 if is_rounding_noise else measure.observed)


def witness(measure: Measure, word: str = "") -> str:
    """The deciding value with its time: "650 mm at 0.5 s"."""
    when = "" if measure.at_s is None else f" at {quantity(measure.at_s, 's')}"
    return f"{observed(measure)} {word}".rstrip() + when


def allowed(measure: Measure) -> str | None:
    """The limit with its sense: "at most 1 mm", "2 ± 0.01 s"."""
    if measure.limit is None:
        return None
    limit = _in_unit_of(measure, measure.limit)
    if measure.sense != "equals":
        return f"{measure.sense.replace('_', ' ')} {limit}"
    if not measure.tolerance:
        return limit
    tolerance = quantity(measure.tolerance, measure.unit, digits=3)
    if limit.partition(" ")[2] == tolerance.partition(" ")[2]:
        limit = limit.partition(" ")[0]
    return f"{limit} ± {tolerance}"


def _in_unit_of(measure: Measure, value: float) -> str:
    """Offsets of a frame or so are said in milliseconds."""
    if measure.unit == "s" and measure.sense == "at_most" and 0 < (measure.limit or 0) < 0.1:
        return quantity(value * 1000, "ms", digits=4)
    return quantity(value, measure.unit)


def place(point_m: Sequence[float]) -> str:
    """A position to the micrometre, so that rounding noise reads as zero."""
    per_m, unit = (1000, "mm") if all(abs(value) < 1 for value in point_m) else (1, "m")
    return f"({', '.join(number(round(value, 6) * per_m, 7) for value in point_m)}) {unit}"


def mentions(text: str, path: str) -> bool:
    """Whether the text names this very prim, and not one whose path only begins alike."""
    return path in text and re.search(rf"{re.escape(path)}(?![\w/])", text) is not None


def moment(at_utc: str) -> str:
    """An ISO time, to the minute."""
    try:
        return f"{datetime.fromisoformat(at_utc):%Y-%m-%d %H:%M} UTC"
    except ValueError:
        return at_utc


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def legible(text: str) -> str:
    return _ILLEGIBLE.sub("\ufffd", text)
