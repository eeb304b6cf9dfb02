"""What a check answers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, TypeVar

from acceptance_pipeline.contract.fault import Fault

Judged = TypeVar("Judged")


class Status(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    UNKNOWN = "UNKNOWN"
    ERROR = "ERROR"
    REPORT = "REPORT"


MEASURED = (Status.PASS, Status.FAIL, Status.REPORT)
# The codes of checks that never ran, because something else stood in their way.
NOT_RUN = ("not_admitted", "prerequisite_not_passed")


class Action(StrEnum):
    """The next step after anything but a pass."""

    REPAIR = "repair"
    SUPPLY = "supply"
    FIX_CONTRACT = "fix_contract"
    RETRY = "retry"
    REVIEW = "review"


@dataclass(frozen=True)
class Measure:
    """The deciding value of a numeric check, and where it occurred.

    With the sense `equals`, `limit` is the target and `tolerance` the distance allowed from it.
    """

    observed: float
    limit: float | None
    unit: str
    sense: Literal["at_most", "at_least", "equals"] = "at_most"
    tolerance: float | None = None
    at_s: float | None = None
    subject: str | None = None
    expected_m: tuple[float, ...] | None = None
    actual_m: tuple[float, ...] | None = None

    @property
    def excess(self) -> float:
        """How far past the limit, as a share of what is allowed. Negative when within it."""
        if self.limit is None:
            return self.observed
        if self.sense == "equals":
            allowed = self.tolerance or 0.0
            beyond = abs(self.observed - self.limit) - allowed
        else:
            allowed = abs(self.limit)
            beyond = self.observed - self.limit
            if self.sense == "at_least":
                beyond = -beyond
        return beyond / allowed if allowed else beyond


@dataclass(frozen=True)
class Assumption:
    """Something that a result rests on and that nobody measured.

    `attribute` is set for an authored value, for which the owner's provenance row can vouch.
    """

    text: str
    attribute: str | None = None


@dataclass(frozen=True)
class Picture:
    """A picture that a check attached, by its path in the evidence."""

    path: str
    caption: str = ""


@dataclass(frozen=True)
class RunResult:
    """What one simulation showed. `run` is its folder beneath `simulation/` in the evidence."""

    run: str
    timestep_s: float
    status: Status
    observed: float | None = None


@dataclass(frozen=True)
class Outcome:
    """One check's answer.

    `proves` and `does_not_prove` replace the declaration's sentences, so as to fill in this run's
    window, times or timesteps. `faults` and the watched `prims` come worst first. `vouched` lists
    the attributes that the owner has approved, and `unchecked` says in sentences what the check
    came across and did not read. `observations` holds further JSON data, for people: no code
    decides anything by it.
    """

    status: Status
    reason: str
    subjects: int = 1
    measure: Measure | None = None
    code: str | None = None
    action: Action | None = None
    observations: Mapping[str, Any] = field(default_factory=dict)
    assumptions: tuple[Assumption, ...] = ()
    proves: str | None = None
    does_not_prove: str | None = None
    faults: tuple[Fault, ...] = ()
    prims: tuple[str, ...] = ()
    runs: tuple[RunResult, ...] = ()
    images: tuple[Picture, ...] = ()
    vouched: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()


def passed(reason: str, **fields: Any) -> Outcome:
    return Outcome(Status.PASS, reason, **fields)


def reported(reason: str, **fields: Any) -> Outcome:
    return Outcome(Status.REPORT, reason, **fields)


def failed(code: str, reason: str, **fields: Any) -> Outcome:
    return Outcome(Status.FAIL, reason, code=code, **{"action": Action.REPAIR, **fields})


def unknown(code: str, reason: str, **fields: Any) -> Outcome:
    return Outcome(Status.UNKNOWN, reason, code=code, **{"action": Action.SUPPLY, **fields})


def errored(code: str, reason: str, **fields: Any) -> Outcome:
    return Outcome(Status.ERROR, reason, code=code, **{"action": Action.RETRY, **fields})


def judged(within_limit: bool, code: str, reason: str, **fields: Any) -> Outcome:
    """PASS or FAIL with one reason. Write the test so that a NaN makes it false."""
    return passed(reason, **fields) if within_limit else failed(code, reason, **fields)


_GRAVITY = (Status.REPORT, Status.PASS, Status.UNKNOWN, Status.ERROR, Status.FAIL)


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The outcome that decides among several subjects: by status, then by measure."""
    return max(outcomes, key=_gravity)


def worst_first(items: Iterable[Judged], key: Callable[[Judged], Outcome]) -> list[Judged]:
    """Ranked as `worst` ranks their outcomes. Equals keep their order."""
    return sorted(items, key=lambda item: _gravity(key(item)), reverse=True)


def _gravity(outcome: Outcome) -> tuple[int, float]:
    excess = outcome.measure.excess if outcome.measure else 0.0
    return _GRAVITY.index(outcome.status), excess
