"""A URDF as a description. MuJoCo reads its tree, frames, shapes, limits and mimic joints.

MuJoCo would refuse or mend an impossible inertia, so the inertials are copied as they are written:
to find them wrong is the checks' work.
"""

import math
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.contract.conversion import Facet
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.intake.formats.robots.description import (
    Description,
    StatedLimits,
    StatedSurface,
    named_elements,
)
from acceptance_pipeline.intake.formats.robots.files import UrdfFiles
from acceptance_pipeline.intake.formats.robots.markup import Element, read_markup
from acceptance_pipeline.intake.formats.robots.meshes import (
    content_of,
    pieces_of,
    suffix_of,
    why_unread,
)
from acceptance_pipeline.intake.formats.robots.reader import ModelReader
from acceptance_pipeline.intake.formats.robots.writer import write_scene
from acceptance_pipeline.intake.formats.workspace import Workspace

_SHAPES = ("box", "cylinder", "sphere", "capsule", "mesh")
_TENSOR = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
_READ_OF_A_CONTACT = ("lateral_friction", "restitution")
_LOST_WITH = {"visual": (Facet.SHAPE, Facet.LOOKS), "collision": (Facet.PHYSICS,)}
# A URDF's limits, friction and mimic joints do not give, as MuJoCo's would by default.
_HARD = (0.002, 1.0), (0.999, 0.9999, 0.001, 0.5, 2.0)
# The bounds let MuJoCo compile links that have lost their inertials.
_COMPILER = {"discardvisual": "false", "fusestatic": "false", "boundmass": "1", "boundinertia": "1"}


def convert(workspace: Workspace) -> None:
    write_scene(workspace, read_urdf(workspace))


def refuse_xacro(workspace: Workspace) -> None:
    reason = (
        f"{workspace.root} is a xacro template, which is a program and is not run. Expand it with "
        "`xacro FILE > robot.urdf`, and send that URDF with its meshes."
    )
    raise MissingEvidenceError("model_unsupported", reason)


def read_urdf(workspace: Workspace) -> Description:
    top = read_markup(workspace.folder, workspace.root, workspace.limits)
    if top.tag != "robot":
        raise top.malformed("is not <robot>, so this is no URDF.")
    if _is_template(top):
        refuse_xacro(workspace)
    if not top.all("link"):
        raise top.malformed("has no link.")
    _note_extensions(top, workspace)
    reader, files = ModelReader(workspace.root), UrdfFiles(workspace, top)
    links = [_link(link, files, reader, workspace) for link in top.all("link")]
    _drop_repeated_names([shape for link in links for shape in link.children])
    joints = [_joint(joint, workspace) for joint in top.all("joint")]
    colours = [_without_textures(material, workspace) for material in top.all("material")]
    settings = Element("mujoco", children=[Element("compiler", _COMPILER)])
    model = _compiled(reader, replace(top, children=[settings, *colours, *links, *joints]))
    model.body_mass[:] = model.body_inertia[:] = 0
    stated = [link for link in top.all("link") if link.all("inertial") and link.name != "world"]
    for link in stated:
        _copy_inertial(link.all("inertial")[0], model.body(link.name))
    for joint in joints:
        _lock_if_no_range(joint, model)
    elements = named_elements(replace(top, children=[*links, *joints]))
    elements.update({("body", link.name): link for link in top.all("link")})
    return Description(
        top.name or PurePosixPath(workspace.root).stem,
        model,
        True,
        elements,
        frozenset(link.name for link in stated) | _weighed_by_a_child(top),
        frozenset(link.name for link in top.all("link") if _has_unread_visual(link, files)),
        {link.name: _surface(link) for link in top.all("link")},
        {joint.name: _limits(joint) for joint in joints},
    )


def _is_template(top: Element) -> bool:
    parts = [element for part in (*top.all("link"), *top.all("joint")) for element in part.walk()]
    texts = (text for element in parts for text in element.attributes.values())
    has_macros = any(element.tag.startswith("xacro:") for element in (*top.children, *parts))
    return has_macros or any("${" in text or "$(" in text for text in texts)


