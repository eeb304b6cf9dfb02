"""Concave meshes as convex parts: exact ones if possible, since approximate ones move surfaces."""

import numpy as np

from acceptance_pipeline.physics.world.hulls import (
    dimensions,
    hull,
    is_convex,
    lies_on_its_hull,
    thickened,
)
from acceptance_pipeline.scene.triangles import TriangleMesh

_MOST_PARTS = 256


def exact_parts(mesh: TriangleMesh) -> list[TriangleMesh] | None:
    """Convex solids joined into one mesh, or the flat walls of one with faces left out."""
    parts: list[TriangleMesh] = []
    if mesh.shell_numbers().max() >= _MOST_PARTS:
        return None
    shells = mesh.shells()
    for shell in shells:
        if dimensions(shell) < 3 or not lies_on_its_hull(shell):
            return None
        found = [hull(shell)] if is_convex(shell) else _walls(shell)
        if found is None or any(_is_within(shell, other) for other in shells if other is not shell):
            return None
        parts += found
    return parts if len(parts) <= _MOST_PARTS else None


def approximate_parts(mesh: TriangleMesh) -> list[TriangleMesh]:
    import coacd

    coacd.set_log_level("off")
    triangles = mesh.triangles
    if np.linalg.det((mesh.points - mesh.points.mean(axis=0))[triangles]).sum() < 0:
        triangles = triangles[:, ::-1]
    whole = coacd.Mesh(mesh.points, np.ascontiguousarray(triangles))
    found = coacd.run_coacd(whole, threshold=0.03, mcts_iterations=60, mcts_nodes=12, seed=0)
    parts = [TriangleMesh(points, faces) for points, faces in found]
    return [hull(part) for part in parts if dimensions(part) == 3]


def _is_within(inner: TriangleMesh, outer: TriangleMesh) -> bool:
    """Such a shell may be a cavity."""
    above = inner.points.min(axis=0) > outer.points.min(axis=0)
    return bool((above & (inner.points.max(axis=0) < outer.points.max(axis=0))).all())


def _walls(shell: TriangleMesh) -> list[TriangleMesh] | None:
    """A thin slab inside each flat side. None if a side has a notch or a window."""
    sizes = np.linalg.norm(shell.areas(), axis=1)
    shell = shell.only(sizes > 1e-9 * sizes.max())
    normals = shell.areas() / np.linalg.norm(shell.areas(), axis=1, keepdims=True)
    outward = shell.points[shell.triangles[:, 0]] - shell.points.mean(axis=0)
    is_inward = np.einsum("ij,ij->i", normals, outward) < 0
    normals[is_inward] *= -1
    shell = TriangleMesh(
        shell.points, np.where(is_inward[:, None], shell.triangles[:, ::-1], shell.triangles)
    )
    walls: list[TriangleMesh] = []
    left = np.ones(len(normals), dtype=bool)
    while left.any():
        side = left & (normals @ normals[left.argmax()] > 1 - 1e-9)
        wall = thickened(shell.only(side))
        if len(walls) == _MOST_PARTS or not is_convex(wall):
            return None
        walls.append(hull(wall))
        left &= ~side
    return walls
