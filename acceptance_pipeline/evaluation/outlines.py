"""Records the outlines that the report's replay draws, for whatever a check has just watched.

All budgets are counts, so that the same scene gives the same table and a huge one stays cheap.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.tables import SEGMENT_COLUMNS
from acceptance_pipeline.scene.geometry import Array, is_visible
from acceptance_pipeline.scene.outlines import NO_SEGMENTS, box_outline, shape_outline, simplified
from acceptance_pipeline.scene.transforms import rotations, transform_chain

_MOMENTS = 9
_MOST_WATCHED = 32
_MOST_STILL = 16
_MOST_SEGMENTS = 160
_SHAPES_PER_PRIM = 48
_PRIMS_PER_WALK = 600
_CORNERS_PER_MESH = 120_000
_CORNERS_PER_STAGE = 400_000


@dataclass
class _Sketch:
    """What a stage has drawn so far, and what it may still spend."""

    context: CheckContext
    meters: float
    corners_left: int = _CORNERS_PER_STAGE
    radii_m: dict[str, float] = field(default_factory=dict)
    still: set[Usd.Prim] = field(default_factory=set)

    def draw_watched(self, prim: Usd.Prim, time: Usd.TimeCode) -> None:
        """In the frame of the recorded poses: the prim's place and rotation, without its scale."""
        world_m = self._outline_m(_shapes_moving_with(prim, time), time)
        matrix = _world_matrix(prim, time)
        own_m = (world_m - matrix[3, :3] * self.meters) @ rotations(matrix).T
        own_m = self._record(prim, "own", own_m)
        self.radii_m[str(prim.GetPath())] = np.linalg.norm(own_m, axis=2).max(initial=0.0)

    def draw_still(self, prim: Usd.Prim, time: Usd.TimeCode) -> None:
        self.still.add(prim)
        self._record(prim, "world", self._outline_m([prim], time))

    def _outline_m(self, shapes: Sequence[Usd.Prim], time: Usd.TimeCode) -> Array:
        parts = [NO_SEGMENTS]
        for shape in shapes:
            segments, spent = shape_outline(shape, time, min(self.corners_left, _CORNERS_PER_MESH))
            self.corners_left -= spent
            parts.append(_placed(segments, shape, time) * self.meters)
        return np.concatenate(parts)

    def _record(self, prim: Usd.Prim, frame: str, segments_m: Array) -> Array:
        segments_m = simplified(segments_m, _MOST_SEGMENTS)
        if len(segments_m):
            path = str(prim.GetPath())
            ends = dict(zip(SEGMENT_COLUMNS, segments_m.reshape(-1, 6).T.tolist(), strict=True))
            self.context.record("outlines", f"{frame} {path}", prim=path, frame=frame, **ends)
        return segments_m


def record_outlines(context: CheckContext, outcome: Outcome) -> None:
    """Outline the prims that the outcome watched, and the still shapes near them."""
    scene = context.scene
    scene.require_usable_rates()
    sketch = context.shared(_Sketch, lambda: _Sketch(context, scene.meters_per_unit()))
    time = Usd.TimeCode(scene.stage.GetStartTimeCode())
    paths = outcome.prims[:_MOST_WATCHED]
    with np.errstate(all="ignore"):
        for path in paths:
            has_room = len(sketch.radii_m) < 2 * _MOST_WATCHED or path == paths[0]
            if has_room and path not in sketch.radii_m:
                sketch.draw_watched(scene.prim(path), time)
        reach_m = 1.5 * max(sketch.radii_m.get(path, 0.0) for path in paths)
        visited_m = np.concatenate([_visited_m(scene.prim(path), sketch.meters) for path in paths])
        boxes = context.shared(
            _still_boxes, lambda: _still_boxes(scene.prim(paths[0]), time, sketch.meters)
        )
        for prim in _nearest(boxes, visited_m, reach_m):
            if prim not in sketch.still and len(sketch.still) < 2 * _MOST_STILL:
                sketch.draw_still(prim, time)


