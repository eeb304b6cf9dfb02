"""Concave meshes that need no approximate decomposition, which would move their surfaces."""

import numpy as np

from acceptance_pipeline.physics.world.meshes import Mesh

_MOST_PARTS = 256


def exact_parts(mesh: Mesh) -> list[Mesh] | None:
    """Convex solids joined into one mesh, or the flat walls of one with faces left out."""
    parts: list[Mesh] = []
    shells = _shells(mesh)
    if len(shells) > _MOST_PARTS:
        return None
    for shell in shells:
        if shell.dimensions() < 3 or not shell.lies_on_its_hull():
            return None
        found = [shell.hull()] if shell.is_convex() else _walls(shell)
        if found is None or any(_is_within(shell, other) for other in shells if other is not shell):
            return None
        parts += found
    return parts if len(parts) <= _MOST_PARTS else None


def _shells(mesh: Mesh) -> list[Mesh]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    starts, ends = mesh.triangles.ravel(), np.roll(mesh.triangles, 1, axis=1).ravel()
    edges = coo_array((np.ones(len(starts)), (starts, ends)), shape=(len(mesh.points_m),) * 2)
    labels = connected_components(edges, directed=False)[1][mesh.triangles[:, 0]]
    return [mesh.only(labels == label) for label in np.unique(labels)[: _MOST_PARTS + 1]]


def _is_within(inner: Mesh, outer: Mesh) -> bool:
    """Such a shell may be a cavity."""
    above = inner.points_m.min(axis=0) > outer.points_m.min(axis=0)
    return bool((above & (inner.points_m.max(axis=0) < outer.points_m.max(axis=0))).all())


def _walls(shell: Mesh) -> list[Mesh] | None:
    """A thin slab inside each flat side. None if a side has a notch or a window."""
    sizes = np.linalg.norm(shell.areas(), axis=1)
    shell = shell.only(sizes > 1e-9 * sizes.max())
    normals = shell.areas() / np.linalg.norm(shell.areas(), axis=1, keepdims=True)
    outward = shell.points_m[shell.triangles[:, 0]] - shell.points_m.mean(axis=0)
    is_inward = np.einsum("ij,ij->i", normals, outward) < 0
    normals[is_inward] *= -1
    shell = Mesh(
        shell.points_m, np.where(is_inward[:, None], shell.triangles[:, ::-1], shell.triangles)
    )
    walls: list[Mesh] = []
    left = np.ones(len(normals), dtype=bool)
    while left.any():
        side = left & (normals @ normals[left.argmax()] > 1 - 1e-9)
        wall = shell.only(side).thickened()
        if len(walls) == _MOST_PARTS or not wall.is_convex():
            return None
        walls.append(wall.hull())
        left &= ~side
    return walls
