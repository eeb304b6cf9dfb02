"""Rewrites every length of a flattened layer in another unit. Runs in a worker."""

from typing import Any

import numpy as np
from pxr import Gf, Sdf, Ts, Usd, UsdGeom, Vt

from acceptance_pipeline.authoring.audit.stage_units import length_power
from acceptance_pipeline.scene.solids import SIZE_ATTRIBUTES

_SIZES = (*SIZE_ATTRIBUTES, "extent")


def rescale_lengths(layer: Sdf.Layer, factor: float) -> None:
    """On the layer's own specs, so that a prototype is converted once for all its instances."""
    paths: list[Sdf.Path] = []
    layer.Traverse("/", paths.append)
    with Sdf.ChangeBlock():
        for prim in (layer.GetPrimAtPath(path) for path in paths if path.IsPrimPath()):
            _author_default_sizes(prim)
            for attribute in prim.attributes:
                if power := _power(prim, attribute.name):
                    _rescale(attribute, factor**power)
    _true_up_extents(Usd.Stage.Open(layer))


def _true_up_extents(stage: Usd.Stage) -> None:
    """Rounding must not make an extent wrong that was right: a rule compares them closely."""
    for prim in stage.TraverseAll():
        boundable = UsdGeom.Boundable(prim)
        if not boundable or not (extent := boundable.GetExtentAttr()).HasAuthoredValue():
            continue
        for time in extent.GetTimeSamples() or [Usd.TimeCode.Default()]:
            scaled = extent.Get(time)
            computed = UsdGeom.Boundable.ComputeExtentFromPlugins(boundable, time)
            if not scaled or not computed or len(scaled) != len(computed):
                continue
            if np.allclose(scaled, computed, rtol=0, atol=1e-6 * np.abs(computed).max()):
                extent.Set(computed, time)


def _power(prim: Sdf.PrimSpec, name: str) -> int:
    drive_type = prim.attributes.get(f"{name.rpartition(':')[0]}:type")
    return length_power(name, prim.typeName, not drive_type or drive_type.default != "acceleration")


def _author_default_sizes(prim: Sdf.PrimSpec) -> None:
    """A cube with no `size` is two units wide, whatever the unit."""
    definition = Usd.SchemaRegistry().FindConcretePrimDefinition(prim.typeName)
    for name in _SIZES if definition else ():
        fallback = definition.GetAttributeFallbackValue(name)
        if fallback is not None and name not in prim.attributes:
            kind = definition.GetAttributeDefinition(name).GetTypeName()
            Sdf.AttributeSpec(prim, name, kind).default = fallback


def _rescale(attribute: Sdf.AttributeSpec, factor: float) -> None:
    if attribute.HasDefaultValue():
        attribute.default = _scaled(attribute.default, factor)
    for code in attribute.ListTimeSamples():
        attribute.SetTimeSample(code, _scaled(attribute.QueryTimeSample(code), factor))
    if attribute.HasSpline():
        attribute.SetSpline(_scaled_spline(attribute.GetSpline(), factor))


def _scaled(value: Any, factor: float) -> Any:
    if isinstance(value, Gf.Matrix4d):
        return Gf.Matrix4d(value).SetTranslateOnly(value.ExtractTranslation() * factor)
    if isinstance(value, Vt.Matrix4dArray):
        return Vt.Matrix4dArray([_scaled(matrix, factor) for matrix in value])
    if isinstance(value, Vt.Vec3fArray | Vt.Vec3dArray | Vt.FloatArray | Vt.DoubleArray):
        return type(value).FromNumpy(np.asarray(value) * factor) if len(value) else value
    if isinstance(value, float | Gf.Vec2f | Gf.Vec3h | Gf.Vec3f | Gf.Vec3d):
        return value * factor
    return value


def _scaled_spline(spline: Ts.Spline, factor: float) -> Ts.Spline:
    for knot in list(spline.GetKnots().values()):
        if knot.IsDualValued():
            knot.SetPreValue(knot.GetPreValue() * factor)
        knot.SetValue(knot.GetValue() * factor)
        knot.SetPreTanSlope(knot.GetPreTanSlope() * factor)
        knot.SetPostTanSlope(knot.GetPostTanSlope() * factor)
        spline.SetKnot(knot)
    return spline
