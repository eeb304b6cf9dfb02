"""Constructed URDF and MJCF texts that several tests share."""

import struct

import numpy as np

CUBE_CORNERS = [(x, y, z) for x in (-0.05, 0.05) for y in (-0.05, 0.05) for z in (-0.05, 0.05)]
_SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
CUBE_FACES = [face for a, b, c, d in _SIDES for face in ((a, b, c), (a, c, d))]


def cube_obj(*centres):
    """An object for each centre, 100 mm across."""
    lines = []
    for place, centre in enumerate(centres or [(0, 0, 0)]):
        lines.append(f"o cube{place}")
        lines += ["v {} {} {}".format(*np.add(corner, centre)) for corner in CUBE_CORNERS]
        lines += ["f {} {} {}".format(*np.add(face, 1 + 8 * place)) for face in CUBE_FACES]
    return "\n".join(lines)


def cube_stl(as_text=False):
    triangles = np.array(CUBE_CORNERS)[CUBE_FACES]
    if as_text:
        loops = ("".join("vertex {} {} {}\n".format(*at) for at in each) for each in triangles)
        facets = (f"facet normal 0 0 0\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops)
        return f"solid cube\n{''.join(facets)}endsolid cube\n"
    facets = (struct.pack("<12fH", 0, 0, 0, *each.ravel(), 0) for each in triangles)
    return bytes(80) + struct.pack("<I", len(triangles)) + b"".join(facets)


def shape(role, geometry, at="0 0 0"):
    return f'<{role}><origin xyz="{at}"/><geometry>{geometry}</geometry></{role}>'


def inertial(kg, moments, at="0 0 0", turn="0 0 0"):
    tensor = 'ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"'.format(*moments)
    origin = f'<origin xyz="{at}" rpy="{turn}"/>'
    return f'<inertial>{origin}<mass value="{kg}"/><inertia {tensor}/></inertial>'


def box_link(name, kg, size, at="0 0 0"):
    """A uniform box, drawn as it collides."""
    squares = np.square(size)
    box = '<box size="{} {} {}"/>'.format(*size)
    parts = [inertial(kg, kg * (squares.sum() - squares) / 12, at)]
    parts += [shape(role, box, at) for role in ("visual", "collision")]
    return link(name, *parts)


def link(name, *parts):
    return f'<link name="{name}">\n{chr(10).join(parts)}\n</link>'


def urdf_joint(name, kind, parent, child, *parts):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{"".join(parts)}</joint>'


def urdf(*parts):
    return f'<robot name="arm">\n{chr(10).join(parts)}\n</robot>'


def mjcf(bodies, *sections):
    return (
        f'<mujoco model="arm">\n{"".join(sections)}\n<worldbody>\n{bodies}\n</worldbody></mujoco>'
    )


def arm(*more):
    """Level, its joints need 7.8 and 1.5 N·m."""
    return urdf(
        box_link("base", 5, (0.2, 0.2, 0.1), "0 0 0.05"),
        box_link("upper-arm", 2, (0.3, 0.06, 0.06), "0.16 0 0"),
        box_link("forearm", 1, (0.26, 0.04, 0.05), "0.15 0 0"),
        urdf_joint(
            "shoulder",
            "revolute",
            "base",
            "upper-arm",
            '<origin xyz="0 0 0.3"/><axis xyz="0 1 0"/>',
            '<limit lower="-1" upper="0.5" effort="40" velocity="30"/>',
        ),
        urdf_joint(
            "elbow",
            "revolute",
            "upper-arm",
            "forearm",
            '<origin xyz="0.32 0 0"/><axis xyz="0 1.0 0"/>',
            '<limit lower="-2" upper="2" effort="12" velocity="30"/><dynamics damping="0.1"/>',
        ),
        *more,
    )
