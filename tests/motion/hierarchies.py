"""Random animated hierarchies, with every kind of op and of key that OpenUSD has."""

import math

import numpy as np
from hypothesis import strategies as st
from pxr import Gf, Sdf, Ts, Usd, UsdGeom

END_CODE = 24.0
KINDS = (
    *("translate", "scale", "orient", "transform") * 3,
    *(f"{family}{axis}" for family in ("translate", "scale", "rotate") for axis in "XYZ"),
    *(f"rotate{order}" for order in ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")),
)
TYPES = {
    "scalar": {"double": "Double", "float": "Float", "half": "Half"},
    "vector": {"double": "Double3", "float": "Float3", "half": "Half3"},
    "orient": {"double": "Quatd", "float": "Quatf", "half": "Quath"},
}

ops = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(KINDS),
        "precision": st.sampled_from(["double", "float"] * 4 + ["half"]),
        "keying": st.sampled_from(
            ["samples", "samples", "spline", "spline", "fixed", "steps", "blocks", "tiny"]
        ),
        "pivot": st.booleans(),
        "inverse": st.sampled_from([False] * 5 + [True]),
    }
)
prims = st.fixed_dictionaries(
    {
        "ops": st.lists(ops, min_size=1, max_size=3),
        "offset": st.sampled_from([(0, 1), (0, 1), (-3.3, 1.1), (7.1, 0.37), (-1001.7, 1)]),
        "reset": st.sampled_from([False] * 11 + [True]),
    }
)
hierarchies = st.fixed_dictionaries(
    {
        "common": st.lists(prims, max_size=1),
        "a": st.lists(prims, min_size=1, max_size=2),
        "b": st.lists(prims, min_size=1, max_size=2),
        "seed": st.integers(0, 2**32),
    }
)


def build(hierarchy):
    """The stage, and the two leaves. Each prim comes from a sublayer with its own offset."""
    random = np.random.default_rng(hierarchy["seed"])
    root, layers, leaves = Sdf.Layer.CreateAnonymous(".usda"), [], []

    def descend(path, branch, name):
        for prim in branch:
            path += f"/{name}"
            layers.append(_layer(path, prim, random))
            root.subLayerPaths.append(layers[-1].identifier)
            root.subLayerOffsets[len(layers) - 1] = Sdf.LayerOffset(*prim["offset"])
        return path

    fork = descend("/World", hierarchy["common"], "Common")
    leaves = [descend(fork, hierarchy[name], name.upper()) for name in "ab"]
    stage = Usd.Stage.Open(root)
    return stage, [stage.GetPrimAtPath(leaf) for leaf in leaves], random


def _layer(path, description, random):
    layer = Sdf.Layer.CreateAnonymous(".usda")
    stage = Usd.Stage.Open(layer)
    xform = UsdGeom.Xform.Define(stage, path)
    offset, scale = description["offset"]
    order = ["!resetXformStack!"] if description["reset"] else []
    for number, op in enumerate(description["ops"]):
        name = f"xformOp:{op['kind']}:n{number}"
        codes = np.sort(random.uniform(-2, END_CODE + 2, random.integers(2, 6)))
        _author(xform.GetPrim(), name, op, (codes - offset) / scale, random)
        names = ["!invert!" * op["inverse"] + name]
        if op["pivot"]:
            pivot = f"xformOp:translate:pivot{number}"
            attribute = xform.GetPrim().CreateAttribute(pivot, Sdf.ValueTypeNames.Double3)
            attribute.Set(Gf.Vec3d(*random.uniform(-1, 1, 3)))
            names = [pivot, *names, f"!invert!{pivot}"]
        order += names
    xform.CreateXformOpOrderAttr(order)
    return layer


