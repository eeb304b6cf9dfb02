"""The mesh files that a description names, put in a form that MuJoCo decodes whole."""

import re
from pathlib import PurePosixPath

from acceptance_pipeline.contract.conversion import Facet
from acceptance_pipeline.intake.admission import Dependency
from acceptance_pipeline.intake.formats.workspace import Workspace

_DECODED = (".stl", ".obj", ".msh")
_OBJECT_START = re.compile(rb"^[og](?:[ \t].*)?\r?$", re.MULTILINE)
_MATERIAL_LINE = re.compile(rb"^(?:mtllib|usemtl)\b.*$", re.MULTILINE)
_NORMALS_AND_UVS = re.compile(rb"/[-\d/]*|\nv[nt] .*")
_TEXT_STL_CORNER = re.compile(rb"vertex\s+(\S+)\s+(\S+)\s+(\S+)")


def suffix_of(mesh: Dependency) -> str:
    return PurePosixPath(mesh.path).suffix.lower()


def why_unread(mesh: Dependency) -> str | None:
    """A sentence that says what to send instead, or None if the mesh can be read."""
    if mesh.is_lacking:
        return mesh.describe_absence()
    if suffix_of(mesh) in _DECODED:
        return None
    kind = "COLLADA (DAE)" if suffix_of(mesh) == ".dae" else "in a format that is not read"
    return f"{mesh.path} is {kind}. Send it as OBJ or STL, and name that file in {mesh.referrer}."


def content_of(workspace: Workspace, mesh: Dependency) -> bytes:
    content = (workspace.folder / mesh.path).read_bytes()
    if suffix_of(mesh) == ".obj" and b"mtllib" in content:
        workspace.lose("The materials of OBJ meshes are not read.", Facet.LOOKS)
        return _MATERIAL_LINE.sub(b"", content)
    return content


def pieces_of(content: bytes, suffix: str, by_object: bool) -> list[tuple[bytes, str]]:
    """A URDF's mesh as files for MuJoCo, which reads no text STL and only an OBJ's first object.

    With `by_object` there is a file for each: that is how a convex decomposition is delivered.
    """
    if suffix == ".stl" and content.lstrip().startswith(b"solid") and b"\0" not in content:
        corners = [b"v %b %b %b" % corner for corner in _TEXT_STL_CORNER.findall(content)]
        faces = [b"f %d %d %d" % (at, at + 1, at + 2) for at in range(1, len(corners), 3)]
        return [(b"\n".join([*corners, *faces]), ".obj")]
    if suffix != ".obj":
        return [(content, suffix)]
    # Only the corners' places are used, and MuJoCo refuses faces that give normals unalike.
    objects = _OBJECT_START.split(_NORMALS_AND_UVS.sub(b"", content))
    if by_object and sum(b"\nf" in text for text in objects) > 1:
        return [(text, suffix) for text in _standing_alone(objects)]
    return [(b"".join(objects), suffix)]


def _standing_alone(objects: list[bytes]) -> list[bytes]:
    """Each object with its own vertices only. An OBJ numbers them through the whole file."""
    rows_of = [[line.split() for line in text.splitlines()] for text in objects]
    vertices = [b" ".join(row) for rows in rows_of for row in rows if row[:1] == [b"v"]]
    files, read = [], 0
    for rows in rows_of:
        numbers: dict[int, int] = {}
        faces = []
        for row in rows:
            read += row[:1] == [b"v"]
            if row[:1] == [b"f"]:
                written = (int(corner) for corner in row[1:])
                places = (index - 1 if index > 0 else read + index for index in written)
                own = (numbers.setdefault(place, len(numbers) + 1) for place in places)
                faces.append(b"f " + b" ".join(b"%d" % number for number in own))
        if faces:
            files.append(b"\n".join([*(vertices[place] for place in numbers), *faces]))
    return files
