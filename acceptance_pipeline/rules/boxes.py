"""Sizes, places and gaps, from the world boxes of shapes at one time code."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pxr import Usd, UsdGeom, UsdSkel

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Cause, Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged
from acceptance_pipeline.contract.quantities import compared, listed, number, quantity
from acceptance_pipeline.contract.units import UNIT_SLIPS
from acceptance_pipeline.rules import subjects
from acceptance_pipeline.rules.parameters import BOX_QUANTITIES, AxisGap, Bounds
from acceptance_pipeline.rules.time_queries import elapsed_s, require_time_queries_end
from acceptance_pipeline.scene import geometry
from acceptance_pipeline.scene.authorship import authored_on_stage, authored_op
from acceptance_pipeline.scene.geometry import Array, Box

_SHAPES = ("Cube", "Mesh", "Cylinder", "Sphere")


def bounds(context: CheckContext, parameters: Bounds) -> Outcome:
    scene = context.scene
    box = _world_box_m(context, scene.prim(parameters.path), parameters.time_code)
    values = (box.high - box.low, (box.low + box.high) / 2, box.low, box.high)
    measured = dict(zip(BOX_QUANTITIES, values, strict=True))
    errors = sorted(_errors_m(measured, parameters), key=lambda error: -error[0])
    when = f"at time code {number(parameters.time_code)}"
    faults = [
        _box_fault(context, parameters, name, axis, float(measured[name][axis]))
        for _, name, axis in errors
    ]
    error_m, limit_m = errors[0][0], parameters.tolerance_m
    beyond = [fault for fault, error in zip(faults, errors, strict=True) if not error[0] <= limit_m]
    if beyond and (factor := _unit_slip(measured, parameters)):
        meters = number(scene.meters_per_unit() * factor)
        fix = f"Set metersPerUnit to {meters}: the box is right in those units."
        authored = authored_on_stage(scene, "metersPerUnit")
        beyond = [replace(fault, cause=Cause.UNITS, fix=fix, authored=authored) for fault in beyond]
    off, allowed = compared(error_m, limit_m, "m")
    return judged(
        error_m <= limit_m,
        "bounds_differ",
        f"{faults[0].finding} That is {off} off, and the limit is {allowed}.",
        measure=Measure(error_m, limit_m, "m", subject=parameters.path),
        faults=tuple(beyond),
        observations=measured,
        proves=f"The shape's world box has the required size and place {when}.",
    )


def axis_gap(context: CheckContext, parameters: AxisGap) -> Outcome:
    scene = context.scene
    prims = [scene.prim(parameters.a), scene.prim(parameters.b)]
    a, b = (_world_box_m(context, prim, parameters.time_code) for prim in prims)
    axis = "xyz".index(parameters.axis)
    gap_m = float(b.low[axis] - a.high[axis])
    least_m = parameters.minimum_m - parameters.tolerance_m
    where = f"along {parameters.axis.upper()} at time code {number(parameters.time_code)}"
    side = "after" if gap_m >= 0 else "before"
    gap, least = compared(abs(gap_m), parameters.minimum_m, "m")
    reason = (
        f"{parameters.b} begins {gap} {side} {parameters.a} ends, {where}; "
        f"the least gap is {least}."
    )
    short = quantity(parameters.minimum_m - gap_m, "m", 3)
    direction, along = np.eye(3)[axis], parameters.axis.upper()
    fault = Fault(
        parameters.b,
        reason,
        f"Move {parameters.b} by {short} along +{along}, away from {parameters.a}.",
        other=parameters.a,
        observed=gap_m,
        limit=least_m,
        unit="m",
        at_s=elapsed_s(scene, parameters.time_code),
        world_m=tuple(np.where(direction, b.low, (b.low + b.high) / 2)),
        direction=tuple(direction),
        authored=authored_op(scene, prims[1], "translate"),
    )
    return judged(
        gap_m + parameters.tolerance_m >= parameters.minimum_m,
        "gap_too_small",
        reason,
        subjects=2,
        faults=(fault,),
        measure=Measure(gap_m, least_m, "m", sense="at_least", subject=parameters.b),
        proves=f"The two shapes' world boxes are at least that far apart {where}.",
    )


def _box_fault(
    context: CheckContext, parameters: Bounds, name: str, axis: int, value_m: float
) -> Fault:
    scene, path, along = context.scene, parameters.path, "XYZ"[axis]
    wanted_m = getattr(parameters, name)[axis]
    found, wanted = compared(value_m, wanted_m, "m")
    what = f"{name.removesuffix('_m')} of {path} along {along}"
    when = f"at time code {number(parameters.time_code)}"
    change = quantity(abs(wanted_m - value_m), "m", 3)
    is_short, is_size = wanted_m > value_m, name == "size_m"
    resize = f"Make {path} {change} {'longer' if is_short else 'shorter'} along {along}."
    move = (
        f"Move the {name.removesuffix('_m')} of {path} by {change} along {'-+'[is_short]}{along}."
    )
    return Fault(
        path,
        f"The {what} is {found} {when}, and must be {wanted}.",
        resize if is_size else move,
        observed=value_m - wanted_m,
        limit=parameters.tolerance_m,
        unit="m",
        at_s=elapsed_s(scene, parameters.time_code),
        direction=None if is_size else tuple(np.eye(3)[axis] * (1 if is_short else -1)),
        authored=authored_op(scene, scene.prim(path), "scale" if is_size else "translate"),
    )


def _unit_slip(measured: dict[str, Array], wanted: Bounds) -> float | None:
    """The change of units, if there is one, with which the check would pass."""
    # Any box that is made small enough lies at the origin, so only a size can show it.
    for factor in UNIT_SLIPS if any(wanted.size_m or ()) else ():
        rescaled = {name: values * factor for name, values in measured.items()}
        if all(error[0] <= wanted.tolerance_m for error in _errors_m(rescaled, wanted)):
            return factor
    return None


def _errors_m(measured: dict[str, Array], wanted: Bounds) -> Iterator[tuple[float, str, int]]:
    for name, values in measured.items():
        for axis, target in enumerate(getattr(wanted, name) or ()):
            if target is not None:
                yield abs(float(values[axis]) - target), name, axis


def _world_box_m(context: CheckContext, prim: Usd.Prim, time_code: float) -> Box:
    scene = context.scene
    meters = scene.meters_per_unit()
    if prim.GetTypeName() not in _SHAPES:
        beneath = [
            str(shape.GetPath()) for shape in geometry.geometry_beneath(prim) if shape != prim
        ]
        advice = f"Name one beneath it: {listed(beneath, 3)}." if beneath else "Supply a Mesh."
        reason = f"{prim.GetPath()} is not a Cube, Mesh, Cylinder or Sphere. {advice}"
        raise MissingEvidenceError("geometry_unsupported", reason)
    require_time_queries_end(scene)
    _require_drawn_by_its_transform(context, prim)
    time = Usd.TimeCode(time_code)
    box = geometry.bounds(prim, UsdGeom.XformCache(time).GetLocalToWorldTransform(prim), time)
    return Box(box.low * meters, box.high * meters)


def _require_drawn_by_its_transform(context: CheckContext, prim: Usd.Prim) -> None:
    """These checks place the authored points by the prim's transform, as check-3d does."""
    path = str(prim.GetPath())
    lineage = (prim.GetStage().GetPrimAtPath(each) for each in prim.GetPath().GetPrefixes())
    is_rigged = any(each.IsA(UsdSkel.Root) for each in lineage)
    if not is_rigged and not subjects.INSTANCERS.count(context):
        return
    surfaces = [each for each in context.drawn.beneath("/", hidden=True) if each.prim == prim]
    if not surfaces or any(each.instancing for each in surfaces):
        how = "is a prototype, which is drawn only where it is instanced"
    elif surfaces[0].shape.skin or surfaces[0].shape.blend:
        how = "is posed by a skeleton or by blend shapes"
    else:
        return
    reason = f"{path} {how}, so its own box is not what is drawn."
    fix = "The owner can measure what is drawn with geometry.asset/size."
    raise MissingEvidenceError("not_rigid", f"{reason} {fix}", [Fault(path, reason, fix)])
