"""Counts of children, stage metadata and attribute values, against the owner's."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from pxr import Sdf, Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged
from acceptance_pipeline.contract.quantities import counted, listed, number
from acceptance_pipeline.rules.networks import is_overridden
from acceptance_pipeline.rules.parameters import AttributeValue, Children, Metadata
from acceptance_pipeline.rules.time_queries import elapsed_s, require_time_queries_end
from acceptance_pipeline.scene.authorship import authored_on_stage
from acceptance_pipeline.scene.stage import Scene


def children(context: CheckContext, parameters: Children) -> Outcome:
    parent = context.scene.prim(parameters.parent)
    every_child = parent.GetFilteredChildren(Usd.TraverseInstanceProxies())
    count = sum(child.GetTypeName() == parameters.type for child in every_child)
    reason = (
        f"{parameters.parent} has {counted(count, 'child', 'children')} of type "
        f"{parameters.type}, and must have {parameters.count:,}."
    )
    change = counted(abs(count - parameters.count), f"{parameters.type} prim")
    verb = "Add" if count < parameters.count else "Remove"
    fix = f"{verb} {change} directly beneath {parameters.parent}."
    return judged(
        count == parameters.count,
        "count_differs",
        reason,
        measure=Measure(count, parameters.count, "", "equals", 0, subject=parameters.parent),
        faults=(Fault(parameters.parent, reason, fix, observed=count, limit=parameters.count),),
    )


def metadata(context: CheckContext, parameters: Metadata) -> Outcome:
    scene = context.scene
    root = scene.stage.GetRootLayer().pseudoRoot
    authored = {key: root.GetInfo(key) if root.HasInfo(key) else None for key in parameters.values}
    faults = []
    for key, wanted in parameters.values.items():
        found = authored[key]
        if found is None:
            finding = f"{scene.root_layer} does not author {key}; it must be {_show(wanted)}."
        elif not _agrees(found, wanted, parameters.tolerance):
            finding = f"{key} is {_show(found)} in {scene.root_layer}, not {_show(wanted)}."
        else:
            continue
        fix = f"Export {scene.root_layer} with {key} = {_show(wanted)}, converting its content."
        fault = Fault(scene.root_layer, finding, fix, authored=authored_on_stage(scene, key))
        faults.append(
            fault if isinstance(wanted, str) else replace(fault, observed=found, limit=wanted)
        )
    all_well = f"{scene.root_layer} authors {listed(list(authored))} as required."
    return judged(
        not faults,
        "metadata_differs",
        " ".join(fault.finding for fault in faults) or all_well,
        faults=tuple(faults),
        subjects=len(authored),
        observations={"authored": authored},
    )


def attribute_value(context: CheckContext, parameters: AttributeValue) -> Outcome:
    name, expected = parameters.attribute, parameters.expected
    value = _authored_value(context.scene, name, parameters.time_code)
    when = f"at time code {number(parameters.time_code)}"
    proves = f"The attribute has the required value {when}."

    def fault_of(finding: str, wanted: Any) -> Fault:
        scene = context.scene
        return Fault(
            name,
            finding,
            f"Set {name} to {_show(wanted)}.",
            at_s=elapsed_s(scene, parameters.time_code),
            authored=scene.authored(scene.stage.GetAttributeAtPath(name)),
        )

    if isinstance(expected, str | bool):
        found = value.path if isinstance(value, Sdf.AssetPath) else value
        is_equal = type(found) is type(expected) and found == expected
        reason = f"{name} is {_show(found)} {when}, and must be {_show(expected)}."
        return judged(
            is_equal, "value_differs", reason, proves=proves, faults=(fault_of(reason, expected),)
        )

    wanted = np.array(expected)
    if parameters.expected_encoding == "srgb":
        wanted = np.where(wanted <= 0.04045, wanted / 12.92, ((wanted + 0.055) / 1.055) ** 2.4)
    numbers = np.array(value)
    if numbers.dtype.kind not in "iuf" or numbers.size != wanted.size:
        kind = counted(wanted.size, "number")
        reason = f"{name} is {_show(value)}, which is not {kind}. Author it so."
        raise MissingEvidenceError("value_not_numeric", reason)
    # An array of one, such as a constant displayColor, stands for its element.
    scaled = numbers.astype(float).reshape(wanted.shape) * parameters.unit_scale
    error = float(np.abs(scaled - wanted).max())
    measure = Measure(error, parameters.tolerance, "", subject=name)
    reason = (
        f"{name} is {_show(scaled.tolist())} {when}, and must be within "
        f"{number(parameters.tolerance)} of {_show(wanted.tolist())}."
    )
    fault = fault_of(reason, (wanted / parameters.unit_scale).tolist())
    signed = float(max(np.ravel(scaled - wanted), key=abs))
    return judged(
        error <= parameters.tolerance,
        "value_differs",
        reason,
        faults=(replace(fault, observed=signed, limit=parameters.tolerance),),
        measure=measure if math.isfinite(error) else None,
        observations={"value": scaled, "expected": wanted},
        proves=proves,
    )


def _authored_value(scene: Scene, name: str, time_code: float) -> Any:
    """A schema's fallback is not the producer's word."""
    path = Sdf.Path(name)
    try:
        attribute = scene.prim(str(path.GetPrimPath())).GetAttribute(path.name)
    except DefectError as error:
        raise MissingEvidenceError("value_absent", f"{name} has no value: {error}") from error
    require_time_queries_end(scene)
    time = Usd.TimeCode(time_code)
    is_authored = attribute and attribute.GetResolveInfo(time).HasAuthoredValue()
    value = attribute.Get(time) if is_authored else None
    if value is None:
        raise MissingEvidenceError("value_absent", f"{name} has no authored value. Author one.")
    if is_overridden(attribute):
        reason = (
            f"{name} is connected to {attribute.GetConnections()[0]}, so its own value is not "
            "used. Disconnect it, or ask for the value there."
        )
        raise MissingEvidenceError("value_overridden", reason)
    return value


def _agrees(found: Any, wanted: str | float, tolerance: float) -> bool:
    return bool(found == wanted if isinstance(wanted, str) else abs(found - wanted) <= tolerance)


def _show(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return number(value, digits=9)
    if isinstance(value, list):
        return f"({', '.join(map(_show, value))})"
    return f'"{value:.80}"' if isinstance(value, str) else f"{value!s:.80}"