def _note_extensions(top: Element, workspace: Workspace) -> None:
    tags = {child.tag for child in top.children} - {"link", "joint", "material"}
    tags |= {child.tag for contact in top.all("link", "contact") for child in contact.children}
    if unread := sorted(tags.difference(_READ_OF_A_CONTACT)):
        workspace.lose(
            "Of the URDF's extensions, only friction, restitution and the folder of the meshes "
            f"are read. It has {', '.join(unread[:12])}."
        )


def _link(link: Element, files: UrdfFiles, reader: ModelReader, workspace: Workspace) -> Element:
    shapes = []
    for shape in (child for child in link.children if child.tag in _LOST_WITH):
        if problem := _why_unread(shape, files):
            if shape.tag == "collision" and not link.all("inertial"):
                reason = f"{problem} The link {link.name} has no inertial, and is weighed by it."
                raise MissingEvidenceError("mesh_unread", reason)
            workspace.lose(problem, *_LOST_WITH[shape.tag])
            continue
        solid = _solids_of(shape)[0]
        if _is_a_point(solid):
            workspace.lose("Shapes of size 0 are left out.")
            continue
        pieces = [solid]
        if solid.tag == "mesh":
            pieces = _mesh_pieces(solid, shape.tag == "collision", files, reader, workspace)
        colours = [_without_textures(material, workspace) for material in shape.all("material")]
        for piece in pieces:
            geometry = replace(shape, tag="geometry", attributes={}, children=[piece])
            shapes.append(replace(shape, children=[*shape.all("origin"), geometry, *colours]))
    return replace(link, children=shapes)


def _solids_of(shape: Element) -> list[Element]:
    return [solid for tag in _SHAPES for solid in shape.all("geometry", tag)]


def _why_unread(shape: Element, files: UrdfFiles) -> str | None:
    solids = _solids_of(shape)
    if len(solids) != 1:
        return f"The {shape.where}, of {shape.file} is not one box, cylinder, sphere or mesh."
    if solids[0].tag == "mesh":
        return why_unread(files.find(solids[0].attributes.get("filename", "")))
    return None


def _has_unread_visual(link: Element, files: UrdfFiles) -> bool:
    return any(_why_unread(shape, files) for shape in link.all("visual"))


def _weighed_by_a_child(top: Element) -> set[str]:
    """ROS wants no inertia on a root link, so it is often put on a bare link fixed to it."""
    bare = {
        link.name
        for link in top.all("link")
        if link.all("inertial") and not (link.all("visual") or link.all("collision"))
    }
    return {
        joint.first("parent").get("link", "")
        for joint in top.all("joint")
        if joint.attributes.get("type") == "fixed" and joint.first("child").get("link") in bare
    }


def _drop_repeated_names(shapes: list[Element]) -> None:
    """MuJoCo would drop them too, and print a warning."""
    seen = set()
    for shape in shapes:
        name = shape.name
        if name in seen:
            shape.attributes = {}
        seen.add(name)


def _is_a_point(kind: Element) -> bool:
    """Authors write a shape of size 0 for "none", which MuJoCo would refuse."""
    if kind.tag == "box":
        return "size" in kind.attributes and not _numbers(kind, "size", 3).any()
    return "radius" in kind.attributes and not _numbers(kind, "radius").any()


def _mesh_pieces(
    mesh: Element, collides: bool, files: UrdfFiles, reader: ModelReader, workspace: Workspace
) -> list[Element]:
    found = files.find(mesh.attributes.get("filename", ""))
    try:
        pieces = pieces_of(content_of(workspace, found), suffix_of(found), by_object=collides)
    except (ValueError, IndexError) as error:
        raise mesh.malformed(f"names {found.path}, whose faces do not fit its vertices.") from error
    names = (reader.add_file(found.path, content, suffix) for content, suffix in pieces)
    return [replace(mesh, attributes={**mesh.attributes, "filename": name}) for name in names]


def _without_textures(material: Element, workspace: Workspace) -> Element:
    if material.all("texture"):
        workspace.lose("Textures are not converted. Send glTF or OpenUSD for them.", Facet.LOOKS)
    return replace(material, children=material.all("color"))


