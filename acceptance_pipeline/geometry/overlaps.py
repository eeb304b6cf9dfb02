"""Which drawn bodies go into each other, how deep and when."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.geometry.bodies import DrawnBody, SurfacePlayback
from acceptance_pipeline.geometry.depth import Depth, DepthGoal, deepest, triangles_within
from acceptance_pipeline.geometry.subjects import CURVED_M, TOUCH_M, at_least_touching
from acceptance_pipeline.scene.geometry import Array, Indices, unit
from acceptance_pipeline.scene.proximity import Mask, Proximity, meeting_boxes
from acceptance_pipeline.scene.surface import Surface
from acceptance_pipeline.scene.triangles import TriangleMesh

_CLOSER_EFFORT = 20_000
# Work is counted in the points of deforming bodies, with so many more for each pair measured.
_WORK_OF_A_PAIR = 20_000
_WORK_ON_FAULTS = 5_000_000

# For rows of two surfaces' numbers, whether the first is to be judged against the second.
Wanted = Callable[[Indices, Indices], Mask]
_Copy = tuple[Surface, int]


@dataclass(eq=False)
class BodyOverlap:
    """Two bodies over the whole interval. `depth.way_out` is the way for `one` to move.

    `past` has its depth at each time that it is past the limit, and `doubt` says why it may be.
    """

    one: _Copy
    other: _Copy
    depth: Depth = field(default_factory=Depth)
    code: float = 0.0
    error_m: float = 0.0
    past: dict[float, Depth] = field(default_factory=dict)
    doubt: MissingEvidenceError | None = None
    arrangement: Array | None = None
    last: Depth = field(default_factory=Depth)

    def during(self, run: Sequence[float]) -> "BodyOverlap":
        """The same over some of the times at which it is past the limit."""
        code = max(run, key=lambda each: self.past[each].found_m)
        past = {each: self.past[each] for each in run}
        return replace(self, depth=past[code], code=code, past=past)

    @property
    def names(self) -> tuple[str, str]:
        return self.one[0].copy_name(self.one[1]), self.other[0].copy_name(self.other[1])


class OverlapSearch:
    """A pair is measured at every moment until it is at fault.

    After that only its figures can change, so it is measured less often as the work mounts.
    """

    def __init__(self, playback: SurfacePlayback, wanted: Wanted, limit_m: float) -> None:
        self._playback, surfaces = playback, playback.surfaces
        self._moments = self._work_on_faults = 0
        self._wanted, self._limit_m = wanted, at_least_touching(limit_m)
        self._changes = np.array([surface.changes for surface in surfaces])
        self._overlaps: dict[tuple[_Copy, _Copy], BodyOverlap] = {}
        self._still: list[BodyOverlap] | None = None
        self.has_seen_a_pair = False

    def depth_at(self, code: float) -> float:
        """The greatest depth found at a moment. Call it in rising order of time."""
        is_first = self._still is None
        near = [self._overlap(*pair) for pair in self._near_pairs(code, is_first)]
        stride = 2 ** (self._work_on_faults // _WORK_ON_FAULTS)
        for overlap in near:
            if not overlap.past or self._moments % stride == 0:
                self._update(overlap, code)
        self._moments += 1
        if is_first:
            self._still = [
                each for each in near if not (each.one[0].changes or each.other[0].changes)
            ]
        present = dict.fromkeys([*near, *(self._still or ())])
        for overlap in present:
            if overlap.last.found_m > self.allowed_m(overlap):
                overlap.past[code] = overlap.last
        return max((overlap.last.found_m for overlap in present), default=0.0)

    def overlaps(self) -> list[BodyOverlap]:
        """Deepest first. That one is looked at more closely, at its worst moment."""
        found = sorted(self._overlaps.values(), key=lambda overlap: -overlap.depth.found_m)
        for overlap in found[:1]:
            if overlap.depth.found_m:
                goal = DepthGoal(
                    self.allowed_m(overlap),
                    overlap.depth.found_m,
                    _CLOSER_EFFORT,
                    must_settle=False,
                )
                closer = _depth(*self._bodies(overlap, overlap.code), goal)
                overlap.depth = max(overlap.depth, closer, key=lambda depth: depth.found_m)
                if overlap.code in overlap.past:
                    overlap.past[overlap.code] = overlap.depth
        return found

    def allowed_m(self, overlap: BodyOverlap) -> float:
        """A depth found beyond this is a fault, whatever the triangles' error."""
        return self._limit_m + overlap.error_m

    def _near_pairs(self, code: float, with_still: bool) -> Iterator[tuple[_Copy, _Copy]]:
        surfaces = self._playback.surfaces
        posed = [self._playback.at(surface, code) for surface in surfaces]
        owners = np.repeat(np.arange(len(posed)), [len(each.copies) for each in posed])
        copies = np.concatenate([each.copies for each in posed])
        self.has_seen_a_pair = self.has_seen_a_pair or self._has_pair(owners)
        boxes = np.concatenate([each.boxes for each in posed])
        errors_m = np.array([each.error_m for each in posed])
        boxes = boxes + errors_m[owners, None, None] * [[-1], [1]]
        asking = np.flatnonzero(self._changes[owners] | with_still)
        for rows, seconds in meeting_boxes(boxes[asking], boxes):
            firsts = asking[rows]
            # A pair of which both asked comes up twice.
            once = (firsts < seconds) | ~(self._changes[owners[seconds]] | with_still)
            pairs = np.sort([firsts[once], seconds[once]], axis=0)
            for one, other in pairs[:, self._wanted(*owners[pairs])].T.tolist():
                yield (
                    (surfaces[owners[one]], int(copies[one])),
                    (surfaces[owners[other]], int(copies[other])),
                )

    def _has_pair(self, owners: Indices) -> bool:
        numbers, counts = np.unique(owners, return_counts=True)
        for place, number in enumerate(numbers):
            later = numbers[place + (counts[place] == 1) :]
            if self._wanted(np.full(len(later), number), later).any():
                return True
        return False

    def _overlap(self, one: _Copy, other: _Copy) -> BodyOverlap:
        return self._overlaps.setdefault((one, other), BodyOverlap(one, other))

    def _bodies(self, overlap: BodyOverlap, code: float) -> tuple[DrawnBody, DrawnBody]:
        ends = overlap.one, overlap.other
        one, other = (self._playback.at(surface, code).body(copy) for surface, copy in ends)
        return one, other

    def _update(self, overlap: BodyOverlap, code: float) -> None:
        one, other = self._bodies(overlap, code)
        if not (overlap.one[0].deforms or overlap.other[0].deforms):
            arrangement, last = _arrangement(one.matrix_m, other.matrix_m), overlap.arrangement
            if last is not None and np.allclose(arrangement, last, rtol=1e-9, atol=1e-14):
                return
            overlap.arrangement = arrangement
        if overlap.past:
            deforming = (body for body in (one, other) if body.posed.surface.deforms)
            self._work_on_faults += _WORK_OF_A_PAIR + sum(len(body.points_m) for body in deforming)
        overlap.error_m = max(overlap.error_m, one.posed.error_m + other.posed.error_m)
        try:
            depth = self._measure(overlap, one, other)
        except MissingEvidenceError as error:
            depth, overlap.doubt = Depth(), error
        overlap.last = depth
        if depth.found_m > overlap.depth.found_m:
            overlap.depth, overlap.code = depth, code

    def _measure(self, overlap: BodyOverlap, one: DrawnBody, other: DrawnBody) -> Depth:
        """First, whether the true surfaces are within the limit. If not, whether they pass it."""
        known_m, depth = overlap.depth.found_m, Depth()
        if not (overlap.doubt or overlap.past):
            sure_m = self._limit_m - max(overlap.error_m - CURVED_M, 0)
            depth = _depth(one, other, DepthGoal(max(sure_m, TOUCH_M), known_m))
            if depth.found_m > self.allowed_m(overlap):
                return depth
            overlap.doubt = _doubt(one, other, depth, sure_m, overlap.error_m)
            if not (overlap.doubt and depth.is_settled):
                return depth
        # Once it is in doubt, only a fault is of interest, and none is sought at great cost.
        closer = _depth(one, other, DepthGoal(self.allowed_m(overlap), known_m, must_settle=False))
        return max(depth, closer, key=lambda each: each.found_m)


