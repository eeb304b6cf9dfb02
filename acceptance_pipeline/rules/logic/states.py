"""Whether a state, such as a lamp's colour or a valve's position, is right at every moment.

OpenUSD holds a token, a string or a bool from one key to the next, so one reading of each stretch
between keys covers all time.
"""

import json
import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from pxr import Sdf, Usd

from acceptance_pipeline.checking.absence import absence_as_missing_evidence
from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import ContractError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import Outcome, failed, passed, unknown
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.rules.logic.parameters import (
    StateAgreement,
    StateParameters,
    StateTimeline,
)
from acceptance_pipeline.rules.networks import is_overridden
from acceptance_pipeline.scene.clock import Clock

State = str | bool | None
_TYPES = Sdf.ValueTypeNames


@dataclass(frozen=True)
class Expectation:
    """`at` gives the state that is due at a time code, and whether it is compared then.

    Either is None where a value is blocked. Neither changes except at `keys`.
    """

    source: str
    keys: Sequence[float]
    at: Callable[[float], tuple[State, State]]


@dataclass(frozen=True)
class Stretch:
    """From one time code until another. The interval's last moment is a stretch of no length."""

    start: float
    end: float
    observed: State
    expected: State
    is_active: State

    @property
    def is_blocked(self) -> bool:
        return self.is_active is not False and None in self.reading

    @property
    def differs(self) -> bool:
        return bool(self.is_active) and not self.is_blocked and self.observed != self.expected

    @property
    def reading(self) -> tuple[State, State, State]:
        return self.observed, self.expected, self.is_active


def agreement(context: CheckContext, parameters: StateAgreement) -> Outcome:
    clock = context.scene.clock()
    observed = _state_attribute(context, parameters.observed_attribute)
    expected = _state_attribute(context, parameters.expected_attribute)
    _require_type(expected, observed.GetTypeName())
    active = None
    if parameters.active_attribute:
        active = _state_attribute(context, parameters.active_attribute)
        _require_type(active, _TYPES.Bool)
    expectation = Expectation(
        parameters.expected_attribute,
        expected.GetTimeSamples() + (active.GetTimeSamples() if active else []),
        lambda code: (expected.Get(code), active.Get(code) if active else True),
    )
    return _judge(context, clock, parameters, observed, expectation)


def timeline(context: CheckContext, parameters: StateTimeline) -> Outcome:
    clock, rows = context.scene.clock(), parameters.expected_timeline
    observed = _state_attribute(context, parameters.observed_attribute)
    kind = observed.GetTypeName()
    if any(isinstance(row.value, bool) != (kind == _TYPES.Bool) for row in rows):
        wanted = "true or false" if kind == _TYPES.Bool else "text"
        reason = (
            f"{observed.GetPath()} is a {kind}, so each value of the timeline must be {wanted}."
        )
        raise ContractError("invalid_field", reason)
    codes = [clock.time_code(row.time_s) for row in rows]
    if any(later - earlier <= _rounding(clock) for earlier, later in pairwise(codes)):
        reason = "Two rows of expected_timeline fall on one time code of the scene's clock."
        raise ContractError("invalid_field", reason)

    def due(code: float) -> tuple[State, State]:
        row = rows[bisect_right(codes, code) - 1]
        return row.value, row.active

    return _judge(context, clock, parameters, observed, Expectation("the timeline", codes, due))


def _state_attribute(context: CheckContext, name: str) -> Usd.Attribute:
    """A schema's fallback is not the producer's word."""
    path = Sdf.Path(name)
    with absence_as_missing_evidence():
        attribute = context.scene.prim(str(path.GetPrimPath())).GetAttribute(path.name)
    if not (attribute and attribute.HasAuthoredValue()):
        raise MissingEvidenceError("value_absent", f"{name} has no authored value. Author one.")
    if attribute.GetTypeName() not in (_TYPES.Token, _TYPES.String, _TYPES.Bool):
        reason = f"{name} is a {attribute.GetTypeName()}. Author it as a token, string or bool."
        raise MissingEvidenceError("value_not_a_state", reason)
    if is_overridden(attribute):
        reason = f"{name} is connected, so its own value is not used. Disconnect it."
        raise MissingEvidenceError("value_overridden", reason)
    if (keys := attribute.GetNumTimeSamples()) > (most := context.limits.max_proof_samples):
        reason = f"{name} has {keys:,} keys: the limit max_proof_samples is {most:,}."
        raise MissingEvidenceError("limit_exceeded", reason)
    return attribute


