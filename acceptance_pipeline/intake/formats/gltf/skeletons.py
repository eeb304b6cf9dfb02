"""Skins and morph weights as UsdSkel skeletons and their animations."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from pxr import Gf, Sdf, Usd, UsdSkel, Vt

from acceptance_pipeline.contract.conversion import Facet
from acceptance_pipeline.intake.formats.gltf.accessors import read_finite
from acceptance_pipeline.intake.formats.gltf.animation import TRANSFORM_PATHS
from acceptance_pipeline.intake.formats.gltf.container import GltfFile
from acceptance_pipeline.intake.formats.gltf.curves import STEP_CODES, same_side
from acceptance_pipeline.intake.formats.gltf.hierarchy import ROOT, NodeTree
from acceptance_pipeline.intake.formats.gltf.keys import KeyWriter, quaternion
from acceptance_pipeline.intake.formats.workspace import mark_origin, prim_name
from acceptance_pipeline.scene.converted_keys import CurveError
from acceptance_pipeline.scene.geometry import Array, Indices

_LARGEST_HALF = 65_504


@dataclass
class SkeletonPlan:
    """`joints` gives the path of each node that is a bone, parents first. `places` gives the bone
    of each of the skin's own joints. `morphed` names the weights of each node that has some,
    and `shapes` are the prims that it deforms.
    """

    path: Sdf.Path
    joints: dict[int, str] = field(default_factory=dict)
    places: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    morphed: dict[int, list[str]] = field(default_factory=dict)
    shapes: list[Sdf.Path] = field(default_factory=list)


class SkeletonWriter:
    """A mesh asks for its skeleton as it is written. `animate` then keys them all."""

    def __init__(self, file: GltfFile, tree: NodeTree, keys: KeyWriter, stage: Usd.Stage) -> None:
        self._file, self._tree, self._keys, self._stage = file, tree, keys, stage
        self._by_skin: dict[int, SkeletonPlan] = {}
        self._by_content: dict[tuple[tuple[int, ...], bytes], SkeletonPlan] = {}
        self.plans: list[SkeletonPlan] = []

    def of_skin(self, index: int, where: str) -> SkeletonPlan:
        """Exporters write a skin for each mesh. Those that are alike share their bones."""
        if index not in self._by_skin:
            file, here = self._file, f"skins[{index}]"
            skin = file.item(file.document.skins, index, where)
            for place, joint in enumerate(skin.joints):
                file.item(file.document.nodes, joint, f"{here}.joints[{place}]")
            if len(set(skin.joints)) < len(skin.joints):
                raise file.malformed(f"{here}.joints", "lists a node twice")
            binds = self._bind_matrices(skin.inverse_bind_matrices, len(skin.joints), here)
            content = tuple(skin.joints), binds.tobytes()
            if content not in self._by_content:
                self._by_content[content] = self._skeleton(skin.joints, binds, here)
            self._by_skin[index] = self._by_content[content]
        return self._by_skin[index]

    def without_bones(self, node: int) -> SkeletonPlan:
        """In OpenUSD only a skeleton can drive blend shapes."""
        plan = SkeletonPlan(self._tree.new_path(self._tree.paths[node], "Morphs"))
        UsdSkel.Skeleton.Define(self._stage, plan.path)
        self.plans.append(plan)
        return plan

    def animate(self) -> None:
        for plan in self.plans:
            moving = [node for node in plan.joints if self._keys.timeline.moves(node)]
            if not (moving or plan.morphed):
                continue
            # A bone's path goes on from its skeleton's, so no prim there may have a bone's name.
            name = prim_name("Animation", set(plan.joints.values()))
            animation = UsdSkel.Animation.Define(self._stage, plan.path.AppendChild(name))
            binding = UsdSkel.BindingAPI.Apply(self._stage.GetPrimAtPath(plan.path))
            binding.CreateAnimationSourceRel().SetTargets([animation.GetPath()])
            if moving:
                animation.CreateJointsAttr([plan.joints[node] for node in moving])
                self._key_joints(animation, moving)
            if plan.morphed:
                self._key_weights(animation, plan.morphed)

    def mark_roots(self) -> None:
        """Only beneath a SkelRoot does anything deform. The lowest prim that holds a skeleton and
        its shapes is made one, so that it stands for the character and not for the whole scene.
        """
        tops = [
            reduce(Sdf.Path.GetCommonPrefix, plan.shapes, plan.path.GetParentPath())
            for plan in self.plans
        ]
        for path in Sdf.Path.RemoveDescendentPaths(tops):
            self._stage.GetPrimAtPath(path).SetTypeName("SkelRoot")

    def _bind_matrices(self, accessor: int | None, count: int, here: str) -> Array:
        if accessor is None:
            return np.tile(np.eye(4), (count, 1, 1))
        where = f"{here}.inverseBindMatrices"
        inverses = read_finite(self._file, accessor, where, "MAT4")[:count].reshape(-1, 4, 4)
        if len(inverses) < count:
            raise self._file.malformed(where, f"has too few matrices for {count:,} joints")
        if not np.allclose(inverses[:, :, 3], (0, 0, 0, 1), atol=1e-4):
            raise self._file.malformed(where, "has a matrix that does not end in 0, 0, 0, 1")
        inverses[:, :, 3] = (0, 0, 0, 1)
        if (np.linalg.matrix_rank(inverses[:, :3, :3]) < 3).any():
            raise self._file.malformed(where, "has a matrix that cannot be inverted")
        return np.linalg.inv(inverses)

    def _skeleton(self, joints: list[int], binds: Array, here: str) -> SkeletonPlan:
        """It hangs from the lowest node above all the joints. Nodes between become bones too."""
        tree = self._tree
        lineages = [tree.lineage(joint) for joint in joints]
        self._file.spend(100 * sum(map(len, lineages)), f"{here}.joints")
        above = [set(nodes) for nodes in zip(*(each[:-1] for each in lineages), strict=False)]
        shared = [nodes.pop() for nodes in above if len(nodes) == 1 and nodes <= tree.paths.keys()]
        plan = SkeletonPlan(tree.new_path(tree.paths[shared[-1]] if shared else ROOT, "Skeleton"))
        taken: dict[str, set[str]] = defaultdict(set)
        for lineage in lineages:
            prefix = ""
            for node in lineage[len(shared) :]:
                if node not in plan.joints:
                    plan.joints[node] = prefix + prim_name(tree.name_of(node), taken[prefix])
                prefix = plan.joints[node] + "/"
        numbers = {node: number for number, node in enumerate(plan.joints)}
        plan.places = np.array([numbers[joint] for joint in joints])
        all_binds = np.tile(np.eye(4), (len(numbers), 1, 1))
        all_binds[plan.places] = binds
        skeleton = UsdSkel.Skeleton.Define(self._stage, plan.path)
        skeleton.CreateJointsAttr(list(plan.joints.values()))
        skeleton.CreateBindTransformsAttr(Vt.Matrix4dArray.FromNumpy(all_binds))
        skeleton.CreateRestTransformsAttr([self._first_pose(node) for node in plan.joints])
        mark_origin(skeleton.GetPrim(), here)
        self.plans.append(plan)
        return plan

    def _first_pose(self, node: int) -> Gf.Matrix4d:
        if (fixed := self._keys.fixed_matrix(node)) is not None:
            return fixed
        curves = (self._keys.timeline.channel(node, path).curve for path in TRANSFORM_PATHS)
        translation, rotation, scale = (curve.at(curve.codes[:1])[0] for curve in curves)
        turned = Gf.Matrix4d().SetRotate(quaternion(rotation)).SetTranslateOnly(tuple(translation))
        return Gf.Matrix4d().SetScale(Gf.Vec3d(*scale)) * turned

    def _key_joints(self, animation: UsdSkel.Animation, nodes: list[int]) -> None:
        attributes = (
            (animation.CreateTranslationsAttr(), Vt.Vec3fArray),
            (animation.CreateRotationsAttr(), Vt.QuatfArray),
            (animation.CreateScalesAttr(), Vt.Vec3hArray),
        )
        for path, (attribute, kind) in zip(TRANSFORM_PATHS, attributes, strict=True):
            channels = [self._keys.timeline.channel(node, path) for node in nodes]
            codes, columns, deviation = self._keys.sampled(channels)
            rows = np.stack(columns, axis=1)
            if path == "rotation":
                rows = same_side(rows)
            if path == "scale":
                rows, deviation = self._in_half_precision(rows, codes, deviation)
            self._keys.write(attribute, codes, rows, kind.FromNumpy, deviation)
            mark_origin(attribute, f"the {path} keys of the joints")

    def _in_half_precision(
        self, scales: Array, codes: Array, deviation: CurveError
    ) -> tuple[Array, CurveError]:
        """UsdSkel keeps a moving joint's scale to three digits."""
        kept = np.clip(scales, -_LARGEST_HALF, _LARGEST_HALF).astype(np.float16).astype(float)
        errors = kept - scales
        rates = abs(np.diff(errors, axis=0)).max(axis=(1, 2)) / np.diff(codes)
        rate = float(rates[np.diff(codes) > 2 * STEP_CODES].max(initial=0))
        text = f"OpenUSD keeps the scale of a moving joint of {self._file.name} to three digits."
        if (abs(errors) > 1e-3 * abs(scales) + 1e-7).any():
            fix = "Apply the scale of the armature before exporting it."
            self._file.workspace.lose(f"{text} {fix}", Facet.SHAPE, Facet.MOTION)
        elif abs(errors).max() > 1e-5:
            self._file.workspace.lose(text)
        return kept, deviation + CurveError(float(abs(errors).max()), rate)

    def _key_weights(self, animation: UsdSkel.Animation, morphed: dict[int, list[str]]) -> None:
        animation.CreateBlendShapesAttr([name for names in morphed.values() for name in names])
        channels = [self._keys.timeline.channel(node, "weights") for node in morphed]
        codes, columns, deviation = self._keys.sampled(channels)
        attribute = animation.CreateBlendShapeWeightsAttr()
        self._keys.write(attribute, codes, np.hstack(columns), Vt.FloatArray.FromNumpy, deviation)
        mark_origin(attribute, channels[0].where)