def _arrangement(one: Array, other: Array) -> Array:
    """Products that stay the same for as long as two rigid bodies move as one."""
    rows = np.vstack([one[:3], other[:3], one[3] - other[3]])
    return rows @ rows.T


def _depth(one: DrawnBody, other: DrawnBody, goal: DepthGoal) -> Depth:
    """Each one's surface in the other's solids. The simpler solids come first, and may suffice."""
    best, turns = Depth(), [(one, other), (other, one)]
    for guest, host in sorted(turns, key=lambda turn: len(turn[1].points_m)):
        (lows, highs), (guest_lows, guest_highs) = host.piece_boxes, guest.piece_boxes
        rooms_m = np.minimum(highs - guest_lows.min(axis=0), guest_highs.max(axis=0) - lows)
        rooms_m = np.where(host.posed.pieces.is_solid, rooms_m.min(axis=1), -np.inf)
        for number in np.argsort(-rooms_m).tolist():
            if rooms_m[number] <= (inset_m := goal.ceiling_m(best.found_m)):
                break
            inner = lows[number] + inset_m, highs[number] - inset_m
            corners = triangles_within(guest.points_m, guest.posed.pieces.triangles, *inner)
            if len(corners):
                found = deepest(corners, host.solid(number), goal, best)
                if found.found_m > best.found_m and guest is other and found.way_out is not None:
                    found = replace(found, way_out=-found.way_out)
                best = found
    return best