def _author(prim, name, op, codes, random):
    kind, keying = op["kind"], op["keying"]
    is_scalar = kind[-1] in "XYZ" and kind[-2] not in "XYZ"
    shape = "orient" if kind == "orient" else "scalar" if is_scalar else "vector"
    type_name = "Matrix4d" if kind == "transform" else TYPES[shape][op["precision"]]
    attribute = prim.CreateAttribute(name, getattr(Sdf.ValueTypeNames, type_name))

    # Matrix keys half a turn apart pass through a singular one, whose inverse has no worst case.
    size = 0.3 if kind == "transform" and op["inverse"] else 1

    def value():
        made = _value(kind, is_scalar, random, 0.002 if keying == "tiny" else size)
        return made if is_scalar else attribute.GetTypeName().type.pythonClass(made)

    if keying == "fixed":
        attribute.Set(value())
    elif keying == "spline" and is_scalar:
        attribute.SetSpline(_spline(op["precision"], codes, value, random))
    else:
        for code in codes:
            blocked = keying == "blocks" and random.random() < 0.3
            attribute.Set(Sdf.ValueBlock() if blocked else value(), code)
            if keying == "steps":
                attribute.Set(value(), code + random.choice([1e-8, 5e-7, 1e-3]))


def _value(kind, is_scalar, random, size):
    rotation = Gf.Rotation(Gf.Vec3d(*random.normal(size=3)), size * random.uniform(-180, 180))
    if kind == "orient":
        quaternion = rotation.GetQuat() * random.choice([1, -1])
        if random.random() < 0.2:
            typed = np.round([quaternion.real, *quaternion.imaginary], 4)
            return Gf.Quatd(*typed)
        return quaternion if random.random() < 0.85 else Gf.Quatd(1)
    if kind == "transform":
        scaling = Gf.Matrix4d().SetScale(Gf.Vec3d(*random.uniform(0.5, 2, 3)))
        return scaling * Gf.Matrix4d(rotation, Gf.Vec3d(*random.uniform(-1, 1, 3)))
    numbers = size * random.uniform(-1, 1, 3)
    if kind.startswith("scale"):
        numbers = 2**numbers
    if kind.startswith("rotate"):
        numbers *= 400
    return float(numbers[0]) if is_scalar else Gf.Vec3d(*numbers)


def _spline(precision, codes, value, random):
    spline = Ts.Spline(precision)
    curve_type = Ts.CurveTypeHermite if random.random() < 0.25 else Ts.CurveTypeBezier
    spline.SetCurveType(curve_type)
    interpolations = [Ts.InterpCurve] * 6 + [Ts.InterpHeld, Ts.InterpLinear, Ts.InterpValueBlock]
    gap = (codes[-1] - codes[0]) / (len(codes) - 1)
    with Ts.AntiRegressionAuthoringSelector(Ts.AntiRegressionNone):
        for code in codes:
            knot = Ts.Knot(typeName=precision, time=code, value=value())
            knot.SetCurveType(curve_type)
            knot.SetNextInterpolation(interpolations[random.integers(len(interpolations))])
            if random.random() < 0.15:
                knot.SetPreValue(value())
            steepest = min(abs(value() - value()) / gap, 1e3)
            knot.SetPreTanSlope(steepest * random.uniform(-1, 1))
            knot.SetPostTanSlope(steepest * random.uniform(-1, 1))
            knot.SetPreTanWidth(gap * random.choice([0, 1 / 3, random.random()]))
            knot.SetPostTanWidth(gap * random.choice([0, 1 / 3, random.random()]))
            spline.SetKnot(knot)
    modes = [Ts.ExtrapHeld, Ts.ExtrapHeld, Ts.ExtrapLinear]
    if not math.isclose(codes[0], codes[-1], abs_tol=4):
        modes += [Ts.ExtrapLoopRepeat, Ts.ExtrapLoopReset, Ts.ExtrapLoopOscillate]
    spline.SetPreExtrapolation(Ts.Extrapolation(modes[random.integers(len(modes))]))
    spline.SetPostExtrapolation(Ts.Extrapolation(modes[random.integers(len(modes))]))
    return spline
