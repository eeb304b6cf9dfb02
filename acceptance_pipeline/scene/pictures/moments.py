"""Parts in the world at one moment: of the scene's own animation, or of a simulation."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pxr import Sdf, UsdGeom

from acceptance_pipeline.scene.geometry import Array, Box, Indices
from acceptance_pipeline.scene.pictures.paint import Paint
from acceptance_pipeline.scene.pictures.parts import PaintedPart
from acceptance_pipeline.scene.pictures.shots import RunPoses
from acceptance_pipeline.scene.pictures.studio import UNDRAWABLE, Studio
from acceptance_pipeline.scene.pose import Placement
from acceptance_pipeline.scene.solids import box_mesh
from acceptance_pipeline.scene.transforms import turned_axes

FLOOR = "the contract's floor"
FLOOR_PAINT = Paint(np.array([0.95, 0.96, 0.99]))
_PROP_PAINT = Paint(np.array([0.75, 0.5, 0.12]))
# A floor is at most this thick beside its width, and this much wider than what stands on it.
_FLAT_SHARE, _WIDER = 0.12, 1.5
# One that is this much larger is a floor even if it cuts through the asset.
_VAST = 10


@dataclass(frozen=True, eq=False)
class PlacedPart:
    """All the copies that are shown, as one mesh in metres."""

    part: PaintedPart
    points_m: Array
    triangles: Indices

    @cached_property
    def box_m(self) -> Array:
        box = Box.around(self.points_m)
        return np.array([box.low, box.high])


class RunMotion:
    """How a simulation carries each body away from where the scene puts it."""

    def __init__(self, studio: Studio, run: RunPoses) -> None:
        self.run, self._studio = run, studio
        self._numbers = {body: number for number, body in enumerate(run.poses)}
        moves = [self._moves(body, poses) for body, poses in run.poses.items()]
        self.matrices_m = np.stack(moves, axis=1)

    def body_of(self, part: PaintedPart) -> int:
        """The number of the body that carries a part, or -1."""
        instancing = part.surface.instancing if part.surface else ()
        path = str(instancing[0].instancer.prim.GetPath()) if instancing else part.path
        while path and path not in self._numbers:
            path = path.rpartition("/")[0]
        return self._numbers.get(path, -1)

    def props(self, asset: Sequence[PlacedPart]) -> list[PaintedPart]:
        """What the run added. Its floor is endless, and is drawn a little wider than the action."""
        parts = [
            PaintedPart(body, box_mesh(np.array(size_m) / 2), _PROP_PAINT)
            for body, size_m in self.run.boxes_m.items()
        ]
        if self.run.floor_m is not None and asset:
            reached_m = [poses[:, :3] for poses in self.run.poses.values()]
            points_m = np.concatenate([*reached_m, *(each.box_m for each in asset)])
            size_m = np.full(3, 2.5 * np.ptp(points_m, axis=0).max())
            size_m[self._studio.up] /= 200
            place = np.eye(4)
            place[3, :3] = (points_m.min(axis=0) + points_m.max(axis=0)) / 2
            place[3, self._studio.up] = self.run.floor_m - size_m[self._studio.up] / 2
            parts.append(PaintedPart(FLOOR, box_mesh(size_m / 2).placed(place), FLOOR_PAINT))
        return parts

    def _moves(self, body: str, poses: Array) -> Array:
        matrices = np.tile(np.eye(4), (len(poses), 1, 1))
        matrices[:, :3, :3] = turned_axes(poses[:, 3:]).transpose(2, 0, 1)
        matrices[:, 3, :3] = poses[:, :3]
        if body in self.run.boxes_m:
            return matrices
        studio = self._studio
        prim = studio.scene.stage.GetPrimAtPath(Sdf.Path(body))
        cache = UsdGeom.XformCache(studio.clock.start_code)
        authored = np.array(cache.GetLocalToWorldTransform(prim)) * studio.meters_per_unit
        back = Placement(authored[3, :3], authored[:3, :3].T).pose().inverse()
        moves: Array = Placement(back.position_m, back.rotation).matrix() @ matrices
        return moves


def placed_at(parts: Sequence[PaintedPart], code: float) -> list[PlacedPart]:
    return [each for part in parts for each in _placed(part, code, np.eye(4))]


def placed_in_run(
    parts: Sequence[PaintedPart], code: float, motion: RunMotion, time_s: float
) -> list[PlacedPart]:
    """At the stored step that is nearest to the time."""
    row = np.abs(motion.run.times_s - time_s).argmin()
    moves = [*motion.matrices_m[row], np.eye(4)]
    return [each for part in parts for each in _placed(part, code, moves[motion.body_of(part)])]


def is_backdrop(placed: Sequence[PlacedPart], up: int) -> NDArray[np.bool_]:
    """For each part, whether it is a floor, which a picture need not show whole."""
    boxes = np.stack([each.box_m for each in placed])
    sizes = boxes[:, 1] - boxes[:, 0]
    widths = np.delete(sizes, up, axis=1)
    is_flat = sizes[:, up] <= _FLAT_SHARE * widths.min(axis=1)
    rest = boxes[~is_flat].reshape(-1, 3)
    if not len(rest):
        return np.zeros(len(placed), dtype=bool)
    rest_size = np.ptp(rest, axis=0)
    is_wide = widths.max(axis=1) >= _WIDER * np.delete(rest_size, up).max()
    is_low = boxes[:, 1, up] <= rest[:, up].min() + rest_size[up] / 4
    is_vast = widths.min(axis=1) >= _VAST * rest_size.max()
    is_floor = np.array([each.part.path == FLOOR for each in placed])
    found: NDArray[np.bool_] = is_floor | (is_flat & ((is_wide & is_low) | is_vast))
    return found


def _placed(part: PaintedPart, code: float, move: Array) -> Iterator[PlacedPart]:
    with suppress(*UNDRAWABLE):
        matrices = part.matrices_m(code)
        matrices = matrices[matrices[:, 3, 3] != 0] @ move
        if not len(matrices):
            return
        points, triangles = part.points(code), part.mesh.triangles
        points_m = points @ matrices[:, :3, :3] + matrices[:, None, 3, :3]
        if len(matrices) > 1:
            triangles = triangles + len(points) * np.arange(len(matrices))[:, None, None]
        placed = PlacedPart(part, points_m.reshape(-1, 3), triangles.reshape(-1, 3))
        if np.abs(placed.box_m).max() < 1e15:
            yield placed