def _doubt(
    one: DrawnBody, other: DrawnBody, depth: Depth, sure_m: float, error_m: float
) -> MissingEvidenceError | None:
    pair = f"{one.name} and {other.name}"
    if not depth.is_settled:
        reason = f"{pair} lie so closely along each other that their depth could not be settled."
        return MissingEvidenceError("depth_unsettled", f"{reason} Allow a greater depth.")
    is_near = sure_m < TOUCH_M and _are_within(one, other, TOUCH_M - sure_m)
    if is_near or depth.found_m > max(sure_m, TOUCH_M):
        return MissingEvidenceError(
            "within_margin",
            f"{pair} come too near to the limit to decide, since curved surfaces or cubic keys are "
            f"followed to {quantity(error_m, 'm', 2)}. Supply plain meshes and sampled keys, or "
            "allow a greater depth.",
        )
    if _sheets_cross(one, other, max(sure_m, TOUCH_M)):
        return MissingEvidenceError(
            "geometry_open",
            f"{pair} pass through each other where both are open surfaces, which have no inside "
            "to measure a depth in. Part them, or supply one as a closed mesh.",
        )
    return None


def _are_within(one: DrawnBody, other: DrawnBody, distance_m: float) -> bool:
    """By their points, which lie close together on what is curved."""
    for guest, host in ((one, other), (other, one)):
        low, high = host.piece_boxes[0].min(axis=0), host.piece_boxes[1].max(axis=0)
        points = guest.points_m
        points = points[((points > low - distance_m) & (points < high + distance_m)).all(axis=1)]
        mesh = TriangleMesh(host.points_m, host.posed.pieces.triangles)
        if len(points) and Proximity(mesh).nearest(points)[0].min() < distance_m:
            return True
    return False


def _sheets_cross(one: DrawnBody, other: DrawnBody, limit_m: float) -> bool:
    """And so far that no shift within the limit is seen to part them."""
    bodies = one, other
    sheets = [TriangleMesh(body.points_m, body.posed.pieces.sheet_triangles) for body in bodies]
    if not all(len(sheet.triangles) for sheet in sheets):
        return False
    few, many = sorted(sheets, key=lambda sheet: len(sheet.triangles))
    if _shift_m(few, many, np.eye(3)) <= limit_m:
        return False
    corners = triangles_within(
        many.points, many.triangles, few.points.min(axis=0), few.points.max(axis=0)
    )
    rows, met = Proximity(few).meetings(corners, margin=TOUCH_M)
    return bool(len(rows)) and _shift_m(few, many, unit(few.areas()[met[:8]])) > limit_m


def _shift_m(one: TriangleMesh, other: TriangleMesh, directions: Array) -> float:
    """The least move along any of the directions after which a plane parts the two."""
    first, second = directions @ one.points.T, directions @ other.points.T
    shifts = first.max(axis=1) - second.min(axis=1), second.max(axis=1) - first.min(axis=1)
    return float(np.min(shifts))
