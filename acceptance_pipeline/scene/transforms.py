"""World transforms over time, as OpenUSD's `XformCache` evaluates them.

Matrices are in OpenUSD's layout: a point is a row vector, and row 3 is the translation.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from pxr import Sdf, Tf, Usd, UsdGeom

from acceptance_pipeline.contract.errors import DefectError, MissingEvidenceError
from acceptance_pipeline.scene.authored_time import attribute_key_codes
from acceptance_pipeline.scene.geometry import Array, cross
from acceptance_pipeline.scene.stage import Scene

# The keys of a wrap are at most two frames apart.
WRAP_FRAMES = 2.001
WRAP_DEG = 180.0
_TYPES = Sdf.ValueTypeNames
_OP_TYPES = (
    ("(translate|scale|rotate)[XYZ]", (_TYPES.Double, _TYPES.Float, _TYPES.Half)),
    (
        "translate|scale|rotate(XYZ|XZY|YXZ|YZX|ZXY|ZYX)",
        (_TYPES.Double3, _TYPES.Float3, _TYPES.Half3),
    ),
    ("orient", (_TYPES.Quatd, _TYPES.Quatf, _TYPES.Quath)),
    ("transform", (_TYPES.Matrix4d,)),
)


def transformable(scene: Scene, path: str) -> Usd.Prim:
    """A prim that is in the scene and has a place in it."""
    prim = scene.prim(path)
    if not prim.IsA(UsdGeom.Xformable):
        kind = prim.GetTypeName() or "prim with no type"
        raise DefectError("prim_not_transformable", f"{path} is a {kind}, which has no transform.")
    return prim


def transform_chain(prim: Usd.Prim) -> list[UsdGeom.Xformable]:
    """The prim and the ancestors that place it, nearest first, up to a transform-stack reset."""
    chain = []
    while not prim.IsPseudoRoot():
        if prim.IsA(UsdGeom.Xformable):
            chain.append(UsdGeom.Xformable(prim))
            if chain[-1].GetResetXformStack():
                break
        prim = prim.GetParent()
    return chain


def require_valid_ops(xformable: UsdGeom.Xformable) -> None:
    """Name an op whose type OpenUSD cannot evaluate, such as a scalar translate."""
    prim = xformable.GetPrim()
    for name in xformable.GetXformOpOrderAttr().Get() or ():
        attribute = prim.GetAttribute(name.removeprefix("!invert!"))
        if not attribute:
            continue
        kind = [*attribute.GetName().split(":"), ""][1]
        allowed = next((types for ops, types in _OP_TYPES if re.fullmatch(ops, kind)), None)
        if allowed is None:
            finding, fix = "is no kind of transform op", "Take it out of xformOpOrder."
        elif (held := attribute.GetTypeName()).type not in [each.type for each in allowed]:
            finding, fix = (
                f"has the type {held}, which a {kind} op cannot",
                f"Author it as {allowed[0]}.",
            )
        else:
            continue
        raise MissingEvidenceError("transform_invalid", f"{attribute.GetPath()} {finding}. {fix}")


def varies(attribute: Usd.Attribute) -> bool:
    """Exporters key values that never change."""
    if attribute.HasSpline():
        return True
    keys = attribute.GetTimeSamples()
    if not keys:
        return bool(attribute.ValueMightBeTimeVarying())
    first = attribute.Get(keys[0])
    return any(attribute.Get(key) != first for key in keys[1:])


def own_key_codes(xformable: UsdGeom.Xformable) -> Array:
    """The keys of one prim's own transform, in rising order."""
    ops = xformable.GetOrderedXformOps()
    codes = [code for op in ops for code in attribute_key_codes(op.GetAttr())]
    return np.unique(codes) if codes else np.empty(0)


def key_codes(prim: Usd.Prim) -> Array:
    """Every transform key of a prim and its ancestors. Rates must be known to be usable."""
    keys = [own_key_codes(xformable) for xformable in transform_chain(prim)]
    return np.unique(np.concatenate([np.empty(0), *keys]))