def _require_type(attribute: Usd.Attribute, kind: Sdf.ValueTypeName) -> None:
    if attribute.GetTypeName() != kind:
        reason = f"{attribute.GetPath()} is a {attribute.GetTypeName()}. Author it as a {kind}."
        raise MissingEvidenceError("value_not_a_state", reason)


def _rounding(clock: Clock) -> float:
    """Time codes this near are one moment: 0.1 s at 24 a second is not quite the key at 2.4."""
    return max(1e-10, 16 * math.ulp(max(abs(clock.start_code), abs(clock.end_code))))


def _stretches(
    clock: Clock, parameters: StateParameters, observed: Usd.Attribute, expectation: Expectation
) -> list[Stretch]:
    """In order of time. Neighbours that read the same are joined."""
    start, end = clock.time_code(parameters.start_s), clock.time_code(parameters.end_s)
    rounding, edges = _rounding(clock), [start]
    for key in sorted({*observed.GetTimeSamples(), *expectation.keys}):
        if edges[-1] + rounding < key < end - rounding:
            edges.append(key)
    each = []
    for first, last in (*pairwise([*edges, end]), (end, end)):
        # At a key itself, a layer's own clock may round to the value before it.
        inside = max((first + last) / 2, first + rounding)
        each.append(Stretch(first, last, observed.Get(inside), *expectation.at(inside)))
    runs = (list(run) for _, run in groupby(each, key=lambda stretch: stretch.reading))
    return [replace(run[0], end=run[-1].end) for run in runs]


def _judge(
    context: CheckContext,
    clock: Clock,
    parameters: StateParameters,
    observed: Usd.Attribute,
    expectation: Expectation,
) -> Outcome:
    name, stretches = (
        parameters.observed_attribute,
        _stretches(clock, parameters, observed, expectation),
    )
    during = f"from {quantity(parameters.start_s, 's')} to {quantity(parameters.end_s, 's')}"
    if wrong := [each for each in stretches if each.differs]:
        authored = context.scene.authored(observed)
        faults = first_faults(
            replace(_fault(clock, name, each, expectation.source), authored=authored)
            for each in wrong
        )
        more = f" It differs in {counted(len(wrong), 'stretch', 'stretches')}." * (len(wrong) > 1)
        return failed("state_differs", faults[0].finding + more, faults=faults)
    if blocked := next((each for each in stretches if each.is_blocked), None):
        whose = name if blocked.observed is None else "An attribute that it is compared with"
        reason = f"{whose} is blocked {_when(clock, blocked)}. Author a value there."
        return unknown("value_blocked", reason)
    idle = [each for each in stretches if not each.is_active]
    if len(idle) == len(stretches):
        reason = f"{name} was not compared: no moment {during} is active. Supply one that is."
        return unknown("never_active", reason, subjects=0)
    proved = f"{name} agrees with {expectation.source} at every moment {during}"
    if not idle:
        return passed(f"{proved}.", proves=f"{proved}.")
    idle_s = quantity(sum(each.end - each.start for each in idle) / clock.codes_per_s, "s")
    proved += " that is active."
    unchecked = f"{name} was not compared for the {idle_s} that are not active."
    return passed(f"{proved} {unchecked}", proves=proved, unchecked=(unchecked,))


def _when(clock: Clock, stretch: Stretch) -> str:
    first, last = (quantity(clock.elapsed_s(code), "s", 7) for code in (stretch.start, stretch.end))
    return f"at {first}" if stretch.start == stretch.end else f"from {first} to {last}"


def _fault(clock: Clock, name: str, stretch: Stretch, source: str) -> Fault:
    found, due = (f"{json.dumps(each, ensure_ascii=False):.80}" for each in stretch.reading[:2])
    first, last = (number(code, 9) for code in (stretch.start, stretch.end))
    until = "" if stretch.start == stretch.end else f", and hold it until {last}"
    return Fault(
        name,
        f"{name} is {found} {_when(clock, stretch)}, where {source} has {due}.",
        f"Key {name} to {due} at time code {first}{until}.",
        at_s=clock.elapsed_s(stretch.start),
        interval_s=(clock.elapsed_s(stretch.start), clock.elapsed_s(stretch.end)),
    )
