"""A mesh's connected pieces: which are closed, which way they face, and which are cavities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.triangles import (
    TriangleMesh,
    edge_uses,
    rows_by_number,
    shell_numbers,
)

# A piece whose volume is under this share of a cube of its own area is a sheet with two sides.
_FLAT_SHARE = 1e-7
_CAVITY_PROBES = 12


@dataclass(frozen=True, eq=False)
class Shells:
    """Triangles are joined by the points that they share, so weld the mesh first."""

    mesh: TriangleMesh

    @cached_property
    def numbers(self) -> Indices:
        """For each triangle, its shell."""
        return shell_numbers(self.mesh.triangles)

    @cached_property
    def rows(self) -> list[Indices]:
        """For each shell, its triangles."""
        return rows_by_number(self.numbers)

    @cached_property
    def rim_corners(self) -> Indices:
        """Places in the flat list of triangles, at which an edge of a hole starts."""
        uses, _ = self._edge_uses
        return np.flatnonzero(uses % 2)

    @cached_property
    def clashing_corners(self) -> Indices:
        """Likewise for the edges that two triangles walk the same way."""
        uses, surplus = self._edge_uses
        return np.flatnonzero((uses == 2) & (surplus != 0))

    @cached_property
    def has_rim(self) -> NDArray[np.bool_]:
        return self._has_any(self.rim_corners)

    @cached_property
    def is_sheet(self) -> NDArray[np.bool_]:
        """With an edge that only one triangle has."""
        return self._has_any(np.flatnonzero(self._edge_uses[0] == 1))

    @cached_property
    def is_closed(self) -> NDArray[np.bool_]:
        """With no rim, and wound one way throughout."""
        return ~self._has_any(np.flatnonzero(self._edge_uses[1]))

    @cached_property
    def facing(self) -> Indices:
        """1 for a closed shell that faces outwards, -1 if inwards, and 0 if it holds nothing."""
        mesh, areas = self.mesh, self.mesh.areas()
        corners = mesh.points[mesh.triangles[:, 0]]
        apexes = np.empty((len(self.is_closed), 3))
        apexes[self.numbers] = corners
        cones = np.einsum("ij,ij->i", areas, corners - apexes[self.numbers]) / 3
        volumes = np.bincount(self.numbers, cones)
        least = _FLAT_SHARE * np.bincount(self.numbers, np.linalg.norm(areas, axis=1)) ** 1.5
        return (np.sign(volumes) * (self.is_closed & (np.abs(volumes) > least))).astype(np.int64)

    @cached_property
    def cavities(self) -> dict[int, int]:
        """Each inward shell that lies within an outward one, and the smallest such."""
        inward, outward = np.flatnonzero(self.facing < 0), np.flatnonzero(self.facing > 0)
        if not (len(inward) and len(outward)):
            return {}
        low, high = self._boxes
        found = {}
        for shell in inward.tolist():
            holds = (low[outward] <= low[shell]) & (high[outward] >= high[shell])
            around = outward[holds.all(axis=1)]
            points = self.mesh.only(self.rows[shell]).points
            probes = points[np.linspace(0, len(points) - 1, _CAVITY_PROBES).astype(int)]
            for host in around[np.argsort((high - low)[around].prod(axis=1))].tolist():
                if (self.mesh.only(self.rows[host]).winding_numbers(probes) > 0.9).all():
                    found[shell] = host
                    break
        return found

    @cached_property
    def _boxes(self) -> tuple[Array, Array]:
        corners = self.mesh.points[self.mesh.triangles[np.concatenate(self.rows)]].reshape(-1, 3)
        firsts = 3 * np.cumsum([0, *map(len, self.rows[:-1])])
        return np.minimum.reduceat(corners, firsts), np.maximum.reduceat(corners, firsts)

    @cached_property
    def _edge_uses(self) -> tuple[Indices, Indices]:
        return edge_uses(self.mesh.triangles)

    def _has_any(self, corners: Indices) -> NDArray[np.bool_]:
        return np.bincount(self.numbers[corners // 3], minlength=self.numbers.max() + 1) > 0
