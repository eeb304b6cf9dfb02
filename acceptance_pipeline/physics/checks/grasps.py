"""Places where two parallel jaws could close on a prop, found by casting lines through it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from acceptance_pipeline.physics.world.hulls import hull_planes
from acceptance_pipeline.physics.world.shapes import ColliderShape
from acceptance_pipeline.scene.geometry import Array

PAD_SIDE_M = 0.02
PAD_THICKNESS_M = 0.005
_ROOM_FOR_A_PAD_M = PAD_THICKNESS_M + 0.004
_ABOVE_THE_FLOOR_M = 0.0005
_HEADINGS = 12
_ACROSS, _UP = 9, 6
# Faces that lean further from the pads than this would be squeezed out.
_MOST_LEAN_RAD = math.radians(30)
_PAD_POINTS = np.array(list(product((-1, 0, 1), repeat=2))) * PAD_SIDE_M / 2


@dataclass(frozen=True, eq=False)
class Grasp:
    """The jaws close along the level `axis` on `centre_m`. The lower its `cost`, the likelier."""

    centre_m: Array
    axis: Array
    width_m: float
    cost: float


def grasps_of(solids: Sequence[ColliderShape], centre_m: Array, up: Array) -> list[Grasp]:
    """Of any width, likeliest first. `centre_m` is the centre of mass."""
    planes = [hull_planes(solid.surface()) for solid in solids]
    points_m = np.vstack([solid.points_m() for solid in solids])
    size_m = float(np.ptp(points_m, axis=0).max())
    grasps = []
    for axis in _headings(points_m, up):
        across = np.cross(up, axis)
        places_m = _places_m(points_m, centre_m, across, up)
        starts_m = (places_m[:, None] + _PAD_POINTS @ np.array([across, up])).reshape(-1, 3)
        crossings = np.array([_crossings(part, starts_m, axis) for part in planes])
        by_place = crossings.reshape(len(planes), len(places_m), -1, 4).transpose(1, 0, 2, 3)
        for place_m, found in zip(places_m, by_place, strict=True):
            for enter_m, leave_m, lean, inner_ends in _pinches(found.reshape(-1, 4)):
                middle_m = place_m + axis * (enter_m + leave_m) / 2
                arm_m = middle_m - centre_m
                rise_m = float(arm_m @ up)
                offset_m = float(np.linalg.norm(arm_m - rise_m * up))
                is_central = offset_m < PAD_SIDE_M / 2 and abs(rise_m) < PAD_SIDE_M
                pads_m = [place_m + axis * end_m for end_m in inner_ends]
                if (lean < _MOST_LEAN_RAD or is_central) and _are_open_above(planes, pads_m, up):
                    # Held below its centre of mass, a prop turns over.
                    cost = lean + (3 * offset_m + max(-rise_m, 0.1 * rise_m)) / size_m
                    grasps.append(Grasp(middle_m, axis, leave_m - enter_m, cost))
    return sorted(grasps, key=lambda grasp: (round(grasp.cost, 3), grasp.width_m))


def _headings(points_m: Array, up: Array) -> Array:
    """Evenly spread, from the level direction in which the prop is narrowest."""
    level = np.delete(np.eye(3), up.argmax(), axis=0)

    def towards(angles_rad: Array) -> Array:
        ways: Array = np.column_stack([np.cos(angles_rad), np.sin(angles_rad)]) @ level
        return ways

    angles_rad = np.radians(np.arange(0, 180, 0.5))
    narrowest = np.argmin([np.ptp(points_m @ way) for way in towards(angles_rad)])
    return towards(angles_rad[narrowest] + np.arange(_HEADINGS) * math.pi / _HEADINGS)


def _places_m(points_m: Array, centre_m: Array, across: Array, up: Array) -> Array:
    """For the middle of a pad: in line with the centre of mass, and on a grid over the outline."""
    sideways_m, heights_m = (points_m - centre_m) @ across, (points_m - centre_m) @ up
    lowest_m = heights_m.min() + _ABOVE_THE_FLOOR_M + PAD_SIDE_M / 2
    ups_m = np.append(np.linspace(lowest_m, heights_m.max() - PAD_SIDE_M / 2, _UP), 0)
    sides_m = np.append(np.linspace(sideways_m.min(), sideways_m.max(), _ACROSS + 2)[1:-1], 0)
    grid_m = np.unique(np.round(list(product(sides_m, ups_m.clip(lowest_m))), 6), axis=0)
    places_m: Array = centre_m + grid_m @ np.array([across, up])
    return places_m


def _crossings(planes: Array, starts_m: Array, way: Array) -> Array:
    """By line: where it enters and leaves a convex part, and how square it is to those faces."""
    rates, heights_m = planes[:, :3] @ way, starts_m @ planes[:, :3].T + planes[:, 3]
    rates = np.where(np.abs(rates) < 1e-9, 1e-9, rates)
    along_m = -heights_m / rates
    enters_m, leaves_m = np.where(rates < 0, along_m, -np.inf), np.where(rates > 0, along_m, np.inf)
    squares = (np.abs(rates[enters_m.argmax(axis=1)]), np.abs(rates[leaves_m.argmin(axis=1)]))
    return np.column_stack([enters_m.max(axis=1), leaves_m.min(axis=1), *squares])


def _pinches(crossings: Array) -> Iterator[tuple[float, float, float, list[float]]]:
    """The whole span, and each piece with room for a pad on both sides, such as a mug's wall.

    Each is its two ends, the lean of the steeper face, and where pads would lie inside the prop.
    """
    crossings = crossings[crossings[:, 0] < crossings[:, 1]]
    if not len(crossings):
        return
    crossings = crossings[crossings[:, 0].argsort()]
    gaps_m = crossings[1:, 0] - np.maximum.accumulate(crossings[:-1, 1])
    pieces = np.split(crossings, np.flatnonzero(gaps_m > _ROOM_FOR_A_PAD_M) + 1)
    for piece in [crossings, *pieces] if len(pieces) > 1 else pieces:
        (enter_m, _, first, _), (_, leave_m, _, last) = piece[0], piece[piece[:, 1].argmax()]
        inner = [enter_m - _ROOM_FOR_A_PAD_M / 2] if enter_m > crossings[0, 0] else []
        inner += [leave_m + _ROOM_FOR_A_PAD_M / 2] if leave_m < crossings[:, 1].max() else []
        yield float(enter_m), float(leave_m), math.acos(min(first, last, 1)), inner


def _are_open_above(planes: Sequence[Array], pads_m: Sequence[Array], up: Array) -> bool:
    """A pad cannot get into a closed box."""
    for part in planes if pads_m else ():
        enters_m, leaves_m = _crossings(part, np.array(pads_m), up).T[:2]
        if (np.maximum(enters_m, 0) < leaves_m).any():
            return False
    return True
