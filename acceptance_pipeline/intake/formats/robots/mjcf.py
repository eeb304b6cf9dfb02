"""An MJCF, with its includes and meshes, as a description."""

import posixpath
from pathlib import PurePosixPath
from typing import Any

import mujoco

from acceptance_pipeline.contract.conversion import Facet
from acceptance_pipeline.contract.errors import DeliveryError, MissingEvidenceError
from acceptance_pipeline.intake.formats.robots.description import (
    UNNAMED_BODY,
    Description,
    named_elements,
)
from acceptance_pipeline.intake.formats.robots.files import MjcfFiles
from acceptance_pipeline.intake.formats.robots.markup import Element
from acceptance_pipeline.intake.formats.robots.meshes import content_of, suffix_of, why_unread
from acceptance_pipeline.intake.formats.robots.reader import ModelReader
from acceptance_pipeline.intake.formats.robots.writer import write_scene
from acceptance_pipeline.intake.formats.workspace import Workspace

_UNREAD = ".unread"
_NOT_RIGID = "Only rigid bodies are judged. Send the model without it."
_REFUSED = {
    "plugin": "No plugin is loaded. Send the model with MuJoCo's built-in elements only.",
    "flex": _NOT_RIGID,
    "flexcomp": _NOT_RIGID,
}
_NOT_NEEDED = {
    "sensor": "Sensors are not converted.",
    "keyframe": "Keyframes are not converted: the model starts in the pose in which it is built.",
    "camera": "Cameras are not converted.",
}


def convert(workspace: Workspace) -> None:
    write_scene(workspace, read_mjcf(workspace))


def read_mjcf(workspace: Workspace) -> Description:
    reader = ModelReader(workspace.root)
    files = MjcfFiles(workspace)
    top = files.model(workspace.root)
    elements = named_elements(top)
    _prepare(top, files, reader)
    spec = reader.parse(top)
    spec.compiler.fusestatic = spec.compiler.discardvisual = False
    from_geoms = spec.compiler.inertiafromgeom == mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE
    stated = [body for body in spec.bodies if body.explicitinertial and not from_geoms]
    for place, body in enumerate(spec.bodies):
        body.name = body.name or f"{UNNAMED_BODY}{place}"
    stated_inertias = frozenset(body.name for body in stated)
    _leave_out_height_fields(spec, workspace)
    partly_drawn = _leave_out_unread_meshes(spec, stated_inertias, workspace)
    name = top.attributes.get("model") or PurePosixPath(workspace.root).stem
    return Description(name, reader.compile(spec), False, elements, stated_inertias, partly_drawn)


def _prepare(top: Element, files: MjcfFiles, reader: ModelReader, depth: int = 0) -> None:
    """Replaces each file's path with its stand-in, and takes out what is not to be read."""
    workspace = files.workspace
    if depth > workspace.limits.max_layer_depth:
        raise DeliveryError("limit_exceeded", f"{top.file} attaches itself, or nests too deeply.")
    _require_room(top, workspace)
    named = list(files.named_by(top))
    _leave_out_the_rest(top, workspace)
    for element, dependency in named:
        attributes = element.attributes
        attributes.pop("content_type", None)
        if element.tag == "model":
            attached = files.model(dependency.path)
            _prepare(attached, files, reader, depth + 1)
            attributes["file"] = reader.add_model(attached)
        elif element.tag == "mesh":
            written = attributes.pop("file").replace("\\", "/")
            attributes.setdefault("name", posixpath.splitext(posixpath.basename(written))[0])
            # A mesh that cannot be read carries the reason in place of its content.
            problem = why_unread(dependency)
            content = problem.encode() if problem else content_of(workspace, dependency)
            suffix = _UNREAD if problem else suffix_of(dependency)
            attributes["file"] = reader.add_file(dependency.path, content, suffix)


def _require_room(top: Element, workspace: Workspace) -> None:
    """A few nested `replicate` elements can ask for any number of bodies."""
    most, total, waiting = workspace.limits.max_prims, 0.0, [(top, 1.0)]
    while waiting:
        element, copies = waiting.pop()
        if element.tag in ("replicate", "composite"):
            for count in element.attributes.get("count", "").split():
                copies *= float(count) if count.lstrip("+").isdecimal() else 1
        total += copies
        if total > most:
            reason = f"{element.file} repeats {element.where} past max_prims, which is {most:,}."
            raise DeliveryError("limit_exceeded", reason)
        waiting += [(child, copies) for child in element.children]


def _leave_out_the_rest(top: Element, workspace: Workspace) -> None:
    for element in top.walk():
        if element.tag in _NOT_NEEDED:
            workspace.lose(_NOT_NEEDED[element.tag])
        if element.tag == "texture":
            workspace.lose(
                "Textures are not converted. Send glTF or OpenUSD for them.", Facet.LOOKS
            )
        if element.tag == "skin":
            workspace.lose(f"The {element.where} of {element.file}, is not converted.", Facet.SHAPE)
    top.drop("extension")
    for element in top.walk():
        if element.tag in _REFUSED:
            reason = f"{element.file} has a {element.where}. {_REFUSED[element.tag]}"
            raise MissingEvidenceError("model_unsupported", reason)
        element.drop("texture", "layer", "skin", "hfield", *["plugin"] * (element.tag == "sensor"))
        unwanted = {
            "compiler": ("meshdir", "texturedir", "assetdir", "strippath"),
            "size": ("memory", "njmax", "nconmax", "nstack", "nuserdata", "nkey"),
        }
        for key in unwanted.get(element.tag, ("texture",)):
            element.attributes.pop(key, None)


def _leave_out_height_fields(spec: Any, workspace: Workspace) -> None:
    """They are terrain, so the robot's masses and motors can be judged without them."""
    for geom in [geom for geom in spec.geoms if geom.type == mujoco.mjtGeom.mjGEOM_HFIELD]:
        problem = (
            f"The height field {geom.hfieldname} of {workspace.root} is not read. Send the robot "
            "without its terrain."
        )
        if geom.parent.name != "world":
            raise MissingEvidenceError("model_unsupported", problem)
        workspace.lose(problem, Facet.PHYSICS, Facet.SHAPE, Facet.LOOKS)
        spec.delete(geom)


def _leave_out_unread_meshes(
    spec: Any, stated_inertias: frozenset[str], workspace: Workspace
) -> frozenset[str]:
    """Returns the bodies that lose something drawn. A mesh that collides or weighs is needed."""
    bodies = set()
    unread = {mesh.name: mesh for mesh in spec.meshes if mesh.file.endswith(_UNREAD)}
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    for geom in [geom for geom in spec.geoms if geom.meshname in unread]:
        problem = bytes(spec.assets[unread[geom.meshname].file]).decode()
        is_weightless = geom.mass == 0 or (geom.density == 0 and not geom.mass > 0)
        weighs = not (is_weightless or geom.parent.name in ("world", *stated_inertias))
        if geom.contype or geom.conaffinity or geom.name in paired or weighs:
            raise MissingEvidenceError("mesh_unread", problem)
        workspace.lose(problem, Facet.SHAPE, Facet.LOOKS)
        bodies.add(geom.parent.name)
        spec.delete(geom)
    for mesh in unread.values():
        spec.delete(mesh)
    return frozenset(bodies)
