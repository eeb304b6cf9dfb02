"""What a skeleton does to a shape: blend shapes first, then skinning. UsdSkel evaluates both."""

from functools import cached_property
from typing import Any

import numpy as np
from pxr import Usd, UsdSkel, Vt

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.transforms import varies

_JOINT_CHANNELS = ("translations", "rotations", "scales")


class Skin:
    """A bind point p is drawn at the sum over k of weight k × p @ geom_bind @ transform k.

    That is linear skinning, in the skeleton's axes. Dual quaternions blend the same transforms.
    """

    def __init__(
        self, skinning: UsdSkel.SkinningQuery, skeleton_query: UsdSkel.SkeletonQuery
    ) -> None:
        self._skinning, self.skeleton_query = skinning, skeleton_query
        self.skeleton: Usd.Prim = skeleton_query.GetPrim()
        self.animation = _animation(skeleton_query)
        self.is_dual_quaternion: bool = (
            skinning.GetSkinningMethod() == UsdSkel.Tokens.dualQuaternion
        )

    @cached_property
    def binding_varies(self) -> bool:
        """Whether `joints`, `weights` or `geom_bind` is animated. They hold the first values."""
        return any(map(varies, self._binding))

    @cached_property
    def varies(self) -> bool:
        return self.binding_varies or any(map(varies, self._channels))

    @property
    def joints(self) -> Indices:
        """A row for each point, in the skeleton's order. A joint that it lacks is -1."""
        return self._influences[0]

    @property
    def weights(self) -> Array:
        return self._influences[1]

    @cached_property
    def geom_bind(self) -> Array:
        return np.array(self._skinning.GetGeomBindTransform(Usd.TimeCode.EarliestTime()))

    def transforms(self, code: float) -> Array:
        """From each joint's bind pose to its pose now, with the shape (joints, 4, 4)."""
        return np.array(self._transforms(code))

    def is_scaled_to_zero(self, code: float) -> bool:
        """Whether every joint that moves it is. False if the skeleton cannot be posed."""
        try:
            joints, transforms = self._used_joints, self.transforms(code)
        except MissingEvidenceError:
            return False
        return bool(len(joints)) and joints.min() >= 0 and not transforms[joints, :3, :3].any()

    def key_codes(self) -> Array:
        keys = [attribute.GetTimeSamples() for attribute in (*self._binding, *self._channels)]
        return np.unique(np.concatenate([np.empty(0), *keys]))

    def pose(self, points: Vt.Vec3fArray, code: float) -> None:
        """Move the points, in place."""
        if not self._skinning.ComputeSkinnedPoints(self._transforms(code), points, code):
            raise self._refusal("joint indices and weights that do not fit its points or skeleton")

    @property
    def _binding(self) -> list[Usd.Attribute]:
        skinning = self._skinning
        primvars = skinning.GetJointIndicesPrimvar(), skinning.GetJointWeightsPrimvar()
        attributes = skinning.GetGeomBindTransformAttr(), *(each.GetAttr() for each in primvars)
        return [attribute for attribute in attributes if attribute]

    @property
    def _channels(self) -> list[Usd.Attribute]:
        if self.animation is None:
            return []
        return [self.animation.GetAttribute(name) for name in _JOINT_CHANNELS]

    def _transforms(self, code: float) -> Vt.Matrix4dArray:
        query = self.skeleton_query
        if not (query.HasBindPose() and (transforms := query.ComputeSkinningTransforms(code))):
            raise self._refusal("a skeleton whose bind or rest transforms do not fit its joints")
        return transforms

    @cached_property
    def _used_joints(self) -> Indices:
        return np.unique(self.joints[self.weights != 0])

    @cached_property
    def _influences(self) -> tuple[Indices, Array]:
        skinning, first = self._skinning, Usd.TimeCode.EarliestTime()
        points = skinning.GetPrim().GetAttribute("points")
        # A built-in shape has no points. The eight corners of its box are its cage.
        count = len(points.Get(first) or ()) if points else 8
        influences = skinning.ComputeVaryingJointInfluences(count, first)
        known = list(self.skeleton_query.GetJointOrder())
        own = skinning.GetJointOrder() or known
        if not (influences and count):
            raise self._refusal("joint indices and weights that do not fit its points")
        joints, weights = (np.array(values).reshape(count, -1) for values in influences)
        if joints.min() < 0 or joints.max() >= len(own):
            raise self._refusal("joint indices that do not fit its skeleton")
        numbers = np.array([known.index(name) if name in known else -1 for name in own])
        return numbers[joints], weights.astype(float)

    def _refusal(self, cause: str) -> MissingEvidenceError:
        return _unusable(self._skinning.GetPrim(), cause)


