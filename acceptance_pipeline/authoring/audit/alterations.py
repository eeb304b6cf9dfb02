"""The edits to time, transforms and physics. Each takes a flattened layer and returns it altered.

They run in a worker, on a layer that has no file behind it.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics

from acceptance_pipeline.authoring.audit.editing import editable, free_suffix, shift_in_world
from acceptance_pipeline.authoring.audit.lengths import rescale_lengths
from acceptance_pipeline.scene.clock import Clock


def keep(layer: Sdf.Layer) -> Sdf.Layer:
    return layer


def set_clock(layer: Sdf.Layer, clock: Clock) -> Sdf.Layer:
    layer.startTimeCode, layer.endTimeCode = clock.start_code, clock.end_code
    layer.timeCodesPerSecond = clock.codes_per_s
    return layer


def retime(layer: Sdf.Layer, offset: float, scale: float, clock: Clock) -> Sdf.Layer:
    """Through a layer offset, so that OpenUSD itself moves samples, splines and time values."""
    wrapper = Sdf.Layer.CreateAnonymous()
    for key in layer.pseudoRoot.ListInfoKeys():
        wrapper.pseudoRoot.SetInfo(key, layer.pseudoRoot.GetInfo(key))
    wrapper.subLayerPaths.append(layer.identifier)
    wrapper.subLayerOffsets[0] = Sdf.LayerOffset(offset, scale)
    return set_clock(Usd.Stage.Open(wrapper).Flatten(addSourceFileComment=False), clock)


def set_units(layer: Sdf.Layer, meters_per_unit: float) -> Sdf.Layer:
    layer.pseudoRoot.SetInfo("metersPerUnit", meters_per_unit)
    return layer


def convert_units(layer: Sdf.Layer, meters_per_unit: float, factor: float) -> Sdf.Layer:
    rescale_lengths(layer, factor)
    return set_units(layer, meters_per_unit)


def set_values(layer: Sdf.Layer, values: Mapping[str, float]) -> Sdf.Layer:
    stage = Usd.Stage.Open(layer)
    for path, value in values.items():
        editable(stage, path)
        stage.GetAttributeAtPath(path).Set(value)
    return layer


def set_mass(layer: Sdf.Layer, body: str, mass: float) -> Sdf.Layer:
    stage = Usd.Stage.Open(layer)
    UsdPhysics.MassAPI.Apply(editable(stage, body)).CreateMassAttr(mass)
    return layer


def stray(
    layer: Sdf.Layer, path: str, from_code: float, to_code: float, offset_m: Sequence[float]
) -> Sdf.Layer:
    """Add a detour that is `offset_m` wide, in world axes, half-way between the two time codes."""
    stage = Usd.Stage.Open(layer)
    middle = (from_code + to_code) / 2
    detour, offset = shift_in_world(editable(stage, path), offset_m, middle)
    for code, value in ((from_code, Gf.Vec3d(0)), (middle, offset), (to_code, Gf.Vec3d(0))):
        detour.Set(value, code)
    return layer


def turn(layer: Sdf.Layer, path: str, tip: Sequence[float], angle_deg: float) -> Sdf.Layer:
    """Turn about the axis that moves `tip` most."""
    stage = Usd.Stage.Open(layer)
    xformable = UsdGeom.Xformable(editable(stage, path))
    ops, resets = xformable.GetOrderedXformOps(), xformable.GetResetXformStack()
    # Inside a scale, a turn would shear the part.
    place, arm = len(ops), Gf.Vec3d(*tip)
    while place and ops[place - 1].GetName().startswith("xformOp:scale"):
        place -= 1
        arm = ops[place].GetOpTransform(stage.GetStartTimeCode()).TransformDir(arm)
    adders = (xformable.AddRotateXOp, xformable.AddRotateYOp, xformable.AddRotateZOp)
    rotation = adders[int(np.abs(arm).argmin())](opSuffix=free_suffix(xformable))
    rotation.Set(angle_deg)
    xformable.SetXformOpOrder([*ops[:place], rotation, *ops[place:]], resets)
    return layer


def wrap(layer: Sdf.Layer, path: str, time_code: float) -> Sdf.Layer:
    """Take a whole turn off every key after `time_code`, as 350° to 370° becomes 350° to 10°."""
    stage = Usd.Stage.Open(layer)
    editable(stage, path)
    attribute = stage.GetAttributeAtPath(path)
    keys = {code: attribute.Get(code) for code in attribute.GetTimeSamples()}
    before, after = attribute.GetBracketingTimeSamples(time_code)
    step = np.atleast_1d(np.subtract(keys[after], keys[before], dtype=float))
    whole_turn = 360 * np.sign(step) * np.eye(len(step))[np.abs(step).argmax()]
    # All keys are written again: beneath an instance, the new ones hide the prototype's.
    for code, value in keys.items():
        if value is not None and code >= after:
            value = type(value)(*(np.atleast_1d(value) - whole_turn).tolist())
        attribute.Set(Sdf.ValueBlock() if value is None else value, code)
    return layer
