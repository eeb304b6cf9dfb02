"""Follows each vertex through its contacts with the ground, and measures how far it slides."""

from dataclasses import dataclass, replace

import numpy as np

from acceptance_pipeline.geometry.ground import DrawnGround
from acceptance_pipeline.scene.geometry import Array, Indices
from acceptance_pipeline.scene.surface import Surface

# A face steeper than 60° may be the seam between two tiles. On one, all movement counts.
_LEAST_RISE = 0.5


@dataclass(frozen=True, eq=False)
class Slide:
    """The furthest that a vertex got, at `code`, during a contact from `first` to `last`.

    `part` is a copy of the surface, and the joint that moves the vertex most, or -1.
    """

    surface: Surface
    part: tuple[int, int]
    length_m: float
    code: float
    first: float
    last: float
    world_m: Array
    offset_m: Array
    ground: str


class SlideTracker:
    """One surface's vertices. One is asked about again only when it may have come or gone."""

    def __init__(
        self, surface: Surface, ground: DrawnGround, contact_m: float, up: int, limit_m: float
    ) -> None:
        self._surface, self._ground, self._up = surface, ground, up
        self._contact_m, self._limit_m = contact_m, limit_m
        self._tolerance_m = max(contact_m / 2, 1e-4)
        self._by_axis: Array | None = None
        self._current: dict[tuple[int, int], Slide] = {}
        self._ended: list[Slide] = []

    @property
    def slides(self) -> list[Slide]:
        """One for each stretch of contact of each part, if it is past the limit or the longest."""
        return [*self._ended, *self._current.values()]

    def step(self, code: float, ground_moved_m: float) -> float:
        """The longest slide at the next moment, or NaN if nothing touches."""
        placed = self._surface.points_m(code, self._tolerance_m)
        by_axis = placed.transpose(2, 0, 1).reshape(3, -1)
        if self._by_axis is None:
            self._start(code, *placed.shape[:2])
        else:
            # In place: the last positions are not needed again, and new arrays cost the most.
            squares = self._by_axis
            np.square(np.subtract(squares, by_axis, out=squares), out=squares)
            squares[0] += squares[1]
            squares[0] += squares[2]
            self._slack_m -= np.sqrt(squares[0], out=squares[0])
            self._slack_m -= ground_moved_m
        self._by_axis = by_axis
        is_due = self._slack_m <= 0
        if not (drawn := self._surface.drawn(code)).all():
            hidden = np.repeat(~drawn, placed.shape[1])
            self._is_touching[hidden], self._slack_m[hidden], is_due[hidden] = False, 0, False
        self._ask(np.flatnonzero(is_due), by_axis)
        rows = np.flatnonzero(self._is_touching)
        if ground_moved_m:
            self._carry(rows)
        return self._measure(rows, by_axis[:, rows].T, code)

    def _start(self, code: float, copies: int, points: int) -> None:
        count, shape = copies * points, self._surface.shape
        self._slack_m, self._is_touching = np.zeros(count), np.zeros(count, dtype=bool)
        self._triangles = np.zeros(count, dtype=np.int64)
        self._on_ground, self._anchors_m, self._normals = np.zeros((3, count, 3))
        joints = shape.leading_joints(code, self._surface.local_tolerance(self._tolerance_m))
        self._joint_count = int(joints.max()) + 2
        self._parts = (np.arange(copies)[:, None] * self._joint_count + joints + 1).ravel()

    def _ask(self, rows: Indices, by_axis: Array) -> None:
        if not len(rows):
            return
        points_m = by_axis[:, rows].T
        touches = self._ground.touches(points_m, self._contact_m)
        lands = touches.is_touching & ~self._is_touching[rows]
        self._slack_m[rows], self._is_touching[rows] = touches.slack_m, touches.is_touching
        if lands.any():
            self._triangles[rows[lands]] = touches.triangles[lands]
            corners, axes = self._ground.axes(touches.triangles[lands])
            offsets = (points_m[lands] - corners)[..., None]
            self._on_ground[rows[lands]] = np.linalg.solve(axes.transpose(0, 2, 1), offsets)[..., 0]
            self._carry(rows[lands])

    def _carry(self, rows: Indices) -> None:
        """Put the places where these vertices touched to where the ground now has them."""
        corners, axes = self._ground.axes(self._triangles[rows])
        self._anchors_m[rows] = corners + np.einsum("nk,nki->ni", self._on_ground[rows], axes)
        self._normals[rows] = axes[:, 2] * (np.abs(axes[:, 2, [self._up]]) > _LEAST_RISE)

    def _measure(self, rows: Indices, points_m: Array, code: float) -> float:
        offsets_m, normals = points_m - self._anchors_m[rows], self._normals[rows]
        offsets_m -= normals * np.einsum("ij,ij->i", offsets_m, normals)[:, None]
        lengths_m = np.sqrt(np.einsum("ij,ij->i", offsets_m, offsets_m))
        parts, going_on = self._parts[rows], {}
        for number in np.unique(parts).tolist():
            place = int(np.where(parts == number, lengths_m, -1).argmax())
            copy, joint = divmod(number, self._joint_count)
            part = copy, joint - 1
            slide = self._current.pop(part, None)
            if slide is None or lengths_m[place] > slide.length_m:
                first = slide.first if slide else code
                ground = self._ground.name(int(self._triangles[rows[place]]))
                where = points_m[place].copy(), offsets_m[place].copy()
                slide = Slide(
                    self._surface, part, float(lengths_m[place]), code, first, code, *where, ground
                )
            going_on[part] = replace(slide, last=code)
        if self._current:
            ended = sorted(self.slides, key=lambda slide: -slide.length_m)
            self._ended = [ended[0], *(each for each in ended[1:] if each.length_m > self._limit_m)]
        self._current = going_on
        return float(lengths_m.max()) if len(rows) else np.nan