class BlendShapes:
    """Each shape's offsets are linear in its weight between its `knots`, and on past the ends."""

    def __init__(self, prim: Usd.Prim, skeleton_query: UsdSkel.SkeletonQuery) -> None:
        binding = UsdSkel.BindingAPI(prim)
        self._prim, self._query = prim, UsdSkel.BlendShapeQuery(binding)
        self._names = list(binding.GetBlendShapesAttr().Get() or ())
        self._source = skeleton_query.GetAnimQuery()
        self.animation: Usd.Prim = self._source.GetPrim()
        self._channel = UsdSkel.Animation(self.animation).GetBlendShapeWeightsAttr()
        driven = list(self._source.GetBlendShapeOrder())
        self._driven = len(driven)
        self._places = [driven.index(name) if name in driven else -1 for name in self._names]

    @cached_property
    def varies(self) -> bool:
        return max(self._places, default=-1) >= 0 and varies(self._channel)

    def weights(self, code: float) -> Array:
        """In the mesh's order. A shape that the animation does not drive has the weight 0."""
        driven = self._source.ComputeBlendShapeWeights(code) or np.zeros(self._driven)
        if len(driven) != self._driven:
            raise _unusable(self._prim, "an animation whose weights do not fit its blend shapes")
        return np.append(np.asarray(driven, dtype=float), 0.0)[self._places]

    def key_codes(self) -> Array:
        return np.array(self._channel.GetTimeSamples(), dtype=float)

    def offsets(self, code: float) -> Array:
        return self._offsets_at(self.weights(code))

    @cached_property
    def knots(self) -> list[Array]:
        """For each shape, 0, 1 and the weights of its in-betweens, in rising order."""
        knots = [[0.0, 1.0] for _ in self._names]
        for index in range(self._query.GetNumSubShapes()):
            if inbetween := self._query.GetInbetween(index):
                knots[self._query.GetBlendShapeIndex(index)].append(inbetween.GetWeight())
        return [np.unique(weights) for weights in knots]

    @cached_property
    def slopes(self) -> Any:
        """A sparse row for each shape: the furthest that a unit of its weight moves each point."""
        from scipy import sparse

        rows = []
        for alone, knots in zip(np.eye(len(self._names)), self.knots, strict=True):
            offsets = [self._offsets_at(knot * alone) for knot in knots]
            steps = np.linalg.norm(np.diff(offsets, axis=0), axis=2) / np.diff(knots)[:, None]
            rows.append(sparse.csr_array(steps.max(axis=0, keepdims=True)))
        return sparse.vstack(rows, format="csr")

    @property
    def target_offsets(self) -> list[Vt.Vec3fArray]:
        """Those of each shape and each in-between."""
        return list(self._targets[1])

    def deform(self, points: Vt.Vec3fArray, weights: Array) -> None:
        """Move the points, in place."""
        indices, offsets = self._targets
        shares = self._query.ComputeSubShapeWeights(Vt.FloatArray.FromNumpy(weights))
        if not self._query.ComputeDeformedPoints(*shares, indices, offsets, points):
            raise _unusable(self._prim, "blend shapes whose offsets do not fit its points")

    @cached_property
    def _targets(self) -> tuple[Any, Any]:
        query = self._query
        shapes = map(query.GetBlendShape, range(query.GetNumBlendShapes()))
        if query.GetNumBlendShapes() != len(self._names) or not all(shapes):
            raise _unusable(self._prim, "blend shape targets that are absent or not named")
        return query.ComputeBlendShapePointIndices(), query.ComputeSubShapePointOffsets()

    def _offsets_at(self, weights: Array) -> Array:
        points = self._prim.GetAttribute("points").Get(Usd.TimeCode.EarliestTime())
        offsets = Vt.Vec3fArray(len(points or ()))
        self.deform(offsets, weights)
        return np.asarray(offsets, dtype=float)


class SkelBindings:
    """Finds what deforms each prim. Outside a SkelRoot nothing does, whatever is authored."""

    def __init__(self) -> None:
        self._cache = UsdSkel.Cache()
        self._populated: set[Usd.Prim] = set()

    def of(self, prim: Usd.Prim) -> tuple[Skin | None, BlendShapes | None]:
        if not (root := UsdSkel.Root.Find(prim)):
            return None, None
        if not (skeleton := UsdSkel.BindingAPI(prim).GetInheritedSkeleton()):
            return None, None
        if root.GetPrim() not in self._populated:
            self._cache.Populate(root, Usd.TraverseInstanceProxies(Usd.PrimIsActive))
            self._populated.add(root.GetPrim())
        skinning, query = self._cache.GetSkinningQuery(prim), self._cache.GetSkelQuery(skeleton)
        has_joints = bool(skinning and skinning.HasJointInfluences())
        has_shapes = bool(skinning and skinning.HasBlendShapes() and prim.HasAttribute("points"))
        if (has_joints or has_shapes) and not query:
            raise _unusable(prim, "a skeleton that OpenUSD cannot read")
        joints = prim.GetAttribute("primvars:skel:jointIndices")
        if not has_joints and joints and joints.HasAuthoredValue():
            raise _unusable(prim, "joint indices and weights that OpenUSD cannot read")
        skin = Skin(skinning, query) if has_joints else None
        is_driven = has_shapes and _animation(query) is not None
        blend = BlendShapes(prim, query) if is_driven else None
        return skin, blend if blend and len(blend.knots) else None


def _animation(skeleton_query: UsdSkel.SkeletonQuery) -> Usd.Prim | None:
    source = skeleton_query.GetAnimQuery()
    return source.GetPrim() if source else None


def _unusable(prim: Usd.Prim, cause: str) -> MissingEvidenceError:
    return MissingEvidenceError(
        "skin_invalid",
        f"{prim.GetPath()} has {cause}, so what it draws is not known. Export its rig again.",
    )
