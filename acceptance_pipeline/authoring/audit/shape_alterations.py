"""The edits that change what is drawn. Each takes a flattened layer and returns it altered."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdSkel, Vt

from acceptance_pipeline.authoring.audit.editing import editable, free_suffix, shift_in_world
from acceptance_pipeline.authoring.summary.model import Foot
from acceptance_pipeline.contract.result import VariantSet
from acceptance_pipeline.scene.clock import Clock

SLIDE_PERIOD_S = 0.5
_MOST_SLIDE_KEYS = 2000


def resize(layer: Sdf.Layer, path: str, factor: float) -> Sdf.Layer:
    """Scale the shapes about their own origins, so that no watched transform changes."""
    stage = Usd.Stage.Open(layer)
    for prim in list(_shapes(stage, path)):
        if prim.IsA(UsdGeom.Mesh) and _skeleton_of(prim):
            binding = UsdSkel.BindingAPI(prim).CreateGeomBindTransformAttr()
            binding.Set((binding.Get() or Gf.Matrix4d(1)) * Gf.Matrix4d().SetScale(factor))
        else:
            xformable = UsdGeom.Xformable(prim)
            xformable.AddScaleOp(opSuffix=free_suffix(xformable)).Set(Gf.Vec3f(factor))
    return layer


def turn_inside_out(layer: Sdf.Layer, path: str) -> Sdf.Layer:
    stage = Usd.Stage.Open(layer)
    orientation = UsdGeom.Mesh(editable(stage, path)).CreateOrientationAttr()
    is_left = orientation.Get() == UsdGeom.Tokens.leftHanded
    orientation.Set(UsdGeom.Tokens.rightHanded if is_left else UsdGeom.Tokens.leftHanded)
    return layer


def detach(layer: Sdf.Layer, path: str, offset_m: Sequence[float]) -> Sdf.Layer:
    stage = Usd.Stage.Open(layer)
    shift, offset = shift_in_world(editable(stage, path), offset_m, stage.GetStartTimeCode())
    shift.Set(offset)
    return layer


def freeze(layer: Sdf.Layer, path: str, code: float) -> Sdf.Layer:
    """What is drawn stays as it is at `code`, while the transforms and bones above it go on."""
    stage = Usd.Stage.Open(layer)
    for prim in list(_shapes(stage, path)):
        world = UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(code)
        if str(prim.GetPath()) == path:
            prim = _stand_in(layer, prim)
        for attribute in prim.GetAuthoredAttributes():
            value = attribute.Get(code)
            if attribute.GetName().startswith(("primvars:skel:", "skel:")):
                attribute.Block()
            elif attribute.GetNumTimeSamples() and value is not None:
                attribute.Clear()
                attribute.Set(value)
        xformable = UsdGeom.Xformable(prim)
        placing = xformable.AddTransformOp(opSuffix=free_suffix(xformable))
        placing.Set(world)
        xformable.SetXformOpOrder([placing], resetXformStack=True)
    return layer


def slide_foot(layer: Sdf.Layer, foot: Foot, clock: Clock, offset_m: Sequence[float]) -> Sdf.Layer:
    """The one joint swings to and fro by `offset_m`, in world axes. All above it is untouched."""
    stage = Usd.Stage.Open(layer)
    animation = UsdSkel.Animation(editable(stage, foot.animation))
    query = UsdSkel.Cache().GetSkelQuery(UsdSkel.Skeleton(stage.GetPrimAtPath(foot.skeleton)))
    parent = query.GetTopology().GetParent(list(query.GetJointOrder()).index(foot.joint))
    row = list(animation.GetJointsAttr().Get()).index(foot.joint)
    translations = animation.GetTranslationsAttr()
    steps = min(math.ceil(8 * clock.duration_s / SLIDE_PERIOD_S), _MOST_SLIDE_KEYS)
    even = np.linspace(clock.start_code, clock.end_code, steps + 1)
    offset = Gf.Vec3d(*offset_m) / UsdGeom.GetStageMetersPerUnit(stage)
    keys = {}
    for code in np.union1d(even, translations.GetTimeSamples()).tolist():
        cache = UsdGeom.XformCache(code)
        if parent < 0:
            above = cache.GetLocalToWorldTransform(query.GetPrim())
        else:
            above = query.ComputeJointWorldTransforms(cache)[parent]
        swing = math.sin(math.tau * clock.elapsed_s(code) / SLIDE_PERIOD_S)
        keys[code] = np.array(translations.Get(code))
        keys[code][row] += np.array(above.GetInverse().TransformDir(offset * swing))
    for code, values in keys.items():
        translations.Set(Vt.Vec3fArray.FromNumpy(values), code)
    return layer


def break_variant(layer: Sdf.Layer, original: VariantSet) -> Sdf.Layer:
    """Flattening dropped the set. It comes back with one option that draws nothing."""
    stage = Usd.Stage.Open(layer)
    prim = editable(stage, original.prim)
    prim.SetInstanceable(False)
    children = prim.GetChildren()
    variants = prim.GetVariantSets().AddVariantSet(original.name)
    for option in original.options:
        variants.AddVariant(option)
    variants.SetVariantSelection(original.unselected[0])
    with variants.GetVariantEditContext():
        UsdGeom.Imageable(prim).CreateVisibilityAttr(UsdGeom.Tokens.invisible)
        for child in children:
            child.SetActive(False)
    variants.SetVariantSelection(original.selected or "")
    return layer


def _shapes(stage: Usd.Stage, path: str) -> Iterator[Usd.Prim]:
    """The topmost Gprims and point instancers at or beneath a prim, ready to be edited."""
    waiting = [editable(stage, path)]
    while waiting:
        prim = waiting.pop()
        if prim.IsA(UsdGeom.Gprim) or prim.IsA(UsdGeom.PointInstancer):
            yield prim
            continue
        if prim.IsInstance():
            prim.SetInstanceable(False)
        waiting += prim.GetChildren()


def _skeleton_of(prim: Usd.Prim) -> bool:
    indices = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance("skel:jointIndices")
    return bool(indices and UsdSkel.Root.Find(prim))


def _stand_in(layer: Sdf.Layer, prim: Usd.Prim) -> Usd.Prim:
    """A copy beside a shape that is itself the watched prim, which is then hidden."""
    path = prim.GetPath().ReplaceName(f"{prim.GetName()}_still")
    Sdf.CopySpec(layer, prim.GetPath(), layer, path)
    UsdGeom.Imageable(prim).CreateVisibilityAttr(UsdGeom.Tokens.invisible)
    return prim.GetStage().GetPrimAtPath(path)
