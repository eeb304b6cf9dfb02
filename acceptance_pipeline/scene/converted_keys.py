"""What a derived scene says of the curves that its keys were converted from."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.skins import Skin
from acceptance_pipeline.scene.surface import Surface, largest_scale

_ERROR_KEY = "acceptance:error"
_WRAPS_KEY = "acceptance:wraps"


@dataclass(frozen=True)
class CurveError:
    """How far another format's curve, and its rate, may be from the keys that stand for it.

    It is in the attribute's own units, or in radians for a rotation.
    """

    value: float = 0.0
    rate_per_code: float = 0.0

    @classmethod
    def of(cls, attribute: Usd.Attribute) -> "CurveError":
        stated = attribute.GetCustomDataByKey(_ERROR_KEY)
        if not isinstance(stated, dict):
            return cls()
        value, rate = stated.get("value"), stated.get("rate")
        if not (isinstance(value, float) and isinstance(rate, float)) or math.isnan(value + rate):
            return cls()
        return cls(abs(value), abs(rate) / attribute.GetStage().GetTimeCodesPerSecond())

    def __add__(self, other: "CurveError") -> "CurveError":
        return CurveError(self.value + other.value, self.rate_per_code + other.rate_per_code)

    def state_on(self, attribute: Usd.Attribute) -> None:
        rate = self.rate_per_code * attribute.GetStage().GetTimeCodesPerSecond()
        attribute.SetCustomDataByKey(_ERROR_KEY, {"value": self.value, "rate": rate})


@dataclass(frozen=True)
class CubicWrap:
    """A cubic rotation that goes the long way round, which the keys added to follow it would hide.

    `subject` is the prim or the bone, and `where` the curve's place in the delivered file.
    """

    subject: str
    where: str
    first: float
    last: float
    turned_deg: float
    apart_deg: float


def state_wraps(stage: Usd.Stage, wraps: Sequence[CubicWrap]) -> None:
    stage.GetDefaultPrim().SetCustomDataByKey(_WRAPS_KEY, json.dumps(list(map(asdict, wraps))))


def stated_wraps(derived: Usd.Stage) -> list[CubicWrap]:
    root = derived.GetDefaultPrim()
    stated = root.GetCustomDataByKey(_WRAPS_KEY) if root else None
    return [CubicWrap(**fields) for fields in json.loads(stated or "[]")]


class SurfaceDoubt:
    """How far a surface may be from where the curves of the delivered format put it."""

    def __init__(self, surface: Surface) -> None:
        self._surface = surface

    def at(self, code: float) -> float:
        """In the world, in stage units."""
        if not self._is_converted:
            return 0.0
        surface, shape = self._surface, self._surface.shape
        cage = np.nan_to_num(shape.cage(code))
        error = self._of_blend_shapes
        if shape.skin:
            error = _through_skin(shape.skin, cage, error, code)
        reach = float(np.linalg.norm(cage, axis=1).max(initial=0))
        # A converted instancer has no keys, and its prototype no transform.
        for each in reversed(surface.instancing):
            matrices = each.matrices(code)
            gain, shift = largest_scale(matrices), np.linalg.norm(matrices[:, 3, :3], axis=1)
            error, reach = error * gain, reach * gain + float(shift.max())
        return through_links(self._links, code, error, reach)

    def most(self, codes: Sequence[float]) -> float:
        return max(map(self.at, codes)) if self._is_converted else 0.0

    @cached_property
    def _links(self) -> list[UsdGeom.Xformable]:
        return list(self._surface.links())

    @cached_property
    def _of_blend_shapes(self) -> float:
        if not (blend := self._surface.shape.blend):
            return 0.0
        weight = CurveError.of(blend.animation.GetAttribute("blendShapeWeights")).value
        return weight * float(blend.slopes.sum(axis=0).max()) if weight else 0.0

    @cached_property
    def _is_converted(self) -> bool:
        if not self._surface.changes:
            return False
        skin = self._surface.shape.skin
        of_joints = any(_joint_errors(skin)) if skin else False
        return bool(self._of_blend_shapes or of_joints or has_converted_ops(self._links))


def has_converted_ops(links: Sequence[UsdGeom.Xformable]) -> bool:
    ops = (op for link in links for op in link.GetOrderedXformOps())
    return any(CurveError.of(op.GetAttr()).value for op in ops)


def through_links(
    links: Sequence[UsdGeom.Xformable], code: float, error: float, reach: float
) -> float:
    """The error, in the world, of points within `reach` of the innermost link's origin."""
    for op in (op for link in links for op in reversed(link.GetOrderedXformOps())):
        matrix = np.array(op.GetOpTransform(code))
        gain, own = largest_scale(matrix[None]), CurveError.of(op.GetAttr()).value
        is_shift = op.GetOpType() == UsdGeom.XformOp.TypeTranslate
        error = error * gain + own * (1 if is_shift else reach + error)
        reach = reach * gain + float(np.linalg.norm(matrix[3, :3]))
    return error


def _joint_errors(skin: Skin) -> tuple[float, float]:
    """Of translations and of rotations. Scales count as UsdSkel keeps them."""
    if skin.animation is None:
        return 0.0, 0.0
    shifts, turns = map(skin.animation.GetAttribute, ("translations", "rotations"))
    return CurveError.of(shifts).value, CurveError.of(turns).value


def _through_skin(skin: Skin, cage: Array, error: float, code: float) -> float:
    """Each joint of the longest chain may shift the points, and turn them about itself."""
    shift, turn = _joint_errors(skin)
    query = skin.skeleton_query
    depth = max(joint.count("/") + 1 for joint in query.GetJointOrder())
    joints = np.array(query.ComputeJointSkelTransforms(code))
    lever = float(np.linalg.norm(np.ptp(np.vstack([cage, joints[:, 3, :3]]), axis=0)))
    of_joints = depth * (shift * max(largest_scale(joints), 1) + turn * lever)
    return float(error * largest_scale(skin.transforms(code)) + of_joints)
