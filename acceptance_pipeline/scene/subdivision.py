"""Catmull-Clark and Loop subdivision by OpenSubdiv's rules, each step as a sparse matrix.

Every row of a step is positive and sums to 1. So the limit surface lies within the hull of its
cage, and none of its points moves faster than the cage's fastest.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import UsdGeom
from scipy import sparse

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.polygons import Polygons, integers

_INFINITELY_SHARP = 10.0
# Each step moves the surface at most 2/3 as far as the last: the schemes' second eigenvalue is
# under that at every valence. All the steps to come therefore add up to three times the next.
_ALL_STEPS = 3.0


@dataclass(frozen=True, eq=False)
class _Edges:
    """`ends` has a row for each edge, and `of_corner` is the edge that leaves each corner."""

    ends: Indices
    of_corner: Indices
    sharpness: Array
    is_boundary: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Cage:
    """The faces and sharpness of a subdivision surface, as authored or some steps later.

    `origins` gives each face's authored face. A row of `creases` is the two ends of an edge.
    """

    polygons: Polygons
    origins: Indices
    is_loop: bool
    creases: Indices
    crease_sharpness: Array
    point_sharpness: Array

    @cached_property
    def step(self) -> Any:
        """The matrix from this cage's points to those of `finer`."""
        edges, count = self._edges, len(self.point_sharpness)
        if self.is_loop:
            opposite = self.polygons.indices[self.polygons.corners_along(2)]
            wings = _matrix(1 / 8, edges.of_corner, opposite, (len(edges.ends), count))
            smooth = 3 / 4 * self._midpoints + wings
        else:
            shape = len(edges.ends), len(self.origins)
            sides = _matrix(1 / 4, edges.of_corner, self.polygons.face_of_corner, shape)
            smooth = self._midpoints / 2 + sides @ self._centres
        on_edges = _mixed(edges.sharpness.clip(0, 1), self._midpoints, smooth)
        return self._stacked(self._moved_points(), on_edges)

    @cached_property
    def finer(self) -> "Cage":
        """Its points are the old points, then one on each edge, then one in each face."""
        polygons, edges, count = self.polygons, self._edges, len(self.point_sharpness)
        centres = count + len(edges.ends) + polygons.face_of_corner
        ahead = count + edges.of_corner
        faces = self._children(polygons.indices, ahead, centres)
        parents = polygons.face_of_corner
        if self.is_loop:
            parents = np.append(parents, np.arange(len(self.origins)))
        sharp = np.flatnonzero(edges.sharpness > 1)
        point_sharpness = np.zeros(self.step.shape[0])
        point_sharpness[:count] = (self.point_sharpness - 1).clip(0)
        return Cage(
            Polygons(np.full(len(faces), faces.shape[1]), faces.ravel(), polygons.drawn[parents]),
            self.origins[parents],
            self.is_loop,
            np.column_stack([edges.ends[sharp].ravel(), np.repeat(count + sharp, 2)]),
            np.repeat(edges.sharpness[sharp] - 1, 2),
            point_sharpness,
        )

    def distance_to_limit(self, points: Array) -> float:
        """How far the limit surface can lie from the drawn faces, and they from it."""
        facing = self._corner_normals(points)
        distance = self._next_move(points, *facing)
        sharpness = np.append(self._edges.sharpness, self.point_sharpness)
        fading = sharpness[(sharpness > 0) & np.isfinite(sharpness)]
        if len(fading):
            # A crease holds still until its sharpness is spent, and rounds off only then.
            distance += self._rounded._next_move(points, *facing) / 2 ** np.floor(fading.min())
        return _ALL_STEPS * distance

    def patch_ranges(self, heights: Array) -> tuple[Array, Array]:
        """For each face, the least and most of a height on its part of the limit surface.

        That part is a convex mix of the points of the face and of the faces that touch it.
        """
        polygons, ranges = self.polygons, []
        for extreme, neutral in ((np.minimum, np.inf), (np.maximum, -np.inf)):
            own = extreme.reduceat(heights[polygons.indices], polygons.first_corners)
            around = np.full(len(heights), neutral)
            extreme.at(around, polygons.indices, own[polygons.face_of_corner])
            ranges.append(extreme.reduceat(around[polygons.indices], polygons.first_corners))
        return ranges[0], ranges[1]

    def crease_heights(self, heights: Array) -> Array:
        """The limits of the drawn points that are corners, or lie on a lasting crease or rim."""
        edges, polygons, count = self._edges, self.polygons, len(heights)
        neighbours = _neighbours(edges.ends[np.isinf(edges.sharpness)], count)
        lasting = neighbours.sum(axis=1)
        sharp = np.bincount(edges.ends[edges.sharpness > 0].ravel(), minlength=count)
        is_corner = (lasting > 2) | np.isinf(self.point_sharpness)
        is_on_crease = (lasting == 2) & (sharp == 2) & (self.point_sharpness == 0)
        limits = np.where(is_corner, heights, (4 * heights + neighbours @ heights) / 6)
        drawn = polygons.indices[polygons.drawn[polygons.face_of_corner]]
        known: Array = limits[drawn[(is_corner | is_on_crease)[drawn]]]
        return known

    def around(self, wanted: NDArray[np.bool_]) -> tuple["Cage", Indices]:
        """A cage that draws only the wanted faces, and the points of this one that it keeps."""
        polygons = self.polygons
        touched = np.zeros(len(self.point_sharpness), dtype=bool)
        touched[polygons.indices[wanted[polygons.face_of_corner]]] = True
        kept = np.logical_or.reduceat(touched[polygons.indices], polygons.first_corners)
        used, indices = np.unique(
            polygons.indices[kept[polygons.face_of_corner]], return_inverse=True
        )
        creased = np.isin(self.creases, used).all(axis=1)
        part = Cage(
            Polygons(polygons.counts[kept], indices, wanted[kept]),
            self.origins[kept],
            self.is_loop,
            np.searchsorted(used, self.creases[creased]),
            self.crease_sharpness[creased],
            self.point_sharpness[used],
        )
        return part, used

    def finer_corner_values(self, values: Array) -> Array:
        """Values at this cage's corners, spread linearly over the corners of `finer`."""
        polygons = self.polygons
        ahead = (values + values[polygons.corners_along(1)]) / 2
        means = np.add.reduceat(values, polygons.first_corners) / polygons.counts[:, None]
        children = self._children(values, ahead, means[polygons.face_of_corner])
        return np.asarray(children).reshape(-1, values.shape[1])

    def _children(self, own: NDArray[Any], ahead: NDArray[Any], centres: NDArray[Any]) -> Any:
        """A face at each corner, from what lies there, on the edge ahead, and mid-face."""
        behind = ahead[self.polygons.corners_along(-1)]
        if self.is_loop:
            tips = np.stack([own, ahead, behind], axis=1)
            return np.concatenate([tips, ahead.reshape(-1, *tips.shape[1:])])
        return np.stack([own, ahead, centres, behind], axis=1)

    def _corner_normals(self, points: Array) -> tuple[Array, NDArray[np.bool_]]:
        """The normal at each corner, and the corners at which a move along the face counts too.

        It counts on a rim or a crease, and where the faces fold too sharply to have one normal.
        """
        polygons, edges = self.polygons, self._edges
        normals = polygons.normals(points)[polygons.face_of_corner]
        totals = np.column_stack([np.bincount(polygons.indices, each) for each in normals.T])
        means = (totals / np.bincount(polygons.indices).clip(1)[:, None])[polygons.indices]
        is_exposed = np.einsum("ij,ij->i", normals, means) < 0.5
        is_exposed |= edges.sharpness[edges.of_corner] > 0
        is_exposed |= ~polygons.drawn[polygons.face_of_corner]
        return normals, np.bincount(polygons.indices, is_exposed)[polygons.indices] > 0

    def _next_move(self, points: Array, normals: Array, is_exposed: NDArray[np.bool_]) -> float:
        """The furthest that the next step takes the surface from its drawn faces."""
        polygons, moves, furthest = self.polygons, self._moves @ points, 0.0
        drawn = polygons.drawn[polygons.face_of_corner]
        for rows in (polygons.indices, len(points) + self._edges.of_corner):
            own = moves[rows]
            across = np.abs(np.einsum("ij,ij->i", own, normals))
            across[is_exposed] = np.linalg.norm(own[is_exposed], axis=1)
            furthest = max(furthest, float(across[drawn].max()))
        return furthest

    @cached_property
    def _moves(self) -> Any:
        """How far a step takes each new point from where it would lie on the old faces."""
        unmoved = self._stacked(sparse.eye_array(len(self.point_sharpness)), self._midpoints)
        return self.step - unmoved

    @cached_property
    def _rounded(self) -> "Cage":
        return replace(
            self,
            crease_sharpness=np.where(np.isinf(self.crease_sharpness), np.inf, 0),
            point_sharpness=np.where(np.isinf(self.point_sharpness), np.inf, 0),
        )

    @cached_property
    def _edges(self) -> _Edges:
        count, tails = len(self.point_sharpness), self.polygons.indices
        heads = tails[self.polygons.corners_along(1)]
        names, of_corner = np.unique(_edge_names(tails, heads, count), return_inverse=True)
        creased = _edge_names(self.creases[:, 0], self.creases[:, 1], count)
        places = np.searchsorted(names, creased).clip(max=len(names) - 1)
        exists = names[places] == creased
        sharpness = np.zeros(len(names))
        sharpness[places[exists]] = self.crease_sharpness[exists]
        uses = np.bincount(of_corner)
        is_boundary = (uses == 1) & ~np.isinf(sharpness)
        # Only an edge that two faces walk in opposite ways can be smooth.
        sharpness[(uses != 2) | (np.bincount(of_corner, tails < heads) != 1)] = np.inf
        return _Edges(np.column_stack(np.divmod(names, count)), of_corner, sharpness, is_boundary)

    @cached_property
    def _midpoints(self) -> Any:
        ends = self._edges.ends
        rows = np.repeat(np.arange(len(ends)), 2)
        return _matrix(1 / 2, rows, ends.ravel(), (len(ends), len(self.point_sharpness)))

    @cached_property
    def _centres(self) -> Any:
        polygons, shape = self.polygons, (len(self.origins), len(self.point_sharpness))
        faces = polygons.face_of_corner
        return _matrix(1 / polygons.counts[faces], faces, polygons.indices, shape)

    def _stacked(self, at_points: Any, on_edges: Any) -> Any:
        in_faces = [] if self.is_loop else [self._centres]
        return sparse.vstack([at_points, on_edges, *in_faces], format="csr")

    def _moved_points(self) -> Any:
        """Where sharpness runs out, a point takes a mix of its rule now and its rule next time."""
        ends, count = self._edges.ends.ravel(), len(self.point_sharpness)
        smooth = self._smooth_points()
        sharpness = np.append(np.repeat(self._edges.sharpness, 2), self.point_sharpness)
        fades = (sharpness > 0) & (sharpness <= 1)
        if not fades.any():
            return self._by_rule(smooth, 0)
        owners = np.append(ends, np.arange(count))[fades]
        totals = np.bincount(owners, sharpness[fades], count)
        share = totals / np.bincount(owners, minlength=count).clip(1)
        return _mixed(share, self._by_rule(smooth, 0), self._by_rule(smooth, 1))

    def _by_rule(self, smooth: Any, spent: float) -> Any:
        """Two sharp edges make a point part of a crease, and more make it a corner."""
        count = len(self.point_sharpness)
        neighbours = _neighbours(self._edges.ends[self._edges.sharpness > spent], count)
        sharp_edges = neighbours.sum(axis=1)
        is_corner = (sharp_edges > 2) | (self.point_sharpness > spent)
        still = sparse.eye_array(count, format="csr")
        creased = _mixed(sharp_edges == 2, 3 / 4 * still + neighbours / 8, smooth)
        return _mixed(is_corner, still, creased)

    def _smooth_points(self) -> Any:
        polygons, count = self.polygons, len(self.point_sharpness)
        neighbours = _neighbours(self._edges.ends, count)
        edges = neighbours.sum(axis=1)
        valence = edges.clip(2)
        if self.is_loop:
            around = neighbours
            weight = (5 / 8 - (3 / 8 + np.cos(2 * np.pi / valence) / 4) ** 2) / valence
        else:
            shape = count, len(self.origins)
            faces = _matrix(1.0, polygons.indices, polygons.face_of_corner, shape)
            around, weight = neighbours + faces @ self._centres, 1 / valence**2
        pull = sparse.diags_array(weight) @ around
        return pull + sparse.diags_array(1 - pull.sum(axis=1))


