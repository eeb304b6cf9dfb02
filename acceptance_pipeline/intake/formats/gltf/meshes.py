"""A node's mesh as OpenUSD shapes.

glTF cuts a mesh into a primitive for each material. They are joined again, since only the whole
can be closed, or inside out.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, UsdSkel, Vt

from acceptance_pipeline.intake.formats.gltf.accessors import Numbers
from acceptance_pipeline.intake.formats.gltf.container import GltfFile
from acceptance_pipeline.intake.formats.gltf.hierarchy import NodeTree
from acceptance_pipeline.intake.formats.gltf.materials import (
    MaterialWriter,
    WrittenMaterial,
    primvar_name,
)
from acceptance_pipeline.intake.formats.gltf.primitives import DecodedPrimitive, decode_primitive
from acceptance_pipeline.intake.formats.gltf.skeletons import SkeletonPlan, SkeletonWriter
from acceptance_pipeline.intake.formats.workspace import mark_origin

Group = Sequence[DecodedPrimitive]


class MeshWriter:
    def __init__(
        self, file: GltfFile, tree: NodeTree, skeletons: SkeletonWriter, stage: Usd.Stage
    ) -> None:
        self._file, self._tree, self._skeletons, self._stage = file, tree, skeletons, stage
        self._materials = MaterialWriter(file, tree, stage)
        self._rigid: dict[int, list[Sdf.Path]] = {}

    def write(self, node: int, index: int, parent: Sdf.Path) -> None:
        """A mesh that does not deform is written once, and its other nodes refer to that."""
        file, skin = self._file, self._file.document.nodes[node].skin
        mesh = file.item(file.document.meshes, index, f"nodes[{node}].mesh")
        name = mesh.name or f"mesh_{index}"
        if skin is None and index in self._rigid:
            for first in self._rigid[index]:
                file.spend(1000 * len(mesh.primitives), f"nodes[{node}].mesh")
                copy = self._stage.DefinePrim(self._tree.new_path(parent, name))
                copy.GetReferences().AddInternalReference(first)
            return
        skeleton = None if skin is None else self._skeletons.of_skin(skin, f"nodes[{node}].skin")
        paths = []
        for group in self._groups(index):
            prim = self._stage.DefinePrim(self._tree.new_path(parent, name), group[0].kind)
            mark_origin(prim, f"meshes[{index}]", mesh.name or "")
            paths.append(prim.GetPath())
            _write_shape(prim, group)
            self._bind_materials(prim, group)
            if group[0].targets:
                skeleton = skeleton or self._skeletons.without_bones(node)
                self._write_targets(prim, group, skeleton, node)
            if skeleton:
                UsdSkel.BindingAPI.Apply(prim).CreateSkeletonRel().SetTargets([skeleton.path])
                skeleton.shapes.append(prim.GetPath())
            if skeleton and skin is not None:
                self._write_influences(prim, group, skeleton)
        if skeleton is None:
            self._rigid[index] = paths

    def _groups(self, index: int) -> list[list[DecodedPrimitive]]:
        """One that lacks the UVs that its material reads stays apart, so that it is seen to."""
        primitives = self._file.document.meshes[index].primitives
        groups = defaultdict(list)
        for place, primitive in enumerate(primitives):
            where = f"meshes[{index}].primitives[{place}]"
            if len(primitive.targets) != len(primitives[0].targets):
                raise self._file.malformed(f"{where}.targets", "are not as many as the first has")
            if "POSITION" not in primitive.attributes:
                continue  # The specification has a viewer skip it.
            decoded = decode_primitive(self._file, primitive, where)
            material = self._material_of(decoded)
            lacking = material.coordinates - decoded.attributes.keys() if material else set()
            alone = None if decoded.kind == "Mesh" else place
            groups[alone, frozenset(lacking)].append(decoded)
        for group in groups.values():
            names = {name for each in group for name in each.attributes}
            padding = sum(each.count * (len(names) - len(each.attributes)) for each in group)
            self._file.spend(16 * padding, f"meshes[{index}]")
        return list(groups.values())

    def _material_of(self, primitive: DecodedPrimitive) -> WrittenMaterial | None:
        if primitive.material is None:
            return None
        return self._materials.material(primitive.material, f"{primitive.where}.material")

    def _bind_materials(self, prim: Usd.Prim, group: Group) -> None:
        materials = {each.material: self._material_of(each) for each in group}
        written = {index: each for index, each in materials.items() if each}
        if not written:
            return
        UsdGeom.Gprim(prim).CreateDoubleSidedAttr(any(m.is_double_sided for m in written.values()))
        binding = UsdShade.MaterialBindingAPI.Apply(prim)
        if len(materials) == 1:
            binding.Bind(next(iter(written.values())).material)
            return
        owners = [-1 if each.material is None else each.material for each in group]
        of_face = np.repeat(owners, [len(each.triangles) for each in group])
        for index, each in written.items():
            name = self._tree.new_path(prim.GetPath(), each.material.GetPrim().GetName()).name
            faces = Vt.IntArray.FromNumpy(np.flatnonzero(of_face == index))
            subset = binding.CreateMaterialBindSubset(name, faces)
            UsdShade.MaterialBindingAPI.Apply(subset.GetPrim()).Bind(each.material)

    def _write_targets(
        self, prim: Usd.Prim, group: Group, skeleton: SkeletonPlan, node: int
    ) -> None:
        names = [f"node_{node}_target_{number}" for number in range(len(group[0].targets))]
        skeleton.morphed[node] = names
        paths = [self._tree.new_path(prim.GetPath(), f"target_{n}") for n in range(len(names))]
        for number, path in enumerate(paths):
            offsets = np.concatenate([each.targets[number] for each in group], dtype=np.float32)
            shape = UsdSkel.BlendShape.Define(self._stage, path)
            moved = np.flatnonzero(offsets.any(axis=1))
            if 0 < len(moved) < len(offsets):
                shape.CreatePointIndicesAttr(Vt.IntArray.FromNumpy(moved))
                offsets = offsets[moved]
            shape.CreateOffsetsAttr(Vt.Vec3fArray.FromNumpy(offsets))
        binding = UsdSkel.BindingAPI.Apply(prim)
        binding.CreateBlendShapesAttr(names)
        binding.CreateBlendShapeTargetsRel().SetTargets(paths)

    def _write_influences(self, prim: Usd.Prim, group: Group, skeleton: SkeletonPlan) -> None:
        influences = [self._influences(each, len(skeleton.places)) for each in group]
        width = max(joints.shape[1] for joints, _ in influences)
        joints, weights = (
            np.concatenate([np.pad(rows, ((0, 0), (0, width - rows.shape[1]))) for rows in column])
            for column in zip(*influences, strict=True)
        )
        binding = UsdSkel.BindingAPI(prim)
        binding.CreateGeomBindTransformAttr(Gf.Matrix4d(1))
        bones = Vt.IntArray.FromNumpy(skeleton.places[joints].ravel())
        binding.CreateJointIndicesPrimvar(False, width).Set(bones)
        binding.CreateJointWeightsPrimvar(False, width).Set(
            Vt.FloatArray.FromNumpy(weights.ravel())
        )

    def _influences(self, primitive: DecodedPrimitive, count: int) -> tuple[Numbers, Numbers]:
        attributes, where = primitive.attributes, f"{primitive.where}.attributes"
        sets = {name.partition("_")[2] for name in attributes if name[0] in "JW"} | {"0"}
        names = [[f"{kind}_{n}" for n in sorted(sets)] for kind in ("JOINTS", "WEIGHTS")]
        for name in (name for kind in names for name in kind if name not in attributes):
            raise self._file.malformed(f"{where}.{name}", "is missing, and its node has a skin")
        joints, weights = (np.hstack([attributes[name] for name in kind]) for kind in names)
        totals = weights.sum(axis=1, keepdims=True, dtype=float)
        if not (np.isfinite(totals).all() and (totals > 0).all() and (weights >= 0).all()):
            problem = "has a negative weight, or a vertex whose weights do not add up to 1"
            raise self._file.malformed(f"{where}.WEIGHTS_0", problem)
        joints = np.where(weights > 0, joints, 0)
        if not ((joints >= 0) & (joints < count)).all():
            raise self._file.malformed(
                f"{where}.JOINTS_0", f"names a joint past the skin's {count:,}"
            )
        # Viewers normalise them too: weights in eight bits seldom add up.
        return joints.astype(int), weights / totals


def _write_shape(prim: Usd.Prim, group: Group) -> None:
    shape = UsdGeom.PointBased(prim)
    points = Vt.Vec3fArray.FromNumpy(_joined(group, "POSITION", 3))
    shape.CreatePointsAttr(points)
    shape.CreateExtentAttr(UsdGeom.PointBased.ComputeExtent(points))
    if group[0].kind == "Mesh":
        starts = np.cumsum([0] + [each.count for each in group[:-1]], dtype=np.int32)
        corners = np.concatenate([e.triangles + s for e, s in zip(group, starts, strict=True)])
        mesh = UsdGeom.Mesh(prim)
        mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
        mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(corners), 3, np.int32)))
        mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(corners.ravel()))
    elif group[0].kind == "BasisCurves":
        curves = UsdGeom.BasisCurves(prim)
        curves.CreateTypeAttr(UsdGeom.Tokens.linear)
        curves.CreateCurveVertexCountsAttr([2] * (len(points) // 2))
    # Without normals, both formats shade each face flat.
    if all("NORMAL" in each.attributes for each in group):
        shape.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(_joined(group, "NORMAL", 3)))
    names = sorted({name for each in group for name in each.attributes})
    if "COLOR_0" in names:
        colours = Vt.Vec3fArray.FromNumpy(_joined(group, "COLOR_0", 3, filler=1))
        shape.CreateDisplayColorPrimvar(UsdGeom.Tokens.vertex).Set(colours)
    for name in (name for name in names if name.startswith("TEXCOORD")):
        coordinates = _joined(group, name, 2)
        coordinates[:, 1] = 1 - coordinates[:, 1]
        primvar = UsdGeom.PrimvarsAPI(prim).CreatePrimvar(
            primvar_name(name), Sdf.ValueTypeNames.TexCoord2fArray, UsdGeom.Tokens.vertex
        )
        primvar.Set(Vt.Vec2fArray.FromNumpy(coordinates))


def _joined(group: Group, name: str, width: int, filler: float = 0) -> Numbers:
    parts = [
        each.attributes[name][:, :width]
        if name in each.attributes
        else np.full((each.count, width), filler)
        for each in group
    ]
    return np.concatenate(parts, dtype=np.float32)
