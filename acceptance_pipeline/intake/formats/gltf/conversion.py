"""Converts a glTF file to a Y-up stage in metres."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pxr import Sdf, Usd, UsdGeom, Vt

from acceptance_pipeline.contract.conversion import Facet
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import listed
from acceptance_pipeline.intake.formats.gltf.accessors import read_finite
from acceptance_pipeline.intake.formats.gltf.animation import GltfTimeline
from acceptance_pipeline.intake.formats.gltf.container import GltfFile
from acceptance_pipeline.intake.formats.gltf.curves import unit
from acceptance_pipeline.intake.formats.gltf.document import GltfInstancing
from acceptance_pipeline.intake.formats.gltf.hierarchy import ROOT, NodeTree
from acceptance_pipeline.intake.formats.gltf.keys import KeyWriter
from acceptance_pipeline.intake.formats.gltf.meshes import MeshWriter
from acceptance_pipeline.intake.formats.gltf.primitives import DRACO
from acceptance_pipeline.intake.formats.gltf.skeletons import SkeletonWriter
from acceptance_pipeline.intake.formats.workspace import Workspace, mark_origin
from acceptance_pipeline.scene.converted_keys import CubicWrap, state_wraps

_INSTANCING = "EXT_mesh_gpu_instancing"
_DECODED = (
    *(DRACO, _INSTANCING, "KHR_mesh_quantization", "KHR_animation_pointer"),
    *("KHR_texture_transform", "EXT_texture_webp"),
    *("KHR_materials_unlit", "KHR_materials_pbrSpecularGlossiness"),
)
# What an extension that is not decoded can change, by how its name starts.
_CHANGED_BY = {
    ("KHR_materials_", "KHR_texture_", "EXT_texture_"): (Facet.LOOKS,),
    ("KHR_lights_", "EXT_lights_", "KHR_xmp"): (),
}
_CHANGED_EVEN_IF_OPTIONAL = {
    ("KHR_physics_", "OMI_physics_"): (Facet.PHYSICS,),
    ("KHR_node_visibility",): (Facet.SHAPE,),
}
_APERTURE_MM = 24.0
_USUAL_ASPECT = 16 / 9
_NO_FAR_PLANE_M = 1e12


def convert(workspace: Workspace) -> None:
    file = GltfFile(workspace)
    file.find_buffers()
    _account_for_extensions(file)
    tree = NodeTree(file)
    # Numbers that overflow become infinite, which the checks then find.
    with np.errstate(all="ignore"), workspace.stage() as stage:
        keys = KeyWriter(file, GltfTimeline(file))
        _begin(stage, keys.timeline)
        skeletons = SkeletonWriter(file, tree, keys, stage)
        meshes = MeshWriter(file, tree, skeletons, stage)
        for index, path in tree.paths.items():
            node = file.document.nodes[index]
            prim = stage.DefinePrim(path, "Xform")
            mark_origin(prim, f"nodes[{index}]", node.name or "")
            keys.place(prim, index)
            if node.mesh is not None:
                meshes.write(index, node.mesh, _instancer(file, tree, prim, index) or path)
            if node.camera is not None:
                is_alone = node.mesh is None and not node.children
                place = path if is_alone else tree.new_path(path, "Camera")
                _write_camera(file, UsdGeom.Camera.Define(stage, place), node.camera, index)
        skeletons.animate()
        skeletons.mark_roots()
        if wraps := list(_wraps(keys.timeline, tree, skeletons)):
            state_wraps(stage, wraps)


def _account_for_extensions(file: GltfFile) -> None:
    """An optional extension leaves a file that is whole without it. A required one does not."""
    required = file.document.extensions_required
    unknown = []
    for name in sorted({*file.document.extensions_used, *required} - set(_DECODED)):
        known = _CHANGED_EVEN_IF_OPTIONAL | (_CHANGED_BY if name in required else {})
        facets = next((facets for start, facets in known.items() if name.startswith(start)), None)
        if facets is None and name in required:
            unknown.append(f"{name:.60}")
        text = f"{file.name} uses {name:.60}, which is not decoded."
        file.workspace.lose(f"{text} Export it without." if facets else text, *facets or ())
    if unknown:
        reason = f"{file.name} requires {listed(unknown)}, which is not decoded. Export it without."
        raise MissingEvidenceError("extension_unsupported", reason)


def _begin(stage: Usd.Stage, timeline: GltfTimeline) -> None:
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.y)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    stage.SetTimeCodesPerSecond(timeline.codes_per_s)
    if timeline.range_codes:
        stage.SetStartTimeCode(timeline.range_codes[0])
        stage.SetEndTimeCode(timeline.range_codes[1])
    stage.SetDefaultPrim(stage.DefinePrim(ROOT, "Xform"))


def _wraps(
    timeline: GltfTimeline, tree: NodeTree, skeletons: SkeletonWriter
) -> Iterator[CubicWrap]:
    """Each under the path of every prim and bone that its node became."""
    for node, wraps in timeline.wraps.items():
        plans = (plan for plan in skeletons.plans if node in plan.joints)
        paths = [f"{plan.path}/{plan.joints[node]}" for plan in plans]
        paths += [str(tree.paths[node])] if node in tree.paths else []
        yield from (replace(wrap, subject=path) for path in paths for wrap in wraps)


def _instancer(file: GltfFile, tree: NodeTree, prim: Usd.Prim, node: int) -> Sdf.Path | None:
    """The prototype to write the mesh beneath, if the node draws many copies of it."""
    where = f"nodes[{node}]"
    instancing = file.extension(file.document.nodes[node], _INSTANCING, GltfInstancing, where)
    where += f".extensions.{_INSTANCING}.attributes"
    types = {"TRANSLATION": "VEC3", "ROTATION": "VEC4", "SCALE": "VEC3"}
    given = {
        name: read_finite(file, index, f"{where}.{name}", types[name])
        for name, index in (instancing.attributes if instancing else {}).items()
        if name in types
    }
    if not given:
        return None
    count, *others = {len(rows) for rows in given.values()}
    if others or file.document.nodes[node].skin is not None:
        raise file.malformed(where, "must be equally long, and on a node that has no skin")
    path = tree.new_path(prim.GetPath(), "Instances")
    instancer = UsdGeom.PointInstancer.Define(prim.GetStage(), path)
    prototype = UsdGeom.Xform.Define(prim.GetStage(), path.AppendChild("Prototype")).GetPath()
    instancer.CreatePrototypesRel().SetTargets([prototype])
    instancer.CreateProtoIndicesAttr(Vt.IntArray(count))
    positions = given.get("TRANSLATION", np.zeros((count, 3)))
    instancer.CreatePositionsAttr(Vt.Vec3fArray.FromNumpy(positions))
    if "ROTATION" in given:
        instancer.CreateOrientationsfAttr(Vt.QuatfArray.FromNumpy(unit(given["ROTATION"])))
    if "SCALE" in given:
        instancer.CreateScalesAttr(Vt.Vec3fArray.FromNumpy(given["SCALE"]))
    return prototype


def _write_camera(file: GltfFile, camera: UsdGeom.Camera, index: int, node: int) -> None:
    source = file.item(file.document.cameras, index, f"nodes[{node}].camera")
    if source.type == "perspective" and (lens := source.perspective):
        if lens.aspect_ratio is None:
            file.workspace.lose(
                f"In {file.name}, cameras[{index}] has no aspectRatio, so its frame is the "
                "viewer's. Export it with one.",
                Facet.FRAMING,
            )
        size = _APERTURE_MM * (lens.aspect_ratio or _USUAL_ASPECT), _APERTURE_MM
        camera.CreateFocalLengthAttr(_APERTURE_MM / 2 / math.tan(lens.yfov / 2))
        camera.CreateClippingRangeAttr((lens.znear, lens.zfar or _NO_FAR_PLANE_M))
    elif source.type == "orthographic" and (box := source.orthographic):
        # An aperture is in tenths of the stage's unit, and a magnification is half the frame.
        size = 20 * abs(box.xmag), 20 * abs(box.ymag)
        camera.CreateClippingRangeAttr((box.znear, box.zfar))
    else:
        raise file.malformed(f"cameras[{index}].{source.type}", "is missing")
    camera.CreateProjectionAttr(source.type)
    camera.CreateHorizontalApertureAttr(size[0])
    camera.CreateVerticalApertureAttr(size[1])