def authored_cage(mesh: UsdGeom.Mesh, code: float, polygons: Polygons, point_count: int) -> Cage:
    is_face = polygons.counts >= 3
    counts, indices = polygons.counts[is_face], polygons.indices[is_face[polygons.face_of_corner]]
    is_loop = mesh.GetSubdivisionSchemeAttr().Get() == UsdGeom.Tokens.loop
    if is_loop and (counts != 3).any():
        raise _refusal(mesh, "is a Loop surface with faces that are not triangles")
    is_smoothed = mesh.GetTriangleSubdivisionRuleAttr().Get(code) == UsdGeom.Tokens.smooth
    if is_smoothed and not is_loop and (counts == 3).any():
        raise _refusal(mesh, 'has triangleSubdivisionRule "smooth"')
    boundary = mesh.GetInterpolateBoundaryAttr().Get(code)
    point_sharpness = _corner_sharpness(mesh, code, point_count)
    if boundary == UsdGeom.Tokens.edgeAndCorner:
        point_sharpness[np.bincount(indices, minlength=point_count) == 1] = np.inf
    faces = Polygons(counts, indices, polygons.drawn[is_face])
    creases, sharpness = _creases(mesh, code, point_count)
    cage = Cage(faces, np.flatnonzero(is_face), is_loop, creases, sharpness, point_sharpness)
    if boundary != UsdGeom.Tokens.none:
        return cage
    on_rim = np.isin(indices, cage._edges.ends[cage._edges.is_boundary])
    drawn = faces.drawn & ~np.logical_or.reduceat(on_rim, faces.first_corners)
    if not drawn.any():
        raise _refusal(mesh, 'draws no face, since its interpolateBoundary is "none"')
    return replace(cage, polygons=replace(faces, drawn=drawn))


