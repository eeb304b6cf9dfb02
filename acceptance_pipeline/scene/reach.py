"""How far what is drawn reaches along a direction: on the true surface, not on its triangles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.scene.geometry import Array, Indices, solid_reach
from acceptance_pipeline.scene.meshes import require_finite
from acceptance_pipeline.scene.polygons import integers
from acceptance_pipeline.scene.shapes import LocalShape
from acceptance_pipeline.scene.surface import Surface

if TYPE_CHECKING:
    from acceptance_pipeline.scene.subdivision import Cage

_PRODUCTS_AT_ONCE = 4_000_000
_MOST_REFINED_COPIES = 200
_MOST_REFINED_FACES = 20_000
_MOST_STEPS = 24
# Of a shape's own size. Points are authored to no more than this.
_CLOSE_ENOUGH = 2e-7


@dataclass(frozen=True, eq=False)
class Reach:
    """The furthest point lies between `least_m` and `most_m`, at about `world_m` on `name`."""

    least_m: float
    most_m: float
    name: str
    world_m: Array


@dataclass(frozen=True, eq=False)
class _Copies:
    """One surface's drawn copies, and for each the direction in the shape's own axes."""

    surface: Surface
    numbers: Indices
    matrices_m: Array
    directions: Array
    least_m: Array
    most_m: Array


def reach(surfaces: Sequence[Surface], code: float, direction: Array) -> Reach | None:
    """None if nothing is drawn then. Only limit surfaces that may be the furthest are refined."""
    by_surface = _shown(surfaces, code, direction[None])
    if not by_surface:
        return None
    groups = [group for (group,) in by_surface]
    reached_m = _refine(groups, code, direction)
    furthest = max(groups, key=lambda group: group.most_m.max())
    return replace(_located(furthest, code, direction), least_m=reached_m)


def reaches_m(surfaces: Sequence[Surface], code: float, directions: Array) -> Array | None:
    """The `least_m` of `reach` for each direction, at little more than the cost of one."""
    by_surface = _shown(surfaces, code, directions)
    if not by_surface:
        return None
    by_direction = zip(zip(*by_surface, strict=True), directions, strict=True)
    return np.array([_refine(groups, code, direction) for groups, direction in by_direction])


def _shown(surfaces: Sequence[Surface], code: float, directions: Array) -> list[list[_Copies]]:
    shown = ((surface, surface.shown_copies(code)) for surface in surfaces)
    return [_copies(each, numbers, code, directions) for each, numbers in shown if len(numbers)]


def _refine(groups: Sequence[_Copies], code: float, direction: Array) -> float:
    """Narrows the bounds of the copies that may be the furthest. Gives what is surely reached."""
    reached_m = max(group.least_m.max() for group in groups)
    refined: dict[tuple[LocalShape, bytes], tuple[float, float]] = {}
    subdivided = (group for group in groups if group.surface.shape.is_subdivided)
    for group in sorted(subdivided, key=lambda group: -group.most_m.max()):
        shape = group.surface.shape
        for copy in np.argsort(-group.most_m):
            key = shape, group.directions[copy].round(9).tobytes()
            is_spent = key not in refined and len(refined) >= _MOST_REFINED_COPIES
            if group.most_m[copy] <= reached_m or is_spent:
                break
            if key not in refined:
                cage = shape.topology(code)[1]
                assert cage is not None
                refined[key] = _limit_height(cage, shape.cage(code) @ group.directions[copy])
            origin_m = group.matrices_m[copy, 3, :3] @ direction
            group.least_m[copy], group.most_m[copy] = origin_m + np.array(refined[key])
            reached_m = max(reached_m, group.least_m[copy])
    return float(reached_m)


def _copies(surface: Surface, numbers: Indices, code: float, directions: Array) -> list[_Copies]:
    """One for each direction."""
    matrices_m = surface.matrices_m(code)[numbers]
    along = (matrices_m[:, :, :3] @ directions.T).transpose(2, 0, 1)
    own_directions, origins_m = along[..., :3], along[..., 3]
    heights = _heights(surface.shape, code, own_directions.reshape(-1, 3))
    require_finite(heights[1], surface.prim)
    least_m, most_m = (each.reshape(origins_m.shape) + origins_m for each in heights)
    rows = zip(own_directions, least_m, most_m, strict=True)
    return [_Copies(surface, numbers, matrices_m, *row) for row in rows]


def _heights(shape: LocalShape, code: float, directions: Array) -> tuple[Array, Array]:
    """Bounds on the greatest product of a point of the shape with each direction."""
    if shape.is_round and not shape.skin:
        exact = solid_reach(shape.prim, directions.T, Usd.TimeCode(code))[1]
        return exact, exact
    lowest, highest = _ranges(_hull_points(shape, code), directions)
    lengths = np.linalg.norm(directions, axis=1)
    if shape.is_subdivided:
        return lowest, highest
    if shape.is_strands:
        return _strand_heights(shape, code, lowest, highest, lengths)
    return highest, highest + (shape.mesh(code).error * lengths if shape.is_round else 0)


def _ranges(points: Array, directions: Array) -> tuple[Array, Array]:
    rows = max(1, _PRODUCTS_AT_ONCE // len(points))
    ranges = np.empty((2, len(directions)))
    for first in range(0, len(directions), rows):
        products = directions[first : first + rows] @ points.T
        ranges[:, first : first + rows] = products.min(axis=1), products.max(axis=1)
    return ranges[0], ranges[1]


def _strand_heights(
    shape: LocalShape, code: float, lowest: Array, highest: Array, lengths: Array
) -> tuple[Array, Array]:
    """`lowest` and `highest` are those of the control points, which have a width."""
    prim, radii = shape.prim, _radii(shape.prim, code)
    most = highest + radii.max() * lengths
    if prim.IsA(UsdGeom.Points):
        return highest + radii.min() * lengths, most
    curves = UsdGeom.BasisCurves(prim)
    if curves and curves.GetTypeAttr().Get() == UsdGeom.Tokens.linear:
        return highest, most
    overshoot = _overshoot(shape, code) * lengths
    # Only a Catmull-Rom curve overshoots. It passes through its points, but for loose end ones.
    if overshoot.any() and curves.GetWrapAttr().Get() != UsdGeom.Tokens.nonperiodic:
        return highest, most + overshoot
    return lowest - overshoot, most + overshoot


def strand_padding(shape: LocalShape, code: float) -> float:
    """How far points or curves may reach beyond the hull of their control points."""
    return float(_radii(shape.prim, code).max()) + _overshoot(shape, code)


def _overshoot(shape: LocalShape, code: float) -> float:
    """A Catmull-Rom piece is a Bézier whose handles are a sixth of two steps long."""
    curves = UsdGeom.BasisCurves(shape.prim)
    if not (curves and curves.GetBasisAttr().Get() == UsdGeom.Tokens.catmullRom):
        return 0.0
    points, counts = shape.cage(code), integers(curves.GetCurveVertexCountsAttr(), code)
    ahead, ends = np.roll(points, -1, axis=0), np.cumsum(counts)
    if counts.sum() == len(points) and (counts > 0).all():
        is_loop = curves.GetWrapAttr().Get() == UsdGeom.Tokens.periodic
        ahead[ends - 1] = points[ends - counts if is_loop else ends - 1]
    return float(np.linalg.norm(ahead - points, axis=1).max()) / 3


def widths_of(prim: Usd.Prim) -> Usd.Attribute:
    """A primvar of that name takes the attribute's place. A patch has neither."""
    return prim.GetAttribute("primvars:widths") or prim.GetAttribute("widths")