def _visited_m(prim: Usd.Prim, meters: float) -> Array:
    """Where the prim's origin is at a few moments of the range."""
    stage = prim.GetStage()
    codes = np.linspace(stage.GetStartTimeCode(), stage.GetEndTimeCode(), _MOMENTS)
    return np.array([_world_matrix(prim, Usd.TimeCode(code))[3, :3] for code in codes]) * meters


def _moves_itself(prim: Usd.Prim) -> bool:
    if prim.HasAPI(UsdPhysics.RigidBodyAPI):
        return True
    if not prim.IsA(UsdGeom.Xformable):
        return False
    ops = UsdGeom.Xformable(prim).GetOrderedXformOps()
    return any(op.MightBeTimeVarying() or op.GetAttr().HasSpline() for op in ops)


def _rigid_walk(root: Usd.Prim, without: Usd.Prim | None = None) -> Iterator[Usd.Prim]:
    """The root and all beneath it, less what moves relative to it."""
    walk = iter(Usd.PrimRange(root, Usd.TraverseInstanceProxies()))
    for prim in walk:
        if prim == without or (prim != root and _moves_itself(prim)):
            walk.PruneChildren()
            yield root.GetStage().GetPseudoRoot()  # No shape, but it counts against the budget.
            continue
        if prim.IsA(UsdGeom.PointInstancer):
            walk.PruneChildren()
        yield prim


def _shapes_moving_with(prim: Usd.Prim, time: Usd.TimeCode) -> list[Usd.Prim]:
    """A bare anchor borrows the shapes of the part that carries it. Hidden ones come second."""
    carriers = [link.GetPrim() for link in transform_chain(prim) if _moves_itself(link.GetPrim())]
    for root in (prim, *carriers[:1]):
        walked = islice(_rigid_walk(root), _PRIMS_PER_WALK)
        shapes = [shape for shape in walked if shape.IsA(UsdGeom.Gprim)][:_SHAPES_PER_PRIM]
        if shapes:
            return [shape for shape in shapes if is_visible(shape, time)] or shapes
    return []


def _still_boxes(near: Usd.Prim, time: Usd.TimeCode, meters: float) -> dict[Usd.Prim, Array]:
    """Shapes that nothing moves, with their world boxes. The closest relatives come first."""

    def relatives() -> Iterator[Usd.Prim]:
        child = near
        while parent := child.GetParent():
            if not any(_moves_itself(link.GetPrim()) for link in transform_chain(parent)):
                yield from _rigid_walk(parent, without=child)
            child = parent

    boxes = {}
    for prim in islice(relatives(), _PRIMS_PER_WALK):
        is_shape = prim.IsA(UsdGeom.Gprim)
        if is_shape and (is_visible(prim, time) or prim.HasAPI(UsdPhysics.CollisionAPI)):
            corners = _placed(box_outline(prim, time), prim, time).reshape(-1, 3) * meters
            if len(corners):
                boxes[prim] = np.stack([corners.min(axis=0), corners.max(axis=0)])
    return boxes


def _nearest(boxes: dict[Usd.Prim, Array], visited_m: Array, reach_m: float) -> list[Usd.Prim]:
    low, high = np.fmin.reduce(visited_m), np.fmax.reduce(visited_m)
    reach_m += float(np.linalg.norm(high - low)) / 4
    gaps_m = {
        prim: float(np.linalg.norm(np.maximum(0, np.maximum(box[0] - high, low - box[1]))))
        for prim, box in boxes.items()
    }
    near = [prim for prim, gap_m in gaps_m.items() if gap_m <= reach_m]
    return sorted(near, key=gaps_m.__getitem__)[:_MOST_STILL]


def _world_matrix(prim: Usd.Prim, time: Usd.TimeCode) -> Array:
    return np.array(UsdGeom.XformCache(time).GetLocalToWorldTransform(prim))


def _placed(segments: Array, shape: Usd.Prim, time: Usd.TimeCode) -> Array:
    matrix = _world_matrix(shape, time)
    placed: Array = segments @ matrix[:3, :3] + matrix[3, :3]
    return placed
