"""Whether the scene holds the owner's physical parameters."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from pxr import Gf, Sdf, Usd, UsdPhysics

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError
from acceptance_pipeline.contract.fault import Fault, first_faults
from acceptance_pipeline.contract.outcome import (
    Assumption,
    Outcome,
    Status,
    passed,
    unknown,
    worst_first,
)
from acceptance_pipeline.contract.quantities import counted, number
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.physics.inspection.effects import why_idle
from acceptance_pipeline.physics.inspection.parameters import Basis, Provenance, ProvenanceRow

_RELATIVE_TOLERANCE = 1e-6
_WEAKEST_FIRST = ("any", *get_args(Basis))


def parameters(context: CheckContext, parameters: Provenance) -> Outcome:
    context.scene.require_usable_rates()
    rows = parameters.parameters
    outcomes = [_judge_row(context, row, parameters.require) for row in rows]
    ranked = worst_first(outcomes, key=lambda outcome: outcome)
    deciding = ranked[0]
    if deciding.status is Status.PASS:
        deciding = passed(f"The scene holds the owner's {counted(len(rows), 'value')}.")
    listed = [
        {**row.model_dump(mode="json", exclude_none=True), "status": outcome.status}
        for row, outcome in zip(rows, outcomes, strict=True)
    ]
    covered = [row["attribute"] for row in listed if row["status"] is not Status.FAIL]
    return replace(
        deciding,
        subjects=len(rows),
        faults=first_faults(fault for each in ranked for fault in each.faults),
        vouched=tuple(covered),
        assumptions=tuple(_unusual_units(context)),
        observations={"covered": covered, "rows": listed},
    )


def _unusual_units(context: CheckContext) -> Iterator[Assumption]:
    """Rows are in stage units, and few owners think of a mass in anything but kilograms."""
    unit_kg = UsdPhysics.GetStageKilogramsPerUnit(context.scene.stage)
    if unit_kg != 1:
        yield Assumption(f"The rows are read in the stage's unit of mass, {number(unit_kg)} kg.")


def _judge_row(context: CheckContext, row: ProvenanceRow, require: str) -> Outcome:
    try:
        _require_value(context, _attribute_in_effect(context, row), row)
    except DefectError as error:
        return error.outcome()
    if _WEAKEST_FIRST.index(row.basis) < _WEAKEST_FIRST.index(require):
        finding, fix = f"{row.attribute} is only {row.basis}.", f"Supply a value that is {require}."
        faults = (Fault(row.attribute, finding, fix),)
        return unknown("basis_too_weak", f"{finding} {fix}", faults=faults)
    return passed(row.attribute)


def _attribute_in_effect(context: CheckContext, row: ProvenanceRow) -> Usd.Attribute:
    """The owner's value proves nothing where it has been left behind, unread."""
    path = Sdf.Path(row.attribute)
    prim = context.scene.prim(str(path.GetPrimPath()))
    attribute = prim.GetAttribute(path.name)
    if not attribute or not attribute.HasAuthoredValue():
        hint = suggestion(path.name, prim.GetAuthoredPropertyNames()) if not attribute else ""
        fix = f"Author {path.name} = {_shown(row.value)} on {prim.GetPath()}."
        raise _defect(
            "parameter_absent", Fault(row.attribute, f"{path} is not authored.{hint}", fix)
        )
    if idle := why_idle(context, attribute):
        finding = f"{path} has no effect, because {idle.cause}."
        fault = Fault(row.attribute, finding, idle.fix, authored=context.scene.authored(attribute))
        raise _defect("parameter_unused", fault)
    return attribute


def _defect(code: str, fault: Fault) -> DefectError:
    return DefectError(code, fault.finding, (fault,))


def _require_value(context: CheckContext, attribute: Usd.Attribute, row: ProvenanceRow) -> None:
    owners = _shown(row.value)
    fault = Fault(
        row.attribute,
        f"{row.attribute} is animated by a spline.",
        f"Set {row.attribute} to {owners}, with no keys.",
        authored=context.scene.authored(attribute),
    )
    if attribute.HasSpline():
        raise _defect("parameter_differs", fault)
    values = [attribute.Get(time) for time in attribute.GetTimeSamples()]
    if attribute.Get() is not None or not values:
        values.append(attribute.Get())
    for value in map(_plain, values):
        if _same(value, row.value):
            continue
        finding = f"{row.attribute} is {_shown(value)}, but the owner's value is {owners}."
        if isinstance(value, float) and isinstance(row.value, float) and math.isfinite(value):
            fault = replace(fault, observed=value, limit=row.value)
        raise _defect("parameter_differs", replace(fault, finding=finding))


def _plain(value: Any) -> Any:
    if isinstance(value, Gf.Quatf | Gf.Quatd | Gf.Quath):
        return (value.real, *value.imaginary)
    return tuple(value) if hasattr(value, "__len__") and not isinstance(value, str) else value


def _same(value: Any, expected: Any) -> bool:
    if isinstance(expected, str | bool) or np.asarray(value).dtype.kind not in "iuf":
        return type(value) is type(expected) and value == expected
    if np.shape(value) != np.shape(expected):
        return False
    error = np.linalg.norm(np.subtract(value, expected))
    return bool(error <= _RELATIVE_TOLERANCE * np.linalg.norm(expected))


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_shown, value[:10]))})"
    return number(value, 7) if isinstance(value, float) else f"{value!s:.80}"
