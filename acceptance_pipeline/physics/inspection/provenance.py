"""Whether the scene holds the owner's physical parameters."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
from pxr import Gf, Sdf, Usd, UsdPhysics

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError
from acceptance_pipeline.contract.outcome import Outcome, Status, passed, unknown, worst
from acceptance_pipeline.contract.quantities import counted, number
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.physics.inspection.parameters import Basis, Provenance, ProvenanceRow
from acceptance_pipeline.physics.world.colliders import bound_materials
from acceptance_pipeline.physics.world.parsed_stage import parse

_RELATIVE_TOLERANCE = 1e-6
_WEAKEST_FIRST = ("any", *get_args(Basis))


def parameters(context: CheckContext, parameters: Provenance) -> Outcome:
    context.scene.require_usable_rates()
    rows = parameters.parameters
    outcomes = [_judge_row(context, row, parameters.require) for row in rows]
    deciding = worst(outcomes)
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
        vouched=tuple(covered),
        observations={"covered": covered, "rows": listed},
    )


def _judge_row(context: CheckContext, row: ProvenanceRow, require: str) -> Outcome:
    try:
        attribute = _attribute_in_effect(context, Sdf.Path(row.attribute))
        _require_value(attribute, row)
    except DefectError as error:
        return error.outcome()
    if _WEAKEST_FIRST.index(row.basis) < _WEAKEST_FIRST.index(require):
        reason = f"{row.attribute} is only {row.basis}. Supply a value that is {require}."
        return unknown("basis_too_weak", reason)
    return passed(row.attribute)


def _attribute_in_effect(context: CheckContext, path: Sdf.Path) -> Usd.Attribute:
    """The owner's value proves nothing where it has been left behind, unread."""
    prim = context.scene.prim(str(path.GetPrimPath()))
    attribute = prim.GetAttribute(path.name)
    if not attribute or not attribute.HasAuthoredValue():
        hint = suggestion(path.name, prim.GetAuthoredPropertyNames()) if not attribute else ""
        raise DefectError("parameter_absent", f"{path} is not authored.{hint}")
    is_standard = path.name.startswith(("physics:", "drive:", "limit:"))
    if is_standard and path.name not in prim.GetPrimDefinition().GetPropertyNames():
        reason = f"{path} has no effect, because the schema that it belongs to is not applied."
        raise DefectError("parameter_unused", reason)
    if is_standard and prim.HasAPI(UsdPhysics.MaterialAPI):
        in_use = context.shared(UsdPhysics.MaterialAPI, lambda: _materials_in_use(prim.GetStage()))
        if in_use is not None and str(prim.GetPath()) not in in_use:
            reason = f"{path} has no effect, because no enabled collider is bound to its material."
            raise DefectError("parameter_unused", reason)
    return attribute


def _materials_in_use(stage: Usd.Stage) -> set[str] | None:
    """None for a library of materials, which has no colliders at all."""
    shapes = [found for _, found in parse(stage) if isinstance(found, UsdPhysics.ShapeDesc)]
    enabled = (shape for shape in shapes if shape.collisionEnabled)
    return {path for shape in enabled for path in bound_materials(shape)} if shapes else None


def _require_value(attribute: Usd.Attribute, row: ProvenanceRow) -> None:
    if attribute.HasSpline():
        raise DefectError("parameter_differs", f"{row.attribute} is animated by a spline.")
    values = [attribute.Get(time) for time in attribute.GetTimeSamples()]
    if attribute.Get() is not None or not values:
        values.append(attribute.Get())
    for value in map(_plain, values):
        if not _same(value, row.value):
            reason = (
                f"{row.attribute} is {_shown(value)}, but the owner's value is {_shown(row.value)}."
            )
            raise DefectError("parameter_differs", reason)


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
