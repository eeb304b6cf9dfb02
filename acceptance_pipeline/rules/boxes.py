"""Sizes, places and gaps, from the world boxes of shapes at one time code."""

from collections.abc import Iterator

from pxr import Usd, UsdGeom, UsdSkel

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged
from acceptance_pipeline.contract.quantities import listed, number, quantity
from acceptance_pipeline.rules import subjects
from acceptance_pipeline.rules.parameters import BOX_QUANTITIES, AxisGap, Bounds
from acceptance_pipeline.rules.time_queries import require_time_queries_end
from acceptance_pipeline.scene import geometry
from acceptance_pipeline.scene.geometry import Array, Box

_SHAPES = ("Cube", "Mesh", "Cylinder", "Sphere")


def bounds(context: CheckContext, parameters: Bounds) -> Outcome:
    scene = context.scene
    box = _world_box_m(context, scene.prim(parameters.path), parameters.time_code)
    values = (box.high - box.low, (box.low + box.high) / 2, box.low, box.high)
    measured = dict(zip(BOX_QUANTITIES, values, strict=True))
    error_m, name, axis = max(_errors_m(measured, parameters), key=lambda error: error[0])
    when = f"at time code {number(parameters.time_code)}"
    reason = (
        f"The {name.removesuffix('_m')} of {parameters.path} along {'XYZ'[axis]} is "
        f"{quantity(measured[name][axis], 'm')} {when}, {quantity(error_m, 'm')} from the required "
        f"{quantity(getattr(parameters, name)[axis], 'm')}; "
        f"the limit is {quantity(parameters.tolerance_m, 'm')}."
    )
    return judged(
        error_m <= parameters.tolerance_m,
        "bounds_differ",
        reason,
        measure=Measure(error_m, parameters.tolerance_m, "m", subject=parameters.path),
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
    reason = (
        f"{parameters.b} begins {quantity(abs(gap_m), 'm')} {side} {parameters.a} ends, {where}; "
        f"the least gap is {quantity(parameters.minimum_m, 'm')}."
    )
    return judged(
        gap_m + parameters.tolerance_m >= parameters.minimum_m,
        "gap_too_small",
        reason,
        subjects=2,
        measure=Measure(gap_m, least_m, "m", sense="at_least", subject=parameters.b),
        proves=f"The two shapes' world boxes are at least that far apart {where}.",
    )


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