def _joint(joint: Element, workspace: Workspace) -> Element:
    """URDF takes 0 for a limit that is left out, and gives a continuous joint none."""
    limit = joint.first("limit")
    if joint.attributes.get("type") == "continuous":
        limit.pop("lower", None)
        limit.pop("upper", None)
    elif limit.keys() & {"lower", "upper"} and joint.attributes.get("type") != "fixed":
        lower, upper = (
            float(_numbers(joint.all("limit")[0], end)[0]) for end in ("lower", "upper")
        )
        limit.update(lower=repr(lower), upper=repr(upper))
        if lower == upper == 0 == _limits(joint).effort:
            workspace.lose(
                f"{joint.name} has only zeros in its limit, which is taken for unstated."
            )
            del limit["lower"], limit["upper"]
        elif lower > upper:
            workspace.lose(f"{joint.name} has its lower limit above its upper, and so has neither.")
    kept = ("parent", "child", "origin", "axis", "limit", "dynamics", "mimic")
    return replace(joint, children=[child for child in joint.children if child.tag in kept])


def _compiled(reader: ModelReader, top: Element) -> Any:
    """MuJoCo is kept from needing a hull or a volume, which a flat mesh does not have."""
    spec = reader.parse(top)
    for mesh in spec.meshes:
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    for geom in spec.geoms:
        geom.group = 3 if geom.contype else 0
        geom.contype = geom.conaffinity = geom.density = 0
    model = reader.compile(spec)
    model.geom_contype[:] = model.geom_conaffinity[:] = model.geom_group == 3
    model.eq_solref[:], model.eq_solimp[:] = _HARD
    model.jnt_solref[:], model.jnt_solimp[:] = _HARD
    model.dof_solref[:], model.dof_solimp[:] = _HARD
    return model


def _copy_inertial(inertial: Element, body: Any) -> None:
    origin, mass, inertia = (
        next(iter(inertial.all(tag)), Element(tag)) for tag in ("origin", "mass", "inertia")
    )
    turn, rotation = np.zeros(4), np.zeros(9)
    mujoco.mju_euler2Quat(turn, _numbers(origin, "rpy", 3), "XYZ")
    mujoco.mju_quat2Mat(rotation, turn)
    tensor = np.concatenate([_numbers(inertia, key) for key in _TENSOR]).reshape(3, 3)
    moments, axes = np.linalg.eigh(tensor)
    moments[np.abs(moments) < 1e-12 * np.abs(moments).max()] = 0
    axes = rotation.reshape(3, 3) @ axes * np.linalg.det(axes)
    mujoco.mju_mat2Quat(body.iquat, axes.ravel())
    body.mass, body.inertia, body.ipos = (
        _numbers(mass, "value"),
        moments,
        _numbers(origin, "xyz", 3),
    )


def _lock_if_no_range(joint: Element, model: Any) -> None:
    """MuJoCo would take equal limits for none."""
    limit = joint.first("limit")
    is_bounded = joint.attributes.get("type") in ("revolute", "prismatic") and "lower" in limit
    if is_bounded and float(limit["lower"]) == float(limit["upper"]):
        locked = model.joint(joint.name)
        locked.limited, locked.range = 1, float(limit["lower"])


def _surface(link: Element) -> StatedSurface:
    """As Bullet's `contact` element gives it."""
    friction, restitution = (
        next((float(_numbers(found, "value")[0]) for found in link.all("contact", tag)), None)
        for tag in _READ_OF_A_CONTACT
    )
    return StatedSurface(friction, restitution)


def _limits(joint: Element) -> StatedLimits:
    effort, velocity = (
        float(_numbers(joint.all("limit")[0], key)[0]) if key in joint.first("limit") else None
        for key in ("effort", "velocity")
    )
    return StatedLimits(effort, velocity)


def _numbers(element: Element, key: str, count: int = 1) -> Any:
    """Zeros if the attribute is left out."""
    text = element.attributes.get(key, "0 " * count)
    try:
        numbers = np.array([float(word) for word in text.split()])
    except ValueError:
        numbers = np.array([math.nan])
    if len(numbers) != count or not np.isfinite(numbers).all():
        wanted = "a number" if count == 1 else f"{count} numbers"
        raise element.malformed(f'has {key}="{text:.60}". Give {wanted}, with a decimal point.')
    return numbers