def _creases(mesh: UsdGeom.Mesh, code: float, point_count: int) -> tuple[Indices, Array]:
    """A crease is a run of points, with one sharpness or one for each of its edges."""
    runs = integers(mesh.GetCreaseIndicesAttr(), code)
    lengths = integers(mesh.GetCreaseLengthsAttr(), code)
    sharpness = _sharpness(mesh.GetCreaseSharpnessesAttr().Get(code))
    are_runs = lengths.sum() == len(runs) and (lengths >= 2).all()
    are_points = ((runs >= 0) & (runs < point_count)).all()
    if not (are_runs and are_points and len(sharpness) in (len(lengths), len(runs) - len(lengths))):
        raise _refusal(mesh, "has crease arrays that do not fit each other or its points")
    if len(sharpness) == len(lengths):
        sharpness = np.repeat(sharpness, lengths - 1)
    tails = np.delete(np.arange(len(runs)), np.cumsum(lengths) - 1)
    return np.column_stack([runs[tails], runs[tails + 1]]), sharpness


def _corner_sharpness(mesh: UsdGeom.Mesh, code: float, point_count: int) -> Array:
    corners = integers(mesh.GetCornerIndicesAttr(), code)
    values = _sharpness(mesh.GetCornerSharpnessesAttr().Get(code))
    if len(corners) != len(values) or not ((corners >= 0) & (corners < point_count)).all():
        raise _refusal(mesh, "has corner arrays that do not fit each other or its points")
    sharpness = np.zeros(point_count)
    sharpness[corners] = values
    return sharpness


