"""OpenUSD's built-in shapes as triangles, whose corners all lie on the true surface."""

import math
from functools import partial

import numpy as np
from pxr import Usd

from acceptance_pipeline.scene.geometry import Array, Indices, end_radii, solid_axis, solid_size
from acceptance_pipeline.scene.triangles import TriangleMesh, weld

ROUND_KINDS = ("Sphere", "Cylinder", "Cylinder_1", "Capsule", "Capsule_1", "Cone")
SOLID_KINDS = ("Cube", "Plane", *ROUND_KINDS)
SIZE_ATTRIBUTES = ("size", "radius", "radiusTop", "radiusBottom", "height", "width", "length")

_FEWEST_SEGMENTS = 16
_MOST_BALL_SEGMENTS = 320
_MOST_SEGMENTS = 2048

BOX_CORNERS = np.array([(x, y, z) for x in (-1.0, 1.0) for y in (-1.0, 1.0) for z in (-1.0, 1.0)])
_BOX_FACES = np.array(
    [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
)


def tessellate(prim: Usd.Prim, time: Usd.TimeCode, tolerance: float) -> TriangleMesh:
    """One of `SOLID_KINDS`. The error passes `tolerance` where it would need too many triangles."""
    size, kind = partial(solid_size, prim, time), prim.GetTypeName()
    if kind == "Cube":
        return box_mesh(size("size") / 2)
    axis = solid_axis(prim)
    if kind == "Plane":
        corners = BOX_CORNERS[::2] * (size("width") / 2, size("length") / 2, 0)
        order = ([2, 1, 0], [0, 2, 1], [0, 1, 2])[axis]
        return TriangleMesh(corners[:, order], _split_quads(np.array([(0, 2, 3, 1)])))
    bottom, top = end_radii(kind, size)
    height = 0.0 if kind == "Sphere" else size("height")
    has_domes = kind == "Sphere" or kind.startswith("Capsule")
    upright = round_solid(bottom, top, height, has_domes, tolerance)
    points = np.roll(upright.points, axis + 1, axis=1)
    return TriangleMesh(points, upright.triangles, upright.error)


def box_mesh(half_sides: Array | float) -> TriangleMesh:
    return TriangleMesh(BOX_CORNERS * half_sides, _split_quads(_BOX_FACES))


def round_solid(
    bottom: float, top: float, height: float, has_domes: bool, tolerance: float
) -> TriangleMesh:
    """A chord across the angle 2a lies within r a²/2 of its arc. A dome has chords both ways."""
    sag = max(bottom, top) * (1.0 if has_domes else 0.5)
    most = _MOST_BALL_SEGMENTS if has_domes else _MOST_SEGMENTS
    wanted = math.pi * math.sqrt(sag / tolerance) if math.isfinite(sag) else 0.0
    segments = 4 * math.ceil(min(max(wanted, _FEWEST_SEGMENTS), most) / 4)
    outline = [(0.0, -height / 2), (bottom, -height / 2), (top, height / 2), (0.0, height / 2)]
    if has_domes:
        # The straight side touches both balls, so unequal domes meet it off their equators.
        lean = math.asin(np.clip((bottom - top) / height, -1, 1)) if height else 0.0
        outline = [
            (0.0, min(-height / 2 - bottom, height / 2 - top)),
            *_arc(bottom, -height / 2, -math.pi / 2, lean, segments)[1:],
            *_arc(top, height / 2, lean, math.pi / 2, segments)[:-1],
            (0.0, max(height / 2 + top, bottom - height / 2)),
        ]
    points, triangles = _revolve(np.array(outline), segments)
    return TriangleMesh(points, triangles, sag * (math.pi / segments) ** 2)


def _arc(
    radius: float, centre_z: float, first: float, last: float, segments: int
) -> list[tuple[float, float]]:
    if not last > first:
        return []
    steps = math.ceil((last - first) / math.tau * segments - 1e-9)
    angles = np.linspace(first, last, steps + 1)
    return [(radius * math.cos(angle), centre_z + radius * math.sin(angle)) for angle in angles]


def _revolve(outline: Array, segments: int) -> tuple[Array, Indices]:
    """Turn rows of (radius, z) about Z. Corners that coincide, as at the poles, become one."""
    angles = np.arange(segments) * math.tau / segments
    radii, heights = outline[:, :1], outline[:, 1:]
    rings = np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights)
    points, grid = weld(np.stack(rings, axis=-1).reshape(-1, 3))
    grid = grid.reshape(len(outline), segments)
    onward = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], onward[:-1], onward[1:], grid[1:]], axis=-1).reshape(-1, 4)
    triangles = _split_quads(quads)
    distinct = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    return points, triangles[distinct] if distinct.any() else triangles[:1]


def _split_quads(quads: Indices) -> Indices:
    return np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
