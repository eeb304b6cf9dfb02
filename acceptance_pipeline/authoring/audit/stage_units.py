"""Which values are in stage units, in a scene and in a contract."""

from functools import cache
from typing import Any

from acceptance_pipeline.contract.globs import matches
from acceptance_pipeline.contract.plan import Plan, PlannedCheck

# Globs on an attribute's name, by the power of length in its unit.
_POWERS = {
    1: (
        "xformOp:translate* xformOp:transform* points extent extentsHint widths positions "
        "velocities accelerations size radius radiusTop radiusBottom height width length "
        "inputs:radius inputs:height inputs:width inputs:length clippingRange focusDistance "
        "focalLength *Aperture *ApertureOffset bindTransforms restTransforms translations offsets "
        "primvars:skel:geomBindTransform physics:gravityMagnitude physics:centerOfMass "
        "physics:velocity physics:localPos[01] physics:m??Distance physics:breakForce "
        "drive:linear:physics:target* drive:trans?:physics:target* drive:linear:physics:maxForce "
        "drive:trans?:physics:maxForce limit:trans?:physics:* limit:distance:physics:* "
        "state:linear:physics:*"
    ),
    2: (
        "physics:diagonalInertia physics:breakTorque drive:angular:physics:maxForce "
        "drive:rot?:physics:maxForce"
    ),
    -3: "physics:density",
}
_ANGULAR_GAINS = ("drive:angular:physics:[sd]*", "drive:rot?:physics:[sd]*")


@cache
def length_power(attribute_name: str, prim_type: str = "", is_force_drive: bool = True) -> int:
    """0 for a value that does not depend on the unit of length."""
    if attribute_name in ("physics:lowerLimit", "physics:upperLimit"):
        return int(prim_type == "PhysicsPrismaticJoint")
    if matches(attribute_name, _ANGULAR_GAINS):
        return 2 if is_force_drive else 0
    for power, globs in _POWERS.items():
        if matches(attribute_name, globs.split()):
            return power
    return 0


def in_other_units(plan: Plan, factor: float) -> Plan:
    """The plan that asks the same of a scene whose lengths were multiplied by `factor`."""
    checks = tuple(
        check.model_copy(update={"parameters": _parameters(check, factor)}) for check in plan.checks
    )
    return plan.model_copy(update={"checks": checks})


def _parameters(check: PlannedCheck, factor: float) -> dict[str, Any]:
    values: dict[str, Any] = _converted(check.parameters, factor)
    if (check.pack, check.check) == ("brief.measurements", "attribute_value"):
        values["unit_scale"] = values.get("unit_scale", 1) / _factor_of(values, factor)
    return values


def _converted(data: Any, factor: float) -> Any:
    if isinstance(data, list):
        return [_converted(item, factor) for item in data]
    if not isinstance(data, dict):
        return data
    values = {key: _converted(item, factor) for key, item in data.items()}
    if values.get("local_point"):
        values["local_point"] = _times(values["local_point"], factor)
    if values.get("metersPerUnit"):
        values["metersPerUnit"] = float(f"{values['metersPerUnit'] / factor:.12g}")
    if "attribute" in values and "value" in values:
        values["value"] = _times(values["value"], _factor_of(values, factor))
    return values


def _factor_of(row: dict[str, Any], factor: float) -> float:
    return factor ** length_power(row["attribute"].partition(".")[2])


def _times(value: Any, factor: float) -> Any:
    if factor == 1:
        return value
    return [item * factor for item in value] if isinstance(value, list) else value * factor