def world_matrices(
    prims: Sequence[Usd.Prim],
    codes: Iterable[float | Usd.TimeCode],
    cache: UsdGeom.XformCache | None = None,
) -> Array:
    """Local-to-world matrices in stage units, with the shape (times, prims, 4, 4).

    Ask for all prims at once: they share their ancestors' work. A `cache` kept between calls
    saves resolving the ops again.
    """
    cache = cache or UsdGeom.XformCache()
    set_time, to_world = cache.SetTime, cache.GetLocalToWorldTransform
    # A Gf matrix is a buffer of 16 doubles, and joining buffers is the quickest way out of Python.
    moments = []
    try:
        for code in codes.tolist() if isinstance(codes, np.ndarray) else codes:
            set_time(code)
            moments.append(b"".join(map(to_world, prims)))
    except Tf.ErrorException:
        for prim in prims:
            for xformable in transform_chain(prim):
                require_valid_ops(xformable)
        raise
    return np.frombuffer(bytearray().join(moments)).reshape(len(moments), len(prims), 4, 4)


def placed(matrices: Array, local_point: Sequence[float] | Array) -> Array:
    """Where each matrix puts one local point. A projective matrix divides, as in `Gf`."""
    with np.errstate(all="ignore"):
        homogeneous = np.append(np.asarray(local_point, dtype=float), 1.0) @ matrices
        points: Array = homogeneous[..., :3] / homogeneous[..., 3:]
    return points


def rotations(matrices: Array) -> Array:
    """The rotation nearest to each matrix, as 3×3 rows, with scale, shear and mirroring removed.

    A matrix that is singular or not finite has no rotation, and gives NaN.
    """
    linear = matrices[..., :3, :3].reshape(-1, 3, 3)
    with np.errstate(all="ignore"):
        rows = linear / np.sqrt(np.einsum("nij,nij->ni", linear, linear))[..., None]
    x, y, z = rows[:, 0], rows[:, 1], rows[:, 2]
    volume = np.einsum("ni,ni->n", cross(x, y), z)
    usable = np.abs(volume) > 1e-9
    skew = sum(np.abs(np.einsum("ni,ni->n", a, b)) for a, b in ((x, y), (y, z), (z, x)))
    sheared = usable & (skew > 1e-9)
    if sheared.any():
        left, _, right = np.linalg.svd(linear[sheared])
        rows[sheared] = left @ right
    rows[volume < 0] *= -1
    rows[~usable] = np.nan
    return np.reshape(rows, (*matrices.shape[:-2], 3, 3))


def quaternions(rotation_rows: Array) -> Array:
    """Unit quaternions (w, x, y, z) with w ≥ 0, from what `rotations` returns."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(rotation_rows, (-2, -1), (0, 1))
    # Each row is the quaternion times four times one of its components. The largest is exact.
    multiples = np.array(
        [
            [1 + xx + yy + zz, yz - zy, zx - xz, xy - yx],
            [yz - zy, 1 + xx - yy - zz, xy + yx, zx + xz],
            [zx - xz, xy + yx, 1 - xx + yy - zz, yz + zy],
            [xy - yx, zx + xz, yz + zy, 1 - xx - yy + zz],
        ]
    )
    largest = np.argmax(np.einsum("ii...->i...", multiples), axis=0)
    chosen: Array = np.take_along_axis(multiples, largest[None, None], axis=0)[0]
    chosen /= np.where(chosen[0] < 0, -1, 1) * np.sqrt(np.sum(chosen**2, axis=0))
    return np.moveaxis(chosen, 0, -1)


def rotation_vectors_deg(before: Array, after: Array) -> Array:
    """The axis, times the angle, of the shortest rotation between each pair of `rotations`."""
    steps = quaternions(np.swapaxes(before, -1, -2) @ after)
    half_angles = np.arctan2(np.linalg.norm(steps[:, 1:], axis=1), steps[:, 0])
    vectors: Array = np.degrees(2 * steps[:, 1:] / np.sinc(half_angles / np.pi)[:, None])
    return vectors


def is_wrap(turned_deg: Array | float, apart_deg: Array | float) -> NDArray[np.bool_]:
    """Whether a turn between two keys goes the long way round, to a pose that was near."""
    return np.asarray((turned_deg > WRAP_DEG) & (apart_deg < WRAP_DEG / 2))


def turned_axes(quaternions: Array) -> Array:
    """Rows: where X, Y and Z point after a unit quaternion. Many give the shape (3, 3, many)."""
    w, x, y, z = np.ascontiguousarray(quaternions.T)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)],
            [2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)],
            [2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)],
        ]
    )


def rotate(quaternions: Array, vector: Array) -> Array:
    """A vector turned by each of many unit quaternions, or each of many vectors by one.

    Quaternions are (w, x, y, z).
    """
    vector, axes = np.asarray(vector), quaternions[..., 1:]
    twice = 2 * cross(axes, vector)
    turned: Array = vector + quaternions[..., :1] * twice + cross(axes, twice)
    return turned
