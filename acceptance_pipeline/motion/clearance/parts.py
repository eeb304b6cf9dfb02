"""One piece of geometry, with the motion that carries it."""

from functools import cached_property

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdSkel

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.motion.clearance.distances import DistanceModel
from acceptance_pipeline.motion.proof.envelope import gain
from acceptance_pipeline.motion.setting import Setting, deformation
from acceptance_pipeline.scene.authored_time import attribute_key_codes
from acceptance_pipeline.scene.geometry import Array, is_skinned
from acceptance_pipeline.scene.meshes import shape_attributes, triangulate
from acceptance_pipeline.scene.solids import BOX_CORNERS, ROUND_KINDS
from acceptance_pipeline.scene.transforms import world_matrices
from acceptance_pipeline.scene.triangles import TriangleMesh


class SweptPart:
    """Making one raises `MissingEvidenceError` for geometry that has no exact surface."""

    def __init__(self, setting: Setting, prim: Usd.Prim, approximation_m: float) -> None:
        self.prim, self.path = prim, str(prim.GetPath())
        self.chain = setting.kinematics.chain(prim)
        # At a single moment, any shape is rigid.
        self.deformation = deformation(prim) if setting.window.start < setting.window.end else None
        self.is_round = prim.GetTypeName() in ROUND_KINDS
        self._setting, self._approximation_m = setting, approximation_m
        _require_plain_faces(prim)
        self._coarse = self._mesh_at(setting.window.start, np.inf)

    @cached_property
    def corners(self) -> Array:
        """Those of a local box around the true surface, at the start of the window."""
        return corners_of(self._coarse)

    @property
    def is_closed(self) -> bool:
        return self.is_round or self._coarse.is_closed

    @property
    def is_watertight(self) -> bool:
        return self.is_closed or self._coarse.is_watertight

    @property
    def triangle_count(self) -> int:
        return len(self._coarse.triangles)

    @cached_property
    def shape_keys(self) -> Array:
        keys = [attribute_key_codes(attribute) for attribute in shape_attributes(self.prim)]
        return np.concatenate([np.empty(0), *keys]) if self.deformation else np.empty(0)

    def surface(self, code: float) -> DistanceModel:
        if self.deformation:
            return DistanceModel(self._mesh_at(code, self._tolerance))
        return self.rigid_surface

    @cached_property
    def rigid_surface(self) -> DistanceModel:
        if not self.is_round:
            return DistanceModel(self._coarse)
        return DistanceModel(self._mesh_at(self._setting.window.start, self._tolerance))

    def corners_at(self, code: float) -> Array:
        return corners_of(self._mesh_at(code, np.inf)) if self.deformation else self.corners

    @cached_property
    def _tolerance(self) -> float:
        """The approximation in the part's own units, where it is at its largest."""
        spans = self._setting.kinematics.spans([self.chain])
        matrices = world_matrices([self.prim], np.append(spans.starts, spans.ends[-1]))
        largest = np.nan_to_num(gain(matrices[:, 0, :3, :3]), posinf=0).max()
        return float(self._approximation_m / self._setting.meters / max(largest, 1e-12))

    def _mesh_at(self, code: float, tolerance: float) -> TriangleMesh:
        points = _skinned_points(self.prim, code) if is_skinned(self.prim) else None
        return triangulate(self.prim, Usd.TimeCode(code), tolerance, points)


def corners_of(mesh: TriangleMesh) -> Array:
    low, high = mesh.points.min(axis=0), mesh.points.max(axis=0)
    corners: Array = (low + high) / 2 + BOX_CORNERS * ((high - low) / 2 + mesh.error)
    return corners


def _require_plain_faces(prim: Usd.Prim) -> None:
    if not prim.IsA(UsdGeom.Mesh):
        return
    mesh = UsdGeom.Mesh(prim)
    scheme = mesh.GetSubdivisionSchemeAttr().Get()
    if scheme not in (UsdGeom.Tokens.none, UsdGeom.Tokens.bilinear):
        raise MissingEvidenceError(
            "geometry_unsupported",
            f"{prim.GetPath()} is a {scheme} subdivision surface, which does not lie on its "
            'faces. Author subdivisionScheme = "none".',
        )
    if mesh.GetHoleIndicesAttr().Get(Usd.TimeCode.EarliestTime()):
        raise MissingEvidenceError(
            "geometry_unsupported",
            f"{prim.GetPath()} has holeIndices. Supply it with those faces removed.",
        )


def _skinned_points(prim: Usd.Prim, code: float) -> Array:
    """The points as the skeleton poses them, in the prim's own axes."""
    refusal = MissingEvidenceError(
        "geometry_deforms",
        f"{prim.GetPath()} has blend shapes, or skinning that cannot be evaluated. "
        "Supply it as rigid parts.",
    )
    root, skeleton = UsdSkel.Root.Find(prim), UsdSkel.BindingAPI(prim).GetInheritedSkeleton()
    if not (root and skeleton and prim.IsA(UsdGeom.Mesh)):
        raise refusal
    cache = UsdSkel.Cache()
    cache.Populate(root, Usd.TraverseInstanceProxies())
    skinning, points = cache.GetSkinningQuery(prim), UsdGeom.Mesh(prim).GetPointsAttr().Get(code)
    if not skinning or skinning.HasBlendShapes() or not points:
        raise refusal
    joints = cache.GetSkelQuery(skeleton).ComputeSkinningTransforms(code)
    if not (joints and skinning.ComputeSkinnedPoints(joints, points, code)):
        raise refusal
    transforms = UsdGeom.XformCache(code)
    to_world: Gf.Matrix4d = transforms.GetLocalToWorldTransform(skeleton.GetPrim())
    matrix = np.array(to_world * transforms.GetLocalToWorldTransform(prim).GetInverse())
    posed: Array = np.asarray(points, dtype=float) @ matrix[:3, :3] + matrix[3, :3]
    return posed
