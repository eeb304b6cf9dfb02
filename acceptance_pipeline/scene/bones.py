"""The joints of skeletons. A bone's path is its Skeleton's, followed by the joint's own."""

from dataclasses import dataclass

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdSkel

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.stage import Scene


@dataclass(frozen=True, eq=False)
class Bone:
    """`joint` is its path within the skeleton, and `index` its place among the joints."""

    skeleton: Usd.Prim
    index: int
    joint: str
    query: UsdSkel.SkeletonQuery

    @property
    def path(self) -> str:
        return f"{self.skeleton.GetPath()}/{self.joint.lstrip('/')}"

    def matrix(self, code: float) -> Array:
        """From the bone's axes to the world, in stage units."""
        joints = self.query and self.query.ComputeJointWorldTransforms(UsdGeom.XformCache(code))
        if not joints:
            raise MissingEvidenceError(
                "skin_invalid",
                f"The skeleton {self.skeleton.GetPath()} cannot be posed: its rest transforms or "
                "its animation do not fit its joints. Export its rig again.",
            )
        return np.array(joints[self.index])


def bones_of(skeleton: Usd.Prim) -> list[Bone]:
    schema = UsdSkel.Skeleton(skeleton)
    query = UsdSkel.Cache().GetSkelQuery(schema)
    joints = schema.GetJointsAttr().Get() or ()
    return [Bone(skeleton, index, joint, query) for index, joint in enumerate(joints)]


def all_bones(scene: Scene) -> list[Bone]:
    skeletons = (prim for prim in scene.prims() if prim.IsA(UsdSkel.Skeleton))
    return [bone for skeleton in skeletons for bone in bones_of(skeleton)]


def find_bone(scene: Scene, path: str) -> Bone | None:
    ancestor = path
    while ancestor := ancestor.rpartition("/")[0]:
        prim = Sdf.Path.IsValidPathString(ancestor) and scene.stage.GetPrimAtPath(ancestor)
        if prim and prim.IsA(UsdSkel.Skeleton):
            bones = bones_of(scene.prim(ancestor))
            return next((bone for bone in bones if bone.path == path), None)
    return None