def _sharpness(authored: Any) -> Array:
    values = np.nan_to_num(np.asarray(authored or [], dtype=float)).clip(0)
    return np.where(values >= _INFINITELY_SHARP, np.inf, values)


def _refusal(mesh: UsdGeom.Mesh, cause: str) -> MissingEvidenceError:
    return MissingEvidenceError(
        "geometry_unsupported",
        f"{mesh.GetPath()} {cause}, so its limit surface is not measured. Supply it with the "
        'subdivision applied, and subdivisionScheme = "none".',
    )


def _edge_names(tails: Indices, heads: Indices, count: int) -> Indices:
    names: Indices = np.minimum(tails, heads) * count + np.maximum(tails, heads)
    return names


def _matrix(values: Array | float, rows: Indices, columns: Indices, shape: tuple[int, int]) -> Any:
    return sparse.csr_array((np.broadcast_to(values, rows.shape), (rows, columns)), shape=shape)


def _neighbours(ends: Indices, count: int) -> Any:
    return _matrix(1.0, ends.ravel(), ends[:, ::-1].ravel(), (count, count))


def _mixed(share: NDArray[Any], first: Any, second: Any) -> Any:
    """Row by row, that share of the first matrix and the rest of the second."""
    if not share.any():
        return second
    share = share.astype(float)
    return sparse.diags_array(share) @ first + sparse.diags_array(1 - share) @ second
