"""The ground at one time: which points touch it, and places that move with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.geometry.bodies import PosedSurface, SurfacePlayback
from acceptance_pipeline.geometry.pieces import Piece
from acceptance_pipeline.scene.geometry import Array, Indices, unit
from acceptance_pipeline.scene.proximity import Mask, Proximity
from acceptance_pipeline.scene.surface import placed_points
from acceptance_pipeline.scene.triangles import TriangleMesh

# A floor that is a mere sheet has no inside. A point this far beneath it still counts as in it.
_BENEATH_SHEET_M = 0.1


@dataclass(frozen=True, eq=False)
class Touches:
    """For each point asked about. It can move `slack_m` before `is_touching` may change."""

    is_touching: Mask
    slack_m: Array
    triangles: Indices


class DrawnGround:
    """All copies as one mesh, whose triangles keep their numbers from one time to the next."""

    def __init__(self, playback: SurfacePlayback, code: float, up: int) -> None:
        self._playback, self._up = playback, up
        posed = [playback.at(surface, code) for surface in playback.surfaces]
        triangles, kinds, owners, first_point, first_copy = [], [], [], 0, 0
        for each in posed:
            for piece in each.pieces.all:
                own, kind = _outward_triangles(piece, each), _kinds(piece)
                copies = np.arange(each.surface.copies)
                starts = first_point + len(each.local_points) * copies
                triangles.append((own + starts[:, None, None]).reshape(-1, 3))
                kinds.append(np.tile(kind, (len(copies), 1)))
                owners.append(np.repeat(first_copy + copies, len(kind)))
            first_point += each.surface.copies * len(each.local_points)
            first_copy += each.surface.copies
        self._triangles, self._owners = np.concatenate(triangles), np.concatenate(owners)
        self._is_solid, self._is_cap = np.concatenate(kinds).T
        self._points_m, self._drawn = np.empty((0, 3)), np.empty(0, dtype=bool)
        self._place(posed)

    def advance(self, code: float) -> float:
        """Go to another time. Returns the furthest that any of the ground has moved."""
        playback, before_m, was_drawn = self._playback, self._points_m, self._drawn
        if not any(surface.changes for surface in playback.surfaces):
            return 0.0
        self._place([playback.at(surface, code) for surface in playback.surfaces])
        if (was_drawn != self._drawn).any():
            return np.inf
        return float(np.linalg.norm(self._points_m - before_m, axis=1).max())

    def touches(self, points_m: Array, contact_m: float) -> Touches:
        count = len(points_m)
        touches = Touches(np.zeros(count, bool), np.zeros(count), np.zeros(count, np.int64))
        if self._faces is None:
            return touches
        beyond = np.maximum(self._box[0] - points_m, points_m - self._box[1]).clip(0)
        touches.slack_m[:] = np.sqrt(np.einsum("ij,ij->i", beyond, beyond)) - contact_m
        rows = np.flatnonzero(touches.slack_m <= 0)
        if not len(near_m := points_m[rows]):
            return touches
        distances_m, nearest, places_m = self._faces.nearest(near_m)
        nearest = self._face_numbers[nearest]
        is_touching, slack_m = distances_m <= contact_m, np.abs(distances_m - contact_m)
        depths_m = np.where(self._is_solid[nearest], 0, (places_m - near_m)[:, self._up])
        is_beneath = ~is_touching & (depths_m > 0)
        is_touching |= is_beneath & (depths_m > distances_m / 2) & (depths_m < _BENEATH_SHEET_M)
        # Beneath a sheet, contact also ends at its rim and at the depth that counts.
        slack_m[is_beneath] = slack_m[is_beneath].clip(max=contact_m)
        if self._solids is not None:
            is_inside = self._solids.holds(near_m, is_oriented=True)
            is_touching[is_inside], slack_m[is_inside] = True, distances_m[is_inside] + contact_m
        touches.is_touching[rows], touches.slack_m[rows] = is_touching, slack_m
        touches.triangles[rows] = nearest
        return touches

    def axes(self, triangles: Indices) -> tuple[Array, Array]:
        """A corner of each triangle, and rows of two of its edges and its unit normal."""
        a, b, c = self._points_m[self._triangles[triangles].T]
        return a, np.stack([b - a, c - a, unit(np.cross(b - a, c - a))], axis=1)

    def name(self, triangle: int) -> str:
        copy = int(self._owners[triangle])
        for surface in self._playback.surfaces:
            if copy < surface.copies:
                break
            copy -= surface.copies
        return surface.copy_name(copy)

    def _place(self, posed: Sequence[PosedSurface]) -> None:
        points = [placed_points(each.local_points, each.matrices_m) for each in posed]
        points_m = np.concatenate([each.reshape(-1, 3) for each in points])
        drawn = np.concatenate([each.surface.drawn(each.code) for each in posed])
        if np.array_equal(points_m, self._points_m) and np.array_equal(drawn, self._drawn):
            return
        self._points_m, self._drawn = points_m, drawn
        is_drawn = drawn[self._owners]
        has_area = TriangleMesh(points_m, self._triangles).areas().any(axis=1)
        self._face_numbers = np.flatnonzero(is_drawn & has_area & ~self._is_cap)
        self._faces = self._tree(self._triangles[self._face_numbers])
        mirrors = np.concatenate([np.linalg.det(each.matrices_m) < 0 for each in posed])
        outward = np.where(mirrors[self._owners, None], self._triangles[:, ::-1], self._triangles)
        self._solids = self._tree(outward[is_drawn & self._is_solid])
        self._box = np.array([points_m.min(axis=0), points_m.max(axis=0)])
        self._box[0, self._up] -= _BENEATH_SHEET_M

    def _tree(self, triangles: Indices) -> Proximity | None:
        return Proximity(TriangleMesh(self._points_m, triangles)) if len(triangles) else None


def _outward_triangles(piece: Piece, posed: PosedSurface) -> Indices:
    """So that where solids overlap, their windings add up and do not cancel."""
    points = posed.local_points[piece.rows]
    is_inverted = np.linalg.det((points - points[0])[piece.triangles]).sum() < 0
    return piece.rows[piece.triangles[:, ::-1] if is_inverted else piece.triangles]


def _kinds(piece: Piece) -> Mask:
    """For each triangle, whether it bounds a solid and whether it only caps a hole."""
    is_cap = np.arange(len(piece.triangles)) >= piece.drawn
    return np.column_stack([np.full(len(is_cap), piece.is_solid and piece.is_oriented), is_cap])