def _radii(prim: Usd.Prim, code: float) -> Array:
    widths = widths_of(prim)
    radii: Array = np.abs((widths.Get(code) if widths else None) or [0.0]) / 2
    return radii


def _hull_points(shape: LocalShape, code: float) -> Array:
    if shape.is_subdivided:
        return shape.cage(code)[np.bincount(shape.topology(code)[0].indices).nonzero()]
    return shape.points(code)


def _limit_height(cage: "Cage", heights: Array) -> tuple[float, float]:
    """Bounds on the top of a limit surface, by subdividing only the faces that may hold it."""
    enough = _CLOSE_ENOUGH * np.ptp(heights[cage.polygons.indices])
    reached = -np.inf
    for _ in range(_MOST_STEPS):
        least, most = cage.patch_ranges(heights)
        drawn = cage.polygons.drawn
        reached = max(least[drawn].max(), cage.crease_heights(heights).max(initial=reached))
        top = max(reached, most[drawn].max())
        wanted = drawn & (most > reached + enough)
        if not 0 < wanted.sum() <= _MOST_REFINED_FACES:
            break
        cage, kept = cage.around(wanted)
        heights, cage = cage.step @ heights[kept], cage.finer
    return float(reached), float(top)


def _located(group: _Copies, code: float, direction: Array) -> Reach:
    copy = int(group.most_m.argmax())
    shape, most_m = group.surface.shape, float(group.most_m[copy])
    points = shape.points(code, np.inf)
    matrix_m = group.matrices_m[copy]
    near_m = points[(points @ group.directions[copy]).argmax()] @ matrix_m[:3, :3] + matrix_m[3, :3]
    world_m = near_m + direction * (most_m - near_m @ direction)
    return Reach(most_m, most_m, group.surface.copy_name(int(group.numbers[copy])), world_m)
