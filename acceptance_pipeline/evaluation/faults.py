"""Completes an outcome's faults, so that every check that does not pass has some."""

import math
from dataclasses import fields, replace
from typing import Any

from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import NOT_RUN, Action, Measure, Outcome, Status
from acceptance_pipeline.contract.quantities import compared, quantity

_WHOLE_DELIVERY = "the delivery"
_NEXT_STEPS = {
    Action.REPAIR: "Repair what the finding names, and deliver again.",
    Action.SUPPLY: "Supply what the finding asks for, and deliver again.",
    Action.FIX_CONTRACT: "The owner must correct the contract. The delivery need not change.",
    Action.REVIEW: "A person must review the delivery. It need not change.",
    Action.RETRY: "The operator must run this again. The delivery need not change.",
}


def faults_of(outcome: Outcome) -> tuple[Fault, ...]:
    """The check's own or, if it gave none, one made from its measure and its reason."""
    if outcome.status in (Status.PASS, Status.REPORT) or outcome.code in NOT_RUN:
        return ()
    return tuple(map(_storable, first_faults(outcome.faults or [_plain_fault(outcome)])))


def _plain_fault(outcome: Outcome) -> Fault:
    measure = outcome.measure
    subject = (measure and measure.subject) or next(iter(outcome.prims), _WHOLE_DELIVERY)
    fault = Fault(subject, outcome.reason, _NEXT_STEPS[outcome.action or Action.REPAIR])
    if measure is None:
        return fault
    return replace(
        fault,
        fix=(_fix_of(measure, subject) if outcome.status is Status.FAIL else None) or fault.fix,
        observed=measure.observed,
        limit=measure.limit,
        unit=measure.unit,
        at_s=measure.at_s,
        world_m=measure.actual_m,
    )


def _fix_of(measure: Measure, subject: str) -> str | None:
    if measure.limit is None or not 0 < measure.excess < math.inf:
        return None
    observed, limit = compared(measure.observed, measure.limit, measure.unit)
    wanted = {"at_most": f"at most {limit}", "at_least": f"at least {limit}", "equals": limit}
    moment = "" if measure.at_s is None else f" at {quantity(measure.at_s, 's', 3)}"
    return f"Change {subject} so that the {observed}{moment} becomes {wanted[measure.sense]}."


def _storable(fault: Fault) -> Fault:
    """With plain numbers for NumPy's, and without those that JSON cannot hold."""
    changes: dict[str, Any] = {}
    for field in fields(fault):
        value = getattr(fault, field.name)
        if hasattr(value, "tolist"):
            value = changes[field.name] = value.tolist()
        if isinstance(value, list | tuple):
            numbers = tuple(map(float, value))
            changes[field.name] = numbers if all(map(math.isfinite, numbers)) else None
        elif isinstance(value, float) and not math.isfinite(value):
            changes[field.name] = None
    return replace(fault, **changes)
